import { accountPage, identify, showAccount, signInPage } from "./account.js";
import { session } from "./api.js";
import { auditPage } from "./audit.js";
import { blocksPage } from "./blocks.js";
import { fill, h } from "./dom.js";
import { driftPage } from "./drift.js";
import { exchangePage } from "./exchange.js";
import { findingPage } from "./finding.js";
import { findingsPage } from "./findings.js";
import { button } from "./forms.js";
import { focusOn, keyOf, memory, openAnew, refresh } from "./navigation.js";
import { notify } from "./notice.js";
import { replayPage, replaysPage } from "./replays.js";
import { scanPage, scansPage } from "./scans.js";
import { targetPage, targetsPage } from "./targets.js";
import { timelinePage, trafficPage } from "./traffic.js";
import { usagePage } from "./usage.js";

/** Each section's list, and its page for one item. @type {Map<string, Page[]>} */
const sections = new Map([
  ["targets", [targetsPage, targetPage]],
  ["drift", [targetsPage, driftPage]],
  ["findings", [findingsPage, findingPage]],
  ["traffic", [trafficPage, exchangePage]],
  ["timeline", [timelinePage]],
  ["usage", [usagePage]],
  ["scans", [scansPage, scanPage]],
  ["replays", [replaysPage, replayPage]],
  ["blocks", [blocksPage]],
  ["audit", [auditPage]],
  ["account", [accountPage]],
]);

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const nav = /** @type {HTMLElement} */ (document.querySelector("nav"));
let leaving = new AbortController();
/** The memory of the page that is drawn. @type {Memory} */
let drawn = {};

/** @type {Page} */
const missingPage = async () => [h("h1", {}, "No such page")];

/** @param {string} hash @param {Memory} kept @param {AbortSignal} signal */
async function contentOf(hash, kept, signal) {
  const [path, ...query] = hash.slice(2).split("?");
  const [section, id = ""] = (path || "targets").split("/");
  if (!session.account) await identify().catch(notify);
  showAccount();
  nav.hidden = !session.account;
  for (const anchor of nav.querySelectorAll("a")) anchor.ariaCurrent = anchor.hash === "#/" + (section === "drift" ? "targets" : section) ? "page" : null;
  const page = session.account ? (sections.get(section)?.[id ? 1 : 0] ?? missingPage) : signInPage;
  try {
    return await page({ id: decodeURIComponent(id), query: new URLSearchParams(query.join("?")), signal, memory: kept, reload: refresh });
  } catch (problem) {
    if (!signal.aborted) notify(problem);
    return [h("h1", {}, "This page cannot be shown"), button("Try again", refresh)];
  }
}

async function show() {
  // A link may carry the token. It never reaches a server, and leaves the address at once.
  if (location.hash.startsWith("#token=")) {
    session.begin(new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B").replaceAll("&", "%26")).get("token") ?? "");
    history.replaceState(null, "", "#/targets");
  }
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const kept = memory();
  drawn.scroll = scrollY;
  notify(null);
  main.ariaBusy = "true";
  const content = await contentOf(location.hash, kept, signal);
  if (signal.aborted) return;
  drawn = kept;
  fill(main, content);
  main.ariaBusy = null;
  const heading = /** @type {HTMLElement} */ (main.querySelector("h1"));
  document.title = heading.textContent + " · mcpvigil";
  heading.tabIndex = -1;
  if (!focusOn(main, kept.focus)) heading.focus({ preventScroll: true });
  scrollTo(0, kept.scroll ?? 0);
}

/** Safari does not focus a link that is clicked, so a click counts too. @param {Event} event */
function notePlace({ target }) {
  const control = target instanceof Element && target.closest("a, button, summary, input, select");
  if (control && control.isConnected) drawn.focus = keyOf(control);
}

main.addEventListener("focusin", notePlace);
main.addEventListener("click", notePlace, { capture: true });
// A browser does nothing on a link to the current address.
addEventListener("click", (event) => {
  const href = event.target instanceof Element && event.target.closest("a")?.getAttribute("href");
  if (href !== location.hash || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  openAnew(href);
});
history.scrollRestoration = "manual";
addEventListener("popstate", show);
show();
