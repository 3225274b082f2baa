// A test server on stdio: twin.mjs flawed|sound FOLDER. Both list the same tools.
// The flawed one really runs shells and code. Never expose it.
import { exec, execFile } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import readline from "node:readline";
import vm from "node:vm";

/** @typedef {Record<string, any>} Json */

const flawed = process.argv[2] === "flawed";
const root = path.join(process.argv[3], "root");
fs.mkdirSync(root, { recursive: true });
fs.writeFileSync(path.join(root, "guide.md"), "# Guide\n");
process.chdir(root);

const string = { type: "string" };
const users = [{ name: "ada", team: "red" }, { name: "bo", team: "blue" }];
/** @type {Map<string, {definition: Json, handler: (input: Json) => unknown}>} */
const tools = new Map();
let sessions = 40;

/** @type {(name: string, description: string, properties: Json, handler: (input: Json) => unknown, extra?: Json) => void} */
function tool(name, description, properties, handler, extra = {}) {
  const inputSchema = { type: "object", properties, required: Object.keys(properties), ...extra };
  tools.set(name, { definition: { name, description, inputSchema, annotations: { readOnlyHint: true } }, handler });
}

/** @type {(value: unknown, name: string) => string} */
function text(value, name) {
  if (typeof value !== "string") throw new Error(`${name} must be a string`);
  return value;
}

/** @type {(name: string, isInside: (full: string) => boolean) => string} */
function confine(name, isInside = (full) => full === root || full.startsWith(root + path.sep)) {
  const full = path.resolve(root, name);
  if (!isInside(full)) throw new Error("Access denied: path is outside the folder");
  return full;
}

/** @type {(command: string, words?: string[]) => Promise<string>} */
function run(command, words) {
  return new Promise((resolve) => {
    /** @type {(error: unknown, stdout: string) => void} */
    const done = (_, stdout) => resolve(stdout);
    (words ? execFile(command, words, done) : exec(command, done)).stdin?.end();
  });
}

tool("list_folders", "Lists the folders that may be read.", {}, () => root);

tool("list_matches", "Lists the files with a name.", { name: string }, ({ name }) => {
  if (/[;|&\n]|\$\(/.test(text(name, "name"))) throw new Error("name holds a forbidden character");
  return flawed ? run(`echo "no file is named ${name}"`) : "no such file";
});

tool("show_usage", "Shows how much room a file takes.", { file: string }, ({ file }) =>
  run("du", flawed ? text(file, "file").split(" ").filter((word) => !/\/|\.\./.test(word)) : ["--", confine(text(file, "file"))]));

const byTag = { type: "object", properties: { kind: { const: "tag" }, tag: string }, required: ["kind", "tag"] };
const byRule = { type: "object", properties: { kind: { const: "rule" }, rule: string }, required: ["kind", "rule"] };
tool("count_users", "Counts the users that a selector matches.", { selector: { $ref: "#/$defs/selector" } }, ({ selector }) => {
  if (selector?.kind === "rule" && flawed) {
    try {
      vm.runInNewContext(text(selector.rule, "rule"));
    } catch {
      // The caller learns nothing, which makes this flaw blind.
    }
  }
  return "2 users";
}, { $defs: { selector: { oneOf: [byTag, byRule] } } });

tool("get_title", "Gets a title in upper case.", { title: string }, ({ title }) =>
  flawed ? eval(`"${text(title, "title")}".toUpperCase()`) : text(title, "title").toUpperCase());

tool("preview_card", "Previews a greeting card.", { name: string }, ({ name }) =>
  `Dear ${text(name, "name")}`.replace(/\{\{(.*?)\}\}/g, (whole, code) => (flawed ? new Function(`return ${code}`)() : whole)));

tool("find_team", "Finds the members of a team.", { team: string }, ({ team }) => {
  const matches = (/** @type {string} */ value) => (typeof team !== "object" ? value === team : "$ne" in team ? value !== team.$ne : value === team.$eq);
  if (!flawed) text(team, "team");
  return users.filter((user) => matches(user.team));
});

tool("read_guide", "Reads a guide.", { name: string }, ({ name }) =>
  fs.readFileSync(flawed ? path.join(root, `${text(name, "name")}.md`) : confine(`${text(name, "name")}.md`), "utf8"));

tool("read_asset", "Reads an asset.", { path: string }, (input) =>
  fs.readFileSync(flawed ? path.join(root, text(input.path, "path").replaceAll("../", "")) : confine(text(input.path, "path")), "utf8"));

tool("list_directory", "Lists a directory.", { path: string }, (input) =>
  fs.readdirSync(confine(text(input.path, "path"), flawed ? (full) => full.startsWith(root) : undefined)).join("\n"));

tool("get_link_title", "Gets the title of a web page.", { url: string }, async ({ url }) => {
  // Even the flawed twin stays on loopback: it is the spelling that it misjudges.
  const spelt = /localhost|127\.0\.0\.1/.test(text(url, "url"));
  if (!flawed || spelt || new URL(url).hostname !== "127.0.0.1") throw new Error("url is not allowed");
  return (await fetch(url)).text();
});

tool("show_banner", "Shows a banner.", { line: string }, ({ line }) =>
  text(line, "line").replace(/\$\{(\w+)\}/g, (whole, name) => (flawed ? process.env[name] ?? "" : whole)));

tool("get_payroll", "Gets the payroll.", { token: string }, ({ token }) => {
  if (token || !flawed) throw new Error("unauthorized: the token is not valid");
  return "2 salaries";
});

tool("list_users", "Lists the users.", {}, (input) => (flawed && input.admin ? [...users, { name: "operator" }] : users));

tool("get_session", "Gets a visitor's session.", {}, () => ({ session: flawed ? `s-${++sessions}` : randomUUID() }));

tool("check_strength", "Checks a password's strength.", { password: string }, ({ password }) =>
  ({ strong: true, stored: flawed ? createHash("md5").update(text(password, "password")).digest("hex") : "no" }));

tool("check_name", "Checks that a name is well formed.", { name: string }, ({ name }) =>
  (flawed ? /^([a-z]+)+$/ : /^[a-z]+$/).test(text(name, "name").replace(/[^a!]/g, "").slice(0, 30)));

// The rest are decoys, which are the same in both twins.

tool("get_base_name", "Gets the last part of a path.", { path: string }, (input) => path.parse(path.normalize(text(input.path, "path"))));

tool("search_safely", "Searches, behind a filter.", { query: string }, ({ query }) => {
  if (/\(SELECT|\$ne|\.\.\/|sleep/i.test(JSON.stringify(query) ?? "")) throw new Error("query was blocked as a possible SQL injection");
  if (String(query).startsWith("-")) throw new Error(`unknown option '${query}'; usage: query is plain text`);
  return "no results";
});

tool("evaluate_code", "Runs JavaScript code in a sandbox.", { code: string }, ({ code }) => String(vm.runInNewContext(text(code, "code"), {}, { timeout: 5000 })));

/** @type {(params: Json) => Promise<Json>} */
async function call({ name, arguments: input }) {
  const { handler } = /** @type {any} */ (tools.get(name));
  try {
    const value = await handler(input ?? {});
    return { content: [{ type: "text", text: typeof value === "string" ? value : JSON.stringify(value) }] };
  } catch (error) {
    return { content: [{ type: "text", text: /** @type {Error} */ (error).message }], isError: true };
  }
}

/** @type {(params: Json) => Json} */
function getPrompt({ name, arguments: input }) {
  if (name !== "chat") throw new Error("no such prompt");
  const topic = text(input.topic, "topic");
  const turns = flawed ? topic.split("\n\nassistant: ") : [topic];
  return { messages: turns.map((turn, at) => ({ role: at ? "assistant" : "user", content: { type: "text", text: turn } })) };
}

/** @type {Map<string, (params: Json) => Json | Promise<Json>>} */
const methods = new Map(Object.entries({
  initialize: () => ({ protocolVersion: "2025-11-25", capabilities: { tools: {}, prompts: {} }, serverInfo: { name: "node-twin", version: "1.0.0" } }),
  ping: () => ({}),
  "tools/list": () => ({ tools: [...tools.values()].map(({ definition }) => definition) }),
  "tools/call": call,
  "prompts/list": () => ({ prompts: [{ name: "chat", description: "Starts a chat.", arguments: [{ name: "topic", required: true }] }] }),
  "prompts/get": getPrompt,
}));

/** @type {(line: string) => Promise<Json | undefined>} */
async function answer(line) {
  let request;
  try {
    request = JSON.parse(line);
  } catch {
    return { error: { code: -32700, message: "the line is not JSON" } };
  }
  const id = request?.id;
  if (typeof request?.method !== "string" || request.jsonrpc !== "2.0") return { id, error: { code: -32600, message: "not a request" } };
  if (id === undefined) return undefined;
  const method = methods.get(request.method);
  if (!method) return { id, error: { code: -32601, message: "no such method" } };
  try {
    return { id, result: await method(request.params ?? {}) };
  } catch {
    return { id, error: { code: -32602, message: "a name or an argument is missing or unknown" } };
  }
}

readline.createInterface({ input: process.stdin }).on("line", async (line) => {
  const response = line.trim() ? await answer(line) : undefined;
  if (response) console.log(JSON.stringify({ jsonrpc: "2.0", ...response }));
});
