import { createRequire } from "node:module";

const puppeteer = createRequire(process.env.MCPVIGIL_TEST_NODE_MODULES + "/")("puppeteer-core");

/** Starts a browser that can reach only loopback. */
export const launch = (executablePath) => puppeteer.launch({
  executablePath, pipe: true, timeout: 60_000,
  args: ["--no-sandbox", "--disable-gpu", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
