"""The tutorial's commands print what it shows."""

import re

import pytest

from tests.commands import wavecheck
from tests.shared import ROOT

PAGE = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
STEPS = re.findall(r"```sh\nwavecheck (.*)\n```\n\n(?:```text\n([^`]*)```)?", PAGE)


def stable(output):
    """Without timings, counts of cases, and the values of the counterexample, of which there are many."""
    lines = re.sub(r"  [\d,]+ cases? as .*", "", output).splitlines()
    return [line for line in lines if "0x" not in line]


def test_every_command_is_found():
    assert len(STEPS) == PAGE.count("```sh") - 1 == 5


@pytest.mark.parametrize(("command", "shown"), STEPS, ids=[command.split()[0] for command, _ in STEPS])
def test_a_step(command, shown, monkeypatch):
    monkeypatch.chdir(ROOT)
    result = wavecheck(command)
    assert result.exit_code == shown.startswith("refuted")
    if shown:
        assert stable(result.stdout) == stable(shown)


def test_the_last_step_turns_a_failure_into_a_test(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved, exported = map(wavecheck, re.search(r"wavecheck (prove --save.*)\nwavecheck (export .*)", PAGE).groups())
    assert (saved.exit_code, exported.exit_code) == (1, 0)
    assert exported.stdout.startswith("BEGIN_TEST(optimize.and_not)")
    assert " *    v1: %res0 = v_bfi_b32 %b, 0, %a\n" in exported.stdout
    assert "//! v1: %res0 = v_bfi_b32 %a, 0, %b\n" in exported.stdout


def test_the_guard_is_the_one_suggested_and_the_file_is_the_one_shown():
    assert f"wavecheck {STEPS[1][0]}" in STEPS[0][1]
    assert PAGE.split("```python\n")[1].split("```")[0] in (ROOT / "examples" / "select_rule.py").read_text()
