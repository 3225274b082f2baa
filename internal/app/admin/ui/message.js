import { box, card, download, fill, h, quiet, span } from "./dom.js";
import { size } from "./format.js";
import { button } from "./forms.js";
import { parse } from "./json.js";
import { folded, tree } from "./tree.js";

/** @type {Record<string, string>} */
const omissions = {
  too_large: "it is past the size that is analysed", undecodable: "its encoding could not be read",
  shed: "analysis or the disk had fallen behind", capture: "the config keeps metadata only",
};

/** @param {string} text */
async function copy(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // A page that is served without TLS, other than from loopback, has no clipboard API.
  addEventListener("copy", (event) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  }, { once: true });
  document.execCommand("copy");
}

/** @param {MessageBody} body @param {string} stem of the file's name @returns {[Child, Child]} the controls and the content */
function bodyView({ text = "", base64 }, stem) {
  const root = parse(text);
  const content = box("", root ? tree(root) : [quiet(base64 ? "It is not UTF-8. This is its Base64:" : "It cannot be shown as JSON:"), folded(base64 ?? text)]);
  /** @type {HTMLElement} */
  const raw = button("Raw", () => {
    raw.ariaPressed = String(raw.ariaPressed !== "true");
    fill(content, root && raw.ariaPressed === "false" ? tree(root) : folded(text, 6000));
  }, "small");
  raw.ariaPressed = "false";
  /** @type {HTMLElement} */
  const copier = button("Copy", async () => {
    await copy(base64 ?? text);
    fill(copier, "Copied");
    setTimeout(() => fill(copier, "Copy"), 2000);
  }, "small");
  const save = () => download(
    new Blob([base64 ? Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0)) : text], { type: "application/octet-stream" }),
    stem + (root ? ".json" : ".txt"));
  return [box("row", root && raw, copier, button("Download", save, "small")), content];
}

/**
 * @param {string} title @param {string} stem of the file's name @param {MessageBody | null} body
 * @param {string | undefined} firstLine of the HTTP message @param {Header[]} [headers]
 */
function messageCard(title, stem, body, firstLine, headers) {
  const [controls, content] = body && !body.omitted
    ? bodyView(body, stem)
    : [null, quiet(body?.omitted ? `It was not kept: ${omissions[body.omitted] ?? body.omitted}.` : firstLine ? "It had no body." : "There was none.")];
  return card(null,
    box("row", h("h2", {}, title), body && span("quiet", size(body.size)), controls),
    firstLine && box("headers", h("b", {}, firstLine), headers?.map(({ name, value }) => box("", span("quiet", name + ": "), value))),
    content);
}

/** @param {Detail} detail */
export function messageCards({ row, request, response, http }) {
  const asked = messageCard("Request", `exchange-${row.id}-request`, request, http && `${http.method} ${http.path}`, http?.request_headers);
  const answered = messageCard("Response", `exchange-${row.id}-response`, response, http?.status ? `HTTP ${http.status}` : undefined, http?.response_headers);
  return box("columns", asked, answered);
}
