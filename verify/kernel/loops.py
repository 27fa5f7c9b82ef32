"""Loops, by induction. The n-th loop of one side goes with the n-th of the other, iteration by iteration.

At the header, each place that the loop may write is forgotten, but for what the invariant says of it. That must hold
on entry and on the back edges, and both sides must go round in the same waves. Below the loop, its variables stand
for the last iteration. A lane that left earlier has what it had then, if nothing has written to it since.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import TYPE_CHECKING

from emu.isa.machine import UnsupportedError
from ir.aco.flow import is_phi
from ir.aco.program import Instruction, Temp
from verify.kernel.accesses import spill_slot
from verify.kernel.certificate import MismatchError, Relation
from verify.kernel.copies import slot_lanes, slot_place
from verify.kernel.helpers import DISCARDS
from verify.kernel.masks import ALL, NONE, Mask
from verify.kernel.state import Place
from verify.kernel.values import Value

if TYPE_CHECKING:
    from verify.kernel.walk import Walk


@dataclass(slots=True)
class Loop:
    """What the walk of `after` found, and that of `before` must agree with."""

    parent: int
    line: int
    entry: Mask
    """The waves that come to it."""
    first_lanes: Mask
    active: Mask = NONE
    next_active: Mask = NONE
    back: Mask = NONE
    """The waves that go round again."""
    conditions: dict[int, Mask] = field(default_factory=dict)
    next_conditions: dict[int, Mask] = field(default_factory=dict)
    variables: dict[int, tuple[Value, bool]] = field(default_factory=dict)
    firsts: dict[int, Value] = field(default_factory=dict)
    nexts: dict[int, Value] = field(default_factory=dict)
    broken: list[Relation | None] = field(default_factory=list)
    """The relations of `after` that do not hold, and None if what is said of its active lanes does not."""


class Iteration:
    """One side's walk through the body of a loop."""

    def __init__(self, walk: "Walk", body: range, loops: list[Loop]) -> None:
        self.walk, self.state, self.graph, self.body = walk, walk.state, walk.graph, body
        self.flow, state = walk.control.flow, walk.state
        self.number, self.line, parent = walk.graph.loop + 1, self.flow.nodes[body.start].line, walk.control.loop
        if not walk.is_before:
            loops.append(Loop(parent, self.line, state.reach, state.exec))
        if self.number > len(loops) or (loops[self.number - 1].parent, loops[self.number - 1].entry) != (
            parent,
            state.reach,
        ):
            raise walk.mismatch("after was not shown to enter a loop here in the same waves", self.line)
        self.loop = loops[self.number - 1]
        self.instructions = [x for index in body for x in self.flow.nodes[index].instructions()]
        self.written = dict(self._written())
        """Each place that it may write and that is read later, and whether it has lanes."""
        self.exits: dict[int, Mask] = {}
        self.entries: dict[Relation, Value] = {}
        self.backs: dict[Relation, Value] = {}
        self._outside = dict(state.cells)
        self._own_lanes = state.exec
        self._waiting_outside = {way: list(edges) for way, edges in walk.control.waiting.items()}
        self._unknown: dict[Place, Value] = {}
        self._unwritten = [
            place
            for temp in self._carried(range(body.stop, len(self.flow.nodes)))
            for place in state.places(temp)
            if walk.is_before and temp.reg_class.is_vgpr and not (isinstance(place, int) or state.cells.get(place))
        ]
        """The phis below the loop. They are undefined in the lanes that are still in it, by induction too."""

    def _carried(self, nodes: range) -> list[Temp]:
        """The phis of these nodes that the loop brings values to."""
        flow, phis = self.flow, self.walk.control.phis
        ways = {way for index in self.body for way in (*flow.linear_successors[index], *flow.logical_successors[index])}
        return [phis.home(phi) for way in sorted(ways) if way in nodes for phi in phis.of[way]]

    def _written(self) -> Iterator[tuple[Place, bool]]:
        walk, state, body = self.walk, self.state, self.body
        carried = self._carried(body[:1]) + self._carried(range(body.stop, len(self.flow.nodes)))
        changed = (temp for x in self.instructions for temp in (*x.writes(), *self._scratch(x)))
        for temp in (*carried, *changed):
            if temp in carried or temp.reg_class.linear or not self._is_local(temp):
                for place in state.places(temp):
                    yield place, temp.reg_class.is_vgpr
                    yield from ((slot, False) for slot in sorted(state.slots.get(place, ())))
        for x in self.instructions:
            if x.opcode == "p_spill" and (vgpr := x.operands[0].temp):
                yield from ((slot_place(state.places(vgpr)[0], lane), False) for lane in slot_lanes(x, self.graph.wave))
            elif walk.spills_are_slots and not x.definitions and (slot := spill_slot(x)) is not None:
                yield (" spill", slot), True
        masks = [*state.exec_places] * (walk.control.follows_edges or any(x.masks for x in self.instructions))
        if any(x.opcode in DISCARDS for x in self.instructions) or walk.helpers.may_drop_quads:
            masks += [*state.exec_places, *walk.helpers.exact_places, *walk.helpers.present_places]
        yield from ((place, False) for place in masks)

    @staticmethod
    def _scratch(instruction: Instruction) -> list[Temp]:
        """The linear VGPRs that it may overwrite. A spill changes one lane, which is a place of its own."""
        reads_only = instruction.opcode.startswith(("p_reload", "p_spill", "p_parallelcopy", "p_end_", "image_"))
        return [] if reads_only or is_phi(instruction) else [t for t in instruction.reads() if t.reg_class.linear]

    def _is_local(self, temp: Temp) -> bool:
        return not isinstance(self.state.places(temp)[0], int) and not self.flow.is_read_outside(temp.name, self.body)

    def _lanes(self, relation: Relation, lanes: Mask, reach: Mask) -> Mask:
        return self.graph.both(lanes, reach) if relation.by_lane else reach

    def read(self, relation: Relation, lanes: Mask, reach: Mask) -> Value:
        """What a relation speaks of. Of a mask that is taken lane by lane, that is the lane's bit."""
        graph, is_vgpr = self.graph, self.written[relation.places[0]]
        where = self._lanes(relation, lanes, reach) if is_vgpr else reach
        value = graph.take(
            [self.state.read(place, where, is_vgpr) for place in relation.places], relation.offset, relation.size
        )
        return graph.bit(graph.bits(value), True) if relation.by_lane and not is_vgpr else value

    def _is_well_formed(self, relation: Relation) -> bool:
        banks = {self.written.get(place) for place in relation.places}
        size, room = relation.size, 4 * len(relation.places)
        is_mask = banks == {False} and size == room == self.graph.wave // 8 and len(set(relation.places)) == room // 4
        if banks not in ({True}, {False}) or not 0 <= relation.offset < relation.offset + size <= room:
            return False
        if relation.kind == "shrinks":
            is_known = not self.walk.is_before or self.loop.conditions.keys() >= set(relation.names)
            return is_mask and is_known and not relation.by_lane
        has_names = len(relation.names) == (relation.kind == "variable")
        return has_names and (is_mask or banks == {True} or not relation.by_lane)

    def _require(self, relation: Relation | None, holds: bool, values: tuple[Value, ...] = ()) -> None:
        if not holds and self.walk.is_before:
            what = "the lanes in a loop" if relation and relation.kind == "shrinks" else "a value that a loop carries"
            raise MismatchError(f"{what} could not be matched between the sides", (self.line, self.loop.line), values)
        if not holds:
            self.loop.broken.append(relation)

    def _condition(self, names: tuple[int, ...], known: dict[int, Mask], first: Mask) -> Mask:
        return reduce(self.graph.both, (known.get(name, NONE) for name in names), first)

    def open(self) -> None:
        walk, state, graph, loop, reach = self.walk, self.state, self.graph, self.loop, self.loop.entry
        invariant = walk.guide.invariant(self)
        if not all(map(self._is_well_formed, invariant.relations)):
            raise walk.mismatch("the invariant of a loop is ill-formed", self.line)
        for relation in invariant.relations:
            value = self.entries[relation] = self.read(relation, loop.first_lanes, reach)
            if relation.kind == "variable":
                self._enter_variable(relation, value)
        walk.equality.pin()
        graph.loop = self.number
        walk.accesses.order.crossed(self._effects(), self.number)
        if not walk.is_before:
            for name in sorted(
                {*invariant.active, *(n for r in invariant.relations if r.kind == "shrinks" for n in r.names)}
            ):
                loop.conditions[name] = graph.truth(graph.variable((self.number, "lanes", name), 0, True, self.number))
            loop.active = self._condition(invariant.active, loop.conditions, loop.first_lanes)
            if invariant.has_lanes:
                self._require(None, graph.within(reach, state.any(loop.first_lanes)))
                walk.facts.assume_any(loop.active, reach)
        self.invariant = invariant
        self._forget(reach)

    def _enter_variable(self, relation: Relation, value: Value) -> None:
        """The first relation of `after` that names a variable says what it is on entry."""
        loop, (name,), varying = self.loop, relation.names, self.written[relation.places[0]] or not value.size
        if not self.walk.is_before and name not in loop.variables:
            variable = self.graph.variable((self.number, name), value.size, varying, self.number)
            loop.variables[name], loop.firsts[name] = (variable, relation.by_lane), value
        (variable, by_lane), first = loop.variables.get(name, (value, None)), loop.firsts.get(name, value)
        if variable.size != value.size:
            raise self.walk.mismatch("the invariant of a loop is ill-formed", self.line)
        is_alike = (variable.varying, by_lane) == (varying, relation.by_lane)
        lanes = self._lanes(relation, loop.first_lanes, loop.entry)
        self._require(relation, is_alike and self.walk.equality.equal(value, first, lanes, loop.entry), (value, first))

    def _effects(self) -> list[Instruction]:
        return [x for x in self.instructions if self.walk.is_effect(x)]

    def _forget(self, reach: Mask) -> None:
        state, graph, loop = self.state, self.graph, self.loop
        inside = graph.both(loop.active, reach)
        for place, is_vgpr in self.written.items():
            state.write(place, self._unknown.setdefault(place, graph.garbage(4, is_vgpr)), reach)
        for place in self._unwritten:
            state.write(place, graph.undefined(4), inside)
        for vgpr in (x.operands[0].temp for x in self.instructions if x.opcode == "p_spill"):
            state.holds_only_slots(vgpr)
        for relation in self.entries:
            is_vgpr = self.written[relation.places[0]]
            value = self.entries[relation] = graph.resolved(self.entries[relation], pins=True)
            value = loop.variables[relation.names[0]][0] if relation.kind == "variable" else value
            if relation.kind == "shrinks":
                value = graph.mask(self._condition(relation.names, loop.conditions, graph.bits(value)))
            elif not value.size:
                value = graph.mask(graph.choose(loop.active, graph.truth(value), self._rest(relation)))
            state.write_bytes(
                relation.places, relation.offset, value, inside if is_vgpr and relation.by_lane else reach, is_vgpr
            )
        state.enter(reach)

    def _rest(self, relation: Relation) -> Mask:
        return self.graph.bits(self.graph.join([self._unknown[place] for place in relation.places]))

    def close(self) -> None:
        """The walk stands at the header, with the waves that go round again."""
        walk, graph, loop, back = self.walk, self.graph, self.loop, self.state.reach
        if not walk.is_before:
            self._find_next(back)
        elif back != loop.back:
            raise MismatchError("the sides were not shown to repeat a loop equally often", (self.line, loop.line))
        for relation, entry in self.entries.items() if back != NONE else ():
            value = self.backs[relation] = self.read(relation, loop.next_active, back)
            if relation.kind == "variable":
                entry = loop.nexts.setdefault(relation.names[0], value)
            elif relation.kind == "shrinks":
                entry = graph.mask(self._condition(relation.names, loop.next_conditions, graph.bits(entry)))
            lanes = self._lanes(relation, loop.next_active, back)
            self._require(relation, walk.equality.equal(value, entry, lanes, back), (value, entry))
        for place in self._unwritten if graph.both(loop.next_active, back) != NONE else ():
            self._require(None, self.state.read(place, graph.both(loop.next_active, back), True) is graph.undefined(4))
        walk.equality.pin()
        walk.guide.closed(self)
        self._leave(back)
        walk.accesses.order.crossed(self._effects(), self.number)
        left_earlier = graph.without(graph.both(loop.first_lanes, loop.entry), loop.active)
        walk.equality.closed_loops[self.number] = graph.either(
            back, NONE if graph.leaving[self.number][0] else left_earlier
        )

    def _find_next(self, back: Mask) -> None:
        state, graph, loop = self.state, self.graph, self.loop
        for relation in (relation for relation in self.entries if relation.kind == "shrinks"):
            lanes = state.read_mask(relation.places, back) if back != NONE else NONE
            for name in relation.names:
                loop.next_conditions[name] = graph.either(loop.next_conditions.get(name, NONE), lanes)
        loop.back, loop.next_active = (
            back,
            self._condition(self.invariant.active, loop.next_conditions, loop.first_lanes),
        )
        has_lanes = not self.invariant.has_lanes or graph.within(back, state.any(loop.next_active))
        self._require(None, has_lanes and graph.within(graph.both(loop.next_active, back), loop.active))
        graph.leaving[self.number] = graph.without(graph.both(loop.active, back), loop.next_active), back

    def _leave(self, back: Mask) -> None:
        """The wave does leave in the end, so the waves that would go round are put with those that do not."""
        state, graph, control = self.state, self.graph, self.walk.control
        out = graph.either(*self.exits.values())
        for place, layer in state.cells.items():
            if layer is not self._outside.get(place) and place not in self.written and not self._may_change(place):
                raise UnsupportedError("a loop that writes more than its instructions show")
        if out == NONE:
            return
        history = dict(self._histories(back))
        final = {place: self._final(place, is_vgpr, out, back, history) for place, is_vgpr in self.written.items()}
        for place, (value, lanes) in final.items():
            state.cells[place] = (lanes, value, self._outside.get(place))
        first = min(self.exits)
        control.reach[first] = graph.either(control.reach[first], back)
        for loop in control.open[:-1]:
            loop.exits |= {first: graph.either(loop.exits[first], back)} if first not in loop.body else {}
        if control.follows_edges:
            self._gather_lanes(graph.either(out, back))

    def _may_change(self, place: Place) -> bool:
        """Temporaries that are read only in the loop, and what nothing had put in a slot or relies on in its VGPR."""
        if place in self.state.slots or (not isinstance(place, int) and place[0].startswith(" slot")):
            return place in self.state.slots or self._outside.get(place) is None
        return (
            not isinstance(place, int)
            and (place[0].startswith(" phi") or place[0][:1] != " ")
            and self._outside.get(place) is None
        )

    def _gather_lanes(self, waves: Mask) -> None:
        """Every lane that came in and was not discarded now waits below."""
        control, flow = self.walk.control, self.flow
        target = flow.only_exit(self.body.start, flow.logical_successors)
        edges = sum(way not in self.body for index in self.body for way in flow.logical_successors[index])
        if target is None and edges:
            raise UnsupportedError("a loop whose lanes leave for different blocks")
        if target is not None and any(flow.nodes[i].logical and not flow.logical_successors[i] for i in self.body):
            raise UnsupportedError("a block in a loop that lanes enter and do not leave")
        if target is not None:
            control.waiting[target] = [*self._waiting_outside.get(target, ()), (self._own_lanes, waves)]

    def _left(self, value: Value) -> Value:
        graph = self.graph
        return (
            graph.left(self.number, graph.resolved(value))
            if graph.leaving[self.number][0] != NONE
            else graph.dead(value.size, self.number)
        )

    def _histories(self, back: Mask) -> Iterator[tuple[int, Mask]]:
        """Of each mask whose bits for idle lanes no iteration changes: the variable for those, and what they are."""
        graph, loop, leaving = self.graph, self.loop, self.graph.leaving[self.number][0]
        for relation in (r for r in self.entries if r.by_lane and not self.written[r.places[0]]):
            rest = self._rest(relation)
            mask = self.state.read_mask(relation.places, back) if back != NONE else rest
            if graph.differing(mask, rest, graph.without(back, loop.active)) == NONE:
                bits = graph.bit(graph.constrained(graph.both(mask, leaving), leaving), True)
                earlier, entry = graph.truth(graph.left(self.number, bits)), graph.truth(self.entries[relation])
                yield graph.nodes[rest][0], graph.choose(loop.first_lanes, earlier, entry)

    def _final(
        self, place: Place, is_vgpr: bool, out: Mask, back: Mask, history: dict[int, Mask]
    ) -> tuple[Value, Mask]:
        """What a place holds below the loop, and in which lanes."""
        state, graph, loop, waves = self.state, self.graph, self.loop, self.graph.either(out, back)
        idle, dead = graph.without(waves, loop.active), graph.dead(4, self.number)
        if is_vgpr and (idle == NONE or state.read(place, idle, True) is self._unknown[place]):
            lanes, last = graph.both(loop.first_lanes, waves), graph.both(loop.active, out)
            earlier = self._left(state.read(place, graph.leaving[self.number][0], True))
            cases = [
                (last, graph.resolved(state.read(place, last, True))),
                (graph.without(graph.both(loop.first_lanes, out), last), earlier),
                (graph.both(lanes, back), dead),
            ]
            return graph.select(cases, True) if lanes != NONE else dead, lanes

        def step(variable: int, yes: Mask, no: Mask) -> Mask:
            return graph.choose(history.get(variable, graph.node(variable, ALL, NONE)), yes, no)

        def below(value: Value) -> Value:
            if value.op == "mask" and value.born >= self.number:
                return graph.mask(graph.both(graph.fold(value.param, step, {}) if history else value.param, out))
            if value.op == "slice" and value.args[0].op == "mask":
                return graph.cut(below(value.args[0]), value.param, value.size)
            return value

        value = graph.resolved(state.read(place, out, is_vgpr))
        if value.op != "select":
            return below(value), waves
        cases = [(graph.both(mask, out), below(x)) for mask, x in zip(value.param, value.args, strict=True)]
        return graph.select([*cases, (back, dead)], value.varying), waves
