"""Rules from a user's Python file."""

import runpy
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ir.errors import InputError
from opt.declaration import Rule
from opt.rules import RULES


@contextmanager
def blaming(file: str, line: int | None = None) -> Iterator[None]:
    """Report whatever a user's code raises as an error at its line."""
    try:
        yield
    except SyntaxError as error:
        raise InputError(error.msg, file, error.lineno) from None
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
        if isinstance(error, InputError):
            raise error.at(file, lines[-1] if lines else line) from None
        if not lines and not isinstance(error, OSError | ValueError):
            raise
        raise InputError(f"{type(error).__name__}: {error}", file, lines[-1] if lines else line) from None


def load_rules(path: str | Path) -> list[Rule]:
    """Run a Python file, and return the rules that it declares."""
    file = str(path)
    if not Path(file).is_file():
        raise InputError("no such rule file", file)
    with blaming(file):
        found = [value for value in runpy.run_path(file).values() if isinstance(value, Rule) and value not in RULES]
    if not found:
        raise InputError("this file declares no rule; decorate a function with @rule", file, 1)
    for rule in found:
        with blaming(file, rule.declare.__code__.co_firstlineno):
            for rewrite in rule.rewrites:
                rewrite.pattern(64)
    return found
