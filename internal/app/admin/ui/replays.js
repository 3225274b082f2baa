import { call, route } from "./api.js";
import { badge, banner, box, card, code, disclosure, download, facts, h, link, number, quiet, table } from "./dom.js";
import { count, when, whole } from "./format.js";
import { button, choice, field, forOperators, form } from "./forms.js";
import { live } from "./live.js";
import { go } from "./navigation.js";
import { reportButtons, trustFacts } from "./report.js";

/**
 * @typedef {{tool: string, place?: string, reason: string, calls: number}} ReplayNote
 * @typedef {{finding: string, tool: string, cause: string, calls: number, share: number, arguments?: string,
 *   differences?: {place: string, before: string, after: string}[]}} ReplayCause
 * @typedef {{control?: string, recorded: number, rejected: number, callers: number, sampled: number, compared: number,
 *   causes?: ReplayCause[], mended?: ReplayNote[], not_replayed?: ReplayNote[], noise?: ReplayNote[]}} ReplaySummary
 * @typedef {Omit<Scan, "result"> & {candidate: string, verdict?: string, surface?: object, result?: Result & {replay?: ReplaySummary}}} Replay
 */

/** @param {string} target @param {string[]} candidates */
function replayForm(target, candidates) {
  /** @param {Record<string, string>} values */
  const start = async ({ candidate, control, schemas }) => {
    /** @type {Replay} */
    const replay = await call(route(["targets", target, "replays"]), "POST", { candidate, control: !!control, calls: schemas ? "none" : undefined });
    go(["replays", replay.id]);
  };
  return card(`Replay the recording of ${target}`, form("Start a replay", start,
    choice("Candidate", "candidate", candidates),
    field(`Compare with ${target} itself, which is then called too`, { name: "control", type: "checkbox" }),
    field("Only check the schemas", { name: "schemas", type: "checkbox" })));
}

/** @param {Replay} replay */
const statusOf = (replay) => box("badges", badge(replay.status), replay.partial && badge("partial"), replay.verdict && badge(replay.verdict));

/** @type {Page} */
export async function replaysPage(visit) {
  /** @type {() => Promise<{replays: Replay[], candidates: Record<string, string[]>}>} */
  const load = () => call(route(["replays"]));
  const configured = Object.entries((await load()).candidates);
  return [
    h("h1", {}, "Replays"),
    configured.length === 0 && card(null, quiet("A replay sends recorded calls to a new release, to show what it would break. Configure that release as a target, and name it in ",
      code("active.candidates"), " of the one that is recorded.")),
    forOperators(configured.map(([target, candidates]) => replayForm(target, candidates))),
    await live(visit, 3000, load, ({ replays }) => card(null, table(["Started", "Recording", "Candidate", "Status", "By", "Note"], replays.map((replay) => [
      link(when(replay.started), ["replays", replay.id]), replay.target, replay.candidate, statusOf(replay), replay.actor, replay.error ?? replay.partial,
    ]), "No replay has run since the daemon started."))),
  ];
}

/** @param {ReplayCause} cause @param {Result} result @param {string} reference */
function causeCard(cause, result, reference) {
  const finding = result.findings.find(({ id }) => id === cause.finding);
  return card([finding && badge(finding.severity), ` ${cause.tool}: ${cause.cause}`],
    h("p", {}, finding?.message),
    cause.arguments && quiet("The smallest example: ", code(cause.arguments)),
    table(["Where", reference, "Candidate"], (cause.differences ?? []).map(({ place, before, after }) =>
      [place, box("sentence", code(before)), box("sentence", code(after))]), ""));
}

/** @param {string} title @param {ReplayNote[] | undefined} notes */
const notesOf = (title, notes) => notes && disclosure(`${title} (${whole(notes.length)})`, () =>
  table(["Tool", "Calls", "Why"], notes.map(({ tool, place, reason, calls }) => [tool, number(whole(calls)), place ? `${place}: ${reason}` : reason]), ""));

/** @param {Replay} replay */
function resultCards({ id, target, candidate, result, surface }) {
  if (!result) return null;
  const summary = result.replay;
  const saveSurface = () => download(new Blob([JSON.stringify(surface, null, 2)], { type: "application/json" }), `${candidate}.json`);
  return [
    card("Result", trustFacts(result), summary && [facts({
      Schemas: summary.rejected
        ? `This breaks ${whole(summary.rejected)} of ${count(summary.recorded, "recorded call")}, from ${count(summary.callers, "caller")}.`
        : `None of ${count(summary.recorded, "recorded call")} is newly rejected.`,
      Compared: `${whole(summary.compared)} of ${count(summary.sampled, "sampled call")}, with ${summary.control ?? "the recording"}`,
    }), notesOf("Mended", summary.mended), notesOf("Not replayed", summary.not_replayed), notesOf("Treated as noise", summary.noise)],
    reportButtons(["replays", id, "report"], `${target}-${id}`),
    surface && box("row", button("Save what the candidate offers", saveSurface), code(`mcpvigil baseline approve ${target} ${candidate}.json`))),
    summary?.causes?.map((cause) => causeCard(cause, result, summary.control ? "Control" : "Recorded")),
  ];
}

/** @type {Page} */
export async function replayPage(visit) {
  const place = route(["replays", visit.id]);
  /** @type {Replay} */
  let replay = await call(place);
  /** @returns {Promise<unknown>} */
  const load = async () => {
    if (replay.status === "running") replay = await call(place);
    return [replay.status, replay.progress];
  };
  return [
    h("h1", {}, `Replay of ${replay.target} against ${replay.candidate}`),
    await live(visit, 500, load, () => [
      replay.error && banner("bad", replay.error),
      replay.status === "running" && card(null,
        h("progress", { ariaLabel: "Progress", ...(replay.progress && { value: replay.progress.done }) }),
        quiet(replay.progress ? `${replay.progress.family}: ${count(replay.progress.requests, "request")} sent` : "Connecting"),
        forOperators(button("Cancel the replay", () => call(place, "DELETE")))),
      resultCards(replay),
    ]),
  ];
}
