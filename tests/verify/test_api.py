"""The Python API from several threads, and with arguments of the wrong type."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import emu
import ir
import opt
import verify
from tests.processes import needs_proc
from tests.shared import ROOT
from tests.verify.cli.test_cli import FILES, pair

PATH = ROOT / "examples" / "right" / "omod.aco"
SOURCE = ir.parse(FILES["right.aco"])
RULE = opt.parse_rule("v_xor_b32(a, a) -> 0")
SETTINGS, OVERRIDES = verify.Settings(), ir.Overrides()
CALLS = [
    (ir.parse, {"text": FILES["right.aco"], "overrides": OVERRIDES}),
    (ir.load, {"path": PATH, "overrides": OVERRIDES}),
    (ir.load_pair, {"before": PATH, "after": PATH, "overrides": OVERRIDES}),
    (ir.read_sources, {"path": PATH, "overrides": OVERRIDES}),
    (ir.format_source, {"source": SOURCE}),
    (ir.Overrides, {"targets": [], "wave": 32, "mode": {}, "assume": {}}),
    (ir.lint, {"source": SOURCE}),
    (emu.run, {"source": SOURCE, "inputs": {}, "exec_mask": 1}),
    (emu.Emulator, {"source": SOURCE, "after": True, "trace": True}),
    (emu.Emulator(SOURCE).run, {"inputs": {}, "exec_mask": 1}),
    (opt.optimise, {"source": SOURCE, "rules": [RULE]}),
    (opt.load_rules, {"path": PATH}),
    (opt.parse_rule, {"text": RULE.name}),
    (opt.rewrite, {"text": ""}),
    (opt.rule, {"stage": "combine", "shared": False}),
    (opt.family, {"names": "v_and_b32"}),
    (opt.when, {"name": "", "test": bool}),
    (opt.where, {"condition": "1"}),
    (opt.ordered, {"low": "$a", "high": "$b"}),
    (verify.check, {"source": SOURCE, "settings": SETTINGS}),
    (verify.prove, {"rule": RULE, "settings": SETTINGS, "overrides": OVERRIDES}),
    (verify.explain, {"source": SOURCE, "settings": SETTINGS, "all_modes": False, "modifiers": False}),
    (verify.fuzz, {"rules": [RULE], "settings": SETTINGS, "seconds": 1, "programs": 1, "focus": []}),
    (verify.mutate, {"rule": RULE, "settings": SETTINGS, "edits": 1}),
    (verify.capture, {"shader": PATH, "overrides": OVERRIDES, "mesa": PATH, "launcher": "env"}),
    (verify.hunt, {"targets": [], "settings": SETTINGS, "seconds": 1, "shaders": 1, "shrink": True, "mesa": None}),
    (verify.Settings, {name: getattr(SETTINGS, name) for name in SETTINGS.__slots__}),
]


@pytest.mark.parametrize(("function", "arguments"), CALLS, ids=[function.__qualname__ for function, _ in CALLS])
def test_a_wrong_type_is_named(function, arguments: dict) -> None:
    for name in arguments:
        for wrong in (object(), [object()], {object(): 1}, b"bytes"):
            with pytest.raises(ir.InputError, match=f"^{function.__qualname__}: {name} must be .+, not ") as raised:
                function(**arguments | {name: wrong})
            assert isinstance(raised.value, TypeError)


def test_likely_slips() -> None:
    with pytest.raises(ir.InputError, match=r"check: source must be Source, not str 'a\.aco'"):
        verify.check("a.aco")
    with pytest.raises(ir.InputError, match=r"targets must be list\[str\], not str 'navi21'"):
        ir.Overrides("navi21")
    with pytest.raises(ir.InputError, match=r"rules must be list\[Rule\], not Rule"):
        opt.optimise(SOURCE, RULE)
    with pytest.raises(ir.InputError, match="rewrite: guards must be Guard, not str"):
        opt.rewrite("", opt.where("1"), "$a < 3")
    for call in (lambda: verify.fuzz(programs=-1), lambda: next(verify.mutate(RULE, edits=-1))):
        with pytest.raises(ir.InputError, match="negative"):
            call()


def test_what_can_stand_for_a_type_does(tmp_path: Path) -> None:
    settings = verify.Settings(strict=np.True_, seed=np.int64(1), timeout=5, solvers={"z3"}, smt=tmp_path)
    assert pickle.loads(pickle.dumps(verify.check))(SOURCE, settings)[0].verdict == "proved"
    assert emu.run(SOURCE, {"a": range(64), "b": np.uint32(1)}, "0xff")["0"].bits[0, 1] == 33


def test_threads_get_the_results_of_one() -> None:
    def work(number: int) -> tuple:
        source = ir.parse(
            pair(f"%r = v_mul_lo_u32 {1 << number // 2}, %a", f"%r = v_lshlrev_b32 {number // 2 ^ number % 2}, %a")
        )
        return verify.check(source)[0].verdict, int(emu.run(source, {"a": 1})["0"].bits[0, 0])

    limit, interval = sys.getrecursionlimit(), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            found = list(pool.map(work, range(2, 18)))
    finally:
        sys.setswitchinterval(interval)
    assert found == [("refuted" if number % 2 else "proved", 1 << number // 2) for number in range(2, 18)]
    assert sys.getrecursionlimit() == limit


@needs_proc
def test_threads_share_one_solver_and_a_fork_takes_none() -> None:
    text = pair("%r = v_mul_lo_u32 N, %a", "%t = v_mul_lo_u32 M, %a\n%r = v_add_u32 %t, %a")
    script = f"""if True:
        import os, threading, ir, verify
        from tests.processes import solvers
        def work(n):
            text = {text!r}
            print(verify.check(ir.parse(text.replace("N", str(n + 1)).replace("M", str(n))))[0].verdict, flush=True)
        for n in range(3, 6):
            (thread := threading.Thread(target=work, args=[n])).start()
            thread.join()
        print(len(solvers(os.getpid())), flush=True)
        if not os.fork():
            work(6)
            raise SystemExit
        os.wait()
        work(7)
        print(len(solvers(os.getpid())))
    """
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, capture_output=True, text=True, start_new_session=True, cwd=ROOT)
    assert done.stdout.split() == ["proved"] * 3 + ["1"] + ["proved"] * 2 + ["1"], done.stderr
