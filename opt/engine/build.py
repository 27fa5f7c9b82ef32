"""Build a match's replacement, in a form that the target can encode."""

from collections.abc import Callable
from dataclasses import replace

from ir.aco.program import PRECISE, PRESERVED, SPECIAL_REGISTERS, Definition, Instruction, Operand, RegClass, Temp
from ir.aco.syntax import ANY_MODIFIERS
from ir.isa.constants import Constant
from ir.isa.dpp import ANY_CONTROL
from ir.isa.opcodes import find_opcode
from ir.isa.target import Gfx, Target
from ir.legality import problems
from opt.engine.match import Match
from opt.language.constants import has_own_inline_constants, spelt, type_at, width_read
from opt.language.modifiers import on_top, with_output_modifiers, with_route
from opt.language.pattern import CARRIED, CLAIMS
from opt.language.readers import ANY_USE, from_stand_in, stand_ins

Namer = Callable[[], str]
"""Gives a name that the program does not use yet."""
_INHERITED_FLAGS = PRECISE | frozenset(PRESERVED)
_SCC = SPECIAL_REGISTERS["scc"]


def build(match: Match, new_name: Namer) -> list[Instruction] | None:
    """The replacement, or None if an operand cannot be written as the rule wants it."""
    pattern, root = match.pattern, match.root
    # What was forbidden to any of the old instructions is forbidden to all of the new.
    flags = _INHERITED_FLAGS & frozenset().union(*[i.definitions[0].flags for i in match.producers.values()])
    seen = match.producers[pattern.root.definitions[0].temp.name or ""]
    results = {old.name: new for old, new in zip(pattern.root.writes(), seen.writes(), strict=True)}
    defined: dict[str | None, Temp] = {}
    wanted = pattern.after.blocks[0].instructions
    built: list[Instruction] = []
    for instruction in wanted:
        operands = [_operand(match, instruction, index, defined) for index in range(len(instruction.operands))]
        if not all(operands):
            return None
        if pattern.reader and match.position is not None and instruction is wanted[-1]:
            real = operands[0] and from_stand_in(root, match.position, pattern.reader, instruction, operands[0])
            return [*built, real] if isinstance(real, Instruction) else None
        types = find_opcode(instruction.opcode).results
        for index, temp in enumerate(instruction.writes()):
            register = _SCC if types and types[index].kind == "scc" else temp.register
            defined[temp.name] = results.get(temp.name) or Temp(new_name(), temp.reg_class, register)
        definitions = tuple(Definition(defined[t.name], flags if types else frozenset()) for t in instruction.writes())
        new = replace(instruction, definitions=definitions, operands=tuple(filter(None, operands)), line=root.line)
        if new.dpp and new.dpp.control == ANY_CONTROL and match.routed:
            new = with_route(new, match.routed)
        if instruction is wanted[-1] and pattern.keeps_output_modifiers and (root.omod or root.clamp or root.opsel_hi):
            new = with_output_modifiers(new, root)
        if new.opcode.endswith("_inreg"):
            new = replace(new, fields=next((i.fields for i in match.producers.values() if i.opcode == new.opcode), ()))
        built.append(new)
    return built


def _operand(match: Match, instruction: Instruction, index: int, defined: dict[str | None, Temp]) -> Operand | None:
    written, pattern = instruction.operands[index], match.pattern
    name = written.name
    if name is None:
        return written
    if name in defined:
        value: Operand | None = Operand(defined[name])
    elif name in pattern.computed:
        bits = pattern.computed[name].value(match.values)
        value = Operand(written.source) if bits is None else _constant(bits, instruction, index)
    else:
        value = match.operands[name]
        if isinstance(value.source, Constant) and name in pattern.respelt:
            value = _constant(match.constants[name] or 0, instruction, index)
        elif value.flags - CLAIMS:
            value = replace(value, flags=value.flags & CLAIMS)
    if value and ANY_MODIFIERS in written.flags:
        is_open = isinstance(value.source, Constant)
        value = None if is_open else on_top(match.operands[CARRIED], value, by_guard=True)
    return value and on_top(written, value)


def _constant(bits: int, instruction: Instruction, index: int) -> Operand | None:
    type_ = type_at(instruction, index)
    width = width_read(instruction.operands[index], type_, bool(instruction.sdwa))
    constant = spelt(bits, type_, width, has_own_inline_constants(instruction.opcode)) if width else None
    return Operand(constant) if constant else None


def may_overfill_bus(instruction: Instruction, gfx: Gfx) -> bool:
    limit, operands = 1 + (gfx >= Gfx.GFX10), instruction.operands
    if len(operands) <= limit or stand_ins(instruction.opcode, 0, False) <= {ANY_USE}:
        return False
    return len({operand.name for operand in operands if operand.temp and not operand.is_vgpr}) > limit


def encodable(
    instructions: list[Instruction], target: Target, wave: int, new_name: Namer | None = None
) -> list[Instruction] | None:
    """The instructions if lint accepts them. Given names, scalars and constants may be moved to VGPRs to that end."""
    result: list[Instruction] = []
    for instruction in instructions:
        if find_opcode(instruction.opcode).format not in ("SOURCE", "READER"):
            movable = _movable(instruction) if new_name else []
            while problems(instruction, target, wave):
                if not (movable and new_name):
                    return None
                copy, instruction = _through_vgpr(instruction, movable.pop(), new_name())
                result.append(copy)
        result.append(instruction)
    return result


def _movable(instruction: Instruction) -> list[int]:
    """The operands that a VGPR could hold, with those that take up the constant bus last."""
    pairs = zip(instruction.operands, find_opcode(instruction.opcode).operands, strict=False)
    scalars = {i: operand.source for i, (operand, type_) in enumerate(pairs) if type_.bits and not operand.is_vgpr}
    inline = [i for i, source in scalars.items() if isinstance(source, Constant) and source.kind != "literal"]
    return [*inline, *(i for i in scalars if i not in inline)]


def _through_vgpr(instruction: Instruction, index: int, name: str) -> tuple[Instruction, Instruction]:
    operand = instruction.operands[index]
    if isinstance(operand.source, Constant):
        type_ = find_opcode(instruction.opcode).operands[index]
        bits, size = operand.source.bits(type_), max(type_.bits // 8, 4)
        sources = tuple(Operand(Constant(hex(bits >> shift & 0xFFFFFFFF))) for shift in range(0, 8 * size, 32))
    else:
        sources, size = (Operand(operand.source),), operand.source.reg_class.size
    temp = Temp(name, RegClass(True, size))
    opcode = "p_parallelcopy" if len(sources) == 1 else "p_create_vector"
    operands = (*instruction.operands[:index], replace(operand, source=temp), *instruction.operands[index + 1 :])
    return Instruction(opcode, (Definition(temp),), sources, line=instruction.line), replace(
        instruction, operands=operands
    )
