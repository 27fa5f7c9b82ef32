"""Tell the lines that RADV prints from those of the program that it runs in: both go to one standard error."""

import re

from ir.aco.titles import DISASSEMBLY, LOWERED, NIR, TITLES

_STAGE = (
    r"(?:Vertex|Tessellation \w+|Geometry|Pixel|Compute|Mesh|Task|Ray Generation|\w+ Hit|Intersection|Miss|Callable)"
    r" Shader(?: as [A-Z]+(?: Function)?)?|Unknown shader"
)
_OPENINGS = {
    "header": r"shader: MESA_SHADER_\w+",
    "nir": r"^(?:decl_(?:var|function) .*|impl \S+ \{)",
    "aco": "|".join((*TITLES, NIR, LOWERED, DISASSEMBLY, r"^/\* constant data \*/", "^ACO shader stage: .*")),
    "name": rf"(?:{_STAGE})(?: \+ (?:{_STAGE}))*|(?:Vertex|Raytracing) prolog|Fragment epilog|GS Copy Shader",
}
_OPENING = re.compile("|".join(f"(?P<{part}>{pattern})$" for part, pattern in _OPENINGS.items()))
_WITHIN = {
    "header": re.compile(r"(?!error|warning|note|info|debug)[a-z][\w.-]*(?: \w+)?:|\s|$"),
    "nir": re.compile(r"\s|\}$|$"),
    "aco": re.compile(r"\s|\[\d+\] |\(then repeated|$"),
    "name": re.compile("$"),
}
_ANYWHERE = re.compile(
    r"BB\d+:?$|/\* logical preds:|\( *\d+ (?:clk|vgpr)|\s+(?:[vsp]_\w+(?: |$)|.*(?:%\d|\bssa_\d|; [0-9a-f]{8}\b))"
    r"|\s+(?:block block_\d+:|/[*/] (?:preds|succs):)"
)
"""Where threads print at once, a dump's lines can stand outside it."""
_LONGEST_OPENING = 200


class Sorter:
    def __init__(self) -> None:
        self.part: str | None = None
        """The part of its output that the driver is printing."""
        self._last = ""

    def foreign(self, line: str) -> int:
        """How many characters, from its start, are the program's: all, none, or those of a line that it left open."""
        text, last = line.rstrip("\r\n"), self._last
        self._last = text
        if _ANYWHERE.match(text):
            return 0
        if opening := _OPENING.search(text[-_LONGEST_OPENING:]):
            was_outside, self.part = self.part is None, opening.lastgroup
            return max(len(text) - _LONGEST_OPENING, 0) + opening.start() if was_outside else 0
        if text.startswith(("decl_var ", "decl_function ")):
            return 0
        if not (self.part and _WITHIN[self.part].match(text)):
            return len(line)
        if not text and (self.part in ("aco", "name") or last == "}"):
            self.part = None
        return 0
