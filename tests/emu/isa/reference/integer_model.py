"""Integer VALU and SALU opcodes, in plain Python integers.

A function gets its operands as the numbers that they stand for, and returns the exact result, followed by SCC or the
lane's mask bit if there is one. `Model` wraps or saturates it.
"""

import operator
from dataclasses import dataclass
from functools import partial

from ir.isa.opcodes import OPCODES, expand
from tests.emu.isa.reference.float_model import saturate
from tests.emu.isa.reference.harness import pack, signed

MODELS = {}


def number(x, type_):
    bits = int(type_[1:])
    return signed(x, bits) if type_[0] == "i" else x % (1 << bits)


@dataclass(frozen=True)
class Model:
    result: str
    operands: list
    function: object
    clamp: str = ""
    """`saturates`, `ignored`, or nothing where clamp is not documented."""
    packed: bool = False

    def __call__(self, gpu, *operands, clamp=False):
        if self.packed:
            return pack(*(self._one([x >> shift for x in operands], clamp)[0] for shift in (0, 16)))
        return self._one(operands, clamp)

    def _one(self, operands, clamp):
        exact = self.function(*(number(x, t) for x, t in zip(operands, self.operands, strict=True)))
        exact, *flags = exact if isinstance(exact, tuple) else (exact,)
        saturates = clamp and self.clamp == "saturates"
        return saturate(exact, self.result) if saturates else exact % (1 << int(self.result[1:])), *map(int, flags)


def define(names, signature, function, clamp=""):
    """Names that are no opcode are dropped, so that a family can be written once for all widths."""
    result, *operands = signature.split()
    for name in OPCODES.keys() & expand(names):
        MODELS[name] = Model(result, operands, function, clamp, packed=name.startswith("v_pk_"))


def fields(x, size, count, is_signed=False):
    return [number(x >> size * i, f"{'i' if is_signed else 'u'}{size}") for i in range(count)]


def join(values, size):
    return sum(value % (1 << size) << size * i for i, value in enumerate(values))


def _digits(x, bits):
    """Most significant first."""
    return format(x % (1 << bits), f"0{bits}b")


def _nonzero(function, bits):
    """With SCC set if the result is not 0."""
    return lambda *operands: (function(*operands), function(*operands) % (1 << bits) != 0)


def _carrying(function, type_="u32"):
    """With a flag that is set if the result does not fit."""
    return lambda *operands: (function(*operands), number(function(*operands), type_) != function(*operands))


def _field(x, offset, size, is_signed):
    """A signed x brings copies of its sign into a field that runs past the top."""
    return number(x >> offset, f"{'i' if is_signed else 'u'}{size}") if size else 0


def _sad(size, a, b, c, masked=False):
    pairs = zip(fields(a, size, 32 // size), fields(b, size, 32 // size), strict=True)
    return c + sum(abs(x - y) for x, y in pairs if y or not masked)


def _quad_sad(size, masked, a, b, c):
    return join([_sad(8, a >> 8 * i, b, part, masked) for i, part in enumerate(fields(c, size, 4))], size)


def dot(size, a_signed, b_signed, a, b, c):
    return c + sum(map(operator.mul, fields(a, size, 32 // size, a_signed), fields(b, size, 32 // size, b_signed)))


def _perm(a, b, c):
    data = fields(b, 8, 4) + fields(a, 8, 4)
    table = [*data, *(0xFF * (data[i] >> 7) for i in (1, 3, 5, 7)), 0x00, 0xFF]
    return join([table[min(selector, 13)] for selector in fields(c, 8, 4)], 8)


def _lerp(*operands):
    return join([(a + b + c % 2) // 2 for a, b, c in zip(*(fields(x, 8, 4) for x in operands), strict=True)], 8)


LOGIC = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xnor": lambda a, b: ~(a ^ b),
    "andn1": lambda a, b: ~a & b,
    "andn2": lambda a, b: a & ~b,
    "orn1": lambda a, b: ~a | b,
    "orn2": lambda a, b: a | ~b,
}
TESTS = {name: getattr(operator, name) for name in ("lt", "eq", "le", "gt", "ge")} | {"lg": operator.ne}


def _define_arithmetic(t):
    two, three = f"{t} {t} {t}", f"{t} {t} {t} {t}"
    define(f"v_{{,pk_}}add_{t}{{,_e64}}", two, operator.add, "saturates")
    define(f"v_{{,pk_}}sub_{t}{{,_e64}}", two, operator.sub, "saturates")
    define(f"v_subrev_{t}", two, lambda a, b: b - a, "saturates")
    define(f"v_{{,pk_}}mad_{{,legacy_}}{t}", three, lambda a, b, c: a * b + c, "saturates")
    define(f"v_mul_lo_{t}{{,_e64}}", two, operator.mul, "saturates" if t == "u16" else "")
    define(f"v_pk_mul_lo_{t}", two, operator.mul, "ignored")
    define(f"s_mul_{t}", two, operator.mul)
    define(f"{{v,s}}_mul_hi_{t}", two, lambda a, b: a * b >> 32)
    for choose in (min, max):
        define(f"v_{choose.__name__}_{t}{{,_e64}}", two, choose)
        define(f"v_pk_{choose.__name__}_{t}", two, choose, "ignored")
        define(f"v_{choose.__name__}3_{t}", three, choose)
    define(f"v_med3_{t}", three, lambda *operands: sorted(operands)[1])
    define(f"v_minmax_{t}", three, lambda a, b, c: max(min(a, b), c))
    define(f"v_maxmin_{t}", three, lambda a, b, c: min(max(a, b), c))
    define(f"s_min_{t}", two, lambda a, b: (min(a, b), a < b))
    for name, test in (TESTS | {"f": lambda a, b: False, "tru": lambda a, b: True}).items():
        define(f"{{v_cmp,v_cmpx,s_cmp}}_{name}_{t}", f"u1 {t} {t}", test)


def _define_bitwise(n):
    u, i = f"u{n}", f"i{n}"
    count = f"u{n.bit_length() - 1}"
    one, two = f"{u} {u}", f"{u} {u} {u}"
    for name, function in LOGIC.items():
        define(f"v_{{,dual_}}{name}_b{n}", two, function, "ignored" if n == 32 else "")
        define(f"s_{name}_b{n}", two, _nonzero(function, n))
    for name, t, shift in (("lshl", u, operator.lshift), ("lshr", u, operator.rshift), ("ashr", i, operator.rshift)):
        ending = i if t == i else f"b{n}"
        define(f"v_{name}_{ending}", f"{t} {t} {count}", shift)
        define(f"s_{name}_{ending}", f"{t} {t} {count}", _nonzero(shift, n))
        define(f"v_{{,pk_,dual_}}{name}rev_{ending}{{,_e64}}", f"{t} {count} {t}", lambda a, b, f=shift: f(b, a))
    define(f"{{v,s,v_dual}}_mov_b{n}", one, lambda a: a)
    define(f"v_not_b{n}", one, operator.invert)
    define(f"s_not_b{n}", one, _nonzero(operator.invert, n))
    define(f"{{v_bfrev,s_brev}}_b{n}", one, lambda a: int(_digits(a, n)[::-1], 2))
    define(f"v_{{,dual_}}cndmask_b{n}", f"{two} u1", lambda a, b, c: b if c else a)
    define(f"s_{{cselect,cmov}}_b{n}", f"{two} u1", lambda a, b, scc: a if scc else b)
    define(f"{{v,s}}_bfm_b{n}", f"{u} {count} {count}", lambda a, b: (1 << a) - 1 << b)
    define(f"s_bitset0_b{n}", f"{u} {count} {u}", lambda a, old: old & ~(1 << a))
    define(f"s_bitset1_b{n}", f"{u} {count} {u}", lambda a, old: old | 1 << a)
    define(f"s_wqm_b{n}", one, _nonzero(lambda a: join([15 * (q > 0) for q in fields(a, 4, n // 4)], 4), n))
    define(f"s_quadmask_b{n}", one, _nonzero(lambda a: join([q > 0 for q in fields(a, 4, n // 4)], 1), n))
    for bit in "01":
        define(f"s_bitcmp{bit}_b{n}", f"u1 {u} {count}", lambda a, b, bit=bit: a >> b & 1 == int(bit))
        define(f"s_bcnt{bit}_i32_b{n}", f"u32 {u}", _nonzero(lambda a, bit=bit: _digits(a, n).count(bit), 32))
        define(f"s_ff{bit}_i32_b{n}", f"u32 {u}", lambda a, bit=bit: _digits(a, n)[::-1].find(bit))
    define(f"v_ffbl_b{n}", one, lambda a: _digits(a, n)[::-1].find("1"))
    define(f"v_ffbh_{u} s_flbit_i32_b{n}", f"u32 {u}", lambda a: _digits(a, n).find("1"))
    signed_search = {32: "v_ffbh_i32 s_flbit_i32", 64: "s_flbit_i32_i64"}.get(n, "")
    define(signed_search, f"u32 {i}", lambda a: _digits(a, n).find("0" if a < 0 else "1"))
    for t in (u, i):
        define(f"v_bfe_{t}", f"{t} {t} u5 u5", partial(_field, is_signed=t == i))
        define(f"s_bfe_{t}", f"{t} {t} u32", _nonzero(lambda a, b, t=t: _field(a, b % n, b >> 16 & 127, t == i), n))


for _bits in (16, 32, 64):
    _define_bitwise(_bits)
    _define_arithmetic(f"u{_bits}")
    _define_arithmetic(f"i{_bits}")

for _k in "ui":
    define(f"v_mul_{_k}32_{_k}24", f"{_k}32 {_k}24 {_k}24", operator.mul, "saturates")
    define(f"v_mul_hi_{_k}32_{_k}24", f"{_k}32 {_k}24 {_k}24", lambda a, b: a * b >> 32)
    define(f"v_mad_{_k}32_{_k}24", f"{_k}32 {_k}24 {_k}24 {_k}32", lambda a, b, c: a * b + c, "saturates")
    define(f"v_mad_{_k}32_{_k}16", f"{_k}32 {_k}16 {_k}16 {_k}32", lambda a, b, c: a * b + c, "saturates")
    _wide = f"{_k}64 {_k}32 {_k}32 {_k}64"
    define(f"v_mad_{_k}64_{_k}32", _wide, lambda a, b, c: (a * b + c, (a * b + c) >> 64 & 1), "saturates")
    define(f"v_cvt_{_k}32_{_k}16", f"{_k}32 {_k}16", lambda a: a)
    _narrow = partial(saturate, type_=f"{_k}16")
    define(f"v_cvt_pk_{_k}16_{_k}32", f"u32 {_k}32 {_k}32", lambda a, b, f=_narrow: pack(f(a), f(b)))
    define(f"s_add_{_k}32", f"{_k}32 {_k}32 {_k}32", _carrying(operator.add, f"{_k}32"))
    define(f"s_sub_{_k}32", f"{_k}32 {_k}32 {_k}32", _carrying(operator.sub, f"{_k}32"))
    for _size in (4, 8, 16):
        _dot = partial(dot, _size, _k == "i", _k == "i")
        define(f"v_dot{32 // _size}_{_k}32_{_k}{_size}", f"{_k}32 u32 u32 {_k}32", _dot, "saturates")

_TWO, _THREE = "u32 u32 u32", "u32 u32 u32 u32"
define("v_dot4c_i32_i8", "i32 u32 u32 i32", partial(dot, 8, True, True))
define("v_dot4_i32_iu8", "i32 u32 u32 i32", partial(dot, 8, False, False), "saturates")
define("v_dot8_i32_iu4", "i32 u32 u32 i32", partial(dot, 4, False, False), "saturates")
define("v_dual_add_nc_u32", _TWO, operator.add)
define("v_add_co_u32{,_e64}", _TWO, _carrying(operator.add), "saturates")
define("v_sub_co_u32{,_e64}", _TWO, _carrying(operator.sub), "saturates")
define("v_subrev_co_u32{,_e64}", _TWO, _carrying(lambda a, b: b - a), "saturates")
define("v_addc_co_u32", f"{_TWO} u1", _carrying(lambda a, b, c: a + b + c), "saturates")
define("v_subb_co_u32", f"{_TWO} u1", _carrying(lambda a, b, c: a - b - c), "saturates")
define("v_subbrev_co_u32", f"{_TWO} u1", _carrying(lambda a, b, c: b - a - c), "saturates")
define("v_add3_u32", _THREE, lambda a, b, c: a + b + c, "ignored")
define("v_add_lshl_u32", f"{_TWO} u5", lambda a, b, c: a + b << c, "ignored")
define("v_lshl_add_u32", "u32 u32 u5 u32", lambda a, b, c: (a << b) + c)
define("v_lshl_or_b32", "u32 u32 u5 u32", lambda a, b, c: a << b | c, "ignored")
define("v_xad_u32", _THREE, lambda a, b, c: (a ^ b) + c)
define("v_and_or_b32", _THREE, lambda a, b, c: a & b | c, "ignored")
define("v_or3_b32", _THREE, lambda a, b, c: a | b | c, "ignored")
define("v_xor3_b32", _THREE, lambda a, b, c: a ^ b ^ c, "ignored")
define("v_bfi_b32", _THREE, lambda a, b, c: a & b | ~a & c, "ignored")
define("v_alignbit_b32", f"{_TWO} u5", lambda a, b, c: (a << 32 | b) >> c, "ignored")
define("v_alignbyte_b32", f"{_TWO} u2", lambda a, b, c: (a << 32 | b) >> 8 * c, "ignored")
define("v_perm_b32", _THREE, _perm, "ignored")
define("v_bcnt_u32_b32", _TWO, lambda a, b: a.bit_count() + b)
define("v_lerp_u8", _THREE, _lerp)
for _size in (8, 16, 32):
    define(f"v_sad_u{_size}", _THREE, partial(_sad, _size), "saturates")
define("v_sad_hi_u8", _THREE, lambda a, b, c: (_sad(8, a, b, 0) << 16) + c, "saturates")
define("v_msad_u8", _THREE, partial(_sad, 8, masked=True), "saturates")
define("v_qsad_pk_u16_u8", "u64 u64 u32 u64", partial(_quad_sad, 16, False))
define("v_mqsad_pk_u16_u8", "u64 u64 u32 u64", partial(_quad_sad, 16, True))
define("v_mqsad_u32_u8", "u128 u64 u32 u128", partial(_quad_sad, 32, True))
define("v_sat_pk_u8_i16", "u16 u32", lambda a: join([saturate(x, "u8") for x in fields(a, 16, 2, True)], 8))

define("s_addc_u32", f"{_TWO} u1", _carrying(lambda a, b, scc: a + b + scc))
define("s_subb_u32", f"{_TWO} u1", _carrying(lambda a, b, scc: a - b - scc))
define("s_add_u64", "u64 u64 u64", operator.add)
define("s_sub_u64", "u64 u64 u64", operator.sub)
define("s_abs_i32", "i32 i32", _nonzero(abs, 32))
define("s_absdiff_i32", "i32 i32 i32", _nonzero(lambda a, b: abs(signed(a - b, 32)), 32))
define("s_sext_i32_i8", "i32 i8", lambda a: a)
define("s_sext_i32_i16", "i32 i16", lambda a: a)
define("s_bitreplicate_b64_b32", "u64 u32", lambda a: join([3 * bit for bit in fields(a, 1, 32)], 2))
for _n in range(1, 5):
    define(f"s_lshl{_n}_add_u32", _TWO, _carrying(lambda a, b, n=_n: (a << n) + b))
for _name, _shifts in {"ll": (0, 0), "lh": (0, 16), "hl": (16, 0), "hh": (16, 16)}.items():
    define(f"s_pack_{_name}_b32_b16", _TWO, lambda a, b, s=_shifts: join([a >> s[0], b >> s[1]], 16))


def _s_max(type_, gpu, a, b):
    x, y = number(a, type_), number(b, type_)
    return a if x > y else b, int(x > y or (x == y and gpu.gen >= 11))


MODELS |= {f"s_max_{t}": partial(_s_max, t) for t in ("u32", "i32")}

# The 16-bit immediate comes last.
IMMEDIATE_MODELS = {
    "s_movk_i32": Model("i32", ["i16"], lambda k: k),
    "s_cmovk_i32": Model("i32", ["i32", "u1", "i16"], lambda old, scc, k: k if scc else old),
    "s_addk_i32": Model("i32", ["i32", "i16"], _carrying(operator.add, "i32")),
    "s_mulk_i32": Model("i32", ["i32", "i16"], operator.mul),
} | {f"s_cmpk_{name}_{k}32": Model("u1", [f"{k}32", f"{k}16"], test) for name, test in TESTS.items() for k in "iu"}
