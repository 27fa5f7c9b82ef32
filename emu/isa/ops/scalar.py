"""Scalar instructions with no vector counterpart, most of which also set SCC."""

from collections.abc import Callable

from emu.isa.alu import Alu
from emu.isa.machine import UnsupportedError
from emu.isa.ops.bitwise import bit_field, shift_left, shift_right
from emu.isa.semantics import implements
from emu.terms.bits import join, popcount, repeat, select
from emu.terms.term import Term, const
from ir.isa.target import Gfx

WithScc = tuple[Term, Term]


def immediate(alu: Alu, signed: bool = True) -> Term:
    value = alu.instruction.number("imm") or 0
    if not -(1 << 15) <= value < 1 << 16:
        raise UnsupportedError(f"an immediate of more than 16 bits on {alu.opcode.name}")
    return const(value, 16).resize(32, signed)


def _nonzero(result: Term) -> WithScc:
    return result, result.ne(0)


_LOGIC: dict[str, Callable[[Term, Term], Term]] = {
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xnor": lambda a, b: ~(a ^ b),
    "andn2": lambda a, b: a & ~b,
    "orn2": lambda a, b: a | ~b,
    "andn1": lambda a, b: ~a & b,
    "orn1": lambda a, b: ~a | b,
}


def _logic(alu: Alu, a: Term, b: Term) -> Term:
    return _LOGIC[alu.opcode.name.split("_")[1]](a, b)


@implements("s_{and,or,xor,nand,nor,xnor,andn2,orn2}_b{32,64}")
def logic(alu: Alu, a: Term, b: Term) -> WithScc:
    return _nonzero(_logic(alu, a, b))


@implements("s_{and,or,xor,nand,nor,xnor,andn2,orn2,andn1,orn1}_saveexec_b{32,64}")
def save_exec(alu: Alu, a: Term, old: Term) -> tuple[Term, Term, Term]:
    new = _logic(alu, a, old)
    return old, new.ne(0), new


@implements("s_andn{1,2}_wrexec_b{32,64}")
def write_exec(alu: Alu, a: Term, old: Term) -> tuple[Term, Term, Term]:
    new = _logic(alu, a, old)
    return new, new.ne(0), new


@implements("s_not_b{32,64}")
def invert(alu: Alu, a: Term) -> WithScc:
    return _nonzero(~a)


@implements("s_lshl_b{32,64}")
def left(alu: Alu, a: Term, count: Term) -> WithScc:
    return _nonzero(shift_left(alu, a, count))


@implements("s_lshr_b{32,64} s_ashr_i{32,64}")
def right(alu: Alu, a: Term, count: Term) -> WithScc:
    return _nonzero(shift_right(alu, a, count))


@implements("s_bfe_{u,i}{32,64}")
def extract_field(alu: Alu, a: Term, control: Term) -> WithScc:
    return _nonzero(bit_field(a, control & a.width - 1, control >> 16 & 0x7F, alu.signed))


@implements("s_add_i32")
def add_signed(alu: Alu, a: Term, b: Term) -> WithScc:
    result = a + b
    return result, ((result ^ a) & (result ^ b)).sign


@implements("s_sub_i32")
def sub_signed(alu: Alu, a: Term, b: Term) -> WithScc:
    result = a - b
    return result, ((a ^ b) & (a ^ result)).sign


@implements("s_add_u64")
def add_64(alu: Alu, a: Term, b: Term) -> Term:
    return a + b


@implements("s_sub_u64")
def sub_64(alu: Alu, a: Term, b: Term) -> Term:
    return a - b


@implements("s_lshl{1,2,3,4}_add_u32")
def shift_and_add(alu: Alu, a: Term, b: Term) -> WithScc:
    """Bits that are shifted out count as a carry."""
    low, high = ((a.resize(64) << int(alu.opcode.name[6])) + b.resize(64)).split(32)
    return low, high.ne(0)


@implements("s_min_{i,u}32")
def minimum(alu: Alu, a: Term, b: Term) -> WithScc:
    return a.min(b, alu.signed), a.lt(b, alu.signed)


@implements("s_max_{i,u}32")
def maximum(alu: Alu, a: Term, b: Term) -> WithScc:
    tie_sets_scc = alu.machine.since(Gfx.GFX11) or alu.machine.answer("s_max_equal_scc") == "one"
    return a.max(b, alu.signed), a.ge(b, alu.signed) if tie_sets_scc else a.gt(b, alu.signed)


@implements("s_abs_i32")
def absolute(alu: Alu, a: Term) -> WithScc:
    return _nonzero(select(a.sign, -a, a))


@implements("s_absdiff_i32")
def absolute_difference(alu: Alu, a: Term, b: Term) -> WithScc:
    return absolute(alu, a - b)


@implements("s_bcnt1_i32_b{32,64}")
def count_ones(alu: Alu, a: Term) -> WithScc:
    return _nonzero(popcount(a).resize(32))


@implements("s_bcnt0_i32_b{32,64}")
def count_zeros(alu: Alu, a: Term) -> WithScc:
    return count_ones(alu, ~a)


def _live_quads(a: Term) -> Term:
    """The lowest bit of each group of four in which any is set."""
    return (a | a >> 1 | a >> 2 | a >> 3) & repeat(1, 4, a.width)


@implements("s_wqm_b{32,64}")
def whole_quads(alu: Alu, a: Term) -> WithScc:
    return _nonzero(_live_quads(a) * 0xF)


@implements("s_quadmask_b{32,64}")
def quad_mask(alu: Alu, a: Term) -> WithScc:
    bits = _live_quads(a)
    for size in (1, 2, 4, 8)[: a.width.bit_length() - 3]:
        bits = (bits | bits >> 3 * size) & repeat((1 << 2 * size) - 1, 8 * size, a.width)
    return _nonzero(bits)


@implements("s_bitreplicate_b64_b32")
def double_each_bit(alu: Alu, a: Term) -> Term:
    bits = a.resize(64)
    for size in (16, 8, 4, 2, 1):
        bits = (bits | bits << size) & repeat((1 << size) - 1, 2 * size, 64)
    return bits | bits << 1


@implements("s_bitset{0,1}_b{32,64}")
def set_bit(alu: Alu, position: Term, a: Term) -> Term:
    bit = a.like(1) << (position & a.width - 1)
    return a | bit if "bitset1" in alu.opcode.name else a & ~bit


@implements("s_sext_i32_i{8,16}")
def sign_extend(alu: Alu, a: Term) -> Term:
    return a.resize(8 if alu.opcode.name.endswith("8") else 16).resize(32, signed=True)


@implements("s_pack_{ll,lh,hl,hh}_b32_b16")
def pack(alu: Alu, a: Term, b: Term) -> Term:
    low, high = ("lh".index(letter) for letter in alu.opcode.name.split("_")[2])
    return join([a.split(16)[low], b.split(16)[high]])


@implements("s_movk_i32")
def move_immediate(alu: Alu) -> Term:
    return immediate(alu)


@implements("s_cmovk_i32")
def select_immediate(alu: Alu, a: Term, scc: Term) -> Term:
    return select(scc, immediate(alu), a)


@implements("s_addk_i32")
def add_immediate(alu: Alu, a: Term) -> WithScc:
    return add_signed(alu, a, immediate(alu))


@implements("s_mulk_i32")
def multiply_by_immediate(alu: Alu, a: Term) -> Term:
    return a * immediate(alu)
