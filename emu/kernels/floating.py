"""Float primitives in numpy. Values are bit patterns, and arithmetic gives only the generated NaN."""

from collections.abc import Callable
from typing import Any

import numpy as np

from emu.kernels.arrays import FLOAT, Array, Kernel, as_float, bits_of, blend, dense, scalar, signed, unsigned
from emu.kernels.rounding import (
    TO_INTEGRAL,
    fma_double,
    ldexp_double,
    narrow,
    power_of_two,
    sum_to_odd,
    to_double,
    to_native,
)
from ir.types import FORMATS

SCALE_LIMITS = {16: 64, 32: 400, 64: 3300}
"""An exponent operand is cut off here, where any finite value has long overflowed or vanished."""


def _magnitude(x: Array) -> Any:
    bits = bits_of(x)
    return x & scalar(FORMATS[bits].sign - 1, bits)


def is_nan(x: Array) -> Any:
    return _magnitude(x) > scalar(FORMATS[16].infinity, 16) if x.itemsize == 2 else np.isnan(as_float(x))


def flush(bits: int, x: Array) -> Any:
    layout = FORMATS[bits]
    keep = (x & scalar(layout.infinity, bits) != scalar(0, bits)).astype(x.dtype)
    keep *= scalar(layout.sign - 1, bits)
    keep |= scalar(layout.sign, bits)
    keep &= x
    return keep


def _canonical(kernel: Kernel) -> Kernel:
    """Hosts differ in the NaNs that they make."""

    def run(bits: int, *args: Any) -> Any:
        result = kernel(bits, *args)
        invalid = is_nan(result)
        return blend(invalid, scalar(FORMATS[bits].generated_nan, bits), result) if invalid.any() else result

    return run


def _redo(result: Array, doubtful: Array, exact: Callable[..., Any], *operands: Array) -> Array:
    """Recompute, in place, the few lanes where a fast path may be wrong."""
    if doubtful.any():
        lanes = np.flatnonzero(doubtful)
        result.put(lanes, exact(*(x.take(lanes) for x in dense(result, *operands)[1:])))
    return result


def _at_smallest_normal(x: Array) -> Any:
    """Here alone, rounding at denormal precision can lift a tiny result out of reach of a flush."""
    bits = bits_of(x)
    return _magnitude(x) == scalar(FORMATS[bits].min_normal, bits)


def _scale(bits: int, exponent: Array) -> Any:
    return signed(exponent).clip(np.int32(-SCALE_LIMITS[bits]), np.int32(SCALE_LIMITS[bits]))


def _exact_fma(bits: int, rounding: str, flushes: bool, *operands: Array) -> Any:
    a, b, c, *exponent = dense(*operands)
    if bits == 64:
        scale = _scale(bits, exponent[0]) if exponent else 0
        return fma_double(as_float(a), as_float(b), as_float(c), scale, rounding, flushes)
    total = sum_to_odd(to_double(a) * to_double(b), to_double(c), rounding == "ni")
    if exponent:
        total *= power_of_two(_scale(bits, exponent[0]))
    return narrow(total, bits, rounding, flushes)


def _exact_mul(bits: int, rounding: str, flushes: bool, a: Array, b: Array) -> Any:
    if bits == 64:
        return _exact_fma(bits, rounding, flushes, a, b, scalar(0 if rounding == "ni" else 1 << 63, 64))
    product = to_native(a) * to_native(b) if bits == 16 else to_double(a) * to_double(b)
    return narrow(product, bits, rounding, flushes)


def _add(bits: int, rounding: str, flushes: bool, a: Array, b: Array) -> Any:
    if rounding != "ne":
        return _exact_fma(bits, rounding, flushes, scalar(FORMATS[bits].one, bits), a, b)
    total = to_native(a) + to_native(b)
    if bits == 16:
        # Rounding a sum twice is harmless when the first precision is twice the second, plus two bits.
        return narrow(total, bits, rounding, flushes)
    return flush(bits, unsigned(total)) if flushes else unsigned(total)


def _mul(bits: int, rounding: str, flushes: bool, a: Array, b: Array) -> Any:
    if rounding != "ne" or bits == 16:
        return _exact_mul(bits, rounding, flushes, a, b)
    product = unsigned(as_float(a) * as_float(b))
    if not flushes:
        return product
    return _redo(flush(bits, product), _at_smallest_normal(product), lambda *x: _exact_mul(bits, "ne", True, *x), a, b)


def _fma(bits: int, rounding: str, flushes: bool, *operands: Array) -> Any:
    if rounding != "ne" or bits != 32 or len(operands) == 4:
        return _exact_fma(bits, rounding, flushes, *operands)
    a, b, c = dense(*operands)
    total = to_double(a)
    total *= to_double(b)
    total += to_double(c)
    result = unsigned(total.astype(np.float32))
    # Rounding to f64 first matters only if it lands on a tie between two f32s.
    doubtful = unsigned(total).astype(np.uint32) << scalar(3, 32) == scalar(1 << 31, 32)
    if flushes:
        doubtful |= _at_smallest_normal(result)
        result = flush(bits, result)
    else:
        doubtful |= (_magnitude(result) <= scalar(FORMATS[32].min_normal, 32)) & (total != 0)
    return _redo(result, doubtful, lambda *x: _exact_fma(bits, rounding, flushes, *x), a, b, c)


def _ldexp(bits: int, rounding: str, flushes: bool, x: Array, exponent: Array) -> Any:
    x, exponent = dense(x, exponent)
    if bits == 64:
        return ldexp_double(as_float(x), _scale(bits, exponent), rounding, flushes)
    return narrow(to_double(x) * power_of_two(_scale(bits, exponent)), bits, rounding, flushes)


def _convert(bits: int, rounding: str, flushes: bool, x: Array) -> Any:
    if bits > bits_of(x):
        return unsigned(to_native(x).astype(FLOAT[bits], copy=False))
    return narrow(to_native(x), bits, rounding, flushes)


def _from_integer(bits: int, rounding: str, is_signed: bool, x: Array) -> Any:
    exact = (signed(x) if is_signed else x).astype(np.float64)
    if bits == 64 or (bits == 32 and rounding == "ne"):
        return unsigned(exact.astype(FLOAT[bits], copy=False))
    return narrow(exact, bits, rounding, False)


def _to_integer(_: int, low: int, high: int, x: Array) -> Any:
    value = to_double(x).clip(low, high)
    # What a NaN is cast to is the host's business, so it is zeroed afterwards.
    integer = value.astype(np.int32 if high < 1 << 31 else np.int64).astype(np.uint32)
    integer *= (value == value).astype(np.uint32)
    return integer


def _round_integral(bits: int, rounding: str, x: Array) -> Any:
    value = TO_INTEGRAL[rounding](to_native(x))
    return narrow(value, bits, "ne", False) if bits == 16 else unsigned(value)


def _first_nan(bits: int, fused: bool, operands: list[Array]) -> Any:
    layout = FORMATS[bits]
    chosen = generated = scalar(layout.generated_nan, bits)
    for position in reversed(range(len(operands))):
        chosen = blend(is_nan(operands[position]), operands[position], chosen)
        if fused and position == 2:
            chosen = blend(np.isnan(to_native(operands[0]) * to_native(operands[1])), generated, chosen)
    return chosen


def _nan_from(bits: int, fused: bool, result: Array, *operands: Array) -> Any:
    invalid = is_nan(result)
    count = np.count_nonzero(invalid)
    if not count:
        return result
    if count * 8 > invalid.size or any(x.shape != result.shape for x in operands if x.ndim):
        return blend(invalid, _first_nan(bits, fused, list(operands)), result)
    lanes = np.flatnonzero(invalid)
    result = result.copy()
    result.put(lanes, _first_nan(bits, fused, [x.take(lanes) if x.ndim else x for x in operands]))
    return result


def _extreme(takes_second: Any) -> Kernel:
    """min or max: -0 is below +0, a number beats a NaN, and of two NaNs the first wins."""

    def run(_: int, a: Array, b: Array) -> Any:
        # Floats order as their bits do, and the other way round if both are negative.
        second = takes_second(signed(b), signed(a)) ^ (signed(a & b) < 0)
        second |= is_nan(a)
        second &= ~is_nan(b)
        return blend(second, b, a)

    return run


def _clamp(bits: int, x: Array) -> Any:
    layout = FORMATS[bits]
    # As unsigned numbers, NaNs and everything negative lie above infinity.
    result = np.minimum(x, np.full_like(x, layout.one))
    result *= (x <= scalar(layout.infinity, bits)).astype(x.dtype)
    return result


ANY_NAN_KERNELS: dict[str, Kernel] = {
    "fadd": _add,
    "fmul": _mul,
    "fma": _fma,
    "ldexp": _ldexp,
    "convert": _convert,
    "round_integral": _round_integral,
}
"""Cheaper forms, for a reader that does not care which NaN it is given."""

KERNELS: dict[str, Kernel] = {name: _canonical(kernel) for name, kernel in ANY_NAN_KERNELS.items()} | {
    "from_integer": _from_integer,
    "to_integer": _to_integer,
    "fneg": lambda bits, x: x ^ scalar(FORMATS[bits].sign, bits),
    "fabs": lambda _, x: _magnitude(x),
    "is_nan": lambda _, x: is_nan(x),
    "flush": flush,
    "clamp": _clamp,
    "flt": lambda _, a, b: to_native(a) < to_native(b),
    "feq": lambda _, a, b: to_native(a) == to_native(b),
    "same_float": lambda _, a, b: (a == b) | (is_nan(a) & is_nan(b)),
    "fmin": _extreme(np.less),
    "fmax": _extreme(np.greater),
    "nan_from": _nan_from,
}
