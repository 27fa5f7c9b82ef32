"""The process in which the pytest plugin's tests run. It reads a JSON request a line, and answers with one."""

import json
import os
import sys
from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from rich.text import Text

from ir.aco.reader import load
from ir.errors import LocatedError
from opt.rules.files import blaming, load_rules
from verify.checker import DEFAULTS, check
from verify.cli.prove import rule_lines
from verify.jobs.faults import internal_error
from verify.reports.text import result_lines
from verify.results import Verdict
from verify.rules.proofs import prove
from verify.rules.verdicts import HOLDS

_load, _load_rules = cache(load), cache(load_rules)


def _passes(verdict: Verdict, require_proof: bool) -> bool:
    return verdict in ((Verdict.PROVED,) if require_proof else HOLDS)


def _text(lines: Iterable[Text]) -> str:
    return "\n".join(line.plain for line in lines)


def list_targets(path: str) -> list[str]:
    return list(map(str, _load(path).targets))


def list_rules(path: str) -> list[str]:
    return [rule.name for rule in _load_rules(path)]


def check_pair(path: str, position: int, require_proof: bool, is_wrong: bool) -> str:
    """Why the test fails, or nothing."""
    source = _load(path)
    [result] = check(replace(source, targets=(source.targets[position],)))
    if is_wrong and result.verdict != Verdict.REFUTED:
        return "wavecheck_refuted lists this pair, but it is not refuted\n" + _text(result_lines(result, None))
    return "" if is_wrong or _passes(result.verdict, require_proof) else _text(result_lines(result, [source.file]))


def prove_rule(path: str, position: int, require_proof: bool) -> str:
    """Why the test fails, or nothing."""
    rule = _load_rules(path)[position]
    with blaming(path):
        result = prove(rule)
    return "" if _passes(result.verdict, require_proof) else _text(rule_lines(rule, result, DEFAULTS))


def serve() -> None:
    requests = {function.__name__: function for function in (list_targets, list_rules, check_pair, prove_rule)}
    # What a rule file prints must not be taken for an answer.
    with open(os.dup(1), "w") as answers:
        os.dup2(2, 1)
        for line in sys.stdin:
            folders, name, *arguments = json.loads(line)
            # A rule file may import what the project's tests can, apart from what has the name of a package of ours.
            sys.path += [folder for folder in folders if folder not in sys.path]
            try:
                answer = {"value": requests[name](*arguments)}
            except Exception as error:
                answer = {"error": str(error if isinstance(error, LocatedError) else internal_error(error))}
            print(json.dumps(answer), file=answers, flush=True)
