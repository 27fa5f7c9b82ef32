"""Facts about a whole wave, as masks: whether a mask has any lane, and which quads it touches.

Each gets a new variable, inside a formula that is equal to the fact whenever that variable is. The formula puts what
is known of the fact where the diagrams can see it.
"""

from collections import deque
from collections.abc import Sequence
from itertools import islice, permutations

from verify.kernel.masks import ALL, NONE, Mask
from verify.kernel.values import Graph, Value

_REMEMBERED = 16


class WaveFacts:
    def __init__(self, graph: Graph, skips_less: bool = False) -> None:
        """`skips_less`: one side runs blocks with no lanes that the other jumps over."""
        self.graph = graph
        self._recent = deque[Mask](maxlen=_REMEMBERED * skips_less)
        self._any: dict[Mask, Mask] = {NONE: NONE, ALL: ALL}
        self._uniform_parts: dict[Mask, Mask] = {}
        self._uniform = {NONE, ALL}
        self._products: dict[Mask, tuple[Mask, Mask]] = {}
        """Masks that are a uniform one and another."""
        self._quads: dict[Mask, Mask] = {NONE: NONE, ALL: ALL}

    def _split(self, mask: Mask) -> tuple[Mask, Mask]:
        """What a mask needs of the wave, and what it then needs of a lane."""
        graph = self.graph
        uniform = graph.for_some(mask, lambda variable: graph.atoms[variable].varying, self._uniform_parts)
        return uniform, graph.constrained(mask, uniform)

    def _new(self, op: str, mask: Mask, varying: bool) -> Mask:
        return self.graph.truth(self.graph.make(op, 0, (self.graph.mask(mask),), None, varying))

    def _is_constant(self, mask: Mask) -> bool:
        """Whether it is the lanes of a number, or the other lanes. There are some, as such a number has both."""
        variable, yes, no = self.graph.nodes[mask]
        atom = self.graph.atoms[variable]
        number = atom.args[0] if {yes, no} == {ALL, NONE} and atom.op == "lane_bit" else None
        return bool(number and number.op == "const" and number.size * 8 == self.graph.wave and number.param)

    def any(self, mask: Mask, reach: Mask, beside: Mask = NONE) -> Mask:
        """Whether a mask has a lane, in the waves of `reach`. It may be the rest of a mask that `beside` is part of."""
        graph, known = self.graph, self._any
        if mask in self._uniform:
            return mask
        (uniform, core), key = self._split(mask), graph.both(mask, reach)
        if key not in known and mask in self._products:
            same, rest = self._products[mask]
            known[key] = graph.both(graph.both(same, self.any(rest, reach, beside)), reach)
            return known[key]
        if key not in known:
            if core not in known and self._is_constant(core):
                known[core] = ALL
            if core not in known:
                some, whole = self._new("any", core, False), graph.either(core, beside)
                if whole in known and beside in known:
                    some = graph.both(known[whole], graph.choose(known[beside], some, ALL))
                for wider in islice((x for x in reversed(self._recent) if graph.within(core, x)), 1):
                    some = graph.both(some, known[wider])
                known[core] = graph.either(core, some)
                self._recent.append(core)
            known[key] = graph.both(graph.both(known[core], uniform), reach)
            part, whole = graph.both(beside, reach), graph.both(graph.either(mask, beside), reach)
            if self._recent.maxlen and whole in known and part in known and whole != part:
                known[key] = graph.both(known[whole], graph.choose(known[part], known[key], ALL))
        return uniform if known[key] == graph.both(uniform, reach) else known[key]

    def combined(self, mask: Mask, operands: Sequence[Value]) -> None:
        """Takes note of logic on masks. A diagram need not show that a mask has all lanes or none."""
        graph = self.graph
        masks = [graph.bits(x) if x.size else graph.truth(x) for x in operands]
        self._uniform.update(own for own, x in zip(masks, operands, strict=True) if not (x.size or x.varying))
        if self._uniform.issuperset(masks):
            self._uniform.add(mask)
        for same, rest in permutations(masks) if len(masks) == 2 and mask not in masks else ():
            for factor in (
                (same, graph.without(ALL, same)) if same in self._uniform and rest not in self._products else ()
            ):
                if mask == graph.both(factor, rest) and self._split(factor)[0] != factor:
                    self._products[mask] = factor, rest

    def assume_any(self, mask: Mask, reach: Mask) -> None:
        """Takes note that a mask, of which nothing has been asked yet, has a lane in the waves of `reach`."""
        core = self._split(mask)[1]
        self._any.setdefault(core, self.graph.either(core, reach, self._new("any", core, False)))

    def whole_quads(self, mask: Mask) -> Mask:
        graph = self.graph
        if mask not in self._quads:
            some = self.any(mask, ALL)
            around = graph.both(some, self._new("quad", mask, True))
            for quads in set(self._quads.values()):
                around = graph.both(around, quads) if graph.within(mask, quads) else around
            quads = self._quads[mask] = graph.either(mask, around)
            self._quads.setdefault(quads, quads)
            self._any.setdefault(quads, some)
        return self._quads[mask]
