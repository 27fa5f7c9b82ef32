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
from verify.radv.driver.capture import Compiler
from verify.radv.driver.glsl import find_glslang
from verify.radv.hunt.generate import generate
from verify.radv.hunt.sketch import Sketch, to_glsl
from verify.radv.hunt.trial import ERROR, Shrunk, Trial, shrunk, try_sketch
from verify.settings import Settings


@dataclass(slots=True)
class Case:
    number: int
    sketch: Sketch
    compiler: Compiler
    trial: Trial | None = None
    """What came of it, perhaps in an earlier run with another build of the driver."""

    @property
    def content(self) -> str:
        return f"{self.compiler.target} {self.compiler.wave}\n{to_glsl(self.sketch)}"


def _try(case: Case, settings: Settings) -> Trial:
    return try_sketch(case.sketch, case.compiler, settings, case.trial)


def _shrink(case: Case, compilers: list[Compiler], settings: Settings) -> Shrunk | None:
    assert case.trial
    return shrunk(case.sketch, case.compiler, compilers, case.trial, settings)


@dataclass(frozen=True, slots=True)
class _Trials:
    """A shader is compiled again only if the driver has changed, and checked again only if its pair then has."""

    store: Store

    def recall(self, case: Case) -> Trial | None:
        case.trial = self.store.get(case.content, Trial)
        return case.trial if case.trial and case.trial.build == case.compiler.driver.device.build else None

    def keep(self, case: Case, trial: Trial) -> None:
        if trial.outcome != ERROR:
            self.store.put(case.content, trial)


def start_compilers(names: Sequence[str], icd: str | None) -> list[list[Compiler]]:
    """For each chip, one for each of its wave sizes. What is missing shows now, rather than in every shader."""
    find_glslang()
    chips = dict.fromkeys(Compiler(parse_target(name), 64, icd).driver.target for name in names)
    return [[Compiler(chip, wave, icd) for wave in (64, 32)[: 1 + (chip.gfx >= Gfx.GFX10)]] for chip in chips]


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

    def search(self, seed: int, seconds: float, shaders: int | None) -> Iterator[tuple[Case, Trial]]:
        deadline = time.monotonic() + seconds
        started: deque[Case] = deque()

        def cases() -> Iterator[Case]:
            for number, (compilers, device) in enumerate(cycle(zip(self.chips, self.devices, strict=True))):
                if time.monotonic() > deadline:
                    return
                compiler = compilers[number // len(self.chips) % len(compilers)]
                started.append(Case(number, generate(f"{seed} {number}", device.features), compiler))
                yield started[-1]

        trials = in_parallel(
            partial(_try, settings=self.settings),
            islice(cases(), shaders),
            self.jobs,
            "hunting",
            lambda _, cause: Trial(ERROR, cause),
            scheduler=self.scheduler,
            memo=_Trials(self.store) if self.store else None,
        )
        with closing(trials):
            for trial in trials:
                yield started.popleft(), trial

    def shrink(self, cases: list[Case]) -> Iterator[Shrunk | None]:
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
