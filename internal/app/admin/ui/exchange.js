import { call, route } from "./api.js";
import { badge, banner, box, card, code, facts, h, link } from "./dom.js";
import { callerName, when } from "./format.js";
import { messageCards } from "./message.js";
import { callTable, clientOf, findingBadges, labelOf, newListing, timeTaken } from "./rows.js";

/** @type {Page} */
export async function exchangePage(visit) {
  /** @type {Detail} */
  const detail = await call(route(["traffic", visit.id]));
  const { row, related } = detail;
  const { id, target, origin, session, operation, client, trace_id: trace, request_id: requestID } = row;
  /** A link to this exchange, marked among those that match. @param {Child} text @param {Query} filters */
  const among = (text, filters) => link(text, ["traffic"], { ...filters, origin: origin === "live" ? "" : origin, around: id });
  return [
    box("row", h("h1", {}, `${labelOf(row)} ${row.name}`), badge(row.outcome),
      box("row links", among("Among its neighbours", { target }), origin === "live" && link("The caller's timeline", ["timeline"], { around: id }))),
    row.error && banner("bad", row.error),
    card(null, box("columns facts",
      facts({
        Target: link(target, ["targets", target]),
        Time: [when(row.time), ", ", timeTaken(row)],
        "Sent by": origin === "scan" ? "a scan" : "the " + row.from,
        Over: [row.transport, detail.revision].filter(Boolean).join(", "),
        Replica: row.replica,
        Findings: row.findings && box("badges", findingBadges(row, true)),
      }),
      facts({
        User: origin === "live" && among(callerName(row.caller, row.user), { user: row.caller }),
        Client: client && among(clientOf(row), { client, client_version: row.client_version }),
        "Request id": requestID && among(code(requestID), { target, request_id: requestID }),
        "Trace id": trace && among(code(trace), { trace }),
        Session: session && among(code(session), { target, session }),
        Operation: operation && among(code(operation), { target, operation }),
      }))),
    messageCards(detail),
    related.length > 0 && card("Its progress and rounds", callTable(newListing(related)).element),
  ];
}
