"""Solvers, in a process with hard limits: z3's own timeout does not always stop it."""

import atexit
import errno
import hashlib
import json
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal
from weakref import WeakSet

from emu.terms.term import Term
from ir.errors import InputError
from verify.kernel.deadline import cut_short, seconds_left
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
        pipe, (theirs, ours) = subprocess.PIPE, os.pipe()
        self.lifeline = open(ours, "wb", buffering=0)  # noqa: SIM115
        with open(theirs, "rb", buffering=0):
            self.process = subprocess.Popen(
                [*_COMMAND, str(theirs)],
                stdin=pipe,
                stdout=pipe,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs],
                text=True,
            )
        _all.add(self)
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
        with suppress(OSError), self.process:
            self.process.kill()
        self.lifeline.close()


_all: WeakSet[_SolverProcess] = WeakSet()
_idle: list[_SolverProcess] = []
"""A query borrows one, so there are never more than there have been queries at once."""


def _borrow() -> _SolverProcess:
    with suppress(IndexError):
        while (worker := _idle.pop()).process.poll() is not None:
            worker.close()
        return worker
    return _SolverProcess()


@atexit.register
def close_solvers() -> None:
    while _idle:
        _idle.pop().close()


def _disown() -> None:
    """A forked process must neither talk to its parent's solvers nor keep them alive."""
    for worker in _all:
        worker.lifeline.close()
        worker.process.returncode = 0
    _idle.clear()


os.register_at_fork(after_in_child=_disown)


def solve(query: Query, limits: Limits, solver: str = "z3", expects_model: bool = False) -> Answer:
    """Whatever goes wrong with the solver, the answer is `unknown`, and the next query gets a fresh process."""
    if limits.folder:
        _save(query, Path(limits.folder), solver)
    request = [solver, limits.memory, query.text, list(query.observed.values()), query.has_floats, expects_model]
    seconds_left()
    worker, start = _borrow(), time.monotonic()
    reply = worker.exchange(request, min(limits.seconds, seconds_left(raises=False)))
    try:
        status, values = json.loads(reply)
        model = dict(zip(query.observed, values, strict=True)) if status == "sat" else {}
    except (ValueError, TypeError):
        status, values = "crash", f"it crashed, or needed more than {limits.memory} MiB"
    if status in ("error", "crash"):
        worker.close()
    else:
        _idle.append(worker)
    seconds_left()
    if status in ("sat", "unsat"):
        return Answer(status, model)
    if not reply and time.monotonic() - start >= limits.seconds:
        cut_short()
        return Answer("unknown", reason=f"{solver} gave no answer in {limits.seconds:g} s")
    # A solver that reaches the limit on memory says so, or aborts.
    cut_short(by_fault=status == "crash" and worker.process.returncode != -signal.SIGABRT)
    return Answer("unknown", reason=f"{solver}: {values or status}")


@cache
def _warn_once(message: str) -> None:
    logging.getLogger("wavecheck").warning(message)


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
        problem = InputError(f"cannot save a query here: {error.strerror}", str(folder))
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise problem from None
        # The verdict is worth more than its queries.
        _warn_once(f"note: {problem}")
