"""Builds pack.py into build/pack.wasm, with the packages of requirements.txt installed in .venv."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).resolve().parent
VENV = PROJECT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def call(*command: str | Path) -> None:
    # componentize-py finds the project's packages through VIRTUAL_ENV.
    if code := subprocess.call(command, cwd=PROJECT, env={**os.environ, "VIRTUAL_ENV": str(VENV)}):
        sys.exit(code)


def install() -> None:
    # A virtual environment does not survive a move, so its place counts too.
    wanted = os.fsencode(VENV) + b"\n" + (PROJECT / "requirements.txt").read_bytes()
    installed = VENV / "installed.txt"
    if PYTHON.exists() and installed.exists() and installed.read_bytes() == wanted:
        return
    call(sys.executable, "-m", "venv", "--clear", VENV)
    call(PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--requirement", "requirements.txt")
    installed.write_bytes(wanted)


def componentize_py(*arguments: str) -> None:
    call(PYTHON.with_name("componentize-py"), "--quiet", "--wit-path", "wit", "--world", "fixture-pack", *arguments)


if __name__ == "__main__":
    install()
    # These are for editors and type checkers. The component gets its own.
    shutil.rmtree(PROJECT / "build/bindings", ignore_errors=True)
    componentize_py("bindings", "build/bindings")
    componentize_py("componentize", "pack", "--output", "build/pack.wasm")
