"""What a hunt has found, by cause: the counts, the example files and the report."""

import re
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from rich.text import Text

from verify.radv.hunt.campaign import Assignment
from verify.radv.hunt.shrink import size
from verify.radv.hunt.tree import to_glsl
from verify.radv.hunt.trial import CRASH, DECIDED, FINDINGS, ShaderTrial, Shrunk
from verify.reports import status, terminal
from verify.reports.files import make_folder, write_whole
from verify.reports.text import counted, labelled
from verify.results import Verdict


@dataclass(slots=True)
class Group:
    """The shaders that had one outcome for one cause."""

    outcome: str
    cause: str
    stem: Path
    smallest: Assignment
    shaders: int = 0
    example: Shrunk | None = None

    def save(self, example: Shrunk) -> None:
        trial, self.example = example.trial, example
        heading = terminal.printable(f"{self.outcome} on {example.fails_on[0]}: {self.cause}")
        texts = {
            ".comp": "",
            ".frag": "",
            f".{example.stage}": example.glsl.replace("\n", f"\n// {heading}\n", 1),
            ".crash" if self.outcome == CRASH else ".aco": trial.pair and f"# {heading}\n{trial.pair}",
            ".min.aco": trial.excerpt and f"# {heading}\n{trial.excerpt}",
        }
        for suffix, text in texts.items():
            with status.writing():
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


class Tally:
    """Each group's files are written as it is found, so that a run that is stopped leaves them."""

    def __init__(self, out: Path) -> None:
        self.out = out
        self.start, self.seconds = time.monotonic(), 0.0
        self.outcomes: Counter[str] = Counter()
        self.groups: dict[tuple[str, str], Group] = {}

    def add(self, case: Assignment, trial: ShaderTrial) -> None:
        self.outcomes[trial.outcome] += 1
        self.seconds = time.monotonic() - self.start
        if trial.outcome == Verdict.PROVED:
            return
        case.trial, key = trial, (trial.outcome, trial.cause)
        if key not in self.groups:
            self.groups[key] = Group(*key, self._stem(trial), case)
            if trial.outcome in FINDINGS:
                status.note_failure()
                terminal.show(f"shader {case.number}: {trial.outcome}: {trial.cause}", stderr=True)
        group = self.groups[key]
        group.shaders += 1
        if group.shaders == 1 or size(case.tree) < size(group.smallest.tree):
            group.smallest = case
            group.save(Shrunk(to_glsl(case.tree), case.tree.stage, trial, (case.compiler.driver.target.name,)))

    def _stem(self, trial: ShaderTrial) -> Path:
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

    def report(self, driver: str, seed: int, as_json: bool) -> None:
        """The text has the findings last, where they stay on the screen."""
        groups = sorted(self.groups.values(), key=lambda group: (group.outcome in FINDINGS, group.shaders))
        total = self.outcomes.total()
        if as_json:
            totals = {"driver": driver, "seed": seed, "shaders": total, "seconds": round(self.seconds, 3)}
            terminal.emit(totals | {"outcomes": self.outcomes, "groups": [group.to_json() for group in groups[::-1]]})
            return
        outcomes = ", ".join(f"{number:,} {outcome}" for outcome, number in self.outcomes.most_common())
        undecided = (total - self.decided) / (total or 1)
        terminal.show(
            *(line for group in groups for line in group.lines()),
            f"{driver}, {counted(total, 'shader')} in {self.seconds:.0f} s: {outcomes or 'none finished'}; "
            f"{undecided:.1%} undecided; {counted(len(self.findings), 'group')} of findings",
        )
