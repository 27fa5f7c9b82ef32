"""The shaders of a driver's log: which dumps belong together, what they are called, and how they are read."""

import hashlib
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from ir.aco.program import IR_ONLY, Program, Provenance, Source, Span
from ir.aco.reader import NO_OVERRIDES, Overrides
from ir.aco.stages import parse_stage
from ir.aco.titles import ALLOCATED, SELECTED, SPILLED, TITLES
from ir.errors import InputError
from ir.isa.mode import FloatMode
from ir.logs.dumps import ONE_THREAD, Dump, find_dumps
from ir.logs.header import Header
from ir.logs.listings import Listing
from ir.logs.settings import logged_mode, read_pair
from ir.logs.spans import PASSES, with_listings
from ir.text import Line

_PASSES_UP_TO = {
    SPILLED: ("phi lowering", "value numbering", "optimizer", "reduction setup", "exec mask insertion", "spilling"),
    ALLOCATED: ("scheduling", "register allocation"),
}
_SUFFIXES = {(SELECTED, ALLOCATED): "", (SELECTED, SPILLED): ".opt", (SPILLED, ALLOCATED): ".ra"}
_SUSPENSE = 16
"""How many shaders are held back after one that did not finish."""


@dataclass(frozen=True, slots=True)
class DumpPair:
    """Two neighbouring dumps of a shader, not yet parsed. In another span than `ir`, its first and its last."""

    name: str
    before: Dump
    after: Dump
    headers: frozenset[Header]
    span: Span = "ir"

    @property
    def mode(self) -> FloatMode | None:
        """As the NIR above it shows it."""
        return logged_mode(self.headers, NO_OVERRIDES)

    def identities(self, targets: Iterable[str]) -> tuple[str, ...]:
        """Its name, which lasts as long as instruction selection does the same, and then its SPIR-V and stage."""
        sources = "+".join(sorted(header.source for header in self.headers if header.source))
        names = [self.name, *[re.sub(r"-\w+", f"-{sources}", self.name)] * bool(sources)]
        return tuple(" ".join((name, self.span, *sorted(targets))) for name in names)

    @property
    def _parts(self) -> tuple[tuple[Dump, ...], tuple[Listing, ...]]:
        if self.span == "ir":
            return (self.before, self.after), ()
        return ((self.before,), self.before.nir) if self.span == "isel" else ((self.after,), self.after.code)

    @property
    def lines(self) -> list[Line]:
        """All that its programs are read from."""
        dumps, listings = self._parts
        parts: tuple[Dump | Listing, ...] = (*dumps, *listings)
        return [line for part in parts for line in part.lines]

    @property
    def log(self) -> str:
        nir, code = (self.before.nir, self.after.code) if self.span != "ir" else ((), ())
        parts: tuple[Dump | Listing, ...] = (*nir, self.before, self.after, *code)
        return "".join(f"{text}\n" for part in parts for _, text in ((0, part.title), *part.lines))

    def read(self, file: str, overrides: Overrides) -> list[Source]:
        titles = TITLES[TITLES.index(self.before.title) + 1 : TITLES.index(self.after.title) + 1]
        passes = PASSES.get(self.span) or tuple(name for title in titles for name in _PASSES_UP_TO[title])
        known, (dumps, listings) = Provenance(self.name, passes, span=self.span), self._parts
        try:
            sources = read_pair([dump.lines for dump in dumps], self.headers, known, overrides, file)
            _check_whole(dumps, sources[0].programs)
            if self.span == "ir":
                return sources
            single = (replace(source, targets=(target,)) for source in sources for target in source.targets)
            return [with_listings(source, listings, self.log, self.headers) for source in single]
        except InputError as error:
            raise InputError(f"{self.name}: {error.cause}", file, error.line or dumps[0].line) from None


def _check_whole(dumps: tuple[Dump, ...], programs: tuple[Program, ...]) -> None:
    for dump, program in zip(dumps, programs, strict=True):
        if not _is_sound(dump, program):
            raise InputError(f'in the "{dump.title}" dump, lines are lost or {ONE_THREAD}', line=dump.line)
    if programs[0].constant_data != programs[-1].constant_data:
        raise InputError("the two dumps have different constant data: one of them is cut", line=dumps[-1].line)


def _is_sound(dump: Dump, program: Program) -> bool:
    """Whether it has the shape that ACO gives every program."""
    blocks = program.blocks
    labels = [f"BB{index}" for index in range(len(blocks))]
    named = {label for block in blocks for label in (*block.logical_predecessors, *block.linear_predecessors)}
    named |= {b for i in program.instructions() for f in i.fields if f.startswith("BB") for b in f.split(",")}
    return (
        [block.label for block in blocks] == labels
        and named <= set(labels)
        and sum(text.startswith("/* logical preds:") for _, text in dump.lines) == len(blocks)
        and program.start is not None
        and all(i.opcode != "s_endpgm" for block in blocks for i in block.instructions[:-1])
    )


def _stage(dump: Dump) -> str:
    stage = parse_stage(dump.lines[0][1]) if dump.lines else None
    return "_".join(stage.software if stage else ()).lower() or "shader"


@dataclass(slots=True)
class _Shader:
    dumps: list[Dump]
    fault: InputError | None = None
    name: str = field(init=False)

    def __post_init__(self) -> None:
        first = self.dumps[0]
        text = "\n".join(text for _, text in first.lines if not text.startswith("//"))
        self.name = f"{_stage(first)}-{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:10]}"

    def discredit(self) -> None:
        """Its dumps may be those of several shaders."""
        self.fault = InputError(f"lines are lost or {ONE_THREAD}", line=self.dumps[-1].line)
        del self.dumps[1:]

    def contents(self, spans: Collection[Span]) -> Iterator[DumpPair | tuple[str, InputError]]:
        first, last = self.dumps[0], self.dumps[-1]
        if "isel" in spans and not self.fault:
            yield DumpPair(self.name, first, last, first.headers, "isel")
        for before, after in pairwise(self.dumps) if "ir" in spans else ():
            if not (before.fault or after.fault):
                yield DumpPair(self.name + _SUFFIXES[before.title, after.title], before, after, first.headers)
        if "asm" in spans and not self.fault:
            yield DumpPair(self.name, first, last, first.headers, "asm")
        if self.fault:
            yield self.name, InputError(f"{self.name}: {self.fault.cause}", line=self.fault.line)


def _is_prolog(dump: Dump) -> bool:
    """A vertex prolog is made of machine code at once, and printed once."""
    return not dump.fault and not any(re.search(r"%[1-9]|p_startpgm", text) for _, text in dump.lines)


def _shaders(lines: Iterable[Line], keeps_listings: bool) -> Iterator[_Shader]:
    shader: _Shader | None = None
    for found in find_dumps(lines, keeps_listings):
        if isinstance(found, InputError):
            if shader:
                shader.fault = shader.fault or found
            continue
        if found.title == SELECTED and _is_prolog(found):
            continue
        if shader and TITLES.index(found.title) <= TITLES.index(shader.dumps[-1].title):
            yield _ended(shader)
            shader = None
        if shader:
            shader.dumps.append(found)
        else:
            shader = _Shader([found])
        if found.title == ALLOCATED:
            yield _ended(shader)
            shader = None
    if shader:
        yield _ended(shader)


def _ended(shader: _Shader) -> _Shader:
    first, last = shader.dumps[0], shader.dumps[-1]
    advice = "the log was cut, or not made with RADV_DEBUG=preoptir,shaders"
    if fault := next((dump.fault for dump in shader.dumps if dump.fault), None):
        shader.fault = fault
    elif first.title == ALLOCATED:
        shader.fault = InputError(f'no "{SELECTED}" dump is above this one: {advice}', line=first.line)
    elif last.title != ALLOCATED:
        shader.fault = shader.fault or InputError(f'no "{ALLOCATED}" dump follows this one: {advice}', line=last.line)
    else:
        shader.fault = None
    if len({_stage(dump) for dump in shader.dumps if not dump.fault}) > 1:
        shader.discredit()
    return shader


def _unmixed(shaders: Iterable[_Shader]) -> Iterator[_Shader]:
    """Two threads can print whole dumps in turn, and then one shader's last dump follows another's first.

    That starts with a shader that does not finish and ends with a dump that has no start, so what follows the one is
    held back until it is clear whether the other comes.
    """
    held: list[_Shader] = []
    unfinished = 0
    for shader in shaders:
        if unfinished and shader.dumps[0].title != SELECTED:
            for suspect in (*held, shader):
                suspect.discredit()
            yield from (*held, shader)
            held, unfinished = [], unfinished - 1
            continue
        if unfinished:
            held.append(shader)
        else:
            yield shader
        unfinished += shader.dumps[-1].title != ALLOCATED
        if len(held) >= _SUSPENSE:
            yield from held
            held, unfinished = [], 0
    yield from held


def find_shaders(
    lines: Iterable[Line], spans: Collection[Span] = IR_ONLY
) -> Iterator[DumpPair | tuple[str, InputError]]:
    """The pairs of a log as it is read, and the name and error of each shader that is not whole."""
    for shader in _unmixed(_shaders(lines, set(spans) != {"ir"})):
        yield from shader.contents(spans)
