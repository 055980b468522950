/**
 * The TypeScript and JavaScript SDK for shell-contract fixtures. It exports all that its modules hold.
 *
 * A scenario arranges probes, provokes the runner, and states what it expects. A call that settles the case does not
 * return, so there are no errors to handle, nothing to await and nothing to release.
 *
 * @module
 */

export { keepWaiting, linger, log } from "shell-contract:suite/events@1.1.0";
export { runnerDeclares } from "shell-contract:suite/figures@1.1.0";
export { advise } from "shell-contract:suite/findings@1.1.0";
export { cutConnections, isElsewhere } from "shell-contract:suite/sites@1.1.0";
export { breakTemp, endRunner, usePreset } from "shell-contract:suite/runner@1.1.0";
export * from "./call.ts";
export * from "./data.ts";
export * from "./generate.ts";
export * from "./judge.ts";
export * from "./probe.ts";
export * from "./rule.ts";
export { Argument, canned, cd, type Command, exportVariable, type Runnable } from "./shell.ts";
export type * from "./words.ts";
