"""Branches. Each block is reached by the waves that take an edge to it.

Before exec masks are inserted, a program says only where each lane goes. The walk then keeps the lanes that wait at
each block, makes them its exec, and lets the wave jump ahead when it would leave no lane behind.
"""

import re
from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING

from emu.isa.machine import IllegalError, UnsupportedError
from ir.aco.flow import Flow, is_phi
from ir.aco.interface import is_exec
from ir.aco.program import SCC, Instruction
from verify.kernel.deadline import seconds_left
from verify.kernel.loops import Iteration, Loop
from verify.kernel.masks import ALL, NONE, Mask
from verify.kernel.phis import Phis

if TYPE_CHECKING:
    from verify.kernel.walk import Walk

BRANCHES = ("p_branch", "p_cbranch_z", "p_cbranch_nz")


class Control:
    def __init__(self, walk: "Walk", loops: list[Loop]) -> None:
        self.walk, self.state, self.graph, self.loops = walk, walk.state, walk.graph, loops
        self.flow = flow = Flow(walk.program)
        for line, what in (*flow.irregularities(), *(() if walk.state.allocated else flow.undominated_reads())):
            raise IllegalError(what, line=line)
        self.follows_edges = not walk.has_masks and not all(map(flow.keeps_together, range(len(flow.nodes))))
        self.phis = Phis(walk, flow)
        self.node = 0
        self.reach: defaultdict[int, Mask] = defaultdict(int, {0: ALL})
        self.waiting: dict[int, list[tuple[Mask, Mask]]] = {}
        """For each edge to a block: its lanes, and the waves that they are of."""
        self.open: list[Iteration] = []

    @property
    def loop(self) -> int:
        """The number of the innermost loop that the walk is in, or 0."""
        return self.open[-1].number if self.open else 0

    @property
    def leads_nowhere(self) -> bool:
        """Whether the block that the walk is in has no successor."""
        return not self.flow.linear_successors[self.node]

    def run(self) -> None:
        for index in range(len(self.flow.nodes)):
            self.node = index
            try:
                self.arrive(index)
                if self.state.reach != NONE:
                    self._run_node(index)
                while self.open and self.open[-1].body.stop <= index + 1:
                    self.arrive(self.open[-1].body.start)
                    self.open[-1].close()
                    self.open.pop()
            except UnsupportedError as error:
                raise error.at(line=self.flow.nodes[index].line) from None

    def arrive(self, index: int) -> None:
        state, graph, helpers = self.state, self.graph, self.walk.helpers
        state.enter(reach := self.reach.pop(index, NONE))
        edges = self.waiting.pop(index, ())
        if not (self.follows_edges and index):
            return
        waiting = graph.either(*[graph.both(*edge) for edge in edges])
        behind = graph.without(graph.without(waiting, reach), helpers.ended)
        if behind != NONE and graph.both(behind, helpers.present(behind)) != NONE:
            raise UnsupportedError("lanes that wait for a block to which the wave may not come")
        if reach != NONE and self.flow.nodes[index].logical:
            plain = graph.either(*[lanes for lanes, _ in edges])
            state.set_exec(
                graph.both(waiting if graph.differing(plain, waiting, reach) else plain, helpers.present(reach))
            )

    def _run_node(self, index: int) -> None:
        walk, state, node = self.walk, self.state, self.flow.nodes[index]
        if index in self.flow.loops:
            self.open.append(Iteration(walk, self.flow.loops[index], self.loops))
            self.open[-1].open()
        elif node.logical:
            walk.helpers.drop_dead_quads()
        self.phis.begin(index)
        if walk.is_machine_code:
            # Where a branch over a block is gone, what is learnt later of the rest of its mask must still allow for it.
            state.any(state.exec)
        instructions = [x for x in node.instructions() if not is_phi(x)]
        has_ways = self.flow.linear_successors[index]
        branch = instructions[-1] if has_ways and instructions and instructions[-1].opcode in BRANCHES else None
        lanes = None
        for block in node.blocks:
            if block.mode != walk.machine.mode:
                walk.machine = replace(walk.machine, mode=block.mode)
            seconds_left()
            for instruction in block.instructions:
                if instruction is not branch and not is_phi(instruction) and state.reach != NONE:
                    try:
                        self.phis.before(instruction)
                        walk.step(instruction)
                        if instruction.opcode == "p_logical_end":
                            lanes = self.phis.at_logical_end(index)
                    except UnsupportedError as error:
                        raise error.at(line=instruction.line) from None
        if state.reach != NONE:
            self.phis.before(None)
            self._leave(index, branch, lanes)

    def tested(self, instruction: Instruction) -> Mask:
        """Whether its operand, or else exec, is other than zero."""
        walk, state, graph = self.walk, self.state, self.graph
        if not instruction.operands:
            return state.any(state.exec)
        operand = instruction.operands[0]
        value = graph.resolved(graph.join(walk.own(operand, graph.wave // 8, state.reach)))
        if operand.is_vgpr or value.size > 8 or len(instruction.operands) > 1:
            raise UnsupportedError(f"{instruction.opcode} on anything but one scalar condition")
        if not self._is_lane_mask(instruction):
            return graph.truth(graph.resolved(value, graph.has_undefined(value)))
        if (
            walk.has_masks
            and value.op not in ("mask", "const")
            and graph.wave == 32
            and not any(map(is_exec, instruction.reads()))
        ):
            return graph.truth(value)
        tests_every_bit = walk.has_masks or self.leads_nowhere
        return state.any(graph.bits(value) if tests_every_bit else graph.both(graph.bits(value), state.exec))

    def _is_lane_mask(self, branch: Instruction) -> bool:
        temp = next(branch.reads(), None)
        return not temp or (
            8 * temp.reg_class.size == self.graph.wave and not (temp.register and temp.register.is_special(SCC))
        )

    def taken(self, branch: Instruction) -> Mask:
        if branch.opcode == "p_branch":
            return ALL
        return self.graph.differing(self.tested(branch), int(branch.opcode == "p_cbranch_z"), ALL)

    def adopted(self, condition: Mask, lanes: Mask, name: str | None, varying: bool = True) -> Mask:
        """A condition, as `after` has it if that is the same in these lanes."""
        walk, graph = self.walk, self.graph
        value = graph.bit(condition, varying)
        if not walk.is_before:
            walk.guide.note(name or " discard", [value], 0, None)
            return condition
        other = walk.equality.counterpart(value, lanes, self.state.reach, name or " discard")
        return graph.truth(other or graph.resolved(value, pins=True))

    def _leave(self, index: int, branch: Instruction | None, lanes: Mask | None) -> None:
        walk, state, graph, flow = self.walk, self.state, self.graph, self.flow
        ways, logical, reach = flow.linear_successors[index], flow.logical_successors[index], state.reach
        if not ways:
            walk.helpers.end()
            return
        named = [flow.position.get(label) for label in re.findall(r"BB\d+", " ".join(branch.fields) if branch else "")]
        if len(ways) > 2 or len(logical) > 2 or (named and set(named) != set(ways)):
            raise UnsupportedError("a branch whose targets are not its block's successors")
        # With no targets named, a branch that is taken goes to the later successor.
        jumps_to_first = bool(named) and named[0] != ways[-1]
        is_conditional = branch is not None and branch.opcode != "p_branch"
        parts = self.follows_edges and not flow.keeps_together(index)
        edges = dict.fromkeys(logical, (state.exec if lanes is None else lanes, reach))
        if parts and len(logical) == 2:
            if not (branch and is_conditional and branch.operands and self._is_lane_mask(branch)):
                raise UnsupportedError("a block with two logical successors and no branch on a lane mask")
            on_set = (branch.opcode == "p_cbranch_z") != jumps_to_first
            first = self.adopted(
                graph.differing(walk.mask_in(branch.operands[0]), int(not on_set), ALL), state.lanes, f" lanes {index}"
            )
            edges = {
                logical[0]: (graph.both(state.exec, first), reach),
                logical[1]: (graph.without(state.exec, first), reach),
            }
        elif not walk.is_before:
            self.adopted(state.exec, ALL, f" lanes {index}")
        for way, edge in edges.items() if parts else ():
            self.waiting.setdefault(way, []).append(edge)
        if len(ways) == 1:
            first = ALL
        elif parts and not (branch and is_conditional and len(logical) < 2):
            first = self._leaves_none_behind(index, ways)
        elif branch and is_conditional:
            first = graph.differing(self.taken(branch), int(not jumps_to_first), ALL)
            first = self.adopted(first, reach, f" waves {index}", varying=False)
        else:
            raise UnsupportedError("a block with two successors and no conditional branch")
        waves = dict(zip(ways, (graph.both(reach, first), graph.without(reach, first)), strict=False))
        if flow.keeps_together(index):
            edges = {way: (lanes, waves[way]) for way, (lanes, _) in edges.items()}
            for way, edge in edges.items() if self.follows_edges else ():
                self.waiting.setdefault(way, []).append(edge)
        self.phis.leave(index, edges if lanes is None or not self.phis.are_direct(index) else {}, waves)
        state.enter(reach)
        if parts and len(ways) == 2:
            # A block with no logical edge keeps the exec of the one before it, which lowered boolean phis read.
            state.set_exec(NONE)
        for temp in branch.writes() if branch else ():
            walk.clobber(temp)
        for way, these in waves.items():
            self.reach[way] = graph.either(self.reach[way], these)
            for loop in self.open:
                loop.exits |= {way: graph.either(loop.exits.get(way, NONE), these)} if way not in loop.body else {}

    def _leaves_none_behind(self, index: int, ways: list[int]) -> Mask:
        """Whether the wave takes the first way. It takes the one that leads further if no lane waits in between."""
        flow, graph, state = self.flow, self.graph, self.state
        body = self.open[-1].body if self.open else range(0)

        def distance(way: int) -> float:
            while not flow.nodes[way].logical and len(flow.linear_successors[way]) == 1 and way > index:
                way = flow.linear_successors[way][0]
            return way if way > index else body.stop - 0.5

        near, far = sorted(ways, key=distance)
        skipped = (
            edges
            for way, edges in self.waiting.items()
            if (way if way > index else body.stop - 0.5 if way in body else far + 1e9) < distance(far)
        )
        edges = [edge for edges in skipped for edge in edges]
        waiting, plain = (
            graph.either(*[graph.both(*edge) for edge in edges]),
            graph.either(*[lanes for lanes, _ in edges]),
        )
        lanes = waiting if graph.differing(plain, waiting, state.reach) else plain
        some = state.any(graph.both(lanes, self.walk.helpers.present(state.reach)))
        return some if near == ways[0] else graph.without(ALL, some)
