import { session } from "./api.js";
import { auditPage } from "./audit.js";
import { blocksPage } from "./blocks.js";
import { card, field, form, h, nodes, notify, quiet } from "./dom.js";
import { driftPage } from "./drift.js";
import { findingPage, findingsPage } from "./findings.js";
import { scanPage, scansPage } from "./scans.js";
import { targetPage, targetsPage } from "./targets.js";
import { exchangePage, trafficPage } from "./traffic.js";

/** Each section's list, and its page for one item. @type {Map<string, Page[]>} */
const sections = new Map([
  ["targets", [targetsPage, targetPage]],
  ["drift", [targetsPage, driftPage]],
  ["findings", [findingsPage, findingPage]],
  ["traffic", [trafficPage, exchangePage]],
  ["scans", [scansPage, scanPage]],
  ["blocks", [blocksPage, blocksPage]],
  ["audit", [auditPage, auditPage]],
]);

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const nav = /** @type {HTMLElement} */ (document.querySelector("nav"));
let leaving = new AbortController();

/** @type {Page} */
async function signInPage(visit) {
  /** @param {Record<string, string>} values */
  const signIn = ({ token }) => {
    session.begin(token);
    visit.reload();
  };
  return [
    h("h1", {}, "Sign in"),
    card(null,
      form("Sign in", signIn, field("Admin token", { name: "token", type: "password", required: true, size: 40, autocomplete: "current-password" })),
      quiet("It is MCPVIGIL_ADMIN_TOKEN, or else in the file admin-token in the data folder. This tab keeps it until it is closed.")),
  ];
}

async function show() {
  // A link may carry the token. It never reaches a server, and leaves the address at once.
  if (location.hash.startsWith("#token=")) {
    session.begin(decodeURIComponent(location.hash.slice("#token=".length)));
    history.replaceState(null, "", "#/targets");
  }
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const [path, ...query] = location.hash.slice(2).split("?");
  const [section, id = ""] = (path || "targets").split("/");
  const page = session.token() ? (sections.get(section)?.[id ? 1 : 0] ?? targetsPage) : signInPage;
  nav.hidden = !session.token();
  for (const anchor of nav.querySelectorAll("a")) anchor.ariaCurrent = anchor.hash === "#/" + section ? "page" : null;
  notify(null);
  try {
    const content = await page({ id: decodeURIComponent(id), query: new URLSearchParams(query.join("?")), signal, reload: show });
    if (signal.aborted) return;
    main.replaceChildren(...nodes(content));
    const heading = /** @type {HTMLElement} */ (main.querySelector("h1"));
    document.title = heading.textContent + " · mcpvigil";
    heading.tabIndex = -1;
    heading.focus();
  } catch (problem) {
    if (signal.aborted) return;
    main.replaceChildren();
    notify(problem);
  }
}

document.getElementById("sign-out")?.addEventListener("click", () => {
  session.end();
  show();
});
addEventListener("hashchange", show);
show();
