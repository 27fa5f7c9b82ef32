"""Which lanes of a wave are alive, and which only help with derivatives.

Before exec masks are inserted the walk keeps two masks of its own: `exact`, the lanes that may store and export, and
`present`, those that still run, wherever they wait.
"""

from typing import TYPE_CHECKING

from emu.isa.lift import ENDS
from emu.isa.machine import UnsupportedError
from ir.aco.helper_lanes import starts_in_wqm
from ir.aco.interface import is_exec
from ir.aco.program import Instruction
from ir.isa.opcodes import expand
from verify.kernel.events import Event
from verify.kernel.masks import ALL, NONE, Mask
from verify.kernel.ordering import Position

if TYPE_CHECKING:
    from verify.kernel.walk import Walk

DISCARDS = ("p_discard_if", "p_demote_to_helper")
LANE_CHANGES = frozenset((*DISCARDS, *expand("p_{end_wqm,is_helper,exit_early_if,exit_early_if_not}")))


class Helpers:
    def __init__(self, walk: "Walk") -> None:
        self.walk, self.state, self.graph = walk, walk.state, walk.graph
        self.exact_places, self.present_places = walk.state.mask_places("exact"), walk.state.mask_places("present")
        self.in_wqm = self.may_drop_quads = False
        self.launched = ALL
        """The lanes with which the wave starts."""
        self.survivors = NONE
        """The lanes that are alive when their wave ends."""
        self.ended = NONE
        """The waves that have."""

    def start(self) -> None:
        walk, state = self.walk, self.state
        self.launched = state.exec
        self.in_wqm = not walk.has_masks and starts_in_wqm(walk.program, walk.interface.peer)
        state.write_mask(self.exact_places, ALL if walk.has_masks else state.exec, ALL)
        if self.in_wqm:
            state.set_exec(walk.facts.whole_quads(state.exec))
        state.write_mask(self.present_places, ALL if walk.has_masks else state.exec, ALL)

    def exact(self) -> Mask:
        return self.state.read_mask(self.exact_places, self.state.reach) if self.in_wqm else ALL

    def present(self, reach: Mask) -> Mask:
        return self.state.read_mask(self.present_places, reach)

    def _keep(self, lanes: Mask) -> None:
        state, graph = self.state, self.graph
        state.write_mask(self.present_places, graph.both(self.present(state.reach), lanes), state.reach)
        state.set_exec(graph.both(state.exec, lanes))

    def _end_unless(self, goes_on: Mask) -> None:
        state = self.state
        self.ended = self.graph.either(self.ended, self.graph.without(state.reach, goes_on))
        state.enter(self.graph.both(state.reach, goes_on))

    def end(self) -> None:
        self.survivors = self.graph.either(self.survivors, self.graph.both(self.state.lanes, self.exact()))
        self._end_unless(NONE)

    def drop_dead_quads(self) -> None:
        """A quad with no live lane need not run on. ACO picks the place where it stops."""
        walk, state = self.walk, self.state
        if self.may_drop_quads and self.in_wqm and state.reach != NONE:
            quads = walk.facts.whole_quads(self.exact())
            if walk.guide.drops_quads(walk.control.node, state.exec, self.graph.both(state.exec, quads)):
                self._keep(quads)

    def run(self, instruction: Instruction) -> None:
        walk, state, graph, name = self.walk, self.state, self.graph, instruction.opcode
        # ACO gives p_is_helper exec as an operand, only so that it is not moved.
        operands = [x for x in instruction.operands if not (name == "p_is_helper" and x.temp and is_exec(x.temp))]
        if name in ENDS:
            self.end()
        elif name.startswith("p_exit_early"):
            self._exit(instruction)
        elif (walk.has_masks and name not in DISCARDS) or len(operands) != (name in DISCARDS):
            raise UnsupportedError(f"{name} in a program that keeps its own exec")
        elif name == "p_is_helper":
            helpers = graph.mask(graph.without(state.exec, self.exact()))
            walk.define(instruction, instruction.definitions[0].temp, [helpers], 0, state.reach)
        elif name == "p_end_wqm":
            if walk.control.loop or not graph.within(graph.without(ALL, self.ended), state.reach):
                raise UnsupportedError("p_end_wqm in a branch or a loop")
            self._keep(self.exact())
            self.in_wqm = self.may_drop_quads = False
        else:
            self._discard(instruction)

    def _exit(self, instruction: Instruction) -> None:
        walk, state, graph = self.walk, self.state, self.graph
        goes_on = walk.control.tested(instruction)
        kept = graph.without(graph.both(state.lanes, self.launched), goes_on) if walk.interface.exits_export else NONE
        if kept != NONE:
            walk.show("exit", Event(instruction, walk.control.loop, Position(), kept, (), kept, state.reach))
        self._end_unless(goes_on)

    def _discard(self, instruction: Instruction) -> None:
        walk, state, graph = self.walk, self.state, self.graph
        lanes = walk.control.adopted(walk.mask_in(instruction.operands[0]), state.lanes, None)
        kept = graph.without(ALL, graph.both(state.exec, lanes))
        exact = graph.both(state.read_mask(self.exact_places, state.reach), kept)
        state.write_mask(self.exact_places, exact, state.reach)
        if self.in_wqm and instruction.opcode == "p_demote_to_helper":
            self.may_drop_quads = True
        else:
            self._keep(kept)
        if not walk.has_masks:
            self._end_unless(state.any(exact))
        self.drop_dead_quads()
