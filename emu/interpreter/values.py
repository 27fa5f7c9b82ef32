"""Inputs and outputs as a user gives and gets them: numbers to bits, and back."""

import math
import re
import reprlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from emu.kernels.arrays import UNSIGNED, Array
from ir.aco.syntax import float_bits
from ir.errors import InputError
from ir.isa.types import FORMATS, Type

Scalar: TypeAlias = int | float | str | np.number

Input: TypeAlias = Scalar | Sequence[Scalar] | Array


@dataclass(frozen=True)
class Value:
    """An output, or what an instruction defined. The arrays are (waves, lanes), or (waves, 1) for an SGPR."""

    parts: tuple[Array, ...]
    """Unsigned integers, lowest part first. There are several only if no numpy type has the width."""
    width: int
    active: Array
    defined: Array
    """False where it depends on a value that is undefined and was not given."""
    approximate: bool

    @cached_property
    def bits(self) -> Array:
        """The whole value. Above 64 bits it is made of Python integers, which is much slower than `parts`."""
        bits, *higher = self.parts
        shift = 8 * bits.itemsize
        for part in higher:
            bits = bits.astype(object) | part.astype(object) << shift
            shift += 8 * part.itemsize
        return bits


_BITS = re.compile(r"\s*[-+]?0[xXb]")
_INTEGER = re.compile(r"\s*[-+]?\d[\d_]*\s*")


def float_width(bits: int, type_: Type | None) -> int:
    """The width of a float that is given to an input of `bits` bits, which is first read as `type_`."""
    return type_.bits if type_ and type_.is_float and type_.bits <= bits else bits


def copies_of_float(bits: int, type_: Type | None) -> int:
    """What to multiply a float's bits by: it goes into both halves of a packed input."""
    return 0x10001 if type_ and type_.count == 2 and bits == 32 and float_width(bits, type_) == 16 else 1


def to_bits(value: Scalar, bits: int, type_: Type | None) -> int:
    """The bits for an input that is `bits` wide and is first read as `type_`.

    Hex and Python integers are bits. Decimal text is a number: a float if the input is read as one, or if it is written
    as one. A float goes into both halves of a packed input.
    """
    number = _number(value, type_ is not None and type_.is_float)
    if isinstance(number, float):
        width = float_width(bits, type_)
        if width not in FORMATS:
            raise InputError(f"{value} is a float, but the input has {bits} bits; write them in hex")
        pattern = (
            FORMATS[width].encode(number)
            if math.isnan(number)
            else float_bits(str(value if isinstance(value, str) else number), width)
        )
        return pattern * copies_of_float(bits, type_)
    if not -(1 << bits - 1) <= number < 1 << bits:
        raise InputError(f"{value if isinstance(value, str) else hex(number)} does not fit {bits} bits")
    return number % (1 << bits)


def to_mask(value: Scalar, wave: int) -> int:
    """An exec mask."""
    try:
        if isinstance(_number(value, reads_float=False), float):
            raise InputError(f"a mask is an integer such as 0xff, not {value}")
        return to_bits(value, wave, None)
    except InputError as error:
        raise InputError(f"exec: {error.cause}") from None


def _number(value: object, reads_float: bool) -> int | float:
    try:
        if isinstance(value, str):
            if _BITS.match(value):
                return int(value, 0)
            return int(value) if _INTEGER.fullmatch(value) and not reads_float else float(value)
        if isinstance(value, float | np.floating):
            return float(value)
        if isinstance(value, int | np.integer) and not isinstance(value, bool):
            return int(value)
    except ValueError:
        pass
    raise InputError(f"{reprlib.repr(value)} is not a number; write one like 1.5, -3, nan or 0x3f800000")


def format_hex(value: int, bits: int) -> str:
    return f"{value:#0{2 + -(-bits // 4)}x}"


def format_number(value: int, bits: int, type_: Type | None) -> str:
    """The value at that type, in as few digits as read back to the same bits. Empty where hex says it all."""
    if type_ is None or type_.kind not in ("f", "i", "u") or not 0 < type_.bits * type_.count <= bits:
        return ""
    width = type_.bits
    fields = [value >> width * i & (1 << width) - 1 for i in range(type_.count)]
    if type_.is_float:
        texts = [_format_float(field, width) for field in fields]
    else:
        texts = [str(field - (field >> width - 1 << width) if type_.kind == "i" else field) for field in fields]
    return texts[0] if len(texts) == 1 else f"({', '.join(texts)})"


def _format_float(pattern: int, bits: int) -> str:
    layout = FORMATS[bits]
    number = layout.decode(pattern)
    if math.isnan(number):
        return "NaN"
    shortest = repr(float(str(np.array(pattern, f"u{bits // 8}").view(f"f{bits // 8}")[()])))
    return f"{shortest} denormal" if 0 < pattern & layout.sign - 1 < layout.min_normal else shortest


def input_bits(given: Input, width: int, lanes: int, type_: Type | None) -> Any:
    """As (waves, lanes), where either may be 1."""
    array: Any
    if isinstance(given, np.ndarray):
        array = _array_bits(given, width, type_)
        array = array.reshape(-1, 1) if lanes == 1 and array.ndim < 2 else np.atleast_2d(array)
        if array.ndim > 2 or array.shape[1] not in (1, lanes):
            raise InputError(f"the array's shape is {given.shape}, where (waves, {lanes}) is expected")
    else:
        is_list = isinstance(given, Sequence) and not isinstance(given, str | bytes)
        items: Any = given if is_list else [given]
        if len(items) > lanes:
            raise InputError(f"{len(items)} values for {lanes} lanes" if lanes > 1 else "an SGPR has one value")
        if any(isinstance(item, float) for item in items) and any(isinstance(x, int) and x for x in items):
            raise InputError("the list mixes floats with integers, which stand for bits; write 1.0 for 1")
        numbers = [to_bits(item, width, type_) for item in items]
        array = np.array([numbers + [0] * (lanes - len(numbers)) * is_list], object)
    return array


def _array_bits(given: Array, width: int, type_: Type | None) -> Array:
    """The array as integers that fit `width` bits."""
    if not given.size:
        raise InputError("the array is empty")
    if given.dtype.kind == "f":
        if 8 * given.itemsize != (wanted := float_width(width, type_)):
            raise InputError(
                f"an array of {given.dtype} is given for {wanted} bits; convert it, or pass bits as integers"
            )
        bits = given.astype(given.dtype.newbyteorder("="), copy=False).view(f"u{given.itemsize}")
        copies = copies_of_float(width, type_)
        return bits if copies == 1 else bits.astype(np.uint32) * copies
    if given.dtype.kind == "O":
        return np.array([to_bits(item, width, type_) for item in given.flat], object).reshape(given.shape)
    if given.dtype.kind not in "iub":
        raise InputError(f"an array holds integers or floats, not {given.dtype}")
    if given.dtype.kind != "b" and 8 * given.itemsize > width:
        to_bits(int(given.min()), width, None)
        to_bits(int(given.max()), width, None)
    return given


def exec_masks(given: Scalar | Array | None, wave: int) -> Array:
    """One row for each wave."""
    if not isinstance(given, np.ndarray):
        return np.array([[to_mask(-1 if given is None else given, wave)]], UNSIGNED[wave])
    if given.dtype.kind not in "iu" or not given.size or given.shape[1:] not in ((), (1,)):
        raise InputError(f"exec is one integer for each wave, not an array of {given.dtype} with shape {given.shape}")
    to_mask(int(given.min()), wave)
    to_mask(int(given.max()), wave)
    return given.astype(UNSIGNED[wave], copy=False).reshape(-1, 1)
