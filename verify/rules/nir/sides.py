"""The terms for one side of a rule. A rule has no lanes, so each value is a scalar and a boolean is one bit."""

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
from emu.terms.bits import join
from emu.terms.term import Term, const, rewrite, variable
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
        return super().undefined(actual, *guesses, varying=False)


@dataclass(frozen=True, slots=True)
class Readers:
    """What those that use the result can see of it."""

    low_bits: int = 64
    as_float: bool = False
    sees_zero_sign: bool = True


@cache
def _opcode(name: str, bit_size: int) -> Opcode:
    return NIR_OPS[name].opcode(bit_size)


def input_term(name: str, component: int, bits: int) -> Term:
    return variable(f"{name}.{component_name(component)}", bits, False)


class Side:
    """In a search pattern, equal expressions are one instruction, which leaves it the fewest choices."""

    def __init__(
        self, root: Node, components: tuple[int, ...], sizes: Sizes, flags: Flags, machine: Machine, freedom: Freedom
    ) -> None:
        self.root, self.components, self.sizes, self.flags = root, components, sizes, flags
        self.machine, self.freedom = machine, freedom
        self.values: dict[tuple[Node, int], Term] = {}
        """Each component of each node."""
        self.floats: list[tuple[Expression, Term, bool]] = []
        """Each float that an instruction reads or gives, and whether it is the result."""
        self._results: dict[tuple[object, ...], Sequence[Term]] = {}
        self._sites, self._garbage = count(), count()
        self.results = [self.value(root, component) for component in components]

    def plain(self, node: Node, component: int) -> Term:
        """Where no liberty is taken."""
        return rewrite([self.value(node, component)], hardware)[0]

    def value(self, node: Node, component: int) -> Term:
        if (node, component) not in self.values:
            if isinstance(node, Constant):
                found = const(bits_of(node, self.sizes[node]), self.sizes[node])
            elif isinstance(node, Variable):
                swizzled = (*node.swizzle, *[0] * 16)[component] if node.swizzle else component
                found = input_term(node.name, swizzled, self.sizes[node])
            else:
                found = self._expression(node, component if node.component is None else node.component)
            self.values[node, component] = found
        return self.values[node, component]

    def _expression(self, node: Expression, component: int) -> Term:
        op = node.op(self.sizes[node])
        if 0 < op.output.size <= component:
            raise InputError(f"{node} has no component {component_name(component)}")
        typed = [
            (self.value(source, index), type_.kind)
            for source, type_ in zip(node.sources, op.inputs, strict=True)
            for index in range(type_.size) or [component]
        ]
        bit_size, operands = op.bit_size([self.sizes[x] for x in node.sources]), [x for x, _ in typed]
        key = (op.name, self.flags[node], *operands, self.machine.after and node)
        if key not in self._results:
            self._results[key] = operands if op.is_copy else self._apply(op, bit_size, self.flags[node], operands)
        result = self._results[key][component if op.output.size else 0]
        self.floats += [(node, x, False) for x, kind in typed if kind == "f"]
        self.floats += [(node, result, True)] * (op.output.kind == "f")
        return result

    def _apply(self, op: NirOp, bit_size: int, flags: frozenset[str], sources: Sequence[Term]) -> list[Term]:
        """The steps of `emu.isa.execute`, less those for registers and lanes."""
        opcode, freedom, site = _opcode(op.name, bit_size), self.freedom, next(self._sites)
        semantics = SEMANTICS[opcode.name]
        instruction = Instruction(opcode.name, (Definition(Temp(f"t{site}", RegClass(True, 4)), flags),))
        freedom.begin(site, False)
        alu = NirAlu(self.machine, freedom, instruction, opcode, semantics)
        alu.arbitrary = lambda bits: variable(f"{UNDEFINED_PREFIX}{next(self._garbage)}", bits, False)
        operands = []
        for x, type_ in zip(sources, opcode.operands, strict=True):
            seen = x if type_.is_float and not semantics.sees_nan_bits else freedom.read_bits(x, x)
            operands.append(alu.read(seen) if type_.is_float else seen)
        computed = semantics.function(alu, *operands)
        results = [x if isinstance(x, Term) else join(x) for x in (computed if op.output.size > 1 else [computed])]
        return [alu.finish(reassociated(alu, operands, x), operands) if op.output.kind == "f" else x for x in results]

    def outputs(self, readers: Readers) -> tuple[Term, ...]:
        """What the readers see. It is for the search pattern to take a liberty that they leave."""
        outputs = []
        for x in self.results:
            if readers.as_float and x.width in FORMATS:
                flags = ALL_FLAGS if readers.sees_zero_sign or self.machine.after else ALL_FLAGS - {"Sz"}
                (x,) = self._apply(NIR_OPS["fcanonicalize"], x.width, flags, [x])
            self.freedom.begin(next(self._sites), False)
            outputs.append(self.freedom.read_bits(x, x).resize(max(min(x.width, readers.low_bits), 8)))
        return tuple(outputs)
