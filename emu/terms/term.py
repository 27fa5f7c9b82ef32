"""A node of the hash-consed graph. Equal terms are the same object, so `is` compares them."""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from typing import Any, NoReturn
from weakref import WeakValueDictionary
from zlib import crc32

import numpy as np

from emu.kernels import KERNELS
from emu.kernels.arrays import UNSIGNED


class Term:
    """A value of 1, 8, 16, 32 or 64 bits: one for each lane if `varying`, else one for the wave.

    The operators are unsigned and wrap. A Python integer beside a term takes its width.
    """

    __slots__ = ("__weakref__", "args", "digest", "flushed", "op", "params", "varying", "width")

    op: str
    width: int
    args: tuple["Term", ...]
    params: tuple[Any, ...]
    varying: bool
    flushed: bool
    """Known never to be a denormal, if read as a float."""
    digest: int
    """A hash of the structure that is the same in every process."""

    @property
    def value(self) -> int | None:
        """The bits of a constant."""
        return self.params[0] if self.op == "const" else None

    def like(self, other: "Term | int") -> "Term":
        """`other` as a term of this width."""
        if not isinstance(other, Term):
            return const(other, self.width)
        if other.width != self.width:
            raise TypeError(f"{self.width} bits meet {other.width}")
        return other

    def _binary(self, op: str, other: "Term | int", width: int = 0) -> "Term":
        return make(op, width or self.width, (self, self.like(other)))

    def __add__(self, other: "Term | int") -> "Term":
        return self._binary("add", other)

    def __sub__(self, other: "Term | int") -> "Term":
        return self._binary("sub", other)

    def __rsub__(self, other: int) -> "Term":
        return self.like(other) - self

    def __neg__(self) -> "Term":
        return 0 - self

    def __mul__(self, other: "Term | int") -> "Term":
        return self._binary("mul", other)

    def __and__(self, other: "Term | int") -> "Term":
        return self._binary("and", other)

    def __or__(self, other: "Term | int") -> "Term":
        return self._binary("or", other)

    def __xor__(self, other: "Term | int") -> "Term":
        return self._binary("xor", other)

    def __invert__(self) -> "Term":
        return make("not", self.width, (self,))

    def _shift(self, op: str, count: "Term | int") -> "Term":
        """A count of the full width or more shifts everything out. A term as the count is cut or widened to fit."""
        return self._binary(op, count.resize(self.width) if isinstance(count, Term) else count)

    def __lshift__(self, count: "Term | int") -> "Term":
        return self._shift("shl", count)

    def __rshift__(self, count: "Term | int") -> "Term":
        return self._shift("lshr", count)

    def ashr(self, count: "Term | int") -> "Term":
        return self._shift("ashr", count)

    def eq(self, other: "Term | int") -> "Term":
        return self._binary("eq", other, 1)

    def ne(self, other: "Term | int") -> "Term":
        return ~self.eq(other)

    def lt(self, other: "Term | int", signed: bool = False) -> "Term":
        return self._binary("slt" if signed else "ult", other, 1)

    def gt(self, other: "Term | int", signed: bool = False) -> "Term":
        return self.like(other).lt(self, signed)

    def le(self, other: "Term | int", signed: bool = False) -> "Term":
        return ~self.gt(other, signed)

    def ge(self, other: "Term | int", signed: bool = False) -> "Term":
        return ~self.lt(other, signed)

    def min(self, other: "Term | int", signed: bool = False) -> "Term":
        return self._binary("smin" if signed else "umin", other)

    def max(self, other: "Term | int", signed: bool = False) -> "Term":
        return self._binary("smax" if signed else "umax", other)

    def field(self, offset: int, width: int) -> "Term":
        if offset + width > self.width:
            raise TypeError(f"{self.width} bits have no {width} at {offset}")
        return self if width == self.width else make("extract", width, (self,), (offset,))

    def split(self, width: int) -> list["Term"]:
        """Its fields of that width, lowest first."""
        return [self.field(offset, width) for offset in range(0, self.width, width)]

    def resize(self, width: int, signed: bool = False) -> "Term":
        """Truncated or extended."""
        return self.field(0, width) if width <= self.width else make("sext" if signed else "zext", width, (self,))

    @property
    def sign(self) -> "Term":
        return self.field(self.width - 1, 1)

    def __bool__(self) -> NoReturn:
        raise TypeError("a term has no truth value while it is being built; use select")

    def __repr__(self) -> str:
        return f"<{self.op}{list(self.params) or ''}:{self.width} of {len(self.args)}>"


_terms: WeakValueDictionary[tuple[Any, ...], Term] = WeakValueDictionary()
_WAVE_WIDE = frozenset({"lane_id", "lane_bit", "ballot", "read_lane"})
_FOLDABLE = KERNELS.keys() - _WAVE_WIDE - {"approximate"}

SHORTCUTS: dict[str, Callable[..., Term | None]] = {}
"""Identities too plain to need a node, by primitive. `emu.terms.shortcuts` fills this in."""


@cache
def _text_digest(text: str) -> int:
    return crc32(text.encode())


def _is_flushed(op: str, width: int, args: tuple[Term, ...], params: tuple[Any, ...]) -> bool:
    match op:
        case "flush" | "from_integer" | "round_integral":
            return True
        case "fadd" | "fmul" | "fma" | "ldexp" | "convert":
            return bool(params[1]) or width > args[0].width
        case "fneg" | "fabs" | "clamp" | "nan_from" | "read_lane":
            return args[0].flushed
        case "fmin" | "fmax" | "select":
            return args[-1].flushed and args[-2].flushed
        case "const" if width in (16, 32, 64):
            return not 0 < params[0] % (1 << width - 1) < 1 << {16: 10, 32: 23, 64: 52}[width]
    return False


def _intern(op: str, width: int, args: tuple[Term, ...], params: tuple[Any, ...], varying: bool) -> Term:
    key = (op, width, args, params, varying)
    term = _terms.get(key)
    if term is None:
        term = _terms[key] = Term()
        term.op, term.width, term.args, term.params, term.varying = key
        term.flushed = _is_flushed(op, width, args, params)
        parts = [_text_digest(part) if isinstance(part, str) else part for part in (op, *params)]
        term.digest = hash((width, *parts, *[arg.digest for arg in args]))
    return term


@lru_cache(1 << 12)
def const(value: int, width: int) -> Term:
    return _intern("const", width, (), (value % (1 << width),), False)


TRUE, FALSE = const(1, 1), const(0, 1)


def variable(name: str, width: int, varying: bool) -> Term:
    return _intern("input", width, (), (name,), varying)


@lru_cache(1 << 16)
def fold(op: str, width: int, params: tuple[Any, ...], args: tuple[Term, ...]) -> Term:
    """A primitive's value on constants, by the same kernel that the emulator runs."""
    with np.errstate(all="ignore"):
        result = KERNELS[op](width, *params, *[np.full((1, 1), x.value, UNSIGNED[x.width]) for x in args])
    return const(int(result.item()), width)


def make(
    op: str, width: int, args: tuple[Term, ...], params: tuple[Any, ...] = (), varying: bool | None = None
) -> Term:
    """The term for a primitive. It is varying if an argument is, unless `varying` says otherwise."""
    constant, any_varying = True, False
    for arg in args:
        constant = constant and arg.op == "const"
        any_varying = any_varying or arg.varying
    if constant and op in _FOLDABLE:
        return fold(op, width, params, args)
    if (shortcut := SHORTCUTS.get(op)) and (simpler := shortcut(width, *params, *args)) is not None:
        return simpler
    return _intern(op, width, args, params, any_varying if varying is None else varying)


def rebuild(term: Term, args: Iterable[Term]) -> Term:
    """The same primitive on other arguments."""
    args = tuple(args)
    if args == term.args:
        return term
    varying = None
    if term.op == "read_lane":
        varying = args[1].varying
    elif term.op in ("lane_bit", "ballot", "choice", "opaque"):
        varying = term.varying
    return make(term.op, term.width, args, term.params, varying)


def postorder(roots: Iterable[Term], stop: Callable[[Term], bool] | None = None) -> list[Term]:
    """Every term under the roots once, arguments first. What lies under a term that `stop` accepts is left out."""
    order: list[Term] = []
    seen: set[Term] = set()
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        term, expanded = stack.pop()
        if expanded:
            order.append(term)
        elif term not in seen:
            seen.add(term)
            stack.append((term, True))
            if not (stop and stop(term)):
                for arg in reversed(term.args):
                    if arg not in seen:
                        stack.append((arg, False))
    return order


def rewrite(roots: Iterable[Term], step: Callable[[Term, list[Term]], Term]) -> list[Term]:
    """Rebuild the graph from the leaves up. `step` gets each term with its arguments already rewritten."""
    roots = list(roots)
    done: dict[Term, Term] = {}
    for term in postorder(roots):
        done[term] = step(term, [done[arg] for arg in term.args])
    return [done[root] for root in roots]
