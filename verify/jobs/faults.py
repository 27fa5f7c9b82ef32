"""Faults of wavecheck's own."""

import traceback
from pathlib import Path

from ir.errors import LocatedError


class InternalError(LocatedError):
    """A fault of wavecheck's own. It leaves its input undecided."""


class WorkerLostError(Exception):
    """The worker that had an item died, or was stopped."""


def internal_error(error: Exception, file: str | None = None) -> InternalError:
    if isinstance(error, MemoryError):
        return InternalError("out of memory", file)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{Path(frame.filename).name}:{frame.lineno}"
    return InternalError(f"internal error, please report it: {type(error).__name__} at {place}: {error}", file)
