"""Opcodes, looked up by name."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from ir.errors import unknown
from ir.isa.matrix import is_matrix, matrix_layout
from ir.isa.opcode_table import ROWS
from ir.isa.target import Gfx, Target
from ir.isa.types import Type, parse_type

_VALU_FORMATS = ("VOP1", "VOP2", "VOPC", "VOP3", "VOP3P", "VOPD", "VINTRP", "VINTERP_INREG", "READER")


@dataclass(frozen=True, slots=True)
class Opcode:
    name: str
    format: str
    """The native encoding; or `PSEUDO`, `MEMORY`, `UNKNOWN`, or `SOURCE` for an operation that is yet to be lowered."""
    generations: frozenset[Gfx]
    results: tuple[Type, ...]
    operands: tuple[Type, ...]
    typed: bool = True
    """Whether `results` and `operands` are known. If not, they are empty."""

    @property
    def is_valu(self) -> bool:
        return self.format in _VALU_FORMATS

    @property
    def is_salu(self) -> bool:
        return self.format.startswith("SOP")

    @property
    def is_mix(self) -> bool:
        return "v_fma_mix" in self.name

    @property
    def float_widths(self) -> set[int]:
        """Of the floats that it reads or writes."""
        return {type_.bits for type_ in (*self.results, *self.operands) if type_.is_float} | (
            {16} if self.is_mix else set()
        )

    @property
    def writes_sgpr(self) -> bool:
        """Whether its first result is one value for the whole wave."""
        return self.is_salu or self.format == "VOPC" or self.name.startswith(("v_read", "v_s_"))

    def on(self, gfx: Gfx, wave: int) -> "Opcode":
        """The same, with the types that a matrix instruction has on that generation and wave size."""
        if not is_matrix(self.name):
            return self
        layout = matrix_layout(self.name, gfx, wave)
        result, *operands = (Type("matrix", 32 * size) for size in (layout.result_dwords, *layout.operand_dwords))
        return replace(self, results=(result,), operands=tuple(operands), typed=True)

    def exists_on(self, target: Target) -> bool:
        return target.gfx in self.generations and (target.has_dot_products or not self.name.startswith("v_dot"))


def expand(names: str) -> list[str]:
    """The names in a text such as `v_{min,max}_f32 v_nop`."""
    expanded = []
    for name in names.split():
        if braces := re.search(r"\{(.*?)\}", name):
            for option in braces[1].split(","):
                expanded += expand(name[: braces.start()] + option + name[braces.end() :])
        else:
            expanded.append(name)
    return expanded


def _generations(text: str) -> frozenset[Gfx]:
    spans = [[round(10 * float(end)) for end in span.split("-")] for span in text.split(",")]
    return frozenset(gfx for gfx in Gfx for span in spans if span[0] <= gfx <= span[-1])


def _read_table() -> Iterator[Opcode]:
    for row in filter(None, ROWS.replace("\n    ", " ").splitlines()):
        head, names = row.split(" : ")
        format_, span, *signature = head.split()
        typed = "?" not in signature
        arrow = signature.index("<-")
        results, operands = (
            tuple(map(parse_type, part)) if typed else () for part in (signature[:arrow], signature[arrow + 1 :])
        )
        generations = _generations(span)
        for name in expand(names):
            yield Opcode(name, format_, generations, results, operands, typed)


OPCODES = {opcode.name: opcode for opcode in _read_table()}

_READS = {"b16": "m16", "b32": "m32", "f16": "f16", "f32": "f32", "f64": "f64", "pk_b16": "2m16", "pk_f16": "2f16"}
STAND_INS = {
    f"any_{suffix}": Opcode(f"any_{suffix}", "READER", frozenset(Gfx), (parse_type(text),), (parse_type(text),))
    for suffix, text in _READS.items()
}
"""In a rule, each stands for every instruction that reads an operand so. Its result is what such a reader sees."""

MEMORY_OPCODE = re.compile(
    r"exp|(t?buffer|ds|image|flat|global|scratch|lds)_\w+"
    r"|s_(load|store|buffer|scratch|atomic|dcache|gl1|atc|prefetch|memtime|memrealtime|get_waveid)\w*"
)
UNKNOWN_PREFIX = "unknown_"
"""Stands before an opcode or a field that a driver printed and the tables lack."""
NIR_PREFIX = "nir_"
"""Stands before an opcode of NIR. `OPCODES` has only those that rules lower, and `ir.nir.opcodes` has all."""
_OLD_NAMES = {"p_cvt_f16_f32_rtne": "p_v_cvt_f16_f32_rtne"}
_VOP3_BEFORE_GFX12 = frozenset(expand("v_{add,mul,min,max}_f64 v_lshlrev_b64"))


def is_known(name: str) -> bool:
    return name in OPCODES or name in STAND_INS or name in _OLD_NAMES or bool(MEMORY_OPCODE.fullmatch(name))


@cache
def find_opcode(name: str, gfx: Gfx | None = None) -> Opcode:
    """The opcode of that name. Given a generation, Mesa 22.3's `v_mul_f64` is today's `v_mul_f64_e64`."""
    if name in _VOP3_BEFORE_GFX12 and gfx is not None and gfx < Gfx.GFX12:
        name += "_e64"
    if opcode := OPCODES.get(_OLD_NAMES.get(name, name)) or STAND_INS.get(name):
        return opcode
    if MEMORY_OPCODE.fullmatch(name):
        return Opcode(name, "MEMORY", frozenset(Gfx), (), (), typed=False)
    if name.startswith(UNKNOWN_PREFIX):
        return Opcode(name, "UNKNOWN", frozenset(Gfx), (), (), typed=False)
    if name.startswith(NIR_PREFIX):
        from ir.nir.opcodes import opcode_named  # Most runs never need that table.

        return opcode_named(name)
    raise unknown("opcode", name, OPCODES)
