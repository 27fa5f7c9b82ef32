"""What each instruction means for waits, worked out once."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ir.aco.memory import MemorySemantics, Scope, StorageClass
from ir.aco.program import Instruction
from ir.isa.target import Gfx
from ir.machine.code import MachineCode
from ir.machine.registers import Accesses, Unit, accesses, unit_of
from ir.machine.waits.counters import Event, events_of, waits_of

Storage = frozenset[StorageClass]
NO_STORAGE: Storage = frozenset()
_ALL = frozenset(StorageClass)
_BEYOND_THE_WORKGROUP = _ALL - {StorageClass.SHARED}
_BARRIERS = ("s_barrier", "s_barrier_signal", "s_barrier_signal_isfirst")
_SIGNALS = ("sendmsg(gs_done", "sendmsg(ordered_ps_done")
_CALLS = ("s_setpc_b64", "s_swappc_b64")


@dataclass(frozen=True, slots=True)
class Order:
    """An instruction's part in the memory model."""

    storage: Storage = NO_STORAGE
    """What it accesses that other invocations may see."""
    is_atomic_read: bool = False
    releases: Storage = NO_STORAGE
    acquires: Storage = NO_STORAGE
    scope: Scope = Scope.INVOCATION
    signals: Storage = NO_STORAGE
    """Once it has run, other waves may take it that all that was released in these classes is done."""
    is_barrier: bool = False


NO_ORDER = Order()


class Step(NamedTuple):
    instruction: Instruction
    unit: Unit
    used: Accesses
    touched: int
    """The registers that it reads or writes."""
    waits: Mapping[str, int]
    events: tuple[Event, ...]
    order: Order
    leaves: bool
    """Whether code that the log does not show may run next."""
    frees_scratch: bool
    is_plain: bool
    """Whether it matters only to operations on the registers that it touches."""


def _signalled(x: Instruction, gfx: Gfx, is_interlocked: bool) -> Storage:
    if x.opcode == "exp":
        # From GFX10 on, fragment shaders may start once positions and primitives are exported.
        is_geometry = (x.memory.target or "").startswith(("pos", "prim"))
        return _BEYOND_THE_WORKGROUP if (gfx >= Gfx.GFX10 if is_geometry else is_interlocked) else NO_STORAGE
    is_signal = x.opcode == "s_sendmsg" and "".join(x.fields).startswith(_SIGNALS)
    return _BEYOND_THE_WORKGROUP if is_signal else NO_STORAGE


def _order(x: Instruction, gfx: Gfx, is_interlocked: bool) -> Order:
    if x.opcode in _BARRIERS:
        return Order(signals=_ALL, is_barrier=True)
    if signals := _signalled(x, gfx, is_interlocked):
        return Order(signals=signals)
    storage, semantics, scope = x.memory.storage, x.memory.semantics, x.memory.scope
    if not storage or MemorySemantics.PRIVATE in semantics:
        return NO_ORDER
    is_atomic, is_update = MemorySemantics.ATOMIC in semantics, MemorySemantics.RMW in semantics
    fenced = storage if scope > Scope.SUBGROUP else NO_STORAGE
    return Order(
        storage=NO_STORAGE if x.opcode.startswith("p_barrier") else storage,
        is_atomic_read=is_atomic and (is_update or bool(x.definitions)),
        releases=fenced if MemorySemantics.RELEASE in semantics else NO_STORAGE,
        acquires=fenced if MemorySemantics.ACQUIRE in semantics else NO_STORAGE,
        scope=scope,
        signals=storage if is_atomic and (is_update or not x.definitions) else NO_STORAGE,
    )


def steps_of(code: MachineCode) -> list[Step]:
    gfx, last = code.target.gfx, len(code.instructions) - 1
    is_interlocked = any(one.instruction.opcode == "s_wait_event" for one in code.instructions)
    steps = []
    for index, one in enumerate(code.instructions):
        x = one.instruction
        unit, used, waits = unit_of(x.opcode), accesses(x, gfx, code.wave), waits_of(x, gfx)
        events: tuple[Event, ...] = ()
        order = NO_ORDER
        if unit is not Unit.VALU:
            events, order = tuple(events_of(x, unit, used, gfx)), _order(x, gfx, is_interlocked)
        runs_off = index == last and not x.opcode.startswith(("s_endpgm", "s_branch", "s_code_end"))
        leaves = runs_off or one.target == last + 1 or x.opcode in _CALLS
        frees = x.fields == ("sendmsg(dealloc_vgprs)",)
        is_plain = not (waits or events or leaves) and order is NO_ORDER
        steps.append(Step(x, unit, used, used.reads | used.writes, waits, events, order, leaves, frees, is_plain))
    return steps
