"""What the commands share: options, output, workers and exit statuses."""

import json
import os
import sys
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar

import click
from rich.console import Console, RenderableType
from rich.progress import MofNCompleteColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

from emu.machine import UnsupportedError
from ir.errors import InputError
from ir.mode import parse_settings
from ir.reader import Overrides
from verify.results import Verdict
from verify.settings import Settings

T = TypeVar("T")
R = TypeVar("R")
Command = Callable[..., Any]

OK, FAILED, BAD_INPUT, UNDECIDED = range(4)
_INTERRUPTED = 130


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            complain(str(error))
            sys.exit(BAD_INPUT)
        except UnsupportedError as error:
            complain(str(error))
            sys.exit(UNDECIDED)
        except KeyboardInterrupt:
            # Click's own status for this, 1, would read as "refuted".
            sys.exit(_INTERRUPTED)


def printable(text: str) -> str:
    """Users' text, with anything that a terminal would obey made visible."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def show(*lines: RenderableType | str, stderr: bool = False) -> None:
    console = Console(stderr=stderr, soft_wrap=True, markup=False, highlight=False, emoji=False)
    for line in lines:
        if isinstance(line, Text) and not line.plain.isprintable():
            line = Text(printable(line.plain))
        console.print(printable(line) if isinstance(line, str) else line)


def complain(message: str, level: str = "error") -> None:
    show(Text.assemble((f"{level}: ", "bold red" if level == "error" else "yellow"), message), stderr=True)


def emit(record: dict[str, Any]) -> None:
    print(json.dumps(record), flush=True)


def report_error(error: InputError, as_json: bool) -> None:
    if as_json:
        emit({"file": error.file, "error": error.cause, "line": error.line})
    complain(str(error))


def _options(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _words(values: Iterable[str]) -> list[str]:
    return [word for value in values for word in value.replace(",", " ").split()]


def with_overrides(command: Command) -> Command:
    """Adds the options that override directives, and passes them on as `overrides`."""

    @_options(
        click.option("--target", "targets", multiple=True, metavar="NAME", help="A generation or chip; may repeat."),
        click.option("--wave", type=click.Choice(["32", "64"]), help="The wave size."),
        click.option("--mode", multiple=True, metavar="KEY=VALUE", help="A float mode field; may repeat."),
        click.option("--assume", multiple=True, metavar="NAME=ANSWER", help="Answer an open hardware question."),
    )
    @wraps(command)
    def run(targets: list[str], wave: str | None, mode: list[str], assume: list[str], **rest: Any) -> Any:
        settings, answers = parse_settings(_words(mode)), parse_settings(_words(assume))
        return command(overrides=Overrides(_words(targets), int(wave) if wave else None, settings, answers), **rest)

    return run


def with_settings(command: Command) -> Command:
    """Adds the options that say how hard to check, and passes them on as `settings`, `jobs` and `require_proof`."""

    @_options(
        click.option("--method", type=click.Choice(["test", "prove"]), help="Only test, or only prove."),
        click.option("--strict", is_flag=True, help="Grant no liberty but nan-bits."),
        click.option("--require-proof", is_flag=True, help="Exit with 3 unless everything is proved."),
        click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="For test inputs."),
        click.option("--timeout", type=float, default=Settings().timeout, show_default=True, help="Seconds a query."),
        click.option("--solver", type=click.Choice(["z3", "bitwuzla"]), help="Use only this one for exact arithmetic."),
        click.option("--jobs", "-j", type=click.IntRange(min=1), help="Processes to use.  [default: one a core]"),
    )
    @wraps(command)
    def run(method: Any, strict: bool, seed: int, timeout: float, solver: str | None, **rest: Any) -> Any:
        settings = Settings(method or "both", strict, seed, timeout, solvers=[solver] if solver else Settings().solvers)
        return command(settings=settings, **rest)

    return run


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
unused_seed_option = click.option("--seed", type=int, hidden=True, expose_value=False)


def find_files(paths: Iterable[str]) -> list[str]:
    """The paths, with each folder replaced by the `.aco` files under it."""
    files = []
    for path in paths:
        if path != "-" and Path(path).is_dir():
            files += sorted(str(file) for file in Path(path).rglob("*.aco") if file.is_file()) or [path]
        else:
            files.append(path)
    return files


def in_parallel(work: Callable[[T], R], items: Sequence[T], jobs: int | None, label: str) -> Generator[R, None, None]:
    """The results in order, with progress on a terminal."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    jobs = min(jobs or cores, len(items))
    console = Console(stderr=True)
    columns = (SpinnerColumn(), TextColumn(label), MofNCompleteColumn(), TimeElapsedColumn())
    progress = Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not sys.stderr.isatty()
    )
    task = progress.add_task(label, total=len(items))
    with ExitStack() as stack:
        results: Iterable[R] = map(work, items)
        if jobs > 1:
            pool = ProcessPoolExecutor(jobs)
            stack.callback(pool.shutdown, wait=False, cancel_futures=True)
            results = pool.map(work, items)
        stack.enter_context(progress)
        for result in results:
            progress.advance(task)
            # The bar makes way while the caller prints.
            progress.stop()
            yield result
            progress.start()


def exit_status(verdicts: Sequence[Verdict], errors: int, require_proof: bool) -> int:
    if Verdict.REFUTED in verdicts:
        return FAILED
    if errors or not verdicts:
        return BAD_INPUT
    good = {Verdict.PROVED} if require_proof else {Verdict.PROVED, Verdict.TESTED}
    return OK if good.issuperset(verdicts) else UNDECIDED
