"""Build a match's replacement, in a form that the target can encode."""

from collections.abc import Callable
from dataclasses import replace

from ir.constants import Constant
from ir.dpp import ANY_CONTROL
from ir.encoding import problems
from ir.opcodes import find_opcode
from ir.program import PRECISE, PRESERVED, Definition, Instruction, Operand, RegClass, Temp
from ir.syntax import ANY_MODIFIERS
from ir.target import Target
from opt.match import CARRIED, Match, with_output_modifiers, with_route

Namer = Callable[[], str]
"""Gives a name that the program does not use yet."""
_INHERITED_FLAGS = PRECISE | frozenset(PRESERVED)


def build(match: Match, new_name: Namer) -> list[Instruction] | None:
    """The replacement, or None if an operand's modifiers cannot take those that the rule puts on top."""
    pattern, root = match.pattern, match.root
    # What was forbidden to any of the old instructions is forbidden to all of the new.
    flags = _INHERITED_FLAGS & frozenset().union(*(i.definitions[0].flags for i in match.producers.values()))
    values = dict(match.operands)
    wanted = pattern.after.blocks[0].instructions
    built = []
    for instruction in wanted:
        operands = [_operand(operand, values) for operand in instruction.operands]
        if None in operands:
            return None
        is_last = instruction is wanted[-1]
        temps = list(root.writes()) if is_last else [Temp(new_name(), t.reg_class) for t in instruction.writes()]
        values |= {old.name or "": Operand(new) for old, new in zip(instruction.writes(), temps, strict=True)}
        definitions = tuple(Definition(temp, flags) for temp in temps)
        new = replace(instruction, definitions=definitions, operands=tuple(filter(None, operands)), line=root.line)
        if new.dpp and new.dpp.control == ANY_CONTROL and match.routed:
            new = with_route(new, match.routed)
        if is_last and pattern.keeps_output_modifiers:
            new = with_output_modifiers(new, root)
        if new.opcode.endswith("_inreg"):
            new = replace(new, fields=next((i.fields for i in match.producers.values() if i.opcode == new.opcode), ()))
        built.append(new)
    return built


def _operand(written: Operand, values: dict[str, Operand]) -> Operand | None:
    if written.name is None:
        return written
    value = values[written.name]
    if ANY_MODIFIERS in written.flags:
        carried = _on_top(values[CARRIED], value, by_guard=True)
        return carried and _on_top(written, carried)
    return _on_top(written, value)


def _on_top(outer: Operand, inner: Operand, by_guard: bool = False) -> Operand | None:
    """`inner` with the modifiers of `outer` applied after its own.

    A selection cannot follow other modifiers, since it comes first in the hardware. Under `~` a guard sees to that.
    """
    if outer.half or outer.swizzle != "xy":
        if inner.half or inner.swizzle != "xy" or inner.neg_half or (inner.has_modifiers and not by_guard):
            return None
        inner = replace(inner, half=outer.half, swizzle=outer.swizzle)
    if inner.neg_half and outer.has_modifiers:
        return None
    neg = outer.neg ^ (inner.neg and not outer.abs)
    if neg and outer.neg_half:
        return None
    return replace(inner, neg=neg, abs=inner.abs or outer.abs, neg_half=inner.neg_half or outer.neg_half)


def encodable(
    instructions: list[Instruction], target: Target, wave: int, new_name: Namer | None = None
) -> list[Instruction] | None:
    """The instructions if lint accepts them. Given names, scalars and constants may be moved to VGPRs to that end."""
    result: list[Instruction] = []
    for instruction in instructions:
        if find_opcode(instruction.opcode).format != "SOURCE":
            movable = [i for i, operand in enumerate(instruction.operands) if not operand.is_vgpr] if new_name else []
            while problems(instruction, target, wave):
                if not (movable and new_name):
                    return None
                copy, instruction = _through_vgpr(instruction, movable.pop(), new_name())
                result.append(copy)
        result.append(instruction)
    return result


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
