"""Each way to a proof has a wrong twin, and no fault of a solver gives one."""

import sys

import pytest

from emu.terms.bits import lane_bit
from emu.terms.floats import Rounding, approximate, fadd, fma, fmax, fmul, number
from emu.terms.term import variable
from tests.commands import records, wavecheck
from tests.shared import ROOT
from tests.verify.test_checker import run
from verify import Settings, Verdict
from verify.kernel import lemmas as kernel_lemmas
from verify.kernel import prover, solver
from verify.kernel.exhaustive import InputSpace
from verify.kernel.prover import Attempt, Prover
from verify.kernel.smt import Query
from verify.kernel.solver import solve
from verify.search import lemmas
from verify.search.refinement import UnsoundError
from verify.settings import INSTALLED, Limits

A, B, C = (variable(name, 32, True) for name in "abc")
H, K = A.resize(16), B.resize(16)
NE, UP = Rounding(), Rounding("pi")
SHARED = fmul(A, B, Rounding(flush=True))
# a * b = (a | b) * (a & b) + (a & ~b) * (b & ~a), which is far beyond a solver.
HARD = (
    "%r = v_mul_lo_u32 %a, %b",
    "%o = v_or_b32 %a, %b; %n = v_and_b32 %a, %b; %x = v_xor_b32 %a, %n; %y = v_xor_b32 %b, %n; "
    "%t = v_mul_lo_u32 %o, %n; %u = v_mul_lo_u32 %x, %y; %r = v_add_u32 %t, %u",
)
EASY = ("%r = v_add_u32 %a, %a", "%r = v_lshlrev_b32 1, %a")


@pytest.fixture(autouse=True)
def no_remembered_answers():
    prover._solve.cache_clear()
    lemmas.solve.cache_clear()
    kernel_lemmas.prove.cache_clear()
    kernel_lemmas.known_lemmas().clear()


def doubled(x, rounding=NE):
    return fmul(number(2, x.width), x, rounding)


@pytest.mark.parametrize(
    "method, solvers, right, wrong",
    [
        ("identity", (), fma(A, B, C, NE).eq(fma(B, A, C, NE)), fma(A, B, C, NE).eq(fma(A, C, B, NE))),
        ("z3", (), fmax(SHARED, SHARED).eq(SHARED), fmax(SHARED, C).eq(SHARED)),
        ("z3", ("z3",), (A + A).eq(A << 1), (A + A).eq(A << 1) & A.ne(0x12345)),
        ("bitwuzla", ("bitwuzla",), doubled(A).eq(fadd(A, A, NE)), doubled(A).eq(fadd(A, A, UP))),
        ("every input", (), doubled(H).eq(fadd(H, H, NE)), doubled(H).eq(fadd(H, H, UP))),
    ],
    ids=["identity", "shared term", "z3", "bitwuzla", "every input"],
)
def test_each_method_proves_what_is_right_and_not_its_twin(method, solvers, right, wrong):
    if not set(solvers) <= set(INSTALLED):
        pytest.skip("Bitwuzla has no wheel for this platform")
    asked = Prover(64, Settings(solvers=solvers))
    assert asked.prove(right, lambda: {SHARED}).proved_by == method
    attempt = asked.prove(wrong, lambda: {SHARED})
    assert attempt.proved_by is None
    if solvers:
        assert not attempt.witness.evaluate([wrong])[0].all()


def test_trying_every_input_finds_a_needle_and_reports_progress():
    seen = []
    settings = Settings(solvers=(), exhaustive=True, progress=lambda *counts: seen.append(counts))
    low = A.resize(8).resize(16)
    product, active = (H * B.resize(8).resize(16)), lane_bit(variable("exec", 64, False))
    commuted = ~active | (product + low).eq(H * (B.resize(8).resize(16) + 1) - H + low)
    assert Prover(64, settings).prove(commuted).proved_by == "every input"
    assert seen[-1] == (1 << 24, 1 << 24)
    witness = Prover(64, settings).prove(commuted & (H.ne(0xFFFE) | B.resize(8).ne(0xFD))).witness
    assert (witness[A][0, 0] & 0xFFFF, witness[B][0, 0] & 0xFF) == (0xFFFE, 0xFD)


def test_the_space_counts_the_bits_that_are_read():
    a, b = variable("a", 32, False), variable("b", 32, False)
    assert InputSpace(a.field(16, 16).eq(b.field(0, 16))).size == 1 << 32
    assert InputSpace((a & 0xF0).eq(a.field(0, 8).resize(32))).size == 1 << 8
    assert InputSpace((a & 0xF0).eq(a)).size == 1 << 32


def test_our_value_for_an_approximate_function_proves_nothing():
    x = variable("x", 16, True)
    same = approximate("rcp", "one opcode", 16, x).eq(approximate("rcp", "another", 16, x))
    assert Prover(64, Settings(solvers=(), exhaustive=True)).prove(same).proved_by is None


@pytest.mark.parametrize(
    "fault, reason",
    [
        ("time.sleep(600)", "no answer in 0.3 s"),
        ("os.kill(os.getpid(), 11)", "crashed"),
        ("print('unsat', flush=True)", "crashed"),
        ("raise SystemExit", "crashed"),
    ],
    ids=["hangs", "crashes", "babbles", "exits"],
)
def test_a_faulty_solver_proves_nothing_and_the_run_goes_on(fault, reason, monkeypatch):
    script = f"import os, sys, time\ninput(); print('[\"sat\", []]', flush=True)\nfor _ in sys.stdin: {fault}"
    with monkeypatch.context() as patch:
        solver.close_solvers()
        patch.setattr(solver, "_COMMAND", [sys.executable, "-c", script])
        result = run(*EASY, timeout=0.3)
        solver.close_solvers()
    assert result.verdict == Verdict.TESTED
    assert reason in result.obligations[0].detail
    assert run(*EASY).verdict == Verdict.PROVED


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
@pytest.mark.parametrize("name", INSTALLED)
def test_a_solver_out_of_memory_proves_nothing(name):
    a, b = variable("a", 64, False), variable("b", 64, False)
    answer = solve(Query(fmul(a, b, NE).eq(0x3FF123456789ABCD), standard_sorts=True), Limits(60, memory=1), name)
    assert (answer.status, "no answer" in answer.reason) == ("unknown", False)
    assert solve(Query(a.eq(3)), Limits(), name).model == {a: 3}


def test_a_timeout_is_no_proof():
    assert run(*HARD, timeout=0.2).verdict == Verdict.TESTED


def test_a_proof_that_the_emulator_contradicts_is_an_error(monkeypatch):
    monkeypatch.setattr("verify.search.refinement.Refinement._learn", lambda *_: None)
    monkeypatch.setattr(Prover, "prove", lambda *_: Attempt("z3"))
    with pytest.raises(UnsoundError, match=r"was proved \(z3\), but differs"):
        run("%r = v_add_u32 %a, %b", "%r = v_sub_u32 %a, %b")


def test_saved_queries_stand_alone(tmp_path):
    import z3

    assert run(*EASY, smt=str(tmp_path / "new")).verdict == Verdict.PROVED
    answers = []
    for path in (tmp_path / "new").iterdir():
        fresh = z3.Solver()
        fresh.from_file(str(path))
        answers.append((path.suffix, str(fresh.check())))
    assert set(answers) == {(".smt2", "unsat")}


def test_options_that_cannot_work_are_refused(tmp_path):
    pair = str(ROOT / "examples/right/omod.aco")
    (tmp_path / "file").touch()
    done = wavecheck("check --json", "--smt", str(tmp_path / "file"), pair)
    assert (done.exit_code, "cannot save" in records(done.stdout)[0]["error"]) == (2, True)
    assert wavecheck("check --exhaustive --method test", pair).exit_code == 2


@pytest.mark.parametrize("opcode, verdict", [("add_u32", "proved"), ("sub_u32", "proved"), ("and_b32", "refuted")])
def test_an_undefined_lane_stays_undefined_only_through_what_can_be_undone(opcode, verdict):
    before = f"%t = v_mov_b32 %a row_shl:1; %r = v_{opcode} %t, %b"
    assert run(before, f"%r = v_{opcode} %a, %b row_shl:1").verdict == verdict
