"""Verdicts on thousands of cases, as a few rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ir.isa.target import Target
from verify.results import Verdict
from verify.rules.preconditions.space import Point

Condition = Mapping[str, tuple[str, ...]]
"""The values that some fields and flags must have. The others may have any."""
Axes = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True, slots=True)
class Row:
    """Every case on these targets that meets the condition has this verdict."""

    targets: tuple[Target, ...]
    condition: Condition
    verdict: Verdict


def meets(point: Point, condition: Condition) -> bool:
    return all(point[axis] in values for axis, values in condition.items())


def opposite(condition: Condition, axes: Axes) -> Condition:
    """The other values of each of its axes. A point fails the condition just if it has any of them."""
    return {axis: tuple(value for value in axes[axis] if value not in values) for axis, values in condition.items()}


class Region:
    """Targets on which the pair has the same verdicts. A set of points is an integer, with one bit for each."""

    def __init__(self, targets: Iterable[Target], axes: Axes, cases: Sequence[tuple[Point, Verdict]]) -> None:
        self.targets, self.axes, self.cases = tuple(targets), axes, cases
        self.verdicts = [verdict for verdict in reversed(Verdict) if any(v == verdict for _, v in cases)]
        self._with = {
            (axis, value): _bits(point[axis] == value for point, _ in cases) for axis in axes for value in axes[axis]
        }

    def rows(self) -> Iterator[Row]:
        return (Row(self.targets, condition, v) for v in self.verdicts for condition in self.cover([v]))

    def cover(self, verdicts: Sequence[Verdict]) -> list[Condition]:
        """Few, short conditions, of which one is met just where the verdict is among these."""
        wanted = left = _bits(verdict in verdicts for _, verdict in self.cases)
        found: list[Condition] = []
        while left:
            seed = self.cases[(left & -left).bit_length() - 1][0]
            options = (self._widened(seed, wanted, order) for order in (self.axes, reversed(list(self.axes))))
            found.append(max(options, key=lambda condition: (self.size(condition), -len(condition))))
            left &= ~self._points(found[-1])
        for condition in list(found):
            rest = self._points(condition)
            for other in found:
                rest &= ~self._points(other) if other is not condition else -1
            if not rest:
                found.remove(condition)
        return sorted(found, key=len)

    def size(self, condition: Condition) -> int:
        return self._points(condition).bit_count()

    def _widened(self, seed: Point, wanted: int, order: Iterable[str]) -> Condition:
        condition: dict[str, tuple[str, ...]] = {axis: (seed[axis],) for axis in self.axes}
        for axis in order:
            fitting = [v for v in self.axes[axis] if not self._points({**condition, axis: (v,)}) & ~wanted]
            condition[axis] = tuple(fitting)
        return {axis: values for axis, values in condition.items() if values != self.axes[axis]}

    def _points(self, condition: Condition) -> int:
        points = (1 << len(self.cases)) - 1
        for axis, values in condition.items():
            points &= sum(self._with[axis, value] for value in values)
        return points


def _bits(members: Iterable[bool]) -> int:
    return int("".join("01"[member] for member in members)[::-1], 2)
