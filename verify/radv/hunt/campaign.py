"""The work of `wavecheck hunt`: which shader goes to which chip, how it is spread, and what is kept of it."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import count, islice

from ir.aco.program import Span
from ir.isa.target import Gfx, parse_target
from verify.jobs.store import Store, Stored
from verify.jobs.workers import in_parallel
from verify.radv.driver.capture import Compiler, start_compilers
from verify.radv.driver.glsl import find_glslang
from verify.radv.driver.installation import Build
from verify.radv.hunt.generate import Aim, generate
from verify.radv.hunt.steering import Steering
from verify.radv.hunt.tree import ShaderTree, to_glsl
from verify.radv.hunt.trial import CRASH, ERROR, ShaderTrial, Shrunk, shrunk, try_tree
from verify.settings import Settings

QUICK = Settings(timeout=2.0, time_limit=60.0, waves=512)
ROUND = 256
"""Shaders are steered by the rounds before theirs, and so do not depend on the number of workers."""


@dataclass(slots=True)
class Assignment:
    number: int
    tree: ShaderTree
    compiler: Compiler
    spans: tuple[Span, ...] = ("ir",)
    trial: ShaderTrial | None = None
    """What came of it, perhaps in an earlier run with another build of the driver."""

    @property
    def content(self) -> str:
        return f"{self.compiler.target} {self.compiler.wave} {self.spans}\n{to_glsl(self.tree)}"


def _try(case: Assignment, settings: Settings) -> ShaderTrial:
    return try_tree(case.tree, case.compiler, settings, case.trial, case.spans)


def _shrink(case: Assignment, compilers: list[Compiler], settings: Settings) -> Shrunk | None:
    assert case.trial
    return shrunk(case.tree, case.compiler, compilers, case.trial, settings)


@dataclass(frozen=True, slots=True)
class _Trials:
    """A shader is compiled again only if the driver has changed, and checked again only if its pair then has."""

    store: Store

    def recall(self, case: Assignment) -> ShaderTrial | None:
        case.trial = self.store.get(case.content, ShaderTrial)
        return case.trial if case.trial and case.trial.build == case.compiler.driver.device.build else None

    def keep(self, case: Assignment, trial: ShaderTrial) -> None:
        """A crash is found again by one compile, and may have come from the state of the machine."""
        if trial.outcome not in (ERROR, CRASH) and not trial.is_cut_short:
            self.store.put(case.content, trial)


def compilers_by_chip(names: Sequence[str], build: Build) -> list[list[Compiler]]:
    """For each chip, one for each of its wave sizes."""
    find_glslang()
    started = start_compilers(map(parse_target, names), partial(Compiler, wave=64, build=build))
    chips = [compiler.driver.target for compiler in started]
    return [[Compiler(chip, wave, build) for wave in (64, 32)[: 1 + (chip.gfx >= Gfx.GFX10)]] for chip in chips]


class Hunt:
    def __init__(
        self,
        chips: list[list[Compiler]],
        settings: Settings,
        jobs: int | None,
        scheduler: str | None,
        store: Store | None,
        spans: Sequence[Span] = ("ir",),
    ) -> None:
        self.spans, self.steering = tuple(spans), Steering()
        self.chips, self.settings, self.jobs, self.scheduler, self.store = chips, settings, jobs, scheduler, store
        self.devices = [compilers[0].driver.device for compilers in chips]
        self.driver_version = self.devices[0].version

    def search(self, seed: int, seconds: float, shaders: int | None) -> Iterator[tuple[Assignment, ShaderTrial]]:
        deadline, numbers = time.monotonic() + seconds, islice(count(), shaders)
        while time.monotonic() < deadline and (batch := list(islice(numbers, ROUND))):
            yield from self._round(seed, batch, deadline)

    def _round(self, seed: int, numbers: list[int], deadline: float) -> Iterator[tuple[Assignment, ShaderTrial]]:
        aim, started = (
            Aim(self.spans != ("ir",), self.steering.next_round()),
            deque[tuple[Assignment, frozenset[str]]](),
        )

        def cases() -> Iterator[Assignment]:
            for number in numbers:
                if time.monotonic() > deadline:
                    return
                turn, chip = divmod(number, len(self.chips))
                tree, ingredients = generate(f"{seed} {number}", self.devices[chip].features, aim)
                case = Assignment(number, tree, self.chips[chip][turn % len(self.chips[chip])], self.spans)
                started.append((case, ingredients))
                yield case

        trials = in_parallel(
            partial(_try, settings=self.settings),
            cases(),
            self.jobs,
            "hunting",
            lambda _, cause: ShaderTrial(ERROR, cause),
            scheduler=self.scheduler,
            memo=_Trials(self.store) if self.store else None,
        )
        with closing(trials):
            for trial in trials:
                case, ingredients = started.popleft()
                self.steering.record(ingredients, trial.features)
                yield case, trial

    def shrink(self, cases: list[Assignment]) -> Iterator[Shrunk | None]:
        """None where the worker died."""
        builds = [(device.name, device.build) for device in self.devices]
        return in_parallel(
            partial(_shrink, compilers=[compilers[0] for compilers in self.chips], settings=self.settings),
            cases,
            self.jobs,
            "shrinking",
            lambda *_: None,
            scheduler=self.scheduler,
            memo=Stored(self.store, Shrunk, lambda case: f"shrunk {builds} {case.content}") if self.store else None,
        )
