// One function for each usual signature and kind of result.

import { exec } from "node:child_process";
import { promisify } from "node:util";

import { shell } from "../../host/templates/js/tool.mjs";

export async function string(cmd, timeout = 30_000) {
  console.log("a line on stdout");
  const result = await shell(cmd, { timeoutMs: timeout });
  return result.stdout + result.stderr + (result.timedOut ? "\nTimed out" : `\nExit code ${result.exitCode}`);
}

export const oneObject = ({ command, timeoutSeconds = 30, cwd }) => shell(command, { timeoutMs: timeoutSeconds * 1000, cwd });

export const withOptions = (command, options = {}) => shell(command, { timeoutMs: options.timeout });

export async function withCopy(command, timeoutMs = 30_000) {
  const { stdout, ...result } = await shell(command, { timeoutMs });
  return { formatted: stdout, output: stdout, ...result };
}

export const naive = (command, timeoutMs) => promisify(exec)(command, { timeout: timeoutMs });
