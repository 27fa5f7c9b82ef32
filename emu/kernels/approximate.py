"""Functions that the hardware only approximates: a value for each, and bounds on what a GPU may give instead."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from emu.kernels.arrays import Array, dense, unsigned
from emu.kernels.rounding import narrow, to_double
from ir.isa.types import FORMATS


def _sin_of_turns(x: Array, quarters: int = 0) -> Any:
    """Reduces exactly to an eighth of a turn, so that whole quarters give exactly 0 and 1."""
    x = x - np.rint(x)
    quadrant = np.rint(4 * x)
    angle = 2 * np.pi * (x - quadrant / 4)
    quadrant = (quadrant + quarters) % 4
    return np.where(quadrant % 2 == 0, np.sin(angle), np.cos(angle)) * np.where(quadrant < 2, 1, -1) + 0.0


def _products(*operands: Array) -> Any:
    """Of one vector, another as long, and an addend."""
    length = len(operands) // 2
    return reduce(np.add, map(np.multiply, operands[:length], operands[length:-1])) + operands[-1]


def _interpolate(slope: Array, weight: Array, base: Array, _: Array) -> Any:
    return slope * weight + base


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "rcp": np.reciprocal,
    "rsq": lambda x: 1 / np.sqrt(x),
    "sqrt": np.sqrt,
    "exp": np.exp2,
    "log": np.log2,
    "sin": _sin_of_turns,
    "cos": lambda x: _sin_of_turns(x, 1),
    "dot": _products,
    "interpolate": _interpolate,
    "unspecified": lambda value, *_: value,
}
# AMD's bounds in units of the last place (0.51, 1 and 2^29), rounded up to leave room for our own error.
_ULPS = {16: 1, 32: 2, 64: (1 << 29) + 2}


def _error(function: str, bits: int, value: Array, operands: list[Array]) -> Any:
    layout = FORMATS[bits]
    ulp, tiny = 2.0**-layout.fraction_bits, 2.0 ** (1 - layout.bias)
    if function in ("sin", "cos"):
        # AMD gives no bound. This is Vulkan's.
        return 2.0**-7 if bits == 16 else 2.0**-11
    if function in ("dot", "interpolate"):
        # No bound is published. This one allows every term to be cut to bf16's precision, or flushed as an f16.
        sizes = [np.abs(x) for x in operands]
        padded = [np.where(x < 2.0**-14, 2.0**-6, x) for x in sizes]
        return _FUNCTIONS[function](*padded) * 2.0**-6
    return _ULPS[bits] * ulp * np.maximum(np.abs(value), tiny)


def approximate(bits: int, function: str, _opcode: str, side: int, *operands: Array) -> Any:
    """The function's value for side 0; for -1 and 1, the least and the greatest that the hardware may give."""
    inputs = [to_double(x) for x in dense(*np.broadcast_arrays(*map(np.atleast_1d, operands)))]
    value = _FUNCTIONS[function](*inputs)
    if side and function == "unspecified":
        value = np.full_like(value, np.nan)
    elif side:
        value = np.where(np.isfinite(value), value + side * _error(function, bits, value, inputs), value)
    if bits == 64:
        return np.where(np.isnan(value), np.uint64(FORMATS[64].generated_nan), unsigned(value))
    return narrow(value, bits, "ne", False)
