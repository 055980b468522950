/**
 * Rules, their scenarios, and the pack that exports them.
 *
 * ```ts
 * import * as sc from "./sdk/index.ts";
 *
 * const details = { owns: ["wrong-status"], buildsOn: ["exit-code"] };
 * const rule = sc.must("code-kept", "A command's exit code is reported.", details).scenario("exit 3", () => {
 *   sc.expect(sc.run(sc.probe("failing").exit(3)).exits(3));
 * });
 *
 * const about = { version: "1.0.0", authors: ["The example project"], license: "MIT" };
 * export const fixtures = sc.pack("example", [rule], about);
 * ```
 *
 * @module
 */

import { state } from "shell-contract:suite/about@1.1.0";
import * as findings from "shell-contract:suite/findings@1.1.0";
import { raw } from "./handle.ts";
import { refuseOthers } from "./options.ts";
import type { Way } from "./words.ts";

/** What a report says about a rule. */
export interface Details {
  /** The heading that it is listed under. */
  topic?: string;
  /** Why the rule matters. */
  because?: string;
  /** The usual cause of a failure. */
  likely?: string;
  /** The usual remedy. */
  fix?: string;
  /** Public reports, as `owner/repo#number`. */
  seenIn?: readonly string[];
  /** Rules, of this pack or built in, whose failure would explain a failure of this one. */
  buildsOn?: readonly string[];
  /**
   * Kinds of finding that this rule is about, such as `"survivor deadline"`. If a step of another rule goes wrong in
   * such a way, that rule is blocked, and the finding is this one's.
   */
  owns?: readonly string[];
  /** Raise it whenever the rule changes what it accepts. */
  revision?: number;
}

/** What a pack says about itself. */
export interface About {
  /** The pack's own version. */
  version?: string;
  /** Who wrote it. */
  authors?: readonly string[];
  /** Its licence, such as `"MIT"`. */
  license?: string;
  /** Where to find its source. */
  homepage?: string;
}

interface Scenario {
  name: string;
  rounds: number;
  body: (round: number) => unknown;
}

interface Fixture extends Required<Omit<Details, "because" | "seenIn">> {
  id: string;
  level: "must" | "should";
  rule: string;
  reason: string;
  sources: readonly string[];
  scenarios: Scenario[];
}

/** What the host calls. */
export interface Fixtures {
  describe(): { name: string; fixtures: Fixture[] };
  run(fixture: number, scenario: number, round: number): void;
}

const HOW: Record<Way, string> = {
  foreground: "in the foreground",
  job: "as a job",
  deadline: "at a deadline",
  cancel: "on a cancel",
  "job-deadline": "at a job's deadline",
  detach: "detached at a deadline",
  "any-stop": "at a deadline (failing that, a cancel or a kill)",
};

/** One rule, and the scenarios that try it. */
export class Rule {
  readonly [raw]: Fixture;

  constructor(id: string, rule: string, level: Fixture["level"], details: Details) {
    refuseOthers(details, ["topic", "because", "likely", "fix", "seenIn", "buildsOn", "owns", "revision"]);
    const { topic = "", because = "", likely = "", fix = "", seenIn = [], buildsOn = [], revision = 1 } = details;
    const words = { topic, rule, reason: because, likely, fix };
    this[raw] = { id, revision, level, ...words, sources: seenIn, buildsOn, owns: details.owns ?? [], scenarios: [] };
  }

  /** Adds a scenario: one way to provoke the rule. */
  scenario(name: string, body: () => void): this {
    return this.race(name, 1, body);
  }

  /** A scenario for a race that cannot be forced. The body is given the round, from 0. */
  race(name: string, rounds: number, body: (round: number) => void): this {
    this[raw].scenarios.push({ name, rounds, body });
    return this;
  }

  /** A scenario for each named value. */
  each<T>(values: Record<string, T>, body: (value: T) => void): this {
    for (const [name, value] of Object.entries(values)) this.scenario(name, () => body(value));
    return this;
  }

  /** A scenario for each way to run or stop a command. The name may be empty. */
  ways(name: string, ways: readonly Way[], body: (way: Way) => void): this {
    for (const way of ways) this.scenario(name ? `${name}, ${HOW[way]}` : HOW[way], () => body(way));
    return this;
  }
}

/** A rule that is wrong to break in every runner that it applies to. */
export function must(id: string, rule: string, details: Details = {}): Rule {
  return new Rule(id, rule, "must", details);
}

/** Good practice. */
export function should(id: string, rule: string, details: Details = {}): Rule {
  return new Rule(id, rule, "should", details);
}

/** A pack of rules. The main module exports it: `export const fixtures = pack(...)`. */
export function pack(name: string, rules: readonly Rule[], about: About = {}): Fixtures {
  refuseOthers(about, ["version", "authors", "license", "homepage"]);
  const fixtures = rules.map((rule) => rule[raw]);
  return {
    describe() {
      for (const key of ["version", "license", "homepage"] as const) state(key, about[key] ?? "");
      for (const author of [about.authors ?? []].flat()) state("author", author);
      for (const { id, owns } of fixtures) for (const kind of owns) findings.owns(id, kind);
      return { name, fixtures };
    },
    run(fixture: number, scenario: number, round: number): void {
      const { body } = fixtures[fixture].scenarios[scenario];
      // What follows an `await` would never run, and the case would pass without it.
      if (body(round) instanceof Promise) throw new TypeError("a scenario cannot be async: the host does the waiting");
    },
  };
}
