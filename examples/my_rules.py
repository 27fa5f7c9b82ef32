"""A rule of one's own. Prove it with `wavecheck prove examples/my_rules.py`."""

from collections.abc import Iterator

from opt import Rewrite, family, rewrite, rule, where


@rule
def merge_shifts() -> Iterator[Rewrite]:
    """Two shifts by constants become one."""
    for shift in family("v_{lshl,lshr}rev_b32 v_ashrrev_i32"):
        yield rewrite(
            f"""
            %t = {shift} $j, %a
            %r = {shift} $k, %t
            =>
            %r = {shift} $($j + $k), %a
            """,
            where("($j & 31) + ($k & 31) < 32"),
        )
