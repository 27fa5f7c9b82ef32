"""`verify.capture`, `verify.hunt` and `ir.lint`."""

import json

import pytest

import ir
import verify
from tests.docs.manual import documented
from tests.radv import launcher, need_radv
from tests.shared import ROOT
from verify.radv.driver.process import Crash

GLOW = ROOT / "examples" / "shaders" / "glow.frag"


def test_the_manuals_example(monkeypatch):
    need_radv()
    monkeypatch.chdir(ROOT)
    exec(documented("verify.capture(")[0], names := {})
    assert names["hunted"].shaders == 1


def test_a_pair_for_each_target_and_bad_input(tmp_path):
    need_radv()
    pairs = verify.capture(GLOW, ir.Overrides(["navi21", "vega10"]))
    assert [target.name for pair in pairs for target in pair.targets] == ["navi21", "vega10"]
    (tmp_path / "bad.comp").write_text("#version 460\nvoid main() { oops; }\n")
    with pytest.raises(ir.InputError, match=r"bad\.comp:2: "):
        verify.capture(tmp_path / "bad.comp", ir.Overrides(["navi21"]))
    with pytest.raises(ir.InputError, match="there is no libvulkan_radeon"):
        verify.capture(GLOW, ir.Overrides(["navi21"]), mesa=tmp_path)
    with pytest.raises(ir.InputError, match="a limit"):
        verify.hunt(["navi21"])


def test_a_crash_is_raised_or_found_and_nothing_is_written(monkeypatch, tmp_path, capsys):
    need_radv()
    monkeypatch.chdir(tmp_path)
    for module in ("driver.pairs", "hunt.trial"):
        monkeypatch.setattr(f"verify.radv.{module}.capture", lambda *_: Crash("", "the driver died (Aborted)"))
    with pytest.raises(verify.CrashError, match="on navi21: the driver died"):
        verify.capture(GLOW, ir.Overrides(["navi21"]))
    hunted = verify.hunt(["navi21"], shaders=2, shrink=False)
    [finding] = hunted.findings
    assert (finding.outcome, finding.shaders, finding.targets) == ("crash", 2, ("navi21",))
    assert finding.glsl.startswith("#version") and json.loads(json.dumps(hunted.to_json()))["outcomes"] == {"crash": 2}
    assert not list(tmp_path.iterdir()) and not any(capsys.readouterr())


def test_lint_names_the_line_and_the_target():
    [problem] = ir.lint(ir.parse(".target gfx9 gfx10\n%r = v_fma_f32 %a, 0x1234, %b\n"))
    assert (problem.line, problem.target) == (2, "gfx9") and "literal" in problem.message


def test_an_export_of_a_primitive_that_the_driver_does_not_name():
    need_radv("25.0", "trixie")
    given = ir.Overrides(["navi31"], span="asm")
    [pair] = verify.capture(ROOT / "examples" / "stages" / "skin.vert", given, launcher=launcher("trixie"))
    assert verify.check(pair, verify.Settings(method="test", waves=16))[0].verdict == "tested"
