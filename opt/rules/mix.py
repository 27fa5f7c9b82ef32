"""A conversion to f16, folded into the arithmetic that it reads."""

from collections.abc import Iterator

from ir.liberties import Permit
from opt.declaration import Rewrite, rewrite, rule
from opt.guards import Case, Guard, needs, when
from opt.rules.output_modifiers import LIKE_INTERP_P2

_AS_MIX = {
    "v_mul_f32 %a, %b": "%a, %b, -0",
    "v_add_f32 %a, %b": "1.0, %a, %b",
    "v_sub_f32 %a, %b": "1.0, %a, -%b",
    "v_subrev_f32 %a, %b": "1.0, -%a, %b",
    "v_fma_f32 %a, %b, %c": "%a, %b, %c",
    "v_fma_mix_f32 %a, %b, %c": "%a, %b, %c",
    "v_interp_p2_f32_inreg %a, %b, %c": f"%a, %b, %c {LIKE_INTERP_P2}",
}


def _guards(producer: str) -> Iterator[Guard]:
    def rounds_as_before(case: Case) -> bool:
        """The fused mix loses the rounding to f32. The unfused one keeps it, but rounds an fma's product too."""
        return not case.fused_mad_mix and not producer.startswith(("v_fma_f32", "v_interp"))

    yield needs(Permit.CONTRACT, "%t", "%r", unless=rounds_as_before)
    yield when(
        "the unfused mix flushes everything",
        lambda case: case.fused_mad_mix or case.denorm(32) == case.denorm(16) == "flush",
    )
    if producer.startswith("v_mul"):
        # Rounding down, +0 plus -0 is -0.
        yield needs(
            Permit.SIGNED_ZERO, "%r", unless=lambda case: case.rounding(16 if case.fused_mad_mix else 32) != "ni"
        )


@rule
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
