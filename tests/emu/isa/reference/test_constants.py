"""What an operand of each type sees in a constant, and that opcodes mean the same on constants as on registers."""

from functools import partial

import pytest

from ir.isa.opcodes import OPCODES
from tests.effort import amount
from tests.emu.isa.reference import float_model, integer_model
from tests.emu.isa.reference.harness import Gpu, Single, every_generation, every_mode, seeded, signed, width
from tests.emu.isa.reference.ieee import FORMATS
from tests.emu.isa.reference.samples import cases

MODELS = float_model.MODELS | integer_model.MODELS
INVERSE_TWO_PI = {16: 0x3118, 32: 0x3E22F983, 64: 0x3FC45F306DC9C882}
CONSTANTS = ("0", "0", "1", "-1", "-16", "31", "32", "64", "1.0", "1.0", "-1.0", "0.5", "2.0", "-4.0", "1/(2*PI)")
CONSTANTS += ("0x80000000", "0x7f800000", "0x12348000", "0xffff", "0xfff80001")


def seen(text, type_):
    if text.startswith("0x"):
        x = int(text, 16)
        if type_.bits == 64:
            x = x << 32 if type_.is_float else signed(x, 32) if type_.kind == "i" else x
    elif "." in text or "PI" in text:
        bits = type_.bits if type_.is_float or type_.bits == 64 else 32
        x = INVERSE_TWO_PI[bits] if "PI" in text else FORMATS[bits].encode(float(text))
    else:
        x = int(text)
    return x % 2 ** width(type_)


def _takes_constants(name):
    exempt = name.startswith(("v_cmpx", "v_dual")) or name in ("v_pk_fmac_f16", "v_mqsad_u32_u8", "s_cvt_hi_f32_f16")
    return not exempt and "dot" not in name


@pytest.mark.parametrize("name", sorted(filter(_takes_constants, MODELS)))
def test_constant_and_repeated_operands(name):
    """These are the operands on which the emulator might fold or simplify."""
    rng, types = seeded(name, "constants"), OPCODES[name].operands
    gpus = every_mode(name, rng) if name in float_model.MODELS else every_generation(name, rng) * 16
    # What the early chips make of these two is an open question.
    gpus = [gpu for gpu in gpus if not ((gpu.gen < 8 and "f32_f16" in name) or (gpu.gen < 7 and "fract_f64" in name))]
    for gpu in gpus[: 2 if "cmp" in name else amount(4, 10)]:
        rows, templates, fixed = cases(name, rng, 30), [], {}
        for i, type_ in enumerate(types):
            if type_.bits and rng.random() < 0.55:
                text = rng.choice([c for c in CONSTANTS if gpu.gen >= 8 or "PI" not in c])
                templates.append(text)
                fixed[i] = seen(text, type_)
            elif i and type_ == types[0] and 0 not in fixed and rng.random() < 0.4:
                templates.append("%x0")
            else:
                templates.append("{}")

        def model(*row, gpu=gpu, fixed=fixed, templates=templates):
            row = [fixed.get(i, x) for i, x in enumerate(row)]
            return MODELS[name](gpu, *(row[0] if t == "%x0" else x for t, x in zip(templates, row, strict=True)))

        Single(name, gpu, templates).check(rows, model)


@pytest.mark.parametrize(
    ("gen", "line", "wanted"),
    [
        (9, "v1: %r = v_add_f32 1, 0", 0x00000001),
        (9, "v1: %r = v_add_f32 -1, 0", 0xFFFFFFFF),
        (9, "v1: %r = v_add_u32 1.0, 1", 0x3F800001),
        (9, "v1: %r = v_mov_b32 1/(2*PI)", 0x3E22F983),
        (9, "v1: %r = v_add_f32 -0, -0", 0x80000000),
        (9, "v1: %r = v_add_f32 neg(0), neg(1.0)", 0xBF800000),
        (9, "v1: %r = v_add_f32 --1.0, |-2.0|", 0x40400000),
        (9, "v2b: %r = v_add_f16 1/(2*PI), 0", 0x3118),
        (9, "v2b: %r = v_add_f16 0x12344200, 0", 0x4200),
        (9, "v2b: %r = v_add_u16 1.0, 0", 0x0000),
        (9, "v2b: %r = v_add_u16 1/(2*PI), 0", 0xF983),
        (9, "v1: %r = v_pk_add_f16 1.0, 0", 0x00003C00),
        (9, "v1: %r = v_pk_add_f16 1.0.xx, 0", 0x3C003C00),
        (9, "v1: %r = v_pk_add_f16 -2, 0", 0xFFFFFFFE),
        (9, "v1: %r = v_pk_add_u16 1.0, 0", 0x3F800000),
        (9, "v1: %r = v_pk_add_u16 -2.yx, 3.xx", 0x00010002),
        (10, "v1: %r = v_pk_add_u16 0x12345678.yx, 0", 0x56781234),
        (10, "v1: %r = v_pk_fmac_f16 2.0, %twos, %zero", 0x00004400),
        (11, "v1: %r = v_pk_fmac_f16 2.0, %twos, %zero", 0x44004400),
        (11, "v1: %r = v_pk_fmac_f16 0x3c004200, %twos, %zero", 0x40004600),
        (10, "v1: %r = v_fma_mix_f32 lo(2.0), 2.0, hi(1.0)", 0x40800000),
        (10, "v1: %r = v_fma_mix_f32 hi(0x42004000), lo(0x42004000), 0", 0x40C00000),
        (10, "v1: %r = v_fma_mix_f32 hi(-2), 1.0, -0", 0xFFFFE000),
        (10, "v1: %r = v_fma_mix_f32 lo(1), 1.0, -0", 0x33800000),
        (10, "v2: %r = v_add_f64_e64 0x40080000, 0", 0x4008000000000000),
        (10, "v2: %r = v_add_f64_e64 1/(2*PI), 0", 0x3FC45F306DC9C882),
        (10, "v2: %r = v_ldexp_f64 1.0, -1", 0x3FE0000000000000),
        (10, "v2: %r = v_ldexp_f64 1.0, 0x100", 0x4FF0000000000000),
        (10, "s2: %r = s_mov_b64 0x80000000", 0x0000000080000000),
        (10, "s2: %r = s_mov_b64 -16", 0xFFFFFFFFFFFFFFF0),
        (10, "s2: %r = s_mov_b64 1.0", 0x3FF0000000000000),
        (10, "s2: %r, s1: %c:scc = s_ashr_i64 0x80000000, 4", 0xFFFFFFFFF8000000),
        (10, "s2: %r = v_cmp_class_f64 1.0, 0x100", 2**64 - 1),
        (9, "v1: %r = v_madak_f32 2.0, %two, 0x40400000", 0x40E00000),
        (9, "v1: %r = v_madmk_f32 4.0, %two, 0x40400000", 0x41600000),
        (11, "v2b: %r = v_fmamk_f16 4.0, %twos, 0x4200", 0x4B00),
        (12, "s1: %r = s_fmamk_f32 4.0, 2.0, 0x40400000", 0x41600000),
    ],
)
def test_constant(gen, line, wanted):
    text = f"v1: %zero, v1: %two, v1: %twos = p_startpgm\n{line}\np_unit_test 0, %r"
    assert Gpu(gen, denorm32="keep").lane0(text, {"two": 0x40000000, "twos": 0x40004000}) == [wanted]


@pytest.mark.parametrize("name", ["v_add_f32", "v_mul_f32", "v_fma_f32", "v_min_f32", "v_med3_f32", "v_fma_f16"])
def test_identities_hold_only_where_they_should(name):
    """Multiplying by 1.0 or adding -0 still flushes, quiets on GFX12, and gives +0 or -0 by the rounding mode."""
    rng, f = seeded(name, "identities"), FORMATS[int(name[-2:])]
    values = {"1.0": f.one, "-1.0": f.one | f.sign, "0": 0, "-0": f.sign}
    for gpu in every_mode(name, rng):
        for _ in range(amount(2, 4)):
            templates = [rng.choice([*values, "{}"]) for _ in OPCODES[name].operands]
            templates[rng.randrange(len(templates))] = "{}"
            model = partial(MODELS[name], gpu)
            Single(name, gpu, templates).check(
                cases(name, rng, 60), lambda *row, t=templates, m=model: m(*map(values.get, t, row))
            )
