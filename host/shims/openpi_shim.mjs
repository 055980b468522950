// The adapter for openpi's terminal manager, loaded from the source folder that is this script's argument.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

import { Refusal, serve } from "./shell_contract.mjs";

/** @typedef {import("./shell_contract.mjs").Json} Json */

const KNOWN = "openpi 0.3.1, effect 4.0.0-beta.103 and Node 26";
const KINDS = { SpawnError: "spawn", ConcurrencyLimitError: "job_limit", UnknownTerminalError: "unknown_job" };
const DECLARES = {
  jobs: true,
  wait: true,
  list: true,
  jobTimeout: true,
  timeoutStepMs: 1000,
  cwdPerCall: true,
  parallel: true,
  killGraceMs: 2000,
  streams: "separate",
  tty: "never",
  keeps: [],
  maxJobs: 8,
  outputLimitBytes: 2 << 20,
  truncation: "tail",
  spillLimitBytes: 256 << 20,
};

/** @param {string} folder */
async function load(folder) {
  /** @param {string} name */
  const source = (name) => import(pathToFileURL(join(folder, "extensions/background-terminals/src", name)).href);
  try {
    const { version } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    return { version, ...(await source("runtime.ts")), ...(await source("manager.ts")) };
  } catch (error) {
    throw new Refusal("adapter", `cannot load openpi from ${folder}: ${error}. This adapter is known to work with ${KNOWN}`);
  }
}

/** @param {Json} snapshot */
function outcome({ status, exitCode, signal, errorText, stdout, stderr }) {
  /** @param {Json} view */
  const stream = ({ text, totalBytes, truncatedBytes, spillPath }) => {
    return { text, totalBytes, droppedBytes: truncatedBytes, truncated: truncatedBytes > 0, spillPath };
  };
  return { status, exitCode, signal, stdout: stream(stdout), stderr: stream(stderr), raw: errorText };
}

serve(async () => {
  const { version, createTerminalRuntime, TerminalManager } = await load(process.argv[2] ?? ".");

  /** @param {Json} opened */
  function open({ cwd }) {
    const runtime = createTerminalRuntime();
    const manager = runtime.runPromise(TerminalManager);

    /** @type {(effect: (manager: Json) => unknown) => Promise<any>} */
    async function call(effect) {
      try {
        return await runtime.runPromise(effect(await manager));
      } catch (error) {
        const { _tag: tag, message } = /** @type {{_tag: keyof KINDS, message: string}} */ (error);
        throw new Refusal(KINDS[tag] ?? "runner", message);
      }
    }

    /** @param {Json} params */
    async function start({ command, cwd: folder, timeoutMs }) {
      if (folder && !folder.startsWith("/")) throw new Refusal("unsupported", "the manager takes absolute folders");
      const timeoutSeconds = timeoutMs === undefined ? undefined : timeoutMs / 1000;
      // The manager never sees other values: the schema of `bg_start` refuses them.
      if (timeoutSeconds !== undefined && (timeoutSeconds < 1 || timeoutSeconds > 604_800)) {
        throw new Refusal("refused", "`timeout_seconds` must be from 1 to 604800");
      }
      return { job: (await call((it) => it.start({ command, title: "job", cwd: folder ?? cwd, timeoutSeconds }))).id };
    }

    /** @param {Json} params */
    const read = async ({ job }) => outcome(await call((it) => it.status(job)));

    /** @param {Json} params */
    async function wait({ job }) {
      const { view } = await manager;
      await new Promise((settled) => {
        const look = () => view.get(job)?.status !== "running" && settled(stop());
        const stop = view.subscribeTo(job, look);
        look();
      });
      return read({ job });
    }

    return {
      start,
      read,
      wait,
      /** @param {Json} params */
      run: async (params) => wait(await start(params)),
      /** @param {Json} params */
      async kill({ job }) {
        // Its `bg_kill` tool checks the id first, too.
        await read({ job });
        await call((it) => it.kill([job]));
      },
      async list() {
        return { jobs: (await call((it) => it.list)).map((/** @type {Json} */ { id, status }) => ({ job: id, status })) };
      },
      close: () => runtime.dispose(),
    };
  }

  return { identity: { name: "openpi", version, surface: "terminal manager", declares: DECLARES }, open };
});
