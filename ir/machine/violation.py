"""A rule of the hardware that machine code breaks."""

from dataclasses import dataclass

from ir.machine.code import MachineCode


@dataclass(frozen=True, slots=True)
class Violation:
    kind: str
    """`wait`, or the name of a hazard."""
    cause: str
    """What is wrong and what would mend it, in one sentence that names neither line."""
    path: tuple[int, ...]
    """Indices of the instructions that may run, from the first of the two to the second."""
    is_certain: bool = True
    """If not, it rests on something that a log does not show or that no source settles."""

    def describe(self, code: MachineCode) -> str:
        first, *between, second = (
            code.instructions[index] for index in (self.path[0], *self.path[1:-1], self.path[-1])
        )
        labels = [label for one in (*between, second) for label in one.labels[-1:]]
        way = f", by way of {', '.join(labels)}" if labels else f", with {len(between) or 'nothing'} in between"
        ends = (f"line {one.instruction.line} ({one.text})" for one in (first, second))
        return f"{self.cause}: {' and then '.join(ends) + way if len(self.path) > 1 else next(ends)}"
