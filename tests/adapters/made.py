"""Classes, factories and frameworks' tools. Each runs a tool that conforms."""

import os
import sys

sys.path.insert(0, os.path.join(os.path.dirname(__file__), "../../host/templates/python"))
from tool import shell  # noqa: E402


def note(event):
    with open(os.environ["EVENTS"], "a") as events:
        events.write(f"{event}\n")


class Workspace:
    def __init__(self, root):
        self.root = os.path.abspath(root)
        note(f"made {self.root}")

    def execute(self, command, timeout=30.0):
        return shell(command, timeout, self.root)

    def close(self):
        note(f"closed {self.root}")


class AlwaysSucceeds(Workspace):
    def execute(self, command, timeout=30.0):
        return {**super().execute(command, timeout), "exit_code": 0}


class Entered(Workspace):
    async def __aenter__(self):
        self.run = self.execute
        return self

    async def __aexit__(self, *_):
        self.close()


async def connect(address):
    return Entered(".")


def langchain_tool():
    from langchain_core.tools import tool

    @tool
    def terminal(command: str, timeout: float = 30) -> dict:
        """Runs a command."""
        return shell(command, timeout)

    return terminal


def pydantic_tool():
    from pydantic_ai import RunContext, Tool

    def terminal(context: RunContext, command: str, timeout: float = 30) -> dict:
        return shell(command, timeout)

    return Tool(terminal)
