"""Atomics. Lanes that share an address take their turns from the lowest."""

from collections.abc import Callable
from typing import Any

import numpy as np

from emu.interpreter.words import Word, any_loose
from emu.kernels import KERNELS
from emu.kernels.arrays import Array, bits_of


def _kernel(op: str, *params: object) -> Callable[[Array, Array, Array], Any]:
    return lambda old, data, _: KERNELS[op](bits_of(old), *params, old, data)


ATOMICS: dict[str, Callable[[Array, Array, Array], Any]] = {
    **{name: _kernel(name) for name in ("add", "sub", "and", "or", "xor", "smin", "smax", "umin", "umax")},
    "fmin": _kernel("fmin"),
    "fmax": _kernel("fmax"),
    "add_f": _kernel("fadd", "ne", False),
    "rsub": lambda old, data, _: data - old,
    "swap": lambda old, data, _: data,
    "cmpswap": lambda old, data, compared: np.where(old == compared, data, old),
    "inc": lambda old, data, _: (old + 1) * (old < data),
    "dec": lambda old, data, _: np.where((old == 0) | (old > data), data, old - 1),
}


def run_atomic(name: str, keys: Array, lanes: Array, old: Word, data: Word, compared: Word) -> tuple[Word, Word]:
    """What each lane finds at its address, and what is left there in the end. Equal keys are one address."""

    def listed(x: Array) -> Array:
        return np.broadcast_to(x, lanes.shape)[lanes]

    def spread(x: Array) -> Array:
        result = np.zeros(lanes.shape, x.dtype)
        result[lanes] = x
        return result

    _, firsts, groups = np.unique(listed(keys), return_index=True, return_inverse=True)
    order = np.argsort(groups, kind="stable")
    turns = np.empty_like(order)
    turns[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    found, operands, others = listed(old.bits), listed(data.bits), listed(compared.bits)
    held = found[firsts]
    for turn in range(int(turns.max()) + 1):
        now = np.flatnonzero(turns == turn)
        found[now] = held[groups[now]]
        held[groups[now]] = ATOMICS[name](found[now], operands[now], others[now])
    loose = any_loose([old, data, compared] if name == "cmpswap" else [old, data])
    if loose is not None:
        loose = spread(np.bincount(groups, listed(loose))[groups] > 0)
    return Word(spread(found)).loosened(loose), Word(spread(held[groups])).loosened(loose)
