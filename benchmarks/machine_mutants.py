"""Change real machine code at random, in the text of its log. No mutant that the interpreter refutes may be proved.

python -m benchmarks.machine_mutants LOG... --target CHIP [--mutants 2000]
"""

import argparse
import re
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random

from benchmarks.soundness import is_proved, is_refuted
from ir import InputError, Overrides
from ir.logs.shaders import DumpPair, find_shaders
from ir.machine.lift import MachinePair
from ir.text import text_lines

_INSTRUCTION = re.compile(r"(\s*[a-z]\w+.*?)( *; [0-9a-f ]+)")
_OPPOSITES = (
    "add sub, and or, and xor, min max, lshl lshr, lshlrev lshrrev, lt gt, le lt, eq ne, eq lg, ge gt, scc0 scc1, "
    "execz execnz, vccz vccnz, u32 i32, u16 i16, b64 b32, andn2 and, and_not1 and, cmpx cmp, swap mov, wqm mov, "
    "WORD_0 WORD_1, BYTE_0 BYTE_1, UNUSED_PAD UNUSED_PRESERVE, shr shl, vcc exec, vcc_lo exec_lo, mul add"
)
_WORDS = [pair.split()[::step] for pair in _OPPOSITES.split(", ") for step in (1, -1)]


def one_of(pattern: str, change: Callable[[str, Random], str], text: str, rng: Random) -> str:
    if not (found := list(re.finditer(pattern, text))):
        return text
    match = rng.choice(found)
    return text[: match.start()] + change(match[0], rng) + text[match.end() :]


def nearby(number: str, rng: Random) -> str:
    value = int(number, 0) ^ rng.choice((1, 1, 2, 4))
    return hex(value) if "x" in number else str(value)


def _word(text: str, rng: Random) -> str:
    patterns = [(rf"(?<![^_ :]){old}(?![^_ ,:])", new) for old, new in _WORDS]
    return re.sub(*rng.choice([x for x in patterns if re.search(x[0], text)] or patterns), text, count=1)


CHANGES: dict[str, Callable[[str, Random], str]] = {
    "register": partial(one_of, r"(?<=\b[vs])\d+\b", nearby),
    "number": partial(one_of, r"(?<=[ :,\[])(?<![vs]\[)(?<!\d:)(0x[0-9a-f]+|\d+)(?![.\w])", nearby),
    "word": _word,
    "operand order": lambda text, _: re.sub(r", (\S+), ([^\s,]+)", r", \2, \1", text, count=1),
    "modifier": partial(
        one_of, r"-(?=[vs|])| (clamp|mul:\d|div:2|bound_ctrl:\d|fi:1|glc|done|op_sel\S+)", lambda *_: ""
    ),
    "removal": lambda text, _: text if re.search("branch|endpgm", text) else "\ts_nop 0",
}


@dataclass(frozen=True, slots=True)
class Shader:
    """One shader's part of a log."""

    lines: list[str]
    overrides: Overrides

    def pair(self) -> MachinePair | None:
        try:
            [dumps] = find_shaders(text_lines("\n".join(self.lines)), ["asm"])
            read = dumps.read("<mutant>", self.overrides) if isinstance(dumps, DumpPair) else []
        except InputError:
            return None
        return next((x for x in read if isinstance(x, MachinePair) and not x.obstacles), None)

    def mutant(self, rng: Random) -> tuple[str, "Shader"]:
        """The words of an instruction stay, as they only give its size."""
        code = [(at, x) for at, line in enumerate(self.lines) if (x := _INSTRUCTION.fullmatch(line))]
        code = [(at, x) for at, x in code if not re.search(r"s_(wait|delay|nop|clause|code_end)", x[1])]
        kind, lines = rng.choice([*CHANGES, "order"]), list(self.lines)
        for index in rng.sample(range(len(code)), len(code)):
            (at, own), (above, _) = code[index], code[index - 1]
            if kind != "order":
                lines[at] = CHANGES[kind](own[1], rng) + own[2]
            elif 0 < at - above < 3 and not re.search("branch|BB|endpgm", "".join(lines[above : at + 1])):
                lines[at], lines[above] = lines[above], lines[at]
            if lines != self.lines:
                break
        return kind, replace(self, lines=lines)


def shaders_in(log: Path, overrides: Overrides) -> list[Shader]:
    """Those that are proved as they stand."""
    dumps = (x for x in find_shaders(text_lines(log.read_text()), ["asm"]) if isinstance(x, DumpPair))
    shaders = (Shader(x.log.split("\n"), replace(overrides, span="asm")) for x in dumps)
    return [shader for shader in shaders if (pair := shader.pair()) and is_proved(pair)]


def run(shaders: Sequence[Shader], count: int, seed: int = 0, every: int = 1) -> tuple[Counter[str], list[Shader]]:
    """A tally, and the mutants that were proved though they differ. One in `every` is run even if it is not proved."""
    rng, tally, unsound = Random(seed), Counter[str](), []
    while tally["mutants"] < count:
        kind, mutant = (shader := rng.choice(shaders)).mutant(rng)
        if mutant == shader or not (pair := mutant.pair()):
            continue
        proof = "proved" if is_proved(pair) else "not proved"
        is_run = proof == "proved" or tally["mutants"] % every == 0
        verdict = ("refuted" if is_refuted(pair) else "not refuted") if is_run else "not run"
        tally.update(["mutants", f"{proof}, and {verdict}", f"{verdict} after a change of {kind}"])
        unsound += [mutant] * (verdict == "refuted" and proof == "proved")
    return tally, unsound


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="+", type=Path)
    parser.add_argument("--target", required=True)
    parser.add_argument("--mutants", type=int, default=2000)
    parser.add_argument("--every", type=int, default=1, help="run only one in so many of those that are not proved")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    shaders = [shader for log in options.logs for shader in shaders_in(log, Overrides([options.target]))]
    tally, unsound = run(shaders, options.mutants, options.seed, options.every)
    print(*(f"{count:6} {what}" for what, count in sorted(tally.items())), sep="\n")
    print(f"{len(unsound):6} proved though they differ", *("\n".join(x.lines) for x in unsound), sep="\n")
    sys.exit(bool(unsound))


if __name__ == "__main__":
    main()
