"""Writing to the terminal, and the exit statuses."""

import json
import sys
from typing import Any

from rich.console import Console
from rich.text import Span, Text

from ir.errors import LocatedError
from verify.jobs.progress import abandon

OK, FAILED, BAD_INPUT, UNDECIDED = range(4)


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError


def printable(text: str) -> str:
    """Users' text on one line, with anything that a terminal would obey made visible."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def show(*lines: Text | str, stderr: bool = False) -> None:
    console = _Console(stderr=stderr, soft_wrap=True, markup=False, highlight=False, emoji=False)
    try:
        for line in lines:
            console.print(printable(line) if isinstance(line, str) else _printable_text(line))
    except OSError:
        if not stderr:
            raise
        abandon(sys.stderr)


def _printable_text(line: Text) -> Text:
    def moved(offset: int) -> int:
        return len(printable(line.plain[:offset]))

    return Text(printable(line.plain), spans=[Span(moved(s.start), moved(s.end), s.style) for s in line.spans])


def complain(message: str, level: str = "error") -> None:
    show(Text.assemble((f"{level}: ", "bold red" if level == "error" else "yellow"), printable(message)), stderr=True)


def emit(record: dict[str, Any]) -> None:
    print(json.dumps(record), flush=True)


def report_error(error: LocatedError, as_json: bool) -> None:
    if as_json:
        emit({"file": error.file, "error": error.cause, "line": error.line})
    complain(str(error))
