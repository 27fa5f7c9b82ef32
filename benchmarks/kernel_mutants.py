"""Weaken the proof kernel in one place at a time. Each mutant must fail a test, or have a reason not to.

python benchmarks/kernel_mutants.py [PATTERN...] [--verbose]

It needs `pip install -e '.[test,mutants]'`. A pattern selects mutants by name, as `equality.*` does. The reasons are in
kernel_survivors.toml. Cosmic Ray makes the mutants. Its runner would start Python and all tests anew for each, so they
are run here: in a fork of a warm process, and only on the tests in which the changed expression had another value.
"""

import argparse
import ast
import gc
import os
import re
import signal
import sys
import time
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import parso
import pytest
from cosmic_ray.ast import ast_nodes, get_ast
from cosmic_ray.mutating import mutate_code
from cosmic_ray.operators.operator import Operator
from cosmic_ray.operators.zero_iteration_for_loop import ZeroIterationForLoop

from verify.kernel import arithmetic, equality, lemmas
from verify.search import lemmas as solutions

ROOT = Path(__file__).parents[1]
REASONS = ROOT / "benchmarks/kernel_survivors.toml"
TESTS = sorted(map(str, (ROOT / "tests/verify/kernel").glob("test_judge_*.py")))
MODULES = (
    *("shaders", "events", "equality", "cones", "lemmas", "refinement", "fragments", "loops", "phis", "control"),
    *("helpers", "ordering", "accesses", "constraints", "wave", "state", "values", "walk", "arithmetic", "copies"),
)
_OF_LEMMAS = (lemmas.prove, solutions.solve, solutions._behaviours, solutions._context)
_CACHES: dict[str, Sequence[Any]] = {
    "lemmas": _OF_LEMMAS,
    "refinement": _OF_LEMMAS,
    "equality": [equality._factors],
    "arithmetic": [arithmetic._tested_logic],
}
_SECONDS_FOR_A_TEST = 10
_ONLY_REFUSES = re.compile(r":\s+raise ")
"""What follows the head of a `for` that is a check. To leave out another loop is to leave out its calls."""
Node = Any
Position = tuple[int, int]


def _refuses(statement: Node) -> bool:
    """Whether it is an `if` that raises, gives up, skips or reports a problem."""
    if statement.type != "if_stmt":
        return False
    last = statement.children[3].children[-1].get_code(include_prefix=False).strip()
    return last in ("return False", "return None", "continue") or last.startswith(("raise ", "yield f", "yield x"))


def _weakens(node: Node, value: bool) -> bool:
    """In the test of a refusal, only a change that makes it false more often does. Elsewhere any may."""
    while node.parent.type in ("and_test", "or_test", "not_test", "atom"):
        node, value = node.parent, value != (node.parent.type == "not_test")
    return not (value and _refuses(node.parent) and node is node.parent.children[1])


class Weaken(Operator):  # type: ignore[misc]
    """Ignores a clause of a condition, a refusal or the answer of a predicate, or leaves out a call."""

    def changes(self, node: Node) -> list[tuple[Node, bool | None]]:
        """Children of a node, each with the value that it is to have."""
        if node.type in ("and_test", "or_test"):
            value = node.type == "and_test"
            is_default = node.children[-1].type in ("string", "number")
            return [(x, value) for x in node.children[::2] if _weakens(node, value) and not is_default]
        if _refuses(node) and node.children[1].type != "or_test":
            return [(node.children[1], False)]
        if node.type == "return_stmt" and node.children[1].type in ("comparison", "atom_expr", "not_test"):
            returns = node.search_ancestor("funcdef")
            is_predicate = returns and returns.annotation and returns.annotation.get_code().strip() == "bool"
            return [(node.children[1], True)] if is_predicate else []
        is_call = node.type == "simple_stmt" and node.children[0].type == "atom_expr"
        return [(node.children[0], None)] if is_call and node.get_first_leaf().value != "super" else []

    def mutation_positions(self, node: Node) -> Iterator[tuple[Position, Position]]:
        return ((child.start_pos, child.end_pos) for child, _ in self.changes(node))

    def mutate(self, node: Node, index: int) -> Node:
        child, value = self.changes(node)[index]
        old = child.get_code(include_prefix=False)
        # A condition is still evaluated, for it may bind a name or settle a choice.
        text = "None" if value is None else f"(({old}) or True)" if value else f"(({old}) and False)"
        leaf = parso.python.tree.Name(text, child.start_pos, child.get_first_leaf().prefix)
        node.children[node.children.index(child)], leaf.parent = leaf, node
        return node

    @classmethod
    def examples(cls) -> tuple[()]:
        return ()


@dataclass(frozen=True, slots=True)
class Function:
    module: str
    name: str
    text: str
    """That of a method stands in a class, for `super` to work."""

    def install(self, text: str, live: Sequence[FunctionType]) -> None:
        code = compile(text, self.module, "exec")
        for _ in self.name.split("."):
            code = next(x for x in code.co_consts if isinstance(x, CodeType))
        assert live, self.name
        for function in live:
            function.__code__ = code


@dataclass(frozen=True, slots=True)
class Mutant:
    name: str
    function: Function
    operator: Operator
    occurrence: int
    span: tuple[Position, Position]
    value: bool | None
    """What the expression becomes. None is for a call or a loop that is left out."""


def functions(module: str) -> Iterator[Function]:
    text = (ROOT / f"verify/kernel/{module}.py").read_text()
    for top in ast.parse(text).body:
        owner = f"{top.name}." if isinstance(top, ast.ClassDef) else ""
        for x in top.body if isinstance(top, ast.ClassDef) else [top]:
            if isinstance(x, ast.FunctionDef):
                lines = text.splitlines(keepends=True)[x.lineno - 1 : x.end_lineno]
                yield Function(module, owner + x.name, "class _:\n" * bool(owner) + "".join(lines))


def _offset(text: str, position: Position) -> int:
    return sum(map(len, text.splitlines(keepends=True)[: position[0] - 1])) + position[1]


def mutants(function: Function) -> Iterator[Mutant]:
    text, seen = function.text, Counter[str]()
    nodes = list(ast_nodes(get_ast(text)))
    for operator in (Weaken(), ZeroIterationForLoop()):
        spans = [span for node in nodes for span in operator.mutation_positions(node)]
        is_own = isinstance(operator, Weaken)
        values = [value for node in nodes for _, value in operator.changes(node)] if is_own else [None] * len(spans)
        for occurrence, (span, value) in enumerate(zip(spans, values, strict=True)):
            if not (is_own or _ONLY_REFUSES.match(text, _offset(text, span[1]))):
                continue
            old = " ".join(text[_offset(text, span[0]) : _offset(text, span[1])].split())
            old = old if len(old) <= 50 else f"{old[:47]}..."
            change = f"no loop over {old}" if not is_own else f"no {old}" if value is None else f"{old} -> {value}"
            seen[change] += 1
            name = f"{function.module}.{function.name.split('.')[-1]}: {change}" + f" #{seen[change]}" * (
                seen[change] > 1
            )
            yield Mutant(name, function, operator, occurrence, span, value)


def probed(function: Function, own: Sequence[tuple[int, Mutant]]) -> str:
    """Its text, where each expression that has a mutant reports its value."""
    text, marks = function.text, []
    for number, mutant in own:
        start, end = (_offset(text, position) for position in mutant.span)
        # A call that is left out may be one that raises, so it reports first.
        opening = f"(_probe({number}, None) or (" if mutant.value is None else f"_probe({number}, ("
        marks += [(start, 1, -end, opening), (end, 0, 0, "))")]
    for at, *_, mark in sorted(marks, reverse=True):
        text = text[:at] + mark + text[at:]
    return text


def forget(module: str) -> None:
    """Empties the caches that hold what a module has computed."""
    for cache in _CACHES.get(module, ()):
        cache.cache_clear()
    if module in ("lemmas", "refinement"):
        lemmas.known_lemmas().clear()


class Runner:
    """A pytest plugin that runs the mutants in place of the tests."""

    def __init__(self, chosen: Sequence[Mutant], is_verbose: bool = False) -> None:
        self.mutants, self.is_verbose = chosen, is_verbose
        self.killers: dict[str, str | None] = {}
        """For each mutant, the first test that failed."""
        self._live: defaultdict[tuple[str, str], list[FunctionType]] = defaultdict(list)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        tests = [item for item in session.items if isinstance(item, pytest.Function)]
        for x in gc.get_objects():
            if isinstance(x, FunctionType) and (x.__module__ or "").startswith("verify.kernel."):
                self._live[x.__globals__["__name__"].split(".")[-1], x.__code__.co_qualname].append(x)
        affected = self._affected(tests)
        last_kill: dict[str, int] = {}
        gc.freeze()
        for number, mutant in enumerate(self.mutants):
            start = time.monotonic()
            # A test that has just killed one mutant often kills the next.
            own = sorted(affected[number], key=lambda test: -last_kill.get(test.name, -1))
            self.killers[mutant.name] = killer = self._killer(mutant, own) if own else None
            last_kill[(killer or "").partition("\t")[0]] = number
            if self.is_verbose:
                print(
                    mutant.name, len(affected[number]), f"{time.monotonic() - start:.2f}", killer, sep="\t", flush=True
                )
        return True

    @staticmethod
    def _call(test: pytest.Function) -> None:
        test.function(**(test.callspec.params if hasattr(test, "callspec") else {}))

    def _install(self, function: Function, text: str) -> None:
        function.install(text, self._live[function.module, function.name])

    def _affected(self, tests: Sequence[pytest.Function]) -> defaultdict[int, list[pytest.Function]]:
        """Runs each test on the kernel as it is, and notes which mutants would have made a difference in it."""
        affected: defaultdict[int, list[pytest.Function]] = defaultdict(list)
        by_function: defaultdict[Function, list[tuple[int, Mutant]]] = defaultdict(list)
        values, seen = [mutant.value for mutant in self.mutants], set[int]()

        def probe(number: int, value: object) -> object:
            if values[number] is None or bool(value) != values[number]:
                seen.add(number)
            return value

        for number, mutant in enumerate(self.mutants):
            by_function[mutant.function].append((number, mutant))
        for function, own in by_function.items():
            vars(import_module(f"verify.kernel.{function.module}"))["_probe"] = probe
            self._install(function, probed(function, own))
        for test in tests:
            for module in _CACHES:
                forget(module)
            self._call(test)
            for number in seen:
                affected[number].append(test)
            seen.clear()
        for function in by_function:
            self._install(function, function.text)
        for test in tests:
            # This fills the caches, which each fork inherits.
            self._call(test)
        return affected

    def _killer(self, mutant: Mutant, tests: Sequence[pytest.Function]) -> str | None:
        """A crash or a hang fails a test too."""
        # A mutant that cannot be installed is an error here, and not a kill.
        self._install(mutant.function, mutate_code(mutant.function.text, mutant.operator, mutant.occurrence))
        ours, theirs = os.pipe()
        if not (child := os.fork()):
            try:
                forget(mutant.function.module)
                for test in tests:
                    os.write(theirs, f"{test.name}\n".encode())
                    signal.alarm(_SECONDS_FOR_A_TEST)
                    self._call(test)
                os._exit(0)
            except BaseException as error:
                os.write(theirs, f"\t{type(error).__name__}".encode())
            finally:
                os._exit(1)
        os.close(theirs)
        self._install(mutant.function, mutant.function.text)
        with open(ours) as pipe:
            begun = pipe.read().replace("\n\t", "\t").splitlines()
        return begun[-1] if os.waitpid(child, 0)[1] else None


def all_mutants() -> list[Mutant]:
    return [mutant for module in MODULES for function in functions(module) for mutant in mutants(function)]


def run(chosen: Sequence[Mutant], tests: Sequence[str], is_verbose: bool) -> dict[str, str | None]:
    runner = Runner(chosen, is_verbose)
    if pytest.main([*tests, "-qqs", "-n0", "-p", "no:cacheprovider"], [runner]) != pytest.ExitCode.OK:
        sys.exit("the tests must pass on the kernel as it is")
    return runner.killers


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="PATTERN")
    parser.add_argument("--verbose", action="store_true", help="print each mutant, with the test that it fails")
    options = parser.parse_args()

    def is_chosen(name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in options.patterns)

    groups = tomllib.loads(REASONS.read_text())["survivors"]
    kinds = {name: group["kind"] for group in groups for name in group["mutants"] if is_chosen(name)}
    killers = run([mutant for mutant in all_mutants() if is_chosen(mutant.name)], TESTS, options.verbose)
    survivors = {name for name, killer in killers.items() if killer is None}
    for name in sorted(survivors - kinds.keys()):
        print(f"survives with no reason: {name}")
    for name in sorted(kinds.keys() - survivors):
        print(f"has a reason, but is killed or gone: {name}")
    print(f"{len(killers)} mutants, {len(killers) - len(survivors)} killed")
    for kind, count in Counter(kinds.get(name, "no reason") for name in survivors).most_common():
        print(f"{count:5} {kind}")
    return int(not killers or survivors != kinds.keys())


if __name__ == "__main__":
    sys.exit(main())
