"""`explain` says where a pair holds, and never more than was decided."""

import random
from dataclasses import replace

import pytest

import ir
import verify
from tests.commands import records, wavecheck
from tests.shared import ROOT
from verify import Settings, Verdict
from verify.rules.preconditions import oracle
from verify.rules.preconditions.regions import Region, meets
from verify.rules.preconditions.space import Space, is_possible

EXAMPLES = ROOT / "examples"


def pair(before, after, head=".target gfx10.3"):
    return ir.parse(f"{head}\n.before\n{before}\n.after\n{after}".replace("; ", "\n"))


def outcomes(explanation, outcome):
    return {(t.opcode, t.modifier, t.operand) for t in explanation.modifiers if t.outcome == outcome}


ADD3 = pair("%t = v_add_u32 %a, %b; %r = v_add_u32 %t, %c", "%r = v_add3_u32 %a, %b, %c")
MAX3 = pair("%t = v_max_f32 %a, %b; %r = v_max_f32 %t, %c", "%r = v_max3_f32 %a, %b, %c")


@pytest.mark.parametrize(
    ("source", "sentence"),
    [
        (ADD3, "Holds from GFX9. Before GFX9 the pattern cannot occur."),
        (pair("%r = v_and_b32 %a, %b", "%r = v_or_b32 %a, %b"), "Fails on every generation in every mode tried."),
        (
            pair("%t = v_xor_b32 %a, %b; %r = v_not_b32 %t", "%r = v_xnor_b32 %a, %b"),
            "Holds from GFX10. Before GFX10 there is no v_xnor_b32.",
        ),
        (
            pair("%t = v_not_b32 %b; %r = v_and_b32 0x123, %t", "%r = v_bfi_b32 %b, 0, 0x123"),
            "Holds from GFX10. Before GFX10 the new v_bfi_b32 cannot be encoded.",
        ),
        (
            pair("%r = v_mul_f32 0, %a", "%r = v_mov_b32 0"),
            "Holds on every generation only if none of SzPreserve, InfPreserve and NaNPreserve is set.",
        ),
        (
            pair("%r = v_and_b32 %a, %b", "%r = v_and_b32 %b, %a", ".target gfx11; .wave 32"),
            "Holds from GFX10. Before GFX10 the pattern cannot occur.",
        ),
    ],
)
def test_the_sentence(source, sentence):
    assert verify.explain(source, modifiers=False).sentence == sentence


def test_what_is_only_tested_is_not_said_to_hold():
    sentence = verify.explain(ADD3, Settings(method="test", waves=16)).sentence
    assert sentence.startswith("Passes the tests without a full proof from GFX9.")


def test_a_case_that_is_undecided_is_not_said_to_fail(monkeypatch):
    decide = oracle.verdict_of
    monkeypatch.setattr(
        oracle, "verdict_of", lambda *args: {Verdict.REFUTED: Verdict.UNKNOWN}.get(found := decide(*args), found)
    )
    sentence = verify.explain(pair("%r = v_mul_f32 0, %a", "%r = v_mov_b32 0"), modifiers=False).sentence
    assert sentence.startswith("Holds on every generation if none of SzPreserve, InfPreserve and NaNPreserve is set (")
    assert sentence.endswith("(otherwise it is unknown).")


def test_what_there_is_no_time_for_is_unknown(monkeypatch):
    monkeypatch.setattr(oracle.Oracle, "is_late", property(lambda self: self.checks > 3))
    explanation = verify.explain(MAX3)
    assert explanation.sentence.endswith("Time ran out before all was tried.")
    assert {row.verdict for row in explanation.rows} == {Verdict.PROVED, Verdict.UNKNOWN}


def test_every_row_agrees_with_a_check_of_its_own():
    """Most cases are inferred from others, by the questions that lifting asked and by the order of the flags."""
    source = ir.load(EXAMPLES / "drop_flush.aco")
    explanation = verify.explain(source, modifiers=False)
    space, rng = Space(source, all_modes=False), random.Random(0)
    assert explanation.checks < 200
    for row in explanation.rows:
        for _ in range(6):
            point = {axis: rng.choice(row.condition.get(axis, values)) for axis, values in space.axes.items()}
            if is_possible(point):
                case = space.pair(rng.choice(row.targets), point)
                assert oracle.Oracle(space, Settings()).check(case)[0] == row.verdict, ir.format_source(case)


def test_rows_cover_their_verdict_and_no_other():
    rng, axes = random.Random(0), {"a": ("0", "1", "2"), "b": ("0", "1"), "c": ("0", "1", "2")}
    for _ in range(50):
        points = [{"a": a, "b": b, "c": c} for a in axes["a"] for b in axes["b"] for c in axes["c"]]
        cases = [(point, rng.choice([Verdict.PROVED, Verdict.REFUTED, Verdict.UNKNOWN])) for point in points]
        rows = list(Region((), axes, cases).rows())
        assert all({row.verdict for row in rows if meets(point, row.condition)} == {v} for point, v in cases)


def test_a_field_that_differs_between_the_sides_stays_as_written():
    source = pair("%r = v_add_f32 %a, %b", ".mode round32=tz; %r = v_add_f32 %a, %b")
    explanation = verify.explain(source, modifiers=False)
    assert "round32" not in explanation.covered
    assert {row.verdict for row in explanation.rows} == {Verdict.REFUTED}


def test_an_open_question_that_turns_the_verdict_is_named():
    dpp = "row_mirror bound_ctrl:1"
    source = pair(f"%t = v_mov_b32 %a {dpp}; %r = v_sub_f32 %b, %t", f"%r = v_subrev_f32 %a, %b {dpp}")
    for answer, other, turned in (("a", "b", Verdict.REFUTED), ("b", "a", Verdict.PROVED)):
        explanation = verify.explain(replace(source, answers={"dpp_float_subrev": answer}), modifiers=False)
        assert [(d.question, d.answer, d.verdict) for d in explanation.doubts] == [("dpp_float_subrev", other, turned)]
        assert explanation.sentence.endswith("rests on the open hardware question dpp_float_subrev.")


def test_modifiers_are_excluded_only_where_after_cannot_take_them():
    explanation = verify.explain(MAX3)
    assert outcomes(explanation, "exclude") == {
        ("v_max_f32", "clamp", None),
        ("v_max_f32", "omod", None),
        ("v_max_f32", "neg", "%t"),
        ("v_max_f32", "abs", "%t"),
    }
    assert {trial.line for trial in explanation.modifiers if trial.outcome == "exclude" and not trial.operand} == {3}
    [trial] = (t for t in explanation.modifiers if (t.modifier, t.operand) == ("abs", "%b"))
    assert (trial.outcome, trial.carried) == ("carry", ("v1: %r = v_max3_f32 %a, |%b|, %c",))


def test_an_integer_clamp_must_be_excluded():
    assert [(t.modifier, t.outcome) for t in verify.explain(ADD3).modifiers] == [("clamp", "exclude")] * 2


def test_the_command():
    result = wavecheck("explain", str(EXAMPLES / "drop_flush.aco"))
    assert result.exit_code == 1
    page = (EXAMPLES.parent / "docs" / "proving.md").read_text(encoding="utf-8")
    _, *lines, _ = result.stdout.splitlines()
    assert "\n".join(lines) in page


def test_json_and_bad_input(tmp_path):
    (file := tmp_path / "add3.aco").write_text(ir.format_source(ADD3))
    result = wavecheck("explain --json", str(file))
    [record] = records(result.stdout)
    assert (result.exit_code, record["written"]) == (0, {"gfx10.3": "proved"})
    assert [(row["targets"][0], row["condition"], row["verdict"]) for row in record["rows"]] == [("gfx9", {}, "proved")]
    result = wavecheck("explain --json", str(EXAMPLES / "saturate.aco"))
    assert result.exit_code == 2
    assert "a pair needs .before and .after" in records(result.stdout)[0]["error"]
