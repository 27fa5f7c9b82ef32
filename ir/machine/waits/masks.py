"""What scalar instructions do to one lane's bit of exec and of other masks."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

from ir.aco.program import EXEC, SCC, Instruction, Operand
from ir.machine.registers import FIRST_VGPR, registers_of
from ir.machine.waits.steps import Step

EXEC_BITS = 3 << EXEC
OWN = 255
"""No register: the lane's bit of exec above a sequence, such as a reduction, that turns on lanes for its own ends."""
SPILLS = 2 * FIRST_VGPR
"""From this number on, each lane of each VGPR is a place that may hold a spilled SGPR."""

_TABLES = {"and": 0b1000, "or": 0b1110, "xor": 0b0110, "nand": 0b0111, "nor": 0b0001, "xnor": 0b1001}
_TABLES |= {"andn2": 0b0100, "orn2": 0b1101, "andn1": 0b0010, "orn1": 0b1011, "mov": 0b1100, "not": 0b0011}
"""Bit 2a + b is the result for the operands a and b."""
_GROWING = ("mov", "wqm", "or")


class Fact(NamedTuple):
    """Of one register."""

    bit: int
    half: int | None = None
    """Which half of a mask it is. All bits of a constant are alike, so it is either."""
    is_saved: bool = False
    """Whether it comes from exec. Any other mask is a condition."""
    lacks_quad: bool = False
    """Whether the other lanes of the quad are known to be off too, so that a discarded lane stays off in WQM."""


Facts = dict[int, Fact]
_CONSTANTS = {"0": Fact(0), "-1": Fact(1, is_saved=True)}


def scalar_number(operand: Operand) -> int | None:
    register = operand.temp and operand.temp.register
    return register.number if register and not register.is_vgpr else None


def copied(x: Instruction) -> tuple[int, Operand | int] | None:
    """The place that it copies a dword to, and from where."""
    if not x.opcode.startswith(("s_mov_b32", "v_readlane", "v_writelane")):
        return None
    result, is_spill = registers_of(x.writes()).bit_length() - 1, x.opcode.startswith("v_writelane")
    if x.opcode == "s_mov_b32":
        return (result, x.operands[0]) if result >= 0 else None
    vgpr = (result if is_spill else registers_of(list(x.reads())[:1]).bit_length() - 1) - FIRST_VGPR
    if not (lane := str(x.operands[1].source)).isdigit() or min(vgpr, result) < 0:
        return None
    place = SPILLS + 64 * vgpr + int(lane) % 64
    return (place, x.operands[0]) if is_spill else (result, place)


def surviving(facts: Facts, step: Step) -> Facts:
    """Those that an instruction does not overwrite."""
    if (copy := copied(step.instruction)) and copy[0] >= SPILLS:
        return {at: fact for at, fact in facts.items() if at != copy[0]}
    places = ((at, at if at < SPILLS else FIRST_VGPR + (at - SPILLS) // 64) for at in facts)
    return {at: facts[at] for at, register in places if not step.used.writes >> register & 1}


def _dword(facts: Facts, operand: Operand) -> Fact | None:
    return _CONSTANTS.get(str(operand.source)) if (number := scalar_number(operand)) is None else facts.get(number)


def _lacks_quad(facts: Facts, operand: Operand) -> bool:
    return (fact := _dword(facts, operand)) is not None and fact.lacks_quad


def _saves(facts: Facts, x: Instruction) -> bool:
    """Whether its result is exec or a saved mask, perhaps with fewer lanes or in whole quads."""
    result = x.definitions[0].temp.register if x.definitions else None
    kept = (
        y for at, y in enumerate(x.operands) if at == 0 or "xor" in x.opcode or (y.temp and y.temp.register == result)
    )
    return x.opcode[0] == "s" and any((fact := _dword(facts, y)) and fact.is_saved for y in kept)


def _exchanged(facts: Facts, step: Step) -> Iterator[Facts]:
    """Below an `s_xor_b32` on half of a saved mask. Three of them swap two SGPRs, whatever the other holds."""
    operands = step.instruction.operands
    half = next(fact.half for y in operands if (fact := _dword(facts, y)) and fact.is_saved)
    cases = [facts]
    for number in map(scalar_number, operands):
        if number is not None and number not in cases[0]:
            cases = [case | {number: Fact(bit, half)} for case in cases for bit in (0, 1)]
    for case in cases:
        a, b = (_dword(case, y) for y in operands)
        after, result = surviving(case, step), scalar_number(Operand(step.instruction.definitions[0].temp))
        if a and b and result is not None and a.half == b.half:
            after[result] = Fact(a.bit ^ b.bit, half, is_saved=True)
        yield after


class Masks:
    def __init__(self, wave: int) -> None:
        self.dwords, self._suffix = wave // 32, f"_b{wave}"

    def operation(self, x: Instruction) -> str | None:
        """Of one that makes each bit of a whole mask from the same bit, or quad, of its operands."""
        if not (x.opcode.startswith("s_") and x.opcode.endswith(self._suffix)):
            return None
        name = x.opcode[2:-4].removesuffix("_saveexec").removesuffix("_wrexec")
        return name if name in _TABLES or name in ("wqm", "cselect") else None

    def bit(self, facts: Facts, register: int | None) -> int | None:
        if register is None or not (low := facts.get(register)) or low.half == 1:
            return None
        high = facts.get(register + 1)
        return low.bit if self.dwords == 1 or (high and high.half != 0 and high.bit == low.bit) else None

    def given(self, facts: Facts, register: int | None, bit: int | None, is_saved: bool = False) -> Facts:
        if register is None or bit is None:
            return facts
        return facts | {register + half: Fact(bit, half, is_saved or register == EXEC) for half in range(self.dwords)}

    def cases(self, facts: Facts, registers: Iterable[int | None]) -> list[Facts]:
        """One for each value of those that are unknown."""
        cases = [facts]
        for register in registers:
            if register is not None and self.bit(cases[0], register) is None:
                cases = [self.given(case, register, bit) for case in cases for bit in (0, 1)]
        return cases

    def _without_quad(self, facts: Facts, register: int | None) -> Facts:
        own = () if register is None else range(register, register + self.dwords)
        return facts | {at: facts[at]._replace(lacks_quad=True) for at in own if at in facts}

    def _value(self, facts: Facts, operand: Operand) -> int | None:
        if operand.temp:
            return self.bit(facts, scalar_number(operand))
        return fact.bit if (fact := _dword(facts, operand)) else None

    def _result(self, facts: Facts, x: Instruction, name: str | None) -> int | None:
        if not name:
            return 0 if x.opcode.startswith("v_cmp") and self.bit(facts, EXEC) == 0 else None
        a, b, *_ = *(self._value(facts, operand) for operand in x.operands[:2]), None
        if name == "cselect":
            return (a if facts[SCC].bit else b) if SCC in facts else a if a == b else None
        if name == "wqm":
            return 0 if _lacks_quad(facts, x.operands[0]) else 1 if x.operands[0].temp else a or None
        rows = product(*((0, 1) if bit is None else (bit,) for bit in (a, b)))
        results = {_TABLES[name] >> 2 * first + second & 1 for first, second in rows}
        return results.pop() if len(results) == 1 else None

    def _with_own(self, facts: Facts, x: Instruction, name: str | None) -> Facts:
        """Above a write to exec."""
        is_constant = bool(x.operands) and not x.operands[0].temp
        if x.opcode[0] == "s" and (not name or (name == "or" and is_constant)):
            return {OWN: Fact(1 if self.bit(facts, EXEC) != 0 else 0)} | facts
        return facts if is_constant else {at: fact for at, fact in facts.items() if at != OWN}

    def after(self, facts: Facts, step: Step, is_tested: bool) -> Iterator[Facts]:
        """If it decides exec or a branch, each value of an unknown operand is a case, for later uses to agree with."""
        x, sets_exec = step.instruction, step.used.writes & EXEC_BITS
        name, copy = self.operation(x), copied(x)
        facts = self._with_own(facts, x, name) if sets_exec else facts
        if copy and not (name and sets_exec):
            place, source = copy
            fact = facts.get(source) if isinstance(source, int) else _dword(facts, source)
            yield surviving(facts, step) | ({place: fact} if fact else {})
            return
        cases, is_saved = [facts], "wrexec" in x.opcode or _saves(facts, x)
        if x.opcode == "s_xor_b32" and is_saved and not name:
            yield from _exchanged(facts, step)
            return
        if name == "cselect":
            cases = [facts | {SCC: Fact(bit)} for bit in (0, 1)] if sets_exec and SCC not in facts else cases
        elif name and (sets_exec or is_tested or is_saved):
            cases = self.cases(facts, map(scalar_number, x.operands[:2]))
        if name == "wqm":
            source = x.operands[0]
            cases = self.cases(facts, [scalar_number(source)])
            lacking = (case for case in cases if self._value(case, source) == 0 and not _lacks_quad(case, source))
            cases += [self._without_quad(case, scalar_number(source)) for case in lacking]
        for case in cases:
            is_subset = name in ("mov", "and", "andn2") and _lacks_quad(case, x.operands[0]) and not sets_exec
            bit, after = self._result(case, x, name), surviving(case, step)
            for at, temp in enumerate(x.writes()):
                if (register := scalar_number(Operand(temp))) != SCC and temp.reg_class.size == 4 * self.dwords:
                    is_old = at == 0 and "saveexec" in x.opcode
                    after = self.given(after, register, self.bit(case, EXEC) if is_old else bit, is_old or is_saved)
                    after = self._without_quad(after, register) if is_subset else after
            yield after

    def with_lanes(self, filled: int, step: Step) -> int:
        """The masks that have some lane below an instruction, from those above it, each by its first SGPR.

        The bit of scc says that exec has some lane if scc is set, as after the `s_cselect` of a discard.
        """
        x, written = step.instruction, step.used.writes
        after = filled & ~(written | written >> self.dwords - 1 | bool(written & EXEC_BITS) << SCC)
        if not (name := self.operation(x)):
            return after
        if name == "cselect" and written >> EXEC & 1 and scalar_number(x.operands[0]) == EXEC:
            return after | (filled >> EXEC & 1) << SCC
        numbers = ((scalar_number(y), str(y.source)) for y in x.operands[:2])
        has_lanes = any(text == "-1" if number is None else filled >> number & 1 for number, text in numbers)
        for at, temp in enumerate(x.writes()):
            is_filled = filled >> EXEC & 1 if at == 0 and "saveexec" in x.opcode else has_lanes and name in _GROWING
            if is_filled and (number := scalar_number(Operand(temp))) not in (None, SCC):
                after |= 1 << (number or 0)
        return after
