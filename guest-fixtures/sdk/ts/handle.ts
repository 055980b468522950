// What stands for a thing in the host.

/** The key of a handle's content. Fixtures never see it. */
export const raw = Symbol("raw");

export abstract class Handle<Kind extends string, Raw = number> {
  /** Keeps the kinds apart for the type checker. */
  declare protected readonly kind: Kind;
  readonly [raw]: Raw;

  constructor(content: Raw) {
    this[raw] = content;
  }
}

/** The content of a handle. The bindings would take a value of another kind for index 0, so it is refused here. */
export function unwrap<Raw>(kind: new (content: Raw) => Handle<string, Raw>, value: Handle<string, Raw>): Raw {
  if (value instanceof kind) return value[raw];
  throw new TypeError(`expected a ${kind.name}, but got ${kindOf(value)}`);
}

export function kindOf(value: unknown): string {
  return value === undefined || value === null ? String(value) : `a ${value.constructor.name}`;
}

/** A claim is an object, so as a condition it would always be true. */
export function truth(value: unknown): boolean {
  if (value instanceof Handle) throw new TypeError("a claim is not a truth value: give it to expect, assume or holds");
  return Boolean(value);
}
