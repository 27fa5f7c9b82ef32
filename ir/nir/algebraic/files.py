"""The rules of a file such as `nir_opt_algebraic.py`. It builds them in loops, so it has to be run.

It gets a stand-in for Mesa's `nir_algebraic`, which collects the rules and generates nothing, and its tuples are made
to remember their lines.
"""

import argparse
import ast
import os
import re
import sys
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from ir.errors import InputError
from ir.nir.algebraic.text import written

_IMPORT = re.compile(rb"^[ \t]*(import|from)[ \t]+nir_algebraic\b", re.MULTILINE)
_MARKER = "__at_line__"
_TestStatus = Enum("_TestStatus", "PASS XFAIL UNSUPPORTED")


@dataclass(frozen=True, slots=True)
class Entry:
    """A rule, as text that can be given to `prove` by itself."""

    text: str
    file: str | None = None
    line: int | None = None
    pass_name: str | None = None
    is_known_to_fail: bool = False
    """Mesa's own test of it is marked `XFAIL`."""


class _Located(tuple[Any, ...]):
    line: int


def _at_line(value: object, line: int) -> object:
    """Marks a tuple, or those in a list, unless they are marked."""
    if type(value) is list:
        value[:] = [_at_line(item, line) if type(item) is tuple else item for item in value]
    elif type(value) is tuple:
        value = _Located(value)
        value.line = line
    return value


class _Marking(ast.NodeTransformer):
    """A rule that a function puts together has the line of the outermost call."""

    def __init__(self) -> None:
        self.is_in_function = False

    def visit(self, node: ast.AST) -> ast.AST:
        was_in_function = self.is_in_function
        self.is_in_function |= isinstance(node, ast.FunctionDef | ast.Lambda)
        self.generic_visit(node)
        self.is_in_function = was_in_function
        is_display = isinstance(node, ast.Tuple) and isinstance(node.ctx, ast.Load)
        if isinstance(node, ast.expr) and (is_display or (isinstance(node, ast.Call) and not was_in_function)):
            call = ast.Call(ast.Name(_MARKER, ast.Load()), [node, ast.Constant(node.lineno)], [])
            return ast.copy_location(call, node)
        return node


def _no_arguments(parser: argparse.ArgumentParser, *_: object) -> argparse.Namespace:
    """What it must be told is where to write."""
    return argparse.Namespace(**{x.dest: os.devnull if x.required else x.default for x in parser._actions})


def holds_nir_rules(file: str) -> bool:
    try:
        return file.endswith(".py") and os.path.isfile(file) and bool(_IMPORT.search(Path(file).read_bytes()))
    except OSError:
        return False


def run_file(file: str) -> list[Entry]:
    """Whatever the file raises is passed on."""
    entries = []

    def algebraic_pass(name: str, transforms: Any, *_: object, **__: object) -> SimpleNamespace:
        caller = sys._getframe(1).f_lineno
        for rule in transforms:
            parts = rule if isinstance(rule, tuple) else (rule,)
            line = next((x.line for x in (rule, *parts) if isinstance(x, _Located)), caller)
            text = written(parts[:2] if parts[2:3] == ("true",) else parts[:3])
            entries.append(Entry(text, file, line, str(name), _TestStatus.XFAIL in parts[3:]))
        return SimpleNamespace(render=str, render_tests=str)

    tree = ast.fix_missing_locations(_Marking().visit(ast.parse(Path(file).read_bytes(), file)))
    assert isinstance(tree, ast.Module)
    stand_in = SimpleNamespace(AlgebraicPass=algebraic_pass, TestStatus=_TestStatus)
    folders = Path(file).resolve().parents
    path = [str(folders[0]), *(str(nir) for folder in folders if (nir := folder / "src/compiler/nir").is_dir())]
    with (
        patch.dict(sys.modules, nir_algebraic=stand_in),
        patch.multiple(sys, path=[*path, *sys.path], dont_write_bytecode=True),
        patch.object(argparse.ArgumentParser, "parse_args", _no_arguments),
    ):
        exec(compile(tree, file, "exec"), {"__name__": "__main__", "__file__": file, _MARKER: _at_line})
    if not entries:
        raise InputError("this file gives no rule to nir_algebraic.AlgebraicPass", file, 1)
    return sorted(entries, key=lambda entry: entry.line or 0)
