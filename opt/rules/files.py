"""Rules from a user's Python file."""

import os
import runpy
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from ir.api import public
from ir.errors import InputError
from opt.language.declaration import Rule
from opt.language.guards import Guard
from opt.rules import RULES


@contextmanager
def blaming(*files: str) -> Iterator[None]:
    """Report whatever the code in users' files raises as an error at its line. What it prints goes to stderr."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except SyntaxError as error:
        raise InputError(error.msg, error.filename or next(iter(files), None), error.lineno) from None
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in files]
        if not frames:
            raise
        cause = error.cause if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise InputError(cause, frames[-1].filename, frames[-1].lineno) from None


def _check_declaration(rule: Rule) -> None:
    if not isinstance(rule.declare(), Iterable):
        raise InputError(f"the rule {rule.name} must yield what rewrite(...) returns")
    for rewrite in rule.rewrites:
        if not isinstance(rewrite.text, str) or not all(isinstance(guard, Guard) for guard in rewrite.guards):
            raise InputError("rewrite(...) takes a text and then guards, such as when(...) or needs(...)")
        rewrite.pattern(64)


@public
def load_rules(path: str | Path) -> list[Rule]:
    """Run a Python file, and return the rules that it declares."""
    file = str(path)
    if not os.path.isfile(file):
        raise InputError("no such rule file", file)
    if not file.endswith(".py"):
        raise InputError("rules are declared in a .py file; a pair in a .aco file is for wavecheck check", file)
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
            if sum(other.name == rule.name for other in found) > 1:
                raise InputError(f"two rules are named {rule.name}")
            with blaming(file):
                _check_declaration(rule)
        except InputError as error:
            raise error.at(file, rule.declare.__code__.co_firstlineno) from None
    return found
