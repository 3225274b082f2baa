import { badge, banner, box, link, quiet } from "./dom.js";
import { count, when, whole } from "./format.js";

/** @type {Severity[]} */
const severities = ["critical", "high", "medium", "low", "info"];

/** What speaks for looking at a target, the weightiest first. @param {TargetView} view */
function troubles({ target, changed, blockedCalls }) {
  const { state, findings, loss } = target;
  return {
    urgent: [state === "down", state === "failing", findings.critical, findings.high, target.hidden_tools].map((each) => Number(each ?? 0)),
    notable: [blockedCalls, changed, findings.medium, loss && 1].map((each) => Number(each ?? 0)),
  };
}

/** @param {TargetView} view @returns {"urgent" | "notable" | ""} */
export function urgencyOf(view) {
  const { urgent, notable } = troubles(view);
  return urgent.some(Boolean) ? "urgent" : notable.some(Boolean) ? "notable" : "";
}

/** @param {TargetView} a @param {TargetView} b */
export function worstFirst(a, b) {
  const [first, second] = [a, b].map((view) => Object.values(troubles(view)).flat());
  return second.map((weight, at) => weight - first[at]).find(Boolean) ?? a.target.name.localeCompare(b.target.name);
}

/** @param {Target} target */
export function stateBadges(target) {
  const level = target.trust_level;
  return [
    badge(target.state, target.state === "unknown" ? "state unknown" : target.state),
    level ? badge(level, "trust " + level) : badge("", "not tested"),
    target.enforced && badge("enforced"),
    !!target.hidden_tools && badge("blocked", `${count(target.hidden_tools, "tool")} hidden`),
    target.blocked_tools?.map((tool) => link(badge("blocked", tool + " blocked"), ["blocks"])),
    target.running_scan && link(badge("", "a scan is running"), ["scans", target.running_scan]),
  ];
}

/** Each count leads to the very findings that it counts. @param {Target} target */
export function findingCounts({ name: target, findings, waived }) {
  return [
    severities.map((severity) => !!findings[severity] &&
      link(badge(severity, `${whole(findings[severity])} ${severity}`), ["findings"], { target, severity, max_severity: severity, waived: "false" })),
    waived > 0 && link(badge("", whole(waived) + " waived"), ["findings"], { target, waived: "true" }),
  ];
}

/** Says in words what is wrong, each time with the next step. @param {TargetView} view */
export function warnings({ target, changed, blockedCalls, moreBlocked }) {
  const { name, loss } = target;
  return box("",
    target.state === "down" && banner("bad", "It cannot be reached. ", link("Its failed calls", ["traffic"], { target: name, outcome: "failed" })),
    target.failing_tools?.map((tool) => banner("bad",
      `${tool.name} is failing`, tool.since && [" since ", when(tool.since)], `: ${tool.symptom} (${tool.failures} of ${tool.calls} calls). `,
      link("Its calls", ["traffic"], { target: name, name: tool.name }))),
    target.canaries?.map(({ tool, state, reason }) => {
      const words = [`The canary of ${tool} is ${state}`, reason ? ": " + reason : "."];
      return state === "failing" ? banner("bad", words) : quiet(words);
    }),
    changed > 0 && banner(target.hidden_tools ? "bad" : "warn", changed === 1 ? "One definition has changed. " : `${changed} definitions have changed. `,
      link("Review the drift", ["drift", name])),
    blockedCalls > 0 && banner("warn", `${moreBlocked ? "At least " : ""}${count(blockedCalls, "call")} ${blockedCalls === 1 ? "was" : "were"} blocked in the last hour. `,
      link("The blocked calls", ["traffic"], { target: name, outcome: "blocked" })),
    !!loss?.unjudged && banner("warn", `${whole(loss.unjudged)} of ${whole(loss.exchanges)} exchanges were not judged in the last day.`),
    !!loss?.unrecorded && banner("warn", `${whole(loss.unrecorded)} of ${whole(loss.exchanges)} exchanges were not recorded in the last day.`));
}
