"""The decoder's tables and the reading of mnemonics, against LLVM's disassembler and against Mesa's own table."""

import os
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

from ir.isa.opcodes import expand
from ir.isa.target import Gfx, parse_target
from ir.machine.encodings import Encoded
from ir.machine.errors import UnreadableError
from ir.machine.instructions import from_text, from_words
from ir.machine.opcode_numbers import COLUMNS, opcode_names
from tests.ir.legality.llvm_syntax import CHIPS, LLVM_MC

ENCODINGS = expand("SOP{1,2,K,C,P} VOP{1,2,C,3,3P,D} VINTRP VINTERP_INREG SMEM DS LDSDIR MUBUF MTBUF MIMG GLOBAL")
LLVM_19_LACKS = expand(
    "s_mov_fed_b32 v_mul_lo_i32 v_swap_b16 s_singleuse_vdst v_dual_dot2acc_f32_{bf16,f16} s_gl1_inv s_barrier "
    "s_cbranch_cdbg{sys,user,sys_and_user,sys_or_user} s_{setkill,ttracedata,ttracedata_imm,inst_prefetch} "
    "s_dcache_wb s_get_waveid_in_workgroup ds_condxchg32_rtn_b128 "
    "ds_bvh_stack_push{4_pop1_rtn_b32,8_pop1_rtn_b32,8_pop2_rtn_b64}"
)
"""On one generation or more, for which Mesa lists them."""


def candidates(encoding, op, gfx):
    """Words with that opcode and small registers. LLVM wants the fields that an opcode does not use to be 0."""
    is_old, null = gfx < Gfx.GFX10, 124 if gfx >= Gfx.GFX11 else 125
    vop3 = (0x34 if is_old else 0x35) << 26 | op << 16
    match encoding:
        case "SOP1":
            return [[0x17D << 23 | op << 8 | source] for source in (0, 0x83)]
        case "SOP2" | "SOPK" | "SOPC" | "SOPP":
            top, shift = {"SOP2": (0x100, 23), "SOPK": (0x160, 23), "SOPC": (0x17E, 16), "SOPP": (0x17F, 16)}[encoding]
            return [[top << 23 | op << shift]]
        case "VOP1" | "VOP2" | "VOPC":
            top, shift = {"VOP1": (0x3F, 9), "VOP2": (0, 25), "VOPC": (0x3E, 17)}[encoding]
            return [[top << 25 | op << shift | source] for source in (264, 0)]
        case "VOP3":
            sources = [
                (264, 268, 272),
                (264, 268, 16),
                (264, 268, 0),
                (264, 12, 16),
                (264, 12, 0),
                (8, 129, 0),
                (8, 0, 0),
            ]
            return [[vop3, a | b << 9 | c << 18] for a, b, c in sources]
        case "VOP3P":
            first = (0x1A7 if is_old else 0x198) << 23 | op << 16 | 1 << 14
            return [[first, 264 | 280 << 9 | c << 18 | 3 << 27] for c in (296, 0)]
        case "VOPD":
            return [[0x32 << 26 | 8 << 22 | op << 17 | 264, 265]]
        case "VINTRP":
            return [[(0x35 if is_old else 0x32) << 26 | op << 16]]
        case "VINTERP_INREG":
            return [[0xCD << 24 | op << 16, 264 | 268 << 9 | 272 << 18]]
        case "LDSDIR":
            return [[0xCE << 24 | op << 20]]
        case "SMEM":
            first = (0x30 if is_old else 0x3D) << 26 | op << (13 if gfx >= Gfx.GFX12 else 18)
            return [[first, 0], [first, null << 25]]
        case "DS":
            return [[0x36 << 26 | (op << 1 | gds) << (16 if is_old else 17), 0] for gds in (0, 1)]
        case "MUBUF" if gfx >= Gfx.GFX12:
            return [[0x31 << 26 | op << 14, 1 << 23, 0]]
        case "MUBUF":
            return [[0x38 << 26 | op << 18, 0]]
        case "GLOBAL" if gfx >= Gfx.GFX12:
            return [[0x3B << 26 | 2 << 24 | op << 14 | null, 0, 0]]
        case "GLOBAL":
            segment = 0 if gfx == Gfx.GFX8 else 2 << (16 if gfx >= Gfx.GFX11 else 14)
            return [[0x37 << 26 | op << 18 | segment, 0]]
        case "MIMG" if gfx >= Gfx.GFX12:
            return [[top << 26 | op << 14 | 1 << 22, 0, 0] for top in (0x34, 0x39)]
        case "MIMG":
            return [[0x3C << 26 | (op << 18 if gfx >= Gfx.GFX11 else (op & 127) << 18 | op >> 7) | 1 << 8, 0]]
        case "MTBUF" if gfx >= Gfx.GFX12:
            return [[0x31 << 26 | (0x80 | op) << 14, 22 << 23, 0]]
    is_split = gfx // 10 == 10
    return [[0x3A << 26 | 22 << 19 | ((op & 7) << 16 if is_split else op << 15), (op >> 3) * is_split << 21]]


def disassemble(rows, gfx, wave):
    """LLVM's text for each row of words, or None."""
    data = (" ".join(hex(byte) for word in row for byte in word.to_bytes(4, "little")) for row in rows)
    command = [LLVM_MC, "-triple=amdgcn", f"-mcpu={CHIPS[gfx]}", "-disassemble", f"-mattr=+wavefrontsize{wave}"]
    # A marker follows each row, since LLVM prints nothing for one that it rejects.
    text = "".join(f"[{row}]\n[0x77 0x77 0x80 0xbf]\n" for row in data)
    output = subprocess.run(command, input=text, capture_output=True, text=True, check=False).stdout
    parts = re.split(r"s_nop (?:0x7777|30583)", output.replace(".text", ""))[:-1]
    assert len(parts) == len(rows)
    return [" ".join(part.split()) if len(part.strip().splitlines()) == 1 else None for part in parts]


@pytest.mark.skipif(not shutil.which(LLVM_MC), reason=f"{LLVM_MC} is not on PATH: install llvm-19")
@pytest.mark.parametrize("gfx", COLUMNS, ids=str)
def test_llvm_reads_every_opcode_as_the_decoder_does(gfx):
    target, wave, cases = parse_target(CHIPS[gfx]), 32 if gfx >= Gfx.GFX11 else 64, []
    for encoding in ENCODINGS:
        for op, name in opcode_names(encoding, gfx).items():
            for words in candidates(encoding, op, gfx):
                try:
                    instruction, length = from_words([*words, 0x3456], target, wave)
                except UnreadableError:
                    continue
                cases.append((name, instruction, [*words, 0x3456][:length]))
    agreed = set()
    for (name, instruction, words), text in zip(
        cases, disassemble([case[2] for case in cases], gfx, wave), strict=True
    ):
        if text and "/*" not in text and name not in agreed:
            said = from_text(text, words, target, wave)
            # Before GFX10 the words do not tell how long an image's address is.
            count = 3 if name.startswith("image_") and gfx < Gfx.GFX10 else None
            assert said.parts[-1].opcode.replace("flat", "global") == name, text
            assert said == instruction.with_values(said.definitions, said.operands), text
            assert (said.definitions, said.operands[:count]) == (instruction.definitions, instruction.operands[:count])
            agreed.add(name)
    assert {case[0] for case in cases} - agreed <= set(LLVM_19_LACKS)
    assert len(agreed) > 800


def test_a_field_may_be_in_two_pieces():
    encoded = Encoded([0xF0000001 | 0x22 << 18, 0], parse_target("gfx10"), 64)
    assert opcode_names(encoded.encoding, Gfx.GFX10)[encoded.fields["op"]] == "image_sample_d_g16"


def test_the_numbers_are_those_of_mesa():
    if "WAVECHECK_MESA_SOURCE" not in os.environ:
        pytest.skip("Mesa's source is not part of the repository, and WAVECHECK_MESA_SOURCE does not name a copy")
    mesa = runpy.run_path(str(Path(os.environ["WAVECHECK_MESA_SOURCE"], "src/amd/compiler/aco_opcodes.py")))
    differing, listed = set(), set()
    for gfx, column in COLUMNS.items():
        for encoding in ENCODINGS:
            for number, name in opcode_names(encoding, gfx).items():
                row = mesa["instructions"][name]
                numbers = (max(row.op.gfx8, row.op.gfx9), row.op.gfx10, row.op.gfx11, row.op.gfx12)
                listed.add(name)
                if (row.format.name, numbers[column]) != (encoding, number):
                    differing.add(name)
    # On GFX10, LLVM has another number for it than Mesa, which never emits it.
    assert differing == {"s_ttracedata_imm"}
    wanted = {
        name for name, row in mesa["instructions"].items() if row.format.name in ENCODINGS and max(row.op[2:]) >= 0
    }
    assert wanted - listed == {"v_interp_p2_hi_f16"}
