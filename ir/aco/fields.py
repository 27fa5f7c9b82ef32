"""The words after an instruction's operands that only its format has: `imm:4`, `attr0.x`, `offen`."""

import re

from ir.errors import InputError, unknown
from ir.isa.opcodes import UNKNOWN_PREFIX, Opcode

_NUMBER = r"(-?(0|[1-9]\d{0,9})|0x[0-9a-f]{1,8})"
_ATTRIBUTE = r"attr\d+\.[xyzw]"
_ORDERING = r"(storage|semantics|scope|exec_scope|barrier):[a-z_,]*"
_MEMORY_SWITCHES = """
    offen idxen addr64 gds lds tfe lwe nv da unrm r128 a16 d16 r128/a16 disable_wqm may_use_lds can_reorder swizzled
    1d 2d 3d cube 1darray 2darray 2dmsaa 2darraymsaa compr done vm mrtz null prim glc slc dlc se device memory reserved
    atomic_return accum_deferred_scope non_temporal high_temporal high_temporal_stay_dirty last_use_discard
    near_non_temporal_far_regular_temporal near_regular_temporal_far_non_temporal near_non_temporal_far_high_temporal
    near_non_temporal_far_writeback"""
_BY_FORMAT = {
    "SOPK": f"imm:{_NUMBER}",
    "SOPP": rf"imm:{_NUMBER}|block:BB\d+",
    "VINTERP_INREG": "wait_exp:[0-7]",
    "UNKNOWN": ".+",
    "MEMORY": rf"{'|'.join(_MEMORY_SWITCHES.split())}|{_ORDERING}|{_ATTRIBUTE}|(mrt|pos|param)\d+|[dn]fmt:\w+"
    rf"|(offset[01]?|wait_vdst|wait_vsrc):{_NUMBER}|dmask:[xyzw]*|en:[r*][g*][b*][a*]",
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
    raise unknown("modifier", word, (*_MEMORY_SWITCHES.split(), "offset:N", "offset0:N", "offset1:N"))
