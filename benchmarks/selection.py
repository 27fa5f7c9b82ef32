"""Check instruction selection in real logs, as they stand or changed at random in their text.

python -m benchmarks.selection FOLDER... [--mutants 1000]

Each folder is named after the chip of its logs. A mutant is run against the program that it was made from, which needs
no NIR. None that differs from it may be proved.
"""

import argparse
import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random

from benchmarks.machine_mutants import nearby, one_of
from benchmarks.soundness import is_proved, is_refuted
from ir import InputError, Overrides
from ir.aco.titles import ALLOCATED, SELECTED
from ir.limits import deep_recursion
from ir.logs.shaders import DumpPair, find_shaders
from ir.nir.lift import NirPair
from ir.text import text_lines
from verify import Settings, check

_OPPOSITES = (
    "add sub, and or, and xor, min max, lshl lshr, lshlrev lshrrev, ashr lshr, lt gt, le lt, eq lg, ge gt, u32 i32, "
    "u16 i16, andn2 and, mul add, z nz, floor ceil, ubyte sbyte, lo hi, 2d 3d, lz l, x y, p1 p2, iadd32 imax32, "
    "inclusive exclusive, rcp rsq, dwordx2 dword, mrt0 mrt1, acquire release, workgroup subgroup"
)
_WORDS = {old: new for pair in _OPPOSITES.split(", ") for old, new in (pair.split(), pair.split()[::-1])}
CHANGES: dict[str, Callable[[str, Random], str]] = {
    "operand": partial(one_of, r"(?<=%)[1-9]\d*(?!.* = )", nearby),
    "number": partial(one_of, r"(?<=[ :,\[])(0x[0-9a-f]+|\d+)(?![.\w])(?!.* = )", nearby),
    "word": partial(one_of, rf"(?<=[_ :.])({'|'.join(_WORDS)})(?![^_ ,])", lambda word, _: _WORDS[word]),
    "operand order": lambda text, _: re.sub(r" (%\d+), (%\d+)(?!.* = )", r" \2, \1", text, count=1),
    "field": partial(one_of, r"-(?=%)| (clamp|glc|idxen|unrm|a16|swizzled|(offset\d?|dmask):\w+)", lambda *_: ""),
    "removal": lambda text, _: text if re.search(r" = |p_(c?branch|logical|end_wqm)|endpgm", text) else "\ts_nop imm:0",
}


@dataclass(frozen=True, slots=True)
class Shader:
    """One shader's part of a log."""

    lines: list[str]
    target: str

    def pair(self) -> NirPair | None:
        try:
            [dumps] = find_shaders(text_lines("\n".join(self.lines)), ["isel"])
            read = dumps.read("<log>", Overrides([self.target], span="isel")) if isinstance(dumps, DumpPair) else []
        except InputError:
            return None
        return next((x for x in read if isinstance(x, NirPair)), None)

    def mutant(self, rng: Random) -> tuple[str, int, "Shader"]:
        """With the kind of change, and where it is."""
        kind, lines = rng.choice(list(CHANGES)), list(self.lines)
        code = [
            at
            for at in range(lines.index(SELECTED), lines.index(ALLOCATED))
            if re.search("[a-z]_[a-z]|exp ", lines[at])
        ]
        for at in rng.sample(code, len(code)):
            lines[at] = lines[at] if "/*" in lines[at] else CHANGES[kind](lines[at], rng)
            if lines != self.lines:
                break
        return kind, at, replace(self, lines=lines)


def shaders_in(logs: Sequence[Path], target: str) -> Iterator[Shader]:
    found = (x for log in logs for x in find_shaders(text_lines(log.read_text()), ["isel"]) if isinstance(x, DumpPair))
    return (Shader(x.log.split("\n"), target) for x in {x.name: x for x in found}.values())


def survey(shaders: Sequence[Shader]) -> Counter[str]:
    tally = Counter[str]()
    for pair in map(Shader.pair, shaders):
        [result] = check(pair, Settings(time_limit=600)) if pair else [None]
        reasons = [x.detail for x in result.obligations if x.verdict != "proved"] if result else []
        tally[": ".join([result.verdict if result else "unreadable", *reasons[:1]])] += 1
    return tally


@deep_recursion()
def mutate(shaders: Sequence[Shader], count: int, seed: int = 0) -> tuple[Counter[str], list[str]]:
    """A tally, and the changed lines of the mutants that were proved though they differ."""
    rng, tally, unsound = Random(seed), Counter[str](), []
    while tally["mutants"] < count:
        kind, at, mutant = (shader := rng.choice(shaders)).mutant(rng)
        old, new = shader.pair(), mutant.pair()
        if not (old and new and old.after) or old.obstacles or mutant == shader:
            continue
        differs = is_refuted(replace(new, before=old.after))
        verdict = "unsupported" if new.obstacles else "proved" if is_proved(new) else "not proved"
        verdict = "refuted" if verdict == "not proved" and is_refuted(new) else verdict
        tally.update(["mutants", f"{'differs' if differs else 'was not seen to differ'}, and is {verdict}"])
        unsound += [f"{kind}: {shader.lines[at]} -> {mutant.lines[at]}"] * (differs and verdict == "proved")
    return tally, unsound


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--mutants", type=int, default=0)
    parser.add_argument("--lines", type=int, default=1000, help="change only shaders whose log has fewer")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    shaders = [x for folder in options.folders for x in shaders_in(sorted(folder.glob("*.log")), folder.name)]
    small = [shader for shader in shaders if len(shader.lines) < options.lines]
    tally, unsound = mutate(small, options.mutants, options.seed) if options.mutants else (survey(shaders), [])
    print(*(f"{count:6} {what}" for what, count in sorted(tally.items())), *unsound, sep="\n")
    print(f"{time.process_time():6.0f} s of processor time, without the solvers")
    sys.exit(bool(unsound))


if __name__ == "__main__":
    main()
