"""The work of `wavecheck hunt`: which shader goes to which chip, how it is spread, and what is kept of it."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice

from ir.isa.target import Gfx, parse_target
from verify.jobs.store import Store, Stored
from verify.jobs.workers import in_parallel
from verify.radv.driver.capture import Compiler, start_compilers
from verify.radv.driver.glsl import find_glslang
from verify.radv.driver.installation import Build
from verify.radv.hunt.generate import generate
from verify.radv.hunt.tree import ShaderTree, to_glsl
from verify.radv.hunt.trial import CRASH, ERROR, ShaderTrial, Shrunk, shrunk, try_tree
from verify.settings import Settings

QUICK = Settings(timeout=2.0, time_limit=60.0, waves=512)


@dataclass(slots=True)
class Assignment:
    number: int
    tree: ShaderTree
    compiler: Compiler
    trial: ShaderTrial | None = None
    """What came of it, perhaps in an earlier run with another build of the driver."""

    @property
    def content(self) -> str:
        return f"{self.compiler.target} {self.compiler.wave}\n{to_glsl(self.tree)}"


def _try(case: Assignment, settings: Settings) -> ShaderTrial:
    return try_tree(case.tree, case.compiler, settings, case.trial)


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
    ) -> None:
        self.chips, self.settings, self.jobs, self.scheduler, self.store = chips, settings, jobs, scheduler, store
        self.devices = [compilers[0].driver.device for compilers in chips]
        self.driver_version = self.devices[0].version

    def search(self, seed: int, seconds: float, shaders: int | None) -> Iterator[tuple[Assignment, ShaderTrial]]:
        deadline = time.monotonic() + seconds
        started: deque[Assignment] = deque()

        def cases() -> Iterator[Assignment]:
            for number, (compilers, device) in enumerate(cycle(zip(self.chips, self.devices, strict=True))):
                if time.monotonic() > deadline:
                    return
                compiler = compilers[number // len(self.chips) % len(compilers)]
                started.append(Assignment(number, generate(f"{seed} {number}", device.features), compiler))
                yield started[-1]

        trials = in_parallel(
            partial(_try, settings=self.settings),
            islice(cases(), shaders),
            self.jobs,
            "hunting",
            lambda _, cause: ShaderTrial(ERROR, cause),
            scheduler=self.scheduler,
            memo=_Trials(self.store) if self.store else None,
        )
        with closing(trials):
            for trial in trials:
                yield started.popleft(), trial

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
