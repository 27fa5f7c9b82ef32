"""A short round of benchmarks/soundness.py."""

from pathlib import Path

from benchmarks.soundness import run
from tests.shared import ROOT, shared
from verify.kernel.prover import Attempt, Prover

OWN = sorted(ROOT.glob("examples/right/*.aco"))


def test_no_mutant_of_our_own_pairs_is_proved_though_it_differs():
    tally, unsound = run([*OWN, *sorted(Path(__file__).with_name("pairs_with_traps").iterdir())], 40)
    assert not unsound
    assert tally["test refuted, prove refuted"] > 15


def test_no_mutant_of_the_corpus_is_proved_though_it_differs():
    tally, unsound = run(sorted(shared("corpus/bugs").glob("*.good.aco")), 40)
    assert not unsound
    assert tally["test refuted, prove refuted"] > 15


def test_a_prover_that_says_yes_to_everything_is_noticed(monkeypatch):
    monkeypatch.setattr(Prover, "prove", lambda *_: Attempt("z3"))
    assert run(OWN, 6)[1]
