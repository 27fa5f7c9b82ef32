"""Guards: when a rewrite may be applied."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ir.aco.liberties import Permit
from ir.aco.program import Operand
from ir.api import checked
from ir.isa.mode import FloatMode, field_suffix
from ir.isa.target import Gfx, Target
from ir.isa.types import FORMATS, Type
from opt.language.expressions import Expression, parse_expression

MODE_GROUPS = frozenset({"32", "16_64", "mix"})
OPERANDS = "operands"


class Case:
    """All that a guard may look at. A proof covers every value of it, which is why it is so little.

    Flags such as `(precise)` and `must_flush_denorms32` are not here: ask for a liberty with `needs`.
    """

    __slots__ = ("_mode", "_operands", "_target", "read", "writes_every_lane")

    def __init__(self, target: Target, mode: FloatMode, operands: Mapping[str, Operand], writes_every_lane: bool):
        self._target, self._mode, self._operands = target, mode, operands
        self.writes_every_lane = writes_every_lane
        """Whether the `any_dpp` of the pattern leaves no active lane unwritten."""
        self.read: set[str] = set()
        """What has been looked at, so that a proof knows what to vary."""

    @property
    def gfx(self) -> Gfx:
        self.read.add("gfx")
        return self._target.gfx

    @property
    def fused_mad_mix(self) -> bool:
        self.read.add("mix")
        stated = self._mode.fused_mad_mix
        return self._target.fused_mad_mix if stated is None else stated

    def denorm(self, bits: int) -> str:
        self.read.add(field_suffix(bits))
        return self._mode.denorm(bits)

    def rounding(self, bits: int) -> str:
        self.read.add(field_suffix(bits))
        return self._mode.rounding(bits)

    def has_sign_modifiers(self, name: str) -> bool:
        """Whether what a variable matched has neg or abs. `~` names the use of `~%t`."""
        self.read.add(OPERANDS)
        return self._operands[name].neg or self._operands[name].abs

    def selects_half(self, name: str) -> bool:
        self.read.add(OPERANDS)
        return self._operands[name].half is not None


@dataclass(frozen=True, slots=True)
class Guard:
    """Passes if its test does, or else if the instructions that define `temps` all have the permit."""

    name: str
    test: Callable[[Case], bool]
    permit: Permit | None = None
    temps: tuple[str, ...] = ()
    bounds: tuple[str, str] | None = None
    """Two constants that must be in this order."""
    condition: Expression | None = None
    """What must hold of the constants."""


@checked
def when(name: str, test: Callable[[Case], bool]) -> Guard:
    """A condition on the target, the float mode or the operands."""
    return Guard(name, test)


@checked
def needs(permit: Permit, *temps: str, unless: Callable[[Case], bool] = lambda case: False) -> Guard:
    """The rewrite relies on a liberty of the instructions that define these temporaries."""
    return Guard(f"needs {permit.liberty}", unless, permit, tuple(name.lstrip("%") for name in temps))


@checked
def where(condition: str) -> Guard:
    """A condition on the pattern's constants, such as `$k < 24`. It is its own name."""
    return Guard(condition, lambda case: True, condition=parse_expression(condition))


@checked
def ordered(low: str, high: str) -> Guard:
    """Two constants are numbers, and the first is not the greater. -0 is below +0."""
    return Guard("bounds in order", lambda case: True, bounds=(low, high))


def in_order(low: int, high: int, type_: Type) -> bool:
    """The test behind `ordered`."""
    sign = 1 << type_.bits - 1
    if type_.is_float:
        if max(low % sign, high % sign) > FORMATS[type_.bits].infinity:
            return False
        low, high = (sign - 1 - x if x & sign else x for x in (low, high))
    elif type_.kind == "i":
        low, high = low ^ sign, high ^ sign
    return low <= high
