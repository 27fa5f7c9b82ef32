"""The progress of an exhaustive search. It may run in any worker process, so each update stands alone."""

import sys

from rich.console import Console
from rich.progress_bar import ProgressBar

_CLEAR_LINE = "\r\x1b[K"


def show_progress(done: int, total: int) -> None:
    if not sys.stderr.isatty():
        return
    console = Console(stderr=True)
    with console.capture() as line:
        if done < total:
            console.print("trying every input ", ProgressBar(total, done, width=24), sep="", end="")
            console.print(f" {done / total:4.0%} of {total:,}", end="", highlight=False)
    sys.stderr.write(_CLEAR_LINE + line.get().replace("\n", ""))
    sys.stderr.flush()
