"""What is outstanding after an instruction, what becomes of it at the next, and what that one must not do."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from ir.aco.memory import Scope, StorageClass
from ir.isa.target import Gfx
from ir.machine.code import MachineCode
from ir.machine.registers import Unit, lowest_name
from ir.machine.waits.counters import SENT, Event, largest
from ir.machine.waits.steps import NO_STORAGE, Step, Storage, steps_of
from ir.machine.waits.workgroup import Workgroup

_SCRATCH = frozenset({StorageClass.SCRATCH, StorageClass.VGPR_SPILL})
_LOW, _HIGH = 1, 2


class Role(Enum):
    RESULT = auto()
    SOURCE = auto()
    SCRATCH_STORE = auto()
    ACCESS = auto()
    """To memory that others see. No fence has ordered it yet."""
    RELEASED = auto()
    """An access that must be done before the next signal."""
    ACQUIRED = auto()
    """An atomic read that must be done before the next access."""


class Pending(NamedTuple):
    """One reason to wait for an instruction. Its age, the number of its queue behind it, is kept beside it."""

    origin: int
    """The index of the instruction."""
    event: Event
    role: Role
    registers: int = 0
    storage: Storage = NO_STORAGE
    scope: Scope = Scope.INVOCATION
    is_sent: bool = False


class Conflict(NamedTuple):
    cause: str
    registers: int = 0
    is_certain: bool = True
    in_any_lane: bool = False
    """Whether it arises even if the two instructions have no lane in common."""


@cache
def _halves(name: str) -> int:
    """Of its last VGPR, that a load writes."""
    if re.search(r"_d16_hi(_x)?$", name):
        return _HIGH
    return _LOW if re.search(r"_d16(_x|_xyz)?$", name) else _LOW | _HIGH


class Rules:
    def __init__(self, code: MachineCode, workgroup: Workgroup) -> None:
        self.steps, self._target, self._workgroup = steps_of(code), code.target, workgroup
        self._largest = largest(code.target.gfx)
        self._fenced = NO_STORAGE.union(*{step.order.releases | step.order.acquires for step in self.steps})
        self._frees_scratch = any(step.frees_scratch for step in self.steps)

    def issued(self, index: int) -> Iterator[Pending]:
        step = self.steps[index]
        for event in step.events:
            if event.results:
                yield Pending(index, event, Role.RESULT, event.results)
            if event.sources:
                yield Pending(index, event, Role.SOURCE, event.sources)
        x = step.instruction
        for event in step.events[: 1 + x.memory.may_use_lds]:
            if step.order.storage & self._fenced:
                access = Pending(index, event, Role.ACCESS, storage=step.order.storage)
                yield access
                yield from self._acquired(access, step)
            if self._frees_scratch and not x.definitions and (x.memory.storage & _SCRATCH or "scratch_" in x.opcode):
                yield Pending(index, event, Role.SCRATCH_STORE)

    def _acquired(self, access: Pending, fence: Step) -> Iterator[Pending]:
        if access.storage & fence.order.acquires and self.steps[access.origin].order.is_atomic_read:
            yield access._replace(role=Role.ACQUIRED, storage=fence.order.acquires, scope=fence.order.scope)

    def advanced(
        self, pending: Pending, age: int, step: Step, is_fenced: bool = True
    ) -> tuple[list[tuple[Pending, int]], Conflict | None]:
        """What is left of it below an instruction. Without `is_fenced`, a fence there is for other lanes."""
        event = pending.event
        if step.waits:
            if step.waits.get(event.counter, age + 1) <= age:
                return [], None
            if SENT in step.waits and pending.storage:
                pending = pending._replace(is_sent=True)
        left = [pending]
        if pending.role is Role.ACCESS and is_fenced:
            if pending.storage & step.order.releases:
                left.append(pending._replace(role=Role.RELEASED, storage=step.order.releases, scope=step.order.scope))
            conflict = self._conflict(left[-1], age, step)
            left += self._acquired(pending, step)
        else:
            conflict = self._conflict(pending, age, step)
        for later in step.events if event.queue else ():
            age += later.queue == event.queue
        return [(x, age) for x in left] if age < self._largest[event.counter] else [], conflict

    def _conflict(self, pending: Pending, age: int, step: Step) -> Conflict | None:
        found, role = None, pending.role
        if pending.registers:
            found = self._on_registers(pending, step)
        elif role is Role.RELEASED and pending.storage & step.order.signals:
            found = self._on_memory(pending, step, "other waves are signalled before a released access is done")
        elif role is Role.ACQUIRED and pending.storage & step.order.storage:
            found = self._on_memory(pending, step, "memory is accessed before the atomic that acquires it is done")
        elif role is Role.SCRATCH_STORE and step.frees_scratch:
            found = Conflict("scratch is freed with the VGPRs before a store to it is done", in_any_lane=True)
        return found and found._replace(cause=f"{found.cause}, which needs a wait for {pending.event.counter}({age})")

    def _on_registers(self, pending: Pending, step: Step) -> Conflict | None:
        written = pending.registers & step.used.writes
        if pending.role is Role.SOURCE:
            if written:
                return Conflict(f"{lowest_name(written)} is overwritten while it may not have been read yet", written)
        elif written and (found := self._on_result(pending, step, written)) and found.in_any_lane:
            return found
        elif read := pending.registers & step.used.reads:
            return Conflict(f"{lowest_name(read)} is read while a load into it may be outstanding", read)
        elif written and found:
            return found
        if step.leaves:
            cause = f"the next part of the shader starts while {lowest_name(pending.registers)} may be in use"
            return Conflict(cause, pending.registers, is_certain=False, in_any_lane=True)
        return None

    def _on_result(self, pending: Pending, step: Step, written: int) -> Conflict | None:
        first, event = self.steps[pending.origin], pending.event
        if event.writer and any(later.writer == event.writer for later in step.events):
            return None
        is_same_queue = step.unit is first.unit is Unit.VMEM and step.events[0].queue == event.queue
        if is_same_queue and not self._target.has_sram_ecc and written.bit_count() == 1:
            own, other = (
                _halves(x.instruction.opcode) if x.used.writes < 2 * written else _LOW | _HIGH for x in (first, step)
            )
            if not own & other:
                return None
        # From GFX11 on, a load may disturb the lanes that it does not load, for all but another VMEM load.
        is_wide = self._target.gfx >= Gfx.GFX11 and first.unit in (Unit.VMEM, Unit.LDS)
        is_wide = is_wide and not (step.unit is first.unit is Unit.VMEM)
        cause = f"{lowest_name(written)} is overwritten while a load into it may be outstanding"
        return Conflict(cause, written, in_any_lane=is_wide)

    def _on_memory(self, pending: Pending, step: Step, cause: str) -> Conflict | None:
        """One CU keeps the order in which its LDS, and in which its vector cache, are sent accesses."""
        queue, group = pending.event.queue, self._workgroup
        is_lds, is_local = queue == "lds", queue == "lds" or pending.scope <= Scope.WORKGROUP
        if is_local and group.has_several_waves is False:
            return None
        is_certain = not is_local or bool(group.has_several_waves)
        is_old = self._target.gfx < Gfx.GFX10
        if is_lds and step.unit is Unit.LDS and not step.instruction.memory.gds:
            return None
        if is_lds:
            is_kept = step.order.is_barrier and pending.is_sent
        else:
            is_cached = self.steps[pending.origin].unit is Unit.VMEM and queue not in (None, "samplecnt", "bvhcnt")
            is_behind = step.unit is Unit.VMEM or (step.order.is_barrier and (is_old or pending.is_sent))
            is_kept = is_local and is_cached and is_behind
        if is_kept and (is_old or group.is_on_one_cu):
            return None
        if is_kept and group.is_on_one_cu is None:
            cause, is_certain = f"{cause}, unless the workgroup runs on one CU", False
        return Conflict(cause, is_certain=is_certain, in_any_lane=step.unit is Unit.SALU)
