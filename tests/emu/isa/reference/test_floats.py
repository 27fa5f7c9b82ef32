"""Float opcodes against MPFR, in every rounding and denormal mode."""

from dataclasses import replace
from functools import partial
from itertools import product

import pytest

from ir.isa.opcodes import OPCODES, expand
from tests.effort import amount
from tests.emu.isa.reference import approximate_model, float_model
from tests.emu.isa.reference.float_model import clamp, mix, omod
from tests.emu.isa.reference.harness import DENORM_MODES, Gpu, Single, every_generation, every_mode, pack, seeded
from tests.emu.isa.reference.ieee import F16, F32, FORMATS
from tests.emu.isa.reference.samples import FAMILIES, cases, float_cases, landmarks, special, tiny

MODELS = float_model.MODELS | approximate_model.MODELS
COMPARES = sorted(name for name in MODELS if "cmp" in name)
OTHERS = sorted(MODELS.keys() - COMPARES)
MIXES = expand("v_fma_mix_f32 v_fma_mix{lo,hi}_f16 p_v_fma_mix{lo,hi}_f16_rtz")
COVERED = {*MODELS, *MIXES}

OMODS = {"": 0, "*2": 1, "*4": 2, "*0.5": -1}
OMOD_EVEN_IF_KEPT = expand(
    "v_{rcp,rcp_iflag,rsq,sqrt,exp,log}_f32 v_cube{id,sc,tc,ma}_f32 v_{mad,mac}_f32 v_{mad,mac,fma,fmac}_legacy_f32"
)


def exact_gpus(name, gpus):
    """`v_fract_f64` is faulty on GFX6, in a way that nobody has described."""
    return [gpu for gpu in gpus if not (gpu.gen == 6 and "fract_f64" in name)]


@pytest.mark.parametrize("name", OTHERS)
def test_every_mode(name):
    rng = seeded(name)
    for gpu in exact_gpus(name, every_mode(name, rng)):
        Single(name, gpu).check(cases(name, rng, amount(50, 120)), partial(MODELS[name], gpu))


@pytest.mark.parametrize("name", [name for name in OTHERS if OPCODES[name].operands[0].is_float])
def test_special_values_on_every_generation(name):
    rng = seeded(name, "special")
    for gpu, denorm in product(exact_gpus(name, every_generation(name, rng)), ("flush", "keep")):
        gpu = replace(gpu, denorm32=denorm, denorm16_64=denorm)
        Single(name, gpu).check(cases(name, rng, 120, (special, special, tiny)), partial(MODELS[name], gpu))


@pytest.mark.parametrize("name", COMPARES)
def test_compare(name):
    rng = seeded(name)
    for denorm in DENORM_MODES:
        gpu = replace(rng.choice(every_generation(name, rng)), denorm32="flush", denorm16_64="flush")
        gpu = replace(gpu, **{"denorm32" if name.endswith("32") else "denorm16_64": denorm})
        rows = cases(name, rng, 100) + cases(name, rng, 20, [tiny])
        if "class" in name:
            rows = list(product(landmarks(FORMATS[int(name[-2:])]), [1 << bit for bit in range(11)]))
        else:
            rows += [(a, a) for a, _ in rows[:20]]
        Single(name, gpu).check(rows, partial(MODELS[name], gpu))


@pytest.mark.parametrize(
    "name", expand("v_{add,mul,fma,ldexp}_f{16,32} v_{add,mul}_f64_e64 v_{fma,ldexp}_f64 v_cvt_{f16_f32,f32_f64}")
)
def test_rounding_in_depth(name):
    """A family at a time, since a kernel may take a short cut when no lane of a block is unusual."""
    rng = seeded(name, "depth")
    for gpu in every_mode(name, rng):
        program = Single(name, gpu)
        for family in FAMILIES:
            program.check(cases(name, rng, amount(70, 200), [family]), partial(MODELS[name], gpu))


@pytest.mark.parametrize("name", expand("v_{med3,min3,max3}_f32 v_med3_f16"))
def test_every_order_of_zeros_denormals_and_nans(name):
    f = FORMATS[int(name[-2:])]
    rows = list(product((0, f.sign, 1, 2, f.sign | 1, f.one, f.inf + 1, f.invalid), repeat=3))
    for gpu, denorm in product(every_generation(name, seeded(name)), DENORM_MODES):
        gpu = replace(gpu, denorm32=denorm, denorm16_64=denorm)
        Single(name, gpu).check(rows, partial(MODELS[name], gpu))


def sign_modifiers(rng, type_):
    """An operand's template, and what it does to the bits."""
    if not (type_.is_float or type_.kind == "m"):
        return "{}", lambda x: x
    sign, neg, absolute = 1 << type_.bits - 1, rng.getrandbits(1), rng.getrandbits(1)
    return "-" * neg + ("|{}|" if absolute else "{}"), lambda x: x & ~(sign * absolute) ^ sign * neg


def each(function, allowed):
    """Apply an output modifier to whatever a model allows. It treats all NaNs alike."""
    if isinstance(allowed, int):
        return function(allowed)
    if isinstance(allowed, frozenset):
        return frozenset(map(function, allowed))
    return allowed if function(allowed.format.invalid) else 0


def modified(name, gpu, model, steps, exponent, clamps, *operands):
    """The whole pipeline: abs and neg, the operation, omod, clamp."""
    operands = [step(x) for step, x in zip(steps, operands, strict=True)]
    type_ = OPCODES[name].results[0]
    if not type_.is_float:
        return model(gpu, *operands)
    if type_.count == 2:
        x = model(gpu, *operands)
        return pack(clamp(F16, x & 0xFFFF), clamp(F16, x >> 16)) if clamps else x
    f = FORMATS[type_.bits]
    if exponent and (gpu.gen >= 12 or not gpu.keeps_results(f) or name in OMOD_EVEN_IF_KEPT):
        result = each(lambda x: omod(f, gpu, x, exponent), model(replace(gpu, force_flush=True), *operands))
    else:
        result = model(gpu, *operands)
    return each(partial(clamp, f), result) if clamps else result


def _has_modifiers(name):
    return OPCODES[name].format in ("VOP1", "VOP2", "VOP3") and not any(k in name for k in ("ak_", "mk_", "v_pk_"))


@pytest.mark.parametrize(
    "name", [*filter(_has_modifiers, sorted(float_model.MODELS)), *expand("v_cmp_{lt,nge,class}_f{16,32,64}")]
)
def test_modifiers(name):
    rng = seeded(name, "modifiers")
    for gpu in exact_gpus(name, every_mode(name, rng)):
        templates, steps = zip(*(sign_modifiers(rng, t) for t in OPCODES[name].operands), strict=True)
        scale, clamps = rng.choice(list(OMODS)), rng.random() < 0.3
        if "pkrtz" in name or (gpu.gen < 8 and not OPCODES[name].results[0].is_float):
            scale, clamps = "", False
        if gpu.gen < 8 and "cvt_f16" in name:
            scale = ""  # These chips have no f16 mode to gate it, and no source says what does.
        model = partial(modified, name, gpu, MODELS[name], steps, OMODS[scale], clamps)
        Single(name, gpu, templates, scale + " clamp" * clamps).check(cases(name, rng, amount(40, 80)), model)


@pytest.mark.parametrize("name", expand("v_{rcp,rsq,sqrt,exp,log,sin,cos}_f{16,32} v_rcp_iflag_f32 v_rcp_f64"))
def test_modifiers_of_transcendentals(name):
    """The bits of the operation are the emulator's to choose, so they are taken from a run without modifiers."""
    rng = seeded(name, "modifiers")
    for gpu in every_mode(name, rng):
        template, step = sign_modifiers(rng, OPCODES[name].operands[0])
        scale, clamps = rng.choice(list(OMODS)), rng.random() < 0.3
        rows = cases(name, rng, 60)
        if gpu.gen < 9 and name[2:5] in ("sin", "cos"):
            rows = [row for row in rows if not abs(FORMATS[int(name[-2:])].value(row[0])) > 256]
        seen = [(step(a),) for (a,) in rows]
        plain = dict(zip(seen, Single(name, gpu)(seen), strict=True))
        model = partial(modified, name, gpu, lambda _, a, plain=plain: plain[a,][0], [step], OMODS[scale], clamps)
        Single(name, gpu, [template], scale + " clamp" * clamps).check(rows, model)


@pytest.mark.parametrize("name", MIXES)
@pytest.mark.parametrize("chip", ["vega10", "vega20", "navi21", "gfx1100", "gfx1200"])
def test_mix(name, chip):
    rng = seeded(name, chip)
    gen = {"navi21": 10.3, "gfx1100": 11, "gfx1200": 12}.get(chip, 9)
    result = F32 if name.endswith("f32") else F16
    for gpu in every_mode(name, rng):
        gpu = replace(gpu, gen=gen, chip=chip, wave=64)
        halves = [rng.choice(("", "", "lo", "hi")) for _ in range(3)]
        formats = tuple(F16 if half else F32 for half in halves)
        signs, steps = zip(*(sign_modifiers(rng, OPCODES[f"v_add_{f}"].operands[0]) for f in formats), strict=True)
        templates = [sign.format(f"{half}({{}})" if half else "{}") for sign, half in zip(signs, halves, strict=True)]
        clamps = rng.random() < 0.2
        effective = replace(gpu, round16_64="tz") if name.endswith("rtz") else gpu
        wanted = {}
        for row in float_cases(rng, formats, result, amount(70, 200)):
            # Applying neg twice leaves the hard case as it was.
            given = [step(v) for step, v in zip(steps, row, strict=True)]
            x = mix(formats, result, effective, *(step(v) for step, v in zip(steps, given, strict=True)))
            noise = rng.getrandbits(16)
            placed = (
                {"": v, "lo": noise << 16 | v, "hi": v << 16 | noise}[h] for v, h in zip(given, halves, strict=True)
            )
            wanted[tuple(placed)] = clamp(result, x) if clamps else x
        Single(name, gpu, templates, "clamp" * clamps).check(list(wanted), lambda *row, wanted=wanted: wanted[row])


@pytest.mark.parametrize("name", expand("v_pk_{add,mul,fma,min,max,minimum,maximum}_f16"))
def test_packed_modifiers(name):
    rng = seeded(name, "packed")
    half = MODELS[name.replace("pk_", "")]
    negations = {"{}": (0, 0), "{}*[-1,1]": (1, 0), "{}*[1,-1]": (0, 1), "-{}": (1, 1), "{}*[-1,-1]": (1, 1)}
    for gpu in every_mode(name, rng):
        picks = [(rng.choice(("xx", "xy", "yx", "yy")), rng.choice(list(negations))) for _ in OPCODES[name].operands]
        clamps = rng.random() < 0.3

        def model(*row, gpu=gpu, picks=picks, clamps=clamps):
            results = []
            for i in (0, 1):
                operands = [
                    (x >> 16 * (swizzle[i] == "y") & 0xFFFF) ^ negations[neg][i] << 15
                    for x, (swizzle, neg) in zip(row, picks, strict=True)
                ]
                results.append(clamp(F16, half(gpu, *operands)) if clamps else half(gpu, *operands))
            return pack(*results)

        templates = [neg.format("{}." + swizzle) for swizzle, neg in picks]
        Single(name, gpu, templates, "clamp" * clamps).check(cases(name, rng, 60), model)


@pytest.mark.parametrize("name", expand("v_{mov,cndmask}_b{16,32}"))
def test_moves_take_sign_modifiers_and_neither_flush_nor_quiet(name):
    rng, f = seeded(name, "signs"), FORMATS[int(name[-2:])]
    rows = [(a,) if "mov" in name else (a, rng.choice(landmarks(f)), rng.getrandbits(1)) for a in landmarks(f) * 4]
    for gen in (11, 12) * 4:
        templates, steps = zip(*(sign_modifiers(rng, t) for t in OPCODES[name].operands), strict=True)
        program = Single(name, Gpu(gen, denorm16_64="flush"), templates)
        program.check(rows, lambda a, b=0, c=0, steps=steps: steps[1](b) if c else steps[0](a))


@pytest.mark.parametrize("name", sorted(approximate_model.MODELS))
def test_transcendentals_say_that_they_are_approximate(name):
    program = Single(name, every_generation(name, seeded(name))[-1])
    program([(0x3555,)])
    assert program.values[0].approximate
