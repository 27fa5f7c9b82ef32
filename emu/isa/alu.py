"""What an opcode's function works with: the machine, and float arithmetic as this instruction performs it."""

import re
from collections.abc import Callable
from dataclasses import replace

from emu.isa.freedom import ANYTHING, FUSE, Freedom, Origin, Recipe
from emu.isa.machine import Machine
from emu.isa.semantics import Flushing, Semantics
from emu.terms import floats
from emu.terms.bits import any_of, cases, select
from emu.terms.floats import Rounding, fabs, flush, is_nan, is_tiny, is_zero, layout, sign_of
from emu.terms.term import FALSE, Term, const
from ir.aco.liberties import Permit
from ir.aco.program import Instruction
from ir.isa.opcodes import Opcode
from ir.isa.target import Gfx

SEES_ZERO_SIGNS = re.compile(r"_(f?(rcp|rsq|div_)|cube|fpow|f2bf|f2e[45])")
"""Elsewhere the sign of a zero operand shows only in the sign of a zero result."""


class Alu:
    """One execution of one instruction. In `before`, the arithmetic here includes the liberties that it is granted."""

    def __init__(
        self, machine: Machine, freedom: Freedom, instruction: Instruction, opcode: Opcode, semantics: Semantics
    ) -> None:
        self.machine = machine
        self.freedom = freedom
        self.instruction = instruction
        self.opcode = opcode
        self.semantics = semantics
        self.flags = instruction.definitions[0].flags if instruction.definitions else frozenset()
        self.flushing: Flushing = semantics.flushing(machine) if callable(semantics.flushing) else semantics.flushing
        self.has_liberties = bool(opcode.results[0].bits)
        """The hardware's compares have none."""
        self.exec: Term
        self.arbitrary: Callable[[int], Term]
        """New garbage of that width."""
        self.origins: dict[Term, Origin] = {}
        """How each result so far could be contracted."""
        self.recipes: dict[Term, Recipe] = {}
        """How each result so far was rounded."""
        self._floats_read: list[Term] = []

    @property
    def signed(self) -> bool:
        """Whether its first operand is a signed integer."""
        return self.opcode.operands[0].kind == "i"

    @property
    def result_bits(self) -> int:
        return self.opcode.results[0].bits

    def may(self, permit: Permit, bits: int, *others: Origin) -> bool:
        """Whether this instruction, and any whose results it would absorb, have the permit."""
        flags = self.flags.union(*(other.flags for other in others))
        return self.freedom.grants(permit, flags, self.machine.mode, bits)

    def choose(self, permit: Permit, bits: int, purpose: str = "") -> Term:
        """Whether a lane makes use of a permit."""
        return self.freedom.flag(permit.liberty, purpose) if self.may(permit, bits) else FALSE

    def omod_acts(self, bits: int) -> bool:
        if not self.instruction.omod:
            return False
        if self.machine.flushes_results(bits) or self.machine.since(Gfx.GFX12):
            return True
        when_kept = self.semantics.omod_when_kept
        return when_kept(self.machine) if callable(when_kept) else when_kept

    def read(self, x: Term) -> Term:
        """A float operand after the input flush."""
        by_mode = self.machine.flushes_inputs(x.width)
        flushes = self.flushing == "always" or (by_mode and self.flushing == "mode")
        value, other = (flush(x), x) if flushes else (x, flush(x))
        if by_mode and self.has_liberties:
            value = select(self.choose(Permit.DENORMAL, x.width), other, value)
        if SEES_ZERO_SIGNS.search(self.opcode.name):
            value = floats.negate_if(self.choose(Permit.ZERO_OPERAND, x.width) & is_zero(value), value)
        self.freedom.alias(value, x)
        self._floats_read.append(value)
        return value

    def flushed(self, x: Term) -> Term:
        """A result that needed no rounding, after the result flush."""
        return self.round(x.width, lambda rounding: flush(x) if rounding.flush else x, "ne", exact_when_tiny=True)

    def round(self, bits: int, recipe: Recipe, mode: str | None = None, *, exact_when_tiny: bool = False) -> Term:
        """Round and flush as the mode says. `exact_when_tiny`: no tiny result is ever rounded, as in a sum."""
        keep = Rounding(mode or self.machine.rounding(bits))
        by_mode = self.machine.flushes_results(bits)
        if not (by_mode or self.flushing == "always" or self.omod_acts(bits)):
            return recipe(keep)
        match "after_rounding" if exact_when_tiny else self.machine.answer_before(Gfx.GFX11, "tininess"):
            case "after_rounding":
                result = recipe(replace(keep, flush=True))
            case "after_ieee":
                result = flush(recipe(keep))
            case _:
                result = flush(select(is_tiny(recipe(Rounding("tz"))), sign_of(recipe(keep)), recipe(keep)))
        if by_mode and self.may(Permit.DENORMAL, bits):
            return select(self.choose(Permit.DENORMAL, bits), recipe(keep), result)
        return result

    def with_nan(self, result: Term, *operands: Term, fused: bool = False) -> Term:
        """`result`, with the NaN that arithmetic on these operands returns."""
        choice = self.machine.answer_before(Gfx.GFX10_3, "nan_choice") if len(operands) > 1 else "first"
        if choice.startswith("last") or choice == "generated":
            operands, fused = () if choice == "generated" else operands[::-1], False
        result = floats.nan_from(result, *operands, fused=fused)
        return floats.quiet(result) if choice.endswith("quieted") or self.machine.since(Gfx.GFX11_7) else result

    def _finish(self, value: Term, recipe: Recipe, factors: tuple[Term, Term] | None = None) -> Term:
        self.recipes[value] = recipe
        self.origins[value] = Origin(self.flags, recipe, factors)
        return value

    def _factors(self, a: Term, b: Term) -> tuple[Term, Term]:
        if not self.may(Permit.ZERO_PRODUCT, a.width):
            return a, b
        vanishes = self.choose(Permit.ZERO_PRODUCT, a.width) & (is_zero(a) | is_zero(b))
        return select(vanishes, sign_of(a), a), select(vanishes, sign_of(b), b)

    def _fuses(self, permit: Permit, origin: Origin) -> Term:
        """Whether a lane absorbs the instruction that gave it a value."""
        return self.freedom.flag(permit.liberty, FUSE) & origin.holds

    def _or_fused(self, a: Term, b: Term, unfused: Recipe) -> Recipe:
        """a + b as `unfused` computes it, or else fused with a multiply that gave either."""
        fusions = []
        for product, addend in ((a, b), (b, a)):
            origin = self.freedom.origin(product)
            if origin and origin.factors:
                if self.may(Permit.CONTRACT, a.width, origin):
                    fusions.append((self._fuses(Permit.CONTRACT, origin), *origin.factors, addend))
                if self.may(Permit.FUSE_POWER_OF_TWO, a.width, origin):
                    exact = _is_large_power_of_two(origin.factors[0]) | _is_large_power_of_two(origin.factors[1])
                    # Such a product is zero only if a factor is, unless it was flushed on the way here.
                    exact &= ~is_zero(product) | is_zero(origin.factors[0]) | is_zero(origin.factors[1])
                    fusions.append((self._fuses(Permit.FUSE_POWER_OF_TWO, origin) & exact, *origin.factors, addend))
        if not fusions:
            return unfused
        return lambda r: cases(*((f[0], floats.fma(*f[1:], r)) for f in fusions), otherwise=unfused(r))

    def add(self, a: Term, b: Term) -> Term:
        mode = "ne" if self.opcode.name.endswith("_rtne") else None

        def unfused(rounding: Rounding) -> Term:
            return floats.fadd(a, b, rounding)

        recipe = self._or_fused(a, b, unfused)
        # A fused sum can be tiny and inexact, which only another answer than the default tells apart.
        is_exact = recipe is unfused or "tininess" not in self.machine.answers
        return self._finish(self.with_nan(self.round(a.width, recipe, mode, exact_when_tiny=is_exact), a, b), recipe)

    def mul(self, a: Term, b: Term, mode: str | None = None) -> Term:
        x, y = self._factors(a, b)

        def recipe(rounding: Rounding) -> Term:
            return floats.fmul(x, y, rounding)

        result = self._finish(self.with_nan(self.round(a.width, recipe, mode), a, b), recipe, (x, y))
        if (other := floats.beside_unit(a, b)) is not None and (origin := self.freedom.origin(other)):
            self.origins[result] = origin if origin.factors else replace(origin, factors=(x, y))
        return result

    def pass_product_on(self, result: Term, a: Term, b: Term) -> Term:
        """`result`, a legacy a * b. If that is a product times 1 or -1, a reader may contract with the product."""
        other = floats.beside_unit(a, b)
        if other is not None and (origin := self.freedom.origin(other)) and origin.factors:
            # A legacy multiply drops the sign of a zero, which fusing would bring back.
            nonzero = ~is_zero(origin.factors[0]) & ~is_zero(origin.factors[1])
            self.origins[result] = replace(origin, holds=origin.holds & nonzero)
        return result

    def _multiply_add(self, a: Term, b: Term, c: Term, fused: bool) -> Recipe:
        """a * b + c, before its last rounding. If not `fused`, the product is rounded first."""
        x, y = self._factors(a, b)
        other_way = self.choose(Permit.CONTRACT, a.width, "split" if fused else FUSE)
        if fused and other_way is FALSE:
            return lambda rounding: floats.fma(x, y, c, rounding)
        product = self.round(a.width, lambda rounding: floats.fmul(x, y, rounding))
        fuses = ~other_way if fused else other_way
        return lambda rounding: select(fuses, floats.fma(x, y, c, rounding), floats.fadd(product, c, rounding))

    def fma(self, a: Term, b: Term, c: Term, fused: bool = True, mode: str | None = None) -> Term:
        """a * b + c at the width of the instruction's result, which may be narrower than the operands."""
        recipe = self._multiply_add(a, b, c, fused)
        if (addend := floats.beside_unit(a, b)) is not None:
            recipe = self._or_fused(addend, c, recipe)
        bits = self.result_bits
        if bits == a.width:
            result = self.with_nan(self.round(bits, recipe, mode), a, b, c, fused=True)
            is_product = fused and c.value == layout(c).sign
            return self._finish(result, recipe, (a, b) if is_product else None)
        if self.machine.answer("mixlo_rounding" if fused else "mad_mixlo_rounding") == "twice":
            # A pseudo opcode fixes only the f16 rounding; VINTERP's rtz fixes both.
            wide = self.round(a.width, recipe, None if self.opcode.is_mix else mode)
        else:
            wide = recipe(_first_of_two(mode or self.machine.rounding(bits)))
        return self._narrow(wide, self.with_nan(wide, a, b, c, fused=True), bits, mode)

    def convert(self, x: Term, bits: int, mode: str | None = None) -> Term:
        if bits > x.width:
            return self.with_nan(floats.widen(x, bits), floats.moved_nan(x, bits))
        value = x
        origin = self.freedom.origin(x) if bits == 16 else None
        if origin and self.may(Permit.CONTRACT, bits, origin):
            unrounded = origin.recipe(_first_of_two(mode or self.machine.rounding(bits)))
            value = select(self._fuses(Permit.CONTRACT, origin), unrounded, x)
        return self._narrow(value, x, bits, mode)

    def _narrow(self, value: Term, nan: Term, bits: int, mode: str | None) -> Term:
        def recipe(rounding: Rounding) -> Term:
            return floats.convert(value, bits, rounding)

        if bits != 16 or self.opcode.results[0].count == 2 or self.machine.since(Gfx.GFX8):
            rounded = self.round(bits, recipe, mode)
        else:
            # GFX6 and GFX7 have no f16 fields in MODE.
            rounded = recipe(Rounding(mode or self.machine.rounding(32)))
        result = floats.nan_from(rounded, floats.moved_nan(nan, bits))
        self.recipes[result] = recipe
        return result

    def finish(self, result: Term, operands: list[Term]) -> Term:
        """A float result after omod and clamp, as its readers will find it."""
        bits, origin = result.width, self.origins.get(result)
        if self.semantics.picks_operand and self.may(Permit.NAN_IN_MINMAX, bits):
            unordered = is_nan(operands[0]) | is_nan(operands[1]) | is_nan(operands[-1])
            result = cases(
                *((self.choose(Permit.NAN_IN_MINMAX, bits) & unordered, x) for x in operands), otherwise=result
            )
        if self.semantics.picks_operand and self.may(Permit.DENORMAL, bits) and self.machine.flushes_results(bits):
            result = select(self.choose(Permit.DENORMAL, bits), flush(result), result)
        result = self.or_anything(result, operands)
        if self.opcode.results[0].count == 1 and self.omod_acts(bits):
            result, origin = self._omod(result), None
        if self.instruction.clamp and not self._ignores_clamp():
            result, origin = floats.clamp(result), origin and origin.through(floats.clamp)
        name = self.instruction.definitions[0].temp.name
        return self.freedom.float_result(result, name, self.may(Permit.SIGNED_ZERO, bits), origin)

    def or_anything(self, result: Term, operands: list[Term]) -> Term:
        """A result is undefined where it or an operand is a NaN or an infinity that need not be preserved."""
        values = [result, *(x for x in operands if x in self._floats_read)]
        tests = ((Permit.ANY_FOR_NAN, is_nan), (Permit.ANY_FOR_INFINITY, floats.is_infinite))
        granted = [(permit, test) for permit, test in tests if self.may(permit, result.width)]
        if not granted:
            return result
        is_open = self.choose(granted[0][0], result.width, ANYTHING)
        is_special = any_of(test(x) for _, test in granted for x in values)
        return select(is_open & is_special, self.freedom.undefined(result, varying=is_open.varying), result)

    def _ignores_clamp(self) -> bool:
        name = self.opcode.name
        return "dot2" in name or ("pkrtz" in name and self.machine.answer("pkrtz_modifiers") == "ignored")

    def _omod(self, result: Term) -> Term:
        def answer(question: str) -> str:
            machine = self.machine
            return machine.answer(question) if self.instruction.sdwa else machine.answer_before(Gfx.GFX10, question)

        power = self.instruction.omod
        rounding = Rounding(self.machine.rounding(result.width), flush=True)
        if answer("omod_order") == "before_rounding" and (recipe := self.recipes.get(result)):
            scaled = recipe(replace(rounding, scale=const(power, 32)))
            vanishes = is_zero(recipe(Rounding("odd")))
        else:
            scaled = floats.fmul(floats.number(2.0**power, result.width), result, rounding)
            vanishes = is_tiny(result)
        if answer("omod_underflow") == "plus_zero":
            vanishes = vanishes | is_zero(scaled)
        return floats.nan_from(select(vanishes, 0, scaled), result)


def _first_of_two(mode: str) -> Rounding:
    """A rounding to f32 after which rounding to f16 in `mode` gives what one rounding would."""
    return Rounding("odd" if mode == "ne" else mode)


def _is_large_power_of_two(x: Term) -> Term:
    form = layout(x)
    return (x & form.min_normal - 1).eq(0) & fabs(x).ge(form.one) & fabs(x).lt(form.infinity)
