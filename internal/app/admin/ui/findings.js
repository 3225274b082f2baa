import { call, listTargets, route } from "./api.js";
import { badge, box, button, card, choice, facts, field, form, go, h, link, live, quiet, table, when } from "./dom.js";

/** @param {Finding[]} findings */
export function findingsTable(findings) {
  return table(["Severity", "Rule", "Target", "Finding", "Last seen"], findings.map((finding) => [
    [badge(finding.severity), finding.origin === "scan" && [" ", badge("scan")], finding.waiver && [" ", badge("waived")], finding.state && finding.state !== "open" && [" ", badge(finding.state)]],
    h("span", { className: "unbroken" }, link(finding.rule, ["findings", finding.id])),
    [finding.target, box("quiet", finding.subject)],
    box("sentence", finding.message),
    when(finding.last_seen),
  ]), "No findings.");
}

/** @type {Page} */
export async function findingsPage(visit) {
  const filters = Object.fromEntries(visit.query);
  const names = (await listTargets()).map((target) => target.name);
  /** @type {() => Promise<FindingList>} */
  const load = () => call(route(["findings"], { ...filters, limit: 100 }));
  return [
    h("h1", {}, "Findings"),
    card(null, form("Filter", (values) => go(["findings"], values),
      choice("Target", "target", ["", ...names], filters.target),
      choice("At least", "severity", ["", "low", "medium", "high", "critical"], filters.severity),
      choice("State", "state", ["open", "resolved", "expired", "all"], filters.state),
      field("Rule", { name: "rule", value: filters.rule ?? "", placeholder: "drift/*" }))),
    await live(visit, 5000, load, (list) => card(null, findingsTable(list.findings),
      !!list.next && h("p", {}, link(`Next page of ${list.total}`, ["findings"], { ...filters, offset: list.next })))),
  ];
}

/** @param {Finding} finding @param {Visit} visit */
function waiverCard({ id, waiver }, visit) {
  /** @param {string} method @param {object} [body] */
  const change = (method, body) => call(route(["findings", id, "waiver"]), method, body).then(visit.reload);
  if (waiver) {
    return card("Waived", h("p", {}, `By ${waiver.owner} until `, when(waiver.expires), `: ${waiver.reason}`), button("Lift the waiver", () => change("DELETE")));
  }
  return card("Waive", quiet("A waived finding stops paging until the waiver expires. Under enforcement, waiving a poisoned tool unblocks it."),
    form("Waive", (values) => change("PUT", values),
      field("Owner", { name: "owner", required: true }),
      field("Reason", { name: "reason", required: true, size: 40 }),
      choice("For", "expires", ["1h", "24h", "7d", "30d", "90d"], "7d")));
}

/** @type {Page} */
export async function findingPage(visit) {
  /** @type {Finding} */
  const finding = await call(route(["findings", visit.id]));
  const { target, subject, clause } = finding;
  return [
    box("row", h("h1", {}, finding.rule), badge(finding.severity), finding.state && badge(finding.state)),
    card(null, h("p", {}, finding.message), facts({
      Target: link(target, ["targets", target]),
      Subject: subject && `${finding.kind} ${subject}`,
      Confidence: finding.confidence,
      "At fault": finding.fault + (finding.level ? ` (${finding.level})` : ""),
      Seen: [finding.count === 1 ? "once" : `${finding.count} times`, finding.origin === "scan" ? " by scans" : "", ", from ", when(finding.first_seen), " to ", when(finding.last_seen)],
      Place: finding.pointer && h("code", {}, finding.pointer),
      Clause: clause?.startsWith("https://") && h("a", { href: clause, rel: "noreferrer" }, clause),
      Id: h("code", {}, finding.id),
    }), box("row",
      link("Its traffic", ["traffic"], { target, name: subject, origin: finding.origin }),
      finding.rule.startsWith("drift/") && link("Review the drift", ["drift", target]))),
    finding.evidence && card("Evidence", h("pre", {}, finding.evidence)),
    card("Remedy", h("p", {}, finding.remediation), finding.reproduce && [h("h3", {}, "To reproduce it"), h("pre", {}, finding.reproduce)]),
    waiverCard(finding, visit),
  ];
}
