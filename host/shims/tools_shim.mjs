// Serves the tools of what `--node` names: it lists them, calls one, cancels a call and closes the set.
// The suite decides what each tool and parameter is for, and reads the results.

import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import modules from "node:module";
import { inspect } from "node:util";

import { Refusal, serve } from "./shell_contract.mjs";
import { methodsOf, toolsOf } from "./signatures.mjs";
import { load } from "./targets.mjs";

/** @typedef {import("./shell_contract.mjs").Json} Json */
/** @typedef {import("./signatures.mjs").Tool} Tool */

// How much of a result is passed on: more than any tool's has.
const [DEEPEST, MOST_ITEMS, LONG_TEXT] = [4, 64, 1000];
// What the suite sends where a tool takes an AbortSignal.
const SIGNAL = "$signal";

/** @param {string} name */
const plain = (name) => name.toLowerCase().replaceAll("_", "");

/** A value's own keys, and the getters of its class. @param {object} value */
function keysOf(value) {
  const own = Object.entries(Object.getOwnPropertyDescriptors(value)).filter(([, about]) => about.enumerable || about.get);
  const keys = own.map(([key]) => key).slice(value instanceof String ? value.length : 0);
  for (let it = Object.getPrototypeOf(value); it && it !== Object.prototype; it = Object.getPrototypeOf(it)) {
    const getters = Object.entries(Object.getOwnPropertyDescriptors(it)).filter(([, about]) => about.get);
    keys.push(...getters.map(([key]) => key));
  }
  return keys.filter((key) => !key.startsWith("_"));
}

/**
 * Any value as JSON, which leaves out what is `undefined`. A long text is sent once, under the name that the suite would read first.
 * @param {any} value
 * @param {Json} names
 * @param {string[]} longTexts
 * @returns {unknown}
 */
function asData(value, names, longTexts, depth = 0) {
  if (value instanceof Uint8Array) return asData(Buffer.from(value).toString(), names, longTexts);
  if (typeof value === "string" && value.length > LONG_TEXT) {
    if (longTexts.includes(value)) return undefined;
    longTexts.push(value);
  }
  if (typeof value === "bigint") return Number(value);
  if (typeof value === "function") return undefined;
  if (typeof value !== "object" || value === null) return value;
  if (depth >= DEEPEST || (depth > 0 && typeof value.pipe === "function")) return undefined;
  if (Array.isArray(value)) return value.slice(0, MOST_ITEMS).map((item) => asData(item, names, longTexts, depth + 1));
  const rank = (/** @type {string} */ key) => [...names.outputNames, plain(key)].indexOf(plain(key));
  const entry = (/** @type {string} */ key) => {
    try {
      // stderr is no copy of stdout, even if they are equal.
      return [key, asData(value[key], names, names.stderrNames.includes(plain(key)) ? [] : longTexts, depth + 1)];
    } catch {
      // A getter may throw.
      return [key, undefined];
    }
  };
  const data = keysOf(value).sort((one, other) => rank(one) - rank(other));
  return Object.fromEntries(data.map(entry));
}

/** @type {(value: any, signal: AbortSignal) => any} */
function withSignal(value, signal) {
  if (value?.constructor !== Object) return value;
  if (value[SIGNAL]) return signal;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withSignal(item, signal)]));
}

/** What a tool that streams its result comes to. @param {any} result */
async function whole(result) {
  if (result?.[Symbol.toStringTag] !== "AsyncGenerator") return result;
  const parts = [];
  for await (const part of result) parts.push(part);
  return parts.every((part) => typeof part === "string") ? parts.join("") : parts.at(-1);
}

/**
 * @param {Awaited<ReturnType<typeof load>>} target
 * @param {Json} names
 * @param {string} cwd
 * @returns {Promise<import("./shell_contract.mjs").Session>}
 */
async function open(target, names, cwd) {
  // The folder may be only at a site.
  const enterFolder = () => existsSync(cwd) && process.chdir(cwd);
  enterFolder();
  const { found, owner, close } = await target.open();
  const tools = await toolsOf(found, owner, target.name, names.holders);
  /** @type {Map<string, unknown>} */
  const handles = new Map();
  /** @type {Map<string, AbortController>} */
  const calls = new Map();

  /** @type {(params: Json) => Promise<Map<string, Tool>>} */
  async function toolsOn({ handle }) {
    if (!handle) return tools;
    if (!handles.has(handle)) throw new Refusal("unsupported", "a job is reached only through its handle");
    const itself = { call: () => ({ ...Object(asData(handles.get(handle), names, [])) }), inputSchema: {} };
    return new Map([...(await methodsOf(handles.get(handle))), ["", itself]]);
  }

  /** @type {(result: unknown) => Json} */
  const got = (result) => {
    const shown = inspect(result, { depth: 1, maxStringLength: 600, maxArrayLength: 10, breakLength: Infinity });
    return { value: asData(result, names, []) ?? null, shown: shown.slice(0, 2000) };
  };

  /** @param {Json} params */
  async function run(params) {
    const controller = new AbortController();
    calls.set(params.call, controller);
    if (params.cancelled) controller.abort();
    try {
      const tool = (await toolsOn(params)).get(params.tool);
      if (params.enters) enterFolder();
      /** @type {any} */
      const returned = tool?.call(withSignal(params.arguments, controller.signal));
      // A handle may be a promise too, which settles when its job ends.
      const result = params.keeps && typeof returned?.kill === "function" ? returned : await whole(await returned);
      if (!params.keeps || Object(result) !== result) return got(result);
      if (result === returned) Promise.resolve(result).catch(() => {});
      const handle = randomUUID();
      handles.set(handle, result);
      return { ...got(result), handle };
    } catch (/** @type {any} */ error) {
      if (error instanceof Refusal) throw error;
      // An abort says only in its cause that a timeout brought it about.
      const classes = [error?.name ?? "Error", error?.cause?.name].filter(Boolean).map(String);
      const message = String(error?.message ?? error).slice(0, 3000);
      return { ...got(error), thrown: { classes, message, isFromSystem: Boolean(error?.syscall) } };
    } finally {
      calls.delete(params.call);
    }
  }

  return {
    run,
    cancel: ({ call }) => calls.get(call)?.abort(),
    async list(params) {
      const named = [...(await toolsOn(params))].filter(([name]) => name);
      return { tools: named.map(([name, tool]) => ({ name, ...tool })), hasTeardown: Boolean(close) };
    },
    async close() {
      await close?.().catch((error) => Promise.reject(new Refusal("runner", String(error))));
    },
  };
}

serve(async (_options, names) => {
  const target = await load(process.argv[2]);
  // Node would write its cache only at a clean exit, and the next runner starts long before that.
  modules.flushCompileCache?.();
  const identity = { version: target.version, isMade: target.isMade };
  return { identity, open: ({ cwd }) => open(target, names, cwd) };
});
