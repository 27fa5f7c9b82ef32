"""The shapes that are read off a pair."""

import pytest

import ir
from tests.verify.cli.test_cli import pair
from verify.reports.rewrites import rewrites

FMA = "v_add_f32(v_mul_f32(a, a), b) -> v_fma_f32(a, a, b)"


@pytest.mark.parametrize(
    ("before", "after", "shapes"),
    [
        ("%t = v_mul_f32 %a, %a; %r = v_add_f32 %t, %b", "%r = v_fma_f32 %a, %a, %b", [FMA]),
        (
            "%t = v_mul_f32 %b, %b; %r = v_add_f32 %t, %a",
            "v1: %c = p_parallelcopy %a; %r = v_fmac_f32 %b, %b, %c",
            [FMA],
        ),
        (
            "%t = v_add_f32 %a, %b; %r = v_mul_f32 2.0, %t",
            "%r = v_add_f32 %a, %b *2",
            ["v_mul_f32(2.0, v_add_f32(a, b)) -> v_add_f32(a, b) *2"],
        ),
        (
            "s1: %n = p_parallelcopy 5; %t = v_lshlrev_b32 %n, %a; %r = v_add_u32 %t, %b",
            "%r = v_lshl_add_u32 %a, 5, %b",
            ["v_add_u32(v_lshlrev_b32(#, a), b) -> v_lshl_add_u32(a, #, b)"],
        ),
        (
            "%t = v_not_b32 %a; %u = v_not_b32 %a; %n = v_mul_f32 -1.0, %u; %r = v_max_f32 %t, %n",
            "%t = v_not_b32 %a; %r = v_max_f32 %t, -%t",
            ["v_max_f32(a, v_mul_f32(-1.0, a)) -> v_max_f32(a, -a)"],
        ),
        ("%r = v_add_f32 %a, %b", "%r = v_add_f32 %b, %a", []),
        ("s1: %c = p_parallelcopy 7; %r = v_add_u32 %c, %a", "%r = v_add_u32 7, %a", []),
        (
            "v2: %v = p_create_vector %a, %b; v1: %x, v1: %y = p_split_vector %v; %t = v_mul_f32 %y, %y;"
            "%r = v_add_f32 %t, %x",
            "%r = v_fma_f32 %b, %b, %a",
            [FMA],
        ),
    ],
)
def test_shapes(before, after, shapes):
    assert list(rewrites(ir.parse(pair(before, after).replace(";", "\n"))).elements()) == shapes


def test_names_that_were_given_anew_show_nothing():
    text = pair("%r = v_not_b32 %a", "%r = v_not_b32 %b").replace(".after\nv1: %a, v1: %b", ".after\nv1: %b, v1: %a")
    assert rewrites(ir.parse(text)) is None
