import { call, route, targetNames, zone } from "./api.js";
import { callerLinks } from "./callers.js";
import { badge, box, card, code, h, link, number, quiet, span, table } from "./dom.js";
import { count, duration, size, when, whole } from "./format.js";
import { choice, field, form, refusal } from "./forms.js";
import { go } from "./navigation.js";
import { plot, plots } from "./plots.js";

/** The orders of the tools' table. @type {Record<string, (tool: ToolUsage) => number>} */
const orders = {
  calls: (tool) => tool.calls, failures: (tool) => tool.errors, callers: (tool) => tool.users,
  latency: (tool) => tool.p95_ms, tokens: (tool) => tool.result_tokens,
};

/** @param {Query} filters @param {string} target @param {string} name */
const toolLink = (filters, target, name) => [link(h("b", {}, name), ["usage"], { ...filters, target, name }), " ", span("quiet", target)];

/** @param {number} part @param {number} most */
function shareBar(part, most) {
  const bar = box("share");
  bar.style.width = `${most && (100 * part) / most}%`;
  return bar;
}

/** @param {ToolUsage[]} called @param {Query} filters @param {string} order */
function toolsCard(called, filters, order) {
  const measure = Object.hasOwn(orders, order) ? orders[order] : orders.calls;
  const sorted = called.toSorted((a, b) => measure(b) - measure(a));
  return card("Tools", table(["Tool", "Calls", "Callers", "Failed", "Causes", "Median", "p95", "Mean result", "Tokens"], sorted.map((tool) => {
    const traffic = { ...filters, target: tool.target, name: tool.name };
    return [
      box("sentence", toolLink(filters, tool.target, tool.name), shareBar(measure(tool), measure(sorted[0]))),
      number(link(whole(tool.calls), ["traffic"], traffic)), number(whole(tool.users)),
      number(tool.errors ? `${((100 * tool.errors) / tool.calls).toFixed(1)}%` : "0"),
      tool.errors > 0 && box("badges", Object.entries(tool.failures ?? {}).map(([outcome, times]) =>
        link(badge(outcome, `${whole(times)} ${outcome}`), ["traffic"], { ...traffic, outcome }))),
      number(duration(tool.p50_ms)), number(duration(tool.p95_ms)), number(size(tool.result_bytes / tool.calls)), number(whole(tool.result_tokens)),
    ];
  }), "No tool was called in this time."));
}

/** @param {Usage} usage */
function unusedCard({ tools, targets }) {
  const wasteful = targets.filter((target) => target.unused_tools > 0).toSorted((a, b) => b.unused_tokens - a.unused_tokens);
  return wasteful.length > 0 && card("Listed and never called", quiet("An agent reads every definition in each listing, whether it calls the tool or not."),
    table(["Target", "Unused", "Their tokens", "Of a listing's", "Listings", "Tools, with their tokens"], wasteful.map((each) => [
      link(each.target, ["targets", each.target]), number(`${each.unused_tools} of ${each.tools}`), number(whole(each.unused_tokens)),
      number(whole(each.listing_tokens)), number(whole(each.listings)),
      box("sentence badges", tools.filter((tool) => tool.target === each.target && !tool.calls).toSorted((a, b) => b.definition_tokens - a.definition_tokens)
        .map((tool) => badge("", `${tool.name} · ${whole(tool.definition_tokens)}`))),
    ]), ""));
}

/** @param {Usage} usage @param {Query} filters */
function mistakesCard(usage, filters) {
  return usage.arguments.length > 0 && card("Arguments that agents get wrong", table(["Tool", "Mistake", "Failed calls", ""], usage.arguments.map((mistake) => [
    toolLink(filters, mistake.target, mistake.tool), box("sentence", code(mistake.argument), " ", mistake.problem),
    number(`${whole(mistake.count)} of ${whole(mistake.sampled)}`), link("An example", ["traffic", mistake.example]),
  ]), ""));
}

/** @param {Usage} usage @param {Query} filters */
async function loopsCard({ loops, loops_omitted: omitted }, filters) {
  const callerLink = await callerLinks(loops);
  return loops.length > 0 && card("Loops", quiet("One caller sent the same arguments to the same tool, and got the same result."),
    table(["Tool", "Caller", "Outcome", "Repeats", "Tokens", "Last"], loops.map((loop) => [
      toolLink(filters, loop.target, loop.tool), callerLink(loop), badge(loop.outcome),
      number(whole(loop.count)), number(whole(loop.result_tokens)), link(when(loop.last), ["traffic", loop.exchange]),
    ]), ""), !!omitted && quiet(`Left out: ${count(omitted, "further loop")}.`));
}

/** @param {Usage} usage @param {Query} filters @param {string} order */
async function usageCards(usage, filters, order) {
  const calls = { ...filters, method: "tools/call" };
  const tokens = plot({
    className: "", headline: whole(usage.result_tokens), caption: "estimated result tokens", valueOf: (point) => point.result_tokens, format: whole,
  }, usage.series, calls);
  return [
    card(null, plots(usage.series, calls, `tool call${usage.calls === 1 ? "" : "s"} by ${count(usage.users, "caller")}`, tokens)),
    toolsCard(usage.tools.filter((tool) => tool.calls), filters, order),
    await loopsCard(usage, filters), mistakesCard(usage, filters), unusedCard(usage),
  ];
}

/** @type {Page} */
export async function usagePage(visit) {
  const { order = "calls", ...given } = Object.fromEntries(visit.query);
  /** @type {Record<string, string>} */
  const filters = { since: "7d", ...given };
  /** @param {string} label @param {string} name @param {string} [placeholder] */
  const input = (label, name, placeholder = "") => field(label, { name, value: filters[name] ?? "", size: 12, placeholder });
  const filtering = form("Show", (values) => go(["usage"], values),
    choice("Target", "target", ["", ...(await targetNames())], filters.target), input("Tool", "name"), input("User", "user", "name or hash"),
    input("Since", "since"), input("Until", "until", "now"), choice("Most first", "order", Object.keys(orders), order));
  /** @type {Promise<Usage>} */
  const answer = call(route(["usage"], { ...filters, tz: zone }), "GET", undefined, visit.signal);
  return [
    h("h1", {}, filters.name ? `Usage of ${filters.name}` : "Usage"),
    card(null, filtering),
    await answer.then((usage) => usageCards(usage, filters, order), (problem) => refusal(filtering, problem)),
  ];
}
