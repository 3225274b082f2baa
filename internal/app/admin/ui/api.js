const tokenKey = "mcpvigil-token";
const nameKey = "mcpvigil-name";

/** The zone in which times are shown, and in which typed ones are read. */
export const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;

export const session = {
  /** Who the daemon says is signed in. @type {Account | undefined} */
  account: undefined,
  token: () => sessionStorage.getItem(tokenKey),
  /** @param {string} token */
  begin(token) {
    sessionStorage.setItem(tokenKey, token);
    session.account = undefined;
  },
  end() {
    sessionStorage.removeItem(tokenKey);
    session.account = undefined;
  },
  /** The admin token names nobody, so its users name themselves. */
  typedName: () => localStorage.getItem(nameKey) ?? "",
  /** @param {string} name */
  rename: (name) => localStorage.setItem(nameKey, name),
  name: () => (session.account && session.account.via !== "admin-token" ? session.account.name : session.typedName()),
};

export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * Joins the escaped parts of a route, and a query without its empty values.
 * @param {(string | number)[]} parts @param {Query} [query]
 */
export function route(parts, query = {}) {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return parts.map(encodeURIComponent).join("/") + (given.length ? "?" + new URLSearchParams(given) : "");
}

function headers() {
  const all = new Headers({ "Mcpvigil-Actor": encodeURIComponent(`${session.typedName() || "admin token"} (web)`) });
  const token = session.token()?.replace(/\p{Cc}/gu, "?");
  // A header holds bytes, and fetch fails on any wider character as if the network had.
  if (token) all.set("Authorization", "Bearer " + String.fromCharCode(...new TextEncoder().encode(token)));
  return all;
}

/** @param {string} method @param {string} path @param {object} [body] @param {AbortSignal} [signal] */
export async function send(method, path, body, signal) {
  const response = await fetch("api/v1/" + path, { method, headers: headers(), body: body && JSON.stringify(body), signal }).catch(() => {
    throw new Error("mcpvigil cannot be reached. What this page shows may be out of date.");
  });
  if (!response.ok) {
    const answer = await response.json().catch(() => ({ error: "HTTP status " + response.status }));
    throw new Refusal(response.status, answer.error);
  }
  return response;
}

/**
 * @template T
 * @param {string} path @param {string} [method] @param {object} [body] @param {AbortSignal} [signal]
 * @returns {Promise<T>}
 */
export async function call(path, method = "GET", body, signal) {
  return (await send(method, path, body, signal)).json();
}

export async function listTargets() {
  /** @type {{targets: Target[]}} */
  const list = await call("targets");
  return list.targets;
}

export const targetNames = async () => (await listTargets()).map((target) => target.name);

/** Turns a refusal into no answer, for a part that a page can do without. @param {unknown} problem */
export function optional(problem) {
  if (!(problem instanceof Refusal) || problem.status === 401) throw problem;
  return undefined;
}
