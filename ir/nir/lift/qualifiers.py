"""What NIR's access qualifiers and barriers ask of caches and of the order of accesses."""

import math
import re
from typing import Literal

from ir.aco.memory import MemoryFields, MemorySemantics, Scope, StorageClass
from ir.isa.target import Gfx
from ir.nir.lift.builder import Builder, NoModelError, intrinsic
from ir.nir.shader import Instr

Verb = Literal["load", "store", "atomic", "returning atomic"]

_STORAGE = {
    "ssbo": StorageClass.BUFFER,
    "global": StorageClass.BUFFER,
    "image": StorageClass.IMAGE,
    "shared": StorageClass.SHARED,
    "task_payload": StorageClass.TASK_PAYLOAD,
    "shader_out": StorageClass.VMEM_OUTPUT,
}
_SCOPES = {scope.name: scope for scope in Scope} | {"QUEUE_FAMILY": Scope.QUEUEFAMILY}
_SCOPES |= dict.fromkeys(("NONE", "SHADER_CALL"), Scope.INVOCATION)
_ORDERS = {"ACQ": MemorySemantics.ACQUIRE, "REL": MemorySemantics.RELEASE}
_READ_MODIFY_WRITE = frozenset({MemorySemantics.VOLATILE, MemorySemantics.ATOMIC, MemorySemantics.RMW})
_WITH_LDS = ("COMPUTE_SHADER", "LOCAL_SHADER", "HULL_SHADER", "NEXT_GEN_GEOMETRY_SHADER")


def storage_of(x: Instr) -> frozenset[StorageClass]:
    return frozenset(_STORAGE[mode] for mode in x.flags("mem_modes") if mode in _STORAGE)


def _cache(gfx: Gfx, access: frozenset[str], verb: Verb) -> tuple[str, ...]:
    """A coherent access must get past the caches that the device does not share."""
    if "atomic" in verb:
        return ("atomic_return" if gfx >= Gfx.GFX12 else "glc",) * (verb != "atomic")
    is_coherent = not access.isdisjoint(("coherent", "volatile"))
    streams = "non-temporal" in access and "smem-amd" not in access
    if gfx >= Gfx.GFX12:
        scope = ("memory",) if "cp-ge-coherent-amd" in access else ("device",) * is_coherent
        return ("near_non_temporal_far_regular_temporal",) * streams + scope
    has_glc = is_coherent and (verb == "load" or gfx < Gfx.GFX11)
    return ("glc",) * has_glc + ("slc",) * streams + ("dlc",) * (has_glc and verb == "load" and 100 <= gfx < 110)


def _semantics(access: frozenset[str], verb: Verb) -> frozenset[MemorySemantics]:
    if "atomic" in verb:
        return _READ_MODIFY_WRITE
    found = {MemorySemantics.VOLATILE} if "volatile" in access else set[MemorySemantics]()
    if "reorderable" in access:
        return frozenset({*found, MemorySemantics.REORDER, MemorySemantics.PRIVATE})
    return frozenset({*found, MemorySemantics.ATOMIC} if "atomic" in access else found)


def fields_of(b: Builder, x: Instr, verb: Verb, storage: StorageClass | None) -> MemoryFields:
    """With no storage, it reads what nothing in the shader can change."""
    access, is_lds = x.flags("access"), storage == StorageClass.SHARED
    is_visible = verb != "load" and storage in (StorageClass.BUFFER, StorageClass.IMAGE)
    return MemoryFields(
        cache=() if is_lds else _cache(b.gfx, access, verb),
        swizzled="is-swizzled-amd" in access,
        disable_wqm=is_visible or ("skip-helpers" in access and "smem-amd" not in access and not is_lds),
        storage=frozenset({storage} if storage else ()),
        semantics=_semantics(access, verb) if storage else frozenset(),
    )


def _is_one_wave(b: Builder) -> bool:
    sizes = re.fullmatch(r"(\d{1,5}), (\d{1,5}), (\d{1,5})", b.shader.header.get("workgroup_size", ""))
    threads = math.prod(map(int, sizes.groups())) if sizes else 0
    if threads > b.wave or (sizes and b.shader.header.get("shader") == "MESA_SHADER_COMPUTE"):
        return 0 < threads <= b.wave
    b.assumed["that a workgroup is one wave, which the NIR of this stage does not show"] = None
    return True


def _reachable(b: Builder) -> set[StorageClass]:
    """The storage that a stage can touch."""
    hardware, software = (b.stage.hardware, b.stage.software) if b.stage else ("", ())
    found = {StorageClass.BUFFER, StorageClass.IMAGE}
    if hardware in _WITH_LDS or (hardware == "LEGACY_GEOMETRY_SHADER" and b.gfx >= Gfx.GFX9):
        found.add(StorageClass.SHARED)
    if "MS" in software or "TS" in software:
        found.add(StorageClass.TASK_PAYLOAD)
    if hardware not in ("COMPUTE_SHADER", "PIXEL_SHADER") or "TS" in software:
        found.add(StorageClass.VMEM_OUTPUT)
    return found


@intrinsic("barrier")
def barrier(b: Builder, x: Instr) -> None:
    waits, scope = (_SCOPES.get(x.indices.get(name, "")) for name in ("execution_scope", "memory_scope"))
    words = x.flags("mem_semantics")
    if not (waits and scope) or words & {"ARRIVE", "WAIT"}:
        raise NoModelError("this form of barrier")
    if Scope.WORKGROUP in (waits, scope) and b.hints.has_only_subgroup_barriers and _is_one_wave(b):
        waits, scope = (Scope.SUBGROUP if each == Scope.WORKGROUP else each for each in (waits, scope))
    orders, storage = frozenset(_ORDERS[word] for word in words if word in _ORDERS), storage_of(x) & _reachable(b)
    orders = frozenset(_ORDERS.values()) if orders and b.hints.has_only_full_barriers else orders
    steps = {"p_barrier": orders}
    if waits == Scope.WORKGROUP and b.hints.has("p_barrier_signal"):
        # A wave releases as it arrives, and acquires once the others have.
        steps = {"p_barrier_signal": orders - {_ORDERS["ACQ"]}, "p_barrier_wait": orders - {_ORDERS["REL"]}}
    for opcode, semantics in steps.items():
        b.emit(opcode, [], memory=MemoryFields(storage=storage, semantics=semantics, scope=scope, exec_scope=waits))
