"""How many of the waits in real machine code are missed when one is deleted, or weakened by one.

python benchmarks/waits.py [--each N] [--show] FOLDER...

A folder holds logs, and is named after their chip, as `navi21` or `navi21-w32`. Each mutant changes one counter of
one wait. Only the check of waits runs.
"""

import argparse
import random
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ir.aco.reader import Overrides
from ir.logs.sources import read_sources
from ir.machine.code import MachineCode
from ir.machine.immediates import packed_counters, unpacked_counters
from ir.machine.lift import MachinePair
from ir.machine.waits import missing_waits
from ir.machine.waits.counters import largest, waits_of


def with_wait(code: MachineCode, index: int, counter: str, value: int) -> MachineCode:
    one, gfx = code.instructions[index], code.target.gfx
    x = one.instruction
    if x.opcode == "s_waitcnt" or x.opcode.endswith("cnt_dscnt"):
        values = unpacked_counters(x.opcode, x.number("imm") or 0, gfx) | {counter: value}
        value = packed_counters(x.opcode, " ".join(f"{name}({most})" for name, most in values.items()), 0, gfx)
    field = f"{'wait_exp' if x.opcode.startswith('v_') else 'imm'}:{value}"
    changed = replace(one, instruction=replace(x, fields=(field,)))
    return replace(code, instructions=(*code.instructions[:index], changed, *code.instructions[index + 1 :]))


def changes(code: MachineCode) -> Iterator[tuple[str, int, str, int]]:
    limits = largest(code.target.gfx)
    for index, one in enumerate(code.instructions):
        for counter, value in waits_of(one.instruction, code.target.gfx).items():
            if counter in limits:
                yield "deleted", index, counter, limits[counter]
                yield "weakened", index, counter, value + 1


def pairs(folder: Path) -> Iterator[MachinePair]:
    overrides = Overrides(targets=[folder.name.partition("-")[0]], span="asm")
    for log in sorted(folder.glob("*.log")):
        yield from (pair for pair in read_sources(log, overrides) if isinstance(pair, MachinePair))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--each", type=int, default=6, help="the most mutants of one shader")
    parser.add_argument("--show", action="store_true", help="name each mutant that is not refuted")
    arguments, chance = parser.parse_args(), random.Random(0)
    counts: Counter[str] = Counter()
    seconds = 0.0
    for pair in (pair for folder in arguments.folders for pair in pairs(folder)):
        start = time.process_time()
        alarms = list(missing_waits(pair.code, pair.workgroup))
        seconds += time.process_time() - start
        counts.update(shaders=1, instructions=len(pair.code.instructions), alarms=len(alarms))
        for alarm in alarms:
            print(f"{pair.file}: {alarm.describe(pair.code)}")
        possible = [] if alarms else list(changes(pair.code))
        for kind, index, counter, value in chance.sample(possible, min(arguments.each, len(possible))):
            found = list(missing_waits(with_wait(pair.code, index, counter, value), pair.workgroup))
            verdict = "refuted" if any(x.is_certain for x in found) else "unknown" if found else "passed"
            counts[f"{kind}, {verdict}"] += 1
            if arguments.show and verdict != "refuted":
                print(f"{pair.file}:{pair.code.instructions[index].instruction.line}: {counter} {kind}, {verdict}")
    for name, count in sorted(counts.items()):
        print(f"{count:9,} {name}")
    print(f"{counts['instructions'] / max(seconds, 1e-9):9,.0f} instructions a second")


if __name__ == "__main__":
    main()
