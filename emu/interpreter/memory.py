"""Memory: the bytes that each wave has stored, over what its environment holds."""

from functools import partial
from itertools import count, repeat
from typing import Any, Literal

import numpy as np

from emu.interpreter.environment import Environment, Reader
from emu.interpreter.words import Word, mix
from emu.kernels.arrays import Array

View = Literal["stale", "own", "aliased"]
"""A load sees no store; the wave's plain stores; or those, and whatever its stores with no model may have changed."""
_LOW_BITS = np.uint64(3)
_COLUMNS: dict[str, Any] = dict.fromkeys(("key", "address"), np.uint64)
_COLUMNS |= dict.fromkeys(("bits", "loose", "written", "wave", "phase", "lane", "line"), np.uint32)


def _in_lanes(array: Array, waves: Array, lanes: Array) -> Array:
    """The elements at those places, of an array that may have one row or one column for all."""
    rows, columns = array.shape
    found: Array = array[waves if rows > 1 else waves * 0, lanes if columns > 1 else 0]
    return found


class Space:
    """The dwords that waves have stored to in one address space, as a table with a row for each wave's dword.

    `written` has the bits that were stored. `lane` and `line` say by whom, last.
    """

    def __init__(self) -> None:
        self._rows: dict[int, int] = {}
        self._columns = {name: np.zeros(64, dtype) for name, dtype in _COLUMNS.items()}

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, column: str) -> Array:
        """Row 0 stays empty, and stands for every dword that was not stored to."""
        return self._columns[column][: len(self._rows) + 1]

    def find(self, keys: Array) -> Array:
        return np.fromiter(map(self._rows.get, keys.tolist(), repeat(0)), np.intp, len(keys))

    def add(self, keys: Array) -> Array:
        rows = self.find(keys)
        if not rows.all():
            is_new = rows == 0
            self._rows.update(zip(dict.fromkeys(keys[is_new].tolist()), count(len(self._rows) + 1)))
            rows[is_new] = self.find(keys[is_new])
            if len(self._rows) >= len(self._columns["key"]):
                self._columns = {name: np.pad(x, (0, len(self._rows))) for name, x in self._columns.items()}
        return rows


class Memory:
    """Each wave has its own. In a new phase of a space, other waves have read all of it and then replaced it."""

    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self.unphased: frozenset[str] = frozenset()
        """The spaces that other waves leave alone."""
        self.spaces: dict[str, Space] = {}
        self._phases: dict[str, Array] = {}
        self._counts: dict[str, Array] = {}
        self.first_phase = np.zeros((len(environment.exec), 1), np.uint32)

    def phase(self, space: str) -> Array:
        return self._phases.get(space, self.first_phase)

    def next_phase(self, space: str, waves: Array) -> None:
        if space not in self.unphased:
            self._phases[space] = self.phase(space) + (waves & self.environment.shared)

    def count(self, what: str) -> Array:
        """How many stores with no model each wave has made to a space."""
        return self._counts.get(what, self.first_phase)

    def note(self, what: str, waves: Array) -> None:
        self._counts[what] = self.count(what) + waves

    def _aliased(self, space: str) -> Array | None:
        """An image or a formatted store may change any buffer. This is added to the phase in which a load looks."""
        if space != "buffer" or self._counts.keys().isdisjoint(("buffer", "image")):
            return None
        found: Array = (self.count("buffer") + self.count("image")) * self.environment.shared * np.uint32(1000)
        return found

    def keys(self, addresses: Array, phases: Array) -> Array:
        """A 64-bit hash stands for the wave, the phase and the address."""
        return mix(mix(np.arange(len(phases))[:, None], phases), addresses)

    def load(
        self, space: str, addresses: Array, phases: Array, lanes: Array, size: int, reader: Reader, view: View
    ) -> tuple[Word, Array | None]:
        """Up to four bytes, and the lanes that read a stored byte."""
        byte = addresses & _LOW_BITS
        planes = self._dword(space, addresses ^ byte, phases, lanes, reader, view)
        if np.count_nonzero(byte) and (shift := 8 * byte.astype(np.uint32) * lanes).any():
            crosses = lanes & (shift > 32 - 8 * size)
            upper = self._dword(space, (addresses | 3) + 1, phases, crosses, reader, view) if crosses.any() else planes
            planes = [low >> shift | high << 32 - shift for low, high in zip(planes, upper, strict=True)]
        bits, *stored = [plane & (1 << 8 * size) - 1 for plane in planes] if size < 4 else planes
        return (Word(bits).loosened(stored[0]), stored[1] != 0) if stored else (Word(bits), None)

    def _dword(
        self, space: str, addresses: Array, phases: Array, lanes: Array, reader: Reader, view: View
    ) -> list[Array]:
        """Its bits; and if the space has been stored to, which are loose and which were stored."""
        table, later = self.spaces.get(space), self._aliased(space) if view == "aliased" else None
        initial = partial(self.environment.load, space, addresses, phases if later is None else phases + later)
        if table is None:
            return [initial(lanes, reader)]
        rows = np.zeros(lanes.shape, np.intp)
        rows[lanes] = table.find(_in_lanes(self.keys(addresses, phases), *np.nonzero(lanes)))
        written = table["written"][rows]
        if view == "stale":
            return [initial(lanes, reader), np.zeros_like(written), written]
        needed = lanes & (~written != 0)
        bits = table["bits"][rows]
        if needed.any():
            bits |= initial(needed, reader) & ~written
        return [bits, table["loose"][rows], written]

    def store(
        self, space: str, addresses: Array, phases: Array, lanes: Array, size: int, data: Word, line: int
    ) -> None:
        """Up to four bytes. Where lanes collide, the highest wins."""
        waves, columns = np.nonzero(lanes)
        if not len(waves):
            return
        table = self.spaces.setdefault(space, Space())
        at, phase, bits, loose = (_in_lanes(x, waves, columns) for x in (addresses, phases, data.bits, data.open_bits))
        unit = np.uint32 if size == 4 and not (at & 3).any() else np.uint8
        if unit is np.uint8:
            steps = np.arange(size, dtype=np.uint64)
            at = (at[:, None] + steps).ravel()
            bits, loose = ((x[:, None] >> 8 * steps).astype(np.uint8).ravel() for x in (bits, loose))
            waves, columns, phase = (np.repeat(x, size) for x in (waves, columns, phase))
        aligned = at & ~np.uint64(3)
        keys = mix(mix(waves, phase), aligned)
        rows = table.add(keys)
        places = rows if unit is np.uint32 else 4 * rows + (at & 3).astype(np.intp)
        for name, values in (("bits", bits), ("loose", loose), ("written", ~unit(0))):
            table[name].view(unit)[places] = values
        others = {"key": keys, "address": aligned, "wave": waves, "phase": phase, "lane": columns, "line": line}
        for name, other in others.items():
            table[name][rows] = other
