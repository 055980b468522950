// The adapter for the JavaScript function, method or tool that the first argument names.

import { existsSync, mkdtempSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { inspect } from "node:util";

import { Refusal, serve } from "./shell_contract.mjs";
import { load } from "./targets.mjs";

/** @typedef {import("./shell_contract.mjs").Json} Json */
/** @typedef {import("./targets.mjs").Tool} Tool */
/**
 * Where a value goes: an argument, or a key of the object that is that argument.
 * @typedef {{name: string, index: number, isKey: boolean}} Slot
 */

// The names that tools use for each thing. The Python shim reads the same file.
const NAMES = JSON.parse(readFileSync(new URL("names.json", import.meta.url), "utf8"));
// A timer may fire a moment early.
const TIMER_SLACK = 0.95;
// How much of a result is passed on: more than any tool's has.
const [DEEPEST, MOST_ITEMS, LONG_TEXT] = [4, 64, 1000];

/** @param {string} name */
const plain = (name) => name.toLowerCase().replaceAll("_", "");

/**
 * Splits a list at its own commas, up to the bracket that closes it.
 * @param {string} text
 */
function items(text) {
  const found = [""];
  let depth = 0;
  for (const letter of text.replace(/\/\*[^]*?\*\/|\/\/.*|"(?:\\.|[^"])*"|'(?:\\.|[^'])*'/g, "")) {
    depth += Number("([{".includes(letter)) - Number(")]}".includes(letter));
    if (depth < 0) break;
    if (letter === "," && depth === 0) found.push("");
    else found[found.length - 1] += letter;
  }
  return found.map((item) => item.trim()).filter(Boolean);
}

/**
 * Reads a function's parameters from its source, with the keys that it takes from each.
 * @param {Function} tool
 * @returns {Slot[]}
 */
function slotsOf(tool) {
  const source = String(tool);
  const bare = source.match(/^(?:async\s+)?([\w$]+)\s*=>/);
  /** @type {(item: string) => string} */
  const nameOf = (item) => item.match(/[\w$]+/)?.[0] ?? "";
  return (bare ? [bare[1]] : items(source.slice(source.indexOf("(") + 1))).flatMap((item, index) => {
    /** @type {(name: string) => Slot} */
    const key = (name) => ({ name, index, isKey: true });
    if (item.startsWith("{")) return items(item.slice(1)).map(nameOf).map(key);
    const name = nameOf(item);
    const escaped = name.replaceAll("$", "\\$");
    const used = [...source.matchAll(new RegExp(`\\b${escaped}\\??\\.([\\w$]+)`, "g"))].map((found) => found[1]);
    const unpacked = items(source.match(new RegExp(`\\{([^{}]*)\\}\\s*=\\s*${escaped}\\b`))?.[1] ?? "").map(nameOf);
    return [{ name, index, isKey: false }, ...[...used, ...unpacked].map(key)];
  });
}

/**
 * @param {Slot[]} slots
 * @param {string} role
 * @param {Record<string, string>} options
 */
function find(slots, role, options) {
  const name = options[role];
  delete options[role];
  if (name === "") return undefined;
  /** @type {string[]} */
  const wanted = name ? [plain(name)] : NAMES[role];
  const found = wanted.flatMap((one) => slots.filter((slot) => plain(slot.name) === one))[0];
  if (name && !found) {
    const names = slots.map((slot) => slot.name).join(", ");
    throw new Refusal("adapter", `--option ${role}=${name}: the function takes ${names}`);
  }
  return found;
}

/**
 * Any value as JSON, for the suite to read. A long text is sent once, under its earliest name in `first`.
 * @param {any} value
 * @param {string[]} first
 * @param {string[]} longTexts
 * @returns {unknown}
 */
function asData(value, first, longTexts, depth = 0) {
  if (value instanceof Uint8Array) return asData(Buffer.from(value).toString(), first, longTexts);
  if (typeof value === "string" && value.length > LONG_TEXT) {
    if (longTexts.includes(value)) return null;
    longTexts.push(value);
  }
  if (typeof value === "bigint") return Number(value);
  if (typeof value === "function" || value === undefined) return null;
  if (typeof value !== "object" || value === null) return value;
  if (depth >= DEEPEST) return inspect(value, { depth: 0 });
  if (Array.isArray(value)) return value.slice(0, MOST_ITEMS).map((item) => asData(item, first, longTexts, depth + 1));
  const rank = (/** @type {string} */ key) => [...first, plain(key)].indexOf(plain(key));
  const data = Object.keys(value)
    .sort((one, other) => rank(one) - rank(other))
    // stderr is no copy of stdout, even if they are equal.
    .map((key) => [key, asData(value[key], first, NAMES.result.stderr.includes(plain(key)) ? [] : longTexts, depth + 1)]);
  return Object.fromEntries(data.filter(([, item]) => item !== null));
}

/**
 * The tool's parameters. One is made only to be looked at, where it can leave nothing in the user's project.
 * @param {() => Promise<Tool>} getTool
 * @returns {Promise<Slot[]>}
 */
async function parametersOf(getTool) {
  // The folder is in the suite's scratch, and goes with that. Windows would not remove it while a shell is still in it.
  const [project, folder] = [process.cwd(), mkdtempSync(join(tmpdir(), "look-"))];
  process.chdir(folder);
  try {
    const { source, keys = [], close } = await getTool();
    await close();
    return source ? slotsOf(source) : keys.map((name) => ({ name, index: 0, isKey: true }));
  } finally {
    process.chdir(project);
  }
}

serve(async (options) => {
  const target = process.argv[2];
  const getTool = await load(target);
  const slots = await parametersOf(getTool);
  const command = find(slots, "command", options) ?? slots[0] ?? { name: "", index: 0, isKey: false };
  const [timeout, cwd, env] = ["timeout", "cwd", "env"].map((role) => find(slots, role, options));
  const unit = options["timeout-unit"] ?? (/sec|timeouts$/.test(plain(timeout?.name ?? "")) ? "s" : "ms");
  const wording = { output: options.output, "exit-code": options["exit-code"] };
  const outputNames = [...plain(options.output ?? "").split("."), ...NAMES.result.stdout];
  ["timeout-unit", "output", "exit-code"].forEach((name) => delete options[name]);
  if (!["s", "ms"].includes(unit)) throw new Refusal("adapter", `--option timeout-unit=${unit} is not one of: s, ms`);

  /** @type {(params: Json, folder: string) => any[]} */
  function argumentsFor(params, folder) {
    /** @type {any[]} */
    const list = [];
    /** @type {[Slot | undefined, unknown][]} */
    const values = [
      [command, params.argv ?? params.command],
      [timeout, unit === "s" && params.timeoutMs ? params.timeoutMs / 1000 : params.timeoutMs],
      [cwd, params.cwd ?? folder],
      [env, params.env],
    ];
    for (const [slot, value] of values) {
      if (slot) list[slot.index] = slot.isKey ? { ...list[slot.index], [slot.name]: value } : value;
    }
    return list;
  }

  /** @type {(tool: Tool, params: Json, folder: string) => Promise<Json>} */
  async function run(tool, params, folder) {
    const due = performance.now() + (params.timeoutMs || Infinity) * TIMER_SLACK;
    /** @type {(result: unknown, more?: Json) => Json} */
    const reply = (result, more) => {
      const shown = inspect(result, { depth: 1, maxStringLength: 600, maxArrayLength: 10, breakLength: Infinity });
      const got = { value: asData(result, outputNames, []), shown: shown.slice(0, 2000), isOverdue: performance.now() >= due, ...more };
      return { got, command: params.command ?? "", wording };
    };
    try {
      return reply(await tool.call(argumentsFor(params, folder)));
    } catch (/** @type {any} */ error) {
      const message = String(error?.message ?? error).slice(0, 3000);
      return reply(error, { thrown: { classes: [String(error?.name ?? "Error")], message, isFromSystem: Boolean(error?.syscall) } });
    }
  }

  const roles = Object.entries({ command, [`timeout (${unit})`]: timeout, cwd });
  const inferred = roles.map(([role, slot]) => (slot ? `${role} is \`${slot.name}\`` : `no ${role.split(" ")[0]}`));
  const declares = {
    shell: NAMES.argv.includes(plain(command.name)) ? "none" : process.platform === "win32" ? "cmd" : "sh",
    timeout: timeout ? "kills" : "none",
    timeoutStepMs: unit === "s" ? 1000 : 1,
    cwdPerCall: Boolean(cwd),
    envPerCall: env ? "merge" : "none",
  };
  const notes = [`Parameters: ${inferred.join(", ")}. --option command=, timeout=, timeout-unit= and cwd= change that.`];
  return {
    identity: { name: target, version: "local", declares, notes },
    open: async (session) => {
      // The folder may be only at a site.
      if (existsSync(session.cwd)) process.chdir(session.cwd);
      const tool = await getTool();
      const close = () => tool.close().then(() => ({}), (error) => Promise.reject(new Refusal("runner", String(error))));
      return { run: (params) => run(tool, params, session.cwd), close };
    },
  };
});
