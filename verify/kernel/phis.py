"""Phis are copies at the ends of their block's predecessors, as they are once SSA is eliminated."""

from collections.abc import Sequence
from itertools import takewhile
from typing import TYPE_CHECKING

from emu.isa.machine import UnsupportedError
from ir.aco.flow import Flow, is_phi
from ir.aco.interface import is_exec
from ir.aco.program import Instruction, Temp, Undef
from verify.kernel.masks import ALL, NONE, Mask
from verify.kernel.state import offset_of
from verify.kernel.values import Value

if TYPE_CHECKING:
    from verify.kernel.walk import Walk


class Phis:
    def __init__(self, walk: "Walk", flow: Flow) -> None:
        self.walk, self.state, self.graph, self.flow = walk, walk.state, walk.graph, flow
        self.of = [list(takewhile(is_phi, node.instructions())) for node in flow.nodes]
        self._written: dict[int, Mask] = {}
        """For each phi, the lanes that have brought it a value."""
        self._pending: list[tuple[Instruction, Mask | None]] = []

    def home(self, phi: Instruction) -> Temp:
        """What its predecessors write. Until it has a register, a scalar may still be read on the way to its block."""
        temp = phi.definitions[0].temp
        if self.state.allocated or temp.reg_class.is_vgpr or not temp.name:
            return temp
        return Temp(f" phi {temp.name}", temp.reg_class)

    def are_direct(self, node: int) -> bool:
        return self.state.allocated and len(self.flow.logical_successors[node]) == 1

    def at_logical_end(self, node: int) -> Mask:
        """Returns the lanes that go on along a logical edge."""
        state, lanes = self.state, self.state.exec
        if self.are_direct(node):
            self._copy(node, self.flow.logical_successors[node][0], False, lanes, state.reach)
        return lanes

    def leave(self, node: int, logical: dict[int, tuple[Mask, Mask]], linear: dict[int, Mask]) -> None:
        has_masks = self.walk.has_masks
        if has_masks and len(logical) > 1 and not self.flow.keeps_together(node) and not self.state.allocated:
            for target in (way for way in logical if way <= node and self.of[way]):
                raise UnsupportedError(
                    f"a branch to the phis of {self.flow.nodes[target].label} that not all lanes take"
                )
        for target, (lanes, waves) in logical.items():
            self._copy(node, target, False, lanes, waves)
        for target, waves in linear.items():
            self._copy(node, target, True, self.state.exec, waves)

    def _copy(self, source: int, target: int, linear: bool, lanes: Mask, waves: Mask) -> None:
        walk, state, graph, node = self.walk, self.state, self.graph, self.flow.nodes[target]
        phis = [phi for phi in self.of[target] if (phi.opcode == "p_linear_phi") == linear]
        if not phis or waves == NONE:
            return
        reach, lanes, moved = state.reach, graph.both(lanes, waves), []
        state.enter(waves)
        for phi in phis:
            operand, temp = phi.operands[(node.linear if linear else node.logical).index(source)], self.home(phi)
            is_boolean, reg_class = phi.opcode == "p_boolean_phi", temp.reg_class
            own = lanes if is_boolean or (reg_class.is_vgpr and not reg_class.linear) else waves
            if isinstance(operand.source, Undef):
                if target <= source and not state.allocated and not is_boolean:
                    moved.append((phi, temp, *walk.copies.read(operand, temp, reg_class.size, own), own))
                continue
            self._written[id(phi)] = graph.either(self._written.get(id(phi), NONE), own)
            if walk.span == "asm" and operand.temp and operand.temp.register == temp.register:
                continue
            if is_boolean:
                merged = graph.choose(lanes, walk.mask_in(operand), state.read_mask(state.places(temp), waves))
                moved.append((phi, temp, [graph.mask(merged)], {}, waves))
            elif operand.is_vgpr and not reg_class.is_vgpr and not state.allocated:
                uniform = Instruction("p_as_uniform", phi.definitions, (operand,), line=phi.line)
                moved.append((phi, temp, walk.copies.first_lane(uniform, temp), {}, own))
            else:
                parts, slots = walk.copies.read(operand, temp, reg_class.size, own)
                moved.append((phi, temp, walk.copies.fitted(parts, 0, temp), slots, own))
        for phi, temp, parts, slots, own in moved:
            walk.copies.write(
                phi, Temp(None, temp.reg_class, temp.register) if state.allocated else temp, parts, slots, own
            )
        state.enter(reach)

    def begin(self, node: int) -> None:
        """Scalars are read at once. VGPRs wait until exec has the lanes of the block."""
        state, flow = self.state, self.flow
        self._pending = []
        sources = (*flow.nodes[node].linear, *flow.nodes[node].logical)
        spans_iterations = node in flow.loops or any(flow.loops_left(source, node) for source in sources)
        for phi in self.of[node]:
            written, temp = None if spans_iterations else self._written.get(id(phi), NONE), phi.definitions[0].temp
            if temp.reg_class.is_vgpr and not temp.reg_class.linear:
                self._pending.append((phi, written))
            else:
                self._join(phi, written, state.reach)
            if is_exec(temp):
                state.enter(state.reach)

    def before(self, instruction: Instruction | None) -> None:
        if not self._pending:
            return
        temps: Sequence[Temp] = [*instruction.reads(), *instruction.writes()] if instruction else ()
        if not instruction or instruction.opcode == "p_logical_start" or any(t.reg_class.is_vgpr for t in temps):
            for phi, written in self._pending:
                self._join(phi, written, self.state.lanes)
            self._pending = []

    def _join(self, phi: Instruction, written: Mask | None, lanes: Mask) -> None:
        """Make one value of what the predecessors left. In `before` it is undefined where they left nothing."""
        walk, state, graph, temp = self.walk, self.state, self.graph, phi.definitions[0].temp
        home, is_vgpr, size = self.home(phi), temp.reg_class.is_vgpr, temp.reg_class.size
        if temp.reg_class.linear or lanes == NONE:
            return
        if walk.span == "asm":
            # Beside machine code, a phi is no more than its copies, which leave the other lanes undefined.
            walk.defined_in[temp.name or ""] = (
                graph.either(lanes, written or NONE) if is_vgpr else ALL,
                walk.control.loop,
                graph.loop,
            )
            return
        if phi.opcode == "p_boolean_phi":
            mask = graph.mask(state.read_mask(state.places(home), lanes))
            known = state.lanes if written is None else graph.both(written, lanes)
            parts = [self._as_mask(mask, known, temp)] if walk.is_before else [mask]
        else:
            known = graph.both(lanes, written) if written is not None and walk.is_before else lanes
            dwords = [state.read(place, known, is_vgpr) for place in state.places(home)]
            rests = [(graph.without(lanes, known), state.unknown(4, is_vgpr, graph.new_name())) for _ in dwords]
            dwords = [graph.select([(known, value), rest], is_vgpr) for value, rest in zip(dwords, rests, strict=True)]
            step = 8 if size == 8 and not is_vgpr and graph.join(dwords).op == "mask" else 4
            parts = [graph.take(dwords, offset_of(temp) + at, min(step, size - at)) for at in range(0, size, step)]
            for index, part in enumerate(parts) if walk.is_before else ():
                parts[index] = walk.equality.counterpart(part, lanes, state.reach, temp.name, step * index) or part
        walk.define(phi, temp, parts, offset_of(temp), lanes)

    def _as_mask(self, mask: Value, known: Mask, temp: Temp) -> Value:
        """The bits of lanes that brought nothing may be those that `after` has."""
        walk, graph = self.walk, self.graph
        for other in walk.guide.counterparts(mask, known, temp.name, 0):
            is_possible = not (other.is_open or other.varying) and other.size == mask.size and other.born <= graph.loop
            old, new = (graph.bit(graph.bits(x), True) for x in (mask, other if is_possible else mask))
            if is_possible and walk.equality.equal(old, new, known, self.state.reach):
                return other
        return mask
