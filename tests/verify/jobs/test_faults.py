"""A limit, a dead process or a full disk leaves no wrong result behind, and hides no right one."""

import os
import resource
import signal
import sqlite3
import subprocess
import sys
import time
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from tests.commands import COMMAND, process, records, wavecheck
from tests.logs import shader
from tests.processes import group, needs_proc, solvers, started, wait_until
from tests.verify.cli.test_cli import FILES, pair
from tests.verify.kernel.test_prover import EASY, HARD, no_remembered_answers  # noqa: F401
from tests.verify.reports.test_reports import needs_fork
from tests.verify.suite.test_pytest_plugin import WRONG_RULE
from verify.kernel import solver
from verify.rules import fuzzing, proofs
from verify.settings import INSTALLED

CHECK = "check -j1 --target navi21 --json --store db"


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    easy, hard = ([side.replace("; ", "\n") for side in sides] for sides in (EASY, HARD))
    files = {"easy.aco": pair(*easy), "hard.aco": pair(*hard), "log": shader(1), "wrong.py": WRONG_RULE}
    files["shader.aco"] = f".shader cs-1\n{pair(*easy)}"
    for name, text in (FILES | files).items():
        Path(name).write_text(text)


def outcomes(arguments: str) -> list[tuple[str, bool]]:
    return [(record["verdict"], record["stored"]) for record in records(wavecheck(f"{CHECK} {arguments}").stdout)]


@pytest.mark.parametrize("file", ["easy.aco", "shader.aco"])
@pytest.mark.parametrize("script", ["input(); print(0, flush=True); input(); os.kill(os.getpid(), 9)", "os._exit(1)"])
def test_what_a_dead_solver_left_open_is_redone(file: str, script: str, monkeypatch: pytest.MonkeyPatch) -> None:
    solver.close_solvers()
    with monkeypatch.context() as patch:
        patch.setattr(solver, "_COMMAND", [sys.executable, "-c", f"import os; {script}"])
        assert outcomes(file) == [("tested", False)]
    assert outcomes(f"{file} {file}") == [("proved", False), ("proved", True)]


@pytest.mark.parametrize(
    "arguments",
    [
        "hard.aco --timeout 0.1",
        "hard.aco --time-limit 0.3",
        "log --time-limit 1e-9",
        "log --method test --timeout 1e-9",
        "log --method test --time-limit 1e-9",
        pytest.param("hard.aco --memory 1", marks=needs_proc),
    ],
)
def test_what_met_a_limit_is_not_stored(arguments: str) -> None:
    """The second run has the first one's answers in its caches."""
    for _ in range(2):
        [(verdict, is_stored)] = outcomes(arguments)
        assert verdict in ("tested", "unknown") and not is_stored


def test_what_met_no_limit_is_stored() -> None:
    assert outcomes("log log --method test") == [("tested", False), ("tested", True)]


def test_a_store_of_the_first_release_keeps_its_rows_and_gives_no_verdict() -> None:
    outcomes("wrong.aco")
    with closing(sqlite3.connect("db")) as new:
        [(content, options, _, value)] = new.execute("SELECT * FROM results WHERE options NOT LIKE '%outputs%'")
    os.remove("db")
    row = (content, options, "an earlier one", zlib.compress(zlib.decompress(value).replace(b"refuted", b"proved")))
    with closing(sqlite3.connect("db")) as old, old:
        old.executescript(
            "CREATE TABLE results (content TEXT NOT NULL, options TEXT NOT NULL, semantics TEXT NOT NULL,"
            " value BLOB NOT NULL, PRIMARY KEY (content, options, semantics));"
            f"PRAGMA application_id = {int.from_bytes(b'wave')}; PRAGMA user_version = 1"
        )
        old.execute("INSERT INTO results VALUES (?, ?, ?, ?)", row)
    assert outcomes("wrong.aco wrong.aco") == [("refuted", False), ("refuted", True)]
    with closing(sqlite3.connect("db")) as database:
        assert row in database.execute("SELECT * FROM results")


@needs_proc
@pytest.mark.parametrize("name", INSTALLED)
def test_a_busy_solver_ends_with_the_command(name: str) -> None:
    def is_busy() -> bool:
        stats = (Path(f"/proc/{pid}/stat").read_text().split() for pid in solvers(child.pid))
        return any(int(stat[13]) > 0.7 * os.sysconf("SC_CLK_TCK") for stat in stats)

    with started([*COMMAND, "check", "hard.aco", "--solver", name, "--timeout", "600", "--require-proof"]) as child:
        assert wait_until(is_busy)
        time.sleep(0.3)
        child.kill()
        assert wait_until(lambda: not group(child.pid), 10)


RULE = """
from opt import rewrite, rule, when
import helper

def is_on(_):
    import late
    return late.ON

@rule
def own():
    yield rewrite(f"%r = v_and_b32 %a, %b => %r = {helper.OPCODE} %b, %a", when("it is on", is_on))
"""


def test_fuzz_redoes_its_rounds_when_anything_that_a_rule_file_reads_changes() -> None:
    def rounds() -> list[bytes]:
        """From the folder of the rule file, `python -m` finds the modules beside it."""
        assert process("fuzz rule.py --programs 1 --store db").returncode != 2
        with closing(sqlite3.connect("db")) as database:
            return database.execute("SELECT rowid, value FROM results").fetchall()

    files = {"rule.py": RULE, "late.py": "ON = True"}
    files |= {"helper.py": "from deeper import OPCODE", "deeper.py": "OPCODE = open('opcode').read().strip()"}
    for name, text in (files | {"opcode": "v_and_b32"}).items():
        Path(name).write_text(text)
    seen = [rounds()]
    assert seen[0] and rounds() == seen[0]
    for name in ("deeper.py", "late.py", "opcode"):
        Path(name).write_text(Path(name).read_text() + "\n")
        seen.append(rounds())
        assert seen[-1] != seen[-2], name


@needs_fork
def test_a_dead_worker_costs_fuzz_one_round_and_prove_one_rule(monkeypatch: pytest.MonkeyPatch) -> None:
    def dying(real, is_fatal):
        return lambda *a, **k: os.kill(os.getpid(), signal.SIGKILL) if is_fatal(*a) else real(*a, **k)

    monkeypatch.setattr(fuzzing, "fuzz", dying(fuzzing.fuzz, lambda _, settings: settings.seed == 0))
    result = wavecheck("fuzz fold_omod --programs 4 -j2 --json")
    assert (result.exit_code, records(result.stdout)[0]["programs"], "is lost" in result.stderr) == (3, 2, True)
    monkeypatch.setattr(proofs, "prove", dying(proofs.prove, lambda rule, *_: "xor" in rule.name))
    result = wavecheck("prove -j2 --target gfx9 'v_xor_b32(a, a) -> 0' 'v_and_b32(a, b) -> v_or_b32(a, b)'")
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (1, "1 refuted, 1 not checked")


def on_a_full_disk(arguments: str, room: int = 0, **streams) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [*COMMAND, *arguments.split()],
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )


@pytest.mark.parametrize(("files", "status"), [("wrong.aco easy.aco", 1), ("right.aco easy.aco", 2)])
def test_check_goes_on_when_no_report_can_be_written(files: str, status: int) -> None:
    before = set(os.listdir())
    done = on_a_full_disk(f"check -j1 {files} --html h --junit j --save-failing . --smt .")
    assert (done.returncode, done.stdout.count("\nproved "), set(os.listdir())) == (status, 1, before)
    assert all(f"{name}: cannot write" in done.stderr for name in "hj") and "Traceback" not in done.stderr


def test_a_store_that_fills_up_ends_no_run() -> None:
    for number in range(12):
        Path(f"{number}.aco").write_text(FILES["right.aco"].replace("%r", f"%r{number}"))
    done = on_a_full_disk(f"check -j1 --store db {' '.join(f'{n}.aco' for n in range(12))} wrong.aco", 1 << 15)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "12 proved, 1 refuted")
    assert done.stderr.count("cannot keep") == 1


@pytest.mark.parametrize(
    "arguments", ["check wrong.aco", "prove wrong.py -j1 --target gfx9", "fuzz wrong.py --programs 50 --out ."]
)
def test_a_refutation_that_cannot_be_printed_still_exits_with_1(arguments: str) -> None:
    with open("output", "w") as file:
        assert on_a_full_disk(arguments, stdout=file, stderr=file).returncode == 1


def test_a_proof_that_cannot_be_printed_exits_with_2() -> None:
    with open("output", "w") as file:
        assert on_a_full_disk("check right.aco", stdout=file, stderr=file).returncode == 2
