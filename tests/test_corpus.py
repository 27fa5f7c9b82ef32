"""Pairs with known verdicts: rewrites from Mesa's history, reported bugs, and Mesa's own optimizer tests."""

import re

import pytest

from ir import load, parse
from ir.printer import format_program
from ir.program import Program
from tests.commands import records, wavecheck
from tests.shared import expectations, read_table, shared
from verify.results import Verdict, worst

STATUSES = {"proved": 0, "refuted": 1, "unsupported": 3}


def assert_verdict(row: dict[str, str], expected: str) -> None:
    done = wavecheck(f"check --json {row['args'] if row['args'] != '-' else ''}", row["path"])
    verdict = worst(Verdict(record["verdict"]) for record in records(done.stdout))
    assert (verdict, done.exit_code) == (expected, STATUSES[expected]), done.output


@pytest.mark.parametrize(("folder", "count"), [("commits", 70), ("bugs", 106), ("aco-tests", 200)])
def test_every_pair_has_an_expectation(folder: str, count: int) -> None:
    path = shared(f"corpus/{folder}")
    listed = {path / row["file"] for row in read_table(path / "expected.tsv")}
    assert listed == set(path.rglob("*.aco"))
    assert len(listed) >= count


@pytest.mark.parametrize("row", [*expectations("commits"), *expectations("bugs"), *expectations("aco-tests", "pre-ra")])
def test_verdict(row: dict[str, str]) -> None:
    assert_verdict(row, row["expected"])


@pytest.mark.parametrize("row", expectations("aco-tests", "post-ra"))
def test_verdict_after_register_allocation(row: dict[str, str]) -> None:
    assert_verdict(row, row["expected"])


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
