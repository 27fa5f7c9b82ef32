"""`.aco` files: directives, blocks and the two sides of a pair."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from ir import forms, limits
from ir.binding import bind, shown_wave
from ir.dumps import opens_log
from ir.errors import InputError, unknown
from ir.mode import FloatMode, parse_settings
from ir.old_dialect import STAGE_LINE, is_old_stage_line, modernised
from ir.program import Block, Instruction, Program, Source
from ir.questions import check_answers
from ir.syntax import parse_instruction
from ir.target import Gfx, Target, parse_target
from ir.text import Excerpt, Line, file_lines, text_lines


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


NO_OVERRIDES = Overrides()
_DIRECTIVES = (".target", ".wave", ".mode", ".assume", ".before", ".after")
_COMMENT = re.compile(r"/\*.*?(?:\*/|(?P<open>$))|(?:#|//).*")
_DUMP_TITLE = re.compile(r"After [\w ]+:")
_ASIDE = re.compile(r"live (in|out):( %\d+)*|demand: \d+ vgpr, \d+ sgpr")
_CONSTANT_DATA = re.compile(r"\[(\d{1,9})\]((?: [0-9a-f]{8})+)")
_BLOCK_INFO = re.compile(r"/\* logical preds:([B\d, ]*)/ linear preds:([B\d, ]*)/ kind:([\w, -]*)\*/")
_STATISTICS = re.compile(r"^\( ?\d+ (vgpr, ?\d+ sgpr|clk)\)")
_LOG = "this is a driver's log, which only check and lint read; check --save-failing writes pairs as .aco files"


def load(path: str | Path, overrides: Overrides = NO_OVERRIDES) -> Source:
    """Read a `.aco` file."""
    return _only(read_document(_kept(file_lines(path), str(path)), overrides, str(path)))


def parse(text: str, overrides: Overrides = NO_OVERRIDES, file: str = "<text>") -> Source:
    """Read the text of a `.aco` file. Raises InputError, with the line and the cause."""
    return _only(read_document(_kept(text_lines(text), file), overrides, file))


def load_pair(before: str | Path, after: str | Path, overrides: Overrides = NO_OVERRIDES) -> Source:
    """Read a pair from two files of one program each. The directives of the first hold for both."""
    return _only(read_two_files(before, after, overrides))


def read_two_files(before: str | Path, after: str | Path, overrides: Overrides) -> list[Source]:
    texts = [(file, _unwrapped(_kept(file_lines(file), file), file)) for file in map(str, (before, after))]
    return _read(texts, overrides)[0]


def read_document(lines: Sequence[Line], overrides: Overrides, file: str) -> list[Source]:
    lines = _unwrapped(lines, file)
    with _in(file):
        sides = forms.diff_sides(lines) or [lines]
    return _read([(file, side) for side in sides], overrides)[0]


def read_dumps(
    before: Sequence[Line], after: Sequence[Line], mode: FloatMode | None, overrides: Overrides, file: str
) -> tuple[list[Source], bool]:
    """Two dumps from a log, and whether their lane masks show the wave size."""
    settings = {**(mode.settings() if mode else {}), **overrides.mode}
    return _read([(file, before), (file, after)], replace(overrides, mode=settings), printed=True)


def is_directive(text: str) -> bool:
    return text.partition(" ")[0].lower() in _DIRECTIVES


def directives_as_overrides(lines: Sequence[Line], overrides: Overrides, file: str) -> Overrides:
    """The overrides, completed from directives that stand above a log."""
    reader = _Reader(overrides, file)
    reader.feed(lines)
    mode = {**reader.mode_settings, **overrides.mode}
    targets = overrides.targets or [target.name for target in reader.targets]
    return Overrides(targets, overrides.wave or reader.wave, mode, {**reader.answers, **overrides.assume})


@contextmanager
def _in(file: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise error.at(file) from None


def _kept(lines: Iterable[Line], file: str) -> list[Line]:
    with _in(file):
        return Excerpt.of(lines)


def _unwrapped(lines: Sequence[Line], file: str) -> Sequence[Line]:
    for number, text in lines:
        if "\0" in text:
            raise InputError("this is a binary file (it holds NUL bytes), not ACO IR as text", file, number)
        _check_length(text, file, number)
    with _in(file):
        return forms.unfenced(lines)


def _check_length(text: str, file: str, number: int) -> None:
    if len(text) > limits.LINE:
        raise InputError(f"the line is too long: it may have {limits.LINE:,} characters", file, number)


def _only(sources: list[Source]) -> Source:
    if len(sources) > 1:
        raise InputError("the programs differ from target to target; choose one with --target", sources[0].file, 1)
    return sources[0]


def _read(
    texts: Sequence[tuple[str, Sequence[Line]]], overrides: Overrides, printed: bool = False
) -> tuple[list[Source], bool]:
    """One text or the two of a pair, for all targets at once unless it means something else on each."""
    groups = [overrides]
    if any(forms.has_variants(lines) or any(is_old_stage_line(text) for _, text in lines) for _, lines in texts):
        file, lines = texts[0]
        named = [line for line in lines if line[1].lower().startswith(".target")]
        targets = dict.fromkeys(directives_as_overrides(named, overrides, file).targets)
        groups = [replace(overrides, targets=[target]) for target in targets] or groups
    sources: list[Source] = []
    for group in groups:
        source, is_wave_shown = _read_for(texts, group, printed)
        if sources and sources[-1].programs == source.programs:
            source = replace(source, targets=sources.pop().targets + source.targets)
        sources.append(source)
    return sources, is_wave_shown


def _read_for(texts: Sequence[tuple[str, Sequence[Line]]], overrides: Overrides, printed: bool) -> tuple[Source, bool]:
    target = parse_target(overrides.targets[0]) if overrides.targets else None
    first = reader = None
    programs: list[Program] = []
    is_old: list[bool] = []
    for file, lines in texts:
        reader = _Reader(overrides, file, first, printed)
        first = first or reader
        with _in(file):
            reader.feed(list(forms.from_test_checks(lines, target)))
            programs += reader.programs()
            is_old += reader.is_old
            if len(texts) > 1 and len(reader.sides) > 1:
                raise InputError("this file holds a pair, where one program is expected")
    assert first and reader
    if first.targets and reader.targets and set(first.targets) != set(reader.targets) and not overrides.targets:
        raise InputError(f".target differs from that of {first.file}; choose with --target", file, reader.target_line)
    reader.targets = first.targets or reader.targets
    shown = shown_wave(programs)
    wave = overrides.wave or reader.wave or shown or 64
    if first.file != reader.file:
        with _in(first.file):
            bind(programs[:1], wave)
    with _in(reader.file):
        bound = zip(bind(programs, wave), is_old, strict=True)
        programs = [modernised(program, target.gfx) if old and target else program for program, old in bound]
        return _assemble(reader, programs, overrides), shown is not None


class _Reader:
    def __init__(
        self, overrides: Overrides, file: str, inherit: "_Reader | None" = None, printed: bool = False
    ) -> None:
        self.printed = printed
        self.overrides = overrides
        self.file = file
        self.targets: tuple[Target, ...] = ()
        self.target_line = 1
        self.wave: int | None = inherit.wave if inherit else None
        self.answers: dict[str, str] = dict(inherit.answers) if inherit else {}
        self.file_mode: FloatMode = inherit.file_mode if inherit else FloatMode().updated(overrides.mode)
        self.mode = self.file_mode
        self.sides: list[list[tuple[Block, list[Instruction]]]] = [[]]
        self.mode_settings: dict[str, str] = {}
        self.constant_data = [bytearray()]
        self.labels: set[str] = set()
        self.is_old = [False]
        """For each side."""
        self.markers: dict[str, int] = {}
        self.mode_line = 1
        self.lists_copies = False
        """Newer Mesa prints a long `p_parallelcopy` as the opcode alone, and then one copy a line."""

    def feed(self, lines: Sequence[Line]) -> None:
        for number, text in lines:
            _check_length(text, self.file, number)
            try:
                self._line(text, number)
            except InputError as error:
                is_log = not self.printed and not self.markers and sum(opens_log(text) for _, text in lines) > 1
                cause = _LOG if is_log else re.sub(r"(\S{100})\S{20,}", r"\1…", error.cause)
                raise InputError(cause, self.file, error.line or number) from None

    def _line(self, text: str, number: int) -> None:
        blocks = self.sides[-1]
        line = _COMMENT.sub(_without_comment, text).strip() if "/" in text or "#" in text else text
        if line.startswith("("):
            line = _STATISTICS.sub("", line).strip()
        if text.startswith("/* logical preds:"):
            if not (info := _BLOCK_INFO.match(text)):
                raise InputError("expected a line like /* logical preds: BB0, / linear preds: BB0, / kind: uniform, */")
            self._describe_block(*(tuple(part.replace(",", " ").split()) for part in info.groups()))
        if line.startswith("."):
            self._directive(*line.lower().split(), number=number)
        elif line.startswith("BB") and line[2:].isdecimal():
            if line in self.labels:
                raise InputError(f"there is already a {line}; a pair needs .before and .after")
            self.labels.add(line)
            blocks.append((Block((), self.mode, line), []))
        elif line.endswith(":") and _DUMP_TITLE.fullmatch(line):
            if any(instructions for _, instructions in blocks):
                raise InputError("a second dump starts here")
        elif line.startswith(STAGE_LINE):
            self.is_old[-1] = is_old_stage_line(line)
        elif row := _CONSTANT_DATA.fullmatch(line):
            if int(row[1]) != len(self.constant_data[-1]):
                raise InputError(f"expected the constant data at offset {len(self.constant_data[-1])}")
            self.constant_data[-1] += b"".join(bytes.fromhex(word)[::-1] for word in row[2].split())
        elif line and not _ASIDE.fullmatch(line):
            if not blocks or (blocks[-1][0].mode is not self.mode and blocks[-1][0].mode != self.mode):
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
            if len(instructions[-1].operands) >= limits.COPIES:
                raise InputError(f"a p_parallelcopy has at most {limits.COPIES:,} copies")
            copy, whole = parse_instruction(line.replace("=", "= p_parallelcopy ", 1), number), instructions[-1]
            instructions[-1] = replace(
                whole, definitions=whole.definitions + copy.definitions, operands=whole.operands + copy.operands
            )
        else:
            instructions.append(parse_instruction(line, number, printed=self.printed))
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
        self.mode_settings |= settings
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
            self.constant_data.append(bytearray())
            self.is_old.append(False)
            self.labels = set()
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
            Program(tuple(replace(block, instructions=tuple(body)) for block, body in side), constant_data=bytes(data))
            for side, data in zip(self.sides, self.constant_data, strict=True)
        ]
        for program, (marker, line) in zip(programs, list(self.markers.items()) or [("the file", 1)], strict=True):
            if not any(program.instructions()):
                raise InputError(f"{marker} is empty: it holds no instruction", line=line)
        return programs


def _without_comment(found: re.Match[str]) -> str:
    if found["open"] is not None:
        raise InputError("a /* comment must end on its line")
    return " "


def _with_settings(earlier: Mapping[str, str], words: Sequence[str]) -> dict[str, str]:
    settings = dict(earlier)
    for word in words:
        ((key, value),) = parse_settings([word]).items()
        if settings.setdefault(key, value) != value:
            raise InputError(f"{word} contradicts the earlier {key}={settings[key]}")
    return settings


def _assemble(reader: _Reader, programs: list[Program], overrides: Overrides) -> Source:
    before, *after = programs
    if after:
        _check_inputs(before, after[0])
    targets = tuple(dict.fromkeys(map(parse_target, overrides.targets) if overrides.targets else reader.targets))
    if not targets:
        raise InputError("no target: add a line such as `.target gfx10.3`, or pass --target", line=1)
    if before.wave == 32 and (old := [target for target in targets if target.gfx < Gfx.GFX10]):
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
