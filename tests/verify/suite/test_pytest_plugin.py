"""The pytest plugin, in a repository of the user's."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.shared import ROOT

EXAMPLES = ROOT / "examples"
TRAP = "open('ran', 'w')\n"
WRONG_RULE = """
from opt import rewrite, rule

@rule
def and_is_or():
    yield rewrite("%r = v_and_b32 %a, %b => %r = v_or_b32 %a, %b")
"""


def run_pytest(folder, *arguments):
    path = os.pathsep.join(map(str, (ROOT, ROOT / "verify" / "plugin")))
    environment = os.environ | {"PYTHONPATH": path, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-p", "pytest_wavecheck", "-v", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False).stdout


def test_pairs_and_listed_rule_files_become_tests(tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\nwavecheck_rules = rules/*.py\nwavecheck_refuted = *.bad.aco\n")
    (tmp_path / "rules").mkdir()
    shutil.copy(EXAMPLES / "my_rules.py", tmp_path / "rules" / "right.py")
    (tmp_path / "rules" / "wrong.py").write_text(WRONG_RULE)
    (tmp_path / "rules" / "broken.py").write_text("\n1 / 0\n")
    (tmp_path / "my_rules.py").write_text(TRAP)
    for name in ("right.aco", "right.bad.aco"):
        shutil.copy(EXAMPLES / "right" / "dpp.aco", tmp_path / name)
    for name in ("wrong.aco", "wrong.bad.aco"):
        shutil.copy(EXAMPLES / "drop_flush.aco", tmp_path / name)
    (tmp_path / "typo.aco").write_text(".target gfx9\n.before\n%r = v_andd_b32 %a, %b\n.after\n")
    output = run_pytest(tmp_path)
    outcomes = {line.partition("::")[0]: line.split()[1] for line in output.splitlines() if line.endswith("%]")}
    assert {name for name, outcome in outcomes.items() if outcome == "PASSED"} == {
        "right.aco",
        "wrong.bad.aco",
        "rules/right.py",
    }
    assert "5 failed" in output
    for expected in ("they part here", "typo.aco:3: unknown opcode", "broken.py:2: ZeroDivisionError", "not refuted"):
        assert expected in output
    assert "Traceback" not in output
    assert not (tmp_path / "ran").exists()


def test_an_unrelated_project_is_left_alone(tmp_path):
    (tmp_path / "verify.py").write_text("MINE = True\n")
    (tmp_path / "rules.py").write_text(TRAP)
    (tmp_path / "swatches.aco").write_bytes(b"\0\1\0\2\xff\xfe")
    shutil.copy(EXAMPLES / "saturate.aco", tmp_path)
    (tmp_path / "test_mine.py").write_text(
        "import sys, verify\ndef test():\n assert verify.MINE and not {'ir', 'opt', 'numpy'} & sys.modules.keys()\n"
    )
    assert " 1 passed in " in run_pytest(tmp_path).replace("=", " ").splitlines()[-1]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("pair", ["a_first.aco", "z_last.aco"])
def test_a_project_keeps_its_own_packages_with_the_names_of_ours(tmp_path, pair):
    (tmp_path / "pytest.ini").write_text("[pytest]\nwavecheck_rules = rules.py\n")
    (tmp_path / "tests").mkdir()
    for name in ("ir", "emu", "opt", "verify"):
        (tmp_path / "tests" / name).mkdir()
        (tmp_path / "tests" / name / "__init__.py").write_text("MINE = True\n")
    (tmp_path / "tests" / "test_mine.py").write_text(
        "import ir, emu, opt, verify\ndef test():\n assert ir.MINE and emu.MINE and opt.MINE and verify.MINE\n"
    )
    (tmp_path / "tests" / "helper.py").write_text("import os\nos.write(1, b'noise\\n')\nOPCODE = 'v_and_b32'\n")
    rule = WRONG_RULE.replace('rewrite("', 'rewrite(f"').replace("v_or_b32 %a, %b", "{helper.OPCODE} %b, %a")
    (tmp_path / "rules.py").write_text(f"import helper\n{rule}")
    shutil.copy(EXAMPLES / "right" / "dpp.aco", tmp_path / "tests" / pair)
    output = run_pytest(tmp_path, *sorted([f"tests/{pair}", "tests/test_mine.py"]), "rules.py")
    assert " passed in " in output and not any(word in output for word in ("failed", "error")), output
    assert all(f"{name}::" in output for name in (pair, "test_mine.py", "rules.py"))


def test_a_check_that_dies_fails_one_test(tmp_path):
    (tmp_path / "a_rules.py").write_text("import os\nos._exit(7)\n")
    shutil.copy(EXAMPLES / "right" / "dpp.aco", tmp_path)
    output = run_pytest(tmp_path, "-o", "wavecheck_rules=a_rules.py")
    assert "1 failed, " in output and " passed in " in output and "died (exit status 7)" in output
