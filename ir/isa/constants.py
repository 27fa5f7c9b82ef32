"""Constant operands, and the bits that each type of operand sees in them."""

from dataclasses import dataclass
from typing import Literal

from ir.isa.types import FORMATS, Type

INVERSE_TWO_PI = "1/(2*PI)"
INLINE_INTEGERS = range(-16, 65)
INLINE_FLOATS = {
    text: {bits: layout.encode(float(text)) for bits, layout in FORMATS.items()}
    for text in ("0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0")
} | {INVERSE_TWO_PI: {16: 0x3118, 32: 0x3E22F983, 64: 0x3FC45F306DC9C882}}


@dataclass(frozen=True, slots=True)
class Constant:
    """An inline integer (`-16` to `64`), an inline float (`1.0`) or a 32-bit literal (`0x1234`), as printed."""

    text: str

    @property
    def kind(self) -> Literal["integer", "float", "literal"]:
        return "literal" if self.text.startswith("0x") else "float" if self.text in INLINE_FLOATS else "integer"

    def bits(self, type_: Type, wave: int = 64) -> int:
        """The register that an operand of this type finds in the constant: 32 bits, or 64 for 64-bit types."""
        wide = type_.size(wave) >= 8
        match self.kind:
            case "integer":
                return int(self.text) % (1 << (64 if wide else 32))
            case "float":
                # Integer instructions see the f32 pattern even when they are 16 bits wide.
                return INLINE_FLOATS[self.text][64 if wide else 16 if type_.is_float and type_.bits == 16 else 32]
        value = int(self.text, 16)
        if wide and type_.is_float:
            return value << 32
        if wide and type_.kind == "i" and value >> 31:
            return value | 0xFFFFFFFF << 32
        return value

    def copied_bits(self, size: int) -> int:
        """What a pseudo instruction puts in a temporary of that many bytes."""
        return self.bits(Type("f" if self.kind == "float" else "b", 8 * size)) % (1 << 8 * size)

    def __str__(self) -> str:
        return self.text
