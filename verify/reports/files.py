"""Files that a run writes. Each appears whole or not at all, and none takes the place of an input."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path

from ir.aco.printer import format_source
from ir.aco.program import Source
from ir.errors import InputError
from verify.reports.terminal import printable
from verify.reports.text import origin
from verify.results import Result


def claim(path: str, taken: set[str]) -> None:
    """Fail now, not at the end of a long run, if a report cannot be written. `taken` holds real paths."""
    real = os.path.realpath(path)
    if real in taken:
        raise InputError("a report would overwrite this file, which the run reads or writes already", path)
    if os.path.isdir(real):
        raise InputError("expected the name of a file to write, not of a folder", path)
    if not _is_stream(path):
        make_folder(os.path.dirname(real))
    taken.add(real)


def make_folder(path: str) -> None:
    try:
        os.makedirs(path, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make this folder: {error.strerror}", path) from None
    if not os.access(path, os.W_OK | os.X_OK):
        raise InputError("cannot write to this folder", path)


def _is_stream(path: str | Path) -> bool:
    return os.path.exists(path) and not os.path.isfile(path)


@contextmanager
def _naming(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write this file: {error.strerror}", str(path)) from None


def write_whole(path: str | Path, text: str) -> None:
    data = text.encode(errors="backslashreplace")
    if _is_stream(path):
        with _naming(path):
            Path(path).write_bytes(data)
        return
    real = Path(path).resolve()
    draft = real.with_name(f".wavecheck-{os.getpid()}.tmp")
    try:
        with _naming(path):
            draft.write_bytes(data)
            draft.replace(real)
    finally:
        draft.unlink(missing_ok=True)


def free_name(folder: str, name: str, target: str, taken: set[str], span: str = "ir") -> str:
    suffix = ".aco" if span == "ir" else f".{span}.log"
    stem = re.sub(r"[^A-Za-z0-9_.-]|^[.-]", "_", f"{name[:120]}.{target}")
    paths = (os.path.join(folder, f"{stem}{f'.{n}' * (n > 1)}{suffix}") for n in count(1))
    path = next(path for path in paths if os.path.realpath(path) not in taken and not os.path.islink(path))
    taken.add(os.path.realpath(path))
    return path


def bug_report(source: Source, result: Result, strict: bool) -> str:
    """A pair that needs no other file or flag: the checker's excerpt if there is one, or else all of it."""
    notes = [f"{result.verdict}{' under --strict' * strict}: {result.name} in {result.file}"]
    excerpt = not source.log and result.counterexample and result.counterexample.excerpt
    if excerpt and result.provenance:
        notes += [f"Spans {', '.join(result.provenance.spans)}.", f"{origin(result.provenance).capitalize()}."]
    targets = tuple(target for target in source.targets if target.name == result.target)
    text = excerpt or format_source(replace(source, targets=targets))
    return "".join(f"# {printable(note)}\n" for note in notes) + text


def save_case(folder: str, pair: str, result: Result, strict: bool, taken: set[str]) -> str:
    """Write the case in which a rule fails. The note comes last, so that lines keep the numbers of the report."""
    path = free_name(folder, "_".join(re.findall(r"\w+", result.file)), result.target, taken)
    note = f"{result.verdict}{' under --strict' * strict}: a case of the rule {result.file}"
    write_whole(path, f"{pair}# {printable(note)}\n")
    return path
