"""Both sides of a pair, run on the same waves, and what their differences come to."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from emu.interpreter.environment import Environment
from emu.interpreter.interpreter import Interpreter, Run
from emu.interpreter.liberties import Chooser, Log, Undecided, Watched
from emu.interpreter.ordering import barriers
from emu.interpreter.state import Hardware
from emu.interpreter.unmodelled import Unmodelled
from emu.isa.machine import Machine, UnsupportedError
from emu.isa.semantics import SEMANTICS
from emu.kernels.arrays import Array
from ir.aco.liberties import LIBERTIES, NAN_BITS
from ir.aco.program import Program
from ir.errors import InputError
from ir.isa.constants import Constant
from ir.isa.target import Target
from verify.testing.choosers import Enumerator, Follower
from verify.testing.inputs import Waves, pick
from verify.testing.outputs import Comparison

_EXACT = Hardware()
_SHORT = 400
COPIES = 64
"""So many ways to make the choices of a lane are tried one by one."""
_WAYS_TO_FOLLOW = ((True, False), (False, False), (True, True), (False, True))


class Explanation(NamedTuple):
    """The first three are sets of lanes."""

    unmatched: Array
    """No one behaviour was found that matches in all of the lane's outputs."""
    suspect: Array
    """One of them was matched by no behaviour."""
    compared: Array
    """A behaviour matches, and some output is not loose."""
    offered: set[str]
    """The liberties that could have changed a value."""


def changed(instruction: Unmodelled) -> UnsupportedError:
    """With no model, an instruction can be compared only with the same one on the same operands."""
    return UnsupportedError(
        f"{instruction.reason}, and the sides do not use it alike", line=instruction.instruction.line
    )


def _approximate_opcodes(program: Program) -> set[str]:
    names = {part.opcode for instruction in program.instructions() for part in instruction.parts}
    return {name for name in names if name in SEMANTICS and SEMANTICS[name].approximate}


class Sides:
    """Raises UnsupportedError if either cannot be run, and InputError if they do not have the same outputs."""

    def __init__(
        self, before: Program, after: Program, target: Target, answers: Mapping[str, str], strict: bool, lazy: bool
    ) -> None:
        self.machine = machine = Machine(target, before.blocks[0].mode, before.wave, answers)
        self.before, self.after = (
            Interpreter(before, machine, after, True, lazy),
            Interpreter(after, machine, before, False, lazy),
        )
        self.liberties: Collection[str] = (NAN_BITS,) if strict else LIBERTIES
        self.trips, self.deadline = 40, np.inf
        self.size = sum(1 for program in (before, after) for _ in program.instructions())
        self.is_short = self.size <= _SHORT
        """Only then are choices tried one by one."""
        self._check_outputs()
        first, second = map(_approximate_opcodes, (before, after))
        self.is_approximate, self.changes_approximation = bool(first or second), first != second
        self.leans = (0, -1, 1) if self.is_approximate else (0,)
        """Where in its range an approximate function is put. A refutation must hold at each."""
        old, new = ({x.shape: x for x in side.unmodelled} for side in (self.before, self.after))
        self.doubted = {shape: x for shape, x in (old | new).items() if x.is_alu or (shape in old) != (shape in new)}
        """The instructions with no model whose counterpart may compute the same in another form."""
        for shape, instruction in self.doubted.items():
            if instruction.has_effect and (shape not in old or len(self.doubted) > 1 or "format" in shape):
                raise changed(instruction)
        listed = [barriers(side.flow) for side in (self.before, self.after)]
        self.barriers_differ = set(listed[0]) != set(listed[1]) or (
            Counter(listed[0]) != Counter(listed[1]) and self.before.flow.has_same_shape(self.after.flow)
        )
        unphased = self.before.unphased
        if listed[0] != listed[1]:
            unphased |= {space for pairs in listed for pair in pairs for spaces in pair for space in spaces}
        self.before.unphased = self.after.unphased = unphased

    def _check_outputs(self) -> None:
        def listed(side: Interpreter) -> dict[str, tuple[int, int]]:
            tests = ((x, side.interface.unit_tests.get(id(x), ())) for x in side.program.instructions())
            return {
                name: (x.line, 32 if isinstance(operand.source, Constant) else 8 * operand.source.reg_class.size)
                for x, operands in tests
                for name, operand in operands
            }

        old, new = listed(self.before), listed(self.after)
        same_blocks = self.before.flow.has_same_shape(self.after.flow)
        for name, (line, width) in (old | new).items():
            if (name in old) != (name in new) and not same_blocks:
                raise UnsupportedError(f"sides with different blocks, of which only one has output {name}", line=line)
            if (name in old) != (name in new):
                raise InputError(f"output {name} is missing from {'.before' if name in new else '.after'}", line=line)
            if width != old[name][1]:
                raise InputError(f"output {name} has {width} bits here and {old[name][1]} in .before", line=line)

    @property
    def work(self) -> float:
        return self.before.work + self.after.work

    @property
    def endless(self) -> int:
        """So many trips round loops are far more than `before` makes."""
        return 2 * self.trips + 240

    def run_before(self, waves: Environment, hardware: Hardware = _EXACT, trace: bool = False) -> Run:
        return self.before.run(waves, hardware, trips=self.trips, trace=trace, deadline=self.deadline)

    def run_after(
        self, waves: Environment, hardware: Hardware = _EXACT, only: Array | None = None, trace: bool = False
    ) -> Run:
        return self.after.run(waves, hardware, trips=2 * self.trips, only=only, trace=trace, deadline=self.deadline)

    def _log(self, waves: Environment) -> Log:
        return Log(len(waves.exec), self.machine.wave)

    def beyond_doubt(
        self, waves: Environment, chooser: Chooser | None = None, lean: int = 0, trace: bool = False
    ) -> Comparison:
        """The differences that remain when all that could be otherwise is loose."""
        before = Watched(doubted=self.doubted, liberties=self.liberties, chooser=chooser or Undecided(), lean=lean)
        after = Watched(doubted=self.doubted, lean=lean)
        if self.is_approximate:
            before.log, before.peer = after.peer, after.log = self._log(waves), self._log(waves)
            self.run_after(waves, replace(after, peer=None))
            after.log = None
        first = self.run_before(waves, before, trace)
        is_exact = not (self.is_approximate or self.doubted)
        return Comparison(first, self.run_after(waves, _EXACT if is_exact else after, ~first.cut_off, trace))

    def ends_for_certain(self, waves: Waves) -> bool:
        """Whether `before` ends in some wave whatever it chooses, while `after` is far from its end."""
        before = self.run_before(waves, Watched(liberties=self.liberties, chooser=Undecided()))
        is_certain = ~(before.cut_off | before.state.lost)
        after = self.after.run(waves, trips=self.endless, only=is_certain, deadline=self.deadline)
        return bool((after.cut_off & is_certain).any())

    def refuted(self, waves: Waves, lanes: Array | None = None, copies: int = 1, leans: bool = True) -> Array:
        """For each wave, whether no permitted behaviour of `before` matches.

        With `lanes`, one for each wave, the choices of that lane are tried one by one in so many copies of the wave.
        """
        count = len(waves.exec)
        found = np.ones(count, np.bool_)
        for lean in self.leans if leans else (0,):
            if not (left := np.flatnonzero(found)).size:
                break
            rows, chooser = np.repeat(left, copies), None
            if lanes is not None:
                own = np.arange(self.machine.wave)[None] == lanes[rows, None]
                chooser = Enumerator(np.arange(len(rows))[:, None] % copies, copies, own, Undecided())
            differs = self.beyond_doubt(pick(waves, rows), chooser, lean).lanes.any(axis=1)
            found[left] = differs.reshape(-1, copies).all(axis=1)
        return found

    def explain(self, waves: Waves, liberties: Collection[str], copies: int = 1) -> Explanation:
        """Look for behaviours of `before` that match: by following `after`, or choice by choice in copies of a wave."""
        count, wave = len(waves.exec), self.machine.wave
        waves = pick(waves, np.repeat(np.arange(count), copies))
        after = self.run_after(waves, Watched(log=(log := self._log(waves))))
        left, compared = np.ones((count, wave), np.bool_), np.zeros((count, wave), np.bool_)
        offered, comparison = set[str](), None
        for eager, restless in _WAYS_TO_FOLLOW[: None if copies == 1 else 1]:
            chooser: Chooser = Follower(log, eager, restless)
            if copies > 1:
                numbers = np.arange(count * copies)[:, None] % copies
                chooser = Enumerator(numbers, copies, np.ones((count * copies, wave), np.bool_), chooser)
            hardware, previous = Watched(liberties=liberties, chooser=chooser), comparison
            comparison = Comparison(self.run_before(waves, hardware), after)
            matches = ~comparison.lanes.reshape(count, copies, wave)
            compared |= left & (matches & comparison.compared.reshape(count, copies, wave)).any(axis=1)
            left, offered = left & ~matches.any(axis=1), offered | hardware.offered
            if previous:
                comparison.keep_common(previous)
            if not (offered and (left.any() if self.is_short else comparison.lanes.any())):
                break
        assert comparison
        return Explanation(left, left & comparison.lanes.reshape(count, copies, wave).all(axis=1), compared, offered)
