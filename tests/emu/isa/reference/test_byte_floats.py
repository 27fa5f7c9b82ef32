"""The 8-bit floats of the Open Compute Project, decoded from their fields."""

import math

import numpy as np
import pytest

import emu
import ir

FIELDS = {"fp8": (3, 7), "bf8": (2, 15)}
COVERED = [f"v_cvt_{packed}f32_{kind}" for packed in ("", "pk_") for kind in FIELDS]


def decode(byte, kind):
    fraction_bits, bias = FIELDS[kind]
    exponent, fraction = divmod(byte & 0x7F, 1 << fraction_bits)
    if kind == "bf8" and exponent == 31:
        size = math.nan if fraction else math.inf
    elif byte & 0x7F == 0x7F:
        size = math.nan
    else:
        size = (fraction / (1 << fraction_bits) + (exponent > 0)) * 2.0 ** (max(exponent, 1) - bias)
    return -size if byte & 0x80 else size


@pytest.mark.parametrize("name", COVERED)
def test_every_byte(name):
    source = ir.parse(f".target gfx12\nv1: %a = p_startpgm\n%r = {name} %a\np_unit_test 0, %r")
    low = np.arange(256, dtype=np.uint32).reshape(4, 64)
    got = np.ascontiguousarray(emu.run(source, {"a": low | (255 - low) << 8 | 0xABCD0000})["0"].bits).view(np.float32)
    wanted = [decode(x, name[-3:]) for byte in range(256) for x in ((byte, 255 - byte) if "pk" in name else (byte,))]
    assert [repr(x) for x in got.ravel().tolist()] == [repr(x) for x in wanted]
