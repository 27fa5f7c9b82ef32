"""Copies, logic, shifts, bit fields and bit counts."""

from functools import reduce

from emu.isa.ops.bitwise import bit_field, highest_one, leading_sign_bits, lowest_one, permute_bytes
from emu.nir.alu import NirAlu
from emu.nir.registry import defines, plain
from emu.terms.bits import any_of, join, leading_zeros, low_bits, popcount, reverse_bits, trailing_zeros
from emu.terms.term import Term

plain(
    {
        "mov": lambda a: a,
        "vec{2,3,4,5,8,16}": lambda *components: components,
        "inot": Term.__invert__,
        "iand": Term.__and__,
        "ior": Term.__or__,
        "ixor": Term.__xor__,
        "bitfield_select": lambda mask, a, b: mask & a | ~mask & b,
        "bitfield_reverse": reverse_bits,
    },
    bitwise=True,
)


def _count(a: Term, count: Term) -> Term:
    """A shift takes its count modulo the width."""
    return count & a.width - 1


def _spread(half: Term) -> Term:
    """Its bits, at the even places of a dword."""
    steps = ((8, 0x00FF00FF), (4, 0x0F0F0F0F), (2, 0x33333333), (1, 0x55555555))
    return reduce(lambda x, step: (x | x << step[0]) & step[1], steps, half.resize(32))


plain(
    {
        "ishl": lambda a, count: a << _count(a, count),
        "ushr": lambda a, count: a >> _count(a, count),
        "ishr": lambda a, count: a.ashr(_count(a, count)),
        "urol": lambda a, count: a << _count(a, count) | a >> _count(a, -count),
        "uror": lambda a, count: a >> _count(a, count) | a << _count(a, -count),
        "shfr": lambda high, low, count: join([low, high]) >> (count & 31),
        "alignbyte_amd": lambda high, low, count: join([low, high]) >> ((count & 3) << 3),
        "bfm": lambda width, offset: low_bits(width & 31, 32) << (offset & 31),
        "bfi": lambda mask, insert, base: mask & insert << trailing_zeros(mask) | ~mask & base,
        "bit_count": popcount,
        "uclz": leading_zeros,
        "interleave": lambda even, odd: _spread(even) | _spread(odd) << 1,
    }
)
defines("find_lsb")(lowest_one)
defines("ufind_msb_rev")(highest_one)
defines("ifind_msb_rev")(leading_sign_bits)
defines("byte_perm_amd")(permute_bytes)


@defines("{i,u}find_msb")
def highest_bit(alu: NirAlu, a: Term) -> Term:
    """Of a signed number, the highest that differs from the sign. -1 if there is none."""
    return a.width - 1 - leading_zeros(a ^ a.ashr(a.width - 1) if alu.signed else a).resize(32)


@defines("bit{z,nz}")
def test_bit(alu: NirAlu, a: Term, position: Term) -> Term:
    return (a >> (position & alu.bit_size - 1) & 1).eq(int(alu.name == "bitnz"))


@defines("{i,u}bfe")
def masked_field(alu: NirAlu, a: Term, offset: Term, width: Term) -> Term:
    return bit_field(a, offset & 31, width & 31, alu.signed)


def _is_outside(offset: Term, width: Term, bits: int) -> Term:
    """An empty field may lie anywhere."""
    return width.ne(0) & any_of(x.gt(bits) for x in (offset, width, offset + width))


@defines("{i,u}bitfield_extract")
def extract_field(alu: NirAlu, a: Term, offset: Term, width: Term) -> Term:
    return alu.undefined(_is_outside(offset, width, alu.bit_size), bit_field(a, offset, width, alu.signed))


@defines("bitfield_insert")
def insert_field(alu: NirAlu, base: Term, insert: Term, offset: Term, width: Term) -> Term:
    """In a narrow integer NIR lets the field reach bit 32, and cuts it off."""
    bits = max(base.width, 32)
    mask = low_bits(width, bits) << offset
    result = base.resize(bits) & ~mask | insert.resize(bits) << offset & mask
    return alu.undefined(_is_outside(offset, width, bits), result)


@defines("extract_{i,u}{8,16} insert_u{8,16}")
def move_part(alu: NirAlu, a: Term, index: Term) -> Term:
    """Move a byte or a word from that place to the foot, or from the foot to that place."""
    bits = 8 if alu.name.endswith("8") else 16
    whole = a.resize(max(a.width, bits), alu.signed)
    offset = index << bits.bit_length() - 1
    if alu.name.startswith("extract"):
        result = (whole >> offset).resize(bits).resize(whole.width, alu.signed)
    else:
        result = whole.resize(bits).resize(whole.width) << offset
    return alu.undefined(index.ge(max(alu.bit_size // bits, 1)), result)
