// The adapter for a plain JavaScript function, named by the first argument as FILE:EXPORT.

import { existsSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { inspect } from "node:util";

import { Refusal, ended, serve } from "./shell_contract.mjs";

/** @typedef {import("./shell_contract.mjs").Json} Json */
/**
 * Where a value goes: an argument, or a key of the object that is that argument.
 * @typedef {{name: string, index: number, isKey: boolean}} Slot
 */

// The names that tools use for each thing. The Python shim reads the same file.
const NAMES = JSON.parse(readFileSync(new URL("names.json", import.meta.url), "utf8"));
// A timer may fire a moment early.
const TIMER_SLACK = 0.95;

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

/** @type {(value: unknown) => boolean} */
const isText = (value) => typeof value === "string" || value instanceof Uint8Array;

/** @type {(value: unknown) => string} */
const asText = (value) => (value instanceof Uint8Array ? Buffer.from(value).toString() : String(value ?? ""));

/**
 * Sorts any usual kind of result into stdout, stderr, error, code, timedOut and truncated; and its other fields.
 * @param {any} result
 * @param {Record<string, string | undefined>} paths The fields that the user has named, with dots between nested names.
 * @returns {{fields: Json, rest: Json}}
 */
function sort(result, paths) {
  if (isText(result)) return { fields: { stdout: result }, rest: {} };
  if (Array.isArray(result)) {
    const [stdout, stderr] = result.filter(isText);
    return { fields: { stdout, stderr, code: result.find(Number.isInteger) }, rest: {} };
  }
  /** @type {Json} */
  const fields = {};
  /** @type {Json} */
  const rest = { ...result };
  for (const [field, path] of Object.entries(paths)) {
    const names = path?.split(".") ?? [];
    const [last, holder] = [names.pop(), names.reduce((outer, name) => outer?.[name], result)];
    if (last === undefined || holder?.[last] === undefined) continue;
    fields[field] = holder[last];
    // What stands beside a nested field, such as stderr, is read too.
    if (names.length > 0) Object.assign(rest, holder, { [names[0]]: undefined });
    delete rest[last];
  }
  // A tool's result in the Model Context Protocol's shape.
  if (Array.isArray(rest.content)) rest.content = rest.content.map((part) => part?.text ?? "").join("\n");
  /** @type {Record<string, (value: unknown) => boolean>} */
  const fits = { stdout: isText, stderr: isText, code: Number.isInteger };
  for (const [field, names] of Object.entries(NAMES.result)) {
    for (const key of [...names].flatMap((name) => Object.keys(rest).filter((its) => plain(its) === name))) {
      if (rest[key] === null || rest[key] === undefined || fits[field]?.(rest[key]) === false) continue;
      fields[field] ??= rest[key];
      delete rest[key];
    }
  }
  const others = Object.entries(rest).filter(([key]) => key !== "signal" && !NAMES.asides.includes(plain(key)));
  return { fields, rest: Object.fromEntries(others) };
}

/**
 * @param {any} result
 * @param {Record<string, string | undefined>} paths
 * @param {boolean} isOverdue The call has lasted as long as its timeout.
 * @returns {Json | undefined} Nothing, if the result is of no known kind.
 */
function outcome(result, paths, isOverdue) {
  const { fields, rest } = sort(result, paths);
  const [stdout, stderr] = [asText(fields.stdout), asText(fields.stderr) + asText(fields.error)];
  const message = result instanceof Error ? `${result.name} ${result.message}` : "";
  const texts = [stdout, stderr, message, ...Object.values(rest).filter((value) => typeof value === "string")];
  const edges = texts.flatMap((text) => [text.slice(0, 300), text.slice(-300)]).join("\n");
  // `exec` marks its own timeout with `killed`, and the synchronous functions with ETIMEDOUT.
  const isMarked = (result?.killed === true && isOverdue) || /ETIMEDOUT|TimeoutError/.test(edges);
  const timedOut = fields.timedOut ?? (isMarked || new RegExp(NAMES.timeoutInText, "im").test(edges));
  if (!timedOut && Object.values(fields).every((value) => value === undefined)) return undefined;
  const said = edges.match(new RegExp(NAMES.codeInText, "i"));
  const signal = typeof result?.signal === "string" ? result.signal : null;
  const unread = Object.keys(rest).filter((key) => rest[key] && rest[key].length !== 0 && typeof rest[key] !== "function");
  const isInDoubt = isOverdue && !timedOut && fields.timedOut === undefined && unread.length > 0;
  const isCut = fields.truncated || result?.code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER";
  return {
    ...ended(fields.code ?? (said ? Number(said[1]) : null), signal),
    ...(timedOut ? { status: "timed_out" } : {}),
    stdout: { text: stdout, ...(isCut ? { truncated: true } : {}) },
    stderr: { text: stderr },
    raw: inspect(result instanceof Error ? { ...result, message } : result, { depth: 2, maxStringLength: 600, maxArrayLength: 10, breakLength: Infinity }),
    inferred: isInDoubt ? ["status"] : [],
    unread,
    fromText: fields.code === undefined || (Boolean(timedOut) && fields.timedOut === undefined),
  };
}

serve(async (options) => {
  const target = process.argv[2];
  const tool = await load(target);
  const slots = slotsOf(tool);
  const command = find(slots, "command", options) ?? { name: slots[0]?.name ?? "", index: 0, isKey: false };
  const [timeout, cwd, env] = ["timeout", "cwd", "env"].map((role) => find(slots, role, options));
  const unit = options["timeout-unit"] ?? (/sec|timeouts$/.test(plain(timeout?.name ?? "")) ? "s" : "ms");
  const paths = { stdout: options.output, code: options["exit-code"] };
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

  /** @type {(params: Json, folder: string) => Promise<Json>} */
  async function run(params, folder) {
    const due = performance.now() + (params.timeoutMs || Infinity) * TIMER_SLACK;
    let result;
    try {
      result = await tool(...argumentsFor(params, folder));
    } catch (error) {
      const thrown = outcome(error, paths, performance.now() >= due);
      if (thrown && thrown.status !== "ended") return thrown;
      throw new Refusal(/** @type {any} */ (error)?.syscall ? "spawn" : "runner", String(error));
    }
    const returned = outcome(result, paths, performance.now() >= due);
    if (returned) return returned;
    throw new Refusal("adapter", `cannot read the function's result, ${inspect(result, { maxStringLength: 600 })}`);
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
      // The folder may be only at a site.
      if (existsSync(session.cwd)) process.chdir(session.cwd);
      return { run: (params) => run(params, session.cwd) };
    },
  };
});
