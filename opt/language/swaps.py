"""Which operands may change places. The matcher tries each order, and the rule `swap_operands` proves each entry."""

import re
from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

from ir.isa.opcodes import OPCODES, expand

# v_med3_f32 is left out: on GFX8 its operands' order decides whether a denormal is flushed.
_ANY_ORDER = expand(
    """v_{add,mul,min,max}_f{16,32,64,64_e64} v_mul_legacy_f32 v_{min3,max3}_{f,i,u}{16,32}
    v_med3_{f16,i16,u16,i32,u32} v_add_{u,i}{16,32} v_add_u16_e64 v_add_co_u32{,_e64} v_add3_u32
    v_mul_{,hi_}{u32_u,i32_i}24 v_mul_lo_u{16,16_e64,32} v_mul_hi_{u,i}32 v_{min,max}_{i,u}{16,16_e64,32}
    v_{and,or,xor}_b{16,32} v_{xnor,or3,xor3}_b32 v_pk_{add,mul,min,max}_f16 v_pk_{add,min,max}_{u,i}16 v_pk_mul_lo_u16
    s_{and,or,xor}_b{32,64} s_add_{u,i}32 s_mul_i32"""
)
_FIRST_TWO_COMMUTE = expand(
    """v_{fma,fmac,mad,mac}_{f16,f32,legacy_f32} v_{fma,mad}_legacy_f16 v_fma_f64 v_fma_mix_f32 v_fma_mix{lo,hi}_f16
    v_{minmax,maxmin}_{f16,f32,i32,u32} v_addc_co_u32 v_mad_{u,i}16 v_mad_{u32_u,i32_i}{16,24} v_pk_fma_f16
    v_{xad,add_lshl}_u32 v_and_or_b32 v_lerp_u8 v_sad_{u8,hi_u8,u16,u32}"""
)
_MIRRORS = {"lt": "gt", "le": "ge", "nlt": "ngt", "nle": "nge", "sub": "subrev", "subb": "subbrev"}
_MIRRORS |= {second: first for first, second in _MIRRORS.items()}


class Swap(NamedTuple):
    """`opcode` computes the same from the operands in this order."""

    opcode: str
    order: tuple[int, ...]


def _swaps(name: str) -> Iterator[Swap]:
    count = len(OPCODES[name].operands)
    first_two = (1, 0, *range(2, count))
    if name in _ANY_ORDER:
        yield from (Swap(name, order) for order in list(permutations(range(count)))[1:])
    elif name in _FIRST_TWO_COMMUTE:
        yield Swap(name, first_two)
    elif re.match(r"v_(cmp_(?!class)|sub)", name):
        mirrored = "_".join(_MIRRORS.get(word, word) for word in name.split("_"))
        if mirrored in OPCODES and (mirrored != name or name.startswith("v_cmp")):
            yield Swap(mirrored, first_two)


SWAPS = {name: found for name in OPCODES if (found := tuple(_swaps(name)))}


def spellings(opcode: str) -> set[str]:
    """The opcodes that an instruction with this one can be written with."""
    return {opcode, *(swap.opcode for swap in SWAPS.get(opcode, ()))}
