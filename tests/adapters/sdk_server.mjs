// A shell tool with no timeout, on the official TypeScript SDK for MCP. It speaks only revision 2026-07-28.

import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { join } from "node:path";

const require = createRequire(join(process.env.PACKAGES, "index.js"));
const { McpServer } = require("@modelcontextprotocol/server");
const { serveStdio } = require("@modelcontextprotocol/server/stdio");
const { z } = require("zod");

const shell = ({ command }, context) =>
  new Promise((resolve) => {
    const child = spawn(command, { shell: true, detached: true, stdio: ["ignore", "pipe", "pipe"] });
    const fields = { stdout: "", stderr: "" };
    for (const stream of ["stdout", "stderr"]) child[stream].on("data", (bytes) => (fields[stream] += bytes));
    context.mcpReq.signal.addEventListener("abort", () => process.kill(-child.pid, "SIGKILL"));
    child.on("close", (exitCode) => resolve({ content: [{ type: "text", text: JSON.stringify({ ...fields, exitCode }) }] }));
  });

function makeServer() {
  const server = new McpServer({ name: "typescript-sdk", version: "1.2.3" });
  server.registerTool("shell", { inputSchema: z.object({ command: z.string() }) }, shell);
  return server;
}

serveStdio(makeServer, { legacy: "reject" });
