"""The interpreter, on what RADV makes of a shader, against lavapipe on the same SPIR-V."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import emu
from ir.isa.target import parse_target
from tests.effort import amount
from tests.emu.interpreter.lavapipe.shaders import FRAME, SHADERS
from tests.radv import build_of, compiled, need_radv
from verify.radv.driver.capture import Compiler, capture

WORDS = 1024
DATA = np.random.default_rng(1).integers(0, 1 << 32, WORDS, np.uint32)
BASES = (0x10000, 0x20000)


def module(name):
    return compiled((FRAME % SHADERS[name]).encode(), "comp")


@pytest.fixture(scope="module")
def expected():
    need_radv()
    icd = next(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"), None)
    if icd is None:
        pytest.skip("lavapipe is not installed")
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("dispatch.py")],
        input=json.dumps([(module(name).code.hex(), DATA.tobytes().hex()) for name in SHADERS]),
        env=os.environ | {"VK_ICD_FILENAMES": str(icd), "VK_DRIVER_FILES": str(icd)},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return {
        name: np.frombuffer(bytes.fromhex(x), "<u4") for name, x in zip(SHADERS, json.loads(done.stdout), strict=True)
    }


def interpreted(source, after):
    """The descriptor set is at offset 0 of RADV's 32-bit address range, whose high half depends on the chip."""
    threads = next(temp for temp in source.before.start.writes() if temp.reg_class.is_vgpr)
    inputs = {threads.name: list(range(32))}
    inputs |= {f"buffer[{high + 16 * i:#x}]": base for high in (0, 0xFFFF8000 << 32) for i, base in enumerate(BASES)}
    inputs |= {f"buffer[{BASES[0] + 4 * i}]": int(word) for i, word in enumerate(DATA[:320])}
    stores = emu.Emulator(source, after=after).run(inputs, 0xFFFFFFFF)
    places = [stores.get(f"buffer[{BASES[1] + 4 * i:#x}]") for i in range(WORDS)]
    assert sum(name.startswith("buffer") for name in stores) == sum(map(bool, places))
    return [int(value.bits[0, 0]) if value else 0 for value in places]


@pytest.mark.parametrize(
    ("suite", "chip", "wave", "share"),
    [
        (None, "polaris10", 64, 0),
        (None, "navi21", 32, 1),
        ("trixie", "navi21", 64, 2),
        ("sid", "vega10", 64, 1),
        ("sid", "navi31", 64, 2),
        ("sid", "gfx1201", 32, 0),
    ],
)
def test_both_dumps_compute_what_lavapipe_does(expected, suite, chip, wave, share):
    """In the short form, each shader meets an older driver and the newest."""
    compiler, wrong = Compiler(parse_target(chip), wave, build_of(suite)), []
    for name in amount(list(SHADERS)[share::3], SHADERS):
        [captured] = capture(module(name), compiler)
        source = captured.source(name)
        assert expected[name].any(), name
        wrong += [(name, after) for after in (False, True) if interpreted(source, after) != expected[name].tolist()]
    assert not wrong
