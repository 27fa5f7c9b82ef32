"""Instructions with registers, legal or not: a plain one for each opcode, and changes to it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from random import Random
from typing import Any

from ir.aco.binding import natural_class
from ir.aco.program import (
    EXEC,
    M0,
    NULL,
    SCC,
    VCC,
    Definition,
    Instruction,
    Operand,
    RegClass,
    Register,
    Sdwa,
    Selection,
    Temp,
)
from ir.isa.constants import INVERSE_TWO_PI, Constant
from ir.isa.dpp import Dpp
from ir.isa.opcodes import OPCODES, Opcode, find_opcode
from ir.isa.target import Gfx
from tests.ir.legality.llvm_syntax import is_implicit

Change = Callable[[Instruction, Random], Instruction]

_SPECIAL_SYNTAX = re.compile(
    r"p_.*|v_interp_(mov|p1|p2)(ll|lv|_hi|_legacy)?_f\d+"
    r"|s_(\w*barrier\w*|sendmsg\w*|[gs]etreg\w*|set_gpr_idx\w*|cbranch\w*|subvector\w*|version|call_b64"
    r"|rfe_restore_b64|mov_fed_b32)"
)
COMPARED = tuple(
    opcode
    for opcode in OPCODES.values()
    if opcode.typed
    and (opcode.is_valu or opcode.is_salu)
    and opcode.format != "SOPP"
    and not _SPECIAL_SYNTAX.fullmatch(opcode.name)
)
"""All ALU opcodes but those whose assembly needs a label, an attribute, or a message or hardware register's name."""


_ONE_IN_HEX = {"f16": "0x3c00", "f32": "0x3f800000", "u32": "0x3f800000", "f64": "0x3ff00000"}


def _temp(is_vgpr: bool, number: int, size: int) -> Temp:
    return Temp(None, RegClass(is_vgpr, size), Register(is_vgpr, 4 * number, size))


def plain(opcode: Opcode, gfx: Gfx, wave: int, first: int = 4) -> Instruction:
    """The opcode on distinct registers of the kinds that it most often has, with no modifiers."""
    results = []
    for index, type_ in enumerate(opcode.results):
        reg_class = natural_class(opcode, type_, wave, result=True)
        number = {"mask": VCC, "exec": EXEC, "scc": SCC}.get(type_.kind, EXEC if index == 2 else first + 4 * index)
        results.append(_temp(reg_class.is_vgpr, number, max(reg_class.size, 4)))
    sources = [_plain_source(opcode, index, wave, results, first) for index in range(len(opcode.operands))]
    if opcode.name.startswith("v_cmpx") and gfx < Gfx.GFX10:
        results.insert(0, _temp(False, VCC, 8))
    fields = ("imm:7",) if opcode.format == "SOPK" else ()
    return Instruction(opcode.name, tuple(map(Definition, results)), tuple(map(Operand, sources)), fields=fields)


def _plain_source(opcode: Opcode, index: int, wave: int, results: list[Temp], first: int) -> Temp | Constant:
    name, type_ = opcode.name, opcode.operands[index]
    reg_class = natural_class(opcode, type_, wave, result=False)
    if type_.kind in ("mask", "scc"):
        return _temp(False, VCC if type_.kind == "mask" else SCC, reg_class.size)
    if is_implicit(opcode, index):
        if "exec" in name:
            return results[2]
        if name.startswith("v_swap") and index < 2:
            return results[1 - index]
        return _temp(False, M0, 4) if "rel" in name else results[0]
    if index == 2 and re.search("(mad|fma)[am]k", name):
        return Constant("0x1234")
    if "writelane" in name and index == 1:
        return Constant("3")
    is_scalar = re.match("v_(s_|writelane)", name) or (index and re.match("v_(readlane|permlanex?16_b)", name))
    return _temp(reg_class.is_vgpr and not is_scalar, first + 8 + 4 * index, reg_class.size)


def _edit(instruction: Instruction, index: int, **changes: Any) -> Instruction:
    """Changes an operand, if there is one of that index that assembly can show."""
    opcode = find_opcode(instruction.opcode)
    if index >= len(instruction.operands) or is_implicit(opcode, index):
        return instruction
    operands = list(instruction.operands)
    operands[index] = replace(operands[index], **changes)
    return replace(instruction, operands=tuple(operands))


def _size(instruction: Instruction, index: int) -> int:
    temp = instruction.operands[index].temp
    return temp.reg_class.size if temp else max(find_opcode(instruction.opcode).operands[index].size(32), 4)


def _in_register(index: int, is_vgpr: bool, numbers: tuple[int, ...]) -> Change:
    def change(instruction: Instruction, random: Random) -> Instruction:
        if index >= len(instruction.operands):
            return instruction
        size, number = _size(instruction, index), random.choice(numbers)
        is_mask = find_opcode(instruction.opcode).operands[index].is_lane_mask
        if (is_mask and (is_vgpr or not instruction.operands[index].temp)) or (not is_vgpr and size > 8):
            return instruction
        return _edit(instruction, index, source=_temp(is_vgpr, EXEC if number == M0 and size > 4 else number, size))

    return change


def _constant(index: int, texts: tuple[str, ...]) -> Change:
    return lambda instruction, random: _edit(instruction, index, source=Constant(random.choice(texts)))


def _disguised(index: int) -> Change:
    """A constant that is inline only on some generations, or one that is spelt as a literal."""

    def change(instruction: Instruction, random: Random) -> Instruction:
        opcode = find_opcode(instruction.opcode)
        # LLVM reads the constants of a mix as f16, and those of a scalar f16 compare as integers.
        if index >= len(opcode.operands) or opcode.is_mix or re.fullmatch(r"s_cmp_\w+_f16", opcode.name):
            return instruction
        type_ = opcode.operands[index]
        texts = [_ONE_IN_HEX.get(str(type_), "0x10"), *[INVERSE_TWO_PI] * (type_.is_float or type_.bits > 16)]
        return _edit(instruction, index, source=Constant(random.choice(texts)))

    return change


def _modifier(index: int, field: str, values: tuple[object, ...], packed: bool | None = None) -> Change:
    def change(instruction: Instruction, random: Random) -> Instruction:
        opcode = find_opcode(instruction.opcode)
        if packed not in (None, opcode.format == "VOP3P" and not opcode.is_mix):
            return instruction
        return _edit(instruction, index, **{field: random.choice(values)})

    return change


def _move_result(instruction: Instruction, index: int, number: int) -> Instruction:
    """Moves a result, and with it any operand that is tied to it."""
    old = instruction.definitions[index].temp
    new = _temp(old.reg_class.is_vgpr, number, old.reg_class.size)
    opcode = find_opcode(instruction.opcode)
    definitions = (*instruction.definitions[:index], Definition(new), *instruction.definitions[index + 1 :])
    operands = tuple(
        replace(o, source=new) if o.source == old and is_implicit(opcode, i) else o
        for i, o in enumerate(instruction.operands)
    )
    return replace(instruction, definitions=definitions, operands=operands)


def _result_in(is_vgpr: bool, numbers: tuple[int, ...]) -> Change:
    def change(instruction: Instruction, random: Random) -> Instruction:
        for index, temp in enumerate(instruction.writes()):
            assert temp.register
            if temp.reg_class.is_vgpr == is_vgpr and not (temp.register.is_exec or temp.register.is_special(SCC)):
                number = random.choice(numbers)
                return (
                    instruction
                    if number == M0 and temp.reg_class.size > 4
                    else _move_result(instruction, index, number)
                )
        return instruction

    return change


_DPP16 = (
    *(Dpp(control) for control in ("row_mirror", "row_half_mirror")),
    *(Dpp(control, (1,)) for control in ("row_shl", "row_shr", "row_ror")),
    Dpp("quad_perm", (1, 0, 3, 2), row_mask=5, bank_mask=3),
)
_RARE_DPP16 = (
    *(Dpp(control, (1,)) for control in ("wave_shl", "wave_rol", "wave_shr", "wave_ror", "row_share", "row_xmask")),
    *(Dpp("row_bcast", (lane,)) for lane in (15, 31)),
)
_DPP8 = (Dpp("dpp8", (7, 6, 5, 4, 3, 2, 1, 0)),)
_SELECTIONS = (Selection(), Selection(2, 2), Selection(0, 2), Selection(1, 1), Selection(3, 1))


def _dpp(controls: tuple[Dpp, ...], **switches: Any) -> Change:
    return lambda instruction, random: replace(instruction, dpp=random.choice(controls), **switches)


def _sdwa(instruction: Instruction, random: Random) -> Instruction:
    first, second, destination = (random.choice(_SELECTIONS) for _ in range(3))
    return replace(instruction, sdwa=Sdwa((first, second), destination, random.random() < 0.3))


def _immediate(instruction: Instruction, random: Random) -> Instruction:
    value = random.choice((-32769, -32768, -1, 32767, 65535, 65536))
    return replace(instruction, fields=(f"imm:{value}",)) if instruction.fields else instruction


def _opsel_result(instruction: Instruction, _: Random) -> Instruction:
    if instruction.opcode == "v_fmac_f16":
        *factors, accumulator = instruction.operands
        instruction = replace(instruction, operands=(*factors, replace(accumulator, half="hi")))
    return replace(instruction, opsel_hi=find_opcode(instruction.opcode).format != "VOP3P")


SOURCES: dict[str, Change] = {
    f"{name} {index}": change
    for index in range(3)
    for name, change in {
        "sgpr": _in_register(index, False, (20, 22, 24)),
        "vgpr": _in_register(index, True, (20, 21, 22, 23, 200)),
        "inline": _constant(index, ("0", "64", "-16", "1.0", "-4.0")),
        "literal": _constant(index, ("0x1234", "0x1234", "0x4321")),
    }.items()
}
RARE: dict[str, Change] = {
    f"{name} {index}": change
    for index in range(3)
    for name, change in {
        "special": _in_register(index, False, (VCC, EXEC, M0, NULL, 21)),
        "inline in disguise": _disguised(index),
    }.items()
} | {
    "scalar result": _result_in(False, (30, 30, 30, 31, NULL, M0)),
    "vector result": _result_in(True, (5, 6, 7, 201)),
    "immediate": _immediate,
}
MODIFIERS: dict[str, Change] = {
    f"{name} {index}": change
    for index in range(3)
    for name, change in {
        "neg": _modifier(index, "neg", (True,)),
        "abs": _modifier(index, "abs", (True,)),
        "hi": _modifier(index, "half", ("hi",), packed=False),
        "swizzle": _modifier(index, "swizzle", ("xx", "yx", "yy"), packed=True),
        "neg half": _modifier(index, "neg_half", ("lo", "hi"), packed=True),
    }.items()
} | {
    "clamp": lambda instruction, _: replace(instruction, clamp=True),
    "omod": lambda instruction, random: replace(instruction, omod=random.choice((1, 2, -1))),
    "opsel result": _opsel_result,
}
EXTENSIONS: dict[str, Change] = {
    "sdwa": _sdwa,
    "dpp16": _dpp(_DPP16, bound_ctrl=True),
    "dpp8": _dpp(_DPP8),
}
RARE_EXTENSIONS: dict[str, Change] = {
    "dpp control": _dpp(_RARE_DPP16),
    "dpp fi": _dpp(_DPP16 + _DPP8, fetch_inactive=True),
    "dpp8 bound_ctrl": _dpp(_DPP8, bound_ctrl=True),
}
CHANGES = SOURCES | RARE | MODIFIERS | EXTENSIONS | RARE_EXTENSIONS
_COMBINATIONS = (
    *(f"{change}, sdwa" for change in ("sgpr 1", "clamp", "omod", "scalar result")),
    *(f"{change}, dpp16" for change in ("sgpr 1", "sgpr 2", "clamp")),
    "neg 0, dpp8",
    "sgpr 0, sgpr 1, literal 2",
    "inline in disguise 1, hi 1",
)
"""Pairs that rules are about, and that chance would bring together too rarely."""


def _recipes(opcode: Opcode, random: Random) -> Iterator[list[str]]:
    """Each common change alone, which visits every row of the tables, and then mixtures."""
    yield []
    if opcode.is_valu and not opcode.operands:
        return
    common = [*SOURCES, *MODIFIERS, *EXTENSIONS] if opcode.is_valu else [*SOURCES]
    # The compares are 4 in 10 of all opcodes, and differ only in their predicate.
    is_typical = opcode.format not in ("VOPC", "SOPC") or re.search("_(lt|class)_", opcode.name)
    if is_typical:
        yield from ([name] for name in common)
        yield from (recipe.split(", ") for recipe in _COMBINATIONS if opcode.is_valu)
    for _ in range(16 if is_typical else 2):
        recipe = random.sample([*SOURCES], random.randint(0, 3)) + random.sample([*RARE], random.randint(0, 2))
        if opcode.is_valu:
            recipe += random.sample([*MODIFIERS], random.randint(0, 2))
            recipe += random.sample([*EXTENSIONS, *EXTENSIONS, *RARE_EXTENSIONS], random.choice((0, 0, 0, 1, 1, 1, 2)))
        yield recipe
    if "writelane" in opcode.name:
        yield from [["special 0", "sgpr 1"], ["special 1"]] * 12


def _apply(instruction: Instruction, recipe: list[str], random: Random) -> tuple[Instruction, list[str]]:
    applied = []
    for name in recipe:
        changed = CHANGES[name](instruction, random)
        if changed != instruction:
            applied.append(name)
        instruction = changed
    return instruction, applied


def _pairs(opcodes: list[Opcode], gfx: Gfx, wave: int, random: Random) -> Iterator[tuple[Instruction, list[str]]]:
    for x in opcodes:
        for y in opcodes:
            for changes in (0, 1, 1, 2, 2, 3, 4) if wave == 32 else (0,):
                names = [*SOURCES, "vgpr 0", "vgpr 1", "vector result", "special 0", "sgpr 0", "neg 0", "clamp"]
                first, ours = _apply(plain(x, gfx, wave), random.sample(names, changes // 2), random)
                second, theirs = _apply(plain(y, gfx, wave, 41), random.sample(names, (changes + 1) // 2), random)
                yield replace(first, dual=second), ["dual", *ours, *theirs]


def cases(gfx: Gfx, wave: int, seed: int) -> dict[Instruction, list[str]]:
    """Instructions of every compared opcode that the generation has, each with the names of its changes."""
    opcodes = [opcode for opcode in COMPARED if gfx in opcode.generations]
    duals = [opcode for opcode in opcodes if opcode.format == "VOPD"]
    found = dict(_pairs(duals, gfx, wave, Random(f"{seed} {gfx} {wave}")))
    for opcode in opcodes:
        # The wave size shows only in lane masks.
        has_mask = any(type_.is_lane_mask for type_ in (*opcode.results, *opcode.operands))
        if opcode.format != "VOPD" and (wave == 64 or has_mask):
            # A generator for each opcode, so that a new row in the table leaves the other cases as they were.
            random, base = Random(f"{seed} {gfx} {wave} {opcode.name}"), plain(opcode, gfx, wave)
            for recipe in _recipes(opcode, random):
                found.setdefault(*_apply(base, recipe, random))
    return found
