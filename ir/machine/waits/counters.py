"""The counters of each generation: what an instruction adds to them, and what it waits for.

Operations in one queue leave their counter in the order of issue. So if one has N of its queue behind it, it is done
once the counter is at most N, whatever else that counter counts. An operation in no queue is done only at 0.
"""

from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from typing import NamedTuple

from ir.aco.program import EXEC, NULL, Instruction
from ir.isa.opcodes import expand
from ir.isa.target import Gfx
from ir.machine.immediates import unpacked_counters
from ir.machine.memory import has_sampler
from ir.machine.registers import VGPRS, Accesses, Unit

SENT = "vm_vsrc"
"""It counts the VMEM and LDS instructions that have not yet left the wave for the CU's cache or LDS."""

_LARGEST: dict[Gfx, Mapping[str, int]] = {
    Gfx.GFX12: {"loadcnt": 63, "storecnt": 63, "samplecnt": 63, "bvhcnt": 7, "dscnt": 63, "kmcnt": 31, "expcnt": 7},
    Gfx.GFX10: {"vmcnt": 63, "vscnt": 63, "lgkmcnt": 63, "expcnt": 7},
    Gfx.GFX9: {"vmcnt": 63, "lgkmcnt": 15, "expcnt": 7},
    Gfx.GFX6: {"vmcnt": 15, "lgkmcnt": 15, "expcnt": 7},
}
"""From each generation on. A wave issues nothing that would overflow a counter."""
_PACKED = frozenset(expand("s_waitcnt s_waitcnt_depctr s_wait_{load,store}cnt_dscnt"))
_SINGLE = {name: name.rpartition("_")[2] for name in expand("s_waitcnt_{exp,lgkm,vm,vs}cnt")}
_SINGLE |= {name: name.rpartition("_")[2] for name in expand("s_wait_{bvh,ds,exp,km,load,sample,store}cnt")}
_MESSAGES = ("s_sendmsg", "s_barrier_signal_isfirst", "s_get_barrier_state")
_POINT_SAMPLES = frozenset(expand("image_sample{,_l,_lz}"))
"""GFX11.5 may run these as loads."""
_EXEC = 3 << EXEC


class Event(NamedTuple):
    """One step up of a counter."""

    counter: str
    queue: str | None
    results: int = 0
    """The registers that are written at some time before the counter steps down."""
    sources: int = 0
    """Those that are read at some time before then."""
    writer: str | None = None
    """Operations with the same writer write their results in the order of issue."""


@cache
def largest(gfx: Gfx) -> Mapping[str, int]:
    return next(values for first, values in _LARGEST.items() if gfx >= first)


@lru_cache(1 << 10)
def _waits(name: str, bits: int, gfx: Gfx) -> Mapping[str, int]:
    given = unpacked_counters(name, bits, gfx) if name in _PACKED else {_SINGLE[name]: bits}
    limits = {**largest(gfx), SENT: 1}
    return {counter: value for counter, value in given.items() if value < limits.get(counter, 0)}


def waits_of(x: Instruction, gfx: Gfx) -> Mapping[str, int]:
    """The most that each counter can be when the instruction is issued."""
    name = x.opcode
    # On GFX12, `s_waitcnt` ignores its immediate and waits for everything.
    if name == "s_wait_idle" or (name == "s_waitcnt" and gfx >= Gfx.GFX12):
        return dict.fromkeys(largest(gfx), 0)
    if name in _PACKED or name in _SINGLE:
        # GFX10's forms add an SGPR to the immediate.
        is_known = all(t.register and t.register.is_special(NULL) for t in x.reads())
        return _waits(name, x.number("imm") or 0, gfx) if is_known else {}
    most = x.number("wait_exp") if x.fields else None
    return {} if most is None else {"expcnt": most}


def _vector_memory(x: Instruction, used: Accesses, gfx: Gfx) -> Iterator[Event]:
    name = x.opcode
    kind = "bvh" if "bvh" in name else "sample" if has_sampler(name) or name == "image_msaa_load" else "load"
    if gfx >= Gfx.GFX12:
        counter = f"{kind}cnt" if x.definitions or name == "global_inv" else "storecnt"
    else:
        counter = "vmcnt" if x.definitions or gfx < Gfx.GFX10 else "vscnt"
    is_flat = name.startswith("flat_")
    reaches_lds = is_flat and x.memory.may_use_lds
    is_ordered = not reaches_lds or gfx >= Gfx.GFX10
    has_any_order = gfx >= Gfx.GFX12 or is_flat or (gfx >= Gfx.GFX11_5 and name in _POINT_SAMPLES)
    if x.operands or gfx >= Gfx.GFX12:
        yield Event(counter, counter if is_ordered else None, used.writes, writer=None if has_any_order else kind)
    if is_flat:
        yield Event(_lds_counter(gfx), "lds" if is_ordered else None, used.writes * reaches_lds)


def _lds_counter(gfx: Gfx) -> str:
    return "dscnt" if gfx >= Gfx.GFX12 else "lgkmcnt"


def _export_queue(target: str) -> str:
    if target in ("mrt21", "mrt22"):
        return "dual source"
    return "mrt" if target in ("mrtz", "null") else target.rstrip("0123456789")


def events_of(x: Instruction, unit: Unit, used: Accesses, gfx: Gfx) -> Iterator[Event]:
    """The first is that of its access to memory, if it has one."""
    scalar = "kmcnt" if gfx >= Gfx.GFX12 else "lgkmcnt"
    if unit is Unit.VMEM:
        yield from _vector_memory(x, used, gfx)
    elif unit is Unit.SMEM:
        yield Event(scalar, None, used.writes)
    elif unit is Unit.LDS and x.opcode != "ds_nop":
        queue = "gds" if x.memory.gds else "lds"
        yield Event(_lds_counter(gfx), queue, used.writes, writer=queue)
        if x.memory.gds:
            yield Event("expcnt", "gds sources", sources=used.operands & VGPRS | _EXEC)
    elif unit is Unit.LDS_DIRECT:
        yield Event("expcnt", "parameters", used.writes)
    elif unit is Unit.EXPORT:
        yield Event("expcnt", _export_queue(x.memory.target or ""), sources=used.operands & VGPRS | _EXEC)
    elif x.opcode.startswith(_MESSAGES):
        yield Event(scalar, x.opcode.removesuffix("_b32").removesuffix("_b64"), used.writes)
