"""Imports a runner once, and forks the suite's runners from that: `forks.py SHIM [ARGUMENT...]`. It needs Linux.

A fork has the same processes as a runner that is started anew: a warden, its child, and for `--python` that one's shim.
"""

from __future__ import annotations

import contextlib
import fcntl
import gc
import importlib
import json
import os
import signal
import sys
import tempfile
import termios
from collections.abc import Iterator
from pathlib import Path, PurePath
from types import ModuleType
from typing import Any, NoReturn

from shell_contract import Json, is_safe_to_fork, serve, take_stdio

# What the suite changes to try a runner on another machine.
OF_THE_MACHINE = {"HOME", "PATH", "SHELL"}
PR_SET_CHILD_SUBREAPER = 36


@contextlib.contextmanager
def variables_read() -> Iterator[set[str]]:
    """The names of the variables that are read meanwhile. Copying the environment reads them all."""
    read: set[str] = set()
    environ: Any = type(os.environ)
    usual = environ.__getitem__

    def noting(self: object, name: str) -> object:
        read.add(name)
        return usual(self, name)

    environ.__getitem__ = noting
    try:
        yield read
    finally:
        environ.__getitem__ = usual


def own_things() -> set[str]:
    """The descriptors and files that a fork would share with the others, or lack."""
    descriptors = {os.path.realpath(entry.path) for entry in os.scandir("/proc/self/fd")}
    files = {str(path) for name in ("HOME", "TMPDIR") for path in Path(os.environ[name]).iterdir()}
    return (descriptors | files) - {"/dev/null", "/dev/urandom"}


def has_chosen_a_path(package: str) -> bool:
    """Whether the user's own code has settled on a place for its files, in which forks would meet."""
    modules = [module for name, module in sys.modules.items() if name.split(".")[0] == package]
    values = [value for module in modules for name, value in vars(module).items() if not name.startswith("__")]
    objects = [value for value in values if package in (type(value).__module__.split(".")[0], module_of(value))]
    values += [value for it in objects for name, value in getattr(it, "__dict__", {}).items() if name != "__module__"]
    places = (os.environ["HOME"], os.environ["TMPDIR"], "/tmp/", "/var/tmp/")
    return any(str(value).startswith(places) for value in values if isinstance(value, (str, PurePath)))


def module_of(value: object) -> str:
    return value.__module__.split(".")[0] if isinstance(value, type) else ""


def opened(path: str, inode: int, flags: int) -> int:
    """One of the host's pipes. In a sandbox with process ids of its own, the path would name another's."""
    if os.stat(path).st_ino != inode:
        raise OSError(f"{path} is not the suite's")
    return os.open(path, flags)


def become_warden(order: Json, shim: ModuleType, prctl: Any) -> NoReturn:
    os.setsid()
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    terminal = os.open(order["terminal"], os.O_RDWR) if order["terminal"] else None
    if terminal is not None:
        fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
        os.set_inheritable(terminal, True)
    runner = os.fork()
    # Both do this, so that it is so before either goes on.
    with contextlib.suppress(OSError):
        os.setpgid(runner, 0)
    if runner:
        os.execv(order["warden"][0], [*order["warden"], str(runner)])
    if terminal is not None:
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTTOU})
        os.tcsetpgrp(terminal, os.getpgrp())
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTTOU})
        os.close(terminal)
    become_runner(order, shim)


def become_runner(order: Json, shim: ModuleType) -> NoReturn:
    if order["cwd"]:
        os.chdir(order["cwd"])
    if order["bridge"]:
        (requests, to_shim), (from_shim, replies) = os.pipe(), os.pipe()
        if pid := os.fork():
            os.set_inheritable(to_shim, True)
            os.set_inheritable(from_shim, True)
            started = {order["startedShim"]: f"{pid} {from_shim} {to_shim}"}
            os.execve(order["bridge"][0], order["bridge"], {**order["env"], **started})
        os.dup2(requests, 0)
        os.dup2(replies, 1)
        for descriptor in (requests, to_shim, from_shim, replies):
            os.close(descriptor)
    os.environ.update({name: order["env"][name] for name in order["changed"]})
    tempfile.tempdir = None
    serve(shim.describe, getattr(shim, "prepare", lambda _: None))
    sys.exit()


def main() -> None:
    del sys.argv[0]
    orders, answers = take_stdio()
    shim = importlib.import_module(Path(sys.argv[0]).stem)
    prctl = importlib.import_module("ctypes").CDLL(None).prctl
    options, before = json.loads(orders.readline()), own_things()
    with variables_read() as read:
        package = shim.preload() if hasattr(shim, "preload") else shim.describe(options) and ""

    def answer(value: object) -> None:
        answers.write(json.dumps(value).encode() + b"\n")
        answers.flush()

    if not is_safe_to_fork() or own_things() - before or has_chosen_a_path(package):
        os._exit(0)
    sys.stdout.flush()
    # Each fork's collector would otherwise walk all that was imported, and so copy its pages.
    gc.freeze()
    answer({"readsMachine": bool(read & OF_THE_MACHINE)})
    for line in orders:
        order = json.loads(line)
        stdio = [
            opened(path, inode, os.O_WRONLY if n else os.O_RDONLY) for n, (path, inode) in enumerate(order["stdio"])
        ]
        warden = os.fork()
        for number, descriptor in enumerate(stdio):
            if not warden:
                os.dup2(descriptor, number)
            os.close(descriptor)
        if not warden:
            orders.close()
            answers.close()
            become_warden(order, shim, prctl)
        answer(warden)
    # Until now no warden was reaped, so that its pid, which names its session, could not become another's.
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    os._exit(0)


if __name__ == "__main__":
    main()
