"""One way to spread work: over this process, over local processes, or over a Dask cluster."""

import os
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from concurrent.futures import BrokenExecutor
from contextlib import closing
from importlib.util import find_spec
from queue import Empty, SimpleQueue
from typing import Any, Literal, Protocol, TypeVar

from ir.errors import InputError
from verify.jobs.faults import InternalError, WorkerLostError
from verify.jobs.progress import counting

T = TypeVar("T")
R = TypeVar("R")
T_contra = TypeVar("T_contra", contravariant=True)

_MOST_WAITING = 256
"""How many results may wait behind a slow one, for each item in hand. That is all that is held in memory."""
_Event = tuple[Literal["item", "end", "done"], Any]


class Memo(Protocol[T_contra, R]):
    """Results that outlast a run."""

    def recall(self, item: T_contra) -> R | None: ...

    def keep(self, item: T_contra, result: R) -> None: ...


class _Pool(Protocol):
    @property
    def size(self) -> int:
        """How many items it should have in hand."""

    def submit(self, item: object) -> Any:
        """A future."""

    def result(self, future: Any) -> Any:
        """Raises WorkerLostError if the item may be to blame, and BrokenExecutor if it is worth another try."""

    def tend(self) -> None:
        """Called while nothing happens."""

    def close(self) -> None: ...


def _feed(items: Iterator[Any], wanted: SimpleQueue[bool], events: SimpleQueue[_Event]) -> None:
    """In a thread, since the next item may be slow to come."""
    try:
        while wanted.get():
            events.put(("item", next(items)))
    except StopIteration:
        events.put(("end", None))
    except Exception as error:
        events.put(("end", error))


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
    wanted: SimpleQueue[bool] = SimpleQueue()
    events: SimpleQueue[_Event] = SimpleQueue()
    threading.Thread(target=_feed, args=(iter(items), wanted, events), daemon=True).start()
    in_hand: dict[int, tuple[T, Any, bool]] = {}
    done: dict[int, tuple[Any, Exception | None]] = {}
    asked = taken = given = 0
    has_more = True

    def start(position: int, item: T, is_retry: bool = False) -> None:
        future = pool.submit(item)
        in_hand[position] = (item, future, is_retry)
        future.add_done_callback(lambda _: events.put(("done", position)))

    def collect(position: int) -> None:
        item, future, is_retry = in_hand.pop(position)
        try:
            result = pool.result(future)
        except (WorkerLostError, BrokenExecutor) as error:
            if isinstance(error, WorkerLostError) or is_retry:
                done[position] = (lost(item, str(error) or "the workers died"), None)
            else:
                start(position, item, is_retry=True)
        except Exception as error:
            done[position] = (None, error)
        else:
            done[position] = (result, None)
            if memo:
                # At once, and not in its turn: the run may be killed before that comes.
                memo.keep(item, result)

    try:
        while in_hand or has_more:
            while len(in_hand) + asked - taken < pool.size and len(done) < _MOST_WAITING * pool.size:
                wanted.put(True)
                asked += 1
            try:
                kind, value = events.get(timeout=1)
            except Empty:
                pool.tend()
                continue
            if kind == "done":
                collect(value)
            elif kind == "end":
                has_more = False
                if value:
                    done[taken] = (None, value)
            else:
                if (known := memo.recall(value) if memo else None) is None:
                    start(taken, value)
                else:
                    done[taken] = (known, None)
                taken += 1
            while given in done:
                result, error = done.pop(given)
                if error:
                    raise error
                given += 1
                yield result
    finally:
        wanted.put(False)
        pool.close()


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
    seconds: float | None = None,
) -> Generator[R, None, None]:
    """One result for each item, in order, with progress on a terminal. Closing the generator stops the work.

    Items are taken only as they are needed. If a worker dies, `lost` is given its item and the cause. So it is if a
    local worker spends more than `seconds` on one item.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    total = len(items) if isinstance(items, Sized) else None
    jobs = min(jobs or cores, sys.maxsize if total is None else total)
    if scheduler or jobs > 1:
        from verify.jobs.processes import Processes

        pool = _cluster(work, scheduler) if scheduler else Processes(work, jobs, seconds)
        results = _pooled(pool, items, memo, lost)
    else:
        results = _here(work, items, memo)
    with closing(results):
        yield from counting(results, total, label)
