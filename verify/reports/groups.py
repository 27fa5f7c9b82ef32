"""What a hunt has found, by cause: the counts, the example files and the report."""

import re
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from rich.text import Text

from verify.radv.hunt.campaign import Assignment, Hunt
from verify.radv.hunt.shrink import size
from verify.radv.hunt.tree import to_glsl
from verify.radv.hunt.trial import CRASH, DECIDED, FINDINGS, ShaderTrial, Shrunk
from verify.reports import status, terminal
from verify.reports.files import make_folder, write_whole
from verify.reports.text import counted, labelled, shell_command
from verify.results import Verdict


@dataclass(slots=True)
class Group:
    """The shaders that had one outcome for one cause."""

    outcome: str
    cause: str
    stem: Path | None
    """Of its files, if any are written."""
    smallest: Assignment
    shaders: int = 0
    example: Shrunk | None = None

    @property
    def _example(self) -> Shrunk:
        assert self.example
        return self.example

    @property
    def stage(self) -> str:
        return self._example.stage

    @property
    def glsl(self) -> str:
        return self._example.glsl

    @property
    def targets(self) -> tuple[str, ...]:
        return self._example.fails_on

    def save(self, example: Shrunk) -> None:
        trial, self.example = example.trial, example
        if not self.stem:
            return
        heading = terminal.printable(f"{self.outcome} on {example.fails_on[0]}: {self.cause}")
        kind = ".crash" if self.outcome == CRASH else ".aco" if trial.span == "ir" else ".log"
        texts = {
            ".comp": "",
            ".frag": "",
            f".{example.stage}": example.glsl.replace("\n", f"\n// {heading}\n", 1),
            kind: trial.pair and f"# {heading}\n{trial.pair}",
            ".min.aco": trial.excerpt and f"# {heading}\n{trial.excerpt}",
        }
        for suffix, text in texts.items():
            with status.writing():
                if text:
                    write_whole(f"{self.stem}{suffix}", text)
                else:
                    Path(f"{self.stem}{suffix}").unlink(missing_ok=True)

    def to_json(self) -> dict[str, object]:
        return {
            "outcome": self.outcome,
            "cause": self.cause,
            "shaders": self.shaders,
            "targets": list(self.targets),
            "lifted_by": list(self._example.trial.lifted_by),
            "files": sorted(map(str, self.stem.parent.glob(f"{self.stem.name}.*"))) if self.stem else [],
        }

    def lines(self) -> Iterator[Text]:
        style = "bold red" if self.outcome in FINDINGS else "bold yellow"
        yield Text.assemble((f"{self.outcome:<8} ", style), self.cause, (f"  {counted(self.shaders, 'shader')}", "dim"))
        yield labelled("example", f"{self.stem}.{self.stage} on {', '.join(self.targets)}")
        if self.outcome == Verdict.REFUTED and self.stem:
            pair = f"{self.stem}{'.aco' if self._example.trial.span == 'ir' else '.log'}"
            command = ["wavecheck", "export", "--report", pair, "--shader", f"{self.stem}.{self.stage}"]
            yield labelled("report", shell_command(command))
        if lifted_by := self._example.trial.lifted_by:
            yield labelled("unless", " or ".join(lifted_by))


class Hunted:
    """With a folder, each group's files are written as it is found, so that a run that is stopped leaves them."""

    def __init__(self, driver: str, seed: int, out: Path | None = None) -> None:
        self.driver, self.seed, self.out = driver, seed, out
        self.start, self.seconds = time.monotonic(), 0.0
        self.outcomes: Counter[str] = Counter()
        self.features: set[str] = set()
        self.groups: dict[tuple[str, str], Group] = {}

    def add(self, case: Assignment, trial: ShaderTrial) -> None:
        self.outcomes[trial.outcome] += 1
        self.features.update(trial.features)
        self.seconds = time.monotonic() - self.start
        if trial.outcome == Verdict.PROVED:
            return
        case.trial, key = trial, (trial.outcome, trial.cause)
        if key not in self.groups:
            self.groups[key] = Group(*key, self._stem(trial), case)
            if trial.outcome in FINDINGS and self.out:
                status.note_failure()
                terminal.show(f"shader {case.number}: {trial.outcome}: {trial.cause}", stderr=True)
        group = self.groups[key]
        group.shaders += 1
        if group.shaders == 1 or size(case.tree) < size(group.smallest.tree):
            group.smallest = case
            group.save(Shrunk(to_glsl(case.tree), case.tree.stage, trial, (case.compiler.driver.target.name,)))

    def shrink(self, run: Hunt) -> None:
        groups = self.findings
        for example, group in zip(run.shrink([group.smallest for group in groups]), groups, strict=True):
            if example:
                group.save(example)

    def _stem(self, trial: ShaderTrial) -> Path | None:
        if not self.out:
            return None
        folder = self.out if trial.outcome in FINDINGS else self.out / "unproved"
        with status.writing():
            make_folder(str(folder))
        name = "-".join(re.findall(r"\w+", f"{trial.outcome} {trial.cause}", re.ASCII))[:100]
        taken = {group.stem for group in self.groups.values()}
        return next(stem for n in count(1) if (stem := folder / f"{name}{f'-{n}' * (n > 1)}") not in taken)

    @property
    def findings(self) -> list[Group]:
        return [group for group in self.groups.values() if group.outcome in FINDINGS]

    @property
    def decided(self) -> int:
        return sum(self.outcomes[outcome] for outcome in DECIDED)

    @property
    def shaders(self) -> int:
        return self.outcomes.total()

    @property
    def _worst_last(self) -> list[Group]:
        return sorted(self.groups.values(), key=lambda group: (group.outcome in FINDINGS, group.shaders))

    def to_json(self) -> dict[str, object]:
        totals = {"driver": self.driver, "seed": self.seed, "shaders": self.shaders, "seconds": round(self.seconds, 3)}
        totals["features"] = len(self.features)
        return totals | {"outcomes": self.outcomes, "groups": [group.to_json() for group in self._worst_last[::-1]]}

    def report(self, as_json: bool) -> None:
        """The text has the findings last, where they stay on the screen."""
        if as_json:
            terminal.emit(self.to_json())
            return
        groups, total = self._worst_last, self.shaders
        outcomes = ", ".join(f"{number:,} {outcome}" for outcome, number in self.outcomes.most_common())
        undecided = (total - self.decided) / (total or 1)
        terminal.show(
            *(line for group in groups for line in group.lines()),
            f"{self.driver}, {counted(total, 'shader')} in {self.seconds:.0f} s: {outcomes or 'none finished'}; "
            f"{len(self.features):,} opcodes and rewrites seen; "
            f"{undecided:.1%} undecided; {counted(len(self.findings), 'group')} of findings",
        )
