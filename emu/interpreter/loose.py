"""Which bits of a primitive's result are loose, given those of its arguments. It may name too many, never too few."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import product
from typing import Any

import numpy as np

from emu.interpreter.words import Word, any_loose, everywhere, pick
from emu.kernels import KERNELS
from emu.kernels.arrays import UNSIGNED, Array, bits_of
from emu.kernels.floating import is_nan
from ir.isa.types import FORMATS

Params = tuple[Any, ...]
_MOVES = frozenset({"extract", "concat", "zext", "sext", "ballot", "lane_bit", "fabs"})
_INDEXED_MOVES = frozenset({"shl", "lshr", "ashr", "read_lane"})
_FLOAT_ARGUMENTS = {"fadd": 2, "fmul": 2, "fma": 3, "fmin": 2, "fmax": 2, "flt": 2, "feq": 2, "approximate": 1}
_FLOAT_ARGUMENTS |= dict.fromkeys(("ldexp", "convert", "round_integral", "to_integer", "clamp", "flush", "is_nan"), 1)
"""These are monotonic in each such argument while no sign changes, so their extremes lie at the corners."""
_FRACTIONS = {
    16: [0x3FF],
    32: [0x3FF, 0xFFFFF, 0x7FFFFF, 0x3FF0000],
    64: [0x3FF << 32, (1 << 52) - 1, 0x7FFFFF << 32, 0x3FF << 48],
}
"""In rising order, as a bit above one may complete the next."""
_MONOTONIC = frozenset({"rcp", "rsq", "sqrt", "exp", "log"})


def apply(op: str, width: int, params: Params, *args: Word) -> Word:
    """A primitive of `emu.kernels` on words."""
    bits = KERNELS[op](width, *params, *[arg.bits for arg in args])
    if all(arg.loose is None for arg in args):
        return Word(bits)
    return Word(bits).loosened(_loose_bits(op, width, params, args, bits))


def smear(x: Array) -> Array:
    """Every bit from the highest that is set down."""
    for step in range(bits_of(x).bit_length() - 1):
        x = x | x >> (1 << step)
    return x


def spanning(a: Array, b: Array) -> Any:
    """The bits that vary among the floats from a to b."""
    return everywhere(is_nan(a) != is_nan(b), a.dtype) | smear(a ^ b)


def is_surely_nan(x: Word) -> Any:
    """A NaN whose sign and payload may be loose is a NaN all the same."""
    form, loose = FORMATS[bits_of(x.bits)], x.open_bits
    has_payload = (loose & form.min_normal - 1 == form.min_normal - 1) | is_nan(x.bits & ~loose)
    return is_nan(x.bits) & (loose & form.infinity == 0) & has_payload


def _unmarked(loose: Array) -> Any:
    """A whole fraction that is loose under a firm exponent stands for any NaN. Where it could as well be 0, and so an
    infinity, the exponent is made loose with it."""
    for fraction in _FRACTIONS.get(bits_of(loose), ()) if loose.dtype != np.bool_ else ():
        loose = loose | (loose & fraction == fraction) * loose.dtype.type(1 << fraction.bit_length())
    return loose


def either(a: Word, b: Word) -> Any:
    """The loose bits of a value that may be one or the other."""
    return _unmarked(a.bits ^ b.bits | a.open_bits | b.open_bits)


def _after_logic(loose: Array, a: Word, b: Word) -> Any:
    """Logic keeps a NaN a NaN if the other operand has only a sign."""
    if loose.dtype == np.bool_:
        return loose
    has_more = [(x.bits | x.open_bits) << 1 != 0 for x in (a, b)]
    return pick(has_more[0] & has_more[1], _unmarked(loose), loose)


def _loose_bits(op: str, width: int, params: Params, args: Sequence[Word], bits: Array) -> Any:
    def kernel(*arrays: Array) -> Any:
        return KERNELS[op](width, *params, *arrays)

    def if_loose(*words: Word) -> Any:
        found = any_loose(words)
        return np.zeros((1, 1), UNSIGNED[width]) if found is None else everywhere(found, UNSIGNED[width])

    a, b = args[0], args[-1]
    if op in _MOVES:
        return kernel(*[arg.open_bits for arg in args])
    if op in _INDEXED_MOVES:
        return kernel(a.open_bits, b.bits) | if_loose(b)
    if op in _FLOAT_ARGUMENTS and (op != "approximate" or params[0] in _MONOTONIC):
        count = _FLOAT_ARGUMENTS[op]
        return _at_corners(op, kernel, args, count, bits) | if_loose(*args[count:])
    match op:
        case "not" | "fneg":
            return a.loose
        case "xor":
            return _after_logic(a.open_bits | b.open_bits, a, b)
        case "and":
            return (a.open_bits | b.open_bits) & (a.bits | a.open_bits) & (b.bits | b.open_bits)
        case "or":
            return _after_logic((a.open_bits | b.open_bits) & (~a.bits | a.open_bits) & (~b.bits | b.open_bits), a, b)
        case "add" | "sub" | "mul":
            loose = a.open_bits | b.open_bits
            return loose | np.negative(loose)
        case "eq":
            loose = a.open_bits | b.open_bits
            return (loose != 0) & ((a.bits ^ b.bits) & ~loose == 0)
        case "ult" | "slt":
            sign = a.bits.dtype.type(1 << bits_of(a.bits) - 1 if op == "slt" else 0)
            (a0, a1), (b0, b1) = (((x.bits ^ sign) & ~x.open_bits, x.bits ^ sign | x.open_bits) for x in args)
            return (a0 < b1) != (a1 < b0)
        case "select":
            _, yes, no = args
            own = pick(a.bits, yes.open_bits, no.open_bits)
            return own if a.loose is None else own | if_loose(a) & either(yes, no)
        case "nan_from":
            payload = if_loose(*args[1:]) & ~UNSIGNED[width](FORMATS[width].infinity)
            return a.open_bits | everywhere(is_nan(bits), bits.dtype) & payload
    return if_loose(*args)


def _at_corners(op: str, kernel: Callable[..., Any], args: Sequence[Word], count: int, bits: Array) -> Any:
    """A float whose sign alone is loose has two values. Any other is taken to lie between its least and greatest."""
    ends: list[tuple[Array, ...]] = []
    is_wild = is_range = np.zeros((1, 1), np.bool_)
    for arg in args[:count]:
        if arg.loose is None:
            ends.append((arg.bits,))
            continue
        form = FORMATS[bits_of(arg.bits)]
        loose = arg.loose & ~everywhere(is_surely_nan(arg), arg.bits.dtype)
        spreads = loose & form.sign - 1 != 0
        is_range = is_range | spreads
        is_wild = is_wild | spreads & ((loose >= form.sign) | ((arg.bits | loose) & form.sign - 1 >= form.infinity))
        ends.append((arg.bits & ~loose, arg.bits | loose))
    if op == "feq":
        overlap = ((args[0].bits ^ args[1].bits) & ~(args[0].open_bits | args[1].open_bits)) << 1 == 0
        return is_wild | is_range & overlap | _any_differs(kernel, ends, bits)
    rest = [arg.bits for arg in args[count:]]
    corners = [kernel(*corner, *rest) for corner in product(*ends)]
    changed = reduce(np.bitwise_or, [corner ^ bits for corner in corners])
    if bits.dtype == np.bool_:
        return changed | is_wild
    changed = pick(is_range, smear(changed), changed)
    if op != "to_integer":
        is_wild = is_wild | reduce(np.bitwise_or, [is_nan(corner) != is_nan(bits) for corner in corners])
    if op in ("flush", "fmin", "fmax"):
        # These can hand a NaN on.
        payload = reduce(np.bitwise_or, [arg.open_bits for arg in args])
        changed = changed | everywhere(is_nan(bits), bits.dtype) & payload
    return changed | everywhere(is_wild, bits.dtype)


def _any_differs(kernel: Callable[..., Any], ends: Sequence[tuple[Array, ...]], bits: Array) -> Any:
    return reduce(np.bitwise_or, [kernel(*corner) != bits for corner in product(*ends)])
