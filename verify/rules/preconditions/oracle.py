"""A verdict for every case of a pair, from as few checks as will do."""

import math
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import combinations
from typing import Any

from emu.isa.machine import Machine, Query
from ir.aco.program import Source
from ir.isa.target import Target
from verify.kernel.fragments import Pair
from verify.results import Verdict, worst
from verify.rules.preconditions.space import FLAGS, PRESERVE_FIELDS, Point, Space, with_flags
from verify.rules.verdicts import HOLDS, verdict_of
from verify.settings import Settings

Flags = frozenset[str]
FLAG_SETS = [frozenset(chosen) for size in range(len(FLAGS) + 1) for chosen in combinations(FLAGS, size)]
_SINGLE_FLAGS = [flags for flags in FLAG_SETS if len(flags) == 1]
_LAST_TIMEOUT = 0.5


class Oracle:
    def __init__(self, space: Space, settings: Settings, deadline: float = math.inf) -> None:
        """After the deadline, what is not known already is `unknown`."""
        self.space, self.settings, self.deadline = space, settings, deadline
        self.checks = 0
        self._patience = settings.timeout
        self._known: dict[Any, dict[tuple[Query, ...], dict[tuple[Any, ...], Verdict]]] = {}
        self._frontier: list[Flags] = [FLAG_SETS[-1], FLAG_SETS[0]]
        self._tables: dict[tuple[Any, ...], Mapping[Flags, Verdict]] = {}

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
        known = self._known.setdefault((*map(point.get, (*FLAGS, *PRESERVE_FIELDS)), *answers.items()), {})
        for questions, verdicts in known.items():
            if verdict := verdicts.get(_replies(machine, questions)):
                return verdict
        if self.is_late:
            return Verdict.UNKNOWN
        verdict, lifted_on = self.check(replace(self.space.pair(target, point), answers=answers))
        questions = tuple(lifted_on.asked)
        known.setdefault(questions, {})[_replies(machine, questions)] = verdict
        return verdict

    def under_all_flags(self, target: Target, mode: Point) -> Mapping[Flags, Verdict]:
        place = (target, *mode.values())
        if place not in self._tables:
            self._tables[place] = self._table(target, mode)
        return self._tables[place]

    def _table(self, target: Target, mode: Point) -> Mapping[Flags, Verdict]:
        """The sets of flags that decided the last mode are tried first, as they most often decide this one."""
        checked: dict[Flags, Verdict] = {}
        verdicts: Mapping[Flags, Verdict] = {}
        while open_sets := [flags for flags in FLAG_SETS if flags not in verdicts]:
            # Most often each flag does harm on its own, or none at all.
            harmless = frozenset().union(*(flags for flags in _SINGLE_FLAGS if verdicts.get(flags) in HOLDS))
            hints = (*self._frontier, FLAG_SETS[-1], FLAG_SETS[0], *_SINGLE_FLAGS, harmless)
            flags = next((flags for flags in hints if flags not in verdicts), None)
            flags = _most_telling(tuple(open_sets)) if flags is None else flags
            checked[flags] = self.verdict(target, with_flags(mode, flags))
            verdicts = _inferred(frozenset(checked.items()))
        if len(set(checked.values())) > 1:
            self._frontier = [flags for flags in checked if not _is_implied(flags, checked)]
        return verdicts


def _replies(machine: Machine, questions: tuple[Query, ...]) -> tuple[Any, ...]:
    return tuple(question(machine, argument) for question, argument in questions)


@lru_cache(1024)
def _most_telling(open_sets: tuple[Flags, ...]) -> Flags:
    return max(open_sets, key=lambda f: min(sum(g <= f for g in open_sets), sum(g >= f for g in open_sets)))


def _is_implied(flags: Flags, checked: Mapping[Flags, Verdict]) -> bool:
    return flags in _inferred(frozenset(item for item in checked.items() if item[0] != flags))


@lru_cache(1024)
def _inferred(checked: frozenset[tuple[Flags, Verdict]]) -> Mapping[Flags, Verdict]:
    """What holds, holds with fewer flags too, and what is refuted is refuted with more.

    A set that lies between two undecided ones is left undecided.
    """
    verdicts = {}
    for flags in FLAG_SETS:
        stricter = [verdict for other, verdict in checked if other >= flags]
        laxer = [verdict for other, verdict in checked if other <= flags]
        if Verdict.REFUTED in laxer:
            verdicts[flags] = Verdict.REFUTED
        elif holding := [verdict for verdict in HOLDS if verdict in stricter]:
            verdicts[flags] = holding[0]
        elif between := [v for v in stricter if v in laxer and v != Verdict.REFUTED]:
            verdicts[flags] = worst(between)
    return verdicts
