"""Every rule is tested, proved with z3 alone, and shown to need each of its guards."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable

from ir.aco.printer import format_source
from ir.legality import problems
from opt import optimise
from verify import Settings, Verdict, check, prove
from verify.reports.text import result_lines
from verify.rules.proofs import prove_without
from verify.rules.strategies import programs

Z3_ALONE = Settings(solvers=("z3",), timeout=120)


def explained(result, pair):
    return "\n".join([pair or "", *(line.plain for line in result_lines(result, None))]) if result else "no case at all"


def test_property(rule):
    """Whatever the engine makes of a program, it can be encoded and no input tells the two apart."""

    @given(programs(rule), st.integers(0, 7))
    def holds(source, seed):
        optimised = optimise(source, [rule])
        assume(optimised.fired)
        pair = optimised.source
        new = [i for i in pair.after.instructions() if i not in pair.before.instructions()]
        assert not [p for i in new if "nir_" not in i.opcode for p in problems(i, pair.targets[0], pair.after.wave)]
        (result,) = check(pair, Settings(method="test", waves=48, seed=seed))
        assert result.verdict == Verdict.TESTED, explained(result, format_source(pair))

    try:
        holds()
    except Unsatisfiable:
        pytest.fail("the rule never fired")


def test_proof(rule, part):
    result = prove(rule, Z3_ALONE, part=part)
    assert result.verdict == Verdict.PROVED, explained(result.failure, result.failing_pair)


def test_guard_is_needed(rule, guard):
    result = prove_without(rule, guard, Z3_ALONE)
    assert result.verdict == Verdict.REFUTED, (
        f"the {result.cases} cases that only this guard keeps out are {result.verdict}"
    )
