"""The operations of `p_reduce` and the scans."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ir.isa.types import FORMATS

_PRINTED = re.compile(r"op:(f(?:add|mul|min|max)(?=16|32|64)|i(?:add|mul|min|max|and|or|xor)|um(?:in|ax))(8|16|32|64)")


@dataclass(frozen=True, slots=True)
class Reduction:
    name: str
    """As NIR has it: `iadd`, `umin`, `fmax`."""
    bits: int

    @staticmethod
    def parse(fields: Sequence[str]) -> "Reduction | None":
        return next((Reduction(x[1], int(x[2])) for x in map(_PRINTED.fullmatch, fields) if x), None)

    @property
    def is_float(self) -> bool:
        return self.name[0] == "f"

    @property
    def identity(self) -> int:
        """What an inactive lane counts as."""
        if self.is_float:
            form = FORMATS[self.bits]
            return {"fadd": form.sign, "fmul": form.one, "fmin": form.infinity}.get(
                self.name, form.sign | form.infinity
            )
        ones = (1 << self.bits) - 1
        return {"imul": 1, "imin": ones >> 1, "imax": ones ^ ones >> 1, "umin": ones, "iand": ones}.get(self.name, 0)

    @property
    def identities(self) -> tuple[int, ...]:
        """Vulkan lets a sum of floats start from either zero."""
        return (self.identity, 0) if self.name == "fadd" else (self.identity,)
