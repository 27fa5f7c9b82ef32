"""A difference between terms, as inputs for the interpreter to try."""

from collections import Counter
from collections.abc import Mapping, Sequence

from emu.terms.term import Term
from emu.terms.waves import Waves
from ir.aco.program import Temp
from verify.kernel.fragments import Pair
from verify.kernel.values import Graph, Site, Value
from verify.results import Counterexample
from verify.testing.inputs import Hint


def hint_of(pair: Pair, wave: Waves) -> Hint:
    declared = {term for terms in pair.before.inputs.values() for term in terms}
    others = {term.params[0]: (term,) for term in wave.arrays if term not in declared and term is not wave.exec_term}
    named = {**pair.before.inputs, **others}
    values = {name: _joined(terms, wave) for name, terms in named.items() if any(x in wave.arrays for x in terms)}
    lanes = {name: found if named[name][0].varying else found[0] for name, found in values.items()}
    return Hint(lanes, int(wave[wave.exec_term][0, 0]))


def hint_from_excerpt(graph: Graph, inputs: Mapping[Value, Temp], example: Counterexample, exec_mask: int) -> Hint:
    """Where an input of the excerpt is one of the shader or is loaded, the shader is given the same value."""
    places: dict[Value, tuple[str, int]] = {x: x.param[0] for x in inputs if x.op == "variable"}
    counts: Counter[int] = Counter()
    for site in (x for x in graph.values if isinstance(x, Site) and x.op == "opaque"):
        if site.same:
            places.setdefault(
                site.same, (site.instruction.definitions[0].temp.name or "", counts[id(site.instruction)])
            )
        counts[id(site.instruction)] += 1
    dwords = {}
    for value, temp in inputs.items():
        given = example.inputs.get(temp.name or "", "0")
        bits = int(given if isinstance(given, str) else [*given, *["0"] * graph.wave][example.lane], 0)
        if bits:
            # A byte or a half may be loaded from any part of a dword.
            copies = {1: 0x01010101, 2: 0x10001}.get(value.size, 1)
            dwords[places.get(value, (f"?{temp.name}", 0))] = bits * copies & 0xFFFFFFFF
    return Hint(exec=exec_mask, dwords=dwords)


def _joined(terms: Sequence[Term], wave: Waves) -> list[int]:
    """A value in each lane of one wave."""
    values, shift = [0] * wave.lanes, 0
    for term, array in zip(terms, wave.evaluate(terms), strict=True):
        values = [low | int(high) << shift for low, high in zip(values, array[0], strict=True)]
        shift += term.width
    return values
