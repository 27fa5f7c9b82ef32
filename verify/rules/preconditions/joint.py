"""The table again, by the switches that `.mode` and `(precise)` have. Each sets several flags at once."""

from collections.abc import Iterator
from itertools import product

from ir.aco.liberties import FLOAT_FLAGS
from ir.isa.target import Target
from verify.results import Verdict
from verify.rules.preconditions.oracle import Oracle
from verify.rules.preconditions.space import FLAGS, PRESERVE_FIELDS, Point, with_flags

_SETS = {flag: {flag} for flag in FLAGS if flag not in FLOAT_FLAGS} | {"precise": {"no-contract", "no-reassoc"}}
_PRESERVED = frozenset(flag for flag in FLOAT_FLAGS if flag.endswith("Preserve"))
SWITCHES = (*(flag for flag in _SETS if flag in FLAGS), *PRESERVE_FIELDS, "precise")


def under_all_switches(oracle: Oracle, target: Target, mode: Point) -> Iterator[tuple[Point, Verdict]]:
    """A check is needed only where the widths are set apart, and the Preserve flags matter."""
    verdicts = oracle.under_all_flags(target, mode)
    for values in product("01", repeat=len(SWITCHES)):
        point = dict(zip(SWITCHES, values, strict=True))
        flags = frozenset().union(*(_SETS[switch] for switch in _SETS if point[switch] == "1"))
        preserving = {field: "1" for field in oracle.space.preserve_fields if point[field] == "1"}
        lax, strict = verdicts[flags], verdicts[flags | _PRESERVED]
        if lax == strict or len(preserving) in (0, len(oracle.space.preserve_fields)):
            yield {**mode, **point}, strict if preserving else lax
        else:
            yield {**mode, **point}, oracle.verdict(target, {**with_flags(mode, flags), **preserving})
