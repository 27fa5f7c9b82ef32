"""Programs to text, in Mesa 24.3's dialect wherever that is unambiguous."""

from ir.aco.program import (
    NULL,
    OMODS,
    PRECISE,
    PRESERVED,
    SPECIAL_REGISTERS,
    Definition,
    Instruction,
    Operand,
    Program,
    Register,
    Selection,
    Source,
    Temp,
    Undef,
)
from ir.aco.stages import STAGE_LINE
from ir.api import checked
from ir.isa.constants import Constant
from ir.isa.mode import FloatMode, format_settings
from ir.isa.opcodes import find_opcode

_REGISTER_NAMES = {register: name for name, register in SPECIAL_REGISTERS.items()}
_OMOD_NAMES = {power: text for text, power in OMODS.items()}


def format_register(register: Register) -> str:
    if register in _REGISTER_NAMES or register.is_special(NULL):
        return _REGISTER_NAMES.get(register, "null")
    first, dwords, byte = register.number, -(-register.size // 4), register.start % 4
    span = f"{first}-{first + dwords - 1}" if dwords > 1 else first
    bits = f"[{8 * byte}:{8 * (byte + register.size)}]" if byte or register.size % 4 else ""
    return f"{'v' if register.is_vgpr else 's'}[{span}]{bits}"


def format_temp(temp: Temp) -> str:
    return f"%{temp.name or 0}" + (f":{format_register(temp.register)}" if temp.register else "")


def _format_definition(definition: Definition) -> str:
    flags = definition.flags
    words = ["precise"] if flags >= PRECISE else sorted(flags & PRECISE)
    if kept := "".join(flag for flag in PRESERVED if flag in flags):
        words.append(f"{kept}Preserve")
    words += [flag for flag in ("nuw", "noCSE", "kill") if flag in flags]
    return f"{definition.temp.reg_class}: {''.join(f'({word})' for word in words)}{format_temp(definition.temp)}"


def format_operand(operand: Operand) -> str:
    source = operand.source
    if isinstance(source, Constant):
        text = source.text
    elif isinstance(source, Undef):
        text = f"{source.reg_class}: undef"
    else:
        text = "".join(f"({flag})" for flag in sorted(operand.flags)) + format_temp(source)
    if operand.half:
        text = f"{operand.half}({text})"
    if operand.abs:
        text = f"|{text}|"
    if operand.neg:
        # `-1` and `-1.0` would read back as other constants, so those take newer Mesa's spelling.
        is_ambiguous = isinstance(source, Constant) and text == source.text != "0" and source.kind != "literal"
        text = f"neg({text})" if is_ambiguous else f"-{text}"
    if operand.swizzle != "xy":
        text += f".{operand.swizzle}"
    return text + {None: "", "lo": "*[-1,1]", "hi": "*[1,-1]"}[operand.neg_half]


def _modifiers(instruction: Instruction) -> list[str]:
    words = [
        *instruction.fields,
        *instruction.memory.words(),
        _OMOD_NAMES.get(instruction.omod, ""),
        "clamp" * instruction.clamp,
        "opsel_hi" * instruction.opsel_hi,
        str(instruction.dpp or ""),
    ]
    if sdwa := instruction.sdwa:
        if find_opcode(instruction.opcode).format != "VOPC" or sdwa.destination != Selection() or sdwa.preserve:
            words += [f"dst_sel:{sdwa.destination}", "dst_preserve" * sdwa.preserve]
        words += [f"src{i}_sel:{selection}" for i, selection in enumerate(sdwa.sources[: len(instruction.operands)])]
    return [*words, "bound_ctrl:1" * instruction.bound_ctrl, "fi" * instruction.fetch_inactive]


def format_instruction(instruction: Instruction) -> str:
    parts = []
    for part in instruction.parts:
        definitions = ", ".join(map(_format_definition, part.definitions))
        operands = ", ".join(map(format_operand, part.operands + part.masks))
        words = [definitions and f"{definitions} =", part.opcode, operands, *_modifiers(part)]
        parts.append(" ".join(filter(None, words)))
    return " :: ".join(parts)


def format_program(program: Program, mode: FloatMode | None = None) -> str:
    """A program's blocks, with a `.mode` line wherever the mode departs from `mode` (default: the first block's)."""
    mode = mode or program.blocks[0].mode
    lines = [f"{STAGE_LINE} {program.stage}"] if program.stage else []
    for block in program.blocks:
        if block.label:
            logical, linear, kind = (
                "".join(f"{word}, " for word in words)
                for words in (block.logical_predecessors, block.linear_predecessors, block.kind)
            )
            lines += [block.label, f"/* logical preds: {logical}/ linear preds: {linear}/ kind: {kind}*/"]
        if changes := block.mode.settings(since=mode):
            lines.append(f".mode {format_settings(changes)}")
        mode = block.mode
        lines += map(format_instruction, block.instructions)
    if data := program.constant_data:
        words = [f"{int.from_bytes(data[at : at + 4], 'little'):08x}" for at in range(0, len(data), 4)]
        lines.append("/* constant data */")
        lines += (f"[{4 * at:06}] {' '.join(words[at : at + 8])}" for at in range(0, len(words), 8))
    return "\n".join(lines) + "\n"


def format_directives(source: Source) -> str:
    mode = source.before.blocks[0].mode
    text = f".target {' '.join(map(str, source.targets))}\n.wave {source.before.wave}\n.mode {mode}\n"
    text += f".mesa {source.mesa}\n" * bool(source.mesa)
    stage, launch = source.before.stage, source.before.launch
    text += f".launch {launch}\n" * (launch != ("merged" if stage and stage.is_merged else "any"))
    if source.answers:
        text += f".assume {format_settings(source.answers)}\n"
    return text


@checked
def format_source(source: Source) -> str:
    """The text of a `.aco` file that reads back as `source`; or of a log, for another span than `ir`."""
    mode, text = source.before.blocks[0].mode, format_directives(source)
    if source.log:
        return f"{text}.span {source.span}\n{source.log}"
    if known := source.provenance:
        text += f".shader {known.name} target={known.target} wave={known.wave} mode={known.mode} mesa={known.mesa}"
        text += f" launch={known.launch}\n"
        text += f".spans {' '.join(name.replace(' ', '_') for name in known.spans)}\n" * bool(known.spans)
    if source.after is None:
        return text + format_program(source.before)
    return f"{text}.before\n{format_program(source.before)}.after\n{format_program(source.after, mode)}"
