import { call, route, targetNames } from "./api.js";
import { badge, banner, box, card, h, link, quiet, span, table } from "./dom.js";
import { count, when, whole } from "./format.js";
import { choice, field, form, refusal } from "./forms.js";
import { live } from "./live.js";
import { go } from "./navigation.js";

const pageSize = 100;
const severities = ["", "info", "low", "medium", "high", "critical"];

/** @param {Finding[]} findings @param {{oneTarget?: boolean, ofScan?: boolean, unstored?: boolean}} [options] An unstored finding has no page of its own. */
export function findingsTable(findings, { oneTarget, ofScan, unstored } = {}) {
  return table(["Severity", "Rule", oneTarget ? "Subject" : "Target", "Finding", "Last seen"], findings.map((finding) => [
    box("badges", badge(finding.severity), finding.origin === "scan" && !ofScan && badge("scan"), finding.waiver && badge("waived"),
      finding.state && finding.state !== "open" && badge(finding.state)),
    span("unbroken", unstored ? finding.rule : link(finding.rule, ["findings", finding.id])),
    oneTarget ? finding.subject : [span("unbroken", finding.target), " ", span("quiet", finding.subject)],
    [box("sentence", finding.message), finding.instances && finding.instances.length > 1 && box("quiet", count(finding.instances.length, "instance"))],
    when(finding.last_seen),
  ]), "No findings.");
}

/** @param {FindingList} list @param {Record<string, string>} [filters] */
export function overflowBanners({ overflows = [] }, { severity = "", rule = "" } = {}) {
  const relevant = overflows.filter((overflow) =>
    severities.indexOf(overflow.severity) >= severities.indexOf(severity) && overflow.rule.startsWith(rule.split("*")[0]));
  return relevant.map((overflow) => banner("warn",
    `${overflow.rule} has more findings on ${overflow.target} than are kept. Further ones, up to ${overflow.severity}, `,
    `were left out ${count(overflow.count, "time")}, and are in no count here.`));
}

/** @param {FindingList} list @param {Record<string, string>} filters */
function listCard(list, filters) {
  const offset = Number(filters.offset ?? 0);
  const part = list.findings.length < list.total && list.findings.length > 0;
  return card(count(list.total, "finding"), overflowBanners(list, filters), findingsTable(list.findings),
    (part || offset > 0) && box("row links", part && quiet(`These are ${whole(offset + 1)} to ${whole(offset + list.findings.length)}.`),
      offset > 0 && link("Previous page", ["findings"], { ...filters, offset: Math.max(0, offset - pageSize) }),
      !!list.next && link("Next page", ["findings"], { ...filters, offset: list.next })));
}

/** @type {Page} */
export async function findingsPage(visit) {
  const filters = Object.fromEntries(visit.query);
  /** @type {() => Promise<FindingList>} */
  const load = () => call(route(["findings"], { ...filters, limit: pageSize }));
  const filtering = form("Filter", (values) => go(["findings"], values),
    choice("Target", "target", ["", ...(await targetNames())], filters.target),
    choice("At least", "severity", severities, filters.severity),
    choice("At most", "max_severity", severities, filters.max_severity),
    choice("State", "state", ["open", "resolved", "expired", "all"], filters.state),
    choice("Waived", "waived", ["", "false", "true"], filters.waived, { false: "no", true: "yes" }),
    field("Rule", { name: "rule", value: filters.rule ?? "", placeholder: "drift/*" }),
    field("Tool or subject", { name: "subject", value: filters.subject ?? "", size: 14 }));
  return [
    h("h1", {}, "Findings"),
    card(null, filtering),
    await live(visit, 5000, load, (list) => listCard(list, filters)).catch((problem) => refusal(filtering, problem)),
  ];
}
