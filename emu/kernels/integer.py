"""Bit-vector and lane primitives in numpy."""

from typing import Any

import numpy as np

from emu.kernels.arrays import UNSIGNED, Array, Kernel, bits_of, blend, signed, unsigned


def _ufunc(function: Any) -> Kernel:
    return lambda _, *args: function(*args)


def _on_signed(function: Any) -> Kernel:
    return lambda _, a, b: unsigned(function(signed(a), signed(b)))


def _select(width: int, condition: Array, yes: Array, no: Array) -> Any:
    if width == 1:
        return condition & yes | ~condition & no
    return blend(condition, yes, no)


def _extract(width: int, offset: int, x: Array) -> Any:
    if width == 1:
        return signed(x) < 0 if offset == bits_of(x) - 1 else x & (1 << offset) != 0
    return (x >> offset if offset else x).astype(UNSIGNED[width])


def _concat(width: int, high: Array, low: Array) -> Any:
    return high.astype(UNSIGNED[width]) << width // 2 | low.astype(UNSIGNED[width])


def _sign_extend(width: int, x: Array) -> Any:
    return -x.astype(UNSIGNED[width]) if x.dtype == np.bool_ else signed(x).astype(UNSIGNED[width])


def _table(width: int, entries: tuple[int, ...], index: Array) -> Any:
    return np.array(entries, UNSIGNED[width]).take(index, mode="clip")


def _read_lane(_: int, lanes: int, x: Array, index: Array) -> Any:
    x = np.atleast_2d(x)
    if x.shape[1] == 1:
        return x
    index = np.atleast_2d(index) & (lanes - 1)
    if len(index) == 1:
        return x[:, index[0]]
    return x.take(index + np.arange(0, x.size, lanes)[:, None])


def _ballot(lanes: int, x: Array) -> Any:
    x = np.atleast_2d(x)
    packed = np.packbits(np.broadcast_to(x, (len(x), lanes)), bitorder="little")
    return packed.view(f"<u{lanes // 8}").reshape(-1, 1)


def _lane_bit(_: int, mask: Array) -> Any:
    lanes = bits_of(mask)
    mask = np.atleast_2d(mask)
    if mask.shape[1] > 1:
        return mask >> np.arange(lanes, dtype=mask.dtype) & 1 != 0
    little_endian = np.ascontiguousarray(mask, f"<u{lanes // 8}").view(np.uint8)
    return np.unpackbits(little_endian, bitorder="little").view(np.bool_).reshape(-1, lanes)


KERNELS: dict[str, Kernel] = {
    "add": _ufunc(np.add),
    "sub": _ufunc(np.subtract),
    "mul": _ufunc(np.multiply),
    "udiv": lambda _, a, b: a // (b | (b == 0)) | -(b == 0).astype(a.dtype),
    "urem": lambda _, a, b: a - a // (b | (b == 0)) * b,
    "and": _ufunc(np.bitwise_and),
    "or": _ufunc(np.bitwise_or),
    "xor": _ufunc(np.bitwise_xor),
    "not": _ufunc(np.invert),
    "shl": _ufunc(np.left_shift),
    "lshr": _ufunc(np.right_shift),
    "ashr": _on_signed(np.right_shift),
    "eq": _ufunc(np.equal),
    "ult": _ufunc(np.less),
    "slt": lambda _, a, b: signed(a) < signed(b),
    "umin": _ufunc(np.minimum),
    "umax": _ufunc(np.maximum),
    "smin": _on_signed(np.minimum),
    "smax": _on_signed(np.maximum),
    "popcount": lambda _, x: np.bitwise_count(x).astype(x.dtype),
    "select": _select,
    "extract": _extract,
    "concat": _concat,
    "zext": lambda width, x: x.astype(UNSIGNED[width]),
    "sext": _sign_extend,
    "table": _table,
    "lane_id": lambda _, lanes: np.arange(lanes, dtype=np.uint8)[None],
    "read_lane": _read_lane,
    "ballot": _ballot,
    "lane_bit": _lane_bit,
}
