"""The statement of a lemma, read off the values of two programs as far up as a plan says."""

from collections.abc import Callable, Iterator

from verify.kernel.bounds import Bounds
from verify.kernel.certificate import Cut, Plan
from verify.kernel.lemmas import Proof, Step
from verify.kernel.masks import ALL, Mask
from verify.kernel.templates import FIRST_LANE, traits
from verify.kernel.values import Graph, Site, Value

_MOST_STEPS = 600


class NoLemmaError(Exception):
    """The values cannot be cut as a plan says."""


def copied(graph: Graph, value: Value, lanes: Mask, depth: int = 2) -> Value | None:
    """What a reader in these lanes finds if `p_as_uniform` acts as a copy, also through scalar integer instructions."""
    if value.varying or not value.is_open:
        return None
    if not isinstance(value, Site):
        inner = copied(graph, value.args[0], lanes, depth) if value.op == "slice" else None
        return inner and graph.remake(value, [inner])
    if value.instruction.opcode == "p_as_uniform":
        source = value.args[0]
        covering = zip(source.param, source.args, strict=True) if source.op == "select" else ()
        is_active = graph.within(lanes, graph.both(graph.bits(value.args[1]), value.reach))
        return next((x for mask, x in covering if graph.within(lanes, mask)), source) if is_active else None
    piece = value.piece
    if (
        not (depth and piece and value.size)
        or traits(value.param).crosses
        or any(t.is_float for t in piece.shape.opcode.results)
    ):
        return None
    if (value, lanes) not in graph.copies:
        args = tuple(copied(graph, arg, lanes, depth - 1) or arg for arg in value.args)
        graph.copies[value, lanes] = None
        if args != value.args:
            site = graph.copies[value, lanes] = graph.site(value.op, value.size, args, value.param, True)
            site.instruction, site.piece, site.reach, site.lanes, site.across = (
                value.instruction,
                piece,
                value.reach,
                lanes,
                lanes,
            )
    return graph.copies[value, lanes]


class Cone:
    def __init__(
        self,
        graph: Graph,
        plan: Plan,
        lanes: Mask,
        equal: Callable[[Value, Value, Mask, Mask], bool],
        is_nonzero: Callable[[Value], bool],
        bounds: Bounds | None,
    ) -> None:
        self.graph, self.plan, self.lanes, self.equal, self.is_nonzero = graph, plan, lanes, equal, is_nonzero
        self.bounds = bounds
        self.steps: list[Step] = []
        self._values: dict[int, Value] = {}
        self._numbers: dict[Value, int] = {}
        self._arguments: dict[Site, tuple[Value, ...]] = {}
        """For each site that has yet to choose: its arguments, with those that stand in."""
        self._is_narrowed = self._crosses = self._is_wide = False
        self._care = lanes
        """What each formula may take for granted."""

    def state(self, before: Value, after: Value, reach: Mask) -> tuple[Step, ...]:
        if self.plan.is_wide():
            self._care, self._is_wide = reach, True
            self._add("where", None, self._formula(self.graph.constrained(self.lanes, reach), {}))
        roots = self._visit(self._standing_in(before, self.lanes, reach)), self._visit(after)
        if self._crosses and self._is_narrowed and not self._is_wide:
            raise NoLemmaError
        self._is_narrowed |= self._is_wide
        # A lane's promise says nothing of the lanes that it reads.
        steps = ((k, (*x[:2], False) if k == "site" and self._crosses else x, below) for k, x, below in self.steps)
        return (*steps, *(("root", None, (root,)) for root in roots))

    def _standing_in(self, value: Value, lanes: Mask, reach: Mask) -> Value:
        if not value.is_open:
            return value
        if value.op in ("slice", "join"):
            return self.graph.remake(value, [self._standing_in(arg, lanes, reach) for arg in value.args])
        source = copied(self.graph, value, lanes)
        other = self.plan.stand_in(value) if source or value.op == "select" else None
        if not isinstance(other, Value):
            return self._standing_in(source, lanes, reach) if other and source else value
        if other.is_open or other.born > self.graph.loop or not self.equal(value, other, lanes, reach):
            raise NoLemmaError
        return other

    def _add(self, kind: str, param: object, *below: int) -> int:
        if len(self.steps) > _MOST_STEPS:
            raise NoLemmaError
        self.steps.append((kind, param, below))
        return len(self.steps) - 1

    def _visit(self, value: Value) -> int:
        if value not in self._numbers:
            self._numbers[value] = self._site(value) if isinstance(value, Site) else self._value(value)
            self._values.setdefault(self._numbers[value], value)
        return self._numbers[value]

    def _site(self, site: Site) -> int:
        piece, args = site.piece, site.args
        can_open = piece is not None and site.param is not FIRST_LANE[self.graph.wave]
        if site.same and not (can_open and site.is_exact and self.plan.cut(site) == Cut.OPENED):
            return self._visit(site.same)
        if not (can_open and piece):
            raise NoLemmaError
        known = traits(site.param)
        if site.same is None:
            lanes = [site.across if across else site.lanes for across in known.across]
            args = self._arguments[site] = tuple(
                self._standing_in(*x, site.reach) for x in zip(args, lanes, strict=True)
            )
        claims = piece.shape.has_claim and self.graph.within(self.lanes, site.lanes)
        self._crosses |= known.crosses
        return self._add("site", (piece, site.same is None, claims), *[self._visit(arg) for arg in args])

    def _value(self, value: Value) -> int:
        graph, op = self.graph, value.op
        if op == "undefined":
            return self._add(op, value.size) if value.param is None else self._visit(graph.resolved(value, pins=True))
        if op == "slice" and value.args[0].size <= 8:
            return self._add(op, (value.param, value.size), self._visit(value.args[0]))
        can_open = op in ("join", "apply", "const", "bit", "flag", "mask", "lane_bit")
        if value.is_open and op not in ("join", "apply") and (resolved := graph.resolved(value)) is not value:
            return self._visit(resolved)
        if value.is_open and not can_open:
            raise NoLemmaError
        if op == "select" and self._is_wide and value.size in (1, 2, 4, 8) and self.plan.cut(value) == Cut.OPENED:
            return self._cases(value)
        for whole, offset in self._wholes(value) if op in ("select", "left") else ():
            return self._add("slice", (offset, value.size), self._numbers[whole])
        for parts in self._splits(value) if op in ("select", "left") else ():
            return self._add("join", None, *map(self._visit, parts))
        if not value.is_open and op != "join" and not (can_open and self.plan.cut(value) == Cut.OPENED):
            is_flushed = op == "apply" and value.param.flushed
            width = self.bounds.width(value) if self.bounds and op != "const" else None
            return self._add("variable", (value.size, value.varying, is_flushed, self.is_nonzero(value), width))
        if op == "const":
            return self._add(op, (value.size, value.param))
        if op in ("bit", "flag", "mask"):
            mask = value.param if op == "mask" and not self._is_wide else graph.constrained(value.param, self._care)
            self._is_narrowed |= mask != value.param
            self._crosses |= op == "mask"
            return self._formula(mask, {}) if op == "bit" else self._add(op, None, self._formula(mask, {}))
        self._crosses |= op == "apply" and traits(value.param).crosses
        return self._add(op, value.param, *[self._visit(arg) for arg in value.args])

    def _wholes(self, value: Value) -> Iterator[tuple[Value, int]]:
        """Those that the lemma has, of which this is some bytes."""
        for whole in [x for x in self._numbers if x.op == value.op and 0 < value.size < x.size and not x.is_open]:
            offsets = range(0, whole.size - value.size + 1, value.size)
            yield from ((whole, at) for at in offsets if self.graph.cut(whole, at, value.size) is value)

    def _splits(self, value: Value) -> Iterator[list[Value]]:
        """The bytes of a value that was merged from several are merged one by one, and the lemma may have those."""
        sizes = {
            x.size for x in self._numbers if x.op == value.op and 0 < x.size < value.size and x.param == value.param
        }
        for size in sorted(size for size in sizes if value.size % size == 0):
            parts = [self.graph.cut(value, at, size) for at in range(0, value.size, size)]
            yield from [parts] * any(part in self._numbers for part in parts)

    def _cases(self, value: Value) -> int:
        graph, found = self.graph, self._add("variable", (value.size, value.varying, False, False, None))
        for mask, case in zip(value.param, value.args, strict=True):
            found = self._add(
                "case", None, self._formula(graph.constrained(mask, self._care), {}), self._visit(case), found
            )
        return found

    def _formula(self, mask: Mask, done: dict[Mask, int]) -> int:
        if mask not in done:
            variable, yes, no = self.graph.nodes[mask]
            if mask <= ALL:
                done[mask] = self._add("const", (0, mask))
            else:
                below = self._visit(self.graph.atoms[variable]), self._formula(yes, done), self._formula(no, done)
                done[mask] = self._add("choose", None, *below)
        return done[mask]

    def commit(self, proof: Proof, root: Site | None, after: Value) -> bool:
        """Each instruction makes the choices that the proof needs, for good. `root` then has the value `after`."""
        graph, chosen = self.graph, {}
        for site in self._arguments:
            if site is not root and (departure := proof.departures.get(self._numbers[site])):
                template, steps, sizes = departure
                holes = zip(steps, sizes, strict=True)
                filled = (graph.garbage(n, True) if i is None else graph.resolved(self._values[i]) for i, n in holes)
                chosen[site] = graph.apply(template, tuple(filled))
        is_lane_bound = self._is_narrowed and chosen
        if is_lane_bound or any(value.varying and not site.varying for site, value in chosen.items()):
            return False
        if any(site.same for site in self._arguments):
            return False
        for site, args in self._arguments.items():
            site.args = args
        for site, value in chosen.items():
            site.same = value
        for site in self._arguments:
            graph.resolved(site, pins=True)
        if root:
            root.same, root.is_exact = after, self._numbers[root] not in proof.departures
        return True
