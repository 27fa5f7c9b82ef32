"""Memory, exports, barriers and reductions: what is an output, and what is read."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from emu.isa.machine import Machine, UnsupportedError
from emu.isa.pseudo import Mover
from emu.isa.storage import Bytes, assemble, bytes_of, input_terms, pieces
from emu.terms.term import TRUE, Term, const
from ir.aco.access import LANE_FUNCTIONS, REDUCTIONS, Access, Ordering, channel_of, describe, storage_of, writes_in
from ir.aco.flow import Flow
from ir.aco.program import Instruction, Temp, Undef
from ir.isa.addressing import address_kind
from ir.legality.memory import placement_problems
from verify.search.shader.events import Listener, Observation, Read, address
from verify.search.shader.ordering import Order, Position, Quads
from verify.search.shader.state import FlowStorage

_TAKES_DERIVATIVES = re.compile(r"image_(get_lod|(sample|gather4)(?!.*_(l|lz|d|cd)(_|$)))")


class Effects:
    """One side's accesses, in order."""

    def __init__(
        self, flow: Flow, storage: FlowStorage, listener: Listener, may_see_writes: Callable[[Instruction], bool]
    ) -> None:
        """`may_see_writes` is asked of a load that names no storage."""
        self.flow, self.storage, self.listener, self.may_see_writes = flow, storage, listener, may_see_writes
        self.order = Order(flow)
        self._writes = [list(writes_in(node.instructions())) for node in flow.nodes]
        self._planned = Counter((node, channel) for node, own in enumerate(self._writes) for _, channel, _ in own)
        self._done: Counter[tuple[int, str]] = Counter()

    def run(self, instruction: Instruction, machine: Machine, label: str) -> None:
        access, storage = describe(instruction), self.storage
        for problem in placement_problems(instruction, machine.target.gfx):
            raise UnsupportedError(problem)
        is_constant = access.is_function or not (storage_of(instruction) or self.may_see_writes(instruction))
        is_free = not access.has_effect and (is_constant or "reorder" in Ordering.of(instruction).semantics)
        position = Position() if is_free else self.order.position(instruction, storage.node, access.has_effect)
        if _TAKES_DERIVATIVES.match(instruction.opcode):
            dominators = self.flow.logical_dominators[storage.node]
            position = replace(position, quads=Quads(storage.exec, storage.node, dominators))
        operands = _Operands(instruction, access, storage, machine, label)
        shape = f"{access.shape} {operands.shape}" + f" after {self.order.unknown}" * (not is_free)
        if access.has_effect:
            self._write(operands, shape, position)
        else:
            self._read(operands, shape, position)
        self.order.passed(instruction, access.has_effect)

    def _write(self, operands: "_Operands", shape: str, position: Position) -> None:
        instruction, access, storage = operands.instruction, operands.access, self.storage
        channel = (storage.node, channel_of(instruction))
        key = (*channel, self._done[channel])
        parts = list(operands.parts())
        self._done[channel] += 1
        # Which bits of its data such a store reads is not modelled.
        vague = (
            instruction.opcode
            if access.half is None and "d16" in (*instruction.opcode.split("_"), *instruction.memory.words())
            else None
        )
        shape += f", one of {self._planned[channel]}" + f", of {access.size}" * bool(instruction.definitions)
        for index, (part, terms) in enumerate(parts):
            lanes = storage.active if operands.per_lane and part != "exec" else TRUE
            value = storage.value(instruction, f"{instruction.opcode} {part}", terms, lanes)
            self.listener.observed(
                Observation((*key, part), value, shape, Position() if index else position, unmodelled=vague)
            )
        for index, temp in enumerate(instruction.writes()):
            # Its operands are outputs, so both sides get the same back.
            name = f"returned:{self.flow.nodes[storage.node].label}.{key[1]}.{key[2]}.{index}"
            size = access.size * len(access.offsets) if access.size else temp.reg_class.size
            plain = input_terms(name, size, temp.reg_class.is_vgpr)
            data = bytes_of(*(storage.paths.variable(t.params[0], t.width, t.varying, storage.node) for t in plain))
            operands.define(temp, data)

    def _read(self, operands: "_Operands", shape: str, position: Position) -> None:
        instruction, access, storage = operands.instruction, operands.access, self.storage
        result, *scratch = instruction.writes()
        others = [term for _, terms in operands.others for term in terms] + [storage.exec] * access.crosses_lanes
        lanes = storage.active if operands.per_lane else TRUE
        value = storage.value(instruction, result.name or instruction.opcode, tuple(others), lanes)
        shape += "" if access.size else f" to {result.reg_class}"
        if instruction.opcode in LANE_FUNCTIONS:
            shape += f" under {operands.machine.mode}"
            scratch += [temp for temp in instruction.reads() if temp.reg_class.linear and storage.allocated]
        size, is_vgpr = access.size or result.reg_class.size, result.reg_class.is_vgpr
        read = Read(
            value,
            shape,
            position,
            operands.summands,
            0,
            size,
            bool(access.size),
            is_vgpr,
            access.alignment,
            operands.base,
        )
        data = [x for offset in access.offsets for x in self.listener.read(replace(read, offset=offset), storage.node)]
        for index, temp in enumerate(scratch):
            name = f"{operands.label}.scratch{index}"
            storage.write(temp, storage.arbitrary(name, temp.reg_class.size, temp.reg_class.is_vgpr))
        # The result may take the register of a linear VGPR that dies here.
        operands.define(result, data)

    def totals(self, channels: Iterable[str], last: Instruction) -> None:
        """A write that is lost or added shows in the bytes that its channel carries."""
        for channel in sorted(channels):
            own = [(write, size) for write, name, size in self._writes[self.storage.node] if name == channel]
            total = const(sum(size for _, size in own), 32)
            value = self.storage.value(own[-1][0] if own else last, f"bytes written to {channel}", (total,))
            self.listener.observed(Observation((self.storage.node, channel), value))


class _Operands:
    """An access's operands, sorted into its address, its data and the rest."""

    def __init__(self, instruction: Instruction, access: Access, storage: FlowStorage, machine: Machine, label: str):
        self.instruction, self.access, self.storage = instruction, access, storage
        self.machine, self.label = machine, label
        self.per_lane = not instruction.opcode.startswith(("s_", "p_")) or instruction.opcode in LANE_FUNCTIONS
        count = 1 if instruction.opcode in REDUCTIONS else len(instruction.operands)
        given = [i for i, operand in enumerate(instruction.operands[:count]) if not isinstance(operand.source, Undef)]
        if instruction.opcode in LANE_FUNCTIONS:
            given = [i for i in given if not ((temp := instruction.operands[i].temp) and temp.reg_class.linear)]
        self.others = [(i, pieces(self._bits(i))) for i in given if i not in (*access.summands, *access.data)]
        summands = [self._bits(i) for i in given if i in access.summands]
        if access.indexed and summands:
            self.others.append((access.summands[0], pieces(summands[0][:4])))
            summands[0] = summands[0][4:]
        self.base = next((terms[0] for i, terms in self.others if i == access.base and terms[0].width == 64), None)
        if any(len(data) not in (4, 8) for data in summands) or (len(instruction.definitions) > 1 and access.size):
            raise UnsupportedError(f"such operands of {instruction.opcode}")
        terms = [assemble(data) for data in summands] or [const(0, 32)] * bool(
            access.summands or access.size or any(access.offsets)
        )
        width = max((term.width for term in terms), default=32)
        if width == 32 and (kind := address_kind(instruction.opcode, storage_of(instruction))):
            # An address of one part rests on no answer, but must be as wide as that of a counterpart with several.
            is_sum = sum(term.value != 0 for term in terms) + any(access.offsets) > 1
            width = 32 if (machine if is_sum else replace(machine, asked={})).address_wraps(kind) else 64
        self.summands = tuple(term.resize(width) for term in terms)
        self.others = [(i, terms) for i, terms in self.others if self.base is None or i != access.base]
        self.shape = " ".join(f"{i}:{sum(term.width for term in terms)}" for i, terms in self.others)

    def _bits(self, index: int, size: int | None = None) -> Bytes:
        """An access finds a narrow value at the foot of its register, or in a d16_hi form half way up."""
        storage, temp = self.storage, self.instruction.operands[index].temp
        if temp and temp.reg_class.is_vgpr and (size or temp.reg_class.size % 4):
            data: Bytes = storage.on_active_lanes(storage.read_dwords(temp))
            size = size or temp.reg_class.size
        else:
            data = Mover(self.instruction, storage, self.label).operand(index, max(size or 4, 4))
        data = data[self.access.half or 0 :][:size] if size else data
        if size and len(data) < size:
            raise UnsupportedError(f"{self.instruction.opcode} of a narrower operand")
        return storage.for_bits(data)

    def parts(self) -> Iterator[tuple[str, tuple[Term, ...]]]:
        if self.per_lane:
            yield "exec", (self.storage.exec,)
        else:
            yield "order", (const(0, 8),)
        for index, terms in self.others:
            yield f"operand {index}", terms
        for stretch, offset in enumerate(self.access.offsets if self.summands else ()):
            suffix = f" {stretch}" if stretch else ""
            yield f"address{suffix}", (address(self.base, self.summands, offset, self.access.alignment),)
            if self.access.data:
                yield f"data{suffix}", pieces(self._bits(self.access.data[stretch], self.access.size))

    def define(self, temp: Temp, data: Bytes) -> None:
        """A load writes whole dwords, or in a d16 form halves."""
        access, storage = self.access, self.storage
        unit = 4 if access.half is None else 2
        if len(data) % unit and access.size:
            data = bytes_of(assemble(data).resize(8 * unit, access.signed))
        elif len(data) % unit:
            data = [*data, *storage.arbitrary(f"{self.label}.rest", 4, True)[: -len(data) % unit]]
        offset = temp.register.start % 4 - (access.half or 0) if temp.register and storage.allocated else 0
        if offset < 0 or len(data) < offset + temp.reg_class.size:
            raise UnsupportedError(f"such a result of {self.instruction.opcode}")
        storage.write(temp, data, storage.active if temp.reg_class.is_vgpr else TRUE, offset)
