"""One search for all rows of the table.

It carries the hazards that have begun down every edge, for all registers at once, until nothing changes. Only for a
hazard that comes to its last instruction does it walk back, to find the shortest path that shows it.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import reduce
from heapq import heappop, heappush
from operator import or_, sub
from typing import NamedTuple, TypeAlias

from ir.machine.code import MachineCode
from ir.machine.hazards.facts import facts_of
from ir.machine.hazards.pattern import Hazard, Role, Then
from ir.machine.hazards.roles import hides_the_path
from ir.machine.registers import lowest_name
from ir.machine.violation import Violation

_Progress: TypeAlias = tuple[int, tuple[int, ...], int]
"""The step that is to come, what is left of its counts, and the other registers if a step has named some."""
_State: TypeAlias = dict[_Progress, int]
"""The registers for which a hazard has come so far."""


class _Step(NamedTuple):
    """A `Then`, with its roles worked out for each instruction."""

    then: Then
    matches: Sequence[int]
    ends: Sequence[int]
    costs: Sequence[tuple[int, ...]]
    counts: tuple[int, ...]


class Search:
    def __init__(self, code: MachineCode) -> None:
        self.facts = list(facts_of(code))
        self.successors = [code.successors(at) for at in range(len(self.facts))]
        self.predecessors: dict[int, list[int]] = {0: []} if self.facts else {}
        """Of the instructions that can be reached."""
        waiting = list(self.predecessors)
        while waiting:
            at = waiting.pop()
            for after in self.successors[at]:
                if after not in self.predecessors:
                    waiting.append(after)
                self.predecessors.setdefault(after, []).append(at)
        self.leaders = {at for at, above in self.predecessors.items() if above != [at - 1]}
        self.leaders.update(at + 1 for at, x in enumerate(code.instructions) if x.target is not None)
        self.leaders &= self.predecessors.keys()
        self.runs_on = [len(after) == 1 and after[0] not in self.leaders for after in self.successors]
        self._columns: dict[Role, list[int]] = {}

    def column(self, role: Role) -> list[int]:
        if role not in self._columns:
            self._columns[role] = list(map(role, self.facts))
        return self._columns[role]

    def _step(self, then: Then) -> _Step:
        ends = self.column(hides_the_path)
        for role in then.unless:
            ends = list(map(or_, ends, self.column(role)))
        costs = list(zip(*map(self.column, then.within), strict=True))
        return _Step(then, self.column(then.role), ends, costs, tuple(then.within.values()))

    def _in_reach(self, starts: list[int], then: Then) -> list[int]:
        """To save time, it drops the starts that are too far above every instruction that could come next."""
        matches = self.column(then.role)
        if not then.within or matches.count(0) <= starts.count(0):
            return starts
        count, limit = next(iter(then.within.items()))
        costs, left = self.column(count), [0] * len(starts)
        waiting = deque((at, limit) for at, match in enumerate(matches) if match)
        while waiting:
            at, rest = waiting.popleft()
            for above in self.predecessors.get(at, ()):
                if rest > left[above]:
                    left[above] = rest
                    waiting.append((above, rest - costs[above]))
        return [start if rest else 0 for start, rest in zip(starts, left, strict=True)]

    def violations(self, row: Hazard) -> Iterator[Violation]:
        shared = -1
        for role in (*(then.role for then in reversed(row.steps) if not then.is_other_register), row.first):
            if not (shared := shared & reduce(or_, filter(None, self.column(role)), 0)):
                return
        starts = [registers & shared for registers in self.column(row.first)]
        if row.steps:
            found = _Run(self, self._in_reach(starts, row.steps[0]), [self._step(then) for then in row.steps]).paths()
        else:
            found = (((at,), start) for at, start in enumerate(starts) if start and at in self.predecessors)
        for path, registers in found:
            yield Violation(row.name, row.cause.format(lowest_name(registers)), path, row.is_certain)


class _Run:
    def __init__(self, search: Search, starts: Sequence[int], steps: Sequence[_Step]) -> None:
        self.search, self.starts, self.steps = search, starts, steps
        self.begun: _Progress = (0, steps[0].counts, 0)
        self.states: list[_State] = [{}] * len(starts)
        """Above each instruction. A state is replaced, never changed."""
        columns = [step.ends for step in steps] + [step.matches for step in steps[:-1]]
        columns += [search.column(count) for step in steps for count in step.then.within]
        self.has_effect = list(map(any, zip(*columns, strict=True)))

    def _past(self, at: int, state: _State) -> _State:
        """What becomes of the hazards that have begun above an instruction."""
        after: _State = {}
        steps = self.steps
        for progress, registers in state.items():
            number, left, others = progress
            then, matches, ends, costs, counts = steps[number]
            if counts and any(cost := costs[at]):
                left = tuple(map(sub, left, cost))
            is_open = not counts or min(left) > 0
            if matches[at] and number + 1 < len(steps):
                following = steps[number + 1]
                met = registers & ~matches[at] if then.is_other_register else registers & matches[at]
                if met and (is_open or not following.then.counts_on):
                    ahead = left if following.then.counts_on else following.counts
                    key = (number + 1, ahead, matches[at] if then.is_other_register else others)
                    after[key] = after.get(key, 0) | met
            if end := ends[at]:
                registers &= ~end
                is_open = is_open and (not others or bool(others := others & ~end))
            if is_open and registers:
                key = (number, left, others)
                after[key] = after.get(key, 0) | registers
        return after

    def _spread(self) -> None:
        states, starts, begun, has_effect = self.states, self.starts, self.begun, self.has_effect
        leaders, successors, runs_on = self.search.leaders, self.search.successors, self.search.runs_on
        waiting, is_waiting = sorted(leaders), set(leaders)
        while waiting:
            is_waiting.remove(at := heappop(waiting))
            state = states[at]
            while True:
                if state and has_effect[at]:
                    state = self._past(at, state)
                if starts[at] and starts[at] & ~(old_starts := state.get(begun, 0)):
                    state = state | {begun: old_starts | starts[at]}
                if not runs_on[at]:
                    break
                at += 1
                states[at] = state
            for after in successors[at]:
                old = states[after]
                if new := {key: both for key, x in state.items() if (both := x | old.get(key, 0)) != old.get(key)}:
                    states[after] = old | new
                    if after not in is_waiting:
                        is_waiting.add(after)
                        heappush(waiting, after)

    def paths(self) -> Iterator[tuple[tuple[int, ...], int]]:
        """For each instruction that completes the hazard: a path to it, and the register."""
        self._spread()
        last = self.steps[-1]
        for at, (matched, state) in enumerate(zip(last.matches, self.states, strict=True)):
            for progress, registers in state.items() if matched and state else ():
                number, left, others = progress
                if (
                    number + 1 < len(self.steps)
                    or not (met := registers & matched)
                    or (others and not others & matched)
                ):
                    continue
                if not last.then.needs or last.counts[0] - left[0] < last.then.needs(self.search.facts[at]):
                    yield self._path(at, progress, met & -met), met
                    break

    def _path(self, end: int, progress: _Progress, register: int) -> tuple[int, ...]:
        below: dict[tuple[int, _Progress], tuple[int, _Progress] | None] = {(end, progress): None}
        waiting = deque(below)
        while True:
            at, progress = here = waiting.popleft()
            for above in self.search.predecessors[at]:
                if progress == self.begun and self.starts[above] & register:
                    path, place = [above, at], below[here]
                    while place:
                        path.append(place[0])
                        place = below[place]
                    return tuple(path)
                for earlier, registers in self.states[above].items():
                    is_new = registers & register and (above, earlier) not in below
                    if is_new and progress in self._past(above, {earlier: register}):
                        below[above, earlier] = here
                        waiting.append((above, earlier))
