"""One true rounding, in any mode, on a host that stays in round-to-nearest.

Roundings are `ne`, `pi`, `ni`, `tz` and `odd`. A value rounded to odd, with two bits to spare, can be rounded again
as if for the first time. With `flush`, a result is rounded to full precision and becomes a zero if it is then tiny.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from emu.kernels.arrays import FLOAT, SIGNED, UNSIGNED, Array, as_float, bits_of, blend, scalar, signed, unsigned
from ir.isa.types import FORMATS

TO_INTEGRAL: dict[str, Any] = {"ne": np.rint, "pi": np.ceil, "ni": np.floor, "tz": np.trunc, "odd": np.trunc}
_HALVES = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)


def to_native(x: Array) -> Any:
    """Float bits as floats that the host computes with: f32 for f16 and f32, else f64."""
    return _HALVES.take(x) if x.itemsize == 2 else as_float(x)


def to_double(x: Array) -> Any:
    return to_native(x).astype(np.float64, copy=False)


def power_of_two(exponent: Any) -> Any:
    """2 to the power of each integer, which must be within f64's normal range."""
    return ((exponent + 1023).astype(np.int64) << 52).view(np.float64)


def _overflow_is_finite(rounding: str, negative: Array) -> Any:
    return negative if rounding == "pi" else ~negative if rounding == "ni" else np.True_


def narrow(value: Array, bits: int, rounding: str, flush: bool) -> Any:
    """Round f32 or f64 floats to a narrower format's bits."""
    wide, out = FORMATS[bits_of(value)], FORMATS[bits]
    raw = unsigned(value)
    # Scale so that the last place of the result is 1, and let numpy round to an integer.
    first_binade = wide.bias - out.bias + 1
    exponent = (raw >> wide.fraction_bits).astype(np.int16)
    exponent &= 2 * wide.bias + 1
    exponent = _limited(exponent, first_binade - flush, wide.bias + out.bias)
    scale = (2 * wide.bias + out.fraction_bits - exponent).astype(SIGNED[wide.bits])
    scale <<= wide.fraction_bits
    scaled = scale.view(FLOAT[wide.bits])
    scaled *= value
    rounded = TO_INTEGRAL[rounding](scaled)
    units = np.fmin(np.abs(rounded), np.full_like(rounded, 2 * out.min_normal)).astype(np.int32)
    exponent -= first_binade
    magnitude = exponent.astype(SIGNED[bits], copy=False) << out.fraction_bits
    magnitude += units.astype(SIGNED[bits], copy=False)
    negative = signed(raw) < 0
    if rounding != "ne":
        finite = np.isfinite(value)
        magnitude -= (magnitude == out.infinity) & finite & _overflow_is_finite(rounding, negative)
        if rounding == "odd":
            magnitude |= (rounded != scaled) & finite
    if flush:
        magnitude *= magnitude >= out.min_normal
    result = negative.astype(UNSIGNED[bits])
    result <<= bits - 1
    result |= unsigned(magnitude)
    invalid = np.isnan(value)
    return blend(invalid, scalar(out.generated_nan, bits), result) if invalid.any() else result


def two_sum(a: Array, b: Array) -> tuple[Any, Any]:
    """The rounded sum, and exactly what rounding lost (Knuth)."""
    total = a + b
    part = total - a
    error = b - part
    part -= total
    part += a
    error += part
    return total, error


def _truncate(nearest: Array, error: Array) -> tuple[Any, Any, Any]:
    """From a rounded f64 and its error: the bits rounded toward zero, whether inexact, whether rounded away."""
    inexact = np.abs(error) > 0
    away = inexact & (signed(nearest) ^ signed(error) < 0)
    return unsigned(nearest) - away.astype(np.uint64), inexact, away


def sum_to_odd(a: Array, b: Array, zero_is_negative: bool = False) -> Any:
    """a + b in f64, rounded to odd. The sum must not overflow."""
    if zero_is_negative:
        return -sum_to_odd(-a, -b)
    truncated, inexact, _ = _truncate(*two_sum(a, b))
    truncated |= inexact.astype(np.uint64)
    return truncated.view(np.float64)


def add_double(a: Array, b: Array, rounding: str) -> Any:
    """The bits of a + b in f64, in a directed rounding or to odd."""
    if rounding == "ni":
        return add_double(-a, -b, "pi") ^ FORMATS[64].sign
    total, error = two_sum(a, b)
    truncated, inexact, _ = _truncate(total, error)
    if rounding == "odd":
        truncated |= inexact.astype(np.uint64)
    elif rounding == "pi":
        truncated += (inexact & (total > 0)).astype(np.uint64)
    # The error is no number where the sum, or a step toward the error, overflows.
    if len(lanes := np.flatnonzero(~np.isfinite(error))):
        truncated.put(lanes, fma_double(a.take(lanes), np.ones(len(lanes)), b.take(lanes), 0, rounding, False))
    return truncated


_HALF_OF_LOW_PART, _HIGH_PART = scalar(1 << 26, 64), scalar((1 << 64) - (1 << 27), 64)


def _split(x: Array) -> tuple[Any, Any]:
    """Two halves of at most 26 bits each, the first rounded to nearest."""
    bits = unsigned(x) + _HALF_OF_LOW_PART
    bits &= _HIGH_PART
    high = bits.view(np.float64)
    return high, x - high


def _two_product(a: Array, b: Array) -> tuple[Any, Any]:
    """The rounded product, and exactly what rounding lost (Dekker)."""
    product = a * b
    (a_high, a_low), (b_high, b_low) = _split(a), _split(b)
    error = a_high * b_high
    error -= product
    a_high *= b_low
    error += a_high
    b_high *= a_low
    error += b_high
    a_low *= b_low
    error += a_low
    return product, error


_NO_EXPONENT = np.int32(-1 << 14)


def _unpack(x: Array) -> tuple[Any, Any]:
    """A fraction in [0.5, 1) and an exponent, which for a zero is far below any other."""
    fraction, exponent = np.frexp(x)
    if (is_zero := fraction == 0).any():
        exponent += is_zero * _NO_EXPONENT
    return fraction, exponent


def _limited(x: Array, low: int, high: int) -> Any:
    """`np.clip`, which is several times slower with scalar bounds."""
    result = np.maximum(x, np.full_like(x, low))
    return np.minimum(result, np.full_like(x, high), out=result)


def _with_special_lanes(result: Array, nearest: Array, special: Callable[[Array], Any]) -> Any:
    """Fill in the lanes whose exact result is a zero, infinite or a NaN."""
    is_ordinary = np.isfinite(nearest) & (nearest != 0)
    if not is_ordinary.all():
        lanes = np.flatnonzero(~is_ordinary)
        result.put(lanes, special(lanes))
    return result


def mul_double(a: Array, b: Array, rounding: str, flush: bool) -> Any:
    (a_part, a_exponent), (b_part, b_exponent) = np.frexp(a), np.frexp(b)
    high, low = _two_product(a_part, b_part)
    result = _pack_double(high, low, a_exponent + b_exponent, rounding, flush)
    return _with_special_lanes(result, high, lambda lanes: unsigned(high.take(lanes)))


def fma_double(a: Array, b: Array, c: Array, scale: Array | int, rounding: str, flush: bool) -> Any:
    """The bits of (a * b + c) * 2 ** scale in f64, rounded once. The sum follows Boldo and Melquiond."""
    (a_part, exponent), (b_part, b_exponent), (c_part, c_exponent) = _unpack(a), _unpack(b), _unpack(c)
    high, low = _two_product(a_part, b_part)
    # A term too far below the other only decides the direction of rounding, so it may be moved closer.
    exponent += b_exponent
    addend = power_of_two(_limited(c_exponent - exponent, -170, 60))
    addend *= c_part
    c_exponent -= 60
    np.maximum(exponent, c_exponent, out=exponent)
    exponent += scale
    middle, lowest = two_sum(addend, low)
    top, lower = two_sum(high, middle)
    # `top` is a multiple of the last place of what is left, so this sum's error takes fewer steps (Dekker).
    error = sum_to_odd(lower, lowest)
    nearest = top + error
    top -= nearest
    error += top

    def special(lanes: Array) -> Any:
        product, term = high.take(lanes), addend.take(lanes)
        return unsigned(-(-product - term) if rounding == "ni" else product + term)

    return _with_special_lanes(_pack_double(nearest, error, exponent, rounding, flush), nearest, special)


def ldexp_double(x: Array, scale: Array, rounding: str, flush: bool) -> Any:
    fraction, exponent = np.frexp(x)
    result = _pack_double(fraction, np.zeros_like(x), exponent + scale, rounding, flush)
    return _with_special_lanes(result, x, lambda lanes: unsigned(x.take(lanes)))


def _pack_double(nearest: Array, error: Array, scale: Array, rounding: str, flush: bool) -> Any:
    """Round (nearest + error) * 2 ** scale, where `nearest` is normal and is that sum rounded to nearest."""
    layout = FORMATS[64]
    negative = signed(nearest) < 0
    if rounding == "ne":
        result = unsigned(nearest).copy()
    else:
        result, inexact, _ = _truncate(nearest, error)
        if rounding == "odd":
            result |= inexact.astype(np.uint64)
        elif rounding != "tz":
            result += (inexact & negative if rounding == "ni" else inexact > negative).astype(np.uint64)
    # That is the answer at full precision. Only its exponent is still to be moved, and may leave the range.
    exponent = (result >> 52).astype(np.int32)
    exponent &= 0x7FF
    exponent += scale
    result += unsigned(scale.astype(np.int64)) << 52
    is_outside = unsigned(exponent - 1) >= 2046
    if is_outside.any():
        limit = (exponent > 0).astype(np.uint64)
        limit *= layout.infinity
        if rounding != "ne":
            limit -= ((exponent > 0) & _overflow_is_finite(rounding, negative)).astype(np.uint64)
        if not flush and rounding in ("pi", "ni", "odd"):
            away = np.True_ if rounding == "odd" else ~_overflow_is_finite(rounding, negative)
            limit |= ((exponent <= 0) & away).astype(np.uint64)
        limit |= unsigned(nearest) & layout.sign
        result = blend(is_outside, limit, result)
        # Rounding at full precision may have carried a denormal up to the smallest normal, which is right as it is.
        if not flush and len(lanes := np.flatnonzero(unsigned(exponent + 53) <= 53)):
            result.put(lanes, _denormal(nearest.take(lanes), error.take(lanes), scale.take(lanes), rounding))
    return result


def _denormal(nearest: Array, error: Array, scale: Array, rounding: str) -> Any:
    layout = FORMATS[64]
    truncated, inexact, _ = _truncate(nearest, error)
    exponent = ((truncated >> 52).astype(np.int32) & 0x7FF) + scale
    # Two bits below the last place say whether anything was lost already.
    units = (truncated & layout.min_normal - 1 | layout.min_normal) << 2 | inexact.astype(np.uint64)
    shift = (3 - exponent).astype(np.uint64)
    lost = (scalar(1, 64) << shift) - 1
    negative = signed(nearest) < 0
    if rounding == "ne":
        units += (lost >> 1) + (units >> shift & 1)
    elif rounding == "odd":
        units |= (units & lost) + lost
    elif rounding != "tz":
        units += lost * (negative if rounding == "ni" else ~negative).astype(np.uint64)
    return units >> shift | truncated & layout.sign
