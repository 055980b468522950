// Classes, factories and frameworks' tools. Each runs a tool that conforms.

import { appendFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";

import { shell } from "../../host/templates/js/tool.mjs";

const note = (event) => appendFileSync(process.env.EVENTS, `${event}\n`);
const framework = (name) => createRequire(`${process.env.FRAMEWORKS}/`)(name);

export class Workspace {
  constructor({ root }) {
    this.root = resolve(root);
    note(`made ${this.root}`);
  }

  execute(command, timeoutMs) {
    return shell(command, { timeoutMs, cwd: this.root });
  }

  async close() {
    note(`closed ${this.root}`);
  }
}

export const connect = async (_address) => new Workspace({ root: "." });

export const bash = {
  shell,
  execute(command, timeoutMs) {
    return this.shell(command, { timeoutMs });
  },
};

function schema() {
  const { z } = framework("zod");
  return z.object({ command: z.string(), timeout: z.number().default(30_000) });
}

const run = (input) => shell(input.command, { timeoutMs: input.timeout });

export const vercelTool = () => framework("ai").tool({ inputSchema: schema(), execute: run });

export const langchainTool = () => framework("@langchain/core/tools").tool(run, { name: "terminal", schema: schema() });
