import { call, route } from "./api.js";
import { badge, box, button, card, h, json, link, quiet, when } from "./dom.js";

/**
 * Marks what lies between the words that two texts begin and end with.
 * @param {string} before @param {string} after
 * @returns {[Child, Child]}
 */
function marked(before, after) {
  const [old, fresh] = [before, after].map((text) => text.split(/(\s+)/));
  const shorter = Math.min(old.length, fresh.length);
  let start = 0;
  while (start < shorter && old[start] === fresh[start]) start++;
  let end = 0;
  while (end < shorter - start && old.at(-1 - end) === fresh.at(-1 - end)) end++;
  /** @param {"del" | "ins"} tag @param {string[]} words */
  const mark = (tag, words) => {
    const stop = words.length - end;
    return [words.slice(0, start).join(""), h(tag, {}, words.slice(start, stop).join("")), words.slice(stop).join("")];
  };
  return [mark("del", old), mark("ins", fresh)];
}

/** @param {Child} approved @param {Child} shown */
function sideBySide(approved, shown) {
  return box("columns", h("div", {}, quiet("Approved"), approved), h("div", {}, quiet("Now shown"), shown));
}

/** @param {Change} change */
function changeView(change) {
  const [before, after] = marked(change.before, change.after);
  return [
    h("h3", {}, h("code", {}, change.path || "the whole definition"), " ", badge(change.severity, change.class)),
    sideBySide(h("pre", {}, change.before ? before : "(absent)"), h("pre", {}, change.after ? after : "(absent)")),
  ];
}

/** @param {DriftItem} item @param {string} target */
function itemCard(item, target) {
  return card(null,
    box("row", h("h2", {}, `${item.kind} ${item.name}`), badge(item.severity),
      item.seen && h("span", { className: "quiet" }, "seen ", when(item.seen)),
      link("The calls since", ["traffic"], { target, name: item.name, since: item.seen })),
    item.reverted && quiet("The server no longer shows this. Approving closes the finding and adopts nothing."),
    item.changes.map(changeView),
    h("details", {}, h("summary", {}, "The whole definition"), sideBySide(json(item.before), json(item.after))));
}

/** The page is never refreshed behind the reviewer's back, and approves only the version that it shows. @type {Page} */
export async function driftPage(visit) {
  const target = visit.id;
  /** @type {Drift} */
  const { items, version, rollout_ends: rolloutEnds } = await call(route(["targets", target, "drift"]));
  /** @type {FindingList} */
  const { findings } = await call(route(["findings"], { target, rule: "security/tool-poisoning", severity: "medium", origin: "live" }));
  const poisoned = findings.filter((finding) => items.some((item) => item.kind === finding.kind && item.name === finding.subject));
  const approve = () => call(route(["targets", target, "approvals"]), "POST", { version }).then(visit.reload);
  return [
    h("h1", {}, `Drift of ${target}`),
    rolloutEnds && new Date(rolloutEnds) > new Date() && quiet("A rollout is approved. The previous surface holds as well until ", when(rolloutEnds), "."),
    poisoned.map((finding) => h("p", { className: "banner" }, `${finding.subject || "The server's instructions"} is poisoned. `, link("See the finding", ["findings", finding.id]))),
    items.map((item) => itemCard(item, target)),
    items.length
      ? box("row", button("Approve these changes", approve, "primary"),
        h("span", { className: "quiet" }, `This approves version ${version}. If the server has changed again, nothing is approved.`))
      : card(null, quiet("Nothing awaits review. ", link("Back to " + target, ["targets", target]))),
  ];
}
