"""The generated pages are current, and the examples do what they say."""

import re
import runpy

import pytest

import emu
import ir
import opt
import verify
from ir.aco.liberties import LIBERTIES
from tests.commands import records, wavecheck
from tests.docs.manual import documented
from tests.pairs import result, verdict
from tests.radv import launcher
from tests.shared import ROOT

PAGES = runpy.run_path(str(ROOT / "docs" / "generate.py"))["PAGES"]


@pytest.mark.parametrize("file", PAGES)
def test_a_generated_page_is_current(file):
    assert (ROOT / "docs" / file).read_text(encoding="utf-8") == PAGES[file](), "run python docs/generate.py"


@pytest.mark.parametrize(("folder", "verdict"), [("right", "proved"), ("wrong", "refuted")])
def test_the_example_pairs(folder, verdict):
    pairs = (ROOT / "examples" / folder).glob("*.aco")
    assert {result.verdict for pair in pairs for result in verify.check(ir.load(pair))} == {verdict}


def test_the_example_rule_is_proved():
    [rule] = opt.load_rules(ROOT / "examples" / "my_rules.py")
    assert verify.prove(rule).verdict == "proved"


def test_the_manual_lists_every_rule():
    page = (ROOT / "docs" / "rules.md").read_text(encoding="utf-8")
    assert [rule.name for rule in opt.RULES if f"`{rule.name}`" not in page] == []


@pytest.mark.parametrize("liberty", LIBERTIES)
def test_the_example_of_a_liberty_needs_it(liberty):
    page = (ROOT / "docs" / "verdicts.md").read_text(encoding="utf-8")
    before, after, withdrawal = re.search(rf"^\| `{liberty}` \|.*?\| `(.*?)` \| `(.*?)` \| (\S+)", page, re.M).groups()
    head = ".target gfx10.3" + "; .mesa 26.2" * (liberty == "reassociate")
    found = result(before, after, head)
    assert (found.verdict, found.liberties[-1]) == ("proved", liberty)
    if "=" in withdrawal:
        assert verdict(before, after, f".target gfx10.3; .mode {withdrawal.strip('`,')}") == "refuted"
    elif withdrawal != "nothing":
        assert verdict(f"{withdrawal.strip('`')}{before}", after, head) == "refuted"


README = (ROOT / "README.md").read_text(encoding="utf-8")
COMMANDS = re.findall(r"^(?:.*\.venv/bin/)?wavecheck (.*?)(?: +#.*|\n```\n\n```text\n([^`]*)```)$", README, re.M)


@pytest.mark.parametrize(("command", "shown"), COMMANDS, ids=[command.split()[0] for command, _ in COMMANDS])
def test_a_command_of_the_readme(command, shown, monkeypatch):
    assert len(COMMANDS) == len(re.findall(r"^(?:.*\.venv/bin/)?wavecheck .*examples|  # (?:prove|fuzz)", README, re.M))
    monkeypatch.chdir(ROOT)
    done = wavecheck(command)
    assert done.exit_code == any(wrong in command for wrong in ("wrong", "drop_flush", "driver.log"))
    assert done.stdout
    assert done.stdout.startswith(shown)


def test_the_command_that_checks_machine_code(monkeypatch):
    monkeypatch.chdir(ROOT)
    command = documented("driver.log --target navi21 --span asm")[0].removeprefix("wavecheck ")
    found = records(wavecheck(command, "-j1", "--json").stdout)
    assert [(record["span"], record["verdict"]) for record in found] == [("asm", "proved")] * 3


def test_the_readme_proves_a_shader_from_nir_to_machine_code(monkeypatch):
    monkeypatch.chdir(ROOT)
    command, shown = re.search(r"^\$ wavecheck (.*--span all) --mesa .*\n([^`]*)", README, re.M).groups()
    lines = wavecheck(command, "-j1", "--launcher", launcher("sid")).stdout.splitlines()
    starts = [line.removesuffix("…") for line in shown.splitlines()]
    assert [any(line.startswith(start) for line in lines) for start in starts] == [True] * 3


def test_the_api_page_names_all_that_is_public_and_its_example_runs(monkeypatch):
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    for package in (ir, emu, opt, verify):
        rows = page.split(f"## {package.__name__}\n")[1].split("\n## ")[0].splitlines()
        names = {name for row in rows if row.startswith("| `") for name in re.findall(r"`(\w+)", row.split(" | ")[0])}
        results = {name for name in package.__all__ if f"`{name}`" in "".join(rows)}
        assert names | results == set(package.__all__)
    monkeypatch.chdir(ROOT)
    exec(page.split("```python\n")[1].split("```")[0], {})


@pytest.mark.parametrize("page", ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))])
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", (ROOT / page).read_text(encoding="utf-8")):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
