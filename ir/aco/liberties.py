"""Which behaviours, besides the hardware's own, a float instruction of `before` is permitted."""

from enum import Enum

from ir.aco.dialects import DEFAULT_DIALECT, Dialect
from ir.aco.program import PRECISE
from ir.isa.mode import FloatMode

NAN_BITS = "nan-bits"
LIBERTIES = (NAN_BITS, "signed-zero", "non-finite", "denormal", "contract", "reassociate")
FLOAT_FLAGS = {
    "SzPreserve": "Sz",
    "InfPreserve": "Inf",
    "NaNPreserve": "NaN",
    "no-contract": "no-contract",
    "no-reassoc": "no-reassoc",
}
"""The flags of a definition, by the names that Mesa prints."""


class Permit(Enum):
    """One thing that a liberty allows: its name, the flags that forbid it, and whether it needs Mesa 26's flags."""

    SIGNED_ZERO = ("signed-zero", ("Sz",), False)
    ZERO_OPERAND = ("signed-zero", ("Sz",), True)
    ZERO_PRODUCT = ("non-finite", ("Inf", "NaN"), False)
    FUSE_POWER_OF_TWO = ("non-finite", ("Inf",), False)
    NAN_IN_MINMAX = ("non-finite", ("NaN",), False)
    ANY_FOR_NAN = ("non-finite", ("NaN",), True)
    ANY_FOR_INFINITY = ("non-finite", ("Inf",), True)
    DENORMAL = ("denormal", (), False)
    CONTRACT = ("contract", ("no-contract",), False)
    REASSOCIATE = ("reassociate", ("no-reassoc",), True)

    def __init__(self, liberty: str, forbidden_by: tuple[str, ...], needs_fine_flags: bool) -> None:
        self.liberty = liberty
        self.forbidden_by = frozenset(forbidden_by)
        self.needs_fine_flags = needs_fine_flags

    def granted(self, flags: frozenset[str], mode: FloatMode, bits: int, dialect: Dialect = DEFAULT_DIALECT) -> bool:
        """Whether a definition with these flags has this permit for values of that width."""
        if self.needs_fine_flags and not dialect.fine_float_flags:
            return False
        if self is Permit.DENORMAL:
            return not mode.must_flush(bits)
        if self.liberty in ("signed-zero", "non-finite") and mode.preserves_special_values(bits):
            return False
        if self is Permit.NAN_IN_MINMAX and flags >= PRECISE and not dialect.fine_float_flags:
            return False
        return not flags & self.forbidden_by
