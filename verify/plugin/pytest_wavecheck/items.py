"""The tests that are made of pairs and rule files. Their work is done by `verify.suite.server`, in its own process."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pytest

_BESIDE = Path(__file__).parents[1]
_ROOT = _BESIDE.parents[1] if _BESIDE.parts[-2:] == ("verify", "plugin") else _BESIDE
"""The folder of wavecheck's packages, in a checkout or where it is installed."""
_START = "import sys; sys.path.insert(0, sys.argv[1]); from verify.suite.server import serve; serve()"


class _Server:
    """It is started when it is first needed, and again after it has died."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[str] | None = None

    def ask(self, *request: object) -> Any:
        """An error fails the test, with no traceback."""
        command, pipe = [sys.executable, "-P", "-c", _START, str(_ROOT)], subprocess.PIPE
        process = self._process = self._process or subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)
        assert process.stdin and process.stdout
        line = ""
        try:
            with suppress(OSError):
                print(json.dumps([list(map(str, sys.path)), *request]), file=process.stdin, flush=True)
                line = process.stdout.readline()
        finally:
            if not line.endswith("\n"):
                # A late answer must never be taken for the next test's.
                self.close()
        if not line.endswith("\n"):
            pytest.fail(f"wavecheck's process died (exit status {process.returncode})", pytrace=False)
        answer = json.loads(line)
        return answer["value"] if "value" in answer else pytest.fail(answer["error"], pytrace=False)

    def close(self) -> None:
        if self._process:
            with suppress(OSError), self._process:
                self._process.kill()
        self._process = None


_SERVER = pytest.StashKey[_Server]()


class _Item(pytest.Item):
    def __init__(self, *, failure: Callable[[], str], **rest: Any) -> None:
        super().__init__(**rest)
        self._failure = failure

    def runtest(self) -> None:
        if failure := self._failure():
            pytest.fail(failure, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.name}: {self.name}"


class File(pytest.File):
    """One test for each name that the request `listing` gives, which is run by the request `test`."""

    def __init__(self, *, listing: str, test: str, options: list[bool], **rest: Any) -> None:
        super().__init__(**rest)
        self._listing, self._test, self._options = listing, test, options

    def collect(self) -> Iterator[pytest.Item]:
        if _SERVER not in self.config.stash:
            self.config.stash[_SERVER] = _Server()
            self.config.add_cleanup(self.config.stash[_SERVER].close)
        ask, path = self.config.stash[_SERVER].ask, str(self.path)
        try:
            names = ask(self._listing, path)
        except pytest.fail.Exception as error:
            # An error during collection would keep all other tests from running.
            yield _Item.from_parent(self, name="read", failure=partial(str, error.msg))
            return
        for position, name in enumerate(names):
            yield _Item.from_parent(self, name=name, failure=partial(ask, self._test, path, position, *self._options))


class NoTests(pytest.File):
    def collect(self) -> list[pytest.Item]:
        return []
