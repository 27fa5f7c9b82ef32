"""A difference between terms, as inputs for the interpreter to try."""

from collections.abc import Sequence

from emu.terms.term import Term
from emu.terms.waves import Waves
from verify.kernel.fragments import Pair
from verify.testing.inputs import Hint


def hint_of(pair: Pair, wave: Waves) -> Hint:
    declared = {term for terms in pair.before.inputs.values() for term in terms}
    others = {term.params[0]: (term,) for term in wave.arrays if term not in declared and term is not wave.exec_term}
    named = {**pair.before.inputs, **others}
    values = {name: _joined(terms, wave) for name, terms in named.items() if any(x in wave.arrays for x in terms)}
    lanes = {name: found if named[name][0].varying else found[0] for name, found in values.items()}
    return Hint(lanes, int(wave[wave.exec_term][0, 0]))


def _joined(terms: Sequence[Term], wave: Waves) -> list[int]:
    """A value in each lane of one wave."""
    values, shift = [0] * wave.lanes, 0
    for term, array in zip(terms, wave.evaluate(terms), strict=True):
        values = [low | int(high) << shift for low, high in zip(values, array[0], strict=True)]
        shift += term.width
    return values
