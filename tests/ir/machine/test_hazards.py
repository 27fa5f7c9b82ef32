"""In each listing, the lines that start with `+` mend the hazard. Those that start with `-` are then left out."""

import pytest

from ir.isa.target import parse_target
from ir.machine.hazards import missed_hazards, unchecked_hazards
from ir.machine.hazards.search import Search
from ir.machine.hazards.table import HAZARDS
from ir.machine.operand_limits import broken_limits
from tests.ir.machine.snippets import read

DPP = "v_mov_b32_dpp v1, v0 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf"
WRITE, IDLE = "v_mov_b32_e32 v0, 0", "v_mov_b32_e32 v9, 0"
LOAD, STORE = "buffer_load_dword v1, v0, s[0:3], 0 offen", "buffer_store_dword v1, v0, s[0:3], 0 offen"
NSA = "image_sample v0, [v1, v3], s[0:7], s[8:11] dmask:0x1 dim:SQ_RSRC_IMG_2D ; f080010a 00400001 00000003"
LONG_NSA = (
    "image_sample_d v0, [v1, v3, v5, v7, v9, v11], s[0:7], s[8:11] dmask:0x1 dim:SQ_RSRC_IMG_2D"
    " ; f088010c 00400001 09070503 0000000b"
)
SELECT, COMPARE = "v_cndmask_b32_e64 v0, 0, 1, s[0:1]", "v_cmp_eq_u32_e64 s[0:1], v0, v1"
PARAMETER = "lds_param_load v0, attr0.x wait_vdst:"
WMMA = "v_wmma_f16_16x16x16_f16 v[{0}:{1}], v[0:7], v[8:15], v[{0}:{1}]"
EXPORT = "exp mrt0 v0, v0, v0, v0 done"
VA_VDST, VA_SDST, VM_VSRC, VA_VCC, SA_SDST = (
    f"s_waitcnt_depctr {bits:#x}" for bits in (0xFFF, 0xF1FF, 0xFFE3, 0xFFFD, 0xFFFE)
)
SCALAR_USES = [
    (LOAD, "exec", "s_waitcnt vmcnt(0)"),
    (STORE, "exec", "s_waitcnt_vscnt null, 0x0"),
    ("ds_read_b32 v1, v0", "exec", "s_waitcnt lgkmcnt(0)"),
    (LOAD, "s[2:3]", VM_VSRC),
    (LOAD, "s[2:3]", IDLE),
]

CERTAIN = {
    ("VALUWriteDPPRead", "polaris10"): [
        f"{WRITE} | -s_nop 0 | +s_nop 1 | {DPP}",
        f"{WRITE} | +s_nop 0 | s_cbranch_scc0 BB1 | s_nop 7 | BB1: | {DPP}",
        f"BB1: | {DPP} | {WRITE} | +s_nop 0 | s_cbranch_scc0 BB1",
    ],
    ("VALUWriteExecDPP", "vega10"): [f"v_cmpx_eq_u32_e32 vcc, v0, v1 | s_nop 3 | +{IDLE} | {DPP}"],
    ("VALUWriteVMEMRead", "vega10"): [
        f"v_readfirstlane_b32 s3, v0 | s_nop 3 | +s_nop 0 | {LOAD}",
        f"v_readfirstlane_b32 s3, v0 | +s_mov_b32 s3, 0 | {LOAD}",
    ],
    ("VALUWriteLaneSelect", "vega10"): [f"{COMPARE} | s_nop 2 | +s_nop 0 | v_readlane_b32 s4, v0, s1"],
    ("VALUWriteDivFmas", "vega10"): [
        "v_cmp_eq_u32_e32 vcc, v0, v1 | s_nop 2 | +s_nop 0 | v_div_fmas_f32 v0, v1, v2, v3"
    ],
    ("WideStoreData", "vega10"): [
        f"global_store_dwordx3 v[4:5], v[0:2], off | +s_nop 0 | {WRITE}",
        f"-buffer_store_dwordx4 v[0:3], off, s[0:3], 0 | +buffer_store_dwordx4 v[0:3], off, s[0:3], s4 | {WRITE}",
    ],
    ("SALUWriteM0Message", "polaris10"): ["s_mov_b32 m0, s0 | +s_nop 0 | s_sendmsg sendmsg(MSG_GS_DONE, GS_OP_NOP)"],
    ("SALUWriteM0Read", "vega10"): ["s_mov_b32 m0, s0 | +s_nop 0 | v_interp_p1_f32_e32 v2, v0, attr0.x"],
    ("SetReg", "vega10"): [
        "s_setreg_b32 hwreg(HW_REG_MODE, 0, 8), s0 | s_nop 0 | +s_nop 0 | s_getreg_b32 s0, hwreg(HW_REG_MODE)"
    ],
    ("SetVskip", "vega10"): [
        f"-s_setreg_b32 hwreg(HW_REG_MODE, 0, 29), s0 | +s_setreg_b32 hwreg(HW_REG_MODE, 0, 28), s0 | {WRITE}"
    ],
    ("VMEMtoScalarWriteHazard", "navi10"): [f"{use} | +{end} | s_mov_b64 {to}, 0" for use, to, end in SCALAR_USES],
    ("SMEMtoVectorWriteHazard", "navi10"): [f"s_load_dword s4, s[0:1], 0x0 | s_nop 0 | +s_mov_b32 null, 0 | {COMPARE}"],
    ("VcmpxExecWARHazard", "navi10"): [f"s_mov_b64 s[0:1], exec | +{SA_SDST} | v_cmpx_eq_u32_e32 v0, v1"],
    ("LdsBranchVmemWARHazard", "navi10"): [
        f"ds_read_b32 v1, v0 | s_cbranch_scc0 BB1 | BB1: | +s_waitcnt_vscnt null, 0x0 | {LOAD}",
        f"{LOAD} | +s_waitcnt_vscnt null, 0x0 | s_branch BB1 | BB1: | ds_read_b32 v1, v0",
    ],
    ("NSAtoVMEMBug", "navi10"): [f"{LONG_NSA} | +s_nop 0 | {LOAD} offset:4"],
    ("FPAtomicToDenormModeHazard", "navi21"): [
        "buffer_atomic_fmin v1, v0, s[0:3], 0 offen | s_nop 1 | +s_nop 0 | s_denorm_mode 0"
    ],
    ("NSAClauseBug", "navi10"): [f"-s_clause 0x2 | +s_clause 0x1 | {LOAD} | {LOAD} | {NSA}"],
    ("Offset3fBug", "navi10"): ["-s_branch BB1 ; bf82003f | +s_branch BB1 ; bf820040 | BB1:"],
    ("VcmpxPermlaneHazard", "navi10"): [f"v_cmpx_eq_u32_e32 v0, v1 | v_nop | +{IDLE} | v_permlane16_b32 v0, v0, 0, 0"],
    ("VcmpxPermlaneHazard", "gfx1201"): ["v_cmpx_eq_u32_e32 v0, v1 | +v_nop | v_permlane64_b32 v0, v0"],
    ("LdsDirectVALUHazard", "navi31"): [
        f"{WRITE} | {IDLE} | -{PARAMETER}2 | +{PARAMETER}1",
        f"v_rcp_f32_e32 v1, v0 | {IDLE} | -{PARAMETER}1 | +{PARAMETER}0",
        f"{WRITE} | v_rcp_f32_e32 v1, v1 | -{PARAMETER}1 | +{PARAMETER}0",
        f"{WRITE} | v_rcp_f32_e32 v1, v1 | {f'{IDLE} | ' * 13} +{IDLE} | {PARAMETER}1",
    ],
    ("LdsDirectVMEMHazard", "navi31"): [
        f"buffer_load_b32 v1, v0, s[0:3], 0 offen | +s_waitcnt vmcnt(0) | {PARAMETER}15",
        f"buffer_store_b32 v1, v0, s[0:3], 0 offen | s_waitcnt vmcnt(0) | +{VM_VSRC} | {PARAMETER}15",
        f"ds_load_b32 v1, v0 | +{IDLE} | {PARAMETER}15",
    ],
    ("VALUTransUseHazard", "navi31"): [
        f"v_rcp_f32_e32 v0, v1 | {f'{IDLE} | ' * 5} +{end} | v_mov_b32_e32 v1, v0" for end in (IDLE, VA_VDST, EXPORT)
    ]
    + ["v_rcp_f32_e32 v0, v1 | v_rcp_f32_e32 v2, v1 | +v_rcp_f32_e32 v3, v1 | v_mov_b32_e32 v1, v0"],
    ("VALUPartialForwardingHazard", "gfx1150"): [
        f"{WRITE} | {early} s_mov_b64 exec, -1 | {IDLE} | v_mov_b32_e32 v1, 0 | {late} v_add_f32_e32 v2, v0, v1"
        for early, late in (
            (f"{IDLE} | +{IDLE} |", ""),
            ("", f"{IDLE} | " * 4 + f"+{IDLE} |"),
            ("", f"+{VA_VDST} |"),
            ("", f"+{WRITE} |"),
        )
    ],
    ("VALUMaskWriteHazard", "navi31"): [
        f"{SELECT} | s_mov_b32 s1, 0 | +{SA_SDST} | s_mov_b32 s2, s1",
        f"{SELECT} | +v_mov_b32_e32 v0, s8 | s_mov_b32 s1, 0 | s_mov_b32 s2, s1",
        f"{SELECT} | {COMPARE} | {VA_VCC} | +{VA_SDST} | {SELECT}",
    ],
    ("WMMAHazard", "navi31"): [f"{WMMA.format(8, 11)} | +v_nop | {WMMA.format(16, 19)}"],
    ("DeallocVGPRs", "navi31"): [f"{WRITE} | +s_nop 0 | s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)"],
    ("RequiredExportPriority", "gfx1150"): [
        f"{EXPORT} | {EXPORT} | +s_setprio 0 | s_nop 0 | s_nop 0",
        f"{EXPORT} | s_setprio 0 | s_nop 0 | +s_nop 0",
        f"{EXPORT} | s_setprio 0 | +s_waitcnt_expcnt null, 0x0 | s_nop 0 | s_nop 0 | s_setprio 2",
    ],
    ("IllegalInClause", "gfx1201"): [
        f"-s_clause 0x2 | +s_clause 0x1 | s_load_b32 s4, s[0:1], 0x0 | s_load_b32 s5, s[0:1], 0x4 | {stranger}"
        for stranger in (IDLE, "s_mov_b32 s8, 0", "global_load_b32 v0, v[0:1], off")
    ],
    ("VALUReadSGPRHazard", "gfx1201"): [
        f"v_mov_b32_e32 v0, s0 | s_mov_b32 s1, 0 | {'s_mov_b32 s4, 0 | ' * 9} +s_mov_b32 s4, 0 | s_mov_b32 s2, s1",
        f"v_mov_b32_e32 v0, s0 | s_mov_b32 s1, 0 | {'s_mov_b32 s4, 0 | ' * 10} +{SA_SDST} | v_mov_b32_e32 v0, s1",
        f"BB1: | {COMPARE} | +{VA_SDST} | {SELECT} | s_cbranch_execz BB1",
        f"v_add_co_u32 v0, vcc, vcc_lo, v0 | {VA_SDST} | +{VA_VCC} | v_cndmask_b32_e32 v0, 0, v0, vcc",
    ],
}
UNCERTAIN = {
    ("VMEMtoScalarWriteHazard", "navi10"): [
        f"{use} | +{end} | s_and_saveexec_b64 s[8:9], vcc" for use, _, end in SCALAR_USES[:3]
    ],
    ("NSAAfterWritelane", "navi10"): [f"v_writelane_b32 v0, s0, 0 | +s_nop 0 | {NSA}"],
    ("NSAAfterExecWrite", "navi21"): [f"s_mov_b64 exec, -1 | +s_nop 0 | {LONG_NSA}"],
    ("VALUMaskWriteHazard", "navi31"): [
        f"{SELECT} | s_mov_b32 s1, 0 | {SA_SDST} | s_mov_b32 s1, 0 | +{SA_SDST} | s_mov_b32 s2, s1",
        f"{SELECT} | {COMPARE} | {VA_SDST} | {COMPARE} | +{VA_SDST} | {SELECT}",
    ],
}
CASES = [
    (kind, chip, table is CERTAIN, listing)
    for table in (CERTAIN, UNCERTAIN)
    for (kind, chip), listings in table.items()
    for listing in listings
]


def code_of(listing, chip, without="+", wave=64):
    """Where a line gives no words, only its text counts."""
    lines = [line.strip() for line in f"{listing} | s_endpgm".split("|")]
    kept = [line.lstrip("+-") for line in lines if line[0] != without]
    return read("\n".join(x if ";" in x or x.endswith(":") else f"{x} ; ffffffff" for x in kept), chip, wave)


@pytest.mark.parametrize(("kind", "chip", "is_certain", "listing"), CASES)
def test_a_hazard_is_found_until_it_is_mended(kind, chip, is_certain, listing):
    mended = code_of(listing, chip, without="-")
    assert [x.text for x in mended.instructions if x.instruction.opcode.startswith("unknown_")] == []
    assert [(x.kind, x.is_certain) for x in missed_hazards(code_of(listing, chip))] == [(kind, is_certain)]
    assert list(missed_hazards(mended)) == []


def test_every_row_fires():
    searches = [(parse_target(chip).gfx, Search(code_of(listing, chip))) for _, chip, _, listing in CASES]
    silent = [x for x in HAZARDS if not any(gfx in x.generations and any(s.violations(x)) for gfx, s in searches)]
    assert silent == []


def test_the_path_goes_round_a_loop_and_starts_at_the_first_instruction():
    code = code_of(f"BB1: | {COMPARE} | {SELECT} | s_cbranch_execz BB1", "gfx1201")
    (found,) = missed_hazards(code)
    assert found.path == (1, 2, 0, 1)
    assert "s0" in found.cause
    assert "by way of BB1" in found.describe(code)


@pytest.mark.parametrize(
    ("listing", "chip", "wave"),
    [
        (f"{WRITE} | {DPP}", "navi21", 64),
        (f"s_branch BB1 | {WRITE} | BB1: | {DPP}", "vega10", 64),
        (f"{WRITE} | s_swappc_b64 s[0:1], s[2:3] | {DPP}", "vega10", 64),
        ("v_rcp_f32_e32 v0, v1 | v_mov_b32_e32 v1, v0", "gfx1150", 64),
        ("v_cndmask_b32_e64 v0, 0, 1, s0 | s_mov_b32 s0, 0 | s_mov_b32 s2, s0", "navi31", 32),
        ("s_mov_b32 s0, 0 | v_mov_b32_e32 v0, s0", "gfx1201", 64),
    ],
)
def test_no_hazard(listing, chip, wave):
    assert list(missed_hazards(code_of(listing, chip, wave=wave))) == []


def test_what_is_unchecked_depends_on_the_target():
    def lacks(chip, word):
        return any(word in kind for kind in unchecked_hazards(parse_target(chip)))

    assert (lacks("vega10", "XNACK"), lacks("navi31", "XNACK")) == (True, False)
    assert (lacks("mi200", "CDNA"), lacks("vega10", "CDNA")) == (True, False)


@pytest.mark.parametrize(
    ("listing", "chip", "problem"),
    [
        ("-v_fma_f32 v0, s0, s1, v0 | +v_fma_f32 v0, s0, s0, v0", "vega10", "constant bus"),
        ("-v_fma_f32 v0, s0, s1, s2 | +v_fma_f32 v0, s0, s1, 1.0", "navi21", "constant bus"),
        ("-s_mov_b64 s[1:2], 0 | +s_mov_b64 s[2:3], 0", "navi21", "multiple of 2"),
        (
            "-v_dual_mov_b32 v0, v4 :: v_dual_mov_b32 v1, v8 | +v_dual_mov_b32 v0, v4 :: v_dual_mov_b32 v1, v9",
            "navi31",
            "same bank",
        ),
    ],
)
def test_limits_on_operands(listing, chip, problem):
    (found,) = broken_limits(code_of(listing, chip), is_wave_known=False)
    assert problem in found.cause
    assert list(broken_limits(code_of(listing, chip, without="-"), is_wave_known=False)) == []


def test_vopd_in_a_wave_that_is_known_to_have_64_lanes():
    (found,) = broken_limits(code_of("v_dual_mov_b32 v0, v4 :: v_dual_mov_b32 v1, v9", "navi31"), is_wave_known=True)
    assert found.cause == "VOPD needs wave32"
