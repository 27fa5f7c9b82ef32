"""Find a rewrite's pattern at an instruction, and ask its guards."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from ir.aco.dialects import Dialect
from ir.aco.liberties import FLOAT_FLAGS, Permit
from ir.aco.program import PRESERVED, SCC, Instruction, Operand, Temp
from ir.aco.syntax import ANY_MODIFIERS
from ir.isa.constants import Constant
from ir.isa.dpp import ANY_CONTROL
from ir.isa.mode import FloatMode
from ir.isa.opcodes import find_opcode
from ir.isa.target import Gfx, Target
from ir.isa.types import Type
from opt.language.constants import bits_of, fetched, has_own_inline_constants, register_bits, type_at
from opt.language.declaration import Rewrite
from opt.language.expressions import CONSTANT_PREFIX
from opt.language.guards import Case, Guard, in_order
from opt.language.modifiers import same_modifiers
from opt.language.pattern import CARRIED, CLAIMS, Pattern, variable_name
from opt.language.readers import as_stand_in, crosses_lanes, flushes_from, is_float
from opt.language.swaps import SWAPS

Needed = tuple[tuple[Permit, str], ...]
"""Permits, each with the temporary of the pattern whose instruction must have it."""
MUST_FLUSH = "must_flush_denorms"


class Surroundings(Protocol):
    """What the matcher may know of the program around an instruction."""

    def producer(self, temp: Temp) -> Instruction | None:
        """The instruction that defines a temporary, if it would compute the same where the root is."""

    def constant(self, temp: Temp) -> int | None:
        """The bits of a temporary that is a copy of a constant."""

    def is_symbolic(self, temp: Temp) -> bool:
        """Whether a proof takes this input for a constant."""


@dataclass(slots=True)
class Match:
    rewrite: Rewrite
    pattern: Pattern
    root: Instruction
    position: int | None = None
    """If the pattern ends in a stand-in: which of the root's operands that stands for."""
    operands: dict[str, Operand] = field(default_factory=dict)
    """What each variable stands for; and under `~`, the operand that `~%t` matched."""
    constants: dict[str, int | None] = field(default_factory=dict)
    """The register that a variable finds in a constant. Only in a proof is it left open."""
    producers: dict[str, Instruction] = field(default_factory=dict)
    """The instruction that defines each of the pattern's temporaries."""
    routed: Instruction | None = None
    """The one that matched `any_dpp`."""

    def fork(self) -> "Match":
        bound = (dict(self.operands), dict(self.constants), dict(self.producers))
        return Match(self.rewrite, self.pattern, self.root, self.position, *bound, self.routed)

    @property
    def values(self) -> dict[str, int | None]:
        """Each constant at the width at which the pattern first reads it."""
        types = self.pattern.types
        return {name: x and x % (1 << types[name].bits * types[name].count) for name, x in self.constants.items()}

    def case(self, target: Target, mode: FloatMode) -> Case:
        writes_all = self.routed is not None and _writes_every_lane(self.routed, target, self.pattern.before.wave)
        return Case(target, mode, self.operands, writes_all)

    def permits_needed(self, case: Case) -> Needed | None:
        """The permits that the guards ask for in this case, or None if no permit would do."""
        reader = self.pattern.reader
        if self.position is not None and reader and is_float(reader) and case.gfx < flushes_from(self.root.opcode):
            return None
        needed: list[tuple[Permit, str]] = []
        for guard in self.rewrite.guards:
            if not (guard.test(case) and self._constants_pass(guard)):
                if guard.permit is None:
                    return None
                needed += ((guard.permit, name) for name in guard.temps)
        return tuple(needed)

    def has_permits(self, needed: Needed, mode: FloatMode, dialect: Dialect) -> bool:
        return all(
            permit.granted(self.producers[name].definitions[0].flags, mode, bits, dialect)
            for permit, name in needed
            for bits in self.widths(name)
        )

    def flags(self, mode: FloatMode) -> set[str]:
        """What takes liberties from any of the matched float instructions, by Mesa's names."""
        found: set[str] = set()
        for instruction in self.producers.values():
            for bits in find_opcode(instruction.opcode).float_widths:
                flags = instruction.definitions[0].flags.union(PRESERVED if mode.preserves_special_values(bits) else ())
                found.update(name for name, flag in FLOAT_FLAGS.items() if flag in flags)
                if mode.must_flush(bits) and mode.flushes_results(bits):
                    found.add(MUST_FLUSH)
        return found

    def widths(self, name: str) -> set[int]:
        """The float widths of the instruction that defines a temporary. A permit is asked of it at each."""
        return find_opcode(self.producers[name].opcode).float_widths or {32}

    def _constants_pass(self, guard: Guard) -> bool:
        """Where a constant is left open, what the guard says of it is an assumption of the proof."""
        if guard.condition:
            return guard.condition.value(self.values) != 0
        if guard.bounds is None:
            return True
        names, values = [variable_name(name) for name in guard.bounds], self.values
        if not all(name in values and name.startswith(CONSTANT_PREFIX) for name in names):
            return False
        low, high = (values[name] for name in names)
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


def find(
    rewrite: Rewrite, root: Instruction, wave: int, around: Surroundings, position: int | None = None
) -> Iterator[Match]:
    """Every way in which the pattern matches. With `position`, its stand-in is that operand of the root."""
    pattern = rewrite.pattern(wave)
    seen: Instruction | None = root
    if pattern.reader and position is not None:
        seen = as_stand_in(root, position, pattern.reader, pattern.root)
    return (
        _Matcher(pattern, around).instruction(Match(rewrite, pattern, root, position), pattern.root, seen)
        if seen
        else iter(())
    )


def _orders(opcode: str, found: Instruction) -> list[Sequence[int]]:
    """The orders in which its operands make it an instruction with that opcode, the one that it has first."""
    orders: list[Sequence[int]] = [range(len(found.operands))] if found.opcode == opcode else []
    if not (found.dpp or found.sdwa):
        orders += [swap.order for swap in SWAPS.get(found.opcode, ()) if swap.opcode == opcode]
    return orders


@dataclass(slots=True)
class _Matcher:
    """A match that is passed in may be changed, so it is forked wherever there is a choice."""

    pattern: Pattern
    around: Surroundings

    def instruction(self, match: Match, wanted: Instruction, found: Instruction) -> Iterator[Match]:
        orders = _orders(wanted.opcode, found)
        if not (orders and self._same_shape(wanted, found)):
            return
        for definition in wanted.definitions:
            if match.producers.setdefault(definition.temp.name or "", found) is not found:
                return
        if wanted.dpp and wanted.dpp.control == ANY_CONTROL:
            match.routed = found
        for order in orders:
            yield from self._operands(match if order is orders[-1] else match.fork(), wanted, found, order, 0)

    def _same_shape(self, wanted: Instruction, found: Instruction) -> bool:
        """Whether all but the opcode and the operands is as the pattern says."""
        counts = len(wanted.definitions) == len(found.definitions) and len(wanted.operands) == len(found.operands)
        if not counts or found.dual or wanted.sdwa != found.sdwa:
            return False
        for index, (a, b) in enumerate(zip(wanted.definitions, found.definitions, strict=True)):
            if a.temp.reg_class != b.temp.reg_class or (
                b.temp.register and not a.temp.register and _truncates(found, index)
            ):
                return False
        keeps = self.pattern.keeps_output_modifiers and wanted is self.pattern.root
        if not keeps and (wanted.omod, wanted.clamp, wanted.opsel_hi) != (found.omod, found.clamp, found.opsel_hi):
            return False
        # wait_exp is a matter of timing.
        if wanted.fields != found.fields and not found.opcode.endswith("_inreg"):
            return False
        if wanted.dpp and wanted.dpp.control == ANY_CONTROL:
            return found.dpp is not None
        return (wanted.dpp, wanted.bound_ctrl, wanted.fetch_inactive) == (
            found.dpp,
            found.bound_ctrl,
            found.fetch_inactive,
        )

    def _operands(
        self, match: Match, wanted: Instruction, found: Instruction, order: Sequence[int], start: int
    ) -> Iterator[Match]:
        for index in range(start, len(order)):
            written, operand = wanted.operands[index], found.operands[order[index]]
            inner = self.pattern.defining.get(written.name)
            if inner is None:
                if not self._leaf(match, written, found, order[index], type_at(wanted, index)):
                    return
                continue
            if ANY_MODIFIERS in written.flags:
                match.operands[CARRIED] = operand
            elif not same_modifiers(written, operand):
                return
            producer = self.around.producer(operand.source) if isinstance(operand.source, Temp) else None
            if producer and _place(written, inner) == _place(operand, producer):
                for deeper in self.instruction(match, inner, producer):
                    yield from self._operands(deeper, wanted, found, order, index + 1)
            return
        yield match

    def _leaf(self, match: Match, written: Operand, found: Instruction, index: int, type_: Type) -> bool:
        operand, name = found.operands[index], written.name
        # Only its size says how much of an operand a pseudo instruction moves.
        if type_.kind == "copy" and type_at(found, index) != type_:
            return False
        if name is not None:
            return self._variable(match, name, written, found, index)
        if not isinstance(written.source, Constant):
            return written == operand
        if has_own_inline_constants(found.opcode) or type_.kind == "iu" or not type_.bits:
            return written == operand
        bits = self._constant(found, index)
        return (
            bits is not None
            and type_at(found, index) == type_
            and (not found.sdwa or (bits == bits_of(written.source, type_) and same_modifiers(written, operand)))
            and fetched(bits, operand, type_) == fetched(bits_of(written.source, type_), written, type_)
        )

    def _constant(self, found: Instruction, index: int) -> int | None:
        operand, copied = found.operands[index], None
        # A copy of a constant holds it only in the lanes that were active.
        if operand.temp and not (operand.is_vgpr and (found.dpp or crosses_lanes(found.opcode))):
            copied = self.around.constant(operand.temp)
        return register_bits(found, index, copied)

    def _variable(self, match: Match, name: str, written: Operand, found: Instruction, index: int) -> bool:
        operand, pattern = found.operands[index], self.pattern
        source, declared = operand.source, pattern.variables[name].reg_class
        if operand.has_modifiers and name not in pattern.one_type:
            return False
        if written.flags and not operand.flags & (written.flags | {"is16bit"}) & CLAIMS:
            return False
        if isinstance(source, Temp):
            held = source.reg_class
            is_bare = source.name is None and not (source.register and source.register.is_exec)
            is_misfit = (held.is_vgpr and not declared.is_vgpr) or (
                name in pattern.sized and held.size != declared.size
            )
            if is_bare or is_misfit or held.linear:
                return False
        elif not isinstance(source, Constant):
            return False
        if name.startswith(CONSTANT_PREFIX) or (isinstance(source, Constant) and name in pattern.respelt):
            if operand.has_modifiers:
                return False
            bits, is_wide = self._constant(found, index), type_at(found, index).bits > 32
            if bits is None and not (isinstance(source, Temp) and self.around.is_symbolic(source)):
                return False
            if match.constants.setdefault(name, bits) != bits or is_wide != (declared.size == 8):
                return False
        bound = match.operands.setdefault(name, operand)
        return bound is operand or (bound.source == source and same_modifiers(bound, operand))


def _place(operand: Operand, producer: Instruction) -> int:
    """Which of the producer's results the operand reads."""
    return [definition.temp.name for definition in producer.definitions].index(operand.name)


def _truncates(instruction: Instruction, index: int) -> bool:
    """Whether a result that is more than a truth is put in scc, which keeps one bit."""
    register, types = instruction.definitions[index].temp.register, find_opcode(instruction.opcode).results
    return bool(register and register.is_special(SCC)) and not (types and types[index].kind == "scc")
