"""The notation of rules, and the facts about readers and constants that the engine relies on."""

import random

import pytest

import ir
import opt
from emu.isa.machine import Machine
from emu.isa.semantics import SEMANTICS
from emu.terms.term import const
from ir.aco.printer import format_instruction
from ir.isa.mode import FloatMode
from ir.isa.opcodes import OPCODES
from ir.isa.target import GENERATIONS
from opt.language.expressions import PRIMITIVES, parse_expression
from opt.language.readers import flushes_from, is_float, stand_ins
from verify import Verdict, prove
from verify.rules.cases import ON_TERMS

GFX9 = ir.Overrides(targets=("gfx9",))
SHIFTS = "%t = v_lshlrev_b32 $j, %a; %r = v_lshlrev_b32 $k, %t => %r = v_lshlrev_b32 $($j + $k), %a"


def one(text, *guards):
    return opt.Rule("mine", "", lambda: [opt.rewrite(text, *guards)])


@pytest.mark.parametrize(
    "text, value",
    [
        ("$k - 8", 2**32 - 2),
        ("1 << $k | ~$k & 1", 65),
        ("1 << $k * 6", 0),
        ("-$k >> 28", 15),
        ("2 < $k <= 6 and not $k == 7", 1),
        ("$k and 1 or 0", 1),
        ("-1 < $k", 0),
        ("-1 < signed($k)", 1),
        ("popcount($k) + trailing_zeros($k) + trailing_zeros(0)", 35),
    ],
)
def test_expressions(text, value):
    assert parse_expression(text).value({"const_k": 6}) == value


@pytest.mark.parametrize("name", PRIMITIVES)
def test_a_proof_computes_as_the_engine_does(name):
    rng = random.Random(name)
    values = [0, 1, 31, 32, 33, 2**31, 2**32 - 1, *(rng.getrandbits(32) for _ in range(4))]
    for pair in ((a, b)[: 1 if name == "popcount" else 2] for a in values for b in values):
        assert ON_TERMS[name](*(const(x, 32) for x in pair)).value == PRIMITIVES[name](*pair)


@pytest.mark.parametrize(
    "condition, verdict",
    [
        ("($j & 31) + ($k & 31) < 32", Verdict.PROVED),
        ("($j & 31) + ($k & 31) <= 32", Verdict.REFUTED),
        ("$j < 16 and $k < 16 or $j == 0x12345 and $k == 31", Verdict.REFUTED),
        ("$j < 3 and $j > 5", Verdict.VACUOUS),
    ],
)
def test_constants_are_proved_for_all_values(condition, verdict):
    assert prove(one(SHIFTS, opt.where(condition)), overrides=GFX9).verdict == verdict


@pytest.mark.parametrize("second, last", [(4, "v_lshlrev_b32 7, %a"), (30, "v_lshlrev_b32 30, %t")])
def test_a_condition_is_asked_of_the_constants(second, last):
    source = ir.parse(f".target gfx9\n%t = v_lshlrev_b32 3, %a\n%r = v_lshlrev_b32 {second}, %t")
    *_, root = opt.optimise(source, [one(SHIFTS, opt.where("$j + $k < 32"))]).source.after.instructions()
    assert format_instruction(root) == f"v1: %r = {last}"


@pytest.mark.parametrize(
    "text",
    [
        "%t = v_mul_f32 -1.0, %a; %r = any_b32 %t => %r = any_b32 -%a",
        "%t = v_mul_f32 -1.0, %a; %r = any_f32 %t => %r = any_f32 -%a",
        "%t = v_xor_b32 0x8000, %a; %r = any_b32 %t => %r = any_b32 -%a",
        "v1: %t = p_extract %a, 1, 8, 1; %r = any_b16 %t => %r = any_b16 %a src0_sel:ubyte1",
        "%t = v_and_b32 0xffff, %a; v1: %r = any_use %t => v1: %r = any_use %a",
        "%t = v_cmp_lt_f32 %a, %b; %r, %s = s_not_lm %t => %r = v_cmp_nlt_f32 %a, %b",
        "%t, %f = s_lshl_b32 %a, 2; %r, %c = s_add_u32 %t, %b => %r, %c = s_lshl2_add_u32 %a, %b",
        "%r = v_mul_lo_u32 (is24bit)%a, %b => %r = v_mul_u32_u24 %a, %b",
    ],
)
def test_wrong_rules_are_refuted(text):
    assert prove(one(text), overrides=GFX9).verdict == Verdict.REFUTED


@pytest.mark.parametrize(
    "text, guard, cause",
    [
        ("%r = v_not_b32 $k => %r = v_mov_b32 $(~$j)", None, r"\$j is no constant"),
        ("%r = v_not_b32 $k => %r = v_mov_b32 $(~$k", None, "not closed"),
        ("%r = v_not_b32 $k => %r = v_mov_b32 $($k / 2)", None, r"cannot compute \$k / 2"),
        ("%r = v_not_b32 $(1) => %r = v_mov_b32 -2", None, "only the replacement"),
        ("%r = v_not_b32 %a => %r = v_mov_b32 %a", opt.where("$k < 2"), r"\$k is no constant"),
        ("%t = v_mov_b32 %a; %r = any_f32 %t => %r = v_mov_b32 %a", None, "ends both"),
        ("%t = v_mov_b32 %a; %r = any_f32 %t => %r = any_f32 %a clamp", None, "only its operand"),
        ("%t = v_mov_b32 %a; %r = any_f32 %t => %r = any_f32 %a", opt.needs(opt.Permit.DENORMAL, "%t"), "has none"),
        ("%t = v_not_b32 %a; %r = v_not_b32 (is16bit)%t => %r = v_mov_b32 %a", None, "no flags"),
        ("%r = v_not_b32 %a => %q = v_not_b32 %a", None, "the same values"),
        ("%r = s_mov_b32 %a => %r = s_mov_b32 %0:m0", None, "no registers"),
    ],
)
def test_what_could_not_run_as_it_is_proved_is_refused(text, guard, cause):
    with pytest.raises(ir.InputError, match=cause):
        opt.rewrite(text, *filter(None, [guard])).pattern(64)


def test_a_stand_in_stands_only_for_operands_that_are_fetched_as_its_own():
    """The emulator fetches operands in one place, by these traits, and an opcode's function sees only the result."""
    operands = [(name, i) for name, opcode in OPCODES.items() if opcode.results for i in range(len(opcode.operands))]
    floats = 0
    for name, index in operands:
        for reader in stand_ins(name, index, False) | stand_ins(name, index, True):
            semantics = SEMANTICS[name]
            assert not (semantics.lanes or semantics.whole_wave), name
            for target in GENERATIONS if is_float(reader) else ():
                floats += 1
                flushing = semantics.flushing
                flushing = flushing(Machine(target, FloatMode(), 64, {})) if callable(flushing) else flushing
                assert not semantics.sees_nan_bits, name
                assert flushing != "never" or target.gfx < flushes_from(name), name
    assert floats > 1000
