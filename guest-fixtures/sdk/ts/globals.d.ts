// What a pack has beside the language itself. There is no Node and no browser.

/** What it prints shows under `--trace`. */
declare const console: Record<"debug" | "error" | "info" | "log" | "warn", (...values: unknown[]) => void>;
