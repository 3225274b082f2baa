import { call, route, zone } from "./api.js";
import { box, fill, h, span } from "./dom.js";
import { count } from "./format.js";
import { button, refusal } from "./forms.js";
import { poll } from "./live.js";
import { notify } from "./notice.js";
import { callTable, newListing } from "./rows.js";

const pageSize = 50;
/** A live tail forgets its oldest rows beyond this many. */
const maxTail = 300;

/** The rows that match a search, read a little at a time so that it can show progress and be cancelled. */
export class Search {
  #visit; #path; #filters; #form; #listing; #table;
  #above = box("row");
  #status = h("div", { className: "row", role: "status" });
  /** @type {AbortController | undefined} */
  #running;
  /** Called with the listing once the first answer has come. @type {(listing: Listing) => void} */
  onBegun = () => {};

  /** @param {Visit} visit @param {"traffic" | "timeline"} path @param {Query} filters @param {HTMLFormElement} form */
  constructor(visit, path, filters, form) {
    this.#visit = visit;
    this.#path = path;
    this.#filters = filters;
    this.#form = form;
    this.#listing = visit.memory.listing ??= newListing();
    this.#table = callTable(this.#listing);
    visit.signal.addEventListener("abort", () => this.#running?.abort());
  }

  /** On a return by Back the rows are those that were left. @param {boolean} follow */
  async start(follow) {
    if (this.#listing.begun) {
      this.onBegun(this.#listing);
      this.#rest();
    } else {
      // A quick search is drawn with its rows, and only a slow one with its progress.
      await Promise.race([this.#older(), new Promise((wake) => setTimeout(wake, 300))]);
    }
    if (follow) poll(this.#visit, 1000, () => this.#follow());
    return [this.#above, this.#table.element, this.#status];
  }

  /** @param {Query} place @param {AbortSignal} signal */
  async #ask(place, signal) {
    const { around, finding, ...filters } = this.#filters;
    const { begun, caller } = this.#listing;
    const start = begun ? caller && { user: caller } : { around, finding };
    /** @type {RowPage} */
    const page = await call(route([this.#path], { ...filters, ...start, tz: zone, limit: pageSize, ...place }), "GET", undefined, signal);
    return { ...page, rows: page.rows ?? page.calls ?? [] };
  }

  /** Reads on until a page more is found, the recording ends or the user cancels. */
  async #older() {
    const listing = this.#listing;
    const { signal } = (this.#running = new AbortController());
    const wanted = listing.rows.length + pageSize;
    const [bar, words] = [h("progress", { ariaLabel: "Searched" }), span("quiet", "Searching")];
    const hadFocus = this.#status.contains(document.activeElement);
    fill(this.#status, words, bar, button("Cancel", () => this.#running?.abort()));
    try {
      do {
        const page = await this.#ask({ before: listing.next, budget: "500ms" }, signal);
        Object.assign(listing, { rows: [...listing.rows, ...page.rows], more: page.more, next: page.next, searched: page.searched });
        if (listing.begun) this.#table.update();
        else this.#begin(page);
        bar.value = listing.searched;
        fill(words, `Searched ${Math.floor(100 * listing.searched)}%, found ${listing.rows.length}`);
      } while (listing.more && listing.rows.length < wanted && !listing.anchor);
    } catch (problem) {
      if (!signal.aborted) return this.#refused(problem);
    }
    this.#rest(signal.aborted);
    if (hadFocus) this.#status.querySelector("button")?.focus({ preventScroll: true });
  }

  /** @param {RowPage} page */
  #begin({ latest, anchor, newer = false, caller, user }) {
    Object.assign(this.#listing, { begun: true, latest, anchor, newer, caller, user });
    this.#table.update();
    this.onBegun(this.#listing);
    // The page may not be drawn yet.
    requestAnimationFrame(() => {
      const marked = this.#table.element.querySelector("[aria-current]");
      marked?.querySelector("button")?.focus({ preventScroll: true });
      marked?.scrollIntoView({ block: "center" });
    });
  }

  /** @param {unknown} problem */
  #refused(problem) {
    try {
      fill(this.#status, refusal(this.#form, problem));
    } catch {
      this.#rest(true);
      notify(problem);
    }
  }

  /** Says what is shown and what is left out. @param {boolean} [stopped] */
  #rest(stopped) {
    const { rows, more, newer, searched } = this.#listing;
    const found = count(rows.length, this.#path === "timeline" ? "call" : "exchange");
    let words = rows.length ? `${found}, and none older.` : "No recorded exchange matches.";
    if (more) words = stopped ? `Stopped after ${Math.floor(100 * searched)}% of the recording, with ${found}.` : `${found} so far.`;
    fill(this.#status, span("quiet", words), more && button(stopped ? "Search on" : "Older", () => this.#older()));
    fill(this.#above, newer && button("Newer", () => this.#newer()));
  }

  async #newer() {
    const listing = this.#listing;
    const page = await this.#ask({ after: listing.rows[0].id }, this.#visit.signal);
    const shown = new Set(listing.rows.flatMap((row) => [row, ...(row.steps ?? [])]).map((row) => row.id));
    listing.rows = [...page.rows.filter((row) => !shown.has(row.id)).sort((a, b) => b.id - a.id), ...listing.rows];
    listing.newer = page.more;
    this.#table.update();
    this.#rest();
  }

  /** Asks only for what is new, so that a rare match is not sought in the whole store each time. */
  async #follow() {
    const listing = this.#listing;
    const inUse = () => this.#table.element.contains(document.activeElement);
    if (!listing.begun) return;
    if (inUse() && listing.rows.length > maxTail) return fill(this.#above, span("quiet", "The tail is paused while you are on a row."));
    let page = await this.#ask({ after: listing.latest, order: "oldest" }, this.#visit.signal);
    page.rows.reverse();
    if (page.more) page = await this.#ask({}, this.#visit.signal);
    const added = page.rows.filter((row) => row.id > listing.latest);
    listing.latest = Math.max(page.latest, added[0]?.id ?? 0);
    if (!added.length) return;
    added[added.length - 1].skippedBefore = page.more && added.length === page.rows.length;
    listing.rows = [...added, ...listing.rows];
    if (listing.rows.length > maxTail && !inUse()) {
      Object.assign(listing, { rows: listing.rows.slice(0, maxTail), more: true, next: listing.rows[maxTail - 1].id });
    }
    this.#table.update();
    if (!this.#status.querySelector("progress")) this.#rest();
  }
}
