"""`wavecheck check` on GLSL and SPIR-V."""

import shutil
from pathlib import Path

import pytest

from tests.commands import process, records, wavecheck
from tests.radv import need_radv
from tests.shared import ROOT
from verify.radv.driver.glsl import read_file
from verify.radv.driver.process import Crash

EXAMPLES = ROOT / "examples"
GLOW = EXAMPLES / "shaders" / "glow.frag"


@pytest.fixture(autouse=True)
def _in_a_folder_with_shaders(tmp_path, monkeypatch):
    need_radv()
    monkeypatch.chdir(tmp_path)
    Path("shaders/built").mkdir(parents=True)
    shutil.copy(GLOW, "shaders")
    Path("shaders/built/glow.spv").write_bytes(read_file(GLOW)[0].code)


def test_a_folder_of_shaders_is_compiled_for_each_target_and_a_bad_one_does_not_end_the_run():
    Path("shaders/bad.comp").write_text("#version 460\nvoid main() {\n  oops;\n}\n")
    done = process("check shaders --target gfx1030,gfx8 -j2 --json")
    typo, *found = records(done.stdout)
    assert (done.returncode, typo["file"], typo["line"]) == (2, "shaders/bad.comp", 3)
    assert [(r["file"], r["name"], r["target"], r["verdict"]) for r in found] == [
        (file, name, chip, "proved")
        for file, name in (("shaders/built/glow.spv", "glow"), ("shaders/glow.frag", "glow.frag"))
        for chip in ("gfx1030", "polaris10")
    ]


def test_a_folder_with_a_pair_means_its_pairs():
    shutil.copy(EXAMPLES / "right" / "omod.aco", "shaders/built")
    result = wavecheck("check shaders --json --launcher env")
    assert [r["file"] for r in records(result.stdout)] == ["shaders/built/omod.aco"]
    assert result.exit_code == 0 and "the driver that was named is not run" in result.stderr


def test_a_shader_needs_a_target():
    result = wavecheck("check shaders/glow.frag")
    assert result.exit_code == 2 and "pass --target" in result.stderr


def test_the_settings_are_those_of_the_driver():
    result = wavecheck("check shaders/glow.frag --target navi21 --wave 32 --mode denorm32=keep --method test")
    assert "wave32 (read), denorm32=keep" in result.stdout and "(given), Mesa " in result.stdout


def test_a_refutation_gives_the_lines_of_the_captured_pair_and_is_stored():
    need_radv("22.3")
    shader = EXAMPLES / "findings" / "shifted_carry.comp"
    first, again = (records(wavecheck(f"check {shader} --target navi21 --json --store s.db").stdout)[0] for _ in "12")
    assert wavecheck(f"capture {shader} --target navi21").exit_code == 0
    [saved] = records(wavecheck("check captured --json").stdout)
    assert (first["verdict"], first["stored"], again["stored"]) == ("refuted", False, True)
    assert first["counterexample"] == again["counterexample"] == saved["counterexample"]


def test_a_crash_of_the_driver_leaves_its_shader_undecided(monkeypatch):
    monkeypatch.setattr("verify.radv.driver.pairs.capture", lambda *_: Crash("", "the driver died (Aborted)"))
    result = wavecheck("check shaders/glow.frag --target navi21")
    assert result.exit_code == 3 and "shaders/glow.frag: on navi21: the driver died (Aborted)" in result.stderr
