"""The time at which work on a pair must stop, and whether a limit or a fault has cut any of that work short."""

import math
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from typing import Generic, TypeVar

T = TypeVar("T")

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
        cut_short()
        raise OutOfTimeError
    return left


@dataclass(slots=True)
class Setbacks:
    is_cut_short: bool = False
    has_fault: bool = False
    """Even under the same limits, another try may get further."""


_setbacks: ContextVar[Setbacks | None] = ContextVar("setbacks", default=None)


def cut_short(by_fault: bool = False) -> None:
    """To be called by whatever gives up for want of time, of memory or of a solver."""
    if setbacks := _setbacks.get():
        setbacks.is_cut_short = True
        setbacks.has_fault |= by_fault


@contextmanager
def watching() -> Iterator[Setbacks]:
    """What happens within counts for the enclosing work too."""
    token = _setbacks.set(setbacks := Setbacks())
    try:
        yield setbacks
    finally:
        _setbacks.reset(token)
        if setbacks.is_cut_short:
            cut_short(setbacks.has_fault)


class _FaultyError(Exception):
    """Carries a value past `lru_cache`."""


class Remembered(Generic[T]):
    """A function's cache. It keeps no value that a fault had a part in, and one that met a limit says so each time."""

    def __init__(self, function: Callable[..., T], size: int) -> None:
        @lru_cache(size)
        def cached(*arguments: Hashable) -> tuple[T, bool]:
            with watching() as setbacks:
                value = function(*arguments)
            if setbacks.has_fault:
                raise _FaultyError(value)
            return value, setbacks.is_cut_short

        self._cached, self.cache_clear = cached, cached.cache_clear

    def __call__(self, *arguments: Hashable) -> T:
        try:
            value, is_cut_short = self._cached(*arguments)
        except _FaultyError as error:
            value, is_cut_short = error.args[0], False
        if is_cut_short:
            cut_short()
        return value


def remembered(size: int) -> Callable[[Callable[..., T]], Remembered[T]]:
    """In place of `lru_cache`, for a function that may ask a solver."""
    return lambda function: Remembered(function, size)
