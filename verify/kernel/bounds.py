"""Upper bounds of values as unsigned numbers. Instruction selection picks narrow multiplies by such bounds."""

from collections.abc import Callable, Mapping

from emu.terms.term import Term, const, postorder
from verify.kernel.templates import hole, instantiate
from verify.kernel.values import Value

_WIDTHS = (5, 8, 16, 23, 24, 31)
"""A lemma knows only which of these a value fits in, so that one proof still serves many places."""


def _ones(bound: int) -> int:
    return (1 << bound.bit_length()) - 1


def _if_positive(term: Term, *bounds: int) -> int | None:
    return max(bounds) if max(bounds) >> term.args[0].width - 1 == 0 else None


_RULES: dict[str, Callable[..., int | None]] = {
    "const": lambda term: term.value,
    "add": lambda _, a, b: a + b,
    "mul": lambda _, a, b: a * b,
    "shl": lambda term, a, b: a << min(b, term.width),
    "lshr": lambda term, a, _: a >> (term.args[1].value or 0),
    "ashr": lambda term, a, _: _if_positive(term, a) and a >> (term.args[1].value or 0),
    "and": lambda _, a, b: min(a, b),
    "or": lambda _, a, b: min(_ones(a | b), a + b),
    "xor": lambda _, a, b: min(_ones(a | b), a + b),
    "umin": lambda _, a, b: min(a, b),
    "umax": lambda _, a, b: max(a, b),
    "smin": _if_positive,
    "smax": _if_positive,
    "sext": _if_positive,
    "zext": lambda _, a: a,
    "popcount": lambda _, a: a.bit_length(),
    "select": lambda _, __, a, b: max(a, b),
    "extract": lambda term, a: a >> term.params[0],
    "concat": lambda term, high, low: high << term.args[1].width | low,
    "lane_id": lambda term: term.params[0] - 1,
    "read_lane": lambda _, a, __: a,
}
"""From the bounds of the arguments. A result that does not fit its width may have wrapped, and says nothing."""


def term_bound(root: Term, inputs: Mapping[Term, int]) -> int:
    bounds: dict[Term, int] = {}
    for term in postorder([root]):
        found = _RULES[term.op](term, *map(bounds.get, term.args)) if term.op in _RULES else inputs.get(term)
        most = (1 << term.width) - 1
        bounds[term] = most if found is None else min(found, most)
    return bounds[root]


class Bounds:
    def __init__(self) -> None:
        self._known: dict[Value, int] = {}

    def width(self, value: Value) -> int | None:
        """The bits that a value with no open choice fits in, in every lane, if those are fewer than it has."""
        needed = self._bound(value).bit_length() if value.size == 4 else 32
        return next((width for width in _WIDTHS if needed <= width), None)

    def _bound(self, value: Value) -> int:
        if value not in self._known:
            found, most = self._found(value), (1 << (8 * value.size or 1)) - 1
            self._known[value] = most if found is None else min(found, most)
        return self._known[value]

    def _found(self, value: Value) -> int | None:
        match value.op:
            case "const":
                return int(value.param)
            case "flag":
                return 1
            case "select" | "left":
                # No lane reads a select outside its cases.
                return max(map(self._bound, value.args))
            case "slice":
                return self._bound(value.args[0]) >> 8 * int(value.param)
            case "join":
                sizes = [part.size for part in value.args]
                return sum(self._bound(part) << 8 * sum(sizes[:at]) for at, part in enumerate(value.args))
            case "apply":
                holes = [hole(at, 8 * arg.size or 1) for at, arg in enumerate(value.args)]
                given = zip(holes, value.args, strict=True)
                term = instantiate(value.param, [const(x.param, h.width) if x.op == "const" else h for h, x in given])
                return term_bound(term, dict(zip(holes, map(self._bound, value.args), strict=True)))
        return None
