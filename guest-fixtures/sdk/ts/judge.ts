/**
 * Expecting, assuming, and the other ways for a case to end.
 *
 * ```ts
 * const text = sc.token();
 * const printed = sc.run(sc.probe("writer").print(text));
 * sc.assume(printed.returns());
 * sc.advise("Output is read twice.", "Keep one reader for each pipe.");
 * printed.check("stray-output", printed.find(text).length < 2, "the text comes once", "it came again");
 * ```
 *
 * @module
 */

import * as events from "shell-contract:suite/events@1.1.0";
import * as findings from "shell-contract:suite/findings@1.1.0";
import { Handle, truth, unwrap } from "./handle.ts";

/** Something that the host can check. It does nothing until it is given to `expect`, `assume` or `holds`. */
export class Claim extends Handle<"claim", events.Claim> {}

/** Fails the rule unless the claim is true. */
export function expect(claim: Claim): void {
  events.expect(unwrap(Claim, claim));
}

/** A step on the way. If it is false the rule is not judged, and the finding goes to the rule that owns its kind. */
export function assume(claim: Claim): void {
  events.assume(unwrap(Claim, claim));
}

/** Whether the claim is true. It settles nothing. */
export function holds(claim: Claim): boolean {
  return events.holds(unwrap(Claim, claim));
}

/** Fails the rule unless something that the fixture has worked out itself is true. */
export function check(isRight: boolean, expected: string, observed: string): void {
  events.conclude(truth(isRight) ? { tag: "held" } : { tag: "wrong", val: { expected, observed } });
}

/** Like `check`, for what a race decides: it fails the rule only if it happens again on a fresh runner. */
export function checkRace(isRight: boolean, expected: string, observed: string): void {
  events.conclude(truth(isRight) ? { tag: "held" } : { tag: "late", val: { expected, observed } });
}

/** Says that the next checks need no step of their own in a repro, because the claims show the same. */
export function shownByClaims(): void {
  findings.shownBy("implied", undefined, undefined);
}

/** Like `check`, for what may take a moment. `look` returns what is wrong, or nothing once all is well. */
export function eventually(expected: string, look: () => string | undefined): void {
  for (let observed = look(); observed !== undefined; observed = look()) {
    if (!events.keepWaiting()) end({ tag: "late", val: { expected, observed } });
  }
  events.conclude({ tag: "held" });
}

/** Ends the case as `unsupported`, with this reason, unless the scenario applies to the runner. */
export function onlyIf(applies: boolean, otherwise: string): asserts applies {
  if (!truth(applies)) unsupported(otherwise);
}

/** The value of a promise, or `unsupported` if the runner did not make it. */
export function promised<T>(promise: T | undefined, key: string): T {
  return promise ?? unsupported(`the runner does not promise ${key}`);
}

/** Ends the case because it does not apply to this runner. */
export function unsupported(why: string): never {
  end({ tag: "unsupported", val: why });
}

/** The rule has no meaning on this system. */
export function skip(why: string): never {
  end({ tag: "skip", val: why });
}

/** The set-up did not hold. */
export function unmet(why: string): never {
  end({ tag: "unmet", val: why });
}

/** From here on, the runner's death fails the rule. */
export function runnerSurvives(): Claim {
  return new Claim({ tag: "runner-survives" });
}

/** Nothing of the case has reached the runner's own terminal. */
export function terminalUntouched(): Claim {
  return new Claim({ tag: "terminal-untouched" });
}

function end(verdict: events.Verdict): never {
  events.conclude(verdict);
  throw new Error("the host ends the case");
}
