"""What was found of a NIR rule."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from emu.interpreter.values import format_hex, format_number
from emu.isa.storage import UNDEFINED_PREFIX
from emu.terms.bits import select
from emu.terms.term import Term, postorder, rewrite
from emu.terms.waves import Waves
from ir.isa.types import Type
from ir.nir.algebraic.notation import Constant, Expression, Node, Variable, component_name, uses, variables
from ir.nir.algebraic.sizes import Sizes
from verify.causes import Cause
from verify.kernel.refinement import hardware
from verify.results import Verdict, cause_fields, cause_for
from verify.rules.nir.cases import Case


@dataclass(frozen=True, slots=True)
class Value:
    name: str
    bits: int
    hex: str
    number: str

    def __str__(self) -> str:
        return f"{self.hex} {self.number}".strip()


@dataclass(frozen=True, slots=True)
class Example:
    """Inputs on which the sides differ, with what numpy computes for each."""

    sizes: str
    mode: str
    lacking: tuple[str, ...]
    """Which of `Sz`, `Inf` and `NaN` the instructions that are matched must lack for it."""
    inputs: tuple[Value, ...]
    search: tuple[Value, ...]
    replacement: tuple[Value, ...]
    is_undefined: bool
    """NIR leaves the replacement's value open here, and the one shown is one of those that it may have."""


@dataclass(frozen=True, slots=True)
class NirResult:
    verdict: Verdict
    detail: str = ""
    is_marked_inexact: bool = False
    is_inexact: bool = False
    """It is so marked, changes bits, and agreed with arithmetic over the reals in every test."""
    sizes: tuple[str, ...] = ()
    cases: int = 0
    liberties: tuple[str, ...] = ()
    counterexample: Example | None = None
    seconds: float = 0.0
    is_cut_short: bool = False
    cause: Cause | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "cause", cause_for(self.verdict, self.cause))

    def to_json(self) -> dict[str, Any]:
        return {
            "verdict": str(self.verdict),
            **cause_fields(self.cause),
            "detail": self.detail,
            "marked_inexact": self.is_marked_inexact,
            "inexact": self.is_inexact,
            "sizes": list(self.sizes),
            "cases": self.cases,
            "liberties": list(self.liberties),
            "counterexample": self.counterexample and asdict(self.counterexample),
            "seconds": round(self.seconds, 3),
        }


def describe_sizes(search: Expression, sizes: Sizes) -> str:
    """Such as `32` or `a@32 b@1 result@16`."""
    named = {node.name: sizes[node] for node in variables(search)} | {"result": sizes[search]}
    widths = {*named.values()} - {1} or {1}
    return str(*widths) if len(widths) == 1 else " ".join(f"{name}@{bits}" for name, bits in named.items())


def example(case: Case, waves: Waves) -> Example:
    """From the first of the waves."""
    rule = case.instance.rule
    read_as = {str(use.node): use.type.kind for use in reversed(list(uses(rule.search, (0,))))}

    def evaluated(term: Term) -> int:
        return int(waves.evaluate(rewrite([term], hardware))[0][0, 0])

    def value(name: str, term: Term, kind: str) -> Value:
        bits = evaluated(term)
        number = str(bool(bits)) if term.width == 1 else format_number(bits, term.width, Type(kind, term.width))
        return Value(name, term.width, format_hex(bits, term.width), number)

    def kind_of(node: Node) -> str:
        if isinstance(node, Constant):
            return "f" if isinstance(node.value, float) else "i"
        if isinstance(node, Variable):
            return read_as[node.name]
        return kind_of(node.sources[-1]) if node.opcode == "bcsel" or node.op().is_copy else node.op().output.kind

    sides = (case.search, case.replacement)
    read = {(node.name, i): (node, x) for (node, i), x in case.search.values.items() if isinstance(node, Variable)}
    for (node, _), x in case.replacement.values.items():
        # The search pattern may read it only in the source that a bcsel does not pick.
        if isinstance(node, Variable):
            read.setdefault((node.name, 0), (node, x))
    inputs = (
        value(f"{name}.{component_name(i)}" if i or (name, 1) in read else name, x, kind_of(node))
        for (name, i), (node, x) in read.items()
    )
    kind = "f" if "f" in map(kind_of, (rule.search, rule.replace)) else kind_of(rule.search)
    # What is poison in the replacement shows as the garbage that was compared.
    compared = zip(case.replacement.poison, case.comparison.after, case.replacement.results, strict=True)
    results = (case.search.results, [select(poison, seen.resize(x.width), x) for poison, seen, x in compared])
    search, replacement = (
        tuple(value(str(side.root), x, kind) for x in own) for side, own in zip(sides, results, strict=True)
    )
    after = case.comparison.after
    garbage = [x for x in postorder(after) if x.op == "input" and x.params[0].startswith(UNDEFINED_PREFIX)]
    others = (waves.with_values({x: change(waves[x]) for x in garbage}) for change in (np.zeros_like, np.invert))
    is_undefined = any(not np.array_equal(waves.evaluate(after), other.evaluate(after)) for other in others)
    return Example(
        describe_sizes(rule.search, case.instance.shape.sizes),
        str(case.mode),
        tuple(sorted(case.lacking)),
        tuple(sorted(inputs, key=lambda x: x.name)),
        search,
        replacement,
        is_undefined,
    )
