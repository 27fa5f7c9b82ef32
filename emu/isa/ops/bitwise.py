"""Logic, shifts, bit fields and bit counts, where the vector and the scalar unit agree."""

from collections.abc import Callable

from emu.isa.alu import Alu
from emu.isa.semantics import elementwise, implements
from emu.terms.bits import cases, join, leading_zeros, low_bits, popcount, reverse_bits, select, trailing_zeros
from emu.terms.term import Term

_PLAIN: dict[str, Callable[..., Term | tuple[Term, Term]]] = {
    "v_mov_b{16,32} v_dual_mov_b32 s_mov_b{32,64}": lambda a: a,
    "v_swap_b{16,32}": lambda a, b: (a, b),
    "v_not_b{16,32}": lambda a: ~a,
    "v_and_b{16,32} v_dual_and_b32": lambda a, b: a & b,
    "v_or_b{16,32}": lambda a, b: a | b,
    "v_xor_b{16,32}": lambda a, b: a ^ b,
    "v_xnor_b32": lambda a, b: ~(a ^ b),
    "v_or3_b32": lambda a, b, c: a | b | c,
    "v_xor3_b32": lambda a, b, c: a ^ b ^ c,
    "v_and_or_b32": lambda a, b, c: a & b | c,
    "v_bfi_b32": lambda a, b, c: a & b | ~a & c,
    "v_lshl_or_b32": lambda a, b, c: a << (b & 31) | c,
    "v_lshl_add_u32": lambda a, b, c: (a << (b & 31)) + c,
    "v_add_lshl_u32": lambda a, b, c: a + b << (c & 31),
    "v_add3_u32": lambda a, b, c: a + b + c,
    "v_xad_u32": lambda a, b, c: (a ^ b) + c,
    "v_alignbit_b32": lambda a, b, c: (join([b, a]) >> (c & 31)).resize(32),
    "v_alignbyte_b32": lambda a, b, c: (join([b, a]) >> ((c & 3) << 3)).resize(32),
    "v_bfrev_b32 s_brev_b{32,64}": reverse_bits,
    "v_bcnt_u32_b32": lambda a, b: popcount(a) + b,
}


def _plain(names: str, function: Callable[..., Term | tuple[Term, Term]]) -> None:
    implements(names)(lambda alu, *operands: function(*operands))


for _names, _function in _PLAIN.items():
    _plain(_names, _function)


@implements("v_lshl_b{32,64}")
def shift_left(alu: Alu, a: Term, count: Term) -> Term:
    return a << (count & a.width - 1)


@implements("v_lshr_b{32,64} v_ashr_i{32,64}")
def shift_right(alu: Alu, a: Term, count: Term) -> Term:
    count = count & a.width - 1
    return a.ashr(count) if "ashr" in alu.opcode.name else a >> count


@elementwise("v_lshlrev_b{16,16_e64,32,64,64_e64} v_pk_lshlrev_b16 v_dual_lshlrev_b32")
def shift_left_reversed(alu: Alu, count: Term, a: Term) -> Term:
    return shift_left(alu, a, count)


@elementwise("v_{lshrrev_b,ashrrev_i}{16,16_e64,32,64} v_pk_{lshrrev_b,ashrrev_i}16")
def shift_right_reversed(alu: Alu, count: Term, a: Term) -> Term:
    return shift_right(alu, a, count)


def bit_field(a: Term, offset: Term, width: Term, signed: bool) -> Term:
    """A field that runs past the top stops there."""
    mask = low_bits(width, a.width)
    if not signed:
        return a >> offset & mask
    shifted = a.ashr(offset)
    return select((shifted & (mask ^ mask >> 1)).ne(0), shifted | ~mask, shifted & mask)


@implements("v_bfe_{u,i}32")
def extract_field(alu: Alu, a: Term, offset: Term, width: Term) -> Term:
    return bit_field(a, offset & 31, width & 31, alu.signed)


@implements("v_bfm_b32 s_bfm_b{32,64}")
def field_mask(alu: Alu, width: Term, offset: Term) -> Term:
    bits = alu.result_bits
    return low_bits(width & bits - 1, bits) << (offset & bits - 1)


@implements("v_ffbl_b32 s_ff1_i32_b{32,64}")
def lowest_one(alu: Alu, a: Term) -> Term:
    return select(a.eq(0), -1, trailing_zeros(a).resize(32))


@implements("s_ff0_i32_b{32,64}")
def lowest_zero(alu: Alu, a: Term) -> Term:
    return lowest_one(alu, ~a)


@implements("v_ffbh_u32 s_flbit_i32_b{32,64}")
def highest_one(alu: Alu, a: Term) -> Term:
    return select(a.eq(0), -1, leading_zeros(a).resize(32))


@implements("v_ffbh_i32 s_flbit_i32 s_flbit_i32_i64")
def leading_sign_bits(alu: Alu, a: Term) -> Term:
    return highest_one(alu, a ^ a.ashr(a.width - 1))


@implements("v_perm_b32")
def permute_bytes(alu: Alu, a: Term, b: Term, selectors: Term) -> Term:
    both = join([b, a])

    def byte(selector: Term) -> Term:
        copied = (both >> (selector << 3)).resize(8)
        sign = -((both >> (selector - 8 << 4) + 15).resize(8) & 1)
        return cases((selector.lt(8), copied), (selector.lt(12), sign), (selector.eq(12), 0), otherwise=sign.like(0xFF))

    return join([byte(selector) for selector in selectors.split(8)])
