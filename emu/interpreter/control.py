"""Branches and phis.

Before exec masks are inserted, a program says only where each lane goes. The interpreter then keeps the lanes that
wait at each block, makes them the exec of that block, and takes the wave the way that the inserted masks would.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np

from emu.interpreter.lanes import uniform
from emu.interpreter.loose import apply
from emu.interpreter.state import State
from emu.interpreter.words import Word, dwords, everywhere, joined, lanes_of, merge, splice, whole_quads
from emu.isa.machine import IllegalError, UnsupportedError
from emu.kernels.arrays import Array
from ir.aco.flow import Flow, is_phi
from ir.aco.program import SCC, Instruction, Operand, Program, Temp, Undef

BRANCHES = ("p_branch", "p_cbranch_z", "p_cbranch_nz")


@dataclass(slots=True)
class Paths:
    """What a run must remember of where lanes are going."""

    waiting: dict[int, Array] = field(default_factory=dict)
    """The lanes that have taken a logical edge to each node, which the wave has yet to enter."""
    staged: dict[Temp, list[Word]] = field(default_factory=dict)
    """What they brought for each phi there."""
    leaving: Array | None = None
    """The exec at the latest `p_logical_end`."""


class Control:
    def __init__(self, program: Program, flow: Flow, allocated: bool, encoded: Mapping[int, Instruction]) -> None:
        self.program, self.flow, self.allocated = program, flow, allocated
        written = (temp for instruction in program.instructions() for temp in instruction.writes())
        is_machine_code = program.language == "machine code"
        self.has_masks = is_machine_code or any(temp.register and temp.register.is_exec for temp in written)
        self.follows_edges = not self.has_masks and not all(map(flow.keeps_together, range(len(flow.nodes))))
        self.phis = [list(takewhile(is_phi, node.instructions())) for node in flow.nodes]
        self.branches = [
            next((encoded.get(id(x), x) for x in node.instructions() if x.opcode in BRANCHES), None)
            for node in flow.nodes
        ]
        for line, what in (*(() if is_machine_code else flow.irregularities()), *self._problems()):
            raise IllegalError(what, line=line)

    def _targets(self, node: int) -> list[int | None]:
        branch = self.branches[node]
        return [
            self.flow.position.get(label) for label in re.findall(r"BB\d+", " ".join(branch.fields) if branch else "")
        ]

    def _problems(self) -> Iterator[tuple[int, str]]:
        for node, (ways, branch) in enumerate(zip(self.flow.linear_successors, self.branches, strict=True)):
            line, named = branch.line if branch else self.flow.nodes[node].line, self._targets(node)
            if len(ways) > 2 or (ways and named and set(named) != set(ways)):
                yield line, "a branch to other blocks than its successors"
            elif len(ways) == 2 and not self._is_conditional(node) and self.has_masks:
                yield line, "a block with two successors and no conditional branch"
            elif self.follows_edges and len(self.flow.logical_successors[node]) > 1 and not self._is_conditional(node):
                yield line, "a block with two logical successors and no conditional branch"

    def _is_conditional(self, node: int) -> bool:
        return (branch := self.branches[node]) is not None and branch.opcode != "p_branch"

    def _is_boolean(self, phi: Instruction) -> bool:
        reg_class = phi.definitions[0].temp.reg_class
        is_mask = not reg_class.is_vgpr and 8 * reg_class.size == self.program.wave
        is_old = phi.opcode == "p_phi" and self.program.dialect.implies_flags and not self.has_masks
        return is_mask and (phi.opcode == "p_boolean_phi" or is_old)

    def _is_direct(self, phi: Instruction, source: int) -> bool:
        """Whether its register is written at the end of a predecessor, as it is once SSA is eliminated."""
        return self.allocated and len(self.flow.logical_successors[source]) == 1 and not self._is_boolean(phi)

    def enter(self, state: State, paths: Paths, node: int) -> None:
        nothing = np.zeros_like(state.exec)
        arrived = paths.waiting.get(node, nothing)
        paths.waiting[node] = arrived * ~state.running
        if self.follows_edges and self.flow.nodes[node].logical:
            state.set_exec(arrived & whole_quads(state.exact) if state.in_wqm else arrived)
        for phi in self.phis[node]:
            temp = phi.definitions[0].temp
            if temp not in paths.staged:
                continue
            words = paths.staged[temp]
            state.define(temp, words, lanes_of(arrived) if temp.reg_class.is_vgpr else None)
            if not temp.reg_class.is_vgpr:
                paths.staged[temp] = [
                    merge(state.running, *x) for x in zip(self._blank(state, temp), words, strict=True)
                ]

    @staticmethod
    def _blank(state: State, temp: Temp) -> list[Word]:
        count = -(-temp.reg_class.size // 4)
        return [state.undefined(temp.name or "", index, temp.reg_class.is_vgpr) for index in range(count)]

    def _copies(self, state: State, source: int, target: int, linear: bool) -> list[tuple[Instruction, list[Word]]]:
        node, copies = self.flow.nodes[target], []
        for phi in self.phis[target]:
            if (phi.opcode == "p_linear_phi") == linear:
                temp, operand = (
                    phi.definitions[0].temp,
                    phi.operands[(node.linear if linear else node.logical).index(source)],
                )
                if not isinstance(operand.source, Undef):
                    words = state.operand(operand, temp.reg_class.size)
                    # Phi lowering puts a `p_as_uniform` on a VGPR that goes to a scalar phi.
                    is_narrowed = operand.is_vgpr and not temp.reg_class.is_vgpr
                    copies.append((phi, [uniform(state, word) for word in words] if is_narrowed else words))
                elif temp.reg_class.is_vgpr or linear:
                    keeps = self.allocated and not state.hardware.tracks_undefined
                    copies += (
                        [] if keeps or (temp.register and temp.register.is_exec) else [(phi, self._blank(state, temp))]
                    )
        return copies

    def take_logical_edge(self, state: State, paths: Paths, source: int, target: int, mask: Array) -> None:
        """The lanes of the mask go from one node to another, in the running waves."""
        mask = mask * state.running
        paths.waiting[target] = paths.waiting.get(target, 0) | mask
        lanes = lanes_of(mask) if self.phis[target] else mask
        for phi, words in self._copies(state, source, target, linear=False):
            temp = phi.definitions[0].temp
            is_vgpr = temp.reg_class.is_vgpr
            if self._is_direct(phi, source) and temp not in paths.staged:
                state.define(temp, words, lanes if is_vgpr else None)
                continue
            old = paths.staged.get(temp) or (
                self._blank(state, temp) if not self.allocated else self._held(state, temp)
            )
            if self._is_boolean(phi) and (phi.opcode != "p_phi" or self._lanes_part(target)):
                paths.staged[temp] = dwords(splice(mask, joined(words), joined(old)))
            else:
                paths.staged[temp] = [
                    merge(lanes if is_vgpr else state.running, *x) for x in zip(words, old, strict=False)
                ]

    @staticmethod
    def _held(state: State, temp: Temp) -> list[Word]:
        return state.operand(Operand(temp))

    def _lanes_part(self, node: int) -> bool:
        """Whether lanes can reach a node by different edges."""
        return self.flow.nodes[node].linear != self.flow.nodes[node].logical

    def leave_logically(self, state: State, paths: Paths, node: int) -> None:
        """At `p_logical_end`, if all lanes go one way."""
        paths.leaving = state.exec
        if len(ways := self.flow.logical_successors[node]) == 1:
            self.take_logical_edge(state, paths, node, ways[0], state.exec)

    def leave(self, state: State, paths: Paths, node: int) -> list[tuple[int, Array]]:
        """Each successor, with the waves that go there."""
        flow, running, branch = self.flow, state.running, self.branches[node]
        ways, logical = flow.linear_successors[node], flow.logical_successors[node]
        if len(logical) == 2 and not (flow.keeps_together(node) or self.follows_edges):
            for way in logical:
                # If there is no else, all lanes bring their value to the merge. Those of the then bring another later.
                lanes = paths.leaving if len(flow.nodes[way].logical) > 1 else None
                self.take_logical_edge(state, paths, node, way, state.exec if lanes is None else lanes)
        elif len(logical) == 2 and not flow.keeps_together(node):
            first = self._lanes_to_first(state, node)
            self.take_logical_edge(state, paths, node, logical[0], state.exec & first)
            self.take_logical_edge(state, paths, node, logical[1], state.exec & ~first)
        chosen = [(way, running) for way in ways]
        if len(ways) == 2:
            is_free = self.follows_edges and not flow.keeps_together(node) and not self._tests_scc(node)
            first = self._as_masks_would(paths, node, running) if is_free else self._goes_first(state, node)
            chosen = [(ways[0], running & first), (ways[1], running & ~first)]
            if is_free:
                # A block with no logical edge keeps the exec of the one before it, which lowered boolean phis read.
                state.set_exec(np.zeros_like(state.exec))
        chosen = [(way, waves) for way, waves in chosen if waves.any()]
        for way, waves in chosen:
            if len(chosen) > 1:
                state.set_running(waves)
            if len(logical) == 2 and flow.keeps_together(node):
                self.take_logical_edge(state, paths, node, way, state.exec)
            for phi, words in self._copies(state, node, way, linear=True):
                state.define(phi.definitions[0].temp, words, None)
            # A long jump uses these registers, after the copies for phis have read them.
            for temp in branch.writes() if branch else ():
                state.clobber(temp)
        return chosen

    def _tests_scc(self, node: int) -> bool:
        temp = next(branch.reads(), None) if (branch := self.branches[node]) else None
        return bool(temp and temp.register and temp.register.is_special(SCC))

    def _tested(self, state: State, node: int) -> tuple[Word, bool]:
        """A branch's operand, or else exec; and whether the first successor is the one for a value that is not 0."""
        branch, named = self.branches[node], self._targets(node)
        if branch is None or branch.opcode == "p_branch":
            raise UnsupportedError(
                "a block with two successors and no conditional branch", line=self.flow.nodes[node].line
            )
        tested = joined(state.operand(branch.operands[0], state.wave // 8)[:2]) if branch.operands else Word(state.exec)
        # With no targets named, a branch that is taken goes to the later successor.
        jumps_to_second = not named or named[0] == self.flow.linear_successors[node][-1]
        return tested, (branch.opcode == "p_cbranch_z") == jumps_to_second

    def _lanes_to_first(self, state: State, node: int) -> Array:
        tested, on_set = self._tested(state, node)
        if tested.bits.dtype != state.exec.dtype or self._tests_scc(node):
            return everywhere(self._goes_first(state, node), state.exec.dtype)
        state.lose(None if tested.loose is None else tested.loose & state.exec)
        return tested.bits if on_set else ~tested.bits

    def _goes_first(self, state: State, node: int) -> Array:
        tested, on_set = self._tested(state, node)
        if not self.has_masks and tested.bits.dtype == state.exec.dtype and not self._tests_scc(node):
            tested = tested.map(lambda x: x & state.exec)
        is_zero = apply("eq", 1, (), tested, Word(np.zeros((1, 1), tested.bits.dtype)))
        state.lose(is_zero.loose)
        first: Array = ~is_zero.bits if on_set else is_zero.bits
        return first

    def _as_masks_would(self, paths: Paths, node: int, running: Array) -> Array:
        """Whether a wave takes the first linear successor: to lanes that wait there, or out of an iteration."""
        flow = self.flow
        body = next((body for body in reversed(flow.loops.values()) if node in body), range(0))
        first = target = flow.linear_successors[node][0]
        if not flow.nodes[first].logical and len(flow.linear_successors[first]) == 1:
            target = flow.linear_successors[first][0]
        if not body or target in body[1:]:
            return np.broadcast_to(paths.waiting.get(first, 0) != 0, running.shape)
        remaining = np.zeros_like(running)
        for other in body[1:] if target == body.start else body:
            remaining = remaining | (paths.waiting.get(other, 0) != 0)
        return np.logical_not(remaining)
