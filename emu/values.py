"""Numbers as people write them, to bits and back."""

import math
import re

import numpy as np

from ir.errors import InputError
from ir.types import FORMATS, Type


def to_bits(value: int | float | str, bits: int, type_: Type | None) -> int:
    """The bits for an input that is `bits` wide and is first read as `type_`.

    Hex and Python integers are bits. Decimal text is a number: a float if the input is read as one, or if it is written
    as one. A float goes into both halves of a packed input.
    """
    reads_float = bool(type_ and type_.is_float)
    if isinstance(value, str):
        value = _parse(value.strip(), reads_float)
    if isinstance(value, float):
        width = type_.bits if type_ and reads_float and type_.bits <= bits else bits
        if width not in FORMATS:
            raise InputError(f"{value} is a float, but the input has {bits} bits; write them in hex")
        try:
            pattern = FORMATS[width].encode(value)
        except OverflowError:
            raise InputError(f"{value} is too large for f{width}") from None
        return pattern * 0x10001 if type_ and type_.count == 2 and bits == 32 and width == 16 else pattern
    if isinstance(value, bool) or not isinstance(value, int):
        raise InputError(f"{value!r} is not a number")
    if not -(1 << bits - 1) <= value < 1 << bits:
        raise InputError(f"{value:#x} does not fit {bits} bits")
    return value % (1 << bits)


def _parse(text: str, reads_float: bool) -> int | float:
    try:
        if re.fullmatch(r"-?0[xX][0-9a-fA-F_]+|0b[01_]+", text):
            return int(text, 0)
        return int(text) if re.fullmatch(r"[-+]?\d+", text) and not reads_float else float(text)
    except ValueError:
        raise InputError(f"{text!r} is not a number; write one like 1.5, -3, nan or 0x3f800000") from None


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
