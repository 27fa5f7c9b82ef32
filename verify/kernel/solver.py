"""Solvers, in a process with hard limits: z3's own timeout does not always stop it."""

import atexit
import hashlib
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from emu.terms.term import Term
from ir.errors import InputError
from verify.kernel.deadline import seconds_left
from verify.kernel.smt import Query
from verify.settings import Limits

_COMMAND = [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))]
_START_UP_SECONDS = 120


@dataclass(frozen=True, slots=True)
class Answer:
    status: Literal["sat", "unsat", "unknown"]
    model: dict[Term, int] = field(default_factory=dict)
    reason: str = ""
    """Why it is unknown."""


class _SolverProcess:
    def __init__(self) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(_COMMAND, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True)
        self.owner = os.getpid()
        # Starting up is not part of the first query's time.
        self.exchange(["z3", Limits().memory, "", [], False, False], _START_UP_SECONDS)

    def exchange(self, request: list[object], timeout: float) -> str:
        """The reply, or nothing if the process was killed or died."""
        assert self.process.stdin and self.process.stdout
        timer = threading.Timer(min(timeout, threading.TIMEOUT_MAX), self.process.kill)
        timer.start()
        reply = ""
        try:
            with suppress(OSError, ValueError):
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


def _worker() -> _SolverProcess:
    worker: _SolverProcess | None = getattr(_local, "worker", None)
    if worker is None or worker.owner != os.getpid() or worker.process.poll() is not None:
        worker = _local.worker = _SolverProcess()
        atexit.register(worker.close)
    return worker


def solve(query: Query, limits: Limits, solver: str = "z3", expects_model: bool = False) -> Answer:
    """Whatever goes wrong with the solver, the answer is `unknown`, and the next query gets a fresh process."""
    if limits.folder:
        _save(query, Path(limits.folder), solver)
    worker, start = _worker(), time.monotonic()
    request = [solver, limits.memory, query.text, list(query.observed.values()), query.has_floats, expects_model]
    reply = worker.exchange(request, min(limits.seconds, seconds_left()))
    seconds_left()
    if not reply and time.monotonic() - start >= limits.seconds:
        return Answer("unknown", reason=f"{solver} gave no answer in {limits.seconds:g} s")
    try:
        status, values = json.loads(reply)
        if status == "sat":
            return Answer("sat", dict(zip(query.observed, values, strict=True)))
    except (ValueError, TypeError):
        status, values = "error", f"it crashed, or needed more than {limits.memory} MiB"
    if status == "error":
        worker.close()
    return Answer("unsat") if status == "unsat" else Answer("unknown", reason=f"{solver}: {values or status}")


def _save(query: Query, folder: Path, solver: str) -> None:
    """Under a name made of its text, so that processes and runs can share a folder."""
    text = f"(set-logic {'QF_BVFP' if query.has_floats else 'QF_BV'})\n{query.text}\n(check-sat)\n"
    path = folder / f"{solver}-{hashlib.sha256(text.encode()).hexdigest()[:16]}.smt2"
    draft = path.with_suffix(f".{os.getpid()}.part")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_text(text, encoding="ascii")
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot save a query here: {error.strerror}", str(folder)) from None
