"""One line of LLVM's disassembly, cut into its opcode, arguments and modifiers."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from ir.isa.target import Gfx
from ir.machine.errors import UnreadableError
from ir.machine.immediates import SYMBOLIC, immediate_of, swizzle_of
from ir.machine.names import aco_name
from ir.machine.operands import remembered

PARAMETERS = ("p10", "p20", "p0")
"""Of `v_interp_mov_f32`, by their numbers."""

_ADDRESS_LIST = re.compile(r"(?<= )\[v[^st]*\](?=, [st])")
_IN_PARENTHESES = re.compile(r"(?:hwreg|sendmsg)\([^()]*\)")
_ATTRIBUTE = re.compile(r"(.*), (attr\d+\.[xyzw])(.*)")
_LITERAL = re.compile(r"(-)?\blit\((0x[0-9a-f]+)\)")
_MODIFIER = re.compile(r"\w+:")


class Statement(NamedTuple):
    """What both the text and the words of an instruction are brought to."""

    opcode: str
    """ACO's."""
    arguments: tuple[str, ...]
    """The results and then the operands that are written out, in LLVM's spelling. An immediate is a number."""
    modifiers: tuple[str, ...] = ()
    """`offen`, `offset:16`, `attr0.x`."""
    is_vop3: bool = False
    """Whether a VOP1, VOP2 or VOPC opcode is in the long encoding."""


@remembered
def settings_of(modifiers: tuple[str, ...]) -> Mapping[str, str]:
    """`offset:16` maps `offset` to `16`, and `offen` maps to an empty string."""
    settings = {name: value for name, _, value in (word.partition(":") for word in modifiers)}
    if len(settings) < len(modifiers):
        raise UnreadableError("a modifier is repeated")
    return settings


def in_aco_order(opcode: str, arguments: list[str]) -> list[str]:
    """AMD writes the literal factor of `v_fmamk_f32` and its kin in the middle, and ACO last."""
    return [*arguments[:2], *arguments[:1:-1]] if "mk_f" in opcode else arguments


def parse_statement(text: str, word: int, gfx: Gfx) -> Statement:
    """`word` is the instruction's first. It gives the bits of an immediate that the text has no name for."""
    mnemonic, _, rest = text.partition(" ")
    if (opcode := aco_name(mnemonic, gfx)) is None:
        raise UnreadableError(f"{gfx} has no {mnemonic}")
    if opcode in SYMBOLIC:
        return Statement(opcode, (str(immediate_of(opcode, rest, word & 0xFFFF, gfx)),))
    if "lit(" in rest:
        # LLVM 22 marks so a literal whose value an inline constant could have.
        rest = _LITERAL.sub(lambda found: f"neg({found[2]})" if found[1] else found[2], rest)
    if opcode == "exp":
        rest = rest.replace(" ", ", ", 1)
    elif opcode.startswith("image_"):
        rest = _ADDRESS_LIST.sub(lambda found: found[0].replace(" ", ""), rest)
    elif opcode.startswith("s_") and "(" in rest:
        bits = word & (0xFF if opcode.startswith("s_sendmsg_rtn") else 0xFFFF)
        rest = _IN_PARENTHESES.sub(lambda found: str(immediate_of(opcode, found[0], bits, gfx)), rest)
    elif "attr" in rest and (found := _ATTRIBUTE.fullmatch(rest)):
        rest = f"{found[1]}{found[3]} {found[2]}"
    elif "swizzle(" in rest:
        rest = re.sub(r"swizzle\(([^()]*)\)", lambda found: str(swizzle_of(found[1], word & 0xFFFF)), rest)
    arguments = rest.split(", ")
    last, *modifiers = arguments[-1].split(" ")
    if not last or (len(arguments) == 1 and _MODIFIER.match(last)):
        arguments, modifiers = [], rest.split()
    else:
        arguments[-1] = last
    return Statement(opcode, tuple(in_aco_order(opcode, arguments)), tuple(modifiers), "_e64" in mnemonic)
