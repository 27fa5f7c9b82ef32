"""Which way the wave and its lanes went, as variables that both sides share.

Branch conditions are outputs, so both sides go the same way, and no proof depends on them: every path counts as
possible. In a loop the variables describe any one iteration, and below it the last.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from functools import reduce

from emu.terms.bits import all_of, any_of, lane_bit
from emu.terms.term import TRUE, Term, make, postorder, variable
from ir.aco.flow import Flow

LEFT = "left"
"""The primitive for a lane's value as it was when that lane left a loop. Proofs know nothing of it."""


class Paths:
    def __init__(self, flow: Flow, wave: int) -> None:
        self.flow, self.wave = flow, wave
        self.definitions: dict[Term, Term] = {}
        """What some of the variables stand for. As variables they keep terms shallow."""
        self.rejoined: dict[Term, Term] = {}
        """Another definition of exec where all lanes have met again: what it was before they parted."""
        self.emptied: set[Term] = set()
        """Execs that are empty on some path. To assume that they are not would rule that path out."""
        self.choosing_lanes: set[Term] = set()
        """The masks that say which lanes go which way."""
        self.usual: dict[Term, int] = {}
        """Values under which no lane is left behind: the wave runs both sides of an if, and all lanes leave a loop."""
        self.ties: dict[Term, Term] = {}
        """The condition in `after` behind each way taken. Proofs do without."""
        self.first_sites: list[int] = []
        """Where each node starts, on the side that is being walked."""
        self._reached: dict[int, Term] = {}
        self._exec = {0: variable("exec", wave, False)}
        self._final_exec: dict[int, Term] = {}
        self._enclosing: defaultdict[Term, int] = defaultdict(int)
        self._loops: dict[Term, int] = {}

    def variable(self, name: str, width: int, varying: bool, node: int) -> Term:
        """A value that may be another in each iteration of the loops around a node."""
        term = variable(name, width, varying)
        self._loops[term] = sum(1 << header for header, body in self.flow.loops.items() if node in body)
        return term

    def _own(self, stem: str, node: int, width: int) -> Term:
        return self.variable(f"{stem}.{self.flow.nodes[node].label}", width, False, node)

    def _defined(self, stem: str, node: int, definition: Term) -> Term:
        term = self._own(stem, node, definition.width)
        self.definitions[term] = definition
        return term

    def reached(self, node: int) -> Term:
        """Whether the wave runs a node. Nodes must be asked about in order."""
        if node not in self._reached:
            flow = self.flow
            nearest = (flow.linear_dominators[node] & ~(1 << node)).bit_length() - 1
            if nearest < 0:
                found = TRUE
            elif (header := self._loop_ending_in(node)) is not None:
                found = self.reached(header)
            elif all(nearest < way <= node for i in range(nearest, node) for way in flow.linear_successors[i]):
                found = self.reached(nearest)
            else:
                edges = (self.taken(source, node) for source in flow.nodes[node].linear if source < node)
                found = self._defined("runs", node, any_of(edges))
            self._reached[node] = found
        return self._reached[node]

    def _loop_ending_in(self, node: int) -> int | None:
        """The loop that is the only way to a node, and has no other end. It is taken to terminate."""
        flow, ways = self.flow, self.flow.linear_successors
        entries = [source for source in flow.nodes[node].linear if source < node]
        for header in flow.loops_left(entries[0], node) if entries else ():
            body = flow.loops[header]
            if all(source in body for source in entries) and all(ways[index] for index in body):
                return header if flow.only_exit(header, ways) == node else None
        return None

    def _way(self, stem: str, source: int, target: int, ways: list[int], width: int) -> list[Term]:
        """Conditions that hold together for exactly one of the ways out of a node."""
        picks = [self._own(f"{stem}.{self.flow.nodes[way].label}.from", source, width) for way in ways[:-1]]
        position = ways.index(target)
        self.choosing_lanes.update(picks if width > 1 else ())
        return [*(~pick for pick in picks[:position]), *picks[position : position + 1]]

    def taken(self, source: int, target: int) -> Term:
        """Whether the wave goes along an edge."""
        ways = self.flow.linear_successors[source]
        way = self._way("to", source, target, ways, 1)
        if target == ways[0] and [bool(self.flow.nodes[i].logical) for i in ways] == [True, False]:
            self.usual[way[0]] = 1
        return all_of([self.reached(source), *way])

    def leaving(self, source: int, target: int) -> Term:
        """The lanes that go along a logical edge, if the wave runs its source."""
        if not self.flow.is_divergent(source):
            return self._final_exec[source]
        way = self._way("lanes", source, target, self.flow.logical_successors[source], self.wave)
        return reduce(Term.__and__, way, self._final_exec[source])

    def came_by(self, source: int, target: int) -> Term:
        """Whether lanes can have gone along a logical edge."""
        return self.taken(source, target) if self.flow.keeps_together(source) else self.reached(source)

    def arriving(self, source: int, target: int) -> Term:
        """The mask of the lanes that go along a logical edge."""
        return self.leaving(source, target) & self.came_by(source, target).resize(self.wave, signed=True)

    def arrives(self, source: int, target: int) -> Term:
        """The same, lane by lane."""
        return lane_bit(self.leaving(source, target)) & self.came_by(source, target)

    def exec(self, node: int) -> Term:
        """The lanes that are active as a node's logical code starts."""
        if node not in self._exec:
            mask = self._exec[node] = self._find_exec(node)
            if self.has_own_exec(node) and (earlier := self._exec_before_parting(node)) is not None:
                self.rejoined[mask] = self.rejoined.get(earlier, earlier)
        return self._exec[node]

    def _find_exec(self, node: int) -> Term:
        flow = self.flow
        sources = [source for source in flow.nodes[node].logical if source < node]
        if not sources:
            return self._exec_between_branches(node)
        left = {tuple(flow.loops_left(source, node)) for source in sources}
        if node in flow.loops or any(left):
            header = left.pop()[0] if len(left) == 1 and any(left) else node
            entries = [source for source in flow.nodes[header].logical if source < header and header in flow.loops]
            if entries and header != node and self._all_leave_for(header, node):
                return self._defined("exec", node, self.leaving(entries[0], header))
            # These are some of the lanes that entered the loop.
            some = self._own("lanes", node, self.wave)
            if node in flow.loops:
                self.choosing_lanes.add(some)
            else:
                self.usual[some] = (1 << self.wave) - 1
            return self._defined("exec", node, self._final_exec[entries[0]] & some if entries else some)
        if self._may_come_empty(node):
            self.emptied.add(self._own("exec", node, self.wave))
        if not self.is_uniform_join(node) or self._may_come_empty(node):
            return self._defined("exec", node, reduce(Term.__or__, (self.arriving(s, node) for s in sources)))
        only = self.leaving(sources[0], node)
        return only if only is self._final_exec[sources[0]] else self._defined("exec", node, only)

    def _may_come_empty(self, node: int) -> bool:
        """Below a uniform if, one side of which ends in a break or continue that other lanes are not there for."""
        flow, here = self.flow, self.flow.nodes[node]
        top = (flow.linear_dominators[node] & ~(1 << node)).bit_length() - 1
        return len(here.logical) < len(here.linear) and flow.keeps_together(top)

    def _exec_before_parting(self, node: int) -> Term | None:
        """That of the nearest node above, in no other loop, whose lanes all come here and are all that do."""
        flow, ways = self.flow, self.flow.logical_successors
        top = (flow.logical_dominators[node] & ~(1 << node)).bit_length() - 1
        if top >= 0 and (left := flow.loops_left(top, node)):
            top = min(flow.nodes[left[0]].logical, default=-1)
        if top < 0 or top not in self._final_exec or node in flow.loops or flow.loops_left(top, node):
            return None
        between = [index for index in range(top + 1, node) if flow.nodes[index].logical]
        is_closed = all(ways[i] and all(top < way <= node for way in ways[i]) for i in (top, *between))
        is_kept = all(self._final_exec.get(index) is self.exec(index) for index in between)
        return self._final_exec[top] if is_closed and is_kept and not flow.loops_left(node, top) else None

    def _all_leave_for(self, header: int, target: int) -> bool:
        """Whether no lane is lost in a loop: none is discarded, and all its ways out lead to one node."""
        flow, body = self.flow, self.flow.loops[header]
        logical = [node for node in body if flow.nodes[node].logical]
        ways = flow.logical_successors
        has_one_exit = all(ways[node] for node in logical) and flow.only_exit(header, ways) == target
        return has_one_exit and all(self._final_exec.get(node) is self.exec(node) for node in logical)

    def has_own_exec(self, node: int) -> bool:
        """If not, it has that of the nodes above."""
        return self.exec(node) is self._own("exec", node, self.wave)

    def is_uniform_join(self, node: int) -> bool:
        """Whether the same lanes arrive whichever edge is taken."""
        return len({self.leaving(source, node) for source in self.flow.nodes[node].logical if source < node}) == 1

    def _exec_between_branches(self, node: int) -> Term:
        """Above an else, exec still has the lanes of the then, or none if that was skipped. Boolean phis read it."""
        nodes, ways = self.flow.nodes, self.flow.linear_successors
        if len(nodes[node].linear) == 2 and max(nodes[node].linear) < node:
            then, skip = nodes[node].linear
            is_skip = not nodes[skip].logical and [*map(self.flow.is_divergent, nodes[skip].linear)] == [True]
            if is_skip and nodes[then].logical and ways[then] == [node]:
                ran = self.reached(then).resize(self.wave, signed=True)
                return self._defined("exec", node, self._final_exec[then] & ran)
        return self._own("exec", node, self.wave)

    def ends_with(self, node: int, mask: Term) -> None:
        """Say which lanes a node hands on. The side that is walked first decides; the other's must be proved equal."""
        self.shrank_from(node, self._final_exec.setdefault(node, mask))

    def shrank_from(self, node: int, mask: Term) -> None:
        self._enclosing[lane_bit(mask)] |= 1 << node

    def encloses(self, lanes: Term, node: int, at_end: bool) -> bool:
        """Whether a condition holds in every lane that reaches the start or end of a node's logical code."""
        above = self.flow.logical_dominators[node] & ~(0 if at_end else 1 << node)
        return bool(self._enclosing.get(lanes, 0) & above)

    def _loops_of(self, value: Term) -> int:
        for term in postorder([value], self._loops.__contains__):
            if term not in self._loops:
                args = term.args[:1] if term.op == "assume" else term.args
                self._loops[term] = reduce(int.__or__, (self._loops[arg] for arg in args), 0)
        return self._loops[value]

    def varies_with(self, term: Term, others: Iterable[Term], own_loops_too: bool) -> None:
        """Say what a variable is a function of."""
        if self.flow.loops:
            self._loops[term] = reduce(int.__or__, map(self._loops_of, others), self._loops[term] * own_loops_too)

    def is_known_at(self, site: int, value: Term) -> bool:
        """A choice that is made once above a loop cannot follow a value that changes in it."""
        node = bisect_right(self.first_sites, site) - 1
        below = (header for header in self.flow.loops if header > node)
        return not any(self._loops_of(value) >> header & 1 for header in below)

    def tie(self, node: int, goes_first_way: Term) -> None:
        """Say which way a node's branch really sends the wave or, given a mask, the lanes."""
        is_mask = goes_first_way.width > 1
        ways = (self.flow.logical_successors if is_mask else self.flow.linear_successors)[node]
        (pick,) = self._way("lanes" if is_mask else "to", node, ways[0], ways, goes_first_way.width)
        self.ties.setdefault(pick, goes_first_way)

    def after_loop(self, value: Term, header: int) -> Term:
        """Lanes may leave a loop in different iterations, so only a value that is the same in all is still known."""
        if not (self._loops_of(value) >> header & 1 and self.flow.is_left_lane_by_lane(header)):
            return value
        left = make(LEFT, value.width, (value,), (header,), value.varying)
        self._loops[left] = self._loops[value] & ~(1 << header)
        return left

    def survivors(self, node: int, number: int) -> Term:
        """The lanes that stay active after a discard. Its condition is an output, so both sides have the same."""
        mask = self._own(f"lanes.kept{number}", node, self.wave)
        self.usual[mask] = (1 << self.wave) - 1
        return mask
