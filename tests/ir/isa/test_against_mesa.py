"""The opcode table against `aco_opcodes.py` of Mesa 26.3-devel, in the tree that `WAVECHECK_MESA_SOURCE` names."""

import os
import re
import runpy
from pathlib import Path

import pytest

from emu.interpreter.support import support
from ir.isa.opcodes import OPCODES, expand, find_opcode
from ir.isa.target import Gfx
from ir.legality.abilities import HALF_READS, Slot, slots, takes_clamp, takes_opsel, takes_sign_modifiers

COLUMNS = {gfx: gfx.name.lower() for gfx in Gfx} | {Gfx.GFX10_3: "gfx10", Gfx.GFX11_5: "gfx11"}
SCALAR_FLOATS = [name for name, o in OPCODES.items() if o.is_salu and re.fullmatch(r"s_\w+_f(16|32)(_[iu]32)?", name)]
OTHER_GENERATIONS = {
    # Mesa has one column for GFX10 and GFX10.3, and one for GFX11 and GFX11.5.
    **dict.fromkeys(expand("v_fma{,c}_legacy_f32"), frozenset({Gfx.GFX10})),
    **dict.fromkeys(expand("v_{mad,mac}_{,legacy_}f32 v_mad{ak,mk}_f32"), frozenset({Gfx.GFX10_3})),
    **dict.fromkeys([name for name in SCALAR_FLOATS if "imum" not in name], frozenset({Gfx.GFX11})),
    # LLVM's assembler rejects the first on GFX12, and accepts the second as the VOP3 form of a VOP2 opcode.
    **dict.fromkeys(expand("v_cmp{,x}_tru_u{32,64}"), frozenset({Gfx.GFX12})),
    **dict.fromkeys(expand("v_{add,mul,min,max}_f64_e64 v_lshlrev_b64_e64"), frozenset({Gfx.GFX12})),
}
OTHER_SIZES = {
    *HALF_READS,
    # A byte is read from the foot of a dword, and stochastic rounding writes one byte of a dword.
    *expand("v_cvt_f32_{fp8,bf8} v_cvt_sr_{fp8,bf8}_f32"),
    # Mesa gives these 16-bit instructions 32-bit operands.
    *expand("v_{add,sub}_i16"),
    # Mesa counts the literal as 32 bits, of which the instruction reads 16.
    *expand("v_{mad,fma}{ak,mk}_f16"),
    # Mesa 24.3 gives it one more operand.
    "s_set_gpr_idx_on",
}
NOT_COMPUTED = expand(
    "s_{barrier,trap,sethalt,setpc_b64,sendmsg,sendmsg_rtn_b32,sendmsg_rtn_b64,getreg_b32,setreg_b32} "
    "s_set_gpr_idx_{on,off} v_movrels_b32"
)
"""They act on the state of the wave or the chip. Only the trap handler indexes registers."""


@pytest.fixture(scope="module")
def compiler():
    if "WAVECHECK_MESA_SOURCE" not in os.environ:
        pytest.skip("Mesa's source is not part of the repository, and WAVECHECK_MESA_SOURCE does not name a copy")
    return Path(os.environ["WAVECHECK_MESA_SOURCE"], "src/amd/compiler")


@pytest.fixture(scope="module")
def mesa(compiler):
    return runpy.run_path(str(compiler / "aco_opcodes.py"))["instructions"]


@pytest.fixture(scope="module")
def typed(mesa):
    """The ALU opcodes to which both tables give types, each with Mesa's row."""
    rows = [(OPCODES[name], row) for name, row in mesa.items() if name in OPCODES and OPCODES[name].typed]
    return [(opcode, row) for opcode, row in rows if opcode.format not in ("VOPD", "PSEUDO")]


def test_names_and_formats(mesa):
    for name, row in mesa.items():
        is_memory = re.fullmatch(r"SMEM|DS|LDSDIR|M[TU]BUF|MIMG|EXP|FLAT|GLOBAL|SCRATCH", row.format.name)
        assert find_opcode(name).format == ("MEMORY" if is_memory else re.sub("(?<=PSEUDO).*", "", row.format.name))
    extra = {name for name, opcode in OPCODES.items() if name not in mesa and opcode.format != "SOURCE"}
    older = expand("p_{wqm,exit_early_if} p_bpermute{,_gfx6,_gfx10w64,_gfx11w64}")
    assert extra == {*older, "p_shared_vgpr", "p_bpermute_wave64", "p_swizzle_lanes", "p_rotate_lanes"}, (
        "the last four are ours"
    )


def test_generations(mesa):
    differing = {}
    for name in mesa.keys() & OPCODES.keys():
        listed = {gfx for gfx, column in COLUMNS.items() if getattr(mesa[name].op, column) != -1}
        if not name.startswith("p_") and listed != OPCODES[name].generations:
            differing[name] = listed ^ OPCODES[name].generations
    assert differing == OTHER_GENERATIONS


def test_sizes(typed):
    def ours(types):
        return [1 if type_.is_lane_mask else 8 * type_.size(64) for type_ in types]

    def theirs(infos):
        return [info.bit_size * info.num_components for info in infos]

    differing = {
        opcode.name
        for opcode, row in typed
        if (ours(opcode.results), ours(opcode.operands)) != (theirs(row.definitions), theirs(row.operands))
    }
    assert differing == OTHER_SIZES


def test_floats_are_floats_in_both(typed):
    """The table gives 8-bit floats as raw bits, and says of a select or a move only that it takes abs and neg."""
    for opcode, row in typed:
        if not re.search("[fb][pf]8|interp_mov", opcode.name):
            for type_, info in zip(opcode.results + opcode.operands, row.definitions + row.operands, strict=False):
                if info.fixed_reg.name != "fixed_imm":
                    assert (type_.kind in ("f", "bf")) == info.base_type.name.endswith("float"), opcode.name


def test_every_modifier_that_mesa_folds_is_legal(typed):
    for opcode, row in typed:
        gfx = max(opcode.generations)
        if opcode.is_valu:
            for index, info in enumerate(row.operands):
                # Mesa's table has them on an accumulator, for which no encoding has a field.
                if info.mods and slots(opcode.name)[index] is not Slot.TIED:
                    assert takes_sign_modifiers(opcode, index, gfx), (opcode.name, index)
            assert not any(info.mods for info in row.definitions) or takes_clamp(opcode, gfx), opcode.name


def test_every_opsel_that_mesa_names_is_legal(compiler):
    """`can_use_opsel` and `get_gfx11_true16_mask` list the opcodes with a half to pick."""
    text = (compiler / "aco_ir.cpp").read_text(encoding="utf-8")
    bodies = re.findall(r"^(?:can_use_opsel|get_gfx11_true16_mask)\(.*?^}", text, re.M | re.S)
    opcodes = [OPCODES[name] for body in bodies for name in re.findall(r"case aco_opcode::(\w+)", body)]
    assert len(bodies) == 2 and len(opcodes) > 100
    lacking = [o.name for o in opcodes if not any(takes_opsel(o, i, Gfx.GFX12) for i in range(-1, len(o.operands)))]
    assert lacking == []


def test_what_selection_and_the_optimizer_name_has_a_meaning(compiler):
    paths = [*compiler.glob("instruction_selection/*.cpp"), *compiler.glob("aco_optimizer*.cpp")]
    names = {name for path in paths for name in re.findall(r"aco_opcode::((?:p_)?[sv]_\w+)", path.read_text("utf-8"))}
    assert {name for name in names & OPCODES.keys() if support(name) == "unsupported"} <= set(NOT_COMPUTED)
    assert len(names) > 400
