"""Clamp and omod, folded into the instruction that produces the value."""

from collections.abc import Iterator
from itertools import permutations

from ir.aco.liberties import Permit
from ir.aco.program import OMODS
from ir.isa.opcodes import OPCODES, expand
from ir.isa.target import Gfx
from opt.language.declaration import Rewrite, rewrite, rule
from opt.language.guards import needs, when

_MIN_MAX = expand("v_{min,max,min3,max3}_f{16,32}")
_PRODUCERS = _MIN_MAX + expand(
    """v_{add,sub,subrev,mul,fma}_f{16,32} v_mul_legacy_f32 v_mad_f{16,32} v_{add,mul}_f64_e64 v_fma_f64
    v_{mad,fma}_legacy_f16 v_{rcp,rsq,sqrt,exp,log,sin,cos,floor,fract,minmax,maxmin}_f32 v_{rcp,sqrt}_f16
    v_cvt_f32_{i32,u32,f16}"""
)
_WITHOUT_OMOD = expand(
    "v_fma_mix_f32 v_fma_mixlo_f16 v_interp_{p10,p2}_{,f16_,rtz_f16_}f32_inreg",
)
# The product of an interpolation reads lane 2 of the quad, active or not.
LIKE_INTERP_P2 = "quad_perm:[2,2,2,2] fi"


def call(opcode: str) -> str:
    return f"{opcode} {', '.join(('%a', '%b', '%c')[: len(OPCODES[opcode].operands)])}"


def result_bits(opcode: str) -> int:
    return OPCODES[opcode].results[0].bits


def _fold_clamp(opcode: str, modifiers: str = "") -> Rewrite:
    bits = result_bits(opcode)
    saturate = "v_add_f64_e64 %t, 0 clamp" if bits == 64 else f"v_med3_f{bits} 0, 1.0, %t"
    # The saturate flushes its operand and clamp does not, so the producer must leave nothing to flush.
    guards = [when("no denormal result is flushed on reading", lambda case: case.denorm(bits) != "keep_out")]
    if opcode in _MIN_MAX:
        guards.append(when("min and max flush", lambda case: case.gfx >= Gfx.GFX9 or case.denorm(bits) != "flush"))
    return rewrite(
        f"""
        %t = {call(opcode)} {modifiers}
        %r = {saturate}
        =>
        %r = {call(opcode)} {modifiers} clamp
        """,
        *guards,
    )


@rule
def order_saturate() -> Iterator[Rewrite]:
    """A median of 0, 1.0 and a value takes the order in which ACO writes a saturate."""
    usual, *others = (", ".join(operands) for operands in permutations(("0", "1.0", "%a")))
    is_free = when("no order flushes more", lambda case: case.gfx >= Gfx.GFX9 or case.denorm(32) in ("keep", "keep_in"))
    for operands in others:
        # Before GFX9 a denormal ties with 0, and the earlier operand wins.
        guards = [is_free] * (operands.index("%a") < operands.replace("1.0", "one").index("0"))
        yield rewrite(f"%r = v_med3_f32 {operands} => %r = v_med3_f32 {usual}", *guards)


@rule
def fold_clamp() -> Iterator[Rewrite]:
    """A saturate becomes the clamp bit of its producer."""
    for opcode in _PRODUCERS:
        for omod in ("", *OMODS):
            yield _fold_clamp(opcode, omod)
    for opcode in _WITHOUT_OMOD:
        yield _fold_clamp(opcode)
    for omod in OMODS:
        yield _fold_clamp("v_fma_f32", f"{omod} {LIKE_INTERP_P2}")
    yield _fold_clamp("v_fma_mixlo_f16", LIKE_INTERP_P2)


def _fold_omod(producer: str, replacement: str, bits: int) -> Iterator[Rewrite]:
    # omod does nothing where denormal results are kept, and never rescues a denormal.
    flushes = when("denormals are flushed", lambda case: case.denorm(bits) == "flush")
    multiply = "v_mul_f64_e64" if bits == 64 else f"v_mul_f{bits}"
    for omod in OMODS:
        factor = float(omod[1:])
        folded = f"=> %r = {replacement} {omod}"
        # omod turns -0 into +0, as only the legacy multiply does.
        yield rewrite(
            f"%t = {producer}; %r = {multiply} {factor}, %t {folded}", flushes, needs(Permit.SIGNED_ZERO, "%r")
        )
        if bits == 32:
            yield rewrite(f"%t = {producer}; %r = v_mul_legacy_f32 {factor}, %t {folded}", flushes)


@rule
def fold_omod() -> Iterator[Rewrite]:
    """A multiply by 2, 4 or 0.5 becomes the omod of its producer."""
    for opcode in _PRODUCERS:
        yield from _fold_omod(call(opcode), call(opcode), result_bits(opcode))


@rule
def interp_omod() -> Iterator[Rewrite]:
    """VINTERP has no omod, so an f32 interpolation that is to take one becomes an fma with DPP.

    The f16 forms would become a mix, which has none either.
    """
    yield from _fold_omod("v_interp_p2_f32_inreg %a, %b, %c", f"v_fma_f32 %a, %b, %c {LIKE_INTERP_P2}", 32)
