"""What differs between versions of Mesa. Nothing else in wavecheck compares version numbers."""

import re
from dataclasses import dataclass

from ir.errors import InputError


@dataclass(frozen=True, slots=True)
class Dialect:
    """The notation of a version of Mesa, and what its compiler may assume."""

    version: tuple[int, int]
    controls: tuple[str, ...] | None
    """What each three bits of `float_controls_execution_mode` stand for, lowest first. None if it is not printed."""
    header_mark: str | None
    """A line of the NIR header that gives it away."""
    implies_flags: bool = False
    """DPP fetches inactive lanes from GFX10 on, a `p_phi` of lane masks is boolean, and a borrow is always `s2`."""
    fine_float_flags: bool = False
    """A missing `SzPreserve`, `InfPreserve`, `NaNPreserve` or `no-reassoc` frees more than a result's last bits."""
    names_primitive_exports: bool = False
    """Without it, an export of primitives is printed with no target."""

    def __str__(self) -> str:
        return format_version(self.version)


_WITH_SPECIAL_VALUES = ("special", "special", "special", "keep", "flush", "nearest", "towards_zero")
MESA_22_3 = Dialect((22, 3), None, None, implies_flags=True)
MESA_24_3 = Dialect((24, 3), _WITH_SPECIAL_VALUES, "stage")
MESA_25_0 = Dialect((25, 0), _WITH_SPECIAL_VALUES, "subgroup_size")
MESA_26_2 = Dialect(
    (26, 2), _WITH_SPECIAL_VALUES[3:], "max_subgroup_size", fine_float_flags=True, names_primitive_exports=True
)
DIALECTS = (MESA_22_3, MESA_24_3, MESA_25_0, MESA_26_2)
DEFAULT_DIALECT = MESA_24_3
_READ_LIKE_THE_NEWEST = (26, 3)
"""The last version whose source was compared with the newest dialect."""


def format_version(version: tuple[int, int]) -> str:
    return f"{version[0]}.{version[1]}"


def parse_version(text: str) -> tuple[int, int]:
    """Of `26.2`, `26.2.6` or `26.3.0-devel`."""
    if not (found := re.fullmatch(r"(\d{2})\.(\d)(\.\d{1,2})?(-[\w.+~-]{1,60})?", text)):
        raise InputError(f"expected a version of Mesa such as {DIALECTS[-1]}, not {text[:60]}")
    return int(found[1]), int(found[2])


def dialect_of(text: str) -> Dialect:
    """The dialect of a version's year, or else of the next year that has one, or else the newest."""
    year = parse_version(text)[0]
    return next((dialect for dialect in DIALECTS if dialect.version[0] >= year), DIALECTS[-1])


def is_known_version(text: str) -> bool:
    """Whether the notation of that very version has been seen."""
    version = parse_version(text)
    return version == _READ_LIKE_THE_NEWEST or any(version == dialect.version for dialect in DIALECTS)
