"""Workers that live long, die, hang, and end with the command."""

import multiprocessing
import os
import signal
import time

import pytest

from tests.commands import COMMAND
from tests.processes import group, needs_proc, started, wait_until
from verify.jobs.workers import in_parallel


def pid_after(seconds: float) -> int:
    time.sleep(seconds)
    return os.getpid()


def test_workers_last_and_a_slow_item_holds_up_no_other() -> None:
    slow, *quick = in_parallel(pid_after, [1.5, *[0] * 20], 2, "working")
    assert len(set(quick)) == 1 and slow not in quick


def test_a_worker_that_overruns_is_stopped_and_replaced() -> None:
    found = list(in_parallel(pid_after, [600, 600, 0], 2, "working", lambda _, cause: cause, seconds=1))
    assert found[:2] == ["the process that worked on this was stopped after 1 s"] * 2 and isinstance(found[2], int)


@pytest.mark.parametrize("pause", [0, 0.3])
def test_an_idle_worker_that_is_killed_costs_no_result(pause: float) -> None:
    def items():
        for worker in multiprocessing.active_children():
            worker.kill()
        time.sleep(pause)
        yield from "abc"

    assert list(in_parallel(str.upper, items(), 2, "working")) == list("ABC")


def test_an_error_comes_in_its_turn() -> None:
    def items():
        yield "1"
        raise KeyError

    for supply, error in ((items(), KeyError), (["1", "x", "3"], ValueError)):
        results = in_parallel(int, supply, 2, "working")
        assert next(results) == 1
        with pytest.raises(error):
            next(results)


@needs_proc
@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -signal.SIGKILL)])
def test_no_worker_outlives_the_command(number: int, status: int) -> None:
    with started([*COMMAND, "fuzz", "--seconds", "100", "-j2"]) as child:
        assert wait_until(lambda: len(group(child.pid)) > 2)
        time.sleep(0.5)
        child.send_signal(number)
        assert child.wait() == status
        assert wait_until(lambda: not group(child.pid), 15)
        assert child.stderr.read() == b""
