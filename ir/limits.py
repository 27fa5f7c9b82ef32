"""How much input is read. Each limit is far above what a real shader needs."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

LINE = 65_536
"""Characters in a line of a program."""
FOREIGN_LINE = 16 << 20
"""Characters in any other line, such as what a game writes to the same log."""
PROGRAM_LINES = 500_000
PROGRAM_CHARACTERS = 64 << 20
"""Both hold for a `.aco` file, and for each dump in a log."""
VECTOR_DWORDS = 64
COPIES = 1024
"""In a `p_parallelcopy` that has one on each line."""
EXPANSION = 100
FREE_EXPANSION = 4 << 20
"""A compressed file may grow to more than `EXPANSION` times its size only if it has a dump every so many bytes."""


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Some walks recurse as deep as the longest chain of terms, or the deepest branch, in a program."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, 100_000))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
