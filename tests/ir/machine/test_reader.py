"""Whole listings: labels, branches, repeats, constant data, and the places where LLVM loses its way."""

import random
from pathlib import Path

import pytest

from ir.errors import InputError
from ir.machine.reader import is_listing_line
from tests.ir.machine.snippets import aco, one, read, undecoded

LOOP = """
BB0:
    s_mov_b32 s0, 0x12345 ; be8000ff 00012345
    s_nop 0 ; bf800000
    (then repeated 2 times)
BB1:
BB2:
    s_cbranch_execz BB4 ; bf880002
    s_cbranch_scc1 65534 ; bf85fffe
    s_branch BB1 ; bf82fffd
BB4:
    s_endpgm ; bf810000
BB5:

/* constant data */
[000000] 04030201 00000005
"""


def test_a_listing():
    code = read(LOOP, "gfx9")
    assert [x.address for x in code.instructions] == [0, 8, 12, 16, 20, 24, 28, 32]
    assert [x.instruction.line for x in code.instructions] == [2, 3, 3, 3, 7, 8, 9, 11]
    assert [x.labels for x in code.instructions] == [("BB0",), (), (), (), ("BB1", "BB2"), (), (), ("BB4",)]
    assert [code.successors(index) for index in range(3, 8)] == [(4,), (5, 7), (6, 4), (4,), ()]
    assert (code.size, code.end_labels, code.constant_data) == (36, ("BB5",), bytes([1, 2, 3, 4, 5, 0, 0, 0]))
    assert (code.instructions[0].text, code.instructions[0].words) == ("s_mov_b32 s0, 0x12345", (0xBE8000FF, 0x12345))
    assert code.instructions[4].instruction == aco("s_cbranch_execz exec", "gfx9")


def test_the_lines_of_a_listing_are_told_from_others():
    assert all(is_listing_line(line.strip()) for line in LOOP.splitlines() if line)
    assert not any(map(is_listing_line, ["BB0", "Compute Shader", "s_endpgm", "a ; b"]))


def test_a_label_counts_for_more_than_the_offset():
    assert read(LOOP.replace("s_branch BB1", "s_branch BB0"), "gfx9").instructions[6].target == 0


def test_a_branch_to_the_end_has_no_successor_there():
    code = read("s_cbranch_scc0 BB1 ; bf840001\ns_nop 0 ; bf800000\nBB1:", "gfx9")
    assert (code.instructions[0].target, code.successors(0), code.successors(1)) == (2, (1,), ())


@pytest.mark.parametrize(("offset", "is_problem"), [(1, True), (0xFFF0, True), (9, False)])
def test_a_branch_to_no_instruction(offset, is_problem):
    """One beyond the end may be in a log that is cut short."""
    text = f"s_branch {offset} ; bf82{offset:04x}\ns_mov_b32 s0, 0x12345 ; be8000ff 00012345"
    branch = read(text, "gfx9").instructions[0]
    assert (branch.instruction.opcode, branch.target, bool(branch.problem)) == ("unknown_s_branch", None, is_problem)


def test_a_compare_with_dpp_is_one_instruction():
    compare = one("(invalid instruction) ; 7c080cfa\n(invalid instruction) ; ff0cff07", "navi21")
    assert compare.instruction == aco("vcc = v_cmp_gt_f32 v7, v6 quad_perm:[3,3,3,3] bound_ctrl:1 fi", "navi21")
    assert (compare.words, compare.problem) == ((0x7C080CFA, 0xFF0CFF07), None)


def test_instructions_are_found_again_where_llvm_is_out_of_step():
    """LLVM 15 rejects a load into s[104:107], and takes its second word for the first of an export."""
    code = read(
        """
        (invalid instruction) ; f4281a04
        exp invalid_target_24 off, off, off, off ; fa000180 d7610002
        (invalid instruction) ; 00011804
        v_writelane_b32 v2, s5, 13 ; d7610002 00011a05
        """,
        "navi21",
    )
    expected = ["s[104-107] = s_buffer_load_dwordx4 s[8-11], 0x180"]
    expected += ["v2 = v_writelane_b32_e64 s4, 12, v2", "v2 = v_writelane_b32_e64 s5, 13, v2"]
    assert [x.instruction for x in code.instructions] == [aco(text, "navi21") for text in expected]
    assert [(x.address, x.instruction.line) for x in code.instructions] == [(0, 1), (8, 2), (16, 4)]


def test_a_label_that_is_printed_late_goes_where_its_branch_does():
    code = read(
        """
        s_cbranch_scc0 BB1 ; bf840002
        (invalid instruction) ; f4281a04
        exp invalid_target_26 off, off, off, off ; fa0001a0 bf8cc07f
        BB1:
        s_endpgm ; bf810000
        """,
        "navi21",
    )
    assert code.instructions[0].target == 2
    assert (code.instructions[2].instruction.opcode, code.instructions[2].labels) == ("s_waitcnt", ("BB1",))


@pytest.mark.parametrize(
    ("chip", "words", "problem"),
    [
        # Mesa 22.3 emitted this v_med3_f16 for GFX8.
        ("polaris10", "d1fa0002 0409e480", "gfx8 has no VOP3 opcode 0x1fa"),
        ("navi21", "d5410004 04421908", "gfx10.3 has no VOP3 opcode 0x141"),
        ("navi10", "cc164004 1ca23108", "navi10 has no v_dot4_i32_i8"),
        ("gfx9", "ffffffff", "no encoding of gfx9 starts with the bits 111111"),
        ("gfx9", "d1cb0004 044218ff 12345678", "this encoding of v_fma_f32 has no literal on gfx9"),
        ("gfx10.3", "7e0802fa ff014208", "gfx10.3 has no DPP control 0x142"),
        ("gfx10.3", "d54b0004 044218fa ff001b08", "VOP3 has no DPP16 on gfx10.3"),
        ("gfx11", "7e0802f9 00060608", "VOP1 has no SDWA on gfx11"),
        ("gfx11", "ca100108 04020109", "wave64 has no VOPD"),
        ("gfx9", "7e0802d5", "the operand code 213 is reserved"),
    ],
)
def test_words_that_are_no_instruction(chip, words, problem):
    first, *rest = read(undecoded(f" ; {words}"), chip).instructions
    assert (first.instruction.opcode, first.problem) == ("unknown_instruction", problem)
    assert not any(x.problem for x in rest)


@pytest.mark.parametrize(
    ("chip", "words"),
    [("gfx11.7", "ffffffff"), ("gfx9", "d1cb0004"), ("gfx9", "7e0802fc"), ("gfx10.3", "f4008404 fa000040")],
    ids=["no table", "cut short", "an operand with no model", "a stray bit"],
)
def test_words_that_may_be_an_instruction_are_no_problem(chip, words):
    found = read(undecoded(f" ; {words}"), chip).instructions
    assert found[0].instruction.opcode == "unknown_instruction"
    assert not any(x.problem for x in found)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("s_nop 0 ; bf800000\ns_endpgm ; bf81", 2, "expected an instruction with its words"),
        ("(then repeated 2 times)", 1, "expected an instruction with its words"),
        ("BB0:\ns_nop 0 ; bf800000\nBB0:", 3, "already has a BB0"),
        ("s_nop 0 ; bf800000\n(then repeated 999999999 times)", 2, "too long"),
        ("s_nop 0 ; bf800000\n[000032] 00000000", 2, "at offset 0"),
        ("BB0:", 1, "no instruction"),
    ],
)
def test_bad_listings(text, line, cause):
    with pytest.raises(InputError, match=cause) as caught:
        read(text, "gfx9")
    assert caught.value.line == line


def test_gfx7_is_refused():
    with pytest.raises(InputError, match="from GFX8 on"):
        read("s_endpgm ; bf810000", "gfx7")


def test_garbled_lines_and_random_words_raise_nothing():
    random_ = random.Random(0)
    lines = [line for line in Path(__file__).with_name("examples.txt").read_text().splitlines() if " ; " in line]
    unknown = 0
    for _ in range(3000):
        text, _, words = random_.choice(lines).partition(" ; ")
        parts = text.split()
        parts[random_.randrange(len(parts))] = random_.choice(random_.choice(lines).partition(" ;")[0].split())
        noise = undecoded(" ; " + " ".join(f"{random_.getrandbits(32):08x}" for _ in range(3)))
        code = read(
            f"{' '.join(parts)} ; {words}\n{noise}", random_.choice(["gfx8", "gfx9", "gfx10", "gfx11", "gfx12"])
        )
        assert sum(len(x.words) for x in code.instructions) == len(words.split()) + 3
        unknown += code.instructions[0].instruction.opcode.startswith("unknown_")
    assert 1000 < unknown < 2900
