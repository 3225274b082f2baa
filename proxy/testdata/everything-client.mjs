// Drives server-everything with the official TypeScript client, and prints what it saw.
// Usage: node everything-client.mjs REVISION (URL | COMMAND...)
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [revision, command, ...args] = process.argv.slice(2);
const client = new Client(
  { name: "test", version: "1" },
  {
    capabilities: { elicitation: { form: {} } },
    ...(revision === "2026-07-28" && { versionNegotiation: { mode: "auto" } }),
  },
);
client.setRequestHandler("elicitation/create", async () => ({ action: "accept", content: { name: "Zoë" } }));
await client.connect(
  command.startsWith("http:")
    ? new StreamableHTTPClientTransport(new URL(command))
    : new StdioClientTransport({ command, args, env: process.env }),
);

/** @type {(name: string, values: Record<string, unknown>, options?: object) => Promise<void>} */
const call = async (name, values, options) => {
  console.log(JSON.stringify((await client.callTool({ name, arguments: values }, options)).content));
};

console.log("revision", client.getNegotiatedProtocolVersion());
console.log((await client.listTools()).tools.map((tool) => tool.name).join(" "));
await call("echo", { message: "grüß 𝄞" });
await call("trigger-long-running-operation", { duration: 0.2, steps: 2 }, { onprogress: () => console.log("progress seen") });
await call("trigger-elicitation-request", {});
console.log(JSON.stringify(await client.getPrompt({ name: "simple-prompt" })));
await client.close();
