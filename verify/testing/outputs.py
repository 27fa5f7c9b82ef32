"""Where the outputs of two runs differ, in bits that are loose in neither."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from emu.interpreter.environment import Cell
from emu.interpreter.interpreter import Run
from emu.interpreter.memory import Space
from emu.interpreter.state import Event, State
from emu.interpreter.words import ALL, Word, constant, joined, lanes_of
from emu.kernels.arrays import Array

_NAN_FIELDS = ((1 << 31, 0x7F800000, 0x007FFFFF), (1 << 15, 0x7C00, 0x03FF), (1 << 31, 0x7C000000, 0x03FF0000))
"""The sign, exponent and fraction of an f32, and of the f16 in each half."""


@dataclass(frozen=True, slots=True)
class Difference:
    """In one lane of one wave. A value is None if that side has no such output."""

    output: str
    lane: int
    width: int
    before: int | None
    after: int | None
    events: tuple[Event | None, Event | None] = (None, None)
    cell: Cell | None = None


def differing_bits(old: Word, new: Word) -> Array:
    """A NaN whose sign and payload are loose matches any NaN, but not the infinity that has the same exponent."""
    loose = old.open_bits | new.open_bits
    differing: Array = (old.bits ^ new.bits) & ~loose
    for sign, exponent, fraction in _NAN_FIELDS if old.loose is not None else ():
        is_marked = loose & (sign | exponent | fraction) == sign | fraction
        is_nan = is_marked & (old.bits & exponent == exponent) & (old.bits & fraction != 0)
        differing = differing | (is_nan & (new.bits & fraction == 0)) * np.uint32(fraction)
    return differing


def _value(words: Sequence[Word], row: int, lane: int) -> int:
    return sum(int(x.bits[row % len(x.bits), lane % x.bits.shape[1]]) << 32 * i for i, x in enumerate(words))


class Comparison:
    def __init__(self, before: Run, after: Run) -> None:
        self.before, self.after = before.state, after.state
        self.shape = (self.before.waves, self.before.wave)
        self.counted: Array = ~(before.cut_off | after.cut_off | self.before.lost | self.after.lost)
        self.counted &= ~self.before.had_dead_quad
        """The waves that ran to their end on both sides, along a path that nothing loose decided."""
        self.compared: Array = np.zeros(self.shape, np.bool_)
        """The lanes that had an output."""
        self._events = {key: self._of_events(key) for key in {**self.before.events, **self.after.events}}
        names = sorted({*self.before.memory.spaces, *self.after.memory.spaces} - {"vgpr_spill"})
        self._cells = {name: self._of_space(name) for name in names}
        self.lanes = self._lanes()
        """The lanes with a difference."""
        self.compared &= self.counted

    def _lanes(self) -> Array:
        found = np.zeros(self.shape, np.bool_)
        for lanes in self._events.values():
            found |= lanes
        for cells in self._cells.values():
            found[cells["wave"], cells["lane"]] = True
        return np.asarray(found & self.counted)

    def keep_common(self, other: "Comparison") -> None:
        """Keep only the differences that another comparison of the same waves has too."""
        self._events = {key: lanes & other._events.get(key, False) for key, lanes in self._events.items()}
        for name, cells in self._cells.items():
            common = np.isin(cells["key"], other._cells[name]["key"] if name in other._cells else ())
            self._cells[name] = {column: x[common] for column, x in cells.items()}
        self.counted = self.counted & other.counted
        self.lanes = self._lanes()

    @property
    def waves(self) -> Array:
        return np.flatnonzero(self.lanes.any(axis=1))

    @property
    def outputs(self) -> list[str]:
        return list(dict.fromkeys([*(name for name, _ in self._events), *self._cells]))

    def _of_events(self, key: tuple[str, int]) -> Array:
        old, new = self.before.events.get(key), self.after.events.get(key)
        lanes = [np.broadcast_to(x.lanes & x.happened if x else False, self.shape) for x in (old, new)]
        if old is None or new is None:
            return np.asarray(lanes[0] | lanes[1])
        both = old.happened & new.happened
        alone: Array = (lanes[0] ^ lanes[1]) & (~both | old.is_effect)
        size = max(len(old.words), len(new.words))
        pairs = zip(*([*x.words, *[constant(0)] * size][:size] for x in (old, new)), strict=True)
        differing = [Word(differing_bits(*pair)) for pair in pairs]
        is_firm = np.zeros((1, 1), np.bool_)
        for word in old.words:
            is_firm = is_firm | (word.open_bits != ALL)
        where = both & lanes[0] if old.is_vgpr or new.is_vgpr else both
        self.compared |= where & is_firm & (lanes[0] | ~lanes[0].any(axis=1, keepdims=True))
        if not (old.is_vgpr or new.is_vgpr) and 32 * size == self.before.wave:
            # If it is a lane mask, each lane answers for its own bit.
            return alone | where & lanes_of(joined(differing).bits)
        for word in differing:
            alone = alone | where & (word.bits != 0)
        return alone

    def _of_space(self, name: str) -> dict[str, Array]:
        """The dwords that differ. Bytes that one side did not store are as the environment has them."""
        tables = [state.memory.spaces.get(name, Space()) for state in (self.before, self.after)]
        only_after = np.flatnonzero(tables[0].find(tables[1]["key"][1:]) == 0) + 1
        cells = {
            column: np.concatenate([tables[0][column][1:], tables[1][column][only_after]])
            for column in ("key", "wave", "lane", "address", "phase")
        }
        rows = [table.find(cells["key"]) for table in tables]
        old, new = (Word(table["bits"][own], table["loose"][own]) for table, own in zip(tables, rows, strict=True))
        written = [table["written"][own] for table, own in zip(tables, rows, strict=True)]
        if (partly := np.flatnonzero(written[0] != written[1])).size:
            initial = np.zeros_like(old.bits)
            initial[partly] = _initial(self.before, name, {column: x[partly] for column, x in cells.items()})
            old, new = (Word(x.bits | initial & ~own, x.loose) for x, own in zip((old, new), written, strict=True))
        is_firm = written[0] & ~old.open_bits != 0
        self.compared[cells["wave"][is_firm], cells["lane"][is_firm]] = True
        differs = differing_bits(old, new).ravel() != 0
        return {column: x[differs] for column, x in (cells | {"before": old.bits, "after": new.bits}).items()}

    def outputs_of(self, row: int, lane: int) -> list[str]:
        """The outputs of one lane, whether they differ or not."""
        names = [name for (name, _), event in self.before.events.items() if event.happened[row, 0]]
        for name, table in self.before.memory.spaces.items():
            own = np.flatnonzero((table["wave"] == row) & (table["lane"] == lane) & (table["written"] != 0))
            names += [str(Cell(name, int(table["address"][x]), int(table["phase"][x]))) for x in own]
        return list(dict.fromkeys(names))

    def differences(self, row: int, lane: int | None = None) -> Iterator[Difference]:
        """Those of one wave: for each output, in that lane or else in the first."""
        wanted = np.ones(self.shape[1], np.bool_) if lane is None else np.arange(self.shape[1]) == lane
        for (name, count), lanes in self._events.items():
            if (own := lanes[row] & wanted).any():
                first, events = (
                    int(own.argmax()),
                    (self.before.events.get((name, count)), self.after.events.get((name, count))),
                )
                values = [
                    _value(x.words, row, first)
                    if x
                    and x.happened[row, 0]
                    and (not x.is_effect or np.broadcast_to(x.lanes, self.shape)[row, first])
                    else None
                    for x in events
                ]
                width = max(x.width for x in events if x)
                yield Difference(
                    name + f" (time {count + 1})" * bool(count), first, width, values[0], values[1], events
                )
        for name, cells in self._cells.items():
            for index in np.flatnonzero((cells["wave"] == row) & wanted[cells["lane"]])[:1]:
                found = {column: int(x[index]) for column, x in cells.items()}
                cell = Cell(name, found["address"], found["phase"])
                yield Difference(str(cell), found["lane"], 32, found["before"], found["after"], cell=cell)


def _initial(state: State, space: str, cells: dict[str, Array]) -> Array:
    """What the environment holds in each cell."""
    order = np.argsort(cells["wave"], kind="stable")
    columns = np.empty_like(order)
    columns[order] = np.arange(len(order)) - np.searchsorted(cells["wave"][order], cells["wave"][order])
    shape, places = (state.waves, int(columns.max()) + 1), (cells["wave"], columns)
    addresses, phases, lanes = (np.zeros(shape, dtype) for dtype in (np.uint64, np.uint32, np.bool_))
    addresses[places], phases[places], lanes[places] = cells["address"], cells["phase"], True
    return np.broadcast_to(state.environment.load(space, addresses, phases, lanes, ("", 0)), shape)[places]
