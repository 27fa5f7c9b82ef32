"""The `reassociate` liberty: a factor that is a power of two moves through a multiply or a reciprocal."""

import re
from collections.abc import Iterator
from dataclasses import replace

from emu.isa.alu import Alu
from emu.isa.freedom import Freedom, Origin
from emu.terms.bits import select
from emu.terms.floats import fabs, layout, number
from emu.terms.term import Term
from ir.aco.liberties import Permit

_MULTIPLY = re.compile(r"[sv]_mul(_legacy)?_f(16|32|64)(_e64)?|nir_fmul(z|_f\d+)")
_RECIPROCAL = re.compile(r"(v_|v_s_|nir_f)rcp_f(16|32|64)")


def reassociated(alu: Alu, operands: list[Term], result: Term) -> Term:
    """`result`, or else the same instruction with a factor of its own or of an operand applied elsewhere."""
    name = alu.opcode.name
    is_multiply = bool(_MULTIPLY.fullmatch(name))
    if not (is_multiply or _RECIPROCAL.fullmatch(name)) or not alu.may(Permit.REASSOCIATE, result.width):
        return result
    exact = type(alu)(alu.machine, Freedom(), alu.instruction, alu.opcode, alu.semantics)

    def passed(factor: Term) -> Term:
        """What a factor of an operand is for the result, and the other way round."""
        return factor if is_multiply else number(1 / layout(factor).decode(factor.params[0]), factor.width)

    def with_operand(index: int, value: Term) -> Term:
        computed: Term = alu.semantics.function(exact, *operands[:index], value, *operands[index + 1 :])
        return computed

    def scaled_inside(factor: Term) -> Iterator[Term]:
        return (with_operand(i, exact.mul(passed(factor), x)) for i, x in enumerate(operands))

    scale = next(((k, x) for k, x in (operands, operands[::-1]) if _is_power_of_two(k)), None) if is_multiply else None
    others: list[tuple[Origin, Term]] = []
    for index, operand in enumerate(operands):
        origin = alu.freedom.origin(operand)
        if origin and alu.may(Permit.REASSOCIATE, result.width, origin):
            if origin.scale:
                others.append((origin, exact.mul(passed(origin.scale[0]), with_operand(index, origin.scale[1]))))
            if scale and origin.scaled_inside:
                others += ((origin, value) for value in origin.scaled_inside(scale[0]))
    rounded = result
    own = alu.origins.get(result) or Origin(alu.flags, lambda _: rounded)
    for origin, other in others:
        result = select(alu.choose(Permit.REASSOCIATE, result.width) & origin.holds, other, result)
    alu.origins[result] = replace(
        own, flags=own.flags | alu.flags & {"no-reassoc"}, scale=scale, scaled_inside=scaled_inside
    )
    return result


def _is_power_of_two(x: Term) -> bool:
    """One whose reciprocal is normal too."""
    form, size = layout(x), fabs(x).value
    return size is not None and size % form.min_normal == 0 and 0 < size < form.infinity - form.min_normal
