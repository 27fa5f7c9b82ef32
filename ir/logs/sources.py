"""The pairs in any input: a `.aco` file in any of its forms, or a driver's log of any length."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

from ir.aco.forms import HUNK, is_before
from ir.aco.parser import is_directive
from ir.aco.program import Source
from ir.aco.reader import NO_OVERRIDES, Overrides, directives_as_overrides, read_document
from ir.aco.titles import HEADINGS, SELECTED, opens_log
from ir.api import checked
from ir.errors import InputError, LocatedError
from ir.logs.shaders import DumpPair, find_shaders
from ir.text import Excerpt, Line, file_lines


@dataclass(frozen=True, slots=True)
class Unparsed:
    """A pair that has been found. Finding is quick; this can be sent to another process for the slow part."""

    file: str
    name: str
    read: Callable[[], list[Source]]
    """One source, or one for each target where they read the text differently. Raises InputError."""
    lines: Sequence[Line] = ()
    context: str = ""
    """With the overrides, the text of the lines and this are all that its programs depend on."""
    stops_file: bool = False
    """It stands for an error after which the file could not be read on."""
    identities: tuple[str, ...] = ()
    """What it would be known by in the output of another build of the compiler, the surest first."""

    @property
    def content(self) -> str:
        return "\n".join((self.context, *(text for _, text in self.lines)))

    @property
    def digest(self) -> str:
        """Of its content. An error has none."""
        return hashlib.sha256(self.content.encode(errors="replace")).hexdigest()[:32] if self.lines else ""

    @classmethod
    def failed(cls, name: str, error: LocatedError, stops_file: bool = True) -> "Unparsed":
        return cls(error.file or "", name, partial(_raise, error), stops_file=stops_file)


def _raise(error: LocatedError) -> list[Source]:
    raise error


def find_pairs(
    path: str | Path, overrides: Overrides = NO_OVERRIDES, *, or_program: bool = False
) -> Iterator[Unparsed]:
    """The pairs of a file, or of standard input for `-`, as it is read. Only their `read` raises InputError.

    With `or_program`, one dump alone is a program, rather than a log that was cut.
    """
    file, stem = str(path), Path(path).stem
    try:
        lines = file_lines(path)
        head, is_log = _head(lines, or_program)
        if is_log:
            given = directives_as_overrides([line for line in head if is_directive(line[1])], overrides, file)
            yield from _in_log(chain(head, lines), file, given)
        else:
            text = Excerpt.of(chain(head, lines))
            names = (os.path.relpath(file), Path(file).name)
            yield Unparsed(file, stem, partial(read_document, text, overrides, file), text, identities=names)
    except InputError as error:
        yield Unparsed.failed(stem, error.at(file))


def _head(lines: Iterator[Line], or_program: bool) -> tuple[list[Line], bool]:
    """The lines up to the one that shows whether this is a log. A title that ends a line may be prose; two are not."""
    head, titles = Excerpt(), 0
    for line in lines:
        text = line[1]
        titles += opens_log(text) and text[0] not in "+-#"
        if (is_log := titles > 1 or (text in HEADINGS and not or_program)) or HUNK.match(text) or is_before(text):
            return [*head.lines, line], is_log
        try:
            head.add(line)
        except InputError:
            # A game may say more before its first shader than a file of programs may hold.
            if first := next((line for line in lines if opens_log(line[1])), None):
                return [*head.lines, first], True
            raise
    return head.lines, False


def holds_log(path: str | Path) -> bool:
    """Also if the file cannot be read, so that this is reported."""
    try:
        return any(opens_log(text) for _, text in file_lines(path))
    except InputError:
        return True


def _in_log(lines: Iterator[Line], file: str, overrides: Overrides) -> Iterator[Unparsed]:
    if not overrides.targets:
        raise InputError("no target: a log does not name its GPU, so pass --target, as in --target navi21", line=1)
    is_empty = True
    for found in find_shaders(lines, overrides.spans):
        is_empty = False
        if isinstance(found, DumpPair):
            given = replace(overrides, span=found.span)
            context = repr((found.name, len(found.before.lines), sorted(map(repr, found.headers)), given))
            read, names = partial(found.read, file, given), found.identities(given.targets)
            yield Unparsed(file, found.name, read, found.lines, context, identities=names)
        else:
            yield Unparsed.failed(found[0], found[1].at(file), stops_file=False)
    if is_empty:
        raise InputError(f'the log has no "{SELECTED}" dump; make it with RADV_DEBUG=preoptir,shaders,nocache', line=1)


@checked
def read_sources(path: str | Path, overrides: Overrides = NO_OVERRIDES) -> Iterator[Source | InputError]:
    """Each pair of a file or log as it is read, or else the error of that shader."""
    for pair in find_pairs(path, overrides):
        try:
            yield from pair.read()
        except InputError as error:
            yield error
