"""The 8-bit floats of the Open Compute Project, against ml_dtypes."""

import ml_dtypes
import numpy as np
import pytest

from ir.isa.opcodes import expand
from tests.emu.isa.reference.harness import Gpu
from tests.pairs import verdict

DTYPES = {"fp8": ml_dtypes.float8_e4m3fn, "bf8": ml_dtypes.float8_e5m2}
WIDENING = expand("v_cvt_{,pk_}f32_{fp8,bf8}")
NARROWING = expand("v_cvt_pk_{fp8,bf8}_f32 p_v_cvt_pk_fp8_f32_ovfl")
DOTS = expand("v_dot4_f32_{fp8,bf8}_{fp8,bf8}")
COVERED = WIDENING + NARROWING + DOTS
BYTES = np.arange(256, dtype=np.uint8)


def run(line, gpu=None, **inputs):
    start = ", ".join(f"v1: %{name}" for name in inputs)
    arrays = {name: array.view(np.uint32).reshape(-1, 64) for name, array in inputs.items()}
    (value,) = (gpu or Gpu(12)).run(f"{start} = p_startpgm\n%r = {line}\np_unit_test 0, %r", arrays)
    return np.ascontiguousarray(value.bits).ravel()


def texts(floats):
    """They tell the zeros apart, and no NaN from another."""
    return list(map(repr, floats.astype(np.float32).ravel().tolist()))


@pytest.mark.parametrize("name", WIDENING)
def test_every_byte(name):
    packed = np.stack([BYTES, ~BYTES, BYTES ^ 0x5A, BYTES + 1], axis=1)
    values = packed.view(DTYPES[name[-3:]])
    assert texts(run(f"{name} %a", a=packed).view(np.float32)) == texts(values[:, : 1 + ("pk" in name)])
    if "pk" in name:
        assert texts(run(f"{name} hi(%a)", a=packed).view(np.float32)) == texts(values[:, 2:])


@pytest.mark.parametrize("gpu", [Gpu(12), Gpu(11.7, denorm32="keep", denorm16_64="flush", round32="tz")])
@pytest.mark.parametrize("name", NARROWING)
def test_narrowing_at_and_beside_every_tie(name, gpu):
    dtype = DTYPES["bf8" if "bf8" in name else "fp8"]
    grid = np.arange(1 << 14, dtype=np.uint32) << 18
    a = np.concatenate([grid - 1, grid, grid + 1]).view(np.float32)
    both = np.stack([a, a[::-1]], axis=1)
    got = run(f"{name} %a, %b", gpu, a=a, b=a[::-1].copy()).view(dtype)
    with np.errstate(all="ignore"):
        wanted = np.where(np.isfinite(both), both.clip(-448, 448), both) if name.endswith("ovfl") else both
        wanted = wanted.astype(dtype).ravel()
    assert np.array_equal(got.view(np.uint8), wanted.view(np.uint8))


@pytest.mark.parametrize("name", DOTS)
def test_dot_of_small_whole_numbers(name):
    rng = np.random.default_rng(0)
    a, b = rng.integers(-8, 9, (2, 64, 4)).astype(np.float32)
    c = rng.integers(-99, 99, 64).astype(np.float32)
    first, second = (DTYPES[kind] for kind in name.split("_")[-2:])
    got = run(f"{name} %a, %b, %c", a=a.astype(first), b=b.astype(second), c=c).view(np.float32)
    assert np.array_equal(got, (a * b).sum(1) + c)


@pytest.mark.parametrize(
    "before, after, expected",
    [
        ("v_dot4_f32_fp8_fp8 %a, %b, %c", "v_dot4_f32_fp8_fp8 %b, %a, %c", "proved"),
        ("v_dot4_f32_fp8_bf8 %a, %b, %c", "v_dot4_f32_bf8_fp8 %b, %a, %c", "proved"),
        ("v_dot4_f32_fp8_bf8 %a, %b, %c", "v_dot4_f32_fp8_bf8 %b, %a, %c", "refuted"),
        ("v_dot2_f32_f16 %a, %b, %c", "v_dot2_f32_f16 %b, %a, %c", "proved"),
        ("v_dot2_f32_f16 %a, %b, %c", "v_dot2_f32_f16 %b.yx, %a, %c", "refuted"),
        ("v_dot2_bf16_bf16 %a, %b, %c", "v_dot2_bf16_bf16 %b, %a, %c", "proved"),
        ("v_cvt_pk_fp8_f32 %a, %b", "v_cvt_pk_fp8_f32 %b, %a", "refuted"),
        ("p_v_cvt_pk_fp8_f32_ovfl %a, %b", "v_cvt_pk_fp8_f32 %a, %b", "refuted"),
        ("v_cvt_f32_fp8 %a", "v_cvt_f32_bf8 %a", "refuted"),
        ("v_cvt_f32_fp8 %a", "v_cvt_f32_fp8 %a clamp", "unsupported"),
    ],
)
def test_pairs(before, after, expected):
    sides = (f"v1: %a, v1: %b, v1: %c = p_startpgm; %r = {line}; p_unit_test 0, %r" for line in (before, after))
    assert verdict(*sides, ".target gfx12") == expected


def test_abs_folds_into_a_conversion():
    program = "v1: %a = p_startpgm; %t = v_mul_f32 1.0, |%a|; %r = v_cvt_pk_bf8_f32 %t, 0; p_unit_test 0, %r"
    assert verdict(program, {"%t, 0": "|%a|, 0"}, ".target gfx12") == "proved"
