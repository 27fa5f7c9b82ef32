"""Pseudo instructions that only move bytes. All operands are read before any definition is written."""

from typing import TYPE_CHECKING

from emu.isa.machine import UnsupportedError
from ir.aco.binding import constant_arguments, operand_sizes
from ir.aco.program import Instruction, Operand, Temp
from ir.isa.constants import Constant
from ir.isa.opcodes import expand
from verify.kernel.masks import Mask
from verify.kernel.state import Place, offset_of
from verify.kernel.templates import FIRST_LANE
from verify.kernel.values import Value

if TYPE_CHECKING:
    from verify.kernel.walk import Walk

COPIES = frozenset(
    expand("p_{parallelcopy,wqm,as_uniform,start_linear_vgpr,spill,reload} p_{create,split,extract}_vector")
)
Slots = dict[int, Value]


def slot_place(vgpr: Place, lane: int) -> tuple[str, int]:
    return f" slot {vgpr}", lane


def slot_lanes(instruction: Instruction, wave: int) -> range:
    """The lanes of a linear VGPR that a `p_spill` writes or a `p_reload` reads."""
    operands, is_spill = instruction.operands, instruction.opcode == "p_spill"
    if len(operands) == 2 + is_spill and operands[0].temp and isinstance(slot := operands[1].source, Constant):
        moved = operands[2].source if is_spill else instruction.definitions[0].temp
        first, size = slot.copied_bits(4) % wave, 4 if isinstance(moved, Constant) else moved.reg_class.size
        is_scalar = isinstance(moved, Constant) or not moved.reg_class.is_vgpr
        if is_scalar and first + size // 4 <= wave and operands[0].temp.reg_class.linear:
            return range(first, first + size // 4)
    raise UnsupportedError(f"{instruction.opcode} with no slot in a linear VGPR")


def _moves_nothing(x: Instruction) -> bool:
    """Whether it only gives new names to bytes that stay where they are."""
    results, given = list(x.writes()), list(x.reads())
    if len(given) != len(x.operands) or not all(temp.register for temp in (*results, *given)):
        return False
    sides = [
        [(r.is_vgpr, r.start + at) for t in side if (r := t.register) for at in range(t.reg_class.size)]
        for side in (results, given)
    ]
    return (
        x.opcode in ("p_parallelcopy", "p_split_vector", "p_create_vector")
        and sides[0] == sides[1]
        and (x.opcode != "p_parallelcopy" or [t.reg_class for t in results] == [t.reg_class for t in given])
    )


class Copies:
    def __init__(self, walk: "Walk") -> None:
        self.walk, self.state, self.graph = walk, walk.state, walk.graph

    def read(self, operand: Operand, temp: Temp, size: int, lanes: Mask) -> tuple[list[Value], Slots]:
        """An operand on its way to a definition, with the SGPRs that are spilled to it."""
        state, source = self.state, operand.temp
        if operand.is_vgpr and not temp.reg_class.is_vgpr:
            raise UnsupportedError("a copy from a VGPR to an SGPR")
        is_whole = source and temp.reg_class.linear and source.reg_class == temp.reg_class
        slots = state.slots.get(state.places(source)[0], ()) if source and is_whole else ()
        return self.walk.own(operand, size, lanes), {
            place[1]: state.read(place, state.reach, False) for place in sorted(slots)
        }

    def write(self, instruction: Instruction, temp: Temp, parts: list[Value], slots: Slots, lanes: Mask) -> None:
        self.walk.define(instruction, temp, parts, offset_of(temp), lanes)
        self._spill(temp, slots)

    def _spill(self, vgpr: Temp, slots: Slots) -> None:
        state = self.state
        for lane, value in slots.items():
            home = state.places(vgpr)[0]
            state.slots.setdefault(home, set()).add(place := slot_place(home, lane))
            state.write(place, value, state.reach)

    def run(self, instruction: Instruction) -> None:
        walk, state, name, operands = self.walk, self.state, instruction.opcode, instruction.operands
        temps = [definition.temp for definition in instruction.definitions]
        if walk.span == "asm" and _moves_nothing(instruction):
            return
        if name in ("p_spill", "p_reload"):
            self._slot(instruction)
        elif name == "p_as_uniform" and operands[0].is_vgpr:
            walk.define(instruction, temps[0], self.first_lane(instruction, temps[0]), 0, state.reach)
        elif name in ("p_create_vector", "p_start_linear_vgpr"):
            lanes = state.lanes if temps[0].reg_class.linear and name != "p_create_vector" else state.lanes_of(temps[0])
            sized = zip(operands, operand_sizes(instruction) if operands else (), strict=True)
            parts = [part for operand, size in sized for part in self.read(operand, temps[0], size, lanes)[0]]
            for temp in temps if name == "p_start_linear_vgpr" else ():
                walk.clobber(temp)
            if parts:
                walk.define(instruction, temps[0], parts, offset_of(temps[0]), lanes)
        elif name in ("p_split_vector", "p_extract_vector"):
            self._split(instruction, temps)
        else:
            pairs = zip(operands, temps, strict=True)
            moved = [(t, *self.read(operand, t, t.reg_class.size, state.lanes_of(t))) for operand, t in pairs]
            for temp, parts, slots in moved:
                self.write(instruction, temp, self.fitted(parts, 0, temp), slots, state.lanes_of(temp))

    def fitted(self, parts: list[Value], start: int, temp: Temp) -> list[Value]:
        size = temp.reg_class.size
        if not (start % 4 or size % 4) and all(part.size == 4 for part in parts) and start + size <= 4 * len(parts):
            return parts[start // 4 : (start + size) // 4]
        if start + size > sum(part.size for part in parts):
            raise UnsupportedError("a copy of a narrower operand")
        return [self.graph.take(parts, start + at, min(4, size - at)) for at in range(0, size, 4)]

    def _split(self, instruction: Instruction, temps: list[Temp]) -> None:
        state, sizes, moved = self.state, [temp.reg_class.size for temp in temps], []
        start = constant_arguments(instruction)[0] * sizes[0] if instruction.opcode == "p_extract_vector" else 0
        whole = sum(sizes) if instruction.opcode == "p_split_vector" else 4 if start + sizes[0] <= 4 else 8
        read = {
            lanes: self.read(instruction.operands[0], temp, whole, lanes)[0]
            for lanes, temp in {
                state.lanes_of(temp): temp for temp in sorted(temps, key=lambda t: not t.reg_class.is_vgpr)
            }.items()
        }
        for temp in temps:
            moved.append((temp, self.fitted(read[state.lanes_of(temp)], start, temp)))
            start += temp.reg_class.size
        for temp, parts in moved:
            self.write(instruction, temp, parts, {}, state.lanes_of(temp))

    def first_lane(self, instruction: Instruction, temp: Temp) -> list[Value]:
        walk, state, graph, operand = self.walk, self.state, self.graph, instruction.operands[0]
        across, source = state.lanes_of_first(), operand.source
        assert not isinstance(source, Constant)
        dwords = walk.dwords(operand, across, True)
        # The hardware reads whole dwords, wherever a narrow value lies in them.
        own = graph.take(dwords, 0, source.reg_class.size)
        padded, template = [own, state.unknown(3, True, graph.new_name())], FIRST_LANE[graph.wave]
        if temp.reg_class.size > own.size + 3 or temp.reg_class.is_vgpr:
            raise UnsupportedError("a p_as_uniform whose result is a VGPR, or wider than its operand")
        return [
            walk.compute(
                instruction,
                temp,
                at,
                "apply",
                4,
                (graph.take(padded, at, 4), graph.mask(state.exec)),
                template,
                state.reach,
                across,
            )
            for at in range(0, temp.reg_class.size, 4)
        ]

    def _slot(self, instruction: Instruction) -> None:
        state, lanes, vgpr = self.state, slot_lanes(instruction, self.graph.wave), instruction.operands[0].temp
        assert vgpr
        home = state.places(vgpr)[0]
        if instruction.opcode == "p_reload":
            parts = [state.read(slot_place(home, lane), state.reach, False) for lane in lanes]
            self.walk.define(instruction, instruction.definitions[0].temp, parts, 0, state.reach)
        else:
            self._spill(vgpr, dict(zip(lanes, self.walk.dwords(instruction.operands[2], state.reach), strict=True)))
            state.holds_only_slots(vgpr)
