"""A verdict for every case of a pair, from as few checks as will do."""

import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

from emu.isa.machine import Machine, Query
from ir.aco.program import Source
from ir.isa.target import Target
from verify.kernel.fragments import Pair
from verify.results import Verdict
from verify.rules.preconditions.space import FLAGS, Point, Space
from verify.rules.verdicts import HOLDS, verdict_of
from verify.settings import Settings

Flags = frozenset[str]
_FLAG_SETS = [frozenset(chosen) for size in range(len(FLAGS) + 1) for chosen in combinations(FLAGS, size)]
_LAST_TIMEOUT = 0.5


class Oracle:
    def __init__(self, space: Space, settings: Settings, deadline: float = math.inf) -> None:
        """After the deadline, what is not known already is `unknown`."""
        self.space, self.settings, self.deadline = space, settings, deadline
        self.checks = 0
        self._patience = settings.timeout
        self._known: dict[Any, dict[tuple[Query, ...], dict[tuple[Any, ...], Verdict]]] = {}
        self._frontier: list[Flags] = [_FLAG_SETS[-1], _FLAG_SETS[0]]
        self._inferred: dict[tuple[tuple[Flags, Verdict], ...], dict[Flags, Verdict]] = {}

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self.deadline

    def check(self, source: Source) -> tuple[Verdict, Machine]:
        """All cases share one timeout. Once the solver has used it up, each gets only a moment."""
        pair = Pair(source, source.targets[0], self.settings.strict)
        start, last = time.monotonic(), min(_LAST_TIMEOUT, self.settings.timeout)
        verdict = verdict_of(pair, replace(self.settings, timeout=max(self._patience, last)))
        self._patience -= max(time.monotonic() - start - last, 0)
        self.checks += 1
        return verdict, pair.machine

    def verdict(self, target: Target, point: Point, answer: Mapping[str, str] | None = None) -> Verdict:
        """Two cases are one problem if flags and answers are equal, and their machines reply alike to all else."""
        source = self.space.source
        answers = {**source.answers, **(answer or {})}
        machine = Machine(target, self.space.mode(source.before.blocks[0].mode, point), source.before.wave, answers)
        known = self._known.setdefault((*(point[flag] for flag in FLAGS), *answers.items()), {})
        for questions, verdicts in known.items():
            if verdict := verdicts.get(_replies(machine, questions)):
                return verdict
        if self.is_late:
            return Verdict.UNKNOWN
        verdict, lifted_on = self.check(replace(self.space.pair(target, point), answers=answers))
        questions = tuple(lifted_on.asked)
        known.setdefault(questions, {})[_replies(machine, questions)] = verdict
        return verdict

    def under_all_flags(self, target: Target, mode: Point) -> Iterator[tuple[Point, Verdict]]:
        """The sets of flags that decided the last mode are tried first, as they most often decide this one."""
        checked: dict[Flags, Verdict] = {}
        verdicts: dict[Flags, Verdict] = {}
        while open_sets := [flags for flags in _FLAG_SETS if flags not in verdicts]:
            hints = (flags for flags in (*self._frontier, _FLAG_SETS[-1], _FLAG_SETS[0]) if flags not in verdicts)
            flags = next(hints, None)
            flags = _most_telling(open_sets) if flags is None else flags
            checked[flags] = self.verdict(target, _with_flags(mode, flags))
            if (key := tuple(checked.items())) not in self._inferred:
                self._inferred[key] = _inferred(checked)
            verdicts = self._inferred[key]
        if len(set(checked.values())) > 1:
            self._frontier = [flags for flags in checked if not _is_implied(flags, checked)]
        return ((_with_flags(mode, flags), verdict) for flags, verdict in verdicts.items())


def _replies(machine: Machine, questions: tuple[Query, ...]) -> tuple[Any, ...]:
    return tuple(question(machine, argument) for question, argument in questions)


def _with_flags(mode: Point, flags: Flags) -> Point:
    return {**mode, **{flag: "1" if flag in flags else "0" for flag in FLAGS}}


def _most_telling(open_sets: list[Flags]) -> Flags:
    return max(open_sets, key=lambda f: min(sum(g <= f for g in open_sets), sum(g >= f for g in open_sets)))


def _is_implied(flags: Flags, checked: Mapping[Flags, Verdict]) -> bool:
    return flags in _inferred({other: verdict for other, verdict in checked.items() if other != flags})


def _inferred(checked: Mapping[Flags, Verdict]) -> dict[Flags, Verdict]:
    """What holds, holds with fewer flags too, and what is refuted is refuted with more.

    A set that lies between two undecided ones is left undecided.
    """
    verdicts = {}
    for flags in _FLAG_SETS:
        stricter = [verdict for other, verdict in checked.items() if other >= flags]
        laxer = [verdict for other, verdict in checked.items() if other <= flags]
        if Verdict.REFUTED in laxer:
            verdicts[flags] = Verdict.REFUTED
        elif holding := [verdict for verdict in HOLDS if verdict in stricter]:
            verdicts[flags] = holding[0]
        elif between := [v for v in stricter if v in laxer and v != Verdict.REFUTED]:
            verdicts[flags] = between[0]
    return verdicts
