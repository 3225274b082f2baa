import { call, optional, route } from "./api.js";
import { link } from "./dom.js";
import { callerName } from "./format.js";

/** Further callers are shown by their hashes. */
const maxNamed = 20;

/**
 * Findings and loops keep only a caller's hash. Its name, if the target records names, is in the exchange.
 * @param {{caller?: string, exchange?: number}[]} sightings
 * @returns {Promise<(sighting: {caller?: string, exchange?: number}) => Child>} what links a sighting to its caller's timeline
 */
export async function callerLinks(sightings) {
  const exchanges = new Map(sightings.filter(({ caller, exchange }) => caller && exchange).map(({ caller, exchange }) => [caller, exchange]));
  const names = new Map(await Promise.all([...exchanges].slice(0, maxNamed).map(async ([caller, id = 0]) => {
    /** @type {RowPage | undefined} */
    const page = await call(route(["traffic"], { after: id - 1, before: id + 1 })).catch(optional);
    return /** @type {const} */ ([caller, page?.rows?.[0]?.user]);
  })));
  return ({ caller = "", exchange }) =>
    exchange ? link(callerName(caller, names.get(caller)) || "its timeline", ["timeline"], { around: exchange }) : callerName(caller) || "unknown";
}
