"""`check`, `lint`, `opt`, `rules` and `prove`, end to end."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from opt import RULES
from tests.commands import COMMAND, process, records, wavecheck
from verify import checker
from verify.cli import main


def pair(before: str, after: str, head: str = ".target gfx10.3") -> str:
    start, end = "v1: %a, v1: %b = p_startpgm", "p_unit_test 0, %r"
    return f"{head}\n.before\n{start}\n{before}\n{end}\n.after\n{start}\n{after}\n{end}\n"


SHIFT_ADD = "%t = v_lshlrev_b32 5, %a\n%r = v_add_u32 %t, %b"
FILES = {
    "right.aco": pair(SHIFT_ADD, "%r = v_lshl_add_u32 %a, 5, %b"),
    "wrong.aco": pair(SHIFT_ADD, "%r = v_lshl_add_u32 %b, 5, %a"),
    "broken.aco": pair(SHIFT_ADD, "%r = v_lshl_ad_u32 %a, 5, %b"),
    "fused.aco": pair("%t = v_mul_f32 %a, %a\n%r = v_add_f32 %t, %b", "%r = v_fma_f32 %a, %a, %b"),
    "vacuous.aco": ".target gfx9\n.before\n%x = v_mov_b32 %a\n.after\n%y = v_mov_b32 %a\n",
    "single.aco": ".target gfx11\n%t = v_max_u32 %a, %b\n%r = v_max_u32 %t, %c\np_unit_test 0, %r\n",
    "illegal.aco": ".target gfx9\n%r = v_fma_f32 %a, 0x1234, %b\n",
}
RULE_FILE = '''\
from opt import rewrite, rule

@rule
def shift_add():
    """A shift, then an add."""
    print("declaring")
    yield rewrite("%t = v_lshlrev_b32 %n, %a; %r = v_add_u32 %t, %b => %r = v_lshl_add_u32 %a, %n, %b")
'''


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)


@pytest.mark.parametrize(
    ("arguments", "verdicts", "status"),
    [
        ("right.aco", "proved", 0),
        ("right.aco --require-proof --method prove", "proved", 0),
        ("right.aco --method test", "tested", 0),
        ("right.aco --method test --require-proof", "tested", 3),
        ("right.aco --target gfx8 --target gfx9,navi31", "unsupported proved proved", 3),
        ("wrong.aco", "refuted", 1),
        ("wrong.aco --method prove", "refuted", 1),
        ("fused.aco", "proved", 0),
        ("fused.aco --strict", "refuted", 1),
        ("vacuous.aco", "vacuous", 3),
        ("single.aco", "error", 2),
        ("absent.aco", "error", 2),
        ("right.aco broken.aco vacuous.aco", "proved error vacuous", 2),
        ("broken.aco wrong.aco right.aco", "error refuted proved", 1),
    ],
)
def test_verdicts_and_statuses(arguments: str, verdicts: str, status: int) -> None:
    result = wavecheck(f"check --json -j1 {arguments}")
    assert [record.get("verdict", "error") for record in records(result.stdout)] == verdicts.split()
    assert result.exit_code == status


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("check", "give one or more paths"),
        ("check --before right.aco", "both --before and --after"),
        ("check - -", "only once"),
        ("check right.aco --target gfx99", "unknown target gfx99"),
        ("check right.aco --mode denorm=keep", "did you mean denorm32?"),
        ("check right.aco --assume mixlo_rounding", "expected KEY=VALUE"),
        ("check right.aco --timeout nan", "must be positive"),
        ("check right.aco --jobs 0", "--jobs"),
        ("run", "give one of FILE"),
        ("run --batch x -i a=1", "each case has its own inputs"),
        ("prove lower_fsta", "did you mean lower_fsat?"),
        ("prove right.aco", "is for wavecheck check"),
        ("prove absent.py", "absent.py: no such rule file"),
        ("opt broken.aco", "broken.aco:9: unknown opcode"),
    ],
)
def test_bad_usage(arguments: str, cause: str) -> None:
    result = wavecheck(arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_json_fields() -> None:
    fused, wrong, broken = records(wavecheck("check --json -j1 fused.aco wrong.aco broken.aco").stdout)
    expected = {"file": "fused.aco", "name": "fused", "target": "gfx10.3", "counterexample": None}
    assert {key: fused[key] for key in expected} == expected
    assert "contract" in fused["liberties"] and fused["lanes_compared"] > 0
    assert {"assumes", "seconds"} <= fused.keys()
    others = dict.fromkeys(("proved", "tested", "unknown", "vacuous", "unsupported"), 0)
    assert wrong["obligations"] == {"refuted": 1} | others
    example = wrong["counterexample"]
    lane = example["lane"]
    a, b = (int([*example["inputs"][name], *["0"] * 64][lane], 0) for name in "ab")
    assert [int(example[side], 16) for side in ("before", "after")] == [(32 * a + b) % 2**32, (32 * b + a) % 2**32]
    assert (example["output"], example["before_line"], example["after_line"]) == ("0", 5, 9)
    assert int(example["exec"], 16) == 1 << lane
    cause = "unknown opcode v_lshl_ad_u32; did you mean v_lshl_add_u32?"
    assert broken == {"file": "broken.aco", "line": 9, "error": cause}


def test_folders_are_searched_and_nothing_is_passed_over() -> None:
    Path("tree/deep").mkdir(parents=True)
    Path("empty").mkdir()
    for name in ("tree/b.aco", "tree/deep/a.aco", "tree/notes.txt"):
        shutil.copy("right.aco", name)
    Path("tree/link.aco").symlink_to("nowhere")
    result = wavecheck("check -j1 tree empty")
    assert [line.split()[:2] for line in result.stdout.splitlines()[:-1]] == [
        ["proved", "tree/b.aco"],
        ["proved", "tree/deep/a.aco"],
    ]
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (2, "2 proved, 2 unreadable")
    assert [line.split(": ")[1] for line in result.stderr.splitlines()] == ["tree/link.aco", "empty"]


def test_a_seed_gives_the_same_results_with_any_number_of_jobs() -> None:
    def results(jobs: int) -> list[dict]:
        done = process(f"check --json --strict --seed 7 -j{jobs} fused.aco - broken.aco wrong.aco", FILES["right.aco"])
        return [record | {"seconds": 0} for record in records(done.stdout)]

    alone = results(1)
    assert [record.get("verdict") for record in alone] == ["refuted", "proved", None, "refuted"]
    assert results(2) == alone


def test_a_fault_of_our_own_is_not_a_refutation(monkeypatch: pytest.MonkeyPatch) -> None:
    real = checker.check
    monkeypatch.setattr(checker, "check", lambda source, how: real(source, how) if "right" in source.file else {}[0])
    result = CliRunner().invoke(main, ["check", "--json", "-j1", "fused.aco", "right.aco"])
    failed, proved = records(result.stdout)
    assert (result.exit_code, failed["file"], proved["verdict"]) == (3, "fused.aco", "proved")
    assert failed["error"].startswith("internal error")


def assert_replays(*arguments: str) -> None:
    """The printed command, split into words by a real shell, shows the two values that the report gave."""
    report = wavecheck("check", *arguments).stdout
    assert all(line.isprintable() for line in report.split("\n"))
    output, lane, *values = re.search(r"output +(\S+), lane (\d+): before (\w+), after (\w+)", report).groups()
    (command,) = re.findall(r"^  replay +wavecheck (.*)", report, re.MULTILINE)
    words = subprocess.run(["bash", "-c", rf"printf '%s\0' {command}"], capture_output=True, check=True).stdout
    sides = records(wavecheck("", *map(os.fsdecode, words.split(b"\0")[:-1]), "--json").stdout)
    shown = [side["outputs"][output] for side in sides]
    assert [value if isinstance(value, str) else value[int(lane)] for value in shown] == values
    assert values[0] != values[1]


needs_bash = pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")


@needs_bash
@pytest.mark.parametrize(
    ("text", "options"),
    [
        (FILES["fused.aco"], "--strict"),
        (pair("%r = v_mov_b32 %a row_shr:1 bound_ctrl:1", "%r = v_mov_b32 %a row_shl:1 bound_ctrl:1"), "--wave 32"),
        (pair("%t = v_add_f32 %a, %b\n%r = v_mul_f32 2.0, %t", "%r = v_add_f32 %a, %b *2"), "--mode denorm32=keep"),
        (pair("%r = v_cmp_lt_f32 %a, %b", "%r = v_cmp_nge_f32 %a, %b"), "--target gfx9"),
        (pair("%r = v_mov_b32 0", "%r = v_mov_b32 v1: undef"), ""),
        (".target gfx9\n.before\n%r = v_mov_b32 %0:v[1]\n.after\n%r = v_mov_b32 %0:v[2]", ""),
        (".target gfx9\n.before\n%r = v_mov_b32 %exec\n.after\n%r = v_not_b32 %exec", ""),
    ],
    ids=["liberty", "other-lane", "mode", "mask", "undefined", "registers", "input-named-exec"],
)
def test_the_replay_command_shows_the_difference(text: str, options: str) -> None:
    Path("x.aco").write_text(text)
    assert_replays("x.aco", *options.split())


@needs_bash
@pytest.mark.parametrize("name", ["it's $(echo a) [red]b.aco", "-x.aco", "a\x1b[31m'\n  replay   wavecheck é.aco"])
def test_a_file_name_stays_text(name: str) -> None:
    shutil.copy("wrong.aco", name)
    assert_replays("--", name)


@needs_bash
def test_a_pair_in_two_files() -> None:
    before, after = FILES["wrong.aco"].replace(".before\n", "").split(".after\n")
    Path("a.txt").write_text(before)
    Path("b.txt").write_text(after)
    assert_replays("--before", "a.txt", "--after", "b.txt")


def test_what_an_error_quotes_stays_text() -> None:
    Path("x\n.aco").write_text(".target [bold]\x1b]0;title\x07")
    assert wavecheck("lint", "x\n.aco").stderr == "error: x\\n.aco:1: unknown target [bold]\\x1b]0;title\\x07\n"


@pytest.mark.parametrize("arguments", ["lint right.aco", "opt single.aco", "check -j2 right.aco fused.aco --json"])
def test_a_closed_pipe_is_not_a_refutation(arguments: str) -> None:
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, *arguments.split()], stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_an_interrupt_stops_the_workers_quietly() -> None:
    os.mkfifo("never.aco")
    command = [*COMMAND, "check", "-j2", "--json", "right.aco", "never.aco"]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdout=pipe, stderr=pipe, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as child:
        assert b"proved" in child.stdout.readline()
        child.send_signal(signal.SIGINT)
        assert (child.communicate(), child.returncode) == ((b"", b""), 130)


@pytest.mark.parametrize(
    ("files", "legal", "status"),
    [("right single", [True, True], 0), ("broken right", [None, True], 2), ("illegal broken", [False, None], 1)],
)
def test_lint(files: str, legal: list[bool | None], status: int) -> None:
    result = wavecheck("lint --json", *(f"{name}.aco" for name in files.split()))
    assert ([record.get("legal") for record in records(result.stdout)], result.exit_code) == (legal, status)


def test_lint_names_the_line_and_the_target() -> None:
    assert re.search(r"illegal.aco:2: gfx9: .*literal", wavecheck("lint illegal.aco").stdout)
    assert wavecheck("lint illegal.aco --target gfx10").stdout.split() == ["legal", "illegal.aco"]


def test_opt_prints_a_pair_that_check_reads() -> None:
    alone, both = wavecheck("opt single.aco").stdout, wavecheck("opt single.aco --pair").stdout
    assert "v_max3_u32" in alone and "v_max_u32" not in alone
    assert alone.endswith(both.split(".after\n")[1])
    done = process("check - --require-proof", both)
    assert (done.returncode, done.stdout.split()[0]) == (0, "proved")
    assert [record["program"] for record in records(wavecheck("opt single.aco --json").stdout)] == [alone]


def test_rules() -> None:
    assert [record["name"] for record in records(wavecheck("rules --json").stdout)] == [rule.name for rule in RULES]
    assert "nir_fsat_f32 %a => %r = v_med3_f32 0, 1.0, %a" in wavecheck("rules lower_fsat").stdout


def rule_file(folder: Path, text: str) -> str:
    (folder / "mine.py").write_text(text)
    return str(folder / "mine.py")


def test_prove_a_rule_file_and_a_built_in_rule(tmp_path: Path) -> None:
    result = wavecheck("prove --json -j1 --target gfx9 lower_fsat", rule_file(tmp_path, RULE_FILE))
    verdicts = {record["name"]: record["verdict"] for record in records(result.stdout)}
    assert (result.exit_code, verdicts) == (0, {"shift_add": "proved", "lower_fsat": "proved"})
    assert "declaring" in result.stderr


def test_opt_applies_a_rule_file(tmp_path: Path) -> None:
    result = wavecheck("opt right.aco --rules", rule_file(tmp_path, RULE_FILE))
    assert "v_lshl_add_u32 %a, 5, %b" in result.stdout and "declaring" not in result.stdout


def test_a_wrong_rule_is_shown_as_a_pair(tmp_path: Path) -> None:
    result = wavecheck("prove -j1 --target gfx9", rule_file(tmp_path, RULE_FILE.replace("%a, %n, %b", "%n, %a, %b")))
    assert (result.exit_code, result.stdout.split()[:2]) == (1, ["refuted", "shift_add"])
    assert ".after" in result.stdout and "they part here" in result.stdout


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("shift_add():", "shift_add()", 4, "expected ':'"),
        ("rewrite, rule", "rewrites", 1, "ImportError"),
        ('print("declaring")', "1 / 0", 6, "ZeroDivisionError"),
        ('print("declaring")', "raise SystemExit(0)", 6, "SystemExit"),
        ("@rule", "", 1, "declares no rule"),
        ("yield rewrite", "yield str", 3, "must yield only"),
        ("yield rewrite", "return rewrite", 3, "must yield"),
        ("yield rewrite", "rewrite", 3, "must yield"),
        ("v_add_u32", "v_add_u23", 3, "unknown opcode v_add_u23"),
        ("%a, %n, %b", "%a, %m, %b", 3, "the replacement reads %m"),
        ('%n, %b")', '%n, %b", lambda case: True)', 7, "guard"),
    ],
)
def test_a_broken_rule_file(old: str, new: str, line: int, cause: str, tmp_path: Path) -> None:
    file = rule_file(tmp_path, RULE_FILE.replace(old, new))
    result = wavecheck("prove --json -j1", file)
    (record,) = records(result.stdout)
    assert (result.exit_code, record["file"], record["line"]) == (2, file, line)
    assert cause in record["error"]


@pytest.mark.parametrize("command", ["check", "run", "lint", "opt"])
def test_a_chain_that_is_deeper_than_the_stack(command: str) -> None:
    chain = "".join(f"%{n + 1} = v_{'xor_b32' if n % 2 else 'add_u32'} %{n}, %b\n" for n in range(1, 1200))
    sides = (f"%1 = v_add_u32 {operands}\n{chain}%r = v_not_b32 %1200" for operands in ("%a, %b", "%b, %a"))
    Path("deep.aco").write_text(pair(*sides))
    assert wavecheck(f"{command} deep.aco").exit_code == 0
