"""What a command's exit status must show, whatever goes wrong later."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from ir.errors import InputError
from verify.reports import terminal


@dataclass(slots=True)
class Status:
    has_failure: bool = False
    has_write_error: bool = False

    def final(self, status: int) -> int:
        if self.has_failure or status == terminal.FAILED:
            return terminal.FAILED
        return terminal.BAD_INPUT if self.has_write_error else status


_STATUS: ContextVar[Status] = ContextVar("status")


def begin() -> Status:
    _STATUS.set(Status())
    return _STATUS.get()


def note_failure() -> None:
    """The command has refuted something or found a crash, and so ends with 1."""
    _STATUS.get(Status()).has_failure = True


@contextmanager
def writing() -> Iterator[None]:
    """A file that cannot be written is reported, and the run goes on."""
    try:
        yield
    except (InputError, OSError) as error:
        terminal.complain(str(error))
        _STATUS.get(Status()).has_write_error = True
