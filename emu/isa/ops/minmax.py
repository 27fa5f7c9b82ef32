"""min, max and med3: of floats and of integers."""

from collections.abc import Callable

from emu.isa.alu import Alu
from emu.isa.machine import Machine
from emu.isa.semantics import Flushing, elementwise, implements
from emu.terms import floats
from emu.terms.bits import cases, select
from emu.terms.floats import equal, flush, fmax, fmin, is_nan, is_zero, layout, less, median
from emu.terms.term import Term
from ir.aco.liberties import Permit
from ir.isa.opcodes import OPCODES, expand
from ir.isa.target import Gfx

Step = Callable[[Alu, Term, Term], Term]


def _flushing(machine: Machine) -> Flushing:
    """Before GFX9 the whole family hands a denormal on, whatever the mode."""
    return "mode" if machine.since(Gfx.GFX9) else "never"


def _compares_flushed(alu: Alu, bits: int, *answers: str) -> bool:
    machine = alu.machine
    return alu.flushing == "never" and machine.flushes_inputs(bits) and machine.answer("minmax_denormals") in answers


def _settled(alu: Alu, result: Term) -> Term:
    machine, bits = alu.machine, result.width
    keeps_only_inputs = machine.since(Gfx.GFX9) and not machine.flushes_inputs(bits) and machine.flushes_results(bits)
    if keeps_only_inputs and machine.answer("minmax_keep_in") == "flushed":
        result = flush(result)
    return floats.quiet(result) if machine.since(Gfx.GFX11_7) else result


def _number_wins(extreme: Callable[[Term, Term], Term]) -> Step:
    def step(alu: Alu, a: Term, b: Term) -> Term:
        machine = alu.machine
        second_nan = (machine.answer_before(Gfx.GFX10_3, "minmax_two_nans") == "usual") != machine.since(Gfx.GFX10)
        result = extreme(b, a) if second_nan else extreme(a, b)
        if _compares_flushed(alu, a.width, "flushed"):
            result = select(flush(a).eq(flush(b)), a, result)
        return _settled(alu, result)

    return step


def _nan_wins(extreme: Callable[[Term, Term], Term]) -> Step:
    def step(alu: Alu, a: Term, b: Term) -> Term:
        nans = [(is_nan(x), x) for x in (a, b)]
        if alu.machine.answer("minimum_two_nans") == "signalling":
            nans = [(is_nan(x) & (x & layout(x).quiet).eq(0), x) for x in (a, b)] + nans
        return _settled(alu, cases(*nans, otherwise=extreme(a, b)))

    return step


def _chain(names: str, *steps: Step, **traits: object) -> None:
    """Register opcodes that combine their operands from the left, one step after another."""

    @elementwise(" ".join(name for name in expand(names) if name in OPCODES), **traits)
    def chained(alu: Alu, result: Term, *others: Term) -> Term:
        for step, other in zip(steps, others, strict=True):
            result = step(alu, result, other)
        return result


def _family(prefixes: str, low: str, high: str, suffixes: str, smaller: Step, larger: Step, **traits: object) -> None:
    _chain(f"{prefixes}{low}_{suffixes}", smaller, **traits)
    _chain(f"{prefixes}{high}_{suffixes}", larger, **traits)
    _chain(f"v_{low}3_{suffixes}", smaller, smaller, **traits)
    _chain(f"v_{high}3_{suffixes}", larger, larger, **traits)
    _chain(f"v_{low}{high}_{suffixes}", smaller, larger, **traits)
    _chain(f"v_{high}{low}_{suffixes}", larger, smaller, **traits)


def _integer_min(alu: Alu, a: Term, b: Term) -> Term:
    return a.min(b, alu.signed)


def _integer_max(alu: Alu, a: Term, b: Term) -> Term:
    return a.max(b, alu.signed)


_min, _max = _number_wins(fmin), _number_wins(fmax)
_FLOATS = "{f16,f32,f64,f64_e64}"
_family("{v,s,v_pk,v_dual}_", "min", "max", _FLOATS, _min, _max, flushing=_flushing, picks_operand=True)
_family("{v,s,v_pk}_", "minimum", "maximum", _FLOATS, _nan_wins(fmin), _nan_wins(fmax), picks_operand=True)
_family("{v,v_pk}_", "min", "max", "{i,u}{16,16_e64,32}", _integer_min, _integer_max)


@implements("v_min_legacy_f32", flushing="never", picks_operand=True)
def min_legacy(alu: Alu, a: Term, b: Term) -> Term:
    return select(less(a, b), a, b)


@implements("v_max_legacy_f32", flushing="never", picks_operand=True)
def max_legacy(alu: Alu, a: Term, b: Term) -> Term:
    return select(less(b, a) | equal(a, b), a, b)


def _median_of_numbers(alu: Alu, a: Term, b: Term, c: Term) -> Term:
    middle = median(a, b, c)
    match alu.machine.answer("med3_zeros"):
        case "search":
            top = fmax(fmax(a, b), c)
            return cases((equal(top, a), fmax(b, c)), (equal(top, b), fmax(a, c)), otherwise=fmax(a, b))
        case "position":
            return cases(*((is_zero(middle) & is_zero(x), x) for x in (a, b, c)), otherwise=middle)
    return middle


@implements("v_med3_f{16,32}", flushing=_flushing, picks_operand=True)
def med3(alu: Alu, a: Term, b: Term, c: Term) -> Term:
    middle = _median_of_numbers(alu, a, b, c)
    if _compares_flushed(alu, a.width, "med3_flushed", "flushed"):
        flushed = _median_of_numbers(alu, flush(a), flush(b), flush(c))
        tied = cases((flush(a).eq(flushed), a), (flush(b).eq(flushed), b), otherwise=c)
        middle = select(alu.choose(Permit.DENORMAL, a.width), middle, tied)
    result = select(is_nan(a) | is_nan(b) | is_nan(c), _min(alu, _min(alu, a, b), c), _settled(alu, middle))
    for x, *bounds in ((a, b, c), (b, a, c), (c, a, b)):
        if {bound.value for bound in bounds} == {0, layout(a).one} and (origin := alu.freedom.origin(x)):
            alu.origins[result] = origin.through(floats.clamp)
    return result


@implements("v_med3_{i,u}{16,32}")
def integer_med3(alu: Alu, a: Term, b: Term, c: Term) -> Term:
    return _integer_max(alu, _integer_min(alu, a, b), _integer_min(alu, _integer_max(alu, a, b), c))
