"""A driver in a child process, which serves one pipeline after another and is started afresh when it dies."""

import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from ir.errors import InputError
from ir.isa.target import Target, parse_target
from verify.radv.driver.installation import environment, find_manifest, spellings
from verify.radv.driver.request import Device, Pipeline, Refusal

_START_SECONDS = 60.0
_GRACE_SECONDS = 5.0
_ROOT = str(Path(__file__).parents[3])


@dataclass(frozen=True, slots=True)
class Compiled:
    log: str
    waves: dict[str, int]
    """By stage."""


@dataclass(frozen=True, slots=True)
class Crash:
    log: str
    how: str

    @property
    def cause(self) -> str:
        """With the driver's last words, if they are about the crash."""
        words = re.search(
            r"ACO ERROR:\n.*\n\s*(?:RA error.*\n.*\n)?(.+)|^(.*(?:Assertion .* failed|Unimplemented|Unsupported).*)",
            self.log,
            re.M,
        )
        return f"{self.how}: {(words[1] or words[2]).strip()[:200]}" if words else self.how


class _Child:
    def __init__(self, variables: dict[str, str]) -> None:
        self.connection, theirs = Pipe()
        self.output = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        path = os.pathsep.join(filter(None, (_ROOT, variables.get("PYTHONPATH"))))
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "verify.radv.driver.child", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=self.output,
                stderr=self.output,
                pass_fds=[theirs.fileno()],
                env=variables | {"PYTHONPATH": path},
                # Ctrl-C is not a crash of the driver.
                start_new_session=True,
            )

    def reply(self, seconds: float) -> tuple[Any, str]:
        """Its next answer, or a Crash, and what it printed on the way."""
        is_late = not self.connection.poll(seconds + _GRACE_SECONDS)
        if not is_late:
            with suppress(EOFError, OSError):
                return self.connection.recv(), self._printed()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(_GRACE_SECONDS)
        self.process.kill()
        status, log = self.process.wait(), self._printed()
        if is_late or status == -signal.SIGALRM:
            return Crash(log, f"the driver did not finish in {seconds:g} s"), log
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return Crash(log, f"the driver died ({how})"), log

    def _printed(self) -> str:
        self.output.seek(0)
        text = self.output.read().decode(errors="replace")
        self.output.truncate(0)
        return text

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self.connection.close()
        self.output.close()


class Driver:
    """RADV, compiling for one chip. Raises InputError if it is missing or cannot."""

    def __init__(self, target: Target, wave: int | None = None, icd: str | None = None) -> None:
        self.wave, self.icd = wave, icd
        self._families = spellings(target)
        self.target = parse_target(self._families[0])
        self._child: _Child | None = None
        self.device = self._start()

    def _start(self) -> Device:
        with tempfile.TemporaryDirectory(prefix="wavecheck-") as scratch:
            manifest = find_manifest(self.icd, Path(scratch))
            for family in self._families:
                self._child = _Child(environment(manifest, family, self.wave))
                reply, log = self._child.reply(_START_SECONDS)
                if isinstance(reply, Device) and set(re.findall(r"\w+", reply.name.lower())) & set(self._families):
                    return reply
                self.close()
                if "Unknown family" not in log and "Failed to find AMDGPU_GPU_ID" not in log:
                    raise InputError(self._explained(reply, log), self.icd)
        raise InputError(f"this RADV does not know {self.target}; a newer one can be named with --icd", self.icd)

    def _explained(self, reply: Device | Refusal | Crash, log: str) -> str:
        shim = "A Mesa without RADV_FORCE_FAMILY needs LD_PRELOAD=libamdgpu_noop_drm_shim.so"
        if isinstance(reply, Device):
            return f"the driver compiles for {reply.name}, not for {self.target}. {shim}, and AMDGPU_GPU_ID to match"
        said = f"; it said: {log.strip().splitlines()[-1][:200]}" if log.strip() else ""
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
        if isinstance(reply, Refusal):
            raise InputError(reply.cause)
        return reply if isinstance(reply, Crash) else Compiled(log, reply)

    def close(self) -> None:
        if self._child:
            self._child.close()
        self._child = None
