"""Shrink a wave on which the sides differ, to the fewest lanes and the plainest values.

Each step tries many changes at once, one in each wave of a batch.
"""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np

from emu.interpreter.environment import UNDEFINED, Cell, Given, Reader, garbage
from emu.interpreter.words import ALL
from emu.kernels.arrays import UNSIGNED, Array
from ir.isa.types import FORMATS
from verify.testing.inputs import Waves, pick
from verify.testing.outputs import Comparison
from verify.testing.sides import COPIES, Sides
from verify.testing.usage import Kind, Usage

Place = tuple[str, int] | Cell | None
"""A dword of an input, one of memory, or exec."""
Example = dict[Place, Array]
Change = Callable[[Example], Example]
"""Gives the places that get new values."""

_HALVES = [FORMATS[16].encode(x) for x in (1.0, 2.0, -1.0)]
_PLAIN = {
    Kind.F32: [*map(FORMATS[32].encode, (1.0, 2.0, -1.0, 0.5, 3.0, 4.0, -2.0, -0.0)), 1, 0x7F800000, 0x7FC00000],
    Kind.F16: [*_HALVES, *(x << 16 for x in _HALVES), 0x8000, 1, 0x7C00, 0x7E00],
    Kind.F64_HIGH: [FORMATS[64].encode(x) >> 32 for x in (1.0, 2.0, -1.0, -0.0)],
}
_PLAIN_INTEGERS = [1, 2, 3, ALL, 1 << 31]
_MOST_SIMPLIFIED = 24
_EFFORT = 60_000
_TINY = 60


@dataclass
class _Recorder:
    """The environment of one wave, noting all that is read of it."""

    inner: Waves
    found: Example = field(default_factory=dict)
    readers: dict[Place, Reader] = field(default_factory=dict)

    @property
    def exec(self) -> Array:
        return self.inner.exec

    @property
    def shared(self) -> Array:
        return self.inner.shared

    def read(self, name: str, index: int, varying: bool) -> Array:
        bits = self.inner.read(name, index, varying)
        self.found[name, index] = np.broadcast_to(bits, (1, 8 * self.exec.itemsize if varying else 1))[0].copy()
        return bits

    def undefined(self, name: str, index: int, varying: bool) -> Array:
        if isinstance(self.inner, Given) and (f"{UNDEFINED}:{name}", index) in self.inner.values:
            return self.read(f"{UNDEFINED}:{name}", index, varying)
        return garbage(self.read(UNDEFINED, 0, True), name, index, varying)

    def load(self, space: str, addresses: Array, phases: Array, lanes: Array, reader: Reader) -> Array:
        if isinstance(self.inner, Given) and (space, 0) in self.inner.values:
            return self.read(space, 0, True)
        bits = self.inner.load(space, addresses, phases, lanes, reader)
        where, *columns = np.broadcast_arrays(lanes, addresses, phases, bits)
        for address, phase, value in zip(*(x[where].tolist() for x in columns), strict=True):
            self.found[Cell(space, address, phase)] = np.array([value], np.uint32)
            self.readers.setdefault(Cell(space, address, phase), reader)
        return bits


def _set(place: Place, lanes: slice | int | Array, value: int = 0, kept: int = 0) -> Change:
    """Of some lanes, keep the bits of `kept` and set those of `value`."""

    def change(example: Example) -> Example:
        new = example[place].copy()
        new[lanes] = new[lanes] & new.dtype.type(kept % (1 << 8 * new.itemsize)) | value
        return {place: new}

    return change


def _zeroed(places: Sequence[Place]) -> Change:
    return lambda example: {place: np.zeros_like(example[place]) for place in places}


def examine(sides: Sides, wave: Waves) -> Comparison:
    """Of one wave, with traces and a record of all that it reads."""
    return sides.beyond_doubt(_Recorder(wave), trace=True)


class Shrinker:
    def __init__(
        self, sides: Sides, usage: Usage, seen: Comparison, lane: int | None, deadline: float, fixed: Collection[str]
    ) -> None:
        """`seen` is from `examine`. If the difference shows only when choices are tried one by one, it is in `lane`."""
        self.sides, self.usage, self.deadline, self.fixed = sides, usage, deadline, fixed
        self.lane, self.copies = (int(seen.lanes[0].argmax()), 1) if lane is None else (lane, COPIES)
        self.width = max(4, min(96, 60_000 // sides.size) // self.copies)
        self.leans = sides.size < _TINY
        """If not, approximate functions are tried at the ends of their ranges only once the wave has been shrunk."""
        self.most_work = sides.work + _EFFORT / (1 if self.leans else len(sides.leans))
        self.rest = self._adopt(seen)
        self.others = bool(self.rest.shared[0, 0])

    def _adopt(self, seen: Comparison) -> Waves:
        recorder = seen.before.environment
        assert isinstance(recorder, _Recorder)
        self.example: Example = {None: recorder.exec[0].copy(), **recorder.found}
        self.readers = recorder.readers
        self.seen: Comparison | None = seen
        """Of the example as it stands."""
        return recorder.inner

    def _examined(self, rest: Waves | None) -> Comparison:
        self._adopt(seen := self.seen or examine(self.sides, self.environment([{}], rest)))
        return seen

    def _may_go_on(self) -> bool:
        return self.sides.work < self.most_work and time.monotonic() < self.deadline

    def environment(self, examples: Sequence[Example], rest: Waves | None = None) -> Given:
        def rows(place: Place) -> Array:
            own = [example.get(place, self.example[place]) for example in examples]
            return np.stack(own) if place is None or any(place in x for x in examples) else own[0][None]

        cells = {place: rows(place)[:, 0] for place in self.example if isinstance(place, Cell) and not rest}
        values = {place: rows(place) for place in self.example if place and not isinstance(place, Cell)}
        return Given(rows(None), values, cells, self.others, rest and pick(rest, np.zeros(len(examples), np.intp)))

    def _hold(self, examples: Sequence[Example], rest: Waves | None, leans: bool = False) -> Array:
        waves = self.environment(examples, rest)
        lanes = np.full(len(examples), self.lane) if self.copies > 1 else None
        found: Array = self.sides.refuted(waves, lanes, self.copies, leans or self.leans) & (waves.exec[:, 0] != 0)
        return found

    def _try(self, groups: Sequence[Sequence[Change]], rest: Waves | None = None) -> None:
        """Make the first change of each group that keeps the difference."""

        def is_new(change: Change) -> bool:
            return any((x != self.example[place]).any() for place, x in change(self.example).items())

        changes = [(number, change) for number, group in enumerate(groups) for change in takewhile(is_new, group)]
        working: dict[int, Change] = {}
        for start in range(0, len(changes), self.width):
            some = [(number, change) for number, change in changes[start : start + self.width] if number not in working]
            if some and self._may_go_on():
                holds = self._hold([change(self.example) for _, change in some], rest)
                for (number, change), is_kept in zip(some, holds, strict=True):
                    if is_kept:
                        working.setdefault(number, change)
        pending = list(working.values())
        while pending and self._may_go_on():
            steps: list[Example] = [{}]
            for change in pending[: self.width]:
                steps.append(steps[-1] | change(self.example | steps[-1]))
            count = max(np.flatnonzero(self._hold(steps[1:], rest)) + 1, default=0)
            self.example, self.seen = self.example | steps[count], None if count else self.seen
            pending = pending[count + (count < len(steps) - 1) :]

    def _places(self, cells: bool) -> list[Place]:
        return [
            p
            for p, x in self.example.items()
            if p and p[0] not in self.fixed and x.any() and (cells or not isinstance(p, Cell))
        ]

    def _rotations(self, wave: int) -> Iterator[Change]:
        def rotated(distance: int, masks: list[Place]) -> Change:
            def change(example: Example) -> Example:
                new: Example = {place: np.roll(x, -distance) for place, x in example.items() if len(x) > 1}
                new[None] = example[None] >> distance | example[None] << wave - distance
                for place in masks:
                    assert isinstance(place, tuple)
                    parts = [(place[0], index) for index in range(wave // 32)]
                    mask = np.concatenate([example[part] for part in parts]).view(UNSIGNED[wave])
                    halves = (mask >> distance | mask << wave - distance).view(np.uint32)
                    new |= {part: halves[index : index + 1] for index, part in enumerate(parts)}
                return new

            return change

        inputs = self.sides.before.interface.inputs.items()
        masks: list[Place] = [
            (name, 0) for name, temp in inputs if not temp.reg_class.is_vgpr and 8 * temp.reg_class.size == wave
        ]
        for distance in dict.fromkeys(self.lane - self.lane % step for step in (1, 4, 8, 16, 32) if self.lane >= step):
            yield from (rotated(distance, own) for own in ([], masks))

    def _shrink_inputs(self, rest: Waves | None) -> None:
        wave = self.sides.machine.wave
        if self.copies == 1:
            self._try([list(self._rotations(wave))], rest)
            self.lane = int(self._examined(rest).lanes[0].argmax())
        lane = self.lane
        if self.sides.before.program.launch != "full":
            masks = [(1 << size) - 1 << lane - lane % size for size in (1, 2, 4, 16)]
            self._try([[_set(None, 0, kept=mask) for mask in masks]], rest)
            bits = [bit for bit in reversed(range(wave)) if int(self.example[None][0]) >> bit & 1 and bit != lane]
            self._try([[_set(None, 0, kept=~(1 << bit))] for bit in bits], rest)
        others = [np.arange(wave) // size != lane // size for size in (1, 4, 16)]
        groups = [
            [_zeroed([p]), *(_set(p, x) for x in others if len(self.example[p]) > 1)] for p in self._places(False)
        ]
        self._try(groups, rest)
        for size in (16, 4, 1):
            stretches = ((p, slice(at, at + size)) for p in self._places(False) for at in range(0, wave, size))
            found = [[_set(p, x)] for p, x in stretches if self.example[p][x].any()]
            self._try(found if len(found) <= 2 * self.width else [], rest)

    def _shrink_memory(self) -> None:
        for _ in range(4):
            cells = [place for place in self._places(True) if isinstance(place, Cell)]
            size = -(-len(cells) // self.width) or 1
            self._try([[_zeroed(cells[start : start + size])] for start in range(0, len(cells), size)])
            if size == 1:
                break

    def _kind(self, place: Place) -> Kind:
        reader = self.readers.get(place) if place is None or isinstance(place, Cell) else place
        return self.usage.kinds.get(reader or ("", 0), Kind.INTEGER)

    def _simplify(self) -> None:
        def values() -> list[tuple[Place, int, Kind]]:
            found = [(p, int(lane)) for p in self._places(True) for lane in np.flatnonzero(self.example[p])]
            return [(place, lane, self._kind(place)) for place, lane in found[:_MOST_SIMPLIFIED]]

        def plain(kind: Kind) -> list[int]:
            return [0, *_PLAIN.get(kind, _PLAIN_INTEGERS)]

        def simpler(place: Place, lane: int, kind: Kind) -> list[int]:
            value = int(self.example[place][lane])
            return plain(kind)[: plain(kind).index(value) if value in plain(kind) else None]

        for _ in range(2):
            self._try([[_set(place, lane, x) for x in simpler(place, lane, kind)] for place, lane, kind in values()])
        left = [
            (place, lane, kind) for place, lane, kind in values() if int(self.example[place][lane]) not in plain(kind)
        ]
        self._try([[_set(p, lane, FORMATS[32].one, 0x7FFFFF)] for p, lane, kind in left if kind is Kind.F32])
        for size in (8, 1):
            fields = [((1 << size) - 1) << shift for shift in range(0, 32, size)]
            self._try(
                [
                    [_set(place, lane, kept=~bits)]
                    for place, lane, kind in left[:8]
                    for bits in fields
                    if int(self.example[place][lane]) & bits and not (kind is Kind.F32 and bits & 0x7F800000)
                ]
            )

    def run(self) -> tuple[Given, Comparison]:
        """The smallest wave found, with all that it reads listed, and what `examine` finds in it."""
        first = self.environment([{}]), self._examined(None)
        has_memory = any(isinstance(place, Cell) for place in self.example)
        # While addresses change, the seeded memory has something at each of them.
        self._shrink_inputs(self.rest if has_memory else None)
        if has_memory:
            self._examined(self.rest)
            self._shrink_memory()
            self._shrink_inputs(None)
        self._simplify()
        if self.others and not any(isinstance(place, Cell) and place.phase for place in self._places(True)):
            self.others = False
            self.others = not (self._may_go_on() and self._hold([{}], None)[0])
            self.seen = self.seen if self.others else None
        small = self.environment([{}]), self._examined(None)
        is_plain = self.copies == 1 and (self.leans or len(self.sides.leans) == 1)
        return small if (small[1].lanes.any() if is_plain else self._hold([{}], None, True)[0]) else first
