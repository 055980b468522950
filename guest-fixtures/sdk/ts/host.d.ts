// The host's functions, as componentize-js presents them. Only the SDK calls these.

declare module "shell-contract:suite/scratch@1.1.0" {
  type Sample = import("./words.ts").Sample;
  export type Place =
    | { tag: "workspace" | "missing" | "file" | "outside" | "sibling" }
    | { tag: "inside"; val: Sample }
    | { tag: "link-to" | "relative" | "through-workspace"; val: number };

  export function newText(sample: Sample): number;
  export function newFiller(bytes: number, multiLine: boolean): number;
  export function newFlood(shape: import("./words.ts").Shape, bytes: bigint): number;
  export function newVariable(value: Sample): number;
  export function rebind(variable: number): number;
  export function plantedVariable(kind: import("./words.ts").Planted): number;
  export function newFolder(place: Place): number;
  export function remove(folder: number): void;
  /** Counts the entries in the workspace that the host did not make. */
  export function strays(): number;
}

declare module "shell-contract:suite/script@1.1.0" {
  export type Argument = { tag: "quoted" | "double-quoted" | "escaped" | "expanded"; val: number };
  export type Form =
    | { tag: "run"; val: { probe: number; arguments: Argument[] } }
    | { tag: "heredoc"; val: { probe: number; body: number } }
    | { tag: "sequence" | "lines" | "pipeline"; val: Uint32Array }
    | { tag: "look-up" | "exec" | "background" | "commented" | "in-dialect" | "cd" | "set-variable"; val: number }
    | { tag: "canned"; val: import("./words.ts").Canned };

  export function compose(form: Form): number;
}

declare module "shell-contract:suite/probes@1.1.0" {
  type Channel = import("./words.ts").Channel;
  type Placement = import("./words.ts").Placement;
  type Signal = import("./words.ts").Signal;
  export type Reaction = { tag: "carry-on" | "clean-up" } | { tag: "exit"; val: number };
  export type Step =
    | { tag: "close-output" | "listen" | "read-line" | "read-to-end" | "take-terminal" }
    | { tag: "page" | "edit" | "gate" | "pause" }
    | { tag: "prompt" | "after" | "exit"; val: number }
    | { tag: "print" | "print-by-path"; val: { channel: Channel; text: number; part: import("./words.ts").Part } }
    | { tag: "pour"; val: { channel: Channel; flood: number } }
    | { tag: "chatter"; val: import("./words.ts").Pace }
    | { tag: "spawn"; val: { child: number; placement: Placement; keepsStdout: boolean; keepsStderr: boolean } }
    | { tag: "trap"; val: { signal: Signal; reaction: Reaction } }
    | { tag: "die"; val: Signal };

  export function newProbe(name: string): number;
  export function addStep(probe: number, step: Step): void;
  export function openGate(probe: number): void;
  export function openGateUnseen(probe: number): void;
  export function startBystander(probe: number): void;
  export function sendSignal(probe: number, signal: Signal): void;
  export function inspect(probe: number): import("./words.ts").Facts;
}

declare module "shell-contract:suite/runner@1.1.0" {
  type Wide<T> = import("./numbers.ts").Wide<T>;
  type Answer = Wide<import("./words.ts").Answer>;
  export interface LaunchOptions {
    way: import("./words.ts").Way;
    cwd?: number;
    env: Uint32Array;
    tty: boolean;
    timeoutMs?: bigint;
  }
  export type Request =
    | { tag: "read" | "kill" | "wait" | "cancel" | "end-input" | "interrupt" }
    | { tag: "write"; val: number };

  export function declared(): Wide<import("./words.ts").Declarations>;
  /** Chooses how the runner is started. It must come before the first call. */
  export function usePreset(preset: import("./words.ts").Preset): void;
  export function open(cwd: number, env: Uint32Array): number;
  export function launch(session: number, command: number, options: LaunchOptions): number;
  export function stop(call: number): void;
  export function finish(call: number): Answer;
  export function ask(call: number, request: Request): Answer;
  export function beginWait(call: number): void;
  export function peek(call: number): Answer | undefined;
  export function askSession(session: number, request: "list-jobs" | "kill-all" | "close"): Answer;
  export function listed(call: number): import("./words.ts").Status | undefined;
  export function unknownJob(session: number): number;
  /** Ends the runner's own process, and says whether it exited in time. */
  export function endRunner(ending: import("./words.ts").Ending): boolean;
  /** Makes the runner's temp folder unusable, or restores it. */
  export function breakTemp(broken: boolean): void;
  export function takeCensus(): Wide<import("./words.ts").Census>;
}

declare module "shell-contract:suite/output@1.1.0" {
  type Wide<T> = import("./numbers.ts").Wide<T>;
  type Source = import("./words.ts").Source;

  export function measure(call: number, source: Source): Wide<import("./words.ts").Size>;
  export function remainsOf(call: number, source: Source, flood: number): Wide<import("./words.ts").Remains>;
  export function find(call: number, source: Source, text: number): BigUint64Array;
}

declare module "shell-contract:suite/events@1.1.0" {
  export type Claim =
    | { tag: "runner-survives" | "terminal-untouched" }
    | { tag: "starts" | "never-starts" | "rests" | "finishes" | "ends" | "ends-on-time" | "lives"; val: number }
    | { tag: "undisturbed" | "cleans-up" | "arguments-intact" | "reads-nothing" | "returns"; val: number }
    | { tag: "starts-in"; val: { probe: number; folder: number } }
    | { tag: "sees" | "lacks"; val: { probe: number; variable: number } }
    | { tag: "reads"; val: { probe: number; text: number } }
    | { tag: "exits"; val: { call: number; code: number } }
    | { tag: "has-status"; val: { call: number; status: import("./words.ts").Status } }
    | { tag: "shows" | "omits"; val: { call: number; source: import("./words.ts").Source; text: number } };
  export type Verdict =
    | { tag: "held" }
    | { tag: "wrong" | "late"; val: { expected: string; observed: string } }
    | { tag: "unmet" | "unsupported" | "skip"; val: string };

  export function expect(claim: Claim): void;
  export function assume(claim: Claim): void;
  export function holds(claim: Claim): boolean;
  export function conclude(verdict: Verdict): void;
  /** Watches for a while, to see that nothing happens. */
  export function linger(ms: number): void;
  /** For polling: waits a moment, and returns false once the runner has had long enough. */
  export function keepWaiting(): boolean;
  /** Writes a line that `--trace` shows, and that a crash is reported with. */
  export function log(line: string): void;
}

declare module "shell-contract:suite/choices@1.1.0" {
  /** A number from 0 up to, and without, `below`. Let 0 mean the simplest, since shrinking lowers the numbers. */
  export function choose(below: number): number;
  export function suggest(numbers: Uint32Array): void;
  /** Whether this run includes the pack's rule of this id. */
  export function isSelected(fixture: string): boolean;
}

declare module "shell-contract:suite/everyday@1.1.0" {
  /** The names in a group of the everyday vocabulary, such as `"program"`, that this runner can take. */
  export function names(group: string): string[];
  export function say(name: string, parts: Uint32Array, words: string[]): number;
  export function compare(command: number, sending: string[]): void;
  export function nextCall(name: string, text: number | undefined): void;
}

declare module "shell-contract:suite/findings@1.1.0" {
  export interface Miss {
    finding: { expected: string; observed: string };
    kind: string;
    call: number;
    late: boolean;
    step: boolean;
  }

  export function owns(fixture: string, kind: string): void;
  export function missed(miss: Miss): void;
  /** Replaces the rule's likely cause and fix for the claims that follow. */
  export function advise(likely: string, fix: string): void;
  export function shownBy(sign: string, call: number | undefined, probe: number | undefined): void;
}

declare module "shell-contract:suite/figures@1.1.0" {
  export function ofRunner(name: string): bigint;
  export function ofCall(call: number, name: string): bigint;
  /** Whether the runner declares this key of the adapter protocol as true. */
  export function runnerDeclares(key: string): boolean;
}

declare module "shell-contract:suite/sites@1.1.0" {
  /** Whether commands run in a container, a sandbox or another machine. */
  export function isElsewhere(): boolean;
  /** Cuts the runner's connections to where its commands run, as a failing network would. */
  export function cutConnections(): void;
}

declare module "shell-contract:suite/about@1.1.0" {
  export function state(key: string, value: string): void;
}
