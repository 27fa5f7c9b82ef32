"""Split a hard case on a value that has few possibilities. With a constant in its place, a solver has little to do."""

from collections.abc import Iterator
from dataclasses import replace

from emu.terms.bits import any_of
from emu.terms.term import Term
from ir.nir.algebraic.notation import Variable, uses
from verify.rules.nir.cases import Case

_SIGNS_OF_POWERS = {"is_pos_power_of_two": 1, "is_neg_power_of_two": -1}
_SHIFTS = ("ishl", "ishr", "ushr")


def _candidates(case: Case) -> Iterator[tuple[Term, list[int]]]:
    """Powers of two and the counts of shifts, outermost first."""
    search = case.search
    for use in uses(search.root, search.components):
        if isinstance(use.node, Variable):
            x, bits = search.plain(use.node, use.components[0]), search.sizes[use.reader]
            for sign in filter(None, map(_SIGNS_OF_POWERS.get, use.node.conditions)):
                yield x, [sign << power for power in range(x.width)]
            if use.reader.opcode in _SHIFTS and use.node is use.reader.sources[1]:
                yield x & bits - 1, list(range(bits))


def parts_of(case: Case) -> list[Case]:
    """They cover the case whatever the values are, as the last part is for all others. That alone may be all."""
    for term, numbers in _candidates(case):
        values = [term.like(number) for number in numbers]
        parts = [replace(case, where=case.where & term.eq(value), known=(term, value)) for value in values]
        return [*parts, replace(case, where=case.where & ~any_of(map(term.eq, values)))]
    return [case]
