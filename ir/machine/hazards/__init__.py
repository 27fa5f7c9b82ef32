"""The wait states and dependencies that the hardware leaves to software."""

from collections.abc import Iterator

from ir.machine.code import MachineCode
from ir.machine.hazards.search import Search
from ir.machine.hazards.table import HAZARDS, unchecked_hazards
from ir.machine.violation import Violation

__all__ = ["missed_hazards", "unchecked_hazards"]


def missed_hazards(code: MachineCode) -> Iterator[Violation]:
    """One for each kind and each instruction that suffers from it. The certain ones come first."""
    search = Search(code)
    seen: set[tuple[str, int]] = set()
    rows = [row for row in HAZARDS if code.target.gfx in row.generations and code.wave in row.waves]
    for row in sorted(rows, key=lambda row: not row.is_certain):
        for violation in search.violations(row):
            if (key := (violation.kind, violation.path[-1])) not in seen:
                seen.add(key)
                yield violation
