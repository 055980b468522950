// Finds what `--node` names: a function, a framework's tool, or a method of something that is made for each session.

import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";

import { Refusal } from "./shell_contract.mjs";

/**
 * @typedef {object} Tool
 * @property {(args: any[]) => unknown} call
 * @property {Function} [source] The function to read the parameters from.
 * @property {string[]} [keys] The keys of the one object that a framework's tool takes.
 * @property {() => Promise<unknown>} close
 */

// The first of these that an object has is its teardown.
const CLOSERS = [Symbol.asyncDispose, Symbol.dispose, "close", "dispose", "destroy", "cleanup", "shutdown", "stop"];
const TYPESCRIPT =
  "Node runs plain TypeScript from version 22.18, if each import names its file in full. For anything else, " +
  "install tsx and add `-- node --import tsx`";

/** The keys of a Zod schema, or of a JSON Schema. @param {any} schema */
async function keysOf(schema) {
  const plain = typeof schema === "function" ? schema() : schema;
  return Object.keys(plain?.shape ?? ((await plain?.jsonSchema) ?? plain)?.properties ?? {});
}

/** The last value of a tool that streams its results. @param {any} result */
async function lastOf(result) {
  if (!result?.[Symbol.asyncIterator]) return result;
  let last;
  for await (last of result);
  return last;
}

/**
 * A tool of the Vercel AI SDK or of LangChain, called as their agents call it.
 * @param {any} tool
 * @returns {Promise<Pick<Tool, "call" | "keys"> | undefined>}
 */
async function frameworkTool(tool) {
  const schema = tool?.inputSchema ?? tool?.parameters;
  if (schema && typeof tool.execute === "function") {
    const execute = (/** @type {any} */ input) => tool.execute(input, { toolCallId: randomUUID(), messages: [] });
    // Parsing fills in the schema's defaults.
    return { keys: await keysOf(schema), call: ([input]) => lastOf(execute(schema.parse?.(input) ?? input)) };
  }
  if (tool?.schema && typeof tool.invoke === "function") {
    return { keys: await keysOf(tool.schema), call: ([input]) => tool.invoke(input) };
  }
  return undefined;
}

/**
 * Loads `FILE:NAME`, where the name may have dots and one call in it, as in `Workspace({root: "."}).execute`. It gives a
 * function that gets the tool, and makes anew in the current folder whatever that needs.
 * @param {string} target
 * @returns {Promise<() => Promise<Tool>>}
 */
export async function load(target) {
  const parts = target.match(/^(.+?):(new\s+)?([\w$.]+)(?:\((.*)\)((?:\.[\w$]+)*))?$/s);
  if (!parts) {
    const examples = "`tool.mjs:shell` or 'tool.mjs:Workspace({root: \".\"}).execute'";
    throw new Refusal("adapter", `cannot read ${target}. Write it as in ${examples}`);
  }
  const [, file = "", isNew, head = "", args, tail = ""] = parts;
  const module = await import(pathToFileURL(resolve(file)).href).catch((error) => {
    const advice = /\.[cm]?tsx?$/.test(file) ? TYPESCRIPT : "Run from the folder that holds it";
    throw new Refusal("adapter", `cannot load ${file}: ${error.message}. ${advice}`);
  });
  // A CommonJS module's exports may be only under `default`.
  const exported = { ...module.default, ...module };

  /** What the names lead to, and what holds that. @type {(start: any, names: string) => [any, any]} */
  const follow = (start, names) => {
    let [owner, found] = [undefined, start];
    for (const name of names.split(".").filter(Boolean)) {
      if (found?.[name] === undefined) {
        const has = found === exported ? `It exports: ${Object.keys(module).join(", ")}` : `It has: ${namesIn(found)}`;
        throw new Refusal("adapter", `${target}: there is no \`${name}\`. ${has}`);
      }
      [owner, found] = [found, found[name]];
    }
    return [owner, found];
  };

  /** @type {(owner: any, maker: any) => Promise<any>} */
  async function make(owner, maker) {
    try {
      // The arguments are the user's own code, and may use the module's exports.
      const values = new Function("exported", `with (exported) return [${args}]`)(exported);
      return await (isNew || isClass(maker) ? new maker(...values) : maker.apply(owner, values));
    } catch (error) {
      throw new Refusal("adapter", `cannot load ${target}: ${error}`);
    }
  }

  return async () => {
    const named = follow(exported, head);
    const made = args === undefined ? undefined : await make(...named);
    const [owner, found] = args === undefined ? named : follow(made, tail);
    const close = async () => CLOSERS.map((name) => made?.[name]).find((it) => typeof it === "function")?.call(made);
    const tool = await frameworkTool(found === owner?.execute || found === owner?.invoke ? owner : found);
    if (tool) return { ...tool, close };
    if (typeof found === "function" && !isClass(found)) return { source: found, call: (list) => found.apply(owner, list), close };
    await close();
    const [example, methods] = isClass(found) ? [`${target}()`, namesIn(found.prototype)] : [target, namesIn(found)];
    throw new Refusal("adapter", `${target} is no function. Name a method, as in '${example}.METHOD'. It has: ${methods}`);
  };
}

/** @param {unknown} value */
function isClass(value) {
  return typeof value === "function" && /^class\b/.test(String(value));
}

/** An object's own names and those of its class, for a message. @param {any} value */
function namesIn(value) {
  if (isClass(value)) return `no instance, so write ${value.name}() in its place`;
  const inherited = Object.getPrototypeOf(Object(value));
  const names = [Object(value), inherited === Object.prototype ? {} : (inherited ?? {})].flatMap(Object.getOwnPropertyNames);
  return names.filter((name) => name !== "constructor").join(", ");
}
