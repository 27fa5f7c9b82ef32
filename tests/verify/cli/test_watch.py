"""`wavecheck watch`, on a program that uses the real driver and on ones that only print as it does."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests import logs
from tests.commands import COMMAND, records, wavecheck
from tests.docs.manual import documented
from tests.radv import launcher, need_radv, unpacked
from tests.shared import ROOT
from verify.radv.driver.glsl import read_file

PROGRAM = shlex.join([sys.executable, "-m", "tests.verify.radv.program"])
SAID = b"warning: \xff is no text\n\n  indented\ncompiling... done"


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    need_radv()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))


def modules(*names):
    for name in names:
        Path(f"{name}.spv").write_bytes(read_file(ROOT / "examples" / "findings" / f"{name}.comp")[0].code)
    return " ".join(f"{name}.spv" for name in names)


def watch(capfdbinary, arguments):
    """The status, our records, and what the program printed."""
    done = wavecheck(f"watch -j1 --json {arguments}")
    return done.exit_code, records(done.stdout), capfdbinary.readouterr().err


def test_the_programs_output_and_status_are_kept_and_a_repeat_is_checked_once(capfdbinary):
    shader = modules("half_clamp")
    status, (*results, end), said = watch(capfdbinary, f"--target navi21 -- {PROGRAM} 1 7 {shader} {shader}")
    assert [(r["file"], r["target"], r["span"], r["verdict"]) for r in results] == [
        (Path(sys.executable).name, "navi21", "ir", "proved")
    ]
    assert (status, end["status"], end["pairs"], end["repeats"]) == (4, 7, 1, 1)
    assert b"NAVI21" in said and said.endswith(SAID)


def test_the_manuals_command_follows_threads_and_compares_builds(capfdbinary):
    need_radv("26.2", "sid")
    need_radv("25.0", "trixie")
    Path("build").symlink_to(unpacked("sid"))
    command = documented("-- fossilize-replay")[0].splitlines()[-1].removeprefix("wavecheck watch").partition(" -- ")[0]
    command = command.replace("--baseline build-main", f"--baseline-launcher {shlex.quote(launcher('trixie'))}")
    shaders = modules("dpp_subrev", "shifted_carry")
    status, (*_, changes, end), said = watch(capfdbinary, f"{command} -- {PROGRAM} 4 0 {shaders} {shaders} {shaders}")
    assert (status, len(changes["fixed"]), len(changes["still_refuted"]), changes["added"]) == (0, 1, 1, 0)
    assert (end["pairs"], end["mixed"], said.count(SAID)) == (2, 0, 2)


def test_another_span_and_a_saved_failure(capfdbinary):
    need_radv("22.3")
    flags = "--target navi21 --span all --save-failing bad"
    shader = modules("shifted_carry")
    status, (*_, result, asm, _), _ = watch(capfdbinary, f"{flags} -- {PROGRAM} 1 7 {shader}")
    assert (status, wavecheck("check", result["saved"]).exit_code) == (1, 1)
    assert (result["span"], asm["span"], asm["verdict"]) == ("ir", "asm", "proved")


def printing(text, then=""):
    Path("log").write_text(text)
    return ["sh", "-c", f"cat log >&2; {then}"]


def test_shaders_that_are_printed_at_once_are_named():
    mixed = logs.selected(1) + logs.selected(2) + logs.allocated(1) + logs.allocated(2)
    done = wavecheck("watch --target navi21 -j1 --", *printing(mixed))
    assert done.exit_code == 2 and "refuted" not in done.stdout and "--num-threads 1" in done.stderr


def test_a_store_is_a_baseline():
    wavecheck("watch --target navi21 -j1 --store s.db --", *printing(logs.shader(1) + logs.shader(2)))
    changed = printing(logs.shader(1) + logs.shader(2, wrong=True))
    done = wavecheck("watch --target navi21 -j1 --baseline s.db --", *changed)
    assert done.exit_code == 1 and "1 pair changed, 1 unchanged" in done.stdout and "1 newly refuted" in done.stdout


def test_results_come_while_the_program_runs_and_a_signal_ends_both():
    program = printing(logs.shader(), "echo $$ > pid; echo ready >&2; exec sleep 600")
    command = [*COMMAND, "watch", "--target", "navi21", "-j2", "--junit", "out.xml", "--", *program]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            first = process.stdout.readline(), process.stderr.readline()
        finally:
            process.terminate()
        rest, _ = process.communicate(timeout=120)
    assert first[0].startswith("proved") and first[1] == "ready\n"
    assert (process.returncode, rest.splitlines()[-1]) == (128 + signal.SIGTERM, "1 proved")
    assert 'tests="1"' in Path("out.xml").read_text()
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path("pid").read_text()), 0)


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ("-- true", 2, "give one --target"),
        ("--target navi21,vega10 -- true", 2, "give one --target"),
        ("--target navi21 -- no-such-program", 2, "no-such-program: this is not a program"),
        ("--target navi21 -- true", 2, "true: it compiled no shader"),
        ("--target navi21 -- sh -c 'kill -SEGV $$'", 4, "sh died (Segmentation fault)"),
        ("--target navi21 --baseline . -- true", 2, "--baseline takes a build of Mesa"),
    ],
)
def test_what_cannot_be_watched(arguments, status, said):
    done = wavecheck(f"watch -j1 {arguments}")
    assert done.exit_code == status and said in done.output
