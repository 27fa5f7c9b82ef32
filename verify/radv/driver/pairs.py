"""Files of shaders as inputs of `wavecheck check`: each is compiled when its turn comes."""

import os
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ir.aco.program import Source, Span
from ir.aco.reader import Overrides, read_document
from ir.errors import InputError, LocatedError
from ir.isa.target import parse_target
from ir.logs.shaders import DumpPair, find_shaders
from ir.logs.sources import Unparsed
from ir.text import text_lines
from verify.radv.driver import glsl
from verify.radv.driver.capture import Captured, Compiler, capture, start_compilers
from verify.radv.driver.chips import is_generation
from verify.radv.driver.installation import Build
from verify.radv.driver.process import Crash
from verify.radv.driver.request import Shader

# Shaders are compiled in one thread while another forks workers. A worker that inherited a pipe to glslang would hold
# it open for good.
_compiling = threading.Lock()
os.register_at_fork(before=_compiling.acquire, after_in_parent=_compiling.release, after_in_child=_compiling.release)


class CrashError(LocatedError):
    """The driver died or hung on a shader."""


def with_shaders(inputs: Sequence[str]) -> list[str]:
    """`inputs` has a folder only where that holds no pair or log. Then it stands for the shaders under it."""
    files: list[str] = []
    for path in inputs:
        files += (path != "-" and list(map(str, glsl.shaders_under(Path(path))))) or [path]
    return files


def is_shader(path: str) -> bool:
    return glsl.is_shader(Path(path)) and not os.path.isdir(path)


def compilers_for(files: Sequence[str], overrides: Overrides, build: Build) -> list[Compiler]:
    """Raises InputError if a program is missing, or a driver cannot compile for its chip."""
    if not overrides.targets:
        raise InputError("no target: to compile a shader, pass --target, as in --target navi31", files[0])
    if any(glsl.stage_of(Path(file)) for file in files):
        glsl.find_glslang()
    return start_compilers(map(parse_target, overrides.targets), partial(Compiler, wave=overrides.wave, build=build))


def compiled_pairs(file: str, compilers: Sequence[Compiler], given: Overrides) -> Iterator[Unparsed]:
    try:
        with _compiling:
            shaders = glsl.read_named(Path(file))
    except InputError as error:
        yield Unparsed.failed(glsl.name_of(Path(file)), error, stops_file=False)
        return
    for name, shader in shaders:
        for compiler in compilers:
            try:
                yield from _pairs(file, name, shader, compiler, given)
            except LocatedError as error:
                placed = type(error)(f"on {compiler.target}: {error.cause}", file)
                names = tuple(_identity(file, name, compiler, span) for span in given.spans)
                yield replace(Unparsed.failed(name, placed, stops_file=False), identities=names)


def _identity(file: str, name: str, compiler: Compiler, span: Span) -> str:
    return f"{os.path.relpath(file)} {name} {span} {compiler.target}"


def _pairs(file: str, name: str, shader: Shader, compiler: Compiler, given: Overrides) -> Iterator[Unparsed]:
    with _compiling:
        found = capture(shader, compiler, given.spans)
    if isinstance(found, Crash):
        raise CrashError(f"{found.cause}; wavecheck capture saves what it printed")
    for pair in found:
        dumps = replace(pair.dumps, name=name + Path(pair.dumps.name).suffix)
        pair = replace(pair, dumps=dumps, target=pair.target if is_generation(compiler.target) else compiler.target)
        yield unparsed(pair, file, given, (_identity(file, dumps.name, compiler, dumps.span),))


def unparsed(pair: Captured, file: str, given: Overrides, identities: tuple[str, ...]) -> Unparsed:
    # These lines do not move with what else the driver prints, and so neither do those of a stored result.
    lines, dumps = list(text_lines(pair.printed)), pair.dumps
    context = repr((dumps.name, dumps.span, sorted(map(repr, dumps.headers))))
    return Unparsed(file, dumps.name, partial(_read, pair, file, given), lines, context, identities=identities)


def _read(pair: Captured, file: str, given: Overrides) -> list[Source]:
    """By way of the file that `wavecheck capture` writes, so that reports give lines that a user can look up."""
    lines = text_lines(pair.as_file(file, given))
    if pair.dumps.span == "ir":
        return read_document(list(lines), Overrides(), file)
    [found] = find_shaders(lines, (pair.dumps.span,))
    assert isinstance(found, DumpPair)
    return [replace(pair, dumps=replace(found, name=pair.dumps.name)).source(file, given)]
