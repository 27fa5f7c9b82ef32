"""The hazards of GFX8 to GFX12.

A row is certain only as far as ACO and LLVM agree on it, or one of AMD's guides states it: what ends the hazard for
either compiler ends it here. What only ACO guards against is an uncertain row. What only LLVM does is left out, and
`unchecked_hazards` names it.

In a source, `guide` is the table "Required Software-inserted Wait States" in section 4.5 of AMD's ISA guides for GCN
and CDNA. A name that starts with `check` or `fix` is a function of LLVM's GCNHazardRecognizer, and `ACO` is
aco_insert_NOPs.cpp with README-ISA.md.
"""

from collections.abc import Iterator

from ir.isa.target import Gfx, Target
from ir.machine.hazards import roles as r
from ir.machine.hazards.counts import instructions, nops, salus, transcendentals, valus, wait_states
from ir.machine.hazards.pattern import Count, Hazard, Role, Then
from ir.machine.hazards.roles import named, waits_for


def _from(first: Gfx, last: Gfx | None = None) -> frozenset[Gfx]:
    return frozenset(gfx for gfx in Gfx if first <= gfx <= (last or first))


_GCN = _from(Gfx.GFX8, Gfx.GFX9)
_RDNA1 = _from(Gfx.GFX10)
_GFX10 = _from(Gfx.GFX10, Gfx.GFX10_3)
_GFX11 = _from(Gfx.GFX11, Gfx.GFX11_7)
_GFX12 = _from(Gfx.GFX12)
_FROM_GFX11 = _GFX11 | _GFX12

_NEXT: dict[Count, int] = {instructions: 1}
_EXPORT, _CMPX, _PERMLANE, _DS_NOP = named("exp"), named("v_cmpx_.*"), named("v_permlane.*"), named("ds_nop")
_MEMORY_USES = (
    (r.load_uses, waits_for("loadcnt", "samplecnt", "bvhcnt")),
    (r.store_uses, waits_for("storecnt")),
    (r.lds_uses, waits_for("dscnt")),
)
"""Each with the wait after which it has certainly read its registers."""


def _wait_states(
    name: str, source: str, what: str, first: Role, count: int, second: Role, generations: frozenset[Gfx] = _GCN
) -> Hazard:
    """Where the hazard is about a result, another write to that register ends it."""
    cause = f"{what}, which needs {count} wait state{'s' * (count > 1)} in between"
    unless = (r.writes,) if first in (r.valu_writes_sgpr, r.valu_writes_vgpr) else ()
    return Hazard(name, generations, source, cause, first, (Then(second, {wait_states: count}, unless),))


def _gcn() -> Iterator[Hazard]:
    yield _wait_states(
        "VALUWriteDPPRead", "guide; checkDPPHazards", "DPP reads {} after a VALU write",
        r.valu_writes_vgpr, 2, r.dpp_reads,
    )  # fmt: skip
    yield _wait_states(
        "VALUWriteExecDPP", "guide; checkDPPHazards", "DPP follows a VALU write of exec",
        r.valu_writes_exec, 5, r.dpp,
    )  # fmt: skip
    yield _wait_states(
        "VALUWriteVMEMRead", "guide; checkVMEMHazards", "VMEM reads {} after a VALU write",
        r.valu_writes_sgpr, 5, r.vmem_reads,
    )  # fmt: skip
    yield _wait_states(
        "VALUWriteLaneSelect", "guide; checkRWLaneHazards", "{} selects a lane after a VALU write",
        r.valu_writes_sgpr, 4, r.selects_lane,
    )  # fmt: skip
    yield _wait_states(
        "VALUWriteDivFmas", "guide; checkDivFMasHazards", "v_div_fmas reads vcc after a VALU write",
        r.valu_writes_sgpr, 4, r.div_fmas_reads,
    )  # fmt: skip
    yield _wait_states(
        "WideStoreData", "guide; checkVALUHazards", "VALU overwrites {}, the data of a store of more than 64 bits",
        r.stores_wide_data, 1, r.valu_writes,
    )  # fmt: skip
    yield _wait_states(
        "SALUWriteM0Message", "guide; checkReadM0Hazards", "a message or GDS follows a SALU write of m0",
        r.salu_writes_m0, 1, r.message_or_gds,
    )  # fmt: skip
    yield _wait_states(
        "SALUWriteM0Read", "guide; checkReadM0Hazards", "m0 is used as an address after a SALU write",
        r.salu_writes_m0, 1, named("v_interp_.*|ds_.*addtid.*|s_movrel.*"), _from(Gfx.GFX9),
    )  # fmt: skip
    yield _wait_states(
        "SetReg", "guide; checkGetRegHazards, checkSetRegHazards", "a hardware register is used after s_setreg",
        r.sets_hardware_register, 2, r.uses_hardware_register,
    )  # fmt: skip
    yield _wait_states(
        "SetVskip", "guide", "a vector instruction follows a write of MODE.vskip",
        r.sets_vskip, 2, r.vector,
    )  # fmt: skip


def _gfx10() -> Iterator[Hazard]:
    for uses, wait in _MEMORY_USES:
        for write in (r.scalar_result, r.scalar_writes):
            yield Hazard(
                "VMEMtoScalarWriteHazard", _RDNA1, "fixVMEMtoScalarWriteHazards",
                "a scalar instruction overwrites {} while VMEM or LDS may read it, which needs a VALU instruction or a "
                "wait for vm_vsrc in between",
                uses, (Then(write, unless=(r.drains_vm_vsrc, wait)),), is_certain=write is r.scalar_result,
            )  # fmt: skip
    yield Hazard(
        "SMEMtoVectorWriteHazard", _RDNA1, "fixSMEMtoVectorWriteHazards",
        "VALU overwrites {} while SMEM may read it, which needs a SALU instruction or lgkmcnt(0) in between",
        r.smem_reads, (Then(r.valu_writes, unless=(r.salu, waits_for("dscnt"))),),
    )  # fmt: skip
    yield Hazard(
        "VcmpxExecWARHazard", _RDNA1, "fixVcmpxExecWARHazard",
        "VALU overwrites exec while a scalar instruction may read it, which needs a wait for sa_sdst in between",
        r.scalar_reads_exec, (Then(r.valu_writes_exec, unless=(r.valu_has_scalar_result, waits_for("sa_sdst"))),),
    )  # fmt: skip
    parts = (r.lds, r.vmem_but_flat, waits_for("storecnt"))
    for first, last in ((r.lds, r.vmem_but_flat), (r.vmem_but_flat, r.lds)):
        yield Hazard(
            "LdsBranchVmemWARHazard", _RDNA1, "fixLdsBranchVmemWARHazard",
            "a branch stands between LDS and VMEM, which needs s_waitcnt_vscnt null, 0 in between",
            first, (Then(r.branch, unless=parts), Then(last, unless=parts)),
        )  # fmt: skip
    yield _wait_states(
        "NSAtoVMEMBug", "checkNSAtoVMEMHazard", "a buffer access with bit 1 or 2 in its offset follows a long NSA",
        r.long_nsa, 1, r.buffer_with_offset_bits, _RDNA1,
    )  # fmt: skip
    yield Hazard(
        "FPAtomicToDenormModeHazard", _GFX10, "checkFPAtomicToDenormModeHazard",
        "s_denorm_mode follows a float atomic, which needs 3 wait states in between",
        r.float_atomic, (Then(named("s_denorm_mode"), {wait_states: 3}, (r.valu, named("s_wait(cnt|.*cnt|_idle)"))),),
    )  # fmt: skip
    yield Hazard(
        "NSAAfterWritelane", _RDNA1, "ACO", "NSA follows v_writelane at once, which ACO avoids",
        named("v_writelane.*"), (Then(r.nsa, _NEXT),), is_certain=False,
    )  # fmt: skip
    yield Hazard(
        "NSAAfterExecWrite", _GFX10, "ACO", "a long NSA follows a SALU write of exec at once, which ACO avoids",
        r.salu_writes_exec, (Then(r.long_nsa, _NEXT),), is_certain=False,
    )  # fmt: skip
    yield Hazard(
        "NSAClauseBug", _RDNA1, "LLVM's hasNSAClauseBug; ACO", "NSA must not stand in a clause", r.nsa_in_clause
    )
    yield Hazard(
        "Offset3fBug", _RDNA1, "LLVM's Offset3fBug; ACO", "a branch must not have the offset 0x3f", r.branch_by_0x3f
    )


def _permlane() -> Iterator[Hazard]:
    for generations, end in ((_RDNA1, r.valu_but_nop), (_FROM_GFX11, r.valu)):
        yield Hazard(
            "VcmpxPermlaneHazard", generations, "fixVcmpxPermlaneHazards",
            "v_permlane follows v_cmpx, which needs a VALU instruction in between",
            _CMPX, (Then(_PERMLANE, unless=(end,)),),
        )  # fmt: skip


def _lds_direct() -> Iterator[Hazard]:
    # A transcendental runs beside the other VALU instructions, so with one about only a count of 0 means anything.
    window: dict[Count, int] = {valus: 15}
    load, ends = r.lds_direct_passes_valu, (r.drains_va_vdst, r.valu_uses_vgpr)
    for first, steps in (
        (r.valu_uses_vgpr, (Then(load, window, ends, needs=r.lds_direct_wait),)),
        (r.transcendental_uses, (Then(load, window, ends),)),
        (r.valu_uses_vgpr, (Then(r.transcendental, window, ends), Then(load, window, ends, counts_on=True))),
    ):
        yield Hazard(
            "LdsDirectVALUHazard", _FROM_GFX11, "fixLdsDirectVALUHazard",
            "a direct load from LDS overwrites {} while VALU may use it, which needs a lower wait_vdst",
            first, steps,
        )  # fmt: skip
    for uses, wait in _MEMORY_USES:
        yield Hazard(
            "LdsDirectVMEMHazard", _FROM_GFX11, "fixLdsDirectVMEMHazard",
            "a direct load from LDS overwrites {} while VMEM or LDS may use it, which needs a wait for vm_vsrc",
            uses, (Then(r.lds_direct_passes_vmem, unless=(r.drains_vm_vsrc, _EXPORT, wait)),),
        )  # fmt: skip


def _gfx11() -> Iterator[Hazard]:
    yield Hazard(
        "VALUTransUseHazard", _from(Gfx.GFX11), "fixVALUTransUseHazard",
        "VALU reads {} soon after a transcendental wrote it, which needs a wait for va_vdst in between",
        r.transcendental_writes, (Then(r.valu_reads, {valus: 6, transcendentals: 2}, (r.drains_va_vdst,)),),
    )  # fmt: skip
    ends = (r.drains_va_vdst, r.valu_writes_vgpr)
    yield Hazard(
        "VALUPartialForwardingHazard", _GFX11, "fixVALUPartialForwardingHazard",
        "VALU reads {}, written just before a SALU write of exec, with a VGPR written just after it, which needs a "
        "wait for va_vdst in between",
        r.valu_writes_vgpr,
        (
            Then(r.salu_writes_exec, {valus: 3}, ends),
            Then(r.valu_writes_vgpr, {valus: 3}, ends, counts_on=True, is_other_register=True),
            Then(r.valu_reads_two_vgprs, {valus: 5}, ends),
        ),
        waves=(64,),
    )  # fmt: skip
    # For LLVM, only the first write after the read as a mask is at risk.
    for is_certain, forgets in ((True, (r.valu_reads_any_sgpr, r.writes)), (False, (r.valu_reads_any_sgpr,))):
        yield Hazard(
            "VALUMaskWriteHazard", _GFX11, "fixVALUMaskWriteHazard",
            "{} is read as a lane mask, written by SALU and read, which needs a wait for sa_sdst after the write",
            r.reads_lane_mask,
            (Then(r.salu_writes_sgpr, unless=forgets), Then(r.alu_reads, unless=(r.drains_sa_sdst,))),
            (64,), is_certain,
        )  # fmt: skip
        read = Then(r.valu_reads, unless=(r.drains_va_sdst_or_va_vcc, r.drains_va_vdst))
        yield Hazard(
            "VALUMaskWriteHazard", _GFX11, "fixVALUMaskWriteHazard",
            "{} is read as a lane mask, written by VALU and read by VALU, which needs a wait for va_sdst or va_vcc "
            "after the write",
            r.reads_lane_mask, (Then(r.valu_only_writes_sgpr, unless=forgets), read), (64,), is_certain,
        )  # fmt: skip
    yield Hazard(
        "WMMAHazard", _FROM_GFX11, "fixWMMAHazards",
        "a matrix instruction multiplies {}, the result of the last one, which needs a VALU instruction in between",
        r.matrix_writes, (Then(r.matrix_reads, unless=(r.valu,)),),
    )  # fmt: skip
    yield Hazard(
        "DeallocVGPRs", _FROM_GFX11, "LLVM's requiresNopBeforeDeallocVGPRs",
        "the message that frees the VGPRs needs s_nop just before it",
        r.not_nop, (Then(r.deallocates, _NEXT),),
    )  # fmt: skip
    lowered = Then(r.lowers_priority, _NEXT)
    for missing, steps in (
        ("s_setprio 0", (Then(r.keeps_priority, _NEXT),)),
        ("s_setprio 0 and two s_nop", (lowered, Then(named("s_setprio|s_endpgm"), {nops: 2}))),
        ("expcnt(0) before the priority rises", (lowered, Then(r.raises_priority, unless=(waits_for("expcnt"),)))),
    ):
        yield Hazard(
            "RequiredExportPriority", _from(Gfx.GFX11_5), "fixRequiredExportPriority",
            f"a run of exports must be followed by {missing}", _EXPORT, steps,
        )  # fmt: skip


def _gfx12() -> Iterator[Hazard]:
    yield Hazard(
        "IllegalInClause", _GFX12, "AMD's RDNA4 guide, on instruction clauses",
        "a clause takes in an instruction of another kind, so its s_clause counts too many", r.breaks_clause,
    )  # fmt: skip
    # LLVM can make the hardware forget the first read with a run of ds_nop.
    for read, count in ((r.salu_reads, 10), (r.valu_reads, 11)):
        yield Hazard(
            "VALUReadSGPRHazard", _GFX12, "LLVM's AMDGPUWaitSGPRHazards",
            "{} is read after a SALU write, once VALU has read its pair, which needs a wait for sa_sdst in between",
            r.valu_reads_pair,
            (Then(r.salu_writes_sgpr, unless=(_DS_NOP,)), Then(read, {salus: count}, (r.drains_sa_sdst,))),
        )  # fmt: skip
    last = Then(r.valu_reads, unless=(r.drains_va_sdst_or_va_vcc,))
    for first, steps in (
        (r.valu_reads_pair, (Then(r.valu_writes_sgpr, unless=(_DS_NOP,)), last)),
        (r.valu_rewrites_pair, (last,)),
    ):
        yield Hazard(
            "VALUReadSGPRHazard", _GFX12, "LLVM's AMDGPUWaitSGPRHazards",
            "VALU reads {} after a VALU write, once VALU has read its pair, which needs a wait for va_sdst or va_vcc "
            "after the write",
            first, steps,
        )  # fmt: skip


HAZARDS = (*_gcn(), *_gfx10(), *_permlane(), *_lds_direct(), *_gfx11(), *_gfx12())

_LACKING = (
    (_from(Gfx.GFX8, Gfx.GFX12), "across calls and between the parts of a shader"),
    (_GCN, "in clauses that XNACK replays"),
    (_GCN, "of DPP's second and third operands, and of the exec that VMEM reads"),
    (_GCN, "of vcc, vccz or execz as data, and of s_setvskip"),
    (_GFX10 | _GFX11, "of what stands in a clause"),
    (_GFX12, "of a clause that mixes kinds of VMEM"),
    (_RDNA1, "of VMEM, LDS or a branch that reads exec before v_cmpx"),
    (_FROM_GFX11, "of the vcc that a branch reads"),
    (_GFX11, "of a lane mask that is overwritten after VALU has read another SGPR"),
    (_from(Gfx.GFX11_5), "of the priority at the start of a shader that exports"),
)
_CDNA = ("mi100", "mi200", "gfx908", "gfx90a", "gfx940", "gfx942")


def unchecked_hazards(target: Target) -> tuple[str, ...]:
    """The kinds that some source gives for the target, and the table lacks."""
    kinds = [kind for generations, kind in _LACKING if target.gfx in generations]
    kinds += ["that only CDNA has"] * (target.name in _CDNA)
    return tuple(f"hazards {kind}" for kind in kinds)
