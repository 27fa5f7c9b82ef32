"""Instruction selection for float min, max, mid3 and saturate."""

from collections.abc import Iterator

from ir.aco.liberties import Permit
from ir.isa.target import Gfx
from opt.language.declaration import Rewrite, rewrite, rule
from opt.language.guards import Case, needs
from opt.rules.trinary import med3_guards


def _select(source: str, opcode: str, operands: str, bits: int) -> Iterator[Rewrite]:
    def obeys_the_mode(case: Case) -> bool:
        """Before GFX9 these opcodes never flush. From then on they flush their operands, but not their result."""
        return case.denorm(bits) == "keep" or (case.gfx >= Gfx.GFX9 and case.denorm(bits) != "keep_in")

    e64 = "_e64" if bits == 64 else ""
    call = f"{opcode}_f{bits}{e64} {operands}"
    before = f"%r = {source}_f{bits} {operands} =>"
    guards = [needs(Permit.DENORMAL, "%r", unless=obeys_the_mode), *med3_guards(bits) * (opcode == "v_med3")]
    yield rewrite(f"{before} %r = {call}", *guards)
    yield rewrite(f"{before} %t = {call}; %r = v_mul_f{bits}{e64} 1.0, %t")


@rule(stage="lower")
def lower_fmin_fmax() -> Iterator[Rewrite]:
    """fmin and fmax, with a multiply by 1.0 where the opcode would not flush a denormal that must be."""
    for bits in (16, 32, 64):
        yield from _select("nir_fmin", "v_min", "%a, %b", bits)
        yield from _select("nir_fmax", "v_max", "%a, %b", bits)


@rule(stage="lower")
def lower_float_trinary() -> Iterator[Rewrite]:
    """The same for fmin3, fmax3 and fmid3, where there is a three-operand opcode."""
    for bits in (16, 32):
        for source, opcode in (("nir_fmin3", "v_min3"), ("nir_fmax3", "v_max3"), ("nir_fmid3", "v_med3")):
            yield from _select(source, opcode, "%a, %b, %c", bits)


def _saturate(bits: int) -> Iterator[Rewrite]:
    before = f"%r = nir_fsat_f{bits} %a =>"
    if bits < 64:
        flushes = needs(Permit.DENORMAL, "%r", unless=lambda case: case.denorm(bits) != "keep_in")
        yield rewrite(f"{before} %r = v_med3_f{bits} 0, 1.0, %a", flushes)
    yield rewrite(f"{before} %r = v_add_f{bits}{'_e64' if bits == 64 else ''} %a, 0 clamp")


@rule(stage="lower")
def lower_fsat() -> Iterator[Rewrite]:
    """fsat is med3(0, 1.0, x), which in this order needs no multiply even before GFX9; or else an add with clamp."""
    for bits in (16, 32, 64):
        yield from _saturate(bits)
