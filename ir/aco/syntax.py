"""One line of ACO IR text to an instruction. Operands get their register classes later, in `ir.aco.binding`."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from ir import limits
from ir.aco.fields import as_field, has_memory_fields
from ir.aco.memory import MemoryFields
from ir.aco.program import (
    OMODS,
    PRECISE,
    PRESERVED,
    SPECIAL_REGISTERS,
    Definition,
    Instruction,
    Operand,
    RegClass,
    Register,
    Sdwa,
    Selection,
    Temp,
    Undef,
)
from ir.errors import InputError, unknown
from ir.isa.constants import INLINE_FLOATS, INLINE_INTEGERS, Constant
from ir.isa.dpp import ANY_CONTROL, CONTROL_NAMES, Dpp
from ir.isa.opcodes import OPCODES, UNKNOWN_PREFIX, Opcode, find_opcode, is_known
from ir.isa.types import FORMATS, Type

UNKNOWN_CLASS = RegClass(True, 0)
ANY_MODIFIERS = "anyModifiers"
"""The operand flag behind a rule's `~%t`."""

_CLASS = r"(?:s|l?v)\d{1,3}b?"
_FLAGS = r"(?:\([A-Za-z][\w-]*\))*"
_TEMP = r"%(?P<name>\w+)(?::(?P<register>[a-z_0-9]+(?:\[[\d:-]+\]){0,2}))?"
_DEFINITION = re.compile(rf"(?:(?P<class>{_CLASS}): ?)?(?P<flags>{_FLAGS}){_TEMP}")
_OPERAND = re.compile(
    rf"""(?P<minus>-{{0,2}}) (?P<neg>neg\()? (?P<abs>\|)? (?:(?P<half>hi|lo)\()?
    (?: (?P<flags>{_FLAGS}){_TEMP}
      | [ ]?(?P<undef>{_CLASS}):[ ]?undef
      | (?P<constant>1/\(2\*PI\) | -?0[xX][0-9a-fA-F]{{1,16}} | -?\d{{1,20}}(?:\.\d+)?(?:e[-+]?\d+)?) )
    (?(half)\)) (?(abs)\|) (?(neg)(?:\.(?P<inner_swizzle>[xy]{{2}}))?\))
    (?:\.(?P<swizzle>[xy]{{2}}))? (?P<halves>(?:\*\[-?1,-?1\])*) (?=[ ,]|$)""",
    re.VERBOSE,
)
_COMMA = re.compile(r" ?, ?")
_NAME = re.compile(r"[a-z]\w*")
_OPCODE_FIRST = re.compile(r"[a-z][^\W_]*_\w+ ")
_GROUPED = r"(?:\(\w{1,9}\)){0,4}[^ ()]{1,80}"
_GROUP = re.compile(rf"(?<![\w)])\(({_GROUPED}(?:, {_GROUPED}){{1,64}})\)(?=[ ,]|$)")
"""Newer Mesa brackets operands that must sit in adjacent registers."""
_LOOSE_SPACE = re.compile(r"(?<=[\d\[],) |(?<=\*) (?=\d)")
_REGISTER = re.compile(r"([sv])\[(\d{1,3})(?:-(\d{1,3}))?\](?:\[(\d{1,3}):(\d{1,3})\])?")
_BARE_REGISTER = re.compile(
    r"(?<![\w:.])(?:(?P<bank>[sv])(?P<number>\d{1,3})(?![\w:])|[sv](?=\[\d)"
    r"|(?:(?:vcc|exec)(?:_lo|_hi)?|m0|scc)(?![\w:])|null(?=,| =)|(?<=, )null\b)"
)
"""With ACO_DEBUG=perfinfo, and from the hardware passes on, registers are printed without temporaries."""
_PRINTED_OPCODE = re.compile(r"(?:[^=]*= )?([vsp]_\w+)")
_SELECTIONS = {"dword": Selection()} | {
    str(selection): selection
    for size in (1, 2)
    for offset in range(0, 4, size)
    for selection in (Selection(offset, size), Selection(offset, size, True))
}
_OPERAND_FLAGS = ("is16bit", "is24bit", "kill", "latekill", "lateKill")
_SWITCHES = {"clamp": "clamp", "opsel_hi": "opsel_hi", "fi": "fetch_inactive", "bound_ctrl:1": "bound_ctrl"}
_MODIFIERS = (*_SWITCHES, *OMODS, *CONTROL_NAMES, "row_mask", "bank_mask", "dst_sel", "src0_sel", "src1_sel")
_remembered = lru_cache(1 << 14)
"""Shaders are made of the same few thousand words."""


def parse_instruction(text: str, line: int = 0, *, pattern: bool = False, printed: bool = False) -> Instruction:
    """Parse one instruction. `pattern` admits what only a rule may say. `printed` is for a driver's own output."""
    text = " ".join(text.split())
    # Mesa prints a temporal hint that it has no name for with no space before it.
    text = re.sub(r"(?<=\S)tmp:", " tmp:", text) if "tmp:" in text else text
    if "%" not in text:
        text = _BARE_REGISTER.sub(_as_temp, text)
    if printed and (name := _PRINTED_OPCODE.match(text)) and not is_known(name[1]):
        if name.end() == len(text) and any(known.startswith(name[1]) for known in OPCODES):
            raise InputError(f"the line is cut short at {name[1]}")
        text = text[: name.start(1)] + UNKNOWN_PREFIX + text[name.start(1) :]
    if not text.isprintable():
        raise InputError(
            f"the line holds the invisible character U+{next(ord(c) for c in text if not c.isprintable()):04X}"
        )
    first, dual, second = text.partition("::")
    instruction = _parse_part(first.strip(), line, pattern, printed)
    if dual:
        instruction = replace(instruction, dual=_parse_part(second.strip(), line, pattern, printed))
    for part in instruction.parts:
        if (find_opcode(part.opcode).format == "VOPD") != bool(dual):
            raise InputError("v_dual opcodes come in pairs joined by ::, and only they do")
    return instruction


def _as_temp(found: re.Match[str]) -> str:
    bank, number = found["bank"], found["number"]
    return f"%0:{bank}[{number}]" if bank else f"%0:{found[0]}"


def _parse_part(text: str, line: int, pattern: bool, printed: bool) -> Instruction:
    left, equals, right = text.partition("=")
    if not equals or "%" not in left or _OPCODE_FIRST.match(left):
        left, right = "", text
    definitions = tuple([_parse_definition(part.strip()) for part in left.split(",")]) if left else ()
    name, _, rest = right.strip().partition(" ")
    if not _NAME.fullmatch(name):
        raise InputError(f"expected an instruction, not: {text[:80]}")
    opcode = find_opcode(name)
    operands, rest = _parse_operands(_GROUP.sub(r"\1", rest) if "(" in rest else rest, opcode, pattern)
    if rest and ("%" in rest or (not operands and opcode.operands)):
        if _OPERAND.match(rest):
            raise InputError(f"a comma is missing before {rest.split()[0].rstrip(',')}")
        raise _bad_operand(rest)
    if opcode.format == "MEMORY" and not operands and re.search("load|store|atomic", name):
        raise _bad_operand(rest)
    words = _LOOSE_SPACE.sub("", rest).split() if rest else []
    if name in ("v_permlane16_b32", "v_permlanex16_b32"):
        # Mesa 22.3 prints these two bits as the opsel that stores them.
        for index, word in enumerate(("fi", "bound_ctrl:1")[: len(operands)]):
            if operands[index].half == "hi":
                operands[index] = replace(operands[index], half=None)
                words.append(word)
    modifiers = _parse_modifiers(tuple(words), opcode.name, pattern, printed)
    if "sdwa" in modifiers and any(
        selection != Selection() for selection in modifiers["sdwa"].sources[len(operands) :]
    ):
        raise InputError(f"{opcode.name} has no operand for src{len(operands)}_sel")
    return Instruction(opcode.name, definitions, tuple(operands), line=line, **modifiers)


def _parse_operands(text: str, opcode: Opcode, pattern: bool) -> tuple[list[Operand], str]:
    """The operands at the start of a text, and what follows them."""
    operands: list[Operand] = []
    types, position = iter(opcode.operands), 0
    while found := _OPERAND.match(text, position):
        type_ = next(types, None)
        operands.append(_parse_operand(found[0], type_ if found["constant"] else None, pattern))
        if not (comma := _COMMA.match(text, found.end())):
            return operands, text[found.end() :].lstrip()
        position = comma.end()
    if operands:
        raise _bad_operand(text[position:])
    return operands, text


def _bad_operand(rest: str) -> InputError:
    if not rest:
        return InputError("an operand is missing")
    word = rest.split()[0].rstrip(",") or ","
    return InputError(f"cannot read the operand {word}; expected one like %a, -|%a|, 5, 1.0 or 0x3f800000")


@_remembered
def _parse_class(text: str) -> RegClass:
    count = int(text.strip("slvb"))
    if count == 0 or (text[0] == "s" and text[-1] == "b"):
        raise InputError(f"{text} is not a register class")
    if count > limits.VECTOR_DWORDS * (4 if text[-1] == "b" else 1):
        raise InputError(f"{text} is too wide: a temporary has at most {limits.VECTOR_DWORDS} dwords")
    return RegClass(text[0] != "s", count if text[-1] == "b" else 4 * count, text[0] == "l")


@_remembered
def _parse_register(text: str) -> Register:
    if text in SPECIAL_REGISTERS:
        return SPECIAL_REGISTERS[text]
    found = _REGISTER.fullmatch(text)
    if not found:
        raise InputError(f"unknown register {text}; expected one like v[3], s[4-5], v[0][16:32] or vcc")
    first, last = int(found[2]), int(found[3] or found[2])
    low, high = (int(found[4]), int(found[5])) if found[4] else (0, 32 * (last - first + 1))
    if last > 255 or low % 8 or high % 8 or not low < high <= 32 * (last - first + 2) or low >= 32:
        raise InputError(f"{text} is not a register")
    return Register(found[1] == "v", 4 * first + low // 8, (high - low) // 8)


def _flags(found: re.Match[str]) -> list[str]:
    return found["flags"][1:-1].split(")(") if found["flags"] else []


def _parse_temp(found: re.Match[str], reg_class: RegClass) -> Temp:
    register = _parse_register(found["register"]) if found["register"] else None
    return Temp(None if found["name"] == "0" and register else found["name"], reg_class, register)


@_remembered
def _parse_definition(text: str) -> Definition:
    found = _DEFINITION.fullmatch(text)
    if not found:
        raise InputError(f"cannot read the definition {text}; expected one like v1: %a")
    flags: set[str] = set()
    for flag in _flags(found):
        if flag == "precise":
            flags |= PRECISE
        elif re.fullmatch(r"(Sz|Inf|NaN)+Preserve", flag):
            flags |= {kept for kept in PRESERVED if kept in flag}
        elif flag in (*PRECISE, "nuw", "noCSE", "kill"):
            flags.add(flag)
        else:
            raise unknown("flag", flag, ("precise", *sorted(PRECISE), "nuw", "noCSE", "kill", "SzInfNaNPreserve"))
    reg_class = _parse_class(found["class"]) if found["class"] else UNKNOWN_CLASS
    return Definition(_parse_temp(found, reg_class), frozenset(flags))


@_remembered
def _parse_operand(word: str, type_: Type | None, pattern: bool) -> Operand:
    found = _OPERAND.match(word)
    assert found
    negations = len(found["minus"]) + bool(found["neg"])
    flags = _flags(found)
    for flag in flags:
        if flag not in _OPERAND_FLAGS and not (pattern and flag == ANY_MODIFIERS):
            raise unknown("flag", flag, _OPERAND_FLAGS)
    source: Temp | Constant | Undef
    if found["undef"]:
        source = Undef(_parse_class(found["undef"]))
    elif text := found["constant"]:
        if found["minus"] and not (found["neg"] or found["abs"] or found["half"]) and _owns_minus(text, type_):
            text, negations = f"-{text}", negations - 1
        source = _parse_constant(text, type_)
    else:
        source = _parse_temp(found, UNKNOWN_CLASS)
    low = (negations + found["halves"].count("[-1")) % 2
    high = (negations + found["halves"].count("-1]")) % 2
    neg_half = None if low == high else "lo" if low else "hi"
    swizzle = found["swizzle"] or found["inner_swizzle"] or "xy"
    return Operand(source, bool(low and high), bool(found["abs"]), found["half"], swizzle, neg_half, frozenset(flags))


def _owns_minus(text: str, type_: Type | None) -> bool:
    """Whether the `-` before a constant is its sign rather than a neg modifier. Mesa prints both alike."""
    if not text.isdigit():
        return bool(re.fullmatch(r"\d[\d.]*(e[-+]?\d+)?", text)) and str(-float(text)) in INLINE_FLOATS
    could_be_neg = int(text) in INLINE_INTEGERS and bool(type_ and type_.takes_sign_modifiers)
    return int(text) != 0 and (-int(text) in INLINE_INTEGERS or not could_be_neg)


def _parse_constant(text: str, type_: Type | None) -> Constant:
    if text in INLINE_FLOATS:
        return Constant(text)
    if "x" in text.lower():
        value = int(text, 16)
        if 0 <= value < 1 << 32:
            return Constant(text.lower())
    elif text.lstrip("-").isdigit():
        value = _decimal_integer(text, type_)
    else:
        return _float_constant(text, type_)
    if not -(1 << 31) <= value < 1 << 32:
        raise InputError(f"the literal {text} does not fit 32 bits")
    return Constant(str(value) if value in INLINE_INTEGERS else hex(value % (1 << 32)))


def _decimal_integer(text: str, type_: Type | None) -> int:
    """Mesa prints only inline integers in decimal. Others are typed by people, who may mean another value."""
    value = int(text)
    if re.match(r"-?0\d", text):
        raise InputError(f"{text} could be octal or decimal; write it without the leading zero")
    if value not in INLINE_INTEGERS and type_:
        if type_.is_float:
            raise InputError(f"{text} is an integer where a float is read; write {text}.0, or the bits in hex")
        if value < 0 and type_.bits == 64 and type_.kind != "i":
            raise InputError(f"{text} has no 32-bit literal here, where a literal is extended with zeros")
    return value


def _float_constant(text: str, type_: Type | None) -> Constant:
    """Mesa prints other floats in hex, but people write `3.0`."""
    number = float(text)
    if str(number) in INLINE_FLOATS or re.fullmatch(r"[0.]+(e.*)?", text):
        return Constant(str(number) if number else "0")
    if type_ and type_.is_float and type_.count == 1:
        pattern = float_bits(text, type_.bits)
        if type_.bits < 64 or pattern % (1 << 32) == 0:
            return Constant(hex(pattern >> max(type_.bits - 32, 0)))
    raise InputError(f"{text} is not an inline constant; write the literal's bits in hex")


def float_bits(text: str, bits: int) -> int:
    """The float nearest to a decimal number. It is an error if that makes it infinite or zero."""
    layout, number = FORMATS[bits], float(text)
    is_nonzero_number = bool(re.match("[^eE]*[1-9]", text))
    try:
        pattern = layout.encode(number)
    except OverflowError:
        pattern = layout.infinity
    if is_nonzero_number and math.isinf(layout.decode(pattern)):
        raise InputError(f"{text} is too large for f{bits}")
    if is_nonzero_number and not layout.decode(pattern):
        raise InputError(f"{text} is too small for f{bits}")
    return pattern


def _numbers(word: str) -> tuple[int, ...]:
    text = word.partition(":")[2]
    if not re.fullmatch(r"|(0|[1-9]\d?|0x[0-9a-f]{1,3})|\[\d(,\d)*\]", text):
        raise InputError(f"cannot read the modifier {word}")
    return tuple(int(number, 0) for number in text.strip("[]").split(",") if number)


@_remembered
def _parse_modifiers(words: tuple[str, ...], name: str, pattern: bool, printed: bool) -> Mapping[str, Any]:
    opcode = find_opcode(name)
    found: dict[str, Any] = {}

    def give(key: str, value: object) -> None:
        if key in found:
            raise InputError(f"{word} repeats or contradicts an earlier modifier")
        found[key] = value

    fields = []
    for word in words:
        key, _, argument = word.partition(":")
        if field := as_field(word, opcode, printed):
            fields.append(field)
        elif not opcode.is_valu:
            raise InputError(f"unknown modifier {word} on {opcode.name}")
        elif word in _SWITCHES:
            give(_SWITCHES[word], True)
        elif word in OMODS:
            give("omod", OMODS[word])
        elif key in CONTROL_NAMES or (pattern and word == ANY_CONTROL):
            give("dpp", Dpp(key, _numbers(word)))
        elif re.fullmatch(r"dpp_ctrl:0x1[56][0-9a-f]", word):
            give("dpp", Dpp("row_share" if word[-2] == "5" else "row_xmask", (int(word[-1], 16),)))
        elif key in ("row_mask", "bank_mask") and len(_numbers(word)) == 1:
            give(key, _numbers(word)[0])
        elif key in ("dst_sel", "src0_sel", "src1_sel"):
            if argument not in _SELECTIONS:
                raise unknown("selection", argument, _SELECTIONS)
            give(key, _SELECTIONS[argument])
        elif word == "dst_preserve":
            give(word, True)
        else:
            raise unknown("modifier", word, _MODIFIERS)
    if opcode.format == "SOPK" and opcode.results and len(fields) != 1:
        raise InputError(f"{opcode.name} takes one imm:N")
    if has_memory_fields(opcode):
        return {"memory": MemoryFields.parse(fields)}
    return _group_modifiers(found, opcode) | {"fields": tuple(fields)}


def _group_modifiers(found: dict[str, Any], opcode: Opcode) -> dict[str, Any]:
    if masks := {key: found.pop(key) for key in ("row_mask", "bank_mask") if key in found}:
        if "dpp" not in found:
            raise InputError(f"{next(iter(masks))} needs a DPP control")
        found["dpp"] = replace(found["dpp"], **masks)
    is_permlane = re.fullmatch(r"v_permlanex?16\w+", opcode.name)
    if found.keys() & {"bound_ctrl", "fetch_inactive"} and "dpp" not in found and not is_permlane:
        raise InputError("bound_ctrl:1 and fi need a DPP control")
    if found.keys() & {"dst_sel", "src0_sel", "src1_sel", "dst_preserve"}:
        first, second, destination = (found.pop(key, Selection()) for key in ("src0_sel", "src1_sel", "dst_sel"))
        found["sdwa"] = Sdwa((first, second), destination, found.pop("dst_preserve", False))
    return found
