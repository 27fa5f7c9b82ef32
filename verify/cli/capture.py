"""`wavecheck capture`."""

import os
import sys
from collections.abc import Sequence
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click
from rich.text import Text

from ir.aco.program import Span
from ir.aco.reader import Overrides
from ir.errors import InputError
from ir.isa.target import parse_target
from verify.cli import common
from verify.radv.driver import glsl
from verify.radv.driver.capture import SECONDS, Compiler, start_compilers
from verify.radv.driver.capture import capture as capture_pairs
from verify.radv.driver.installation import Build
from verify.radv.driver.process import Crash
from verify.radv.driver.request import Shader
from verify.reports import status, terminal
from verify.reports.files import free_name, make_folder, write_whole
from verify.reports.text import counted

_FORMATS = {"rgba32f": "R32G32B32A32_SFLOAT", "rgba16f": "R16G16B16A16_SFLOAT", "rgba8": "R8G8B8A8_UNORM"}


def with_build(command: common.Command) -> common.Command:
    """Adds the options that name a build of RADV, and passes them on as `build`."""

    @click.option("--mesa", metavar="DIR", help="Compile with this Mesa: a meson build folder or a prefix.")
    @click.option("--launcher", metavar="CMD", help="Words to put before the driver's process.")
    @click.option("--icd", metavar="PATH", help="Compile with this RADV: its ICD manifest or its library.")
    @wraps(command)
    def run(icd: str | None, mesa: str | None, launcher: str | None, **rest: Any) -> Any:
        with common.reporting(rest["as_json"]):
            build = Build.named(icd, mesa, launcher)
        return command(build=build, **rest)

    return run


class _Run:
    def __init__(self, out: str, inputs: Sequence[Path], spans: Sequence[Span], as_json: bool) -> None:
        self.out, self.spans, self.as_json = out, spans, as_json
        self.taken = set(map(os.path.realpath, inputs))
        self.pairs = self.crashes = self.errors = 0

    def capture(self, file: Path, name: str, shader: Shader, compiler: Compiler) -> None:
        found = capture_pairs(shader, compiler, self.spans)
        target, version = compiler.driver.target, compiler.driver.device.version
        record = {"file": str(file), "entry": shader.entry, "target": target.name, "driver": version}
        if isinstance(found, Crash):
            path = free_name(self.out, name, target.name, self.taken).removesuffix(".aco") + ".crash"
            if found.is_from_outside:
                raise InputError(found.cause)
            status.note_failure()
            self.crashes += 1
            with status.writing():
                write_whole(path, found.log)
            line = Text.assemble(
                ("crash    ", "bold red"), f"{file} on {target}: {found.cause}; its output is in {path}"
            )
            self._say(record | {"crash": found.cause, "log": path}, line)
            return
        for pair in found:
            source = pair.source(str(file))
            wave, mode = source.before.wave, source.before.blocks[0].mode
            path = free_name(self.out, name + Path(pair.dumps.name).suffix, target.name, self.taken, source.span)
            write_whole(path, pair.as_file(str(file)))
            self.pairs += 1
            line = Text.assemble(("wrote    ", "bold green"), path, (f"  wave{wave}, {mode}", "dim"))
            self._say(record | {"pair": path, "wave": wave, "mode": str(mode)}, line)

    def fail(self, error: InputError) -> None:
        self.errors += 1
        terminal.report_error(error, self.as_json)

    def _say(self, record: dict[str, object], line: Text) -> None:
        if self.as_json:
            terminal.emit(record)
        else:
            terminal.show(line)


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="SHADER...")
@click.option("--target", "targets", multiple=True, required=True, metavar="NAME", help="A chip; may repeat.")
@click.option("--out", "-o", default="captured", show_default=True, metavar="DIR", help="Write the pairs here.")
@click.option("--wave", type=click.Choice(["32", "64"]), help="The wave size to ask for.  [default: the driver's]")
@click.option(
    "--format", "color", type=click.Choice(list(_FORMATS)), help="Of float colour outputs.  [default: by type]"
)
@common.span_option
@with_build
@click.option(
    "--timeout", type=click.FloatRange(0.001, 86400), default=SECONDS, show_default=True, help="Seconds a shader."
)
@common.json_option
def capture(
    paths: tuple[str, ...],
    targets: tuple[str, ...],
    out: str,
    wave: str | None,
    color: str | None,
    span: str | None,
    build: Build,
    timeout: float,
    as_json: bool,
) -> None:
    """Compile GLSL or SPIR-V shaders with RADV, and write ACO's programs as pairs to check. No GPU is needed.

    Takes shaders of any stage, or folders of them. Exits with 1 if the driver crashes on one.

    \b
    Example:
      wavecheck capture examples/shaders --target navi21 --out captured
    """
    files = [file for path in map(Path, paths) for file in glsl.shaders_under(path) or [path]]
    with common.reporting(as_json):
        like = partial(
            Compiler,
            wave=int(wave) if wave else None,
            build=build,
            color_format=_FORMATS.get(color or ""),
            seconds=timeout,
        )
        compilers = start_compilers(map(parse_target, common.words(targets)), like)
        if any(map(glsl.stage_of, files)):
            glsl.find_glslang()
        make_folder(out)
    run = _Run(out, files, Overrides(span=span).spans, as_json)
    for file in files:
        try:
            shaders = glsl.read_named(file)
        except InputError as error:
            run.fail(error)
            continue
        for name, shader in shaders:
            for compiler in compilers:
                try:
                    run.capture(file, name, shader, compiler)
                except InputError as error:
                    run.fail(InputError(f"on {compiler.target}: {error.cause}", str(file)))
    if not as_json:
        troubles = f", {run.crashes} crashed" * bool(run.crashes) + f", {run.errors} failed" * bool(run.errors)
        terminal.show(f"{counted(run.pairs, 'pair')} from {compilers[0].driver.device.version}{troubles}")
    sys.exit(terminal.FAILED if run.crashes else terminal.BAD_INPUT if run.errors else terminal.OK)
