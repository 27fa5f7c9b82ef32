"""That a value of `before` can be a value of `after`, in some lanes.

There are five reasons: they are the same node, they are alike case by case or argument by argument, their masks are
equal, they are the same sum, or a lemma says so.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from functools import cache
from itertools import accumulate, pairwise

from emu.terms.term import Term
from ir.aco.dialects import Dialect
from verify.kernel.bounds import Bounds
from verify.kernel.certificate import Cut, Guide
from verify.kernel.cones import Cone, NoLemmaError, copied
from verify.kernel.deadline import seconds_left
from verify.kernel.lemmas import Lemma, Proof, frozen, prove
from verify.kernel.masks import ALL, NONE, Mask
from verify.kernel.templates import FIRST_LANE, traits
from verify.kernel.values import Graph, Site, Value
from verify.kernel.wave import WaveFacts
from verify.settings import Settings

_MOST_SUMMANDS = 8
Sum = frozenset[tuple[Value | None, int]]
"""Each summand with its factor. The constant is the factor of None."""


@cache
def _factors(template: Term) -> Counter[int] | None:
    """Of each hole, if the template only adds and subtracts them."""
    if template.op == "input":
        return Counter({int(template.params[0][1:]): 1}) if template.params[0][0] == "#" else None
    if template.op not in ("add", "sub") or None in (parts := list(map(_factors, template.args))):
        return None
    total = Counter(parts[0])
    (total.update if template.op == "add" else total.subtract)(parts[1])
    return total


def is_load(value: Value) -> bool:
    """Whether it is plain bytes of memory, at the address that is its last argument."""
    return value.op == "opaque" and value.param[0][1] == "load"


class Equality:
    def __init__(
        self, facts: WaveFacts, guide: Guide, liberties: Collection[str], dialect: Dialect, settings: Settings
    ) -> None:
        self.graph: Graph = facts.graph
        self.facts, self.guide, self.liberties, self.dialect, self.settings = facts, guide, liberties, dialect, settings
        self.bounds: Bounds | None = None
        """If set, lemmas know how large their variables can be."""
        self.free: list[Site] = []
        self.closed_loops: dict[int, Mask] = {}
        """Those that `before` has left, each with the lanes and waves that there cannot be below it."""
        self.proofs: list[tuple[Value, Value, Proof]] = []
        self._known: dict[tuple[Value, Value, Mask], bool] = {}
        self._chosen: dict[Value, list[tuple[Mask, dict[int, Value]]]] = {}
        self._sums: dict[Value, Sum] = {}

    def begin_before(self) -> None:
        self.closed_loops.clear()
        self._known.clear()
        self.guide.begins_before()

    def counterpart(self, value: Value, lanes: Mask, reach: Mask, name: str | None, offset: int = 0) -> Value | None:
        """The first of the guide's proposals that the value is shown to equal."""
        for other in self.guide.counterparts(value, lanes, name, offset):
            is_possible = not other.is_open and other.size == value.size and other.born <= self.graph.loop
            if is_possible and (value.varying or not other.varying) and self.equal(value, other, lanes, reach):
                return other
        return None

    def define(self, site: Site, name: str | None, offset: int) -> None:
        self.counterpart(site, site.lanes, site.reach, name, offset)
        if site.same is None:
            self.free.append(site)

    def pin(self) -> None:
        """No choice may be put off across the edge of a loop: it would be made anew in each iteration, or only once."""
        for site in self.free:
            self.graph.resolved(site, pins=True)
        self.free.clear()

    def equal(self, before: Value, after: Value, lanes: Mask, reach: Mask) -> bool:
        """`reach` holds, in all lanes, for every wave that has one of `lanes`."""
        resolved = self.graph.resolved(before)
        if resolved is after or lanes == NONE or (resolved.op == "undefined" and resolved.param is None):
            return True
        for loop in (x.param[1] for x in (resolved, after) if x.op == "dead"):
            if loop in self.closed_loops and self.graph.within(lanes, self.closed_loops[loop]):
                return True
        key = (before, after, lanes)
        if key not in self._known:
            self._known[key] = before.size == after.size and self._differently(before, resolved, after, lanes, reach)
        return self._known[key]

    def _differently(self, before: Value, resolved: Value, after: Value, lanes: Mask, reach: Mask) -> bool:
        graph = self.graph
        if (source := copied(graph, before, lanes)) and after.varying and self.equal(source, after, lanes, reach):
            return True
        whole = resolved.args[0] if resolved.op == "slice" else resolved
        if whole.op == "undefined":
            return self._chooses(whole, resolved.param if resolved.op == "slice" else 0, after, lanes, reach)
        # A permute may be put together from several writes, and is then shown equal to them all at once.
        is_permute = isinstance(resolved, Site) and resolved.piece and traits(resolved.param).permutes
        if isinstance(resolved, Site) and is_permute and after.op == "select" and self._settles(resolved, after):
            return True
        if "select" in (resolved.op, after.op):
            old = before if before.op == "select" or resolved.op != "select" else resolved
            # `after` may only move the bytes of a merged value about, which no single case shows.
            is_whole = after.op != "select" and not resolved.is_open
            return self._by_cases(old, after, lanes, reach) or (
                is_whole and self._by_lemma(resolved, after, lanes, reach)
            )
        if isinstance(resolved, Site):
            return self._settles(resolved, after) or (
                not graph.within(resolved.lanes, lanes) and self._by_lemma(before, after, lanes, reach)
            )
        if not after.size or resolved.op == after.op == "flag":
            wrong = graph.differing(graph.truth(resolved), graph.truth(after), lanes)
            return wrong == NONE or self._alike(resolved, after, lanes, reach) or self._never(wrong, lanes, reach)
        if "mask" in (resolved.op, after.op) and not (resolved.varying or after.varying):
            return self._never(graph.differing(graph.bits(resolved), graph.bits(after), reach), reach, reach)
        shown = before if before.op == resolved.op and not isinstance(before, Site) else resolved
        return (
            self._same_sum(before, after)
            or self._alike(shown, after, lanes, reach)
            or self._by_lemma(before, after, lanes, reach)
        )

    def _chooses(self, undefined: Value, offset: int, after: Value, lanes: Mask, reach: Mask) -> bool:
        """Whether bytes that are undefined, in a temporary, can be chosen so. They have one value for all readers."""
        graph, made = self.graph, self._chosen.setdefault(undefined, [])
        wanted = {offset + at: graph.cut(after, at, 1) for at in range(after.size)}
        if after.born > undefined.born or (after.varying and not undefined.varying):
            return False
        lanes = lanes if undefined.varying else reach
        for earlier, values in made:
            if graph.both(earlier, lanes) and not all(
                self.equal(values[at], wanted[at], graph.both(earlier, lanes), ALL)
                for at in values.keys() & wanted.keys()
            ):
                return False
        made.append((lanes, wanted))
        return True

    def _by_cases(self, before: Value, after: Value, lanes: Mask, reach: Mask) -> bool:
        graph, choice = self.graph, before if before.op == "select" else after
        for mask, value in sorted(zip(choice.param, choice.args, strict=True), key=lambda x: x[1].op == "undefined"):
            old, new = (value, after) if choice is before else (before, value)
            these, waves = graph.both(lanes, mask), reach if choice.varying else graph.both(reach, mask)
            if not (self.equal(old, new, these, waves) or self._never(these, ALL, ALL)):
                return False
        return graph.within(lanes, graph.either(*choice.param))

    def _alike(self, before: Value, after: Value, lanes: Mask, reach: Mask, across: Mask | None = None) -> bool:
        """Whether they are the same function of equal arguments."""
        graph, op = self.graph, before.op
        if "join" in (op, after.op) and not isinstance(before, Site):
            edges = {0}.union(
                *(accumulate(x.size for x in whole.args) for whole in (before, after) if whole.op == "join")
            )
            parts = [(start, end - start) for start, end in pairwise(sorted(edges))]
            return all(self.equal(graph.cut(before, *x), graph.cut(after, *x), lanes, reach) for x in parts)
        skipped = 0
        if op == "slice" and after.op == "opaque" and is_load(before.args[0]):
            skipped, before, op = before.param, before.args[0], "opaque"
        pairs: Iterable[tuple[Value, Value]] = zip(before.args, after.args, strict=False)
        crosses = [False] * len(before.args)
        if op != after.op or len(before.args) != len(after.args):
            return False
        if op == "opaque":
            (what, _, position, delta), (theirs, _, their_position, their_delta) = before.param, after.param
            if what != theirs or not position.may_become(their_position):
                return False
            crosses = [what[0]] * len(before.args)
            if more := their_delta - delta - skipped:
                if not self._same_sum(before.args[-1], after.args[-1], more):
                    return False
                pairs = list(pairs)[:-1]
        elif before.param != after.param or op not in ("apply", "slice", "left", "lane_bit"):
            return False
        elif op == "slice" and before.args[0].is_open:
            # The whole must be settled, or each part of a NaN could be that of another.
            whole = before.args[0], after.args[0]
            return self.equal(*whole, lanes, reach) and graph.resolved(whole[0]) is whole[1]
        elif op == "apply":
            crosses = list(traits(before.param).across)
        elif op == "left":
            lanes, reach = graph.leaving[before.param]
        wide = reach if across is None else across
        return all(self.equal(*pair, wide if far else lanes, reach) for pair, far in zip(pairs, crosses, strict=False))

    def _settles(self, site: Site, after: Value) -> bool:
        if after.varying and not site.varying:
            return False
        if self._alike(site, after, site.lanes, site.reach, site.across):
            resolved = self.graph.resolved
            site.args = tuple(
                [old if resolved(old) is new else new for old, new in zip(site.args, after.args, strict=True)]
            )
        elif site.param is not FIRST_LANE[self.graph.wave] or after.varying:
            return self._by_lemma(site, after, site.lanes, site.reach, site)
        elif not self.equal(site.args[0], after, site.across, site.reach):
            return False
        site.same, site.is_exact = after, True
        return True

    def _never(self, wrong: Mask, lanes: Mask, reach: Mask) -> bool:
        """Whether a formula is false in these lanes, given what its conditions mean."""
        graph, formula = self.graph, self.graph.bit(self.graph.constrained(wrong, lanes), True)
        return wrong == NONE or self._by_lemma(formula, graph.bit(NONE, False), lanes, reach, is_formula=True)

    def summands(self, value: Value) -> Sum:
        value = value.same if isinstance(value, Site) and value.same else value
        if value.op == "const":
            return frozenset({(None, value.param)} if value.param else ())
        if (found := self._sums.get(value)) is None:
            total: Counter[Value | None] = Counter()
            factors = _factors(value.param) if value.op == "apply" else None
            for index, factor in factors.items() if factors else ():
                total.update({x: n * factor for x, n in self.summands(value.args[index])})
            kept = {(x, n % (1 << 8 * value.size)) for x, n in total.items() if n % (1 << 8 * value.size)}
            found = frozenset(kept if factors and len(kept) <= _MOST_SUMMANDS else {(self.graph.resolved(value), 1)})
            if not value.is_open:
                self._sums[value] = found
        return found

    def _same_sum(self, before: Value, after: Value, more: int = 0) -> bool:
        """Whether `before` is `after` plus a constant."""
        old, new = dict(self.summands(before)), dict(self.summands(after))
        difference = (old.pop(None, 0) - new.pop(None, 0) - more) % (1 << 8 * after.size)
        if difference or old != new or before.size != after.size:
            return False
        self.graph.resolved(before, pins=True)
        return True

    def _by_lemma(
        self, before: Value, after: Value, lanes: Mask, reach: Mask, root: Site | None = None, is_formula: bool = False
    ) -> bool:
        graph = self.graph

        def is_nonzero(value: Value) -> bool:
            return value.op == "mask" and graph.within(reach, self.facts.any(value.param, reach))

        for plan in self.guide.plans(before, after, lanes):
            seconds_left()
            old = before
            if is_formula:
                wrong = graph.truth(before)
                ignored = {v for v in sorted(set(graph.variables(wrong))) if plan.cut(graph.atoms[v]) == Cut.IGNORED}
                old = graph.bit(graph.for_some(wrong, ignored.__contains__, {}), True)
            cone = Cone(graph, plan, lanes, self.equal, is_nonzero, self.bounds)
            try:
                lemma = Lemma(cone.state(old, after, reach), graph.wave, self.liberties, self.dialect)
            except NoLemmaError:
                continue
            behaviours = plan.behaviours(lemma)
            proof = prove(lemma, frozen(behaviours), self.settings) if behaviours else None
            if proof and cone.commit(proof, root, after):
                self.proofs.append((before, after, proof))
                return True
        return False
