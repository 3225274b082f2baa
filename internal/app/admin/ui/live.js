import { fill, h } from "./dom.js";
import { focusOn, keyOf } from "./navigation.js";
import { notify } from "./notice.js";

/**
 * Repeats a step for the rest of the visit, while the tab can be seen.
 * @param {Visit} visit @param {number} everyMs @param {() => Promise<void>} step
 */
export function poll(visit, everyMs, step) {
  let failing = false;
  const repeat = async () => {
    if (visit.signal.aborted) return;
    if (!document.hidden) {
      const problem = await step().catch((problem) => problem);
      if (!visit.signal.aborted && (problem || failing)) notify(problem);
      failing = Boolean(problem);
    }
    setTimeout(repeat, everyMs);
  };
  setTimeout(repeat, everyMs);
}

/**
 * Shows data and keeps it fresh. It redraws only on a change, and keeps the keyboard on its control.
 * @template T
 * @param {Visit} visit @param {number} everyMs @param {() => Promise<T>} load @param {(data: T) => Child} draw
 */
export async function live(visit, everyMs, load, draw) {
  const first = await load();
  const region = h("div", {}, draw(first));
  let shown = JSON.stringify(first);
  poll(visit, everyMs, async () => {
    const data = await load();
    const fresh = JSON.stringify(data);
    if (fresh === shown) return;
    const focused = document.activeElement;
    const key = focused && region.contains(focused) && keyOf(focused);
    fill(region, draw(data));
    if (key) focusOn(region, key);
    shown = fresh;
  });
  return region;
}

/**
 * Asks for something dear only when a cheap sign of it has changed, or after a minute.
 * @template T
 * @param {(name: string) => Promise<T>} load
 * @returns {(name: string, sign: unknown) => Promise<T>}
 */
export function onChange(load) {
  /** @type {Map<string, {sign: string, at: number, value: T}>} */
  const kept = new Map();
  return async (name, sign) => {
    let last = kept.get(name);
    if (!last || last.sign !== JSON.stringify(sign) || Date.now() - last.at > 60_000) {
      last = { sign: JSON.stringify(sign), at: Date.now(), value: await load(name) };
      kept.set(name, last);
    }
    return last.value;
  };
}
