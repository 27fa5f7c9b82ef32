"""What all kernels share. A value is an unsigned array, or a boolean one, that broadcasts to (waves, lanes)."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Kernel: TypeAlias = Callable[..., Any]
"""Called with a term's width and parameters, then the arrays of its arguments. It never writes to those."""

UNSIGNED: dict[int, Any] = {1: np.bool_, 8: np.uint8, 16: np.uint16, 32: np.uint32, 64: np.uint64}
SIGNED: dict[int, Any] = {8: np.int8, 16: np.int16, 32: np.int32, 64: np.int64}
FLOAT: dict[int, Any] = {16: np.float16, 32: np.float32, 64: np.float64}


def bits_of(x: Array) -> int:
    return 8 * x.itemsize


def signed(x: Array) -> Any:
    return x.view(SIGNED[8 * x.itemsize])


def unsigned(x: Array) -> Any:
    return x.view(UNSIGNED[8 * x.itemsize])


def as_float(x: Array) -> Any:
    return x.view(FLOAT[8 * x.itemsize])


@cache
def scalar(value: int, bits: int) -> Array:
    """A constant that numpy need not convert on every use, as it would a Python integer."""
    return np.array(value, UNSIGNED[bits])


def blend(condition: Array, yes: Array, no: Array) -> Any:
    """`np.where` for unsigned arrays, without its branch on every element."""
    difference = yes ^ no
    if difference.shape == condition.shape:
        difference *= condition.astype(no.dtype)
    else:
        difference = difference * condition.astype(no.dtype)
    difference ^= no
    return difference


def dense(*arrays: Array) -> list[Array]:
    """The arrays at one shape and contiguous, so that they can be indexed alike."""
    shape = arrays[0].shape
    if all(x.shape == shape and x.flags.c_contiguous for x in arrays):
        return list(arrays)
    shape = np.broadcast_shapes(*(x.shape for x in arrays))
    return [x if x.shape == shape and x.flags.c_contiguous else np.full(shape, x, x.dtype) for x in arrays]
