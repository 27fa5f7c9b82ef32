"""The time at which work on a pair must stop."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_deadline = ContextVar("deadline", default=math.inf)


class OutOfTimeError(Exception):
    """Nothing that was under way has an answer."""


@contextmanager
def within(seconds: float) -> Iterator[None]:
    token = _deadline.set(min(_deadline.get(), time.monotonic() + seconds))
    try:
        yield
    finally:
        _deadline.reset(token)


def seconds_left(raises: bool = True) -> float:
    """If there are none, it `raises` OutOfTimeError."""
    if (left := _deadline.get() - time.monotonic()) <= 0 and raises:
        raise OutOfTimeError
    return left
