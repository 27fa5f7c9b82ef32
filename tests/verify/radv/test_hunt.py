"""`wavecheck hunt`: the generator, the shrinker, and runs on the real driver."""

import re
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest

from ir.errors import InputError
from ir.isa.target import parse_target
from tests.commands import records, wavecheck
from tests.radv import need_radv
from verify.radv.driver.capture import Compiler
from verify.radv.driver.glsl import compile_glsl
from verify.radv.driver.process import Crash
from verify.radv.driver.request import FEATURES
from verify.radv.hunt import trial
from verify.radv.hunt.generate import Aim, generate
from verify.radv.hunt.shrink import shrink, size
from verify.radv.hunt.tree import (
    CONTROLS,
    STORE,
    Define,
    Name,
    Nest,
    Operation,
    ShaderTree,
    Use,
    parts,
    statements,
    to_glsl,
)
from verify.radv.hunt.vocabulary import STEPS, constants
from verify.settings import Settings

A, B, T = Name("uint", "lane", 0), Name("uint", "lane", 1), Name("uint", "local", 0)
SWAPPED = Operation("uint", "subgroupQuadSwapHorizontal({0})", (B,))
MISCOMPILED = ShaderTree(
    "comp",
    (("RoundingModeRTZ", 32),),
    (
        Define(T, Operation("uint", "({0} - {1})", (A, SWAPPED))),
        Use(STORE, Operation("uint", "(~{0})", (T,))),
        Use(STORE, Name("float", "lane", 0)),
    ),
)


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def trees():
    return [generate(str(seed), set(FEATURES))[0] for seed in range(600)]


def templates(tree):
    return {p.template for s in statements(tree.body) for p in parts(s.value) if isinstance(p, Operation)}


def test_the_generator_reaches_its_vocabulary(trees):
    assert generate("7", set(FEATURES))[0] == trees[7]
    trees = trees + [generate(str(seed), set(FEATURES), Aim(is_wide=True))[0] for seed in range(400)]
    assert {tree.threads for tree in trees} == {64, 1024}
    seen = set().union(*map(templates, trees))
    assert {step.group for step in STEPS} == {step.group for step in STEPS if step.template in seen}
    assert sum(step.template in seen for step in STEPS) > 0.8 * len(STEPS)
    assert len({control for tree in trees for control in tree.controls}) == 3 * len(CONTROLS)
    text = "".join(map(to_glsl, trees))
    assert all(word in text for word in ("precise ", "} else {", "for (", "break;", "continue;", "discard", "demote;"))


def test_no_type_is_used_that_the_device_lacks():
    assert not any(
        re.search(r"float16_t|f16vec|double", to_glsl(generate(str(n), {"shaderInt16"})[0])) for n in range(60)
    )


def test_every_step_and_constant_is_valid_glsl():
    need_radv()
    values = [Operation(s.result, s.template, tuple(Operation(t, constants(t)[0]) for t in s.arguments)) for s in STEPS]
    values += [Operation(name, text) for name in {step.result for step in STEPS} for text in constants(name)]
    body = tuple(Define(Name(value.type, "local", number), value) for number, value in enumerate(values))
    assert compile_glsl(to_glsl(ShaderTree("frag", (), body)).encode(), "frag").stage == "frag"


def test_shrinking_reaches_the_one_operation_that_matters(trees):
    def has_fma(tree):
        return any(template.startswith("fma") for template in templates(tree))

    nested = [s for s in trees if has_fma(s) and any(isinstance(statement, Nest) for statement in s.body)][:10]
    assert len(nested) == 10
    for tree in nested:
        smallest = shrink(tree, has_fma, 1000)
        assert len(templates(smallest)) == 1 and len(smallest.body) <= 2, to_glsl(smallest)
        assert (smallest.stage, smallest.controls) == ("comp", ())
    assert size(shrink(nested[0], has_fma, 0)) == size(nested[0])


def test_a_miscompile_is_grouped_shrunk_and_saved(monkeypatch):
    need_radv("22.3")
    monkeypatch.setattr("verify.radv.hunt.campaign.generate", lambda *_: (MISCOMPILED, ()))
    result = wavecheck("hunt --shaders 2 -j1 --target navi21,navi31 --json")
    [report] = records(result.stdout)
    [group] = report["groups"]
    assert (result.exit_code, group["shaders"], group["targets"]) == (1, 2, ["navi21", "navi31"])
    assert "v_subrev_int dpp" in group["cause"]
    pair, shader, excerpt = group["files"]
    assert not re.search("~|float|RoundingMode", Path(shader).read_text())
    assert Path(excerpt).read_text().count("\n") < 15
    assert [record["verdict"] for record in records(wavecheck(f"check -j1 --json {pair} {excerpt}").stdout)] == [
        "refuted"
    ] * 2


def test_a_crash_is_a_finding_and_the_hunt_goes_on(monkeypatch):
    need_radv()
    monkeypatch.setattr(trial, "capture", lambda *_: Crash("last words", "the driver died (Aborted)"))
    result = wavecheck("hunt --shaders 2 -j1 --target navi21 --no-shrink")
    assert result.exit_code == 1 and "2 crash" in result.stdout
    assert "last words" in Path("findings/crash-the-driver-died-Aborted.crash").read_text()


def test_a_driver_that_is_killed_is_no_finding_and_is_not_stored(monkeypatch):
    need_radv()
    command = "hunt --shaders 1 -j1 --target navi21 --no-shrink --store hunt.db --json"
    with monkeypatch.context() as patch:
        patch.setattr(trial, "capture", lambda *_: Crash("", "the driver died (Killed)", is_from_outside=True))
        killed = wavecheck(command)
    assert (killed.exit_code, records(killed.stdout)[0]["outcomes"]) == (3, {"error": 1})
    assert not {"error", "crash"} & set(records(wavecheck(command).stdout)[0]["outcomes"])


@pytest.mark.parametrize("how", ["the driver died (Segmentation fault)", "the driver did not finish in 60 s"])
@pytest.mark.parametrize(("times", "outcome"), [(1, "error"), (2, "crash")])
def test_a_crash_must_happen_twice_and_is_never_stored(monkeypatch, how, times, outcome):
    need_radv()
    command = "hunt --shaders 1 -j1 --target navi21 --no-shrink --store hunt.db --json"
    crashes, real = [Crash("", how)] * times, trial.capture
    monkeypatch.setattr(trial, "capture", lambda *arguments: crashes.pop() if crashes else real(*arguments))
    assert records(wavecheck(command).stdout)[0]["outcomes"] == {outcome: 1}
    assert not {"error", "crash"} & set(records(wavecheck(command).stdout)[0]["outcomes"])


def test_a_check_that_was_cut_short_is_not_stored(monkeypatch):
    need_radv()
    command = "hunt --shaders 1 -j1 --target navi21 --no-shrink --store hunt.db --json"
    real = trial.check
    with monkeypatch.context() as patch:
        patch.setattr(trial, "check", lambda source, settings: real(source, replace(settings, time_limit=1e-9)))
        assert "proved" not in records(wavecheck(command).stdout)[0]["outcomes"]
    assert records(wavecheck(command).stdout)[0]["outcomes"] == {"proved": 1}


def test_shrinking_without_a_driver_is_not_stored(monkeypatch):
    need_radv()
    command = "hunt --shaders 1 -j1 --target navi21 --store hunt.db --json"
    crash, calls = Crash("", "the driver died (Aborted)"), count()

    def vanishing(*_):
        if next(calls) > 1:
            raise InputError("RADV is missing")
        return crash

    sizes = []
    monkeypatch.setattr(trial, "_MOST_TRIES", 3)
    for capture in (vanishing, lambda *_: crash):
        monkeypatch.setattr(trial, "capture", capture)
        [group] = records(wavecheck(command).stdout)[0]["groups"]
        sizes += [len(Path(file).read_text()) for file in group["files"]]
    assert sizes[1] < sizes[0]


def test_a_full_disk_hides_no_finding(monkeypatch):
    need_radv()
    monkeypatch.setattr(trial, "capture", lambda *_: Crash("last words", "the driver died (Aborted)"))
    monkeypatch.setattr(Path, "write_bytes", lambda *_: Path("/dev/full").write_text("full"))
    result = wavecheck("hunt --shaders 2 -j1 --target navi21 --no-shrink")
    assert (result.exit_code, "2 crash" in result.stdout, "cannot write" in result.stderr) == (1, True, True)


def test_a_second_run_takes_its_results_from_the_store(monkeypatch):
    need_radv()
    command = "hunt --target navi21 --no-shrink --store hunt.db --json --shaders 2"
    [first] = records(wavecheck(f"{command} -j2").stdout)
    assert first["shaders"] == 2 and "proved" in first["outcomes"] and "error" not in first["outcomes"]
    monkeypatch.setattr("verify.radv.hunt.campaign.try_tree", None)
    [second] = records(wavecheck(f"{command} -j1").stdout)
    assert second | {"seconds": 0} == first | {"seconds": 0}


def test_after_a_change_of_driver_only_a_changed_pair_is_checked():
    need_radv()
    compiler, settings = Compiler(parse_target("navi21"), 64), Settings(method="test", waves=64)
    now = trial.try_tree(MISCOMPILED, compiler, settings)
    earlier = replace(now, outcome="from the store", build="another")
    assert trial.try_tree(MISCOMPILED, compiler, settings, earlier) == replace(earlier, build=now.build)
    assert trial.try_tree(MISCOMPILED, compiler, settings, replace(earlier, digest="another")) == now
