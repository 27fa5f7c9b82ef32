"""Run the optimiser on a folder of pairs from ACO: how its output compares with ACO's, and how fast it is.

Times are CPU times of `opt.optimise` alone, without reading or printing.
"""

import argparse
import gc
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import ir
import opt
from ir.aco.program import Instruction, Program, Temp
from ir.legality.lint import lint
from opt.engine.statistics import count


def timed(sources: Sequence[ir.Source]) -> tuple[list[opt.Optimised], float]:
    # The other programs in memory are no part of this run, so the collector need not walk them.
    gc.collect()
    gc.freeze()
    start = time.process_time()
    results = [opt.optimise(source) for source in sources]
    return results, time.process_time() - start


def length(program: Program) -> int:
    return len(list(program.instructions()))


def renamed(instruction: Instruction, suffix: str, inputs: set[str | None]) -> Instruction:
    def own(temp: Temp) -> Temp:
        return replace(temp, name=f"{temp.name}{suffix}") if temp.name and temp.name not in inputs else temp

    definitions = tuple(replace(d, temp=own(d.temp)) for d in instruction.definitions)
    operands = tuple(replace(o, source=own(o.temp)) if o.temp else o for o in instruction.operands)
    return replace(instruction, definitions=definitions, operands=operands)


def repeated(source: ir.Source, times: int) -> ir.Source:
    """A program of one block, with its body that many times over."""
    (block,) = source.before.blocks
    start, *body, end = block.instructions
    inputs = {temp.name for temp in start.writes()}
    copies = [renamed(instruction, f"_{n}", inputs) for n in range(times) for instruction in body]
    return replace(source, before=replace(source.before, blocks=(replace(block, instructions=(start, *copies, end)),)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    sources = [ir.load(path) for path in sorted(parser.parse_args().folder.glob("*.aco"))]
    if not sources:
        parser.error("the folder has no .aco file")
    results, seconds = timed(sources)

    def valu(pairs: Sequence[ir.Source], side: int) -> int:
        return sum(count(pair.programs[side], pair.targets[0].gfx)["VALU"] for pair in pairs)

    ours = [result.source for result in results]
    excess = 100 * (valu(ours, -1) / valu(sources, -1) - 1)
    print(f"VALU: {valu(sources, 0)} before, {valu(sources, -1)} by ACO, {valu(ours, -1)} by us ({excess:+.2f}%)")
    illegal = sum(bool(lint(replace(pair, before=pair.programs[-1], after=None))) for pair in ours)
    print(f"illegal programs: {illegal} of {len(ours)}")
    print(f"instructions a second, from a cold start: {sum(length(s.before) for s in sources) / seconds:.0f}")
    longest = max((s for s in sources if len(s.before.blocks) == 1), key=lambda s: length(s.before))
    short, long = repeated(longest, 1), repeated(longest, 10)
    # In turns, so that both meet the same load on the machine.
    rounds = [(timed([short] * 10)[1] / 10, timed([long])[1]) for _ in range(3)]
    once, tenfold = map(min, zip(*rounds, strict=True))
    print(f"{length(long.before)} instructions take {tenfold / once:.1f} times as long as {length(short.before)}")


if __name__ == "__main__":
    main()
