/**
 * The runner, its sessions and its calls.
 *
 * ```ts
 * const worker = sc.probe("worker").idle();
 * const job = sc.start(worker);
 * sc.assume(worker.rests());
 * job.kill();
 * sc.expect(worker.ends());
 * ```
 *
 * @module
 */

import * as events from "shell-contract:suite/events@1.1.0";
import * as everyday from "shell-contract:suite/everyday@1.1.0";
import * as figures from "shell-contract:suite/figures@1.1.0";
import * as findings from "shell-contract:suite/findings@1.1.0";
import * as output from "shell-contract:suite/output@1.1.0";
import * as runner from "shell-contract:suite/runner@1.1.0";
import { Flood, Folder, Text, Variable, workspace } from "./data.ts";
import { Handle, raw, truth, unwrap } from "./handle.ts";
import { Claim } from "./judge.ts";
import { narrow } from "./numbers.ts";
import { refuseOthers } from "./options.ts";
import { commandOf, type Runnable } from "./shell.ts";
import type { Answer, Census, Declarations, Remains, Size, Source, Status, Way } from "./words.ts";

/** How a command is sent. */
export interface CallOptions {
  /** By default, in the foreground. */
  way?: Way;
  /** By default, the usual session. */
  session?: Session;
  /** The folder to run in. */
  cwd?: Folder;
  /** Variables for this call. */
  env?: readonly Variable[];
  /** Asks for a terminal. */
  tty?: boolean;
  /** A deadline other than the host's choice. */
  timeoutMs?: number;
  /** Leaves the timeout out of the request. */
  withoutTimeout?: boolean;
  /** Sends the call already cancelled. */
  alreadyCancelled?: boolean;
  /** Gives the command this text and a line break as its stdin. */
  stdin?: Text;
}

/** What the runner declares that it can do, and what it promises. */
export function declared(): Declarations {
  return narrow<Declarations>(runner.declared());
}

/** A number that the host measures of the runner, such as `"zombies"`. wit/findings.wit lists the names. */
export function runnerFigure(name: string): number {
  return Number(figures.ofRunner(name));
}

/** Counts the memory, descriptors, zombies and temp files of the runner's own processes. */
export function takeCensus(): Census {
  return narrow<Census>(runner.takeCensus());
}

/** Sends a command. For a job it waits for the handle; otherwise it returns at once. */
export function run(command: Runnable, options: CallOptions = {}): Call {
  const timing = ["timeoutMs", "withoutTimeout", "alreadyCancelled"] as const;
  refuseOthers(options, ["way", "session", "cwd", "env", "tty", "stdin", ...timing]);
  const { way = "foreground", session = usualSession(), cwd, env = [], tty = false, timeoutMs } = options;
  const launch: runner.LaunchOptions = { way, env: handles(env), tty };
  if (cwd !== undefined) launch.cwd = unwrap(Folder, cwd);
  if (timeoutMs !== undefined) launch.timeoutMs = BigInt(timeoutMs);
  if (options.withoutTimeout) everyday.nextCall("no-timeout", undefined);
  if (options.alreadyCancelled) everyday.nextCall("cancelled", undefined);
  if (options.stdin !== undefined) everyday.nextCall("stdin", unwrap(Text, options.stdin));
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
  /** A session in this folder. The runner is asked to open it when it is first used. */
  static open(cwd: Folder, env: readonly Variable[] = []): Session {
    return new Session(runner.open(unwrap(Folder, cwd), handles(env)));
  }

  /** Asks for the list of jobs, which `Call.listed` then looks in. */
  listJobs(): Answer {
    return narrow<Answer>(runner.askSession(this[raw], "list-jobs"));
  }

  /** Asks the runner to end all the session's jobs. */
  killAll(): Answer {
    return narrow<Answer>(runner.askSession(this[raw], "kill-all"));
  }

  /** Asks the runner to close the session. */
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

  /** Asks for the job's output and status. */
  read(): Answer {
    return this.#ask({ tag: "read" });
  }

  /** Asks the runner to end the job. */
  kill(): Answer {
    return this.#ask({ tag: "kill" });
  }

  /** Asks the runner to wait for the job, and waits for the reply. */
  wait(): Answer {
    return this.#ask({ tag: "wait" });
  }

  /** Cancels the call. */
  cancel(): Answer {
    return this.#ask({ tag: "cancel" });
  }

  /** Writes the text and a line break to the job. */
  write(line: Text): Answer {
    return this.#ask({ tag: "write", val: unwrap(Text, line) });
  }

  /** Closes the job's input. */
  endInput(): Answer {
    return this.#ask({ tag: "end-input" });
  }

  /** Interrupts the job, as Ctrl-C does. */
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

  /** The job's status in the session's latest list, if it is there. */
  listed(): Status | undefined {
    return runner.listed(this[raw]);
  }

  // Measures of its output.

  /** How much output there is, and what the reply says of a cut. */
  size(source: Source = "anywhere"): Size {
    return narrow<Size>(output.measure(this[raw], source));
  }

  /** How much of a flood is in the output. */
  remains(flood: Flood, source: Source = "anywhere"): Remains {
    return narrow<Remains>(output.remainsOf(this[raw], source, unwrap(Flood, flood)));
  }

  /** Where the text is in the output, each time that it is. */
  find(text: Text, source: Source = "anywhere"): number[] {
    return Array.from(output.find(this[raw], source, unwrap(Text, text)), Number);
  }

  /** A number that the host measures of the result, such as `"nul-bytes"`. wit/findings.wit lists the names. */
  figure(name: string): number {
    return Number(figures.ofCall(this[raw], name));
  }

  // Checks of the fixture's own.

  #missed(kind: string, expected: string, observed: string, step: boolean): void {
    findings.missed({ finding: { expected, observed }, kind, call: this[raw], late: false, step });
  }

  /** Fails the rule unless `isRight`, with a finding about this call. `kind` is a symptom, such as `"lost-output"`. */
  check(kind: string, isRight: boolean, expected: string, observed: string): void {
    if (!truth(isRight)) this.#missed(kind, expected, observed, false);
    events.conclude({ tag: "held" });
  }

  /** A check that is a step on the way. If it is false, the finding goes to the rule that owns its kind. */
  checkStep(kind: string, isRight: boolean, expected: string, observed: string): void {
    if (!truth(isRight)) this.#missed(kind, expected, observed, true);
  }

  /** Says how a person can see what the next checks are about, for a repro. wit/findings.wit lists the signs. */
  shownBy(sign: string): this {
    findings.shownBy(sign, this[raw], undefined);
    return this;
  }

  // Claims, for `expect`, `assume` and `holds`.

  /** The claim that the call comes to an end, and not by a deadline that was not meant to fire. */
  returns(): Claim {
    return new Claim({ tag: "returns", val: this[raw] });
  }

  /** The claim that the reply gives this exit code. If it gives none, the claim is not judged. */
  exits(code: number): Claim {
    return new Claim({ tag: "exits", val: { call: this[raw], code } });
  }

  /** The claim that the runner reports this status. */
  hasStatus(status: Status): Claim {
    return new Claim({ tag: "has-status", val: { call: this[raw], status } });
  }

  /** The claim that the text is in the output. */
  shows(text: Text, source: Source = "anywhere"): Claim {
    return new Claim({ tag: "shows", val: { call: this[raw], source, text: unwrap(Text, text) } });
  }

  /** The claim that the text is not in the output. */
  omits(text: Text, source: Source = "anywhere"): Claim {
    return new Claim({ tag: "omits", val: { call: this[raw], source, text: unwrap(Text, text) } });
  }
}
