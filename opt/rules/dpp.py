"""A DPP move, folded into an instruction that reads it."""

import re
from collections.abc import Iterator

from ir.isa.opcodes import OPCODES, Opcode
from ir.legality import takes_dpp
from opt.language.declaration import Rewrite, Rule, rewrite
from opt.language.guards import Guard, when

_REVERSED_INTEGER = re.compile(r"v_(subb?rev_(co_)?u|(lshl|lshr|ashr)rev)")
_NEVER = re.compile(r"cmpx|movrel|_[fb][pf]8|screen_partition|^p_|dot2.*f16|pkrtz")


def _guards(opcode: Opcode) -> Iterator[Guard]:
    # The move leaves an unwritten lane undefined, but not every value can come out of the reader.
    yield when("every lane is written", lambda case: case.writes_every_lane)
    # In a reversed integer opcode, the hardware permutes the second operand.
    yield when("DPP permutes the first operand", lambda case: not _REVERSED_INTEGER.match(opcode.name))
    type_ = opcode.operands[0]
    reads_sign_at_bit_31 = type_.takes_sign_modifiers and type_.bits == 32
    yield when(
        "the move's neg and abs act on the reader's sign bit",
        lambda case: not case.has_sign_modifiers("a") or (reads_sign_at_bit_31 and not case.selects_half("~")),
    )


def _folds() -> Iterator[Rewrite]:
    # An AND cannot give every value, so it shows at once that the guard on unwritten lanes is needed.
    for opcode in sorted(OPCODES.values(), key=lambda opcode: opcode.name != "v_and_b32"):
        if not _NEVER.search(opcode.name) and any(takes_dpp(opcode, gfx) for gfx in opcode.generations):
            results = ", ".join(("%r", "%carry")[: len(opcode.results)])
            others = "".join(f", %x{i}" for i in range(1, len(opcode.operands)))
            yield rewrite(
                f"""
                %t = v_mov_b32 %a any_dpp
                {results} = {opcode.name} ~%t{others} ...
                =>
                {results} = {opcode.name} ~%a{others} any_dpp ...
                """,
                *_guards(opcode),
            )


fold_dpp = Rule(
    "fold_dpp",
    "A DPP move becomes the DPP of an instruction that reads it, before or after register allocation.",
    _folds,
    "select",
    shared=True,
    after_allocation=True,
)
