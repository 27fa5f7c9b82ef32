"""The rule of docs/tutorial.md."""

from collections.abc import Iterator

from opt import Permit, Rewrite, needs, rewrite, rule


@rule
def select_for_multiply() -> Iterator[Rewrite]:
    """A multiply by 0 or 1.0 becomes a select."""
    yield rewrite(
        """
        %t = v_cndmask_b32 0, 1.0, %cond
        %r = v_mul_f32 %t, %a
        =>
        %r = v_cndmask_b32 0, %a, %cond
        """,
        needs(Permit.SIGNED_ZERO, "%r"),
        needs(Permit.ZERO_PRODUCT, "%r"),
        needs(Permit.DENORMAL, "%r", unless=lambda case: case.denorm(32) == "keep"),
    )
