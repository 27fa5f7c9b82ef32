"""Progress, on a terminal."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TextIO, TypeVar

from rich.console import Console
from rich.progress_bar import ProgressBar

T = TypeVar("T")

_CLEAR_LINE = "\r\x1b[K"


def show_progress(done: int, total: int) -> None:
    """Of an exhaustive search. It may run in any worker process, so each update stands alone."""
    if not sys.stderr.isatty():
        return
    console = Console(stderr=True)
    with console.capture() as line:
        if done < total:
            console.print("trying every input ", ProgressBar(total, done, width=24), sep="", end="")
            console.print(f" {done / total:4.0%} of {total:,}", end="", highlight=False)
    sys.stderr.write(_CLEAR_LINE + line.get().replace("\n", ""))
    sys.stderr.flush()


def counting(results: Iterable[T], total: int | None, label: str) -> Iterator[T]:
    """The results, with their number and rate shown while the next is awaited."""
    if not sys.stderr.isatty():
        yield from results
        return
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), TextColumn("{task.description}"), TimeElapsedColumn())
    # The streams are left as they are, since workers inherit them.
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False)
    task, start, of_all = bar.add_task(label, total=None), time.monotonic(), f" of {total:,}" if total else ""
    with bar:
        for count, result in enumerate(results, 1):
            rate = 60 * count / (time.monotonic() - start)
            bar.update(task, description=f"{label}: {count:,}{of_all} done, {rate:,.0f} a minute")
            # The bar makes way while the caller prints.
            bar.stop()
            yield result
            bar.start()


def abandon(stream: TextIO) -> None:
    """Python flushes a stream once more as it exits, and changes the exit status if that fails."""
    with open(os.devnull, "wb") as nothing:
        os.dup2(nothing.fileno(), stream.fileno())


def note(message: str) -> None:
    try:
        print(f"note: {message}", file=sys.stderr, flush=True)
    except OSError:
        abandon(sys.stderr)
