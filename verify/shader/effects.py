"""Memory, exports, barriers and reductions: what is an output, what is read, and in which order."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from emu.machine import Machine, UnsupportedError
from emu.pseudo import Mover
from emu.storage import Bytes, assemble, bytes_of, input_terms, pieces
from emu.terms.term import TRUE, Term, const
from ir.constants import Constant
from ir.memory import ANY_STORAGE, Access, Ordering, describe
from ir.opcodes import expand, find_opcode
from ir.program import Instruction, Undef
from verify.shader.events import Ledger, Output, Position, Read, Value
from verify.shader.state import FlowStorage

REDUCTIONS = frozenset(expand("p_{reduce,inclusive_scan,exclusive_scan}"))
"""Their other operands and definitions are scratch."""
_FUNCTIONS = REDUCTIONS | {"p_constaddr"}
_OWN_CHANNELS = {"exp": "export", "s_sendmsg": "export", "p_barrier": "barrier", "p_init_scratch": "scratch"}
_BEHIND_CONTROL_BARRIERS = frozenset({"buffer", "shared", "task_payload"})


def is_access(instruction: Instruction) -> bool:
    name = instruction.opcode
    return name in _FUNCTIONS or name in _OWN_CHANNELS or find_opcode(name).format == "MEMORY"


def _describe(instruction: Instruction) -> Access:
    name = instruction.opcode
    if name in _FUNCTIONS or name in _OWN_CHANNELS:
        return Access(" ".join((name, *instruction.fields)), name in _OWN_CHANNELS, crosses_lanes=name in REDUCTIONS)
    return describe(instruction)


def _storage(instruction: Instruction, access: Access) -> frozenset[str]:
    if instruction.opcode in _OWN_CHANNELS:
        return frozenset({_OWN_CHANNELS[instruction.opcode]})
    is_lds = instruction.opcode.startswith("ds_") and not access.crosses_lanes
    implied = ["shared"] if is_lds else [ANY_STORAGE] * access.has_effect
    return Ordering.of(instruction).storage or frozenset(implied)


def writes_in(instructions: Iterable[Instruction]) -> Iterator[tuple[Instruction, str, int]]:
    """Each side effect, with its channel and the bytes that it writes. Effects in one channel keep their order."""
    for instruction in filter(is_access, instructions):
        if (access := _describe(instruction)).has_effect:
            yield instruction, ",".join(sorted(_storage(instruction, access))), (access.size or 4) * len(access.offsets)


class Effects:
    """The accesses of one node, in order."""

    def __init__(self, storage: FlowStorage, ledger: Ledger, all_ordered: bool) -> None:
        """`all_ordered`: a load that names no storage may read what the program writes."""
        self.storage, self.ledger, self.all_ordered = storage, ledger, all_ordered
        self.node = storage.node
        self._planned = Counter(name for _, name, _ in writes_in(storage.paths.flow.nodes[self.node].instructions()))
        self._done: Counter[str] = Counter()
        self._writes: Counter[str] = Counter()
        self._acquires: Counter[str] = Counter()
        self._releases: Counter[str] = Counter()
        self.unknown = 0
        """The side effects so far that are not modelled."""

    def run(self, instruction: Instruction, machine: Machine, label: str) -> None:
        access = _describe(instruction)
        classes, semantics = _storage(instruction, access), Ordering.of(instruction).semantics
        is_free = instruction.opcode in _FUNCTIONS or access.crosses_lanes or not (classes or self.all_ordered)
        is_free = not access.has_effect and (is_free or "reorder" in semantics)
        position = Position() if is_free else self._position(classes, semantics)
        operands = _Operands(instruction, access, self.storage, machine, label)
        shape = f"{access.shape} {operands.shape}" + f" after {self.unknown}" * (not is_free)
        if access.has_effect:
            self._write(operands, shape, position, classes)
        else:
            self._read(operands, shape, position)
        self._fence(instruction)

    def _position(self, classes: frozenset[str], semantics: frozenset[str]) -> Position:
        def count(counter: Counter[str]) -> int:
            return sum(counter[name] for name in classes) if classes - {ANY_STORAGE} else counter.total()

        writes = (self.node, count(self._writes), self._writes[ANY_STORAGE])
        acquires, releases = count(self._acquires), count(self._releases)
        if "atomic" in semantics:
            return Position((*writes, acquires, releases))
        return Position(writes) if "private" in semantics else Position(writes, acquires, releases)

    def _fence(self, instruction: Instruction) -> None:
        ordering = Ordering.of(instruction)
        waits = any(f.startswith("exec_scope:") and f != "exec_scope:invocation" for f in instruction.fields)
        self._acquires.update(ordering.storage if "acquire" in ordering.semantics else ())
        self._acquires.update(_BEHIND_CONTROL_BARRIERS if waits else ())
        self._releases.update(ordering.storage if "release" in ordering.semantics else ())

    def _write(self, operands: "_Operands", shape: str, position: Position, classes: frozenset[str]) -> None:
        instruction, storage = operands.instruction, self.storage
        channel = ",".join(sorted(classes))
        key = (self.node, channel, self._done[channel])
        parts = list(operands.parts())
        self._done[channel] += 1
        self._writes.update(classes)
        for index, (part, terms) in enumerate(parts):
            lanes = TRUE if part == "exec" or not operands.per_lane else storage.active
            value = Value(instruction, f"{instruction.opcode} {part}", terms, lanes, storage.nonzero)
            of_count = f"{shape}, one of {self._planned[channel]}"
            self.ledger.observed(Output((*key, part), value, of_count, Position() if index else position))
        for index, temp in enumerate(instruction.writes()):
            # Its operands are outputs, so both sides get the same back.
            name = f"returned:{storage.paths.flow.nodes[self.node].label}.{channel}.{key[2]}.{index}"
            plain = input_terms(name, temp.reg_class.size, temp.reg_class.is_vgpr)
            data = bytes_of(*(storage.paths.variable(t.params[0], t.width, t.varying, self.node) for t in plain))
            operands.define(index, data)

    def _read(self, operands: "_Operands", shape: str, position: Position) -> None:
        instruction, access, storage = operands.instruction, operands.access, self.storage
        result = instruction.definitions[0].temp
        others = [term for _, terms in operands.others for term in terms] + [storage.exec] * access.crosses_lanes
        lanes = storage.active if operands.per_lane else TRUE
        value = Value(instruction, result.name or instruction.opcode, tuple(others), lanes, storage.nonzero)
        size = access.size or result.reg_class.size
        shape += "" if access.size else f" to {result.reg_class}"
        if instruction.opcode in REDUCTIONS:
            shape += f" under {operands.machine.mode}"
        read = Read(value, shape, position, operands.summands, 0, size, bool(access.size), result.reg_class.is_vgpr)
        data = [x for offset in access.offsets for x in self.ledger.read(replace(read, offset=offset), self.node)]
        operands.define(0, data)
        for index, temp in enumerate(list(instruction.writes())[1:], 1):
            storage.write(temp, storage.arbitrary(f"{operands.label}.scratch{index}", temp.reg_class.size, False))

    def totals(self, channels: Iterable[str], fallback: Instruction) -> None:
        """A write that is lost or added shows in the bytes that its channel carries."""
        writes = list(writes_in(self.storage.paths.flow.nodes[self.node].instructions()))
        for channel in sorted(channels):
            own = [(instruction, size) for instruction, name, size in writes if name == channel]
            size = const(sum(size for _, size in own), 32)
            value = Value(own[-1][0] if own else fallback, f"bytes written to {channel}", (size,))
            self.ledger.observed(Output((self.node, channel), value))


class _Operands:
    """An access's operands, sorted into its address, its data and the rest."""

    def __init__(self, instruction: Instruction, access: Access, storage: FlowStorage, machine: Machine, label: str):
        self.instruction, self.access, self.storage, self.machine, self.label = (
            instruction,
            access,
            storage,
            machine,
            label,
        )
        self.per_lane = not instruction.opcode.startswith(("s_", "p_")) or instruction.opcode in REDUCTIONS
        self._mover = Mover(instruction, storage, label)
        count = 1 if instruction.opcode in REDUCTIONS else len(instruction.operands)
        given = [i for i, operand in enumerate(instruction.operands[:count]) if not isinstance(operand.source, Undef)]
        self.others = [(i, pieces(self._bits(i))) for i in given if i not in (*access.summands, *access.data)]
        summands = [self._bits(i) for i in given if i in access.summands]
        if access.indexed and summands:
            self.others.append((access.summands[0], pieces(summands[0][:4])))
            summands[0] = summands[0][4:]
        if any(len(data) not in (4, 8) for data in summands) or (len(instruction.definitions) > 1 and access.size):
            raise UnsupportedError(f"such operands of {instruction.opcode}")
        terms = [assemble(data) for data in summands] or [const(0, 32)] * bool(access.summands or access.size)
        width = max((term.width for term in terms), default=32)
        if terms and width == 32 and sum(term.value != 0 for term in terms) + any(access.offsets) > 1:
            machine.answer("address_wrap")
        # An address of one part is as wide as that of a twin with several.
        self.summands = tuple(
            term.resize(64 if machine.answers.get("address_wrap") == "never" else width) for term in terms
        )
        self.shape = " ".join(f"{i}:{sum(term.width for term in terms)}" for i, terms in self.others)

    def _bits(self, index: int) -> Bytes:
        return self.storage.for_bits(self._mover.operand(index, 4))

    def _data(self, index: int) -> Bytes:
        source, access = self.instruction.operands[index].source, self.access
        assert access.size
        if isinstance(source, Constant | Undef):
            data = self._mover.operand(index, max(access.size, 4))
        else:
            data = self.storage.on_active_lanes(self.storage.read_dwords(source))
        data = data[access.half or 0 :][: access.size]
        if len(data) < access.size:
            raise UnsupportedError(f"{self.instruction.opcode} of a narrower operand")
        return self.storage.for_bits(data)

    def parts(self) -> Iterator[tuple[str, tuple[Term, ...]]]:
        yield "exec", (self.storage.exec if self.per_lane else const(0, 8),)
        for index, terms in self.others:
            yield f"operand {index}", terms
        for stretch, offset in enumerate(self.access.offsets if self.summands else ()):
            suffix = f" {stretch}" if stretch else ""
            yield f"address{suffix}", (sum(self.summands[1:], self.summands[0]) + offset,)
            if self.access.data:
                yield f"data{suffix}", pieces(self._data(self.access.data[stretch]))

    def define(self, index: int, data: Bytes) -> None:
        """A load writes whole dwords, or in a d16 form one half."""
        access, storage, temp = self.access, self.storage, self.instruction.definitions[index].temp
        is_d16 = access.half is not None or "d16" in self.instruction.opcode
        unit = 2 if is_d16 else 4
        if len(data) % unit and access.size:
            data = bytes_of(assemble(data).resize(8 * unit, access.signed))
        elif len(data) % unit:
            data = [*data, *storage.arbitrary(f"{self.label}.rest", 4, True)[: -len(data) % unit]]
        place = temp.register.start % 4 if temp.register and storage.allocated else None
        offset = 0 if place is None or (is_d16 and not access.size) else place - (access.half or 0)
        if offset < 0 or len(data) < offset + temp.reg_class.size:
            raise UnsupportedError(f"such a result of {self.instruction.opcode}")
        storage.write(temp, data, storage.active if temp.reg_class.is_vgpr else TRUE, offset)
