import { badge, box, fill, h, nodes, span } from "./dom.js";
import { count, size } from "./format.js";
import { button } from "./forms.js";
import { member, parse, stringOf } from "./json.js";

/** How many values are drawn at once, in all and of one object or array. The rest waits for a click. */
const maxValues = 600;
const maxMembers = 100;

/** @typedef {{left: number, unfolded?: boolean}} Budget */

/** The raster types, by their first bytes. SVG can hold scripts and links, so it is never drawn. @type {Record<string, RegExp>} */
const rasters = {
  "image/png": /^\x89PNG\r\n/, "image/jpeg": /^\xff\xd8\xff/, "image/gif": /^GIF8[79]a/, "image/webp": /^RIFF.{4}WEBP/s, "image/avif": /^.{4}ftypavi[fs]/s,
};

/** Shows a text with its lines, at first only its start. @param {string} text @param {number} [characters] */
export function folded(text, characters = 1500) {
  const element = box("folded");
  /** @param {number} most */
  const show = (most) => {
    const start = text.slice(0, most).split("\n", Math.ceil(most / 75)).join("\n");
    const cut = start.length < text.length;
    fill(element, h("pre", {}, start, cut && " …"), cut && [
      button(text.length > most * 30 ? "Show more" : "Show all", () => show(text.length > most * 30 ? most * 30 : text.length * 75), "small"),
      span("caption", `${count(text.length, "character")} in ${count(text.split("\n").length, "line")}`),
    ]);
  };
  show(characters);
  return element;
}

/** @param {string} base64 */
function rasterType(base64) {
  if (!/^[A-Za-z0-9+/]{16}/.test(base64)) return undefined;
  return Object.keys(rasters).find((type) => rasters[type].test(atob(base64.slice(0, 16))));
}

/** A picture must both claim a raster type and start like one. @param {string} base64 @param {string} claimed */
function binaryView(base64, claimed) {
  const type = Object.hasOwn(rasters, claimed.toLowerCase()) && rasterType(base64);
  const about = `${claimed.slice(0, 100)}, ${size((base64.length * 3) / 4)}`;
  /** @param {string} why */
  const asText = (why) => box("", box("caption", about, why), folded(base64, 150));
  if (!type) return asText(claimed.startsWith("image/") ? ": not drawn, as it is no PNG, JPEG, GIF, WebP or AVIF" : "");
  const picture = h("img", { className: "picture", alt: "The picture in this message", src: `data:${type};base64,${base64}` });
  const view = box("", picture, box("caption", about));
  picture.onerror = () => view.replaceWith(asText(": the picture is damaged"));
  return view;
}

/** @param {JSONNode} node @param {string | undefined} key @param {JSONNode | undefined} parent @param {Budget} budget @returns {Child} */
function stringView(node, key, parent, budget) {
  const text = stringOf(node) ?? "";
  if (budget.unfolded) return span("string", text.includes("\n") ? `"${text}"` : node.token);
  const type = (key === '"data"' || key === '"blob"') && stringOf(member(parent, "mimeType"));
  if (type) return binaryView(text, type);
  const inner = /^\s*[[{][^]*"/.test(text) && parse(text);
  if (inner) return [span("caption", "a string that holds JSON "), valueView(inner, undefined, undefined, budget)];
  return text.length <= 120 && !text.includes("\n") ? span("string", node.token) : folded(text);
}

/** @param {JSONNode} node @param {number} from @param {Budget} budget @returns {Child} */
function membersView(node, from, budget) {
  const members = node.members ?? [];
  const names = members.map(({ key }) => key && JSON.parse(key));
  const lines = [];
  let at = from;
  for (; at < members.length && (budget.unfolded || (at < from + maxMembers && budget.left > 0)); at++) {
    const { key, value } = members[at];
    budget.left--;
    const view = nodes(valueView(value, key, node, budget));
    const isBlock = view.length === 1 && view[0] instanceof HTMLDivElement;
    lines.push(box("", key && [span("key", key), ": "], view, !isBlock && at < members.length - 1 && ",",
      key && names.indexOf(names[at]) < at && [" ", badge("medium", "repeated key")]));
  }
  return [lines, at < members.length && more(count(members.length - at, "more value"), () => membersView(node, at, { left: maxValues }))];
}

/** A button that gives way to what it stands for. @param {string} text @param {() => Child} content */
function more(text, content) {
  /** @type {HTMLElement} */
  const element = button(text, () => element.replaceWith(...nodes(content())), "small");
  return element;
}

/** @param {JSONNode} node @param {string | undefined} key @param {JSONNode | undefined} parent @param {Budget} budget @returns {Child} */
function valueView(node, key, parent, budget) {
  if (!node.members) return node.token.startsWith('"') ? stringView(node, key, parent, budget) : span("literal", node.token);
  const closing = node.token === "{" ? "}" : "]";
  if (!node.members.length) return node.token + closing;
  // Every message of 2026-07-28 repeats its sender's name and capabilities here.
  if (key === '"_meta"' && !budget.unfolded) {
    return [node.token, more(count(node.members.length, "member"), () => box("members", membersView(node, 0, { left: maxValues }))), closing];
  }
  return [node.token, box("members", membersView(node, 0, budget)), closing];
}

/**
 * Draws JSON as it was recorded, with long texts by their lines and pictures as pictures.
 * What someone is to approve is drawn unfolded, so that nothing can hide behind a button.
 * @param {JSONNode} node @param {{unfolded?: boolean}} [options]
 */
export const tree = (node, options) => box("json", valueView(node, undefined, undefined, { left: maxValues, ...options }));
