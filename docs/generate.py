"""Write the manual's tables that come from the code: `python docs/generate.py`."""

from collections import Counter
from pathlib import Path

from emu.interpreter.support import Support, support
from ir.isa.opcodes import OPCODES
from ir.isa.questions import QUESTIONS

_NOTICE = "<!-- Written by docs/generate.py. -->"
_TABLE_NOTICE = "<!-- This table is written by docs/generate.py. -->"
_OPCODE_NOTES = """
## Matrices, dot products and 8-bit floats

- WMMA and SWMMAC read and write every lane, whatever exec holds, in the layouts of AMD's matrix instruction
  calculator. Integer results are exact, and float results approximate. opsel is unsupported.
- A matrix result is uninterpreted where the operands break AMD's rules: before GFX11.7, where the copies of A or B
  differ between lanes; in SWMMAC, where a pair of indices does not ascend.
- Integer dot products are exact. Float ones are approximate, and the same whichever factor comes first.
- Conversions to fp8 and bf8 round to nearest even in every mode. An overflow gives fp8's NaN or bf8's infinity, but
  `p_v_cvt_pk_fp8_f32_ovfl` saturates finite values. Stochastic rounding, which ACO does not emit, is unsupported.
- Conversions from fp8 and bf8 are exact, except that it is left open which NaN they give.

## Checking the table against Mesa

    WAVECHECK_MESA_SOURCE=path/to/mesa pytest tests/ir/isa/test_against_mesa.py

This compares the names, formats, generations, sizes and modifiers with those of Mesa 26.3-devel. On a later Mesa, a
failure names what has changed.
"""


def opcodes_page() -> str:
    levels = {name: support(name) for name, opcode in sorted(OPCODES.items()) if opcode.format != "SOURCE"}
    counts = Counter(levels.values())
    meanings: dict[Support, str] = {
        "exact": "Every bit is modelled, under the [assumed answers](verdicts.md#open-questions).",
        "no effect": "Changes no value, and is run as that.",
        "approximate": "An uninterpreted function in proofs; in tests, a value within an error bound.",
        "opaque": "Some function of its operands, or an output that has them all. Both sides must have it.",
        "unsupported": "Parsed, but not run. An output that needs its value is never refuted.",
    }
    rows = "\n".join(f"| `{name}` | {OPCODES[name].format} | {level} |" for name, level in levels.items())
    legend = "\n".join(f"| {level} | {counts[level]} | {meaning} |" for level, meaning in meanings.items())
    return (
        f"# Opcodes\n\n{_NOTICE}\n\n| Support | Opcodes | Meaning |\n|---|---|---|\n{legend}\n"
        "\n[The interpreter](architecture.md#what-it-models) has the memory instructions.\n"
        f"{_OPCODE_NOTES}\n## Every opcode\n\n| Opcode | Format | Support |\n|---|---|---|\n{rows}\n"
    )


def verdicts_page() -> str:
    """The page as it stands, with a fresh table of the open questions below its notice."""
    rows = "".join(
        f"| `{name}` | {question.topic} | {'<br>'.join(f'`{a}`: {text}' for a, text in question.answers.items())} |\n"
        for name, question in QUESTIONS.items()
    )
    above, rest = Path(__file__).with_name("verdicts.md").read_text(encoding="utf-8").split(f"{_TABLE_NOTICE}\n\n")
    _, below = rest.split("\n\n", 1)
    return f"{above}{_TABLE_NOTICE}\n\n| Name | Question | Answers |\n|---|---|---|\n{rows}\n{below}"


PAGES = {"opcodes.md": opcodes_page, "verdicts.md": verdicts_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        Path(__file__).with_name(file).write_text(page(), encoding="utf-8")
