"""The interpreter's speed, as a share of the straight-line emulator's on the same instructions in the same run.

python benchmarks/interpreter.py
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

import emu
import ir
from benchmarks.speed import MIXED_BLOCK, MIXED_INSTRUCTIONS, inputs_for
from emu.interpreter.environment import Given
from emu.interpreter.interpreter import Interpreter
from verify.rules.fuzzing.builder import ProgramBuilder
from verify.rules.fuzzing.structure import Kind, Region

WAVES, BATCH, REPEATS = 8192, 1024, 15
LAYOUTS: dict[str, tuple[Kind | None, int]] = {
    "straight": (None, 1),
    "in a divergent branch": ("divergent if", 1),
    "in a divergent loop of four trips": ("divergent loop", 4),
}


def _seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def _run(interpreter: Interpreter, batches: list[Given]) -> None:
    for batch in batches:
        interpreter.run(batch)


def main() -> None:
    source = ir.parse(MIXED_BLOCK)
    emulator = emu.Emulator(source)
    start, *body, _ = source.before.instructions()
    mode, outputs = source.before.blocks[0].mode, tuple(body[-1].writes())
    builder = ProgramBuilder(source.targets[0], 64, mode, tuple(start.writes()), tuple(body), outputs)
    inputs = inputs_for(emulator, WAVES, "tame")
    inputs_of_flow = {("flow_v", 0): np.arange(64, dtype=np.uint32)[None]}
    batches = [
        Given(
            np.full((BATCH, 1), (1 << 64) - 1, np.uint64),
            {(name, 0): bits[first : first + BATCH] for name, bits in inputs.items()} | inputs_of_flow,
        )
        for first in range(0, WAVES, BATCH)
    ]
    for name, (kind, trips) in LAYOUTS.items():
        structure = (Region(kind, 0, MIXED_INSTRUCTIONS, 0),) if kind else ()
        interpreter = Interpreter(replace(builder, structure=structure).source().before, emulator.machine)
        timings = [
            (_seconds(partial(emulator.run, inputs)), _seconds(partial(_run, interpreter, batches)))
            for _ in range(REPEATS)
        ]
        straight, stepped = (min(column) for column in zip(*timings, strict=True))
        print(f"the mixed block, {name}: {trips * straight / stepped:.2f} of the straight-line emulator's speed")


if __name__ == "__main__":
    main()
