"""Find a rewrite's pattern at an instruction, and ask its guards."""

from dataclasses import dataclass, field, replace
from typing import Protocol

from ir.dpp import ANY_CONTROL
from ir.liberties import Permit
from ir.mode import FloatMode
from ir.opcodes import find_opcode
from ir.program import Instruction, Operand
from ir.syntax import ANY_MODIFIERS
from ir.target import Gfx, Target
from ir.types import Type
from opt.declaration import CONSTANT_PREFIX, Pattern, Rewrite, variable_name
from opt.guards import Case, Guard, in_order

CARRIED = "~"


class Surroundings(Protocol):
    """What the matcher may know of the program around an instruction."""

    def producer(self, name: str) -> Instruction | None:
        """The instruction that defines a temporary, if it may be absorbed into the one being matched."""

    def constant(self, operand: Operand, type_: Type) -> int | None:
        """The bits of an operand that is known to be constant."""

    def is_constant(self, operand: Operand, type_: Type) -> bool: ...


@dataclass(slots=True)
class Match:
    rewrite: Rewrite
    pattern: Pattern
    root: Instruction
    operands: dict[str, Operand] = field(default_factory=dict)
    """What each variable stands for; and under `~`, the operand that `~%t` matched."""
    constants: dict[str, int | None] = field(default_factory=dict)
    producers: dict[str, Instruction] = field(default_factory=dict)
    """The instruction that defines each of the pattern's temporaries."""
    routed: Instruction | None = None
    """The one that matched `any_dpp`."""

    def case(self, target: Target, mode: FloatMode) -> Case:
        writes_all = self.routed is not None and _writes_every_lane(self.routed, target, self.pattern.before.wave)
        return Case(target, mode, self.operands, writes_all)

    def permits_needed(self, case: Case) -> list[tuple[Permit, str]] | None:
        """The permits that the guards ask of each temporary in this case, or None if no permit would do."""
        needed: list[tuple[Permit, str]] = []
        for guard in self.rewrite.guards:
            if not (guard.test(case) and self._bounds_hold(guard)):
                if guard.permit is None:
                    return None
                needed += ((guard.permit, name) for name in guard.temps)
        return needed

    def admitted(self, target: Target, mode: FloatMode) -> bool:
        needed = self.permits_needed(self.case(target, mode))
        return needed is not None and all(
            permit.granted(self.producers[name].definitions[0].flags, mode, bits)
            for permit, name in needed
            for bits in self.widths(name)
        )

    def widths(self, name: str) -> set[int]:
        """The float widths of the instruction that defines a temporary. A permit is asked of it at each."""
        opcode = find_opcode(self.producers[name].opcode)
        return {t.bits for t in (*opcode.results, *opcode.operands) if t.is_float} | (
            {16} if opcode.is_mix else set()
        ) or {32}

    def _bounds_hold(self, guard: Guard) -> bool:
        if guard.bounds is None:
            return True
        names = [variable_name(name) for name in guard.bounds]
        if not all(name in self.constants for name in names):
            return False
        low, high = (self.constants[name] for name in names)
        # Only in a proof does a constant have no value, and there the order is an assumption.
        return low is None or high is None or in_order(low, high, self.pattern.types[names[0]])


def _writes_every_lane(instruction: Instruction, target: Target, wave: int) -> bool:
    dpp = instruction.dpp
    assert dpp
    if dpp.row_mask & dpp.bank_mask != 0xF:
        return False
    if instruction.bound_ctrl or dpp.is_dpp8:
        return True
    reads_inactive = instruction.fetch_inactive and target.gfx >= Gfx.GFX10
    return reads_inactive and all(dpp.source(lane) is not None for lane in range(wave))


def find(rewrite: Rewrite, root: Instruction, wave: int, around: Surroundings) -> Match | None:
    pattern = rewrite.pattern(wave)
    match = Match(rewrite, pattern, root)
    return match if _Matcher(match, around).instruction(pattern.root, root) else None


class _Matcher:
    def __init__(self, match: Match, around: Surroundings) -> None:
        self.match = match
        self.around = around
        self.defining = {t.name: i for i in match.pattern.before.instructions() for t in i.writes()}

    def instruction(self, wanted: Instruction, found: Instruction) -> bool:
        if wanted.opcode != found.opcode or found.dual:
            return False
        if [t.reg_class for t in wanted.writes()] != [t.reg_class for t in found.writes()]:
            return False
        for temp in wanted.writes():
            if self.match.producers.setdefault(temp.name or "", found) is not found:
                return False
        expected = replace(wanted, definitions=found.definitions, operands=found.operands)
        if wanted is self.match.pattern.root and self.match.pattern.keeps_output_modifiers:
            expected = with_output_modifiers(expected, found)
        if wanted.dpp and wanted.dpp.control == ANY_CONTROL and found.dpp:
            expected, self.match.routed = with_route(expected, found), found
        if found.opcode.endswith("_inreg"):
            # wait_exp is a matter of timing.
            expected = replace(expected, fields=found.fields)
        if expected != found:
            return False
        types = find_opcode(found.opcode).operands
        crosses = bool(found.dpp) or any(word in found.opcode for word in ("lane", "interp"))
        return all(self.operand(*pair, crosses) for pair in zip(wanted.operands, found.operands, types, strict=True))

    def operand(self, wanted: Operand, found: Operand, type_: Type, crosses_lanes: bool) -> bool:
        name = wanted.name
        if found.temp and found.name is None:
            return False
        if name is None:
            # A copy of a constant holds it only in the lanes that were active.
            if crosses_lanes and found.is_vgpr:
                return False
            value = self.around.constant(found, type_)
            return _same_modifiers(wanted, found) and value is not None and value == self.around.constant(wanted, type_)
        if name not in self.defining:
            return self.variable(name, found, type_, crosses_lanes)
        if ANY_MODIFIERS in wanted.flags:
            self.match.operands[CARRIED] = found
        elif not _same_modifiers(wanted, found):
            return False
        inner, producer = self.defining[name], self.around.producer(found.name or "")
        if producer is None or not self.instruction(inner, producer):
            return False
        return (name, found.name) in zip(
            (t.name for t in inner.writes()), (t.name for t in producer.writes()), strict=True
        )

    def variable(self, name: str, found: Operand, type_: Type, crosses_lanes: bool) -> bool:
        match = self.match
        if name not in match.pattern.one_type and (found.has_modifiers or not found.temp):
            return False
        if name.startswith(CONSTANT_PREFIX):
            if found.has_modifiers or (crosses_lanes and found.is_vgpr) or not self.around.is_constant(found, type_):
                return False
            match.constants[name] = self.around.constant(found, type_)
        bound = match.operands.setdefault(name, found)
        return bound.source == found.source and _same_modifiers(bound, found)


def _same_modifiers(a: Operand, b: Operand) -> bool:
    return (a.neg, a.abs, a.half, a.swizzle, a.neg_half) == (b.neg, b.abs, b.half, b.swizzle, b.neg_half)


def with_output_modifiers(instruction: Instruction, model: Instruction) -> Instruction:
    return replace(instruction, omod=model.omod, clamp=model.clamp, opsel_hi=model.opsel_hi)


def with_route(instruction: Instruction, model: Instruction) -> Instruction:
    return replace(instruction, dpp=model.dpp, bound_ctrl=model.bound_ctrl, fetch_inactive=model.fetch_inactive)
