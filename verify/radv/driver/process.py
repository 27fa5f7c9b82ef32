"""A driver in a child process, which serves one pipeline after another and is started afresh when it dies."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from ir.aco.titles import SELECTED
from ir.errors import InputError
from ir.isa.target import Target, parse_target
from verify.radv.driver.chips import CHIP_VARIABLES, chips_for, is_device_of, is_generation, selections
from verify.radv.driver.installation import Build, environment, plan_launch
from verify.radv.driver.request import NOT_OFFERED, Device, Message, Pipeline, Refusal, not_offered

_START_SECONDS = 60.0
_GRACE_SECONDS = 5.0
_FORCED = "RADV_FORCE_FAMILY"
_ROOT = str(Path(__file__).parents[3])
_UNKNOWN_CHIP = re.compile(r"Unknown family|Failed to find (AMDGPU_GPU_ID|amdgpu GPU named)")
_NO_CAPABILITY = re.compile(r"Un\w+ed SPIR-V capability: (?:SpvCapability)?(\w+)(?: \((\d+)\))?")
_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)


@dataclass(frozen=True, slots=True)
class Compiled:
    log: str
    waves: dict[str, int]
    """By stage, where the driver tells."""
    messages: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Crash:
    log: str
    how: str
    is_from_outside: bool = False
    """Whether it was killed, by a user or for want of memory. That shows no fault of the driver."""
    excuse: str | None = None
    """What the shader asked for, though the driver does not offer it."""

    @property
    def cause(self) -> str:
        """With the driver's last words, if they are about the crash."""
        words = re.search(
            r"ACO ERROR:\n.*\n\s*(?:RA error.*\n.*\n)?(.+)|^(.*(?:Assertion .* failed|Unimplemented|Unsupported).*)",
            self.log,
            re.M,
        )
        cause = f"{self.how}: {(words[1] or words[2]).strip()[:200]}" if words else self.how
        return f"{cause}; {self.excuse}" if self.excuse else cause


def _fault_of_the_module(messages: Sequence[str], pipeline: Pipeline) -> str | None:
    """RADV does not refuse a module that it cannot compile. It says what is wrong, goes on, and may crash."""
    said = "\n".join(messages)
    names = [f"number {number}" if name == "unknown" else name for name, number in _NO_CAPABILITY.findall(said)]
    if lacking := dict.fromkeys(names):
        cause = not_offered(f"the SPIR-V {'capability' if len(lacking) == 1 else 'capabilities'} {', '.join(lacking)}")
        # The driver has no name for a capability that is newer than it is. The module's extensions show what it is.
        extensions = ", ".join(sorted({name for shader in pipeline.shaders for name in shader.extensions}))
        return f"{cause} (it uses {extensions})" if extensions and "capability: unknown" in said else cause
    if failure := re.search(r"SPIR-V parsing FAILED:\s+(?:In file .*\s+)?(.+)", said):
        return f"the driver cannot read this SPIR-V module: {failure[1]}"
    return next((message for message in messages if message.endswith(NOT_OFFERED)), None)


class _Child:
    def __init__(self, python: Sequence[str], variables: dict[str, str]) -> None:
        self.connection, theirs = Pipe()
        self.messages: list[str] = []
        self.output = tempfile.TemporaryFile("w+b", buffering=0)  # noqa: SIM115
        path = os.pathsep.join(filter(None, (_ROOT, variables.get("PYTHONPATH"))))
        with theirs:
            try:
                self.process = subprocess.Popen(
                    [*python, "-P", "-m", "verify.radv.driver.child", str(theirs.fileno())],
                    stdin=subprocess.DEVNULL,
                    stdout=self.output,
                    stderr=self.output,
                    pass_fds=[theirs.fileno()],
                    env=variables | {"PYTHONPATH": path},
                    # Ctrl-C is not a crash of the driver.
                    start_new_session=True,
                )
            except OSError as error:
                raise InputError(f"cannot run {python[0]}: {error.strerror}") from None

    def reply(self, seconds: float) -> tuple[Any, str]:
        """Its next answer, or a Crash, and what it printed on the way."""
        deadline, is_late = time.monotonic() + seconds + _GRACE_SECONDS, True
        try:
            while self.connection.poll(deadline - time.monotonic()):
                if not isinstance(answer := self.connection.recv(), Message):
                    return answer, self._printed()
                self.messages.append(answer.text)
        except (EOFError, OSError):
            is_late = False
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(_GRACE_SECONDS)
        status, log = self._end(), self._printed()
        # A launcher that waits for the driver reports a signal as a shell does.
        number = -status if status < 0 else status - 128
        if is_late or number == signal.SIGALRM:
            return Crash(log, f"the driver did not finish in {seconds:g} s"), log
        how = signal.strsignal(number) if number in signal.valid_signals() else f"exit status {status}"
        return Crash(log, f"the driver died ({how})", is_from_outside=number in _FROM_OUTSIDE), log

    def _printed(self) -> str:
        """The child shares our position in the file, so it is put back to the start."""
        self.output.seek(0)
        text = self.output.read().decode(errors="replace")
        self.output.seek(0)
        self.output.truncate()
        return text

    def _end(self) -> int:
        """Ends a launcher's children too."""
        if self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
        return self.process.wait()

    def close(self) -> None:
        self._end()
        self.connection.close()
        self.output.close()


class Driver:
    """RADV, compiling for one chip. Raises InputError if it is missing or cannot."""

    def __init__(self, target: Target, wave: int | None, build: Build, prefers_shim: bool = False) -> None:
        self.wave, self.build, self._asked = wave, build, target
        self._choices = [
            (chip, selection) for chip in chips_for(target) for selection in selections(chip, prefers_shim)
        ]
        self._child: _Child | None = None
        self.variables: dict[str, str] = {}
        """The environment in which it compiles for its chip and prints, less what loads it."""
        self.target, self.device = self._start()

    def _start(self) -> tuple[Target, Device]:
        """The device's name must show the chip: a driver ignores a variable that it does not know."""
        inherited = {name: value for name, value in environment(self.wave).items() if name not in CHIP_VARIABLES}
        failures: list[tuple[Device | Refusal | Crash, str]] = []
        with tempfile.TemporaryDirectory(prefix="wavecheck-") as scratch:
            launch = plan_launch(self.build, Path(scratch))
            for chip, selection in self._choices:
                self._child = _Child((*launch.words, sys.executable), inherited | launch.variables | selection)
                reply, log = self._child.reply(_START_SECONDS)
                if isinstance(reply, Device) and is_device_of(reply.name, chip):
                    self._choices, self.variables = [(chip, selection)], inherited | selection
                    return chip, reply
                self.close()
                failures.append((reply, log))
                if _FORCED in selection and not isinstance(reply, Device) and not _UNKNOWN_CHIP.search(log):
                    break
        raise InputError(self._explained(failures), self.build.place)

    @property
    def can_only_compile(self) -> bool:
        return _FORCED in self.variables

    def _explained(self, failures: list[tuple[Device | Refusal | Crash, str]]) -> str:
        reply, log = failures[-1]
        if any("Unknown family" in log for _, log in failures):
            return f"this RADV does not know {self._asked}; a newer one can be named with --mesa"
        if any(_UNKNOWN_CHIP.search(log) for _, log in failures):
            generation = f"--target {self._asked.gfx} picks another chip of its generation"
            advice = f"; {generation}" * (self._asked not in chips_for(parse_target(str(self._asked.gfx)))[-1:])
            return f"this Mesa's drm-shim does not know {self._asked}{advice * (not is_generation(self._asked))}"
        shim = "Mesa 26 needs its drm-shim, which -Dtools=drm-shim builds and Debian has as mesa-drm-shim"
        if isinstance(reply, Device):
            return f"the driver compiles for {reply.name}, not for {self._asked}. {shim}"
        said = f"; it said: {log.strip().splitlines()[-1][:300]}" if log.strip() else ""
        return reply.cause + said + f". {shim}" * ("no RADV device" in reply.cause)

    def compile(self, pipeline: Pipeline) -> Compiled | Crash:
        if self._child and self._child.process.poll() is not None:
            self.close()
        if not self._child:
            self._start()
        assert self._child
        with suppress(OSError):
            self._child.connection.send(pipeline)
        try:
            reply, log = self._child.reply(pipeline.seconds)
        except BaseException:
            # Its answer would be taken for that to the next pipeline.
            self.close()
            raise
        messages, self._child.messages = tuple(self._child.messages), []
        if isinstance(reply, dict):
            return Compiled(log, reply, messages)
        fault = _fault_of_the_module(messages, pipeline)
        if isinstance(reply, Refusal):
            raise InputError(fault or reply.cause)
        assert isinstance(reply, Crash)
        self.close()
        if fault and SELECTED not in log and not reply.is_from_outside:
            raise InputError(fault)
        return replace(reply, excuse=fault)

    def close(self) -> None:
        if self._child:
            self._child.close()
        self._child = None
