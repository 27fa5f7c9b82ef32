"""Every value that a term of `before` can have on one wave, or more.

Each use of a choice is taken to be free of the others. That adds values, so what is outside the set is impossible.
Sets stay small where decision trees would not: a hundred fusings give a handful of neighbouring floats.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from emu.isa.freedom import SIGNED_ZERO
from emu.kernels import KERNELS
from emu.kernels.arrays import UNSIGNED, Array
from emu.terms.evaluate import Evaluator
from emu.terms.floats import BLIND_TO_NAN_BITS
from emu.terms.term import Term, postorder
from ir.aco.liberties import NAN_BITS
from ir.isa.types import FORMATS
from verify.testing.waves import Waves

_MOST_COMBINATIONS = 1 << 15
_PASS_NANS_ON = frozenset({"fneg", "fabs", "flush", "fmin", "fmax"})


@dataclass(frozen=True, slots=True)
class Possible:
    values: frozenset[int] | None
    """None: anything."""
    any_nan: bool = False
    """And any NaN besides."""


_ANYTHING, _EITHER = Possible(None), Possible(frozenset({0, 1}))


def _is_nan(value: int, width: int) -> bool:
    return value % FORMATS[width].sign > FORMATS[width].infinity


class Possibilities:
    """Compiled once for some terms, and then asked about any number of waves."""

    def __init__(self, roots: Sequence[Term], lanes: int) -> None:
        self._open: set[Term] = set()
        for term in postorder(roots):
            if term.op == "choice" or not self._open.isdisjoint(term.args):
                self._open.add(term)
        upper = postorder(roots, lambda term: term not in self._open)
        self._evaluator = Evaluator([term for term in upper if term not in self._open], lanes)
        self._known: dict[Term, list[int]] = {}
        self._found: dict[tuple[Term, int], Possible] = {}

    def on(self, wave: Waves) -> "Possibilities":
        arrays = wave.evaluate(self._evaluator)
        self._known = {term: array[0].tolist() for term, array in zip(self._evaluator.roots, arrays, strict=True)}
        self._found = {}
        return self

    def of(self, term: Term, lane: int) -> Possible:
        if term not in self._open:
            return Possible(frozenset({int(self._known[term][lane])}))
        key = (term, lane * term.varying)
        if key not in self._found:
            found = self._compute(*key)
            self._found[key] = _EITHER if term.width == 1 and found.values is None else found
        return self._found[key]

    def _compute(self, term: Term, lane: int) -> Possible:
        args, wave = term.args, self._evaluator.lanes
        match term.op:
            case "choice":
                return self._chosen(term, lane)
            case "select":
                return _union([self.of(args[2 - bit], lane) for bit in self.of(args[0], lane).values or ()])
            case "read_lane":
                sources = self.of(args[1], lane).values
                return _union([self.of(args[0], at % wave) for at in sources]) if sources else _ANYTHING
            case "lane_bit":
                mask = self.of(args[0], lane)
                return (
                    Possible(frozenset(x >> lane & 1 for x in mask.values))
                    if mask.values and not mask.any_nan
                    else _EITHER
                )
            case "ballot":
                masks = {0}
                for at in range(wave):
                    masks = {mask | bit << at for mask in masks for bit in self.of(args[0], at).values or ()}
                    if len(masks) > 256:
                        return _ANYTHING
                return Possible(frozenset(masks))
            case "and" | "or":
                absorbing = Possible(frozenset({0 if term.op == "and" else (1 << term.width) - 1}))
                if any(self.of(arg, lane) == absorbing for arg in args):
                    return absorbing
        return _applied(term, [self.of(arg, lane) for arg in args])

    def _chosen(self, choice: Term, lane: int) -> Possible:
        kind, width = choice.params[0], choice.width
        actual = self.of(choice.args[0], lane) if kind in (NAN_BITS, SIGNED_ZERO) else _ANYTHING
        if actual.values is None:
            return _ANYTHING
        if kind == NAN_BITS:
            return Possible(actual.values, any(_is_nan(x, width) for x in actual.values))
        zeros = {0, FORMATS[width].sign}
        return Possible(actual.values | zeros if actual.values & zeros else actual.values, actual.any_nan)


def _union(options: Sequence[Possible]) -> Possible:
    if any(option.values is None for option in options):
        return _ANYTHING
    values = frozenset(x for option in options for x in option.values or ())
    return Possible(values, any(option.any_nan for option in options))


def _applied(term: Term, args: list[Possible]) -> Possible:
    if any(arg.values is None for arg in args) or prod(len(arg.values or ()) for arg in args) > _MOST_COMBINATIONS:
        return _ANYTHING
    grids = np.meshgrid(
        *(np.array(sorted(a.values or ()), UNSIGNED[x.width]) for a, x in zip(args, term.args, strict=True))
    )
    with np.errstate(all="ignore"):
        result: Array = KERNELS[term.op](term.width, *term.params, *(grid.reshape(-1, 1) for grid in grids))
    values = frozenset(map(int, np.unique(result).tolist()))
    if not any(arg.any_nan for arg in args[BLIND_TO_NAN_BITS.get(term.op, 0) :]):
        return Possible(values)
    if term.op in _PASS_NANS_ON or term.op == "nan_from":
        return Possible(values, any(_is_nan(x, term.width) for x in values))
    if term.op == "eq" and not all(any(_is_nan(x, term.args[0].width) for x in arg.values or ()) for arg in args):
        return Possible(values)
    return _ANYTHING
