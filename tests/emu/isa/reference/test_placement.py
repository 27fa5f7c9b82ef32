"""Which bits an instruction reads and writes: SDWA, opsel and sub-dword registers."""

from contextlib import suppress
from itertools import product

import pytest

import emu
from ir.isa.opcodes import OPCODES, expand
from tests.emu.isa.reference import float_model, integer_model
from tests.emu.isa.reference.harness import Gpu, Single, as_array, generations, seeded, signed
from tests.emu.isa.reference.samples import cases

MODELS = float_model.MODELS | integer_model.MODELS
SELECTIONS = {"dword": (0, 32, False)} | {
    f"{sign}{unit}{index}": (index * size, size, sign == "s")
    for sign in "us"
    for unit, size in (("byte", 8), ("word", 16))
    for index in range(32 // size)
}


def select(x, selection):
    offset, size, extends = SELECTIONS[selection]
    return (signed(x >> offset, size) if extends else (x >> offset) % 2**size) % 2**32


def place(x, selection):
    offset, size, extends = SELECTIONS[selection]
    return ((signed(x, size) if extends else x % 2**size) << offset) % 2**32


def result(name, gpu, *operands):
    value = MODELS[name](gpu, *operands)
    return value[0] if isinstance(value, tuple) else value


@pytest.mark.parametrize("gen", [8, 9, 10.3])
def test_every_sdwa_selection(gen):
    rng, gpu = seeded(gen), Gpu(gen)
    for first, destination in product(SELECTIONS, repeat=2):
        name, second = rng.choice(("v_mul_i32_i24", "v_xor_b32", "v_ashrrev_i32")), rng.choice(list(SELECTIONS))
        program = Single(name, gpu, suffix=f"dst_sel:{destination} src0_sel:{first} src1_sel:{second}")

        def model(a, b, name=name, first=first, second=second, destination=destination):
            return place(result(name, gpu, select(a, first), select(b, second)), destination)

        program.check([(rng.getrandbits(32), rng.getrandbits(32)) for _ in range(40)], model)


@pytest.mark.parametrize("size", [8, 16])
def test_sdwa_after_allocation_keeps_the_rest_of_the_register(size):
    unit, kind = ("ubyte", "v1b") if size == 8 else ("uword", "v2b")
    for source, target in product(range(0, 32, size), repeat=2):
        written = f"%r:v[1][{target}:{target + size}]"
        text = f"""
            v1: %a:v[0], v1: %old:v[1] = p_startpgm
            {kind}: {written} = v_not_b32 %0:v[0][{source}:{source + size}] \
                dst_sel:{unit}{target // size} dst_preserve src0_sel:{unit}{source // size}
            p_unit_test 0, {written}, %0:v[1]"""
        field = ~(0x12345678 >> source) % 2**size
        whole = 0xA1B2C3D4 & ~(2**size - 1 << target) | field << target
        assert Gpu(9).lane0(text, {"a": 0x12345678, "old": 0xA1B2C3D4}) == [field, whole]


# a holds the halves 2.0 and -1.5, b holds 3.0 and 0.5, from high to low.
A, B, OLD = 0x4000BE00, 0x42003800, 0xAAAABBBB
PRESERVE = "dst_sel:uword0 dst_preserve"


@pytest.mark.parametrize(
    ("gen", "lines", "wanted"),
    [
        (9, f"v2b: %r = v_add_f16 %a, %b {PRESERVE} src0_sel:uword1 src1_sel:uword0", 0x4100),
        (9, f"v2b: %r = v_add_f16 -%a, %b {PRESERVE} src0_sel:uword1 src1_sel:uword1", 0x3C00),
        (9, f"v2b: %r = v_add_f16 |%a|, -|%b| {PRESERVE} src0_sel:uword0 src1_sel:uword1", 0xBE00),
        (9, f"v2b: %r = v_mul_f16 %a, %b clamp {PRESERVE} src0_sel:uword1 src1_sel:uword1", 0x3C00),
        (9, f"v2b: %r = v_add_u16 %a, %a clamp {PRESERVE} src0_sel:uword0 src1_sel:uword0", 0xFFFF),
        (9, f"v2b: %r = v_add_u16 %a, %b {PRESERVE} src0_sel:sbyte1 src1_sel:ubyte1", 0xFFF6),
        (9, "v1: %r = v_add_f16 %a, %b dst_sel:uword1 src0_sel:uword1 src1_sel:uword1", 0x45000000),
        (9, "v1: %r = v_add_f16 %a, %b dst_sel:sword0 src0_sel:uword0 src1_sel:uword0", 0xFFFFBC00),
        (9, "v1: %r = v_add_u32 %a, %a clamp dst_sel:ubyte0 src0_sel:ubyte1 src1_sel:ubyte1", 0x7C),
        (9, "v1: %r = v_cvt_f32_f16 %a dst_sel:dword src0_sel:uword1", 0x40000000),
        (9, "v1: %r = v_cvt_f32_i32 %a dst_sel:dword src0_sel:sbyte1", 0xC2840000),
        (9, "v1: %r = v_add_f32 -%a, 1.0 *2 dst_sel:dword src0_sel:uword1 src1_sel:dword", 0x40000000),
        (9, "v1: %r = v_add_u32 %s, -2 dst_sel:dword src0_sel:ubyte2 src1_sel:ubyte0", 0x34 + 0xFE),
        (9, "s2: %r = v_cmp_lt_i32 %a, %b src0_sel:sword0 src1_sel:sword0", 2**64 - 1),
        (9, "s2: %r = v_cmp_lt_i32 %a, %b src0_sel:uword0 src1_sel:uword0", 0),
        (9, "v1: %x, s2: %r = v_sub_co_u32 %a, %b dst_sel:dword src0_sel:ubyte1 src1_sel:ubyte3", 0),
        (9, "v2b: %l, v2b: %h = p_split_vector %a\nv1: %r = v_mov_b32 %h dst_sel:dword src0_sel:ubyte1", 0x40),
        (9, "v2b: %l, v2b: %h = p_split_vector %a\nv1: %r = v_mov_b32 %l dst_sel:dword src0_sel:sword0", 0xFFFFBE00),
        (9, "v2b: %l, v2b: %h = p_split_vector %a\nv1: %r = v_mov_b32 %l", None),
        (9, "v2b: %l, v2b: %h = p_split_vector %a\nv1: %r = v_and_b32 0xffff, %h", 0x4000),
        (9, "v2b: %l, v2b: %h = p_split_vector %a\nv1: %r = v_pk_add_f16 %h.xx, %b", 0x45004100),
        (9, "v2b: %r = v_add_u32 %a, %b", 0xF600),
        (9, "v1b: %r = v_lshrrev_b32 8, %a", 0xBE),
        (9, "v2b: %r = v_fma_f16 hi(%a), %b, hi(%b)", 0x4400),
        (9, "v1: %r = v_pack_b32_f16 -hi(%a), |%a|", 0x3E00C000),
        (9, "v1: %r = v_mad_u32_u16 hi(%a), hi(%s), 1", 0x4000 * 0x1234 + 1),
        (11, "v2b: %r = v_add_f16 -|hi(%a)|, hi(%b)", 0x3C00),
        (11, "v1: %r = v_cvt_f32_f16 hi(%b)", 0x40400000),
        (11, "v2b: %r = v_cndmask_b16 %a, -hi(%b), -1", 0xC200),
        (8, "v1: %r = v_add_f16 %a, %b", 0x0000BC00),
        (10, "v1: %r = v_add_f16 %a, %b", None),
    ],
)
def test_before_allocation(gen, lines, wanted):
    text = f"v1: %a, v1: %b, s1: %s = p_startpgm\n{lines}\np_unit_test 0, %r"
    assert Gpu(gen).lane0(text, {"a": A, "b": B, "s": 0x12345678}) == [wanted]


LOW, HIGH = "v2b: %r:v[2][0:16]", "v2b: %r:v[2][16:32]"


@pytest.mark.parametrize(
    ("gen", "line", "wanted"),
    [
        (9, f"{HIGH} = v_fma_f16 hi(%0:v[0][16:32]), %b:v[1], hi(%b:v[1]) opsel_hi", 0x4400BBBB),
        (10, f"{HIGH} = v_add_u16_e64 hi(%a:v[0]), %0:v[1][0:16] opsel_hi", 0x7800BBBB),
        (11, f"{HIGH} = v_mul_f16 hi(%0:v[0][16:32]), hi(%0:v[1][16:32]) opsel_hi", 0x4600BBBB),
        (11, f"{HIGH} = v_cvt_f16_f32 1.0 opsel_hi", 0x3C00BBBB),
        (11, f"{HIGH} = v_interp_p2_f16_f32_inreg hi(%a:v[0]), %one:v[3], %one:v[3] opsel_hi", 0x4200BBBB),
        (11, f"{LOW} = v_interp_p2_rtz_f16_f32_inreg %a:v[0], %one:v[3], %one:v[3]", 0xAAAAB800),
        (9, f"{LOW} = v_fma_mixlo_f16 hi(%a:v[0]), lo(%b:v[1]), 1.0", 0xAAAA4000),
        (9, f"{HIGH} = v_fma_mixhi_f16 hi(%a:v[0]), lo(%b:v[1]), 1.0", 0x4000BBBB),
        (11, f"{HIGH} = v_fma_mixhi_f16 hi(%0:v[0][16:32]), lo(%0:v[1][0:16]), 1.0", 0x4000BBBB),
        (11, f"{HIGH} = p_v_fma_mixhi_f16_rtz hi(%a:v[0]), lo(%b:v[1]), 1.0", 0x4000BBBB),
        (10, "v1: %r:v[2] = v_pk_add_f16 %0:v[0][16:32].yy, %b:v[1]", 0x45004100),
        (8, f"{LOW} = v_add_f16 %a:v[0], %b:v[1] {PRESERVE} src0_sel:uword0 src1_sel:uword0", 0xAAAABC00),
        (8, "v1: %r:v[2] = v_add_f16 %a:v[0], %b:v[1] dst_sel:uword0 src0_sel:uword0 src1_sel:uword0", 0x0000BC00),
        (10, f"{LOW} = v_add_u32 %a:v[0], %b:v[1]", 0x8200F600),
        (10, "v1: %r:v[2] = v_mov_b32 %0:v[0][0:16]", A),
        (10, "v1: %r:v[2] = v_mov_b32 %a:v[1]", B),
        (10, f"{HIGH} = p_parallelcopy %0:v[0][0:16]", 0xBE00BBBB),
        (8, "v1b: %r:v[2][8:16] = p_extract_vector %a:v[0], 3", 0xAAAA40BB),
        (10, "v1: %r:v[2] = p_create_vector %0:v[2][16:32], %0:v[2][0:16]", 0xBBBBAAAA),
        (10, "v1: %r:v[2] = p_extract %0:v[0][16:32], 1, 8, 0", 0x40),
    ],
)
def test_after_allocation(gen, line, wanted):
    text = f"v1: %a:v[0], v1: %b:v[1], v1: %old:v[2], v1: %one:v[3] = p_startpgm\n{line}\np_unit_test 0, %0:v[2]"
    assert Gpu(gen).lane0(text, {"a": A, "b": B, "old": OLD, "one": 0x3F800000}) == [wanted]


KEEP_ON_GFX9 = expand("v_{mad,min3,max3,med3}_{f16,u16,i16} v_{fma,div_fixup,mac,madak,madmk}_f16 v_{add,sub}_i16")
HALF_RESULTS = sorted(
    name
    for name, opcode in OPCODES.items()
    if opcode.format in ("VOP1", "VOP2", "VOP3")
    and [(t.bits, t.count) for t in opcode.results] == [(16, 1)]
    and not name.startswith(("v_s_", "v_interp"))
)


@pytest.mark.parametrize("name", HALF_RESULTS)
def test_other_half_of_the_destination(name):
    operands = ", ".join("%0:vcc" if t.is_lane_mask else "%a:v[0]" for t in OPCODES[name].operands)
    if "mac_" in name:
        operands = "%a:v[0], %a:v[0], %old:v[2]"
    text = f"v1: %a:v[0], v1: %old:v[2] = p_startpgm\n{LOW} = {name} {operands}\np_unit_test 0, %0:v[2][16:32]"
    for gen in generations(name):
        kept = gen >= 10 or (gen == 9 and name in KEEP_ON_GFX9)
        assert Gpu(gen).lane0(text, {"a": A, "old": OLD}) == [0xAAAA if kept else 0], gen


def test_legacy_opcodes_keep_the_low_half_when_they_write_the_high_one():
    """ACO never asks for this, so the emulator may refuse it instead."""
    text = f"v1: %old:v[2] = p_startpgm\n{HIGH} = v_mad_legacy_u16 1, 2, 3 opsel_hi\np_unit_test 0, %0:v[2]"
    with suppress(emu.UnsupportedError):
        assert Gpu(9).lane0(text, {"old": OLD}) == [0x0005BBBB]


@pytest.mark.parametrize(
    "name", [n for n in HALF_RESULTS if n in MODELS and 11 in generations(n) and "k_" not in n and "mac_" not in n]
)
def test_opsel_on_every_operand(name):
    rng, gpu, types = seeded(name, "opsel"), Gpu(11), OPCODES[name].operands
    rows = cases(name, rng, 70)[:64]
    for _ in range(3):
        high = [t.bits == 16 and rng.getrandbits(1) for t in types]
        temps = [f"%x{i}:v[{i}]" for i in range(len(types))]
        operands = [
            "-1" if t.is_lane_mask else f"hi({x})" if h else x for x, h, t in zip(temps, high, types, strict=True)
        ]
        text = f"""
            {", ".join(f"v1: {x}" for x in temps)}, v1: %old:v[9] = p_startpgm
            v2b: %r:v[9][16:32] = {name} {", ".join(operands)} opsel_hi
            p_unit_test 0, %0:v[9]"""
        inputs = {f"x{i}": as_array([row[i] << 16 * h | h for row in rows], 32) for i, h in enumerate(high)}
        got = gpu.run(text, inputs | {"old": OLD})[0].bits[0].tolist()
        for row, x in zip(rows, got, strict=True):
            wanted = result(name, gpu, *(1 if t.is_lane_mask else v for v, t in zip(row, types, strict=True)))
            assert x & 0xFFFF == 0xBBBB
            assert x >> 16 in ({wanted} if isinstance(wanted, int) else wanted), (text, row)


@pytest.mark.parametrize("name", sorted(n for n in integer_model.MODELS if n.startswith("v_pk_")))
def test_packed_integer_swizzles(name):
    rng, gpu = seeded(name, "swizzles"), Gpu(10)
    for _ in range(8):
        swizzles = [rng.choice(("xx", "xy", "yx", "yy")) for _ in OPCODES[name].operands]

        def model(*row, swizzles=swizzles):
            halves = [{"x": x & 0xFFFF, "y": x >> 16} for x in row]
            return MODELS[name](gpu, *(h[s[0]] | h[s[1]] << 16 for h, s in zip(halves, swizzles, strict=True)))

        Single(name, gpu, ["{}." + s for s in swizzles]).check(cases(name, rng, 50), model)


def test_dot_accumulator_ignores_its_swizzle():
    text = "v1: %a, v1: %b, v1: %c = p_startpgm\nv1: %r = v_dot2_u32_u16 %a.yx, %b, %c.yx\np_unit_test 0, %r"
    assert Gpu(10.3).lane0(text, {"a": 0x00020003, "b": 0x00050007, "c": 0x10000}) == [0x10000 + 2 * 7 + 3 * 5]
