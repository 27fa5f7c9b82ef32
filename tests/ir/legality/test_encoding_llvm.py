"""`problems` against LLVM's assembler. Run with `-n0 -s` to see the counts."""

import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import pytest

from ir.aco.program import Instruction
from ir.isa.opcodes import Opcode, expand, find_opcode
from ir.isa.target import GENERATIONS, Gfx
from ir.legality import problems
from tests.ir.legality.encoding_cases import CHANGES, COMPARED, cases
from tests.ir.legality.llvm_syntax import CHIPS, LLVM_MC, assemble, spellings

pytestmark = pytest.mark.skipif(not shutil.which(LLVM_MC), reason=f"{LLVM_MC} is not on PATH: install llvm-19")

SEED = 0


@dataclass(frozen=True)
class Case:
    instruction: Instruction
    gfx: Gfx
    changes: list[str]
    ours: list[str]
    lines: list[str]
    errors: list[str | None]

    @property
    def opcode(self) -> Opcode:
        return find_opcode(self.instruction.opcode)

    @property
    def assembles(self) -> bool:
        return None in self.errors

    @property
    def has_opsel(self) -> bool:
        return self.instruction.opsel_hi or any(operand.half for operand in self.instruction.operands)

    def is_one_of(self, names: str) -> bool:
        return any(part.opcode in expand(names) for part in self.instruction.parts)


def _shares_a_vgpr(instruction: Instruction) -> bool:
    first, *second = ({o.source for o in part.operands if o.is_vgpr} for part in instruction.parts)
    return any(first & other for other in second)


# docs/measurements.md gives the reason for each known difference, under the same name.
ONLY_LLVM_REJECTS: dict[str, Callable[[Case], object]] = {
    "opcodes that LLVM 19 lacks": lambda c: (
        c.is_one_of("v_{mov,swap}_b16 v_dual_dot2acc_f32_bf16")
        or (c.is_one_of("v_dual_dot2acc_f32_f16") and c.gfx == Gfx.GFX12)
    ),
    "one VGPR in both halves of VOPD": lambda c: c.gfx == Gfx.GFX12 and _shares_a_vgpr(c.instruction),
    "opcodes that Mesa lists": lambda c: (
        (c.is_one_of("v_mul_lo_i32") and c.gfx >= Gfx.GFX10_3)
        or (c.is_one_of("v_qsad_pk_u16_u8") and c.gfx == Gfx.GFX6)
    ),
    "opsel that LLVM 19 lacks": lambda c: (
        c.has_opsel
        and (
            (c.gfx >= Gfx.GFX11 and c.opcode.format in ("VOP1", "VOP2", "VOPC"))
            or c.is_one_of("v_{mul_lo,min,max}_u16_e64 v_{min,max,ashrrev}_i16_e64 v_{lshl,lshr}rev_b16_e64")
            or c.is_one_of("v_{and,or,xor,cndmask}_b16 v_{minmax,maxmin,minimum,maximum}_f16 v_align{bit,byte}_b32")
        )
    ),
    "vcc_lo read twice": lambda c: (
        c.is_one_of("v_dual_cndmask_b32 v_div_fmas_f32") and "vcc_lo" in c.lines[0] and "constant bus" in str(c.errors)
    ),
    "FP8": lambda c: (
        c.is_one_of("v_dot4_f32_{bf8,fp8}_{bf8,fp8}")
        and c.instruction.dpp
        and not all(o.is_vgpr for o in c.instruction.operands)
    ),
    "m0 as the data of v_writelane": lambda c: c.gfx < Gfx.GFX10 and re.match(r"v_writelane\w+ v\d+, m0, ", c.lines[0]),
    "abs and neg on v_mov_b32": lambda c: c.is_one_of("v_mov_b32") and c.instruction.operands[0].has_modifiers,
    "DPP on compares": lambda c: c.instruction.dpp and c.opcode.format == "VOPC" and c.gfx < Gfx.GFX11,
    "DPP that LLVM 19 lacks": lambda c: (
        c.instruction.dpp
        and c.is_one_of("v_{mac,fmac,fma}_legacy_f32 v_div_{fixup,scale,fmas}_f32 v_pk_fmac_f16 v_dot2_f32_bf16")
    ),
}
# Each pattern is searched for in "GENERATION LINE # MESSAGE". Every message of a case must match one.
ONLY_WE_REJECT = {
    "abs with no field": r"v_(div_scale|interp)_\w+ fits on \S+: (VOP3B|VINTERP) has no abs$",
    "clamp with no field": r"v_div_scale_\w+ fits on gfx[67]: VOP3B has no (abs and has no )?clamp$",
    "abs and neg on integers": r"of (v_pk_\w+_[uib]16|v_dot\d_[iu]32_\w+|v_ldexp_f16) takes no abs or neg",
    "omod that is ignored": r"v_(cvt_(norm_)?[iu]\d+_f\d+|frexp_exp_\w+|cvt_pkrtz\w+) has no omod$",
    "opsel on 32-bit values": r"v_(interp_\w+|mad_.32_.16|pack_b32_f16|cvt_pknorm_.16_f16) has no opsel",
    "hi() of a literal": r"\b(0x3c00|0x10)\b.* op_sel:.* # .*literal",
    "VOP2 forms that ACO lacks": r"v_(ldexp_f32|cvt_pk(norm|accum)?_.(16|8)_.32|bfm_b32|(bcnt|mbcnt_lo)_u32_b32) "
    r"fits on gfx[67]: VOP3 takes no literal$",
    "DPP on v_pk_fmac_f16": r"v_pk_fmac_f16 has no DPP encoding on gfx1[12]",
    "DPP with a literal": r"v_fma_mix\w+ fits on \S+: VOP3P with DPP\d+ takes no literal$",
    "FP8": r"v_cvt_pk_f32_..8 has no (omod|clamp)|v_cvt_pk_\w*8\w* has no opsel|v_cvt_pk_..8_f32_e64_dpp .* # .*"
    r"(literal|needs a VGPR)|v_dot4_f32_\w+_dpp .* # .* no abs or neg",
    "VALU writes m0": r"a VALU instruction cannot write m0$",
    "VGPR operand of v_s_": r"operand 0 of v_s_\w+ must be an SGPR or a constant$",
    "64-bit 1/(2*PI)": r"^gfx[67] .* 0\.15915494309189532.* # .*literal",
    "vcc_lo read twice": r"v_div_fmas_f64 reads 3 scalar values \(.*vcc, .*vcc_lo",
}

# A rule's message, and the fewest cases in which it must be the only one, with llvm-mc agreeing.
RULES = {
    "the constant bus": 50,
    "room for one literal": 50,
    "takes no literal$": 50,
    "needs a VGPR as operand": 50,
    "must be a VGPR": 50,
    "must be an SGPR": 50,
    "must be a constant": 50,
    "must be a lane mask": 50,
    "scalar instruction cannot read": 50,
    "reads its lane mask from vcc": 10,
    "writes its lane mask to vcc": 20,
    "multiple of": 50,
    "no null register": 50,
    "has 16 bits": 20,
    "takes no abs or neg": 50,
    "(VOP3P|DPP8) has no (abs|neg)": 50,
    r"^\w+ has no omod": 50,
    "(SDWA|DPP16|VOP3P|VINTERP) has no omod": 20,
    r"^\w+ has no clamp": 50,
    "(SDWA|DPP16) has no clamp": 20,
    "has no opsel on": 50,
    "no opsel for its result": 50,
    "only v0 to v127": 5,
    "takes no swizzle": 10,
    "has no SDWA, ": 50,
    "no SDWA encoding": 50,
    "needs dst_sel:dword": 3,
    "exclude each other": 50,
    "no DPP control": 50,
    "no DPP encoding": 50,
    "no fi before": 50,
    "no bound_ctrl": 50,
    "needs wave32": 50,
    "only be the second half": 50,
    "one even and one odd": 50,
    "same bank": 50,
}


def _compare() -> Iterator[Case]:
    for target in (target for target in GENERATIONS if target.gfx in CHIPS):
        for wave in (64, 32) if target.gfx >= Gfx.GFX10 else (64,):
            generated = cases(target.gfx, wave, SEED)
            spelt = [spellings(instruction, target.gfx) for instruction in generated]
            errors = iter(assemble([line for lines in spelt for line in lines], target.gfx, wave))
            for (instruction, changes), lines in zip(generated.items(), spelt, strict=True):
                ours = problems(instruction, target, wave)
                yield Case(instruction, target.gfx, changes, ours, lines, [next(errors) for _ in lines])


def _known_differences(case: Case) -> set[str]:
    """The differences that, between them, explain a disagreement; none if any of it is left unexplained."""
    if not case.ours:
        return {name for name, applies in ONLY_LLVM_REJECTS.items() if applies(case)}
    line = case.lines[-1]
    matches = [
        {name for name, pattern in ONLY_WE_REJECT.items() if re.search(pattern, f"{case.gfx} {line} # {message}")}
        for message in case.ours
    ]
    return set().union(*matches) if all(matches) else set()


@dataclass
class Tally:
    verdicts: Counter[str] = field(default_factory=Counter)
    legal_changes: Counter[str] = field(default_factory=Counter)
    sole_messages: Counter[str] = field(default_factory=Counter)
    differences: Counter[tuple[bool, str]] = field(default_factory=Counter)
    accepted: set[tuple[str, Gfx]] = field(default_factory=set)
    unexplained: list[str] = field(default_factory=list)

    def add(self, case: Case) -> None:
        if bool(case.ours) == case.assembles:
            known = _known_differences(case)
            self.verdicts["different"] += 1
            self.differences.update((case.assembles, name) for name in known)
            if not known:
                self.unexplained.append(f"{case.gfx} {case.lines}: llvm-mc {case.errors}, wavecheck {case.ours}")
        elif case.assembles:
            self.verdicts["legal"] += 1
            self.legal_changes.update({change.rstrip(" 012") for change in case.changes})
            self.accepted |= {(part.opcode, case.gfx) for part in case.instruction.parts}
        else:
            self.verdicts["illegal"] += 1
            self.sole_messages.update(case.ours if len(case.ours) == 1 else ())

    def hits(self, rule: str) -> int:
        return sum(count for message, count in self.sole_messages.items() if re.search(rule, message))


def test_llvm_mc_agrees_apart_from_the_known_differences() -> None:
    """One test, because xdist would repeat a shared fixture in each worker."""
    tally = Tally()
    for case in _compare():
        tally.add(case)
    accepted = {name for name, _ in tally.accepted}
    print(f"\n{dict(tally.verdicts)}; {len(accepted)} of {len(COMPARED)} opcodes accepted")
    for (assembles, name), count in tally.differences.most_common():
        print(f"{count:6} only {'wavecheck' if assembles else 'llvm-mc'} rejects: {name}")

    assert not tally.unexplained, "\n".join(tally.unexplained[:30])
    known = {(False, name) for name in ONLY_LLVM_REJECTS} | {(True, name) for name in ONLY_WE_REJECT}
    assert known == set(tally.differences)

    # A translation that went wrong would have both sides reject everything, and so agree.
    assert min(tally.verdicts["legal"], tally.verdicts["illegal"]) > 40_000
    assert tally.verdicts["different"] < 0.025 * tally.verdicts.total()
    assert {opcode.name for opcode in COMPARED} - accepted == {"v_mov_b16", "v_swap_b16", "v_dual_dot2acc_f32_bf16"}
    assert len(accepted) > 800
    assert {rule: tally.hits(rule) for rule, floor in RULES.items() if tally.hits(rule) < floor} == {}
    # DPP8 with bound_ctrl is legal only where a later change replaces its control.
    kinds = {change.rstrip(" 012") for change in (*CHANGES, "dual")} - {"dpp8 bound_ctrl"}
    assert {kind for kind in kinds if tally.legal_changes[kind] < 50} == set()
