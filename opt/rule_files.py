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
def blaming(*files: str) -> Iterator[None]:
    """Report whatever the code in users' files raises as an error at its line."""
    try:
        yield
    except SyntaxError as error:
        raise InputError(error.msg, error.filename or files[0], error.lineno) from None
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in files]
        if not frames:
            raise
        cause = error.cause if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise InputError(cause, frames[-1].filename, frames[-1].lineno) from None


def load_rules(path: str | Path) -> list[Rule]:
    """Run a Python file, and return the rules that it declares."""
    file = str(path)
    if not Path(file).is_file():
        raise InputError("no such rule file", file)
    try:
        with blaming(file):
            names = runpy.run_path(file)
    except OSError as error:
        raise InputError(error.strerror or str(error), file) from None
    found = list(dict.fromkeys(value for value in names.values() if isinstance(value, Rule) and value not in RULES))
    if not found:
        raise InputError("this file declares no rule; decorate a function with @rule", file, 1)
    for rule in found:
        try:
            with blaming(file):
                for rewrite in rule.rewrites:
                    rewrite.pattern(64)
        except InputError as error:
            raise error.at(file, rule.declare.__code__.co_firstlineno) from None
    return found
