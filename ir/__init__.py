"""ACO IR: targets, float modes, programs, their text and their encoding."""

from ir.errors import InputError
from ir.printer import format_source
from ir.program import Source
from ir.reader import Overrides, load, load_pair, parse
from ir.sources import read_sources

__all__ = ["InputError", "Overrides", "Source", "format_source", "load", "load_pair", "parse", "read_sources"]
