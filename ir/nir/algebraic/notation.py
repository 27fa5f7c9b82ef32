"""A rule as a tree. Mesa's `nir_algebraic.py` and `nir_search.c` say what the notation means."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from ir.aco.program import PRECISE, PRESERVED
from ir.errors import InputError, LocatedError, unknown
from ir.nir.opcodes import NIR_OPS, NirOp, NirType

_LETTERS = {letter: index for letters in ("xyzw", "abcdefghijklmnop") for index, letter in enumerate(letters)}
_SUFFIXES = r"(?:\((?P<conditions>[^()]+)\))?(?:\.(?P<swizzle>[a-pw-z]+))?"
_OPCODE = re.compile(r"(?P<mark>[~!])?(?P<name>\w+)(?:@(?P<bits>\d{1,2}))?" + _SUFFIXES, re.ASCII)
_VARIABLE = re.compile(
    r"(?P<constant>#)?(?P<name>[A-Za-z]+)(?:@(?P<type>bool|u?int|float)?(?P<bits>\d{1,2})?)?" + _SUFFIXES, re.ASCII
)
_UNSIZED = {
    **dict.fromkeys(("i2f", "u2f", "f2f", "b2f"), (16, 32, 64)),
    **dict.fromkeys(("f2u", "f2i", "u2u", "i2i", "b2i"), (8, 16, 32, 64)),
}
"""Conversions that stand for one opcode of each size."""
_OF_A_VENDOR = re.compile(r".*_(agx|amd|dxil|etna|intel|ir3|mali|mdg|nv|pan|pco|r600|v3d|vc4)")
_TO_MEDIUMP = re.compile(r"[fiu]2[fiu]mp")
_EXCLUDES = {"nsz": {"Sz"}, "ninf": {"Inf"}, "nnan": {"NaN"}, "contract": {"no-contract"}, "many-comm-expr": set()}
_ADDS = {"preserve_sz": {"Sz"}, "preserve_nan_inf": {"Inf", "NaN"}, "preserve_nan_inf_sz": set(PRESERVED)}
_MOST_DEPTH = 60


class UnmodelledError(LocatedError):
    """The rule may be well formed, but names something that has no model."""


@dataclass(frozen=True, slots=True, eq=False)
class Constant:
    value: bool | int | float

    def __str__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True, slots=True, eq=False)
class Variable:
    name: str
    bits: int
    """0 for any."""
    is_constant: bool
    conditions: tuple[str, ...]
    swizzle: tuple[int, ...]

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True, eq=False)
class Expression:
    opcode: str
    sources: tuple["Node", ...]
    bits: int
    """0 for any."""
    excluded: frozenset[str]
    """The flags that an instruction must lack to match."""
    added: frozenset[str]
    """The flags that it gets in a replacement, besides those of what was matched."""
    conditions: tuple[str, ...]
    component: int | None
    """The only one of its result that is read."""

    def op(self, bits: int = 32) -> NirOp:
        """For a result of that size."""
        return NIR_OPS[f"{self.opcode}{bits}" if self.opcode in _UNSIZED else self.opcode]

    @property
    def result_sizes(self) -> tuple[int, ...]:
        """Empty if its inputs decide."""
        bits = self.op().output.bits
        return _UNSIZED.get(self.opcode, (bits,) if bits else ())

    def __str__(self) -> str:
        suffix = "" if self.component is None else f".{component_name(self.component)}"
        return f"{self.opcode}({', '.join(map(str, self.sources))}){suffix}"


Node: TypeAlias = Constant | Variable | Expression


@dataclass(frozen=True, slots=True)
class Rule:
    search: Expression
    replace: Node
    condition: str
    """In C, of the driver's options and the shader's execution mode."""

    @property
    def is_inexact(self) -> bool:
        """Whether it is marked with `~` or `contract`, or matches a conversion to `mediump`, which may be left out."""
        return any(node.excluded & PRECISE or _TO_MEDIUMP.fullmatch(node.opcode) for node in expressions(self.search))


@dataclass(frozen=True, slots=True)
class Use:
    node: Node
    reader: Expression
    type: NirType
    components: tuple[int, ...]


def component_name(index: int) -> str:
    return "xyzwefghijklmnop"[index]


def nodes(root: Node) -> Iterator[Node]:
    """Sources first."""
    for source in root.sources if isinstance(root, Expression) else ():
        yield from nodes(source)
    yield root


def expressions(root: Node) -> list[Expression]:
    return [node for node in nodes(root) if isinstance(node, Expression)]


def variables(root: Node) -> list[Variable]:
    return [node for node in nodes(root) if isinstance(node, Variable)]


def uses(root: Node, components: tuple[int, ...]) -> Iterator[Use]:
    """Every source below the root, when these components of the root are read."""
    if isinstance(root, Expression):
        components = components if root.component is None else (root.component,)
        for source, type_ in zip(root.sources, root.op().inputs, strict=True):
            read = tuple(range(type_.size)) or components
            yield Use(source, root, type_, read)
            yield from uses(source, read)


def _words(conditions: str | None) -> list[str]:
    return [word.strip() for word in conditions.split(",")] if conditions else []


def _bits(match: re.Match[str]) -> int:
    if match["bits"] not in (None, "1", "8", "16", "32", "64"):
        raise InputError(f"a bit size is 1, 8, 16, 32 or 64, which that of {match[0]} is not")
    return int(match["bits"] or 0)


def _variable(text: str) -> Variable:
    match = _VARIABLE.fullmatch(text)
    if not match or match["name"] in ("True", "False") or text.endswith("@"):
        raise InputError(f"expected a variable such as a, '#b' or 'c@32(is_finite)', not {text!r}")
    # Up to Mesa 25, a type says what kind of instruction made the value.
    conditions = ["is_boolean"] * (match["type"] == "bool") + _words(match["conditions"])
    swizzle = tuple(_LETTERS[letter] for letter in match["swizzle"] or "")
    return Variable(match["name"], _bits(match), bool(match["constant"]), tuple(conditions), swizzle)


class _Reader:
    def __init__(self, is_typed: bool) -> None:
        self.is_typed = is_typed

    def node(self, value: object, inherited: frozenset[str] = frozenset(), depth: int = 0) -> Node:
        if depth > _MOST_DEPTH:
            raise InputError(f"this rule is nested more than {_MOST_DEPTH} deep")
        if isinstance(value, str):
            return _variable(value)
        if isinstance(value, int) and not -(1 << 63) <= value < 1 << 64:
            raise InputError("a constant has more than 64 bits")
        if isinstance(value, int | float):
            return Constant(value)
        head = value[0] if isinstance(value, tuple) and value else None
        match = _OPCODE.fullmatch(head) if isinstance(head, str) else None
        if not (match and isinstance(value, tuple)) or len(match["swizzle"] or "") > 1:
            raise InputError(f"expected a variable, a number or an expression such as ('iadd', a, 1), not {value!r}")
        words = _words(match["conditions"])
        excluded = inherited.union(
            *(_EXCLUDES.get(word, ()) for word in words), PRECISE if match["mark"] == "~" else ()
        )
        expression = Expression(
            self._known(match["name"]),
            # `~` and `contract` hold for all that lies below them.
            tuple(self.node(source, excluded & PRECISE, depth + 1) for source in value[1:]),
            _bits(match),
            excluded,
            frozenset().union(*(_ADDS.get(word, ()) for word in words), PRECISE if match["mark"] == "!" else ()),
            tuple(word for word in words if word not in _EXCLUDES and word not in _ADDS),
            _LETTERS[match["swizzle"]] if match["swizzle"] else None,
        )
        if (wanted := len(expression.op().inputs)) != len(expression.sources):
            raise InputError(f"{expression.opcode} takes {wanted} source{'s' * (wanted > 1)}, not {len(value) - 1}")
        return expression

    def _known(self, opcode: str) -> str:
        if opcode in NIR_OPS or opcode in _UNSIZED:
            return opcode
        if self.is_typed and not _OF_A_VENDOR.fullmatch(opcode):
            raise unknown("NIR opcode", opcode, NIR_OPS)
        raise UnmodelledError(f"the opcode {opcode} has no model")


def rule_of(value: object, is_typed: bool = True) -> Rule:
    """From Mesa's tuples. In a rule that `is_typed`, and so has not been past Mesa, an unknown opcode is a slip."""
    if not isinstance(value, tuple) or not 2 <= len(value) <= 4:
        raise InputError("a NIR rule is (search, replacement) or (search, replacement, 'condition')")
    search, replace = map(_Reader(is_typed).node, value[:2])
    condition = value[2] if len(value) > 2 else "true"
    if not isinstance(search, Expression):
        raise InputError("a rule searches for an expression, such as ('iadd', a, 0)")
    if not isinstance(condition, str):
        raise InputError(f"the condition of a rule is a string of C, not {condition!r}")
    if swizzled := next((variable for variable in variables(search) if variable.swizzle), None):
        raise InputError(f"Mesa ignores the swizzle of {swizzled} in a search pattern; only a replacement can have one")
    bound = {variable.name for variable in variables(search)}
    for variable in variables(replace):
        if variable.name not in bound:
            raise InputError(f"the replacement reads {variable}, which the search pattern does not have")
        if variable.is_constant or variable.conditions:
            raise InputError(f"in a replacement, {variable} takes neither # nor a condition")
    return Rule(search, replace, condition)
