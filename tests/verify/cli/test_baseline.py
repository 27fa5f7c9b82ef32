"""`--baseline`: what is checked, and what is said to have changed."""

from pathlib import Path

import pytest

from tests import logs
from tests.commands import records, wavecheck
from tests.docs.manual import documented
from tests.radv import need_radv, unpacked
from tests.shared import ROOT
from verify import checker
from verify.reports.changes import kind_of

SHAPE = "v_add_u32(v_lshlrev_b32(#, a), b) -> v_lshl_add_u32(a, #, b)"


def plain(shift):
    body = f" v1: %3:v[0] = v_lshlrev_b32 {shift}, %1:v[0]; v1: %4:v[0] = v_add_u32 %3:v[0], %2:v[1]"
    return logs.selected(shift) + logs.dump("RA", f"{body};p_unit_test 0, %4:v[0]")


def from_module(number, shader):
    return logs.nir().replace("0x1, 0x2", hex(number)) + shader


@pytest.fixture(autouse=True)
def _two_logs(tmp_path, monkeypatch):
    """The shader that shifts by 1 stays, 2 breaks, 3 is fixed, 4 gains a rewrite, 6 stays broken and 8 goes."""
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(ROOT / "examples")
    broken = [logs.shader(3, wrong=True), logs.shader(6, wrong=True)]
    Path("old.log").write_text("".join([logs.shader(1), plain(2), plain(4), *broken, plain(8)]))
    still = logs.selected(6) + logs.allocated(9)
    Path("new.log").write_text(logs.shader(1) + logs.shader(2, wrong=True) + logs.shader(3) + logs.shader(4) + still)


def compare(arguments):
    done = wavecheck(f"check {arguments} --target navi21 --json")
    *results, changes = records(done.stdout)
    return done.exit_code, results, changes


@pytest.mark.parametrize("baseline", ["old.log -j2", "old.db -j1 --store old.db"])
def test_changes_are_sorted_and_only_new_failures_count(baseline):
    wavecheck("check old.log --target navi21 --store old.db -j1")
    status, results, changes = compare(f"new.log --baseline {baseline}")
    assert [(r["was"], r["verdict"], r["known"]) for r in results] == [
        ("proved", "refuted", False),
        ("refuted", "proved", False),
        ("proved", "proved", False),
        ("refuted", "refuted", True),
    ]
    named = {kind: [x["name"] for x in changes[kind]] for kind in ("newly_refuted", "fixed", "still_refuted")}
    assert list(named.values()) == [[results[index]["name"]] for index in (0, 1, 3)]
    assert (status, changes["changed"], changes["unchanged"], changes["missing"]) == (1, 4, 1, 1)
    assert [(r["shape"], r["count"], r["newly_refuted"]) for r in changes["new_rewrites"]] == [(SHAPE, 2, 1)]
    assert compare(f"new.log --only {results[3]['name']} --baseline old.log -j1")[0] == 0


def test_what_has_not_changed_is_not_checked(monkeypatch):
    monkeypatch.setattr(checker, "check", None)
    status, results, changes = compare("old.log --baseline old.log -j1")
    assert (status, results, changes["unchanged"]) == (0, [], 6)


def test_a_store_stands_for_its_last_run():
    for log in ("new.log", "old.log"):
        wavecheck(f"check {log} --target navi21 --store s.db -j1")
    assert len(compare("new.log --baseline s.db -j1")[2]["newly_refuted"]) == 1


def test_a_module_is_followed_through_a_change_of_instruction_selection():
    """The second module's two forms disagree, so its refutation must not pass for an old one."""
    old = [(1, logs.shader(1, wrong=True)), (2, logs.shader(2, wrong=True)), (2, logs.shader(3))]
    new = [(1, logs.shader(11)), (2, logs.shader(12, wrong=True)), (3, logs.shader(13))]
    for name, shaders in (("old.log", old), ("new.log", new)):
        Path(name).write_text("".join(from_module(*shader) for shader in shaders))
    status, results, changes = compare("new.log --baseline old.log -j1")
    assert ([r["was"] for r in results], status, changes["added"]) == (["refuted", None, None], 1, 1)


@pytest.mark.parametrize(
    ("was", "now", "kind"),
    [
        ("refuted", "unknown", "newly undecided"),
        ("refuted", "not checked", "newly undecided"),
        ("refuted", "tested", "fixed"),
        ("proved", "tested", "newly undecided"),
        ("unknown", "refuted", "newly refuted"),
        ("unknown", "unsupported", "still undecided"),
        ("unknown", "not checked", "newly undecided"),
        ("not checked", "proved", "newly proved"),
        (None, "unknown", "newly undecided"),
        (None, "proved", None),
    ],
)
def test_kinds(was, now, kind):
    assert kind_of(was, now) == kind


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--baseline empty", "empty: --baseline takes a build of Mesa"),
        ("--baseline s.db --strict", "s.db: this store holds no run"),
        ("--baseline-launcher env", "new.log: another build can compile only GLSL or SPIR-V"),
        ("--baseline old.log --baseline-launcher env", "there is no RADV here"),
        ("--baseline old.log --junit old.log", "a report would overwrite this file"),
        ("--baseline examples/shaders/glow.frag", "examples/shaders/glow.frag"),
    ],
)
def test_a_baseline_that_cannot_serve(arguments, cause):
    Path("empty").mkdir()
    if "s.db" in arguments:
        wavecheck("check old.log --target navi21 --store s.db -j1")
    done = wavecheck(f"check new.log --target navi21 -j1 {arguments}")
    assert done.exit_code == 2 and cause in done.stderr


def test_the_manuals_store_shows_the_optimizers_rewrites(monkeypatch):
    need_radv()
    first, second = (line.removeprefix("wavecheck ") for line in documented("--store main.db")[0].splitlines())
    with monkeypatch.context() as patch:
        patch.setenv("ACO_DEBUG", "noopt")
        # A driver keeps the environment that it was started in, so this one is a driver of its own.
        assert wavecheck(first.replace("--mesa build", "--launcher 'env A=noopt'")).exit_code == 0
    done = wavecheck(second.replace("--mesa build", ""))
    assert done.exit_code == 0 and "1 pair changed, 0 unchanged" in done.stdout
    assert "- new rewrite `v_add_f32(" in done.stdout


def test_the_manuals_two_builds():
    """The test of `watch` has a baseline that is launched."""
    for folder, version, suite in (("build-main", "25.0", "trixie"), ("build", "26.2", "sid")):
        need_radv(version, suite)
        Path(folder).symlink_to(unpacked(suite))
    command, shown = documented("--baseline build-main\n")
    done = wavecheck(command.removeprefix("wavecheck "), "-j1")
    assert (done.exit_code, done.stdout.splitlines()[1 - len(shown) :]) == (0, shown[1:])
