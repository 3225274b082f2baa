import { Refusal, call, listTargets, route } from "./api.js";
import { badge, box, card, h, link, live, quiet, when } from "./dom.js";
import { findingsTable } from "./findings.js";
import { plots } from "./plots.js";
import { reportButtons, trustFacts } from "./report.js";
import { scanForm } from "./scans.js";

/** @type {Severity[]} */
const severities = ["critical", "high", "medium", "low", "info"];

/** The length of one bar, by the span that is plotted. @type {Record<string, string>} */
const steps = { "15m": "20s", "1h": "1m", "24h": "30m", "7d": "3h" };

/** @param {Visit} visit */
function spanOf(visit) {
  const asked = visit.query.get("span") ?? "";
  return Object.hasOwn(steps, asked) ? asked : "15m";
}

/** @param {Visit} visit @param {string[]} place */
function spanLinks(visit, place) {
  return box("row quiet", "Plot the last", Object.keys(steps).map((span) => (span === spanOf(visit) ? h("b", {}, span) : link(span, place, { span }))));
}

/** @param {Target} target @param {string} span */
async function stateOf(target, span) {
  /** @type {{points: Point[]}} */
  const { points } = await call(route(["targets", target.name, "series"], { since: span, step: steps[span] }));
  /** @type {Drift | undefined} */
  const drift = await call(route(["targets", target.name, "drift"])).catch((problem) => {
    if (!(problem instanceof Refusal) || problem.status === 401) throw problem;
  });
  return { target, points, changed: drift?.items.length ?? 0 };
}

/** @param {Awaited<ReturnType<typeof stateOf>>} state @param {Child} title */
function targetCard({ target, points, changed }, title) {
  const { name, loss, trust_level: level } = target;
  return card(null,
    box("row", title,
      level ? badge(level, "trust " + level) : badge("", "not tested"),
      badge(target.state),
      target.enforced && badge("enforced"),
      !!target.hidden_tools && badge("blocked", `${target.hidden_tools} hidden`),
      target.blocked_tools?.map((tool) => badge("blocked", tool + " blocked")),
      severities.map((severity) => !!target.findings[severity] &&
        link(badge(severity, `${target.findings[severity]} ${severity}`), ["findings"], { target: name, severity })),
      target.waived > 0 && badge("", target.waived + " waived"),
      target.running_scan && link("A scan is running", ["scans", target.running_scan])),
    quiet(target.address && target.address + " · ", "last whole scan: ", when(target.last_scan) || "never"),
    target.failing_tools?.map((tool) => h("p", { className: "banner" },
      `${tool.name} is failing since `, when(tool.since), `: ${tool.symptom} (${tool.failures} of ${tool.calls} calls). `,
      link("Its calls", ["traffic"], { target: name, name: tool.name }))),
    !!loss?.unjudged && h("p", { className: "banner" }, `${loss.unjudged} of ${loss.exchanges} exchanges were not judged in the last day.`),
    !!loss?.unrecorded && h("p", { className: "banner" }, `${loss.unrecorded} of ${loss.exchanges} exchanges were not recorded in the last day.`),
    target.canaries?.map((canary) => h("p", { className: canary.state === "failing" ? "banner" : "quiet" },
      `The canary of ${canary.tool} is ${canary.state}`, canary.reason && ": " + canary.reason)),
    changed > 0 && h("p", { className: "banner" }, changed === 1 ? "One definition has changed. " : `${changed} definitions have changed. `,
      link("Review the drift", ["drift", name])),
    plots(points));
}

/** @type {Page} */
export async function targetsPage(visit) {
  const load = async () => Promise.all((await listTargets()).map((target) => stateOf(target, spanOf(visit))));
  return [
    box("row", h("h1", {}, "Targets"), spanLinks(visit, ["targets"])),
    await live(visit, 5000, load, (states) => states.length
      ? states.map((state) => targetCard(state, h("h2", {}, link(state.target.name, ["targets", state.target.name]))))
      : quiet("There are no targets yet.")),
  ];
}

/** @type {Page} */
export async function targetPage(visit) {
  const name = visit.id;
  /** @type {() => Promise<Target>} */
  const load = () => call(route(["targets", name]));
  /** @type {Result} */
  const report = await call(route(["targets", name, "report"]));
  return [
    box("row", h("h1", {}, name), link("Traffic", ["traffic"], { target: name }), link("Drift", ["drift", name]), spanLinks(visit, ["targets", name])),
    await live(visit, 5000, async () => stateOf(await load(), spanOf(visit)), (state) => targetCard(state, null)),
    card("Trust", trustFacts(report), reportButtons(["targets", name, "report"], name)),
    card("Scan", scanForm(await load())),
    card("Open findings", findingsTable(report.findings.slice(0, 50)),
      report.findings.length > 50 && h("p", {}, link(`All ${report.findings.length}`, ["findings"], { target: name }))),
  ];
}
