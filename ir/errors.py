"""Errors that name their place."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Self


class LocatedError(Exception):
    """Prints as `file:line: cause`."""

    def __init__(self, cause: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(cause, file, line)
        self.cause = cause
        self.file = file
        self.line = line

    def at(self, file: str | None = None, line: int | None = None) -> Self:
        """The same error, with whichever of file and line it lacked."""
        return type(self)(self.cause, self.file or file, self.line or line)

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        return f"{place}: {self.cause}" if place else self.cause


class InputError(LocatedError, ValueError):
    """Something that a user wrote cannot be read."""


def unknown(what: str, word: str, known: Iterable[str]) -> InputError:
    """An error for a word outside a vocabulary, with the nearest word or, if it is short, all of it."""
    words = list(known)
    if close := get_close_matches(word, words, n=1):
        hint = f"; did you mean {close[0]}?"
    else:
        hint = f"; expected one of {', '.join(words)}" if 0 < len(words) <= 12 else ""
    return InputError(f"unknown {what} {word}{hint}")
