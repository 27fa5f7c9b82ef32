"""The type that each temporary is best shown at."""

from ir.aco.program import Program
from ir.isa.opcodes import find_opcode
from ir.isa.types import Type, parse_type

_MOVES = (
    "v_mov_",
    "v_cndmask_",
    "v_dual_mov",
    "v_dual_cndmask",
    "s_mov_",
    "s_cselect",
    "v_readfirstlane",
    "p_parallel",
)


def value_types(*programs: Program) -> dict[str, Type]:
    """By name: the type at which a temporary is computed or first read, looking through moves and selects."""
    types: dict[str, Type] = {}
    for program in programs:
        copies: list[list[str]] = []
        for part in (part for instruction in program.instructions() for part in instruction.parts):
            opcode = find_opcode(part.opcode)
            defined = [definition.temp.name for definition in part.definitions]
            read = [operand.name for operand in part.operands]
            if part.opcode.startswith(_MOVES):
                groups = zip(defined, read, strict=True) if opcode.format == "PSEUDO" else [(*defined, *read[:2])]
                copies += ([name for name in group if name] for group in groups)
                continue
            for name, type_ in zip(defined, opcode.results, strict=False):
                types.setdefault(name or "", type_)
            for operand, type_ in zip(part.operands, opcode.operands, strict=False):
                if operand.half:
                    type_ = parse_type(f"{'2' * (operand.half == 'hi')}{type_.kind}16")
                types.setdefault(operand.name or "", type_)
        for group in (*copies, *reversed(copies)):
            if known := next((types[name] for name in group if name in types), None):
                types |= {name: known for name in group if name not in types}
    return types
