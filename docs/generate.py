"""Write the pages whose tables come from the code: `python docs/generate.py`."""

from collections import Counter
from pathlib import Path

from emu.interpreter.support import Support, support
from ir.isa.opcodes import OPCODES
from ir.isa.questions import QUESTIONS

_NOTICE = "<!-- Written by docs/generate.py. -->"
_MODEL = """
The model covers the [ALU instructions](opcodes.md) of GFX6 to GFX12, in waves of 32 and 64 lanes. It follows AMD's
guides and pseudocode for RDNA3 and RDNA4, AMD's rocjitsu emulator, LLVM and Mesa; no guide to an older generation was
consulted, and those also rest on unofficial notes. This project has confirmed none of it on a GPU, but has
[compared it](measurements.md#accuracy) with test vectors from others.

A vector instruction takes these steps, of which an opcode's own definition is only the fourth.

| | Step |
|---|---|
| 1 | DPP takes operand 0 from another lane. SDWA or opsel picks a byte or half. |
| 2 | abs clears the sign bit, and neg flips it, on NaNs too. |
| 3 | Denormal operands are flushed, if the mode says so. |
| 4 | The exact result is rounded once. `v_mad` and its kin round twice, and always flush. |
| 5 | A denormal result is flushed, if the mode says so. |
| 6 | omod scales it. Before GFX12, most opcodes ignore omod while denormal results are kept. |
| 7 | clamp limits it. |
| 8 | It is placed in its byte or half, in the active lanes. |

Exceptions and timing are not modelled. [The interpreter](interpreter.md) has control flow and memory.
"""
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
_DEPARTURES = """
## Where the defaults depart from AMD's pseudocode

The pseudocode leaves out most of what the hardware does with zeros and NaNs. In these three cases wavecheck follows
rocjitsu, whose authors compare it with GPUs, and the pseudocode's result is one `--assume` away on every generation.

| Case | Default | Pseudocode | Other sources |
|---|---|---|---|
| `v_med3_f32 -0, +0, -1.0` | -0 | +0, with `med3_zeros=search` | LLVM folds constants as the pseudocode does. |
| `v_fma_legacy_f32 0, 1.0, -0` | +0 | -0, with `legacy_zero=unchanged` | LLVM and NIR's `ffmaz` both give +0. |
| `v_minimum_f32 qNaN, sNaN` | The qNaN | The sNaN, quieted, with `minimum_two_nans=signalling` | |
"""


def opcodes_page() -> str:
    levels = {name: support(name) for name, opcode in sorted(OPCODES.items()) if opcode.format != "SOURCE"}
    counts = Counter(levels.values())
    meanings: dict[Support, str] = {
        "exact": "Every bit is modelled, under the [assumed answers](assumptions.md).",
        "no effect": "Changes no value, and is run as that.",
        "approximate": "An uninterpreted function in proofs; in tests, a value within an error bound.",
        "opaque": "Some function of its operands, or an output that has them all. Both sides must have it.",
        "unsupported": "Parsed, but not run. An output that needs its value is never refuted.",
    }
    rows = "\n".join(f"| `{name}` | {OPCODES[name].format} | {level} |" for name, level in levels.items())
    legend = "\n".join(f"| {level} | {counts[level]} | {meaning} |" for level, meaning in meanings.items())
    return (
        f"# Opcodes\n\n{_NOTICE}\n\n| Support | Opcodes | Meaning |\n|---|---|---|\n{legend}\n"
        "\n[The interpreter](interpreter.md#what-it-models) has the memory instructions.\n"
        f"{_OPCODE_NOTES}\n## Every opcode\n\n| Opcode | Format | Support |\n|---|---|---|\n{rows}\n"
    )


def assumptions_page() -> str:
    rows = "\n".join(
        f"| `{name}` | {question.topic} | {'<br>'.join(f'`{a}`: {text}' for a, text in question.answers.items())} |"
        for name, question in QUESTIONS.items()
    )
    return (
        f"# The hardware model\n\n{_NOTICE}\n{_MODEL}\n## Open questions\n\n"
        "Where the manuals are silent or disagree, wavecheck assumes the first answer below. Choose another with\n"
        "`.assume NAME=ANSWER` or `--assume`. A result lists the questions that its programs touch, and a\n"
        "counterexample says which other answers would lift it.\n\n"
        f"| Name | Question | Answers |\n|---|---|---|\n{rows}\n\n"
        "`address_wrap=wraps` or `address_wrap=never` answers for every kind of access that has no answer of its own.\n"
        "A buffer access with `storage:scratch` is a scratch access. A global or flat address is always a 64-bit sum.\n"
        f"{_DEPARTURES}"
    )


PAGES = {"opcodes.md": opcodes_page, "assumptions.md": assumptions_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        Path(__file__).with_name(file).write_text(page(), encoding="utf-8")
