"""`.aco` files: directives, blocks and the two sides of a pair."""

import codecs
import io
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ir.binding import bind, shown_wave
from ir.errors import InputError, unknown
from ir.mode import FloatMode, parse_settings
from ir.program import Block, Instruction, Program, Source
from ir.questions import check_answers
from ir.syntax import parse_instruction
from ir.target import Gfx, Target, parse_target


@dataclass(frozen=True, slots=True)
class Overrides:
    """Settings that take the place of a file's directives, spelt as the directives spell them."""

    targets: Sequence[str] = ()
    wave: int | None = None
    mode: Mapping[str, str] = field(default_factory=dict)
    assume: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in self.targets:
            parse_target(name)
        if self.wave not in (None, 32, 64):
            raise InputError(f"a wave has 32 or 64 lanes, not {self.wave}")
        FloatMode().updated(self.mode)
        check_answers(self.assume)


_NO_OVERRIDES = Overrides()
_DIRECTIVES = (".target", ".wave", ".mode", ".assume", ".before", ".after")
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
_BANNER = re.compile(r"After [\w ]+:|ACO shader stage:.*|/\*.*\*/|(\[\d+\]( [0-9a-f]{8})+)")
_BLOCK_INFO = re.compile(r"/\* logical preds:(.*)/ linear preds:(.*)/ kind:(.*)\*/")
_REGISTER_DEMAND = re.compile(r"^\( *\d+ vgpr, *\d+ sgpr\)")


def read_lines(path: str | Path) -> Iterator[str]:
    """The lines of a file, or of standard input for `-`, in UTF-8 or, after a byte order mark, UTF-16."""
    if str(path) != "-" and Path(path).is_dir():
        raise InputError("expected a file, or for check and lint a folder with .aco files in it", str(path))
    try:
        with open(sys.stdin.fileno() if str(path) == "-" else path, "rb", closefd=str(path) != "-") as stream:
            is_utf16 = stream.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            yield from io.TextIOWrapper(stream, "utf-16" if is_utf16 else "utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(error.strerror or str(error), str(path)) from None


def read_text(path: str | Path) -> str:
    text = "".join(read_lines(path))
    if "\0" in text:
        raise InputError("this is a binary file, not text", str(path))
    return text


def load(path: str | Path, overrides: Overrides = _NO_OVERRIDES) -> Source:
    """Read a `.aco` file."""
    return parse(read_text(path), overrides, str(path))


def parse(text: str, overrides: Overrides = _NO_OVERRIDES, file: str = "<text>") -> Source:
    """Read the text of a `.aco` file. Raises InputError, with the line and the cause."""
    reader = _Reader(overrides, file)
    reader.feed(text)
    try:
        return _assemble(reader, reader.programs(), overrides)
    except InputError as error:
        raise error.at(file) from None


def load_pair(before: str | Path, after: str | Path, overrides: Overrides = _NO_OVERRIDES) -> Source:
    """Read a pair from two files of one program each. The directives of the first hold for both."""
    first = _Reader(overrides, str(before))
    first.feed(read_text(before))
    second = _Reader(overrides, str(after), first)
    second.feed(read_text(after))
    programs = []
    for reader in (first, second):
        try:
            own = reader.programs()
            if len(own) != 1:
                raise InputError("this file holds a pair, where one program is expected")
            programs += own
            bind(own, overrides.wave or reader.wave or shown_wave(programs) or 64)
        except InputError as error:
            raise error.at(reader.file) from None
    try:
        return _assemble(second, programs, overrides)
    except InputError as error:
        raise error.at(second.file) from None


class _Reader:
    def __init__(self, overrides: Overrides, file: str, inherit: "_Reader | None" = None) -> None:
        self.overrides = overrides
        self.file = file
        self.targets: tuple[Target, ...] = inherit.targets if inherit else ()
        self.wave: int | None = inherit.wave if inherit else None
        self.answers: dict[str, str] = dict(inherit.answers) if inherit else {}
        self.file_mode: FloatMode = inherit.file_mode if inherit else FloatMode().updated(overrides.mode)
        self.mode = self.file_mode
        self.sides: list[list[tuple[Block, list[Instruction]]]] = [[]]
        self.markers: dict[str, int] = {}

    def feed(self, text: str) -> None:
        for number, raw in enumerate(re.split(r"\r\n|\r|\n", text), 1):
            line = re.sub(r"(#|//).*", "", _COLOUR.sub("", raw)).strip()
            try:
                self._line(_REGISTER_DEMAND.sub("", " ".join(line.split())).strip(), number)
            except InputError as error:
                cause = error.cause
                if not self.markers and "After Instruction Selection:" in text and "After RA:" in text:
                    cause = "this is a driver log; put its two programs under .before and .after"
                raise InputError(cause, self.file, number) from None

    def _line(self, line: str, number: int) -> None:
        blocks = self.sides[-1]
        if line.startswith("."):
            self._directive(*line.split(), number=number)
        elif re.fullmatch(r"BB\d+", line):
            blocks.append((Block((), self.mode, line), []))
        elif (info := _BLOCK_INFO.fullmatch(line)) and blocks:
            logical, linear, kind = (tuple(part.replace(",", " ").split()) for part in info.groups())
            block, instructions = blocks.pop()
            blocks.append(
                (replace(block, logical_predecessors=logical, linear_predecessors=linear, kind=kind), instructions)
            )
        elif line and not _BANNER.fullmatch(line):
            if not blocks or blocks[-1][0].mode != self.mode:
                blocks.append((Block((), self.mode), []))
            _append(blocks[-1][1], line, number)

    def _directive(self, name: str, *words: str, number: int) -> None:
        if name not in _DIRECTIVES:
            raise unknown("directive", name, _DIRECTIVES)
        if (name in (".before", ".after")) == bool(words):
            raise InputError(f"{name} stands alone on its line" if words else f"{name} needs a value")
        if name == ".target":
            self.targets = tuple(parse_target(word) for word in " ".join(words).replace(",", " ").split())
        elif name == ".wave":
            if words not in (("32",), ("64",)):
                raise InputError(f"a wave has 32 or 64 lanes, not {' '.join(words)}")
            self.wave = int(words[0])
        elif name == ".assume":
            self.answers |= parse_settings(words)
            check_answers(self.answers)
        elif name == ".mode":
            self._set_mode(parse_settings(words))
        else:
            self._begin_side(name, number)

    def _set_mode(self, settings: dict[str, str]) -> None:
        self.mode = self.mode.updated(settings).updated(self.overrides.mode)
        blocks = self.sides[-1]
        if not self.markers and not blocks:
            self.file_mode = self.mode
        if blocks and not blocks[-1][1]:
            blocks[-1] = (replace(blocks[-1][0], mode=self.mode), [])

    def _begin_side(self, name: str, number: int) -> None:
        if name in self.markers:
            raise InputError(f"a file holds one pair, and {name} is already on line {self.markers[name]}")
        if name == ".before" and self.sides[-1]:
            raise InputError("instructions come after .before, not above it")
        if name == ".after":
            if ".before" not in self.markers:
                raise InputError(".after has no .before above it")
            self.sides.append([])
        self.markers[name] = number
        self.mode = self.file_mode

    def programs(self) -> list[Program]:
        if len(self.markers) == 1:
            raise InputError(".before has no .after", line=self.markers[".before"])
        programs = [
            Program(tuple(replace(block, instructions=tuple(instructions)) for block, instructions in side))
            for side in self.sides
        ]
        for program, (marker, line) in zip(programs, list(self.markers.items()) or [("the file", 1)], strict=True):
            if not any(program.instructions()):
                raise InputError(f"{marker} is empty: it holds no instruction", line=line)
        return programs


def _append(instructions: list[Instruction], line: str, number: int) -> None:
    """Add an instruction, or one of the copies that newer Mesa prints below a bare `p_parallelcopy`."""
    previous = instructions[-1] if instructions else None
    if previous and previous.opcode == "p_parallelcopy" and not re.search(r"(^|= )[a-z]\w*(?![\w:(])", line):
        copy = parse_instruction(line.replace("=", "= p_parallelcopy ", 1), number)
        instructions[-1] = replace(
            previous, definitions=previous.definitions + copy.definitions, operands=previous.operands + copy.operands
        )
    else:
        instructions.append(parse_instruction(line, number))


def _assemble(reader: _Reader, programs: list[Program], overrides: Overrides) -> Source:
    wave = overrides.wave or reader.wave or shown_wave(programs) or 64
    before, *after = bind(programs, wave)
    if after:
        _check_inputs(before, after[0])
    targets = tuple(dict.fromkeys(map(parse_target, overrides.targets) if overrides.targets else reader.targets))
    if not targets:
        raise InputError("no target: add a line such as `.target gfx10.3`, or pass --target", line=1)
    if wave == 32 and (old := [target for target in targets if target.gfx < Gfx.GFX10]):
        raise InputError(f"{old[0]} has no wave32, which this program uses", line=next(before.instructions()).line)
    return Source(before, after[0] if after else None, targets, reader.answers | dict(overrides.assume), reader.file)


def _check_inputs(before: Program, after: Program) -> None:
    first, second = before.start, after.start
    line = next(after.instructions()).line
    if not first or not second:
        if first or second:
            raise InputError("one side has a p_startpgm and the other does not", line=line)
        ours = {temp.name for i in before.instructions() for temp in i.writes()}
        for name, temp in after.free_temps().items():
            if name in ours and not temp.register:
                raise InputError(f"%{name} is not defined in .after, and is no input: .before computes it", line=line)
        return
    if len(first.definitions) != len(second.definitions):
        counts = f"{len(second.definitions)} inputs here and {len(first.definitions)} on line {first.line}"
        raise InputError(f"p_startpgm has {counts}", line=line)
    for position, (old, new) in enumerate(zip(first.writes(), second.writes(), strict=True), 1):
        if old.reg_class != new.reg_class:
            raise InputError(
                f"input {position} is {new.reg_class} here and {old.reg_class} on line {first.line}", line=line
            )
