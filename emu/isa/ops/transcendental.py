"""Transcendentals: fixed where AMD documents a value, approximate elsewhere."""

from collections.abc import Callable

from emu.isa.alu import Alu
from emu.isa.semantics import implements
from emu.terms.bits import cases, select
from emu.terms.floats import approximate, fabs, flush, is_finite, is_infinite, is_nan, is_zero, layout, number, sign_of
from emu.terms.term import Term
from ir.isa.target import Gfx

Function = Callable[[Alu, Term], Term]


def _elsewhere(alu: Alu, function: str, a: Term) -> Term:
    return approximate(function, alu.opcode.name, a.width, a)


def _is_invalid(a: Term) -> Term:
    """A NaN, or below zero."""
    return is_nan(a) | (a.sign & ~is_zero(a))


def rcp(alu: Alu, a: Term) -> Term:
    special = (is_nan(a), a), (is_zero(a), a | layout(a).infinity), (is_infinite(a), sign_of(a))
    return cases(*special, otherwise=_elsewhere(alu, "rcp", a))


def rsq(alu: Alu, a: Term) -> Term:
    special = (_is_invalid(a), layout(a).generated_nan), (is_zero(a), a | layout(a).infinity), (is_infinite(a), 0)
    return cases(*special, otherwise=_elsewhere(alu, "rsq", a))


def sqrt(alu: Alu, a: Term) -> Term:
    special = (_is_invalid(a), layout(a).generated_nan), (is_zero(a) | is_infinite(a), a)
    return cases(*special, otherwise=_elsewhere(alu, "sqrt", a))


def log(alu: Alu, a: Term) -> Term:
    form = layout(a)
    special = (_is_invalid(a), form.generated_nan), (is_zero(a), form.sign | form.infinity), (is_infinite(a), a)
    return cases(*special, otherwise=_elsewhere(alu, "log", a))


def exp(alu: Alu, a: Term) -> Term:
    special = (is_nan(a), a), (is_zero(a), layout(a).one), (is_infinite(a), select(a.sign, 0, a))
    return cases(*special, otherwise=_elsewhere(alu, "exp", a))


def _wave_of_turns(alu: Alu, function: str, a: Term, at_zero: Callable[[Term], Term | int]) -> Term:
    machine = alu.machine
    if a.width == 32 and not machine.flushes_inputs(32) and machine.answer("sin_cos_denormals") == "flushed":
        a = flush(a)
    value = _elsewhere(alu, function, a)
    if not machine.since(Gfx.GFX9):
        beyond = approximate("unspecified", alu.opcode.name, a.width, value, a)
        if function == "sin" and machine.answer("sin_range") == "zero":
            beyond = a.like(0)
        value = select(fabs(a).gt(number(256.0, a.width)), beyond, value)
    return cases((~is_finite(a), layout(a).generated_nan), (is_zero(a), at_zero(a)), otherwise=value)


def sin(alu: Alu, a: Term) -> Term:
    return _wave_of_turns(alu, "sin", a, lambda zero: zero)


def cos(alu: Alu, a: Term) -> Term:
    return _wave_of_turns(alu, "cos", a, lambda zero: layout(zero).one)


def _clamped(function: Function) -> Function:
    """An infinite result becomes the largest finite one."""
    return lambda alu, a: select(is_infinite(result := function(alu, a)), result - 1, result)


def _legacy(function: Function) -> Function:
    """An infinite result becomes a zero."""
    return lambda alu, a: select(is_infinite(result := function(alu, a)), sign_of(result), result)


def _register(function: Function, always_flushing: str, by_mode: str) -> None:
    def run(alu: Alu, a: Term) -> Term:
        return alu.with_nan(alu.flushed(function(alu, a)), a)

    implements(always_flushing, approximate=True, flushing="always", omod_when_kept=True)(run)
    implements(by_mode, approximate=True)(run)


_register(rcp, "v_{,s_}rcp_f32 v_rcp_iflag_f32", "v_{,s_}rcp_f16 v_rcp_f64")
_register(rsq, "v_{,s_}rsq_f32", "v_{,s_}rsq_f16 v_rsq_f64")
_register(sqrt, "v_{,s_}sqrt_f32", "v_{,s_}sqrt_f16 v_sqrt_f64")
_register(log, "v_{,s_}log_f32 v_log_legacy_f32", "v_{,s_}log_f16")
_register(exp, "v_{,s_}exp_f32 v_exp_legacy_f32", "v_{,s_}exp_f16")
_register(sin, "", "v_sin_f{16,32}")
_register(cos, "", "v_cos_f{16,32}")
_register(_clamped(rcp), "v_rcp_clamp_f32", "v_rcp_clamp_f64")
_register(_clamped(rsq), "v_rsq_clamp_f32", "v_rsq_clamp_f64")
_register(_clamped(log), "v_log_clamp_f32", "")
_register(_legacy(rcp), "v_rcp_legacy_f32", "")
_register(_legacy(rsq), "v_rsq_legacy_f32", "")
