"""The registry that ties each opcode to the function that says what it computes."""

from collections import UserDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypeVar

from emu.isa.machine import Machine
from emu.terms.term import Term
from ir.isa.opcodes import NIR_PREFIX, OPCODES, expand

Flushing: TypeAlias = Literal["mode", "always", "never"]
F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True, slots=True)
class Semantics:
    """An opcode's function, and how the common wrapper treats its operands and results.

    The function gets an `Alu`, then one term for each operand, or a pair of halves for a packed one. It returns the
    same for its result, or a tuple of them if it has several.
    """

    function: Callable[..., Any]
    flushing: Flushing | Callable[[Machine], Flushing] = "mode"
    """Whether float operands and results are flushed."""
    approximate: bool = False
    sees_nan_bits: bool = False
    """Its float operands can differ in the result by more than a NaN's bits."""
    picks_operand: bool = False
    """A min, max or med3."""
    omod_when_kept: bool | Callable[[Machine], bool] = False
    """Whether omod acts even though the mode keeps denormal results."""
    lanes: tuple[Callable[[int], int] | None, ...] = ()
    """For each operand, the lane from which a lane takes it, active or not."""
    whole_wave: bool = False
    """It reads or writes inactive lanes, and sees to that itself."""
    alu: Callable[..., Any] | None = None
    """The subclass of `Alu` that the function gets, if any."""


@dataclass(frozen=True, slots=True)
class PartialResult:
    """Returned by a `whole_wave` function that writes only some lanes."""

    value: Term
    lanes: Term


def _of_nir(name: object) -> Semantics | None:
    if not (isinstance(name, str) and name.startswith(NIR_PREFIX)):
        return None
    from emu.nir.ops import semantics_of  # Most runs never need these.

    return semantics_of(name)


class _Registry(UserDict[str, Semantics]):
    """It finds NIR's opcodes too, but lists only the hardware's."""

    def __contains__(self, name: object) -> bool:
        return name in self.data or _of_nir(name) is not None

    def __missing__(self, name: str) -> Semantics:
        if found := _of_nir(name):
            return found
        raise KeyError(name)


SEMANTICS = _Registry()
STAND_IN = Semantics(lambda alu, fetched: fetched)
"""The meaning of `any_f32` and its kin."""


def implements(names: str, **traits: Any) -> Callable[[F], F]:
    """Register a function for the opcodes in `names`, where braces expand as in a shell."""

    def register(function: F) -> F:
        for name in expand(names):
            if name not in OPCODES or name in SEMANTICS:
                raise ValueError(f"{name} is no opcode, or has a meaning already")
            SEMANTICS[name] = Semantics(function, **traits)
        return function

    return register


def elementwise(names: str, **traits: Any) -> Callable[[F], F]:
    """As `implements`; for the packed opcodes among `names`, the function is applied to each half."""

    def register(function: F) -> F:
        def on_halves(alu: Any, *operands: Any) -> Any:
            return tuple(function(alu, *halves) for halves in zip(*operands, strict=True))

        for name in expand(names):
            implements(name, **traits)(on_halves if name.startswith("v_pk_") else function)
        return function

    return register
