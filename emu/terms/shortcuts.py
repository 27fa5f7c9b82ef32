"""Identities applied as terms are built: constant conditions, and taking apart what was just put together."""

from functools import lru_cache

from emu.terms.bits import lane_bit, select
from emu.terms.term import FALSE, SHORTCUTS, TRUE, Term, const, make


def _with_constant(a: Term, b: Term) -> tuple[Term, int | None]:
    return (b, a.value) if a.op == "const" else (a, b.value)


def _and(width: int, a: Term, b: Term) -> Term | None:
    other, value = _with_constant(a, b)
    return const(0, width) if value == 0 else other if value == (1 << width) - 1 or a is b else None


def _or(width: int, a: Term, b: Term) -> Term | None:
    other, value = _with_constant(a, b)
    return const(-1, width) if value == (1 << width) - 1 else other if value == 0 or a is b else None


def _zero_is_neutral(_: int, a: Term, b: Term) -> Term | None:
    other, value = _with_constant(a, b)
    return other if value == 0 else None


def _zero_is_neutral_second(_: int, a: Term, b: Term) -> Term | None:
    return a if b.value == 0 else None


def _eq(_: int, a: Term, b: Term) -> Term | None:
    if a is b:
        return TRUE
    other, value = _with_constant(a, b)
    if value == 0 and other.op == "zext" and other.args[0].width == 1:
        return ~other.args[0]
    return None


def _select(width: int, condition: Term, yes: Term, no: Term) -> Term | None:
    if condition is FALSE:
        return no
    if condition is TRUE or yes is no:
        return yes
    return condition if width == 1 and yes is TRUE and no is FALSE else None


def _extract(width: int, offset: int, x: Term) -> Term | None:
    if x.op == "extract":
        return x.args[0].field(x.params[0] + offset, width)
    if x.op == "concat":
        high, low = x.args
        if offset >= low.width:
            return high.field(offset - low.width, width)
        if offset + width <= low.width:
            return low.field(offset, width)
    if x.op in ("zext", "sext"):
        if offset + width <= x.args[0].width:
            return x.args[0].field(offset, width)
        if x.op == "zext" and offset >= x.args[0].width:
            return const(0, width)
    return None


def _concat(width: int, high: Term, low: Term) -> Term | None:
    if high.value == 0:
        return low.resize(width)
    adjacent = high.op == low.op == "extract" and high.params[0] == low.params[0] + low.width
    return low.args[0].field(low.params[0], width) if adjacent and high.args[0] is low.args[0] else None


@lru_cache(1 << 10)
def _lane_bit(_: int, mask: Term) -> Term | None:
    """Logic on lane masks is logic in each lane."""
    if mask.op in ("and", "or", "xor", "not"):
        return make(mask.op, 1, tuple([lane_bit(arg) for arg in mask.args]))
    if mask.op == "select" and not mask.args[0].varying:
        return select(mask.args[0], lane_bit(mask.args[1]), lane_bit(mask.args[2]))
    is_all_or_none = mask.op == "sext" and mask.args[0].width == 1
    return mask.args[0] if mask.op == "ballot" or is_all_or_none else None


def _involution(op: str) -> None:
    SHORTCUTS[op] = lambda _, x: x.args[0] if x.op == op else None


_involution("not")
_involution("fneg")
SHORTCUTS.update(
    {
        "and": _and,
        "or": _or,
        "xor": _zero_is_neutral,
        "add": _zero_is_neutral,
        "sub": _zero_is_neutral_second,
        "shl": _zero_is_neutral_second,
        "lshr": _zero_is_neutral_second,
        "ashr": _zero_is_neutral_second,
        "eq": _eq,
        "select": _select,
        "extract": _extract,
        "concat": _concat,
        "fabs": lambda width, x: make("fabs", width, x.args) if x.op in ("fneg", "fabs") else None,
        "flush": lambda _, x: x if x.flushed else None,
        "lane_bit": _lane_bit,
        "read_lane": lambda _, __, x, ___: None if x.varying else x,
    }
)
