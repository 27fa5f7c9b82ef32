"""Write the pages whose tables come from the code: `python docs/generate.py`."""

from collections import Counter
from pathlib import Path

from emu.support import Support, support
from ir.opcodes import OPCODES
from ir.questions import QUESTIONS

_NOTICE = "<!-- Written by docs/generate.py. -->"


def opcodes_page() -> str:
    levels = {name: support(name) for name, opcode in sorted(OPCODES.items()) if opcode.format != "SOURCE"}
    counts = Counter(levels.values())
    meanings: dict[Support, str] = {
        "exact": "Every bit is modelled, under the [assumed answers](assumptions.md).",
        "no effect": "Changes no value, and is run as that.",
        "approximate": "An uninterpreted function in proofs; in tests, a value within an error bound.",
        "unsupported": "Parsed, but not run. An output that needs its value is never refuted.",
    }
    rows = "\n".join(f"| `{name}` | {OPCODES[name].format} | {level} |" for name, level in levels.items())
    legend = "\n".join(f"| {level} | {counts[level]} | {meaning} |" for level, meaning in meanings.items())
    return (
        f"# Opcodes\n\n{_NOTICE}\n\n| Support | Opcodes | Meaning |\n|---|---|---|\n{legend}\n\n"
        f"| Opcode | Format | Support |\n|---|---|---|\n{rows}\n"
    )


def assumptions_page() -> str:
    rows = "\n".join(
        f"| `{name}` | {question.topic} | {'<br>'.join(f'`{a}`: {text}' for a, text in question.answers.items())} |"
        for name, question in QUESTIONS.items()
    )
    return (
        f"# Open hardware questions\n\n{_NOTICE}\n\n"
        "Where the manuals are silent or disagree, wavecheck assumes the first answer below. Choose another with\n"
        "`.assume NAME=ANSWER` or `--assume`. A result lists the questions that its programs touch, and a\n"
        "counterexample says which other answers would lift it.\n\n"
        f"| Name | Question | Answers |\n|---|---|---|\n{rows}\n"
    )


PAGES = {"opcodes.md": opcodes_page, "assumptions.md": assumptions_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        Path(__file__).with_name(file).write_text(page(), encoding="utf-8")
