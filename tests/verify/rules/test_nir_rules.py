"""Proving NIR's rules. Each right rule has a wrong one beside it, which lacks just what makes it right."""

import shlex

import pytest

from ir.nir.algebraic.notation import rule_of
from ir.nir.algebraic.text import tuples_of
from tests.commands import records, wavecheck
from tests.docs.manual import documented
from verify import Settings
from verify.rules.nir.cases import instances
from verify.rules.nir.modes import execution_mode
from verify.rules.nir.proofs import prove_text
from verify.rules.nir.splits import parts_of
from verify.search.refinement import Refinement

FLUSHES = "nir_is_denorm_flush_to_zero(info->float_controls_execution_mode, 32)"
TRUNCATES = "nir_is_rounding_mode_rtz(info->float_controls_execution_mode, 32)"

# A rule, and the edit that makes it wrong.
RULES = {
    "a size": ("(('ushr', ('ishl', 'a@32', 16), 16), ('iand', a, 0xffff))", "@32", ""),
    "a constant": ("(('umod', 'a@8', '#b(is_pos_power_of_two)'), ('iand', a, ('isub', b, 1)))",
                   "is_pos_power_of_two", "is_odd"),
    "a boolean": ("(('ineg', ('iand', 'a@bool32', 1)), a)", "bool", ""),
    "logic on booleans": ("(('b2i32', ('inot', a)), ('isub', 1, ('b2i32', a)))", "isub", "iadd"),
    "a range": ("(('flt', 'a@16(is_not_negative)', 0.0), False)", "negative", "positive"),
    "no wrap": ("(('ult', ('iadd@8(no_unsigned_wrap)', a, b), a), False)", "unsigned", "signed"),
    "low bits": ("(('iand(only_lower_8_bits_used)', a, 0xff), a)", "8", "16"),
    "float readers": ("(('fcanonicalize(is_only_used_as_float)', 'a@32'), a)", "only_used_as_float", "used_once"),
    "nsz": ("(('fadd@16(nsz)', a, 0.0), ('fcanonicalize', a))", "(nsz)", ""),
    "nnan": ("(('inot', ('flt(nnan)', 'a@32', b)), ('fge', a, b))", "nnan", "ninf"),
    "bcsel has no flags": ("(('bcsel', ('feq(nnan)', 'a@32', a), b, 0), b)", "l', ('feq(nnan)", "l(nnan)', ('feq"),
    "flushing": (f"(('fneg', ('fneg', 'a@32')), a, '!{FLUSHES}')", "!", ""),
    "rounding": (f"(('fmul_rtz', a, b), ('fmul', a, b), '{TRUNCATES}')", TRUNCATES, "options->x"),
    "a zero's sign is kept": ("(('bcsel@32', a, 1.0, 0.0), ('b2f(preserve_sz)', a))", "(preserve_sz)", ""),
    "a NaN is kept": ("(('ixor(is_only_used_as_float)', 'a@16', 0x8000), ('fneg(preserve_nan_inf_sz)', a))",
                      "nan_inf_", ""),
    "a packed NaN is any": ("(('pack_half_2x16_rtz_split', ('f2f32', 'a@16'), 0), ('u2u32', ('fcanonicalize', a)))",
                            "fcanonicalize", "fabs"),
    "poison frees all": ("(('iand', ('extract_u8', 'a@32', b), 255), ('extract_u8', a, b))", "255", "127"),
    "poison spreads": ("(('iand', 'a@32', 0), ('iand', ('extract_u8', a, 3), 0))", "a, 3", "a, 4"),
    "poison is not picked": ("(('iand', 'a@32', 0), ('bcsel', ('ult', a, 4), ('extract_u8', 0, a), 0))", "4", "5"),
    "a swizzle": ("(('fdot2', 'a@16', ('vec2', 1.0, 1.0)), ('fadd', 'a.x', 'a.y'))", "a.y", "a.x"),
    "any vector matches": ("(('iadd', 'a@32', 0), ('mov', a))", "('mov', a)", "'a.x'"),
    "a NaN in one component": ("(('feq', 'a@32(is_nan)', b), False)", "is_nan", "is_any_comp_nan"),
    "logic on integers": ("(('b2b1', ('iand', 'a@32', b)), ('ine', ('iand', a, b), 0))",
                          "('ine', ('iand', a, b), 0)", "('iand', ('ine', a, 0), ('ine', b, 0))"),
    "a component": ("(('unpack_32_2x16.y', a), ('unpack_32_2x16_split_y', a))", ".y", ".x"),
    "every component": ("(('vec2', ('ineg', a), ('ineg', b)), ('ineg', ('vec2', a, b)))", "a, b)))", "a, a)))"),
    "each source of a bcsel": ("(('bcsel', a, ('fabs@32', b), ('fabs', c)), ('fabs', ('bcsel', a, b, c)))",
                               "b, c)))", "c, c)))"),
    "contraction": ("(('fadd@16(contract)', ('fmul', a, b), c), ('ffma', a, b, c))", "(contract)", ""),
}  # fmt: skip


def prove(text, **mode):
    return prove_text(text, Settings(waves=1024), mode)


@pytest.mark.parametrize("name", RULES)
def test_proved(name):
    assert prove(RULES[name][0]).verdict == "proved"


@pytest.mark.parametrize("name", RULES)
def test_refuted(name):
    text, old, new = RULES[name]
    assert old in text
    found = prove(text.replace(old, new, 1))
    assert found.verdict == "refuted"
    assert [x.hex for x in found.counterexample.search] != [x.hex for x in found.counterexample.replacement]


def test_a_counterexample_has_the_size_and_the_values():
    example = prove("(('ushr', ('ishl', a, 16), 16), ('iand', a, 0xffff))").counterexample
    a, before, after = (int(values[0].hex, 16) for values in (example.inputs, example.search, example.replacement))
    assert (example.sizes, before, after) == ("64", a % 2**48, a % 2**16)


def test_one_input_in_four_billion():
    example = prove("(('ieq', ('imul', 'a@32', 0x12345677), 0x7654321), False)").counterexample
    assert int(example.inputs[0].hex, 16) * 0x12345677 % 2**32 == 0x7654321


@pytest.mark.parametrize("wrong_at", [None, 7, 9])
def test_the_parts_of_a_split_case_cover_it(wrong_at):
    """The rule is wrong for one count alone. 9 is the count 1, with a higher bit that the shift ignores."""
    wrong = "False" if wrong_at is None else f"('ieq', b, {wrong_at})"
    rule = rule_of(tuples_of(f"(('ishl', 'a@8', b), ('bcsel', {wrong}, 1, ('imul', a, ('ishl', 1, b))))"))
    (instance,) = instances(rule, strict=False)
    parts = parts_of(instance.plain_case(execution_mode({})))
    verdicts = [Refinement(part, [part.comparison], Settings(waves=64)).decide().verdict for part in parts]
    failing = None if wrong_at is None else wrong_at % 8
    assert verdicts == [*("refuted" if count == failing else "proved" for count in range(8)), "vacuous"]


def test_mode_narrows_the_cases():
    rule = "(('fmul', 'a@32', 1.0), a)"
    assert "denorm32=flush" in prove(rule).counterexample.mode
    assert prove(rule, denorm32="keep").verdict == "proved"


def test_an_inexact_rule_is_never_proved_over_the_reals():
    rule = "(('~fadd@32', ('fmul', a, b), ('fmul', a, c)), ('fmul', a, ('fadd', b, c)))"
    found = prove(rule)
    assert (found.verdict, found.is_inexact) == ("tested", True)
    assert prove(rule.replace("~", "")).verdict == "refuted"
    assert prove(rule.replace("('fadd', b", "('fsub', b")).verdict == "refuted"


@pytest.mark.parametrize(
    "rule", ["(('iand', 'a(is_mine)', 1), X)", "(('iand(is_mine)', a, 1), X)", "(('iand', a, 1), X, 'is_mine(shader)')"]
)
def test_a_condition_with_no_model(rule):
    found = prove(rule.replace("X", "a"))
    assert (found.verdict, found.counterexample) == ("unsupported", None)
    assert "is_mine" in found.detail
    assert prove(rule.replace("X", "('iand', 1, a)")).verdict == "proved"


@pytest.mark.parametrize(
    "rule", ["(('iadd', a, 1), a, 'false')", "(('iadd', '#a(is_odd)', 'a(is_unsigned_multiple_of_2)'), 1)"]
)
def test_a_rule_that_never_matches(rule):
    assert prove(rule).verdict == "vacuous"


@pytest.mark.parametrize(("words", "status"), [("('imul', a, 4)", 0), ("('inot', ('flt'", 1), ("'~fadd'", 0)])
def test_the_commands_of_the_manual(words, status):
    command, shown = documented(words)
    done = wavecheck("", *shlex.split(command)[1:], "-j1")
    assert done.exit_code == status
    assert [line.split("  ")[0] for line in done.stdout.splitlines()[:1]] == [line.split("  ")[0] for line in shown[:1]]
    assert done.stdout.splitlines()[1:] == shown[1:]


def test_a_file_with_a_store(tmp_path, monkeypatch):
    rules = ["(('iadd', 'a', 0), 'a')", "(('iadd', 'a', 1), 'a')", "(('iadd', 'a'), 'a')", "(('fsin_agx', 'a'), 'a')"]
    file = tmp_path / "rules.py"

    def run():
        file.write_text("import nir_algebraic\nnir_algebraic.AlgebraicPass('p', [\n" + ",\n".join(rules) + "])")
        done = wavecheck("prove --json -j1", str(file), "--store", str(tmp_path / "store"))
        assert done.exit_code == 1
        return [(found["line"], found.get("verdict", "error")) for found in records(done.stdout)]

    assert run() == [(3, "proved"), (4, "refuted"), (5, "error"), (6, "unsupported")]
    rules[2:] = []
    rules.insert(0, "(('ior', 'a', 0), 'a')")
    asked = []
    monkeypatch.setattr("verify.cli.prove_nir.prove_text", lambda text, *_, **__: asked.append(text) or prove(text))
    assert run() == [(3, "proved"), (4, "proved"), (5, "refuted")]
    assert asked == ["(('ior', a, 0), a)"]


def test_a_file_that_fails_is_an_error_at_its_line(tmp_path):
    (file := tmp_path / "rules.py").write_text("import nir_algebraic\nrules = [missing]\n")
    done = wavecheck("prove", str(file))
    assert done.exit_code == 2
    assert f"{file}:2: NameError" in done.stderr
