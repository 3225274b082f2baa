import { call, route } from "./api.js";
import { badge, banner, box, card, code, disclosure, facts, h, link, number, quiet, table } from "./dom.js";
import { findingsTable } from "./findings.js";
import { count, duration, when, whole } from "./format.js";
import { button, choice, field, forOperators, form } from "./forms.js";
import { live } from "./live.js";
import { go } from "./navigation.js";
import { reportButtons, trustFacts } from "./report.js";

/** @type {Record<Calls, string>} */
const consents = { none: "no tool may be called", "read-only": "tools that say that they only read may be called", all: "every tool may be called, also those that write" };

/** How many of a dry run's requests are listed for each probe. */
const maxPlanned = 50;

/** @param {Target} target */
export function scanForm({ name, ceiling }) {
  if (!ceiling) return quiet("The daemon has no address for this target, so it cannot scan it.");
  const levels = Object.keys(consents);
  const allowed = levels.slice(0, levels.indexOf(ceiling.calls) + 1);
  /** @param {Record<string, string>} values */
  const start = async ({ calls, profile, dry }) => {
    /** @type {Scan} */
    const scan = await call(route(["targets", name, "scans"]), "POST", { calls, profile, dry_run: !!dry });
    go(["scans", scan.id]);
  };
  return [
    form("Start a scan", start,
      choice("Tools to call", "calls", allowed, allowed[1]),
      choice("Probes", "profile", ["full", "quick", "security", "compliance"]),
      field("Dry run", { name: "dry", type: "checkbox" })),
    quiet(`The config's active.calls sets the ceiling, which is ${ceiling.calls}.`),
  ];
}

/** @param {Scan} scan */
const statusOf = (scan) => [badge(scan.status), scan.partial && badge("partial"), scan.dry_run && badge("dry run")];

/** @param {Scan} scan */
function foundBy({ findings, worst = "info" }) {
  if (findings === undefined) return null;
  return findings ? badge(worst, `${count(findings, "finding")}, up to ${worst}`) : "nothing";
}

/** @type {Page} */
export async function scansPage(visit) {
  const target = visit.query.get("target") ?? "";
  /** @type {() => Promise<{scans: Scan[]}>} */
  const load = () => call(route(["scans"], { target }));
  return [
    h("h1", {}, target ? `Scans of ${target}` : "Scans"),
    await live(visit, 3000, load, ({ scans }) => card(null, table(["Started", "Target", "Status", "Probes", "Tools called", "Found", "By", "Note"], scans.map((scan) => [
      link(when(scan.started), ["scans", scan.id]), scan.target, box("badges", statusOf(scan)), scan.profile, scan.dry_run ? "none" : scan.calls,
      foundBy(scan), scan.actor, scan.error ?? scan.partial,
    ]), "No scan has run yet. Start one on a target's page."))),
  ];
}

/** @param {Scan} scan */
function progressCard({ id, progress }) {
  return card(null,
    h("progress", { ariaLabel: "Progress", ...(progress && { value: progress.done }) }),
    quiet(progress ? `${progress.family}: ${count(progress.requests, "request")} sent, ${count(progress.findings, "finding")}` : "Connecting"),
    forOperators(button("Cancel the scan", () => call(route(["scans", id]), "DELETE"))));
}

/** @param {Scan} scan */
function whatRanCard(scan) {
  const { target, started, finished } = scan;
  const probing = scan.result?.probing;
  const calls = probing?.calls ?? scan.calls;
  const note = scan.error ?? scan.partial;
  return card(null, note && banner(scan.error ? "bad" : "warn", note), facts({
    Target: link(target, ["targets", target]),
    Status: box("badges", statusOf(scan)),
    Started: [when(started), scan.actor && " by " + scan.actor, finished && ", took " + duration(Date.parse(finished) - Date.parse(started))],
    Profile: scan.profile,
    Consent: calls && `${calls}: ${consents[calls]}`,
    Probes: probing?.families.join(", "),
    Sent: probing && count(probing.requests, "request"),
    "Left behind": probing?.left_behind?.map((left) => box("", `What was made by ${left.tool} in ${count(left.count, "call")}: ${left.reason} `, code(left.names?.join(", ")))),
  }), box("row", link("What it sent", ["traffic"], { target, origin: "scan", since: started, until: finished })));
}

/** A dry run tests nothing, so it has no verdict and no score. @param {Result} result */
function dryRunCards({ findings, probing }) {
  const plan = probing?.plan ?? [];
  return [
    banner("warn", "A dry run only lists what the server offers. It sends no probe, so it has no verdict and no score."),
    findings.length > 0 && card(`Found in the listing (${whole(findings.length)})`, findingsTable(findings, { oneTarget: true, ofScan: true, unstored: true })),
    card(`What a scan would send (${whole(plan.length)})`, quiet("A real scan adds the probes that depend on answers."),
      [...new Set(plan.map((request) => request.probe))].map((probe) => {
        const requests = plan.filter((request) => request.probe === probe);
        return disclosure(`${probe}: ${count(requests.length, "request")}`, () => [
          table(["Method", "Name", "Parameters"], requests.slice(0, maxPlanned).map(({ method, name, params }) => [method, name, box("sentence", code(params))]), ""),
          requests.length > maxPlanned && quiet(`These are the first ${maxPlanned}.`),
        ]);
      })),
  ];
}

/** @param {Scan} scan @param {Result} result */
function resultCards(scan, result) {
  const tools = result.coverage?.tools ?? [];
  const reached = tools.filter((tool) => tool.status === "reached").length;
  return [
    card("Result", tools.length > 0 && !reached && banner("warn", "No call of a tool worked, so the tools' own code is not tested."),
      trustFacts(result), reportButtons(["scans", scan.id, "report"], `${scan.target}-${scan.id}`)),
    card(`Findings (${whole(result.findings.length)})`, findingsTable(result.findings, { oneTarget: true, ofScan: true })),
    card(`Tools (${reached} of ${tools.length} reached)`, table(["Tool", "Status", "Calls", "Reason"],
      tools.map((tool) => [tool.name, badge(tool.status), number(whole(tool.calls)), tool.reason]), "It lists no tools.")),
  ];
}

/** @type {Page} */
export async function scanPage(visit) {
  /** @type {Scan} */
  let scan = await call(route(["scans", visit.id]));
  /** @returns {Promise<unknown>} */
  const load = async () => {
    if (scan.status === "running") scan = await call(route(["scans", visit.id]));
    return [scan.status, scan.progress];
  };
  return [
    h("h1", {}, `${scan.dry_run ? "Dry run" : "Scan"} of ${scan.target}`),
    await live(visit, 500, load, () => [
      whatRanCard(scan),
      scan.status === "running" && progressCard(scan),
      scan.result && (scan.dry_run ? dryRunCards(scan.result) : resultCards(scan, scan.result)),
    ]),
  ];
}
