// The adapter for a plain JavaScript function, named by the first argument as FILE:EXPORT.

import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";

import { Refusal, ended, serve } from "./shell_contract.mjs";

/** @typedef {import("./shell_contract.mjs").Json} Json */
/**
 * Where a value goes: an argument, or a key of the object that is that argument.
 * @typedef {{name: string, index: number, isKey: boolean}} Slot
 */

// The names that tools use for each thing. The Python shim reads the same file.
const NAMES = JSON.parse(readFileSync(new URL("names.json", import.meta.url), "utf8"));

/** @param {string} name */
const plain = (name) => name.toLowerCase().replaceAll("_", "");

/**
 * @param {string} target
 * @returns {Promise<Function>}
 */
async function load(target) {
  const colon = target.lastIndexOf(":");
  const [file, name] = [target.slice(0, colon), target.slice(colon + 1)];
  const module = await import(pathToFileURL(resolve(file)).href).catch((error) => {
    throw new Refusal("adapter", `cannot load ${file}: ${error.message}. Run from the folder that holds it`);
  });
  // A CommonJS module's exports may be only under `default`.
  const found = module[name] ?? module.default?.[name];
  if (typeof found === "function") return found;
  throw new Refusal("adapter", `${file} exports no function \`${name}\`. It exports: ${Object.keys(module).join(", ")}`);
}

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
 * Sorts any usual kind of result into stdout, stderr, error, code and timedOut.
 * @param {any} result
 * @returns {Json}
 */
function fieldsOf(result) {
  /** @type {(value: unknown) => boolean} */
  const isText = (value) => typeof value === "string" || Buffer.isBuffer(value);
  if (isText(result)) return { stdout: result };
  if (Array.isArray(result)) {
    const [stdout, stderr] = result.filter(isText);
    return { stdout, stderr, code: result.find(Number.isInteger) };
  }
  /** @type {Json} */
  const fields = {};
  const entries = Object.entries(result ?? {}).filter(([, value]) => value !== null && value !== undefined);
  for (const [field, names] of Object.entries(NAMES.result)) {
    const values = [...names].flatMap((name) => entries.filter(([key]) => plain(key) === name)).map(([, value]) => value);
    fields[field] = values.find((value) => field !== "code" || Number.isInteger(value));
  }
  // A tool's result in the Model Context Protocol's shape.
  if (Array.isArray(fields.stdout)) fields.stdout = fields.stdout.map((part) => part?.text ?? "").join("\n");
  return fields;
}

/**
 * @param {any} result
 * @returns {Json | undefined} Nothing, if the result is of no known kind.
 */
function outcome(result) {
  const fields = fieldsOf(result);
  const [stdout, stderr] = [String(fields.stdout ?? ""), `${fields.stderr ?? ""}${fields.error ?? ""}`];
  const message = result instanceof Error ? `${result.name} ${result.message}` : "";
  const edges = [stdout, stderr, message].flatMap((text) => [text.slice(0, 300), text.slice(-300)]).join("\n");
  // `exec` marks its own timeout with `killed`, and the synchronous functions with ETIMEDOUT.
  const isMarked = result?.killed === true || /ETIMEDOUT|TimeoutError/.test(edges);
  const timedOut = fields.timedOut ?? (isMarked || new RegExp(NAMES.timeoutInText, "im").test(edges));
  if (!timedOut && Object.values(fields).every((value) => value === undefined)) return undefined;
  const said = edges.match(new RegExp(NAMES.codeInText, "i"));
  const signal = typeof result?.signal === "string" ? result.signal : null;
  return {
    ...ended(fields.code ?? (said ? Number(said[1]) : null), signal),
    ...(timedOut ? { status: "timed_out" } : {}),
    stdout: { text: stdout, ...(fields.truncated ? { truncated: true } : {}) },
    stderr: { text: stderr },
    raw: { ...fields, stdout: stdout.slice(0, 1500), stderr: stderr.slice(0, 1500), error: message.slice(0, 300) },
  };
}

serve(async (options) => {
  const target = process.argv[2];
  const tool = await load(target);
  const slots = slotsOf(tool);
  const command = find(slots, "command", options) ?? { name: slots[0]?.name ?? "", index: 0, isKey: false };
  const [timeout, cwd, env] = ["timeout", "cwd", "env"].map((role) => find(slots, role, options));
  const unit = options["timeout-unit"] ?? (/sec|timeouts$/.test(plain(timeout?.name ?? "")) ? "s" : "ms");
  delete options["timeout-unit"];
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

  /** @type {(params: Json, folder: string) => Promise<Json>} */
  async function run(params, folder) {
    let result;
    try {
      result = await tool(...argumentsFor(params, folder));
    } catch (error) {
      const thrown = outcome(error);
      if (thrown && thrown.status !== "ended") return thrown;
      throw new Refusal(/** @type {any} */ (error)?.syscall ? "spawn" : "runner", String(error));
    }
    const returned = outcome(result);
    if (returned) return returned;
    const advice = "Return a string, or something with stdout or output; or see `new adapter`";
    throw new Refusal("adapter", `cannot read the function's result, ${JSON.stringify(result)}. ${advice}`);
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
    open: (session) => {
      process.chdir(session.cwd);
      return { run: (params) => run(params, session.cwd) };
    },
  };
});
