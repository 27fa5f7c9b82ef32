"""Building blocks for integer and cross-lane terms."""

from collections.abc import Iterable, Sequence
from functools import reduce

from emu.terms.term import FALSE, TRUE, Term, const, make


def select(condition: Term, yes: Term | int, no: Term | int) -> Term:
    """At least one of the values must be a term, to give the width."""
    model = yes if isinstance(yes, Term) else no
    assert isinstance(model, Term) and condition.width == 1
    return make("select", model.width, (condition, model.like(yes), model.like(no)))


def cases(*branches: tuple[Term, Term | int], otherwise: Term) -> Term:
    """The value of the first branch whose condition holds."""
    for condition, value in reversed(branches):
        otherwise = select(condition, value, otherwise)
    return otherwise


def all_of(conditions: Iterable[Term]) -> Term:
    return reduce(Term.__and__, conditions, TRUE)


def any_of(conditions: Iterable[Term]) -> Term:
    return reduce(Term.__or__, conditions, FALSE)


def total(terms: Iterable[Term]) -> Term:
    return reduce(Term.__add__, terms)


def join(fields: Sequence[Term]) -> Term:
    """One, two, four or eight fields of one width side by side, the first lowest."""
    if len(fields) == 1:
        return fields[0]
    low, high = join(fields[: len(fields) // 2]), join(fields[len(fields) // 2 :])
    return make("concat", 2 * low.width, (low.like(high), low))


def table(entries: Iterable[int], index: Term, width: int) -> Term:
    """entries[index]; the last entry stands for every index beyond it. The index is 8 or 16 bits wide."""
    listed = tuple(entries)
    return const(listed[0], width) if len(set(listed)) == 1 else make("table", width, (index,), (listed,))


def divide(a: Term, b: Term) -> Term:
    """Unsigned. As in SMT-LIB, a divisor of 0 gives all ones."""
    return make("udiv", a.width, (a, a.like(b)))


def remainder(a: Term, b: Term) -> Term:
    """Unsigned. As in SMT-LIB, a divisor of 0 gives a."""
    return make("urem", a.width, (a, a.like(b)))


def popcount(x: Term) -> Term:
    return make("popcount", x.width, (x,))


def leading_zeros(x: Term) -> Term:
    for step in range(x.width.bit_length() - 1):
        x = x | x >> (1 << step)
    return popcount(~x)


def trailing_zeros(x: Term) -> Term:
    return popcount(~x & x - 1)


def repeat(pattern: int, period: int, width: int) -> int:
    return sum(pattern << offset for offset in range(0, width, period))


def reverse_bits(x: Term) -> Term:
    for step in range(x.width.bit_length() - 1):
        size = 1 << step
        mask = repeat((1 << size) - 1, 2 * size, x.width)
        x = (x & mask) << size | x >> size & mask
    return x


def low_bits(count: Term, width: int) -> Term:
    """A mask of the lowest `count` bits."""
    return ~(const(-1, width) << count)


def saturate(x: Term, width: int, signed: bool) -> Term:
    """A signed value, limited to the range of a narrower integer."""
    low, high = (-(1 << width - 1), (1 << width - 1) - 1) if signed else (0, (1 << width) - 1)
    return x.max(low, signed=True).min(high, signed=True).resize(width)


def lane_id(wave: int) -> Term:
    return make("lane_id", 8, (), (wave,), varying=True)


def read_lane(x: Term, lane: Term, wave: int) -> Term:
    """x as another lane holds it. The lane number wraps."""
    return make("read_lane", x.width, (x, lane.resize(8)), (wave,), lane.varying)


def ballot(condition: Term, wave: int) -> Term:
    """The lane mask of a condition."""
    return make("ballot", wave, (condition,), varying=False)


def lane_bit(mask: Term) -> Term:
    """Each lane's own bit of a lane mask."""
    if mask.value in (0, (1 << mask.width) - 1):
        return mask.field(0, 1)
    return make("lane_bit", 1, (mask,), varying=True)


def first_lane(mask: Term) -> Term:
    """The lowest lane in a mask, or lane 0 if it is empty."""
    return trailing_zeros(mask) & mask.width - 1
