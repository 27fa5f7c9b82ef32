"""The types at which instructions read and write, and the layout of floats."""

import re
import struct
from dataclasses import dataclass
from functools import cache


@dataclass(frozen=True, slots=True)
class Type:
    """`count` elements of `bits` bits each.

    Kinds: `f` float, `bf` bfloat, `u` unsigned, `i` signed, `b` raw bits, `m` raw bits that take abs and neg,
    `iu` integers whose neg modifier means "signed", `matrix` a lane's share of one; and `mask`, `exec` and `scc`,
    which have no width of their own.
    """

    kind: str
    bits: int = 0
    count: int = 1

    @property
    def is_float(self) -> bool:
        return self.kind == "f"

    @property
    def is_lane_mask(self) -> bool:
        return self.kind in ("mask", "exec")

    @property
    def takes_sign_modifiers(self) -> bool:
        return self.kind in ("f", "bf", "m")

    def size(self, wave: int) -> int:
        """The bytes that a value of this type fills."""
        if self.is_lane_mask:
            return wave // 8
        return 4 if self.kind == "scc" else self.bits * self.count // 8

    def __str__(self) -> str:
        return f"{'2' * (self.count - 1)}{self.kind}{self.bits or ''}"


@cache
def parse_type(text: str) -> Type:
    """`f32`, `2u16`, `mask`."""
    count, kind, bits = re.split(r"([a-z]+)", text)
    return Type(kind, int(bits or 0), int(count or 1))


@dataclass(frozen=True, slots=True)
class FloatFormat:
    """An IEEE binary format, and its landmark bit patterns."""

    bits: int
    fraction_bits: int

    @property
    def exponent_bits(self) -> int:
        return self.bits - 1 - self.fraction_bits

    @property
    def bias(self) -> int:
        return (1 << (self.exponent_bits - 1)) - 1

    @property
    def sign(self) -> int:
        return 1 << (self.bits - 1)

    @property
    def min_normal(self) -> int:
        return 1 << self.fraction_bits

    @property
    def one(self) -> int:
        return self.bias << self.fraction_bits

    @property
    def infinity(self) -> int:
        return self.sign - self.min_normal

    @property
    def quiet(self) -> int:
        return self.min_normal >> 1

    @property
    def generated_nan(self) -> int:
        """What an invalid operation gives: the negative quiet NaN."""
        return self.sign | self.infinity | self.quiet

    def encode(self, number: float) -> int:
        """The nearest value's bits. Raises OverflowError if a finite number is out of range."""
        return int.from_bytes(struct.pack(_STRUCT_CODES[self.bits], number), "little")

    def decode(self, pattern: int) -> float:
        return float(struct.unpack(_STRUCT_CODES[self.bits], pattern.to_bytes(self.bits // 8, "little"))[0])


_STRUCT_CODES = {16: "<e", 32: "<f", 64: "<d"}
FORMATS = {16: FloatFormat(16, 10), 32: FloatFormat(32, 23), 64: FloatFormat(64, 52)}
