"""Workers on this machine, which stop when the command does."""

import multiprocessing
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any


class WorkerDiedError(Exception):
    pass


Reply = tuple[Any, BaseException | None]
"""A result, or what was raised."""


def _serve(work: Callable[[Any], Any], connection: Connection, parents_end: Connection) -> None:
    """Stops as on Ctrl-C, which also ends its solver, but only when the parent says so."""
    parents_end.close()
    with suppress(EOFError, OSError, KeyboardInterrupt):
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
        while True:
            item = connection.recv()
            reply: Reply
            try:
                reply = (work(item), None)
            except Exception as error:
                reply = (None, error)
            connection.send(reply)
    os._exit(0)


class _Worker:
    def __init__(self, work: Callable[[Any], Any]) -> None:
        self.connection, theirs = multiprocessing.Pipe()
        self.process = multiprocessing.Process(target=_serve, args=(work, theirs, self.connection))
        # Until the worker has set its handlers, Ctrl-C would give a traceback.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            self.process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        theirs.close()

    def end(self) -> str:
        """Wait for it, and say how it ended."""
        self.process.join(2)
        self.process.kill()
        self.process.join()
        self.connection.close()
        code = self.process.exitcode or 0
        how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        return f"the process that worked on this died ({how}){'; out of memory?' * (code == -signal.SIGKILL)}"


class Processes:
    """Each has one item at a time, so that it is known which was lost if it dies."""

    def __init__(self, work: Callable[[Any], Any], jobs: int) -> None:
        self.work = work
        self.size = jobs
        self.idle: list[_Worker] = []
        self.busy: dict[Connection, tuple[_Worker, int]] = {}

    def start(self, position: int, item: object) -> None:
        worker = self.idle.pop() if self.idle else _Worker(self.work)
        if not worker.process.is_alive():
            worker.end()
            worker = _Worker(self.work)
        self.busy[worker.connection] = (worker, position)
        with suppress(OSError):
            worker.connection.send(item)

    def connections(self) -> list[Connection]:
        return list(self.busy)

    def collect(self, connection: Connection) -> tuple[int, Reply]:
        worker, position = self.busy[connection]
        try:
            reply: Reply = connection.recv()
            self.idle.append(worker)
        except (EOFError, OSError):
            reply = (None, WorkerDiedError(worker.end()))
        del self.busy[connection]
        return position, reply

    def close(self) -> None:
        workers = [*self.idle, *(worker for worker, _ in self.busy.values())]
        for worker in workers:
            worker.process.terminate()
        for worker in workers:
            worker.end()
