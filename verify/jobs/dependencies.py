"""The files that users' code reads: the modules that it imports, at any time and depth, and its data."""

import hashlib
import os
import sys
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType

_OURS = tuple(f"{Path(__file__).parents[2] / name}{os.sep}" for name in ("ir", "emu", "opt", "verify"))
_STANDARD, _INSTALLED = (sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib"))
_read: dict[str, str] = {}
"""The digest that each file had when this process first read it."""


def _digest(path: str) -> str:
    with suppress(OSError):
        if os.path.isfile(path):
            return hashlib.sha256(Path(path).read_bytes()).hexdigest()
    return ""


def _add(path: str) -> None:
    if path not in _read:
        # Finding the digest opens the file too.
        _read[path] = ""
        _read[path] = _digest(path)


def _on_event(event: str, arguments: tuple[object, ...]) -> None:
    if event != "open":
        return
    file, _, flags = arguments
    if (
        not isinstance(file, str | bytes | os.PathLike)
        or not isinstance(flags, int)
        or flags & (os.O_WRONLY | os.O_RDWR)
    ):
        return
    path = os.path.abspath(os.fsdecode(file))
    with suppress(ValueError):
        path = source_from_cache(path)
    if path.startswith(_OURS) or (path.startswith(_STANDARD) and not path.startswith(_INSTALLED)):
        return
    frame: FrameType | None = sys._getframe(1)
    while frame and os.path.abspath(frame.f_code.co_filename) not in _read:
        frame = frame.f_back
    if frame:
        _add(path)


def watch(files: Iterable[str]) -> None:
    """From now on, note what the code in these files reads, and what the code in those reads."""
    for file in files:
        if not _read:
            sys.addaudithook(_on_event)
        _add(os.path.abspath(file))


def files_read() -> dict[str, str]:
    return dict(_read)


def changed(digests: dict[str, str]) -> list[str]:
    return [path for path, digest in digests.items() if _digest(path) != digest]
