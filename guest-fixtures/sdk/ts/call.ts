// The runner, its sessions and its calls.

import * as output from "shell-contract:suite/output@1.1.0";
import * as runner from "shell-contract:suite/runner@1.1.0";
import { Flood, Folder, Text, Variable, workspace } from "./data.ts";
import { Handle, raw, unwrap } from "./handle.ts";
import { Claim } from "./judge.ts";
import { narrow } from "./numbers.ts";
import { refuseOthers } from "./options.ts";
import { commandOf, type Runnable } from "./shell.ts";
import type { Answer, Census, Declarations, Remains, Size, Source, Status, Way } from "./words.ts";

export interface CallOptions {
  /** By default, in the foreground. */
  way?: Way;
  session?: Session;
  cwd?: Folder;
  env?: readonly Variable[];
  /** Asks for a terminal. */
  tty?: boolean;
  /** A deadline other than the host's choice. */
  timeoutMs?: number;
}

export function declared(): Declarations {
  return narrow<Declarations>(runner.declared());
}

export function takeCensus(): Census {
  return narrow<Census>(runner.takeCensus());
}

/** Sends a command. For a job it waits for the handle; otherwise it returns at once. */
export function run(command: Runnable, options: CallOptions = {}): Call {
  refuseOthers(options, ["way", "session", "cwd", "env", "tty", "timeoutMs"]);
  const { way = "foreground", session = usualSession(), cwd, env = [], tty = false, timeoutMs } = options;
  const launch: runner.LaunchOptions = { way, env: handles(env), tty };
  if (cwd !== undefined) launch.cwd = unwrap(Folder, cwd);
  if (timeoutMs !== undefined) launch.timeoutMs = BigInt(timeoutMs);
  return new Call(runner.launch(unwrap(Session, session), commandOf(command), launch));
}

/** Starts a job. */
export function start(command: Runnable, options: Omit<CallOptions, "way"> = {}): Call {
  return run(command, { ...options, way: "job" });
}

/** Sends a command, lets all its probes come to rest, and has the runner stop it. */
export function stopped(way: Way, command: Runnable, options: Omit<CallOptions, "way"> = {}): Call {
  return run(command, { ...options, way }).stop();
}

let usual: Session | undefined;

/** The session that calls go to unless they name another. It is in the workspace. */
export function usualSession(): Session {
  return (usual ??= Session.open(workspace()));
}

function handles(variables: readonly Variable[]): Uint32Array {
  return Uint32Array.from(variables, (variable) => unwrap(Variable, variable));
}

/** One of the runner's sessions. Calls name it with the option `session`. */
export class Session extends Handle<"session"> {
  static open(cwd: Folder, env: readonly Variable[] = []): Session {
    return new Session(runner.open(unwrap(Folder, cwd), handles(env)));
  }

  /** Asks for the list of jobs, which `Call.listed` then looks in. */
  listJobs(): Answer {
    return narrow<Answer>(runner.askSession(this[raw], "list-jobs"));
  }

  killAll(): Answer {
    return narrow<Answer>(runner.askSession(this[raw], "kill-all"));
  }

  close(): Answer {
    return narrow<Answer>(runner.askSession(this[raw], "close"));
  }

  /** A handle to a job that the runner never started. */
  unknownJob(): Call {
    return new Call(runner.unknownJob(this[raw]));
  }
}

/** A command that the runner has been given, in the foreground or as a job. */
export class Call extends Handle<"call"> {
  // Requests.

  #ask(request: runner.Request): Answer {
    return narrow<Answer>(runner.ask(this[raw], request));
  }

  /** Lets all its probes come to rest, and has the runner end it in the way that it was sent for. */
  stop(): this {
    runner.stop(this[raw]);
    return this;
  }

  /** Waits for its end. */
  finish(): Answer {
    return narrow<Answer>(runner.finish(this[raw]));
  }

  read(): Answer {
    return this.#ask({ tag: "read" });
  }

  kill(): Answer {
    return this.#ask({ tag: "kill" });
  }

  wait(): Answer {
    return this.#ask({ tag: "wait" });
  }

  cancel(): Answer {
    return this.#ask({ tag: "cancel" });
  }

  write(line: Text): Answer {
    return this.#ask({ tag: "write", val: unwrap(Text, line) });
  }

  endInput(): Answer {
    return this.#ask({ tag: "end-input" });
  }

  interrupt(): Answer {
    return this.#ask({ tag: "interrupt" });
  }

  /** Sends `wait`. `finish` collects the reply. */
  beginWait(): void {
    runner.beginWait(this[raw]);
  }

  /** The reply, if it has come. */
  peek(): Answer | undefined {
    const answer = runner.peek(this[raw]);
    return answer && narrow<Answer>(answer);
  }

  listed(): Status | undefined {
    return runner.listed(this[raw]);
  }

  // Measures of its output.

  size(source: Source = "anywhere"): Size {
    return narrow<Size>(output.measure(this[raw], source));
  }

  remains(flood: Flood, source: Source = "anywhere"): Remains {
    return narrow<Remains>(output.remainsOf(this[raw], source, unwrap(Flood, flood)));
  }

  /** Where the text is in the output, each time that it is. */
  find(text: Text, source: Source = "anywhere"): number[] {
    return Array.from(output.find(this[raw], source, unwrap(Text, text)), Number);
  }

  // Claims, for `expect`, `assume` and `holds`. wit/events.wit says what each means.

  returns(): Claim {
    return new Claim({ tag: "returns", val: this[raw] });
  }

  exits(code: number): Claim {
    return new Claim({ tag: "exits", val: { call: this[raw], code } });
  }

  hasStatus(status: Status): Claim {
    return new Claim({ tag: "has-status", val: { call: this[raw], status } });
  }

  shows(text: Text, source: Source = "anywhere"): Claim {
    return new Claim({ tag: "shows", val: { call: this[raw], source, text: unwrap(Text, text) } });
  }

  omits(text: Text, source: Source = "anywhere"): Claim {
    return new Claim({ tag: "omits", val: { call: this[raw], source, text: unwrap(Text, text) } });
  }
}
