"""What the functions of the Python API share: their arguments are checked, and threads take turns in them."""

import inspect
import numbers
import os
import reprlib
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, wraps
from itertools import chain, repeat
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, ParamSpec, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from ir.errors import InputError

P = ParamSpec("P")
R = TypeVar("R")

_ACCEPTED: dict[object, type] = {int: numbers.Integral, float: numbers.Real, Path: os.PathLike}
_turn = threading.RLock()
"""Terms are interned, and their memos, the compiled programs and the recursion limit belong to the process."""


def _new_turn() -> None:
    """The thread that held it may not exist in a forked process."""
    global _turn
    _turn = threading.RLock()


os.register_at_fork(after_in_child=_new_turn)


class ArgumentError(InputError, TypeError):
    """An argument has the wrong type."""


def _fits(value: object, hint: Any) -> bool:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType):
        return any(_fits(value, part) for part in parts)
    if kind is Literal:
        return isinstance(value, type(parts[0]))
    if kind is Sequence:
        is_many = isinstance(value, Collection) and not isinstance(value, str | bytes | Mapping)
        return (
            is_many
            and getattr(value, "ndim", 1) > 0
            and all(_fits(item, parts[0]) for item in cast(Collection[object], value))
        )
    if kind is Mapping:
        # A value that has many forms is checked where it is read, which can say more.
        each = parts[1] if isinstance(parts[1], type) else object
        return isinstance(value, Mapping) and all(_fits(k, parts[0]) and _fits(v, each) for k, v in value.items())
    if kind is bool:
        # numpy's is no integer.
        return isinstance(value, numbers.Integral) or type(value).__name__ == "bool"
    return isinstance(value, _ACCEPTED.get(kind, kind))


def _spelt(hint: Any) -> str:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType, Literal):
        return " or ".join(map(repr if kind is Literal else _spelt, parts))
    if kind in (Sequence, Mapping):
        return f"{'list' if kind is Sequence else 'dict'}[{', '.join(map(_spelt, parts))}]"
    return "None" if kind is NoneType else str(kind.__name__)


_hints = cache(get_type_hints)


def _check(owner: Any, values: Iterable[tuple[str, object]]) -> None:
    hints = _hints(owner)
    for name, value in values:
        hint = hints.get(name)
        if hint is not None and type(value) is not hint and not _fits(value, hint):
            where = owner.__qualname__.removesuffix(".__init__")
            given = f"{type(value).__name__} {reprlib.repr(value)}" if value is not None else "None"
            raise ArgumentError(f"{where}: {name} must be {_spelt(hint)}, not {given}")


def check_fields(instance: Any) -> None:
    """Of a dataclass, against their annotations."""
    _check(type(instance), ((name, getattr(instance, name)) for name in instance.__dataclass_fields__))


def checked(function: Callable[P, R]) -> Callable[P, R]:
    """Checks the arguments against their annotations."""
    spec = inspect.getfullargspec(function)

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        names = chain(spec.args, repeat(spec.varargs or ""))
        _check(function, chain(zip(names, args, strict=False), kwargs.items()))
        return function(*args, **kwargs)

    return call


def public(function: Callable[P, R]) -> Callable[P, R]:
    """Checks the arguments, and waits until no other thread is in such a function. A generator waits at each step."""
    function, is_generator = checked(function), inspect.isgeneratorfunction(function)

    def in_turns(steps: Iterator[object]) -> Iterator[object]:
        while True:
            with _turn:
                step = next(steps, steps)
            if step is steps:
                return
            yield step

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        with _turn:
            result = function(*args, **kwargs)
        return cast(R, in_turns(cast(Iterator[object], result))) if is_generator else result

    return call
