"""From a shader to pairs whose target, wave size and float mode are right."""

import atexit
import os
from dataclasses import dataclass
from functools import cache

from ir.aco.program import Source
from ir.aco.reader import Overrides
from ir.errors import InputError
from ir.isa.mode import FloatMode
from ir.isa.target import Gfx, Target
from ir.logs.header import decode_controls
from ir.logs.shaders import DumpPair, find_shaders
from ir.text import text_lines
from verify.radv.driver.glsl import with_partner
from verify.radv.driver.installation import Build
from verify.radv.driver.process import Crash, Driver
from verify.radv.driver.request import Pipeline, Shader

SECONDS = 60.0
_NAME_STARTS = {"comp": "cs-", "vert": "vs-", "frag": "fs-"}


@dataclass(frozen=True, slots=True)
class Compiler:
    """A driver, and how it is to compile. Each process keeps its own drivers running."""

    target: Target
    wave: int | None = None
    build: Build = Build()  # noqa: RUF009
    color_format: str | None = None
    seconds: float = SECONDS

    def __post_init__(self) -> None:
        if self.wave == 32 and self.target.gfx < Gfx.GFX10:
            raise InputError(f"{self.target} has no wave32")

    @property
    def driver(self) -> Driver:
        return _driver(os.getpid(), self.target, self.wave, self.build)


@cache
def _driver(pid: int, target: Target, wave: int | None, build: Build) -> Driver:
    """By process, since a forked worker must not talk to its parent's driver."""
    driver = Driver(target, wave, build)
    atexit.register(driver.close)
    return driver


@dataclass(frozen=True, slots=True)
class Captured:
    """A shader before and after ACO's passes."""

    dumps: DumpPair
    target: Target
    wave: int
    mode: FloatMode

    def source(self, file: str) -> Source:
        [source] = self.dumps.read(file, Overrides([self.target.name], self.wave, self.mode.settings()))
        return source

    @property
    def printed(self) -> str:
        """As the driver gave it, even if it cannot be read: a log, with directives above it."""
        lines = [f".target {self.target}", f".wave {self.wave}", f".mode {self.mode}"]
        for dump in (self.dumps.before, self.dumps.after):
            lines += [dump.title, *(text for _, text in dump.lines)]
        return "\n".join(lines) + "\n"


def capture(shader: Shader, compiler: Compiler) -> list[Captured] | Crash:
    """One pair, or two under ACO_DEBUG=liveinfo."""
    driver = compiler.driver
    compiled = driver.compile(Pipeline(with_partner(shader), compiler.wave, compiler.color_format, compiler.seconds))
    if isinstance(compiled, Crash):
        return compiled
    pairs = []
    for found in find_shaders(text_lines(compiled.log)):
        if not (found.name if isinstance(found, DumpPair) else found[0]).startswith(_NAME_STARTS[shader.stage]):
            continue
        if not isinstance(found, DumpPair):
            raise InputError(f"the driver's output cannot be read: {found[1].cause}")
        # Where NIR shows the mode it is the better witness, as newer RADV adds to what the shader asked for.
        mode = found.mode or decode_controls(shader.float_controls)
        pairs.append(Captured(found, driver.target, compiled.waves[shader.stage], mode))
    if not pairs:
        raise InputError("the driver printed no ACO IR for this shader; is it compiling with LLVM?")
    return pairs
