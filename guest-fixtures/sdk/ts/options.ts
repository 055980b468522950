// JavaScript would pass over a misspelt option, and the fixture would then judge something else.

export function refuseOthers<T extends object>(options: T, known: readonly (keyof T & string)[]): void {
  const isKnown = (key: string): boolean => known.some((name) => name === key);
  if (typeof options === "object" && Object.keys(options).every(isKnown)) return;
  throw new TypeError(`expected an object with some of ${known.join(", ")}, but got ${JSON.stringify(options)}`);
}
