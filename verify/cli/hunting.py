"""What the workers of `wavecheck hunt` do, and what is kept of it."""

from dataclasses import dataclass

from verify.cli.store import Store
from verify.driver.capture import Compiler
from verify.hunt.sketch import Sketch, to_glsl
from verify.hunt.trial import ERROR, Shrunk, Trial, shrunk, try_sketch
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


def try_case(case: Case, settings: Settings) -> Trial:
    return try_sketch(case.sketch, case.compiler, settings, case.trial)


def lost(_: Case, cause: str) -> Trial:
    return Trial(ERROR, cause)


def shrink_case(case: Case, compilers: list[Compiler], settings: Settings) -> Shrunk | None:
    assert case.trial
    return shrunk(case.sketch, case.compiler, compilers, case.trial, settings)


@dataclass(frozen=True, slots=True)
class Trials:
    """A shader is compiled again only if the driver has changed, and checked again only if its pair then has."""

    store: Store

    def recall(self, case: Case) -> Trial | None:
        case.trial = self.store.get(case.content, Trial)
        return case.trial if case.trial and case.trial.build == case.compiler.driver.device.build else None

    def keep(self, case: Case, trial: Trial) -> None:
        if trial.outcome != ERROR:
            self.store.put(case.content, trial)
