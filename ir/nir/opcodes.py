"""NIR's ALU opcodes, by NIR's names and as the opcodes of a program.

There each instruction is scalar: a vector of a fixed size is one operand or definition for each component, in order.
A 1-bit value is a lane mask. The name is `nir_`, NIR's name, and the first input type that has the instruction's bit
size, if there is one: `nir_fadd_f32`, `nir_f2i32_f16`, `nir_bcsel_u1`, `nir_fmulz`.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from ir.errors import InputError, unknown
from ir.isa.opcodes import NIR_PREFIX, Opcode, expand
from ir.isa.target import Gfx
from ir.isa.types import Type
from ir.nir.opcode_table import ROWS

_BIT_SIZES = {"f": (16, 32, 64), "i": (1, 8, 16, 32, 64), "u": (1, 8, 16, 32, 64), "b": (1, 32)}
_EVERYWHERE = frozenset(Gfx)


@dataclass(frozen=True, slots=True)
class NirType:
    """Of an input or the output."""

    kind: str
    """`f`, `i`, `u`, or `b` for a boolean."""
    bits: int
    """0 if it has the instruction's bit size."""
    size: int
    """Its components; 0 if the instruction works on each component by itself."""

    def scalars(self, bit_size: int) -> tuple[Type, ...]:
        """The types of the operands or definitions that stand for it."""
        bits = self.bits or bit_size
        return (Type("mask") if bits == 1 else Type(self.kind, bits),) * max(self.size, 1)


@dataclass(frozen=True, slots=True)
class NirOp:
    name: str
    output: NirType
    inputs: tuple[NirType, ...]
    is_commutative: bool
    """In its first two inputs."""
    bit_sizes: tuple[int, ...]
    """Those that it admits. Empty if all its types have bits of their own."""

    @property
    def is_copy(self) -> bool:
        """Whether each component of its output is an input, in order."""
        return self.name == "mov" or self.name.startswith("vec")

    def bit_size(self, input_bits: Sequence[int]) -> int:
        """That of an instruction whose inputs are so wide, or 0 if it has none."""
        return next((bits for type_, bits in zip(self.inputs, input_bits, strict=True) if not type_.bits), 0)

    def opcode(self, bit_size: int = 0) -> Opcode:
        """The bit size is ignored if it has none. Raises InputError for one that it does not admit."""
        if self.bit_sizes and bit_size not in self.bit_sizes:
            raise InputError(f"{self.name} has no bit size {bit_size}, only {', '.join(map(str, self.bit_sizes))}")
        operands = tuple(scalar for type_ in self.inputs for scalar in type_.scalars(bit_size))
        return Opcode(self._spelt(bit_size), "SOURCE", _EVERYWHERE, self.output.scalars(bit_size), operands)

    def _spelt(self, bit_size: int) -> str:
        return NIR_PREFIX + self.name + next((f"_{x.kind}{bit_size}" for x in self.inputs if not x.bits), "")


def _parse_type(text: str) -> NirType:
    bits, _, size = text[1:].partition("x")
    return NirType(text[0], int(bits or 0), int(size or 0))


def _read_table() -> Iterator[NirOp]:
    for row in filter(None, ROWS.replace("\n    ", " ").splitlines()):
        head, names = row.split(" : ")
        signature, _, admitted = head.partition("@")
        output, *inputs = map(_parse_type, signature.replace("<-", "").split())
        sizes = next((_BIT_SIZES[type_.kind] for type_ in inputs if not type_.bits), ())
        sizes = tuple(map(int, admitted.split(","))) if admitted else sizes
        for is_commutative, group in zip((False, True), names.split("|"), strict=False):
            yield from (NirOp(name, output, tuple(inputs), is_commutative, sizes) for name in expand(group))


NIR_OPS = {op.name: op for op in _read_table()}
"""By NIR's name. One that is missing has no model."""


def nir_opcode(name: str, bit_size: int = 0) -> Opcode:
    """The opcode for NIR's name and a bit size. Raises InputError if there is none."""
    if name not in NIR_OPS:
        raise unknown("NIR opcode", name, NIR_OPS)
    return NIR_OPS[name].opcode(bit_size)


@cache
def decode_name(name: str) -> tuple[NirOp, int] | None:
    """The operation and the bit size that a name such as `nir_fadd_f32` stands for."""
    stem = name.removeprefix(NIR_PREFIX)
    sized = re.fullmatch(r"(\w+)_[fiub](\d{1,2})", stem)
    for key, bit_size in [(stem, 0), *([(sized[1], int(sized[2]))] if sized else [])]:
        if (op := NIR_OPS.get(key)) and bit_size in (op.bit_sizes or (0,)) and op.opcode(bit_size).name == name:
            return op, bit_size
    return None


def all_opcodes() -> Iterator[Opcode]:
    return (op.opcode(bit_size) for op in NIR_OPS.values() for bit_size in op.bit_sizes or (0,))


def opcode_named(name: str) -> Opcode:
    """For `find_opcode`."""
    if not (found := decode_name(name)):
        raise unknown("opcode", name, (opcode.name for opcode in all_opcodes()))
    return found[0].opcode(found[1])
