"""Each opcode whose only operand is an f16: on all 65,536 inputs in the long form, else on a seventh and the edges."""

from functools import partial

import pytest

from ir.isa.opcodes import OPCODES, expand
from tests.effort import amount
from tests.emu.isa.reference import approximate_model, float_model
from tests.emu.isa.reference.harness import Gpu, Single, generations
from tests.emu.isa.reference.ieee import F16

MODELS = float_model.MODELS | approximate_model.MODELS | {"nir_fsat_f16": lambda gpu, a: float_model.clamp(F16, a)}

# The opcodes of one group compute the same function, so they share the work of the model.
GROUPS = [
    *(f"{{v,s}}_{name}_f16" for name in ("ceil", "floor", "rndne", "trunc")),
    *(f"{{v,v_s}}_{name}_f16" for name in ("rcp", "rsq", "sqrt", "exp", "log")),
    *expand("v_{sin,cos,fract,frexp_mant,frexp_exp_i16}_f16 v_cvt_{,norm_}{i16,u16}_f16 nir_fsat_f16"),
    "{v_cvt,s_cvt,s_cvt_hi}_f32_f16",
]


def test_no_opcode_is_left_out():
    unary = {name for name, opcode in OPCODES.items() if list(map(str, opcode.operands)) == ["f16"]}
    assert set(expand(" ".join(GROUPS))) == unary


@pytest.mark.parametrize("group", GROUPS)
def test_every_input(group):
    names = expand(group)
    stride = amount(7, 1)
    wanted = {a: MODELS[names[0]](Gpu(12), a) for a in range(1 << 16) if a % stride == 0 or a % 512 in (0, 1, 511)}
    for name in names:
        Single(name, Gpu(12)).check([(a,) for a in wanted], wanted.__getitem__)


@pytest.mark.parametrize("name", [name for name in expand(" ".join(GROUPS)) if not name.startswith("nir")])
def test_every_denormal_and_nan_when_flushing_on_the_first_generation(name):
    gpu = Gpu(generations(name)[0], denorm16_64="flush")
    rows = [(a,) for a in range(1 << 16) if F16.exponent(a) in (0, 31)]
    Single(name, gpu).check(rows, partial(MODELS[name], gpu))
