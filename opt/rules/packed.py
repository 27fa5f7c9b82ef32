"""Packed 16-bit arithmetic: swizzles, negation, clamp and multiply-adds."""

from collections.abc import Iterator

from ir.aco.liberties import Permit
from opt.language.declaration import Rewrite, family, rewrite, rule
from opt.language.guards import needs
from opt.rules.output_modifiers import call
from opt.rules.signs import leaves_nothing_to_flush, reader_flushes

_SWIZZLES = ("", ".xx", ".yy", ".yx")


@rule
def packed_swizzle() -> Iterator[Rewrite]:
    """A vector of halves of one register becomes a swizzle."""
    for low, high in ("xx", "yx", "yy"):
        yield rewrite(
            f"""
            v2b: %x, v2b: %y = p_split_vector %a
            v1: %t = p_create_vector %{low}, %{high}
            %r = any_pk_b16 %t
            =>
            %r = any_pk_b16 %a.{low}{high}
            """
        )


@rule(shared=True)
def packed_neg() -> Iterator[Rewrite]:
    """A packed multiply by 1.0 or -1.0 in each half becomes the reader's neg_lo and neg_hi."""
    for signs in ("", "*[-1,1]", "*[1,-1]", "*[-1,-1]"):
        yield rewrite(
            f"%t = v_pk_mul_f16 %a, 1.0.xx{signs}; %r = any_pk_f16 %t => %r = any_pk_f16 %a{signs}", reader_flushes(16)
        )


@rule
def packed_clamp() -> Iterator[Rewrite]:
    """A packed saturate becomes the clamp bit of its producer."""
    for opcode in family("v_pk_{add,mul,fma,min,max}_f16"):
        before = f"%t = {call(opcode)}; %r = v_pk_mul_f16 %t, 1.0.xx clamp"
        yield rewrite(f"{before} => %r = {call(opcode)} clamp", leaves_nothing_to_flush(opcode))


@rule(shared=True)
def packed_fma() -> Iterator[Rewrite]:
    """A packed multiply and add become v_pk_fma_f16."""
    for sign, swizzle in (("-", ""), *(("", swizzle) for swizzle in _SWIZZLES)):
        yield rewrite(
            f"""
            %t = v_pk_mul_f16 %a, %b
            %r = v_pk_add_f16 {sign}%t{swizzle}, %c ...
            =>
            %r = v_pk_fma_f16 {sign}%a{swizzle}, %b{swizzle}, %c ...
            """,
            needs(Permit.CONTRACT, "%t", "%r"),
        )


@rule(shared=True)
def packed_mad() -> Iterator[Rewrite]:
    """A packed integer multiply and add become v_pk_mad_u16."""
    for swizzle in _SWIZZLES:
        before = f"%t = v_pk_mul_lo_u16 %a, %b; %r = v_pk_add_u16 %t{swizzle}, %c"
        yield rewrite(f"{before} => %r = v_pk_mad_u16 %a{swizzle}, %b{swizzle}, %c")
