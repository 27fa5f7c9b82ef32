"""A table that only grows, kept alike in all workers. Its new entries travel with the items and the results."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Sized
from dataclasses import dataclass
from itertools import islice
from typing import Any, Generic, TypeVar
from uuid import uuid4

from verify.jobs.store import Store
from verify.jobs.workers import Memo

T = TypeVar("T")
R = TypeVar("R")
Entries = list[tuple[str, str]]

_RECENT = 256
"""A worker that gave none of so many replies is taken to be gone."""
_received: dict[str, int] = {}
"""In a worker: how many entries of each run it has."""
_WORKER = uuid4().hex


@dataclass(frozen=True, slots=True)
class Parcel(Generic[T]):
    item: T
    run: str
    start: int
    entries: Entries


@dataclass(frozen=True, slots=True)
class Reply(Generic[R]):
    result: R
    entries: Entries
    received: tuple[str, int] | None = None


def deliver(work: Callable[[T], R], own_table: Callable[[], dict[str, str]], parcel: Parcel[T]) -> Reply[R]:
    """What a worker does."""
    table, received = own_table(), _received.get(parcel.run, 0)
    table.update(parcel.entries)
    if parcel.start <= received:
        received = _received[parcel.run] = max(received, parcel.start + len(parcel.entries))
    known, result = len(table), work(parcel.item)
    return Reply(
        result, list(islice(reversed(table.items()), len(table) - known)), (f"{_WORKER} {os.getpid()}", received)
    )


class Exchange(Generic[T, R]):
    """The memo of a run whose work is `deliver`. With a store, the table outlasts the run."""

    def __init__(self, memo: Memo[T, R] | None, store: Store | None) -> None:
        self.memo, self.store, self.run = memo, store, uuid4().hex
        self._keys = dict(entry for batch in (store.values(Entries) if store else ()) for entry in batch)
        self._entries: Entries = list(self._keys.items())
        self._replies: deque[tuple[str, int]] = deque(maxlen=_RECENT)

    def parcels(self, items: Iterable[T]) -> Iterable[Parcel[T]]:
        def parcel(item: T) -> Parcel[T]:
            start = min(dict(self._replies.copy()).values(), default=0)
            return Parcel(item, self.run, start, self._entries[start:])

        return list(map(parcel, items)) if isinstance(items, Sized) else map(parcel, items)

    def recall(self, parcel: Parcel[T]) -> Reply[R] | None:
        result = self.memo.recall(parcel.item) if self.memo else None
        return None if result is None else Reply(result, [])

    def keep(self, parcel: Parcel[T], reply: Reply[Any]) -> None:
        new = [entry for entry in reply.entries if entry[0] not in self._keys]
        self._keys.update(new)
        self._entries += new
        self._replies.extend(filter(None, [reply.received]))
        if self.store and new:
            self.store.put(repr(new), new)
        if self.memo:
            self.memo.keep(parcel.item, reply.result)
