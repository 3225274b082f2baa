// Keeps three users, on both eras of the official client, calling servers until it is stopped.
// Usage: node users.mjs BASE_URL FOLDER "USER TARGET"...
// It prints "ok USER TARGET REVISION" for each call that succeeds.
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const [base, folder, ...pairs] = process.argv.slice(2);
const users = {
  ana: {},
  ben: { versionNegotiation: { mode: "auto" } },
  cem: { capabilities: { elicitation: { form: {} }, sampling: {} } },
};

// For each target: a tool, arguments that work, and the mistake that an agent makes.
const work = {
  everything: (n) => ["echo", { message: `hello ${n}` }, { message: n }],
  files: (n) => ["read_text_file", { path: `${folder}/notes.txt` }, { path: `${folder}/gone-${n}.txt` }],
  archive: (n) => ["list_directory", { path: folder }, { path: `${folder}/gone-${n}` }],
  memory: (n) => ["search_nodes", { query: `topic ${n}` }, {}],
  thinking: (n) => ["sequentialthinking", { thought: `Step ${n}.`, thoughtNumber: 1, totalThoughts: 1, nextThoughtNeeded: false }, { thought: "" }],
};

async function converse(user, target) {
  // On a busy machine negotiation may time out and fall back, which would leave the newer era untested.
  const pinned = user === "ben" && ["everything", "files"].includes(target) && { versionNegotiation: { mode: { pin: "2026-07-28" } } };
  const client = new Client({ name: "agent", version: "1" }, pinned || users[user]);
  try {
    await client.connect(new StreamableHTTPClientTransport(new URL(`${base}/${target}/mcp`), { requestInit: { headers: { "X-User": user } } }));
    for (let n = 0; ; n++) {
      if (n % 4 === 0) await client.listTools(undefined, { cacheMode: "bypass" });
      const [name, good, bad] = work[target](n);
      // Only a planted hang is given up early, so that a busy machine looks like none.
      const timeout = existsSync(`${folder}/${target}.hang`) ? 1500 : 60_000;
      const result = await client.callTool({ name, arguments: n % 3 === 2 ? bad : good }, { timeout }).catch((error) => {
        if (error.code !== -32602 && !/timed out/i.test(error.message)) throw error;
      });
      if (result && !result.isError) console.log("ok", user, target, client.getNegotiatedProtocolVersion());
      await sleep(300);
    }
  } finally {
    await client.close();
  }
}

await Promise.all(pairs.map(async (pair) => {
  for (;; await sleep(500)) await converse(...pair.split(" ")).catch((error) => console.log("lost", pair, error.message));
}));
