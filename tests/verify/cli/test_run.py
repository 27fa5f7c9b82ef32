"""`wavecheck run`, and the same from Python."""

import json
from pathlib import Path

import numpy as np
import pytest

import emu
from emu.interpreter.values import format_number, to_bits
from ir import InputError, parse
from ir.isa.types import parse_type
from tests.commands import records, wavecheck

PROGRAM = """\
.target gfx10.3
v1: %a, v1: %b, s1: %s, v2: %d, v4: %w, v1: %p = p_startpgm
v1: %sum = v_add_f32 %a, %b
s1: %next, s1: %carry:scc = s_add_u32 %s, 1
v2: %twice = v_mul_f64 %d, 2.0
v1: %square = v_pk_mul_f16 %p, %p
p_unit_test 0, %sum
p_unit_test 1, %next
p_unit_test 2, %twice
p_unit_test 3, %w
p_unit_test 4, %square
"""
CASE = {"program": "%r = v_add_f32 %a, %a", "target": "gfx9", "exec": "0x3", "inputs": {"a": ["0x3f800000", 2.0]}}


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    Path("x.aco").write_text(PROGRAM)


@pytest.mark.parametrize(
    ("arguments", "output", "expected"),
    [
        ("-i a=1.5 -i b=2", "0", ["0x40600000"] * 2),
        ("-i %a=0x3f800000", "0", ["0x3f800000"] * 2),
        ("-i a=-0.0 -i b=-0", "0", ["0x80000000"] * 2),
        ("-i a=-inf", "0", ["0xff800000"] * 2),
        ("-i a=1,2", "0", ["0x3f800000", "0x40000000"]),
        ("-i a=1,", "0", ["0x3f800000", "0x00000000"]),
        ("-i a@1=2", "0", ["0x00000000", "0x40000000"]),
        ("-i a@1=2 -i %a=1", "0", ["0x3f800000", "0x40000000"]),
        ("-i a=1 --exec 0b100", "0", ["0x00000000", "0x00000000", "0x3f800000"]),
        ("-i a=1e-45", "0", ["0x00000000"] * 2),
        ("-i a=1e-45 --mode denorm32=keep", "0", ["0x00000001"] * 2),
        ("-i s=-3", "1", "0xfffffffe"),
        ("-i d=0.1", "2", ["0x3fc999999999999a"] * 2),
        ("-i w@1=0x80000000000000010000000200000003", "3", [f"0x{0:032x}", "0x80000000000000010000000200000003"]),
        ("-i p=3", "4", ["0x48804880"] * 2),
    ],
)
def test_inputs(arguments: str, output: str, expected: str | list[str]) -> None:
    result = wavecheck(f"run x.aco --json --exec 3 {arguments}")
    (record,) = records(result.stdout)
    assert (result.exit_code, record["outputs"][output]) == (0, expected)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-i c=1", "unknown input c"),
        ("-i a", "an input is NAME=VALUE"),
        ("-i a=one", "input a: 'one' is not a number"),
        ("-i a=1,,2", "is not a number"),
        ("-i a=1e39", "too large for f32"),
        ("-i a=1e999", "too large for f32"),
        ("-i a=1e-46", "too small for f32"),
        ("-i a=0x100000000", "does not fit 32 bits"),
        ("-i a=1 -i %a=2", "given twice"),
        ("-i a@64=1", "a lane is a number below 64"),
        (f"-i a={'1,' * 65}", "65 values for 64 lanes"),
        ("-i s=1,2", "an SGPR has one value"),
        ("-i w=1.5", "write them in hex"),
        ("--exec 1.0", "exec: a mask is an integer"),
        ("--wave 32 --exec 0x100000000", "exec: 0x100000000 does not fit 32 bits"),
    ],
)
def test_bad_inputs(arguments: str, cause: str) -> None:
    result = wavecheck(f"run x.aco --json {arguments}")
    (record,) = records(result.stdout)
    assert (result.exit_code, record["file"]) == (2, "x.aco")
    assert cause in record["error"] and cause in result.stderr


def test_values_for_people() -> None:
    result = wavecheck("run x.aco -i a=1 -i a@2=nan -i s=41 -i p=0x3c004000 --exec 0x17 --trace")
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert lines[0] == "program gfx10.3, wave64, denorm32=flush denorm16_64=keep, exec 0x17"
    assert [line for line in lines if line.startswith("output 0")] == [
        "output 0 lanes 0-1: 0x3f800000 1.0",
        "output 0 lane 2: 0x7fc00000 NaN",
        "output 0 lane 4: 0x3f800000 1.0",
    ]
    assert "output 4 lane 4: 0x3c004400 (4.0, 1.0)" in lines
    assert lines[lines.index("4 s1: %next, s1: %carry:scc = s_add_u32 %s, 1") + 1].startswith("%next 0x0000002a")
    assert "no --input for %b, %d, %w" in result.stderr


def test_both_sides_of_a_pair_run_on_each_target() -> None:
    Path("x.aco").write_text(".target gfx9 gfx11\n.before\n%r = v_add_u32 %a, 1\n.after\n%r = v_sub_u32 %a, 1")
    found = records(wavecheck("run x.aco --json --exec 1 -i a=5").stdout)
    assert [(record["target"], record["side"], record["outputs"]["%r"]) for record in found] == [
        (target, side, [value])
        for target in ("gfx9", "gfx11")
        for side, value in (("before", "0x00000006"), ("after", "0x00000004"))
    ]


def test_a_target_that_lacks_an_opcode_does_not_stop_the_others() -> None:
    Path("x.aco").write_text(".target gfx8 gfx9\n%r = v_add3_u32 1, 2, 3")
    result = wavecheck("run x.aco --json --exec 1")
    failed, ran = records(result.stdout)
    assert failed == {"file": "x.aco", "line": 2, "error": "not modelled: v_add3_u32, which gfx8 lacks"}
    assert (result.exit_code, ran["outputs"]) == (3, {"%r": ["0x00000006"]})


def test_approximate_and_undefined_values_are_marked() -> None:
    Path("x.aco").write_text(".target gfx9\n%x = v_rcp_f32 %a\n%y = v_mov_b32 v1: undef\n%z = v_mov_b32 %a")
    (record,) = records(wavecheck("run x.aco --json -i a=3").stdout)
    assert (record["approximate"], record["undefined"]) == (["%x"], ["%y"])


def test_an_undef_can_be_an_output() -> None:
    Path("x.aco").write_text(".target gfx9\np_unit_test 0, v1: undef")
    assert records(wavecheck("run x.aco --json").stdout)[0]["undefined"] == ["0"]


def run_lines(*lines: str | dict) -> tuple[int, list[dict]]:
    Path("x.jsonl").write_text("\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines))
    result = wavecheck("run --batch x.jsonl")
    return result.exit_code, records(result.stdout)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{", "not JSON"),
        ("[" * 100_000, "at most 10000 lists"),
        ("[1]", "a case is a JSON object"),
        (CASE | {"program": "\nfoo"}, "program:2: unknown opcode foo"),
        (CASE | {"program": ".before\ns_nop\n.after\ns_nop"}, "one program on one target"),
        (CASE | {"wave": "32"}, '"wave" cannot be str'),
        (CASE | {"wave": 0}, "32 or 64"),
        (CASE | {"mode": {"denorm32": None}}, "denorm32 is one of"),
        (CASE | {"modes": {"denorm32": "keep"}}, 'did you mean "mode"?'),
        (CASE | {"inputs": {"a": 1}}, "could be a float or its bits"),
        (CASE | {"inputs": {"a": [[1.0]]}}, "is not a number"),
        (CASE | {"inputs": {"a": True}}, "is not a number"),
        (CASE | {"inputs": {"b": "0x1"}}, "unknown input b"),
        (CASE | {"exec": "all"}, "exec: 'all' is not a number"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_bad_case_does_not_stop_a_batch(line: str | dict, cause: str) -> None:
    status, (first, bad, last) = run_lines(CASE | {"id": 1}, "", line, CASE | {"id": "z", "note": "mine"})
    assert [first, last] == [{"id": name, "outputs": {"%r": ["0x40000000", "0x40800000"]}} for name in (1, "z")]
    assert (status, bad["file"], bad["line"]) == (2, "x.jsonl", 3)
    assert cause in bad["error"]


def test_batch_statuses() -> None:
    assert run_lines(CASE | {"id": float("nan")})[0] == 0
    assert run_lines(CASE, CASE | {"program": "s_setreg_b32 %a imm:1"})[0] == 3
    assert run_lines("") == (2, [])


def test_arrays_have_a_row_for_each_wave() -> None:
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 300, 64)).astype(np.float32)
    d, s, masks = rng.normal(size=64), np.arange(300), rng.integers(1, 1 << 64, 300, np.uint64)
    outputs = emu.run(parse(PROGRAM), {"a": a, "%b": b.astype(">f4"), "d": d, "s": s}, masks)
    active = (masks[:, None] >> np.arange(64, dtype=np.uint64) & 1).astype(bool)
    assert np.array_equal(outputs["0"].active, active)
    assert np.array_equal(outputs["0"].bits.view(np.float32)[active], (a + b)[active])
    assert np.array_equal(outputs["1"].bits[:, 0], s + 1)
    assert np.array_equal(outputs["2"].bits.view(np.float64)[active], np.tile(2 * d, (300, 1))[active])


def test_an_emulator_can_be_run_again_with_other_kinds_of_value() -> None:
    emulator = emu.Emulator(parse(PROGRAM))
    for given in (1.5, "1.5", 0x3FC00000, np.float32(1.5), np.uint32(0x3FC00000), [1.5], np.array(1.5, np.float32)):
        assert emulator.run({"a": given}, np.uint64(1))["0"].bits[0, 0] == 0x3FC00000
    assert emulator.run({"p": np.full(64, 3, np.float16)})["4"].bits[0, 63] == 0x48804880
    assert emulator.run({"w": np.full(64, 1 << 100, object)})["3"].bits[0, 63] == 1 << 100


@pytest.mark.parametrize(
    ("inputs", "exec_mask", "cause"),
    [
        ({"a": np.ones(64)}, None, "float64 is given for 32 bits"),
        ({"a": np.ones(64, np.float16)}, None, "float16 is given for 32 bits"),
        ({"d": np.ones(64, np.float32)}, None, "float32 is given for 64 bits"),
        ({"a": np.ones(64, complex)}, None, "integers or floats"),
        ({"a": np.full(64, 1 << 32)}, None, "does not fit 32 bits"),
        ({"a": np.full(64, 1 << 32, object)}, None, "does not fit 32 bits"),
        ({"a": np.ones(3, np.float32)}, None, "shape"),
        ({"a": np.ones((0, 64), np.float32)}, None, "empty"),
        ({"a": np.ones((2, 64), np.float32)}, np.ones(3, int), "numbers of waves"),
        ({"a": [1, 2.5]}, None, "mixes floats with integers"),
        ({"a": b"12"}, None, "not a number"),
        ({"a": 1.0, "%a": 2.0}, None, "given twice"),
        ({}, np.ones(64, bool), "one integer for each wave"),
    ],
)
def test_bad_arrays(inputs: dict, exec_mask: np.ndarray | None, cause: str) -> None:
    with pytest.raises(InputError, match=cause):
        emu.run(parse(PROGRAM), inputs, exec_mask)


@pytest.mark.parametrize("reg_class", ["v1", "v1b"])
def test_a_scalar_result_cannot_differ_between_lanes(reg_class: str) -> None:
    source = parse(f".target gfx9\n{reg_class}: %a = p_startpgm\n%r = s_mov_b32 %a\np_unit_test 0, %r")
    with pytest.raises(emu.UnsupportedError, match=r"<text>:3: .*VGPR"):
        emu.run(source, {})


@pytest.mark.parametrize("name", ["f16", "f32", "f64", "i32", "u16"])
def test_a_number_that_is_shown_reads_back(name: str) -> None:
    type_ = parse_type(name)
    patterns = [0, 1, 1 << type_.bits - 1, *np.random.default_rng(0).integers(1 << type_.bits, size=500, dtype="u8")]
    shown = {int(pattern): format_number(int(pattern), type_.bits, type_).split()[0] for pattern in patterns}
    numbers = {pattern: text for pattern, text in shown.items() if text != "NaN"}
    assert [to_bits(text, type_.bits, type_) for text in numbers.values()] == list(numbers)


def test_a_wide_value_comes_whole_and_in_parts():
    source = parse(".target gfx11\nv4: %a = p_startpgm\nv4: %r = p_parallelcopy %a\np_unit_test 0, %r")
    for given, whole in ((np.array([[2**64 - 2]], np.uint64), 2**64 - 2), (5 << 96 | 7, 5 << 96 | 7)):
        value = emu.run(source, {"a": given})["0"]
        assert value.bits[0, 3] == whole
        assert [part[0, 3] for part in value.parts] == [whole >> shift & 0xFFFFFFFF for shift in (0, 32, 64, 96)]
