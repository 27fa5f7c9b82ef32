"""A few words for why a pair fails, which are the same for most pairs that fail for that reason."""

import re

from ir.aco.program import Instruction, Program, Source
from ir.legality import problems
from verify.results import Result, Verdict

_RESPELLINGS = {
    r"_(e64|co|legacy(?=_[fiu]16))": "",
    r"^v_pk_": "v_",
    r"^v_(fma|mad)(c|ak|mk)_|^v_mac_": "v_fma_",
    r"^v_mad_(?=f|mix)": "v_fma_",
    r"mix(lo|hi)": "mixlo",
    r"(?<=_[fiub])\d+": "",
    r"_[iu](?=_|$)": "_int",
    r"^v_sub(rev)?_f": "v_add_f",
    r"(_int)+": "_int",
    r"^v_cmp_[a-z]+": "v_cmp",
    r"(?<=^s_lshl)\d": "N",
}
"""Widths, signs and the forms that register allocation picks seldom tell two causes apart."""


def _described(instruction: Instruction) -> str:
    stem = instruction.opcode
    for pattern, replacement in _RESPELLINGS.items():
        stem = re.sub(pattern, replacement, stem)
    modifiers = {"dpp": instruction.dpp, "sdwa": instruction.sdwa, "clamp": instruction.clamp, "omod": instruction.omod}
    return " ".join((stem, *(name for name, is_there in modifiers.items() if is_there)))


def _at(program: Program, line: int) -> Instruction:
    return min(program.instructions(), key=lambda instruction: abs(instruction.line - line))


def general(text: str) -> str:
    """Without what is particular to one shader."""
    text = re.sub(r"line \d+: |\S*:\d+: \S+-[0-9a-f]{10}\S*: |%\S+|0x\w+", "", text)
    return " ".join(re.sub(r"(?<![\w.])\d+", "N", text).split())


def refutation(source: Source, result: Result) -> str:
    """The instructions at which the sides part, or the rule of the hardware that is broken."""
    assert source.after
    if not result.counterexample:
        broken = next(o for o in result.obligations if o.verdict == Verdict.REFUTED)
        return general(f"{broken.output}: {broken.detail.partition(': line')[0]}")
    before = _described(_at(source.before, result.counterexample.before_line))
    after = _described(_at(source.after, result.counterexample.after_line))
    return after if after.startswith(before) else f"{before} became {after}"


def unencodable(source: Source) -> str | None:
    assert source.after
    for instruction in source.after.instructions():
        for problem in problems(instruction, source.targets[0], source.after.wave):
            return f"{_described(instruction)}: {general(problem)}"
    return None


def doubt(source: Source, result: Result) -> str:
    """Why it was neither proved nor refuted."""
    assert source.after
    obligation = next(o for o in result.obligations if o.verdict == result.verdict)
    if result.verdict == Verdict.TESTED and obligation.after_line:
        return _described(_at(source.after, obligation.after_line))
    if lines := re.match(r"line (\d+) may differ from line (\d+)", obligation.detail):
        before, after = (
            _described(_at(side, int(line))) for side, line in zip(source.programs, lines.groups(), strict=True)
        )
        return f"{before} may differ from {after}"
    return general(obligation.detail)
