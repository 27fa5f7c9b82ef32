"""WMMA and SWMMAC against numpy's matrix product, with each element placed as AMD documents it."""

from itertools import product

import ml_dtypes
import numpy as np
import pytest

import ir
from ir.isa.opcodes import OPCODES
from ir.legality import problems
from tests.emu.isa.reference.harness import Gpu, generations
from tests.pairs import verdict

COVERED = [name for name in OPCODES if name.startswith(("v_wmma", "v_swmmac"))]
FLOATS = {"f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16}
FLOATS |= {"fp8": ml_dtypes.float8_e4m3fn, "bf8": ml_dtypes.float8_e5m2}
BITS = {"f32": 32, "i32": 32, "f16": 16, "bf16": 16, "fp8": 8, "bf8": 8, "iu8": 8, "iu4": 4}

RUNS = {
    # On GFX12, by the bits of an element and the depth: the runs in which k is dealt out, in wave32 and in wave64.
    (16, 16): ((4, (0, 1)), (4, (0, 1, 2, 3))),
    (8, 16): ((8, (0, 1)), (4, (0, 2, 1, 3))),
    (4, 16): ((8, (0, 1)), (8, (0, 1))),
    (4, 32): ((16, (0, 1)), (8, (0, 2, 1, 3))),
    (16, 32): ((8, (0, 1)), (8, (0, 1, 2, 3))),
    (8, 32): ((16, (0, 1)), (8, (0, 2, 1, 3))),
    (4, 64): ((32, (0, 1)), (16, (0, 2, 1, 3))),
}


def factor_places(gpu, bits, depth, k, halved=False):
    """The groups of 16 lanes that hold element k of a row of A or a column of B, and its position in their lanes."""
    if gpu.gen < 12:
        return range(gpu.wave // 16), k
    run, groups = RUNS[bits, depth][gpu.wave == 64 and not (halved and (bits, depth) == (4, 32))]
    return [groups[k // run % len(groups)]], k // run // len(groups) * run + k % run


def result_place(gpu, bits, i):
    """The group and the first bit of row i of C or D."""
    if gpu.gen < 12:
        return i % (gpu.wave // 16), i // (gpu.wave // 16) * 32
    return (i // 8, i % 8 * bits) if gpu.wave == 32 else (i // 4 % 2 * 2 + i // 8, i % 4 * bits)


def encode(matrix, element):
    if element in FLOATS:
        return matrix.astype(np.float32).astype(FLOATS[element]).view(f"u{BITS[element] // 8}").tolist()
    return (matrix % (1 << BITS[element])).tolist()


class Product:
    """One instruction on random matrices of whole numbers, small enough that no float is rounded."""

    def __init__(self, name, gpu, signed=(True, True)):
        rng = np.random.default_rng(1)
        _, stem, self.result, shape, *kinds = name.split("_")
        self.name, self.gpu, self.is_sparse = name, gpu, stem == "swmmac"
        bits, depth = BITS[kinds[0]], int(shape.split("x")[2])
        half = 1 << bits - 1 if self.result == "i32" else 2
        self.a, self.b = (rng.integers(-half, half, (16, depth)) + half * (not sign) for sign in signed)
        self.c = rng.integers(-40, 40, (16, 16))
        self.lanes = {operand: [0] * gpu.wave for operand in ("abic" if self.is_sparse else "abc")}
        self.ends = dict.fromkeys(self.lanes, 0)
        a, b = encode(self.a, kinds[0]), encode(self.b, kinds[-1])
        for line, quad in product(range(16), range(0, depth, 4)):
            kept = sorted(rng.choice(4, 2, replace=False).tolist()) if self.is_sparse else range(4)
            self.a[line, [quad + k for k in range(4) if k not in kept]] = 0
            groups, position = factor_places(gpu, bits, depth, quad, self.is_sparse)
            for n, k in enumerate(kept):
                at = position // (1 + self.is_sparse) + n
                self.put("a", groups, line, at * bits, bits, a[line][quad + k])
                if self.is_sparse:
                    self.put("i", groups, line, 2 * at, 2, k)
            groups, position = factor_places(gpu, bits, depth, quad)
            for k in range(4):
                self.put("b", groups, line, (position + k) * bits, bits, b[line][quad + k])

    def put(self, operand, groups, line, start, bits, value):
        self.ends[operand] = max(self.ends[operand], start + bits)
        for group in groups:
            self.lanes[operand][16 * group + line] |= value << start

    def run(self, a="%a", b="%b", c="%c", suffix=""):
        bits, addends = BITS[self.result], encode(self.c, self.result)
        places = [result_place(self.gpu, bits, i) for i in range(16)]
        for (group, start), row in zip(places, addends, strict=True):
            for j in range(16):
                self.put("c", [group], j, start, bits, row[j])
        classes = {operand: f"v{-(-end // 32)}" for operand, end in self.ends.items()}
        text = f"""
            {", ".join(f"{reg_class}: %{operand}" for operand, reg_class in classes.items())} = p_startpgm
            {classes["c"]}: %r = {self.name} {a}, {b}, {"%i, " * self.is_sparse}{c} {suffix}
            p_unit_test 0, %r"""
        (value,) = self.gpu.run(text, self.lanes)
        lanes = value.bits[0].tolist()
        got = [[lanes[16 * group + j] >> start & (1 << bits) - 1 for j in range(16)] for group, start in places]
        return np.array(got, f"u{bits // 8}").view(FLOATS.get(self.result, np.int32)).astype(np.float64)


@pytest.mark.parametrize("wave", [32, 64])
@pytest.mark.parametrize("name, gen", [(name, gen) for name in COVERED for gen in generations(name) if gen != 11.5])
def test_product(name, gen, wave):
    case = Product(name, Gpu(gen, wave))
    sign = "*[-1,1]" * ("i32" in name)
    assert np.array_equal(case.run(f"%a{sign}", f"%b{sign}"), case.a @ case.b.T + case.c)


def test_unsigned_factors_and_saturation():
    case = Product("v_wmma_i32_16x16x16_iu8", Gpu(12, 32), signed=(False, True))
    case.c = np.where(case.c < 0, -(2**31), 2**31 - 1) - case.c
    exact = case.a @ case.b.T + case.c
    assert np.array_equal(case.run(b="%b*[-1,1]", suffix="clamp"), exact.clip(-(2**31), 2**31 - 1))
    assert np.array_equal(case.run(b="%b*[-1,1]"), exact.astype(np.int32))


@pytest.mark.parametrize("gen", [11, 12])
@pytest.mark.parametrize("name", ["v_wmma_f32_16x16x16_f16", "v_wmma_f16_16x16x16_f16", "v_wmma_bf16_16x16x16_bf16"])
def test_float_modifiers_and_constants(name, gen):
    case = Product(name, Gpu(gen, 64))
    a, b, c = case.a, case.b.T, case.c
    assert np.array_equal(case.run(a="-%a", c="%c*[1,-1]"), -a @ b + abs(c))
    assert np.array_equal(case.run(a="%a*[-1,1]", c="-%c"), (a * ([-1, 1] * 8)) @ b - abs(c))
    assert np.array_equal(case.run(c="2.0*[-1,1]"), a @ b - 2)


START = "v{0}: %a, v{0}: %b, v8: %c, s1: %m = p_startpgm"
F16, IU8 = "v_wmma_f32_16x16x16_f16", "v_wmma_i32_16x16x16_iu8"


@pytest.mark.parametrize(
    "target, size, before, after, expected",
    [
        ("gfx11", 8, f"{F16} %a, %b, %c", f"{F16} %a, %b, %c", {"proved"}),
        ("gfx12", 4, f"{F16} %a, %b, %c", f"{F16} %b, %a, %c", {"refuted"}),
        ("gfx12", 2, f"{IU8} %a*[-1,1], %b, %c", f"{IU8} %a, %b, %c", {"refuted"}),
        ("gfx11", 4, f"{IU8} %a, %b, %c", f"{IU8} %b, %a, %c", {"refuted", "unknown"}),
        ("gfx12", 4, f"{F16} %a, %b, %c", f"{F16} %a.yy, %b, %c", {"unsupported"}),
    ],
)
def test_pairs(target, size, before, after, expected):
    sides = (f"{START.format(size)}; v8: %r = {line}; p_unit_test 0, %r" for line in (before, after))
    assert verdict(*sides, f".target {target}; .wave 32", waves=8, timeout=2) in expected


def test_inactive_lanes_are_read():
    case = Product(F16, Gpu(12, 32))
    text = f"{START.format(4)}\nv8: %r = {F16} %a, %b, 0\np_unit_test 0, %r"
    inputs = {operand: case.lanes[operand] for operand in "ab"}
    one, every = (case.gpu.run(text, inputs, mask)[0].bits[0, 0] for mask in (1, 2**32 - 1))
    assert one == every != 0


@pytest.mark.parametrize(
    "line, problem",
    [
        (f"v8: %r:v[8-15] = {F16} %a:v[0-3], %b:v[4-7], %c:v[8-15]", None),
        (f"v8: %r:v[16-23] = {F16} %a:v[0-3], %b:v[4-7], 1.0", None),
        (f"v8: %r:v[0-7] = {F16} %a:v[0-3], %b:v[4-7], 0", "overlaps operand 0"),
        (f"v8: %r:v[12-19] = {F16} %a:v[0-3], %b:v[4-7], %c:v[8-15]", "overlaps a part of operand 2"),
        (f"v8: %r = {F16} %c, %b, %c", "operand 0 of v_wmma_f32_16x16x16_f16 must be v4 on gfx12 in wave32"),
        (f"v8: %r = {F16} %a, %b, 0x1234", "must be v8 or an inline constant"),
        (f"v4: %r = {F16} %a, %b, %c", "defines v8"),
        (f"v8: %r = {F16} %a, %b", "has 3 operands"),
        (f"v8: %r = {F16} %a, %b, %c clamp", "no such modifier"),
    ],
)
def test_encoding(line, problem):
    start = "v4: %a:v[0-3], v4: %b:v[4-7], v8: %c:v[8-15] = p_startpgm"
    source = ir.parse(f".target gfx12\n.wave 32\n{start}\n{line}")
    found = problems(list(source.before.instructions())[-1], source.targets[0], 32)
    assert problem in found[0] if problem else found == []


@pytest.mark.parametrize("registers, expected", [("16-23", "tested"), ("8-15", "tested"), ("0-7", "unsupported")])
def test_the_interpreter_sees_which_registers_overlap(registers, expected):
    start = "v4: %a:v[0-3], v4: %b:v[4-7], v8: %c:v[8-15] = p_startpgm"
    program = f"{start}; v8: %r:v[{{0}}] = {F16} %a:v[0-3], %b:v[4-7], %c:v[8-15]; p_unit_test 0, %r:v[{{0}}]"
    sides = program.format("24-31"), program.format(registers)
    assert verdict(*sides, ".target gfx12; .wave 32", method="test", waves=8) == expected
