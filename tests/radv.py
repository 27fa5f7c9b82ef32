"""The installed RADV and newer ones, which some tests need."""

import fcntl
import shlex
import subprocess
from functools import cache

import pytest

from ir.errors import InputError
from ir.isa.target import parse_target
from tests.shared import shared
from verify.radv.driver.capture import Compiler
from verify.radv.driver.glsl import compile_glsl, find_glslang, read_file
from verify.radv.driver.installation import Build

# glslang takes longer than the driver, and many tests use the same shaders.
compiled, read_once = cache(compile_glsl), cache(read_file)


@cache
def _version_or_error() -> str | InputError:
    try:
        find_glslang()
        return Compiler(parse_target("navi21")).driver.device.version
    except InputError as error:
        return error


def need_radv(version: str = "", suite: str | None = None) -> None:
    """Skips the test unless the driver is there and, if it is about one Mesa's bugs, of that version."""
    found = _version_or_error()
    if isinstance(found, InputError):
        pytest.skip(str(found))
    if suite:
        found = Compiler(parse_target("navi21"), build=build_of(suite)).driver.device.version
    if not found.startswith(f"Mesa {version}"):
        pytest.skip(f"this is about Mesa {version}, and the driver is {found}")


@cache
def unpacked(suite: str) -> str:
    """The folder of a Debian suite's RADV. Skips the test where the reference data, which provides it, is absent."""
    tool = shared("tools/debian")
    need_radv()
    with tool.open() as lock:
        # Tests run side by side, and the first call unpacks the driver.
        fcntl.flock(lock, fcntl.LOCK_EX)
        return subprocess.run([tool, "mesa", suite], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def launcher(suite: str) -> str:
    """For `--launcher`. The suite `sid` has the newest Mesa, and `trixie` has 25.0."""
    unpacked(suite)
    return shlex.join([str(shared("tools/debian")), "run", suite])


def build_of(suite: str | None) -> Build:
    """None is the installed one."""
    need_radv()
    return Build.named(launcher=suite and launcher(suite))
