"""On every path, machine code must wait for an operation before it depends on it.

A dataflow that knows nothing of lanes clears nearly every instruction. Those that it does not clear are followed along
the paths that a wave, and then one of their own lanes, can take.
"""

from collections import deque
from collections.abc import Iterator, Mapping
from heapq import heappop, heappush
from typing import NamedTuple

from ir.aco.program import EXEC
from ir.machine.code import MachineCode
from ir.machine.registers import SCALARS, Unit
from ir.machine.violation import Violation
from ir.machine.waits.lanes import Lanes, Node, segments
from ir.machine.waits.rules import Conflict, Pending, Rules
from ir.machine.waits.workgroup import Workgroup

_Ages = dict[Pending, int]


def _lower(ages: _Ages, pending: Pending, age: int) -> bool:
    """Of two paths, the one with less behind an operation needs the stricter wait."""
    is_lower = age < ages.get(pending, age + 1)
    if is_lower:
        ages[pending] = age
    return is_lower


def _through(rules: Rules, run: range, ages: _Ages, suspects: set[int]) -> _Ages:
    watched = -1
    for index in run:
        step = rules.steps[index]
        if step.is_plain and not step.touched & watched:
            continue
        before, ages, watched = ages, {}, 0
        for pending, age in before.items():
            left, conflict = rules.advanced(pending, age, step)
            if conflict:
                suspects.add(pending.origin)
            for one in left if pending.origin not in suspects else ():
                _lower(ages, *one)
                watched |= pending.registers
        for pending in rules.issued(index):
            ages[pending] = 0
            watched |= pending.registers
    return ages


def _suspects(code: MachineCode, rules: Rules, runs: Mapping[int, range]) -> set[int]:
    """The instructions that are not waited for in time, if every branch can go both ways and all lanes are one."""
    suspects: set[int] = set()
    entries: dict[int, _Ages] = {0: {}}
    work = [0]
    while work:
        run = runs[heappop(work)]
        ages = _through(rules, run, entries[run.start], suspects)
        for following in code.successors(run[-1]):
            is_new, entry = following not in entries, entries.setdefault(following, {})
            if (sum(_lower(entry, *one) for one in ages.items()) or is_new) and following not in work:
                heappush(work, following)
    return suspects


class _Visit(NamedTuple):
    node: Node
    indices: range
    ages: _Ages
    is_guess: bool
    previous: "_Visit | None" = None

    def path(self, last: int) -> tuple[int, ...]:
        runs, visit = [range(self.indices.start, last + 1)], self.previous
        while visit:
            runs.append(visit.indices)
            visit = visit.previous
        return (runs[-1].start - 1, *(index for run in reversed(runs) for index in run))


def _has_stale_exec(rules: Rules, node: Node) -> bool:
    """ACO leaves exec as it is until an instruction needs it, so it may not say which lanes are meant to be here."""
    return not any(
        rules.steps[at].unit is not Unit.SALU and rules.steps[at].used.reads >> EXEC & 1 for at in node.indices
    )


def _conflicts(rules: Rules, index: int, nodes: list[Node], is_lane: bool) -> Iterator[tuple[_Visit, int, Conflict]]:
    """Those of one instruction, nearest first, on the paths of a lane or of a wave."""
    issued = dict.fromkeys(rules.issued(index), 0)
    work = deque(_Visit(node, range(index + 1, node.indices.stop), issued, node.is_guess) for node in nodes)
    seen: dict[tuple[Node, bool], _Ages] = {}
    while work:
        visit = work.popleft()
        node, ages = visit.node, visit.ages
        is_fenced = not is_lane or node.is_active or _has_stale_exec(rules, node)
        for at in visit.indices:
            step, before, ages = rules.steps[at], ages, {}
            for pending, age in before.items():
                if step.is_plain and not step.touched & pending.registers:
                    _lower(ages, pending, age)
                    continue
                left, conflict = rules.advanced(pending, age, step, is_fenced)
                for one in left:
                    _lower(ages, *one)
                if conflict:
                    yield visit, at, conflict
            if not ages:
                break
        for way in node.ways if is_lane else node.wave_ways:
            is_guess = visit.is_guess or way.is_guess
            if news := {x: age for x, age in ages.items() if _lower(seen.setdefault((way, is_guess), {}), x, age)}:
                work.append(_Visit(way, way.indices, news, is_guess, visit))


def _violations(rules: Rules, index: int, nodes: list[Node]) -> Iterator[Violation]:
    def violation(visit: _Visit, at: int, conflict: Conflict, is_sure: bool = True) -> Violation:
        return Violation("wait", conflict.cause, visit.path(at), is_sure and conflict.is_certain)

    reached: dict[int, bool] = {}
    is_scalar = rules.steps[index].unit in (Unit.SALU, Unit.SMEM)
    for visit, at, conflict in _conflicts(rules, index, [x for x in nodes if x.leads], is_lane=False):
        if conflict.registers & SCALARS:
            yield violation(visit, at, conflict, not visit.is_guess)
        else:
            reached[at] = reached.get(at, False) or not visit.is_guess
    starts = [x for x in nodes if x.is_active or (is_scalar and _has_stale_exec(rules, x))] if reached else []
    for visit, at, conflict in _conflicts(rules, index, starts, is_lane=True):
        node, step = visit.node, rules.steps[at]
        if at not in reached or (node.is_borrowed and conflict.registers and not conflict.registers & step.used.writes):
            continue
        if node.is_active or conflict.in_any_lane:
            yield violation(visit, at, conflict, reached[at] and not visit.is_guess)
        elif not step.used.reads >> EXEC & 1 and (
            step.used.writes & conflict.registers or _has_stale_exec(rules, node)
        ):
            yield violation(visit, at, conflict, is_sure=False)


def missing_waits(code: MachineCode, workgroup: Workgroup) -> Iterator[Violation]:
    """At most one for each instruction that is not waited for."""
    if not code.instructions:
        return
    rules = Rules(code, workgroup)
    runs = segments(code, rules.steps)
    if not (suspects := _suspects(code, rules, runs)):
        return
    lanes = Lanes(code, rules.steps, runs)
    for index, start in ((at, start) for start, run in runs.items() for at in run if at in suspects):
        best = None
        for found in _violations(rules, index, lanes.nodes_at(start)):
            best = found if found.is_certain else best or found
            if found.is_certain:
                break
        if best:
            yield best
