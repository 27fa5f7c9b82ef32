"""A rule that is written out. It is Python, but is only parsed: a name stands for a variable."""

import ast
import math
import operator
import re
from collections.abc import Callable
from typing import Any

from ir.errors import InputError

_NUMBERS = {"NAN": math.nan, "nan": math.nan, "inf": math.inf, "pi": math.pi}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
}
_LARGEST_STEP = 1100
"""Of a shift, a power or the bits of an operand: enough for any float, and too few to exhaust memory."""


def is_nir_rule(text: str) -> bool:
    return bool(re.match(r"\s*\(\s*\(", text))


def _arithmetic(node: ast.UnaryOp | ast.BinOp) -> object:
    operands: list[Any] = [*map(_value, [node.operand] if isinstance(node, ast.UnaryOp) else [node.left, node.right])]
    if all(isinstance(x, int | float) for x in operands):
        sizes = [x.bit_length() for x in operands if isinstance(x, int)]
        if max(*sizes, 0, operands[-1] if isinstance(node.op, ast.Pow | ast.LShift) else 0) <= _LARGEST_STEP:
            try:
                return _OPERATORS[type(node.op)](*operands)
            except (ArithmeticError, TypeError, ValueError):
                pass
    raise InputError(f"{ast.unparse(node)} is not a number")


def _value(node: ast.expr) -> object:
    match node:
        case ast.Constant(value):
            return value
        case ast.Tuple(items):
            return tuple(map(_value, items))
        case ast.Name(name):
            return _NUMBERS.get(name, name)
        case ast.Attribute(ast.Name("math"), name) if name in _NUMBERS:
            return _NUMBERS[name]
        case ast.Attribute(ast.Name("TestStatus"), name):
            return name
        case ast.Call(ast.Name("float"), [ast.Constant("nan" | "inf" | "-inf" as name)], []):
            return float(name)
        case ast.UnaryOp(op) | ast.BinOp(op=op) if type(op) in _OPERATORS:
            return _arithmetic(node)
    raise InputError(
        f"a rule holds tuples, strings, names and numbers, and is not run; it cannot have {ast.unparse(node)}"
    )


def tuples_of(text: str) -> object:
    """A comma after the rule, as it has in a list, is ignored."""
    try:
        tree = ast.parse(text.strip(), mode="eval").body
        return _value(tree.elts[0] if isinstance(tree, ast.Tuple) and len(tree.elts) == 1 else tree)
    except InputError:
        raise
    except SyntaxError as error:
        raise InputError(error.msg) from None
    except (RecursionError, MemoryError, ValueError):
        raise InputError("this is too long or too deeply nested for a rule") from None


def written(value: object) -> str:
    """Text that `tuples_of` reads back."""
    if isinstance(value, tuple):
        return f"({', '.join(map(written, value))}{',' * (len(value) == 1)})"
    if isinstance(value, str):
        return value if re.fullmatch("[a-z]", value) else repr(" ".join(value.split()))
    return hex(value) if isinstance(value, int) and value > 255 else repr(value)
