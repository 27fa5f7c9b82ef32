"""Arithmetic on a pattern's constants: `$(1 << $k)` in a replacement, and `where("$k < 24")`.

An expression is parsed to a tree over a few primitives on unsigned 32-bit values, in which a truth is 1 or 0. The
engine computes them on integers, and a proof on terms.
"""

import ast
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Any, TypeAlias, TypeVar

from ir.errors import InputError

CONSTANT_PREFIX = "const_"
"""`$k` is the variable `%const_k`."""
T = TypeVar("T")
Node: TypeAlias = int | str | tuple[Any, ...]
"""A number, a variable, or a primitive and its arguments."""

_SIGN, _ALL = 1 << 31, (1 << 32) - 1
PRIMITIVES: dict[str, Callable[..., int]] = {
    "add": lambda a, b: a + b & _ALL,
    "sub": lambda a, b: a - b & _ALL,
    "mul": lambda a, b: a * b & _ALL,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": lambda a, b: a << min(b, 32) & _ALL,
    "shr": operator.rshift,
    "eq": lambda a, b: int(a == b),
    "lt": lambda a, b: int(a < b),
    "popcount": int.bit_count,
}
_BINARY = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.LShift: "shl",
    ast.RShift: "shr",
}
_UNARY: dict[type | str, Callable[[Node], Node]] = {
    ast.USub: lambda x: ("sub", 0, x),
    ast.Invert: lambda x: ("xor", x, _ALL),
    ast.Not: lambda x: ("eq", x, 0),
    "popcount": lambda x: ("popcount", x),
    "trailing_zeros": lambda x: ("popcount", ("and", ("xor", x, _ALL), ("sub", x, 1))),
    "signed": lambda x: x,
}
_COMPARISONS: dict[type, Callable[[Node, Node], Node]] = {
    ast.Eq: lambda a, b: ("eq", a, b),
    ast.NotEq: lambda a, b: ("eq", ("eq", a, b), 0),
    ast.Lt: lambda a, b: ("lt", a, b),
    ast.Gt: lambda a, b: ("lt", b, a),
    ast.LtE: lambda a, b: ("eq", ("lt", b, a), 0),
    ast.GtE: lambda a, b: ("eq", ("lt", a, b), 0),
}


@dataclass(frozen=True, slots=True)
class Expression:
    tree: Node

    @property
    def names(self) -> set[str]:
        return set(_names(self.tree))

    def fold(self, leaf: Callable[[int | str], T], primitives: Mapping[str, Callable[..., T]]) -> T:
        def value(node: Node) -> T:
            return primitives[node[0]](*map(value, node[1:])) if isinstance(node, tuple) else leaf(node)

        return value(self.tree)

    def value(self, constants: Mapping[str, int | None]) -> int | None:
        """None if a constant has no value, which is so only in a proof."""
        known = {name: bits for name, bits in constants.items() if bits is not None}
        if not self.names <= known.keys():
            return None
        return self.fold(lambda leaf: known[leaf] if isinstance(leaf, str) else leaf, PRIMITIVES)


def _names(node: Node) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    elif isinstance(node, tuple):
        for argument in node[1:]:
            yield from _names(argument)


def parse_expression(text: str) -> Expression:
    try:
        parsed = ast.parse(text.strip().replace("$", CONSTANT_PREFIX), mode="eval")
    except (SyntaxError, ValueError):
        raise InputError(f"cannot read the expression {text}") from None
    return Expression(_node(parsed.body))


def _node(node: ast.expr) -> Node:
    match node:
        case ast.Constant(int(number)) if number <= _ALL:
            return int(number)
        case ast.Name(name) if name.startswith(CONSTANT_PREFIX):
            return name
        case ast.BinOp(left, op, right) if type(op) in _BINARY and not (_is_signed(left) or _is_signed(right)):
            return (_BINARY[type(op)], _node(left), _node(right))
        case ast.UnaryOp(op, operand) if type(op) in _UNARY and not _is_signed(operand):
            return _UNARY[type(op)](_node(operand))
        case ast.Call(ast.Name(name), [argument], []) if name in _UNARY:
            return _UNARY[name](_node(argument))
        case ast.BoolOp(op, values):
            return _joined("and" if isinstance(op, ast.And) else "or", [("lt", 0, _node(value)) for value in values])
        case ast.Compare(left, ops, others) if all(type(op) in _COMPARISONS for op in ops):
            bias = _SIGN * any(map(_is_signed, (left, *others)))
            sides = pairwise(("xor", _node(side), bias) for side in (left, *others))
            return _joined("and", [_COMPARISONS[type(op)](*pair) for op, pair in zip(ops, sides, strict=True)])
    raise InputError(
        f"cannot compute {ast.unparse(node).replace(CONSTANT_PREFIX, '$')}; an expression has constants such as $k, "
        "32-bit numbers, + - * & | ^ ~ << >>, comparisons, and, or, not, popcount(), trailing_zeros(), and signed() "
        "around a side of a comparison"
    )


def _is_signed(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "signed"


def _joined(primitive: str, nodes: list[Node]) -> Node:
    return reduce(lambda a, b: (primitive, a, b), nodes)
