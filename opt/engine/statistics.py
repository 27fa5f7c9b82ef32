"""What the optimiser did to a set of shaders, in the style of Mesa's fossil-db reports."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ir.aco.program import Program
from ir.isa.opcodes import find_opcode
from ir.isa.target import Gfx
from ir.legality.operands import literals
from opt.engine.optimiser import Optimised
from opt.language.pattern import MOVES

COLUMNS = ("Instrs", "VALU", "SALU", "Copies", "Literals")


def count(program: Program, gfx: Gfx) -> Counter[str]:
    """`Instrs` are machine instructions. `Copies` are the pseudo instructions that may become moves."""
    found: Counter[str] = Counter()
    for instruction in program.instructions():
        opcode = find_opcode(instruction.opcode)
        found["Instrs"] += opcode.format != "PSEUDO"
        found["VALU"] += opcode.is_valu
        found["SALU"] += opcode.is_salu
        found["Copies"] += opcode.name in MOVES
        found["Literals"] += bool(opcode.typed and literals(instruction, opcode, gfx))
    return found


@dataclass(slots=True)
class Totals:
    """Sums over the shaders that were changed."""

    shaders: int = 0
    affected: int = 0
    before: Counter[str] = field(default_factory=Counter)
    gained: Counter[str] = field(default_factory=Counter)
    """By the shaders in which a column grew."""
    lost: Counter[str] = field(default_factory=Counter)
    fired: Counter[str] = field(default_factory=Counter)

    def add(self, result: Optimised) -> None:
        self.shaders += 1
        old, new = result.source.programs
        if old != new:
            before, after = (count(program, result.source.targets[0].gfx) for program in (old, new))
            self.affected += 1
            self.before += before
            self.gained += after - before
            self.lost += before - after
            self.fired += result.fired

    def after(self, column: str) -> int:
        return self.before[column] + self.gained[column] - self.lost[column]

    def lines(self) -> Iterator[str]:
        share = 100 * self.affected / max(self.shaders, 1)
        yield f"Totals from {self.affected} ({share:.2f}% of {self.shaders}) affected shaders:"
        for column in COLUMNS:
            before, gained, lost = self.before[column], self.gained[column], self.lost[column]
            if gained or lost:
                split = f"; split: {_percent(-lost, before)}, {_percent(gained, before)}" if gained and lost else ""
                yield f"{column}: {before} -> {self.after(column)} ({_percent(gained - lost, before)}){split}"
        if self.fired:
            yield from ("", "Rules fired:")
            yield from (f"{name}: {times}" for name, times in self.fired.most_common())

    def to_json(self) -> dict[str, Any]:
        totals = {column: {"before": self.before[column], "after": self.after(column)} for column in COLUMNS}
        return {"shaders": self.shaders, "affected": self.affected, "totals": totals, "rules": self.fired}


def _percent(change: int, whole: int) -> str:
    return f"{100 * change / whole:+.2f}%" if whole else "+inf%"
