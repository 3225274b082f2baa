// A server on a release of the TypeScript SDK. It prints its port.
// Usage: node sdk.mjs SDK_FOLDER transport|server|nothing, which says what all clients share.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";

const [folder, shared] = process.argv.slice(2);
const require = createRequire(folder + "/package.json");
const { McpServer, ResourceTemplate } = require("./dist/cjs/server/mcp.js");
const { StreamableHTTPServerTransport } = require("./dist/cjs/server/streamableHttp.js");
const { z } = require("zod");

function build() {
  const server = new McpServer({ name: "sdk", version: "1" });
  const annotations = { readOnlyHint: true };
  server.registerTool("search", { description: "Search the docs.", inputSchema: { query: z.string() }, annotations }, async ({ query }, extra) => {
    await sleep(40);
    const progressToken = extra._meta?.progressToken;
    if (progressToken !== undefined) {
      await extra.sendNotification({ method: "notifications/progress", params: { progressToken, progress: 1 } }).catch(() => {});
    }
    return { content: [{ type: "text", text: `No page is about ${query}.` }] };
  });
  server.registerTool("get_status", { description: "Get the status.", annotations }, async () => {
    await sleep(40);
    return { content: [{ type: "text", text: "up" }] };
  });
  server.registerResource("items", new ResourceTemplate("items://all{/id*}", { list: undefined }), {}, (uri) => ({ contents: [{ uri: uri.href, text: "items" }] }));
  return server;
}

const one = build();
const sessions = new Map();
if (shared === "transport") {
  sessions.set(undefined, new StreamableHTTPServerTransport({ sessionIdGenerator: undefined }));
  await one.connect(sessions.get(undefined));
}

const listener = createServer(async (request, response) => {
  let transport = sessions.get(request.headers["mcp-session-id"]);
  if (!transport) {
    transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: shared === "server" ? randomUUID : undefined,
      onsessioninitialized: (id) => sessions.set(id, transport),
    });
    await (shared === "server" ? one : build()).connect(transport);
  }
  await transport.handleRequest(request, response);
}).listen(0, "127.0.0.1", () => console.log(listener.address().port));
