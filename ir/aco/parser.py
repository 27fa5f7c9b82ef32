"""The lines of one text to programs: directives, blocks and the two sides of a pair."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

from ir import limits
from ir.aco.dialects import format_version, parse_version
from ir.aco.program import SPANS, Block, Instruction, Known, Launch, Program, Provenance, Stage
from ir.aco.stages import STAGE_LINE, is_old_stage_line, parse_stage
from ir.aco.syntax import parse_instruction
from ir.aco.titles import opens_log
from ir.errors import InputError, unknown
from ir.isa.mode import FloatMode, parse_settings
from ir.isa.questions import check_answers
from ir.isa.target import Target, parse_target
from ir.text import Line

_DIRECTIVES = (
    ".target",
    ".wave",
    ".mode",
    ".assume",
    ".mesa",
    ".launch",
    ".shader",
    ".spans",
    ".before",
    ".after",
    ".span",
)
_COMMENT = re.compile(r"/\*.*?(?:\*/|(?P<open>$))|(?:#|//).*")
_DUMP_TITLE = re.compile(r"After [\w ]+:")
_ASIDE = re.compile(r"live (in|out):( %\d+)*|demand: \d+ vgpr, \d+ sgpr")
_CONSTANT_DATA = re.compile(r"\[(\d{1,9})\]((?: [0-9a-f]{8})+)")
_BLOCK_INFO = re.compile(r"/\* logical preds:([B\d, ]*)/ linear preds:([B\d, ]*)/ kind:([\w, -]*)\*/")
_STATISTICS = re.compile(r"^\( ?\d+ (vgpr, ?\d+ sgpr|clk)\)")
_LOG = "this is a driver's log, which only check and lint read; check --save-failing writes pairs as .aco files"


def is_directive(text: str) -> bool:
    return text.partition(" ")[0].lower() in _DIRECTIVES


def check_length(text: str, file: str, number: int) -> None:
    if len(text) > limits.LINE:
        raise InputError(f"the line is too long: it may have {limits.LINE:,} characters", file, number)


class Parser:
    """`mode` and `wave` override the directives. `printed` is for a driver's own output."""

    def __init__(
        self,
        file: str,
        mode: Mapping[str, str],
        wave: int | None,
        inherit: "Parser | None" = None,
        printed: bool = False,
    ) -> None:
        self.printed = printed
        self.given_mode = mode
        self.given_wave = wave
        self.file = file
        self.targets: tuple[Target, ...] = ()
        self.target_line = 1
        self.wave: int | None = inherit.wave if inherit else None
        self.answers: dict[str, str] = dict(inherit.answers) if inherit else {}
        self.file_mode: FloatMode = inherit.file_mode if inherit else FloatMode().updated(mode)
        self.mode = self.file_mode
        self.sides: list[list[tuple[Block, list[Instruction]]]] = [[]]
        self.mode_settings: dict[str, str] = {}
        self.constant_data = [bytearray()]
        self.labels: set[str] = set()
        self.is_old = [False]
        self.stages: list[Stage | None] = [None]
        """For each side."""
        self.mesa: str | None = inherit.mesa if inherit else None
        self.launch: Launch | None = inherit.launch if inherit else None
        self.provenance: Provenance | None = inherit.provenance if inherit else None
        self.span: str | None = None
        self.markers: dict[str, int] = {}
        self.mode_line = 1
        self.lists_copies = False
        """Newer Mesa prints a long `p_parallelcopy` as the opcode alone, and then one copy a line."""

    def feed(self, lines: Sequence[Line]) -> None:
        for number, text in lines:
            check_length(text, self.file, number)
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
            self.is_old[-1], self.stages[-1] = is_old_stage_line(line), parse_stage(line)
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
            if self.wave not in (None, int(words[0])) and not self.given_wave:
                raise InputError(f".wave {words[0]} contradicts the earlier .wave {self.wave}")
            self.wave = int(words[0])
        elif name == ".assume":
            self.answers = _with_settings(self.answers, words)
            check_answers(self.answers)
        elif name == ".mesa":
            version = format_version(parse_version(" ".join(words)))
            if self.mesa not in (None, version):
                raise InputError(f".mesa {version} contradicts the earlier .mesa {self.mesa}")
            self.mesa = version
        elif name == ".launch":
            launches: dict[str, Launch] = {launch: launch for launch in get_args(Launch)}
            if " ".join(words) not in launches:
                raise unknown("launch", " ".join(words), launches)
            self.launch = launches[words[0]]
        elif name == ".span":
            if (span := " ".join(words)) not in (*SPANS, "all"):
                raise unknown("span", span, (*SPANS, "all"))
            self.span = span
        elif name == ".shader":
            self.provenance = _provenance(words[0], _with_settings({}, words[1:]))
        elif name == ".spans":
            if not self.provenance:
                raise InputError(".spans belongs below a .shader")
            self.provenance = replace(self.provenance, spans=tuple(word.replace("_", " ") for word in words))
        elif name == ".mode":
            self._set_mode(_with_settings({}, words))
            self.mode_line = number
        else:
            self._begin_side(name, number)

    def _set_mode(self, settings: dict[str, str]) -> None:
        self.mode_settings |= settings
        self.mode = self.mode.updated(settings).updated(self.given_mode)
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
            self.stages.append(None)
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


def _provenance(name: str, settings: Mapping[str, Any]) -> Provenance:
    for key, value in settings.items():
        if key not in ("target", "wave", "mode", "mesa", "launch") or value not in get_args(Known):
            answers = ", ".join(get_args(Known))
            raise InputError(f"expected target, wave, mode, mesa or launch, with one of {answers}; not {key}={value}")
    return Provenance(name, (), **settings)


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
