"""The paths that one lane can take through machine code.

The two sides of a divergent `if` run one after the other, on different lanes, so a load on one side does not hold up
the other; and no lane skips both. Here a segment of code has one node for each thing that may be known of a lane on
entering it: whether exec has the lane, and which of the masks that will decide exec have it.

Each run of a wave is a path along `ways` for each of its lanes. It is also a path along `wave_ways`, which goes on with
an active lane wherever there must be one, and so has fewer paths that no wave can take.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from ir.aco.program import EXEC, SCC, VCC
from ir.machine.code import MachineCode
from ir.machine.registers import SCALARS
from ir.machine.waits.masks import EXEC_BITS, OWN, SPILLS, Facts, Masks, copied, scalar_number, surviving
from ir.machine.waits.steps import Step

_MOST_NODES = 64
"""Of one segment. Beyond it, only exec is followed."""


@dataclass(slots=True, eq=False)
class Node:
    indices: range
    is_active: bool
    is_borrowed: bool
    """Whether the lane is active only for a sequence such as a reduction, which ignores what the lane held."""
    is_guess: bool
    """Whether too much has been forgotten to say that a lane can be here."""
    leads: bool = False
    """Whether it is reached by `wave_ways` from the start of the code."""
    ways: list["Node"] = field(default_factory=list)
    wave_ways: list["Node"] = field(default_factory=list)


class _Test(NamedTuple):
    """A branch on whether a mask has any lane."""

    register: int
    if_empty: int
    """The index that it goes to then."""
    maker: int | None = None
    """The instruction that computes both the mask and scc."""


def segments(code: MachineCode, steps: Sequence[Step]) -> dict[int, range]:
    """Runs of instructions with one way in, one way out and one exec, by their first index."""
    starts = {0, len(steps)}
    for index, (one, step) in enumerate(zip(code.instructions, steps, strict=True)):
        if one.target is not None:
            starts |= {index + 1, one.target}
        elif step.used.writes & EXEC_BITS or step.leaves or step.instruction.opcode.startswith("s_endpgm"):
            starts.add(index + 1)
        if one.labels:
            starts.add(index)
    return {start: range(start, stop) for start, stop in pairwise(sorted(starts))}


class Lanes:
    def __init__(self, code: MachineCode, steps: Sequence[Step], runs: Mapping[int, range]) -> None:
        self._code, self._steps, self._runs, self._masks = code, steps, runs, Masks(code.wave)
        self._next = {start: code.successors(run[-1]) for start, run in runs.items()}
        self._joins = {one.target for one in code.instructions}
        self._scalar = {start: [at for at in run if self._is_scalar(at)] for start, run in runs.items()}
        self._tests = {run[-1]: test for run in runs.values() if (test := self._test(run[-1]))}
        self._makers = {test.maker for test in self._tests.values()}
        self._wanted: set[int] = set()
        """The instructions whose results decide exec or a test."""
        self._live, self._filled = self._liveness(), self._with_lanes()
        self._nodes: defaultdict[int, dict[object, Node]] = defaultdict(dict)
        self._work: list[tuple[Node, Facts]] = []
        _, active = (self._node(0, facts, is_guess=False) for facts in self._masks.cases({}, [EXEC]))
        self._explore()
        reached = [active]
        while reached:
            if not (node := reached.pop()).leads:
                node.leads = True
                reached += node.wave_ways

    def nodes_at(self, start: int) -> list[Node]:
        return list(self._nodes[start].values())

    def _is_scalar(self, index: int) -> bool:
        step = self._steps[index]
        return bool(step.used.writes & SCALARS) or step.instruction.opcode.startswith(("v_writelane", "s_cbranch"))

    def _test(self, index: int) -> _Test | None:
        one = self._code.instructions[index]
        kind = one.instruction.opcode.removeprefix("s_cbranch_")
        if one.target is None or one.target == index + 1:
            return None
        if_empty = one.target if kind in ("execz", "vccz", "scc0") else index + 1
        if kind.startswith(("exec", "vcc")):
            return _Test(VCC if kind[0] == "v" else EXEC, if_empty)
        overwritten = 0
        for at in range(index - 1, -1, -1) if kind.startswith("scc") else ():
            if at + 1 in self._joins or self._code.instructions[at].target is not None:
                break
            if (written := self._steps[at].used.writes) >> SCC & 1:
                mask = written & EXEC_BITS or written & ~(1 << SCC)
                is_kept = mask and not mask & overwritten and self._masks.operation(self._steps[at].instruction)
                return _Test((mask & -mask).bit_length() - 1, if_empty, at) if is_kept else None
            overwritten |= written
        return None

    def _live_above(self, index: int, live: int) -> int:
        step = self._steps[index]
        x, written = step.instruction, step.used.writes & SCALARS
        if test := self._tests.get(index):
            live |= (1 << self._masks.dwords) - 1 << test.register
        if x.opcode.startswith("s_cbranch_scc"):
            live |= 1 << SCC
        if copy := copied(x):
            written = 1 << copy[0]
        if not written & live:
            return live
        self._wanted.add(index)
        read = step.used.operands & SCALARS if copy or self._masks.operation(x) or x.opcode == "s_xor_b32" else 0
        return live & ~written | EXEC_BITS | read | (1 << copy[1] if copy and isinstance(copy[1], int) else 0)

    def _liveness(self) -> dict[int, int]:
        """The places whose facts are worth keeping at the start of each segment."""
        live, is_changing = dict.fromkeys(self._runs, 0), True
        while is_changing:
            is_changing = False
            for start in reversed(list(self._runs)):
                now = EXEC_BITS | 1 << OWN
                for following in self._next[start]:
                    now |= live[following]
                for index in reversed(self._scalar[start]):
                    now = self._live_above(index, now)
                is_changing, live[start] = is_changing or now != live[start], now
        return live

    def _shown_filled(self, index: int, way: int, filled: int) -> int:
        """The masks that have some lane if a branch goes that way."""
        if not (test := self._tests.get(index)) or way == test.if_empty:
            return 0
        above = self._steps[index - 1]
        is_copy = self._masks.operation(above.instruction) in ("mov", "wqm") and above.used.writes >> test.register & 1
        source = scalar_number(above.instruction.operands[0]) if is_copy and index not in self._joins else None
        is_kept = test.maker is not None and filled >> SCC & 1
        return 1 << test.register | (0 if source is None else 1 << source) | is_kept << EXEC

    def _with_lanes(self) -> set[int]:
        """The segments in which exec is never empty."""
        filled, work = {0: 1 << EXEC}, [0]
        while work:
            now = filled[start := work.pop()]
            for index in self._scalar[start]:
                now = self._masks.with_lanes(now, self._steps[index])
            for way in self._next[start]:
                joined = (now | self._shown_filled(self._runs[start][-1], way, now)) & filled.get(way, -1)
                if joined != filled.get(way):
                    filled[way] = joined
                    work.append(way)
        return {start for start, masks in filled.items() if masks >> EXEC & 1}

    def _through(self, run: range, facts: Facts) -> list[Facts]:
        cases = [facts]
        has_spills = max(facts) >= SPILLS or any(self._steps[at].used.writes > SCALARS for at in self._scalar[run[0]])
        for index in run if has_spills else self._scalar[run.start]:
            step = self._steps[index]
            if index in self._wanted:
                cases = [x for case in cases for x in self._masks.after(case, step, index in self._makers)]
                cases = list({frozenset(x.items()): x for x in cases}.values()) if len(cases) > 2 else cases
            elif step.used.writes:
                cases = [surviving(case, step) for case in cases]
            if len(cases) > _MOST_NODES:
                cases = [dict(set.intersection(*(set(case.items()) for case in cases)))]
        return [split for case in cases for split in self._masks.cases(case, [EXEC])]

    def _ways(self, facts: Facts, run: range) -> Iterator[tuple[int, bool]]:
        """Where the lane may go from a segment, and whether a mask that then has some lane lacks this one."""
        one, test = self._code.instructions[run[-1]], self._tests.get(run[-1])
        bit, ways = self._masks.bit(facts, test.register) if test else None, self._next[run.start]
        if one.instruction.opcode.startswith("s_cbranch_scc") and SCC in facts:
            taken = one.target if one.instruction.opcode.endswith(str(facts[SCC].bit)) else run.stop
            ways = tuple(way for way in ways if way == taken)
        for way in ways:
            is_empty = test is not None and way == test.if_empty
            if not (is_empty and bit == 1):
                yield way, not self._masks.bit(facts, EXEC) if way in self._filled else bit == 0 and not is_empty

    def _node(self, start: int, facts: Facts, is_guess: bool) -> Node:
        """Conditions are forgotten at a label, or there would be a node for each combination of them."""
        nodes, live, keeps_all = self._nodes[start], self._live[start], not self._code.instructions[start].labels
        is_active = self._masks.bit(facts, EXEC)
        alone = self._masks.given({}, EXEC, is_active)
        facts = {at: x for at, x in facts.items() if live >> at & 1 and (keeps_all or x.is_saved)} | alone
        key = frozenset(facts.items()), is_guess
        if key not in nodes and (is_guess or len(nodes) >= _MOST_NODES):
            facts, key = alone, (frozenset(alone.items()), True)
        if key not in nodes:
            nodes[key] = Node(self._runs[start], bool(is_active), OWN in facts and not facts[OWN].bit, key[1])
            self._work.append((nodes[key], facts))
        return nodes[key]

    def _explore(self) -> None:
        leaders: defaultdict[tuple[int, int], dict[Node, None]] = defaultdict(dict)
        carried: set[tuple[Node, int]] = set()
        while self._work:
            node, facts = self._work.pop()
            for case in self._through(node.indices, facts):
                for start, is_carried in self._ways(case, node.indices):
                    node.ways.append(way := self._node(start, case, node.is_guess))
                    if is_carried:
                        carried.add((node, start))
                    else:
                        node.wave_ways.append(way)
                        leaders[node.indices.start, start][way] = None
        for node, start in sorted(carried, key=lambda edge: edge[1]):
            node.wave_ways += leaders[node.indices.start, start]
