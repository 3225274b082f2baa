import { Refusal, session } from "./api.js";
import { banner, h } from "./dom.js";
import { notify } from "./notice.js";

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
  const input = h("input", { spellcheck: false, autocapitalize: "off", ...properties });
  return properties.type === "checkbox" ? h("label", { className: "check" }, input, label) : h("label", {}, label, input);
}

/**
 * A chosen value that is not on offer is added, so that the form shows the filter in force.
 * @param {string} label @param {string} name @param {string[]} values @param {string | null} [chosen] @param {Record<string, string>} [wording]
 */
export function choice(label, name, values, chosen, wording = {}) {
  const words = new Map(Object.entries({ "": "any", ...wording }));
  const all = chosen && !values.includes(chosen) ? [...values, chosen] : values;
  return h("label", {}, label, h("select", { name }, all.map((value) => h("option", { value, selected: value === chosen }, words.get(value) ?? value))));
}

/**
 * Says why a search was refused, and marks the field that the API names. Other failures are thrown on.
 * @param {HTMLFormElement} filters @param {unknown} problem
 */
export function refusal(filters, problem) {
  if (!(problem instanceof Refusal) || problem.status === 401) throw problem;
  const culprit = filters.elements.namedItem(problem.message.split(":")[0]);
  if (culprit instanceof HTMLElement) culprit.ariaInvalid = "true";
  return Object.assign(banner("bad", problem.message), { role: "alert" });
}

/** Leaves out what a viewer would be refused. @param {...Child} controls */
export const forOperators = (...controls) => session.account?.role !== "viewer" && controls;
