"""Run both sides of a pair on the same waves, and say whether they differ.

Each batch first runs as exact hardware. Waves that differ run again with all that `before` leaves open marked as loose:
a difference in a bit that is not loose refutes the pair. For any other, a behaviour of `before` is looked for that does
what `after` did. If none is found, the difference is a suspect.
"""

import math
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Literal

import numpy as np

from emu.interpreter.coarse import Coarse
from emu.interpreter.environment import Cell
from emu.interpreter.interpreter import Run
from emu.interpreter.state import Hardware
from emu.interpreter.values import format_hex
from emu.isa.machine import UnsupportedError
from emu.kernels.arrays import Array
from ir.aco.liberties import LIBERTIES
from ir.aco.program import Program
from ir.isa.questions import QUESTIONS
from ir.isa.target import Target
from verify.causes import Cause
from verify.obstacles import obstacle
from verify.results import Counterexample
from verify.testing.counterexample import describe
from verify.testing.inputs import Batch, Hint, Sample, Waves, pick
from verify.testing.outputs import Comparison
from verify.testing.shrink import Shrinker, examine
from verify.testing.sides import COPIES, Sides, changed
from verify.testing.usage import usage_of

__all__ = ["Cell", "Hint", "Trial", "compare"]

TrialVerdict = Literal["agreed", "differs", "suspect", "unsupported", "vacuous"]
_BATCH_VALUES = 1 << 18
"""A batch has so many waves that their number times that of the instructions is about this."""
_MOST_TRIPS = 1100
_PATIENCE = 8000
"""About so many instructions are spent on the few waves of a batch that loop longest."""
_SHRINKING_SECONDS = 10.0
_EFFORT_TO_LIFT = 20_000


@dataclass(frozen=True, slots=True)
class Trial:
    verdict: TrialVerdict
    detail: str = ""
    """Where a suspect difference lies, or what is not supported."""
    counterexample: Counterexample | None = None
    waves: int = 0
    """How many ran to their end on both sides."""
    lanes: int = 0
    """How many of their lanes had an output that could be compared."""
    cut_off: int = 0
    """How many other waves went round loops too often, or ran out of time."""
    coverage: float = 0.0
    """The share of the logical blocks of both sides that some wave ran."""
    liberties: tuple[str, ...] = ()
    """Those that `before` needed."""
    outputs: tuple[str, ...] = ()
    """The names of the values, exports and address spaces that were compared."""
    questions: tuple[str, ...] = ()
    """The open hardware questions that the programs touch."""
    cause: Cause | None = None
    """Of a suspect or unsupported one."""


def compare(
    before: Program,
    after: Program,
    target: Target,
    answers: Mapping[str, str],
    *,
    waves: int,
    seed: int = 0,
    deadline: float = math.inf,
    effort: float = math.inf,
    trips: int = 40,
    hints: Sequence[Hint] = (),
    fixed: Collection[str] = (),
    strict: bool = False,
    explains: bool = True,
    only_refutes: bool = False,
    coarse: bool = False,
) -> Trial:
    """Try the hints, and then so many seeded waves, or as many as can be run before the `time.monotonic` deadline.

    No batch starts once the runs have cost `effort`, as `Interpreter.work` counts it. `trips` is the first bound on
    loops.

    `strict` grants `nan-bits` only. Unless it `explains`, a trial that differs has no counterexample and one that
    agrees lists no liberties. One that `only_refutes` looks for no behaviour of `before` that matches, and so finds
    few suspects: that suits a pair which is proved. Raises InputError, with no file name, if the sides do not name
    the same outputs. The `fixed` inputs are not shrunk. A `coarse` trial looks closely only at waves that differ in
    `Coarse` arithmetic, and draws no special values.
    """
    for lazy in (True, False):
        try:
            sides = Sides(before, after, target, answers, strict, lazy)
            sides.trips = trips
            trial = _Search(sides, seed, deadline, effort, explains, only_refutes, fixed, coarse).run(waves, hints)
            break
        except UnsupportedError as error:
            if not lazy:
                detail, cause = obstacle(error)
                return Trial("unsupported", detail, cause=cause)
    if not (example := trial.counterexample):
        return trial
    hints, deadline = [hint_from(example)], min(deadline, time.monotonic() + _SHRINKING_SECONDS)

    def is_lifted(name: str, answer: str) -> bool:
        if answer == sides.machine.answer(name) or time.monotonic() > deadline:
            return False
        other = Sides(before, after, target, {**answers, name: answer}, strict, lazy)
        other.trips, other.leans = sides.trips, (0,)
        retried = _Search(other, seed, deadline, _EFFORT_TO_LIFT).run(min(waves, 256), hints)
        return retried.verdict == "agreed" and time.monotonic() < deadline

    lifting = []
    for name, answer in ((x, answer) for x in trial.questions for answer in QUESTIONS[x].answers):
        with suppress(UnsupportedError):
            lifting += [f"{name}={answer}"] * is_lifted(name, answer)
    return replace(trial, counterexample=replace(example, lifted_by=tuple(lifting)))


def hint_from(example: Counterexample) -> Hint:
    """The inputs of a counterexample, to try on another pair."""
    values: dict[str, int | list[int]] = {}
    cells = {}
    for name, given in example.inputs.items():
        if isinstance(given, str) and "[" in name:
            cells[Cell.parse(name)] = int(given, 0)
        else:
            values[name] = int(given, 0) if isinstance(given, str) else [int(x, 0) for x in given]
    return Hint(values, int(example.exec, 0), cells)


@dataclass
class _Search:
    sides: Sides
    seed: int
    deadline: float
    effort: float
    explains: bool = False
    only_refutes: bool = False
    fixed: Collection[str] = ()
    coarse: bool = False

    def __post_init__(self) -> None:
        sides = self.sides
        self.usage = usage_of(sides.before.program, *[sides.after.program] * (not self.only_refutes))
        self.waves = self.lanes = self.cut_off = 0
        self.visits = [np.zeros(len(side.flow.nodes), np.int64) for side in (sides.before, sides.after)]
        self.parents: dict[int, tuple[Batch, int]] = {}
        """For each block of `before`, a wave that ran it."""
        self.patience = max(3, _PATIENCE // sides.size)
        self.may_raise, self.has_drawn = True, False
        self.outputs: dict[str, None] = {}
        self.needed: set[str] = set()
        barriers = "the sides have different barriers, or ones that order different storage", Cause.REORDERED
        self.suspect: tuple[str, Cause] | None = barriers if sides.barriers_differ else None

    def _batch(self, count: int, number: int, hint: Hint | None = None) -> Sample:
        before = self.sides.before
        batch = Batch(before.program, before.interface.inputs, self.usage, count, self.seed << 20 | number)
        batch.given, batch.is_blank = hint.dwords if hint else {}, count == 1 and hint is not None
        batch.traits["wild"] &= not self.coarse
        if self.cut_off > self.waves:
            batch.help_loops_end()
        rare = sorted(self.parents, key=lambda node: self.visits[0][node])
        batch.inherit([self.parents[node] for node in rare[:8] if 8 * self.visits[0][node] < self.waves])
        return Sample(batch, np.arange(count))

    def _batches(self, waves: int) -> Iterator[Waves]:
        most, number = max(8, min(1024, _BATCH_VALUES // self.sides.size)), 0
        count = max(8, min(128, most // 16))
        while waves > 0:
            number, count = number + 1, min(count, most, waves)
            self.has_drawn = True
            yield self._batch(count, number)
            waves, count = waves - count, count * (2 if len(self.visits[0]) > 1 else 4)

    def _try_hint(self, hint: Hint) -> Trial | None:
        sides, lanes = self.sides, self.sides.machine.wave
        wave = hint.environment(lanes, self._batch(1, 0, hint) if hint.dwords else None)
        if (seen := examine(sides, wave)).lanes.any() and (len(sides.leans) == 1 or sides.refuted(wave)[0]):
            return self._differs(wave, None, seen)
        self.usage.compared.extend(hint.dwords.values())
        seeded = hint.environment(lanes, self._batch(8, 0, hint))
        return self._try(wave) or self._try(seeded) or (self._try(self._batch(32, 0, hint)) if hint.dwords else None)

    def _may_start_with(self, mask: int) -> bool:
        program = self.sides.before.program
        return mask == (1 << program.wave) - 1 if program.launch == "full" else mask != 0

    def run(self, waves: int, hints: Sequence[Hint]) -> Trial:
        self.sides.deadline = self.deadline
        usable = (x for x in hints if x.exec is None or self._may_start_with(x.exec % (1 << self.sides.machine.wave)))
        for found in chain(map(self._try_hint, usable), map(self._try, self._batches(waves))):
            if found:
                return found
            if time.monotonic() > self.deadline or (self.sides.work > self.effort and self.has_drawn):
                break
        if self.suspect and self.sides.doubted:
            return self._undecided("unsupported", *obstacle(changed(next(iter(self.sides.doubted.values())))))
        if self.suspect:
            return self._undecided("suspect", *self.suspect)
        if self.lanes:
            return self._trial("agreed")
        if time.monotonic() > self.deadline:
            return self._undecided(
                "suspect", "the time ran out before any test had compared an output", Cause.TIME_LIMIT
            )
        if not self.waves:
            return self._undecided("suspect", "no wave ran to its end within the limit on loops", Cause.ENDLESS_LOOP)
        if self._coverage() < 1 or (self.outputs and not self.sides.is_short):
            detail = "no input was found that reaches an output and meets its assumptions"
            return self._undecided("suspect", detail, Cause.NOT_REACHED)
        return self._trial(
            "vacuous", "no input was found that defines an output" if self.outputs else "the pair has no outputs"
        )

    def _coverage(self) -> float:
        """A block with no logical edge only leads the wave round others, and some of those can never run."""
        flows = (self.sides.before.flow, self.sides.after.flow)
        is_logical = [bool(node.logical or not index) for flow in flows for index, node in enumerate(flow.nodes)]
        return float((np.concatenate(self.visits) > 0)[is_logical].mean())

    def _undecided(self, verdict: TrialVerdict, detail: str, cause: Cause) -> Trial:
        return replace(self._trial(verdict, detail), cause=cause)

    def _trial(self, verdict: TrialVerdict, detail: str = "", example: Counterexample | None = None) -> Trial:
        return Trial(
            verdict,
            detail,
            example,
            self.waves,
            self.lanes,
            self.cut_off,
            self._coverage(),
            tuple(liberty for liberty in LIBERTIES if liberty in self.needed),
            tuple(self.outputs),
            tuple(self.sides.machine.open_questions),
        )

    def _run_plainly(self, waves: Waves) -> tuple[Run, Run]:
        """If only waves that were cut off ran some block, a few of them show whether a higher bound would help."""
        sides = self.sides
        hardware = Coarse() if self.coarse else Hardware()
        run = partial(sides.before.run, hardware=hardware, deadline=self.deadline)
        before = run(waves, trips=sides.trips, patience=self.patience)
        is_new = (self.visits[0] == 0) & ~(before.visited & ~before.cut_off).any(axis=0)
        if self.may_raise and (scores := (before.visited & is_new).sum(axis=1)).any():
            some = pick(waves, np.argsort(-scores, kind="stable")[: min(8, np.count_nonzero(scores))])
            needed = run(some, trips=_MOST_TRIPS, effort=(self.effort - sides.work) / 4).trips
            self.may_raise = needed > self.patience or needed > sides.trips
            if self.may_raise:
                self.patience, sides.trips = max(self.patience, needed), max(sides.trips, needed + needed // 4)
                before = run(waves, trips=sides.trips, patience=self.patience)
        return before, sides.run_after(waves, hardware, ~before.cut_off)

    def _try(self, waves: Waves) -> Trial | None:
        before, after = self._run_plainly(waves)
        exact = Comparison(before, after)
        self._count(waves, before, after, exact)
        endless = after.cut_off & ~before.cut_off & ~before.state.broken.any(axis=1, keepdims=True)
        if endless.any() and not self.only_refutes:
            self._note_endless(pick(waves, np.flatnonzero(endless)[:16]))
        if not (rows := exact.waves).size:
            return None
        differing = pick(waves, rows)
        if (refuted := np.flatnonzero(self.sides.refuted(differing))).size:
            plainest = refuted[np.bitwise_count(differing.exec[refuted, 0]).argmin()]
            return self._differs(pick(differing, plainest[None]), None)
        if self.only_refutes:
            return None
        unmatched, left, compared, offered = self.sides.explain(differing, self.sides.liberties)
        if self.sides.is_short and offered:
            step = max(8, min(128, _BATCH_VALUES // self.sides.size // 8))
            for some in np.array_split(hard := np.flatnonzero(left.any(axis=1)), len(hard) // step + 1):
                if some.size and not self.suspect:
                    left[some] &= self.sides.explain(pick(differing, some), self.sides.liberties, 8).suspect
            # A few waves that seem to match are tried too, as `after` may have made one choice in two ways.
            doubt = left.any(axis=1) * 2 + unmatched.any(axis=1)
            some = np.argsort(-doubt, kind="stable")[: max(4, min(16, int(left.any(axis=1).sum())))]
            tried = self.sides.explain(pick(differing, some), self.sides.liberties, COPIES).unmatched
            if found := self._try_each_choice(pick(differing, some), tried):
                return found
            left[some] &= tried
        if time.monotonic() > self.deadline:
            return None
        self.lanes += int(compared.sum())
        if left.any() and not self.suspect:
            row = int(left.any(axis=1).argmax())
            cause = Cause.APPROXIMATION if self.sides.changes_approximation else Cause.SUSPECT
            self.suspect = _suspect(exact, int(rows[row]), int(left[row].argmax())), cause
        if self.explains and not self.suspect:
            self._note_liberties(differing, offered)
        return None

    def _count(self, waves: Waves, before: Run, after: Run, exact: Comparison) -> None:
        self.waves += int(exact.counted.sum())
        self.cut_off += int((~exact.counted).sum())
        self.lanes += int((exact.compared & ~before.state.broken & ~exact.lanes.any(axis=1, keepdims=True)).sum())
        self.outputs |= dict.fromkeys(exact.outputs)
        for visits, run in zip(self.visits, (before, after), strict=True):
            visits += (run.visited & exact.counted).sum(axis=0)
        if isinstance(waves, Sample):
            # A wave that was cut off still shows the way to a block.
            scores = before.visited * (1 + exact.counted)
            self.parents |= {
                int(node): (waves.batch, int(scores[:, node].argmax())) for node in np.flatnonzero(scores.any(axis=0))
            }

    def _note_endless(self, waves: Waves) -> None:
        """Of waves that only `after` did not finish. That counts if nothing loose could have kept `before` as long."""
        if not self.suspect and self.sides.ends_for_certain(waves) and time.monotonic() < self.deadline:
            detail = f"after goes round a loop over {self.sides.endless} times in a wave that before finishes"
            self.suspect = detail, Cause.ENDLESS_LOOP

    def _try_each_choice(self, waves: Waves, lanes: Array) -> Trial | None:
        rows = np.flatnonzero(lanes.any(axis=1))[:8]
        first = lanes[rows].argmax(axis=1)
        for row in np.flatnonzero(self.sides.refuted(pick(waves, rows), first, COPIES)) if rows.size else ():
            return self._differs(pick(waves, rows[row : row + 1]), int(first[row]))
        return None

    def _note_liberties(self, waves: Waves, offered: set[str]) -> None:
        """Drop each liberty that the waves can do without, the boldest first."""
        if offered <= self.needed:
            return
        waves = pick(waves, np.arange(min(len(waves.exec), max(4, 20_000 // self.sides.size))))
        copies = 8 if self.sides.is_short else 1
        waves = pick(waves, np.arange(min(len(waves.exec), 32))) if copies > 1 else waves

        def unexplained(liberties: set[str]) -> Array:
            left = self.sides.explain(waves, liberties).suspect
            return left & self.sides.explain(waves, liberties, copies).suspect if copies > 1 and left.any() else left

        left = unexplained(self.needed)
        if not left.any():
            return
        waves, granted = pick(waves, np.flatnonzero(left.any(axis=1))), offered | self.needed
        hard = unexplained(granted)
        for liberty in (x for x in reversed(LIBERTIES) if x in offered - self.needed):
            is_spare = not (unexplained(granted - {liberty}) & ~hard).any()
            if is_spare and time.monotonic() < self.deadline:
                granted -= {liberty}
        self.needed = granted

    def _differs(self, wave: Waves, lane: int | None, seen: Comparison | None = None) -> Trial:
        if not self.explains:
            return self._trial("differs")
        self.sides.deadline = math.inf
        deadline = min(time.monotonic() + _SHRINKING_SECONDS, self.deadline)
        shrinker = Shrinker(self.sides, self.usage, seen or examine(self.sides, wave), lane, deadline, self.fixed)
        return self._trial("differs", example=describe(self.sides, *shrinker.run(), lane))


def _suspect(exact: Comparison, row: int, lane: int) -> str:
    found = next(exact.differences(row, lane), None) or next(exact.differences(row))
    old, new = ("nothing" if x is None else format_hex(x, found.width) for x in (found.before, found.after))
    return (
        f"in one wave, lane {found.lane} of output {found.output} is {old} before and {new} after; "
        "no permitted behaviour of before was found that matches, and not all could be ruled out"
    )
