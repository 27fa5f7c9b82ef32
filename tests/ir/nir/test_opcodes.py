"""The table of NIR's opcodes, and their names in a program."""

import re
import subprocess
import sys

import pytest

import ir
from ir.aco.printer import format_source
from ir.errors import InputError
from ir.isa.opcodes import OPCODES, expand, find_opcode
from ir.nir.opcode_table import OLDER_ROWS
from ir.nir.opcodes import NIR_OPS, NirType, all_opcodes, nir_opcode
from tests.mesa import mesa_source, nir_opcodes

OLDER = {name for row in OLDER_ROWS.strip().splitlines() for name in expand(row.partition(" : ")[2])}


@pytest.mark.parametrize(
    ("name", "bit_size", "signature"),
    [
        ("fadd", 16, "f16 <- nir_fadd_f16 f16 f16"),
        ("f2i32", 64, "i32 <- nir_f2i32_f64 f64"),
        ("ishl", 8, "i8 <- nir_ishl_i8 i8 u32"),
        ("bcsel", 1, "mask <- nir_bcsel_u1 mask mask mask"),
        ("b2f32", 1, "f32 <- nir_b2f32_b1 mask"),
        ("extract_u8", 32, "u32 <- nir_extract_u8_u32 u32 u32"),
        ("fmulz", 32, "f32 <- nir_fmulz f32 f32"),
        ("fdot2", 32, "f32 <- nir_fdot2_f32 f32 f32 f32 f32"),
        ("unpack_32_2x16", 0, "u16 u16 <- nir_unpack_32_2x16 u32"),
    ],
)
def test_opcode_for_a_name_and_bit_size(name, bit_size, signature):
    opcode = nir_opcode(name, bit_size)
    assert " ".join(map(str, (*opcode.results, "<-", opcode.name, *opcode.operands))) == signature


def test_description():
    shift, dot = NIR_OPS["ishl"], NIR_OPS["fdot3"]
    assert (shift.output, shift.inputs) == (NirType("i", 0, 0), (NirType("i", 0, 0), NirType("u", 32, 0)))
    assert (shift.bit_sizes, shift.is_commutative) == ((1, 8, 16, 32, 64), False)
    assert (dot.output.size, dot.inputs[1].size, dot.is_commutative) == (1, 3, True)
    assert (NIR_OPS["bcsel"].bit_size([1, 16, 16]), NIR_OPS["fmulz"].bit_size([32, 32])) == (16, 0)
    assert [name for name, op in NIR_OPS.items() if op.is_copy] == expand("mov vec{2,3,4,5,8,16}")


def test_each_is_found_by_its_own_name():
    # Those that rules lower are in the hardware's table too, and must be the same there.
    opcodes = {opcode.name: opcode for opcode in all_opcodes()}
    assert len(opcodes) == sum(1 for _ in all_opcodes())
    assert {name: find_opcode(name) for name in opcodes} == opcodes
    assert {name for name, opcode in OPCODES.items() if opcode.format == "SOURCE"} < opcodes.keys()


@pytest.mark.parametrize("name", ["nir_fadd", "nir_fadd_f8", "nir_fadd_i32", "nir_fmulz_f32", "nir_fadd_f032", "nir_"])
def test_other_names_are_errors(name):
    with pytest.raises(InputError, match=f"unknown opcode {name}"):
        find_opcode(name)


def test_errors_name_what_is_missing():
    with pytest.raises(InputError, match="fadd has no bit size 8, only 16, 32, 64"):
        nir_opcode("fadd", 8)
    with pytest.raises(InputError, match="unknown NIR opcode fsin_agx"):
        nir_opcode("fsin_agx", 32)


def test_programs_are_printed_and_read():
    text = """
        v1: %a, s2: %c = p_startpgm
        v1b: %x, v1b: %y, v1b: %z, v1b: %w = nir_unpack_32_4x8 %a
        s2: %d = nir_ult_u8 %x, 0x80
        s2: %e = nir_iand_u1 %c, %d
        v1: (precise)(SzPreserve)%f = nir_b2f32_b1 %e
    """
    source = ir.parse(f".target gfx9\n{text}")
    printed = format_source(source)
    assert ir.parse(printed).before == source.before
    assert "s2: %d = nir_ult_u8 %x, 0x80\n" in printed


def test_nothing_of_nir_is_loaded_at_start():
    code = "import sys, verify.checker, opt.rules; print([m for m in sys.modules if '.nir' in m])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"


def test_table_agrees_with_mesa():
    def described(text, size):
        return NirType(text[0], int(re.sub(r"\D", "", text) or 0), size)

    assert NIR_OPS.keys() - nir_opcodes().keys() == OLDER
    for name in NIR_OPS.keys() - OLDER:
        op, row = NIR_OPS[name], nir_opcodes()[name]
        assert op.output == described(row.output_type, row.output_size), name
        assert op.inputs == tuple(map(described, row.input_types, row.input_sizes)), name
        assert op.is_commutative == ("2src_commutative" in row.algebraic_properties), name
        unsized = {text for text in (row.output_type, *row.input_types) if not text[-1].isdigit()}
        sizes = (16, 32, 64) if "float" in unsized else (1, 32) if "bool" in unsized else (1, 8, 16, 32, 64)
        # Its folding looks for bit 31 at every size, and no back end has it at another.
        assert op.bit_sizes == ((32,) if name == "ufind_msb_rev" else sizes * bool(unsized)), name


def test_only_other_vendors_opcodes_are_left_out():
    missing = nir_opcodes().keys() - NIR_OPS.keys()
    vendors = re.compile(r"_(agx|dxil|etna|intel|ir3|mdg|nv|pan|pco|v3d|vc4)$|^imadsh_mix16$")
    assert [name for name in missing if not vendors.search(name)] == []
    selection = mesa_source() / "src/amd/compiler/instruction_selection/aco_select_nir_alu.cpp"
    assert not missing & set(re.findall(r"case nir_op_(\w+)", selection.read_text()))
