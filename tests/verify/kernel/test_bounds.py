"""A bound is never below a value that the numpy kernels give."""

from random import Random

import pytest

from emu.terms.bits import join, popcount, select
from emu.terms.term import const, variable
from verify.kernel.bounds import Bounds, term_bound
from verify.kernel.masks import ALL
from verify.kernel.templates import hole
from verify.kernel.values import Graph

FORMS = {
    "add": lambda a, b: a + b,
    "mul": lambda a, b: a * b,
    "shl": lambda a, b: a << b,
    "lshr": lambda a, b: (a >> b) + (a >> 2),
    "ashr": lambda a, b: a.ashr(b) | a.ashr(3),
    "and": lambda a, b: a & b,
    "xor": lambda a, b: a ^ b,
    "unsigned": lambda a, b: a.min(b) + a.max(b),
    "smin": lambda a, b: a.min(b, signed=True),
    "smax": lambda a, b: a.max(b, signed=True),
    "extend": lambda a, b: a.resize(16, signed=True) + b.resize(16),
    "popcount": lambda a, _: popcount(a),
    "select": lambda a, b: select(a.lt(7), a, b),
    "fields": lambda a, b: (join([a, b]) + 1).field(8, 8),
}


@pytest.mark.parametrize("name", FORMS)
def test_no_value_is_above_its_bound(name):
    rng, form, a, b = Random(name), FORMS[name], variable("a", 8, False), variable("b", 8, False)
    is_informative = False
    for _ in range(60):
        most = [rng.getrandbits(rng.randint(1, 8)) for _ in range(2)]
        bound = term_bound(term := form(a, b), dict(zip((a, b), most, strict=True)))
        is_informative |= bound < (1 << term.width) - 1
        for _ in range(6):
            assert form(*(const(rng.choice((n, rng.randint(0, n))), 8) for n in most)).value <= bound
    assert is_informative


def test_a_value_is_as_narrow_as_all_its_parts_and_cases():
    graph, bounds = Graph(64), Bounds()
    wide, flag = graph.variable("x", 4, True), graph.truth(graph.variable("c", 0, True))
    narrow = graph.apply(hole(0, 32) >> hole(1, 32), (wide, graph.const(12, 4)))
    low = graph.join([graph.cut(wide, 0, 2), graph.const(0, 2)])
    high = graph.join([graph.const(0, 2), graph.cut(wide, 0, 2)])
    merged = (graph.select([(flag, low), (graph.without(ALL, flag), other)], True) for other in (narrow, wide))
    assert list(map(bounds.width, (wide, narrow, low, high, *merged))) == [None, 23, 16, None, 23, None]
