"""Workers on this machine, which end when the command does."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from typing import Any
from weakref import WeakSet

from pebble import ProcessExpired, ProcessPool

from verify.jobs.faults import WorkerLostError


def _end_with_parent() -> None:
    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})


class Processes:
    """A worker takes one item after another, and is replaced only if it dies or spends over `seconds` on one."""

    def __init__(self, work: Callable[[Any], Any], jobs: int, seconds: float | None) -> None:
        self.work, self.jobs, self.seconds = work, jobs, seconds
        # No worker waits while the caller is busy with a result.
        self.size = 2 * jobs
        self.futures: WeakSet[Future[Any]] = WeakSet()
        self.pool = self._start()

    def _start(self) -> ProcessPool:
        # Until a worker has set its handlers, Ctrl-C would give a traceback.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            pool = ProcessPool(self.jobs, initializer=_end_with_parent)
            # Asking starts the workers.
            if not pool.active:
                raise OSError("cannot start the workers")
            return pool
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def tend(self) -> None:
        """Pebble gives up its whole pool when a worker dies while none is at work."""
        if not self.pool.active:
            self.close()
            for future in self.futures:
                if not future.done():
                    future.set_exception(BrokenExecutor())
            self.pool = self._start()

    def submit(self, item: object) -> Future[Any]:
        self.tend()
        future = self.pool.schedule(self.work, (item,), timeout=self.seconds)
        self.futures.add(future)
        return future

    def result(self, future: Future[Any]) -> Any:
        try:
            return future.result()
        except TimeoutError:
            raise WorkerLostError(f"the process that worked on this was stopped after {self.seconds:g} s") from None
        except ProcessExpired as error:
            code = error.exitcode
            how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            guess = "; out of memory?" * (code == -signal.SIGKILL)
            raise WorkerLostError(f"the process that worked on this died ({how}){guess}") from None

    def close(self) -> None:
        self.pool.stop()  # type: ignore[no-untyped-call]
        self.pool.join()
