"""Cut points: found, proved, and never mistaken for outputs."""

import re
from unittest.mock import Mock, patch

import pytest

import ir
from emu.interpreter.interpreter import Interpreter
from ir.aco.program import Provenance
from tests.pairs import edited, pair, result, verdict
from verify import Settings, check
from verify.kernel.fragments import machine_for
from verify.kernel.refinement import RejectedError
from verify.routes.shaders import attempt_proof
from verify.search import lemmas


def chain(length, fused, last="%x{}"):
    lines = ["v1: %x0, v1: %a, v1: %b = p_startpgm"]
    for i in range(1, length + 1):
        steps = f"%t{i} = v_mul_f32 %x{i - 1}, %a; %y{i} = v_add_f32 %t{i}, %b"
        lines += [f"%y{i} = v_fma_f32 %x{i - 1}, %a, %b" if fused else steps, f"%x{i} = v_fract_f32 %y{i}"]
    return "; ".join([*lines, f"p_unit_test 0, {last.format(length)}"])


def test_equal_problems_are_solved_once(monkeypatch):
    lemmas.solve.cache_clear()
    monkeypatch.setattr(lemmas, "Refinement", refinement := Mock(wraps=lemmas.Refinement))
    found = result(chain(60, False), chain(60, True))
    assert (found.verdict, found.liberties[-1], len(found.obligations)) == ("proved", "contract", 61)
    assert 1 <= refinement.call_count <= 3
    assert (found.obligations[0].before_line, found.obligations[0].after_line) == (5, 187)


def test_cut_points_are_found_by_simulation_when_names_mislead():
    shifted = re.sub(r"%y(\d+)", lambda name: f"%y{25 - int(name[1])}", chain(24, True))
    assert verdict(chain(24, False), shifted) == "proved"
    assert verdict(chain(24, False), re.sub(r"%(\w+)", r"%new_\1", chain(24, True))) == "proved"


def test_a_fault_is_refuted_through_the_choices_below_it_and_shown_where_it_is():
    wrong = edited(chain(40, True), {"v_fma_f32 %x33, %a, %b": "v_fma_f32 %x33, %a, -%b"})
    example = result(chain(40, False), wrong, timeout=300).counterexample
    assert [line.text for line in example.after_trace if line.parts_here] == ["v1: %y34 = v_fma_f32 %x33, %a, -%b"]
    assert [line.text for line in example.before_trace if line.parts_here] == ["v1: %y34 = v_add_f32 %t34, %b"]
    excerpt = ir.parse(example.excerpt)
    assert [len(program.blocks[0].instructions) for program in excerpt.programs] == [4, 3]
    assert check(excerpt)[0].verdict == "refuted"


def test_a_value_that_differs_is_no_fault_unless_an_output_does():
    before = chain(30, False, "%r").replace("p_unit", "%d = v_sub_f32 %x30, %a; %r = v_mul_f32 |%d|, %b; p_unit")
    assert verdict(before, {"v_sub_f32 %x30, %a": "v_sub_f32 %a, %x30"}) == "proved"


def test_a_choice_made_at_one_cut_point_holds_at_the_next():
    """One reader cannot have the sum fused while another has it not: `before` gives 0 whichever it chooses."""

    def twice(length):
        last = f"%y{length}"
        before = chain(length, False, "%r").replace("p_unit", f"%r = v_xor_b32 {last}, {last}; p_unit")
        return before, {f"%r = v_xor_b32 {last},": f"%f = v_fma_f32 %x{length - 1}, %a, %b; %r = v_xor_b32 %f,"}

    source = pair(*twice(12))
    assert isinstance(attempt_proof(source, machine_for(source, *source.targets), Settings())[0], RejectedError)
    assert verdict(*twice(2), timeout=60) == "refuted"


def test_a_rewrite_is_proved_though_hard_arithmetic_follows():
    rest = "%u = v_mul_lo_u32 %t, %b; %v = v_fma_f32 %u, %u, %a; %r = v_mul_hi_u32 %v, %u; p_unit_test 0, %r"
    before = f"v1: %a, v1: %b = p_startpgm; %t = v_add_f32 %a, %a; {rest}"
    found = result(before, {"v_add_f32 %a, %a": "v_mul_f32 2.0, %a"})
    assert (found.verdict, len(found.obligations)) == ("proved", 2)


def test_a_cut_point_that_is_only_tested_proves_nothing():
    hard = (
        "%o = v_or_b32 %a, %b; %n = v_and_b32 %a, %b; %x = v_xor_b32 %a, %n; %y = v_xor_b32 %b, %n; "
        "%t = v_mul_lo_u32 %o, %n; %u = v_mul_lo_u32 %x, %y; %r = v_add_u32 %t, %u"
    )
    before = "v1: %a, v1: %b = p_startpgm; %r = v_mul_lo_u32 %a, %b; ds_write_b32 %a, %r"
    assert verdict(before, {"%r = v_mul_lo_u32 %a, %b": hard}, timeout=0.2) == "tested"
    assert verdict(before, before, method="test") == "tested"


def test_assumptions_that_cannot_all_hold_prove_nothing():
    before = (
        "v1: %a = p_startpgm; %n = v_not_b32 %a; %x = v_and_b32 0xffff, (is16bit)%a; "
        "%y = v_and_b32 0xffff, (is16bit)%n; ds_write_b32 %x, %y"
    )
    assert verdict(before.replace("(is16bit)%n", "%n"), {"v_and_b32 0xffff, (is16bit)%a": "v_mov_b32 %a"}) == "proved"
    both = {f"v_and_b32 0xffff, (is16bit)%{name}": f"v_mov_b32 %{name}" for name in "an"}
    assert verdict(before, both) == "unknown"


def test_a_claim_in_after_needs_a_proof():
    before = "v1: %a = p_startpgm; %t = v_and_b32 0xff, %a; %x = v_add_u32 %t, %a; ds_write_b32 %x, %a"
    assert "could not be proved" in result(before, {"%t, %a; ds": "%t, (is16bit)%a; ds"}).warnings[0]


def test_a_claim_that_holds_gives_no_warning():
    before = "v1: %a = p_startpgm; %t = v_and_b32 0xff, %a; %x = v_add_u32 %t, %a; ds_write_b32 %x, %a"
    assert not result(before, {"v_add_u32 %t": "v_add_u32 (is16bit)%t"}).warnings


def test_a_log_that_gives_no_mode_is_not_refuted_for_its_mode():
    before = "v1: %a, v1: %b = p_startpgm; %t = v_add_f16 %a, %b; %r = v_mul_f16 2.0, %t; ds_write_b16 %a, %r"
    folded = {"%t = v_add_f16 %a, %b; %r = v_mul_f16 2.0, %t": "%r = v_add_f16 %a, %b *2"}

    def from_log(edits, mode):
        source = pair(before, edits)
        logged = ir.Source(source.before, source.after, source.targets, provenance=Provenance("cs", (), mode=mode))
        return check(logged, Settings(waves=256))[0].verdict

    assert from_log(folded, "read") == "refuted"
    assert from_log(folded, "defaulted") == "unknown"
    assert from_log({"2.0": "4.0"}, "defaulted") == "refuted"


def test_a_wrong_pair_is_run_no_more_often_for_being_long():
    def runs(length):
        steps = (
            f"v1: %l{i} = ds_read_b32 %x{i}; %x{i + 1} = v_xor_b32 4, %l{i}; ds_write_b32 %p, %x{i + 1}"
            for i in range(length)
        )
        before = f"v1: %x0, v1: %p = p_startpgm; {'; '.join(steps)}"
        with patch.object(Interpreter, "run", autospec=True, side_effect=Interpreter.run) as run:
            assert verdict(before, {f"4, %l{length - 1};": f"8, %l{length - 1};"}) == "refuted"
        return sum(len(call.args[0].program.blocks[0].instructions) > length for call in run.call_args_list)

    assert runs(160) <= runs(80) <= 8


def test_depth_is_no_obstacle():
    lines = "; ".join(f"%x{i + 1} = v_xor_b32 %x{i}, %a" for i in range(1200))
    before = f"v1: %x0, v1: %a = p_startpgm; {lines}; p_unit_test 0, %x1200"
    assert verdict(before, {"v_xor_b32 %x5, %a": "v_xor_b32 %a, %x5"}) == "proved"
    assert verdict(before, {"v_xor_b32 %x5, %a": "v_or_b32 %a, %x5"}) == "refuted"


def test_the_sides_part_at_a_value_that_has_no_twin_by_name():
    start, store = "s1: %a, s1: %b, v1: %p = p_startpgm", "v2: %v = p_create_vector %r, {}; ds_write_b64 %p, %v"
    before = f"{start}; s1: %t, s1: %f:scc = s_lshl_b32 %a, 2; s1: %r, s1: %c:scc = s_add_u32 %t, %b; {store}"
    after = f"{start}; s1: %r, s1: %d:scc = s_lshl2_add_u32 %a, %b; {store}"
    example = result(before.format("%c"), after.format("%d")).counterexample
    parting = [line.text for line in (*example.before_trace, *example.after_trace) if line.parts_here]
    assert [text.split()[5] for text in parting] == ["s_add_u32", "s_lshl2_add_u32"]
    assert check(ir.parse(example.excerpt))[0].verdict == "refuted"


@pytest.mark.parametrize("seed", range(4))
def test_double_rounding_is_found_by_testing_and_only_its_own_question_lifts_it(seed):
    start, store = "v1: %a, v1: %b, v1: %p = p_startpgm", "ds_write_b16 %p, %r"
    before = f"{start}; v1: (precise)%t = v_mul_f32 %a, %b; v2b: %r = v_cvt_f16_f32 %t; {store}"
    after = f"{start}; v2b: (precise)%r = v_fma_mixlo_f16 %a, %b, -0; {store}"
    example = result(before, after, method="test", seed=seed).counterexample
    assert example.lifted_by == ("mixlo_rounding=twice",)


def test_a_needle_that_only_a_solver_finds_is_refuted():
    start, store = "v1: %a, v1: %b, v1: %p = p_startpgm", "ds_write_b32 %p, %r"
    needle = "%x = v_add_u32 0x1234567, %a; %y = v_mul_u32_u24 77, %b; %z = v_xor_b32 %x, %y"
    before = f"{start}; {needle}; %m = v_cmp_eq_u32 0x7654321, %z; %r = v_cndmask_b32 %a, %b, %m; {store}"
    assert verdict(before, f"{start}; %r = v_mov_b32 %a; {store}") == "refuted"


@pytest.mark.parametrize(
    "load", ["v1: %l = ds_read_b32 %p", "v2: %w = ds_read_b64 %p; v1: %l = p_extract_vector %w, 1"]
)
@pytest.mark.parametrize("depth", [0, 5])
def test_a_needle_is_followed_up_to_the_memory_that_it_comes_from(load, depth):
    steps = "".join(
        f"%y{i} = v_xor_b32 0x5a5a5a, %x{i}; %x{i + 1} = v_add_u32 0x1234567, %y{i}; " for i in range(depth)
    )
    start = f"v1: %p = p_startpgm; {load}; %x0 = v_add_u32 0x3456789, %l; {steps}ds_write_b32 %p, %x{depth} offset0:64"
    before = f"{start}; %m = v_cmp_eq_u32 0x7654321, %x{depth}; %r = v_cndmask_b32 %l, 0, %m; ds_write_b32 %p, %r"
    assert verdict(before, {"0x7654321": "0x7654322"}) == "refuted"


def test_a_dpp_move_is_folded_into_one_of_its_two_readers_across_register_allocation():
    dpp = "row_ror:8 bound_ctrl:1"
    text = (
        f"v1: %a:v[0] = p_startpgm; p_logical_start; v1: %t:v[1] = v_mov_b32 %a:v[0] {dpp}; "
        "v1: %r:v[2] = v_not_b32 %t:v[1]; ds_write_b32 %t:v[1], %r:v[2]; p_logical_end"
    )
    before = re.sub(r":v\[\d\]", "", text)
    assert verdict(before, edited(text, {"v_not_b32 %t:v[1]": f"v_not_b32 %a:v[0] {dpp}"})) == "proved"


def test_an_excerpt_does_not_cut_a_value_from_the_one_that_it_is_part_of():
    start, store = "v1: %a, v1: %p = p_startpgm", "ds_write_b16 %p, %r"
    before = f"{start}; v2b: %h = p_extract_vector %a, 0; v2b: %r = v_add_u16 1, %h; {store}"
    example = result(before, f"{start}; v2b: %r = v_add_u16 2, %a; {store}", ".target gfx9").counterexample
    assert example.excerpt is None or len(ir.parse(example.excerpt).before.start.definitions) == 1
