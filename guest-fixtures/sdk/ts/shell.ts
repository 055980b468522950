/**
 * Shell forms. The host writes them out in the runner's dialect.
 *
 * ```ts
 * const text = sc.token();
 * const reader = sc.probe("reader").readLine();
 * sc.run(sc.probe("writer").print(text).pipe(reader)).finish();
 * sc.expect(reader.reads(text));
 * ```
 *
 * @module
 */

import * as script from "shell-contract:suite/script@1.1.0";
import { Folder, Text, Variable } from "./data.ts";
import { Handle, kindOf, raw, unwrap } from "./handle.ts";
import type { Canned } from "./words.ts";

/** The key of the method that gives a command's index. @internal */
export const asCommand = Symbol("asCommand");

/** What a runner can be given: a probe or a command. */
export abstract class Runnable<Kind extends string = string> extends Handle<Kind> {
  abstract [asCommand](): number;

  /** `this; next` */
  andThen(next: Runnable): Command {
    return compose({ tag: "sequence", val: Uint32Array.of(commandOf(this), commandOf(next)) });
  }

  /** One command and then another, each on a line of its own. */
  thenLine(next: Runnable): Command {
    return compose({ tag: "lines", val: Uint32Array.of(commandOf(this), commandOf(next)) });
  }

  /** `this | next` */
  pipe(next: Runnable): Command {
    return compose({ tag: "pipeline", val: Uint32Array.of(commandOf(this), commandOf(next)) });
  }

  /** `this &` */
  inBackground(): Command {
    return compose({ tag: "background", val: commandOf(this) });
  }

  /** `this # comment` */
  commented(): Command {
    return compose({ tag: "commented", val: commandOf(this) });
  }

  /** Behind syntax that only the declared dialect has. */
  inDialect(): Command {
    return compose({ tag: "in-dialect", val: commandOf(this) });
  }
}

/** A piece of shell, which can be used once. */
export class Command extends Runnable<"command"> {
  [asCommand](): number {
    return this[raw];
  }
}

/** A word for `Probe.withArguments`. */
export class Argument extends Handle<"argument", script.Argument> {
  /** The text in the dialect's strongest quotes. */
  static quoted(text: Text): Argument {
    return new Argument({ tag: "quoted", val: unwrap(Text, text) });
  }

  /** The text in double quotes. */
  static doubleQuoted(text: Text): Argument {
    return new Argument({ tag: "double-quoted", val: unwrap(Text, text) });
  }

  /** The text without quotes, and with each special character escaped. */
  static escaped(text: Text): Argument {
    return new Argument({ tag: "escaped", val: unwrap(Text, text) });
  }

  /** The variable's value, expanded by the shell. */
  static expanded(variable: Variable): Argument {
    return new Argument({ tag: "expanded", val: unwrap(Variable, variable) });
  }
}

/** @internal */
export function commandOf(runnable: Runnable): number {
  if (runnable instanceof Runnable) return runnable[asCommand]();
  throw new TypeError(`expected a Probe or a Command, but got ${kindOf(runnable)}`);
}

/** @internal */
export function compose(form: script.Form): Command {
  return new Command(script.compose(form));
}

/** A fixed piece of shell, such as `set -eu` or an unclosed quote. */
export function canned(form: Canned): Command {
  return compose({ tag: "canned", val: form });
}

/** A command that changes to this folder. */
export function cd(folder: Folder): Command {
  return compose({ tag: "cd", val: unwrap(Folder, folder) });
}

/** A command that sets this variable. */
export function exportVariable(variable: Variable): Command {
  return compose({ tag: "set-variable", val: unwrap(Variable, variable) });
}
