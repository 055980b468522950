// Real ways to use execa, and results of unusual shapes.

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
