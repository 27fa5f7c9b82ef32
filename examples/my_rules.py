"""A rule of one's own. Prove it with `wavecheck prove examples/my_rules.py`."""

from collections.abc import Iterator

from opt import Gfx, Rewrite, rewrite, rule, when


@rule
def combine_add3() -> Iterator[Rewrite]:
    """Two adds become one."""
    yield rewrite(
        """
        %t = v_add_u32 %a, %b
        %r = v_add_u32 %t, %c
        =>
        %r = v_add3_u32 %a, %b, %c
        """,
        when("v_add3_u32 exists", lambda case: case.gfx >= Gfx.GFX9),
    )
