"""What a worker of `wavecheck check` does with a pair: parse it, check it, and prepare its reports."""

import gc
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ir.aco.program import Source
from ir.errors import LocatedError
from ir.logs.sources import Unparsed
from verify import checker
from verify.jobs import faults
from verify.reports.files import bug_report
from verify.reports.page import Section, section
from verify.reports.rewrites import rewrites
from verify.results import Result
from verify.settings import Settings


@dataclass(frozen=True, slots=True)
class Checked:
    """A pair on one target. Its programs stay in the worker."""

    name: str
    found: Result | LocatedError
    bug_report: str | None = None
    section: Section | None = None
    is_stored: bool = False
    rewrites: dict[str, int] | None = None


@dataclass(frozen=True, slots=True)
class Job:
    settings: Settings
    saves: Collection[str]
    """The verdicts that need a bug report."""
    draws: bool
    counts_rewrites: bool = False

    def __call__(self, pair: Unparsed, stored: Sequence[Result] = ()) -> list[Checked]:
        """With stored results, the pair is not checked, and is parsed only if a report needs its programs."""
        try:
            if stored and not self.draws and not any(result.verdict in self.saves for result in stored):
                return [Checked(result.name, result, is_stored=True) for result in stored]
            return [checked for source in pair.read() for checked in self._check(source, stored)]
        except LocatedError as error:
            return [Checked(pair.name, error.at(pair.file))]
        except Exception as error:
            return lost(pair, faults.internal_error(error).cause)
        finally:
            # What is left of a pair is still young, so the caches need not be looked through.
            gc.collect(0)

    def _check(self, source: Source, stored: Sequence[Result]) -> Iterator[Checked]:
        targets = {target.name for target in source.targets}
        shapes = rewrites(source) if self.counts_rewrites and not stored else None
        for result in [r for r in stored if r.target in targets] or checker.check(source, self.settings):
            text = bug_report(source, result, self.settings.strict) if result.verdict in self.saves else None
            drawn = section(source, result) if self.draws else None
            yield Checked(result.name, result, text, drawn, bool(stored), shapes)


def lost(pair: Unparsed, cause: str) -> list[Checked]:
    shader = f"{pair.name}: " * (pair.name != Path(pair.file).stem)
    return [Checked(pair.name, faults.InternalError(shader + cause, pair.file))]
