// A pack of fixtures for shell-contract.

import { expect, must, pack, probe, stopped } from "./sdk/index.ts";

const deadlineEndsChildren = must("deadline-ends-children", "When a deadline ends a command, its children end too.", {
  topic: "Deadlines",
  because: "A child that survives holds ports and locks, and no one has a handle to it.",
  likely: "Only the shell is signalled.",
  fix: "Start each command in a session of its own, and signal its whole group.",
  seenIn: ["openai/codex#4337"],
}).scenario("a parent and its child", () => {
  const child = probe("child").idle();
  const parent = probe("parent").spawn(child).idle();

  stopped("deadline", parent);

  expect(child.ends());
  expect(parent.ends());
});

export const fixtures = pack("my-pack", [deadlineEndsChildren]);
