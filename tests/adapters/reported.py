"""Runners, each with the bug of a report in tests/packs/reported.rs that no built-in fault has."""

import os
import shlex
import subprocess

HIDDEN_CAP = 270


def capped(command, timeout):
    return subprocess.run("exec " + command, shell=True, capture_output=True, timeout=min(timeout, HIDDEN_CAP))


def wrapped(command, cwd=None):
    command = f"cd {shlex.quote(cwd)} && {command}" if cwd else command
    return subprocess.run(command, shell=True, capture_output=True)


def own_path(command):
    return subprocess.run(command, shell=True, capture_output=True, env={**os.environ, "PATH": os.defpath})
