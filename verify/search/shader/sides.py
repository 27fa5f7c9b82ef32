"""What the two sides of a pair have in common, and how far apart in the compiler they are."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property

from emu.isa.machine import Machine
from ir.aco.access import ANY_STORAGE, writes_in
from ir.aco.flow import Flow, Node, is_phi
from ir.aco.program import Instruction, Program, Source
from ir.errors import InputError
from ir.isa.constants import Constant
from ir.isa.opcodes import find_opcode
from opt.engine.dataflow import is_pure
from verify.search.shader.spills import as_copies, vgpr_spills

_TAKES_MASKS = re.compile(
    r"s_(and|or|xor|nand|nor|xnor|not|mov|wqm)|p_(\w*phi|parallelcopy|cbranch|discard|demote|unit)"
)


class Masks(Enum):
    """Where the code is that keeps exec right."""

    ABSENT = auto()
    PRESENT = auto()
    """On both sides, where it is compared like any other."""
    INSERTED = auto()
    """In `after` only, where it is taken on trust."""


def _writes_exec(program: Program) -> bool:
    return any(temp.register and temp.register.is_exec for i in program.instructions() for temp in i.writes())


def _starts_full(node: Node) -> bool:
    is_full = False
    for instruction in node.instructions():
        if instruction.opcode == "p_logical_start":
            return is_full
        if any(temp.register and temp.register.is_exec for temp in instruction.writes()):
            is_full = instruction.opcode == "p_parallelcopy" and [o.source for o in instruction.operands] == [
                Constant("-1")
            ]
    return False


class Sides:
    def __init__(self, source: Source, machine: Machine) -> None:
        assert source.after
        before, after = source.before, source.after
        after, self.spill_bases = (after, {}) if vgpr_spills(before) else as_copies(after)
        self.before, self.after = before, after
        self.source, self.machine, self.wave = source, machine, machine.wave
        try:
            self.flows = Flow(before), Flow(after)
        except InputError as error:
            raise error.at(source.file) from None
        self.allocated = before.is_allocated, after.is_allocated
        opcodes = {instruction.opcode for program in source.programs for instruction in program.instructions()}
        if source.provenance:
            is_inserted = "exec mask insertion" in source.provenance.spans
        else:
            is_inserted = self.allocated == (False, True) and "p_logical_start" in opcodes and not _writes_exec(before)
        is_present = _writes_exec(before) or _writes_exec(after) or any(self.allocated)
        self.masks = Masks.INSERTED if is_inserted else Masks.PRESENT if is_present else Masks.ABSENT
        self.forgets_inactive = is_inserted or (bool(source.provenance) and self.allocated[0] != self.allocated[1])
        self._names_boolean_phis = "p_boolean_phi" in opcodes or bool(source.provenance)
        self.channels = [
            {channel for node in nodes for _, channel, _ in writes_in(node.instructions())}
            for nodes in zip(*(flow.nodes for flow in self.flows), strict=False)
        ]
        self._names_no_storage = any(ANY_STORAGE in channels for channels in self.channels)

    def may_see_writes(self, load: Instruction) -> bool:
        """A load that names no storage reads constants in the compiler's output. People may just have left it out."""
        is_by_hand = not self.source.provenance and self.masks is not Masks.INSERTED
        return self._names_no_storage or (is_by_hand and not load.opcode.startswith(("s_", "image_")))

    def is_boolean(self, phi: Instruction) -> bool:
        """Mesa 22.3 spells a phi of lane masks `p_phi`, as later versions do one of uniform values."""
        temp = phi.definitions[0].temp
        if temp.reg_class.is_vgpr or 8 * temp.reg_class.size != self.wave or phi.opcode == "p_linear_phi":
            return False
        return phi.opcode == "p_boolean_phi" or not (self._names_boolean_phis or temp.name in self._read_as_numbers)

    @cached_property
    def lowers_booleans(self) -> bool:
        """Whether `after` has no phi of lane masks left."""
        return not any(
            is_phi(instruction) and self.is_boolean(instruction) for instruction in self.after.instructions()
        )

    @cached_property
    def _read_as_numbers(self) -> set[str | None]:
        names = set()
        for instruction in (instruction for side in self.source.programs for instruction in side.instructions()):
            types = find_opcode(instruction.opcode).operands
            for index, operand in enumerate(() if _TAKES_MASKS.match(instruction.opcode) else instruction.operands):
                if index >= len(types) or not types[index].is_lane_mask:
                    names.add(operand.name)
        return names

    @cached_property
    def full_nodes(self) -> set[int]:
        """Where the inserted masks say that every lane is active. Code may then have been simplified for that."""
        nodes = self.flows[1].nodes if self.masks is Masks.INSERTED else []
        full = {index for index, node in enumerate(nodes) if _starts_full(node)}
        return full | {0} if any("top-level" in nodes[index].blocks[0].kind for index in full) else full

    @cached_property
    def keeps_names(self) -> bool:
        """The spiller numbers all temporaries afresh, the inputs among them."""
        inputs = [[temp.name for temp in side.start.writes()] if side.start else [] for side in self.source.programs]
        return inputs[0] == inputs[1]

    def live_names(self) -> set[str] | None:
        """The temporaries of `before` that an output may depend on. None if names do not tell."""
        instructions = list(self.before.instructions())
        if self.allocated[0] or not (any(self.channels) or any(i.opcode == "p_unit_test" for i in instructions)):
            return None
        homes = {temp.name: instruction for instruction in instructions for temp in instruction.writes()}
        pending = [i for i in instructions if not (is_pure(i) or is_phi(i))]
        live: set[str] = set()
        while pending:
            for temp in pending.pop().reads():
                if temp.name and temp.name not in live:
                    live.add(temp.name)
                    pending += filter(None, [homes.get(temp.name)])
        return live

    def obstacles(self) -> Iterator[tuple[int, str]]:
        """The line and description of whatever keeps the two sides from being walked in step."""
        if not self.flows[0].has_same_shape(self.flows[1]):
            yield next(self.after.instructions()).line, "the sides have different blocks or edges"
        for flow, allocated in zip(self.flows, self.allocated, strict=True):
            yield from flow.irregularities()
            yield from () if allocated else flow.undominated_reads()
        for spill in () if vgpr_spills(self.before) else vgpr_spills(self.after)[:1]:
            yield spill.line, "a VGPR spill that is not of one aligned dword, like the others"
        if self.masks is Masks.INSERTED and _writes_exec(self.before):
            yield next(self.before.instructions()).line, "a write to exec before exec masks are inserted"

    def unchecked(self) -> Iterator[str]:
        if self.masks is Masks.INSERTED:
            yield "exec mask insertion: which lanes are active, and whole-quad mode"
        elif self.masks is Masks.PRESENT and len(self.flows[0].nodes) > 1:
            yield "that the exec masks of before follow its logical edges"
        if self.spill_bases:
            yield "that VGPR spills lie within scratch, and apart from the shader's own"
        if self.forgets_inactive:
            yield "values read from inactive lanes, which register allocation does not keep"
