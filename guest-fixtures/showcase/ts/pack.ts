// A process tree, a deadline and a terminal. The folders beside this one say the same in other languages.

import { check, declared, expect, must, onlyIf, pack, probe, promised, skip, stopped, token } from "./sdk/index.ts";
import type { Signal } from "./sdk/index.ts";

const deadlineEndsTerminalTree = must(
  "deadline-ends-terminal-tree",
  "A deadline ends a whole tree on a terminal, and keeps what it printed.",
  {
    topic: "Deadlines",
    because: "Dev servers ask for a terminal, and their workers outlive its closing.",
    likely: "The runner signals only the shell, and counts on the hang-up to end the rest.",
    fix: "Signal the whole group, follow up with SIGKILL, and read the terminal before closing it.",
    seenIn: ["openai/codex#4337"],
  },
)
  .scenario("it ignores a hang-up", () => treeEnds(["hangup"]))
  .scenario("it ignores every polite signal", () => treeEnds(["hangup", "interrupt", "terminate"]));

function treeEnds(ignored: Signal[]): void {
  const runner = declared();
  if (runner.system === "windows") skip("Windows has no hang-up to ignore");
  const tty = promised(runner.tty, "whether commands see a terminal");
  onlyIf(tty !== "never", "the runner gives no command a terminal");

  const greeting = token();
  const grandchild = probe("grandchild").ignore(...ignored).print(greeting).idle();
  const child = probe("child").ignore(...ignored).spawn(grandchild).idle();
  const parent = probe("parent").spawn(child).idle();

  const call = stopped("deadline", parent, { tty: tty === "on-request" });

  check(grandchild.facts().stdoutTerminal, "the grandchild's stdout is a terminal", "it was not");
  expect(grandchild.ends());
  expect(child.ends());
  expect(parent.ends());
  expect(call.shows(greeting));
}

export const fixtures = pack("showcase", [deadlineEndsTerminalTree]);
