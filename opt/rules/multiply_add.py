"""A float multiply, absorbed by the add that reads it."""

from collections.abc import Iterator

from ir.aco.liberties import Permit
from opt.language.declaration import Rewrite, rewrite, rule
from opt.language.guards import Guard, needs, when
from opt.rules.costs import fma_is_fast, has_literal_addend, has_literal_factor
from opt.rules.signs import rounds_symmetrically

_SUMS = {
    ("add", "%t, %c"): "%a, %b, %c",
    ("sub", "%t, %c"): "%a, %b, -%c",
    ("sub", "%c, %t"): "-%a, %b, %c",
    ("add", "-%t, %c"): "-%a, %b, %c",
}


def _combined(multiply: str, suffix: str, opcode: str, *guards: Guard) -> Iterator[Rewrite]:
    for (add, sum_operands), operands in _SUMS.items():
        moves_sign = not operands.startswith("%a")
        # There is no f64 subtraction. A legacy product with a zero is +0 whatever the signs of its factors.
        if (add == "add" or "64" not in suffix) and not (moves_sign and multiply == "v_mul_legacy_f32"):
            yield rewrite(
                f"""
                %t = {multiply} %a, %b
                %r = v_{add}_{suffix} {sum_operands} ...
                =>
                %r = {opcode} {operands} ...
                """,
                *guards,
                *[rounds_symmetrically(int(suffix[1:3]))] * (moves_sign and "mad" in opcode),
            )


def _flushes(bits: int) -> Guard:
    return when("denormals are flushed", lambda case: case.denorm(bits) == "flush")


_CONTRACTS = needs(Permit.CONTRACT, "%t", "%r")


@rule(shared=True)
def mul_add_to_mad() -> Iterator[Rewrite]:
    """A multiply and an add become the unfused v_mad, which gives the same bits, so it may be precise."""
    yield from _combined("v_mul_f32", "f32", "v_mad_f32", _flushes(32))
    for opcode in ("v_mad_f16", "v_mad_legacy_f16"):
        yield from _combined("v_mul_f16", "f16", opcode, _flushes(16))


@rule(shared=True, pays=fma_is_fast)
def mul_add_to_fma() -> Iterator[Rewrite]:
    """Unless either is precise, they become v_fma."""
    for suffix, opcode in (("f32", "f32"), ("f16", "f16"), ("f16", "legacy_f16"), ("f64_e64", "f64"), ("f64", "f64")):
        yield from _combined(f"v_mul_{suffix}", suffix, f"v_fma_{opcode}", _CONTRACTS)


@rule(shared=True)
def legacy_mul_add() -> Iterator[Rewrite]:
    """The same for the multiply in which zero times anything is zero."""
    yield from _combined("v_mul_legacy_f32", "f32", "v_mad_legacy_f32", _flushes(32))
    yield from _combined("v_mul_legacy_f32", "f32", "v_fma_legacy_f32", _flushes(32), _CONTRACTS)


@rule(shared=True, pays=fma_is_fast)
def scale_add_to_fma() -> Iterator[Rewrite]:
    """A multiply by 2 or 4 is fused even if it is precise, as only an overflow can tell."""
    for factor in ("2.0", "-2.0", "4.0", "-4.0"):
        yield rewrite(
            f"%t = v_mul_f32 {factor}, %a; %r = v_add_f32 %t, %c => %r = v_fma_f32 {factor}, %a, %c",
            needs(Permit.FUSE_POWER_OF_TWO, "%t", "%r"),
            # Where only results are flushed, a denormal factor can give a product that must be.
            needs(Permit.DENORMAL, "%t", unless=lambda case: case.denorm(32) != "keep_in"),
        )


_WITH_LITERAL = [(f"v_{stem}_{t}", f"v_{stem}{{}}_{t}") for stem in ("mad", "fma") for t in ("f32", "f16")]


@rule(stage="select", pays=has_literal_addend)
def literal_addend() -> Iterator[Rewrite]:
    """A multiply-add of a literal becomes v_madak or v_fmaak."""
    for opcode, short in _WITH_LITERAL:
        yield rewrite(f"%r = {opcode} %a, %b, $k => %r = {short.format('ak')} %a, %b, $($k)")


@rule(stage="select", pays=has_literal_factor)
def literal_factor() -> Iterator[Rewrite]:
    """A multiply-add by a literal becomes v_madmk or v_fmamk."""
    for opcode, short in _WITH_LITERAL:
        yield rewrite(f"%r = {opcode} %a, $k, %c => %r = {short.format('mk')} %a, %c, $($k)")
