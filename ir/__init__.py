"""ACO IR: targets, float modes, programs, their text and their encoding."""

from ir.aco.printer import format_source
from ir.aco.program import Source
from ir.aco.reader import Overrides, load, load_pair, parse
from ir.errors import InputError
from ir.legality.lint import Problem, lint
from ir.logs.sources import read_sources

__all__ = [
    "InputError",
    "Overrides",
    "Problem",
    "Source",
    "format_source",
    "lint",
    "load",
    "load_pair",
    "parse",
    "read_sources",
]
