"""Reading `.aco` files: Mesa's dialects, directives, fragments, and errors that name their line."""

import random
import re
from collections import Counter
from pathlib import Path

import pytest

from emu import Emulator, UnsupportedError
from ir import InputError, Overrides, format_source, load, load_pair, parse
from ir.aco.program import Instruction
from ir.isa.constants import Constant
from ir.isa.dpp import Dpp
from ir.isa.opcodes import OPCODES
from ir.legality.lint import lint
from tests.effort import amount
from verify.checker import check
from verify.settings import Settings

BEFORE = "v1: %a, v1: %b = p_startpgm\nv1: %t = v_mul_f32 %a, %b\nv1: %r = v_mul_f32 2.0, %t\np_unit_test 0, %r\n"
AFTER = "v1: %a, v1: %b = p_startpgm\nv1: %r = v_mul_f32 %a, %b *2\np_unit_test 0, %r\n"
PAIR = f".target gfx9\n.before\n{BEFORE}.after\n{AFTER}"
MOVE = "%r = v_mov_b32 %a"


def instructions(text: str) -> list[Instruction]:
    return list(parse(text, Overrides(["gfx11"])).before.instructions())


def error_of(text: str) -> InputError:
    with pytest.raises(InputError) as caught:
        parse(text, file="x.aco")
    assert caught.value.file == "x.aco"
    return caught.value


@pytest.mark.parametrize(
    ("other", "usual"),
    [
        # Mesa 22.3
        (".wave 32\ns1: %r:vcc = v_cmp_lt_f32 %a, %b", ".wave 32\ns1: %r:vcc_lo = v_cmp_lt_f32 %a, %b"),
        ("s1: %r = s_mov_b32 %0:exec", "s1: %r = s_mov_b32 %0:exec_lo"),
        (f"{MOVE} dpp_ctrl:0x153", f"{MOVE} row_share:3"),
        (f"{MOVE} dpp_ctrl:0x16f", f"{MOVE} row_xmask:15"),
        ("%r = v_permlane16_b32 hi(%a), hi(0), 1", "%r = v_permlane16_b32 %a, 0, 1 bound_ctrl:1 fi"),
        ("%r = v_pk_add_f16 %a*[-1,-1], %b", "%r = v_pk_add_f16 -%a, %b"),
        ("%r = p_cvt_f16_f32_rtne %a", "%r = p_v_cvt_f16_f32_rtne %a"),
        ("( 3 vgpr,  0 sgpr)   v1: %r = v_mov_b32 %a", MOVE),
        # The newest Mesa
        ("%r = v_add_f32 neg(-1.0), %a", "%r = v_add_f32 --1.0, %a"),
        ("%r = v_add_f32 neg(0), %a", "%r = v_add_f32 -0, %a"),
        ("%r = v_pk_add_f16 %a, neg(0.xx)", "%r = v_pk_add_f16 %a, -0.xx"),
        ("v1: (no-contract)(no-reassoc)%r = v_add_f32 %a, %b", "v1: (precise)%r = v_add_f32 %a, %b"),
        ("v1: %r = image_sample %t, %s, (%x, %y) 2d", "v1: %r = image_sample %t, %s, %x, %y 2d"),
        (f"// shader.frag:12:3\n{MOVE}", MOVE),
        (
            "p_parallelcopy\n  v1: %x = %a\n  v1: %y = v1: undef\n  s1: %z = 0x3f\nv1: %r = v_mov_b32 %x",
            "v1: %x, v1: %y, s1: %z = p_parallelcopy %a, v1: undef, 0x3f\nv1: %r = v_mov_b32 %x",
        ),
        # People
        ("%r=v_add_f32   %a ,%b * 2  # twice", "v1: %r = v_add_f32 %a, %b *2"),
        (f"/* one */ {MOVE} /* two */", MOVE),
        ("%r = v_mul_f32 3.0, %a", "%r = v_mul_f32 0x40400000, %a"),
        ("%r = v_mul_f16 3.0, %a", "%r = v_mul_f16 0x4200, %a"),
        ("%r = v_mul_f64 3.0, %a", "%r = v_mul_f64 0x40080000, %a"),
        ("%r = v_mul_f32 -1.00, %a", "%r = v_mul_f32 -1.0, %a"),
        ("%r = v_add_u32 -100, %a", "%r = v_add_u32 0xffffff9c, %a"),
        ("%r = v_cndmask_b32 -100, %a, %m", "%r = v_cndmask_b32 0xffffff9c, %a, %m"),
        (f"{MOVE} quad_perm:[1, 0, 3, 2]", f"{MOVE} quad_perm:[1,0,3,2]"),
        ("v1: %x = p_parallelcopy %a\nv1:%r=v_mov_b32 %x", "v1: %x = p_parallelcopy %a\nv1: %r = v_mov_b32 %x"),
    ],
)
def test_two_spellings_of_one_program(other: str, usual: str) -> None:
    assert instructions(other) == instructions(usual)


def test_fields_are_kept_word_by_word() -> None:
    export, message = instructions("exp %a, v1: undef en:r*** done pos0\ns_sendmsg %0:m0 sendmsg(gs, emit, 0)")
    assert (export.memory.en, export.memory.done, export.memory.target) == (1, True, "pos0")
    assert " ".join(message.fields) == "sendmsg(gs, emit, 0)"


def test_every_part_of_an_instruction() -> None:
    line = "v2b: (SzNaNPreserve)%r:v[1][16:32] = v_add_f16 -|hi((lateKill)%a:v[0])|, neg(1.0) *0.5 clamp opsel_hi"
    (add,) = instructions(f"{line} row_shl:2 row_mask:0x3 bank_mask:0x5 bound_ctrl:1 fi")
    (result,), (first, second) = add.definitions, add.operands
    assert (result.flags, result.temp.register.start, result.temp.register.size) == ({"Sz", "NaN"}, 6, 2)
    assert (first.name, first.neg, first.abs, first.half, first.flags) == ("a", True, True, "hi", {"lateKill"})
    assert (second.source, second.neg) == (Constant("1.0"), True)
    assert (add.omod, add.dpp) == (-1, Dpp("row_shl", (2,), 3, 5))
    assert add.clamp and add.opsel_hi and add.bound_ctrl and add.fetch_inactive


@pytest.mark.parametrize(
    ("text", "constant", "neg"),
    [("-1", "-1", False), ("--1", "-1", True), ("-17", "17", True), ("-0", "0", True), ("-4.0", "-4.0", False)],
)
def test_a_minus_is_a_sign_wherever_that_gives_an_inline_constant(text: str, constant: str, neg: bool) -> None:
    operand = instructions(f"%r = v_add_f32 {text}, %a")[0].operands[0]
    assert (operand.source, operand.neg) == (Constant(constant), neg)


@pytest.mark.parametrize(
    "data",
    [
        PAIR.replace("\n", "\r\n").encode(),
        PAIR.replace("\n", "\r").encode(),
        PAIR.encode("utf-8-sig"),
        PAIR.encode("utf-16"),
        PAIR.replace(" ", "\N{NO-BREAK SPACE}").encode(),
        PAIR.replace(" ", "\t").rstrip().encode(),
        PAIR.replace("v_mul", "\x1b[01;31m\x1b[Kv_mul\x1b[m\x1b[K").encode(),
        f"# caf\xe9\n{PAIR}".encode("latin-1"),
    ],
    ids=["crlf", "cr", "bom", "utf-16", "no-break-space", "tabs", "colours", "latin-1-comment"],
)
def test_however_it_was_saved(data: bytes, tmp_path: Path) -> None:
    (path := tmp_path / "x.aco").write_bytes(data)
    assert load(path) == parse(PAIR, file=str(path))


def test_directives() -> None:
    head = ".target GFX10_3, navi31\n.target gfx12\n.wave 32\n.mode denorm32=keep,round32=tz\n"
    source = parse(f"{head}.assume mixlo_rounding=twice\n{MOVE}")
    mode = source.before.blocks[0].mode
    assert [str(target) for target in source.targets] == ["gfx10.3", "navi31", "gfx12"]
    assert (source.before.wave, mode.denorm32, mode.round32, mode.denorm16_64) == (32, "keep", "tz", "keep")
    assert source.answers == {"mixlo_rounding": "twice"}


def test_a_mode_holds_from_its_block_to_the_end_of_its_side() -> None:
    side = "BB0\n%x = v_mov_b32 %a\nBB1\n{}%y = v_mov_b32 %x\nBB2\n%z = v_mov_b32 %y\n"
    changed = side.format(".mode round32=tz\n")
    source = parse(f".target gfx9\n.mode round32=pi\n.before\n{changed}.after\n{side.format('')}")
    assert [[b.mode.round32 for b in program.blocks] for program in source.programs] == [["pi", "tz", "tz"], ["pi"] * 3]


def test_overrides_replace_only_what_they_name() -> None:
    head = ".target gfx9\n.wave 64\n.mode denorm32=keep round32=tz\n.assume mixlo_rounding=twice\n"
    overrides = Overrides(["gfx11"], 32, {"round32": "ni"}, {"mixlo_rounding": "once"})
    source = parse(f"{head}{MOVE}\nBB1\n.mode round32=pi\n%q = v_mov_b32 %r", overrides)
    assert ([str(target) for target in source.targets], source.before.wave) == (["gfx11"], 32)
    assert {(block.mode.denorm32, block.mode.round32) for block in source.before.blocks} == {("keep", "ni")}
    assert source.answers == {"mixlo_rounding": "once"}


@pytest.mark.parametrize(
    ("line", "wave"),
    [
        (MOVE, 64),
        ("s1: %r = v_cmp_lt_f32 %a, %b", 32),
        ("s2: %r = v_cmp_lt_f32 %a, %b", 64),
        ("p_unit_test 0, %0:exec_lo", 32),
    ],
)
def test_lane_masks_show_the_wave_size(line: str, wave: int) -> None:
    assert parse(f".target gfx11\n{line}").before.wave == wave


def test_the_inputs_of_a_fragment_take_their_classes_from_both_sides() -> None:
    before = "%x = v_cndmask_b32 %a, %s, %m\n%r = v_ldexp_f64 %d, %x"
    source = parse(f".target gfx9\n.before\n{before}\n.after\n%y = s_mov_b32 %s\n%r = v_ldexp_f64 %d, %y")
    classes = {name: str(temp.reg_class) for name, temp in source.before.free_temps().items()}
    assert classes == {"a": "v1", "s": "s1", "m": "s2", "d": "v2"}


def write_two(folder: Path, before: str, after: str) -> tuple[Path, Path]:
    (folder / "a.aco").write_text(before)
    (folder / "b.aco").write_text(after)
    return folder / "a.aco", folder / "b.aco"


def test_the_directives_of_the_first_file_hold_for_both(tmp_path: Path) -> None:
    head = ".target gfx10\n.wave 32\n.mode denorm32=keep\n"
    source = load_pair(*write_two(tmp_path, head + BEFORE, AFTER))
    assert source == parse(f"{head}.before\n{BEFORE}.after\n{AFTER}", file=source.file)


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        (BEFORE.replace("2.0, %t", "2.0, %u"), AFTER, "a.aco:5: %u is not defined"),
        (BEFORE, AFTER.replace("*2", "*3"), "b.aco:2: unknown modifier *3"),
        (BEFORE, f".target gfx11\n{AFTER}", "b.aco:1: .target differs from that of"),
        (BEFORE, f".wave 32\n{AFTER}", "b.aco:1: .wave 32 contradicts the earlier .wave 64"),
        (BEFORE, AFTER.replace("v1: %b", "s1: %b"), "b.aco:1: input 2 is s1 here and v1 on line 3"),
        (BEFORE, f".before\n{BEFORE}.after\n{AFTER}", "b.aco: this file holds a pair"),
    ],
)
def test_an_error_names_the_file_that_it_is_in(before: str, after: str, message: str, tmp_path: Path) -> None:
    with pytest.raises(InputError, match=re.escape(message)):
        load_pair(*write_two(tmp_path, f".target gfx10\n.wave 64\n{before}", after))


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("%r = v_addd_f32 %a, %b", "unknown opcode v_addd_f32; did you mean v_add_f32?"),
        ("%r = v_add_f32 %a, %b clmap", "unknown modifier clmap; did you mean clamp?"),
        ("%r = v_add_f32 %a, %b *2 *4", "*4 repeats or contradicts"),
        ("%r = s_mov_b32 %a clamp", "unknown modifier clamp on s_mov_b32"),
        ("ds_write_b32 %a, %b ofset0:4", "unknown modifier ofset0:4; did you mean offset0:N?"),
        ("buffer_store_dword %d, %a, 0, %b offset:four", "unknown modifier offset:four"),
        ("p_branch 2 BB", "unknown modifier BB"),
        ("BB0\n/* logical preds: <b> / linear preds: / kind: */", "expected a line like"),
        ("s_nop clamp", "unknown modifier clamp on s_nop"),
        ("%r = s_mov_b32 -%a", "take no modifiers"),
        ("(presice)%r = v_mov_b32 %a", "unknown flag presice; did you mean precise?"),
        ("%r = v_mov_b32 (is8bit)%a", "unknown flag is8bit"),
        ("%r = v_add_f32 %a", "takes 2 operands, not 1"),
        ("%r = v_add_co_u32 %a, %b", "has 2 definitions, not 1"),
        ("v1: %r = p_logical_end", "has 0 definitions, not 1"),
        ("s1: %r = s_nop", "has 0 definitions, not 1"),
        ("%r = v_add_f32 %a %b", "a comma is missing before %b"),
        ("%r = v_add_f32 %a, %b,", "an operand is missing"),
        ("%r = v_add_f32 1.0f, %a", "cannot read the operand 1.0f;"),
        ("%r = v_add_f32 %a, |%b", "cannot read the operand |%b;"),
        ("v1 %r = v_mov_b32 %a", "cannot read the definition v1 %r"),
        ("%r = v_add_u32 010, %a", "could be octal or decimal"),
        ("%r = v_add_f32 100, %a", "write 100.0"),
        ("%r = v_add_u32 3.0, %a", "3.0 is not an inline constant"),
        ("%r = v_add_f32 1e999, %a", "too large for f32"),
        ("%r = v_add_f16 1e-9, %a", "too small for f16"),
        ("%r = v_add_u32 0x100000000, %a", "does not fit 32 bits"),
        ("%r = s_mov_b64 -100", "extended with zeros"),
        ("%r = s_movk_i32", "takes one imm:N"),
        (f"{MOVE} row_shl:16", "is not a DPP control"),
        (f"{MOVE} quad_perm:[0,1,2]", "takes 4 lane numbers"),
        (f"{MOVE} bound_ctrl:1", "need a DPP control"),
        (f"{MOVE} row_mask:0x1", "needs a DPP control"),
        (f"{MOVE} src0_sel:ubyte4", "unknown selection ubyte4"),
        (f"{MOVE} src1_sel:ubyte0", "no operand for src1_sel"),
        (f"{MOVE}:v[256]", "v[256] is not a register"),
        (f"{MOVE}:ttmp", "unknown register ttmp"),
        (f"{MOVE}\N{ZERO WIDTH SPACE}", "invisible character U+200B"),
        ("ds_write_b32 %a, %b \x1b]0;title\x07", "invisible character U+001B"),
        ("v1: %r:s[0] = v_mov_b32 %a", "does not match its register"),
        ("s1: %r = v_mov_b32 %a", "defines v1, not s1"),
        ("s2b: %r = s_mov_b32 %a", "not a register class"),
        ("%r = p_as_uniform %a", "needs a register class"),
        ("%r = v_dual_mov_b32 %a", "come in pairs"),
        ("v2: %r = p_parallelcopy %a", "the size of its definition"),
        ("v3: %r = p_create_vector %a, %b", "do not add up"),
        ("v1: %r = p_extract_vector %a, 1", "reads beyond"),
        ("v1: %r = p_extract %a, 4, 8, 0", "no field 4 of 8 bits"),
        ("s2: %r = p_cbranch_z %a", "takes no VGPR"),
        (".wave 64\ns1: %r = v_cmp_lt_f32 %a, %b", "defines s2 in wave64, not s1"),
        ("v1: %a = p_startpgm\n%r = v_mov_b32 %b", "%b is not defined"),
        ("v1: %a = p_startpgm\n%r = v_mov_b32 %r", "%r is not defined yet"),
        ("v1: %a = p_startpgm\n%r = v_fract_f64 %a", "reads 64 bits of %a"),
        (f"{MOVE}\n{MOVE}", "%r is already defined on line 2"),
        ("s_nop\nv1: %b = p_startpgm", "p_startpgm must come first"),
        ("v1: %x = p_parallelcopy %a\nv1: %y = %x", "expected an instruction"),
        (f"BB0\n{MOVE}\nBB0", "already a BB0"),
        (f"{MOVE}\nAfter RA:", "a second dump starts here"),
        (f"{MOVE}\n/* logical preds: BB0, / linear preds: BB0, / kind: */", "right below its BB header"),
        (f"{MOVE}\n.mode denorm32=keep", "there are none"),
        (".taget gfx9", "did you mean .target?"),
        (".target gfx13", "unknown target gfx13"),
        (".target", "needs a value"),
        (".shader cs-1 mode=guessed", "not mode=guessed"),
        (".spans optimizer", "below a .shader"),
        (".wave 16", "32 or 64"),
        (".wave 32\n.wave 64", "contradicts the earlier .wave 32"),
        (".mode denorm32", "expected KEY=VALUE"),
        (".mode denorm32=on", "denorm32 is one of"),
        (".mode denorm32=keep denorm32=flush", "contradicts the earlier denorm32=keep"),
        (".assume mixlo_rounding=thrice", "one of once, twice"),
        (".before x", "stands alone"),
        (".before", ".before has no .after"),
        (".after", "no .before above it"),
        (f"{MOVE}\n.before", "not above it"),
        (f".before\n{MOVE}\n.after", ".after is empty"),
        (f".before\n{MOVE}\n.after\n{MOVE}\n.before", "already on line 2"),
        (f".before\n{MOVE}\n.after\nv1: %a = p_startpgm", "one side has a p_startpgm"),
        (".before\nv1: %a = p_startpgm\n.after\nv1: %a, v1: %b = p_startpgm", "2 inputs here and 1 on line 3"),
        (f".before\n{MOVE}\n.after\n%q = v_mov_b32 %r", ".before computes it"),
        (".target gfx9\ns1: %r = v_cmp_lt_f32 %a, %b", "gfx9 has no wave32"),
    ],
)
def test_an_error_in_the_last_line(lines: str, cause: str) -> None:
    error = error_of(f".target gfx11\n{lines}\n")
    assert cause in error.cause
    assert error.line == 2 + lines.count("\n")


@pytest.mark.parametrize(("text", "cause"), [("", "the file is empty"), (MOVE, "no target")])
def test_an_error_in_the_whole_file(text: str, cause: str) -> None:
    assert str(error_of(text)).startswith(f"x.aco:1: {cause}")


def test_files_that_are_not_text(tmp_path: Path) -> None:
    (tmp_path / "binary").write_bytes(b"\x7fELF\0\0")
    for name, cause in {
        "binary": "binary file",
        "absent": "No such file",
        "": "expected a file",
        "x" * 999: "too long",
    }.items():
        with pytest.raises(InputError, match=cause) as caught:
            load(tmp_path / name)
        assert caught.value.file == str(tmp_path / name)


SEEDS = [
    PAIR,
    """.target gfx11
.before
v1: %a, s1: %s, v2: %d = p_startpgm
v1: %t = v_mov_b32 %a row_shl:1 bound_ctrl:1 fi
s2: %m = v_cmp_lt_f32 %s, -|%t|
v1: %lo, v1: %hi = p_split_vector %d
v1: %r = v_cndmask_b32 %lo, %hi, %m
v2b: %h = v_fma_mixlo_f16 hi(%a), 1.0, %r clamp
v1: %e = p_extract %r, 1, 8, 0
v2: %v = p_create_vector %h, 0, %e
p_unit_test 0, %v
.after
v1: %a, s1: %s, v2: %d = p_startpgm
v1: %p = v_pk_add_f16 %a.yx*[-1,1], %s.xx
v2: %v = p_create_vector %p, v1: undef
p_unit_test 0, %v""",
    """.target gfx9
.mode denorm32=keep
.before
BB0
/* logical preds: / linear preds: / kind: uniform, top-level, */
v1: %1:v[0], s2: %2:s[0-1] = p_startpgm
s2: %3:s[2-3], s1: %4:scc, s2: %0:exec = s_and_saveexec_b64 %2:s[0-1], %0:exec
v2b: %5:v[1][16:32] = v_add_f16 %1:v[0], %1:v[0] dst_sel:uword1 dst_preserve src0_sel:uword0 src1_sel:uword1
global_store_short %1:v[0], %2:s[0-1], %5:v[1][16:32] offset:4
s2: %6:vcc = p_cbranch_z %4:scc BB1, BB2
.after
v1: %1:v[0], s2: %2:s[0-1] = p_startpgm
s1: %3:s[2] = s_movk_i32 imm:7
p_unit_test 0, %3:s[2]
s_endpgm""",
]
ODD_WORDS = "0 -1 999 0xffffffff 1e999 v1b v3b v16 s3 lv1 %0:exec %0:scc %0:null %0:v[255] BB1 :: ( ² .after"


def mutated(text: str, rng: random.Random) -> str:
    """One line dropped or repeated, or one word changed; half of the time on both sides at once."""
    lines = text.splitlines()
    line = rng.choice(lines)
    pseudos = [name for name in OPCODES if name.startswith("p_")]
    pattern, options = rng.choice(
        [
            (r".+", ["", f"{line}\n{line}", rng.choice(lines)]),
            (r"\b[vsp]_\w+", list(OPCODES)),
            (r"\b[vsp]_\w+", pseudos),
            (r"[^\s,]+", " ".join(SEEDS).replace(",", " ").split()),
            (r"\w+|\S", ["", *ODD_WORDS.split()]),
            (r"%[^\s,|)]+", [*re.findall(r"%[^\s,|)]+", text), *ODD_WORDS.split()]),
            (r"\d+", ["0", "1", "2", "8", "16", "32", "64"]),
        ]
    )
    found = rng.choice(list(re.finditer(pattern, line)) or [None])
    changed = line[: found.start()] + rng.choice(options) + line[found.end() :] if found else line
    return text.replace(line, changed, rng.choice([1, 2]))


def outcome_of(text: str) -> str:
    try:
        source = parse(text)
    except InputError as error:
        assert 1 <= error.line <= text.count("\n") + 1
        return "rejected"
    assert parse(format_source(source)) == source
    lint(source)
    try:
        check(source, Settings("test", waves=4))
        Emulator(source, trace=True).run({})
    except (InputError, UnsupportedError):
        return "refused"
    return "ran"


def test_a_damaged_file_is_read_or_refused_but_never_crashes() -> None:
    rng, outcomes = random.Random(1), Counter()
    for text in dict.fromkeys(mutated(rng.choice(SEEDS), rng) for _ in range(amount(450, 900))):
        try:
            outcomes[outcome_of(text)] += 1
        except Exception as error:
            error.add_note(text)
            raise
    assert min(outcomes[kind] for kind in ("rejected", "refused", "ran")) >= 5
