"""Pseudo instructions, dual issue, and state that one instruction leaves for the next."""

from dataclasses import replace
from itertools import product

import pytest

from tests.emu.isa.reference.float_model import MODELS
from tests.emu.isa.reference.harness import DENORM_MODES, ROUND_MODES, Gpu, as_array, seeded, signed
from tests.emu.isa.reference.samples import cases

INPUTS = {"a": 0x8899AABB, "b": 0x11223344, "w": 0x0123456789ABCDEF, "s": 0xF1E2D3C4, "nan": 0x7F800001}
START = "v1: %a, v1: %b, v2: %w, s1: %s, v1: %nan = p_startpgm"


@pytest.mark.parametrize(
    ("lines", "wanted"),
    [
        ("v1: %x, v1: %y, s1: %z = p_parallelcopy %nan, %s, 1.0", [0x7F800001, 0xF1E2D3C4, 0x3F800000]),
        ("v2b: %x, v2: %y, s2: %z = p_parallelcopy 1.0, 1.0, -2", [0x3C00, 0x3FF0 << 48, 2**64 - 2]),
        ("v2: %x = p_create_vector %a, %s", [0xF1E2D3C48899AABB]),
        ("v4: %x = p_create_vector %b, %w, 7", [0x00000007_0123456789ABCDEF_11223344]),
        ("v1: %x = p_create_vector 1.0, 0x1234", [0x12343C00]),
        ("v2: %v = p_create_vector %a, v1: undef\nv1: %x, v1: %y = p_split_vector %v", [0x8899AABB, None]),
        ("v1b: %x, v1: %y, v3b: %z = p_split_vector %w", [0xEF, 0x6789ABCD, 0x012345]),
        ("v2b: %l, v6b: %h = p_split_vector %w\nv2: %x = p_create_vector %h, %l", [0xCDEF0123456789AB]),
        ("v2b: %x = p_extract_vector %w, 3\nv1b: %y = p_extract_vector %w, 3", [0x0123, 0x89]),
        ("v1: %x = p_extract_vector %w, 1\nv2b: %y = p_extract_vector %s, 1", [0x01234567, 0xF1E2]),
        ("v2b: %x = p_extract %a, 1, 8, 1\nv2b: %y = p_extract %a, 1, 8, 0", [0xFFAA, 0x00AA]),
        ("v2b: %l, v2b: %h = p_split_vector %a\nv1: %x = p_extract %h, 0, 16, 1", [0xFFFF8899]),
        ("s2: %x, s1: %c:scc = p_extract %s, 0, 32, 1", [0xFFFFFFFFF1E2D3C4]),
        ("v2b: %x = p_insert %a, 1, 8", [0xBB00]),
        ("s1: %x, s1: %y:scc = p_insert %s, 1, 16", [0xD3C40000, None]),
        ("s2: %x = p_as_uniform %w\ns1: %y = p_as_uniform %s", [0x0123456789ABCDEF, 0xF1E2D3C4]),
        ("p_logical_start\nv1: %x = p_parallelcopy %nan\np_logical_end", [0x7F800001]),
        ("lv1: %x = p_start_linear_vgpr", [None]),
    ],
)
def test_pseudo_instruction(lines, wanted):
    outputs = ", ".join(("%x", "%y", "%z")[: len(wanted)])
    assert Gpu(12).lane0(f"{START}\n{lines}\np_unit_test 0, {outputs}", INPUTS) == wanted


@pytest.mark.parametrize(("index", "bits"), [(i, bits) for bits in (8, 16) for i in range(32 // bits)])
def test_every_field_of_extract_and_insert(index, bits):
    for left, x in (("v1: %{0}", "a"), ("s1: %{0}, s1: %{0}c:scc", "s")):
        text = f"""{START}
            {left.format("x")} = p_extract %{x}, {index}, {bits}, 0
            {left.format("y")} = p_extract %{x}, {index}, {bits}, 1
            {left.format("z")} = p_insert %{x}, {index}, {bits}
            p_unit_test 0, %x, %y, %z"""
        field = (INPUTS[x] >> index * bits) % 2**bits
        assert Gpu(9).lane0(text, INPUTS) == [field, signed(field, bits) % 2**32, INPUTS[x] % 2**bits << index * bits]


@pytest.mark.parametrize(("wave", "lane"), [(32, 0), (32, 31), (64, 5), (64, 40)])
def test_as_uniform_and_elect_take_the_first_active_lane(wave, lane):
    gpu = Gpu(11, wave)
    text = f"v1: %a = p_startpgm\ns1: %u = p_as_uniform %a\n{gpu.mask}: %e = p_elect\np_unit_test 0, %u, %e"
    values = gpu.run(text, {"a": list(range(100, 100 + wave))}, 1 << wave - 1 | 1 << lane)
    assert [int(value.bits[0, 0]) for value in values] == [100 + lane, 1 << lane]


def test_parallelcopy_reads_everything_before_it_writes():
    text = """
        v1: %a:v[0], v1: %b:v[1], s1: %s:s[0] = p_startpgm
        v1: %x:v[1], v1: %y:v[0], s1: %z:s[0], v1: %t:v[2] = p_parallelcopy %a:v[0], %b:v[1], 9, %s:s[0]
        p_unit_test 0, %0:v[0], %0:v[1], %0:s[0], %0:v[2]"""
    assert Gpu(9).lane0(text, {"a": 1, "b": 2, "s": 3}) == [2, 1, 9, 3]


def test_halves_of_wide_registers_alias():
    text = """
        v2: %w:v[0-1], s2: %m:vcc = p_startpgm
        v1: %x:v[1] = v_not_b32 %0:v[0]
        s1: %y:vcc_hi = s_mov_b32 %0:vcc_lo
        p_unit_test 0, %0:v[0-1], %0:vcc"""
    assert Gpu(10).lane0(text, {"w": 0x1111111100000001, "m": 0x2222222200000003}) == [0xFFFFFFFE00000001, 0x300000003]


def test_dual_issue_reads_before_either_half_writes():
    text = """
        v1: %a:v[0], v1: %b:v[1] = p_startpgm
        v1: %x:v[0] = v_dual_add_nc_u32 16, %b:v[1] :: v1: %y:v[1] = v_dual_lshlrev_b32 4, %a:v[0]
        v1: %p:v[1] = v_dual_mov_b32 %x:v[0] :: v1: %q:v[0] = v_dual_mov_b32 %y:v[1]
        p_unit_test 0, %q:v[0], %p:v[1]"""
    assert Gpu(11, 32).lane0(text, {"a": 3, "b": 5}) == [48, 21]


def test_cmpx_narrows_exec_for_what_follows():
    text = """
        v1: %a:v[0] = p_startpgm
        s1: %0:exec_lo = v_cmpx_gt_u32 3, %a:v[0]
        v1: %r:v[0] = v_add_u32 16, %a:v[0]
        s1: %0:exec_lo = s_mov_b32 -1
        p_unit_test 0, %0:v[0]"""
    assert Gpu(11, 32).run(text, {"a": [0, 1, 2, 3, 4]}, 0b11101)[0].bits[0, :5].tolist() == [16, 1, 18, 3, 4]


def test_scc_outlives_instructions_that_do_not_set_it():
    text = """
        s1: %a:s[0] = p_startpgm
        s1: %lo:s[1], s1: %c:scc = s_add_u32 %a:s[0], 1
        s1: %m:s[2] = s_mul_i32 %lo:s[1], 0
        s1: %hi:s[3], s1: %d:scc = s_addc_u32 %m:s[2], 4, %c:scc
        p_unit_test 0, %hi:s[3], %c:scc"""
    assert Gpu(9).lane0(text, {"a": 0xFFFFFFFF}) == [5, 0]


@pytest.mark.parametrize("allocated", [False, True])
@pytest.mark.parametrize("opcode", ["s_round_mode", "s_denorm_mode"])
def test_mode_instructions_act_from_where_they_stand(opcode, allocated):
    rng, start = seeded(opcode), Gpu(10.3, denorm32="keep")
    a, b, x, y, z = (f"%{name}" + f":v[{i}]" * allocated for i, name in enumerate("abxyz"))
    z += "[0:16]" * allocated
    rows = cases("v_mul_f32", rng, 320) + cases("v_mul_f16", rng, 320)
    columns = zip("ab", zip(*rows, strict=True), strict=True)
    inputs = {name: as_array(column, 32).reshape(-1, 64) for name, column in columns}
    for single, half in product(range(4), repeat=2):
        text = f"""
            v1: {a}, v1: {b} = p_startpgm
            v1: {x} = v_mul_f32 {a}, {b}
            {opcode} imm:{half << 2 | single}
            v1: {y} = v_mul_f32 {a}, {b}
            v2b: {z} = v_mul_f16 {a}, {b}
            p_unit_test 0, {x}, {y}, {z}"""
        if opcode == "s_round_mode":
            later = replace(start, round32=ROUND_MODES[single], round16_64=ROUND_MODES[half])
        else:
            later = replace(start, denorm32=DENORM_MODES[single], denorm16_64=DENORM_MODES[half])
        assert [value.bits.ravel().tolist() for value in start.run(text, inputs)] == [
            [MODELS["v_mul_f32"](start, *row) for row in rows],
            [MODELS["v_mul_f32"](later, *row) for row in rows],
            [MODELS["v_mul_f16"](later, p & 0xFFFF, q & 0xFFFF) for p, q in rows],
        ], text
