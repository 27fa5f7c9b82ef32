"""The paths that one lane can take through machine code.

The two sides of a divergent `if` run one after the other, on different lanes, so a load on one side does not hold up
the other; and no lane skips both. Here a segment of code has one node for each thing that may be known of a lane on
entering it: whether exec has the lane, and which of the masks that will decide exec have it.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import NamedTuple

from ir.aco.program import EXEC, SCC, Instruction, Operand
from ir.machine.code import MachineCode
from ir.machine.registers import FIRST_VGPR, SCALARS, registers_of
from ir.machine.waits.steps import Step

_EXEC = 3 << EXEC
_SPILLS = 2 * FIRST_VGPR
"""From this number on, each lane of each VGPR is a place that may hold a spilled SGPR."""
_MOST_NODES = 48
"""Of one segment. Beyond it, only exec is followed."""
_TABLES = {"and": 0b1000, "or": 0b1110, "xor": 0b0110, "nand": 0b0111, "nor": 0b0001, "xnor": 0b1001}
_TABLES |= {"andn2": 0b0100, "orn2": 0b1101, "andn1": 0b0010, "orn1": 0b1011, "mov": 0b1100, "not": 0b0011}
"""Bit 2a + b is the result for the operands a and b."""
_MASKS = {"0": 0, "-1": 1}

_Facts = dict[int, tuple[int, int | None]]
"""For a register: the lane's bit, and which half of a mask it is. All bits of a constant are alike, so it has none."""


@dataclass(slots=True, eq=False)
class Node:
    indices: range
    is_active: bool
    is_guess: bool
    """Whether too much has been forgotten to say that a lane can be here."""
    leads: bool = False
    """Whether it is reached by `wave_ways` from the start of the code."""
    ways: list["Node"] = field(default_factory=list)
    """Where this lane may go on."""
    wave_ways: list["Node"] = field(default_factory=list)
    """The same, except that a branch that other lanes cause goes on with one of those."""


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
        elif step.used.writes & _EXEC or step.leaves or step.instruction.opcode.startswith("s_endpgm"):
            starts.add(index + 1)
        if one.labels:
            starts.add(index)
    return {start: range(start, stop) for start, stop in pairwise(sorted(starts))}


def _number(operand: Operand) -> int | None:
    register = operand.temp and operand.temp.register
    return register.number if register and not register.is_vgpr else None


def _dword(facts: _Facts, operand: Operand) -> tuple[int, int | None] | None:
    if (number := _number(operand)) is not None:
        return facts.get(number)
    return None if (bit := _MASKS.get(str(operand.source))) is None else (bit, None)


def _copy(x: Instruction) -> tuple[int, Operand | int] | None:
    """The place that it copies a dword to, and from where."""
    is_spill = x.opcode.startswith("v_writelane")
    if not (is_spill or x.opcode.startswith(("s_mov_b32", "v_readlane"))):
        return None
    result = registers_of(x.writes()).bit_length() - 1
    if x.opcode == "s_mov_b32":
        return (result, x.operands[0]) if result >= 0 else None
    vgpr = (result if is_spill else registers_of(list(x.reads())[:1]).bit_length() - 1) - FIRST_VGPR
    if not (lane := str(x.operands[1].source)).isdigit() or min(vgpr, result) < 0:
        return None
    place = _SPILLS + 64 * vgpr + int(lane) % 64
    return (place, x.operands[0]) if is_spill else (result, place)


class Lanes:
    def __init__(self, code: MachineCode, steps: Sequence[Step], runs: Mapping[int, range]) -> None:
        self._code, self._steps, self._runs = code, steps, runs
        self._halves, self._suffix = range(code.wave // 32), f"_b{code.wave}"
        self._tests = {run[-1]: test for run in runs.values() if (test := self._test(run[-1]))}
        self._makers = {test.maker for test in self._tests.values()}
        self._wanted: set[int] = set()
        """The instructions whose results decide exec or a test."""
        self._live = self._liveness()
        self._nodes: defaultdict[int, dict[object, Node]] = defaultdict(dict)
        self._explore()
        reached = [node for node in self.nodes_at(0)[:2] if node.is_active]
        while reached:
            if not (node := reached.pop()).leads:
                node.leads = True
                reached += node.wave_ways

    def nodes_at(self, start: int) -> list[Node]:
        return list(self._nodes[start].values())

    def _operation(self, x: Instruction) -> str | None:
        """Of one that works on each bit of whole masks."""
        if not (x.opcode.startswith("s_") and x.opcode.endswith(self._suffix)):
            return None
        name = x.opcode[2:-4].removesuffix("_saveexec").removesuffix("_wrexec")
        return name if name in _TABLES or name == "wqm" else None

    def _test(self, index: int) -> _Test | None:
        one = self._code.instructions[index]
        kind = one.instruction.opcode.removeprefix("s_cbranch_")
        if one.target is None or one.target == index + 1:
            return None
        if_empty = one.target if kind in ("execz", "vccz", "scc0") else index + 1
        if kind.startswith(("exec", "vcc")):
            return _Test(_number(one.instruction.operands[0]) or EXEC, if_empty)
        overwritten = 0
        for at in range(index - 1, -1, -1) if kind.startswith("scc") else ():
            step = self._steps[at]
            if self._code.instructions[at + 1].labels or self._code.instructions[at].target is not None:
                break
            if step.used.writes >> SCC & 1:
                mask = step.used.writes & _EXEC or step.used.writes & ~(1 << SCC)
                is_kept = mask and not mask & overwritten and self._operation(step.instruction)
                return _Test((mask & -mask).bit_length() - 1, if_empty, at) if is_kept else None
            overwritten |= step.used.writes
        return None

    def _live_above(self, index: int, live: int) -> int:
        step = self._steps[index]
        x, written = step.instruction, step.used.writes & SCALARS
        if test := self._tests.get(index):
            live |= (1 << len(self._halves)) - 1 << test.register
        if copy := _copy(x):
            written = 1 << copy[0]
        if not written & live:
            return live
        self._wanted.add(index)
        read = step.used.operands & SCALARS if copy or self._operation(x) or "cselect" in x.opcode else 0
        return live & ~written | _EXEC | read | (1 << copy[1] if copy and isinstance(copy[1], int) else 0)

    def _liveness(self) -> dict[int, int]:
        """The places whose facts are worth keeping at the start of each segment."""
        live, is_changing = dict.fromkeys(self._runs, _EXEC), True
        relevant = {
            start: [at for at in reversed(run) if self._steps[at].used.writes & SCALARS or self._is_special(at)]
            for start, run in self._runs.items()
        }
        while is_changing:
            is_changing = False
            for start, run in reversed(list(self._runs.items())):
                now = _EXEC
                for following in self._code.successors(run[-1]):
                    now |= live[following]
                for index in relevant[start]:
                    now = self._live_above(index, now)
                is_changing, live[start] = is_changing or now != live[start], now
        return live

    def _is_special(self, index: int) -> bool:
        return index in self._tests or self._steps[index].instruction.opcode.startswith("v_writelane")

    def _bit(self, facts: _Facts, register: int | None) -> int | None:
        known = [facts.get(register + half) for half in self._halves] if register is not None else [None]
        bits = {fact[0] if fact and fact[1] in (half, None) else None for half, fact in enumerate(known)}
        return bits.pop() if len(bits) == 1 else None

    def _with(self, facts: _Facts, register: int | None, bit: int | None) -> _Facts:
        if register is None or bit is None:
            return facts
        return facts | {register + half: (bit, half) for half in self._halves}

    def _value(self, facts: _Facts, operand: Operand) -> int | None:
        return self._bit(facts, _number(operand)) if operand.temp else _MASKS.get(str(operand.source))

    def _cases(self, facts: _Facts, registers: set[int | None]) -> Iterator[_Facts]:
        """One for each value of those that are unknown."""
        unknown = [x for x in registers if x is not None and self._bit(facts, x) is None]
        for bits in product((0, 1), repeat=len(unknown)):
            case = facts
            for register, bit in zip(unknown, bits, strict=True):
                case = self._with(case, register, bit)
            yield case

    def _result(self, facts: _Facts, x: Instruction) -> int | None:
        if x.opcode.startswith("v_cmp"):
            return 0 if self._bit(facts, EXEC) == 0 else None
        if not (name := self._operation(x)) and x.opcode != f"s_cselect{self._suffix}":
            return None
        a, b, *_ = *(self._value(facts, operand) for operand in x.operands[:2]), None
        if name in (None, "wqm"):
            return a if a == (1 if name else b) else None
        rows = product(*((0, 1) if bit is None else (bit,) for bit in (a, b)))
        results = {_TABLES[name or ""] >> 2 * first + second & 1 for first, second in rows}
        return results.pop() if len(results) == 1 else None

    def _after(self, facts: _Facts, index: int) -> Iterator[_Facts]:
        x, written = self._steps[index].instruction, self._steps[index].used.writes
        copy = _copy(x)

        def rest(known: _Facts) -> _Facts:
            if copy and copy[0] >= _SPILLS:
                return {at: fact for at, fact in known.items() if at != copy[0]}
            places = ((at, at if at < _SPILLS else FIRST_VGPR + (at - _SPILLS) // 64) for at in known)
            return {at: known[at] for at, register in places if not written >> register & 1}

        if index not in self._wanted:
            yield rest(facts)
        elif copy and not (self._operation(x) and written & _EXEC):
            place, source = copy
            fact = facts.get(source) if isinstance(source, int) else _dword(facts, source)
            yield rest(facts) | ({place: fact} if fact else {})
        else:
            decides = (written & _EXEC or index in self._makers) and self._operation(x)
            for case in self._cases(facts, set(map(_number, x.operands[:2])) if decides else set()):
                bit, after = self._result(case, x), rest(case)
                for at, temp in enumerate(x.writes()):
                    if (register := _number(Operand(temp))) != SCC and temp.reg_class.size == 4 * len(self._halves):
                        is_saved = at == 0 and "saveexec" in x.opcode
                        after = self._with(after, register, self._bit(case, EXEC) if is_saved else bit)
                yield after

    def _through(self, run: range, facts: _Facts) -> list[_Facts]:
        cases, has_spills = [facts], max(facts) >= _SPILLS
        for index in run:
            if index in self._wanted or self._steps[index].used.writes & (-1 if has_spills else SCALARS):
                cases = [after for case in cases for after in self._after(case, index)]
                has_spills = has_spills or self._is_special(index)
        return [split for case in cases for split in self._cases(case, {EXEC})]

    def _explore(self) -> None:
        work: list[tuple[Node, _Facts]] = []

        def node_of(start: int, facts: _Facts, is_guess: bool) -> Node:
            nodes, live = self._nodes[start], self._live[start]
            facts = {at: fact for at, fact in facts.items() if live >> at & 1}
            key = frozenset(facts.items()), is_guess
            if key not in nodes and (is_guess or len(nodes) >= _MOST_NODES):
                facts = self._with({}, EXEC, self._bit(facts, EXEC))
                key = frozenset(facts.items()), True
            if key not in nodes:
                nodes[key] = Node(self._runs[start], bool(self._bit(facts, EXEC)), key[1])
                work.append((nodes[key], facts))
            return nodes[key]

        for facts in self._cases({}, {EXEC}):
            node_of(0, facts, False)
        causes: defaultdict[tuple[int, int], list[Node]] = defaultdict(list)
        carried = []
        while work:
            node, facts = work.pop()
            last = node.indices[-1]
            for case, following in product(self._through(node.indices, facts), self._code.successors(last)):
                test = self._tests.get(last)
                bit = self._bit(case, test.register) if test else None
                if test and following == test.if_empty and bit == 1:
                    continue
                node.ways.append(way := node_of(following, case, node.is_guess))
                if test and following != test.if_empty and bit == 0:
                    carried.append((node, causes[last, following]))
                else:
                    node.wave_ways.append(way)
                    causes[last, following].append(way)
        for node, ways in carried:
            node.wave_ways = list(dict.fromkeys(node.wave_ways + ways))
