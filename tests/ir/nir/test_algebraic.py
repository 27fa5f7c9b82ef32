"""Reading NIR's rules: their text, their bit sizes, their conditions, and files of them."""

import math
import re
import sys

import pytest

from ir.errors import InputError
from ir.nir.algebraic.files import holds_nir_rules, run_file
from ir.nir.algebraic.flags import possible_flags
from ir.nir.algebraic.notation import UnmodelledError, expressions, rule_of, variables
from ir.nir.algebraic.options import Options
from ir.nir.algebraic.sizes import bit_sizes
from ir.nir.algebraic.text import tuples_of, written
from ir.nir.opcodes import NIR_OPS
from tests.mesa import mesa_source, nir_opcodes

FILE = """\
import argparse
import nir_algebraic

def both_ways(search, replace):
    return [tuple([search, replace]), tuple([replace, search])]

rules = [
    (('iadd', 'a', 0),
     'a', 'true', nir_algebraic.TestStatus.XFAIL),
    *both_ways(('ineg', 'a'), ('isub', 0, 'a')),
]
for bits in (8, 16):
    rules.append((('ior', f'a@{bits}', 'a'), 'a', 'options->x'))
parser = argparse.ArgumentParser()
parser.add_argument('--out', required=True)
with open(parser.parse_args().out, 'w') as out:
    out.write(nir_algebraic.AlgebraicPass('mine', rules).render())
"""


def read(text):
    return rule_of(tuples_of(text))


def test_numbers_are_computed_and_text_reads_back():
    value = tuples_of("(('x', a, 'b@32', ~0, 1 << 31, -0.0, 0.5 / pi, -math.inf, True), ('y',)),")
    assert repr(value) == repr((("x", "a", "b@32", -1, 1 << 31, -0.0, 0.5 / math.pi, -math.inf, True), ("y",)))
    assert repr(tuples_of(written(value))) == repr(value)


def test_a_typed_rule_is_not_run(tmp_path):
    with pytest.raises(InputError, match="is not run"):
        read(f"(('iadd', a, open({str(tmp_path / 'made')!r}, 'w')), a)")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(('iadd', a, 0), a", "never closed"),
        ("(('iadd', a, 0), a, 'true', 0, 0)", "a NIR rule is (search, replacement)"),
        ("(('iadd', a), a)", "iadd takes 2 sources, not 1"),
        ("(('iaddd', a, 0), a)", "did you mean iadd"),
        ("(('iadd', a, 0), b)", "the replacement reads b"),
        ("(('iadd', '#a', 0), '#a')", "neither # nor a condition"),
        ("(('iadd', 'a.x', 'a.y'), a)", "only a replacement can have one"),
        ("(('iadd', 'a@7', 0), a)", "a bit size is 1, 8, 16, 32 or 64"),
        ("(('iadd', 'a b', 0), a)", "expected a variable"),
        ("(('iadd', a, None), a)", "not None"),
        ("(('iadd', a, 9 ** 9 ** 9), a)", "is not a number"),
        ("(('iadd', a, 1 << 64), a)", "more than 64 bits"),
        ("(('iadd', a, 0), a, 1)", "a string of C"),
        ("(('iadd', 'a@16', 'b@32'), a)", "would need both"),
        ("(('bcsel', a, b, 0), ('iand', a, b))", "to have 1 bits; say so with @1"),
        ("(('ishl', ('u2u', a), 0), a)", "to have one size"),
        ("(('ine', a, 0), ('ine', ('u2u', a), 0))", "nothing says how many bits"),
    ],
)
def test_errors(text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        bit_sizes(read(text))


def test_an_opcode_of_another_vendor_is_no_slip():
    with pytest.raises(UnmodelledError, match="fsin_agx"):
        read("(('fsin_agx', a), a)")


def test_inexact_holds_below_and_the_other_flags_do_not():
    inner, outer = expressions(read("(('~fadd(nsz,is_used_once)', ('fmul(nnan)', a, b), c), c)").search)
    assert (inner.excluded, inner.conditions) == ({"no-contract", "no-reassoc", "NaN"}, ())
    assert (outer.excluded, outer.conditions) == ({"no-contract", "no-reassoc", "Sz"}, ("is_used_once",))


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        ("(('iand', a, a), a)", {1, 8, 16, 32, 64}),
        ("(('iadd', a, 0), a)", {8, 16, 32, 64}),
        ("(('iadd', 'a@1', 0), a)", {1}),
        ("(('fneg', a), a)", {16, 32, 64}),
        ("(('fmul', a, 65536.0), a)", {32, 64}),
        ("(('fmul', a, 0.1), a)", {64}),
        ("(('ishl', b, a), b)", {32}),
        ("(('b2i', a), 0)", {1, 32}),
    ],
)
def test_the_sizes_of_a(text, sizes):
    rule = read(text)
    (a, *_) = (node for node in variables(rule.search) if node.name == "a")
    assert {each[a] for each in bit_sizes(rule)} == sizes


@pytest.mark.parametrize(
    ("condition", "can_hold"),
    [("T", True), ("!T", False), ("options->a && !T", False), ("options->a || !T", True), ("!(T || options->a)", False),
     ("(options->a & nir_lower_b) != 0 && (T)", True), ("(!T) && (options->a)", False), ("false", False)],
)  # fmt: skip
def test_a_condition_where_a_test_of_the_mode_is_true(condition, can_hold):
    options = Options(condition.replace("T", "nir_is_denorm_preserve(info->float_controls_execution_mode, 32)"))
    assert options.can_hold(lambda *asked: {asked == ("denorm_preserve", 32)}) == can_hold
    assert not options.unmodelled


def test_a_file_gives_each_rule_its_line(tmp_path):
    (file := tmp_path / "rules.py").write_text(FILE)
    assert holds_nir_rules(str(file))
    assert [(entry.line, entry.text, entry.is_known_to_fail) for entry in run_file(str(file))] == [
        (8, "(('iadd', a, 0), a)", True),
        (10, "(('ineg', a), ('isub', 0, a))", False),
        (10, "(('isub', 0, a), ('ineg', a))", False),
        (13, "(('ior', 'a@8', a), a, 'options->x')", False),
        (13, "(('ior', 'a@16', a), a, 'options->x')", False),
    ]
    assert list(tmp_path.iterdir()) == [file]
    assert "nir_algebraic" not in sys.modules


def test_the_flags_of_each_opcode_are_mesas():
    words = {"Sz": "signed_zero", "Inf": "preserve_inf", "NaN": "preserve_nan"}
    for name in NIR_OPS.keys() & nir_opcodes().keys():
        valid = nir_opcodes()[name].valid_fp_math_ctrl
        assert possible_flags(NIR_OPS[name]) == {flag for flag, word in words.items() if word in valid}, name


def test_mesas_rules_are_read():
    entries, unmodelled = run_file(str(mesa_source() / "src/compiler/nir/nir_opt_algebraic.py")), 0
    for entry in entries[::7]:
        try:
            assert bit_sizes(rule_of(tuples_of(entry.text), is_typed=False)), entry
        except UnmodelledError:
            unmodelled += 1
    assert unmodelled < len(entries) // 700
