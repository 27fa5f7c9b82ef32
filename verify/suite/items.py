"""The tests that the pytest plugin makes of pairs and rule files."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pytest
from rich.text import Text

from ir.aco.program import Source
from ir.aco.reader import load
from ir.errors import LocatedError
from opt.language.declaration import Rule
from opt.rules.files import blaming, load_rules
from verify.checker import DEFAULTS, check
from verify.cli.prove import rule_lines
from verify.reports.text import result_lines
from verify.results import Verdict
from verify.rules.proofs import prove
from verify.rules.verdicts import HOLDS


@contextmanager
def _located() -> Iterator[None]:
    """An error in the user's file needs no traceback."""
    try:
        yield
    except LocatedError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None


class _Item(pytest.Item):
    def __init__(self, *, test: Callable[[], None], **rest: Any) -> None:
        super().__init__(**rest)
        self._test = test

    def runtest(self) -> None:
        with _located():
            self._test()

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.name}: {self.name}"


class _File(pytest.File):
    def passes(self, verdict: Verdict) -> bool:
        return verdict in ((Verdict.PROVED,) if self.config.getini("wavecheck_require_proof") else HOLDS)


def _fail(lines: Iterable[Text]) -> None:
    pytest.fail("\n".join(line.plain for line in lines), pytrace=False)


class PairFile(_File):
    """One test for each target."""

    def __init__(self, *, is_wrong: bool, **rest: Any) -> None:
        super().__init__(**rest)
        self._is_wrong = is_wrong

    def collect(self) -> Iterator[pytest.Item]:
        try:
            source = load(self.path)
        except LocatedError as error:
            # An error during collection would keep all other tests from running.
            yield _Item.from_parent(self, name="read", test=partial(_fail, [Text(str(error))]))
            return
        for target in source.targets:
            yield _Item.from_parent(
                self, name=str(target), test=partial(self._check, replace(source, targets=(target,)))
            )

    def _check(self, source: Source) -> None:
        [result] = check(source)
        if self._is_wrong and result.verdict != Verdict.REFUTED:
            _fail([Text("wavecheck_refuted lists this pair, but it is not refuted"), *result_lines(result, None)])
        if not (self._is_wrong or self.passes(result.verdict)):
            _fail(result_lines(result, [source.file]))


class RuleFile(_File):
    """One test for each rule."""

    def collect(self) -> Iterator[pytest.Item]:
        try:
            rules = load_rules(self.path)
        except LocatedError as error:
            yield _Item.from_parent(self, name="read", test=partial(_fail, [Text(str(error))]))
            return
        for rule in rules:
            yield _Item.from_parent(self, name=rule.name, test=partial(self._prove, rule))

    def _prove(self, rule: Rule) -> None:
        with blaming(str(self.path)):
            result = prove(rule)
        if not self.passes(result.verdict):
            _fail(rule_lines(rule, result, DEFAULTS))
