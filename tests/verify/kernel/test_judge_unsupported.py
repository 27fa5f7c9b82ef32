"""What the kernel has no rule for, it turns down and names, even where both sides are the same."""

import pytest

from emu.isa.machine import UnsupportedError
from tests.pairs import edited
from tests.verify.kernel.twins import SETTINGS, flat, source
from verify.kernel.fragments import machine_for
from verify.search.guide import Search

START = "BB0 <-; v1: %v, s1: %n, s2: %m, s4: %d, v2b: %h = p_startpgm"
EXEC = "s2: %0:exec = p_parallelcopy %m"
IF = "; BB1 <- 0; p_branch; BB2 <- 0 1"
DIVERGENT_IF = "; BB1 <- 0; p_branch; BB2 <- 0 / 1; p_branch; BB3 <- 1 2 / 2"
LINEAR = "lv1: %l = p_start_linear_vgpr"

PROGRAMS = {
    "is read on a path that does not define it": [
        "p_cbranch_z %n; BB1 <- 0; v1: %x = v_mov_b32 0; p_branch; BB2 <- 0 1; p_unit_test 0, %x"
    ],
    "one scalar condition": [f"p_cbranch_z {operands}{IF}" for operands in ("%d", "%n, %n")],
    "a branch whose targets are not its block's successors": [
        f"p_cbranch_z %n BB2, BB0{IF}",
        "p_cbranch_z %n; BB1 <- 0; BB2 <- 1 / 0 1; BB3 <- 2 / 0 2",
        "p_cbranch_z %m; BB1 <- 0; BB2 <- 0 / 1; BB3 <- 0 / 2",
    ],
    "no branch on a lane mask": [
        f"{last}{DIVERGENT_IF}" for last in ("s_nop", "p_branch %m", "p_cbranch_z", "p_cbranch_z %n")
    ],
    "two successors and no conditional branch": [f"{last}{IF}" for last in ("s_nop", "p_branch")],
    "a block to which the wave may not come": [
        "p_cbranch_z %m; BB1 <- 0; p_cbranch_z %n; BB2 <- 0 1 / 1; p_branch; BB3 <- 1 2"
    ],
    "lanes leave for different blocks": [
        """
        p_branch; BB1 <- 0 3; p_cbranch_z %m; BB2 <- 1; s2: %c = v_cmp_eq_u32 0, %v; p_cbranch_z %c
        BB3 <- 2; p_branch; BB4 <- 2 / 3; p_branch; BB5 <- 1 4 / 4
        """
    ],
    "that not all lanes take": [
        f"""
        {EXEC}; p_branch; BB1 <- 0 1 / 0 2; v1: %x = p_phi %v, %x; p_branch
        BB2 <- / 1; p_cbranch_z %n; BB3 <- 1 / 2
        """
    ],
    "in a program that keeps its own exec": [f"{EXEC}; p_end_wqm", "p_discard_if %m, %m"],
    "p_end_wqm in a branch or a loop": [
        "p_cbranch_z %n; BB1 <- 0; p_end_wqm; p_branch; BB2 <- 0 1",
        "p_branch; BB1 <- 0 1; p_end_wqm; p_cbranch_z %n; BB2 <- 1",
    ],
    "s_setreg": ["s_setreg_b32 %n imm:1"],
    "p_unit_test": ["v1: %x = p_unit_test 0"],
    "s_round_mode": [f"s_round_mode imm:3; p_cbranch_z %n{IF}"],
    "p_cbranch_z": [f"p_cbranch_z %n; p_cbranch_z %n{IF}"],
    "lacks": ["v1: %x = v_minmax_u32 %v, %v, %v"],
    "a lane mask of another size": ["p_discard_if %n", "v2: %w = p_create_vector %v, %v; p_discard_if %w"],
    "a constant of 16 bytes": ["p_branch; BB1 <- 0; s4: %x = p_linear_phi 0"],
    "an address of this size": ["v2: %w = p_create_vector %v, %v; v1: %x = ds_read_b32 %w"],
    "more bytes than its operand has": ["ds_write_b64 %v, %v"],
    "a result too small": ["v1: %x = ds_read_b64 %v"],
    "no slot in a linear VGPR": [
        f"{LINEAR}; p_spill {operands}"
        for operands in ("%l, 0", "lv1: undef, 0, %n", "%l, %n, %n", "%l, 0, %v", "%l, 63, %m", "%v, 0, %n")
    ],
    "a copy from a VGPR to an SGPR": ["s1: %x = p_parallelcopy %v"],
    "a copy of a narrower operand": ["p_branch; BB1 <- 0; v1: %x = p_phi %h", "p_branch; BB1 <- 0; s2: %x = p_phi %n"],
    "a p_as_uniform whose": ["s2: %x = p_as_uniform %v", "v1: %x = p_as_uniform %v"],
}


def prove(text, edits=None):
    same = source(flat(text), edited(flat(text), edits or {}))
    Search(same, machine_for(same, same.targets[0]), SETTINGS).prove()


@pytest.mark.parametrize(("cause", "text"), [(cause, flat(x)) for cause, texts in PROGRAMS.items() for x in texts])
def test_the_cause_is_named(cause, text):
    with pytest.raises(UnsupportedError, match=cause):
        prove(f"{START}; {text}")


def test_a_scalar_phi_of_a_vgpr_needs_no_instruction_only_before_register_allocation():
    with pytest.raises(UnsupportedError, match="a copy from a VGPR to an SGPR"):
        prove("BB0 <-; v1: %v:v[0] = p_startpgm; p_branch; BB1 <- 0; s1: %x:s[0] = p_phi %v:v[0]")


def test_spills_to_an_address_that_changes_from_trip_to_trip():
    text = f"{START}; p_branch; BB1 <- 0 1; s1: %i = p_linear_phi 0, %n; s_nop; p_cbranch_z %i; BB2 <- 1"
    with pytest.raises(UnsupportedError, match="offsets from one address"):
        prove(text, {"s_nop": "scratch_store_dword v1: undef, %i, %v storage:vgpr_spill"})


def test_a_reduction_with_nowhere_to_work():
    with pytest.raises(UnsupportedError, match="linear VGPRs of its own"):
        prove("v1: %v:v[0] = p_startpgm; v1: %r:v[1] = p_reduce %v:v[0] op:iadd32 cluster_size:4")
