"""What a program shows: stores, atomics, exports, barriers and outputs. Those of `before` are paired with `after`'s."""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable
from dataclasses import dataclass

from ir.aco.program import Instruction
from verify.kernel.certificate import MismatchError, OrderError
from verify.kernel.equality import Equality
from verify.kernel.masks import Mask
from verify.kernel.ordering import Position
from verify.kernel.values import Value


@dataclass(frozen=True, slots=True)
class Event:
    instruction: Instruction
    shape: Hashable
    """All that is not a value."""
    position: Position
    happens: Mask
    """The lanes that do it, or the waves."""
    values: tuple[tuple[str, Value], ...]
    lanes: Mask
    """Those in which the values matter."""
    reach: Mask


class Events:
    """Those of one channel keep their order, so the pairing needs no guess."""

    def __init__(self, equality: Equality) -> None:
        self.equality = equality
        self.shown: dict[tuple[str, int], Event] = {}
        """By `after`, and not yet by `before`."""
        self.paired: list[tuple[str, Event, Event]] = []
        self._counts: Counter[tuple[bool, str]] = Counter()
        self._unsafe: defaultdict[str, deque[tuple[Instruction, Mask]]] = defaultdict(deque)

    def show(self, channel: str, event: Event, is_before: bool) -> tuple[str, int]:
        """Returns a name that the two sides have in common."""
        key = (channel, self._counts[is_before, channel])
        self._counts[is_before, channel] += 1
        if not is_before:
            self.shown[key] = event
            return key
        name, theirs = event.instruction.opcode, self.shown.pop(key, None)
        lines = (event.instruction.line, theirs.instruction.line if theirs else None)
        if theirs is None:
            raise MismatchError(f"this {name} of before has no counterpart in after", lines)
        if event.shape != theirs.shape or len(event.values) != len(theirs.values):
            raise MismatchError(f"{name} and {theirs.instruction.opcode} differ in kind, size or fields", lines)
        if not event.position.may_become(theirs.position):
            if event.position.writes != theirs.position.writes:
                raise MismatchError(f"{name} has moved past a side effect that it may not pass", lines)
            raise OrderError(f"{name} has moved past a barrier that it must not pass", lines)
        if event.happens != theirs.happens:
            raise MismatchError(f"{name} could not be proved to run in the same lanes on both sides", lines)
        for (part, old), (_, new) in zip(event.values, theirs.values, strict=True):
            if not self.equality.equal(old, new, event.lanes, event.reach):
                raise MismatchError(f"{part} could not be proved the same on both sides", lines, (old, new))
        self.paired.append((channel, event, theirs))
        return key

    def may_fault(self, unit: str, load: Instruction, lanes: Mask, is_before: bool) -> None:
        """Nothing bounds a load through a pointer. So each of `after` needs one of `before` with all its lanes."""
        unsafe = self._unsafe[unit]
        if not is_before:
            unsafe.append((load, lanes))
        elif unsafe and self.equality.graph.within(unsafe[0][1], lanes):
            unsafe.popleft()

    def finish(self) -> None:
        for load, _ in (x for unsafe in self._unsafe.values() for x in unsafe):
            raise MismatchError(f"this {load.opcode} may run where before loads nothing, and fault", (None, load.line))
        for event in self.shown.values():
            instruction = event.instruction
            raise MismatchError(
                f"this {instruction.opcode} of after has no counterpart in before", (None, instruction.line)
            )
