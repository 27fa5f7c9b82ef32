"""Texts to sources: one file, two files, the sides of a diff, or two dumps from a log."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from ir.aco import forms
from ir.aco.binding import bind, shown_wave
from ir.aco.dialects import DEFAULT_DIALECT, MESA_22_3, dialect_of, format_version, parse_version
from ir.aco.implied_flags import modernised, with_narrow_borrows, without_borrows
from ir.aco.parser import Parser, check_length
from ir.aco.program import SPANS, Launch, Program, Provenance, Source, Span
from ir.aco.stages import is_old_stage_line
from ir.api import check_fields, checked
from ir.errors import InputError
from ir.isa.mode import FloatMode
from ir.isa.questions import check_answers
from ir.isa.target import Gfx, parse_target
from ir.text import Excerpt, Line, file_lines, text_lines


@dataclass(frozen=True, slots=True)
class Overrides:
    """Settings that take the place of a file's directives, spelt as the directives spell them."""

    targets: Sequence[str] = ()
    wave: int | None = None
    mode: Mapping[str, str] = field(default_factory=dict)
    assume: Mapping[str, str] = field(default_factory=dict)
    mesa: str | None = None
    launch: Launch | None = None
    span: str | None = None
    """Which part of the compiler a log is read for: `isel`, `ir` (the default), `asm` or `all`."""

    @property
    def spans(self) -> tuple[Span, ...]:
        return tuple(span for span in SPANS if self.span in (span, "all")) or ("ir",)

    def __post_init__(self) -> None:
        check_fields(self)
        if self.span not in (None, *SPANS, "all"):
            raise InputError(f"a span is isel, ir, asm or all, not {self.span}")
        for name in self.targets:
            parse_target(name)
        if self.wave not in (None, 32, 64):
            raise InputError(f"a wave has 32 or 64 lanes, not {self.wave}")
        FloatMode().updated(self.mode)
        check_answers(self.assume)
        if self.mesa is not None:
            object.__setattr__(self, "mesa", format_version(parse_version(self.mesa)))


NO_OVERRIDES = Overrides()


@dataclass(frozen=True, slots=True)
class _Printed:
    """The text is a driver's own output."""

    wave: int | None
    """As the rest of the log shows it."""


@checked
def load(path: str | Path, overrides: Overrides = NO_OVERRIDES) -> Source:
    """Read a `.aco` file."""
    return _only(read_document(_kept(file_lines(path), str(path)), overrides, str(path)))


@checked
def parse(text: str, overrides: Overrides = NO_OVERRIDES, file: str = "<text>") -> Source:
    """Read the text of a `.aco` file. Raises InputError, with the line and the cause."""
    return _only(read_document(_kept(text_lines(text), file), overrides, file))


@checked
def load_pair(before: str | Path, after: str | Path, overrides: Overrides = NO_OVERRIDES) -> Source:
    """Read a pair from two files of one program each. The directives of the first hold for both."""
    return _only(read_two_files(before, after, overrides))


def read_two_files(before: str | Path, after: str | Path, overrides: Overrides) -> list[Source]:
    texts = [(file, _unwrapped(_kept(file_lines(file), file), file)) for file in map(str, (before, after))]
    return _read(texts, overrides)[0]


def read_document(lines: Sequence[Line], overrides: Overrides, file: str) -> list[Source]:
    if "ir" not in overrides.spans:
        raise InputError(f"--span {overrides.span} needs a driver's log or a shader, and this is ACO IR alone", file, 1)
    lines = _unwrapped(lines, file)
    with _in(file):
        sides = forms.diff_sides(lines) or [lines]
    return _read([(file, side) for side in sides], overrides)[0]


def read_dumps(
    dumps: Sequence[Sequence[Line]], wave: int | None, overrides: Overrides, file: str
) -> tuple[list[Source], bool]:
    """One dump or two, and whether the wave size is known. A log may mix sizes, so a shader's own comes first."""
    if overrides.targets and all(parse_target(name).gfx < Gfx.GFX10 for name in overrides.targets):
        wave = wave or 64
    return _read([(file, lines) for lines in dumps], overrides, _Printed(wave))


def directives_as_overrides(lines: Sequence[Line], overrides: Overrides, file: str) -> Overrides:
    """The overrides, completed from directives that stand above a log."""
    reader = Parser(file, overrides.mode, overrides.wave)
    reader.feed(lines)
    mode = {**reader.mode_settings, **overrides.mode}
    targets = overrides.targets or [target.name for target in reader.targets]
    answers = {**reader.answers, **overrides.assume}
    return Overrides(
        targets,
        overrides.wave or reader.wave,
        mode,
        answers,
        overrides.mesa or reader.mesa,
        overrides.launch or reader.launch,
        overrides.span or reader.span,
    )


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
        check_length(text, file, number)
    with _in(file):
        return forms.unnumbered(forms.unfenced(lines))


def _only(sources: list[Source]) -> Source:
    if len(sources) > 1:
        raise InputError("the programs differ from target to target; choose one with --target", sources[0].file, 1)
    return sources[0]


def _read(
    texts: Sequence[tuple[str, Sequence[Line]]], overrides: Overrides, printed: _Printed | None = None
) -> tuple[list[Source], bool]:
    """One text or the two of a pair, for all targets at once unless it means something else on each."""
    groups = [overrides]
    may_be_old = any(is_old_stage_line(text) or text.lower().startswith(".mesa") for _, x in texts for _, text in x)
    if overrides.mesa or may_be_old or any(forms.has_variants(lines) for _, lines in texts):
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


def _read_for(
    texts: Sequence[tuple[str, Sequence[Line]]], overrides: Overrides, printed: _Printed | None
) -> tuple[Source, bool]:
    target = parse_target(overrides.targets[0]) if overrides.targets else None
    first = reader = None
    programs: list[Program] = []
    is_old: list[bool] = []
    for file, lines in texts:
        reader = Parser(file, overrides.mode, overrides.wave, first, printed is not None)
        first = first or reader
        with _in(file):
            reader.feed(list(forms.from_test_checks(lines, target)))
            programs += (replace(p, stage=stage) for p, stage in zip(reader.programs(), reader.stages, strict=True))
            is_old += reader.is_old
            if len(texts) > 1 and len(reader.sides) > 1:
                raise InputError("this file holds a pair, where one program is expected")
    assert first and reader
    if first.targets and reader.targets and set(first.targets) != set(reader.targets) and not overrides.targets:
        raise InputError(f".target differs from that of {first.file}; choose with --target", file, reader.target_line)
    reader.targets = first.targets or reader.targets
    reader.mesa = overrides.mesa or reader.mesa or (str(MESA_22_3) if all(is_old) else None)
    dialect = dialect_of(reader.mesa) if reader.mesa else DEFAULT_DIALECT
    is_old = [old or dialect.implies_flags for old in is_old]
    stage = next((program.stage for program in programs if program.stage), None)
    launch = overrides.launch or reader.launch or ("merged" if stage and stage.is_merged else "any")
    programs = [replace(program, dialect=dialect, stage=stage, launch=launch) for program in programs]
    shown = shown_wave(list(map(without_borrows, programs)) if any(is_old) else programs) or (printed and printed.wave)
    wave = (printed and shown) or overrides.wave or reader.wave or shown or 64
    if any(is_old) and wave == 32:
        programs = list(map(with_narrow_borrows, programs))
    if first.file != reader.file:
        with _in(first.file):
            bind(programs[:1], wave)
    with _in(reader.file):
        bound = zip(bind(programs, wave), is_old, strict=True)
        programs = [modernised(program, target.gfx) if old and target else program for program, old in bound]
        return _assemble(reader, programs, overrides), shown is not None


def _assemble(reader: Parser, programs: list[Program], overrides: Overrides) -> Source:
    before, *after = programs
    if reader.span:
        raise InputError(".span belongs above a driver's log, and this is ACO IR alone", line=1)
    if after:
        _check_inputs(before, after[0])
    targets = tuple(dict.fromkeys(map(parse_target, overrides.targets) if overrides.targets else reader.targets))
    if not targets:
        raise InputError("no target: add a line such as `.target gfx10.3`, or pass --target", line=1)
    if before.wave == 32 and (old := [target for target in targets if target.gfx < Gfx.GFX10]):
        raise InputError(f"{old[0]} has no wave32, which this program uses", line=next(before.instructions()).line)
    answers = reader.answers | dict(overrides.assume)
    provenance = reader.provenance and _overridden(reader.provenance, overrides)
    return Source(before, after[0] if after else None, targets, answers, reader.file, provenance, reader.mesa)


def is_mode_given(overrides: Overrides) -> bool:
    """Whether the mix is fused is a fact of the chip, and says nothing of the shader's mode."""
    return bool(overrides.mode.keys() - {"fused_mad_mix"})


def _overridden(provenance: Provenance, overrides: Overrides) -> Provenance:
    return replace(
        provenance,
        wave="given" if overrides.wave else provenance.wave,
        mode="given" if is_mode_given(overrides) else provenance.mode,
        mesa="given" if overrides.mesa else provenance.mesa,
    )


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
