"""A pack of fixtures for shell-contract."""

from shell_contract import Pack, Way, expect, probe, stopped

pack = Pack("my-pack")

deadline_ends_children = pack.must(
    "deadline-ends-children",
    "When a deadline ends a command, its children end too.",
    topic="Deadlines",
    because="A child that survives holds ports and locks, and no one has a handle to it.",
    likely="Only the shell is signalled.",
    fix="Start each command in a session of its own, and signal its whole group.",
    seen_in=["openai/codex#4337"],
)


@deadline_ends_children.scenario("a parent and its child")
def parent_and_child() -> None:
    child = probe("child").idle()
    parent = probe("parent").spawn(child).idle()

    stopped(Way.DEADLINE, parent)

    expect(child.ends())
    expect(parent.ends())


Fixtures = pack.exported()
