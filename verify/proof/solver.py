"""Solvers, in a process that is killed when time is up: z3's own timeout does not always stop it."""

import atexit
import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from emu.terms.term import Term
from verify.proof.smt import Query

INSTALLED = ("z3", "bitwuzla") if find_spec("bitwuzla") else ("z3",)


@dataclass(frozen=True, slots=True)
class Answer:
    status: Literal["sat", "unsat", "unknown"]
    model: dict[Term, int] = field(default_factory=dict)
    reason: str = ""
    """Why it is unknown."""


class _Worker:
    def __init__(self) -> None:
        command = [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True)
        self.owner = os.getpid()
        # Starting up is not part of the first query's time.
        self.exchange(["z3", "", [], False], timeout=120)

    def exchange(self, request: list[object], timeout: float) -> str:
        """The reply, or nothing if the process was killed or died."""
        assert self.process.stdin and self.process.stdout
        timer = threading.Timer(min(timeout, threading.TIMEOUT_MAX), self.process.kill)
        timer.start()
        reply = ""
        try:
            with suppress(OSError):
                print(json.dumps(request), file=self.process.stdin, flush=True)
                reply = self.process.stdout.readline()
        finally:
            timer.cancel()
            timer.join()
            if not reply.endswith("\n"):
                # A late reply must never be taken for the next query's.
                self.close()
        return reply if reply.endswith("\n") else ""

    def close(self) -> None:
        if self.owner == os.getpid():
            self.process.kill()
            self.process.wait()
            for stream in (self.process.stdin, self.process.stdout):
                with suppress(OSError):
                    assert stream
                    stream.close()


_local = threading.local()


def _worker() -> _Worker:
    worker: _Worker | None = getattr(_local, "worker", None)
    if worker is None or worker.owner != os.getpid() or worker.process.poll() is not None:
        worker = _local.worker = _Worker()
        atexit.register(worker.close)
    return worker


def solve(query: Query, timeout: float, solver: str = "z3") -> Answer:
    reply = _worker().exchange([solver, query.text, list(query.observed.values()), query.has_floats], timeout)
    if not reply:
        return Answer("unknown", reason=f"{solver} gave no answer in {timeout:g} s")
    status, values = json.loads(reply)
    if status == "sat":
        return Answer("sat", dict(zip(query.observed, values, strict=True)))
    return Answer("unsat") if status == "unsat" else Answer("unknown", reason=f"{solver}: {values or status}")
