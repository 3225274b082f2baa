import { route } from "./api.js";

/**
 * Spells out the characters that could hide or reorder captured text.
 * @param {string} text
 */
function visible(text) {
  return text.replaceAll("\r\n", "\n").replace(/[^\P{C}\n\t]|\p{Default_Ignorable_Code_Point}|[\u2028\u2029]/gu,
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

/** @param {Element} element @param {...Child} children */
export const fill = (element, ...children) => element.replaceChildren(...nodes(children));

/** @param {string} className @param {...Child} children */
export const box = (className, ...children) => h("div", { className }, children);

/** @param {string} className @param {...Child} children */
export const span = (className, ...children) => h("span", { className }, children);

/** @param {Child} title @param {...Child} children */
export const card = (title, ...children) => h("section", { className: "card" }, title && h("h2", {}, title), children);

/** @param {...Child} children */
export const quiet = (...children) => h("p", { className: "quiet" }, children);

/** @param {...Child} children */
export const code = (...children) => h("code", {}, children);

/** @param {"bad" | "warn" | "good"} tone @param {...Child} children */
export const banner = (tone, ...children) => h("p", { className: "banner " + tone }, children);

/** @param {Child} text @param {Parameters<typeof route>} place */
export const link = (text, ...place) => h("a", { href: "#/" + route(...place) }, text);

/** A table's column of these is aligned to the right. @param {...Child} children */
export const number = (...children) => span("number", children);

const tones = {
  bad: /^(critical|high|L1|L2|down|fail|failed|failing|rpc_error|transport_error|malformed|blocked|rejected)$/,
  warn: /^(medium|L3|tool_error|http_error|not-reached|partial|not-tested)$/,
  good: /^(L4|L5|up|ok|pass|reached|resolved|approved)$/,
};

/** @param {string} word @param {string} [text] */
export function badge(word, text = word) {
  const tone = Object.entries(tones).find(([, words]) => words.test(word))?.[0] ?? "";
  return span("badge " + tone, text);
}

/** @param {Child[]} headings @param {Child[][]} rows @param {string} ifEmpty */
export function table(headings, rows, ifEmpty) {
  if (!rows.length) return quiet(ifEmpty);
  const heads = headings.map((heading, column) => {
    const first = rows[0][column];
    return h("th", { scope: "col", className: first instanceof Element && first.matches(".number") ? "number" : "" }, heading);
  });
  /** @param {Child} content @param {number} column */
  const cell = (content, column) => {
    const element = h("td", {}, content);
    element.dataset.label = heads[column].textContent ?? "";
    return element;
  };
  return box("scroll", h("table", {}, h("thead", {}, h("tr", {}, heads)), h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map(cell))))));
}

/** @param {Record<string, Child>} entries */
export function facts(entries) {
  return h("dl", {}, Object.entries(entries).map(([name, value]) => nodes(value).length > 0 && [h("dt", {}, name), h("dd", {}, value)]));
}

/** Builds its content when it is first opened. @param {Child} summary @param {() => Child} content @param {boolean} [open] */
export function disclosure(summary, content, open = false) {
  const element = h("details", { open }, h("summary", {}, summary), open && content());
  if (!open) element.addEventListener("toggle", () => element.append(...nodes(content())), { once: true });
  return element;
}

/** @param {Blob} content @param {string} name */
export function download(content, name) {
  h("a", { href: addressOf(content), download: name }).click();
}

/** @param {Blob} content */
export function addressOf(content) {
  const address = URL.createObjectURL(content);
  setTimeout(() => URL.revokeObjectURL(address), 10 * 60_000);
  return address;
}
