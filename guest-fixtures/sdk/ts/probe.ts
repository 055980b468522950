/**
 * Probes: the steps that they take, and what can be claimed of them.
 *
 * ```ts
 * const server = sc.probe("server").listen().idle();
 * sc.stopped("any-stop", sc.probe("parent").spawn(server).idle());
 * sc.expect(server.ends());
 * ```
 *
 * @module
 */

import * as findings from "shell-contract:suite/findings@1.1.0";
import * as probes from "shell-contract:suite/probes@1.1.0";
import { Flood, Folder, Text, Variable } from "./data.ts";
import { raw, unwrap } from "./handle.ts";
import { Claim } from "./judge.ts";
import { refuseOthers } from "./options.ts";
import { Argument, asCommand, type Command, commandOf, compose, Runnable } from "./shell.ts";
import type { Channel, Facts, Pace, Part, Placement, Signal } from "./words.ts";

/** What a probe does on a signal that it traps. */
export type Reaction = "carry-on" | "clean-up" | { exit: number };

export interface SpawnOptions {
  /** By default, in the same group. */
  placement?: Placement;
  /** The pipes that the child gets. By default, both. */
  holding?: readonly Channel[];
}

/** A process that does nothing yet. After its last step it exits with 0. */
export function probe(name: string): Probe {
  return new Probe(probes.newProbe(name));
}

/** A trusted process, which can be started once. */
export class Probe extends Runnable<"probe"> {
  // Steps, which the probe takes in order once it is started.

  #step(step: probes.Step): this {
    probes.addStep(this[raw], step);
    return this;
  }

  /** Prints the text, by default as a line on stdout. */
  print(text: Text, channel: Channel = "stdout", part: Part = "line"): this {
    return this.#step({ tag: "print", val: { channel, text: unwrap(Text, text), part } });
  }

  /** Prints by opening `/dev/stdout` or `/dev/stderr`. */
  printByPath(text: Text, channel: Channel = "stdout", part: Part = "line"): this {
    return this.#step({ tag: "print-by-path", val: { channel, text: unwrap(Text, text), part } });
  }

  /** Writes to `/dev/tty`. */
  prompt(text: Text): this {
    return this.#step({ tag: "prompt", val: unwrap(Text, text) });
  }

  /** Prints a flood. */
  pour(flood: Flood, channel: Channel = "stdout"): this {
    return this.#step({ tag: "pour", val: { channel, flood: unwrap(Flood, flood) } });
  }

  /** Prints for as long as it lives. */
  chatter(pace: Pace = "steady"): this {
    return this.#step({ tag: "chatter", val: pace });
  }

  /** Closes its stdout and stderr. */
  closeOutput(): this {
    return this.#step({ tag: "close-output" });
  }

  /** Starts a child, and waits for it to come to rest. */
  spawn(child: Probe, options: SpawnOptions = {}): this {
    refuseOthers(options, ["placement", "holding"]);
    const { placement = "same-group", holding = ["stdout", "stderr"] } = options;
    const pipes = { keepsStdout: holding.includes("stdout"), keepsStderr: holding.includes("stderr") };
    return this.#step({ tag: "spawn", val: { child: unwrap(Probe, child), placement, ...pipes } });
  }

  /** Catches a signal from here on, and reacts to it in this way. */
  trap(signal: Signal, how: Reaction): this {
    const reaction: probes.Reaction = typeof how === "string" ? { tag: how } : { tag: "exit", val: how.exit };
    return this.#step({ tag: "trap", val: { signal, reaction } });
  }

  /** Catches these signals, and goes on. */
  ignore(...signals: Signal[]): this {
    for (const signal of signals) this.trap(signal, "carry-on");
    return this;
  }

  /** Serves on a loopback port that the host picks. */
  listen(): this {
    return this.#step({ tag: "listen" });
  }

  /** Reads one line from stdin. */
  readLine(): this {
    return this.#step({ tag: "read-line" });
  }

  /** Reads stdin until it ends. */
  readToEnd(): this {
    return this.#step({ tag: "read-to-end" });
  }

  /** Makes its own group the terminal's foreground, as an interactive shell does. */
  takeTerminal(): this {
    return this.#step({ tag: "take-terminal" });
  }

  /** Waits for a key if git would start a pager here. */
  page(): this {
    return this.#step({ tag: "page" });
  }

  /** Waits for a key if git would start an editor here. */
  edit(): this {
    return this.#step({ tag: "edit" });
  }

  /** Waits until `goOn`. */
  idle(): this {
    return this.#step({ tag: "gate" });
  }

  /** Waits until another probe has come to rest. */
  after(other: Probe): this {
    return this.#step({ tag: "after", val: unwrap(Probe, other) });
  }

  /** Leaves a gap, so that a reader sees two writes apart. */
  pause(): this {
    return this.#step({ tag: "pause" });
  }

  /** Exits with this code. */
  exit(code: number): this {
    return this.#step({ tag: "exit", val: code });
  }

  /** Ends itself with this signal. */
  die(signal: Signal): this {
    return this.#step({ tag: "die", val: signal });
  }

  // Ways to start it other than by its path alone.

  [asCommand](): number {
    return commandOf(this.withArguments());
  }

  /** A command that starts it with these arguments. */
  withArguments(...words: Argument[]): Command {
    return compose({ tag: "run", val: { probe: this[raw], arguments: words.map((word) => unwrap(Argument, word)) } });
  }

  /** A command that starts it with this text in a here-document. */
  withHeredoc(body: Text): Command {
    return compose({ tag: "heredoc", val: { probe: this[raw], body: unwrap(Text, body) } });
  }

  /** By a bare name, found on `PATH`. */
  byName(): Command {
    return compose({ tag: "look-up", val: this[raw] });
  }

  /** A command that replaces the shell with it. */
  byExec(): Command {
    return compose({ tag: "exec", val: this[raw] });
  }

  // What a fixture can do to it.

  /** Lets it past its next `idle`. */
  goOn(): void {
    probes.openGate(this[raw]);
  }

  /** Lets it past its next idle step while the runner is frozen, so that output and exit arrive together. */
  goOnUnseen(): void {
    probes.openGateUnseen(this[raw]);
  }

  /** Starts it in the runner's own process group. */
  startBesideRunner(): this {
    probes.startBystander(this[raw]);
    return this;
  }

  /** Sends it a signal. */
  signal(signal: Signal): void {
    probes.sendSignal(this[raw], signal);
  }

  /** What it found when it started. */
  facts(): Facts {
    return probes.inspect(this[raw]);
  }

  /** Says how a person can see what the next checks are about, for a repro. wit/findings.wit lists the signs. */
  shownBy(sign: string): this {
    findings.shownBy(sign, undefined, this[raw]);
    return this;
  }

  // Claims, for `expect`, `assume` and `holds`.

  /** The claim that it starts. */
  starts(): Claim {
    return new Claim({ tag: "starts", val: this[raw] });
  }

  /** The claim that it has not started by the time that its call returns. */
  neverStarts(): Claim {
    return new Claim({ tag: "never-starts", val: this[raw] });
  }

  /** The claim that it comes to rest, alive: in an idle step, or in one that blocks. */
  rests(): Claim {
    return new Claim({ tag: "rests", val: this[raw] });
  }

  /** The claim that it gets through all its steps. */
  finishes(): Claim {
    return new Claim({ tag: "finishes", val: this[raw] });
  }

  /** The claim that its process is gone, and its port free, soon after the runner has replied. */
  ends(): Claim {
    return new Claim({ tag: "ends", val: this[raw] });
  }

  /** The claim that it is gone soon after its call's deadline, whenever the reply comes. */
  endsOnTime(): Claim {
    return new Claim({ tag: "ends-on-time", val: this[raw] });
  }

  /** The claim that it still answers, on its port too if it has one. */
  lives(): Claim {
    return new Claim({ tag: "lives", val: this[raw] });
  }

  /** The claim that it has caught no signal. */
  undisturbed(): Claim {
    return new Claim({ tag: "undisturbed", val: this[raw] });
  }

  /** The claim that it completes its clean-up after a signal. */
  cleansUp(): Claim {
    return new Claim({ tag: "cleans-up", val: this[raw] });
  }

  /** The claim that it starts in this folder. */
  startsIn(folder: Folder): Claim {
    return new Claim({ tag: "starts-in", val: { probe: this[raw], folder: unwrap(Folder, folder) } });
  }

  /** The claim that it has this variable, with this value. */
  sees(variable: Variable): Claim {
    return new Claim({ tag: "sees", val: { probe: this[raw], variable: unwrap(Variable, variable) } });
  }

  /** The claim that it does not have this variable. */
  lacks(variable: Variable): Claim {
    return new Claim({ tag: "lacks", val: { probe: this[raw], variable: unwrap(Variable, variable) } });
  }

  /** The claim that it got its arguments byte for byte. */
  argumentsIntact(): Claim {
    return new Claim({ tag: "arguments-intact", val: this[raw] });
  }

  /** The claim that it reads this text, and a line break, from stdin. */
  reads(text: Text): Claim {
    return new Claim({ tag: "reads", val: { probe: this[raw], text: unwrap(Text, text) } });
  }

  /** The claim that its read of stdin returns with nothing. */
  readsNothing(): Claim {
    return new Claim({ tag: "reads-nothing", val: this[raw] });
  }
}
