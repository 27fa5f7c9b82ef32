"""Float primitives in numpy. Values are bit patterns, and arithmetic gives only the generated NaN."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from emu.kernels.arrays import FLOAT, Array, Kernel, as_float, bits_of, blend, dense, scalar, signed, unsigned
from emu.kernels.rounding import (
    TO_INTEGRAL,
    add_double,
    fma_double,
    ldexp_double,
    mul_double,
    narrow,
    power_of_two,
    sum_to_odd,
    to_double,
    to_native,
)
from ir.isa.types import FORMATS

SCALE_LIMITS = {16: 64, 32: 400, 64: 3300}
"""An exponent operand is cut off here, where any finite value has long overflowed or vanished."""


class _Marks:
    """A format's landmarks, made once: the kernels below run for a few microseconds each."""

    def __init__(self, bits: int) -> None:
        layout = FORMATS[bits]
        self.float = FLOAT[bits]
        self.zero, self.sign, self.magnitude = (scalar(x, bits) for x in (0, layout.sign, layout.sign - 1))
        self.one, self.infinity = scalar(layout.one, bits), scalar(layout.infinity, bits)
        self.min_normal, self.nan = scalar(layout.min_normal, bits), scalar(layout.generated_nan, bits)


_MARKS = {bits // 8: _Marks(bits) for bits in FORMATS}


def _magnitude(x: Array) -> Any:
    return x & _MARKS[x.itemsize].magnitude


def is_nan(x: Array) -> Any:
    marks = _MARKS[x.itemsize]
    return x & marks.magnitude > marks.infinity if x.itemsize == 2 else np.isnan(x.view(marks.float))


def flush(_: int, x: Array) -> Any:
    marks = _MARKS[x.itemsize]
    keep = (x & marks.infinity != marks.zero).astype(x.dtype)
    keep *= marks.magnitude
    keep |= marks.sign
    keep &= x
    return keep


def _flush_result(result: Array, may_have_risen: bool) -> Array | None:
    """Flush host floats in place. If asked, returns the lanes at the smallest normal, if there are any.

    There alone, rounding at denormal precision can have lifted a tiny result out of reach of the flush.
    """
    marks = _MARKS[result.itemsize]
    magnitude = result.view(marks.zero.dtype) & marks.magnitude
    is_large = magnitude > marks.min_normal
    if is_large.all():
        return None
    is_edge = magnitude == marks.min_normal
    if not is_edge.any():
        result *= is_large.astype(result.dtype)
        return None
    result *= (is_large | is_edge).astype(result.dtype)
    return np.flatnonzero(is_edge) if may_have_risen else None


def _canonical(kernel: Kernel) -> Kernel:
    """Hosts differ in the NaNs that they make."""

    def run(bits: int, *args: Any) -> Any:
        result = kernel(bits, *args)
        invalid = is_nan(result)
        return blend(invalid, _MARKS[bits // 8].nan, result) if invalid.any() else result

    return run


def _redo(result: Array, lanes: Array | None, exact: Callable[..., Any], *operands: Array) -> Any:
    """Recompute, in place, the few lanes where a fast path may be wrong."""
    if lanes is not None:
        result.put(lanes, exact(*(x.take(lanes) for x in dense(result, *operands)[1:])))
    return result


def _scale(bits: int, exponent: Array) -> Any:
    return signed(exponent).clip(np.int32(-SCALE_LIMITS[bits]), np.int32(SCALE_LIMITS[bits]))


_CHUNK = 1 << 14


def _in_chunks(kernel: Callable[..., Any], *operands: Array) -> Any:
    """For kernels with so many f64 temporaries that a whole block of them would not stay in the cache."""
    arrays = dense(*operands)
    if arrays[0].size <= _CHUNK:
        return kernel(*arrays)
    result = np.empty_like(arrays[0])
    flat = [array.reshape(-1) for array in (result, *arrays)]
    for first in range(0, result.size, _CHUNK):
        out, *chunks = (array[first : first + _CHUNK] for array in flat)
        out[:] = kernel(*chunks)
    return result


def _exact_fma(bits: int, rounding: str, flushes: bool, *operands: Array) -> Any:
    def kernel(a: Array, b: Array, c: Array, exponent: Array | None = None) -> Any:
        scale = 0 if exponent is None else _scale(bits, exponent)
        if bits == 64:
            return fma_double(as_float(a), as_float(b), as_float(c), scale, rounding, flushes)
        total = sum_to_odd(to_double(a) * to_double(b), to_double(c), rounding == "ni")
        return narrow(total if exponent is None else total * power_of_two(scale), bits, rounding, flushes)

    return _in_chunks(kernel, *operands)


def _exact_mul(bits: int, rounding: str, flushes: bool, a: Array, b: Array) -> Any:
    if bits == 64:
        return _in_chunks(lambda x, y: mul_double(as_float(x), as_float(y), rounding, flushes), a, b)
    product = to_native(a) * to_native(b) if bits == 16 else to_double(a) * to_double(b)
    return narrow(product, bits, rounding, flushes)


def _add(bits: int, rounding: str, flushes: bool, a: Array, b: Array) -> Any:
    if rounding != "ne" and bits == 64:
        total = _in_chunks(lambda x, y: add_double(as_float(x), as_float(y), rounding), a, b)
        return flush(bits, total) if flushes else total
    if rounding != "ne":
        return _exact_fma(bits, rounding, flushes, scalar(FORMATS[bits].one, bits), a, b)
    total = to_native(a) + to_native(b)
    if bits == 16:
        # Rounding a sum twice is harmless when the first precision is twice the second, plus two bits.
        return narrow(total, bits, rounding, flushes)
    if flushes:
        _flush_result(total, may_have_risen=False)
    return unsigned(total)


def _mul(bits: int, rounding: str, flushes: bool, a: Array, b: Array) -> Any:
    if rounding != "ne" or bits == 16:
        return _exact_mul(bits, rounding, flushes, a, b)
    product = as_float(a) * as_float(b)
    doubtful = _flush_result(product, may_have_risen=True) if flushes else None
    return _redo(unsigned(product), doubtful, partial(_exact_mul, bits, rounding, flushes), a, b)


_BELOW_SINGLE, _TIE = scalar(3, 32), scalar(1 << 31, 32)


def _fma(bits: int, rounding: str, flushes: bool, *operands: Array) -> Any:
    if rounding != "ne" or bits != 32 or len(operands) == 4:
        return _exact_fma(bits, rounding, flushes, *operands)
    a, b, c = dense(*operands)
    total = a.view(np.float32).astype(np.float64)
    total *= b.view(np.float32).astype(np.float64)
    total += c.view(np.float32).astype(np.float64)
    result = total.astype(np.float32)
    # Rounding to f64 first matters only if it lands on a tie between two f32s.
    below = total.view(np.uint64).astype(np.uint32)
    below <<= _BELOW_SINGLE
    is_doubtful = below == _TIE
    if not flushes:
        is_doubtful |= (_magnitude(unsigned(result)) <= _MARKS[4].min_normal) & (total != 0)
    if len(lanes := is_doubtful.ravel().nonzero()[0]):
        x, y, z = (operand.take(lanes).view(np.float32).astype(np.float64) for operand in (a, b, c))
        result.put(lanes, sum_to_odd(x * y, z).astype(np.float32))
    doubtful = _flush_result(result, may_have_risen=True) if flushes else None
    return _redo(unsigned(result), doubtful, partial(_exact_fma, bits, rounding, flushes), a, b, c)


def _ldexp(bits: int, rounding: str, flushes: bool, x: Array, exponent: Array) -> Any:
    if bits == 64:
        return _in_chunks(lambda v, k: ldexp_double(as_float(v), _scale(bits, k), rounding, flushes), x, exponent)
    x, exponent = dense(x, exponent)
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
    integer = unsigned(value.astype(np.int32)) if high < 1 << 31 else value.astype(np.int64).astype(np.uint32)
    integer *= (~is_nan(x)).astype(np.uint32)
    return integer


def _round_integral(bits: int, rounding: str, x: Array) -> Any:
    value = TO_INTEGRAL[rounding](to_native(x))
    return narrow(value, bits, "ne", False) if bits == 16 else unsigned(value)


def _first_nan(fused: bool, operands: Sequence[Array], where: Callable[..., Any]) -> Any:
    chosen = generated = _MARKS[operands[0].itemsize].nan
    if fused:
        *operands, addend = operands
        chosen = where(is_nan(addend) > np.isnan(to_native(operands[0]) * to_native(operands[1])), addend, generated)
    for operand in reversed(operands):
        chosen = where(is_nan(operand), operand, chosen)
    return chosen


def _nan_from(bits: int, fused: bool, result: Array, *operands: Array) -> Any:
    invalid = is_nan(result)
    if not operands:
        return blend(invalid, _MARKS[bits // 8].nan, result)
    count = np.count_nonzero(invalid)
    if not count:
        return result
    if count * 8 > invalid.size or any(x.shape != result.shape for x in operands if x.ndim):
        return blend(invalid, _first_nan(fused, operands, blend), result)
    lanes = invalid.ravel().nonzero()[0]
    result = result.copy()
    result.put(lanes, _first_nan(fused, [x.take(lanes) if x.ndim else x for x in operands], np.where))
    return result


def _extreme(takes_second: Any) -> Kernel:
    """min or max: -0 is below +0, a number beats a NaN, and of two NaNs the first wins."""

    def run(_: int, a: Array, b: Array) -> Any:
        # Floats order as their bits do, and the other way round if both are negative.
        second = takes_second(signed(b), signed(a)) ^ (a & b >= _MARKS[a.itemsize].sign)
        second |= is_nan(a)
        second = second > is_nan(b)
        return blend(second, b, a)

    return run


def _clamp(_: int, x: Array) -> Any:
    marks = _MARKS[x.itemsize]
    # As unsigned numbers, NaNs and everything negative lie above infinity.
    result = (x <= marks.infinity).astype(x.dtype)
    result *= marks.one
    return np.minimum(result, x)


ANY_NAN_KERNELS: dict[str, Kernel] = {
    "fadd": _add,
    "fmul": _mul,
    "fma": _fma,
    "ldexp": _ldexp,
    "convert": _convert,
    "round_integral": _round_integral,
    "nan_from": lambda _, __, result, *___: result,
}
"""Cheaper forms, for a reader that does not care which NaN it is given."""

KERNELS: dict[str, Kernel] = {name: _canonical(kernel) for name, kernel in ANY_NAN_KERNELS.items()} | {
    "from_integer": _from_integer,
    "to_integer": _to_integer,
    "fneg": lambda _, x: x ^ _MARKS[x.itemsize].sign,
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
