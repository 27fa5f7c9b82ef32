"""The processes that a command has started."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="looks for processes in /proc")


def group(leader: int) -> dict[int, bytes]:
    """The command line of each process of the group that still runs."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getpgid(int(folder.name)) == leader and (command := (folder / "cmdline").read_bytes()):
                found[int(folder.name)] = command
    return found


def solvers(leader: int) -> list[int]:
    return [pid for pid, command in group(leader).items() if b"worker.py" in command]


def wait_until(condition, seconds: float = 60) -> bool:
    return any(condition() or time.sleep(0.05) for _ in range(int(20 * seconds)))


@contextmanager
def started(command: list[str]) -> Iterator[subprocess.Popen]:
    """In a group of its own, as from a terminal. Whatever is left of that is killed at the end."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        try:
            yield child
        finally:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
