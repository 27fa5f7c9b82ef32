"""Float opcodes with exact results, under the default answers to the open questions.

`MODELS[name](gpu, *operands)` maps bits to bits, or to a container of them where the sources leave a choice.
"""

import math
import operator
from dataclasses import replace
from fractions import Fraction
from functools import partial

from ir.isa.opcodes import OPCODES, expand
from tests.emu.isa.reference.harness import pack, signed
from tests.emu.isa.reference.ieee import EXACT, F16, F32, F64, FORMATS, move_nan, real, scaled, to_integer

MODELS = {}


def define(names, function, *arguments, **options):
    for name in OPCODES.keys() & expand(names):
        MODELS[name] = partial(function, *arguments, **options)


def read(f, gpu, x):
    return x if gpu.keeps_inputs(f) else f.flush(x)


def write(f, gpu, exact):
    return f.round(exact, gpu.rounding(f), not gpu.keeps_results(f))


def passed_nan(f, gpu, x):
    """Only GFX12 quiets a signalling NaN."""
    return x | f.quiet if gpu.gen >= 12 else x


def _maybe_quieted(f, gpu, x):
    """For instructions that were not measured with a signalling NaN before GFX12."""
    return frozenset((passed_nan(f, gpu, x), x | f.quiet))


def _flushing(gpu):
    return replace(gpu, denorm32="flush", denorm16_64="flush")


def _with_rounding(rounding, function, gpu, *operands):
    return function(replace(gpu, round32=rounding, round16_64=rounding), *operands)


def _binary(operation, f, gpu, a, b):
    if f.is_nan(a) or f.is_nan(b):
        return passed_nan(f, gpu, a if f.is_nan(a) else b)
    exact = getattr(EXACT[gpu.rounding(f)], operation)(f.value(read(f, gpu, a)), f.value(read(f, gpu, b)))
    return write(f, gpu, exact)


add, mul = partial(_binary, "add"), partial(_binary, "mul")


def fused(formats, result, gpu, *operands):
    """a * b + c, rounded once. Each operand has a format of its own."""
    a, b, c = (f.value(read(f, gpu, x)) for f, x in zip(formats, operands, strict=True))
    if a != a or b != b or c != c:
        if (a == 0 and math.isinf(b)) or (b == 0 and math.isinf(a)):
            return result.invalid
        first = 0 if a != a else 1 if b != b else 2
        nan = move_nan(operands[first], formats[first], result)
        return passed_nan(result, gpu, nan)
    return write(result, gpu, EXACT[gpu.rounding(result)].fma(a, b, c))


def fma(f, gpu, a, b, c):
    return fused((f, f, f), f, gpu, a, b, c)


def mad(f, gpu, a, b, c):
    gpu = _flushing(gpu)
    return add(f, gpu, mul(f, gpu, a, b), c)


def _has_zero_factor(gpu, a, b):
    return not (F32.magnitude(read(F32, gpu, a)) and F32.magnitude(read(F32, gpu, b)))


def mul_legacy(gpu, a, b):
    return 0 if _has_zero_factor(gpu, a, b) else mul(F32, gpu, a, b)


def _legacy(multiply_add, gpu, a, b, c):
    gpu = _flushing(gpu)
    return add(F32, gpu, 0, c) if _has_zero_factor(gpu, a, b) else multiply_add(F32, gpu, a, b, c)


def mix(formats, result, gpu, *operands):
    """`v_fma_mix*` and VINTERP."""
    if gpu.gen >= 10 or gpu.chip == "vega20":
        x = fused(formats, result, gpu, *operands)
        return x | F16.quiet if result is F16 and F16.is_nan(x) else x
    gpu = _flushing(gpu)
    x = mad(F32, gpu, *(x if f is F32 else convert(F16, F32, gpu, x) for f, x in zip(formats, operands, strict=True)))
    return x if result is F32 else convert(F32, F16, gpu, x)


def ldexp(f, gpu, a, b):
    if f.is_nan(a):
        return _maybe_quieted(f, gpu, a)
    exponent = min(max(signed(b, min(f.bits, 32)), -5000), 5000)
    return write(f, gpu, scaled(real(f.value(read(f, gpu, a))), exponent))


def integral(direction, f, gpu, a):
    if f.magnitude(a) >= f.inf:
        return passed_nan(f, gpu, a) if f.is_nan(a) else a
    return a & f.sign | f.encode(float(abs(to_integer(f.value(read(f, gpu, a)), direction))))


def fract(f, gpu, a):
    if f.magnitude(a) >= f.inf:
        return _maybe_quieted(f, gpu, a) if f.is_nan(a) else f.invalid
    x = f.value(read(f, gpu, a))
    return 0 if x.is_integer() else min(write(f, gpu, EXACT["ne"].sub(x, math.floor(x))), f.one - 1)


def frexp_mant(f, gpu, a):
    if f.magnitude(a) >= f.inf:
        return f.nans if gpu.gen == 6 else frozenset((a, passed_nan(f, gpu, a))) if f.is_nan(a) else a
    return f.encode(math.frexp(f.value(read(f, gpu, a)))[0])


def frexp_exp(f, gpu, a):
    exponent = -(gpu.gen == 6) if f.magnitude(a) >= f.inf else math.frexp(f.value(read(f, gpu, a)))[1]
    return exponent % (1 << min(f.bits, 32))


def pick(choose, f, gpu, a, b):
    """min and max. Before GFX9 they neither flush their operands nor compare them flushed."""
    if gpu.gen >= 9:
        a, b = read(f, gpu, a), read(f, gpu, b)
    if f.is_nan(a):
        return passed_nan(f, gpu, a) if f.is_nan(b) and gpu.gen >= 10 else b
    return a if f.is_nan(b) else choose(a, b, key=f.rank)


def pick_or_nan(choose, f, gpu, a, b):
    """minimum and maximum."""
    if f.is_nan(a) or f.is_nan(b):
        return (a if f.is_nan(a) else b) | f.quiet
    return pick(choose, f, gpu, a, b)


def _pick_twice(step, first, second, f, gpu, a, b, c):
    return step(second, f, gpu, step(first, f, gpu, a, b), c)


def med3(f, gpu, *operands):
    if any(map(f.is_nan, operands)):
        return _pick_twice(pick, min, min, f, gpu, *operands)
    seen = [read(f, gpu, x) for x in operands]
    median = sorted(seen, key=f.rank)[1]
    return median if gpu.gen >= 9 else operands[seen.index(median)]


def _pick_legacy(choose, gpu, a, b):
    """The sources say nothing of flushing, or of which zero wins."""
    if F32.is_nan(b):
        return F32.nans
    allowed = set()
    for x, y in ((a, b), (read(F32, gpu, a), read(F32, gpu, b))):
        allowed |= {y} if F32.is_nan(x) else {choose(x, y, key=F32.value), choose(y, x, key=F32.value)}
    return frozenset(allowed)


def convert(source, result, gpu, a, rounding=None):
    if source.is_nan(a):
        nan = move_nan(a, source, result)
        return _maybe_quieted(F64, gpu, nan) if result is F64 else passed_nan(result, gpu, nan)
    exact = real(source.value(read(source, gpu, a)))
    return result.round(exact, rounding or gpu.rounding(result), not gpu.keeps_results(result))


def _convert_half(source, result, gpu, a, rounding=None):
    """GFX6 and GFX7 have no mode for f16."""
    if gpu.gen < 8:
        gpu = replace(gpu, denorm16_64="keep", round16_64=gpu.round32)
    return convert(source, result, gpu, a, rounding)


def saturate(number, type_):
    bits = int(type_[1:])
    low = -(1 << bits - 1) if type_[0] == "i" else 0
    return min(max(number, low), low + (1 << bits) - 1) % (1 << bits)


def _finite(f, gpu, a):
    return min(max(f.value(read(f, gpu, a)), -(2.0**40)), 2.0**40)


def truncate(f, type_, gpu, a, rounding="tz"):
    return 0 if f.is_nan(a) else saturate(to_integer(_finite(f, gpu, a), rounding), type_)


def _floor_to_i32(offset, gpu, a):
    """A NaN saturates like the infinity of its sign."""
    a = a & F32.sign | F32.inf if F32.is_nan(a) else a
    return saturate(math.floor(Fraction(_finite(F32, gpu, a)) + offset), "i32")


def _normalise(f, type_, gpu, a):
    low, scale = (-1, 32767) if type_ == "i16" else (0, 65535)
    # 24 bits times 16 bits is exact in a Python float.
    return 0 if f.is_nan(a) else round(min(max(_finite(f, gpu, a), low), 1) * scale) % 65536


def _from_integer(type_, f, gpu, a):
    return f.round(real(signed(a, int(type_[1:])) if type_[0] == "i" else a), gpu.rounding(f))


def _insert_byte(gpu, a, b, c):
    shift = b % 4 * 8
    return c & ~(0xFF << shift) | truncate(F32, "u8", gpu, a, gpu.round32) << shift


def _pair(function, gpu, a, b):
    return pack(function(gpu, a), function(gpu, b))


def _packed(function, gpu, *operands):
    return pack(function(gpu, *(x & 0xFFFF for x in operands)), function(gpu, *(x >> 16 for x in operands)))


def _pack_half(gpu, a):
    return passed_nan(F16, gpu, a) if F16.is_nan(a) else read(F16, gpu, a)


def _cube(part, gpu, x, y, z):
    """The pseudocode, with what rocjitsu adds: in every mode the tests and the major axis see flushed operands, the
    coordinates are copied unflushed, and a major axis of -0 stays negative only when rounding down."""
    flushed = [F32.flush(v) for v in (x, y, z)]
    size_x, size_y, size_z = (abs(F32.value(v)) for v in flushed)
    axis = 2 if size_z >= size_x and size_z >= size_y else 1 if size_y >= size_x else 0
    face, minus = 2 * axis + (F32.value(flushed[axis]) < 0), F32.sign
    if part == "id":
        return F32.encode(face)
    if part == "ma":
        return fma(F32, gpu, flushed[axis], F32.encode(2.0), 0)
    faces = {"sc": (z ^ minus, z, x, x, x, x ^ minus), "tc": (y ^ minus, y ^ minus, z, z ^ minus, y ^ minus, y ^ minus)}
    chosen = faces[part][face]
    return passed_nan(F32, gpu, chosen) if F32.is_nan(chosen) else chosen


def _mullit(gpu, a, b, c):
    if not (F32.value(b) > -F32.largest and F32.value(read(F32, gpu, c)) > 0):
        return F32.encode(-F32.largest)
    # The pseudocode has a plain product, where the prose has the legacy rule for zero.
    return frozenset((mul(F32, gpu, a, b), mul_legacy(gpu, a, b)))


def _compare(test, negated, f, gpu, a, b):
    return int(test(f.value(read(f, gpu, a)), f.value(read(f, gpu, b))) != negated)


def _in_class(f, gpu, a, b):
    size = f.magnitude(a)
    if size > f.inf:
        return b >> bool(a & f.quiet) & 1
    step = (size > 0) + (size >= f.normal) + (size == f.inf)
    return b >> (5 - step if a & f.sign else 6 + step) & 1


def omod(f, gpu, x, exponent):
    if f.magnitude(x) >= f.inf:
        return x
    return f.round(scaled(real(f.value(x)), exponent), gpu.rounding(f), flush=True) if x & f.inf else 0


def clamp(f, x):
    return 0 if f.is_nan(x) or x & f.sign else min(x, f.one)


_TESTS = {name: getattr(operator, name) for name in ("lt", "eq", "le", "gt", "ge")}
_TESTS |= {"lg": lambda a, b: a < b or a > b, "o": lambda a, b: a == a and b == b, "f": lambda a, b: False}


def _define_family(f):
    """Some of these names exist at only some widths."""
    define(f"{{v,s,v_dual}}_add_{f}{{,_e64}}", add, f)
    define(f"{{v,s,v_dual}}_sub_{f}", lambda gpu, a, b: add(f, gpu, a, b ^ f.sign))
    define(f"{{v,v_dual}}_subrev_{f}", lambda gpu, a, b: add(f, gpu, a ^ f.sign, b))
    define(f"{{v,s,v_dual}}_mul_{f}{{,_e64}}", mul, f)
    define(f"{{v,s,v_dual}}_{{fma,fmac,fmaak}}_{f}", fma, f)
    define(f"{{v,s,v_dual}}_fmamk_{f}", lambda gpu, a, b, c: fma(f, gpu, a, c, b))
    define(f"v_{{mad,mac,madak}}_{f}", mad, f)
    define(f"v_madmk_{f}", lambda gpu, a, b, c: mad(f, gpu, a, c, b))
    define(f"v_ldexp_{f}", ldexp, f)
    define(f"v_fract_{f}", fract, f)
    define(f"v_frexp_mant_{f}", frexp_mant, f)
    define(f"v_frexp_exp_i{min(f.bits, 32)}_{f}", frexp_exp, f)
    define(f"v_med3_{f}", med3, f)
    define(f"v_cmp{{,x}}_class_{f}", _in_class, f)
    for name, direction in (("floor", "ni"), ("ceil", "pi"), ("trunc", "tz"), ("rndne", "ne")):
        define(f"{{v,s}}_{name}_{f}", integral, direction, f)
    for step, ending in ((pick, ""), (pick_or_nan, "imum")):
        for first, second in ((min, max), (max, min)):
            name, other = first.__name__ + ending, second.__name__ + ending
            define(f"{{v,s,v_dual}}_{name}_{f}{{,_e64}}", step, first, f)
            define(f"v_{name}3_{f}", _pick_twice, step, first, first, f)
            define(f"v_{name}{other}_{f}", _pick_twice, step, first, second, f)
    for name, test in _TESTS.items():
        opposite = {"o": "u", "f": "tru"}.get(name, f"n{name}")
        define(f"{{v_cmp,v_cmpx,s_cmp}}_{name}_{f}", _compare, test, False, f)
        define(f"{{v_cmp,v_cmpx,s_cmp}}_{opposite}_{f}", _compare, test, True, f)
    for type_ in ("i16", "u16") if f is F16 else ("i32", "u32"):
        define(f"{{v,s}}_cvt_{type_}_{f}", truncate, f, type_)
        define(f"{{v,s}}_cvt_{f}_{type_}", _from_integer, type_, f)
    for type_ in ("i16", "u16"):
        define(f"v_cvt_norm_{type_}_{f}", _normalise, f, type_)
        define(f"v_cvt_pknorm_{type_}_{f}", _pair, partial(_normalise, f, type_))
        define(f"v_cvt_pk_{type_}_{f}", _pair, partial(truncate, f, type_))


for _format in FORMATS.values():
    _define_family(_format)
for _name in ("add", "mul", "fma", "fmac", "min", "max", "minimum", "maximum"):
    define(f"v_pk_{_name}_f16", _packed, MODELS[f"v_{_name}_f16"])
for _part in ("id", "sc", "tc", "ma"):
    define(f"v_cube{_part}_f32", _cube, _part)
for _byte in range(4):
    define(f"v_cvt_f32_ubyte{_byte}", lambda byte, gpu, a: F32.encode(a >> 8 * byte & 0xFF), _byte)
for _rounding in ("ne", "pi", "ni"):
    define(f"p_{{v,s}}_cvt_f16_f32_rt{_rounding}", _convert_half, F32, F16, rounding=_rounding)

define("v_mad_legacy_f16", mad, F16)
define("v_fma_legacy_f16", fma, F16)
define("v_mul_legacy_f32 v_dual_mul_dx9_zero_f32", mul_legacy)
define("v_{mad,mac}_legacy_f32", _legacy, mad)
define("v_{fma,fmac}_legacy_f32", _legacy, fma)
define("v_min_legacy_f32", _pick_legacy, min)
define("v_max_legacy_f32", _pick_legacy, max)
define("v_mullit_f32", _mullit)
define("p_v_add_f64_rtne", _with_rounding, "ne", partial(add, F64))
define("p_v_fract_f64_rtne", _with_rounding, "ne", partial(fract, F64))
define("{v,s}_cvt_f16_f32", _convert_half, F32, F16)
define("{v,s}_cvt_f32_f16 s_cvt_hi_f32_f16", _convert_half, F16, F32)
define("v_cvt_f32_f64", convert, F64, F32)
define("v_cvt_f64_f32", convert, F32, F64)
define("v_cvt_pkrtz_f16_f32{,_e64} s_cvt_pk_rtz_f16_f32", _pair, partial(convert, F32, F16, rounding="tz"))
define("v_cvt_flr_i32_f32", _floor_to_i32, 0)
define("v_cvt_rpi_i32_f32", _floor_to_i32, Fraction(1, 2))
define("v_cvt_off_f32_i4", lambda gpu, a: F32.encode(signed(a, 4) / 16))
define("v_cvt_{pk,pkaccum}_u8_f32", _insert_byte)
define("v_pack_b32_f16", _pair, _pack_half)
