"""Drivers' logs: what is read from them, and that damage never passes for a program."""

import gzip
import re
from dataclasses import replace
from pathlib import Path

import pytest

from ir import InputError, Overrides, Source, format_source, load, parse, read_sources
from ir.isa.mode import FloatMode
from ir.isa.opcodes import find_opcode
from ir.logs.sources import find_pairs
from tests.logs import DISASSEMBLY, NEW_STAGE, OLD_STAGE, TABLE, allocated, dump, nir, selected, shader, spilled
from tests.shared import read_table, shared

NAVI = Overrides(["navi21"])


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def read(text: str | bytes, overrides: Overrides = NAVI) -> list[Source | InputError]:
    Path("log").write_bytes(text.encode() if isinstance(text, str) else text)
    return list(read_sources("log", overrides))


def kinds(text: str) -> str:
    return " ".join("pair" if isinstance(found, Source) else "error" for found in read(text))


def test_each_shader_is_a_pair_with_the_lines_of_the_file() -> None:
    text = f"game starts\n{nir()}{shader(1)}loading 100%\n{nir()}{shader(2)}"
    first, second = read(text)
    assert first.provenance.name != second.provenance.name
    assert re.fullmatch(r"cs-[0-9a-f]{10}", first.provenance.name)
    assert {"optimizer", "register allocation"} < set(first.provenance.spans)
    instructions = [i for source in (first, second) for p in source.programs for i in p.instructions()]
    assert len(instructions) == 18
    assert all(i.opcode in text.split("\n")[i.line - 1] for i in instructions)


def test_a_name_does_not_depend_on_the_rest_of_the_log_or_on_the_result() -> None:
    assert read(shader(1) + shader(2))[1].provenance.name == read(nir() + shader(2, wrong=True))[0].provenance.name


@pytest.mark.parametrize(
    "prefix",
    [
        "Mar 04 19:22:{:02} desktop game[4711]: ",
        "2025-03-04T19:22:{:02}+0100 desktop game[4711]: ",
        "[ 12.{:06}] desktop game[4711]: ",
        "2025-03-04T19:22:07.{:07}Z ",
        "03-04 19:22:07.{:03}  4711  4712 I stderr  : ",
        "game-1  | ",
        "{:6}\t",
        "> > ",
    ],
)
def test_a_prefix_on_every_line(prefix: str) -> None:
    text = nir(0x400) + shader(table=TABLE)
    assert read("".join(prefix.format(n) + line for n, line in enumerate(text.splitlines(True)))) == read(text)


@pytest.mark.parametrize(
    "line", ["81.407:0124:0190:fixme:dxgi:GetDesc1 Not filling in.", "info:  Game: a.exe", "Loading level 2", "======"]
)
def test_foreign_lines_anywhere(line: str) -> None:
    text = nir(0x400) + shader(table=TABLE)
    assert read(text.replace("\n", f"\n{line}\n")) == read(text)


def test_a_log_cut_at_any_byte_is_an_error_or_the_whole_pair() -> None:
    text = shader(table=TABLE)
    (whole,) = read(text)
    outcomes = [read(text[:end]) for end in range(len(text))]
    assert all(found == whole or isinstance(found, InputError) for (found,) in outcomes)
    assert outcomes.index([whole]) == text.rindex("00000002") + 8


def test_a_shader_cut_at_any_line_leaves_the_others_alone() -> None:
    lines, good = (selected(2) + allocated(2)).rstrip().splitlines(True), read(shader(1) + shader(3))
    for end in range(1, len(lines)):
        first, error, last = read(shader(1) + "".join(lines[:end]) + shader(3))
        assert isinstance(error, InputError) and [first, last] == good


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (" clamp", "\ninfo: a message\n clamp"),
        (" clamp", "info: a message\n clamp"),
        (" offset:4", "\ninfo: a message\n offset:4"),
        (" offset:4", " offset:4warn:  Out of memory\n"),
        ("\tds_write", "info: \tds_write"),
        ("\tds_write", "\0\0\0\tds_write"),
        ("\tds_write_b32 %1, %3 offset:4", "journald: Suppressed 1 messages from game"),
        ("\tds_write_b32 %1, %3 offset:4", "[...]"),
        ("\tds_write", "\ts_endpgm\n\tds_write"),
        ("v_add_u32 %1, %2 clamp", "v_ad"),
        ("ds_write_b32 %1, %3 offset:4", "buffer_store_dwo"),
        ("offset:4", "offset:4\tp_logical_end"),
        ("BB0\n", "BB1\n"),
        ("/* logical preds: / linear preds: / kind: uniform, top-level, */\n", ""),
        ("linear preds: ", "linear preds: BB4, "),
        ("\t v1: %3 = v_add_u32 %1, %2 clamp\n", ""),
    ],
)
def test_a_garbled_dump(old: str, new: str) -> None:
    first = dump("Instruction Selection", " v1: %3 = v_add_u32 %1, %2 clamp;ds_write_b32 %1, %3 offset:4")
    assert kinds(first + allocated() + shader(1)) == "pair pair"
    assert kinds(first.replace(old, new) + allocated() + shader(1)) == "error pair"


@pytest.mark.parametrize("order", ["aAbcBCdD", "aAbcCBdD", "aAbcBeCEdD"])
def test_whole_dumps_from_two_threads_are_never_paired_wrongly(order: str) -> None:
    text = "".join((selected if c.islower() else allocated)(int(c, 36)) for c in order)
    pairs = [found for found in read(text) if isinstance(found, Source)]
    assert pairs == read(shader(10) + shader(13))


def test_dumps_of_two_stages_are_no_pair() -> None:
    assert kinds(selected() + allocated(stage="SW (FS), HW (PIXEL_SHADER)")) == "error"


def test_an_abort_is_quoted_and_a_restart_is_read() -> None:
    abort = "ACO ERROR:\n    In file aco_validate.cpp:70\n    Too many SGPRs/literals\nAborted\n"
    error, *rest = read(selected() + abort + shader() * 20)
    assert (error.line, error.cause.endswith("Too many SGPRs/literals")) == (11, True)
    assert rest == read(shader()) * 20


def test_neighbouring_dumps_with_liveinfo() -> None:
    (whole,), (first, second) = read(shader()), read(nir(0x400) + selected() + spilled() + allocated())
    assert [s.provenance.name.removeprefix(whole.provenance.name) for s in (first, second)] == [".opt", ".ra"]
    assert first.provenance.spans + second.provenance.spans == whole.provenance.spans
    assert first.after == second.before and second.after.blocks[0].mode.denorm32 == "keep"
    assert kinds(selected() + spilled() + allocated()[:-20]) == "pair error"


@pytest.mark.parametrize(
    "other",
    [
        "After RA:\nACO shader stage: compute_cs\nBB0\n\t(  2 clk)   v0 = v_mov_b32 v1\n\t(  2 clk)   s_endpgm\n",
        f"disasm:\nShader disassembly is not supported, falling back to print_program.\n\n{allocated()}",
        "After Instruction Selection:\nACO shader stage: vertex_vs\nBB0\n\ts_setpc_b64 %0:s[0-1]\n\n",
    ],
    ids=["perfinfo", "no-disassembler", "vertex-prolog"],
)
def test_machine_code_in_a_dump_is_no_shader(other: str) -> None:
    assert read(selected() + allocated() + other + shader(1)) == read(shader() + shader(1))


def test_a_shader_that_jumps_to_its_epilog_is_whole() -> None:
    assert kinds((selected() + allocated()).replace("s_endpgm", "p_jump_to_epilog 0\n\tp_logical_end")) == "pair"


@pytest.mark.parametrize(
    ("header", "given", "known", "settings"),
    [
        ("", {}, "defaulted", {}),
        ("", {"fused_mad_mix": "0"}, "defaulted", {"fused_mad_mix": "0"}),
        (nir().replace("stage: 5\n", ""), {}, "defaulted", {}),
        (nir(), {}, "read", {}),
        (nir(0x400), {}, "read", {"denorm32": "keep"}),
        (nir(0x400), {"round32": "tz"}, "given", {"denorm32": "keep", "round32": "tz"}),
        (nir(0x400, "source_sha1"), {}, "defaulted", {}),
        (nir(0x400) + nir(0x400), {}, "read", {"denorm32": "keep"}),
        (nir(0x400) + nir(), {}, "defaulted", {}),
        (nir(0x400) + shader(1), {}, "defaulted", {}),
        (
            nir(0x1010),
            {},
            "read",
            {"denorm16_64": "flush", "must_flush_denorms16_64": "1"} | {"preserve_signed_zero_inf_nan32": "1"},
        ),
        (nir(0x100000), {}, "read", {"round16_64": "tz", "care_about_round16_64": "1"}),
    ],
)
def test_the_float_mode(header: str, given: dict, known: str, settings: dict) -> None:
    source = read(header + shader(), replace(NAVI, mode=given))[-1]
    assert source.provenance.mode == known
    assert {block.mode for p in source.programs for block in p.blocks} == {FloatMode().updated(settings)}


@pytest.mark.parametrize(
    ("line", "overrides", "wave", "known"),
    [
        ("p_logical_start", NAVI, 64, "defaulted"),
        ("p_logical_start", Overrides(["vega10"]), 64, "read"),
        ("p_logical_start", Overrides(["navi21"], 32), 32, "given"),
        (" s1: %3 = v_cmp_lt_f32 %1, %2", NAVI, 32, "read"),
    ],
)
def test_the_wave_size(line: str, overrides: Overrides, wave: int, known: str) -> None:
    (source,) = read(dump("Instruction Selection", line) + allocated(), overrides)
    assert (source.after.wave, source.provenance.wave) == (wave, known)


def test_old_mesa_sets_fi_without_printing_it() -> None:
    def fetches(**how: str) -> dict[str, bool]:
        first = dump("Instruction Selection", " v1: %3 = v_mov_b32 %1 row_shl:1 bound_ctrl:1", **how)
        sources = read(first + allocated(**how), Overrides(["gfx9", "gfx10", "gfx11"]))
        return {" ".join(map(str, s.targets)): s.before.blocks[0].instructions[1].fetch_inactive for s in sources}

    assert fetches(stage=OLD_STAGE) == {"gfx9": False, "gfx10 gfx11": True}
    assert fetches() == {"gfx9 gfx10 gfx11": False}


@pytest.mark.parametrize(("stage", "opcode"), [(OLD_STAGE, "p_boolean_phi"), (NEW_STAGE, "p_phi")])
def test_a_phi_of_lane_masks_is_boolean_in_old_mesa(stage: str, opcode: str) -> None:
    first = dump("Instruction Selection", " s2: %3 = p_phi 0, -1; v1: %4 = p_phi %1, %2", stage)
    (source,) = read(first + allocated(stage=stage))
    assert [i.opcode for i in source.before.instructions()][1:3] == [opcode, "p_phi"]


def test_an_unknown_opcode_and_constant_data_are_kept_and_can_be_saved() -> None:
    text = shader(table=TABLE).replace("v_add_u32 %3, %2", "v_new_f32 -%3, %2 clamp\n\tds_write_b32 %1, %2 gds novel")
    (source,) = read(text)
    new, store = source.before.blocks[0].instructions[2:4]
    assert (store.memory.gds, store.memory.other) == (True, ("unknown_novel",))
    assert (find_opcode(new.opcode).format, new.operands[0].neg, new.fields) == ("UNKNOWN", True, ("clamp",))
    assert source.after.constant_data == b"\0\0\x80\x3f\2\0\0\0"
    assert parse(format_source(source), file="log") == source
    assert parse(format_source(source), Overrides(mode={"round32": "ne"})).provenance.mode == "given"


def test_the_target_is_given_by_a_flag_or_above_the_log() -> None:
    assert "--target" in read(shader(), Overrides())[0].cause
    assert read(f".target navi21\n{shader()}", Overrides()) == read(shader())


def test_a_cut_archive_keeps_the_shaders_before_the_cut() -> None:
    *pairs, error = read(gzip.compress("".join(map(shader, range(30))).encode())[:-40])
    assert len(pairs) > 20 and "cut short" in error.cause


def test_a_log_is_no_aco_file() -> None:
    with pytest.raises(InputError, match="this is a driver's log"):
        parse(nir() + shader() + DISASSEMBLY, NAVI)


def test_a_sample_of_the_logs_in_the_corpus() -> None:
    rows = [
        (folder / row["file"], row)
        for folder in (shared("corpus/shaders/logs"), shared("corpus/miscompiled/logs"))
        for row in read_table(folder / "expected.tsv")
    ]
    for path, row in rows[::12]:
        found = list(read_sources(path, Overrides([row["args"].split()[1]])))
        assert found and all(isinstance(x, InputError) == (row["expected"] == "error") for x in found), path


def test_the_mode_of_a_log_is_that_which_the_compiler_had() -> None:
    logs = sorted(shared("corpus/shaders/logs/mesa-24.3").glob("fc_*.navi21.txt"))
    assert len(logs) == 6
    for path in logs:
        truth = load(shared("corpus/shaders/pairs") / path.name.replace("navi21.txt", "gfx10_3.aco"))
        assert next(find_pairs(path, NAVI)).read()[0].before.blocks[0].mode == truth.before.blocks[0].mode
