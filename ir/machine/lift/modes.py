"""The float mode in which each instruction of machine code runs."""

import re
from collections.abc import Iterator, Mapping
from typing import TypeAlias

from ir.aco.program import Instruction
from ir.isa.mode import DENORM_MODES, ROUND_MODES, field_suffix
from ir.isa.opcodes import find_opcode
from ir.machine.lift.stretches import Stretch, Stretches

Fields: TypeAlias = Mapping[str, str | None]
"""A field is None where the paths to an instruction disagree about it."""
_LAYOUT = {"round32": ROUND_MODES, "round16_64": ROUND_MODES, "denorm32": DENORM_MODES, "denorm16_64": DENORM_MODES}
"""The foot of the MODE register, two bits each."""
_LOW_BYTE_OF_MODE = 7 << 11 | 1
_NEVER_ROUNDS = re.compile(r"min|max|med3|ceil|trunc|floor|rndne|pk_?rtz|pack|cvt_f32_f16|cvt_f64_f32")
_OWN_ROUNDING = {"rtne": "ne", "rtpi": "pi", "rtni": "ni", "rtz": "tz"}


def written_fields(instruction: Instruction) -> dict[str, str]:
    name, names = instruction.opcode, list(_LAYOUT)
    if name in ("s_round_mode", "s_denorm_mode"):
        bits, names = instruction.number("imm") or 0, names[:2] if name == "s_round_mode" else names[2:]
    elif name == "s_setreg_imm32_b32" and instruction.number("imm") == _LOW_BYTE_OF_MODE:
        bits = int(str(instruction.operands[0].source), 0)
    else:
        return {}
    return {field: _LAYOUT[field][bits >> 2 * at & 3] for at, field in enumerate(names)}


def read_fields(instruction: Instruction) -> Iterator[str]:
    for part in instruction.parts:
        opcode = find_opcode(part.opcode)
        widths = [type_.bits for type_ in (*opcode.results, *opcode.operands) if type_.is_float]
        if opcode.is_mix or (opcode.format == "MEMORY" and re.search(r"_b?f\d\d|atomic_f|_flt", opcode.name)):
            widths += (16, 32)
        yield from (f"denorm{field_suffix(bits)}" for bits in widths)
        if (opcode.results and opcode.results[0].is_float) or opcode.name == "v_cvt_pk_u8_f32":
            rounded = [opcode.results[0].bits, *[32] * opcode.is_mix] * (not _NEVER_ROUNDS.search(opcode.name))
            yield from (f"round{field_suffix(bits)}" for bits in rounded)


def _first_fields(stretches: Stretches) -> Fields:
    """A log does not show the mode in which a wave starts. Mesa 26 takes it from the first instruction that cares."""
    before, code = stretches.before, stretches.code
    fields = {name: getattr(before.blocks[0].mode, name) for name in _LAYOUT}
    if not any(x.opcode.startswith(("p_v_", "p_s_")) for x in before.instructions()):
        return fields
    own = (code.instructions[index].instruction for stretch in stretches.order for index in stretch.indices)
    first = next((x for x in own if "round16_64" in (*written_fields(x), *read_fields(x))), None)
    model = next((x for x in before.instructions() if "round16_64" in read_fields(x)), None)
    if before.dialect.fine_float_flags and first and model and not written_fields(first):
        fields["round16_64"] = _OWN_ROUNDING.get(model.opcode.rpartition("_")[2], fields["round16_64"])
    return fields


def fields_at_starts(stretches: Stretches) -> dict[Stretch, Fields]:
    instructions = stretches.code.instructions
    found, pending = {stretches.order[0]: _first_fields(stretches)}, stretches.order[:1]
    while pending:
        fields = dict(found[stretch := pending.pop()])
        for index in stretch.indices:
            fields |= written_fields(instructions[index].instruction)
        for way in stretch.ways:
            met = {name: x if found.get(way, fields)[name] == x else None for name, x in fields.items()}
            if met != found.get(way):
                found[way] = met
                pending.append(way)
    return found
