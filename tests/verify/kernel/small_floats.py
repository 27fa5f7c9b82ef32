"""An 8-bit IEEE format, in which an identity of three operands can be tried on every input."""

from functools import cache

import numpy as np

from emu.kernels import KERNELS
from emu.kernels.arrays import UNSIGNED
from emu.terms.term import postorder, rebuild, rewrite
from ir.isa.types import FloatFormat
from verify.kernel.definitions import DEFINITIONS

SMALL = FloatFormat(8, 3)


def decode(bits, form):
    bits = np.asarray(bits, np.int64)
    exponent, fraction = (bits & form.sign - 1) >> form.fraction_bits, bits & form.min_normal - 1
    size = np.ldexp(
        fraction + form.min_normal * (exponent > 0.0), np.maximum(exponent, 1) - form.bias - form.fraction_bits
    )
    size = np.where(exponent == 2 * form.bias + 1, np.where(fraction, np.nan, np.inf), size)
    return np.where(bits & form.sign, -size, size)


def _rounded_size(exact, mode, form, least_exponent):
    """The magnitude, in units of its last place, and that place."""
    size = np.abs(exact)
    exponent = np.maximum(np.frexp(size)[1] - 1, least_exponent)
    units = np.ldexp(size, form.fraction_bits - exponent)
    low, is_away = np.floor(units), np.signbit(exact) == (mode == "ni")
    options = {"ne": np.rint(units), "tz": low, "odd": np.where(low == units, low, low // 2 * 2 + 1)}
    return options.get(mode, np.where(is_away, np.ceil(units), low)), exponent


def encode(exact, mode, flush, form):
    units, exponent = _rounded_size(exact, mode, form, 1 - form.bias)
    overflows = mode == "ne" or (mode in ("pi", "ni")) & (np.signbit(exact) == (mode == "ni"))
    bits = np.minimum((exponent + form.bias - 1) * form.min_normal + units, form.infinity - 1 + overflows)
    units, exponent = _rounded_size(exact, mode, form, -1000)
    is_tiny = np.ldexp(units, exponent - form.fraction_bits) < 2.0 ** (1 - form.bias)
    bits = np.where(np.isinf(exact), form.infinity, np.where((exact == 0) | (is_tiny & flush), 0, bits))
    return np.where(np.isnan(exact), form.generated_nan, bits + form.sign * np.signbit(exact)).astype(np.int64)


def exactly(op, mode, a, b, c=None):
    """Doubles hold these sums exactly. Only the sign of a zero sum depends on the rounding."""
    x, y = (a, b) if op == "fadd" else (a * b, c)
    return x if op == "fmul" else -(-x - y) if mode == "ni" else x + y


@cache
def _table(op, mode, flush):
    values = decode(np.arange(256), SMALL)
    with np.errstate(all="ignore"):
        if op != "fma":
            return encode(exactly(op, mode, values[:, None], values), mode, flush, SMALL).astype(np.uint8).ravel()
        # Few products are distinct.
        products, index = np.unique((values[:, None] * values).view(np.int64), return_inverse=True)
        sums = exactly("fadd", mode, products.view(np.float64)[:, None], values)
        return encode(sums, mode, flush, SMALL).astype(np.uint8)[index.ravel()].ravel()


def kernel(op):
    def look_up(_, mode, flush, *operands):
        *others, last = operands
        index, table = np.intp(0), _table(op, mode, flush)
        for operand in others:
            index = index << 8 | operand
        if np.shape(index) == (256, 256, 1) and last.shape == (1, 1, 256):
            # Whole rows are much quicker to fetch.
            return table.reshape(-1, 256).take(last.ravel(), 1).take(index[..., 0], 0)
        return table.take(index << 8 | last)

    return look_up


def _spelt_out(term, args):
    if term.op not in DEFINITIONS or term.op in ("umin", "umax"):
        return rebuild(term, args)
    return rewrite([DEFINITIONS[term.op](term.width, *term.params, *args)], _spelt_out)[0]


def differs_somewhere(left, right):
    (differs,) = rewrite([left.ne(right)], _spelt_out)
    order = postorder([differs])
    # Each input has an axis, so a term costs only as much as the inputs that it reads.
    inputs = sorted((term for term in order if term.op == "input"), key=lambda term: term.params)
    values = dict(zip(inputs, np.ix_(*[np.arange(256, dtype=np.uint8)] * len(inputs)), strict=True))
    last_reader = {arg: term for term in order for arg in term.args}
    for term in order:
        if term.op == "const":
            values[term] = np.array(term.value, UNSIGNED[term.width])
        elif term.op != "input":
            values[term] = KERNELS[term.op](term.width, *term.params, *map(values.get, term.args))
            values = {x: array for x, array in values.items() if last_reader.get(x) is not term}
    return values[differs].any()
