// The reference runner behind a JavaScript function. REFERENCE and FAULT name it.

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const child = spawn(process.env.REFERENCE, ["__reference"], { cwd: process.env.HOME, stdio: ["pipe", "pipe", "inherit"] });
child.on("exit", () => process.exit(1));
const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
const sessions = new Map();
let id = 0;

async function ask(method, params) {
  child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: ++id, method, params })}\n`);
  let line = "";
  while (!line.trim()) line = (await lines.next()).value ?? process.exit(1);
  const { result, error } = JSON.parse(line);
  if (error) throw new Error(error.message);
  return result;
}

await ask("initialize", { protocol: 1, probe: "", options: process.env.FAULT ? { fault: process.env.FAULT } : {} });

export async function shell(command, timeoutMs) {
  const cwd = process.cwd();
  if (!sessions.has(cwd)) sessions.set(cwd, (await ask("open", { cwd })).session);
  const result = await ask("run", { session: sessions.get(cwd), call: `${id}`, command, timeoutMs });
  const [stdout, stderr] = [result.stdout.text, result.stderr?.text ?? ""];
  return { stdout, stderr, exitCode: result.exitCode, signal: result.signal, timedOut: result.status === "timed_out" };
}
