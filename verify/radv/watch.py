"""Run someone else's Vulkan program on a build of RADV, and take the shaders that it compiles as they come.

The driver prints into a pipe, so the program waits whenever the checks fall behind, and nothing piles up.
"""

import os
import re
import select
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from ir import limits
from ir.aco.reader import Overrides
from ir.errors import InputError
from ir.logs.dumps import ONE_THREAD
from ir.logs.shaders import DumpPair, find_shaders
from ir.logs.sources import Unparsed
from ir.logs.streams import Sorter
from ir.text import cleaned_lines
from verify.radv.driver.capture import Captured, Compiler
from verify.radv.driver.installation import plan_launch
from verify.radv.driver.pairs import unparsed

_STDERR = 2
_IDLE_SECONDS, _GRACE_SECONDS = 0.5, 5.0
_LINE = re.compile(rb"[^\r\n]*(?:\r\n|[\r\n])")
_TEXT = ("utf-8", "surrogateescape")


def _pass_on(data: bytes) -> None:
    with suppress(OSError):
        while data:
            data = data[os.write(_STDERR, data) :]


def _driver_lines(pipe: int) -> Iterator[str]:
    """The program's own lines go on to our standard error. They are given here too, as they are in a log."""
    sorter, rest, shown = Sorter(), b"", 0
    while True:
        # A prompt ends no line.
        if rest and not sorter.part and not select.select([pipe], [], [], _IDLE_SECONDS)[0]:
            _pass_on(rest[shown:])
            shown = len(rest)
        rest += (data := os.read(pipe, 1 << 16))
        end = max(rest.rfind(b"\n"), rest.rfind(b"\r")) + 1
        lines, rest = _LINE.findall(rest[:end]), rest[end:]
        if rest and (not data or len(rest) > limits.FOREIGN_LINE):
            lines, rest = [*lines, rest], b""
        for line in lines:
            text = line.decode(*_TEXT)
            own = sorter.foreign(text)
            _pass_on(text[:own].encode(*_TEXT)[shown:])
            shown = 0
            yield text[own:] or text
        if not data:
            return


@dataclass(slots=True)
class Watched:
    """A running program."""

    name: str
    process: subprocess.Popen[bytes]
    compiler: Compiler
    seen: set[str] = field(default_factory=set)
    repeats: int = 0
    mixed: int = 0
    """How many shaders were lost because several were printed at once."""

    def pairs(self, given: Overrides) -> Iterator[Unparsed]:
        """Each once, until the program and all that it started have closed their standard error."""
        assert self.process.stderr
        driver = self.compiler.driver
        for found in find_shaders(cleaned_lines(_driver_lines(self.process.stderr.fileno())), given.spans):
            if not isinstance(found, DumpPair):
                name, error = found
                self.mixed += ONE_THREAD in error.cause
                # Its line is one of a log that nobody has.
                yield Unparsed.failed(name, InputError(error.cause, self.name), stops_file=False)
                continue
            captured = Captured(found, driver.target, None, None, driver.device.mesa, driver.device.version)
            pair = unparsed(captured, self.name, given, found.identities([driver.target.name]))
            if (digest := pair.digest) in self.seen:
                self.repeats += 1
            else:
                self.seen.add(digest)
                yield pair
        self.process.wait()

    @property
    def ending(self) -> str:
        status = self.process.returncode
        return f"exited with status {status}" if status >= 0 else f"died ({signal.strsignal(-status) or -status})"


def _program(word: str, needs_elf: bool) -> str:
    if not (path := shutil.which(word)):
        raise InputError("this is not a program that can be run", word)
    with suppress(OSError), open(path, "rb") as file:
        if needs_elf and file.read(2) == b"#!":
            raise InputError("this Mesa has a loader of its own, which cannot run a script: name the program", word)
    return os.path.abspath(path)


@contextmanager
def watching(command: Sequence[str], compiler: Compiler, frees_stdout: bool) -> Iterator[Watched]:
    """With `frees_stdout`, the program's standard output goes to our standard error."""
    with tempfile.TemporaryDirectory(prefix="wavecheck-") as scratch:
        launch = plan_launch(compiler.build, Path(scratch))
        words = [*launch.words, _program(command[0], launch.has_own_loader), *command[1:]]
        variables = compiler.driver.variables | launch.variables
        try:
            process = subprocess.Popen(
                words, stdout=_STDERR if frees_stdout else None, stderr=subprocess.PIPE, env=variables, bufsize=0
            )
        except OSError as error:
            raise InputError(f"cannot run this program: {error.strerror}", words[0]) from None
        with process:
            try:
                yield Watched(Path(command[0]).name, process, compiler)
            finally:
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_GRACE_SECONDS)
                process.kill()
