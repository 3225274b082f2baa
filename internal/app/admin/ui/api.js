const tokenKey = "mcpvigil-token";

export const session = {
  token: () => sessionStorage.getItem(tokenKey),
  /** @param {string} token */
  begin: (token) => sessionStorage.setItem(tokenKey, token),
  end: () => sessionStorage.removeItem(tokenKey),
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
 * @param {(string | number)[]} parts
 * @param {Record<string, string | number | undefined>} [query]
 */
export function route(parts, query = {}) {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return parts.map(encodeURIComponent).join("/") + (given.length ? "?" + new URLSearchParams(given) : "");
}

/** @param {string} method @param {string} path @param {object} [body] */
export async function send(method, path, body) {
  const response = await fetch("api/v1/" + path, {
    method,
    headers: { Authorization: "Bearer " + session.token(), "Mcpvigil-Actor": "web" },
    body: body && JSON.stringify(body),
  }).catch(() => {
    throw new Error("mcpvigil cannot be reached. What this page shows may be out of date.");
  });
  if (!response.ok) {
    const answer = await response.json().catch(() => ({ error: "HTTP status " + response.status }));
    throw new Refusal(response.status, answer.error);
  }
  return response;
}

/**
 * Keeps the digits of a number that JavaScript would round, where the browser can.
 * @param {string} _name @param {unknown} value @param {{source?: string}} [context]
 */
function keepDigits(_name, value, context) {
  const rounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return rounded && JSON.rawJSON && context?.source ? JSON.rawJSON(context.source) : value;
}

/**
 * @template T
 * @param {string} path @param {string} [method] @param {object} [body]
 * @returns {Promise<T>}
 */
export async function call(path, method = "GET", body) {
  return JSON.parse(await (await send(method, path, body)).text(), keepDigits);
}

export async function listTargets() {
  /** @type {{targets: Target[]}} */
  const list = await call("targets");
  return list.targets;
}
