"""Interpolation, cube maps and lighting."""

import re

from emu.isa.alu import Alu
from emu.isa.machine import UnsupportedError
from emu.isa.ops.arithmetic import legacy_factors
from emu.isa.semantics import implements
from emu.terms import floats
from emu.terms.bits import cases, select
from emu.terms.floats import Rounding, equal, fabs, flush, fneg, is_nan, is_zero, less, negate_if, number
from emu.terms.term import Term, variable


def _single(x: Term) -> Term:
    return x if x.width == 32 else floats.nan_from(floats.widen(x, 32), floats.moved_nan(x, 32))


@implements("v_interp_p10_{,f16_,rtz_f16_}f32_inreg", lanes=(lambda lane: lane & ~3 | 1, None, lambda lane: lane & ~3))
@implements("v_interp_p2_{,f16_,rtz_f16_}f32_inreg", lanes=(lambda lane: lane & ~3 | 2,))
def interpolate_in_registers(alu: Alu, a: Term, b: Term, c: Term) -> Term:
    return alu.fma(_single(a), b, _single(c), mode="tz" if "_rtz_" in alu.opcode.name else None)


def _attribute(alu: Alu, parameter: str) -> Term:
    """A parameter in LDS. Nothing in a program writes these, so each is an input, such as `attr0.x.p10`."""
    fields = alu.instruction.fields
    name = next((field for field in fields if field.startswith("attr")), None)
    if name is None:
        raise UnsupportedError(f"{alu.opcode.name} without an attribute")
    dword = variable(f"{name}.{parameter}", 32, True)
    return dword.split(16)["high" in fields] if alu.opcode.name.endswith("f16") else dword


def _from_lds(alu: Alu, slope: str, weight: Term, base: Term, m0: Term) -> Term:
    """How these round is not documented, so each rounding mode has a function of its own.

    m0 is an argument since it says whose parameters are meant.
    """
    unit, mode = re.sub(r"_hi|_legacy", "", alu.opcode.name), alu.machine.rounding(alu.result_bits)
    unit += f"_{mode}" * (mode != "ne")
    return floats.approximate("interpolate", unit, alu.result_bits, _attribute(alu, slope), weight, base, m0)


@implements("v_interp_p1_f32 v_interp_p1ll_f16", approximate=True)
def interpolate_first(alu: Alu, i: Term, m0: Term) -> Term:
    return _from_lds(alu, "p10", i, _attribute(alu, "p0"), m0)


@implements("v_interp_p1lv_f16", approximate=True)
def interpolate_first_from_vgpr(alu: Alu, i: Term, m0: Term, base: Term) -> Term:
    return _from_lds(alu, "p10", i, base, m0)


@implements("v_interp_p2_f32 v_interp_p2_{,hi_,legacy_}f16", approximate=True)
def interpolate_second(alu: Alu, j: Term, m0: Term, partial: Term) -> Term:
    return _from_lds(alu, "p20", j, partial, m0)


@implements("v_interp_mov_f32", approximate=True)
def move_parameter(alu: Alu, which: Term, m0: Term) -> Term:
    if which.value not in (0, 1, 2):
        raise UnsupportedError("v_interp_mov_f32 of anything but parameter 0, 1 or 2")
    parameter = _attribute(alu, ("p10", "p20", "p0")[which.value])
    return floats.approximate("unspecified", alu.opcode.name, 32, parameter, m0)


def _by_major_axis(x: Term, y: Term, z: Term, along_x: Term, along_y: Term, along_z: Term) -> Term:
    """z wins a tie, then y. The comparison flushes in every mode, though the results do not."""

    def at_least(a: Term, b: Term) -> Term:
        a, b = fabs(flush(a)), fabs(flush(b))
        return less(b, a) | equal(a, b)

    return cases((at_least(z, x) & at_least(z, y), along_z), (at_least(y, x), along_y), otherwise=along_x)


def _is_negative(x: Term) -> Term:
    return less(flush(x), x.like(0))


_cube = {"flushing": "never", "omod_when_kept": True}


@implements("v_cubeid_f32", **_cube)
def cube_face(alu: Alu, x: Term, y: Term, z: Term) -> Term:
    faces = (select(_is_negative(v), number(2 * i + 1, 32), number(2 * i, 32)) for i, v in enumerate((x, y, z)))
    return _by_major_axis(x, y, z, *faces)


@implements("v_cubesc_f32", **_cube)
def cube_s(alu: Alu, x: Term, y: Term, z: Term) -> Term:
    s = _by_major_axis(x, y, z, negate_if(_is_negative(x), fneg(z)), x, negate_if(_is_negative(z), x))
    return alu.with_nan(s, s)


@implements("v_cubetc_f32", **_cube)
def cube_t(alu: Alu, x: Term, y: Term, z: Term) -> Term:
    t = _by_major_axis(x, y, z, fneg(y), negate_if(_is_negative(y), z), fneg(y))
    return alu.with_nan(t, t)


@implements("v_cubema_f32", **_cube)
def cube_major(alu: Alu, x: Term, y: Term, z: Term) -> Term:
    major, mode = flush(_by_major_axis(x, y, z, x, y, z)), alu.machine.rounding(32)
    doubled = floats.fmul(number(2.0, 32), major, Rounding(mode))
    return alu.with_nan(doubled if mode == "ni" else select(is_zero(major), 0, doubled), major)


@implements("v_mullit_f32")
def multiply_for_lighting(alu: Alu, a: Term, b: Term, c: Term) -> Term:
    lowest = b.like(0xFF7FFFFF)
    unlit = is_nan(b) | b.ge(lowest) | ~less(c.like(0), c)
    return select(unlit, lowest, alu.mul(*legacy_factors(a, b)))
