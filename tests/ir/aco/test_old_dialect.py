"""What Mesa 22.3 printed in wave32."""

import pytest

import ir

WIDE_BORROW = """.target navi21
ACO shader stage: compute_cs
v1: %1:v[0], v1: %2:v[1] = p_startpgm
v1: %3:v[2], s2: %4:vcc = v_sub_co_u32_e64 %1:v[0], %2:v[1]
s2: %5:s[0-1] = p_parallelcopy %4:vcc
v1: %6:v[2], s2: %7:vcc = v_subb_co_u32 0, %2:v[1], %5:s[0-1]
s{}: %8:{} = v_cmp_lt_u32 %1:v[0], %2:v[1]
"""


@pytest.mark.parametrize(("dwords", "register"), [(1, "s[2]"), (2, "s[2-3]")])
def test_a_borrow_is_as_wide_as_the_other_lane_masks(dwords, register):
    program = ir.parse(WIDE_BORROW.format(dwords, register)).before
    masks = [temp for i in program.instructions() for temp in (*i.reads(), *i.writes()) if not temp.reg_class.is_vgpr]
    assert program.wave == 32 * dwords
    assert {(temp.reg_class.size, temp.register.size) for temp in masks} == {(4 * dwords, 4 * dwords)}
