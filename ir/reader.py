"""`.aco` files: directives, blocks and the two sides of a pair."""

import codecs
import io
import os
import re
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
_COMMENT = re.compile(r"/\*.*?\*/|(#|//).*")
_DUMP_TITLE = re.compile(r"After [\w ]+:")
_BANNER = re.compile(r"ACO shader stage:.*|\[\d+\]( [0-9a-f]{8})+")
_TEST_PATTERN = re.compile(r"//(~\S*)?(!|>>) .*\b[vsp]_\w")
_BLOCK_INFO = re.compile(r"/\* logical preds:(.*)/ linear preds:(.*)/ kind:(.*?)\*/")
_REGISTER_DEMAND = re.compile(r"^\( *\d+ vgpr, *\d+ sgpr\)")
_OTHER_FORMS = {
    r"^@@ -\d": "this is a diff; put its two sides under .before and .after",
    r"^ *```": "this is Markdown; keep only what is inside the fence",
    r"^>+ *(\.|BB\d|[sv]\d)": "this is quoted text; remove the > from each line",
    r"\A(?![\s\S]*^\s*\.before)[\s\S]*?(After (Instruction Selection|RA):|ACO ERROR)": (
        "this is a driver log; put two of its programs under .before and .after"
    ),
}
"""Why a file may have failed to parse: each pattern gives away a form that is not read."""


def read_lines(path: str | Path) -> Iterator[str]:
    """The lines of a file, or of standard input for `-`, in UTF-8 or, after a byte order mark, UTF-16."""
    is_stdin = str(path) == "-"
    if not is_stdin and os.path.isdir(path):
        raise InputError("expected a file, or for check and lint a folder with .aco files in it", str(path))
    try:
        with open(0 if is_stdin else path, "rb", closefd=not is_stdin) as stream:
            is_utf16 = stream.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            yield from io.TextIOWrapper(stream, "utf-16" if is_utf16 else "utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(error.strerror or str(error), str(path)) from None


def read_text(path: str | Path) -> str:
    text = "".join(read_lines(path))
    if "\0" in text:
        raise InputError("this is a binary file (it holds NUL bytes), not ACO IR as text", str(path))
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
    if first.targets and second.targets and set(first.targets) != set(second.targets) and not overrides.targets:
        raise InputError(f".target differs from that of {before}; choose with --target", str(after), second.target_line)
    second.targets = first.targets or second.targets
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
        self.targets: tuple[Target, ...] = ()
        self.target_line = 1
        self.wave: int | None = inherit.wave if inherit else None
        self.answers: dict[str, str] = dict(inherit.answers) if inherit else {}
        self.file_mode: FloatMode = inherit.file_mode if inherit else FloatMode().updated(overrides.mode)
        self.mode = self.file_mode
        self.sides: list[list[tuple[Block, list[Instruction]]]] = [[]]
        self.markers: dict[str, int] = {}
        self.mode_line = 1
        self.lists_copies = False
        """Newer Mesa prints a long `p_parallelcopy` as the opcode alone, and then one copy a line."""

    def feed(self, text: str) -> None:
        for number, raw in enumerate(re.split(r"\r\n|\r|\n", text), 1):
            try:
                self._line(" ".join(_COLOUR.sub("", raw).split()), number)
            except InputError as error:
                causes = (cause for form, cause in _OTHER_FORMS.items() if re.search(form, text, re.MULTILINE))
                hint = next(causes, None)
                raise InputError(
                    f"{hint} ({error.cause})" if hint else error.cause, self.file, error.line or number
                ) from None

    def _line(self, text: str, number: int) -> None:
        blocks = self.sides[-1]
        line = _REGISTER_DEMAND.sub("", _COMMENT.sub(" ", text).strip()).strip()
        if _TEST_PATTERN.match(text):
            raise InputError("the checks of aco_tests are not read; write the instruction without its //! or //>>")
        if info := _BLOCK_INFO.match(text):
            self._describe_block(*(tuple(part.replace(",", " ").split()) for part in info.groups()))
        if line.startswith("."):
            self._directive(*line.split(), number=number)
        elif re.fullmatch(r"BB\d+", line):
            if any(block.label == line for block, _ in blocks):
                raise InputError(f"there is already a {line}; a pair needs .before and .after")
            blocks.append((Block((), self.mode, line), []))
        elif _DUMP_TITLE.fullmatch(line):
            if any(instructions for _, instructions in blocks):
                raise InputError("a second dump starts here")
        elif line and not _BANNER.fullmatch(line):
            if not blocks or blocks[-1][0].mode != self.mode:
                blocks.append((Block((), self.mode), []))
            self._instruction(blocks[-1][1], line, number)

    def _describe_block(self, logical: tuple[str, ...], linear: tuple[str, ...], kind: tuple[str, ...]) -> None:
        blocks = self.sides[-1]
        if blocks and blocks[-1][0].label and not blocks[-1][1]:
            block = replace(blocks[-1][0], logical_predecessors=logical, linear_predecessors=linear, kind=kind)
            blocks[-1] = (block, [])
        elif logical or linear:
            raise InputError("a block's predecessors belong right below its BB header")

    def _instruction(self, instructions: list[Instruction], line: str, number: int) -> None:
        if self.lists_copies and instructions and re.search(r"=(?! ?[a-z]\w*(?![\w:(]))", line):
            copy, whole = parse_instruction(line.replace("=", "= p_parallelcopy ", 1), number), instructions[-1]
            instructions[-1] = replace(
                whole, definitions=whole.definitions + copy.definitions, operands=whole.operands + copy.operands
            )
        else:
            instructions.append(parse_instruction(line, number))
            self.lists_copies = line == "p_parallelcopy"

    def _directive(self, name: str, *rest: str, number: int) -> None:
        words = " ".join(rest).replace(",", " ").split()
        if name not in _DIRECTIVES:
            raise unknown("directive", name, _DIRECTIVES)
        if (name in (".before", ".after")) == bool(words):
            raise InputError(f"{name} stands alone on its line" if words else f"{name} needs a value")
        if name == ".target":
            self.targets += tuple(map(parse_target, words))
            self.target_line = number
        elif name == ".wave":
            if words not in (["32"], ["64"]):
                raise InputError(f"a wave has 32 or 64 lanes, not {' '.join(words)}")
            if self.wave not in (None, int(words[0])) and not self.overrides.wave:
                raise InputError(f".wave {words[0]} contradicts the earlier .wave {self.wave}")
            self.wave = int(words[0])
        elif name == ".assume":
            self.answers = _with_settings(self.answers, words)
            check_answers(self.answers)
        elif name == ".mode":
            self._set_mode(_with_settings({}, words))
            self.mode_line = number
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
            self._end_side()
            self.sides.append([])
        self.markers[name] = number
        self.mode = self.file_mode

    def _end_side(self) -> None:
        if self.sides[-1] and self.sides[-1][-1][0].mode != self.mode:
            raise InputError(".mode holds for the instructions below it, and there are none", line=self.mode_line)

    def programs(self) -> list[Program]:
        self._end_side()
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


def _with_settings(earlier: Mapping[str, str], words: Sequence[str]) -> dict[str, str]:
    settings = dict(earlier)
    for word in words:
        ((key, value),) = parse_settings([word]).items()
        if settings.setdefault(key, value) != value:
            raise InputError(f"{word} contradicts the earlier {key}={settings[key]}")
    return settings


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
