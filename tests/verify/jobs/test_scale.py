"""Results that outlast a run, and work on a Dask cluster."""

import os
import signal
import socket
import sqlite3
import subprocess
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from tests.commands import COMMAND, records, wavecheck
from tests.logs import nir, shader
from tests.verify.cli.test_cli import FILES
from verify import checker
from verify.jobs import store, version
from verify.jobs.workers import in_parallel
from verify.results import Verdict
from verify.rules.fuzzing import Fuzzed

CHECK = "check --target navi21 --json"
SHADERS = [shader(1), shader(2, wrong=True), shader(3).replace("v_add_u32", "v_new_u32")]


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    for name, text in {**FILES, "log": "".join(SHADERS)}.items():
        Path(name).write_text(text)


def results(arguments: str) -> list[dict]:
    return [record | {"seconds": 0, "stored": False} for record in records(wavecheck(f"{CHECK} {arguments}").stdout)]


def stored(arguments: str) -> list[bool | None]:
    return [record.get("stored") for record in records(wavecheck(f"{CHECK} -j1 --store db {arguments}").stdout)]


def test_a_stored_result_is_that_of_a_new_check_wherever_its_shader_now_stands(monkeypatch) -> None:
    def everything(options: str) -> tuple:
        arguments = f"-j1 other copy.aco {options}"
        text = wavecheck(f"check --target navi21 {arguments} --save-failing out --html page").stdout
        saved = {path.name: path.read_text() for path in Path("out").iterdir()}
        return results(arguments), text.split("\n\n")[0], saved, Path("page").read_text().count('class="refuted"')

    assert stored("log wrong.aco") == [False] * 4
    Path("other").write_text("".join(reversed(SHADERS)).replace("BB0\n", "BB0\nLoading\n"))
    Path("copy.aco").write_text("\n\n" + FILES["wrong.aco"])
    fresh = everything("")
    monkeypatch.setattr(checker, "check", None)
    assert everything("--store db") == fresh


@pytest.mark.parametrize(
    ("text", "options", "is_same"),
    [
        (shader(1), "--fail-on refuted --junit x", True),
        (shader(1, wrong=True), "", False),
        (nir(0x400) + shader(1), "", False),
        (nir() + shader(1), "", False),
        (f".wave 32\n{shader(1)}", "", False),
        *((shader(1), option, False) for option in ("--strict", "--seed 1", "--timeout 1", "--wave 32", "--smt q")),
    ],
    ids=range(10),
)
def test_only_what_changed_is_checked_again(text: str, options: str, is_same: bool) -> None:
    Path("old").write_text(shader(1))
    Path("new").write_text(text)
    assert stored("old") + stored(f"new {options}") == [False, is_same]


def test_any_dataclass_can_be_kept() -> None:
    run = Fuzzed(Counter(fold=2), 3, [Verdict.TESTED])
    with store.open_store("db", "fuzz") as kept:
        memo = store.Stored(kept, Fuzzed, str)
        assert list(in_parallel({1: run, 2: "error"}.get, [1, 2], 1, "", memo=memo)) == [run, "error"]
        assert list(in_parallel(str, [1, 2], 1, "", memo=memo)) == [run, "2"]


def test_errors_are_not_kept() -> None:
    assert stored("broken.aco right.aco broken.aco right.aco") == [None, False, None, True]


def test_any_change_to_the_code_voids_the_store(monkeypatch: pytest.MonkeyPatch) -> None:
    Path("emu").mkdir()
    monkeypatch.setattr(version, "_ROOT", Path())
    monkeypatch.setattr(store, "semantics_version", version.semantics_version.__wrapped__)
    found = []
    for code in ("a + b", "a + b", "a - b"):
        Path("emu/add.py").write_text(code)
        found += stored("right.aco")
    assert found == [False, True, False]


@pytest.mark.parametrize(
    ("change", "cause"),
    [("PRAGMA user_version = 2", "has schema 2"), ("PRAGMA application_id = 7", "not a store"), ("", "not a database")],
)
def test_another_file_is_refused_and_left_alone(change: str, cause: str) -> None:
    if change:
        stored("right.aco")
        with closing(sqlite3.connect("db")) as database:
            database.execute(change)
    else:
        Path("db").write_text("My notes. " * 99)
    data, result = Path("db").read_bytes(), wavecheck(f"{CHECK} right.aco --store db")
    assert (result.exit_code, cause in result.stderr, Path("db").read_bytes()) == (2, True, data)


def test_a_killed_run_resumes() -> None:
    command = [*COMMAND, *CHECK.split(), "-j2", "--store", "db", "right.aco", "wrong.aco", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True) as child:
        assert child.stdout.readline() and child.stdout.readline()
        os.killpg(child.pid, signal.SIGKILL)
    assert stored("right.aco wrong.aco fused.aco") == [True, True, False]


def after_the_second_is_kept(number: int) -> bool:
    return number > 0 or any(Path("kept1").exists() or time.sleep(0.05) for _ in range(400))


def test_a_result_is_kept_before_its_turn_comes() -> None:
    class Files:
        def recall(self, _: int) -> None:
            return None

        def keep(self, number: int, _: bool) -> None:
            Path(f"kept{number}").touch()

    assert list(in_parallel(after_the_second_is_kept, [0, 1], 2, "waiting", memo=Files())) == [True, True]


def dies_once(item: tuple[int, Path]) -> int:
    number, mark = item
    if number == 2 and not mark.exists():
        mark.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return number


def test_a_cluster_on_loopback(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    distributed = pytest.importorskip("distributed")
    here = "127.0.0.1"
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host=here,
        dashboard_address=f"{here}:0",
        worker_dashboard_address=f"{here}:0",
    ) as cluster:
        address = cluster.scheduler_address
        assert results(f"log broken.aco --scheduler {address} --store db") == results("log broken.aco -j1")
        assert stored("log") == [True] * 3
        items = [(number, tmp_path / "died") for number in range(8)]
        assert list(in_parallel(dies_once, items, None, "counting", scheduler=address)) == list(range(8))
        assert (tmp_path / "died").exists()
        monkeypatch.setattr("verify.jobs.cluster.semantics_version", lambda: "another")
        result = wavecheck(f"{CHECK} right.aco --scheduler {address}")
        assert (result.exit_code, result.stdout) == (2, "") and "another version" in result.stderr


def test_a_scheduler_that_does_not_answer() -> None:
    dask = pytest.importorskip("dask")
    with socket.socket() as ours, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        ours.bind(("127.0.0.1", 0))
        result = wavecheck(f"{CHECK} right.aco --scheduler tcp://127.0.0.1:{ours.getsockname()[1]}")
    assert result.exit_code == 2 and "cannot reach the scheduler" in result.stderr
