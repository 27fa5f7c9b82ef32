"""A limit on the processor time of one check. One program in some hundreds would take as long as all the others."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_RETRY = 0.01


class OutOfTime(BaseException):
    """Like an interrupt, it is not for the checker to catch."""


def _stop(_: int, frame: FrameType | None) -> None:
    # Elsewhere it could hit a finaliser, which would swallow it, or an exchange with a solver.
    module = frame.f_globals.get("__name__", "") if frame else ""
    if module.startswith("verify.") and not module.startswith(("verify.kernel", "verify.rules.fuzzing")):
        raise OutOfTime


@contextmanager
def allowance(seconds: float) -> Iterator[None]:
    """Raises OutOfTime. There is no limit outside the main thread, or on a system without timers."""
    if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGVTALRM, _stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds, _RETRY)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
