"""The fields of a memory instruction, an export or a barrier, and the words that ACO prints for them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum, StrEnum, auto
from typing import Any


class StorageClass(StrEnum):
    BUFFER = auto()
    GDS = auto()
    IMAGE = auto()
    SHARED = auto()
    TASK_PAYLOAD = auto()
    VMEM_OUTPUT = auto()
    SCRATCH = auto()
    VGPR_SPILL = auto()


class MemorySemantics(StrEnum):
    ACQUIRE = auto()
    RELEASE = auto()
    VOLATILE = auto()
    PRIVATE = auto()
    REORDER = auto()
    ATOMIC = auto()
    RMW = auto()


class Scope(IntEnum):
    INVOCATION = auto()
    SUBGROUP = auto()
    WORKGROUP = auto()
    QUEUEFAMILY = auto()
    DEVICE = auto()


@dataclass(frozen=True, slots=True)
class MemoryFields:
    """In the order in which they are printed. A field that is not printed has its default."""

    dfmt: str | None = None
    nfmt: str | None = None
    dmask: int | None = None
    """One bit a channel. None is every channel that the data has."""
    dim: str | None = None
    unrm: bool = False
    en: int | None = None
    """The channels of an export. None is all of them."""
    attribute: tuple[int, int] | None = None
    """Its number and channel."""
    wait_vdst: int | None = None
    wait_vsrc: int | None = None
    offset: int = 0
    offset0: int = 0
    offset1: int = 0
    gds: bool = False
    offen: bool = False
    idxen: bool = False
    addr64: bool = False
    cache: tuple[str, ...] = ()
    swizzled: bool = False
    tfe: bool = False
    da: bool = False
    lwe: bool = False
    r128: bool = False
    a16: bool = False
    d16: bool = False
    lds: bool = False
    nv: bool = False
    disable_wqm: bool = False
    may_use_lds: bool = False
    compr: bool = False
    done: bool = False
    vm: bool = False
    target: str | None = None
    """Of an export: `mrt0`, `mrtz`, `null`, `pos0`, `prim` or `param0`."""
    storage: frozenset[StorageClass] = frozenset()
    semantics: frozenset[MemorySemantics] = frozenset()
    scope: Scope = Scope.INVOCATION
    exec_scope: Scope | None = None
    other: tuple[str, ...] = ()
    """Words with no known meaning. Nothing may be assumed of an instruction that has one."""

    @staticmethod
    def parse(words: Iterable[str]) -> "MemoryFields":
        values: dict[str, Any] = {"cache": (), "other": ()}
        for word in words:
            name, value = _field(word)
            if name in ("cache", "other") or name in values:
                values["cache" if name == "cache" else "other"] += (word,)
            else:
                values[name] = value
        return MemoryFields(**values)

    def words(self) -> Iterator[str]:
        for name in self.__slots__:
            if (value := getattr(self, name)) != getattr(NO_FIELDS, name):
                yield from _words(name, value)


NO_FIELDS = MemoryFields()
SWITCHES = tuple(name for name in MemoryFields.__slots__ if getattr(NO_FIELDS, name) is False)
DIMENSIONS = ("1d", "2d", "3d", "cube", "1darray", "2darray", "2dmsaa", "2darraymsaa")
CACHE_FLAGS = (
    *("glc", "slc", "dlc", "se", "device", "memory", "reserved", "atomic_return", "accum_deferred_scope"),
    *("non_temporal", "high_temporal", "high_temporal_stay_dirty", "last_use_discard"),
    *(f"near_non_temporal_far_{far}" for far in ("regular_temporal", "high_temporal", "writeback")),
    "near_regular_temporal_far_non_temporal",
)
_CHANNELS = {"dmask": "xyzw", "en": "rgba"}
_SETS: dict[str, type[StrEnum]] = {"storage": StorageClass, "semantics": MemorySemantics}


def _field(word: str) -> tuple[str, object]:
    name, _, text = word.partition(":")
    if word in SWITCHES:
        return word, True
    if word in CACHE_FLAGS or name == "tmp":
        return "cache", None
    if word in DIMENSIONS:
        return "dim", word
    if re.fullmatch(r"(mrt|pos|param)\d+|mrtz|null|prim", word):
        return "target", word
    if found := re.fullmatch(r"attr(\d+)\.([xyzw])", word):
        return "attribute", (int(found[1]), "xyzw".index(found[2]))
    if name in ("offset", "offset0", "offset1", "wait_vdst", "wait_vsrc"):
        return name, int(text, 0)
    if name in ("dfmt", "nfmt"):
        return name, text
    if name in _CHANNELS:
        return name, sum(1 << bit for bit, letter in enumerate(_CHANNELS[name]) if letter in text)
    if name in _SETS and set(members := list(filter(None, text.split(",")))) <= set(_SETS[name]):
        return name, frozenset(map(_SETS[name], members))
    if name in ("scope", "exec_scope") and text.upper() in Scope.__members__:
        return name, Scope[text.upper()]
    return "other", None


def _words(name: str, value: Any) -> Iterable[str]:
    if name in ("cache", "other"):
        return tuple(value)
    if name in _CHANNELS:
        absent = "*" * (name == "en")
        value = "".join(letter if value >> bit & 1 else absent for bit, letter in enumerate(_CHANNELS[name]))
    elif name in _SETS:
        value = ",".join(member for member in _SETS[name] if member in value)
    elif isinstance(value, Scope):
        value = value.name.lower()
    elif name == "attribute":
        return [f"attr{value[0]}.{'xyzw'[value[1]]}"]
    return [name if value is True else value if name in ("dim", "target") else f"{name}:{value}"]
