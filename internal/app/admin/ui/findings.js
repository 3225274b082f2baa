import { call, listTargets, route } from "./api.js";
import { badge, box, button, card, choice, facts, field, form, go, h, link, live, quiet, table, when } from "./dom.js";

/** @param {Finding[]} findings */
export function findingsTable(findings) {
  return table(["Severity", "Rule", "Target", "Finding", "Last seen"], findings.map((finding) => [
    [badge(finding.severity), finding.origin === "scan" && [" ", badge("scan")], finding.waiver && [" ", badge("waived")], finding.state && finding.state !== "open" && [" ", badge(finding.state)]],
    h("span", { className: "unbroken" }, link(finding.rule, ["findings", finding.id])),
    [finding.target, box("quiet", finding.subject)],
    [box("sentence", finding.message), (finding.instances?.length ?? 0) > 1 && box("quiet", `${finding.instances?.length} instances`)],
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

/** @param {Instance} instance */
function flowCard({ flow, content }) {
  /** @param {string} what @param {FlowStep} step */
  const row = (what, step) => [
    what, [step.name, box("quiet", step.target)], when(step.time),
    step.exchange ? link(step.exchange, ["traffic", step.exchange]) : "not recorded",
  ];
  return flow && card("What happened", box("sentence", content), table(["Step", "Tool", "Time", "Exchange"], [
    row(flow.data ? "The destination came from" : "The instruction came from", flow.destination),
    ...(flow.data ? [row("The data came from", flow.data)] : []),
    row(flow.data ? "It was sent by" : "It was followed by", flow.call),
  ], ""));
}

/** @param {Finding} finding @param {Visit} visit */
function instancesCard({ id, instances, instances_omitted: omitted, waiver }, visit) {
  /** @param {Instance} instance */
  const lift = (instance) => call(route(["findings", id, "waiver"], { instances: instance.id }), "DELETE").then(visit.reload);
  return instances && card("Instances",
    table(["State", "Content", "First exchange", "Caller", "Seen"], instances.map((instance) => [
      instance.waiver
        ? [badge("waived"), box("quiet", `by ${instance.waiver.owner}: ${instance.waiver.reason}`), !waiver && button("Lift", () => lift(instance))]
        : instance.state === "open" ? badge(instance.severity) : instance.state && badge(instance.state),
      [box("sentence", instance.content), box("quiet", instance.id)],
      instance.exchange ? link(instance.exchange, ["traffic", instance.exchange]) : "not recorded",
      instance.caller ? h("code", {}, instance.caller) : "unknown",
      [instance.count === 1 ? "once, " : `${instance.count} times, from `, when(instance.first_seen)],
    ]), ""),
    !!omitted && quiet(`Further instances were seen ${omitted} times and not kept. Only a waiver of all instances covers them.`));
}

/** @param {Finding} finding @param {Visit} visit */
function waiverCard({ id, waiver, instances }, visit) {
  /** @param {string} method @param {object} [body] */
  const change = (method, body) => call(route(["findings", id, "waiver"]), method, body).then(visit.reload);
  if (waiver) {
    return card("Waived", h("p", {}, `By ${waiver.owner} until `, when(waiver.expires), `: ${waiver.reason}`),
      instances && quiet(waiver.all_instances ? "It also covers every new instance." : "A new instance will page."),
      button("Lift the waiver", () => change("DELETE")));
  }
  // The daemon refuses the waiver if an instance has come since this page was drawn.
  const seen = instances?.map((instance) => instance.id) ?? [];
  /** @param {Record<string, string>} values */
  const waive = ({ all, instance, ...values }) => change("PUT", { ...values, seen, all_instances: !!all, instances: seen.filter((each) => each === instance) });
  const open = instances?.filter((instance) => !instance.waiver).map((instance) => instance.id) ?? [];
  return card("Waive", quiet("A waived finding stops paging until the waiver expires. Under enforcement, waiving a poisoned tool unblocks it."),
    form("Waive", waive,
      field("Owner", { name: "owner", required: true }),
      field("Reason", { name: "reason", required: true, size: 40 }),
      choice("For", "expires", ["1h", "24h", "7d", "30d", "90d"], "7d"),
      open.length > 1 && choice("Instance", "instance", ["all listed", ...open]),
      instances && field("Also instances that are yet to be seen", { name: "all", type: "checkbox" })));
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
      finding.kind === "tool" && subject && link("Block the tool", ["blocks"], { tool: subject, target }),
      finding.rule.startsWith("drift/") && link("Review the drift", ["drift", target]))),
    finding.evidence && card("Evidence", h("pre", {}, finding.evidence)),
    ...(finding.instances ?? []).map(flowCard),
    instancesCard(finding, visit),
    card("Remedy", h("p", {}, finding.remediation), finding.reproduce && [h("h3", {}, "To reproduce it"), h("pre", {}, finding.reproduce)]),
    waiverCard(finding, visit),
  ];
}
