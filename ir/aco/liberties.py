"""Which behaviours, besides the hardware's own, a float instruction of `before` is permitted."""

from enum import Enum

from ir.aco.program import PRECISE
from ir.isa.mode import FloatMode

NAN_BITS = "nan-bits"
LIBERTIES = (NAN_BITS, "signed-zero", "non-finite", "denormal", "contract")


class Permit(Enum):
    """One thing that a liberty allows: its name, and the flags that a definition is without when it has it."""

    SIGNED_ZERO = ("signed-zero", ("Sz",))
    ZERO_PRODUCT = ("non-finite", ("Inf", "NaN"))
    FUSE_POWER_OF_TWO = ("non-finite", ("Inf",))
    NAN_IN_MINMAX = ("non-finite", ("NaN", "no-reassoc"))
    DENORMAL = ("denormal", ())
    CONTRACT = ("contract", ("no-contract",))

    def __init__(self, liberty: str, forbidden_by: tuple[str, ...]) -> None:
        self.liberty = liberty
        self.forbidden_by = frozenset(forbidden_by)

    def granted(self, flags: frozenset[str], mode: FloatMode, bits: int) -> bool:
        """Whether a definition with these flags has this permit for values of that width."""
        if self is Permit.DENORMAL:
            return not mode.must_flush(bits)
        if self is not Permit.CONTRACT and mode.preserves_special_values(bits):
            return False
        if self is Permit.NAN_IN_MINMAX:
            # Only both halves of (precise) together speak of min and max.
            return "NaN" not in flags and not flags >= PRECISE
        return not flags & self.forbidden_by
