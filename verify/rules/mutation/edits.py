"""Small changes to the text of a rewrite's replacement."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations

from ir.isa.opcodes import OPCODES, find_opcode
from ir.legality.abilities import takes_clamp, takes_omod
from opt.language.call_syntax import split
from opt.language.pattern import for_wave, lines_of
from opt.language.readers import READERS


@dataclass(frozen=True, slots=True)
class Line:
    results: str
    opcode: str
    operands: tuple[str, ...]
    modifiers: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> "Line":
        results, _, call = text.partition("=")
        opcode, _, rest = call.strip().partition(" ")
        *operands, last = split(rest, ",")
        last, *modifiers = split(last, " +")
        return cls(results.strip(), opcode, (*operands, last), tuple(modifiers))

    def with_operand(self, index: int, text: str) -> "Line":
        return replace(self, operands=(*self.operands[:index], text, *self.operands[index + 1 :]))

    def toggled(self, modifier: str) -> "Line":
        others = tuple(word for word in self.modifiers if word != modifier)
        return replace(self, modifiers=others if modifier in self.modifiers else (modifier, *others))

    def __str__(self) -> str:
        return " ".join((self.results, "=", self.opcode, ", ".join(self.operands), *self.modifiers))


_Edit = Callable[[Line], Iterator[tuple[str, Line]]]
_CONSTANT = re.compile(r"-?(0x[0-9a-f]+|\d+(\.\d+)?)(?=(\.[xy]{2})?$)")
_NEXT_FLOAT = {"0.5": "1.0", "1.0": "2.0", "2.0": "4.0", "4.0": "0.5"}
_OMODS = {"*2": "*4", "*4": "*0.5", "*0.5": "*2"}
_LANE_PATTERNS = {
    r"^any_dpp$": "row_mirror bound_ctrl:1",
    r"^quad_perm:\[[123]": "quad_perm:[0",
    r"^quad_perm:\[0": "quad_perm:[1",
    r"^row_shl": "row_shr",
    r"^row_shr": "row_shl",
    r"^row_mirror": "row_half_mirror",
    r"^(fi|bound_ctrl:1|dst_preserve)$": "",
}
_SELECTIONS = {
    r"(?<=byte)[123]|(?<=word)1": "0",
    r"(?<=byte|word)0": "1",
    r"(?<=src\d_sel:)u": "s",
    r"(?<=src\d_sel:)s": "u",
    r"^hi\((.*)\)$": r"\1",
    r"^(-?)lo\(": r"\1hi(",
    r"\.(xx|yx)": ".yy",
    r"\.yy": ".xx",
}
_OPPOSITES = ("min max", "add sub", "and or", "xor or", "lshl lshr", "lt le", "gt ge", "eq lg", "fma mad")


def _swaps(line: Line) -> Iterator[tuple[str, Line]]:
    for (i, first), (j, second) in combinations(enumerate(line.operands), 2):
        if first != second:
            yield f"swap {first} and {second}", line.with_operand(i, second).with_operand(j, first)


def _signs(line: Line) -> Iterator[tuple[str, Line]]:
    types = find_opcode(for_wave(line.opcode, 64)).operands if line.opcode in OPCODES else ()
    for index, (operand, type_) in enumerate(zip(line.operands, types, strict=False)):
        if type_.takes_sign_modifiers and not _CONSTANT.match(operand):
            negated = operand[1:] if operand[0] == "-" else f"-{operand}"
            yield f"flip neg on {operand}", line.with_operand(index, negated)
            flipped = operand.replace("|", "") if "|" in operand else re.sub(r"^(-?)(.*)", r"\1|\2|", operand)
            yield f"flip abs on {operand}", line.with_operand(index, flipped)


def _output_modifiers(line: Line) -> Iterator[tuple[str, Line]]:
    opcode = OPCODES.get(line.opcode)
    if not (opcode and opcode.is_valu and opcode.results):
        return
    if "..." in line.modifiers:
        # The matched instruction's own modifiers take the place of any that are written.
        return
    if takes_clamp(opcode, max(opcode.generations)):
        yield "flip clamp", line.toggled("clamp")
    if omod := next((word for word in line.modifiers if word in _OMODS), None):
        yield f"drop {omod}", line.toggled(omod)
        yield f"change {omod} to {_OMODS[omod]}", line.toggled(omod).toggled(_OMODS[omod])
    elif takes_omod(opcode):
        yield "add *2", line.toggled("*2")


def _constants(line: Line) -> Iterator[tuple[str, Line]]:
    for index, operand in enumerate(line.operands):
        if operand.startswith("$("):
            new = f"$(({operand[2:-1]}) + 1)"
        elif found := _CONSTANT.match(operand):
            sign, digits = "-" * operand.startswith("-"), found[1]
            value = _NEXT_FLOAT.get(digits, "1.0") if "." in digits else _spelt(int(digits, 0) ^ 1, digits)
            new = sign + value + operand[found.end() :]
        else:
            continue
        yield f"change {operand} to {new}", line.with_operand(index, new)


def _spelt(number: int, like: str) -> str:
    return hex(number) if like.startswith("0x") else str(number)


def _routes(line: Line) -> Iterator[tuple[str, Line]]:
    """Which lane, half or byte is read."""
    for old, new in (_LANE_PATTERNS | _SELECTIONS).items():
        for index, word in enumerate(line.modifiers):
            if (changed := re.sub(old, new, word)) != word:
                modifiers = (*line.modifiers[:index], changed, *line.modifiers[index + 1 :])
                yield f"change {word} to {changed or 'nothing'}", replace(line, modifiers=modifiers)
        for index, operand in enumerate(line.operands):
            if (changed := re.sub(old, new, operand)) != operand:
                yield f"change {operand} to {changed}", line.with_operand(index, changed)


def _opcodes(line: Line) -> Iterator[tuple[str, Line]]:
    pairs = [words.split() for words in _OPPOSITES] + [[f"u{bits}", f"i{bits}"] for bits in (16, 24, 32)]
    for old, new in (*pairs, *map(reversed, pairs)):
        name = line.opcode.replace(f"_{old}", f"_{new}")
        if name != line.opcode and for_wave(name, 64) in OPCODES and name not in READERS:
            yield f"change the opcode to {name}", replace(line, opcode=name)


EDITS: dict[str, _Edit] = {
    "operands": _swaps,
    "signs": _signs,
    "output": _output_modifiers,
    "constants": _constants,
    "routes": _routes,
    "opcodes": _opcodes,
}


def edited(text: str, kind: str) -> Iterator[tuple[str, str]]:
    """Each edit of this kind: what it does, and the new text."""
    pattern, _, replacement = text.partition("=>")
    lines = lines_of(replacement)
    for index, line in enumerate(map(Line.parse, lines)):
        for description, new in EDITS[kind](line):
            changed = "; ".join((*lines[:index], str(new), *lines[index + 1 :]))
            yield f"{description} in {line.opcode}", f"{'; '.join(lines_of(pattern))} => {changed}"
