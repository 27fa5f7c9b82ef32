"""A DPP move, folded into an instruction that reads it."""

import re
from collections.abc import Iterator

from ir.encoding import takes_dpp
from ir.opcodes import OPCODES, Opcode, expand
from opt.declaration import Rewrite, rewrite, rule
from opt.guards import Guard, when

# v_med3_f32 is left out: on GFX8 its operands' order decides whether a denormal is flushed.
_ANY_ORDER = expand(
    """v_{add,mul,min,max}_f{16,32} v_mul_legacy_f32 v_{min3,max3}_{f,i,u}{16,32} v_med3_{f16,i16,u16,i32,u32}
    v_add_{u,i}{16,32} v_add_u16_e64 v_add_co_u32{,_e64} v_add3_u32 v_mul_{,hi_}{u32_u,i32_i}24 v_mul_lo_u16{,_e64}
    v_{min,max}_{i,u}{16,16_e64,32} v_{and,or,xor}_b{16,32} v_{xnor,or3,xor3}_b32"""
)
_FIRST_TWO_COMMUTE = expand(
    """v_{fma,fmac,mac}_f{16,32} v_{fma,fmac,mac}_legacy_f32 v_fma_mix_f32 v_fma_mix{lo,hi}_f16
    v_{minmax,maxmin}_{f16,f32,i32,u32} v_addc_co_u32 v_mad_{u,i}16 v_mad_{u32_u,i32_i}{16,24}
    v_{xad,add_lshl}_u32 v_and_or_b32 v_lerp_u8 v_sad_{u8,hi_u8,u16,u32}"""
)
_MIRRORS = {"lt": "gt", "le": "ge", "nlt": "ngt", "nle": "nge", "sub": "subrev", "subb": "subbrev"}
_MIRRORS |= {second: first for first, second in _MIRRORS.items()}
_REVERSED_INTEGER = re.compile(r"v_(subb?rev_(co_)?u|(lshl|lshr|ashr)rev)")
_NEVER = re.compile(r"cmpx|movrel|_[fb][pf]8|screen_partition|^p_|dot2.*f16|pkrtz")


def _exchanged(opcode: Opcode, index: int) -> str | None:
    """The opcode that computes the same with operands 0 and `index` exchanged."""
    if index == 0 or opcode.name in _ANY_ORDER or (index == 1 and opcode.name in _FIRST_TWO_COMMUTE):
        return opcode.name
    if index == 1 and re.match(r"v_(cmp_(?!class)|sub)", opcode.name):
        mirrored = "_".join(_MIRRORS.get(word, word) for word in opcode.name.split("_"))
        return mirrored if mirrored in OPCODES else None
    return None


def _guards(opcode: Opcode, index: int, folded: str) -> Iterator[Guard]:
    # The move leaves an unwritten lane undefined, but not every value can come out of the reader.
    yield when("every lane is written", lambda case: case.writes_every_lane)
    # In a reversed integer opcode, the hardware permutes the second operand.
    yield when("DPP permutes the first operand", lambda case: not _REVERSED_INTEGER.match(folded))
    type_ = opcode.operands[index]
    reads_sign_at_bit_31 = type_.takes_sign_modifiers and type_.bits == 32
    yield when(
        "the move's neg and abs act on the reader's sign bit",
        lambda case: not case.has_sign_modifiers("a") or (reads_sign_at_bit_31 and not case.selects_half("~")),
    )


@rule(stage="select")
def fold_dpp() -> Iterator[Rewrite]:
    """A DPP move becomes the DPP of an instruction that reads it, whose operands are exchanged if need be."""
    for opcode in OPCODES.values():
        if _NEVER.search(opcode.name) or not any(takes_dpp(opcode, gfx) for gfx in opcode.generations):
            continue
        results = ", ".join(("%r", "%carry")[: len(opcode.results)])
        for index in range(len(opcode.operands)):
            if folded := _exchanged(opcode, index):
                operands = [f"%x{i}" for i in range(len(opcode.operands))]
                old = [*operands[:index], "~%t", *operands[index + 1 :]]
                operands[index], operands[0] = operands[0], "~%a"
                yield rewrite(
                    f"""
                    %t = v_mov_b32 %a any_dpp
                    {results} = {opcode.name} {", ".join(old)} ...
                    =>
                    {results} = {folded} {", ".join(operands)} any_dpp ...
                    """,
                    *_guards(opcode, index, folded),
                )
