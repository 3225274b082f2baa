import { Refusal, route, session } from "./api.js";

/**
 * Spells out the characters that could hide or reorder captured text.
 * @param {string} text
 */
function visible(text) {
  return text.replace(/[^\P{C}\n\t]|\p{Default_Ignorable_Code_Point}|[\u2028\u2029]/gu,
    (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`);
}

/**
 * Every string becomes a text node. No page ever parses markup.
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
export function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child instanceof Node) return [child];
  return child || child === 0 ? [visible(String(child))] : [];
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Partial<HTMLElementTagNameMap[NoInfer<Tag>]>} properties @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const node of nodes(children)) element.append(node);
  return element;
}

/** @param {string} className @param {...Child} children */
export const box = (className, ...children) => h("div", { className }, children);

/** @param {Child} title @param {...Child} children */
export const card = (title, ...children) => h("section", { className: "card" }, title && h("h2", {}, title), children);

/** @param {...Child} children */
export const quiet = (...children) => h("p", { className: "quiet" }, children);

/** @param {Child} text @param {Parameters<typeof route>} place */
export const link = (text, ...place) => h("a", { href: "#/" + route(...place) }, text);

/** @param {Parameters<typeof route>} place */
export function go(...place) {
  location.hash = "/" + route(...place);
}

/** @param {string | undefined} moment */
export const when = (moment) => moment && h("time", { dateTime: moment }, new Date(moment).toLocaleString("sv"));

/** @param {number} ms */
export const duration = (ms) => (ms >= 1000 ? (ms / 1000).toFixed(1) + " s" : ms.toFixed(ms < 10 ? 1 : 0) + " ms");

/** @param {unknown} value */
export const json = (value) => h("pre", {}, JSON.stringify(value, null, 2));

const tones = {
  bad: /^(critical|high|L1|L2|down|fail|failed|failing|rpc_error|transport_error|malformed|blocked)$/,
  warn: /^(medium|L3|tool_error|http_error|not-reached|partial|not-tested)$/,
  good: /^(L4|L5|up|ok|pass|reached|resolved)$/,
};

/** @param {string} word @param {string} [text] */
export function badge(word, text = word) {
  const tone = Object.entries(tones).find(([, words]) => words.test(word))?.[0] ?? "";
  return h("span", { className: "badge " + tone }, text);
}

/** @param {Child[]} cells */
const tableRow = (cells) => h("tr", {}, cells.map((cell) => h("td", {}, cell)));

/** @param {string[]} headings @param {Child[][]} rows @param {string} ifEmpty */
export function table(headings, rows, ifEmpty) {
  if (!rows.length) return quiet(ifEmpty);
  const head = h("thead", {}, h("tr", {}, headings.map((heading) => h("th", { scope: "col" }, heading))));
  return box("scroll", h("table", {}, head, h("tbody", {}, rows.map(tableRow))));
}

/** @param {Record<string, Child>} entries */
export function facts(entries) {
  return h("dl", {}, Object.entries(entries).map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)]));
}

/** @param {unknown} problem An error to show, or null to show none. */
export function notify(problem) {
  const notice = /** @type {HTMLElement} */ (document.getElementById("notice"));
  notice.hidden = !problem;
  notice.replaceChildren(...nodes(problem instanceof Error && problem.message));
  if (problem instanceof Refusal && problem.status === 401) {
    session.end();
    dispatchEvent(new Event("hashchange"));
    notice.hidden = false;
    notice.textContent = "That token is not accepted.";
  }
}

/**
 * Runs an action once at a time, and shows its failure.
 * @param {HTMLButtonElement} trigger @param {() => unknown} action
 */
async function attempt(trigger, action) {
  if (trigger.ariaDisabled) return;
  trigger.ariaDisabled = "true";
  notify(null);
  try {
    await action();
  } catch (problem) {
    notify(problem);
  }
  trigger.ariaDisabled = null;
}

/** @param {string} text @param {() => unknown} action @param {string} [className] */
export function button(text, action, className = "") {
  /** @type {HTMLButtonElement} */
  const element = h("button", { type: "button", className, onclick: () => attempt(element, action) }, text);
  return element;
}

/** @param {string} submitText @param {(values: Record<string, string>) => unknown} action @param {...Child} fields */
export function form(submitText, action, ...fields) {
  const submit = h("button", { className: "primary" }, submitText);
  const element = h("form", {}, fields, submit);
  element.onsubmit = (event) => {
    event.preventDefault();
    attempt(submit, () => action(Object.fromEntries([...new FormData(element)].map(([name, value]) => [name, String(value).trim()]))));
  };
  return element;
}

/** @param {string} label @param {Partial<HTMLInputElement>} properties */
export function field(label, properties) {
  const input = h("input", properties);
  return properties.type === "checkbox" ? h("label", { className: "check" }, input, label) : h("label", {}, label, input);
}

/** @param {string} label @param {string} name @param {string[]} values @param {string | null} [chosen] */
export function choice(label, name, values, chosen) {
  const options = values.map((value) => h("option", { value, selected: value === chosen }, value || "any"));
  return h("label", {}, label, h("select", { name }, options));
}

/**
 * Shows data and keeps it fresh for the rest of the visit. It redraws only on
 * a change, and keeps the keyboard's place.
 * @template T
 * @param {Visit} visit @param {number} everyMs @param {() => Promise<T>} load @param {(data: T) => Child} draw
 */
export async function live(visit, everyMs, load, draw) {
  const first = await load();
  const region = h("div", {}, draw(first));
  const stops = () => /** @type {HTMLElement[]} */ ([...region.querySelectorAll("a, button")]);
  let shown = JSON.stringify(first);
  let failing = false;
  const refresh = async () => {
    try {
      const data = document.hidden || visit.signal.aborted ? undefined : await load();
      if (visit.signal.aborted) return;
      if (data && failing) notify(null);
      if (data && JSON.stringify(data) !== shown) {
        const place = stops().findIndex((stop) => stop === document.activeElement);
        region.replaceChildren(...nodes(draw(data)));
        stops()[place]?.focus({ preventScroll: true });
        shown = JSON.stringify(data);
      }
      failing &&= !data;
    } catch (problem) {
      failing = true;
      notify(problem);
    }
    setTimeout(refresh, everyMs);
  };
  setTimeout(refresh, everyMs);
  return region;
}
