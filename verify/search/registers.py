"""Guess which value of machine code a value of `before` is. There are no names, but the registers stay the same."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from ir.aco.program import Instruction, Temp
from verify.kernel.masks import ALL, Mask
from verify.kernel.shaders import Kernel
from verify.kernel.state import Layer, Place
from verify.kernel.values import Site, Value

_MOST_GUESSES = 4
PERMUTES = ("p_bpermute_wave64", "p_permlane64_shared_vgpr")


@dataclass(frozen=True, slots=True)
class _Write:
    block: int
    """ACO's number for it, or for an earlier one with which it was merged."""
    value: Value
    instruction: Instruction
    held: Layer
    """What the register holds afterwards."""
    start: int
    """The first byte of it that is written."""


class Registers:
    def __init__(self, kernel: Kernel) -> None:
        self.kernel, self.graph = kernel, kernel.graph
        self._writes: defaultdict[Place, list[_Write]] = defaultdict(list)
        self._used: set[Value] = set()
        self._homes = {t.name: (x, t) for x in kernel.before.program.instructions() for t in x.writes()}

    def note(self, first: int, values: Sequence[Value], offset: int, instruction: Instruction) -> None:
        after = self.kernel.after
        block = int(after.control.flow.nodes[after.control.node].label[2:]) // 1000
        for value in values:
            for at in range(0, value.size, 4):
                place = first + (offset + at) // 4
                own = self.graph.cut(value, at, min(4, value.size - at)) if at else value
                self._writes[place].append(_Write(block, own, instruction, after.state.cells.get(place), offset % 4))
            offset += value.size

    def _near(self, place: Place) -> list[_Write]:
        """Those of the block in hand. Lowering may have joined it to the one above or below."""
        block, writes = self.kernel.before.control.node, self._writes[place]
        above = max((x.block for x in writes if x.block <= block), default=block)
        below = min((x.block for x in writes if x.block > block), default=block)
        return [x for own in dict.fromkeys((above, below)) for x in writes if x.block == own]

    def for_site(self, site: Site, name: str | None, offset: int, claimed: set[Value]) -> Iterator[Value]:
        graph, piece, results = self.graph, site.piece, list(site.instruction.writes())
        temp = results[piece.definition] if piece else self._homes[name][1] if name else results[0]
        state = self.kernel.before.state
        start = (temp.register.start % 4 if temp.register else 0) + offset
        place = state.places(temp)[start // 4]
        writes = self._near(place)
        if site.instruction.opcode in PERMUTES:
            yield from self._permuted(site, place, writes)
            return
        if not site.size:
            # A compare may have become one that writes exec, or its opposite.
            masks = [x.value for x in (*writes, *self._near(state.exec_places[0])) if x.value.op in ("mask", "flag")]
            atoms = (graph.atoms[graph.nodes[x.param][0]] for x in masks)
            free = [x for x in dict.fromkeys(atoms) if x.op == "apply" and x not in claimed and self._is_near(site, x)]
            for atom in free[:_MOST_GUESSES]:
                yield from (atom, graph.bit(graph.without(ALL, graph.truth(atom)), site.varying))
            return
        covering = (x for x in writes if x.value.op == site.op and 0 <= start % 4 - x.start <= x.value.size - site.size)
        parts = {x.value: graph.cut(x.value, start % 4 - x.start, site.size) for x in covering}
        yield from islice((y for x, y in parts.items() if y not in claimed and self._is_near(site, x)), _MOST_GUESSES)

    def _is_near(self, site: Site, value: Value) -> bool:
        """Whether each argument of a site has something in common with what a value is made from."""
        if site.op == "opaque":
            return bool(value.param[0] == site.param[0] and value.param[3] == site.param[3])
        theirs = self._roots(value, 6)
        own = (self._roots(self.graph.resolved(x), 2) for x in site.args)
        return all(not roots or not roots.isdisjoint(theirs) for roots in own)

    def _roots(self, value: Value, depth: int) -> set[Value]:
        found, level = set[Value](), [value]
        for _ in range(depth + 1):
            level = [x for x in dict.fromkeys(map(self.graph.resolved, level)) if x not in found][:64]
            found.update(level)
            level = [x for parent in level if parent.op != "opaque" for x in parent.args]
        return {x for x in found if x.op not in ("const", "undefined", "mask", "bit", "flag") and not x.is_open}

    def _permuted(self, site: Site, place: Place, writes: Sequence[_Write]) -> Iterator[Value]:
        state = self.kernel.after.state
        for write in (x for x in writes if x.instruction.dpp or x.instruction.opcode == "v_cndmask_b32"):
            held = self.graph.select(state.cases(place, site.lanes, True, write.held), True)
            is_last = not write.instruction.dpp or write.instruction.dpp.enables(63) == (
                "bperm" in site.instruction.opcode
            )
            if is_last and held not in self._used and self._is_near(site, held):
                yield held
                self._used |= {held} if site.same else set()

    def for_reduction(self, name: str, wanted: Value, lanes: Mask) -> Iterator[Value]:
        """What is written to its result from its linear VGPRs."""
        reduction, temp = self._homes[name]
        state = self.kernel.before.state
        own = {place for t in reduction.reads() if t.reg_class.linear for place in state.places(t)}

        def is_from_own(temps: Iterator[Temp]) -> bool:
            return any(not own.isdisjoint(state.places(t)) for t in temps)

        columns = [[x.value for x in self._near(p) if is_from_own(x.instruction.reads())] for p in state.places(temp)]
        for parts in zip(*columns, strict=False):
            whole = parts[0] if parts[0].size >= wanted.size else self.graph.join(parts)
            if whole.size >= wanted.size and (value := self.graph.cut(whole, 0, wanted.size)) not in self._used:
                try:
                    yield value
                except GeneratorExit:
                    self._used.add(value)
                    raise
