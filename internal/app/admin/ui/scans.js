import { call, route } from "./api.js";
import { badge, box, button, card, choice, facts, field, form, go, h, link, live, quiet, table, when } from "./dom.js";
import { findingsTable } from "./findings.js";
import { reportButtons, trustFacts } from "./report.js";

/** @type {Calls[]} */
const levels = ["none", "read-only", "all"];

/** @param {Target} target */
export function scanForm({ name, ceiling }) {
  if (!ceiling) return quiet("The daemon has no address for this target, so it cannot scan it.");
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
const statusOf = (scan) => [badge(scan.status), scan.partial && [" ", badge("partial")], scan.dry_run && [" ", badge("dry run")]];

/** @type {Page} */
export async function scansPage(visit) {
  /** @type {() => Promise<{scans: Scan[]}>} */
  const load = () => call("scans");
  return [
    h("h1", {}, "Scans"),
    await live(visit, 3000, load, ({ scans }) => card(null, table(["Started", "Target", "Status", "Note"], scans.map((scan) => [
      link(when(scan.started), ["scans", scan.id]), scan.target, statusOf(scan), scan.error ?? scan.partial,
    ]), "No scan has run yet. Start one on a target's page."))),
  ];
}

/** @param {Scan} scan */
function progressCard({ id, progress }) {
  return card(null,
    h("progress", { ariaLabel: "Progress", ...(progress && { value: progress.done }) }),
    quiet(progress ? `${progress.family}: ${progress.requests} requests sent, ${progress.findings} findings` : "Connecting"),
    button("Cancel the scan", () => call(route(["scans", id]), "DELETE")));
}

/** @param {Scan} scan @param {Result} result */
function resultCards(scan, result) {
  const tools = result.coverage?.tools ?? [];
  return [
    card("Result", trustFacts(result), reportButtons(["scans", scan.id, "report"], `${scan.target}-${scan.id}`)),
    card("Tools", table(["Tool", "Status", "Calls", "Reason"], tools.map((tool) => [tool.name, badge(tool.status), tool.calls, tool.reason]), "It lists no tools.")),
    !scan.dry_run && card("Findings", findingsTable(result.findings)),
  ];
}

/** @type {Page} */
export async function scanPage(visit) {
  /** @type {Scan} */
  let scan = await call(route(["scans", visit.id]));
  const load = async () => (scan.status === "running" ? (scan = await call(route(["scans", visit.id]))) : scan);
  return [
    h("h1", {}, `Scan of ${scan.target}`),
    await live(visit, 500, load, () => [
      card(null, facts({
        Target: link(scan.target, ["targets", scan.target]), Status: statusOf(scan), Note: scan.error ?? scan.partial,
        Started: when(scan.started), Finished: when(scan.finished),
      }), box("row", link("What it sent", ["traffic"], { target: scan.target, origin: "scan", since: scan.started, until: scan.finished }))),
      scan.status === "running" && progressCard(scan),
      scan.result && resultCards(scan, scan.result),
    ]),
  ];
}
