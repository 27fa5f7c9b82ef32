"""Inputs that find differences. Random bits alone test little: a few multiply-adds turn them all into NaNs."""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from zlib import crc32

import numpy as np

from emu.kernels.arrays import UNSIGNED, Array
from emu.terms.term import Term, postorder, variable
from emu.terms.waves import Waves
from ir.isa.types import FORMATS

_POOL = 4096
_POOL_SEEDS = 4
"""Pools take longer to fill than a small batch takes to run, so seeds share them."""
_FLOAT_READERS = frozenset(
    {"fadd", "fmul", "fma", "ldexp", "convert", "round_integral", "to_integer", "approximate"}
    | {"is_nan", "flush", "clamp", "flt", "feq", "fmin", "fmax", "fneg", "fabs"}
)
Random = np.random.Generator


@cache
def special_floats(bits: int) -> tuple[int, ...]:
    """Zeros, denormals, the ends of each range, infinities and NaNs, with both signs."""
    form = FORMATS[bits]
    numbers = [form.encode(x) for x in (0.25, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 255.0, 256.0)]
    if bits > 16:
        numbers += [form.encode(x) for x in (2.0**-25, 2.0**-24, 2.0**-14, 65504.0, 65520.0, 2.0**31, 2.0**32)]
    if bits > 32:
        numbers += [form.encode(x) for x in (2.0**-150, 2.0**-149, 2.0**-126, 2.0**128)]
    edges = [0, form.quiet, form.min_normal, 2 * form.min_normal, form.infinity - form.min_normal, form.infinity]
    near = [x + step for x in (*edges, form.one) for step in (-1, 0, 0, 1) if x + step >= 0]
    nans = [form.infinity | form.quiet, form.infinity | form.quiet | 5, form.sign - 1]
    return tuple(x | sign for x in (0, 0, *near, *numbers, *nans) for sign in (0, form.sign))


@cache
def special_integers(bits: int) -> tuple[int, ...]:
    powers = [1 << n for n in (7, 8, 15, 16, 23, 24, 31, 32, 63) if n < bits]
    small = [0, 0, 0, 1, 1, 2, 3, 4, 15, 16, 31, 32, 33, 63, 64]
    return tuple(
        sign * x % (1 << bits) for x in small + [p + d for p in powers for d in (-1, 0, 1)] for sign in (1, -1)
    )


def _random_bits(rng: Random, bits: int, size: int = _POOL) -> Array:
    return rng.integers(0, 1 << bits, size, UNSIGNED[bits])


def _from(values: Iterable[int], rng: Random, bits: int) -> Array:
    return rng.choice(np.array(list(values), UNSIGNED[bits]), _POOL)


def _floats(rng: Random, bits: int, low: int, high: int, sparse: bool = False) -> Array:
    """Floats with biased exponents in a range. Sparse fractions make exact sums and ties likely."""
    form = FORMATS[bits]
    noise = _random_bits(rng, bits)
    if sparse:
        noise &= _random_bits(rng, bits) & _random_bits(rng, bits)
        noise = noise >> rng.integers(0, bits, _POOL, noise.dtype) << rng.integers(0, bits, _POOL, noise.dtype)
        noise = np.where(rng.random(_POOL) < 0.2, ~noise, noise)
    exponents = rng.integers(max(low, 0), min(high, 2 * form.bias) + 1, _POOL, noise.dtype)
    result: Array = noise & form.min_normal - 1 | exponents << form.fraction_bits | _random_bits(rng, bits) & form.sign
    return result


def _near_ties(rng: Random, bits: int, narrower: int) -> Array:
    """At or next to the middle between two values of a narrower format, where rounding twice shows."""
    form = FORMATS[bits]
    half = 1 << form.fraction_bits - FORMATS[narrower].fraction_bits - 1
    ties = _floats(rng, bits, form.bias - 2, form.bias + 14) // (2 * half) * (2 * half) + half
    result: Array = ties + _from((0, 0, 0, 1, 2, 3, 4), rng, bits) - _from((0, 0, 1, 2), rng, bits)
    return result


def _pairs(rng: Random, low: Array, high: Array) -> Array:
    wide = UNSIGNED[16 * low.itemsize]
    joined: Array = rng.permutation(low).astype(wide) | rng.permutation(high).astype(wide) << 8 * low.itemsize
    return joined


@lru_cache(64)
def pools_of(bits: int, float_widths: frozenset[int], seed: int) -> Array:
    """One row of values for each kind of input."""
    rng = np.random.default_rng([seed, bits])
    shifted = _random_bits(rng, bits) >> rng.integers(0, bits, _POOL, UNSIGNED[bits])
    kinds = [_random_bits(rng, bits), _from(special_integers(bits), rng, bits), shifted]
    if bits in float_widths:
        bias = FORMATS[bits].bias
        kinds += [_from(special_floats(bits), rng, bits) for _ in range(3)]
        kinds += [_floats(rng, bits, bias - 2, bias + 1, sparse) for sparse in (False, False, True)]
        kinds += [_floats(rng, bits, bias - 26, bias + 16, sparse) for sparse in (False, True)]
        kinds += [_floats(rng, bits, 0, 2, True), _floats(rng, bits, 0, bias // 2 + 4)]
        kinds += [_floats(rng, bits, 2 * bias - 2, 2 * bias)]
        kinds += [_near_ties(rng, bits, narrower) for narrower in sorted(float_widths) if narrower < bits]
        kinds += [FORMATS[bits].one + rng.integers(0, 8, _POOL, UNSIGNED[bits]) - 4]
    if bits > 16 and (bits == 64 or 16 in float_widths or not float_widths):
        halves = pools_of(bits // 2, float_widths, seed)
        kinds += [_pairs(rng, row, row) for row in halves]
    if bits == 32 and 64 in float_widths:
        doubles = (_from(special_floats(64), rng, 64), _floats(rng, 64, 1021, 1025))
        kinds += [(row >> 32).astype(np.uint32) for row in doubles]
    return np.stack(kinds)


def _values(term: Term, float_widths: frozenset[int], constants: list[int], shape: tuple[int, int], seed: int) -> Array:
    rng = np.random.default_rng([seed, crc32(term.params[0].encode())])
    if term.width == 1:
        return rng.random(shape) < 0.5
    pools = pools_of(term.width, float_widths, seed % _POOL_SEEDS)
    nearby = [
        (x + step ^ sign << term.width - 1) % (1 << term.width)
        for x in constants
        for step in (-1, 0, 0, 1)
        for sign in (0, 1)
    ]
    if nearby:
        pools = np.vstack([pools, _from(nearby, rng, term.width)])
    # In half of the waves all inputs are of one kind, which keeps long chains of arithmetic tame.
    common = np.random.default_rng(seed).integers(0, 2 * len(pools), (shape[0], 1), np.int32)
    kinds = np.where(common < len(pools), common, rng.integers(0, len(pools), shape, np.int32))
    values: Array = pools.take(kinds * _POOL + rng.integers(0, _POOL, shape, np.int32))
    uniform = np.random.default_rng([seed, 1]).random(shape[0]) < 0.03
    values[uniform] = values[uniform, :1]
    return values


def _aim(values: Array, earlier: list[Array], targets: Array, rng: Random) -> None:
    """Make the product or sum with earlier inputs land on an edge or a tie, or round to it."""
    floats = f"f{values.itemsize}"
    for number, other in enumerate(earlier[-2:]):
        for solved in (np.divide, np.subtract):
            rows = rng.random(len(values)) < 0.05
            known = other[rows, : values.shape[1]].view(floats)
            with np.errstate(all="ignore"):
                if number and solved is np.subtract:
                    known = known * earlier[-2][rows, : values.shape[1]].view(floats)
                aimed = solved(rng.choice(targets, values[rows].shape).view(floats), known).view(values.dtype)
            values[rows] = aimed ^ (rng.random(aimed.shape) < 0.3)


@lru_cache(64)
def _targets(bits: int, float_widths: frozenset[int], seed: int) -> Array:
    rng = np.random.default_rng([seed, bits, 1])
    ties = [_near_ties(rng, bits, narrower) for narrower in sorted(float_widths) if narrower < bits]
    return np.concatenate([_from(special_floats(bits), rng, bits), *ties])


def _relate(values: Array, earlier: list[Array], rng: Random) -> None:
    """Make some waves equal, opposite or adjacent to an earlier input, or cancel the product of two."""
    bits = 8 * values.itemsize
    for other in earlier[-3:]:
        rows = rng.random(len(values)) < 0.06
        shape = values[rows].shape
        steps = rng.choice(np.array([0, 0, 0, 1, (1 << bits) - 1], values.dtype), shape)
        values[rows] = other[rows, : shape[1]] + steps ^ rng.integers(0, 2, shape, values.dtype) << bits - 1
    if len(earlier) >= 2 and bits >= 16:
        rows = rng.random(len(values)) < 0.04
        a, b = (x[rows, : values.shape[1]].view(f"f{values.itemsize}") for x in earlier[-2:])
        with np.errstate(all="ignore"):
            values[rows] = (-(a * b)).view(values.dtype)


def exec_masks(rng: Random, count: int, lanes: int) -> Array:
    """Full, nearly full, sparse, by quads, and single lanes; never empty."""
    full = UNSIGNED[lanes]((1 << lanes) - 1)

    def bits() -> Array:
        return _random_bits(rng, lanes, count)

    single = UNSIGNED[lanes](1) << rng.integers(0, lanes, count, UNSIGNED[lanes])
    patterns: list[Callable[[], Array]] = [
        *[lambda: np.full(count, full)] * 6,
        lambda: ~single,
        bits,
        lambda: bits() | bits(),
        lambda: bits() & bits(),
        lambda: (bits() & full // 15) * 15,
        lambda: single - 1,
        lambda: single,
    ]
    masks = np.stack([pattern() for pattern in patterns])[rng.integers(0, len(patterns), count), np.arange(count)]
    return np.where(masks == 0, full, masks)[:, None]


def sample(roots: Iterable[Term], count: int, lanes: int, seed: int) -> Waves:
    """Values for every input under the roots, suited to the float widths and constants found there."""
    terms = postorder(roots)
    float_widths = frozenset(term.args[0].width for term in terms if term.op in _FLOAT_READERS)
    float_widths |= {term.width for term in terms if term.op == "convert"}
    constants = sorted({term.params[0] for term in terms if term.op == "const" and term.width > 8})
    operands = (arg for term in terms if term.op in ("fadd", "fmul", "fma") for arg in term.args)
    float_constants = sorted({arg for arg in operands if arg.op == "const"}, key=lambda arg: (arg.width, arg.params))
    return draw([t for t in terms if t.op == "input"], float_widths, constants, float_constants, count, lanes, seed)


def draw(
    inputs: Iterable[Term],
    float_widths: frozenset[int],
    constants: list[int],
    float_constants: list[Term],
    count: int,
    lanes: int,
    seed: int,
) -> Waves:
    """Values that are hard on arithmetic: special, related to each other, or aimed at an edge or a tie."""
    rng = np.random.default_rng([seed, 2])
    arrays = {variable("exec", lanes, False): exec_masks(rng, count, lanes)}
    earlier: dict[int, list[Array]] = {}
    for term in sorted((t for t in inputs if t not in arrays), key=lambda t: (t.params, t.width)):
        values = arrays[term] = _values(term, float_widths, constants, (count, lanes if term.varying else 1), seed)
        if term.width > 1:
            _relate(values, earlier.setdefault(term.width, []), rng)
            if term.width in float_widths:
                targets = _targets(term.width, float_widths, seed % _POOL_SEEDS)
                _aim(values, earlier[term.width], targets, rng)
                if own := [x for x in float_constants if x.width == term.width]:
                    picked = rng.choice(np.array([x.params[0] for x in own], values.dtype), (count, 1))
                    _aim(values, [picked], targets, rng)
            earlier[term.width].append(values)
    return Waves(arrays, lanes)
