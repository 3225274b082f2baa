import { Refusal, session } from "./api.js";
import { fill } from "./dom.js";
import { refresh } from "./navigation.js";

const notice = /** @type {HTMLElement} */ (document.getElementById("notice"));

/** @param {unknown} problem An error to show, or null to show none. */
export function notify(problem) {
  if (problem instanceof Refusal && problem.status === 401 && session.account) {
    // Signing in anew says why, and then returns to this page.
    session.account = undefined;
    refresh();
    return;
  }
  notice.hidden = !problem;
  fill(notice, problem instanceof Error && problem.message);
}
