import { call, route } from "./api.js";
import { card, h, link, table, when } from "./dom.js";

/** @type {Page} */
export async function auditPage(visit) {
  /** @type {AuditPage} */
  const { entries, next } = await call(route(["audit"], { before: visit.query.get("before") ?? "" }));
  return [
    h("h1", {}, "Audit log"),
    card(null,
      table(["Time", "Actor", "Action", "Target", "Subject", "Detail"],
        entries.map((entry) => [when(entry.time), entry.actor, entry.action, entry.target, h("code", {}, entry.subject), entry.detail]),
        "Nothing has been approved, waived or scanned yet."),
      !!next && h("p", {}, link("Older", ["audit"], { before: next }))),
  ];
}
