import { call, listTargets, optional, route } from "./api.js";
import { findingCounts, stateBadges, urgencyOf, warnings, worstFirst } from "./attention.js";
import { badge, box, card, h, link, number, quiet, table } from "./dom.js";
import { findingsTable, overflowBanners } from "./findings.js";
import { count, when, whole } from "./format.js";
import { forOperators } from "./forms.js";
import { live, onChange } from "./live.js";
import { plots, sparkline, total } from "./plots.js";
import { reportButtons, trustFacts } from "./report.js";
import { scanForm } from "./scans.js";

/** The length of one bar, by the span that is plotted. @type {Record<string, string>} */
const steps = { "15m": "20s", "1h": "1m", "24h": "30m", "7d": "3h" };

/** How many findings are listed on a target's card among others, and on its own page. */
const [fewFindings, manyFindings] = [3, 50];

/** @param {Visit} visit */
function spanOf(visit) {
  const asked = visit.query.get("span") ?? "";
  return Object.hasOwn(steps, asked) ? asked : "15m";
}

/** @param {Visit} visit @param {string[]} place */
function spanLinks(visit, place) {
  return box("row quiet", "Plot the last", Object.keys(steps).map((span) => (span === spanOf(visit) ? h("b", {}, span) : link(span, place, { span }))));
}

/** Changes whenever a target's drift or report may have. @param {Target} target */
const signOf = (target) => [target.findings, target.waived, target.hidden_tools, target.state, target.trust_level, target.last_scan];

/** Returns what gathers all that is shown of some targets. @param {Visit} visit @param {Query} findingFilter */
function loader(visit, findingFilter) {
  const span = spanOf(visit);
  /** @type {(name: string, sign: unknown) => Promise<Drift | undefined>} */
  const driftOf = onChange((name) => call(route(["targets", name, "drift"])).catch(optional));
  /** @param {Target} target @param {RowPage | undefined} blocked @returns {Promise<TargetView>} */
  const viewOf = async (target, blocked) => {
    const { name, findings } = target;
    /** @type {[{points: Point[]}, Drift | undefined, FindingList]} */
    const [{ points }, drift, open] = await Promise.all([
      call(route(["targets", name, "series"], { since: span, step: steps[span] })),
      driftOf(name, signOf(target)),
      Object.keys(findings).length || target.waived ? call(route(["findings"], { target: name, ...findingFilter })) : { findings: [], total: 0 },
    ]);
    return {
      target, points, open, changed: new Set(drift?.items.map(({ kind, name }) => kind + " " + name)).size,
      blockedCalls: blocked?.rows?.filter((row) => row.target === name).length ?? 0, moreBlocked: Boolean(blocked?.more),
    };
  };
  /** @param {Target[]} targets */
  return async (targets) => {
    /** @type {RowPage | undefined} */
    const blocked = await call(route(["traffic"], { target: visit.id, outcome: "blocked", since: "1h", limit: 200, budget: "200ms" })).catch(optional);
    return Promise.all(targets.map((target) => viewOf(target, blocked)));
  };
}

/** @param {TargetView} view @param {Child} title @param {Child} [findings] */
function targetCard(view, title, findings) {
  const { target, points } = view;
  const element = card(null,
    box("row", title, stateBadges(target), findingCounts(target)),
    quiet(target.address && target.address + " · ", "last whole scan: ", when(target.last_scan) || "never"),
    warnings(view), findings, plots(points, { target: target.name }));
  element.className += " " + urgencyOf(view);
  return element;
}

/** @param {Target} target */
const nameLink = ({ name }) => link(name, ["targets", name]);

/** @param {TargetView} view */
function troubledCard(view) {
  const { target, open } = view;
  return targetCard(view, h("h2", {}, nameLink(target)), [
    open.findings.map((finding) => h("p", {}, badge(finding.severity), " ", link(finding.rule, ["findings", finding.id]), " ", h("b", {}, finding.subject), " ", finding.message)),
    open.total > open.findings.length && h("p", {},
      link(`All ${whole(open.total)} that are medium or above`, ["findings"], { target: target.name, severity: "medium", waived: "false" })),
  ]);
}

/** @param {TargetView[]} views */
function overview(views) {
  if (!views.length) return card(null, quiet("There are no targets yet. Give serve an --upstream or a config, or wrap a client's servers with mcpvigil install."));
  const sorted = views.toSorted(worstFirst);
  const [troubled, others] = [sorted.filter(urgencyOf), sorted.filter((view) => !urgencyOf(view))];
  return [
    h("p", { className: "lead" }, troubled.length
      ? `${troubled.length} of ${count(views.length, "target")} ${troubled.length === 1 ? "needs" : "need"} attention.`
      : "Nothing that has been seen needs attention."),
    troubled.map(troubledCard),
    others.length > 0 && card(troubled.length > 0 && "The others", table(["Target", "State", "Traffic", "Requests", "Failed"], others.map(({ target, points }) => [
      h("b", {}, nameLink(target)), box("badges", stateBadges(target), findingCounts(target)), total(points, "calls") > 0 && sparkline(points),
      number(whole(total(points, "calls"))), number(whole(total(points, "errors"))),
    ]), "")),
  ];
}

/** @type {Page} */
export async function targetsPage(visit) {
  const load = loader(visit, { severity: "medium", waived: "false", limit: fewFindings });
  return [
    box("row", h("h1", {}, "Targets"), spanLinks(visit, ["targets"])),
    await live(visit, 5000, async () => load(await listTargets()), overview),
  ];
}

/** @type {Page} */
export async function targetPage(visit) {
  const name = visit.id;
  const viewsOf = loader(visit, { limit: manyFindings });
  /** @type {(name: string, sign: unknown) => Promise<Result>} */
  const reportOf = onChange(() => call(route(["targets", name, "report"])));
  /** @type {() => Promise<Target>} */
  const describe = () => call(route(["targets", name]));
  const load = async () => {
    const target = await describe();
    const [[view], report] = await Promise.all([viewsOf([target]), reportOf(name, signOf(target))]);
    return { view, report };
  };
  return [
    box("row links", h("h1", {}, name), link("Traffic", ["traffic"], { target: name }), link("Usage", ["usage"], { target: name }),
      link("Drift", ["drift", name]), link("Scans", ["scans"], { target: name }), spanLinks(visit, ["targets", name])),
    await live(visit, 3000, load, ({ view, view: { open }, report }) => [
      targetCard(view, null),
      card(`Open findings (${whole(open.total)})`, overflowBanners(open), findingsTable(open.findings, { oneTarget: true }),
        open.total > manyFindings && h("p", {}, `These are the first ${manyFindings}. `, link(`All ${whole(open.total)}`, ["findings"], { target: name }))),
      card("Trust", trustFacts(report), reportButtons(["targets", name, "report"], name)),
    ]),
    forOperators(card("Scan", scanForm(await describe()))),
  ];
}
