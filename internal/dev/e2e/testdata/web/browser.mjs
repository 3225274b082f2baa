// The browser, the daemon and the agents, as the cases use them.
import { launch } from "../launch.mjs";

export const setting = JSON.parse(process.argv[2]);
export const browser = await launch(setting.Chromium);
export const page = await browser.newPage();
export const desktop = { width: 1280, height: 800 };
export const phone = { width: 375, height: 720 };
/** What no case may cause: an exception, a dialog, or a breach of the content security policy. */
export const troubles = [];

page.setDefaultTimeout(30_000);
page.on("pageerror", (error) => troubles.push(error.message));
page.on("dialog", (dialog) => troubles.push("a dialog: " + dialog.message()));
page.on("console", (message) => /Content Security|TrustedHTML/i.test(message.text()) && troubles.push(message.text()));
// A zone that is not the daemon's.
await page.emulateTimezone("Asia/Kathmandu");

export const until = (holds, ...values) => page.waitForFunction(holds, { polling: 20 }, ...values);
export const shown = (selector = "body") => page.$eval(selector, (element) => element.innerText);
export const texts = (selector) => page.$$eval(selector, (all) => all.map((element) => (element.innerText ?? "").trim()));

export async function sees(...parts) {
  for (const part of parts) {
    await until((part) => !document.querySelector("[aria-busy]") && document.body.innerText.includes(part), part).catch(() => {
      throw new Error(`"${part}" is not shown`);
    });
  }
}

/** Opens a page of the web view anew, and waits for some of its text. */
export async function open(place, ...parts) {
  await page.evaluate((place) => {
    history.pushState(null, "", "#/" + place);
    dispatchEvent(new Event("popstate"));
  }, place);
  await sees("", ...parts);
}

/** Clicks the first control with this text. */
export async function click(text, ...thenSee) {
  const control = await until((text) => [...document.querySelectorAll("a, button, summary")].find((each) => each.innerText?.trim() === text), text).catch(() => {
    throw new Error(`no control is named "${text}"`);
  });
  await control.evaluate((element) => (element.focus(), element.click()));
  await sees("", ...thenSee);
}

export const enter = (name, value) => page.$eval(`[name=${name}]`, (input, value) => void (input.value = value), value);
export const valueOf = (name) => page.$eval(`[name=${name}]`, (input) => input.value);

export async function signIn(token, name = "") {
  await page.evaluate(() => sessionStorage.clear());
  await page.reload();
  await sees("Admin token");
  await enter("token", token);
  await enter("name", name);
  await click("Sign in");
}

export async function api(path, method = "GET", body) {
  const response = await fetch(`${setting.Admin}/api/v1/${path}`, { method, headers: { Authorization: "Bearer " + setting.Token }, body: body && JSON.stringify(body) });
  if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
  return response.json();
}

/** Asks the API until it has something. */
export async function eventually(path, pick) {
  for (const deadline = Date.now() + 30_000; Date.now() < deadline; await new Promise((wake) => setTimeout(wake, 50))) {
    const found = await pick(await api(path));
    if (found) return found;
  }
  throw new Error("gave up waiting for " + path);
}

let lastID = 0;

/** Sends a request as a user's agent would, and returns its id. */
export async function request(user, target, method, { _meta, ...params } = {}) {
  const id = "r" + ++lastID;
  const client = user === "ann" ? { name: "desk-agent", version: "2.1" } : { name: "batch-agent", version: "0.9" };
  _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}, "io.modelcontextprotocol/clientInfo": client, ..._meta,
  };
  const response = await fetch(setting.URLs[target], {
    method: "POST",
    headers: {
      "Content-Type": "application/json", Accept: "application/json, text/event-stream", "X-User": user,
      "Mcp-Protocol-Version": "2026-07-28", "Mcp-Method": method, ...(params.name && { "Mcp-Name": params.name }),
    },
    body: JSON.stringify({ jsonrpc: "2.0", id, method, params: { ...params, _meta } }),
  });
  await response.text();
  return id;
}

export const lookup = (user, target, id, params) => request(user, target, "tools/call", { name: "lookup", arguments: { id }, ...params });

/** The recorded exchange of a request. */
export const exchangeOf = (requestID) => eventually("traffic?request_id=" + requestID, ({ rows }) => rows.findLast((row) => row.method === "tools/call")?.id);
