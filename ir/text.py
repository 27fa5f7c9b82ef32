"""Bytes to clean, numbered lines: what saving, pasting and logging do to a text is undone here."""

import codecs
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from ir import limits
from ir.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Line = tuple[int, str]
"""A line's number in the user's file, and its words with one space between them."""

END = "#"
"""Stands for the last line of a text, if that is blank: a diff is known to be whole by its length."""

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
    b"\xfd7zXZ\0": lzma.open,
}
_SPIR_V = (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03")
_COLOUR = re.compile(r"\x1b(\[[\d;]*[mK]|\(B)|\ufeff")
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d+)?"
_TIME = rf"(?:\w{{3,5}}\.? \d\d? |\d{{4}}-\d\d-\d\d[T ])?{_CLOCK}(?:Z|[-+]\d\d:?\d\d)?"
_PREFIX = re.compile(rf"(?:> ?|(?:{_TIME}|\[{_TIME}\]|\[ ?\d+\.\d+\])(?: \S+ [^\s\[]+\[\d+\]:)?(?: |$))++")
"""Quoting in mail and Markdown, and time stamps: journald's, with their host and process, and those of CI logs."""


class _Metered(io.RawIOBase):
    """A stream whose first bytes can be seen, even in a pipe. If it decompresses another, it is held to the limit."""

    def __init__(self, stream: io.BufferedIOBase, compressed: "_Metered | None" = None) -> None:
        self.stream = stream
        self.compressed = compressed
        self.head = stream.read(6)
        self.unread = self.head
        self.count = self.count_at_dump = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.unread or self.stream.read1(len(buffer))
        data, self.unread = data[: len(buffer)], data[len(buffer) :]
        buffer[: len(data)] = data
        self.count += len(data)
        if self.compressed:
            self.count_at_dump = self.count if b"ACO shader stage" in data else self.count_at_dump
            if self.count > max(self.count_at_dump + limits.FREE_EXPANSION, limits.EXPANSION * self.compressed.count):
                raise InputError(f"the file expands over {limits.EXPANSION}-fold; if that is right, decompress it")
        return len(data)


def _decoded(stream: io.BufferedIOBase) -> io.TextIOWrapper:
    data = _Metered(stream)
    for magic, decompress in _DECOMPRESSORS.items():
        if data.head.startswith(magic):
            data = _Metered(decompress(io.BufferedReader(data)), data)
            break
    if data.head.startswith(_SPIR_V):
        raise InputError("this is SPIR-V, not ACO IR; `wavecheck capture` compiles it to a pair")
    is_utf16 = data.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return io.TextIOWrapper(io.BufferedReader(data, 1 << 16), "utf-16" if is_utf16 else "utf-8-sig", errors="replace")


def read_lines(path: str | Path) -> Iterator[str]:
    """The lines of a file, or of standard input for `-`, decompressed and decoded but otherwise as they are."""
    is_stdin = str(path) == "-"
    if not is_stdin and os.path.isdir(path):
        raise InputError("expected a file, or for check and lint a folder with .aco files or logs in it", str(path))
    number = 0
    try:
        with open(0 if is_stdin else path, "rb", closefd=not is_stdin) as stream:
            number = 1
            text = _decoded(stream)
            while line := text.readline(limits.FOREIGN_LINE + 1):
                if len(line) > limits.FOREIGN_LINE:
                    raise InputError(f"the line is longer than {limits.FOREIGN_LINE:,} characters; is this text?")
                yield line
                number += 1
    except InputError as error:
        raise error.at(str(path), number) from None
    except (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
        raise InputError(f"the compressed data is cut short or damaged ({error})", str(path), number) from None
    except OSError as error:
        raise InputError(error.strerror or str(error), str(path), number or None) from None


def read_text(path: str | Path) -> str:
    return "".join(read_lines(path))


def cleaned_lines(lines: Iterator[str]) -> Iterator[Line]:
    number = last = 0
    for number, line in enumerate(lines, 1):
        if "\x1b" in line or "\ufeff" in line:
            line = _COLOUR.sub("", line)
        if line := " ".join(line.split()):
            prefix = _PREFIX.match(line)
            if line := line[prefix.end() :] if prefix else line:
                last = number
                yield number, line
    if last < number:
        yield number, END


def file_lines(path: str | Path) -> Iterator[Line]:
    """The lines of a file that are not blank, without colours, quoting or time stamps."""
    return cleaned_lines(read_lines(path))


def text_lines(text: str) -> Iterator[Line]:
    """As `file_lines`, of a text."""
    return cleaned_lines(io.StringIO(text, newline=None))


class Excerpt:
    """Lines that are kept to be parsed, as long as they are within the limits."""

    def __init__(self) -> None:
        self.lines: list[Line] = []
        self.characters = 0

    @classmethod
    def of(cls, lines: Iterable[Line]) -> list[Line]:
        excerpt = cls()
        for line in lines:
            excerpt.add(line)
        return excerpt.lines

    def add(self, line: Line) -> None:
        self.characters += len(line[1])
        if len(self.lines) >= limits.PROGRAM_LINES or self.characters > limits.PROGRAM_CHARACTERS:
            most = f"{limits.PROGRAM_LINES:,} lines and {limits.PROGRAM_CHARACTERS:,} characters"
            raise InputError(f"too long: a file of programs, or a dump in a log, has at most {most}", line=line[0])
        self.lines.append(line)
