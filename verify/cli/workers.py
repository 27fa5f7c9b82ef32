"""Work spread over processes, which stop when the command does."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

T = TypeVar("T")
R = TypeVar("R")


class _Worker:
    """A worker's answer to an interrupt: give up the item in hand and all later ones, quietly."""

    busy = False
    stopped = False

    @classmethod
    def start(cls) -> None:
        signal.signal(signal.SIGINT, cls._stop)

    @classmethod
    def _stop(cls, *_: object) -> None:
        is_first, cls.stopped = not cls.stopped, True
        if is_first and cls.busy:
            raise KeyboardInterrupt

    @classmethod
    def do(cls, work: Callable[[T], R], item: T) -> R:
        try:
            cls.busy = True
            if cls.stopped:
                raise KeyboardInterrupt
            return work(item)
        finally:
            cls.busy = False


@contextmanager
def _pool(jobs: int) -> Iterator[ProcessPoolExecutor]:
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(jobs, initializer=_Worker.start)
    try:
        yield pool
    except BaseException:
        for child in set(multiprocessing.active_children()) - others:
            with suppress(OSError):
                assert child.pid
                os.kill(child.pid, signal.SIGINT)
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def in_parallel(work: Callable[[T], R], items: Sequence[T], jobs: int | None, label: str) -> Generator[R, None, None]:
    """The results in order, with progress on a terminal. Closing the generator stops the work."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    jobs = min(jobs or cores, len(items))
    console = Console(stderr=True)
    columns = (SpinnerColumn(), TextColumn(label), MofNCompleteColumn(), TimeElapsedColumn())
    progress = Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not sys.stderr.isatty()
    )
    task = progress.add_task(label, total=len(items))
    with ExitStack() as stack:
        results: Iterable[R] = map(work, items)
        if jobs > 1:
            results = stack.enter_context(_pool(jobs)).map(partial(_Worker.do, work), items)
        stack.enter_context(progress)
        for result in results:
            progress.advance(task)
            # The bar makes way while the caller prints.
            progress.stop()
            yield result
            progress.start()
