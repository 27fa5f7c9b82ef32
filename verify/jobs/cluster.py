"""Workers in a Dask cluster."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from distributed import Client, KilledWorker

from ir.errors import InputError
from verify.jobs.faults import InternalError, WorkerLostError
from verify.jobs.progress import note
from verify.jobs.version import semantics_version

_RECOUNT_SECONDS = 5
_ALONE = threading.Lock()
"""The checker has caches for its process, and a Dask worker may have several threads."""


@dataclass(frozen=True, slots=True)
class _Task:
    work: Callable[[Any], Any]
    item: object
    version: str

    def __call__(self) -> tuple[Any, Exception | None]:
        """What the work raises is returned, so that whatever Dask raises is about the cluster."""
        if self.version != semantics_version():
            return None, InputError("a worker has another version of wavecheck, numpy or a solver")
        with _ALONE:
            try:
                return self.work(self.item), None
            except Exception as error:
                return None, error


class Cluster:
    """Dask gives the item of a worker that dies to another, a few times."""

    def __init__(self, work: Callable[[Any], Any], address: str) -> None:
        self.work, self.address = work, address
        # It logs tracebacks of what is reported here in a line.
        for name in ("distributed", "distributed.client"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        try:
            self.client = Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach the scheduler at {address}: {error}") from None
        self.workers, self.counted_at = self._count(), time.monotonic()
        if not self.workers:
            note(f"{address} has no workers yet; waiting for one")

    def _count(self) -> int:
        return len(self.client.nthreads())

    @property
    def size(self) -> int:
        """Enough that no worker waits for the network. Workers may come and go."""
        if time.monotonic() > self.counted_at + _RECOUNT_SECONDS and self.client.status == "running":
            self.workers, self.counted_at = self._count(), time.monotonic()
        return 2 * self.workers + 1

    def tend(self) -> None:
        if self.client.status != "running":
            raise self._gone()

    def submit(self, item: object) -> Any:
        self.tend()
        return self.client.submit(_Task(self.work, item, semantics_version()), key=f"wavecheck-{uuid4().hex}")

    def result(self, future: Any) -> Any:
        if future.cancelled():
            raise self._gone()
        try:
            result, raised = future.result()
        except KilledWorker:
            raise WorkerLostError("each worker that was given this died") from None
        except Exception as error:
            raise InternalError(f"the cluster failed: {type(error).__name__}: {error}") from None
        if raised:
            raise raised
        return result

    def _gone(self) -> InternalError:
        return InternalError(f"the scheduler at {self.address} is gone")

    def close(self) -> None:
        self.client.close()
