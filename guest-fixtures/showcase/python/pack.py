"""A process tree, a deadline and a terminal. The folders beside this one say the same in other languages."""

import shell_contract as sc
from shell_contract import Signal, System, Tty, Way, expect, probe

pack = sc.Pack("showcase")

deadline_ends_terminal_tree = pack.must(
    "deadline-ends-terminal-tree",
    "A deadline ends a whole tree on a terminal, and keeps what it printed.",
    topic="Deadlines",
    because="Dev servers ask for a terminal, and their workers outlive its closing.",
    likely="The runner signals only the shell, and counts on the hang-up to end the rest.",
    fix="Signal the whole group, follow up with SIGKILL, and read the terminal before closing it.",
    seen_in=["openai/codex#4337"],
)


@deadline_ends_terminal_tree.each(
    {
        "it ignores a hang-up": [Signal.HANGUP],
        "it ignores every polite signal": [Signal.HANGUP, Signal.INTERRUPT, Signal.TERMINATE],
    }
)
def tree_ends(ignored: list[Signal]) -> None:
    runner = sc.declared()
    if runner.system == System.WINDOWS:
        sc.skip("Windows has no hang-up to ignore")
    tty = sc.promised(runner.tty, "whether commands see a terminal")
    sc.only_if(tty != Tty.NEVER, "the runner gives no command a terminal")

    greeting = sc.token()
    grandchild = probe("grandchild").ignore(*ignored).print(greeting).idle()
    child = probe("child").ignore(*ignored).spawn(grandchild).idle()
    parent = probe("parent").spawn(child).idle()

    call = sc.stopped(Way.DEADLINE, parent, tty=tty == Tty.ON_REQUEST)

    sc.check(grandchild.facts().stdout_terminal, "the grandchild's stdout is a terminal", "it was not")
    expect(grandchild.ends())
    expect(child.ends())
    expect(parent.ends())
    expect(call.shows(greeting))


Fixtures = pack.exported()
