"""A program's two control-flow graphs: the linear one that the wave follows, and the logical one of each lane."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

from ir.aco.program import Block, Instruction, Program
from ir.errors import InputError


@dataclass(frozen=True, slots=True)
class Node:
    """A block that has predecessors, or the first, with those below it that have none and so follow it."""

    label: str
    blocks: tuple[Block, ...]
    linear: tuple[int, ...]
    logical: tuple[int, ...]
    """Its predecessors, by position, in the order of its phis' operands."""

    def instructions(self) -> Iterator[Instruction]:
        return (instruction for block in self.blocks for instruction in block.instructions)

    @property
    def line(self) -> int:
        return next((instruction.line for instruction in self.instructions()), 0)


class Flow:
    def __init__(self, program: Program) -> None:
        groups: list[list[Block]] = []
        for block in program.blocks:
            if block.linear_predecessors or block.logical_predecessors or not groups:
                groups.append([])
            groups[-1].append(block)
        self.position = {block.label: i for i, group in enumerate(groups) for block in group if block.label}
        has_logical = any(block.logical_predecessors for block in program.blocks)
        self.nodes = [self._node(group, has_logical) for group in groups]
        self.linear_successors = _successors([node.linear for node in self.nodes])
        self.logical_successors = _successors([node.logical for node in self.nodes])
        self.linear_dominators = _dominators([node.linear for node in self.nodes])
        self.logical_dominators = _dominators([node.logical for node in self.nodes])
        """For each node, a bit for every node on all paths to it, itself included."""
        self.loops = {i: self._extent(i) for i, node in enumerate(self.nodes) if max(node.linear, default=-1) >= i}
        """The nodes of each loop, by its header."""

    def _node(self, group: list[Block], has_logical: bool) -> Node:
        first = group[0]
        for label in (*first.linear_predecessors, *first.logical_predecessors):
            if label not in self.position:
                line = next((instruction.line for block in group for instruction in block.instructions), None)
                raise InputError(f"{first.label} has the predecessor {label}, and there is no such block", line=line)
        linear = tuple(self.position[label] for label in first.linear_predecessors or first.logical_predecessors)
        logical = tuple(self.position[label] for label in first.logical_predecessors) if has_logical else linear
        return Node(first.label or "BB0", tuple(group), linear, logical)

    def _extent(self, header: int) -> range:
        """A loop that ends in a break goes on below its last back edge, as far as the block that ACO marks."""
        end, depth = max(self.nodes[header].linear) + 1, 0
        for index in range(header, len(self.nodes) * ("loop-header" in self.nodes[header].blocks[0].kind)):
            kind = self.nodes[index].blocks[0].kind
            depth -= kind.count("loop-exit") * (index > header)
            if index > header and depth <= 0:
                return range(header, max(end, index))
            depth += "loop-header" in kind
        return range(header, end)

    def keeps_together(self, index: int) -> bool:
        """Whether the lanes of a node go where the wave does."""
        return self.logical_successors[index] == self.linear_successors[index]

    def is_divergent(self, index: int) -> bool:
        """Whether lanes can part at the end of a node."""
        return len(self.logical_successors[index]) > 1 and not self.keeps_together(index)

    def loops_left(self, source: int, target: int) -> list[int]:
        """The headers of the loops that an edge leaves, outermost first."""
        return [header for header, body in self.loops.items() if source in body and target not in body]

    def is_left_lane_by_lane(self, header: int) -> bool:
        """Whether lanes may leave a loop in different iterations: whether any may be waiting as others leave."""
        body, ways = self.loops[header], self.logical_successors
        exits = [index for index in body if any(way not in body for way in ways[index])]
        parting = [index for index in body if ways[index] and not self.keeps_together(index)]
        return any(
            source == index or (source < index and not source < way <= index)
            for source in parting
            for way in ways[source]
            for index in exits
        )

    def only_exit(self, header: int, successors: Sequence[Sequence[int]]) -> int | None:
        """The node to which all of a loop's ways out lead, in one of the two graphs."""
        body = self.loops[header]
        exits = {way for index in body for way in successors[index] if way not in body}
        return exits.pop() if len(exits) == 1 else None

    def is_read_outside(self, name: str | None, body: range) -> bool:
        return any(index not in body for index in self._readers[name])

    @cached_property
    def _readers(self) -> defaultdict[str | None, set[int]]:
        readers: defaultdict[str | None, set[int]] = defaultdict(set)
        for index, node in enumerate(self.nodes):
            for temp in (temp for instruction in node.instructions() for temp in instruction.reads() if temp.name):
                readers[temp.name].add(index)
        return readers

    def has_same_shape(self, other: "Flow") -> bool:
        def shape(flow: Flow) -> object:
            return [(node.linear, node.logical) for node in flow.nodes], flow.loops

        return shape(self) == shape(other)

    def irregularities(self) -> Iterator[tuple[int, str]]:
        """The line and description of whatever makes this no structured program."""
        for index, node in enumerate(self.nodes):
            for predecessors in filter(None, (node.linear, node.logical)):
                entries = sum(source < index for source in predecessors)
                if len(set(predecessors)) < len(predecessors):
                    yield node.line, f"{node.label} has one predecessor twice"
                if entries != (1 if index in self.loops else len(predecessors)):
                    yield node.line, f"the loop at {node.label} does not have exactly one way in"
            for header, body in self.loops.items():
                if index in body[1:] and not all(source in body for source in (*node.linear, *node.logical)):
                    yield node.line, f"{node.label} is a second way into the loop at {self.nodes[header].label}"
            yield from self._misplaced_phis(node)

    @staticmethod
    def _misplaced_phis(node: Node) -> Iterator[tuple[int, str]]:
        at_top = True
        for instruction in node.instructions():
            at_top = at_top and is_phi(instruction)
            if is_phi(instruction):
                edges = node.linear if instruction.opcode == "p_linear_phi" else node.logical
                if not (at_top and len(instruction.definitions) == 1 and 0 < len(instruction.operands) == len(edges)):
                    yield instruction.line, "a phi that is not at the top of its block, with one operand for each edge"

    def undominated_reads(self) -> Iterator[tuple[int, str]]:
        """Where a temporary is read by name on a path that has not defined it."""
        homes = {t.name: i for i, node in enumerate(self.nodes) for x in node.instructions() for t in x.writes()}
        for index, node in enumerate(self.nodes):
            for instruction in node.instructions():
                edges = node.linear if instruction.opcode == "p_linear_phi" else node.logical
                places = edges if is_phi(instruction) else [index] * len(instruction.operands)
                for operand, place in zip(instruction.operands, places, strict=False):
                    if operand.name and operand.name in homes:
                        is_linear = not operand.is_vgpr or (operand.temp and operand.temp.reg_class.linear)
                        above = self.logical_dominators[place] | (self.linear_dominators[place] if is_linear else 0)
                        if not above >> homes[operand.name] & 1:
                            yield instruction.line, f"%{operand.name} is read on a path that does not define it"


def is_phi(instruction: Instruction) -> bool:
    return instruction.opcode in ("p_phi", "p_linear_phi", "p_boolean_phi")


def _successors(predecessors: Sequence[Sequence[int]]) -> list[list[int]]:
    successors: list[list[int]] = [[] for _ in predecessors]
    for index, sources in enumerate(predecessors):
        for source in sources:
            successors[source].append(index)
    return successors


def _dominators(predecessors: Sequence[Sequence[int]]) -> list[int]:
    """In a structured program, back edges change nothing."""
    masks: list[int] = []
    for index, sources in enumerate(predecessors):
        above = [masks[source] for source in sources if source < index]
        masks.append(1 << index | (reduce(int.__and__, above) if above else 0))
    return masks
