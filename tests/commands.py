"""Run `wavecheck` as a user would."""

import json
import shlex
import subprocess
import sys

from click.testing import CliRunner, Result

from verify.cli import main

COMMAND = [sys.executable, "-m", "verify"]


def wavecheck(arguments: str, *more: str) -> Result:
    """In this process, which is much quicker."""
    result = CliRunner().invoke(main, [*shlex.split(arguments), *more], catch_exceptions=False)
    assert "internal error" not in result.output
    return result


def process(arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
    """In a process of its own, for what needs real streams."""
    done = subprocess.run([*COMMAND, *shlex.split(arguments)], input=stdin, capture_output=True, text=True, check=False)
    assert "Traceback" not in done.stderr
    return done


def records(stdout: str) -> list[dict]:
    """Every line must be strict JSON."""

    def refuse(constant: str) -> None:
        raise AssertionError(f"{constant} is not JSON")

    return [json.loads(line, parse_constant=refuse) for line in stdout.splitlines()]
