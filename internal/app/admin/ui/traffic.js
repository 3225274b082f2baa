import { route, targetNames, zone } from "./api.js";
import { box, card, fill, h, link, quiet, span } from "./dom.js";
import { callerName } from "./format.js";
import { choice, field, form } from "./forms.js";
import { openAnew } from "./navigation.js";
import { Search } from "./search.js";

const outcomes = ["failed", "ok", "tool_error", "rpc_error", "http_error", "transport_error", "malformed", "input_required", "cancelled", "blocked"];

/** The filters that are folded away until one is used. @type {Record<string, string>} */
const furtherFilters = {
  method: "Method", client: "Client", client_version: "Client version", trace: "Trace id", request_id: "Request id",
  session: "Session", operation: "Operation", replica: "Replica", min_duration: "Slower than",
};

/** The text may be a secret, so it stays out of the address and the browser's history. @param {Visit} visit @returns {Record<string, string>} */
const filtersOf = (visit) => ({ text: visit.memory.text ?? "", ...Object.fromEntries(visit.query) });

/** @param {Record<string, string>} filters */
const forAPI = ({ outcome, ...filters }) => ({ ...filters, ...(outcome === "failed" ? { failed: "true" } : { outcome }) });

/** @param {Visit} visit @param {string} section @param {Record<string, string>} filters @param {string[]} targets @param {Child} [extra] */
function filterForm(visit, section, filters, targets, extra) {
  /** @param {string} label @param {string} name @param {Partial<HTMLInputElement>} [properties] */
  const input = (label, name, properties) => field(label, { name, value: filters[name] ?? "", size: 10, ...properties });
  /** @param {Record<string, string>} values */
  const search = ({ text, origin, ...values }) =>
    openAnew("#/" + route([section], { ...values, origin: origin === "live" ? "" : origin }), { text, focus: visit.memory.focus });
  const element = form("Search", search,
    input("Text", "text", { type: "search", autocomplete: "off", placeholder: "in messages" }),
    choice("Target", "target", ["", ...targets], filters.target),
    input("Tool or name", "name"),
    input("User", "user", { placeholder: "name or hash", required: section === "timeline" }),
    choice("Outcome", "outcome", ["", ...outcomes], filters.outcome),
    input("Since", "since", { placeholder: "1h or 16:45" }),
    input("Until", "until", { placeholder: "now" }),
    extra);
  element.append(h("details", { open: ["origin", ...Object.keys(furtherFilters)].some((name) => filters[name]) }, h("summary", {}, "More filters"),
    box("", Object.entries(furtherFilters).map(([name, label]) => input(label, name)), choice("Origin", "origin", ["live", "scan", "all"], filters.origin))));
  return element;
}

/** @param {Child} title @param {string} section */
const heading = (title, section) => box("row", title, box("row links quiet", span("", `Times are in ${zone}`), link("Clear the filters", [section])));

/** @type {Page} */
export async function trafficPage(visit) {
  const { tail, ...filters } = filtersOf(visit);
  const follow = field("Live tail", {
    name: "tail", type: "checkbox", checked: Boolean(tail), onchange: (event) => /** @type {HTMLInputElement} */ (event.target).form?.requestSubmit(),
  });
  const filtering = filterForm(visit, "traffic", filters, await targetNames(), follow);
  return [
    heading(h("h1", {}, "Traffic"), "traffic"),
    card(null, filtering),
    card(null, await new Search(visit, "traffic", forAPI(filters), filtering).start(Boolean(tail))),
  ];
}

/** @type {Page} */
export async function timelinePage(visit) {
  const filters = filtersOf(visit);
  const filtering = filterForm(visit, "timeline", filters, await targetNames());
  const title = h("h1", {}, "Timeline");
  if (!filters.user && !filters.around && !filters.finding) {
    return [heading(title, "timeline"), card(null, filtering), card(null, quiet(
      "A timeline is all that one caller did, across targets. Give a user's name, a JWT's subject or a recorded hash, or pick a caller in the ",
      link("traffic", ["traffic"]), "."))];
  }
  const search = new Search(visit, "timeline", forAPI(filters), filtering);
  search.onBegun = ({ caller = "", user }) => {
    fill(title, "Timeline of ", callerName(caller, user || filters.user));
    const input = /** @type {HTMLInputElement} */ (filtering.elements.namedItem("user"));
    input.value ||= caller;
  };
  return [heading(title, "timeline"), card(null, filtering), card(null, await search.start(false))];
}
