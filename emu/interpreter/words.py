"""The value that the interpreter moves about: bits for many waves, and which of them the program leaves open."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from emu.kernels import KERNELS
from emu.kernels.arrays import UNSIGNED, Array, blend, scalar

ALL = 0xFFFFFFFF
_MOST_SOURCES = 16
_GOLDEN, _ONE, _LAST_SHIFT = (scalar(x, 64) for x in (0x9E3779B97F4A7C15, 1, 31))
_ROUNDS = [(scalar(30, 64), scalar(0xBF58476D1CE4E5B9, 64)), (scalar(27, 64), scalar(0x94D049BB133111EB, 64))]


class Word(NamedTuple):
    """A dword, or within an instruction a value of any width. It broadcasts to (waves, lanes), and is never changed."""

    bits: Array
    loose: Array | None = None
    """The bits that another permitted run may set otherwise. None if there are none."""
    sources: tuple[Any, ...] = ()
    """The float operations whose result this may be, for a reader that contracts with one."""

    def map(self, move: Callable[[Array], Array]) -> "Word":
        """After something that only moves or clears bits."""
        return Word(move(self.bits), None if self.loose is None else move(self.loose), self.sources)

    def loosened(self, where: Array | None) -> "Word":
        """With more loose bits: those of a mask, or all of them in the lanes where a boolean holds."""
        if where is None or not where.any():
            return self
        if where.dtype != self.bits.dtype:
            where = everywhere(where, self.bits.dtype)
        return Word(self.bits, where if self.loose is None else self.loose | where, self.sources)

    @property
    def open_bits(self) -> Array:
        return np.zeros((1, 1), self.bits.dtype) if self.loose is None else self.loose


@cache
def constant(value: int) -> Word:
    return Word(np.full((1, 1), value & ALL, np.uint32))


def everywhere(condition: Array, dtype: Any) -> Array:
    """All bits set where the condition holds."""
    return condition if dtype == np.bool_ else np.negative(condition.astype(dtype))


def pick(condition: Array, yes: Array, no: Array) -> Any:
    return np.where(condition, yes, no) if yes.dtype == np.bool_ else blend(condition, yes, no)


def merge(lanes: Array, new: Word, old: Word) -> Word:
    """`new` in those lanes, and `old` in the others."""
    loose = None if new.loose is None and old.loose is None else pick(lanes, new.open_bits, old.open_bits)
    return Word(pick(lanes, new.bits, old.bits), loose, all_sources((new, old)))


def splice(mask: Any, new: Word, old: Word) -> Word:
    """`new` in the bits of the mask, and `old` in the others."""
    loose = None if new.loose is None and old.loose is None else new.open_bits & mask | old.open_bits & ~mask
    return Word(new.bits & mask | old.bits & ~mask, loose, all_sources((new, old)))


def all_sources(words: Sequence[Word]) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(source for word in words for source in word.sources))[:_MOST_SOURCES]


def any_loose(words: Sequence[Word]) -> Array | None:
    """The lanes in which any bit of any word is loose."""
    found = None
    for word in words:
        if word.loose is not None:
            found = word.loose != 0 if found is None else found | (word.loose != 0)
    return found


def in_any_lane(condition: Array) -> Array:
    """For each wave."""
    return np.asarray(condition.any(axis=1, keepdims=True))


def joined(words: Sequence[Word]) -> Word:
    """One dword as it is, or two as 64 bits."""
    if len(words) == 1:
        return words[0]
    low, high = words
    concat = KERNELS["concat"]
    is_firm = low.loose is None and high.loose is None
    loose = None if is_firm else concat(64, high.open_bits, low.open_bits)
    return Word(concat(64, high.bits, low.bits), loose, all_sources(words))


def dwords(value: Word) -> list[Word]:
    if value.bits.itemsize < 8:
        return [value.map(lambda x: x.astype(np.uint32, copy=False))]
    return [value.map(lambda x: x.astype(np.uint32)), value.map(lambda x: (x >> 32).astype(np.uint32))]


def lanes_of(mask: Array) -> Array:
    """A lane mask as (waves, lanes) booleans."""
    lanes: Array = KERNELS["lane_bit"](1, mask)
    return lanes


def whole_quads(mask: Array) -> Array:
    firsts = UNSIGNED[8 * mask.itemsize]((1 << 8 * mask.itemsize) // 15)
    quads: Array = ((mask | mask >> 1 | mask >> 2 | mask >> 3) & firsts) * 15
    return quads


@cache
def _hashed(value: str | int) -> Array:
    return np.full((1, 1), crc32(value.encode()), np.uint64) if isinstance(value, str) else np.full(1, value, np.uint64)


def mix(state: Any, value: Any) -> Array:
    """One step of a 64-bit hash, with the finaliser of SplitMix64. Text is hashed too."""
    state = state.astype(np.uint64, copy=False) if isinstance(state, np.ndarray) else _hashed(state)
    value = value.astype(np.uint64, copy=False) if isinstance(value, np.ndarray) else _hashed(value)
    x: Array = state * _GOLDEN + value
    x += _ONE
    for distance, factor in _ROUNDS:
        x ^= x >> distance
        x *= factor
    x ^= x >> _LAST_SHIFT
    return x
