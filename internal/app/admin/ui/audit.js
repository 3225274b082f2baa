import { call, route } from "./api.js";
import { box, card, code, h, link, table } from "./dom.js";
import { stamp, when } from "./format.js";

/** The page of what was acted on. @param {AuditEntry} entry @returns {Parameters<typeof route> | undefined} */
function placeOf({ action, target, subject }) {
  if (subject && /^(finding waived|waiver lifted)$/.test(action)) return [["findings", subject]];
  if (subject && /^scan (started|cancelled)$/.test(action)) return [["scans", subject]];
  if (subject && /^replay (started|cancelled)$/.test(action)) return [["replays", subject]];
  if (subject && /^tool (un)?blocked$/.test(action)) return [["traffic"], { target, name: subject }];
  if (target && /^(baseline approved|change rejected|decision undone)$/.test(action)) return [["drift", target]];
}

/** Some entries, such as those of an older release, have only a subject and a detail. @param {AuditEntry} entry */
function whatOf(entry) {
  const words = (entry.what ?? [entry.subject, entry.detail].filter(Boolean).join(", "))
    .replace(/(?<=until )\d{4}-\d\d-\d\dT[\d:]{8}(Z|[+-]\d\d:\d\d)/g, (moment) => stamp(moment));
  const place = placeOf(entry);
  return box("sentence", h("b", {}, entry.action), words && [": ", place ? link(words, ...place) : words],
    entry.action.endsWith(" started") && entry.what && entry.detail !== "{}" && box("quiet", code(entry.detail)));
}

/** @type {Page} */
export async function auditPage(visit) {
  /** @type {AuditPage} */
  const { entries, next } = await call(route(["audit"], { before: visit.query.get("before") ?? "" }));
  return [
    h("h1", {}, "Audit log"),
    card(null,
      table(["Time", "Who", "Target", "What", "Why"], entries.map((entry) => [
        when(entry.time), entry.actor, entry.target && link(entry.target, ["targets", entry.target]), whatOf(entry), entry.reason,
      ]), "Nothing has been approved, waived or scanned yet."),
      !!next && h("p", {}, link("Older", ["audit"], { before: next }))),
  ];
}
