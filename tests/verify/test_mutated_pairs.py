"""A short round of benchmarks/soundness.py."""

from dataclasses import replace
from pathlib import Path

from benchmarks.soundness import pairs_in, run
from ir.isa.target import parse_target
from tests.emu.interpreter.lavapipe.shaders import FRAME, SHADERS
from tests.radv import build_of, compiled
from tests.shared import ROOT, shared
from verify.kernel.prover import Attempt, Prover
from verify.radv.driver.capture import Compiler, capture
from verify.testing.mutants import CHANGES

OWN = sorted(ROOT.glob("examples/right/*.aco"))


def test_no_mutant_of_our_own_pairs_is_proved_though_it_differs():
    tally, unsound = run(pairs_in([*OWN, *sorted(Path(__file__).with_name("pairs_with_traps").iterdir())]), 40)
    assert not unsound
    assert tally["refuted"] > 15


def test_no_mutant_of_the_corpus_is_proved_though_it_differs():
    tally, unsound = run(pairs_in(sorted(shared("corpus/bugs").glob("*.good.aco"))), 40)
    assert not unsound
    assert tally["refuted"] > 15


def test_no_mutant_of_a_compiled_shader_is_proved_though_it_differs():
    compiler = Compiler(parse_target("navi21"), 64, build_of(None))
    names = ("if_else", "break_and_continue", "rotating_phis", "boolean_phi", "lds_tree", "subgroup_in_branch")
    shaders = [compiled((FRAME % SHADERS[name]).encode(), "comp") for name in names]
    pairs = [capture(shader, compiler)[0].source("shader") for shader in shaders]
    tally, unsound = run([*pairs, *(replace(pair, before=pair.after, provenance=None) for pair in pairs)], 50)
    assert not unsound
    assert {kind for kind in CHANGES if tally[f"refuted after a change of {kind}"]} == set(CHANGES)


def test_a_prover_that_says_yes_to_everything_is_noticed(monkeypatch):
    monkeypatch.setattr(Prover, "prove", lambda *_: Attempt("z3"))
    assert run(pairs_in(OWN), 6)[1]
