"""The generated pages are current, and the examples do what they say."""

import re
import runpy
from pathlib import Path

import pytest

import ir
import opt
import verify
from ir.liberties import LIBERTIES
from tests.pairs import result, verdict

ROOT = Path(__file__).parents[1]
PAGES = runpy.run_path(str(ROOT / "docs" / "generate.py"))["PAGES"]


@pytest.mark.parametrize("file", PAGES)
def test_a_generated_page_is_current(file):
    assert (ROOT / "docs" / file).read_text(encoding="utf-8") == PAGES[file](), "run python docs/generate.py"


@pytest.mark.parametrize(("folder", "verdict"), [("right", "proved"), ("wrong", "refuted")])
def test_the_example_pairs(folder, verdict):
    pairs = (ROOT / "examples" / folder).glob("*.aco")
    assert {result.verdict for pair in pairs for result in verify.check(ir.load(pair))} == {verdict}


def test_the_example_rule_is_proved():
    [rule] = opt.load_rules(ROOT / "examples" / "my_rules.py")
    assert verify.prove(rule).verdict == "proved"


def test_the_manual_lists_every_rule():
    page = (ROOT / "docs" / "rules.md").read_text(encoding="utf-8")
    assert [rule.name for rule in opt.RULES if f"`{rule.name}`" not in page] == []


@pytest.mark.parametrize("liberty", LIBERTIES)
def test_the_example_of_a_liberty_needs_it(liberty):
    page = (ROOT / "docs" / "equivalence.md").read_text(encoding="utf-8")
    before, after, withdrawal = re.search(rf"^\| `{liberty}` \|.*?\| `(.*?)` \| `(.*?)` \| (\S+)", page, re.M).groups()
    found = result(before, after)
    assert (found.verdict, found.liberties[-1]) == ("proved", liberty)
    if "=" in withdrawal:
        assert verdict(before, after, f".target gfx10.3; .mode {withdrawal.strip('`,')}") == "refuted"
    elif withdrawal != "nothing":
        assert verdict(f"{withdrawal.strip('`')}{before}", after) == "refuted"
