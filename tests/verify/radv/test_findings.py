"""Every reproducer has the verdict that docs/findings.md states."""

import re
from dataclasses import replace

import pytest

import ir
import verify
from ir.isa.target import parse_target
from tests.radv import need_radv
from tests.shared import ROOT
from verify.radv.driver.capture import Compiler, capture
from verify.radv.driver.glsl import read_file
from verify.radv.hunt.causes import unencodable

FOLDER = ROOT / "examples" / "findings"
PAGE = (ROOT / "docs" / "findings.md").read_text(encoding="utf-8")
ROWS = re.findall(r"^\| \[`(\w+)`\]\S+ \| (\w+) \|([^|]*)\|", PAGE, re.MULTILINE)
CHIPS = ("polaris10", "vega10", "navi21", "navi31")
TESTS_ONLY = verify.Settings(method="test", waves=512)


def captured(shader, chip):
    [pair] = capture(shader, Compiler(parse_target(chip)))
    return pair.source(chip)


def verdict(source, settings=TESTS_ONLY):
    [result] = verify.check(source, settings)
    return result.verdict


def test_the_page_names_every_file():
    assert {path.stem for path in FOLDER.glob("*.aco")} == {name for name, _, _ in ROWS}
    assert {path.stem for path in FOLDER.glob("*.comp")} == {
        "half_clamp",
        *(n for n, _, chips in ROWS if chips.strip()),
    }


@pytest.mark.parametrize(("name", "stated"), [row[:2] for row in ROWS])
def test_a_pair(name, stated):
    assert verdict(ir.load(FOLDER / f"{name}.aco"), verify.Settings()) == stated


@pytest.mark.parametrize(("name", "chips"), [(name, chips) for name, _, chips in ROWS if chips.strip()])
def test_a_shader_fails_on_the_chips_named_and_no_others(name, chips):
    need_radv("22.3")
    [shader] = read_file(FOLDER / f"{name}.comp")
    wrong = chips.replace(",", " ").split()
    verdicts = {c: verdict(captured(shader, c), verify.Settings() if c in wrong else TESTS_ONLY) for c in CHIPS}
    assert [chip for chip in CHIPS if verdicts[chip] == "refuted"] == wrong


@pytest.mark.parametrize(
    ("name", "overrides", "stated"),
    [
        ("precise_doubling", {"mode": {"preserve_signed_zero_inf_nan32": "0"}}, {"proved"}),
        ("precise_mixlo", {"assume": {"mixlo_rounding": "twice"}}, {"proved", "tested"}),
        ("dpp_shift", {"targets": ["navi31"]}, {"proved"}),
        ("dpp_shift", {"targets": ["navi31"], "assume": {"dpp_rev_shift": "b"}}, {"refuted"}),
    ],
)
def test_what_a_finding_rests_on(name, overrides, stated):
    source = ir.load(FOLDER / f"{name}.aco", ir.Overrides(**overrides))
    assert verdict(source, replace(verify.Settings(), timeout=2)) in stated


def test_the_dismissed_lead_needs_a_feature_that_the_chip_lacks():
    need_radv("22.3")
    assert "does not exist on polaris10" in unencodable(captured(*read_file(FOLDER / "half_clamp.comp"), "polaris10"))
    assert "shaderFloat16" not in Compiler(parse_target("polaris10")).driver.device.features
