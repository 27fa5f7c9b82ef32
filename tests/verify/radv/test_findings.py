"""Every reproducer has the verdict that docs/findings.md states."""

import re
import shutil
import subprocess
from dataclasses import replace

import pytest

import ir
import verify
from ir.isa.target import parse_target
from tests.effort import amount
from tests.radv import build_of, need_radv, read_once
from tests.shared import ROOT
from verify.radv.driver.capture import Compiler, capture
from verify.radv.driver.spirv import read_shaders
from verify.radv.hunt.causes import unencodable

FOLDER = ROOT / "examples" / "findings"
PAGE = (ROOT / "docs" / "findings.md").read_text(encoding="utf-8")
ROWS = {
    name: cells.split(" | ")[:4] for name, cells in re.findall(r"^\| \[`(\w+)`\]\S+ \| (.*) \|$", PAGE, re.MULTILINE)
}
"""Whether it is live, and its chips in each of `VERSIONS`."""
VERSIONS = {"26.2": "sid", "25.0": "trixie", "22.3": None}
CHIPS = ("polaris10", "vega10", "navi21", "navi31", "navi48")
WAITS = {
    "loop_barrier": CHIPS,
    "break_load": ("navi31", "navi48"),
    "loop_sgpr": ("navi48",),
    "loop_forwarding": ("navi31",),
}
"""The findings in machine code, with their chips in 26.2."""
SELECTIONS = {"denormal_log2": CHIPS, "uniform_sign": ("navi48",)}
"""The same for those in instruction selection."""
RULES = {"unorm_word": r"= extract_u8 ", "precise_fract": r"= ffloor"}
"""What a wrong rule of NIR leaves in a shader that has no such operation, for every chip."""
TESTS_ONLY = verify.Settings(method="test", waves=512)


def captured(shader, chip, suite=None):
    [pair] = capture(shader, Compiler(parse_target(chip), build=build_of(suite)))
    return pair.source(chip)


def verdict(source, settings=TESTS_ONLY):
    [result] = verify.check(source, settings)
    return result.verdict


def shader_of(name):
    for path in FOLDER.glob(f"{name}.[cf]*"):
        return read_once(path)[0]
    if not shutil.which("spirv-as"):
        pytest.skip("spirv-as is missing: install the package spirv-tools")
    command = ["spirv-as", "--target-env", "vulkan1.2", FOLDER / f"{name}.spvasm", "-o", "-"]
    return read_shaders(subprocess.run(command, check=True, capture_output=True).stdout)[0]


def test_the_page_names_every_file():
    assert {path.stem for path in FOLDER.glob("*.aco")} == set(ROWS)
    shaders = {path.stem for path in FOLDER.iterdir() if path.suffix != ".aco"}
    assert shaders == {
        "half_clamp",
        "spill_crash",
        *SELECTIONS,
        *WAITS,
        *RULES,
        *(name for name, cells in ROWS.items() if "no shader" not in cells),
    }


def test_a_finding_is_called_live_if_the_newest_mesa_has_it():
    assert all((state == "Live") == (newest not in ("none", "no shader")) for state, newest, *_ in ROWS.values())


@pytest.mark.parametrize("name", ROWS)
def test_a_pair_is_refuted(name):
    assert verdict(ir.load(FOLDER / f"{name}.aco"), verify.Settings()) == "refuted"


@pytest.mark.parametrize(
    ("name", "version", "stated"),
    [
        pytest.param(name, version, stated, id=f"{name}-{version}")
        for name, (_, *cells) in ROWS.items()
        for version, stated in zip(VERSIONS, cells, strict=True)
        if stated not in ("no shader", "cannot compile it")
    ],
)
def test_a_shader_fails_on_the_chips_named_and_no_others(name, version, stated):
    suite = VERSIONS[version]
    need_radv(version, suite)
    shader, chips = shader_of(name), CHIPS if suite else CHIPS[:-1]
    wrong = {"all": list(chips), "none": []}.get(stated, stated.split(", "))
    if version != "26.2":
        # For an old Mesa, the short form tries one chip that fails and one that does not.
        chips = amount([*wrong[-1:], *[chip for chip in chips if chip not in wrong][-1:]], chips)
        wrong = amount(wrong[-1:], wrong)
    verdicts = {c: verdict(captured(shader, c, suite), verify.Settings() if c in wrong else TESTS_ONLY) for c in chips}
    assert [chip for chip in chips if verdicts[chip] == "refuted"] == wrong
    assert set(verdicts.values()) <= {"refuted", "tested", "proved"}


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


@pytest.mark.parametrize("name", WAITS)
def test_a_wait_is_missing_on_the_chips_named(name):
    need_radv("26.2", "sid")
    for chip in amount(WAITS[name][-1:], CHIPS):
        [pair] = capture(shader_of(name), Compiler(parse_target(chip), build=build_of("sid")), ["asm"])
        [result] = verify.check(pair.source(chip), TESTS_ONLY)
        causes = [x.detail for x in result.obligations if x.verdict == "refuted"]
        assert ["needs a wait" in cause for cause in causes] == [True] * (chip in WAITS[name])


@pytest.mark.parametrize("name", SELECTIONS)
def test_a_selection_is_wrong_on_the_chips_named(name):
    need_radv("26.2", "sid")
    for chip in amount(("navi48",), CHIPS):
        [pair] = capture(shader_of(name), Compiler(parse_target(chip), build=build_of("sid")), ["isel"])
        assert verdict(pair.source(chip)) == ("refuted" if chip in SELECTIONS[name] else "tested")


@pytest.mark.parametrize("name", RULES)
def test_a_wrong_rule_of_nir_is_reached(name):
    need_radv("26.2", "sid")
    for chip in CHIPS:
        [pair] = capture(shader_of(name), Compiler(parse_target(chip), build=build_of("sid")), ["isel"])
        assert re.search(RULES[name], pair.printed)


def test_a_shader_under_pressure_crashes_the_driver():
    need_radv("26.2", "sid")
    crash = capture(shader_of("spill_crash"), Compiler(parse_target("vega10"), build=build_of("sid")))
    assert "Floating point exception" in crash.cause


def test_the_page_opens_with_all_that_is_live():
    listed = re.findall(r"^\| `(\w+)\.\w+` \|", PAGE, re.MULTILINE)
    assert set(listed) == {*SELECTIONS, *WAITS, *RULES, *(name for name, cells in ROWS.items() if cells[0] == "Live")}


def test_the_dismissed_lead_needs_a_feature_that_the_chip_lacks():
    need_radv("22.3")
    assert "does not exist on polaris10" in unencodable(captured(*read_once(FOLDER / "half_clamp.comp"), "polaris10"))
    assert "shaderFloat16" not in Compiler(parse_target("polaris10")).driver.device.features
