"""The installed RADV, which some tests need."""

from functools import cache

import pytest

from ir.errors import InputError
from ir.isa.target import parse_target
from verify.radv.driver.capture import Compiler
from verify.radv.driver.glsl import find_glslang


@cache
def _version_or_error() -> str | InputError:
    try:
        find_glslang()
        return Compiler(parse_target("navi21")).driver.device.version
    except InputError as error:
        return error


def need_radv(version: str = "") -> None:
    """Skips the test unless the driver is there and, if it is about one Mesa's bugs, of that version."""
    found = _version_or_error()
    if isinstance(found, InputError):
        pytest.skip(str(found))
    if not found.startswith(f"Mesa {version}"):
        pytest.skip(f"this is about Mesa {version}, and {found} is installed")
