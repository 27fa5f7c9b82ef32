"""Operands that go where arithmetic breaks."""

import math
from functools import cache

from ir.isa.opcodes import OPCODES
from tests.effort import amount
from tests.emu.isa.reference.harness import seeded, width
from tests.emu.isa.reference.ieee import F32, FORMATS


@cache
def landmarks(f):
    edges = [0, 0, 1, 2, f.quiet, f.normal - 1, f.normal, f.normal + 1, 2 * f.normal - 1, 2 * f.normal]
    edges += [f.one - f.normal, f.one - 1, f.one, f.one + 1, f.one + f.normal, f.inf - f.normal, f.inf - 1]
    edges += [f.inf, f.inf, f.inf + 1, f.inf + f.quiet, f.inf + f.quiet + 0x55, f.inf + f.quiet - 1, f.sign - 1]
    return [x | sign for x in edges for sign in (0, f.sign)]


def bit_pattern(rng, bits):
    """Random bits, a few bits, a run of ones, or the complement of those."""
    kind = rng.randrange(4)
    if kind == 0:
        return rng.getrandbits(bits)
    if kind == 1:
        return rng.getrandbits(3) << rng.randrange(bits) & (1 << bits) - 1
    x = (1 << rng.randrange(bits + 1)) + (1 << rng.randrange(bits + 1)) * rng.choice((-1, -1, 1))
    return (x if kind == 2 else ~x) % (1 << bits)


def integer(rng, bits):
    kind = rng.randrange(5)
    if kind == 0 or bits == 1:
        return rng.getrandbits(bits)
    if kind == 1:
        edge = rng.choice((0, 0, 1 << bits - 1, 1 << rng.randrange(bits)))
        return (edge + rng.randint(-2, 1)) % (1 << bits)
    if kind == 2:
        return rng.randint(-17, 70) % (1 << bits)
    if kind == 3:
        size = min(rng.choice((8, 16)), bits)
        fields = (0, 1, (1 << size - 1) - 1, 1 << size - 1, (1 << size) - 1)
        return sum(rng.choice((*fields, rng.randrange(16), rng.randrange(70))) << at for at in range(0, bits, size))
    return bit_pattern(rng, bits)


def _number(rng, f, low, high):
    """A finite float whose exponent is between `low` and `high`, as far as the format allows."""
    exponent = min(max(rng.randint(low, high) + f.bias, 0), 2 * f.bias)
    return rng.getrandbits(1) * f.sign | exponent * f.normal | bit_pattern(rng, f.precision - 1)


def _near(rng, f, number):
    x = f.encode(number)
    return x & f.sign | min(max(f.magnitude(x) + rng.choice((0, 0, 0, 1, -1, 2, -2)), 0), f.inf)


def _half_ulp(f, x):
    return math.ldexp(1, max(f.exponent(x), 1) - f.bias - f.precision)


def _edge(rng, f):
    """A value in one of the binades where the format underflows or overflows, or in any other."""
    low, high = rng.choice(((-f.bias, 2 - f.bias), (f.bias, f.bias), (-f.bias, f.bias), (-3, 3)))
    return rng.choice((f.normal, f.normal - 1, f.inf - 1, 1, *[_number(rng, f, low, high)] * 8))


# Each family takes the formats of three operands and of the result, and gives three operands.


def special(rng, formats, result):
    return [rng.choice(landmarks(f)) for f in formats]


def scattered(rng, formats, result):
    return [rng.choice((rng.getrandbits(f.bits), _edge(rng, f), rng.choice(landmarks(f)))) for f in formats]


def ordinary(rng, formats, result):
    reach = rng.choice((1, 4, min(result.precision + 2, result.bias // 2)))
    return [_number(rng, f, -reach, reach) for f in formats]


def tiny(rng, formats, result):
    return [rng.choice((0, f.sign, *[_number(rng, f, -f.bias - 1, 2 - f.bias)] * 4)) for f in formats]


def edge_product(rng, formats, result):
    """a * b is next to the smallest normal, to half the smallest denormal, or to the overflow threshold."""
    f, g, h = formats
    goal = rng.choice((result.smallest, result.smallest, result.largest, result.value(rng.randint(1, 3))))
    shift = rng.randint(1, 8) * (1 if goal < 1 else -1)
    b = _number(rng, g, -shift, -shift)
    a = _near(rng, f, goal / g.value(b) / rng.choice((1, 1, 1, 2)))
    return [a ^ rng.getrandbits(1) * f.sign, b, rng.choice((0, h.sign, 1, h.sign | 1, _edge(rng, h)))]


def cancelling(rng, formats, result):
    """c is next to -(a * b), or b next to a or -a."""
    f, g, h = formats
    a = _edge(rng, f)
    b = rng.choice((_number(rng, g, -4, 4), _near(rng, g, rng.choice((1, -1)) * f.value(a))))
    product = f.value(a) * g.value(b)
    return [a, b, _near(rng, h, -product if product == product else 0.0)]


def sum_tie(rng, formats, result):
    """b is next to half an ulp of a."""
    f, g, h = formats
    a = _edge(rng, f)
    return [a, _near(rng, g, _half_ulp(f, a) * rng.choice((1, -1, 3, -0.5))), _edge(rng, h)]


def double_rounding(rng, formats, result):
    """a * b + c misses a tie by far less than a wider format can hold."""
    f, g, h = formats
    if rng.getrandbits(1):
        # (1 + e)(1 - e) and (1 + e)(1 - e + e*e) are a hair below and above 1.
        c = _edge(rng, result)
        bits = min(f.precision, g.precision) - 1
        e = 2.0 ** -rng.randint(bits // 2, bits)
        e, other = rng.choice(((e, 1 - e), (2.0 ** -(bits // 2), 1 - 2.0 ** -(bits // 2) + 4.0 ** -(bits // 2))))
        exponent = max(result.exponent(c), 1) - result.bias - result.precision + rng.choice((0, 0, 0, 1, -1))
        a, b = math.ldexp(1 + e, exponent // 2), math.ldexp(other, exponent - exponent // 2)
        return [f.encode(a * rng.choice((1, -1))), g.encode(b), h.encode(result.value(c))]
    # An odd product of one bit more than the result holds is a tie, and c breaks it.
    left = rng.randint(2, result.precision - 1)
    a, b = (rng.getrandbits(n) | 1 << n - 1 | 1 for n in (left, result.precision + rng.randint(1, 2) - left))
    c = _number(rng, h, -result.precision - rng.choice((result.precision + 12, h.bias)), -result.precision)
    return [f.encode(math.ldexp(a, -left) * rng.choice((1, -1))), g.encode(b / 64), c]


def narrowing_tie(rng, formats, result):
    """Each operand is next to a point a quarter, a half or three quarters of the way between two results."""
    operands = []
    for f in formats:
        x = _edge(rng, result)
        number = abs(result.value(x)) + _half_ulp(result, x) * rng.choice((0, 1, 1, 1.5, 0.5, -1))
        operands.append(_near(rng, f, number * rng.choice((1, -1))))
    return operands


def near_integer(rng, formats, result):
    """Whole numbers, halves, the limits of integer types, and the ties of normalised integers."""
    operands = []
    for f in formats:
        whole = rng.choice((rng.randint(0, 3), rng.randint(0, 260), 2 ** rng.choice((8, 15, 16, 31, 32, f.precision))))
        number = whole / rng.choice((1, 1, 2)) + rng.choice((0, 0.5, -0.5, -1))
        if rng.random() < 0.2:
            number = (rng.randrange(32768) + 0.5) / rng.choice((32767, 65535))
        operands.append(_near(rng, f, number * rng.choice((1, -1))))
    return operands


FAMILIES = (special, scattered, ordinary, tiny, edge_product, cancelling, sum_tie, double_rounding)
FAMILIES += (narrowing_tie, near_integer)


@cache
def pool(formats, result, family):
    """Cases are made once for each signature, since making one costs more than checking it."""
    rng = seeded(formats, result, family.__name__)
    padded = (*formats, *formats[-1:] * 2)[:3]
    return [tuple(family(rng, padded, result)[: len(formats)]) for _ in range(amount(300, 1000))]


def float_cases(rng, formats, result, count, families=FAMILIES):
    return [case for f in families for case in rng.sample(pool(formats, result, f), count // len(families))]


@cache
def _integers(bits):
    rng = seeded(bits)
    return [integer(rng, bits) for _ in range(5000)]


def _exponent(rng, f, x):
    """For ldexp: one that takes x to where it underflows or overflows, or any integer."""
    goal = rng.choice((1 - rng.randint(0, f.precision + 2), 2 * f.bias + rng.randint(-1, 1)))
    return rng.choice((goal - f.exponent(x), goal - f.exponent(x), rng.choice(_integers(32)))) % (1 << 32)


def cases(name, rng, count, families=FAMILIES):
    """Operands for an opcode, to suit their types."""
    opcode = OPCODES[name]
    formats = tuple(FORMATS[t.bits] for t in opcode.operands if t.is_float)
    if not formats:
        return [_integer_case(rng, opcode.operands) for _ in range(count)]
    result = FORMATS[opcode.results[0].bits] if opcode.results[0].is_float else formats[0]
    low = float_cases(rng, formats, result, count, families)
    rows = []
    for floats, high in zip(low, reversed(low), strict=True):
        row = [x | y << 16 if t.count == 2 else x for t, x, y in zip(opcode.operands, floats, high, strict=False)]
        if "ldexp" in name:
            row.append(_exponent(rng, result, row[0]))
        rows.append((*row, *(rng.choice(_integers(width(t))) for t in opcode.operands[len(row) :])))
    return rows


def _integer_case(rng, types):
    row = [rng.choice(_integers(width(t))) for t in types]
    if len(row) > 1 and rng.random() < 0.25:
        # Equal operands, neighbours, and sums on the edge of a carry.
        other = rng.choice((row[0], row[0], ~row[0], row[0] ^ 1 << rng.randrange(width(types[0]))))
        row[1] = (other + rng.choice((0, 0, 1, -1))) % (1 << width(types[1]))
    return tuple(row)


def quotient_cases(rng, f, count):
    """Numerators and denominators, with quotients of every size and some that are next to a tie."""
    rows = []
    for _ in range(count):
        denominator = _edge(rng, f)
        x = _edge(rng, f)
        quotient = abs(f.value(x)) + _half_ulp(f, x) * rng.getrandbits(1) * (f is F32)
        numerator = _near(rng, f, quotient * f.value(denominator) / rng.choice((1, 1, 2)))
        rows.append((rng.choice((numerator, _edge(rng, f), _number(rng, f, -f.bias, f.bias))), denominator))
    return rows + [(a, b) for a in landmarks(f) for b in landmarks(f)]
