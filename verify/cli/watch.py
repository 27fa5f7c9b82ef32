"""`wavecheck watch`."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from ir.aco.reader import Overrides
from ir.errors import InputError
from ir.isa.target import parse_target
from verify.cli import common
from verify.cli.capture import with_build
from verify.cli.reporting import Reporting, baseline_name, with_reporting
from verify.radv.driver.capture import Compiler
from verify.radv.driver.installation import Build
from verify.radv.watch import Watched, watching
from verify.reports import terminal
from verify.reports.text import counted
from verify.settings import Settings

if TYPE_CHECKING:
    from verify.cli.session import Session

_PROGRAM_FAILED = 4
_NO_SHADER = "it compiled no shader with this driver, or it keeps its standard error or its variables to itself"


def _note_losses(program: Watched) -> None:
    if program.mixed:
        terminal.complain(
            f"{counted(program.mixed, 'shader')} of {program.name} cannot be read, as when several are printed at "
            "once, and others may have lost lines. Run it as one process with one compiler thread, as with "
            "fossilize-replay --num-threads 1.",
            "note",
        )


def _read_baseline(session: "Session", command: Sequence[str], compiler: Compiler) -> None:
    asked = session.asked
    if build := asked.baseline_build:
        earlier = replace(compiler, build=build)
        name = baseline_name(earlier, compiler)
        with watching(command, earlier, asked.as_json) as program:
            session.compare_with(name, program.pairs(session.overrides))
        _note_losses(program)
        if not program.seen:
            raise InputError(f"on the baseline it {program.ending}; {_NO_SHADER}", program.name)
        if program.process.returncode:
            terminal.complain(f"on the baseline, {program.name} {program.ending}", "note")
    elif asked.baseline_store:
        session.compare_with_store(asked.baseline_store)
    elif asked.baseline:
        raise InputError("--baseline takes a build of Mesa that has RADV, or a store", asked.baseline)


def _report(program: Watched, as_json: bool) -> None:
    driver = program.compiler.driver.device.version
    if as_json:
        counts = {"pairs": len(program.seen), "repeats": program.repeats, "mixed": program.mixed}
        terminal.emit({"program": program.name, "status": program.process.returncode, "driver": driver, **counts})
    else:
        counts_text = f"{counted(len(program.seen), 'distinct pair')} and {counted(program.repeats, 'repeat')}"
        terminal.show(f"{program.name} {program.ending}; {driver} gave {counts_text}")
    _note_losses(program)
    if program.process.returncode and program.compiler.driver.can_only_compile:
        cause = f"no drm-shim of {driver} offers {program.compiler.target}, so its device can do little but compile"
        terminal.complain(f"{cause}. That may be why {program.name} failed.", "note")


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
@common.with_overrides
@common.with_span
@common.with_settings
@with_build
@with_reporting
def watch(command: tuple[str, ...], overrides: Overrides, settings: Settings, build: Build, asked: Reporting) -> None:
    """Run a Vulkan program on RADV, for one chip, and check the shaders that it compiles as they come.

    No GPU is needed, and no log is kept. Exits as check does, or with 4 if the program fails and nothing is refuted.

    \b
    Examples:
      wavecheck watch --target navi31 --mesa build -- fossilize-replay game.foz
      wavecheck watch --target navi21 --mesa build --baseline build-main -- vkrunner a.shader_test
    """
    # This brings numpy and Jinja with it, which --help should not wait for.
    from verify.cli.session import Session

    if len(overrides.targets) != 1:
        raise click.UsageError("give one --target: the chip that the program is to see, as in --target navi31")
    session = Session(overrides, settings, asked, command)
    session.can_replay, is_interrupted = False, False
    with common.reporting(asked.as_json):
        compiler = Compiler(parse_target(overrides.targets[0]), overrides.wave, build, prefers_shim=True)
        _read_baseline(session, command, compiler)
        with watching(command, compiler, asked.as_json) as program:
            try:
                session.check(program.pairs(overrides))
            except KeyboardInterrupt:
                # This is how a program that never ends is watched, so its reports are still wanted.
                is_interrupted = True
    status = session.finish()
    if is_interrupted:
        raise KeyboardInterrupt
    _report(program, asked.as_json)
    if not (program.seen or session.outcomes):
        terminal.report_error(InputError(_NO_SHADER, program.name), asked.as_json)
    sys.exit(_PROGRAM_FAILED if program.process.returncode and status != terminal.FAILED else status)
