"""Every guard that is printed is read back by `prove` and proved, and no part of it can go."""

import random
import re
import shlex
from itertools import product

import pytest

import ir
import opt
import verify
from opt.language.call_syntax import split
from opt.language.conditions import alternatives
from tests.commands import records, wavecheck
from tests.shared import ROOT
from tests.verify.rules.test_explain import pair
from verify.rules.preconditions import guards, oracle
from verify.rules.preconditions.as_rule import as_rule

MANUAL = "".join(page.read_text(encoding="utf-8") for page in sorted(ROOT.glob("docs/*.md")))


def verdict(rule, conditions):
    return verify.prove(opt.parse_rule(" if ".join(filter(None, (rule, ", ".join(conditions)))))).verdict


@pytest.mark.parametrize(
    ("source", "guard"),
    [
        (pair("%t = v_xor_b32 %a, %b; %r = v_not_b32 %t", "%r = v_xnor_b32 %a, %b"), ""),
        (ir.load(ROOT / "examples" / "findings" / "dpp_shift.aco"), "gfx11+"),
        (
            ir.load(ROOT / "examples" / "findings" / "mad_mix_denormals.aco"),
            "fused_mad_mix=1 or (denorm32=flush and denorm16_64=flush)",
        ),
    ],
)
def test_the_guard_of_a_pair_is_proved_and_each_condition_is_needed(source, guard):
    record = verify.explain(source, verify.Settings(timeout=600), modifiers=False).to_json()
    assert (record["guard"], record["guard_is_weakest"]) == (guard, True)
    conditions = list(filter(None, split(guard, ",")))
    assert verdict(record["rule"], conditions) == "proved"
    for dropped in conditions:
        assert verdict(record["rule"], [other for other in conditions if other != dropped]) == "refuted"


def test_the_manual_infers_flags_one_by_one(monkeypatch):
    monkeypatch.chdir(ROOT)
    [(command, shown)] = re.findall(r"```sh\nwavecheck (explain \S*doubling.aco)\n```\n\n```text\n([^`]*)", MANUAL)
    [record] = records(wavecheck(command, "--json", "--timeout=600").stdout)
    assert (record["sentence"], record["guard"]) == (shown.strip(), "!InfPreserve or !no-contract, denorm32!=keep_in")
    assert {"condition": {"InfPreserve": ["1"], "no-contract": ["1"]}, "verdict": "refuted"}.items() <= record[
        "flag_rows"
    ][-1].items()
    assert record["rows"][-1]["condition"] == {"preserve_signed_zero_inf_nan32": ["1"], "precise": ["1"]}


@pytest.mark.parametrize(
    "command", re.findall(r"^(?:  try +)?wavecheck (prove '(?!.*cond\)).* if .*!.*')$", MANUAL, re.M)
)
def test_a_guard_in_the_manual_is_proved(command):
    assert wavecheck(command, "-j1", "--require-proof").exit_code == 0


def test_the_guard_for_a_family_covers_every_member_and_repeats_nothing():
    line = "v_mul_f{16,32}(1.0, a) -> a if gfx12, round32=ne, round16_64=ne"
    [suggested] = re.findall(r"  try +wavecheck (.*)", wavecheck("prove -j1 --timeout=600", line).stdout)
    assert shlex.split(suggested) == ["prove", f"{line}, !must_flush_denorms16_64, !must_flush_denorms32"]
    assert wavecheck(suggested, "-j1", "--require-proof").exit_code == 0


def test_a_guard_keeps_out_what_is_undecided_and_says_so(monkeypatch):
    def by_flags(pair, _):
        flags = next(pair.source.before.instructions()).definitions[0].flags
        return verify.Verdict.UNKNOWN if "Inf" in flags else verify.Verdict.PROVED

    monkeypatch.setattr(oracle, "verdict_of", by_flags)
    guard = verify.explain(pair("%r = v_not_b32 %a", "%r = v_not_b32 %a"), modifiers=False).guard
    assert (guard.text, guard.is_exact) == ("!InfPreserve", False)


@pytest.mark.parametrize(
    ("harmful", "condition", "guard"),
    [
        (
            [{"NaN"}, {"no-contract", "no-reassoc"}],
            "neither NaNPreserve nor (precise) is set",
            "!NaNPreserve, !precise",
        ),
        (
            [{"Sz"}, {"Inf", "no-contract"}],
            "SzPreserve is not set, and if InfPreserve is not set or no-contract is not set",
            "!SzPreserve, !InfPreserve or !no-contract",
        ),
    ],
)
def test_the_words_for_flags(monkeypatch, harmful, condition, guard):
    def by_flags(pair, _):
        flags = next(pair.source.before.instructions()).definitions[0].flags
        return verify.Verdict.REFUTED if any(map(flags.issuperset, harmful)) else verify.Verdict.PROVED

    monkeypatch.setattr(oracle, "verdict_of", by_flags)
    explanation = verify.explain(pair("%r = v_not_b32 %a", "%r = v_not_b32 %a"), modifiers=False)
    assert (explanation.sentence, explanation.guard.text) == (f"Holds on every generation only if {condition}.", guard)


@pytest.mark.parametrize(
    "text",
    [
        "s2: %0:exec = s_mov_b64 %m; %r = v_not_b32 %a; p_unit_test 0, %r",
        "%x = v_not_b32 %a; %y = v_not_b32 %x; p_unit_test 0, %x; p_unit_test 1, %y",
        "s1: %a, v1: %b = p_startpgm; %r = v_and_b32 %a, %b; p_unit_test 0, %r",
        "; ".join(f"%x{n + 1} = v_bfi_b32 %x{n}, %x{n}, %x{n}" for n in range(12)),
    ],
    ids=["exec", "two outputs", "a scalar input", "much sharing"],
)
def test_a_pair_that_no_line_says_gets_no_rule(text):
    assert as_rule(pair(text, text)) is None


def test_a_factored_guard_means_what_its_clauses_do():
    rng, parts = random.Random(0), ["gfx9+", "!SzPreserve", "!no-contract", "round32=ne", "denorm32=keep"]
    for _ in range(60):
        clauses = [rng.sample(parts, rng.randint(1, 3)) for _ in range(rng.randint(1, 3))]
        ways = alternatives(", ".join(guards._factored(clauses)))
        for truths in product((False, True), repeat=len(parts)):
            met = {part for part, is_met in zip(parts, truths, strict=True) if is_met}
            assert any(map(met.issuperset, ways)) == all(map(met.intersection, clauses))
