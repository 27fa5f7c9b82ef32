"""The flags that `check` and `watch` share: what to compare with, what fails a run, and what is written."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import wraps
from typing import Any

import click

from ir.errors import InputError
from verify.cli import common
from verify.radv.driver.capture import Compiler
from verify.radv.driver.installation import Build, holds_driver, launcher_words
from verify.reports import terminal

_SQLITE = b"SQLite format 3\0"


@dataclass(frozen=True, slots=True)
class Reporting:
    only: Sequence[str]
    fail_on: Sequence[str]
    require_proof: bool
    known: str | None
    baseline: str | None
    baseline_launcher: str | None
    save_failing: str | None
    junit: str | None
    html: str | None
    jobs: int | None
    scheduler: str | None
    store: str | None
    as_json: bool
    save_proof: str | None = None

    @property
    def baseline_build(self) -> Build | None:
        """None if there is no baseline, or it is a store or a driver's output."""
        folder = self.baseline if self.baseline and holds_driver(self.baseline) else None
        if self.baseline_launcher and self.baseline and not folder:
            raise InputError("--baseline-launcher runs a build of Mesa, and there is no RADV here", self.baseline)
        launcher = launcher_words(self.baseline_launcher or "", "--baseline-launcher")
        return Build(mesa=folder and os.path.abspath(folder), launcher=launcher) if folder or launcher else None

    @property
    def baseline_store(self) -> str | None:
        if not (self.baseline and os.path.isfile(self.baseline)):
            return None
        with open(self.baseline, "rb") as file:
            return self.baseline if file.read(len(_SQLITE)) == _SQLITE else None


def with_reporting(command: common.Command) -> common.Command:
    """Passes them on as `asked`, with `jobs` and `require_proof`. So it stands below `with_settings`."""

    @click.option(
        "--baseline",
        type=click.Path(exists=True),
        help="Check only what differs from this build of Mesa, store or log, and say what has changed.",
    )
    @click.option("--baseline-launcher", metavar="CMD", help="As --launcher, for the baseline's driver.")
    @click.option(
        "--only", multiple=True, metavar="NAME", help="Check this shader alone: a name, its start, or a glob."
    )
    @click.option("--fail-on", multiple=True, metavar="VERDICT,...", help="The verdicts that fail the run.")
    @click.option("--known", metavar="FILE", help="Accept the failures that this file names, one a line.")
    @click.option("--save-failing", metavar="DIR", help="Write each failure as a .aco pair.")
    @click.option("--junit", metavar="FILE", help="Write the results as JUnit XML.")
    @click.option("--html", metavar="FILE", help="Write the results as one web page.")
    @common.with_scale
    @common.json_option
    @wraps(command)
    def run(**rest: Any) -> Any:
        rest["fail_on"] = common.words(rest["fail_on"])
        asked = Reporting(**{field.name: rest.pop(field.name, None) for field in fields(Reporting)})
        return command(asked=asked, **rest)

    return run


def baseline_name(earlier: Compiler, compiler: Compiler) -> str:
    """Two launchers, or a variable in the environment, can lead to one driver, and then nothing would ever differ."""
    if earlier.driver.device == compiler.driver.device:
        terminal.complain("the baseline's driver has the same version and build ID as the one that is checked", "note")
    return earlier.driver.device.version
