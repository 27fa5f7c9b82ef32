"""Ties each NIR opcode to the one function that serves all its bit sizes."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from emu.isa.semantics import Semantics
from emu.nir.alu import NirAlu
from emu.terms.term import Term
from ir.isa.opcodes import expand
from ir.nir.opcodes import NIR_OPS, NirType

F = TypeVar("F", bound=Callable[..., Any])

MEANINGS: dict[str, Semantics] = {}
"""By NIR's name."""


def defines(names: str, *, bitwise: bool = False, **traits: Any) -> Callable[[F], F]:
    """Register a function for the opcodes in `names`, where braces expand as in a shell.

    The function gets a `NirAlu` and a term for each component of each input. A boolean has one bit. A 1-bit integer is
    extended to a byte, as in Mesa's constant folding, unless the function is `bitwise` and needs no arithmetic.
    It returns a term for each component of the output, which is cut or extended with zeros to fit; or else the fields
    of the only component, lowest first.
    """

    def register(function: F) -> F:
        def run(alu: NirAlu, *operands: Term) -> Any:
            types = (type_ for type_ in alu.op.inputs for _ in range(type_.size or 1))
            result = function(alu, *(_argument(x, type_, bitwise) for x, type_ in zip(operands, types, strict=True)))
            if alu.op.output.size > 1:
                return [_result(alu, x, operands) for x in result]
            return _result(alu, result, operands) if isinstance(result, Term) else tuple(result)

        for name in expand(names):
            if name not in NIR_OPS or name in MEANINGS:
                raise ValueError(f"{name} is no NIR opcode, or has a meaning already")
            MEANINGS[name] = replace(Semantics(run, **traits), alu=NirAlu)
        return function

    return register


def plain(functions: Mapping[str, Callable[..., Any]], bitwise: bool = False) -> None:
    """As `defines`, for functions that need no `NirAlu`."""
    for names, function in functions.items():
        defines(names, bitwise=bitwise)(lambda _, *operands, function=function: function(*operands))


def _argument(x: Term, type_: NirType, bitwise: bool) -> Term:
    if type_.kind == "b":
        return x if x.width == 1 else x.ne(0)
    return x.resize(8, type_.kind == "i") if x.width == 1 and not bitwise else x


def _result(alu: NirAlu, x: Term, operands: tuple[Term, ...]) -> Term:
    """The wrapper sees to the flags of a float result."""
    kind = alu.op.output.kind
    if kind == "f":
        return x
    # A boolean of 32 bits is 0 or all ones.
    return alu.unless_special(x.resize(alu.result_bits, signed=kind == "b"), alu.float_operands(operands))
