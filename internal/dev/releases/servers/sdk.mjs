// A server on the TypeScript SDK in the package $1: over stdio, or with "shared"
// over one stateless HTTP transport for all clients, as many servers did.
import { createServer } from "node:http";
import { z } from "zod";

const [sdk, mode] = process.argv.slice(2);
const { McpServer, ResourceTemplate } = await import(`${sdk}/server/mcp.js`);
const { StdioServerTransport } = await import(`${sdk}/server/stdio.js`);
const { StreamableHTTPServerTransport } = await import(`${sdk}/server/streamableHttp.js`);

function build() {
  const server = new McpServer({ name: "greeter", version: "1.0.0" });
  const definition = { description: "Returns a greeting.", inputSchema: { name: z.string() }, annotations: { readOnlyHint: true } };
  server.registerTool("greet", definition, async ({ name }) => {
    await new Promise((resolve) => setTimeout(resolve, 10)); // as for a backend
    return { content: [{ type: "text", text: `Hello, ${name}.` }] };
  });
  server.registerResource("people", new ResourceTemplate("app://people{/id*}", { list: undefined }), {}, (uri) => ({
    contents: [{ uri: uri.href, text: "A person." }],
  }));
  return server;
}

async function connected() {
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await build().connect(transport);
  return transport;
}

if (mode === undefined) {
  await build().connect(new StdioServerTransport());
} else {
  // The fix makes the SDK refuse a second use of such a transport, so there each request has its own.
  const shared = mode === "shared" ? await connected() : undefined;
  createServer(async (request, response) => {
    if (request.headers.origin) return response.writeHead(403).end();
    await (shared ?? (await connected())).handleRequest(request, response);
  }).listen(3000, "127.0.0.1");
}
