"""The terms for one side of a rule. A rule has no lanes, so each value is a scalar and a boolean is one bit.

What an opcode leaves undefined is poison, as `nir_opcodes.py` says: it spreads to all that reads it, but for the
source that a `bcsel` does not pick.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count

from emu.isa.freedom import Freedom, Permissive
from emu.isa.machine import Machine
from emu.isa.reassociation import reassociated
from emu.isa.semantics import SEMANTICS
from emu.isa.storage import UNDEFINED_PREFIX
from emu.nir.alu import NirAlu
from emu.terms.bits import any_of, join, select
from emu.terms.floats import number
from emu.terms.term import FALSE, Term, const, rewrite, variable
from ir.aco.program import PRECISE, PRESERVED, Definition, Instruction, RegClass, Temp
from ir.errors import InputError
from ir.isa.opcodes import Opcode
from ir.isa.types import FORMATS
from ir.nir.algebraic.notation import Constant, Expression, Node, Variable, component_name
from ir.nir.algebraic.sizes import Sizes, bits_of
from ir.nir.opcodes import NIR_OPS, NirOp
from verify.kernel.refinement import hardware

ALL_FLAGS = PRECISE.union(PRESERVED)
Flags = Mapping[Expression, frozenset[str]]


class ScalarChoices(Permissive):
    def undefined(self, actual: Term, *guesses: Term, varying: bool) -> Term:
        """1.0 is worth a try, as is 0 always: it is the other bound of `fsat`."""
        ones = [number(1.0, actual.width)] if actual.width in FORMATS else []
        return super().undefined(actual, *guesses, *ones, varying=False)


class _Alu(NirAlu):
    """Notes where the opcode has no value. What a missing flag leaves open stays a choice."""

    poison = FALSE
    _is_about_flags = False

    def undefined(self, where: Term, value: Term) -> Term:
        if self._is_about_flags:
            return super().undefined(where, value)
        self.poison |= where
        return value

    def unless_special(self, result: Term, values: Sequence[Term]) -> Term:
        self._is_about_flags = True
        result = super().unless_special(result, values)
        self._is_about_flags = False
        return result


@dataclass(frozen=True, slots=True)
class Shape:
    """What both sides have in common."""

    sizes: Sizes
    components: tuple[int, ...]
    booleans: Mapping[str, Term]
    """The variables that have been given a value."""


@dataclass(frozen=True, slots=True)
class Readers:
    """What those that use the result can see of it."""

    low_bits: int = 64
    as_float: bool = False
    sees_zero_sign: bool = True


@cache
def _opcode(name: str, bit_size: int) -> Opcode:
    return NIR_OPS[name].opcode(bit_size)


class Side:
    """In a search pattern, equal expressions are one instruction, which leaves it the fewest choices."""

    def __init__(self, root: Node, shape: Shape, flags: Flags, machine: Machine, freedom: Freedom) -> None:
        self.root, self.flags = root, flags
        self.sizes, self.components, self._booleans = shape.sizes, shape.components, shape.booleans
        self.machine, self.freedom = machine, freedom
        self.values: dict[tuple[Node, int], Term] = {}
        """Each component of each node."""
        self.floats: list[tuple[Expression, Term, bool]] = []
        """Each float that an instruction reads or gives, and whether it is the result."""
        self._poison: dict[tuple[Node, int], Term] = {}
        self._results: dict[tuple[object, ...], tuple[list[Term], Term]] = {}
        self._sites, self._garbage = count(), count()
        self.results = [self.value(root, component) for component in self.components]
        self.poison = [self._poison.get((root, component), FALSE) for component in self.components]

    def plain(self, node: Node, component: int) -> Term:
        """Where no liberty is taken."""
        return rewrite([self.value(node, component)], hardware)[0]

    def value(self, node: Node, component: int) -> Term:
        if (node, component) not in self.values:
            if isinstance(node, Constant):
                found = const(bits_of(node, self.sizes[node]), self.sizes[node])
            elif isinstance(node, Variable):
                swizzled = (*node.swizzle, *[0] * 16)[component] if node.swizzle else component
                name = f"{node.name}.{component_name(swizzled)}"
                found = self._booleans.get(name, variable(name, self.sizes[node], False))
            else:
                read = component if node.component is None else node.component
                found, self._poison[node, component] = self._expression(node, read)
            self.values[node, component] = found
        return self.values[node, component]

    def _expression(self, node: Expression, component: int) -> tuple[Term, Term]:
        """Its value, and where that is poison."""
        op = node.op(self.sizes[node])
        if 0 < op.output.size <= component:
            raise InputError(f"{node} has no component {component_name(component)}")
        index = component if op.output.size else 0
        sources = [
            ((source, read), type_.kind)
            for source, type_ in zip(node.sources, op.inputs, strict=True)
            for read in range(type_.size) or [component]
        ]
        if op.name == "bcsel" and (known := self.value(*sources[0][0]).value) is not None:
            picked = sources[2 - known][0]
            return self.value(*picked), self._poison.get(sources[0][0], FALSE) | self._poison.get(picked, FALSE)
        operands = [self.value(*source) for source, _ in sources]
        poison = [self._poison.get(source, FALSE) for source, _ in sources]
        if op.is_copy:
            return operands[index], poison[index]
        if op.name == "bcsel":
            poison = [poison[0], select(self.plain(node.sources[0], component), *poison[1:])]
        key = (op.name, self.flags[node], *operands, self.machine.after and node)
        if key not in self._results:
            bit_size = op.bit_size([self.sizes[x] for x in node.sources])
            self._results[key] = self._apply(op, bit_size, self.flags[node], operands)
        results, own_poison = self._results[key]
        self.floats += [(node, x, False) for x, (_, kind) in zip(operands, sources, strict=True) if kind == "f"]
        self.floats += [(node, results[index], True)] * (op.output.kind == "f")
        return results[index], any_of([own_poison, *poison])

    def _apply(
        self, op: NirOp, bit_size: int, flags: frozenset[str], sources: Sequence[Term]
    ) -> tuple[list[Term], Term]:
        """The steps of `emu.isa.execute`, less those for registers and lanes."""
        opcode, freedom, site = _opcode(op.name, bit_size), self.freedom, next(self._sites)
        semantics = SEMANTICS[opcode.name]
        instruction = Instruction(opcode.name, (Definition(Temp(f"t{site}", RegClass(True, 4)), flags),))
        freedom.begin(site, False)
        alu = _Alu(self.machine, freedom, instruction, opcode, semantics)
        alu.arbitrary = lambda bits: variable(f"{UNDEFINED_PREFIX}{next(self._garbage)}", bits, False)
        operands = []
        for x, type_ in zip(sources, opcode.operands, strict=True):
            if not type_.is_float:
                operands.append(freedom.read_bits(x, x))
            elif semantics.sees_nan_bits:
                operands.append(alu.read(self._any_nan(x)))
            else:
                operands.append(alu.read(x))
        computed = semantics.function(alu, *operands)
        results = [x if isinstance(x, Term) else join(x) for x in (computed if op.output.size > 1 else [computed])]
        if op.output.kind == "f":
            results = [alu.finish(reassociated(alu, operands, x), operands) for x in results]
        elif op.name.startswith("pack_half"):
            results = [join([self._any_nan(half) for half in x.split(16)]) for x in results]
        return results, alu.poison if alu.poison is FALSE else rewrite([alu.poison], hardware)[0]

    def _any_nan(self, x: Term) -> Term:
        """For a float that NIR holds in an integer, or converts to one. There too, a NaN may be any NaN."""
        result = self.freedom.float_result(x, None, False, None)
        return self.freedom.read_bits(result, result)

    def outputs(self, readers: Readers) -> tuple[Term, ...]:
        """What the readers see. It is for the search pattern to take a liberty that they leave."""
        outputs = []
        for x in self.results:
            if readers.as_float and x.width in FORMATS:
                flags = ALL_FLAGS if readers.sees_zero_sign or self.machine.after else ALL_FLAGS - {"Sz"}
                (x,), _ = self._apply(NIR_OPS["fcanonicalize"], x.width, flags, [x])
            self.freedom.begin(next(self._sites), False)
            outputs.append(self.freedom.read_bits(x, x).resize(max(min(x.width, readers.low_bits), 8)))
        return tuple(outputs)
