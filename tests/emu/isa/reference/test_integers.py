"""Integer opcodes against plain Python integers."""

from functools import partial
from itertools import product

import pytest

from ir.isa.opcodes import OPCODES, expand
from tests.emu.isa.reference.harness import Gpu, Single, as_array, every_generation, generations, seeded, signed
from tests.emu.isa.reference.integer_model import IMMEDIATE_MODELS, LOGIC, MODELS, Model, dot
from tests.emu.isa.reference.samples import cases, integer

SAVE_EXEC = sorted(OPCODES.keys() & expand(f"s_{{{','.join(LOGIC)}}}_{{save,wr}}exec_b{{32,64}}"))
SWAPS = ["v_swap_b16", "v_swap_b32"]
COVERED = {*MODELS, *IMMEDIATE_MODELS, *SAVE_EXEC, *SWAPS}


@pytest.mark.parametrize("name", sorted(MODELS))
def test_opcode(name):
    rng = seeded(name)
    gpus = every_generation(name, rng)
    for gpu in (gpus[0], gpus[-1]) if "cmp" in name else gpus:
        Single(name, gpu).check(
            cases(name, rng, 200 if "cmp" in name else 1200 // len(gpus)), partial(MODELS[name], gpu)
        )


@pytest.mark.parametrize("name", sorted(n for n, m in MODELS.items() if getattr(m, "clamp", "") and "dual" not in n))
def test_clamp(name):
    rng = seeded(name, "clamp")
    gpus = [gpu for gpu in every_generation(name, rng) if gpu.gen >= 8]
    for gpu in gpus:
        model = partial(MODELS[name], gpu, clamp=True)
        Single(name, gpu, suffix="clamp").check(cases(name, rng, 1000 // len(gpus)), model)


@pytest.mark.parametrize("name", ["v_perm_b32", *expand("s_bfe_{u,i}{32,64} v_bfe_{u,i}32")])
def test_every_selector_and_field(name):
    rng = seeded(name, "fields")
    bits = 64 if name.endswith("64") else 32
    if name == "v_perm_b32":
        rest = [(rng.getrandbits(32), byte << 8 * at) for byte in range(256) for at in range(4)]
    elif name.startswith("v_"):
        rest = list(product(range(34), repeat=2))
    else:
        rest = [(size << 16 | offset,) for size in (*range(bits + 2), 127, 129) for offset in range(bits + 1)]
    gpu = Gpu(10.3)
    Single(name, gpu).check([(rng.getrandbits(bits), *row) for row in rest], partial(MODELS[name], gpu))


@pytest.mark.parametrize("name", sorted(IMMEDIATE_MODELS))
def test_immediate(name):
    rng = seeded(name)
    gpu, model = rng.choice(every_generation(name, rng)), IMMEDIATE_MODELS[name]
    for k in (0, 1, 0x7FFF, 0x8000, 0xFFFF, rng.getrandbits(16)):
        rows = cases(name, rng, 60)
        if rows[0]:
            rows += [((x + step) % 2**32, *rows[0][1:]) for x in (k, signed(k, 16)) for step in (-1, 0, 1)]
        for spelling in {k, signed(k, 16)}:
            Single(name, gpu, suffix=f"imm:{spelling}").check(rows, lambda *row, k=k: model(gpu, *row, k))


@pytest.mark.parametrize(("name", "size"), [("v_dot4_i32_iu8", 8), ("v_dot8_i32_iu4", 4)])
def test_neg_lo_makes_dot_elements_signed(name, size):
    rng, gpu = seeded(name, "signs"), Gpu(11)
    for a_signed, b_signed, clamp in product((False, True), repeat=3):
        model = Model("i32", ["u32", "u32", "i32"], partial(dot, size, a_signed, b_signed), "saturates")
        operands = ["{}" + "*[-1,1]" * a_signed, "{}" + "*[-1,1]" * b_signed, "{}"]
        Single(name, gpu, operands, "clamp" * clamp).check(cases(name, rng, 300), partial(model, gpu, clamp=clamp))


@pytest.mark.parametrize("name", SAVE_EXEC)
def test_saveexec_and_wrexec(name):
    rng, wave = seeded(name), int(name[-2:])
    gpu = Gpu(rng.choice(generations(name)), wave)
    text = f"""
        {gpu.mask}: %a = p_startpgm
        {gpu.mask}: %d, s1: %c:scc, {gpu.mask}: {gpu.exec} = {name} %a, {gpu.exec}
        {gpu.mask}: %lanes = v_cmp_eq_u32 0, 0
        p_unit_test 0, %d, %c, {gpu.exec}, %lanes"""
    rows = [(integer(rng, wave), integer(rng, wave)) for _ in range(200)]
    rows += [(a, b) for _, b in rows[:10] for a in (0, b, b ^ 2**wave - 1, 2**wave - 1)] + [(0, 2**wave - 1)]
    operands, masks = (as_array(column, wave) for column in zip(*rows, strict=True))
    got = zip(*(value.bits[:, 0].tolist() for value in gpu.run(text, {"a": operands}, masks)), strict=True)
    for (a, old), results in zip(rows, got, strict=True):
        new = LOGIC[name.split("_")[1]](a, old) % 2**wave
        assert results == (new if "wrexec" in name else old, new != 0, new, new)


@pytest.mark.parametrize("name", SWAPS)
def test_swap(name):
    kind, x, y = ("v1", "v[0]", "v[1]") if name.endswith("32") else ("v2b", "v[0][0:16]", "v[1][0:16]")
    text = f"""
        {kind}: %a:{x}, {kind}: %b:{y} = p_startpgm
        {kind}: %0:{y}, {kind}: %0:{x} = {name} %a:{x}, %b:{y}
        s2: %0:exec = s_mov_b64 -1
        p_unit_test 0, %0:{x}, %0:{y}"""
    first, second = Gpu(11).run(text, {"a": 0x1111, "b": 0x2222}, 0b01)
    assert first.bits[0, :2].tolist() == [0x2222, 0x1111]
    assert second.bits[0, :2].tolist() == [0x1111, 0x2222]


@pytest.mark.parametrize(("name", "expected"), [("v_alignbit_b32", 0x1544488C), ("v_alignbyte_b32", 0x33445511)])
def test_opsel_picks_the_count_of_an_align(name, expected):
    text = f"v1: %c = p_startpgm\nv1: %r = {name} 0x11223344, 0x55112233, hi(%c)\np_unit_test 0, %r"
    assert Gpu(11).lane0(text, {"c": 0x0002_0001}) == [expected]
