"""`wavecheck hunt`."""

import os
import re
import sys
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import count, cycle, islice
from pathlib import Path

import click
from rich.text import Text

from ir.target import Gfx, parse_target
from verify.cli import common
from verify.cli.capture import icd_option
from verify.cli.hunting import Case, Trials, lost, shrink_case, try_case
from verify.cli.report import counted, labelled
from verify.cli.reports.files import claim, make_folder, write_whole
from verify.cli.store import Stored, open_store
from verify.cli.workers import in_parallel
from verify.driver.capture import Compiler
from verify.driver.glsl import find_glslang
from verify.hunt.generate import generate
from verify.hunt.shrink import size
from verify.hunt.sketch import to_glsl
from verify.hunt.trial import CRASH, DECIDED, FINDINGS, Shrunk, Trial
from verify.results import Verdict
from verify.settings import Settings

_TARGETS = ("polaris10", "vega10", "navi21", "navi31")
_SECONDS = 60.0
_WAVES = 512


@dataclass(slots=True)
class _Group:
    """The shaders that had one outcome for one cause."""

    outcome: str
    cause: str
    stem: Path
    smallest: Case
    shaders: int = 0
    example: Shrunk | None = None

    def save(self, example: Shrunk) -> None:
        trial, self.example = example.trial, example
        heading = common.printable(f"{self.outcome} on {example.fails_on[0]}: {self.cause}")
        texts = {
            ".comp": "",
            ".frag": "",
            f".{example.stage}": example.glsl.replace("\n", f"\n// {heading}\n", 1),
            ".crash" if self.outcome == CRASH else ".aco": trial.pair and f"# {heading}\n{trial.pair}",
            ".min.aco": trial.excerpt and f"# {heading}\n{trial.excerpt}",
        }
        for suffix, text in texts.items():
            if text:
                write_whole(f"{self.stem}{suffix}", text)
            else:
                Path(f"{self.stem}{suffix}").unlink(missing_ok=True)

    def to_json(self) -> dict[str, object]:
        assert self.example
        return {
            "outcome": self.outcome,
            "cause": self.cause,
            "shaders": self.shaders,
            "targets": list(self.example.fails_on),
            "lifted_by": list(self.example.trial.lifted_by),
            "files": sorted(map(str, self.stem.parent.glob(f"{self.stem.name}.*"))),
        }

    def lines(self) -> Iterator[Text]:
        assert self.example
        style = "bold red" if self.outcome in FINDINGS else "bold yellow"
        yield Text.assemble((f"{self.outcome:<8} ", style), self.cause, (f"  {counted(self.shaders, 'shader')}", "dim"))
        yield labelled("example", f"{self.stem}.{self.example.stage} on {', '.join(self.example.fails_on)}")
        if self.example.trial.lifted_by:
            yield labelled("unless", " or ".join(self.example.trial.lifted_by))


class _Tally:
    """Each group's files are written as it is found, so that a run that is stopped leaves them."""

    def __init__(self, out: Path) -> None:
        self.out = out
        self.outcomes: Counter[str] = Counter()
        self.groups: dict[tuple[str, str], _Group] = {}

    def add(self, case: Case, trial: Trial) -> None:
        self.outcomes[trial.outcome] += 1
        if trial.outcome == Verdict.PROVED:
            return
        case.trial, key = trial, (trial.outcome, trial.cause)
        if key not in self.groups:
            self.groups[key] = _Group(*key, self._stem(trial), case)
            if trial.outcome in FINDINGS:
                common.show(f"shader {case.number}: {trial.outcome}: {trial.cause}", stderr=True)
        group = self.groups[key]
        group.shaders += 1
        if group.shaders == 1 or size(case.sketch) < size(group.smallest.sketch):
            group.smallest = case
            group.save(Shrunk(to_glsl(case.sketch), case.sketch.stage, trial, (case.compiler.driver.target.name,)))

    def _stem(self, trial: Trial) -> Path:
        folder = self.out if trial.outcome in FINDINGS else self.out / "unproved"
        make_folder(str(folder))
        name = "-".join(re.findall(r"\w+", f"{trial.outcome} {trial.cause}", re.ASCII))[:100]
        taken = {group.stem for group in self.groups.values()}
        return next(stem for n in count(1) if (stem := folder / f"{name}{f'-{n}' * (n > 1)}") not in taken)

    def summary(self, seconds: float) -> str:
        total = self.outcomes.total()
        undecided = total - sum(self.outcomes[outcome] for outcome in DECIDED)
        outcomes = ", ".join(f"{number:,} {outcome}" for outcome, number in self.outcomes.most_common())
        return f"{counted(total, 'shader')} in {seconds:.0f} s: {outcomes}; {undecided / (total or 1):.1%} undecided"


def _compilers(names: Sequence[str], icd: str | None) -> list[list[Compiler]]:
    """For each chip, one for each of its wave sizes. Their drivers are started, so that what is missing shows now."""
    find_glslang()
    chips = dict.fromkeys(Compiler(parse_target(name), 64, icd).driver.target for name in names)
    return [[Compiler(chip, wave, icd) for wave in (64, 32)[: 1 + (chip.gfx >= Gfx.GFX10)]] for chip in chips]


def _cases(chips: list[list[Compiler]], seed: int, deadline: float, started: deque[Case]) -> Iterator[Case]:
    features = [compilers[0].driver.device.features for compilers in chips]
    for number, (compilers, has) in enumerate(cycle(zip(chips, features, strict=True))):
        if time.monotonic() > deadline:
            return
        compiler = compilers[number // len(chips) % len(compilers)]
        started.append(Case(number, generate(f"{seed} {number}", has), compiler))
        yield started[-1]


@click.command()
@click.option("--target", "targets", multiple=True, metavar="NAME", help=f"A chip.  [default: {', '.join(_TARGETS)}]")
@click.option("--seconds", type=click.FloatRange(0, min_open=True), help=f"How long.  [default: {_SECONDS:.0f}]")
@click.option("--shaders", type=click.IntRange(min=1), help="How many, which makes a run repeatable.")
@click.option("--out", "-o", default="findings", show_default=True, metavar="DIR", help="Write the examples here.")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="For the shaders.")
@click.option("--no-shrink", is_flag=True, help="Keep the examples as they were generated.")
@click.option("--timeout", type=float, default=2.0, show_default=True, help="Seconds a solver query.")
@click.option("--jobs", "-j", type=click.IntRange(min=1), help="Processes to use.  [default: one a core]")
@icd_option
@common.with_scale
@common.json_option
def hunt(
    targets: tuple[str, ...],
    seconds: float | None,
    shaders: int | None,
    out: str,
    seed: int,
    no_shrink: bool,
    timeout: float,
    jobs: int | None,
    icd: str | None,
    scheduler: str | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Generate shaders, compile them with RADV and check them. Findings are grouped by cause, and then shrunk.

    Exits with 1 if a shader is miscompiled, cannot be encoded or crashes the driver.

    \b
    Example:
      wavecheck hunt --seconds 600 --target navi31 --store hunt.db
    """
    with common.reporting(as_json):
        settings = Settings(timeout=timeout, waves=_WAVES)
        chips = _compilers(common.words(targets) or _TARGETS, icd and os.path.abspath(icd))
        make_folder(out)
        if store:
            claim(store, set())
    start, tally = time.monotonic(), _Tally(Path(out))
    started: deque[Case] = deque()
    cases = islice(_cases(chips, seed, start + (seconds or (float("inf") if shaders else _SECONDS)), started), shaders)
    with common.reporting(as_json), open_store(store, "hunt", settings) as kept:
        work, memo = partial(try_case, settings=settings), Trials(kept) if kept else None
        with closing(in_parallel(work, cases, jobs, "hunting", lost, scheduler=scheduler, memo=memo)) as trials:
            for trial in trials:
                tally.add(started.popleft(), trial)
        spent = time.monotonic() - start
        groups = sorted(tally.groups.values(), key=lambda group: (group.outcome in FINDINGS, group.shaders))
        findings = [group for group in groups if group.outcome in FINDINGS]
        every = [compilers[0] for compilers in chips]
        builds = [(compiler.target.name, compiler.driver.device.build) for compiler in every]
        examples = in_parallel(
            partial(shrink_case, compilers=every, settings=settings),
            [] if no_shrink else [group.smallest for group in findings],
            jobs,
            "shrinking",
            lambda *_: None,
            scheduler=scheduler,
            memo=Stored(kept, Shrunk, lambda case: f"shrunk {builds} {case.content}") if kept else None,
        )
        with closing(examples):
            for group, example in zip(findings, examples, strict=False):
                if example:
                    group.save(example)
    version = every[0].driver.device.version
    if as_json:
        totals = {"driver": version, "seed": seed, "shaders": tally.outcomes.total(), "seconds": round(spent, 3)}
        common.emit(totals | {"outcomes": tally.outcomes, "groups": [group.to_json() for group in groups[::-1]]})
    else:
        common.show(*(line for group in groups for line in group.lines()))
        common.show(f"{version}, {tally.summary(spent)}; {counted(len(findings), 'group')} of findings")
    is_decided = any(tally.outcomes[outcome] for outcome in DECIDED)
    sys.exit(common.FAILED if findings else common.OK if is_decided else common.UNDECIDED)
