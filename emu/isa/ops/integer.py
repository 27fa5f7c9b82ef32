"""Vector integer arithmetic. With clamp, the full-precision value saturates."""

from collections.abc import Callable

from emu.isa.alu import Alu
from emu.isa.semantics import elementwise, implements
from emu.terms.bits import join, saturate, select, total
from emu.terms.term import FALSE, Term


def clamps(alu: Alu, question: str | None = None) -> bool:
    return alu.instruction.clamp and (question is None or alu.machine.answer(question) == "saturates")


def _arithmetic(alu: Alu, function: Callable[..., Term], *operands: Term, question: str | None = None) -> Term:
    bits = alu.result_bits
    saturates = clamps(alu, question)
    exact = function(*(x.resize(64 if saturates else bits, alu.signed) for x in operands))
    return saturate(exact, bits, alu.signed) if saturates else exact


@elementwise("v_add_{u,i}{16,32} v_add_u16_e64 v_pk_add_{u,i}16 v_dual_add_nc_u32")
def add(alu: Alu, a: Term, b: Term) -> Term:
    return _arithmetic(alu, Term.__add__, a, b)


@elementwise("v_sub_{u,i}{16,32} v_sub_u16_e64 v_pk_sub_{u,i}16")
def sub(alu: Alu, a: Term, b: Term) -> Term:
    return _arithmetic(alu, Term.__sub__, a, b)


@implements("v_subrev_u{16,32}")
def subrev(alu: Alu, a: Term, b: Term) -> Term:
    return sub(alu, b, a)


@implements("v_add_co_u32{,_e64} v_addc_co_u32 s_add{,c}_u32")
def add_with_carry(alu: Alu, a: Term, b: Term, carry_in: Term = FALSE) -> tuple[Term, Term]:
    result = a + b + carry_in.resize(32)
    carry = result.lt(a) | (carry_in & result.eq(a))
    return select(carry, -1, result) if clamps(alu) else result, carry


@implements("v_sub_co_u32{,_e64} v_subb_co_u32 s_sub{,b}_u32")
def sub_with_borrow(alu: Alu, a: Term, b: Term, borrow_in: Term = FALSE) -> tuple[Term, Term]:
    result = a - b - borrow_in.resize(32)
    borrow = a.lt(b) | (borrow_in & a.eq(b))
    return select(borrow, 0, result) if clamps(alu) else result, borrow


@implements("v_subrev_co_u32{,_e64} v_subbrev_co_u32")
def subrev_with_borrow(alu: Alu, a: Term, b: Term, borrow_in: Term = FALSE) -> tuple[Term, Term]:
    return sub_with_borrow(alu, b, a, borrow_in)


@elementwise("v_mul_lo_{u,i}32 v_pk_mul_lo_u16 s_mul_{i32,u64}")
def multiply(alu: Alu, a: Term, b: Term) -> Term:
    return a * b


@implements("v_mul_lo_u16{,_e64}")
def multiply_16(alu: Alu, a: Term, b: Term) -> Term:
    return _arithmetic(alu, Term.__mul__, a, b, question="clamp_mul_lo_u16")


@implements("{v,s}_mul_hi_{u,i}32")
def multiply_high(alu: Alu, a: Term, b: Term) -> Term:
    return (a.resize(64, alu.signed) * b.resize(64, alu.signed)).field(32, 32)


def _low_24(alu: Alu, x: Term) -> Term:
    return (x << 8).ashr(8) if alu.signed else x & 0xFFFFFF


@implements("v_mul_{u32_u,i32_i}24")
def multiply_24(alu: Alu, a: Term, b: Term) -> Term:
    return _arithmetic(alu, Term.__mul__, _low_24(alu, a), _low_24(alu, b), question="clamp_mul24")


@implements("v_mul_hi_{u32_u,i32_i}24")
def multiply_high_24(alu: Alu, a: Term, b: Term) -> Term:
    return multiply_high(alu, _low_24(alu, a), _low_24(alu, b))


@elementwise("v_mad_{,legacy_}{u,i}16 v_pk_mad_{u,i}16 v_mad_{u32_u,i32_i}16")
def mad(alu: Alu, a: Term, b: Term, c: Term) -> Term:
    return _arithmetic(alu, lambda a, b, c: a * b + c, a, b, c)


@implements("v_mad_{u32_u,i32_i}24")
def mad_24(alu: Alu, a: Term, b: Term, c: Term) -> Term:
    return mad(alu, _low_24(alu, a), _low_24(alu, b), c)


@implements("v_mad_u64_u32")
def mad_unsigned_64(alu: Alu, a: Term, b: Term, c: Term) -> tuple[Term, Term]:
    result = a.resize(64) * b.resize(64) + c
    carry = result.lt(c)
    return select(carry, -1, result) if clamps(alu, "clamp_mad64") else result, carry


@implements("v_mad_i64_i32")
def mad_signed_64(alu: Alu, a: Term, b: Term, c: Term) -> tuple[Term, Term]:
    """The mask holds bit 64 of the 65-bit sum: its true sign."""
    product = a.resize(64, True) * b.resize(64, True)
    result = product + c
    overflow = ((result ^ product) & (result ^ c)).sign
    limit = c.ashr(63) ^ (1 << 63) - 1
    return select(overflow, limit, result) if clamps(alu, "clamp_mad64") else result, result.sign ^ overflow


@implements("v_lerp_u8")
def average_bytes(alu: Alu, a: Term, b: Term, c: Term) -> Term:
    triples = zip(a.split(8), b.split(8), c.split(8), strict=True)
    return join([(x.resize(16) + y.resize(16) + (z & 1).resize(16) >> 1).resize(8) for x, y, z in triples])


def _distance(alu: Alu, a: Term, b: Term, bits: int) -> Term:
    """The sum of absolute differences. The `msad` forms skip the places where b is 0."""
    masked = alu.opcode.name.startswith("v_m")
    gaps = [(y, x.max(y) - x.min(y)) for x, y in zip(a.split(bits), b.split(bits), strict=True)]
    return total((select(y.eq(0), 0, gap) if masked else gap).resize(32) for y, gap in gaps)


def _accumulate(alu: Alu, distance: Term, c: Term) -> Term:
    result = c + distance.resize(c.width)
    return select(result.lt(c), -1, result) if clamps(alu, "clamp_sad") else result


@implements("v_sad_u{8,16,32} v_msad_u8")
def sad(alu: Alu, a: Term, b: Term, c: Term) -> Term:
    return _accumulate(alu, _distance(alu, a, b, int(alu.opcode.name.rpartition("_u")[2])), c)


@implements("v_sad_hi_u8")
def sad_high(alu: Alu, a: Term, b: Term, c: Term) -> Term:
    return _accumulate(alu, _distance(alu, a, b, 8) << 16, c)


@implements("v_mqsad_u32_u8")
def quad_sad(alu: Alu, a: Term, b: Term, sums: tuple[Term, ...]) -> tuple[Term, ...]:
    """b against each of the four windows of a that start a byte apart."""
    return tuple(_accumulate(alu, _distance(alu, a.field(8 * i, 32), b, 8), c) for i, c in enumerate(sums))


@implements("v_{,m}qsad_pk_u16_u8")
def packed_quad_sad(alu: Alu, a: Term, b: Term, c: Term) -> Term:
    return join(quad_sad(alu, a, b, tuple(c.split(16))))
