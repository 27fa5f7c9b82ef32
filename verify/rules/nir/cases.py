"""What must be shown of a rule at one assignment of bit sizes.

The instructions that it matches may have any flags that it does not exclude, and the replacement gets the union of
theirs. More flags leave the search pattern fewer behaviours, so the values are compared once, with all of them. Fewer
flags matter only through what they leave open in the replacement:

- Without `Sz`, the sign of its zeros. That is a case of its own, unless no such sign can show.
- Without `Inf` or `NaN`, its result wherever it meets one. That is a case on the inputs where the search pattern meets
  none. On the others the replacement is taken to compute as hardware does.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

from emu.isa.alu import SEES_ZERO_SIGNS
from emu.isa.freedom import Freedom
from emu.isa.machine import Machine
from emu.isa.storage import UNDEFINED_PREFIX
from emu.terms.bits import all_of, any_of, select
from emu.terms.floats import is_infinite, is_nan
from emu.terms.term import FALSE, TRUE, Term, rebuild, rewrite, variable
from ir.aco.dialects import MESA_26_2
from ir.aco.liberties import LIBERTIES, NAN_BITS
from ir.aco.program import PRECISE
from ir.isa.target import parse_target
from ir.nir.algebraic.flags import possible_flags
from ir.nir.algebraic.notation import Expression, Node, Rule, Variable, component_name, expressions, uses
from ir.nir.algebraic.options import Options
from ir.nir.algebraic.sizes import bit_sizes, components
from verify.kernel.normalise import normalise
from verify.kernel.refinement import Comparison, hardware
from verify.rules.nir.conditions import assumptions, readers_of
from verify.rules.nir.modes import Control, ExecutionMode, all_modes, execution_mode
from verify.rules.nir.sides import ALL_FLAGS, Flags, ScalarChoices, Shape, Side

WAVE = 32
"""The refinement works on waves. No term here has lanes, so any size serves."""
_TARGET = parse_target("gfx11")
_SPECIAL: dict[str, Callable[[Term], Term]] = {"NaN": is_nan, "Inf": is_infinite}
_MOST_BOOLEANS = 3
_NONE: frozenset[str] = frozenset()
_SIGNED_ZERO = frozenset({"Sz"})
_WITHOUT_SPECIAL = (frozenset({"NaN"}), frozenset({"Inf"}), frozenset(_SPECIAL))
_CONTROLS: Mapping[object, str] = {
    Machine.flushes_inputs: "denorm",
    Machine.flushes_results: "denorm",
    Machine.rounding: "round",
}


@dataclass(frozen=True, eq=False)
class Case:
    """The refinement's `Context`."""

    instance: "Instance"
    mode: ExecutionMode
    lacking: frozenset[str]
    """The flags that the matched instructions are taken to lack, besides those that the rule excludes."""
    search: Side
    replacement: Side
    where: Term = TRUE
    known: tuple[Term, Term] | None = None
    """A term, and the constant that `where` says that it is."""
    wave: int = WAVE

    @cached_property
    def comparison(self) -> Comparison:
        before, after = (side.outputs(self.instance.readers) for side in (self.search, self.replacement))
        garbage = (variable(f"{UNDEFINED_PREFIX}result{i}", x.width, False) for i, x in enumerate(after))
        after = tuple(map(select, self.replacement.poison, garbage, after))
        # Anything may take the place of poison.
        poison = self.search.poison
        before, after = (
            tuple(select(p, x.like(0), x) for p, x in zip(poison, side, strict=True)) for side in (before, after)
        )
        assumed = all_of(assumptions(self.search))
        before, after, (assumed,) = map(self._with_known, (before, after, (assumed,)))
        return Comparison("result", before, after, assumed & self.where, TRUE)

    def _with_known(self, roots: tuple[Term, ...]) -> tuple[Term, ...]:
        if not (known := self.known):
            return roots
        return tuple(rewrite(roots, lambda term, args: known[1] if term is known[0] else rebuild(term, args)))

    @property
    def after_values(self) -> dict[str, Term]:
        values = (x for (node, _), x in self.replacement.values.items() if isinstance(node, Expression))
        return {f"value{index}": x for index, x in enumerate(values)}


def _special_values(side: Side, flags: Flags, skipped: Node | None = None) -> dict[Term, None]:
    """The ways for an instruction with these flags to meet a value that it need not preserve, but for one's result."""
    floats = [(node, x) for node, x, is_result in side.floats if not (is_result and node is skipped)]
    ways: dict[Term, None] = {}
    for (node, _), value in zip(floats, rewrite([x for _, x in floats], hardware), strict=True):
        while value.op in ("fneg", "fabs", "flush", "nan_from"):
            value = value.args[0]
        ways |= {normalise(test(value)): None for flag, test in _SPECIAL.items() if flag not in flags[node]}
    return ways


def _gives_float(node: Node) -> bool:
    return isinstance(node, Expression) and node.op().output.kind == "f"


def _is_costly(node: Expression) -> bool:
    op = node.op()
    return any(type_.kind == "f" for type_ in (op.output, *op.inputs)) or bool(re.search("mul|div|mod|rem", op.name))


class Instance:
    def __init__(self, rule: Rule, shape: Shape, strict: bool = False) -> None:
        self.rule, self.shape, self.readers = rule, shape, readers_of(rule)
        self.liberties = (NAN_BITS,) if strict else LIBERTIES
        self._plain_cases: dict[ExecutionMode, Case] = {}
        self.matched = expressions(rule.search)
        self.passed_on = _NONE.union(*(possible_flags(node.op()) - node.excluded for node in self.matched))

    def _search_flags(self, lacking: frozenset[str]) -> Flags:
        """An instruction does not have the liberty of a flag that it cannot carry."""
        return {
            node: ALL_FLAGS - ((node.excluded | lacking) & (possible_flags(node.op()) | PRECISE))
            for node in self.matched
        }

    def _replacement_flags(self, lacking: frozenset[str]) -> Flags:
        kept = self.passed_on - lacking
        return {
            node: ALL_FLAGS - (possible_flags(node.op()) - kept - node.added) for node in expressions(self.rule.replace)
        }

    def _case(self, mode: ExecutionMode, lacking: frozenset[str], keeping: frozenset[str]) -> Case:
        """The replacement is `keeping` the flags whose loss is for another case."""
        freedom = ScalarChoices(self.liberties, MESA_26_2)
        search = Side(
            self.rule.search, self.shape, self._search_flags(lacking), Machine(_TARGET, mode, WAVE, {}), freedom
        )
        flags = {node: own | keeping for node, own in self._replacement_flags(lacking).items()}
        machine = Machine(_TARGET, mode, WAVE, {}, after=MESA_26_2)
        return Case(self, mode, lacking, search, Side(self.rule.replace, self.shape, flags, machine, Freedom()))

    def plain_case(self, mode: ExecutionMode) -> Case:
        if mode not in self._plain_cases:
            self._plain_cases[mode] = self._case(mode, _NONE, ALL_FLAGS)
        return self._plain_cases[mode]

    def modes(self, options: Options, given: Mapping[str, str]) -> list[ExecutionMode]:
        """They differ only in the controls that either side looks at."""
        controls: set[Control] = set()
        for flushed in ((), (16, 32, 64)) if self._has_floats else ():
            case = self.plain_case(execution_mode({("denorm", bits): "flush" for bits in flushed}))
            for side in (case.search, case.replacement):
                side.outputs(self.readers)
                controls |= {(_CONTROLS[asked], bits) for asked, bits in side.machine.asked if asked in _CONTROLS}
        return list(all_modes(sorted(controls, key=lambda control: (control[0] == "denorm", control)), options, given))

    @cached_property
    def _has_floats(self) -> bool:
        ops = (node.op() for node in (*self.matched, *expressions(self.rule.replace)))
        return self.readers.as_float or any(type_.kind == "f" for op in ops for type_ in (op.output, *op.inputs))

    @cached_property
    def _shows_zero_signs(self) -> bool:
        """Whether a replacement without `Sz` can differ in more than the search pattern without it may."""
        root, flags = self.rule.replace, self._replacement_flags(_SIGNED_ZERO)

        def is_open(node: Node) -> bool:
            if isinstance(node, Expression) and node.opcode.startswith(("bcsel", "vec", "mov")):
                return any(map(is_open, node.sources))
            return isinstance(node, Expression) and _gives_float(node) and "Sz" not in flags[node]

        for use in uses(root, self.shape.components):
            op = use.reader.op()
            if SEES_ZERO_SIGNS.search(f"_{op.name}_") and (is_open(use.node) or "Sz" not in flags[use.reader]):
                return True
            is_blind = use.type.kind == "f" and (op.output.kind == "b" or is_open(use.reader))
            if is_open(use.node) and not (is_blind or (op.output.kind != "f" and is_open(use.reader))):
                return True
        is_free = "Sz" in possible_flags(self.rule.search.op()) and _gives_float(self.rule.search)
        return is_open(root) and not is_free and self.readers.sees_zero_sign

    def with_fewer_flags(self, mode: ExecutionMode) -> Iterator[Case]:
        if not self._has_floats:
            return
        plain = self.plain_case(mode)
        for lacking in _WITHOUT_SPECIAL:
            if (where := self._newly_special(plain, lacking)) is not FALSE:
                yield replace(self._case(mode, lacking, keeping=_SIGNED_ZERO), where=where)
        if self._shows_zero_signs:
            yield self._case(mode, _SIGNED_ZERO, keeping=frozenset(_SPECIAL))

    def _newly_special(self, plain: Case, lacking: frozenset[str]) -> Term:
        """Where only the replacement meets a NaN or an infinity that it need not preserve."""
        met = _special_values(plain.search, self._search_flags(lacking))
        # If both sides end in a float, the plain case shows that such a value there is one for both.
        root = self.rule.search
        is_shared = _gives_float(root) and possible_flags(root.op()) >= _SPECIAL.keys() and self.readers.low_bits == 64
        ways = _special_values(
            plain.replacement, self._replacement_flags(lacking), self.rule.replace if is_shared else None
        )
        return any_of(way for way in ways if way not in met) & ~any_of(met)


def instances(rule: Rule, strict: bool) -> Iterator[Instance]:
    """Where arithmetic hangs on a few boolean variables, each setting is an instance: most then need no solver."""
    read = components(rule)
    has_arithmetic = any(_is_costly(node) for node in expressions(rule.search))
    for sizes in bit_sizes(rule):
        flags = (use for use in uses(rule.search, read) if isinstance(use.node, Variable) and sizes[use.node] == 1)
        names = list(dict.fromkeys(f"{use.node}.{component_name(i)}" for use in flags for i in use.components))
        names = names[:_MOST_BOOLEANS] if has_arithmetic else []
        for values in product((FALSE, TRUE), repeat=len(names)):
            yield Instance(rule, Shape(sizes, read, dict(zip(names, values, strict=True))), strict)
