"""Work spread over processes, which stop when the command does."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Sized
from contextlib import closing, suppress
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from verify.cli.common import InternalError

T = TypeVar("T")
R = TypeVar("R")

_MOST_WAITING = 256
"""How many results may wait behind a slow one. With the few items in hand, this is all that is held in memory."""


def _serve(work: Callable[[Any], Any], connection: Connection, parents_end: Connection) -> None:
    """Stops as on Ctrl-C, which also ends its solver, but only when the parent says so."""
    parents_end.close()
    with suppress(EOFError, OSError, KeyboardInterrupt):
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
        while True:
            item = connection.recv()
            reply: tuple[Any, Exception | None]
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


def _feed(items: Iterable[Any], connection: Connection) -> None:
    """In a thread, since the next item may be slow to come. The pipe holds it back when the workers are busy."""
    with suppress(OSError), connection:
        try:
            for item in items:
                connection.send((item, None))
        except Exception as error:
            connection.send((None, error))
        connection.send(None)


def _give_up(_: object, cause: str) -> Any:
    raise InternalError(cause)


def _pooled(
    work: Callable[[T], R], items: Iterable[T], jobs: int, lost: Callable[[T, str], R]
) -> Generator[R, None, None]:
    supply, feeders_end = multiprocessing.Pipe(duplex=False)
    threading.Thread(target=_feed, args=(items, feeders_end), daemon=True).start()
    idle: list[_Worker] = []
    busy: dict[Any, tuple[_Worker, int, T]] = {}
    done: dict[int, tuple[R, Exception | None]] = {}
    taken = given = 0
    try:
        while busy or not supply.closed:
            has_room = not supply.closed and len(busy) < jobs and len(done) < _MOST_WAITING
            for ready in wait([*busy, *[supply] * has_room]):
                if ready is not supply:
                    worker, position, item = busy[ready]
                    try:
                        done[position] = worker.connection.recv()
                        idle.append(worker)
                    except (EOFError, OSError):
                        done[position] = (lost(item, worker.end()), None)
                    del busy[ready]
                elif (supplied := supply.recv()) is None:
                    supply.close()
                elif supplied[1]:
                    raise supplied[1]
                else:
                    worker = idle.pop() if idle else _Worker(work)
                    busy[worker.connection] = (worker, taken, supplied[0])
                    taken += 1
                    with suppress(OSError):
                        worker.connection.send(supplied[0])
            while given in done:
                result, error = done.pop(given)
                if error:
                    raise error
                given += 1
                yield result
    finally:
        workers = [*idle, *(worker for worker, _, _ in busy.values())]
        for worker in workers:
            worker.process.terminate()
        for worker in workers:
            worker.end()
        supply.close()


def in_parallel(
    work: Callable[[T], R], items: Iterable[T], jobs: int | None, label: str, lost: Callable[[T, str], R] = _give_up
) -> Generator[R, None, None]:
    """The results in order, with progress on a terminal. Closing the generator stops the work.

    Items are taken only as they are needed. If a worker dies, `lost` is given its item and the cause.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    total = len(items) if isinstance(items, Sized) else None
    jobs = min(jobs or cores, sys.maxsize if total is None else total)
    columns = (SpinnerColumn(), TextColumn(label), MofNCompleteColumn(), TimeElapsedColumn())
    # The streams are left as they are, since workers inherit them.
    progress = Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
        disable=not sys.stderr.isatty(),
    )
    task = progress.add_task(label, total=total)
    results = _pooled(work, items, jobs, lost) if jobs > 1 else (work(item) for item in items)
    with closing(results), progress:
        for result in results:
            progress.advance(task)
            # The bar makes way while the caller prints.
            progress.stop()
            yield result
            progress.start()
