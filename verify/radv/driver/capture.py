"""From a shader to pairs whose target, wave size and float mode are right."""

import atexit
import os
import shutil
import subprocess
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from ir.aco.printer import format_source
from ir.aco.program import IR_ONLY, Source, Span
from ir.aco.reader import NO_OVERRIDES, Overrides, is_mode_given
from ir.errors import InputError
from ir.isa.mode import FloatMode
from ir.isa.target import Gfx, Target
from ir.logs.header import decode_controls
from ir.logs.settings import logged_mode
from ir.logs.shaders import DumpPair, find_shaders
from ir.text import text_lines
from verify.radv.driver.installation import Build
from verify.radv.driver.partners import with_partners
from verify.radv.driver.process import Crash, Driver
from verify.radv.driver.request import Pipeline, Shader
from verify.reports.terminal import printable

SECONDS = 60.0
_ACO_STAGES = {
    "comp": "cs",
    "vert": "vs",
    "tesc": "tcs",
    "tese": "tes",
    "geom": "gs",
    "frag": "fs",
    "task": "ts",
    "mesh": "ms",
}


@dataclass(frozen=True, slots=True)
class Compiler:
    """A driver, and how it is to compile. Each process keeps its own drivers running."""

    target: Target
    wave: int | None = None
    build: Build = Build()  # noqa: RUF009
    color_format: str | None = None
    seconds: float = SECONDS
    prefers_shim: bool = False

    def __post_init__(self) -> None:
        if self.wave == 32 and self.target.gfx < Gfx.GFX10:
            raise InputError(f"{self.target} has no wave32")

    @property
    def driver(self) -> Driver:
        return _driver(os.getpid(), self.target, self.wave, self.build, self.prefers_shim)


@cache
def _driver(pid: int, target: Target, wave: int | None, build: Build, prefers_shim: bool) -> Driver:
    """By process, since a forked worker must not talk to its parent's driver."""
    driver = Driver(target, wave, build, prefers_shim)
    atexit.register(driver.close)
    return driver


@dataclass(frozen=True, slots=True)
class Captured:
    """A shader before and after ACO's passes."""

    dumps: DumpPair
    target: Target
    wave: int | None
    mode: FloatMode | None
    """From the module, if the driver prints none."""
    mesa: str | None
    banner: str
    """The driver's own words for its version."""

    def source(self, file: str, given: Overrides = NO_OVERRIDES) -> Source:
        """The target and the wave size of `given` were asked of the driver, and what it answered stands."""
        mode = {**(self.mode.settings() if self.mode else {}), **given.mode}
        overrides = Overrides([self.target.name], self.wave, mode, given.assume, given.mesa or self.mesa)
        try:
            [source] = self.dumps.read(file, overrides)
        except InputError as error:
            # Its line is one of the driver's output, and not of this file.
            raise InputError(f"the driver's output cannot be read: {error.cause}", file) from None
        assert source.provenance
        known = source.provenance
        if self.wave:
            known = replace(known, wave="read")
        if self.mode and not is_mode_given(given):
            known = replace(known, mode="read")
        if self.mesa and not given.mesa:
            known = replace(known, mesa="read")
        return replace(source, provenance=known)

    def as_file(self, file: str, given: Overrides = NO_OVERRIDES) -> str:
        """A `.aco` pair; or a log, for another span than `ir`."""
        text = format_source(self.source(file, given)) if self.dumps.span == "ir" else self.printed
        return f"# {printable(f'{file}, compiled by {self.banner}')}\n{text}"

    @property
    def printed(self) -> str:
        """As the driver gave it, even if it cannot be read: a log, with directives above it."""
        mode = self.mode
        with suppress(InputError):
            mode = mode or logged_mode(self.dumps.headers, Overrides(mesa=self.mesa))
        settings = {"target": self.target, "mesa": self.mesa, "wave": self.wave, "mode": mode}
        settings |= {"span": self.dumps.span} if self.dumps.span != "ir" else {}
        lines = [f".{name} {value}" for name, value in settings.items() if value]
        return "\n".join((*lines, self.dumps.log))


def capture(shader: Shader, compiler: Compiler, spans: Collection[Span] = IR_ONLY) -> list[Captured] | Crash:
    """One pair a span, or two under ACO_DEBUG=liveinfo. RADV may make several programs of a ray tracing shader."""
    driver = compiler.driver
    compiled = driver.compile(Pipeline(with_partners(shader), compiler.wave, compiler.color_format, compiler.seconds))
    if isinstance(compiled, Crash):
        if not compiled.is_from_outside:
            _reject_if_invalid(shader)
        return compiled
    version, banner = driver.device.mesa, driver.device.version
    pairs = []
    for dumps in find_shaders(text_lines(compiled.log), spans):
        stages = (dumps.name if isinstance(dumps, DumpPair) else dumps[0]).partition("-")[0].split("_")
        if _ACO_STAGES.get(shader.stage, "rt") not in stages:
            continue
        if not isinstance(dumps, DumpPair):
            raise InputError(f"the driver's output cannot be read: {dumps[1].cause}")
        # Where NIR shows the mode it is the better witness, as newer RADV adds to what the shader asked for.
        is_shown = any(header.dialect and header.dialect.controls for header in dumps.headers)
        mode = None if is_shown else decode_controls(shader.float_controls)
        pairs.append(Captured(dumps, driver.target, compiled.waves.get(shader.stage), mode, version, banner))
    if not pairs:
        raise InputError("the driver printed no ACO IR for this shader; is it compiling with LLVM?")
    return pairs


def _reject_if_invalid(shader: Shader) -> None:
    """A driver may crash on invalid SPIR-V, so that is no finding."""
    if validator := shutil.which("spirv-val"):
        command = [validator, "--scalar-block-layout", "-"]
        done = subprocess.run(command, input=shader.code, capture_output=True, timeout=SECONDS)
        complaint = (done.stdout + done.stderr).decode(errors="replace").partition("\n")[0]
        # A validator that is older than the module cannot judge it.
        if done.returncode and "Invalid capability operand" not in complaint:
            raise InputError(f"this SPIR-V module is invalid: {complaint.removeprefix('error: ')}")


def start_compilers(targets: Iterable[Target], like: Callable[[Target], Compiler]) -> list[Compiler]:
    """One for each chip that the targets stand for. What is missing shows now, rather than in every shader."""
    compilers = map(like, dict.fromkeys(targets))
    return list({compiler.driver.target: compiler for compiler in compilers}.values())
