"""What each register and temporary holds, lane by lane.

Every block of a program is walked once, in the order of the text, and writes only in the waves that reach it. So a
place holds layers: each is a value, and the lanes and waves for which it was written after all those below it.
"""

from collections.abc import Sequence
from typing import TypeAlias

from ir.aco.interface import register_name
from ir.aco.program import EXEC, NULL, SCC, Temp
from verify.kernel.masks import ALL, NONE, Mask
from verify.kernel.values import Graph, Value
from verify.kernel.wave import WaveFacts

Place: TypeAlias = int | tuple[str, int]
"""A dword: an SGPR, 256 and a VGPR, or a name and an index. A name that begins with a space is no temporary's."""
Layer: TypeAlias = "tuple[Mask, Value, Layer] | None"
FIRST_VGPR = 256
_MOST_LAYERS = 160


def offset_of(temp: Temp) -> int:
    """The byte of its first dword at which a temporary starts."""
    return temp.register.start % 4 if temp.register else 0


class State:
    def __init__(self, graph: Graph, facts: WaveFacts, allocated: bool, is_before: bool) -> None:
        self.graph, self.facts, self.allocated, self.is_before = graph, facts, allocated, is_before
        self.cells: dict[Place, Layer] = {}
        self.slots: dict[Place, set[tuple[str, int]]] = {}
        """For a linear VGPR, the places that stand for single lanes of it."""
        self.exec_places: tuple[Place, ...] = (EXEC, EXEC + 1)[: graph.wave // 32]
        self._born: dict[Place, int] = {}
        self.reach = ALL
        """The waves that run the code in hand."""
        self.exec = self.lanes = ALL
        """Their exec, which says nothing of other waves; and the lanes of it that run, which does."""

    def places(self, temp: Temp) -> Sequence[Place]:
        register, size = temp.register, temp.reg_class.size
        if register and (self.allocated or temp.name is None or register.is_exec):
            first = register.start // 4 + FIRST_VGPR * register.is_vgpr
            if first == NULL:
                return [NULL] * ((size + 3) // 4)
            return range(first, first + (register.start % 4 + size + 3) // 4)
        return [(temp.name or "", index) for index in range((offset_of(temp) + size + 3) // 4)]

    def unknown(self, size: int, varying: bool, name: object = None) -> Value:
        """What nothing has defined."""
        graph = self.graph
        return graph.undefined(size, name, varying, graph.loop) if self.is_before else graph.garbage(size, varying)

    def _initial(self, place: Place, varying: bool) -> Value:
        graph = self.graph
        if not isinstance(place, int):
            name = place if place in self._born and not place[0].startswith(" ") else None
            if self.is_before and not place[0].startswith((" slot", " spill")):
                return graph.undefined(4, name, varying, self._born.get(place, 0))
            return graph.variable((name,), 4, varying, self._born[place]) if name else graph.garbage(4, varying)
        if place in (NULL, SCC):
            return graph.flag(graph.truth(graph.variable("scc", 0, False)) if place == SCC else NONE)
        return graph.variable((register_name(varying, place % FIRST_VGPR), 0), 4, varying)

    def cases(self, place: Place, lanes: Mask, varying: bool, layer: Layer) -> list[tuple[Mask, Value]]:
        graph, found = self.graph, list[tuple[Mask, Value]]()
        for _ in range(_MOST_LAYERS):
            if layer is None:
                return [*found, (lanes, self._initial(place, varying))]
            mask, value, layer = layer
            if (some := graph.both(mask, lanes)) != NONE:
                found.append((some, self._forced(value)))
                if some == lanes:
                    return found
                lanes = graph.without(lanes, mask)
        return [*found, (lanes, graph.garbage(4, varying))]

    def _forced(self, value: Value) -> Value:
        """The scc of an operation on lane masks is worked out only if it is read."""
        return self.graph.flag(self.facts.any(*value.param)) if value.op == "nonzero" else value

    def read(self, place: Place, lanes: Mask, varying: bool) -> Value:
        layer = self.cells.get(place)
        if layer and (layer[0] == lanes or self.graph.within(lanes, layer[0])):
            return self._forced(layer[1])
        if lanes == NONE:
            return self.unknown(4, varying)
        return self.graph.select(self.cases(place, lanes, varying, layer), varying)

    def write(self, place: Place, value: Value, lanes: Mask) -> None:
        if lanes != NONE and place != NULL:
            layer = self.cells.get(place)
            while layer and (layer[0] == lanes or self.graph.within(layer[0], lanes)):
                layer = layer[2]
            self.cells[place], self._born[place] = (lanes, value, layer), self.graph.loop
            for slot in self.slots.get(place, ()):
                self.write(slot, self.graph.garbage(4, False), self.reach)

    def holds_only_slots(self, vgpr: Temp | None) -> None:
        """A spill leaves the other slots of its VGPR, but nothing that was there as a whole."""
        for place in self.places(vgpr)[:1] if vgpr else ():
            self.cells[place] = (ALL, self.graph.garbage(4, True), None)

    def write_bytes(self, places: Sequence[Place], offset: int, value: Value, lanes: Mask, varying: bool) -> None:
        """The other bytes of the dwords stay as they are."""
        graph = self.graph
        for index in range(offset // 4, (offset + value.size + 3) // 4):
            start, end = max(offset - 4 * index, 0), min(offset + value.size - 4 * index, 4)
            new = graph.cut(value, 4 * index + start - offset, end - start)
            if new.size < 4:
                self._born.setdefault(places[index], graph.loop)
                old = self.read(places[index], lanes, varying)
                below, above = ([graph.cut(old, a, b - a)] if a < b else [] for a, b in ((0, start), (end, 4)))
                new = graph.join([*below, new, *above])
            self.write(places[index], new, lanes)

    def read_mask(self, places: Sequence[Place], reach: Mask) -> Mask:
        return self.graph.bits(self.graph.join([self.read(place, reach, False) for place in places]))

    def write_mask(self, places: Sequence[Place], mask: Mask, reach: Mask) -> None:
        self.write_bytes(places, 0, self.graph.mask(mask), reach, False)

    def mask_places(self, name: str) -> list[Place]:
        """For a lane mask that the walk keeps for itself."""
        return [(f" {name}", index) for index in range(len(self.exec_places))]

    def enter(self, reach: Mask) -> None:
        """Also called whenever exec has been written."""
        self.reach, self.exec = reach, self.read_mask(self.exec_places, reach)
        self.lanes = self.graph.both(self.exec, reach)

    def set_exec(self, mask: Mask) -> None:
        self.write_mask(self.exec_places, mask, self.reach)
        self.enter(self.reach)

    def any(self, mask: Mask) -> Mask:
        return self.facts.any(mask, self.reach, self.exec)

    def lanes_of_first(self) -> Mask:
        """Those that may be the first. With no lanes in exec, lane 0 is."""
        return self.lanes if self.graph.within(self.reach, self.any(self.exec)) else self.reach

    def lanes_of(self, temp: Temp) -> Mask:
        """Those in which an ordinary instruction reads or writes a temporary."""
        return self.lanes if temp.reg_class.is_vgpr and not temp.reg_class.linear else self.reach
