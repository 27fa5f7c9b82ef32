"""A checkout of Mesa, which `WAVECHECK_MESA_SOURCE` names."""

import os
import runpy
from functools import cache
from pathlib import Path

import pytest


def mesa_source():
    if "WAVECHECK_MESA_SOURCE" not in os.environ:
        pytest.skip("Mesa's source is not part of the repository, and WAVECHECK_MESA_SOURCE does not name a copy")
    return Path(os.environ["WAVECHECK_MESA_SOURCE"])


@cache
def nir_opcodes():
    """Mesa's own table, by name."""
    return runpy.run_path(str(mesa_source() / "src/compiler/nir/nir_opcodes.py"))["opcodes"]
