"""Lane masks, and the numbers that are made from them."""

from collections.abc import Iterator

from ir.aco.liberties import Permit
from opt.language.declaration import Rewrite, family, rewrite, rule
from opt.language.guards import needs
from opt.rules.integer import adds
from opt.rules.signs import keeps_denormals

_B2I = "%t = v_cndmask_b32 0, 1, %m"
_SUBS = ("%r = v_sub_u32", "%r, %borrow = v_sub_co_u32", "%r, %borrow = v_sub_co_u32_e64")
_FLOAT_INVERSES = {"lt": "nlt", "eq": "neq", "le": "nle", "gt": "ngt", "lg": "nlg", "ge": "nge", "o": "u"}
_INTEGER_INVERSES = {"lt": "ge", "eq": "lg", "le": "gt"}


@rule(shared=True)
def b2f_mul() -> Iterator[Rewrite]:
    """A product with a boolean's 0 or 1.0 becomes a select."""
    for multiply in ("v_mul_f32", "v_mul_legacy_f32"):
        yield rewrite(
            f"%t = v_cndmask_b32 0, 1.0, %m; %r = {multiply} %t, %a => %r = v_cndmask_b32 0, %a, %m",
            *[needs(Permit.ZERO_PRODUCT, "%r")] * (multiply == "v_mul_f32"),
            needs(Permit.SIGNED_ZERO, "%r"),
            keeps_denormals(32, "%r"),
        )


@rule
def b2i_add() -> Iterator[Rewrite]:
    """Adding a boolean's 0 or 1 is adding a carry."""
    for add in adds("%r"):
        yield rewrite(f"{_B2I}; {add} %t, %a => %r, %r_carry = v_addc_co_u32 0, %a, %m")


@rule
def b2i_sub() -> Iterator[Rewrite]:
    """Subtracting it is subtracting a borrow."""
    for sub in _SUBS:
        yield rewrite(f"{_B2I}; {sub} %a, %t => %r, %borrow = v_subbrev_co_u32 0, %a, %m")


@rule(shared=True)
def b2i_mask() -> Iterator[Rewrite]:
    """An and with a boolean's 0 or -1 becomes a select."""
    for mask in ("%t, %borrow = v_subbrev_co_u32 0, 0, %m", "%t = v_cndmask_b32 0, -1, %m"):
        yield rewrite(f"{mask}; %r = v_and_b32 %t, %a => %r = v_cndmask_b32 0, %a, %m")


@rule
def b2i_test() -> Iterator[Rewrite]:
    """Testing a boolean's number against 0 gives the boolean back, on the active lanes."""
    for true, test in (("1", "v_cmp_lg_u32"), ("1", "v_cmp_lg_i32"), ("1.0", "v_cmp_neq_f32")):
        yield rewrite(f"%t = v_cndmask_b32 0, {true}, %m; %r = {test} 0, %t => %r, %scc = s_and_lm %m, exec")


def _compares() -> Iterator[tuple[str, str]]:
    """Each with its inverse. With a NaN, the inverse of less is not greater-or-equal."""
    for inverses, types in ((_FLOAT_INVERSES, "f{16,32,64}"), (_INTEGER_INVERSES, "{i,u}{16,32,64}")):
        for test, inverse in (*inverses.items(), *((second, first) for first, second in inverses.items())):
            yield from zip(family(f"v_cmp_{test}_{types}"), family(f"v_cmp_{inverse}_{types}"), strict=True)


@rule
def invert_compare() -> Iterator[Rewrite]:
    """The active lanes that fail a compare are those that pass its inverse."""
    for compare, inverse in _compares():
        yield rewrite(f"%t = {compare} %a, %b; %r, %scc = s_andn2_lm exec, %t => %r = {inverse} %a, %b")


@rule
def drop_exec_mask() -> Iterator[Rewrite]:
    """A compare gives 0 for inactive lanes already."""
    for compare, _ in _compares():
        yield rewrite(f"%t = {compare} %a, %b; %r, %scc = s_and_lm %t, exec => %r = {compare} %a, %b")
