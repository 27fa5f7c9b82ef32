"""The words after an instruction's operands that only its format has: `imm:4`, `attr0.x`, `offen`."""

import re

from ir.aco.memory import CACHE_FLAGS, DIMENSIONS, SWITCHES
from ir.errors import InputError, unknown
from ir.isa.opcodes import UNKNOWN_PREFIX, Opcode

_NUMBER = r"(-?(0|[1-9]\d{0,9})|0x[0-9a-f]{1,8})"
_ATTRIBUTE = r"attr\d+\.[xyzw]"
_ORDERING = r"(storage|semantics|scope|exec_scope|barrier):[a-z_,]*"
_MEMORY_SWITCHES = (*SWITCHES, *DIMENSIONS, *CACHE_FLAGS, "r128/a16", "can_reorder", "mrtz", "null", "prim")
_BY_FORMAT = {
    "SOPK": f"imm:{_NUMBER}",
    "SOPP": rf"imm:{_NUMBER}|block:BB\d+",
    "VINTERP_INREG": "wait_exp:[0-7]",
    "UNKNOWN": ".+",
    "MEMORY": rf"{'|'.join(_MEMORY_SWITCHES)}|{_ORDERING}|{_ATTRIBUTE}|(mrt|pos|param)\d+|[dn]fmt:\w+"
    rf"|(offset[01]?|wait_vdst|wait_vsrc|tmp):{_NUMBER}|dmask:[xyzw]*|en:[r*][g*][b*][a*]",
}
_BY_NAME = {
    ("s_wait", "s_sendmsg", "s_delay_alu"): r"[\w(),:]+",
    ("p_branch", "p_cbranch"): r"(BB\d+,?)+|rarely_taken|never_taken",
    ("p_barrier",): _ORDERING,
    ("p_reduce", "p_inclusive", "p_exclusive"): rf"op:\w+|cluster_size:{_NUMBER}",
    ("v_interp",): f"{_ATTRIBUTE}|high",
}
_OPEN_ENDED = ("p_branch", "p_cbranch", "p_barrier", "p_reduce", "p_inclusive", "p_exclusive")
"""These and the memory instructions gain new words from time to time."""
_PLAUSIBLE = re.compile(r"(?![vsp]_)[a-z0-9][a-z0-9_.]*(:[a-z0-9_,*-]+)?")


def has_memory_fields(opcode: Opcode) -> bool:
    return opcode.format == "MEMORY" or opcode.name.startswith("p_barrier")


def as_field(word: str, opcode: Opcode, printed: bool) -> str | None:
    """The word, if it is a field of this opcode. One that a driver printed and the tables lack is marked unknown."""
    patterns = (pattern for names, pattern in _BY_NAME.items() if opcode.name.startswith(names))
    pattern = _BY_FORMAT.get(opcode.format, "")
    if re.fullmatch(pattern if opcode.format == "VINTERP_INREG" else next(patterns, pattern), word):
        return word
    if opcode.format != "MEMORY" and not opcode.name.startswith(_OPEN_ENDED):
        return None
    if _PLAUSIBLE.fullmatch(word) and (printed or word.startswith(UNKNOWN_PREFIX)):
        return UNKNOWN_PREFIX + word.removeprefix(UNKNOWN_PREFIX)
    if printed:
        raise InputError(f"other output is mixed into this instruction: {word[:60]}")
    raise unknown("modifier", word, (*_MEMORY_SWITCHES, "offset:N", "offset0:N", "offset1:N"))
