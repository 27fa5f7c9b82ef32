"""`wavecheck check` on logs: choosing shaders, failing a CI job, and the files that it writes."""

import multiprocessing
import os
import re
import signal
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from itertools import count, islice
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from ir import Overrides, load, read_sources
from tests.commands import COMMAND, process, records, wavecheck
from tests.logs import nir, selected, shader
from tests.processes import group, needs_proc, solvers, started, wait_until
from tests.shared import ROOT
from tests.verify.cli.test_cli import FILES, pair
from verify import checker
from verify.cli import main
from verify.jobs.workers import in_parallel
from verify.reports import page
from verify.results import Obligation, Verdict

LOG = nir() + shader(1) + nir() + shader(2, wrong=True) + shader(3)
CHECK = "check -j1 --target navi21"
HOSTILE = "<script>x&\"`'\x1b[31m.aco"
needs_fork = pytest.mark.skipif(
    multiprocessing.get_all_start_methods()[0] != "fork", reason="only a forked worker has the test's patches"
)


@pytest.fixture(autouse=True)
def names(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> list[str]:
    monkeypatch.chdir(tmp_path)
    for name, text in {**FILES, "log": LOG, "cut": selected(4), HOSTILE: FILES["wrong.aco"]}.items():
        Path(name).write_text(text)
    return [source.provenance.name for source in read_sources("log", Overrides(["navi21"]))]


def test_a_log_from_a_pipe_in_parallel(names: list[str]) -> None:
    done = process("check - --target navi21 -j2 --json", LOG + selected(4))
    *found, cut = records(done.stdout)
    assert [(r["name"], r["verdict"], r["log"]["mode"]) for r in found] == list(
        zip(names, ["proved", "refuted", "proved"], ["read", "read", "defaulted"], strict=True)
    )
    assert (done.returncode, cut["line"]) == (1, LOG.count("\n") + 1)


def test_the_summary(names: list[str]) -> None:
    *_, title, items, totals = wavecheck(f"{CHECK} log").stdout.split("\n\n")
    assert title.startswith("wavecheck: 3 pairs in `log`") and totals == "2 proved, 1 refuted\n"
    assert items.startswith(f"- **refuted** `{names[1]}` on navi21: `lines ")
    assert "- Passes spanned: phi lowering, " in items and "- Float mode: read (2 pairs), defaulted (1 pair)" in items


@pytest.mark.parametrize(
    "words", ["<img/src=x>", "[a](b)", "*a*", "`a`*b*", "@all", "www.a.org", "!1", "~~a~~", "&lt;", "$a$"]
)
def test_the_summary_shows_spans_as_text(words: str) -> None:
    Path("x.aco").write_text(f".shader cs-1\n.spans {words}\n{FILES['right.aco']}")
    [line] = (line for line in wavecheck(f"{CHECK} x.aco").stdout.splitlines() if line.startswith("- Passes"))
    tokens = MarkdownIt().parseInline(line)[0].children
    assert [(token.type, token.content) for token in tokens] == [("text", "- Passes spanned: "), ("code_inline", words)]


def test_thousands_of_obligations_make_a_short_report(monkeypatch: pytest.MonkeyPatch) -> None:
    real = checker.check
    many = [Obligation(f"%{n}", Verdict.TESTED if n else Verdict.UNKNOWN, "why", n, n) for n in range(5000)][::-1]
    changes = {"obligations": tuple(many), "unchecked": ("exec masks",)}
    monkeypatch.setattr(checker, "check", lambda *arguments: [replace(r, **changes) for r in real(*arguments)])
    lines = wavecheck(f"{CHECK} right.aco").stdout.splitlines()
    assert len(lines) < 15 and lines[1].split()[0] == "unknown" and "  unchecked exec masks" in lines
    assert "- Not checked: exec masks" in wavecheck(f"{CHECK} log").stdout


def test_the_example_log_and_its_short_report() -> None:
    result = wavecheck(CHECK, str(ROOT / "examples" / "driver.log"))
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (1, "2 proved, 1 refuted")
    [replay] = (line for line in result.stdout.splitlines() if line.startswith("  replay   wavecheck run "))
    assert max(len(line) for line in result.stdout.splitlines() if line != replay) < 400


def test_only(names: list[str]) -> None:
    for pattern in (names[2], names[2][:8], f"*{names[2][-6:]}"):
        result = wavecheck(f"{CHECK} log cut --json --only", pattern)
        assert ([record["name"] for record in records(result.stdout)], result.exit_code) == ([names[2]], 0)
    result = wavecheck(f"{CHECK} log --only {names[0]} --only vs-")
    assert result.exit_code == 2 and "--only vs- names no shader" in result.stderr
    assert wavecheck(f"{CHECK} log absent --only {names[0]}").exit_code == 2


def test_logs_are_found_in_folders_and_linted(names: list[str]) -> None:
    Path("tree").mkdir()
    for name, text in {"a.log": LOG, "build.log": "all done\n"}.items():
        Path("tree", name).write_text(text)
    result = wavecheck("lint tree cut --target navi21 --json")
    assert ([record.get("name") for record in records(result.stdout)], result.exit_code) == ([*names, None], 0)


@pytest.mark.parametrize(
    ("arguments", "known", "status"),
    [
        ("wrong.aco right.aco", "# Why.\n\nwrong  # reported", 0),
        ("wrong.aco", "wrong.aco refuted navi21", 0),
        ("wrong.aco", "wrong unknown", 1),
        ("wrong.aco", "wrong gfx9", 1),
        ("wrong.aco", "wro", 1),
        ("wrong.aco vacuous.aco", "wr*", 3),
        ("right.aco cut", "* error", 0),
        ("right.aco cut", "* refuted", 2),
        ("cut", "* error", 2),
        ("right.aco", "wrong is wrong", 2),
        ("vacuous.aco --fail-on refuted", "", 0),
        ("vacuous.aco wrong.aco --fail-on refuted", "", 1),
        ("vacuous.aco wrong.aco --fail-on unknown,VACUOUS", "", 3),
        ("right.aco --method test --fail-on tested", "", 3),
        ("right.aco cut --fail-on refuted", "", 2),
        ("right.aco --fail-on refutd", "", 2),
    ],
)
def test_what_fails_a_run(arguments: str, known: str, status: int) -> None:
    Path("known").write_text(known)
    assert wavecheck(f"{CHECK} --known known {arguments}").exit_code == status


def test_a_known_failure_is_still_shown_and_a_mended_one_is_noted(names: list[str]) -> None:
    Path("known").write_text(f"{names[1]}\n{names[2]}\n")
    result = wavecheck(f"{CHECK} log --known known")
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, "2 proved, 1 refuted (1 known)")
    assert result.stderr == f"note: known:2: {names[2]} is proved, so this line can go\n"


def test_a_saved_failure_fails_alone(names: list[str]) -> None:
    wavecheck(f"{CHECK} log log --save-failing out/deep --", HOSTILE)
    saved = {f"{names[1]}.navi21.aco", f"{names[1]}.navi21.2.aco", "_script_x______31m.navi21.aco"}
    assert set(os.listdir("out/deep")) == saved
    assert [record["verdict"] for record in records(wavecheck("check -j1 --json out").stdout)] == ["refuted"] * 3


def test_the_excerpt_is_saved_and_no_input_is_overwritten(monkeypatch: pytest.MonkeyPatch) -> None:
    def with_excerpt(*arguments):
        return [
            replace(r, counterexample=r.counterexample and replace(r.counterexample, excerpt=FILES["fused.aco"]))
            for r in real(*arguments)
        ]

    real = checker.check
    monkeypatch.setattr(checker, "check", with_excerpt)
    Path("wrong.navi21.aco").write_text(FILES["right.aco"])
    wavecheck(f"{CHECK} wrong.aco wrong.navi21.aco --save-failing .")
    assert Path("wrong.navi21.aco").read_text() == FILES["right.aco"]
    assert load("wrong.navi21.2.aco").programs == load("fused.aco").programs


@pytest.mark.parametrize("option", ["--html log", "--junit .", "--junit x --html x", "--save-failing log/x"])
def test_a_report_that_cannot_be_written_stops_the_run_at_once(option: str) -> None:
    result = wavecheck(f"{CHECK} log {option}")
    assert (result.exit_code, result.stdout, Path("log").read_text()) == (2, "", LOG)


def test_junit(names: list[str]) -> None:
    Path("known").write_text("vacuous")
    wavecheck(f"{CHECK} log cut vacuous.aco --known known --junit new/r.xml --", HOSTILE)
    root = ElementTree.parse("new/r.xml").getroot()
    assert [root.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["6", "2", "1", "1"]
    cases = list(root.iter("testcase"))
    assert [case[0].tag for case in cases] == ["system-out", "failure", "system-out", "error", "skipped", "failure"]
    assert cases[1].get("name") == f"{names[1]} [navi21]" and "v_lshl_add_u32" in cases[1][0].text


class Elements(HTMLParser):
    def __init__(self, file: str) -> None:
        super().__init__()
        self.all: list[dict] = []
        self.feed(Path(file).read_text(encoding="utf-8"))

    def handle_starttag(self, tag: str, attributes: list) -> None:
        self.all.append({"tag": tag, "text": "", **dict(attributes)})

    def handle_data(self, data: str) -> None:
        if self.all:
            self.all[-1]["text"] += data.strip()

    def texts(self, tag: str, class_: str = "") -> list[str]:
        return [e["text"] for e in self.all if e["tag"] == tag and class_ in e.get("class", "")]

    def marked_lanes(self) -> list[str]:
        return [self.all[i + 2]["text"] for i, e in enumerate(self.all) if e["tag"] == "g" and "marked" in e["class"]]


def test_the_page_stands_alone_and_shows_input_as_text() -> None:
    Path("field.aco").write_text(pair("unknown_op %a, %b <script>\n%r = v_mov_b32 %a", "%r = v_mov_b32 %a"))
    Path("error.aco").write_text("<script>")
    wavecheck(f"{CHECK} log field.aco error.aco --html r.html --", HOSTILE)
    found = Elements("r.html")
    assert not [e for e in found.all if e["tag"] in ("script", "link") or e.keys() & {"src", "href"}]
    assert HOSTILE.replace("\x1b", "\\x1b") in found.texts("dd") and "url(" not in found.texts("style")[0]
    assert any("unknown_op %a, %b <script>" in text for text in found.texts("p"))
    assert len(found.texts("details", "pair")) == 6


def test_the_page_draws_a_counterexample() -> None:
    sides = (f"%r = v_add_f32 {sign}%a, %b quad_perm:[1,0,3,2] bound_ctrl:1" for sign in ("", "-"))
    Path("x.aco").write_text(pair(*sides))
    (record,) = records(wavecheck(f"{CHECK} x.aco --html r.html --json").stdout)
    example, found = record["counterexample"], Elements("r.html")
    lane, read = str(example["lane"]), str(example["lane"] ^ 1)
    assert found.marked_lanes() == [lane, read, lane, read, lane]
    assert len(found.texts("g", "lane on")) == 5 * int(example["exec"], 16).bit_count()
    assert len(found.texts("line")) == 2 * 64
    assert len(found.texts("mark")) == 2 * (int(example["before"], 16) ^ int(example["after"], 16)).bit_count()
    assert {"sign", "exponent", "fraction"} < set(found.texts("th"))
    assert ["v_add_f32" in text for text in found.texts("p", "refuted")] == [True, True]


def test_a_full_page_keeps_its_room_for_failures(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setitem(page._ROOM, True, 0)
    wavecheck(f"{CHECK} log --html r.html")
    assert len(Elements("r.html").texts("div", "listing")) == 1


@needs_fork
def test_a_worker_that_dies_costs_one_result(names: list[str], monkeypatch: pytest.MonkeyPatch) -> None:
    def fatal(source, settings):
        if source.provenance.name == names[0]:
            os.kill(os.getpid(), signal.SIGKILL)
        return real(source, settings)

    real = checker.check
    monkeypatch.setattr(checker, "check", fatal)
    found = records(wavecheck("check -j2 --json --method test --target navi21 log log --junit r.xml").stdout)
    assert [record.get("verdict") for record in found] == [None, "refuted", "tested"] * 2
    assert re.match(rf"{names[0]}: .* died \(Killed", found[0]["error"])
    assert ElementTree.parse("r.xml").getroot().get("errors") == "2"


def test_work_is_taken_only_as_it_is_needed() -> None:
    serial = count()
    results = in_parallel(len, (bytes(1 << 20) for _ in serial), 2, "counting")
    assert list(islice(results, 3)) == [1 << 20] * 3
    results.close()
    assert next(serial) < 600 and not multiprocessing.active_children()


@needs_proc
def test_ctrl_c_in_a_terminal_leaves_no_solver_and_no_file() -> None:
    before = "%t = v_mul_hi_u32 %a, %b\n%r = v_mul_lo_u32 %t, %t"
    Path("hard.aco").write_text(pair(before, f"%n = v_not_b32 %b\n%c = v_xor_b32 -1, %n\n{before.replace('%b', '%c')}"))
    files = set(os.listdir())
    with started([*COMMAND, "check", "-j2", "hard.aco", "-", "--html", "r.html", "--junit", "r.xml"]) as child:
        assert wait_until(lambda: solvers(child.pid))
        os.killpg(child.pid, signal.SIGINT)
        assert (child.stderr.read(), child.wait()) == (b"", 130)
        assert wait_until(lambda: not group(child.pid)) and set(os.listdir()) == files


@pytest.mark.parametrize("option", ["--help", "--version"])
def test_help_imports_nothing_heavy(option: str) -> None:
    done = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], option], capture_output=True, text=True)
    assert done.returncode == 0 and not re.search(r"\| +(numpy|rich|jinja2|ir)$", done.stderr, re.MULTILINE)


@pytest.mark.parametrize("command", main.list_commands(None))
def test_each_command_has_an_example(command: str) -> None:
    assert re.search(rf"Examples?:\n(.*\n)*? +wavecheck {command}\b", wavecheck(f"{command} --help").stdout)
