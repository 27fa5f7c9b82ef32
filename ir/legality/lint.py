"""Find the instructions of a file that cannot be encoded."""

from dataclasses import asdict, dataclass

from ir.aco.program import Source
from ir.api import checked
from ir.legality import problems


@dataclass(frozen=True, slots=True)
class Problem:
    line: int
    target: str
    message: str

    def to_json(self) -> dict[str, object]:
        return asdict(self)


@checked
def lint(source: Source) -> list[Problem]:
    """Every problem of every program on every target, in the order of the text."""
    return [
        Problem(instruction.line, target.name, message)
        for program in source.programs
        for instruction in program.instructions()
        for target in source.targets
        for message in problems(instruction, target, program.wave)
    ]
