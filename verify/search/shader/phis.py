"""Phis. Where paths join, a phi is a select on the way taken. At the head of a loop it is a cut point."""

from collections.abc import Set
from dataclasses import dataclass, replace
from functools import partial, reduce

from emu.isa.storage import Bytes, assemble, bytes_of, map_terms, pieces
from emu.terms.bits import any_of, cases, lane_bit
from emu.terms.term import TRUE, Term, const
from ir.aco.program import Instruction, Temp, Undef
from ir.isa.constants import Constant
from verify.search.shader.events import Computed
from verify.search.shader.state import FlowStorage, Snapshot


@dataclass(frozen=True, slots=True, eq=False)
class Phi:
    instruction: Instruction
    node: int
    storage: FlowStorage
    is_mask: bool

    @property
    def temp(self) -> Temp:
        return self.instruction.definitions[0].temp

    @property
    def is_logical(self) -> bool:
        return self.instruction.opcode != "p_linear_phi"

    @property
    def by_lane(self) -> bool:
        """Each lane has a value of its own, which came along a logical edge."""
        return self.is_logical and (self.is_mask or self.temp.reg_class.is_vgpr)

    @property
    def sources(self) -> tuple[int, ...]:
        node = self.storage.paths.flow.nodes[self.node]
        return node.logical if self.is_logical else node.linear

    def operand(self, source: int, state: Snapshot) -> Bytes:
        index = self.sources.index(source)
        given, reg_class = self.instruction.operands[index].source, self.temp.reg_class
        if isinstance(given, Constant):
            return bytes_of(const(given.copied_bits(min(reg_class.size, 8)), 64))[: reg_class.size]
        if isinstance(given, Undef):
            name = f"{self.temp.name}.operand.{index}"
            return self.storage.arbitrary(name, reg_class.size, reg_class.is_vgpr)
        data = self.storage.read_from(source, state, given, self.by_lane and not self.is_mask)
        # A uniform 8- or 16-bit value comes in a whole SGPR.
        return self.storage.for_bits(data[: reg_class.size])

    def along(self, source: int, state: Snapshot) -> Computed:
        """The operand for one edge, on the lanes that take it."""
        paths = self.storage.paths
        lanes = lane_bit(paths.leaving(source, self.node)) if self.by_lane else TRUE
        terms = pieces(self.operand(source, state))
        return Computed(self.instruction, self.temp.name or "", terms, lanes, is_mask=self.is_mask)

    def joined(self, ends: dict[int, Snapshot]) -> Computed:
        """Its value where paths join, before any lane has left a loop."""
        paths, node = self.storage.paths, self.node
        operands = {source: self.operand(source, ends[source]) for source in self.sources}
        lanes = any_of(paths.arrives(source, node) for source in self.sources) if self.by_lane else TRUE
        if self.by_lane and not self.left_loops:
            lanes = lane_bit(paths.exec(node))
        is_uniform = not self.by_lane or (paths.is_uniform_join(node) and not self.left_loops)
        is_uniform = is_uniform or (self.is_mask and all(map(paths.flow.keeps_together, self.sources)))
        terms: tuple[Term, ...]
        if self.is_mask and self.left_loops and not is_uniform:
            # A lane that has left by no other edge has left by the last.
            *others, terms = ((assemble(data),) for data in operands.values())
            for source, (other,) in zip(self.sources, others, strict=False):
                terms = (other & paths.arriving(source, node) | terms[0] & ~paths.arriving(source, node),)
        elif self.is_mask and not is_uniform:
            bits = (assemble(data) & paths.arriving(source, node) for source, data in operands.items())
            terms = (reduce(Term.__or__, bits),)
        else:
            way = paths.came_by if self.is_logical else paths.taken
            *conditions, _ = ((way if is_uniform else paths.arrives)(source, node) for source in self.sources)
            columns = zip(*map(pieces, operands.values()), strict=True)
            terms = tuple(cases(*zip(conditions, column[:-1], strict=True), otherwise=column[-1]) for column in columns)
        if self.is_mask and not self.left_loops:
            terms = (self._on_active_lanes(terms[0]),)
        return Computed(self.instruction, self.temp.name or "", terms, lanes, is_mask=self.is_mask)

    def _on_active_lanes(self, mask: Term) -> Term:
        active = self.storage.paths.exec(self.node)
        rest = self.storage.arbitrary(f"{self.temp.name}.inactive", mask.width // 8, False)
        return mask & active | assemble(rest) & ~active

    @property
    def left_loops(self) -> Set[int]:
        flow = self.storage.paths.flow
        return {header for source in self.sources for header in flow.loops_left(source, self.node)}

    @property
    def gathers_from(self) -> int | None:
        """For a boolean, the loop right above it that all its lanes come from, by other edges than the wave."""
        flow = self.storage.paths.flow
        if not self.is_mask or len(self.left_loops) != 1:
            return None
        (header,) = self.left_loops
        node, body = flow.nodes[self.node], flow.loops[header]
        is_its_exit = self.node == body.stop and all(source in body for source in (*node.linear, *node.logical))
        return header if is_its_exit and node.linear != node.logical else None

    def finished(self, terms: tuple[Term, ...]) -> Bytes:
        """What lanes have of a value that `joined` gave, once they have all left their loops."""
        paths, data = self.storage.paths, bytes_of(*terms)
        for header in sorted(self.left_loops, reverse=True) if self.by_lane else ():
            data = map_terms(data, partial(paths.after_loop, header=header))
        return bytes_of(self._on_active_lanes(assemble(data))) if self.is_mask and self.left_loops else data

    def write(self, data: Bytes) -> None:
        is_masked = self.by_lane and not self.is_mask
        self.storage.write(self.temp, data, lane_bit(self.storage.paths.exec(self.node)) if is_masked else TRUE)

    def named_for_edge(self, value: Computed, source: int) -> Computed:
        return replace(value, name=f"%{value.name} from {self.storage.paths.flow.nodes[source].label}")
