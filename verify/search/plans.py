"""Where to cut two values, so that a small lemma relates them. No proof rests on this guesswork."""

from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, field

from verify.kernel.certificate import Cut
from verify.kernel.cones import copied
from verify.kernel.lemmas import Lemma
from verify.kernel.masks import ALL, NONE, Mask
from verify.kernel.refinement import Behaviour
from verify.kernel.templates import FIRST_LANE, traits
from verify.kernel.values import Graph, Site, Value
from verify.search.choices import Strategy
from verify.search.lemmas import behaviours_of
from verify.search.registers import PERMUTES

_MOST_VALUES = 120
_FORMULAS = ("bit", "flag", "mask")
_OPENABLE = ("apply", "bit", "flag", "mask", "lane_bit")


@dataclass(slots=True)
class Cone:
    """What a lemma sees of one value."""

    leaves: dict[Value, None] = field(default_factory=dict)
    constants: set[Value] = field(default_factory=set)
    unsettled: list[Site] = field(default_factory=list)
    partial: list[Value] = field(default_factory=list)
    """The values that are undefined in some lanes."""
    is_possible: bool = True


class Cutter:
    def __init__(self, graph: Graph, before: Value, after: Value, lanes: Mask) -> None:
        self.graph, self.before, self.after, self.lanes = graph, before, after, lanes
        self.opened: set[Value] = set()
        self.ignored: set[Value] = set()
        self.stand_ins: dict[Value, Value] = {}
        self.is_scalar = not after.varying and isinstance(before, Site) and not before.varying
        self._first_lane = FIRST_LANE[graph.wave]
        self.is_wide = isinstance(before, Site) and before.instruction.opcode in PERMUTES

    def copy_of(self, value: Value) -> Value | None:
        if not isinstance(value, Site) or self.is_scalar or not (value.same is None or value.same in self.opened):
            return None
        is_needed = (
            value.param is self._first_lane
            or self._is_missing(value)
            or self._first_lane in (x.param for x in self.opened)
        )
        return copied(self.graph, value, self.lanes) if is_needed else None

    def _is_missing(self, value: Value) -> bool:
        """Whether it rests on a `p_as_uniform` that `after` does not have."""
        if isinstance(value, Site) and (value.same or value.varying or value.param is self._first_lane):
            return value.same is None and value.param is self._first_lane
        return value.is_open and any(map(self._is_missing, value.args))

    def is_opened(self, value: Value) -> bool:
        return value in self.opened and value.param is not self._first_lane

    def _below(self, value: Value) -> Sequence[Value]:
        graph = self.graph
        if value.op not in ("bit", "flag"):
            return graph.below(value)
        atoms = (graph.atoms[v] for v in graph.variables(graph.constrained(value.param, self.lanes)))
        return [atom for atom in atoms if atom not in self.ignored]

    def cone(self, *roots: Value) -> Cone:
        cone, seen, pending = Cone(), set(), list(roots)
        while pending and cone.is_possible:
            if (value := pending.pop()) in seen:
                continue
            seen.add(value)
            cone.is_possible = len(seen) < _MOST_VALUES
            if source := self.copy_of(value) or self.stand_ins.get(value):
                pending.append(source)
            elif isinstance(value, Site):
                can_open = value.piece is not None and value.param is not self._first_lane
                if value.same is None:
                    cone.unsettled.append(value)
                    cone.is_possible &= can_open
                is_open = value.same is None or (can_open and value.is_exact and value.same in self.opened)
                pending += value.args if is_open else filter(None, [value.same])
            elif value.op == "const":
                cone.constants.add(value)
            elif value.op == "join" or (value.op == "slice" and value.args[0].size <= 8):
                pending += value.args
            elif value.is_open and value.op != "apply" and (resolved := self.graph.resolved(value)) is not value:
                pending.append(resolved)
            elif value.is_open and value.op == "select":
                cone.partial.append(value)
            elif value.is_open or self.is_opened(value):
                pending += self._below(value)
            else:
                cone.leaves[value] = None
        return cone

    def beneath(self, value: Value) -> Set[Value]:
        """The leaves that would take the place of this one."""
        if value.op not in _OPENABLE:
            return frozenset()
        opened, self.opened = self.opened, set()
        found = self.cone(*self._below(value)).leaves.keys()
        self.opened = opened
        return found

    def chain(self, leaf: Value, others: Set[Value], depth: int) -> set[Value]:
        """The values to open so that a leaf shows how it depends on others."""
        beneath = self.beneath(leaf)
        if not others.isdisjoint(beneath):
            return {leaf}
        deeper = [self.chain(value, others, depth - 1) for value in beneath] if depth > 1 and len(beneath) < 8 else []
        return {leaf}.union(*deeper) if any(deeper) else set()

    def cones(self) -> tuple[Cone, Cone]:
        self.stand_ins.clear()
        old, new = self.cone(self.before), self.cone(self.after)
        for partial in old.partial:
            defined = {
                self.graph.resolved(x) for x in partial.args if (x.args[0] if x.op == "slice" else x).op != "undefined"
            }
            alike = (x for x in new.leaves if x.op == "select" and defined <= {*x.args})
            if other := next(alike, None) or (next(iter(defined)) if len(defined) == 1 else None):
                self.stand_ins[partial] = other
        merged = {x: other for x in old.leaves if x.op == "select" and (other := self._merged_alike(x, old, new))}
        self.stand_ins |= merged
        return (self.cone(self.before), new) if old.partial or merged else (old, new)

    def _merged_alike(self, value: Value, old: Cone, new: Cone) -> Value | None:
        """The sides may merge narrow values in other steps, and still have the same from the same branches."""
        wholes = (x for x in new.leaves if (x.op, x.param) == (value.op, value.param) and x not in old.leaves)
        parts = [self.graph.cut(x, at, 2) for x in wholes for at in range(0, x.size - 1, 2)] if value.size == 2 else []
        return None if value in parts else next((x for x in parts if {*x.args} & {*value.args}), None)

    def relate(self, depth: int, only_one_sided: bool) -> tuple[Cone, Cone]:
        """Open what only one side has, until it rests on what the other has."""
        for _ in range(5):
            old, new = self.cones()
            every = old.leaves.keys() | new.leaves.keys()
            lonely = old.leaves.keys() ^ new.leaves.keys() if only_one_sided else every
            opening = set().union(*(self.chain(leaf, every - {leaf}, depth) for leaf in lonely))
            if not opening and len(lonely) > 1:
                beneath = {leaf: self.beneath(leaf) for leaf in lonely}
                opening = {a for a in lonely for b in lonely if a is not b and not beneath[a].isdisjoint(beneath[b])}
            if not opening:
                opening = {leaf for leaf in lonely if leaf.op in _OPENABLE and not self.beneath(leaf)}
            if opening <= self.opened or not (old.is_possible and new.is_possible):
                return old, new
            self.opened |= opening
        return self.cones()

    def _open_sequence(self) -> None:
        """All that lies between the operands of a permute and the result of its lowering."""
        graph, known = self.graph, dict[Value, bool]()
        operands = {x for x in map(graph.resolved, self.before.args) if x.op not in _FORMULAS}
        oldest = min((x.serial for x in operands), default=0)

        def is_between(value: Value, depth: int) -> bool:
            if value not in known:
                can_open = depth > 0 and value.serial > oldest and value.op in ("apply", "select", "slice", "join")
                below = [is_between(x, depth - 1) for x in value.args if can_open and value not in operands]
                known[value] = value in operands or any(below)
            return known[value]

        is_between(self.after, 16)
        self.opened |= {value for value, lies_between in known.items() if lies_between} - operands
        below = {x for value in (self.before, *self.opened) for x in map(graph.resolved, value.args)} - operands
        self.opened |= {x for x in below if x.op in _FORMULAS or (x.op == "apply" and traits(x.param).permutes)}
        atoms = {x for value in self.opened if value.op != "apply" for x in graph.below(value)}
        self.opened |= {x for x in atoms if x.op == "lane_bit" and x.args[0].op == "const"}

    def down_to(self, matched: Set[Value]) -> Iterator[tuple[Cone, Cone]]:
        """Instruction selection turns one instruction into several, which read only what has been matched."""
        shared = self.cone(self.before).leaves
        while (cone := self.cone(self.after)).is_possible:
            own = {x for x in cone.leaves if x.op in _OPENABLE and x.param is not self._first_lane}
            if not (own := {x for x in own if x is self.after or x not in matched} - shared.keys()):
                break
            self.opened |= own
        cones = self.relate(3, only_one_sided=True)
        if self.opened and all(cone.is_possible for cone in cones):
            yield cones
        self.opened.clear()

    def widenings(self, most: int) -> Iterator[tuple[Cone, Cone]]:
        graph, is_formula = self.graph, self.after is self.graph.bit(NONE, False) and not isinstance(self.before, Site)
        if self.is_wide:
            self._open_sequence()
            yield self.cones()
            return
        if is_formula:
            wrong = graph.truth(self.before)
            atoms = {graph.atoms[v]: _is_binate(graph, wrong, v) for v in graph.variables(wrong)}
            kept = {atom for atom, is_binate in atoms.items() if is_binate or atom.is_open} or set(atoms)
            self.opened |= {self.before, self.after}
            self.ignored = set(atoms) - kept
            under = set().union(*(self.beneath(atom) for atom in kept))
            self.ignored -= under.union(
                *map(self.beneath, under), *(self.beneath(y) for x in under for y in self.beneath(x))
            )
        elif self.after not in self.cone(self.before).leaves:
            self.opened |= {
                leaf for leaf in self.cone(self.after).leaves if leaf.op in _OPENABLE and self.after.op != "join"
            }
        yield (cones := self.relate(3, only_one_sided=not is_formula))
        for step in range(most - 1):
            self.opened |= {leaf for cone in cones for leaf in cone.leaves if leaf.op in _OPENABLE and step}
            self.ignored = self.ignored if not step else set()
            yield (cones := self.relate(3, only_one_sided=False))


def _is_binate(graph: Graph, mask: Mask, variable: int) -> bool:
    """Whether a formula may be made true, and may be made false, by setting that variable."""
    atom = graph.node(variable, ALL, NONE)
    yes, no = graph.constrained(mask, atom), graph.constrained(mask, graph.without(ALL, atom))
    return not (graph.within(yes, no) or graph.within(no, yes))


@dataclass(frozen=True, slots=True)
class CutPlan:
    cutter: Cutter
    general: Set[Value]
    """The constants that are taken as variables."""
    solve: Callable[[Lemma], Strategy | None]

    def stand_in(self, value: Value) -> Value | bool | None:
        return self.cutter.copy_of(value) is not None or self.cutter.stand_ins.get(self.cutter.graph.resolved(value))

    def is_wide(self) -> bool:
        return self.cutter.is_wide

    def cut(self, value: Value) -> Cut:
        if value in self.cutter.ignored:
            return Cut.IGNORED
        if isinstance(value, Site):
            return Cut(value.same in self.cutter.opened)
        return Cut(value not in self.general if value.op == "const" else self.cutter.is_opened(value))

    def behaviours(self, lemma: Lemma) -> Sequence[Behaviour] | None:
        return behaviours_of(lemma, strategy) if (strategy := self.solve(lemma)) else None
