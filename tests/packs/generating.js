// A pack that only chooses.

import { choose, compare, must, names, pack, pick, say } from "./sdk/index.ts";

const echoes = must("echoes", "Text comes back.", {}).scenario("texts", () => {
  while (choose(8) !== 0) compare(say("echo", [], [pick(names("text")), "single"]));
});

export const fixtures = pack("generating", [echoes]);
