"""A pair as a one-line rule, where it is one tree of instructions on each side."""

from collections.abc import Mapping
from dataclasses import replace
from string import ascii_lowercase

from ir.aco.printer import format_instruction, format_operand
from ir.aco.program import Instruction, Operand, Program, Source, Temp
from ir.errors import InputError
from ir.isa.constants import Constant
from ir.isa.opcodes import find_opcode
from opt.language.one_line import parse_rule
from opt.language.pattern import CLAIMS

_MOST_INSTRUCTIONS, _LONGEST = 12, 500


def as_rule(source: Source) -> str | None:
    """None if the rule would not be the same rewrite: with several outputs, registers or inputs that must be scalar."""
    before, after = source.programs
    if any(len(p.blocks) > 1 or len(p.blocks[0].instructions) > _MOST_INSTRUCTIONS for p in source.programs):
        return None
    inputs = [list(p.start.writes() if p.start else before.free_temps().values()) for p in source.programs]
    names = [temp.name or "" for temp in inputs[0]]
    if not all(name.isidentifier() and name != "exec" and name[1:2] != "_" for name in names):
        names = [f"{ascii_lowercase[i % 26]}{i // 26 or ''}" for i in range(len(names))]
    try:
        old, new = (
            _tree(program, {temp.name: name for temp, name in zip(temps, names, strict=True)})
            for program, temps in zip((before, after), inputs, strict=True)
        )
        pattern = parse_rule(f"{old} -> {new}").rewrites[0].pattern(before.wave)
    except InputError:
        return None
    classes = {name: temp.reg_class for temp, name in zip(inputs[0], names, strict=True)}
    is_same = all(classes[name].is_vgpr == temp.reg_class.is_vgpr for name, temp in pattern.variables.items())
    return f"{old} -> {new}" if is_same else None


def _tree(program: Program, inputs: Mapping[str | None, str]) -> str:
    body = [i for i in program.instructions() if i.opcode not in ("p_startpgm", "p_unit_test")]
    producers = {i.definitions[0].temp.name: i for i in body if i.definitions}
    outputs = [o for i in program.instructions() if i.opcode == "p_unit_test" for o in i.operands[1:]]
    outputs = outputs or [Operand(temp) for temp in program.unread_temps().values()]
    if len(outputs) != 1 or len(producers) != len(body) or not all(map(_is_expression, body)):
        raise InputError("it is no tree")

    def value(operand: Operand) -> str:
        if isinstance(operand.source, Constant):
            return format_operand(operand)
        if not isinstance(operand.source, Temp) or operand.name not in (*inputs, *producers):
            raise InputError("it reads what a rule cannot name")
        if operand.name in producers and _is_copy(copy := producers[operand.name]) and not operand.has_modifiers:
            return value(copy.operands[0])
        text = inputs.get(operand.name) or call(producers[operand.name])
        text = f"abs({text})" if operand.abs and not operand.half and operand.name in producers else text
        blank = replace(operand, source=Constant("0x"), abs=operand.abs and not text.startswith("abs("))
        return format_operand(blank).replace("0x", text)

    def call(instruction: Instruction) -> str:
        modifiers = format_instruction(replace(instruction, definitions=(), operands=())).partition(" ")[2]
        text = f"{instruction.opcode}({', '.join(map(value, instruction.operands))}) {modifiers}".strip()
        if len(text) > _LONGEST:
            raise InputError("its shared values make too long a line")
        return text

    return value(outputs[0])


def _is_copy(instruction: Instruction) -> bool:
    """Of a whole value, within its register file; or of a constant."""
    classes = {temp.reg_class for temp in (*instruction.reads(), *instruction.writes())}
    return instruction.opcode == "p_parallelcopy" and len(instruction.operands) == len(classes) == 1


def _is_expression(instruction: Instruction) -> bool:
    is_placed = any(
        not t.name or (t.register and t.register.is_vgpr) for t in (*instruction.reads(), *instruction.writes())
    )
    has_claims = any("nuw" in d.flags for d in instruction.definitions) or any(
        o.flags & CLAIMS for o in instruction.operands
    )
    is_typed = find_opcode(instruction.opcode).typed or _is_copy(instruction)
    is_placed = is_placed or any(temp.register and temp.register.is_exec for temp in instruction.writes())
    return is_typed and not (is_placed or has_claims or instruction.dual or instruction.sdwa)
