import { call, listTargets, route } from "./api.js";
import { badge, box, card, choice, duration, facts, field, form, go, h, json, link, live, quiet, table, when } from "./dom.js";

const outcomes = ["ok", "tool_error", "rpc_error", "http_error", "transport_error", "malformed", "input_required", "cancelled", "blocked"];
const pageSize = 50;

/** @param {Exchange} exchange */
const labelOf = ({ method, http }) => method || (http ? `${http.method} ${http.path}` : "(no request)");

/** @param {Exchange} exchange */
const timeTaken = (exchange) => duration(exchange.duration_ms) + (exchange.standing ? " open" : "");

/** @param {Exchange[]} exchanges */
function exchangeTable(exchanges) {
  return table(["Time", "Target", "Method", "Name", "Outcome", "Took"], exchanges.map((exchange) => [
    when(exchange.time), exchange.target, link(labelOf(exchange), ["traffic", exchange.id]), exchange.name,
    badge(exchange.outcome), h("span", { className: "unbroken" }, timeTaken(exchange)),
  ]), "No recorded exchange matches.");
}

/** @type {Page} */
export async function trafficPage(visit) {
  const { tail, ...filters } = Object.fromEntries(visit.query);
  const names = (await listTargets()).map((target) => target.name);
  /** @type {ExchangeList} */
  let page = await call(route(["exchanges"], { ...filters, limit: pageSize }));
  /** Asks only for what is new, so that a rare match is not sought in the whole store each time. */
  const follow = async () => {
    /** @type {ExchangeList} */
    const added = await call(route(["exchanges"], { ...filters, after: page.latest, limit: pageSize }));
    // More than a page is new, so the newest page replaces all that is shown.
    page = added.more || !page.latest
      ? await call(route(["exchanges"], { ...filters, limit: pageSize }))
      : { ...added, exchanges: [...added.exchanges.reverse(), ...page.exchanges].slice(0, pageSize) };
    return page.exchanges;
  };
  const { session, operation } = filters;
  return [
    h("h1", {}, "Traffic"),
    card(null, form("Search", (values) => go(["traffic"], { session, operation, ...values }),
      choice("Target", "target", ["", ...names], filters.target),
      field("Method", { name: "method", value: filters.method ?? "", size: 12 }),
      field("Tool or name", { name: "name", value: filters.name ?? "", size: 14 }),
      choice("Outcome", "outcome", ["", ...outcomes], filters.outcome),
      choice("Origin", "origin", ["live", "scan", "all"], filters.origin),
      field("Since", { name: "since", value: filters.since ?? "", placeholder: "1h", size: 6 }),
      field("Text", { name: "text", value: filters.text ?? "", size: 14 }),
      field("Live tail", { name: "tail", type: "checkbox", checked: !!tail, onchange: (event) => /** @type {HTMLInputElement} */ (event.target).form?.requestSubmit() })),
    (session || operation) && quiet(session ? `Only the session ${session}. ` : `Only the operation ${operation}. `, link("Show all", ["traffic"]))),
    card(null, tail
      ? await live(visit, 1000, follow, exchangeTable)
      : [exchangeTable(page.exchanges), page.more && h("p", {}, link("Older", ["traffic"], { ...filters, before: page.next }))]),
  ];
}

/** @param {string} title @param {unknown} message @param {MessageInfo | undefined} info */
function messageCard(title, message, info) {
  if (message) return card(title, json(message));
  if (!info) return card(title, quiet("There was none."));
  if (info.omitted) return card(title, quiet(`Its ${info.size} bytes were not kept: ${info.omitted}.`));
  return card(title, quiet(info.base64 ? "It is not UTF-8. This is its Base64:" : "It is not a JSON message:"), h("pre", {}, info.text ?? info.base64));
}

/** @type {Page} */
export async function exchangePage(visit) {
  /** @type {Exchange} */
  const exchange = await call(route(["exchanges", visit.id]));
  const { target, session, operation, origin, http } = exchange;
  return [
    box("row", h("h1", {}, `${labelOf(exchange)} ${exchange.name}`), badge(exchange.outcome)),
    card(null, facts({
      Target: link(target, ["targets", target]),
      Time: [when(exchange.time), ", ", timeTaken(exchange)],
      Error: exchange.error,
      "Sent by": origin === "scan" ? `a scan ${exchange.probe ?? ""}` : "the " + exchange.from,
      Over: [exchange.transport, exchange.revision].filter(Boolean).join(", "),
      HTTP: http && `${http.method} ${http.path} ${http.status ?? ""}`,
      Replica: exchange.replica,
      Session: session && link(session, ["traffic"], { target, session, origin }),
      Operation: operation && link(operation, ["traffic"], { target, operation, origin }),
    })),
    box("columns", messageCard("Request", exchange.request, exchange.request_info), messageCard("Response", exchange.response, exchange.response_info)),
  ];
}
