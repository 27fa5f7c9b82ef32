"""Conversions between f16 and f32, folded into the arithmetic beside them.

A mix has no omod and is no multiply to fuse with an add, so it is formed late.
"""

from collections.abc import Iterator
from itertools import product

from ir.aco.liberties import Permit
from opt.language.declaration import Rewrite, rewrite, rule
from opt.language.guards import Case, Guard, needs, when
from opt.rules.output_modifiers import LIKE_INTERP_P2

_AS_MIX = {
    "v_mul_f32 %a, %b": "%a, %b, -0",
    "v_add_f32 %a, %b": "1.0, %a, %b",
    "v_sub_f32 %a, %b": "1.0, %a, -%b",
    "v_fma_f32 %a, %b, %c": "%a, %b, %c",
    "v_mad_f32 %a, %b, %c": "%a, %b, %c",
    "v_fma_mix_f32 %a, %b, %c": "%a, %b, %c",
    "v_interp_p2_f32_inreg %a, %b, %c": f"%a, %b, %c {LIKE_INTERP_P2}",
}
_FLUSHES_IF_UNFUSED = when(
    "the unfused mix flushes everything",
    lambda case: case.fused_mad_mix or case.denorm(32) == case.denorm(16) == "flush",
)
_FLUSHES_AS_MAD = when("the mix flushes as v_mad does", lambda case: case.denorm(32) == "flush")


def _guards(producer: str) -> Iterator[Guard]:
    def rounds_as_before(case: Case) -> bool:
        """The fused mix loses the rounding to f32. The unfused one keeps it, but rounds an fma's product too."""
        return not case.fused_mad_mix and not producer.startswith(("v_fma_f32", "v_interp"))

    yield needs(Permit.CONTRACT, "%t", "%r", unless=rounds_as_before)
    yield _FLUSHES_IF_UNFUSED
    if producer.startswith("v_mad"):
        yield _FLUSHES_AS_MAD
    if producer.startswith("v_mul"):
        # Rounding down, +0 plus -0 is -0.
        yield needs(
            Permit.SIGNED_ZERO, "%r", unless=lambda case: case.rounding(16 if case.fused_mad_mix else 32) != "ni"
        )


@rule(stage="select")
def narrow_to_mixlo() -> Iterator[Rewrite]:
    """A multiply, add or fma whose result is converted to f16 becomes v_fma_mixlo_f16."""
    for producer, operands in _AS_MIX.items():
        for clamp in ("", "clamp"):
            yield rewrite(
                f"""
                %t = {producer} {clamp}
                %r = v_cvt_f16_f32 %t
                =>
                %r = v_fma_mixlo_f16 {operands} {clamp}
                """,
                *_guards(producer),
            )


_WIDENING = {
    "v_mul_f32 {}, %b": "{}, %b, -0",
    "v_add_f32 {}, %b": "1.0, {}, %b",
    "v_sub_f32 {}, %b": "1.0, {}, -%b",
    "v_sub_f32 %b, {}": "-1.0, {}, %b",
    "v_fma_f32 {}, %b, %c": "{}, %b, %c",
    "v_fma_f32 -{}, %b, %c": "{}, -%b, %c",
    "v_fma_f32 %b, %c, {}": "%b, %c, {}",
    "v_mad_f32 {}, %b, %c": "{}, %b, %c",
    "v_mad_f32 -{}, %b, %c": "{}, -%b, %c",
    "v_mad_f32 %b, %c, {}": "%b, %c, {}",
}


def _widened(reader: str, operands: str, *guards: Guard) -> Rewrite:
    before = f"%t = v_cvt_f32_f16 %a; %r = {reader.format('%t')}"
    return rewrite(f"{before} => %r = v_fma_mix_f32 {operands.format('lo(%a)')}", *guards)


@rule(stage="select", shared=True)
def widen_to_mix() -> Iterator[Rewrite]:
    """A multiply, add or multiply-add of an f16 that was converted to f32 becomes v_fma_mix_f32."""
    for reader, operands in _WIDENING.items():
        guards = [_FLUSHES_IF_UNFUSED]
        if reader.startswith("v_mul"):
            guards.append(needs(Permit.SIGNED_ZERO, "%r", unless=lambda case: case.rounding(32) != "ni"))
        if reader.startswith("v_fma"):
            guards.append(needs(Permit.CONTRACT, "%r", unless=lambda case: case.fused_mad_mix))
        if reader.startswith("v_mad"):
            guards += [needs(Permit.CONTRACT, "%r", unless=lambda case: not case.fused_mad_mix), _FLUSHES_AS_MAD]
        yield _widened(reader, operands, *guards)


@rule(stage="select", shared=True)
def widen_into_mix() -> Iterator[Rewrite]:
    """A mix reads such an f16 itself."""
    flushes = when("the unfused mix flushes f16", lambda case: case.fused_mad_mix or case.denorm(16) == "flush")
    for operands in ("{}, %b, %c", "%b, %c, {}"):
        yield _widened(f"v_fma_mix_f32 {operands}", operands, flushes)


@rule
def sign_into_widening() -> Iterator[Rewrite]:
    """neg and abs move from a widened f16 to the f16, where a mix can take them."""
    for factor, (use, operand) in product(("1.0", "-1.0"), (("%t", "%a"), ("|%t|", "|%a|"))):
        sign = "-" * factor.startswith("-")
        yield rewrite(f"%t = v_cvt_f32_f16 %a; %r = v_mul_f32 {factor}, {use} => %r = v_cvt_f32_f16 {sign}{operand}")
