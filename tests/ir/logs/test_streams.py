"""A program's lines are told from the driver's."""

import pytest

from ir.logs.streams import Sorter
from tests import logs
from tests.shared import ROOT

REAL = [ROOT / "examples" / "driver.log", *sorted((ROOT / "tests" / "verify" / "logs").glob("*.log"))]
# A log that wavecheck has saved has lost its indentation, and is no longer what a driver prints.
REAL = [log for log in REAL if "\n\t" in log.read_text()]
OWN = "loading: 50%\n\n\tat frame 3\n}\nerror: no such file\n"


def foreign(text):
    sorter = Sorter()
    return "".join(line[: sorter.foreign(line)] for line in text.splitlines(keepends=True))


@pytest.mark.parametrize("log", REAL, ids=lambda path: path.name)
def test_all_that_is_left_of_a_log_is_what_the_program_said(log):
    text = log.read_text().rstrip("\n") + "\n\n"
    assert foreign(f"{OWN}{text}{OWN}Test 7.. {text}Pass") == f"{OWN}{OWN}Test 7.. Pass"


@pytest.mark.parametrize("above", ["stage: 5", "    con 32", "\ts_endpgm"])
def test_another_threads_complaint_inside_a_dump(above):
    assert foreign((logs.nir() + logs.shader()).replace(above, f"error: lost\n{above}", 1)) == "error: lost\n"
