import { call, route } from "./api.js";
import { badge, box, h, link, number, span } from "./dom.js";
import { callerName, count, duration, size, stamp, timeOfDay } from "./format.js";
import { messageCards } from "./message.js";
import { notify } from "./notice.js";

const headings = ["", "Time", "Target", "Call", "Caller", "Outcome", "Size", "Took"];

/** @param {Row} row */
export const labelOf = ({ method, http }) => method || http || "(no request)";

/** @param {Row} row */
export const timeTaken = (row) => duration(row.duration_ms) + (row.standing ? " open" : "");

/** @param {Row} row */
export const clientOf = (row) => [row.client, row.client_version].filter(Boolean).join(" ");

/** One badge for each rule. A list sums up the mild ones, of which a listing can have hundreds. @param {Row} row @param {boolean} [all] */
export function findingBadges({ id, target, findings = [] }, all) {
  const distinct = [...new Map(findings.map((finding) => [finding.id, finding])).values()];
  const named = distinct.filter(({ severity }) => all || distinct.length === 1 || (severity !== "low" && severity !== "info"));
  return [
    [...new Set(named.map(({ rule }) => rule))].map((rule) => {
      const [first, ...others] = named.filter((finding) => finding.rule === rule);
      return others.length
        ? link(badge(first.severity, `${rule} × ${others.length + 1}`), ["findings"], { target, rule, state: "all" })
        : link(badge(first.severity, rule), ["findings", first.id]);
    }),
    named.length < distinct.length && link(badge("", count(distinct.length - named.length, "mild finding")), ["traffic", id]),
  ];
}

/** @param {Row} row @param {boolean} isStep */
function cells(row, isStep) {
  const result = row.result || row.error;
  const plain = isStep && row.outcome === "ok" && !row.response_bytes;
  return [
    h("td", {}, timeOfDay(row.time)),
    h("td", { className: "line", title: row.target }, !isStep && row.target),
    h("td", { className: "what" },
      h(isStep ? "span" : "div", { className: isStep ? "" : "line" }, link(labelOf(row), ["traffic", row.id]), " ", h("b", {}, row.name)),
      row.arguments && box("line glance", row.arguments),
      result && box("line glance" + (row.failed ? " failed" : ""), "→ ", result),
      row.findings && box("badges", findingBadges(row))),
    h("td", { className: "who" }, !isStep && row.origin === "live" && [
      box("line", link(callerName(row.caller, row.user), ["timeline"], { around: row.id })), box("line quiet", clientOf(row))]),
    h("td", {}, !plain && badge(row.outcome, row.outcome === "http_error" && row.status ? "HTTP " + row.status : row.outcome)),
    h("td", { className: "quiet" }, !!row.response_bytes && number(size(row.response_bytes))),
    h("td", { className: "quiet" }, !!row.duration_ms && number(row.standing ? "open" : duration(row.duration_ms))),
  ];
}

/**
 * One exchange, which opens in place to show its messages.
 * @param {Row} row @param {boolean} isStep @param {Listing} listing
 */
function rowView(row, isStep, listing) {
  /** @param {Detail} detail */
  const below = (detail) => h("tr", { className: "opened" }, h("td", { colSpan: headings.length }, messageCards(detail)));
  const known = listing.opened.get(row.id);
  let opened = known && below(known);
  const toggle = h("button", { type: "button", className: "toggle", ariaLabel: "Its messages", ariaExpanded: String(Boolean(opened)) });
  const line = h("tr", { className: isStep ? "call step" : "call", ariaCurrent: row.id === listing.anchor ? "true" : null }, h("td", {}, toggle), cells(row, isStep));
  line.onclick = async ({ target }) => {
    if (/** @type {Element} */ (target).closest("a") || (target !== toggle && getSelection()?.isCollapsed === false)) return;
    toggle.ariaExpanded = String(toggle.ariaExpanded === "false");
    opened?.remove();
    listing.opened.delete(row.id);
    /** @type {Detail | void} */
    const detail = toggle.ariaExpanded === "true" ? await call(route(["traffic", row.id])).catch(notify) : undefined;
    if (!detail || toggle.ariaExpanded === "false" || opened?.isConnected) return;
    listing.opened.set(row.id, detail);
    line.after((opened = below(detail)));
  };
  return [line, opened];
}

/** The arrow keys, or j and k, move from row to row. @param {KeyboardEvent} event */
function moveByKey(event) {
  const step = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 }[event.key];
  const current = /** @type {Element} */ (event.target).closest(".call");
  if (!step || !current || event.altKey || event.ctrlKey || event.metaKey) return;
  const lines = [.../** @type {Element} */ (event.currentTarget).querySelectorAll(".call")];
  lines[lines.indexOf(current) + step]?.querySelector("button")?.focus();
  event.preventDefault();
}

/**
 * A table that follows a listing's rows. A row that stays is never touched, so it keeps the focus and a selection.
 * @param {Listing} listing
 */
export function callTable(listing) {
  const head = h("thead", {}, h("tr", {}, headings.map((heading) => h("th", { scope: "col" }, heading))));
  const element = h("table", { className: "calls", onkeydown: moveByKey }, head);
  /** @type {Map<number | string, HTMLElement>} */
  let drawn = new Map();
  const update = () => {
    /** @type {typeof drawn} */
    const wanted = new Map();
    /** @param {number | string} key @param {() => Child} rows */
    const want = (key, rows) => wanted.set(key, wanted.get(key) ?? drawn.get(key) ?? h("tbody", {}, rows()));
    /** @param {string} key @param {string} text */
    const divider = (key, text) => want(key, () => h("tr", { className: "day" }, h("td", { colSpan: headings.length }, span("", text))));
    for (const row of listing.rows) {
      const day = stamp(row.time).slice(0, 10);
      divider(day, day);
      want(row.id, () => [rowView(row, false, listing), row.steps?.map((step) => rowView(step, true, listing))]);
      if (row.skippedBefore) divider("skipped " + row.id, "Exchanges came too fast to show them all here.");
    }
    for (const [key, body] of drawn) if (!wanted.has(key)) body.remove();
    /** @type {Element} */
    let previous = head;
    for (const body of wanted.values()) {
      if (previous.nextSibling !== body) previous.after(body);
      previous = body;
    }
    element.hidden = !wanted.size;
    drawn = wanted;
  };
  update();
  return { element, update };
}

/** @param {Row[]} [rows] @returns {Listing} */
export const newListing = (rows = []) => ({ rows, opened: new Map(), more: true, newer: false, next: 0, latest: 0, searched: 0, begun: false });
