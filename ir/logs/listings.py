"""The parts of a log that are not ACO's IR: the NIR above the first dump, and the machine code below the last."""

import re
from dataclasses import dataclass

from ir.aco.titles import DISASSEMBLY, LOWERED, NIR
from ir.errors import InputError
from ir.text import Excerpt, Line

_OWN = {
    NIR: re.compile(""),
    LOWERED: re.compile(r"\( *\d+ clk\)|BB\d+$|/\* |ACO shader stage:|\[\d+\] "),
    DISASSEMBLY: re.compile(r".*; [0-9a-f]{8}|BB\d+:$|\(then repeated|/\* constant data|\[\d+\] |[vs]_\w+( |$)"),
}
"""Any other line is another program's."""


@dataclass(frozen=True, slots=True)
class Listing:
    title: str
    line: int
    lines: list[Line]
    fault: InputError | None = None


class OpenListing:
    def __init__(self, title: str, line: int) -> None:
        self.title, self.line, self.kept = title, line, Excerpt()
        self.fault: InputError | None = None

    def take(self, line: Line) -> bool:
        """Whether the listing goes on after this line."""
        if self.title != NIR and line[1].startswith("shader: MESA_SHADER_"):
            return False
        try:
            if _OWN[self.title].match(line[1][:400]):
                self.kept.add(line)
        except InputError as error:
            self.fault = error
        return not self.fault

    def close(self) -> Listing:
        return Listing(self.title, self.line, self.kept.lines, self.fault)
