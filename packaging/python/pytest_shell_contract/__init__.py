"""A pytest plugin that makes one test of each rule.

    @pytest.mark.shell_contract("--python", "agent.tools:shell", "--baseline", "known.toml")
    def test_runner(shell_contract_rule):
        shell_contract_rule.check()

The marker's arguments are those of `shell-contract run`, which runs once, in pytest's root folder.
"""

from __future__ import annotations

import functools
import json
import shutil
import subprocess
import sysconfig
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

NAME = "shell_contract"
FIXTURE = "shell_contract_rule"
# The last test stands for whatever else fails a run, such as a process that was left behind.
WHOLE_RUN = "the-whole-run"
DIFFERENCES = {
    "new": "",
    "fixed": "It passes now, and the baseline lists it as failing. Run with --update-baseline.\n",
    "lost": "It passed when the baseline was written, and no longer applies.\n",
}
USAGE_ERROR = 2


def run(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    program = shutil.which("shell-contract", path=sysconfig.get_path("scripts")) or "shell-contract"
    return subprocess.run([program, "run", *arguments], cwd=folder, capture_output=True, encoding="utf-8", check=False)


@dataclass(frozen=True)
class Run:
    """One run of the suite, which begins when a test first asks for its results."""

    folder: Path
    arguments: tuple[str, ...]

    @functools.cached_property
    def finished(self) -> subprocess.CompletedProcess[str]:
        return run(self.folder, "--json", "-", *self.arguments)

    @functools.cached_property
    def results(self) -> dict[str, Any]:
        if not self.finished.stdout:
            pytest.fail(self.finished.stderr, pytrace=False)
        return {result["fixture"]: result for result in json.loads(self.finished.stdout)["results"]}

    def fails(self, result: dict[str, Any]) -> bool:
        if "baseline" in result:
            return result["baseline"]["standing"] in DIFFERENCES
        counts = result["level"] == "must" or "--strict" in self.arguments
        return bool(result["status"] == "error" or result["status"] == "fail" and counts)


def account_of(result: dict[str, Any]) -> str:
    facts = [(name, result.get(name)) for name in ("expected", "summary", "followsFrom", "fix", "rerun")]
    lines = [result["rule"], *(f"{name}: {value}" for name, value in facts if value)]
    return DIFFERENCES.get(result.get("baseline", {}).get("standing"), "") + "\n".join(lines)


@dataclass(frozen=True)
class Rule:
    run: Run
    id: str

    def check(self) -> None:
        """Passes, fails or skips the test, as the rule's result and the baseline say."""
        results, finished = self.run.results, self.run.finished
        if self.id == WHOLE_RUN:
            if finished.returncode != 0 and not any(map(self.run.fails, results.values())):
                pytest.fail(f"shell-contract exited with {finished.returncode}:\n{finished.stderr}", pytrace=False)
        elif self.id not in results:
            pytest.skip("the run ended before this rule")
        elif self.run.fails(results[self.id]):
            pytest.fail(account_of(results[self.id]), pytrace=False)
        elif results[self.id]["status"] == "fail":
            pytest.xfail(results[self.id].get("baseline", {}).get("reason") or results[self.id]["summary"])
        elif results[self.id]["status"] != "pass":
            pytest.skip(results[self.id]["summary"])


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{NAME}(*arguments): the arguments of `shell-contract run`, for {FIXTURE}")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if FIXTURE not in metafunc.fixturenames:
        return
    marker = metafunc.definition.get_closest_marker(NAME)
    suite = Run(metafunc.config.rootpath, tuple(map(str, marker.args if marker else ())))
    listed = run(suite.folder, "--list", *suite.arguments)
    if listed.returncode == USAGE_ERROR:
        pytest.fail(listed.stderr, pytrace=False)
    ids = [*listed.stdout.split(), WHOLE_RUN]
    metafunc.parametrize(FIXTURE, [Rule(suite, rule) for rule in ids], ids=ids)
