"""Float dot products. Their bits are an open question, so each answer has a model."""

import pytest

from ir.isa.opcodes import expand
from tests.emu.isa.reference.harness import Single, every_generation, seeded
from tests.emu.isa.reference.ieee import EXACT, F16, F32, real, scaled

COVERED = expand("v_dot2{,c}_f32_f16 v_dot2_f32_bf16 v_dot2_f16_f16 v_dot2_bf16_bf16 v_dual_dot2acc_f32_{f16,bf16}")
EXACTLY = EXACT["ne"]


def value(type_, x):
    return F32.value(x << 16) if type_ == "bf16" else {"f16": F16, "f32": F32}[type_].value(x)


def nearest(type_, exact):
    if type_ != "bf16":
        return {"f16": F16, "f32": F32}[type_].round(exact, "ne")
    # Adding 2^16 times the leading bit leaves f32 with the 8 bits that a bfloat has.
    bias = scaled(real(F32.value(F32.round(exact, "tz") & (F32.sign | F32.inf))), 16)
    return F32.encode(F32.value(F32.round(EXACTLY.add(exact, bias), "ne")) - float(bias)) >> 16


def draw(rng, type_, whole):
    number = rng.randint(-9, 9) or 1 if whole else rng.choice((1, -1)) * rng.uniform(1, 2) * 2.0 ** rng.randint(-2, 5)
    return nearest(type_, real(number))


@pytest.mark.parametrize("answer", ["uninterpreted", "exact", "chained"])
@pytest.mark.parametrize("name", COVERED)
def test_dot(name, answer):
    """With no answer given, only small whole numbers have one possible result."""
    rng, (result, element) = seeded(name, answer), name.split("_")[-2:]

    def model(a, b, c):
        total = real(value(result, c))
        for shift in (0, 16):
            total = EXACTLY.fma(value(element, a >> shift & 0xFFFF), value(element, b >> shift & 0xFFFF), total)
            if answer == "chained":
                total = real(value(result, nearest(result, total)))
        return nearest(result, total)

    for gpu in every_generation(name, rng):
        halves = [[draw(rng, t, answer == "uninterpreted") for t in [element] * 4 + [result]] for _ in range(200)]
        program = Single(name, gpu, float_dot=answer)
        program.check([(a | b << 16, c | d << 16, e) for a, b, c, d, e in halves], model)
        assert program.values[0].approximate == (answer == "uninterpreted")
