"""`wavecheck hunt`."""

import math
import sys
from dataclasses import replace
from pathlib import Path

import click

from ir.aco.reader import Overrides
from ir.errors import LocatedError
from verify.cli import common
from verify.cli.capture import with_build
from verify.radv.driver.installation import Build
from verify.reports import terminal
from verify.reports.files import claim, make_folder

_TARGETS = ("polaris10", "vega10", "navi21", "navi31")
_SECONDS = 60.0


@click.command()
@click.option("--target", "targets", multiple=True, metavar="NAME", help=f"A chip.  [default: {', '.join(_TARGETS)}]")
@click.option("--seconds", type=click.FloatRange(0, min_open=True), help=f"How long.  [default: {_SECONDS:.0f}]")
@click.option("--shaders", type=click.IntRange(min=1), help="How many, which makes a run repeatable.")
@click.option("--out", "-o", default="findings", show_default=True, metavar="DIR", help="Write the examples here.")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="For the shaders.")
@click.option("--no-shrink", is_flag=True, help="Keep the examples as they were generated.")
@click.option("--timeout", type=float, default=2.0, show_default=True, help="Seconds a solver query.")
@click.option("--time-limit", type=float, default=60, show_default=True, metavar="SECONDS", help="For one pair.")
@click.option("--jobs", "-j", type=click.IntRange(min=1), help="Processes to use.  [default: one a core]")
@common.span_option
@with_build
@common.with_scale
@common.json_option
def hunt(
    targets: tuple[str, ...],
    seconds: float | None,
    shaders: int | None,
    out: str,
    seed: int,
    no_shrink: bool,
    timeout: float,
    time_limit: float,
    jobs: int | None,
    span: str | None,
    build: Build,
    scheduler: str | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Generate shaders, compile them with RADV and check them. Findings are grouped by cause, and then shrunk.

    Exits with 1 if a shader is miscompiled, cannot be encoded or crashes the driver.

    \b
    Example:
      wavecheck hunt --seconds 600 --span all --target navi31 --store hunt.db
    """
    # These bring numpy with them, which --help should not wait for.
    from verify.jobs.store import open_store
    from verify.radv.hunt.campaign import QUICK, Hunt, compilers_by_chip
    from verify.reports.groups import Hunted

    with common.reporting(as_json):
        settings = replace(QUICK, timeout=timeout, time_limit=time_limit)
        chips = compilers_by_chip(common.words(targets) or _TARGETS, build)
        make_folder(out)
        if store:
            claim(store, set())
        with open_store(store, "hunt", settings) as kept:
            run = Hunt(chips, settings, jobs, scheduler, kept, Overrides(span=span).spans)
            tally = Hunted(run.driver_version, seed, Path(out))
            try:
                for case, trial in run.search(seed, seconds or (math.inf if shaders else _SECONDS), shaders):
                    tally.add(case, trial)
                if not no_shrink:
                    tally.shrink(run)
            except (KeyboardInterrupt, LocatedError):
                tally.report(as_json)
                raise
    tally.report(as_json)
    sys.exit(terminal.FAILED if tally.findings else terminal.OK if tally.decided else terminal.UNDECIDED)
