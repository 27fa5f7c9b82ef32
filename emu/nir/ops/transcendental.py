"""Approximate functions. They are the ones that the hardware's opcodes have, and the rest are made of those."""

from emu.isa.freedom import OTHER_APPROXIMATION
from emu.isa.ops import transcendental
from emu.isa.ops.arithmetic import legacy_factors
from emu.nir.alu import NirAlu
from emu.nir.registry import defines
from emu.terms import floats
from emu.terms.bits import select
from emu.terms.floats import Rounding, flush, fneg, is_tiny, is_zero, number
from emu.terms.term import Term, const
from ir.isa.constants import INLINE_FLOATS, INVERSE_TWO_PI

_LIFT = 24
"""A power of two that makes every f32 denormal normal."""
_UNDOING = {"rcp": _LIFT, "rsq": _LIFT // 2, "sqrt": -_LIFT // 2}


def _approximation(alu: NirAlu, function: transcendental.Function, a: Term) -> Term:
    """That of the vector unit, or else GFX12's scalar one. In f32 those flush their results in every mode."""
    value, scalar = (function(alu.named(f"{unit}_{function.__name__}_f{a.width}"), a) for unit in ("v", "v_s"))
    value = select(alu.freedom.flag(OTHER_APPROXIMATION), scalar, value)
    is_kept = a.width == 32 and not alu.machine.flushes_results(32)
    return alu.with_nan(alu.or_also(flush(value), value) if is_kept else alu.flushed(value), a)


def _keeps_single_denormals(alu: NirAlu, a: Term) -> bool:
    return a.width == 32 and not alu.machine.flushes_inputs(32)


def _lifted(alu: NirAlu, function: transcendental.Function, a: Term) -> Term:
    """The f32 functions are known only of normal numbers, so a denormal is scaled, exactly, there and back."""
    if not _keeps_single_denormals(alu, a):
        return _approximation(alu, function, a)
    is_denormal, rounding = is_tiny(a) & ~is_zero(a), Rounding(alu.machine.rounding(32))

    def scaled(x: Term, power: int) -> Term:
        return floats.fmul(select(is_denormal, number(2.0**power, 32), number(1.0, 32)), x, rounding)

    value = _approximation(alu, function, flush(scaled(a, _LIFT)))
    if function is transcendental.log:
        return select(is_denormal, floats.fadd(value, number(-_LIFT, 32), rounding), value)
    return scaled(value, _UNDOING[function.__name__])


@defines("f{rcp,rsq,sqrt}", approximate=True)
def reciprocal_or_root(alu: NirAlu, a: Term) -> Term:
    return _lifted(alu, getattr(transcendental, alu.name[1:]), a)


@defines("flog2", approximate=True)
def log(alu: NirAlu, a: Term) -> Term:
    return _lifted(alu, transcendental.log, a)


@defines("fexp2", approximate=True)
def exp(alu: NirAlu, a: Term) -> Term:
    """A denormal gives 1.0, whether it is flushed or not."""
    return _approximation(alu, transcendental.exp, flush(a) if _keeps_single_denormals(alu, a) else a)


@defines("f{sin,cos}_{normalized_2_pi,amd}", approximate=True)
def of_turns(alu: NirAlu, a: Term) -> Term:
    """Whole turns may be taken off first, as they are before GFX9. That loses the sign of a zero."""
    function = transcendental.sin if "sin" in alu.name else transcendental.cos
    unit = alu.named(f"v_{function.__name__}_f{a.width}")
    turns = select(alu.freedom.flag(OTHER_APPROXIMATION), alu.hardware(f"v_fract_f{a.width}", a), a)
    result = alu.with_nan(alu.flushed(function(unit, turns)), turns)
    return alu.or_also(result, select(is_zero(result), 0, result))


@defines("f{sin,cos}", approximate=True)
def of_radians(alu: NirAlu, a: Term) -> Term:
    return of_turns(alu, alu.mul(const(INLINE_FLOATS[INVERSE_TWO_PI][a.width], a.width), a))


@defines("fdiv", approximate=True)
def divide(alu: NirAlu, a: Term, b: Term) -> Term:
    return alu.mul(a, _lifted(alu, transcendental.rcp, b))


@defines("f{mod,rem}", approximate=True)
def remainder(alu: NirAlu, a: Term, b: Term) -> Term:
    whole = floats.round_integral(divide(alu, a, b), "ni" if alu.name == "fmod" else "tz")
    return alu.add(a, fneg(alu.product(b, whole)))


@defines("fpow", approximate=True)
def power(alu: NirAlu, a: Term, b: Term) -> Term:
    """No API defines it below zero. Mesa lowers it with either multiply, so 0 to the power of 0 is 1.0 or a NaN."""
    logarithm = log(alu, a)
    exponent = alu.or_also(alu.mul(*legacy_factors(logarithm, b)), alu.mul(logarithm, b))
    return alu.undefined(floats.less(a, a.like(0)), exp(alu, exponent))
