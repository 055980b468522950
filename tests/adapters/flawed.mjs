// Real ways to use execa, and results of unusual shapes.

import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { join } from "node:path";

import { shell } from "../../host/templates/js/tool.mjs";

const run = (command, options) => {
  const { execa } = createRequire(join(process.env.PACKAGES, "index.js"))("execa");
  return execa(command, { shell: true, reject: false, ...options });
};

export const plainExeca = (command, timeout) => run(command, { timeout });

export const smallBuffer = (command, timeout) => run(command, { timeout, maxBuffer: 1_000_000 });

export const nested = async (command) => ({ result: await shell(command) });

export const bytes = async (command) => new TextEncoder().encode((await shell(command)).stdout);

/** It has no handler for a spawn that fails, and its timer takes any value. */
export const hurried = ({ command, cwd, timeoutMs = 60_000 }) =>
  new Promise((resolve) => {
    const child = spawn("bash", ["-c", command], { cwd, stdio: ["ignore", "pipe", "ignore"] });
    let stdout = "";
    child.stdout.on("data", (chunk) => (stdout += chunk));
    const timer = timeoutMs === 0 ? child.kill() : setTimeout(() => child.kill(), timeoutMs);
    child.on("close", (exitCode) => {
      clearTimeout(timer);
      resolve({ stdout, exitCode, unused: null });
    });
  });
