"""That a value of machine code is what a reduction or a scan gives.

The value is worked out for one lane after another, and a variable stands for each partial result. A variable knows the
lanes whose operands it combines. A term in two of them becomes a new one only if it is proved to be their combination.
So the rule holds for any sequence of instructions, and accepts any order of the operands, as Vulkan does.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import permutations
from math import gcd
from typing import TYPE_CHECKING

from emu.terms.bits import join, select
from emu.terms.term import FALSE, TRUE, Term, const, postorder, rebuild, rewrite, variable
from ir.aco.program import Definition, Instruction, Operand, RegClass, Temp
from ir.isa.reductions import Reduction
from verify.kernel.deadline import remembered, seconds_left
from verify.kernel.lanes import LaneView
from verify.kernel.masks import ALL, Mask
from verify.kernel.prover import Prover
from verify.kernel.templates import SELECT, instantiate, traits
from verify.kernel.values import Value

if TYPE_CHECKING:
    from verify.kernel.walk import Walk

_MOST_STEPS = 20_000


class _NoFoldError(Exception):
    """The value is made in a way that this rule cannot follow."""


class _Lanes(LaneView):
    """Of one template, with the arguments of one value in its holes."""

    def __init__(self, fold: "Fold", value: Value, care: Mask) -> None:
        super().__init__(fold.graph.wave)
        self.fold, self.value, self.care = fold, value, care

    def input(self, term: Term, lane: Term) -> Term:
        index = int(term.params[0][1:]) if term.params[0].startswith("#") else None
        if index is None or lane.value is None:
            raise _NoFoldError
        care = self.fold.reach if traits(self.value.param).across[index] else self.care
        return self.fold.at(self.value.args[index], lane.value, care)


def _integer_operation(name: str, a: Term, b: Term) -> Term:
    if name == "imul" and a.width == 64:
        (a0, a1), (b0, b1) = a.split(32), b.split(32)
        return join([a0 * b0, (a0.resize(64) * b0.resize(64)).field(32, 32) + a1 * b0 + a0 * b1])
    if name[1:] in ("min", "max"):
        return (a.min if name[1:] == "min" else a.max)(b, signed=name[0] == "i")
    return {"iadd": a + b, "imul": a * b, "iand": a & b, "ior": a | b, "ixor": a ^ b}[name]


@lru_cache(1 << 8)
def _forms(width: int, result: Term) -> list[Term]:
    """The ways in which `width` bits of a register may hold a result, or part of it."""
    if result.width >= width:
        return list(result.split(width))
    return [result.resize(width), result.resize(width, True), result]


@remembered(1 << 12)
def _match(term: Term, results: tuple[Term, ...], prover: Prover) -> tuple[int, int] | None:
    """Which of the results a term is, and in which form."""
    goals = {
        (which, number): term.field(0, form.width).eq(form)
        for which, result in enumerate(results)
        for number, form in enumerate(_forms(term.width, result))
    }
    same = (key for key, goal in goals.items() if goal is TRUE)
    proved = (key for key, goal in goals.items() if prover.prove(goal, cheaply=results[0].width > 8).proved_by)
    return next(same, None) or next(proved, None)


class Fold:
    def __init__(self, walk: "Walk", instruction: Instruction, operation: Reduction) -> None:
        self.walk, self.graph, self.instruction, self.operation = walk, walk.graph, instruction, operation
        self.reach, self.bits = walk.state.reach, operation.bits
        self.operand = walk.dwords(instruction.operands[0], walk.state.lanes)
        self.prover = Prover(self.graph.wave, walk.equality.settings)
        self._lanes: dict[Term, frozenset[int]] = {}
        """For each variable, the lanes that it combines."""
        self._terms: dict[tuple[Value, int, Mask], Term] = {}
        self._partial: dict[tuple[Term, Term], Term] = {}
        self._sources: dict[Value, int | None] = {}

    def gives(self, value: Value) -> bool:
        name, wave, state = self.instruction.opcode, self.graph.wave, self.walk.state
        cluster = min(self.instruction.number("cluster_size") or wave, wave)
        is_scalar = not self.instruction.definitions[0].temp.reg_class.is_vgpr
        if 8 * value.size < self.bits or (name != "p_reduce" or is_scalar) > (cluster == wave):
            return False
        try:
            for lane in [wave - 1] if is_scalar else range(wave):
                first, ends = lane - lane % cluster, {"p_inclusive_scan": lane + 1, "p_exclusive_scan": lane}
                wanted = frozenset(range(first, ends.get(name, first + cluster)))
                found = self.at(value, lane, self.reach if is_scalar else state.lanes).field(0, self.bits)
                if (frozenset() if found.value in self.operation.identities else self._lanes.get(found)) != wanted:
                    return False
        except _NoFoldError:
            return False
        return True

    def at(self, value: Value, lane: int, care: Mask) -> Term:
        """What a value is in one lane, given that the lane is in `care`."""
        key = (value, lane * (value.varying or value.op in ("apply", "join", "slice")), care)
        if key not in self._terms:
            if len(self._terms) > _MOST_STEPS:
                raise _NoFoldError
            # What is known of `care` may rest on this very value.
            self._terms[key] = self._other(value, lane)
            self._terms[key] = self._work_out(value, lane, care)
        return self._terms[key]

    def _work_out(self, value: Value, lane: int, care: Mask) -> Term:
        wave = self.graph.wave
        match value.op:
            case "const":
                return const(value.param, 8 * value.size) if value.size != 3 else self._other(value, lane)
            case "slice" if value.size != 3 and value.args[0].size in (2, 4, 8):
                return self.at(value.args[0], lane, care).field(8 * value.param, 8 * value.size)
            case "join" if value.size in (2, 4, 8):
                unit = gcd(*(x.size for x in value.args))
                return join([self.at(self.graph.cut(value, at, unit), lane, care) for at in range(0, value.size, unit)])
            case "bit":
                return self._holds(value.param, lane, care)
            case "lane_bit":
                return self.at(value.args[0], lane, self.reach).field(lane, 1)
            case "mask":
                bits = [self._holds(value.param, each, self.reach).value for each in range(wave)]
                if None not in bits:
                    return const(sum(bool(bit) << each for each, bit in enumerate(bits)), wave)
            case "select":
                for mask, case in zip(value.param, value.args, strict=True):
                    if self._holds(mask, lane, care) is TRUE:
                        return self.at(case, lane, care)
            case "apply" if (dword := self._source(value)) is not None:
                own = self._variable(f"lane {lane}", frozenset({lane}))
                return own.split(32)[dword] if self.bits >= 32 else self._with_rest(own, 32)
            case "apply":
                return self._abstracted(_Lanes(self, value, care).at(value.param, const(lane, 8)))
        return self._other(value, lane)

    def _other(self, value: Value, lane: int) -> Term:
        if value.size not in (0, 1, 2, 4, 8):
            raise _NoFoldError
        return variable(f"other {value.serial} {lane * value.varying}", 8 * value.size or 1, False)

    def _holds(self, mask: Mask, lane: int, care: Mask) -> Term:
        if (mask := self.graph.constrained(mask, care)) <= ALL:
            return TRUE if mask else FALSE
        atom, yes, no = self.graph.nodes[mask]
        return select(self.at(self.graph.atoms[atom], lane, care), *(self._holds(x, lane, ALL) for x in (yes, no)))

    def _source(self, value: Value) -> int | None:
        """The dword of the operand that a value is in the active lanes, if it is the identity in all others."""
        if value.param is not SELECT:
            return None
        if value not in self._sources:
            graph, state, size = self.graph, self.walk.state, min(self.bits // 8, 4)
            condition, active, idle = value.args
            is_by_exec = not graph.differing(graph.truth(condition), state.exec, self.reach)
            fitting = (
                dword
                for dword, own in enumerate(self.operand[: -(-self.bits // 32)] if is_by_exec else ())
                if any(
                    graph.cut(idle, 0, size) is graph.const(x >> 32 * dword, size) for x in self.operation.identities
                )
                if self.walk.equality.equal(
                    graph.cut(own, 0, size), graph.cut(active, 0, size), state.lanes, self.reach
                )
            )
            self._sources[value] = next(fitting, None)
        return self._sources[value]

    def _variable(self, name: str, lanes: frozenset[int]) -> Term:
        self._lanes[found := variable(name, self.bits, False)] = lanes
        return found

    def _with_rest(self, low: Term, width: int) -> Term:
        rest = variable(f"other {len(self._terms)}", width, False).split(low.width)
        return join([low, *rest[1:]])

    def _combined(self, a: Term, b: Term) -> Term:
        name, bits = self.operation.name, self.bits
        if not self.operation.is_float:
            return _integer_operation(name, a, b)
        temp = Temp("_", RegClass(True, bits // 8))
        shape = self.walk.arithmetic.shape(
            Instruction(f"v_{name[1:]}_f{bits}", (Definition(temp),), (Operand(temp),) * 2)
        )
        if not shape or len(shape.pieces) != 1:
            raise _NoFoldError
        reads = shape.pieces[0].reads
        return instantiate(shape.pieces[0].template, [(a, b)[x.number].field(8 * x.offset, 8 * x.size) for x in reads])

    def _operands(self, own: list[Term]) -> Iterator[tuple[Term, Term]]:
        if len(own) == 2 and self._lanes[own[0]].isdisjoint(self._lanes[own[1]]):
            yield from permutations(own, 2) if self.operation.is_float else [(own[0], own[1])]
        for identity in (const(x, self.bits) for x in self.operation.identities) if len(own) == 1 else ():
            yield from ((own[0], identity), (identity, own[0]))[: 1 + self.operation.is_float]

    def _abstracted(self, term: Term) -> Term:
        """In a new variable, if it is the combination of two partial results, or of one and the identity."""
        seconds_left()
        inputs = [x for x in postorder([term]) if x.op == "input"]
        operands = list(self._operands([x for x in inputs if x in self._lanes]))
        if term.width == 1 or not operands or term.op in ("input", "extract"):
            return term
        names = {x: variable(f"operand {at}", x.width, False) for at, x in enumerate(inputs)}
        results = tuple(self._combined(*(names.get(x, x) for x in pair)) for pair in operands)
        general = rewrite([term], lambda x, args: names[x] if x in names else rebuild(x, args))[0]
        if (found := _match(general, results, self.prover)) is None:
            return term
        a, b = sorted(operands[found[0]], key=lambda x: x.digest) if not self.operation.is_float else operands[found[0]]
        if not self.operation.is_float and (a.op == "const" or b.op == "const"):
            self._partial[a, b] = b if a.op == "const" else a
        if (a, b) not in self._partial:
            lanes = self._lanes.get(a, frozenset()) | self._lanes.get(b, frozenset())
            self._partial[a, b] = self._variable(f"partial {len(self._partial)}", lanes)
        form = _forms(term.width, self._partial[a, b])[found[1]]
        return form if form.width == term.width else self._with_rest(form, term.width)


def reduced(walk: "Walk", instruction: Instruction) -> Value | None:
    """The first of the guide's proposals that is shown to be the result."""
    graph, temp, operation = walk.graph, instruction.definitions[0].temp, Reduction.parse(instruction.fields)
    source = instruction.operands[0].temp
    if not (operation and source and source.register and source.register.start % 4 == 0):
        return None
    fold, wanted = Fold(walk, instruction, operation), graph.garbage(temp.reg_class.size, temp.reg_class.is_vgpr)
    for other in walk.guide.counterparts(wanted, walk.state.lanes, f" reduction {temp.name}", 0):
        is_possible = not other.is_open and other.size == wanted.size and other.born <= graph.loop
        if is_possible and (wanted.varying or not other.varying) and fold.gives(other):
            return other
    return None
