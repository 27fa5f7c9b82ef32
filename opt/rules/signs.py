"""neg and abs. ACO selects them as multiplies by -1.0 and 1.0, which also flush."""

from collections.abc import Iterator
from itertools import product

from ir.aco.liberties import Permit
from ir.isa.target import Gfx
from opt.language.declaration import Rewrite, family, rewrite, rule
from opt.language.guards import Case, Guard, needs, when
from opt.rules.output_modifiers import call, result_bits

MULTIPLIES = {"v_mul_f16": 16, "v_mul_f32": 32, "v_mul_f64_e64": 64, "v_mul_f64": 64}
_FLUSHING = family(
    "v_{add,sub,mul,fma,min,max}_f{16,32} v_{mad,mul_legacy,rcp,rsq,sqrt,exp,log,floor,fract}_f32 v_cvt_f32_{i,u}32"
)


def rounds_symmetrically(bits: int) -> Guard:
    return when("rounding favours neither sign", lambda case: case.rounding(bits) in ("ne", "tz"))


def reader_flushes(bits: int) -> Guard:
    return when("the reader flushes what the multiply would", lambda case: case.denorm(bits) != "keep_in")


def leaves_nothing_to_flush(opcode: str) -> Guard:
    """A multiply by 1.0 would keep every result of the opcode as it is."""

    def test(case: Case) -> bool:
        denorm = case.denorm(result_bits(opcode))
        if "_min_" in opcode or "_max_" in opcode:
            # From GFX9 they flush their operands, but never their result.
            return denorm == "keep" or (case.gfx >= Gfx.GFX9 and denorm != "keep_in")
        return denorm != "keep_out"

    return when("the producer leaves nothing to flush", test)


def keeps_denormals(bits: int, temp: str) -> Guard:
    return needs(Permit.DENORMAL, temp, unless=lambda case: case.denorm(bits) == "keep")


def _into(reader: str, multiply: str, factor: str, *guards: Guard) -> Rewrite:
    sign = "-" * factor.startswith("-")
    return rewrite(f"%t = {multiply} {factor}, %a; %r = {reader} %t => %r = {reader} {sign}%a", *guards)


@rule(shared=True)
def neg_into_user() -> Iterator[Rewrite]:
    """A multiply by -1.0 becomes the neg of a float operand."""
    for multiply, bits in MULTIPLIES.items():
        yield _into(f"any_f{bits}", multiply, "-1.0", reader_flushes(bits))


@rule(shared=True)
def abs_into_user() -> Iterator[Rewrite]:
    """A multiply by 1.0 is dropped where the reader flushes, which takes over its abs."""
    for multiply, bits in MULTIPLIES.items():
        yield _into(f"any_f{bits}", multiply, "1.0", reader_flushes(bits))


@rule(shared=True)
def sign_into_select() -> Iterator[Rewrite]:
    """The same for a reader that does not flush, such as v_cndmask_b32, if nothing has to be flushed."""
    for bits, factor in product((16, 32), ("1.0", "-1.0")):
        yield _into(f"any_b{bits}", f"v_mul_f{bits}", factor, keeps_denormals(bits, "%t"))


@rule(shared=True)
def sign_bit_to_modifier() -> Iterator[Rewrite]:
    """Flipping, clearing or setting bit 31 becomes neg and abs."""
    for logic, operand in (
        ("xor_b32 0x80000000", "-%a"),
        ("and_b32 0x7fffffff", "|%a|"),
        ("or_b32 0x80000000", "-|%a|"),
    ):
        yield rewrite(f"%t = v_{logic}, %a; %r = any_b32 %t => %r = any_b32 {operand}")


def _into_product(factor: str, use: str, operands: str) -> Iterator[Rewrite]:
    for multiply, bits in MULTIPLIES.items():
        yield rewrite(
            f"%t = {multiply} %a, %b; %r = {multiply} {factor}, {use} => %r = {multiply} {operands}",
            rounds_symmetrically(bits),
            leaves_nothing_to_flush(multiply),
        )


@rule
def neg_into_product() -> Iterator[Rewrite]:
    """A negated product is the product of a negated factor."""
    return _into_product("-1.0", "%t", "-%a, %b")


@rule
def abs_into_product() -> Iterator[Rewrite]:
    """The magnitude of a product is the product of the magnitudes."""
    yield from _into_product("1.0", "|%t|", "|%a|, |%b|")
    yield from _into_product("-1.0", "|%t|", "-|%a|, |%b|")


@rule
def drop_canonicalize() -> Iterator[Rewrite]:
    """A multiply by 1.0 is dropped after an instruction that leaves nothing to flush."""
    for opcode in _FLUSHING:
        before = f"%t = {call(opcode)}; %r = v_mul_f{result_bits(opcode)} 1.0, %t"
        yield rewrite(f"{before} => %r = {call(opcode)}", leaves_nothing_to_flush(opcode))


@rule
def mul_by_zero() -> Iterator[Rewrite]:
    """A product with zero is zero."""
    yield rewrite("%r = v_mul_legacy_f32 0, %a => v1: %r = p_parallelcopy 0")
    for bits, held in ((16, "v2b"), (32, "v1")):
        yield rewrite(
            f"%r = v_mul_f{bits} 0, %a => {held}: %r = p_parallelcopy 0",
            needs(Permit.ZERO_PRODUCT, "%r"),
            needs(Permit.SIGNED_ZERO, "%r"),
        )
