"""No way to set the loose bits of a primitive's arguments changes a bit of its result that is not loose."""

import numpy as np
import pytest

from emu.interpreter.loose import apply, either, is_surely_nan
from emu.interpreter.words import Word
from emu.kernels import KERNELS
from emu.kernels.arrays import UNSIGNED
from verify.testing.samples import pools_of

ROUNDING = ("ne", True)
CASES = [
    *((op, 32, (), 2) for op in ("add", "sub", "mul", "and", "or", "xor", "umin", "smax", "fmin", "fmax")),
    *((op, 1, (), 2) for op in ("eq", "ult", "slt", "flt", "feq")),
    *((op, 32, (), 1) for op in ("not", "popcount", "fneg", "fabs", "flush", "clamp")),
    ("is_nan", 1, (), 1),
    ("fadd", 32, ROUNDING, 2),
    ("fmul", 32, ROUNDING, 2),
    ("fma", 32, ROUNDING, 3),
    ("convert", 16, ("tz", False), 1),
    ("round_integral", 32, ("ni",), 1),
    ("to_integer", 32, (-(1 << 31), (1 << 31) - 1), 1),
    ("approximate", 32, ("rcp", "v_rcp_f32", 0), 1),
    ("approximate", 32, ("log", "v_log_f32", 0), 1),
]
SHAPE = (512, 64)


def words(rng, count):
    pools = pools_of(32, frozenset({32}), 0)
    masks = np.array([0, 0, 0, 1, 7, 0xFF, 0x10, 1 << 31, 1 << 23, 0xFFFFFF, 0x80000001, 0x3FFFFFFF], np.uint32)
    return [Word(rng.choice(pools.ravel(), SHAPE), rng.choice(masks, SHAPE)) for _ in range(count)]


@pytest.mark.parametrize(("op", "width", "params", "count"), CASES, ids=str)
def test_firm_bits_never_change(op, width, params, count):
    rng = np.random.default_rng(0)
    args = words(rng, count)
    with np.errstate(all="ignore"):
        result = apply(op, width, params, *args)
        for _ in range(20):
            others = [x.bits ^ x.loose & rng.integers(0, 1 << 32, SHAPE, np.uint32) for x in args]
            changed = KERNELS[op](width, *params, *others) ^ result.bits
            assert not (changed & ~result.open_bits).any()
    some_are_loose = np.logical_or.reduce([x.loose != 0 for x in args])
    is_partly_firm = result.open_bits != ~UNSIGNED[width](0)
    assert op in ("umin", "smax", "popcount") or (is_partly_firm & some_are_loose).mean() > 0.1


def test_a_nan_or_else_an_infinity_is_not_surely_a_nan():
    nan, infinity = Word(np.array([[0xFFFFFFFF]], np.uint32)), Word(np.array([[0x7F800000]], np.uint32))
    assert is_surely_nan(nan.loosened(np.array([[0x807FFFFF]], np.uint32))).all()
    assert not is_surely_nan(nan.loosened(either(nan, infinity))).any()


def test_logic_on_the_payload_of_a_nan_may_make_it_an_infinity():
    nan = Word(np.array([[0x7FC00000]], np.uint32), np.array([[0x807FFFFF]], np.uint32))
    sign, payload = (Word(np.array([[bits]], np.uint32)) for bits in (1 << 31, 1))
    assert is_surely_nan(apply("xor", 32, (), nan, sign)).all()
    assert not is_surely_nan(apply("xor", 32, (), nan, payload)).any()
