"""What a program does with each value that it is given or loads. This only steers the choice of inputs."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cache

from emu.interpreter.lanes import ATTRIBUTE
from emu.terms.term import Term, const
from ir.aco.program import Instruction, Operand, Program
from ir.isa.constants import Constant
from ir.isa.opcodes import find_opcode
from ir.isa.types import Type


class Kind(IntEnum):
    INTEGER = 0
    F32 = 1
    F16 = 2
    F64_HIGH = 3
    F64_LOW = 4
    POINTER = 5
    MASK = 6
    UNKNOWN = 7


_COPIES = ("v_mov_", "v_cndmask_", "s_mov_", "s_cselect", "v_readfirstlane", "v_readlane", "ds_swizzle")
_PSEUDO_COPIES = ("p_phi", "p_linear_phi", "p_as_uniform", "p_wqm", "p_reduce", "p_inclusive_scan", "p_exclusive_scan")


@dataclass(frozen=True, slots=True)
class Usage:
    kinds: dict[tuple[str, int], Kind]
    """By name and dword."""
    float_widths: frozenset[int]
    constants: list[int]
    float_constants: list[Term]
    compared: list[int]
    """The constants with which integers are compared."""


@cache
def _kinds_of(type_: Type) -> list[Kind]:
    if type_.is_lane_mask:
        return [Kind.MASK] * 2
    if type_.is_float:
        return {16: [Kind.F16], 32: [Kind.F32]}.get(type_.bits, [Kind.F64_LOW, Kind.F64_HIGH])
    return [Kind.INTEGER] * 2


def _size(operand: Operand) -> int:
    return 4 if isinstance(operand.source, Constant) else operand.source.reg_class.size


def _copies(instruction: Instruction) -> list[tuple[str | None, int, str | None, int, int]]:
    """For each stretch that is moved: the name and offset of its source and of its destination, and its size."""
    name, operands = instruction.opcode, instruction.operands
    results = [definition.temp for definition in instruction.definitions]
    if name == "p_parallelcopy":
        return [(x.name, 0, temp.name, 0, _size(x)) for x, temp in zip(operands, results, strict=False)]
    if name == "p_split_vector":
        sizes = [temp.reg_class.size for temp in results]
        return [(operands[0].name, sum(sizes[:i]), temp.name, 0, sizes[i]) for i, temp in enumerate(results)]
    if name in ("p_create_vector", "p_start_linear_vgpr"):
        sizes = list(map(_size, operands))
        return [(x.name, 0, results[0].name, sum(sizes[:i]), sizes[i]) for i, x in enumerate(operands)]
    if name == "p_extract_vector" and isinstance(index := operands[1].source, Constant):
        size = results[0].reg_class.size
        return [(operands[0].name, index.copied_bits(4) * size, results[0].name, 0, size)]
    if results and (name.startswith(_COPIES) or name in _PSEUDO_COPIES):
        return [(x.name, 0, results[0].name, 0, _size(x)) for x in operands[: 2 if name[0] != "p" else None]]
    return []


def _demands(instruction: Instruction) -> list[list[Kind]]:
    """For each operand, the kind of each dword."""
    name, opcode = instruction.opcode, find_opcode(instruction.opcode)
    if name.startswith(_COPIES):
        return [[], [], [Kind.MASK] * 2]
    if opcode.format != "MEMORY":
        halves = [opcode.is_mix and operand.half for operand in instruction.operands]
        return [[Kind.F16] if half else _kinds_of(type_) for type_, half in zip(opcode.operands, halves, strict=False)]
    if name == "exp":
        return [[Kind.F32]] * 4
    if name.startswith("image_"):
        return [[Kind.POINTER] * 8] * 2 + [[Kind.F32 if "sample" in name else Kind.INTEGER] * 8] * 8
    count = 1 if name.startswith("ds_") else 3 if "buffer" in name else 2
    return [[Kind.POINTER if _size(x) >= 8 else Kind.INTEGER] * 4 for x in instruction.operands[:count]]


def usage_of(before: Program, *others: Program) -> Usage:
    kinds = {(ATTRIBUTE, 0): Kind.F32}
    widths, constants, floats, compared = set[int](), set[int](), set[Term](), set[int]()
    for program in (before, *others):
        parts = [part for instruction in program.instructions() for part in instruction.parts if part.operands]
        copied = {
            x.definitions[0].temp.name: x.operands[0].source
            for x in parts
            if x.opcode == "p_parallelcopy" and x.operands and isinstance(x.operands[0].source, Constant)
        }
        for part in reversed(parts):
            for source, start, result, place, size in _copies(part):
                for offset in range(0, size, 4):
                    if source and (kind := kinds.get((result or "", (place + offset) // 4))) is not None:
                        kinds.setdefault((source, (start + offset) // 4), kind)
            for operand, demands in zip(part.operands, _demands(part), strict=False):
                for index, kind in enumerate(demands if operand.name else ()):
                    if kind is not Kind.INTEGER and program is before:
                        kinds[operand.name or "", index] = kind
                    kinds.setdefault((operand.name or "", index), kind)
            opcode = find_opcode(part.opcode)
            widths |= {type_.bits for type_ in (*opcode.operands, *opcode.results) if type_.is_float}
            for operand, type_ in zip(part.operands, opcode.operands, strict=False):
                widths |= {16} if opcode.is_mix and operand.half else set()
                given = copied.get(operand.name) if operand.name else operand.source
                if isinstance(given, Constant) and 0 < type_.bits <= 64:
                    constants.add(bits := given.bits(type_, program.wave))
                    floats |= {const(bits, type_.bits)} if type_.is_float else set()
                    compared |= {bits} if "_cmp" in part.opcode and not type_.is_float else set()
    ordered = sorted(floats, key=lambda term: (term.width, term.params))
    return Usage(kinds, frozenset(widths), sorted(constants), ordered, sorted(compared))
