// The words and records of the WIT, which says more about each. Its 64-bit integers are plain numbers here.

export type Channel = "stdout" | "stderr";
export type Signal =
  | "hangup" | "interrupt" | "quit" | "terminate" | "kill" | "broken-pipe" | "crash" | "user" | "stop" | "resume";
/** How a call stands, by the runner's account. */
export type Status = "running" | "done" | "failed" | "killed" | "timed-out" | "ended";
export type ErrorKind = "spawn" | "refused" | "unknown-job" | "job-limit" | "unsupported" | "runner";
/** The host's fixed list of awkward strings. The last four are for output only. */
export type Sample =
  | "plain" | "spaces" | "single-quote" | "double-quote" | "dollar" | "substitution" | "bang" | "operators"
  | "patterns" | "backslash" | "non-ascii" | "emoji" | "multi-line" | "prompts" | "colour" | "invalid-bytes" | "nul";
export type Shape = "lines" | "one-line" | "frames" | "three-byte" | "four-byte";
export type Planted = "ordinary" | "secret" | "dotenv";
export type Canned =
  | "exit" | "strict-mode" | "fail" | "wait" | "trace" | "close-stdout" | "set-prompt" | "unclosed-quote"
  | "unclosed-heredoc" | "missing-program" | "nul-byte";
export type Part = "line" | "bare" | "first-half" | "second-half";
export type Pace = "steady" | "flat-out";
export type Placement = "same-group" | "new-group" | "new-session" | "orphan" | "daemon";
/** Ways to start a runner. */
export type Preset =
  | "terminal" | "noisy-rc" | "rc-changes-folder" | "profile-resets-path" | "fancy-prompt" | "foreign-login-shell";
/** How a command is run, and how `stop` ends it. */
export type Way = "foreground" | "job" | "deadline" | "cancel" | "job-deadline" | "detach" | "any-stop";
export type Ending = "end-of-input" | "terminate" | "hang-up" | "kill";
/** Where to look for output. */
export type Source = "anywhere" | "stdout" | "stderr" | "spill";

/** What the runner declares. What is `undefined` is a promise that was not made. */
export interface Declarations {
  system: "linux" | "macos" | "windows";
  shell: "sh" | "bash" | "zsh" | "cmd" | "powershell" | "none";
  product: boolean;
  timeout: "kills" | "detaches" | "none";
  timeoutScope: "call" | "session" | "fixed";
  timeoutStepMs: number;
  cancel: boolean;
  jobs: boolean;
  waitJob: boolean;
  listJobs: boolean;
  killAll: boolean;
  input: boolean;
  interrupt: boolean;
  jobTimeout: boolean;
  incrementalReads: boolean;
  cwdPerCall: boolean;
  envPerSession: boolean;
  envPerCall: "none" | "merge" | "replace";
  parallel: boolean;
  killGraceMs: number;
  stdinOpen: boolean;
  jobsOutliveSession: boolean;
  killsAtOutputLimit: boolean;
  streams?: "separate" | "merged" | "ordered";
  tty?: "never" | "always" | "on-request";
  inheritsEnv?: boolean;
  keepsCwd?: boolean;
  keepsEnv?: boolean;
  confined: boolean;
  maxJobs?: number;
  outputLimitBytes?: number;
  outputLimitChars?: number;
  outputLimitLines?: number;
  truncation?: "head" | "tail" | "both";
  spillLimitBytes?: number;
  ampersandSurvives?: boolean;
  killsEscapees: boolean;
  crashSafe: boolean;
  acp: boolean;
}

/** What a probe found when it started. */
export interface Facts {
  stdinTerminal: boolean;
  stdoutTerminal: boolean;
  stderrTerminal: boolean;
  /** Rows times columns of the terminal on stdout. */
  terminalCells: number;
  sharesRunnerStdin: boolean;
  ignoredSignals: Signal[];
  blockedSignals: Signal[];
  /** Open descriptors above 2. */
  extraDescriptors: number;
  runtimeVariables: string[];
}

/** A reply, without its text. */
export interface Answer {
  error?: ErrorKind;
  status?: Status;
  exitCode?: number;
  signalled: boolean;
  elapsedMs: number;
  /** The deadline that the runner was given. */
  timeoutMs?: number;
}

/** The runner's own processes and temp folder. */
export interface Census {
  peakMemoryBytes: number;
  descriptors: number;
  zombies: number;
  wrappers: number;
  tempFiles: number;
  readableTempFiles: number;
  largestTempFileBytes: number;
}

export interface Size {
  bytes: number;
  chars: number;
  lines: number;
  /** Replacement characters and lone surrogates. */
  damagedChars: number;
  /** Visible characters that no probe printed, such as a notice. */
  foreignChars: number;
  truncated?: boolean;
  totalBytes?: number;
  droppedBytes?: number;
  spilled: boolean;
}

/** How much of a flood is there. A unit is 64 bytes, or one wide character. */
export interface Remains {
  unitsPrinted: number;
  unitsKept: number;
  unitsMisplaced: number;
  hasFirst: boolean;
  hasLast: boolean;
}
