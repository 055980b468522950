// Probes: the steps that they take, and what can be claimed of them.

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

  pour(flood: Flood, channel: Channel = "stdout"): this {
    return this.#step({ tag: "pour", val: { channel, flood: unwrap(Flood, flood) } });
  }

  /** Prints for as long as it lives. */
  chatter(pace: Pace = "steady"): this {
    return this.#step({ tag: "chatter", val: pace });
  }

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

  trap(signal: Signal, how: Reaction): this {
    const reaction: probes.Reaction = typeof how === "string" ? { tag: how } : { tag: "exit", val: how.exit };
    return this.#step({ tag: "trap", val: { signal, reaction } });
  }

  /** Catches these signals, and goes on. */
  ignore(...signals: Signal[]): this {
    for (const signal of signals) this.trap(signal, "carry-on");
    return this;
  }

  listen(): this {
    return this.#step({ tag: "listen" });
  }

  readLine(): this {
    return this.#step({ tag: "read-line" });
  }

  readToEnd(): this {
    return this.#step({ tag: "read-to-end" });
  }

  takeTerminal(): this {
    return this.#step({ tag: "take-terminal" });
  }

  page(): this {
    return this.#step({ tag: "page" });
  }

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

  exit(code: number): this {
    return this.#step({ tag: "exit", val: code });
  }

  die(signal: Signal): this {
    return this.#step({ tag: "die", val: signal });
  }

  // Ways to start it other than by its path alone.

  [asCommand](): number {
    return commandOf(this.withArguments());
  }

  withArguments(...words: Argument[]): Command {
    return compose({ tag: "run", val: { probe: this[raw], arguments: words.map((word) => unwrap(Argument, word)) } });
  }

  withHeredoc(body: Text): Command {
    return compose({ tag: "heredoc", val: { probe: this[raw], body: unwrap(Text, body) } });
  }

  /** By a bare name, found on `PATH`. */
  byName(): Command {
    return compose({ tag: "look-up", val: this[raw] });
  }

  byExec(): Command {
    return compose({ tag: "exec", val: this[raw] });
  }

  // What a fixture can do to it.

  /** Lets it past its next `idle`. */
  goOn(): void {
    probes.openGate(this[raw]);
  }

  /** The same while the runner is frozen. */
  goOnUnseen(): void {
    probes.openGateUnseen(this[raw]);
  }

  /** Starts it in the runner's own process group. */
  startBesideRunner(): this {
    probes.startBystander(this[raw]);
    return this;
  }

  signal(signal: Signal): void {
    probes.sendSignal(this[raw], signal);
  }

  /** What it found when it started. */
  facts(): Facts {
    return probes.inspect(this[raw]);
  }

  // Claims, for `expect`, `assume` and `holds`. wit/events.wit says what each means.

  starts(): Claim {
    return new Claim({ tag: "starts", val: this[raw] });
  }

  neverStarts(): Claim {
    return new Claim({ tag: "never-starts", val: this[raw] });
  }

  rests(): Claim {
    return new Claim({ tag: "rests", val: this[raw] });
  }

  finishes(): Claim {
    return new Claim({ tag: "finishes", val: this[raw] });
  }

  ends(): Claim {
    return new Claim({ tag: "ends", val: this[raw] });
  }

  endsOnTime(): Claim {
    return new Claim({ tag: "ends-on-time", val: this[raw] });
  }

  lives(): Claim {
    return new Claim({ tag: "lives", val: this[raw] });
  }

  undisturbed(): Claim {
    return new Claim({ tag: "undisturbed", val: this[raw] });
  }

  cleansUp(): Claim {
    return new Claim({ tag: "cleans-up", val: this[raw] });
  }

  startsIn(folder: Folder): Claim {
    return new Claim({ tag: "starts-in", val: { probe: this[raw], folder: unwrap(Folder, folder) } });
  }

  sees(variable: Variable): Claim {
    return new Claim({ tag: "sees", val: { probe: this[raw], variable: unwrap(Variable, variable) } });
  }

  lacks(variable: Variable): Claim {
    return new Claim({ tag: "lacks", val: { probe: this[raw], variable: unwrap(Variable, variable) } });
  }

  argumentsIntact(): Claim {
    return new Claim({ tag: "arguments-intact", val: this[raw] });
  }

  reads(text: Text): Claim {
    return new Claim({ tag: "reads", val: { probe: this[raw], text: unwrap(Text, text) } });
  }

  readsNothing(): Claim {
    return new Claim({ tag: "reads-nothing", val: this[raw] });
  }
}
