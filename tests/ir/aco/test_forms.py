"""Programs as they really arrive: compressed, quoted, in Markdown, diffs and tests; and the limits on them."""

import difflib
import gzip
import lzma
import re
from itertools import product
from pathlib import Path

import pytest

from ir import InputError, Overrides, limits, load, parse, read_sources
from ir.text import zstd
from tests.commands import records, wavecheck
from tests.logs import shader
from tests.shared import read_table, shared

START, END = "v1: %a, v1: %b = p_startpgm\n", "p_unit_test 0, %r\n"
BEFORE = f"{START}v1: %t = v_lshlrev_b32 5, %a\n\nv1: %r = v_add_u32 %t, %b clamp\n{END}"
AFTER = f"{START}\nv1: %r = v_lshl_add_u32 %a, 5, %b\n{END}"
HEAD = ".target gfx9\n"
PAIR = f"{HEAD}.before\n{BEFORE}.after\n{AFTER}"
DIFF = "".join(difflib.unified_diff(*((HEAD + side).splitlines(True) for side in (BEFORE, AFTER)), "a", "b", n=99))
CHECKS = """\
//>> v1: %a, v1: %b = p_startpgm
if (!setup_cs("v1 v1", (amd_gfx_level)i)) { // once a variant
// //! v1: %r = v_add_u32 %a, %b
//~gfx8! v1: %r, s2: %_ = v_add_co_u32 %a, %b
//~gfx(9|10_3)! v1: %r = v_lshl_add_u32 %a, 5, %b
//! p_unit_test 0, %r
writeout(0, bld.vadd32(bld.def(v1),
                       shift, inputs[1]));
"""


def each_line(form: str):
    return lambda text: "".join(form.format(line) + "\n" for line in text.splitlines())


NOTATIONS = {
    "plain": PAIR,
    "capitals": PAIR.replace(HEAD, ".TARGET GFX9\n.Mode Denorm32=FLUSH\n").replace(".after", ".After"),
    "diff": f"diff --git a/x b/x\nindex 1..2\n{DIFF}-- \n2.39.5\n",
    "diff with blank lines below": DIFF.replace("-1,6 +1,5", "-1,8 +1,7") + " \n \n",
    "bare diff": DIFF.partition("@@\n")[2],
    "aco_tests": PAIR.replace(AFTER, CHECKS),
}
WRAPPINGS = {
    "as it is": str,
    "markdown": lambda text: f"See it After RA:\n```sh\n./game 2> log\n```\n- so\n~~~text\n{text}~~~\nIs it right?\n",
    "quoted markdown": lambda text: each_line("> {}")(f"Look:\n```\n{text}```\n"),
    "coloured journal": each_line("Mar  4 19:22:07 desktop game[4711]: \x1b[31m{}\x1b[0m"),
}
SAVINGS = {
    "utf-8": str.encode,
    "utf-16, crlf, gzip": lambda text: gzip.compress(text.replace("\n", "\r\n").encode("utf-16")),
    "bom, zstd": lambda text: zstd.compress(text.encode("utf-8-sig")),
    "no-break spaces, xz": lambda text: lzma.compress(text.replace(" ", "\xa0").encode(), preset=0),
}


@pytest.mark.parametrize(("notation", "wrapping"), list(product(NOTATIONS, WRAPPINGS)))
def test_forms_combine_and_keep_their_line_numbers(notation: str, wrapping: str, tmp_path: Path) -> None:
    text, path = WRAPPINGS[wrapping](NOTATIONS[notation]), tmp_path / "x"
    for save in SAVINGS.values():
        path.write_bytes(save(text))
        (source,) = read_sources(path)
        assert source == load(path) == parse(PAIR, file=str(path))
        assert all(i.opcode in text.split("\n")[i.line - 1] for p in source.programs for i in p.instructions())


def test_directives_between_fences_count() -> None:
    text = f"{HEAD}.before\n```\n{BEFORE}```\nIt became\n.after\n```asm\n{AFTER.removesuffix(END)}```\n```\n{END}```"
    assert parse(text) == parse(PAIR)


def test_the_variants_of_a_test_give_each_target_its_own_program(tmp_path: Path) -> None:
    (path := tmp_path / "x").write_text(NOTATIONS["aco_tests"].replace("gfx9\n", "gfx8 gfx9 navi21\n"))
    found = {" ".join(map(str, s.targets)): s.after.blocks[0].instructions[1].opcode for s in read_sources(path)}
    assert found == {"gfx8": "v_add_co_u32", "gfx9 navi21": "v_lshl_add_u32"}
    with pytest.raises(InputError, match="choose one with --target"):
        load(path)


@pytest.mark.parametrize(
    ("bare", "usual"),
    [
        ("(  2 clk)   v1 = v_add_f32 -|v2|, s0 clamp", "%0:v[1] = v_add_f32 -|%0:v[2]|, %0:s[0] clamp"),
        ("s[0-1], scc = s_and_b64 vcc, exec", "%0:s[0-1], %0:scc = s_and_b64 %0:vcc, %0:exec"),
        ("v1[16:32] = v_add_f16 hi(v2[16:32]), m0", "%0:v[1][16:32] = v_add_f16 hi(%0:v[2][16:32]), %0:m0"),
        ("v1, null = v_add_co_u32 null, v2", "%0:v[1], %0:null = v_add_co_u32 %0:null, %0:v[2]"),
        ("exp v0, v1: undef en:r*** null", "exp %0:v[0], v1: undef en:r*** null"),
    ],
)
def test_registers_without_temporaries(bare: str, usual: str) -> None:
    assert parse(f".target gfx11\n{bare}") == parse(f".target gfx11\n{usual}")


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (f"Look:\n```\n{PAIR}", 2, "never closed"),
        ("```\nint main();\n```", 1, "no Markdown fence holds ACO IR"),
        (DIFF.removesuffix(f"+v1: %r = v_lshl_add_u32 %a, 5, %b\n {END}"), 3, "number of lines"),
        (DIFF.removesuffix(f" {END}"), 3, "number of lines"),
        (f"{DIFF}@@ -40 +40 @@\n-s_nop\n+s_endpgm\n", 11, "diff -U999999"),
        (f"{HEAD}-.mode denorm32=keep\n s_nop", 2, "changes a directive"),
        (f"{HEAD}//! s_nop\nds_write_b32 %a, %b;", 3, "cannot read the operand %b;"),
        (f"{HEAD}//~gfx(9! s_nop", 2, "not a regular expression"),
        (f"{HEAD}//! v1: %r = v_mov_b32 %a row_shl:#n", 2, "#n stands for any text"),
        (f"{HEAD}//! s_nop\n//; insert_pattern(x)", 3, "is not run"),
        (f"{HEAD}v1: %r = v_add_f32 v1, %b", 2, "cannot read the operand v1"),
        (f"{HEAD}s_nop /* or\nnot */", 2, "must end on its line"),
        (f"{HEAD}s_nop\n[000032] 00000001", 3, "constant data at offset 0"),
        (f"{HEAD}v65: %a = p_startpgm", 2, "at most 64 dwords"),
        (f"{HEAD}s_nop # {'x' * limits.LINE}", 2, "too long"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_what_cannot_be_read_safely_is_refused(text: str, line: int, cause: str) -> None:
    with pytest.raises(InputError, match=re.escape(cause)) as caught:
        parse(text, file="x")
    assert (caught.value.file, caught.value.line) == ("x", line)


@pytest.mark.parametrize(
    ("limit", "value", "data", "causes"),
    [
        ("PROGRAM_LINES", 9, PAIR.encode(), ["too long"]),
        ("PROGRAM_CHARACTERS", 99, PAIR.encode(), ["too long"]),
        (
            "PROGRAM_LINES",
            7,
            (shader() + shader().replace("\t v1: %3 = v_lshlrev_b32 5, %1\n", "").replace("%3", "%1")).encode(),
            ["too long", None],
        ),
        ("PROGRAM_LINES", 20, ("talk\n" * 99 + shader()).encode(), [None]),
        ("LINE", 99, f"{'talk' * 99}\n{shader()}".encode(), [None]),
        ("FOREIGN_LINE", 999, bytes(1000), ["longer than 999"]),
        ("FREE_EXPANSION", 1000, gzip.compress(b" " * 10**6), ["expands over 100-fold"]),
        ("FREE_EXPANSION", 70_000, zstd.compress(shader().encode() * 300), [None] * 300),
    ],
    ids=["lines", "characters", "one dump", "talk before a log", "a foreign line", "no line ends", "a bomb", "repeats"],
)
def test_limits(limit: str, value: int, data: bytes, causes: list, tmp_path: Path, monkeypatch) -> None:
    monkeypatch.setattr(limits, limit, value)
    (tmp_path / "x").write_bytes(data)
    for found, cause in zip(read_sources(tmp_path / "x", Overrides(["gfx9"])), causes, strict=True):
        assert cause in found.cause if cause else found.after


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress, zstd.compress])
def test_a_damaged_archive(compress, tmp_path: Path) -> None:
    data = compress(PAIR.encode())
    for damaged in (data[:-1], data[:9], data[:6] + b"\xff" * 99):
        (tmp_path / "x").write_bytes(damaged)
        with pytest.raises(InputError, match="cut short or damaged"):
            load(tmp_path / "x")


def test_the_broken_files_of_the_corpus_are_refused_at_the_right_line() -> None:
    folder = shared("corpus/inputs")
    for row in read_table(folder / "expected.tsv"):
        if row["expected"] == "error":
            result = wavecheck(f"check --json -j1 {row['args'].strip('-') and row['args']}", str(folder / row["file"]))
            found, line = records(result.stdout), re.search(r"Line (\d+)", row["note"])
            assert (result.exit_code, found[0]["line"]) == (2, int(line[1]) if line else 1), row["file"]
            assert all("error" in record for record in found)
