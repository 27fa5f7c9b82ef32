"""A difference between terms, as inputs for the interpreter to try."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, reduce

from emu.isa.storage import assemble, bytes_of
from emu.terms.bits import select
from emu.terms.term import Term, const, variable
from emu.terms.waves import Waves
from ir.aco.program import Temp
from verify.kernel.fragments import Pair
from verify.kernel.masks import ALL, Mask
from verify.kernel.prover import Prover
from verify.kernel.templates import instantiate, traits
from verify.kernel.values import Graph, Site, Value
from verify.results import Counterexample
from verify.settings import Settings
from verify.testing.inputs import Hint

_MOST_VALUES = 200
_SOLVER_SECONDS = 2.0


def hint_of(pair: Pair, wave: Waves) -> Hint:
    declared = {term for terms in pair.before.inputs.values() for term in terms}
    others = {term.params[0]: (term,) for term in wave.arrays if term not in declared and term is not wave.exec_term}
    named = {**pair.before.inputs, **others}
    values = {name: _joined(terms, wave) for name, terms in named.items() if any(x in wave.arrays for x in terms)}
    lanes = {name: found if named[name][0].varying else found[0] for name, found in values.items()}
    return Hint(lanes, int(wave[wave.exec_term][0, 0]))


def _placed(graph: Graph, values: Mapping[Value, int], exec_mask: int) -> Hint:
    """Values that are inputs of the shader, or that it loads, go there. The others are only offered to seeded waves."""
    places: dict[Value, tuple[str, int]] = {x: x.param[0] for x in values if x.op == "variable"}
    counts: Counter[int] = Counter()
    for site in (x for x in graph.values if isinstance(x, Site) and x.op == "opaque"):
        name = site.instruction.definitions[0].temp.name or ""
        places.setdefault(site.same or site, (name, counts[id(site.instruction)]))
        counts[id(site.instruction)] += 1
    # A byte or a half may be loaded from any part of a dword.
    spread = {x: bits * {1: 0x01010101, 2: 0x10001}.get(x.size, 1) & 0xFFFFFFFF for x, bits in values.items() if bits}
    return Hint(exec=exec_mask, dwords={places.get(x, ("", x.serial)): bits for x, bits in spread.items()})


def hint_from_excerpt(graph: Graph, inputs: Mapping[Value, Temp], example: Counterexample, exec_mask: int) -> Hint:
    given = {value: example.inputs.get(temp.name or "", "0") for value, temp in inputs.items()}
    texts = {value: x if isinstance(x, str) else [*x, *["0"] * graph.wave][example.lane] for value, x in given.items()}
    return _placed(graph, {value: int(text, 0) for value, text in texts.items()}, exec_mask)


def hint_from_solver(graph: Graph, before: Value, after: Value, exec_mask: int, settings: Settings) -> Hint | None:
    """Follow two values of one lane up to the inputs and loads, and ask for some on which they differ."""
    leaves: dict[Value, Term] = {}

    def formula(mask: Mask) -> Term:
        return const(mask == ALL, 1) if mask <= ALL else choice(*graph.nodes[mask])

    @cache
    def choice(atom: int, yes: Mask, no: Mask) -> Term:
        return select(term(graph.atoms[atom]), formula(yes), formula(no))

    @cache
    def term(value: Value) -> Term:
        op = value.op if term.cache_info().misses < _MOST_VALUES and value.size in (0, 1, 2, 4, 8) else ""
        if op == "const":
            return const(value.param, 8 * value.size or 1)
        if op in ("bit", "flag"):
            return formula(value.param).resize(8 * value.size or 1)
        if all(arg.size in (0, 1, 2, 4, 8) for arg in value.args):
            if op == "apply" and not traits(value.param).crosses:
                return instantiate(value.param, list(map(term, value.args)))
            if op in ("slice", "join"):
                return assemble(bytes_of(*map(term, value.args))[value.param or 0 :][: value.size])
            if op == "select":
                cases = zip(map(formula, value.param), map(term, value.args), strict=True)
                return reduce(lambda rest, case: select(case[0], case[1], rest), cases, const(0, 8 * value.size or 1))
        return leaves.setdefault(value, variable(f"leaf{value.serial}", 8 * value.size or 1, False))

    if before.size != after.size or before.size not in (0, 1, 2, 4, 8):
        return None
    goal = term(graph.resolved(before, pins=True)).eq(term(graph.resolved(after, pins=True)))
    if isinstance(before, Site):
        goal |= ~term(graph.resolved(graph.bit(before.lanes, True), pins=True))
    wave = Prover(graph.wave, replace(settings, timeout=min(settings.timeout, _SOLVER_SECONDS))).prove(goal).witness
    values = {value: int(wave[leaf][0, 0]) for value, leaf in leaves.items() if leaf in wave.arrays} if wave else {}
    return _placed(graph, values, exec_mask) if wave else None


def _joined(terms: Sequence[Term], wave: Waves) -> list[int]:
    """A value in each lane of one wave."""
    values, shift = [0] * wave.lanes, 0
    for term, array in zip(terms, wave.evaluate(terms), strict=True):
        values = [low | int(high) << shift for low, high in zip(values, array[0], strict=True)]
        shift += term.width
    return values
