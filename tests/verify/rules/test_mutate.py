"""`mutate` tells a checker that works from one that does not."""

from dataclasses import replace

import pytest

import opt
import verify
from tests.commands import records, wavecheck
from verify import Verdict
from verify.rules import mutation
from verify.rules.mutation.edits import edited

AND_OR = "v_or(v_and(a, b), c) -> v_and_or(a, b, c) if gfx9+"


def outcomes(line):
    return {m.mutation: (m.outcome, m.reason.partition(":")[0]) for m in verify.mutate(opt.parse_rule(line), edits=20)}


def test_each_mutant_is_refuted_rejected_or_proved():
    assert outcomes(AND_OR) == {
        "drop the guard 'gfx9+'": ("killed", "lint"),
        "swap %a and %b in v_and_or_b32": ("equivalent", "proved"),
        "swap %a and %c in v_and_or_b32": ("killed", "refuted"),
        "swap %b and %c in v_and_or_b32": ("killed", "refuted"),
    }


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [
        ("signs", "v_mul_f32 -%a, 2.0", {"v_mul_f32 %a, 2.0", "v_mul_f32 -|%a|, 2.0"}),
        ("constants", "v_add_u32 0xff, $(1 << $k)", {"v_add_u32 0xfe, $(1 << $k)", "v_add_u32 0xff, $((1 << $k) + 1)"}),
        ("output", "v_rcp_f32 %a *2", {"v_rcp_f32 %a clamp *2", "v_rcp_f32 %a", "v_rcp_f32 %a *4"}),
        ("routes", "v_mov_b32 %a row_shl:1 fi", {"v_mov_b32 %a row_shr:1 fi", "v_mov_b32 %a row_shl:1"}),
        ("opcodes", "v_min_u32 %a, %b", {"v_max_u32 %a, %b", "v_min_i32 %a, %b"}),
    ],
)
def test_edits(kind, old, new):
    assert {text.partition("=> %r = ")[2].strip() for _, text in edited(f"x => %r = {old}", kind)} == new


@pytest.mark.parametrize("claimed", [Verdict.PROVED, Verdict.TESTED])
def test_a_prover_that_misses_a_difference_leaves_survivors(monkeypatch, claimed):
    def careless(rule, settings):
        result = verify.prove(rule, settings)
        return result if settings.method == "test" else replace(result, verdicts=(claimed,))

    monkeypatch.setattr(mutation, "prove", careless)
    assert outcomes(AND_OR)["swap %a and %c in v_and_or_b32"][0] == "survived"
    assert wavecheck("mutate -j1", AND_OR).exit_code == 1


def test_the_command():
    result = wavecheck("mutate -j1 --json --edits 2 not_to_bfi")
    assert result.exit_code == 0
    assert [(r["rule"], r["outcome"]) for r in records(result.stdout)] == [("not_to_bfi", "killed")] * 2


def test_a_wrong_rule_is_not_mutated():
    result = wavecheck("mutate -j1", "v_and(a, b) -> v_or(a, b)")
    assert result.exit_code == 2
    assert "is refuted as it stands" in result.output
