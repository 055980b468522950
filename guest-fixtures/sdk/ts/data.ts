// Texts, floods, variables and folders. The host makes every byte of them.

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
  static missing(): Folder {
    return at({ tag: "missing" });
  }

  static file(): Folder {
    return at({ tag: "file" });
  }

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

  relative(): Folder {
    return at({ tag: "relative", val: this[raw] });
  }

  throughWorkspace(): Folder {
    return at({ tag: "through-workspace", val: this[raw] });
  }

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

export function filler(bytes: number, { multiLine = false }: { multiLine?: boolean } = {}): Text {
  return new Text(scratch.newFiller(bytes, multiLine));
}

export function flood(shape: Shape, bytes: number): Flood {
  return new Flood(scratch.newFlood(shape, BigInt(bytes)));
}

export function variable(value: Sample = "plain"): Variable {
  return new Variable(scratch.newVariable(value));
}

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
