"""`capture` and `hunt` of the Python API."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ir.aco.program import Source
from ir.aco.reader import Overrides
from ir.api import public
from ir.errors import InputError
from verify.radv.driver.installation import Build
from verify.radv.driver.pairs import CrashError, compiled_pairs, compilers_for
from verify.radv.hunt.campaign import QUICK, Hunt, compilers_by_chip
from verify.reports.groups import Hunted
from verify.settings import Settings

__all__ = ["CrashError", "Hunted", "capture", "hunt"]


def _build(mesa: str | Path | None, launcher: str | None) -> Build:
    return Build.named(mesa=str(mesa) if mesa else None, launcher=launcher)


@public
def capture(
    shader: str | Path, overrides: Overrides, *, mesa: str | Path | None = None, launcher: str | None = None
) -> list[Source]:
    """Compile a file of GLSL or SPIR-V: a pair for each entry point, target and span. May raise CrashError."""
    file = str(shader)
    compilers = compilers_for([file], overrides, _build(mesa, launcher))
    return [source for pair in compiled_pairs(file, compilers, overrides) for source in pair.read()]


@public
def hunt(
    targets: Sequence[str],
    settings: Settings = QUICK,
    *,
    seconds: float | None = None,
    shaders: int | None = None,
    span: str = "ir",
    shrink: bool = True,
    mesa: str | Path | None = None,
    launcher: str | None = None,
) -> Hunted:
    """Generate shaders until either limit, and check what RADV makes of them. No file is written."""
    if not targets or (seconds is None and shaders is None):
        raise InputError("a hunt needs a target, and a limit: seconds or shaders")
    if (shaders or 0) < 0 or not (seconds or 0) >= 0:
        raise InputError("a limit on a hunt must not be negative")
    chips = compilers_by_chip(targets, _build(mesa, launcher))
    run = Hunt(chips, replace(settings, seed=0), 1, None, None, Overrides(span=span).spans)
    found = Hunted(run.driver_version, settings.seed)
    for case, trial in run.search(settings.seed, math.inf if seconds is None else seconds, shaders):
        found.add(case, trial)
    if shrink:
        found.shrink(run)
    return found
