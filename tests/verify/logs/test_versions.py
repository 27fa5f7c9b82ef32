"""Logs of the shaders in this folder, as four versions of RADV printed them for navi21."""

import json
import re
from pathlib import Path

import pytest

from tests.commands import wavecheck
from tests.pairs import verdict

FOLDER = Path(__file__).parent


def checked(path, flags=""):
    (line,) = wavecheck(f"check {path} --target navi21 --json {flags}").stdout.splitlines()
    return json.loads(line)


def changed(tmp_path, name, pattern, new, count=0):
    """With a count, only so many are changed, and those after register allocation."""
    text = (FOLDER / name).read_text()
    start = text.index("After RA:") if count else 0
    rest, made = re.subn(pattern, new, text[start:], count=count)
    assert made
    (path := tmp_path / name).write_text(text[:start] + rest)
    return path


@pytest.mark.parametrize("version", ["24.3", "25.0", "26.2"])
def test_the_version_and_the_float_mode_are_read(version):
    found = checked(FOLDER / f"denormals.{version}.log")
    assert (found["verdict"], found["mesa"]) == ("proved", version)
    assert "denorm32=keep" in found["mode"]
    assert [found["log"][what] for what in ("mesa", "mode", "wave")] == ["read"] * 3
    assert "launch=full" in found["assumes"]


def test_the_oldest_version_prints_no_float_mode():
    found = checked(FOLDER / "denormals.22.3.log", "--mode denorm32=keep")
    assert (found["verdict"], found["mesa"], found["log"]["mode"]) == ("proved", "22.3", "given")
    assert checked(FOLDER / "denormals.22.3.log")["log"]["mode"] == "defaulted"


def test_the_bits_of_the_mode_mean_something_else_in_another_version():
    found = checked(FOLDER / "denormals.26.2.log", "--mesa-version 24.3")
    assert found["log"]["mesa"] == "given"
    assert "denorm32=flush" in found["mode"]


def test_a_mode_that_fits_no_version_is_an_error(tmp_path):
    path = changed(tmp_path, "denormals.26.2.log", r"(?<=execution_mode: )0x\w+", "0x00400000")
    assert "has no meaning in Mesa 26.2" in checked(path)["error"]
    assert checked(path, "--mode denorm32=keep")["verdict"] == "proved"


def test_the_mode_of_a_version_that_was_never_seen_is_not_called_read():
    found = checked(FOLDER / "denormals.26.2.log", "--mesa-version 27.1")
    assert found["log"]["mode"] == "defaulted"
    assert any("27.1" in warning for warning in found["warnings"])


def test_a_shader_keeps_the_wave_size_that_it_shows():
    found = checked(FOLDER / "march.26.2.log", "--wave 32")
    assert (found["verdict"], found["wave"], found["log"]["wave"]) == ("proved", 64, "read")


@pytest.mark.parametrize("version", ["25.0", "26.2"])
def test_exec_masks_are_proved(version, tmp_path):
    found = checked(FOLDER / f"march.{version}.log")
    assert (found["verdict"], found["unchecked"]) == ("proved", [])
    assert "exec mask insertion" in found["log"]["spans"]
    # The wrong lanes are discarded.
    path = changed(tmp_path, f"march.{version}.log", r"s_andn2_b64(?=.*\s+p_exit_early)", "s_and_b64", count=1)
    assert checked(path, "--method prove --no-cross-check")["verdict"] == "refuted"
    # The sample has no helper lanes.
    path = changed(tmp_path, f"march.{version}.log", "s_wqm_b64", "s_and_b64 -1,", count=1)
    assert checked(path)["verdict"] == "refuted"


def test_the_time_limit_ends_a_proof_and_is_never_one():
    found = checked(FOLDER / "march.26.2.log", "--time-limit 0.001")
    assert found["verdict"] != "proved"


def test_a_sample_reads_its_coordinates_in_the_lanes_of_its_mask_though_exec_lacks_them():
    start = (
        "s8: %t, s4: %s, v1: %x = p_startpgm; s2: %e = p_parallelcopy %0:exec; s2: %0:exec, s1: %c:scc = s_wqm_b64 %e"
    )
    sample = "v1: %r = image_sample %t, %s, v1: undef, %u, %e, %w 1d disable_wqm"
    text = f"{start}; %u = v_not_b32 %x; s2: %w = p_parallelcopy %0:exec; {sample}; s2: %0:exec = p_parallelcopy %e"
    text += "; exp %r, %r, %r, %r mrt0"
    assert verdict(text, {}) == "proved"
    assert verdict(text, {"s_wqm_b64 %e": "s_wqm_b64 2"}, method="prove", cross_check=False) == "refuted"
