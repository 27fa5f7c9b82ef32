"""`fuzz` finds what is wrong with a rule or the engine, and shrinks it."""

from random import Random

import pytest

import ir
import opt
import verify
from tests.commands import records, wavecheck
from verify.rules.fuzzing.programs import Generator

[FOLD_DPP] = (rule for rule in opt.RULES if rule.name == "fold_dpp")
WRONG = "v_xor(v_bfrev(a), v_bfrev(b)) -> v_xor(a, b)"


def test_a_wrong_rule_is_named_and_its_pair_is_small_and_refuted(tmp_path):
    (tmp_path / "refuted-1.aco").write_text("kept")
    result = wavecheck("fuzz --json --programs 50 --out", str(tmp_path), WRONG)
    [failure] = records(result.stdout)[0]["failures"]
    assert result.exit_code == 1
    assert (failure["fault"], failure["rules"]) == ("refuted", [WRONG])
    assert failure["instructions"] <= 3
    assert (tmp_path / "refuted-1.aco").read_text() == "kept"
    assert wavecheck("check -j1", str(tmp_path / "refuted-2.aco")).exit_code == 1


def test_the_report_counts_each_rule():
    result = wavecheck("fuzz --programs 12 not_to_bfi")
    assert result.exit_code == 0
    assert "not_to_bfi:" in result.stdout
    assert result.stdout.endswith("; 0 failures\n")


def test_a_round_in_the_store_is_not_run_again(tmp_path, monkeypatch):
    arguments = ("fuzz --json --programs 50 --store", str(tmp_path / "rounds.db"), WRONG)
    first = wavecheck(*arguments)
    monkeypatch.delattr("verify.rules.fuzzing.fuzz")
    assert wavecheck(*arguments).stdout == first.stdout


def test_a_seed_repeats_a_run():
    def run(seed):
        rules = opt.RULES[-8:]
        return verify.fuzz(rules, verify.Settings(method="test", waves=8, seed=seed), programs=6).fired

    assert run(1) == run(1) != run(2)


def test_rules_that_undo_each_other_are_a_failure():
    [failure] = verify.fuzz([opt.parse_rule("v_and(a, b) -> v_and(b, a)")], programs=10).failures
    assert (failure.fault, failure.instructions) == ("endless", 1)


@pytest.mark.parametrize(
    ("name", "value", "fault"),
    [
        ("opt.engine.optimiser.encodable", lambda instructions, *_: instructions, "illegal"),
        ("opt.engine.optimiser.build", lambda *_: 1 // 0, "crash"),
    ],
)
def test_a_bug_in_the_engine(monkeypatch, name, value, fault):
    monkeypatch.setattr(name, value)
    rule = opt.parse_rule("v_and(a, v_not(b)) -> v_bfi(b, 0, a)")
    [failure] = verify.fuzz([rule], programs=200).failures
    assert (failure.fault, failure.rules, failure.instructions) == (fault, (rule.name,), 2)


def test_programs_reach_the_rare_cases():
    generator = Generator(opt.RULES)
    builders = filter(None, (generator.program(FOLD_DPP, Random(seed)) for seed in range(80)))
    text = "".join(ir.format_source(builder.source()) for builder in builders)
    for wanted in (":v[0]", "saveexec", "(precise)", "clamp", "|%", "p_unit_test 2", ".wave 32"):
        assert wanted in text


def test_a_run_needs_a_limit():
    with pytest.raises(ir.InputError, match="needs a limit"):
        verify.fuzz()
