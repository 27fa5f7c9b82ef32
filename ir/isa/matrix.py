"""WMMA and SWMMAC: the sizes of their matrices, and which lane holds which element.

Both compute D = A * B + C, where C and D are 16 by 16. A lane holds a part of row `lane % 16` of A, and of that column
of B, C and D. Its group, `lane // 16`, says which part. The layouts are those of AMD's matrix instruction calculator.

A sparse A holds two of every four elements of a row, and two bits of the index operand say where each one belongs.
"""

import re
from dataclasses import dataclass
from functools import cache

from ir.isa.constants import Constant
from ir.isa.target import Gfx

_NAME = re.compile(r"v_(wmma|swmmac)_([a-z]+\d+)_16x16x(\d+)_([a-z]+\d+)(?:_([a-z]+8))?")
_GROUP_ORDER = (0, 2, 1, 3)
"""In wave64, the group 32 lanes up holds what comes next."""


def element_bits(element: str) -> int:
    return int(element.lstrip("bfipu"))


@dataclass(frozen=True, slots=True)
class MatrixLayout:
    """One opcode on one generation and wave size. Elements are named as in the opcode: `f16`, `fp8`, `iu4`."""

    a: str
    b: str
    result: str
    depth: int
    """The columns of A, and the rows of B."""
    is_sparse: bool
    is_replicated: bool
    """Before GFX11.7 every group holds all of A and B, and an element of C or D has a dword to itself."""
    wave: int

    @property
    def is_integer(self) -> bool:
        return self.result == "i32"

    @property
    def result_count(self) -> int:
        """The elements of C or D in one lane."""
        return 256 // self.wave

    @property
    def result_stride(self) -> int:
        """The bits from one of them to the next."""
        return 32 if self.is_replicated else element_bits(self.result)

    @property
    def result_dwords(self) -> int:
        return self.result_count * self.result_stride // 32

    @property
    def operand_dwords(self) -> tuple[int, ...]:
        """Of A, B, the index if it is sparse, and C."""
        factors = [self._line_dwords(operand) // len(self.groups(operand)) for operand in (0, 1)]
        return (*factors, *[1] * self.is_sparse, self.result_dwords)

    def _line_dwords(self, operand: int) -> int:
        return self.depth * element_bits(self.a) // (64 if self.is_sparse and operand == 0 else 32)

    def groups(self, operand: int) -> list[int]:
        """The groups whose registers, end to end, make a row of A (operand 0) or a column of B (operand 1).

        The order of the elements is not always AMD's, but it is the same for A and B.
        """
        count = 1 if self.is_replicated else min(self.wave // 16, self._line_dwords(operand))
        return [group for group in _GROUP_ORDER if group < count]

    def constant_dword(self, constant: Constant) -> int:
        """Each dword of a C that is an inline constant. A bf16 is the high half of the 32-bit constant."""
        if self.result == "f16":
            return constant.copied_bits(2) * 0x10001
        return (constant.copied_bits(4) >> 16) * 0x10001 if self.result == "bf16" else constant.copied_bits(4)

    def row(self, lane: int, element: int) -> int:
        """The row of C or D to which a lane's element belongs."""
        group = lane // 16
        if self.is_replicated:
            return element * self.wave // 16 + group
        return 8 * (group % 2) + 4 * (group // 2) + element


def is_matrix(name: str) -> bool:
    return name.startswith(("v_wmma_", "v_swmmac_"))


@cache
def matrix_layout(name: str, gfx: Gfx, wave: int) -> MatrixLayout:
    found = _NAME.fullmatch(name)
    assert found, name
    stem, result, depth, a, b = found.groups()
    return MatrixLayout(a, b or a, result, int(depth), stem == "swmmac", gfx < Gfx.GFX11_7, wave)
