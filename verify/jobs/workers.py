"""One way to spread work: over this process, over local processes, or over a Dask cluster."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Sized
from contextlib import closing, suppress
from importlib.util import find_spec
from multiprocessing.connection import Connection, wait
from typing import Any, Protocol, TypeVar

from ir.errors import InputError
from verify.jobs.faults import InternalError
from verify.jobs.processes import Processes, Reply, WorkerDiedError
from verify.jobs.progress import counting

T = TypeVar("T")
R = TypeVar("R")
T_contra = TypeVar("T_contra", contravariant=True)

_MOST_WAITING = 256
"""How many results may wait behind a slow one, for each item in hand. That is all that is held in memory."""


class Memo(Protocol[T_contra, R]):
    """Results that outlast a run."""

    def recall(self, item: T_contra) -> R | None: ...

    def keep(self, item: T_contra, result: R) -> None: ...


class _Pool(Protocol):
    @property
    def size(self) -> int:
        """How many items it should have in hand."""

    def start(self, position: int, item: object) -> None: ...

    def connections(self) -> list[Connection]:
        """One of these becomes readable when there is something to collect."""

    def collect(self, connection: Connection) -> tuple[int, Reply]: ...

    def close(self) -> None: ...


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


def _here(work: Callable[[T], R], items: Iterable[T], memo: Memo[T, R] | None) -> Generator[R, None, None]:
    for item in items:
        if (result := memo.recall(item) if memo else None) is None:
            result = work(item)
            if memo:
                memo.keep(item, result)
        yield result


def _pooled(
    pool: _Pool, items: Iterable[T], memo: Memo[T, R] | None, lost: Callable[[T, str], R]
) -> Generator[R, None, None]:
    supply, feeders_end = multiprocessing.Pipe(duplex=False)
    threading.Thread(target=_feed, args=(items, feeders_end), daemon=True).start()
    in_hand: dict[int, T] = {}
    done: dict[int, Reply] = {}
    taken = given = 0
    with supply, closing(pool):
        while in_hand or not supply.closed:
            has_room = not supply.closed and len(in_hand) < pool.size and len(done) < _MOST_WAITING * pool.size
            for ready in wait([*pool.connections(), *[supply] * has_room]):
                assert isinstance(ready, Connection)
                if ready is not supply:
                    position, (result, error) = pool.collect(ready)
                    item = in_hand.pop(position)
                    if isinstance(error, WorkerDiedError):
                        result, error = lost(item, str(error)), None
                    elif memo and not error:
                        # At once, and not in its turn: the run may be killed before that comes.
                        memo.keep(item, result)
                    done[position] = (result, error)
                elif (supplied := supply.recv()) is None:
                    supply.close()
                else:
                    item, error = supplied
                    if error or (result := memo.recall(item) if memo else None) is not None:
                        done[taken] = (None if error else result, error)
                    else:
                        in_hand[taken] = item
                        pool.start(taken, item)
                    taken += 1
            while given in done:
                result, error = done.pop(given)
                if error:
                    raise error
                given += 1
                yield result


def _cluster(work: Callable[[T], R], address: str) -> _Pool:
    if not find_spec("distributed"):
        raise InputError("--scheduler needs Dask: install wavecheck with its extra, as wavecheck[cluster]")
    from verify.jobs.cluster import Cluster

    return Cluster(work, address)


def in_parallel(
    work: Callable[[T], R],
    items: Iterable[T],
    jobs: int | None,
    label: str,
    lost: Callable[[T, str], R] = _give_up,
    *,
    scheduler: str | None = None,
    memo: Memo[T, R] | None = None,
) -> Generator[R, None, None]:
    """One result for each item, in order, with progress on a terminal. Closing the generator stops the work.

    Items are taken only as they are needed. If a worker dies, `lost` is given its item and the cause.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    total = len(items) if isinstance(items, Sized) else None
    jobs = min(jobs or cores, sys.maxsize if total is None else total)
    if scheduler or jobs > 1:
        results = _pooled(_cluster(work, scheduler) if scheduler else Processes(work, jobs), items, memo, lost)
    else:
        results = _here(work, items, memo)
    with closing(results):
        yield from counting(results, total, label)
