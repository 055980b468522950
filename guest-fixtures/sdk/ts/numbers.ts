// The host's 64-bit integers arrive as bigints. Fixtures get plain numbers.

/** A record as the host gives it. */
export type Wide<T> = { [K in keyof T]: T[K] extends number | undefined ? T[K] | bigint : T[K] };

export function narrow<T>(record: Wide<T>): T {
  const fields = Object.entries(record).map(([key, value]) => [key, typeof value === "bigint" ? Number(value) : value]);
  return Object.fromEntries(fields) as T;
}
