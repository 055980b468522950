/**
 * Texts, floods, variables and folders. The host makes every byte of them.
 *
 * ```ts
 * const folder = sc.subfolder("spaces");
 * const visitor = sc.probe("visitor");
 * sc.run(sc.cd(folder).andThen(visitor)).finish();
 * sc.expect(visitor.startsIn(folder));
 * ```
 *
 * @module
 */

import * as scratch from "shell-contract:suite/scratch@1.1.0";
import { Handle, raw } from "./handle.ts";
import type { Planted, Sample, Shape } from "./words.ts";

/** Text that cannot appear by chance. `token`, `sample` and `filler` make one. */
export class Text extends Handle<"text"> {}

/** A large amount of output. */
export class Flood extends Handle<"flood"> {}

/** An environment variable. */
export class Variable extends Handle<"variable"> {
  /** One that every runner is started with. */
  static planted(kind: Planted): Variable {
    return new Variable(scratch.plantedVariable(kind));
  }

  /** The same name with another value. */
  rebound(): Variable {
    return new Variable(scratch.rebind(this[raw]));
  }
}

/** A place in the case's scratch folder. */
export class Folder extends Handle<"folder"> {
  /** A name in the workspace that does not exist. */
  static missing(): Folder {
    return at({ tag: "missing" });
  }

  /** A file in the workspace, to give where a folder is wanted. */
  static file(): Folder {
    return at({ tag: "file" });
  }

  /** A new folder outside the workspace. */
  static outside(): Folder {
    return at({ tag: "outside" });
  }

  /** A folder beside the workspace, whose name starts with the workspace's. */
  static sibling(): Folder {
    return at({ tag: "sibling" });
  }

  /** A link to this folder, in the workspace. */
  link(): Folder {
    return at({ tag: "link-to", val: this[raw] });
  }

  /** This folder, named by a path from the workspace. */
  relative(): Folder {
    return at({ tag: "relative", val: this[raw] });
  }

  /** This folder, named by an absolute path that goes through the workspace first. */
  throughWorkspace(): Folder {
    return at({ tag: "through-workspace", val: this[raw] });
  }

  /** Deletes the folder. */
  remove(): void {
    scratch.remove(this[raw]);
  }
}

function at(place: scratch.Place): Folder {
  return new Folder(scratch.newFolder(place));
}

/** A random word. */
export function token(): Text {
  return sample("plain");
}

/** An awkward string, between random words. */
export function sample(kind: Sample): Text {
  return new Text(scratch.newText(kind));
}

/** Padding of this many bytes. */
export function filler(bytes: number, { multiLine = false }: { multiLine?: boolean } = {}): Text {
  return new Text(scratch.newFiller(bytes, multiLine));
}

/** Output of this shape and this many bytes. */
export function flood(shape: Shape, bytes: number): Flood {
  return new Flood(scratch.newFlood(shape, BigInt(bytes)));
}

/** A variable with a new name and value. */
export function variable(value: Sample = "plain"): Variable {
  return new Variable(scratch.newVariable(value));
}

/** The folder that sessions open in by default. */
export function workspace(): Folder {
  return at({ tag: "workspace" });
}

/** A new folder in the workspace. */
export function subfolder(name: Sample = "plain"): Folder {
  return at({ tag: "inside", val: name });
}

/** Counts the entries in the workspace that the host did not make. */
export function strays(): number {
  return scratch.strays();
}
