"""What a NIR opcode's function works with: arithmetic that belongs to no GPU, and the cases that NIR leaves open.

NIR leaves two kinds of thing open.

- What it calls undefined: poison, and what a missing `SzPreserve`, `InfPreserve` or `NaNPreserve` frees. That is any
  value that suits `before`, and garbage in `after`, so a rewrite may keep such a case but not bring one in.
- How exactly an implementation rounds, flushes and approximates. These are liberties: `before` may take any, and
  `after` computes as NIR and the mode say.

Where nothing is chosen, `before` has what the usual instruction gives, so that both have the same terms.
"""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self

from emu.isa.alu import SEES_ZERO_SIGNS, Alu
from emu.isa.freedom import ANYTHING, UNDEFINED, Freedom, Recipe
from emu.isa.machine import Machine
from emu.isa.semantics import SEMANTICS, Semantics
from emu.terms import floats
from emu.terms.bits import any_of, select
from emu.terms.floats import Rounding, flush, is_infinite, is_nan, is_zero
from emu.terms.term import FALSE, Term
from ir.aco.liberties import Permit
from ir.aco.program import Instruction
from ir.isa.opcodes import Opcode, find_opcode
from ir.isa.questions import QUESTIONS
from ir.isa.target import Gfx
from ir.nir.opcodes import decode_name

_SPECIAL_VALUES = ((Permit.ANY_FOR_NAN, is_nan), (Permit.ANY_FOR_INFINITY, is_infinite))


class _NoGpu(Machine):
    """Has the mode of a real machine, and otherwise one set of replies: those of GFX11, which has the fewest quirks."""

    __slots__ = ()

    def since(self, gfx: Gfx) -> bool:
        return gfx <= Gfx.GFX11

    def answer(self, question: str) -> str:
        return QUESTIONS[question].default

    def answer_before(self, gfx: Gfx, question: str) -> str:
        return self.answer(question)


class NirAlu(Alu):
    def __init__(
        self, machine: Machine, freedom: Freedom, instruction: Instruction, opcode: Opcode, semantics: Semantics
    ) -> None:
        neutral = _NoGpu(machine.target, machine.mode, machine.wave, machine.answers, machine.asked, machine.after)
        super().__init__(neutral, freedom, instruction, opcode, semantics)
        found = decode_name(opcode.name)
        assert found
        self.op, self.bit_size = found
        """The bit size is 1 even where the operands have been widened."""
        self.is_after = machine.after is not None
        self.has_liberties = True

    @property
    def name(self) -> str:
        return self.op.name

    @property
    def signed(self) -> bool:
        return self.op.inputs[0].kind == "i"

    @property
    def result_bits(self) -> int:
        return self.op.output.bits or self.bit_size

    def named(self, name: str) -> Self:
        """The same under a hardware opcode's name, which is how an approximate function is told from others."""
        other = copy(self)
        other.opcode = replace(self.opcode, name=name)
        return other

    def hardware(self, name: str, *operands: Any) -> Any:
        """What that opcode computes from operands that have been read."""
        other = Alu(self.machine, self.freedom, self.instruction, find_opcode(name), SEMANTICS[name])
        other.origins, other.recipes = self.origins, self.recipes
        return other.semantics.function(other, *operands)

    def _garbage(self, width: int) -> Term:
        # The interpreter's garbage is best mixed in its top bits.
        drawn = self.arbitrary(max(width, 32))
        return drawn.field(drawn.width - width, width)

    def either(self) -> Term:
        """A yes or no that NIR leaves undefined."""
        return self._garbage(1) if self.is_after else self.freedom.flag(UNDEFINED)

    def undefined(self, where: Term, value: Term) -> Term:
        """`value`, except where NIR says that there is none."""
        if where is FALSE:
            return value
        if value.width == 1:
            return value ^ where & self.either()
        anything = self._garbage(value.width) if self.is_after else self.freedom.undefined(value, varying=True)
        return select(where, anything, value)

    def or_also(self, value: Term, other: Term) -> Term:
        """`value`, in whose place an implementation may give `other`."""
        return value if self.is_after or other is value else select(self.freedom.flag(UNDEFINED), other, value)

    def _is_open_in_after(self, permit: Permit, bits: int) -> bool:
        """Only from Mesa 26 on does a missing flag make anything undefined."""
        dialect = self.machine.after
        return bool(
            dialect and dialect.fine_float_flags and permit.granted(self.flags, self.machine.mode, bits, dialect)
        )

    def _with_any_zero(self, permit: Permit, x: Term) -> Term:
        return floats.negate_if(is_zero(x) & self.either(), x) if self._is_open_in_after(permit, x.width) else x

    def read(self, x: Term) -> Term:
        value = super().read(x)
        return self._with_any_zero(Permit.ZERO_OPERAND, value) if SEES_ZERO_SIGNS.search(self.opcode.name) else value

    def round(self, bits: int, recipe: Recipe, mode: str | None = None, *, exact_when_tiny: bool = False) -> Term:
        result = super().round(bits, recipe, mode, exact_when_tiny=exact_when_tiny)
        machine = self.machine
        if exact_when_tiny or "tininess" not in machine.answers or not machine.flushes_results(bits):
            return result
        # NIR does not say when a result counts as denormal, so it admits whichever answer the hardware is given.
        kept = recipe(Rounding(mode or machine.rounding(bits)))
        early = select(floats.is_tiny(recipe(Rounding("tz"))), floats.sign_of(kept), kept)
        return self.or_also(self.or_also(result, flush(kept)), early)

    def finish(self, result: Term, operands: list[Term]) -> Term:
        return super().finish(self._with_any_zero(Permit.SIGNED_ZERO, result), operands)

    def float_operands(self, operands: Sequence[Term]) -> list[Term]:
        return [x for x, type_ in zip(operands, self.opcode.operands, strict=True) if type_.is_float]

    def or_anything(self, result: Term, operands: list[Term]) -> Term:
        return self.unless_special(result, [result, *self.float_operands(operands)])

    def unless_special(self, result: Term, values: Sequence[Term]) -> Term:
        """`result`, which is undefined where a value is a NaN or an infinity that need not be preserved."""
        is_granted: Callable[[Permit, int], bool] = self._is_open_in_after if self.is_after else self.may
        special = any_of(test(x) for permit, test in _SPECIAL_VALUES for x in values if is_granted(permit, x.width))
        if special is FALSE or self.is_after:
            return self.undefined(special, result)
        special &= self.freedom.flag(Permit.ANY_FOR_NAN.liberty, ANYTHING)
        return result ^ special if result.width == 1 else self.undefined(special, result)

    def product(self, a: Term, b: Term) -> Term:
        """One that is added within this instruction, and may be fused as another instruction's would be."""
        value = self.mul(a, b)
        return self.freedom.float_result(value, None, False, self.origins[value])
