"""Results that were computed elsewhere, through `wavecheck run --batch`."""

import gzip
import json
import re
from collections import Counter
from pathlib import Path

import pytest

from ir import Overrides, parse
from ir.aco.usage import value_types
from ir.isa.types import FORMATS
from tests.commands import records, wavecheck
from tests.effort import amount
from tests.shared import shared

ROUNDINGS = ("ne", "pi", "ni", "tz")
# TestFloat's name: the opcode, the class of its operands, the width of its result, and the cases for each rounding.
TESTFLOAT = {
    "f16_add": ("v_add_f16", "v2b", 16, 12_000),
    "f16_mul": ("v_mul_f16", "v2b", 16, 12_000),
    "f16_mulAdd": ("v_fma_f16", "v2b", 16, 12_000),
    "f32_add": ("v_add_f32", "v1", 32, 12_000),
    "f32_mul": ("v_mul_f32", "v1", 32, 12_000),
    "f32_mulAdd": ("v_fma_f32", "v1", 32, 12_000),
    "f64_add": ("v_add_f64_e64", "v2", 64, 12_000),
    "f64_mul": ("v_mul_f64_e64", "v2", 64, 12_000),
    "f64_mulAdd": ("v_fma_f64", "v2", 64, 12_000),
    "f32_to_f16": ("v_cvt_f16_f32", "v1", 16, 8_800),
    "f16_to_f32": ("v_cvt_f32_f16", "v2b", 32, 2_448),
    "f64_to_f32": ("v_cvt_f32_f64", "v2", 32, 12_000),
    "f32_to_f64": ("v_cvt_f64_f32", "v1", 64, 8_800),
    "i32_to_f32": ("v_cvt_f32_i32", "v1", 32, 12_000),
    "ui32_to_f32": ("v_cvt_f32_u32", "v1", 32, 12_000),
}
INEXACT_OPCODES = re.compile(r"v_(rcp|rsq|sqrt|log|exp|sin|cos)_|v_dot2\w*_b?f(16|32)")


def run_batch(file: Path) -> list[dict]:
    done = wavecheck("run --batch", str(file))
    results = records(done.stdout)
    assert [result for result in results if "error" in result] == []
    assert (done.exit_code, done.stderr) == (0, "")
    return results


def is_nan(pattern: int, bits: int) -> bool:
    return pattern & FORMATS[bits].sign - 1 > FORMATS[bits].infinity


def test_every_testfloat_file_is_covered() -> None:
    files = {path.name for path in shared("vectors/ieee").iterdir()}
    assert files == {f"{operation}.{rounding}.txt.gz" for operation in TESTFLOAT for rounding in ROUNDINGS}


@pytest.mark.parametrize("operation", TESTFLOAT)
def test_testfloat(operation: str, tmp_path: Path) -> None:
    opcode, operand_class, bits, count = TESTFLOAT[operation]
    result_class = {16: "v2b", 32: "v1", 64: "v2"}[bits]
    cases, expected, stride = [], [], amount(3, 1)
    for rounding in ROUNDINGS:
        with gzip.open(shared(f"vectors/ieee/{operation}.{rounding}.txt.gz"), "rt") as file:
            rows = [line.split() for line in file]
        assert len(rows) == count
        rows = rows[::stride]
        names = "abc"[: len(rows[0]) - 1]
        program = (
            f"{', '.join(f'{operand_class}: %{name}' for name in names)} = p_startpgm\n"
            f"{result_class}: %r = {opcode} {', '.join(f'%{name}' for name in names)}\n"
            "p_unit_test 0, %r"
        )
        mode = {"denorm32": "keep", "denorm16_64": "keep", "round32": rounding, "round16_64": rounding}
        for start in range(0, len(rows), 64):
            wave = rows[start : start + 64]
            inputs = {name: [f"0x{row[i]}" for row in wave] for i, name in enumerate(names)}
            case = {"target": "gfx11", "wave": 64, "mode": mode, "program": program, "inputs": inputs}
            cases.append(json.dumps(case | {"exec": hex((1 << len(wave)) - 1)}))
        expected += [(rounding, *row) for row in rows]
    (batch := tmp_path / "cases.jsonl").write_text("\n".join(cases))
    found = [int(lane, 16) for result in run_batch(batch) for lane in result["outputs"]["0"]]
    assert len(found) == len(expected) == 4 * len(range(0, count, stride))
    wrong = [
        (*row, hex(got))
        for row, got in zip(expected, found, strict=True)
        if got != int(row[-1], 16) and not (is_nan(got, bits) and is_nan(int(row[-1], 16), bits))
    ]
    assert wrong[:10] == []


def agrees(got: int, wanted: int, how: str, bits: int, count: int) -> bool:
    """`nan` admits any NaN for a NaN, and `approx` also the next float either way."""
    if got == wanted or how == "bits":
        return got == wanted
    if got >> bits * count != wanted >> bits * count:
        return False
    halves = [[value >> bits * i & (1 << bits) - 1 for value in (got, wanted)] for i in range(count)]
    return all(
        is_nan(a, bits) and is_nan(b, bits) if is_nan(a, bits) or is_nan(b, bits) else abs(a - b) <= (how == "approx")
        for a, b in halves
    )


def strictest_comparison(case: dict) -> str:
    """Most `approx` cases are exact operations, which their test merely happened to check with a tolerance."""
    is_exact = case["recomputed"] == "same" and not INEXACT_OPCODES.search(case["program"])
    return "bits" if case["compare"] == "approx" and is_exact else case["compare"]


def test_rdna3() -> None:
    file = shared("vectors/rdna3.jsonl")
    cases, results = records(file.read_text()), run_batch(file)
    assert Counter(case["compare"] for case in cases) == {"bits": 490, "nan": 20, "approx": 187}
    assert [result["id"] for result in results] == [case["id"] for case in cases]
    wrong = []
    for case, result in zip(cases, results, strict=True):
        assert result["outputs"].keys() == case["outputs"].keys()
        how, exec_mask = strictest_comparison(case), int(case["exec"], 16)
        program = parse(case["program"], Overrides([case["target"]], case["wave"])).before
        tests = {str(i.operands[0].source): i.operands[1] for i in program.instructions() if i.opcode == "p_unit_test"}
        for name, wanted in case["outputs"].items():
            got, type_ = result["outputs"][name], value_types(program).get(tests[name].name or "")
            if isinstance(wanted, list):
                lanes = [(got[lane], value) for lane, value in enumerate(wanted) if exec_mask >> lane & 1]
            else:
                lanes = [(got, wanted)]
            assert lanes
            layout = (how, type_.bits, type_.count) if type_ and type_.is_float else ("bits", 0, 0)
            wrong += [(case["id"], how, a, b) for a, b in lanes if not agrees(int(a, 16), int(b, 16), *layout)]
    assert wrong == []
