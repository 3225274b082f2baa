import { route } from "./api.js";

/** How many history entries keep their place and their rows. */
const remembered = 20;

/** @type {Map<string, Memory>} */
const memories = new Map();

/** What the page of the current history entry keeps for a return to it. */
export function memory() {
  if (!history.state?.key) history.replaceState({ key: String(Math.random()) }, "");
  const { key } = history.state;
  const kept = memories.get(key) ?? {};
  memories.delete(key);
  memories.set(key, kept);
  if (memories.size > remembered) memories.delete([...memories.keys()][0]);
  return kept;
}

export const forget = () => memories.clear();

/** Draws the current history entry again. */
export const refresh = () => void dispatchEvent(new Event("popstate"));

/**
 * Opens an address with fresh data, also if it is the current one.
 * @param {string} hash @param {Memory} [start]
 */
export function openAnew(hash, start = {}) {
  history[hash === location.hash ? "replaceState" : "pushState"](null, "", hash);
  Object.assign(memory(), start);
  refresh();
}

/** @param {Parameters<typeof route>} place */
export const go = (...place) => openAnew("#/" + route(...place));

/** Names a control by what it does and by its row, so that it is found again after rows have moved. @param {Element} control */
export function keyOf(control) {
  const row = control.closest("tr")?.querySelector("a")?.getAttribute("href");
  return [row, control.getAttribute("href") ?? control.getAttribute("name") ?? control.textContent].join(" ");
}

/** @param {Element} region @param {string | undefined} key @returns {boolean} whether the control is still there */
export function focusOn(region, key) {
  const controls = /** @type {HTMLElement[]} */ ([...region.querySelectorAll("a, button, summary, input, select")]);
  const control = controls.find((each) => keyOf(each) === key);
  control?.focus({ preventScroll: true });
  return Boolean(control);
}
