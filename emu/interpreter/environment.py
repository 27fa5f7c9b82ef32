"""What surrounds some waves: their first exec, their inputs, and the memory that they have not written."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol
from zlib import crc32

import numpy as np

from emu.kernels.arrays import Array
from ir.errors import InputError

Reader = tuple[str, int]
"""The temporary into which a dword is loaded, and which of its dwords."""
UNDEFINED = "undef"
"""The input from which all garbage is made. `undef:NAME` sets that of one temporary."""


class Cell(NamedTuple):
    """An aligned dword of memory. What an instruction with no model returns is read from a space named after it."""

    space: str
    address: int
    phase: int = 0
    """How many times other waves have had the chance to change it."""

    @staticmethod
    def parse(text: str) -> "Cell":
        """Raises InputError unless it is written as `buffer[0x10]`, or for a later phase `shared[0x10]/1`."""
        found = re.fullmatch(r"([\w.]+)\[(0x[0-9a-fA-F]{1,16}|0|[1-9]\d{0,17})\](?:/(\d{1,9}))?", text)
        if not found or int(found[2], 0) % 4:
            raise InputError(f"a dword of memory is SPACE[ADDRESS] with an address that is a multiple of 4, not {text}")
        return Cell(found[1], int(found[2], 0), int(found[3] or 0))

    def __str__(self) -> str:
        return f"{self.space}[{self.address:#x}]" + f"/{self.phase}" * bool(self.phase)


class Environment(Protocol):
    @property
    def exec(self) -> Array:
        """Of shape (waves, 1), and as wide as a wave."""

    @property
    def shared(self) -> Array:
        """Of the same shape: whether other waves change memory at barriers, atomics and volatile accesses."""

    def read(self, name: str, index: int, varying: bool) -> Array:
        """A dword of an input."""

    def undefined(self, name: str, index: int, varying: bool) -> Array:
        """A dword of garbage."""

    def load(self, space: str, addresses: Array, phases: Array, lanes: Array, reader: Reader) -> Array:
        """The dwords at aligned addresses. Only the given lanes matter."""


def garbage(seed: Array, name: str, index: int, varying: bool) -> Array:
    """It differs from name to name, and is 0 where the seed is."""
    return (seed if varying else seed[:, :1]) * np.uint32(crc32(name.encode(), index) | 1)


@dataclass(frozen=True)
class Given:
    """An environment that is listed. All that is not listed is 0."""

    exec: Array
    values: Mapping[tuple[str, int], Array] = field(default_factory=dict)
    """By name and dword."""
    cells: Mapping[Cell, Array] = field(default_factory=dict)
    """Each has one value, or one for each wave."""
    others: bool = False
    rest: Environment | None = None
    """If given, it supplies what is not listed."""

    @property
    def shared(self) -> Array:
        return np.full(self.exec.shape, self.others)

    def read(self, name: str, index: int, varying: bool) -> Array:
        if self.rest and (name, index) not in self.values:
            return self.rest.read(name, index, varying)
        found = self.values.get((name, index), np.zeros((1, 1), np.uint32))
        return found if varying else found[:, :1]

    def undefined(self, name: str, index: int, varying: bool) -> Array:
        if (f"{UNDEFINED}:{name}", index) in self.values:
            return self.read(f"{UNDEFINED}:{name}", index, varying)
        return garbage(self.read(UNDEFINED, 0, True), name, index, varying)

    def load(self, space: str, addresses: Array, phases: Array, lanes: Array, reader: Reader) -> Array:
        if (space, 0) in self.values:
            return self.read(space, 0, True)
        others = self.rest.load(space, addresses, phases, lanes, reader) if self.rest else np.zeros((1, 1), np.uint32)
        if not self.cells:
            return others
        addresses, phases, lanes, others = np.broadcast_arrays(addresses, phases, lanes, others)
        result, (rows, columns) = others.copy(), np.nonzero(lanes)
        for phase in np.unique(phases[lanes]).tolist():
            own = phases[rows, columns] == phase
            places = rows[own], columns[own]
            distinct, which = np.unique(addresses[places], return_inverse=True)
            table = np.full((len(distinct), len(self.exec)), -1, np.int64)
            for position, address in enumerate(distinct.tolist()):
                table[position] = self.cells.get(Cell(space, address, phase), -1)
            result[places] = np.where((found := table[which, places[0]]) < 0, result[places], found)
        return result
