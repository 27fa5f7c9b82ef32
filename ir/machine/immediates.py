"""The 16-bit immediates that LLVM and ACO print as names: waits, delays, messages, hardware registers and swizzles."""

import re
from collections.abc import Mapping
from typing import TypeAlias

from ir.isa.dpp import swizzle_source
from ir.isa.target import Gfx
from ir.machine.errors import UnreadableError
from ir.machine.operands import number_of

SYMBOLIC = frozenset({"s_waitcnt", "s_waitcnt_depctr", "s_delay_alu", "s_sendmsg", "s_sendmsghalt"})
"""All that follows these opcodes is one immediate."""

_Masks: TypeAlias = Mapping[str, int]
_WAITCNT: dict[Gfx, _Masks] = {
    Gfx.GFX11: {"vmcnt": 0xFC00, "expcnt": 0x7, "lgkmcnt": 0x3F0},
    Gfx.GFX10: {"vmcnt": 0xC00F, "expcnt": 0x70, "lgkmcnt": 0x3F00},
    Gfx.GFX9: {"vmcnt": 0xC00F, "expcnt": 0x70, "lgkmcnt": 0xF00},
    Gfx.GFX6: {"vmcnt": 0xF, "expcnt": 0x70, "lgkmcnt": 0xF00},
}
"""From each generation on."""
_COUNTERS: dict[str, _Masks] = {
    "s_waitcnt_depctr": {"va_vdst": 0xF000, "va_sdst": 0xE00, "va_ssrc": 0x100, "hold_cnt": 0x80}
    | {"vm_vsrc": 0x1C, "va_vcc": 0x2, "sa_sdst": 0x1},
    "s_wait_loadcnt_dscnt": {"loadcnt": 0x3F00, "dscnt": 0x3F},
    "s_wait_storecnt_dscnt": {"storecnt": 0x3F00, "dscnt": 0x3F},
}
_DELAYS = ("no_dep", *(f"valu_dep_{n}" for n in (1, 2, 3, 4)), *(f"trans32_dep_{n}" for n in (1, 2, 3)))
_DELAYS += ("fma_accum_cycle_1", *(f"salu_cycle_{n}" for n in (1, 2, 3)))
_SKIPS = ("same", "next", *(f"skip_{n}" for n in (1, 2, 3, 4)))
_DELAY_FIELDS = {"instid0": (_DELAYS, 0), "instskip": (_SKIPS, 4), "instid1": (_DELAYS, 7)}

_MESSAGES = {4: "save_wave", 5: "stall_wave_gen", 6: "halt_waves", 7: "ordered_ps_done", 8: "early_prim_dealloc"}
_MESSAGES |= {9: "gs_alloc_req", 10: "get_doorbell", 11: "get_ddid"}
_OLD_MESSAGES = {2: "gs", 3: "gs_done"}
_NEW_MESSAGES = {2: "hs_tessfactor", 3: "dealloc_vgprs"}
RETURNING_MESSAGES = {
    128 + number: f"rtn_{name}"
    for number, name in enumerate(("get_doorbell", "get_ddid", "get_tma", "get_realtime", "save_wave", "get_tba"))
}
_MESSAGE_NUMBERS = {
    f"MSG_{name.upper()}": number
    for number, name in (*(_MESSAGES | _OLD_MESSAGES | RETURNING_MESSAGES).items(), *_NEW_MESSAGES.items())
}
_GS_OPERATIONS = ("GS_OP_NOP", "GS_OP_CUT", "GS_OP_EMIT", "GS_OP_EMIT_CUT")
_HARDWARE_REGISTERS = {"MODE": 1, "STATUS": 2, "FLAT_SCR_LO": 20, "FLAT_SCR_HI": 21, "POPS_PACKER": 25}
_CALL = re.compile(r"(\w+)\(([^()]*)\)")


def _calls(text: str) -> list[tuple[str, str]]:
    if _CALL.sub("", text).strip(" |"):
        raise UnreadableError(f"cannot read the immediate {text}")
    return _CALL.findall(text)


def _deposited(value: int, mask: int) -> int:
    places = [bit for bit in range(16) if mask >> bit & 1]
    if not 0 <= value < 1 << len(places):
        raise UnreadableError(f"{value} does not fit its counter")
    return sum((value >> index & 1) << bit for index, bit in enumerate(places))


def _masks(opcode: str, gfx: Gfx) -> _Masks:
    return _COUNTERS.get(opcode) or next(masks for first, masks in _WAITCNT.items() if gfx >= first)


def unpacked_counters(opcode: str, bits: int, gfx: Gfx) -> dict[str, int]:
    """The value of each counter in the immediate of a wait that has several."""
    places = {name: [bit for bit in range(16) if mask >> bit & 1] for name, mask in _masks(opcode, gfx).items()}
    return {name: sum((bits >> bit & 1) << index for index, bit in enumerate(own)) for name, own in places.items()}


def packed_counters(opcode: str, text: str, spare: int, gfx: Gfx) -> int:
    """A counter that is not named is not waited for. The bits outside all counters are those of `spare`."""
    masks = _masks(opcode, gfx)
    bits = spare | sum(mask for name, mask in masks.items() if name != "hold_cnt" or gfx >= Gfx.GFX10_3)
    for name, value in _calls(text):
        # ACO misspells one.
        if not (mask := masks.get(name.removeprefix("depctr_").replace("holt", "hold"))):
            raise UnreadableError(f"{opcode} has no counter {name}")
        bits = bits & ~mask | _deposited(number_of(value), mask)
    return bits


def _delay(fields: list[tuple[str, str]]) -> int:
    bits = 0
    for name, value in fields:
        values, shift = _DELAY_FIELDS.get(name, ((), 0))
        if value.lower() not in values:
            raise UnreadableError(f"s_delay_alu has no {name}({value})")
        bits |= values.index(value.lower()) << shift
    return bits


def packed_delay(words: tuple[str, ...]) -> int:
    """From ACO's words, such as `valu_dep_1 next salu_cycle_1`."""
    fields: list[tuple[str, str]] = []
    for word in words:
        fields.append(("instskip" if word in _SKIPS else "instid1" if fields else "instid0", word))
    return _delay(fields)


def _message(parts: list[str], encoded: int) -> int:
    name, operation, stream = (*parts, "0", "0")[:3]
    if not name.isdecimal() and name not in _MESSAGE_NUMBERS:
        return encoded
    number = _MESSAGE_NUMBERS.get(name) or number_of(name)
    action = _GS_OPERATIONS.index(operation) if operation in _GS_OPERATIONS else number_of(operation)
    return number | action << 4 | number_of(stream) << 8


def _hardware_register(parts: list[str], encoded: int) -> int:
    name, offset, size = parts if len(parts) == 3 else (parts[0], "0", "32")
    known = _HARDWARE_REGISTERS.get(name.removeprefix("HW_REG_").removeprefix("WAVE_"), encoded & 0x3F)
    return (number_of(name) if name.isdecimal() else known) | number_of(offset) << 6 | number_of(size) - 1 << 11


def immediate_of(opcode: str, text: str, encoded: int, gfx: Gfx) -> int:
    """The bits that LLVM's text stands for. `encoded` fills in what the text leaves out or has a strange name for."""
    if "(" not in text:
        return number_of(text)
    if opcode.startswith("s_waitcnt"):
        return packed_counters(opcode, text, encoded, gfx)
    calls = _calls(text)
    if opcode == "s_delay_alu":
        return _delay(calls)
    read = {"sendmsg": _message, "hwreg": _hardware_register}.get(calls[0][0])
    if not read or len(calls) > 1:
        raise UnreadableError(f"cannot read the immediate {text}")
    return read(calls[0][1].split(", "), encoded)


def message_fields(bits: int, gfx: Gfx) -> tuple[str, ...]:
    """The fields of `s_sendmsg`, as ACO prints them and its parser splits them."""
    if gfx < Gfx.GFX11 and (name := _OLD_MESSAGES.get(bits & 0xFCCF)):
        return tuple(f"sendmsg({name}{', cut' * (bits >> 4 & 1)}{', emit' * (bits >> 5 & 1)}, {bits >> 8})".split())
    name = (_MESSAGES | _NEW_MESSAGES | {0: "MSG_NONE"}).get(bits)
    return (f"sendmsg({name})" if name else f"imm:{bits}",)


def _swizzle(mode: str, values: list[str]) -> int | None:
    match mode, values:
        case "QUAD_PERM", _:
            return 0x8000 | sum(number_of(lane) << 2 * index for index, lane in enumerate(values))
        case "BITMASK_PERM", [pattern] if re.fullmatch(r'"[01pi]{5}"', pattern):
            kinds = {"0": 0, "1": 1 << 5, "p": 1, "i": 1 | 1 << 10}
            return sum(kinds[letter] << bit for bit, letter in enumerate(pattern[5:0:-1]))
        case "SWAP", [size]:
            return 31 | number_of(size) << 10
        case "REVERSE", [size]:
            return 31 | number_of(size) - 1 << 10
        case "BROADCAST", [size, lane]:
            return 32 - number_of(size) | number_of(lane) << 5
    return None


def swizzle_of(text: str, encoded: int) -> int:
    """The offset of `ds_swizzle_b32`. Several offsets print alike, so the encoded one is taken if it means the same."""
    mode, *values = text.split(",")
    said = _swizzle(mode, values)
    is_same = said is None or all(swizzle_source(said, lane) == swizzle_source(encoded, lane) for lane in range(32))
    return encoded if is_same or said is None else said
