"""Pairs with known verdicts: rewrites from Mesa's history, reported bugs, and Mesa's own optimizer tests."""

import re

import pytest

from ir import load, parse
from ir.aco.printer import format_program
from ir.aco.program import Program
from tests.commands import records, wavecheck
from tests.shared import expectations, read_table, shared
from verify.results import Verdict, worst

STATUSES = {"proved": 0, "refuted": 1, "unsupported": 3}


def assert_verdict(row: dict[str, str], expected: str) -> None:
    done = wavecheck(f"check --json {row['args'] if row['args'] != '-' else ''}", row["path"])
    verdict = worst(Verdict(record["verdict"]) for record in records(done.stdout))
    assert (verdict, done.exit_code) == (expected, STATUSES[expected]), done.output


@pytest.mark.parametrize("folder", ["commits", "bugs", "aco-tests"])
def test_every_pair_has_an_expectation(folder: str) -> None:
    path = shared(f"corpus/{folder}")
    listed = {path / row["file"] for row in read_table(path / "expected.tsv")}
    assert listed == set(path.rglob("*.aco")) != set()


@pytest.mark.parametrize("row", [*expectations("commits"), *expectations("bugs"), *expectations("aco-tests")])
def test_verdict(row: dict[str, str]) -> None:
    assert_verdict(row, row["expected"])


@pytest.mark.parametrize(
    "row",
    [
        *expectations("shaders/pairs", ("ballot_compact.gfx9", "loop_mandelbrot.gfx11", "const_table_scratch.gfx8")),
        *expectations("shaders/pairs-post-ra")[:2],
        *expectations("shaders/logs", ("mesa-22.3/ballot_compact.navi21", "mesa-24.3/spill_uniforms.navi21")),
        *expectations("miscompiled/pairs", ("mad_clamp.sat_accumulate.gfx9", "fma_precise.precise_twosum.gfx11")),
        *expectations("miscompiled/logs", ("vinterp_quad_perm", "sub_swap.quad_filter.navi31")),
    ],
)
def test_a_sample_of_whole_shaders(row: dict[str, str]) -> None:
    assert_verdict(row, row["expected"])


@pytest.mark.parametrize(
    ("name", "opcode"),
    [("mesa-24.3/quad_downsample.navi21.txt", "v_subrev_u32"), ("mesa-22.3/sat_accumulate.navi21.txt", "v_mad_u")],
)
def test_released_mesa_is_refuted_where_the_findings_say(name: str, opcode: str) -> None:
    """The corpus expects these to be proved."""
    path = shared(f"corpus/shaders/logs/{name}")
    (record,) = records(wavecheck("check --json --target navi21 --mode denorm32=flush", str(path)).stdout)
    assert opcode in path.read_text().splitlines()[record["counterexample"]["after_line"] - 1]


def renumbered(program: Program) -> list[str]:
    """Its lines, with the temporaries numbered in the order in which they appear."""
    numbers: dict[str, str] = {}
    text = format_program(program)
    return re.sub(r"%\w+", lambda name: numbers.setdefault(name[0], f"%{len(numbers) + 1}"), text).splitlines()


def test_opt_gives_what_aco_gives_for_vinterp_output_modifiers() -> None:
    path = shared("corpus/aco-tests/pre-ra/optimize.vinterp_inreg_output_modifiers.gfx11.aco")
    done = wavecheck("opt", str(path))
    theirs = load(path)
    assert done.exit_code == 0
    assert renumbered(parse(done.stdout).before) == renumbered(theirs.after) != renumbered(theirs.before)
