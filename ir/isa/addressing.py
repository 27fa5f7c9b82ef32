"""The kinds of memory access, which differ in how they add up an address."""

from collections.abc import Collection
from typing import Literal, TypeAlias

AddressKind: TypeAlias = Literal["buffer", "scalar", "lds", "scratch", "global"]

_PREFIXES: dict[AddressKind, tuple[str, ...]] = {
    "scratch": ("scratch_", "s_scratch_"),
    "buffer": ("buffer_", "tbuffer_"),
    "scalar": ("s_load_", "s_store_", "s_atomic_", "s_buffer_"),
    "lds": ("ds_",),
    "global": ("global_", "flat_"),
}


def address_kind(opcode: str, storage: Collection[str] = ()) -> AddressKind | None:
    """None if the opcode adds up no address. `storage` is what the instruction prints after `storage:`."""
    kind = next((kind for kind, prefixes in _PREFIXES.items() if opcode.startswith(prefixes)), None)
    # Before GFX9, scratch memory is reached through a buffer.
    return "scratch" if kind == "buffer" and "scratch" in storage else kind
