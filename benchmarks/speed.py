"""Lane-operations a second on one core, as a ratio to a bare in-place `np.add` on float32 in the same run.

python benchmarks/speed.py            the mixed block, also on the interpreter
python benchmarks/speed.py --opcodes  and every exact vector opcode, in every rounding mode
"""

import argparse
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

import emu
import ir
from emu.interpreter.environment import Given
from emu.interpreter.interpreter import Interpreter
from emu.interpreter.support import support
from emu.isa.semantics import SEMANTICS
from emu.kernels.arrays import UNSIGNED, Array
from ir.isa.mode import ROUND_MODES
from ir.isa.opcodes import OPCODES
from verify.rules.fuzzing.builder import ProgramBuilder
from verify.rules.fuzzing.structure import Kind, Region
from verify.testing.examples import example_program

# Default mode: f32 denormals are flushed.
MIXED_BLOCK = """
.target gfx10.3
v1: %a, v1: %b, v1: %c, v1: %d = p_startpgm
v1: %1 = v_mul_f32 %a, %b
v1: %2 = v_add_f32 %1, -%c
v1: %3 = v_fma_f32 %a, %c, %d
v1: %4 = v_max_f32 %2, |%3|
v1: %5 = v_mul_f32 %4, %b *0.5
v1: %6 = v_min_f32 %5, %d
v1: %7 = v_add_f32 %6, %1 clamp
v1: %8 = v_fma_f32 -%7, %3, %b
v1: %9 = v_cvt_i32_f32 %8
v1: %10 = v_cvt_f32_i32 %9
v1: %11 = v_add_f32 %8, -%10
v1: %12 = v_mul_f32 %11, |%2|
v1: %13 = v_max_f32 %12, -%a
v1: %14 = v_fma_f32 %13, %7, %c
v1: %15 = v_min_f32 |%14|, %4
v1: %16 = v_add_f32 %15, %d *2
v1: %17 = v_mul_f32 %16, %6
v1: %18 = v_fma_f32 %17, %b, %11 clamp
v1: %19 = v_add_f32 %18, %13
v2b: %20 = v_cvt_f16_f32 %19
p_unit_test 0, %20
"""
MIXED_INSTRUCTIONS = 20
BARE_LANES = 1 << 14
"""In the cache, where bare add is at its fastest."""
_DATA = ("tame", "random bits")
WAVES, BATCH, REPEATS = 8192, 1024, 15
LAYOUTS: dict[str, tuple[Kind | None, int]] = {
    "straight": (None, 1),
    "in a divergent branch": ("divergent if", 1),
    "in a divergent loop of four trips": ("divergent loop", 4),
}


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def slowdown(work: Callable[[], object], operations: int, repeats: int) -> tuple[float, float]:
    """How many times slower than bare add, and bare add's own rate. Each is the best of alternating runs."""
    total, step = np.zeros(BARE_LANES, np.float32), np.ones(BARE_LANES, np.float32)

    def bare() -> None:
        for _ in range(200):
            np.add(total, step, out=total)

    timings = [(_seconds(bare), _seconds(work)) for _ in range(repeats)]
    bare_rate = 200 * BARE_LANES / min(first for first, _ in timings)
    return bare_rate / (operations / min(second for _, second in timings)), bare_rate


def inputs_for(emulator: emu.Emulator, waves: int, data: str, seed: int = 0) -> dict[str, Array]:
    rng, inputs = np.random.default_rng(seed), {}
    for name, terms in emulator.lifted.inputs.items():
        shape, type_ = (waves, emulator.wave if terms[0].varying else 1), emulator.types.get(name)
        width = min(sum(term.width for term in terms), 64)
        inputs[name] = rng.integers(0, 1 << width, shape, UNSIGNED[width])
        if data == "tame" and type_ and type_.is_float:
            floats = rng.normal(size=(shape[0], shape[1] * width // type_.bits)).astype(f"f{type_.bits // 8}")
            inputs[name] = floats.view(UNSIGNED[width])
    return inputs


def _measure(source: ir.Source, instructions: int, waves: int, data: str, repeats: int) -> tuple[float, float]:
    emulator = emu.Emulator(source)
    inputs = inputs_for(emulator, waves, data)
    # A scalar instruction does one operation a wave, so it is given as many waves as the others have lanes.
    lanes = emulator.wave if any(terms[0].varying for terms in emulator.lifted.inputs.values()) else 1
    if lanes == 1:
        waves *= emulator.wave
        inputs = inputs_for(emulator, waves, data)
    return slowdown(lambda: emulator.run(inputs), instructions * waves * lanes, repeats)


def opcode_slowdowns(pattern: str) -> Iterator[tuple[float, str]]:
    for name in SEMANTICS:
        opcode = OPCODES[name]
        if support(name) != "exact" or opcode.format == "SOURCE" or not opcode.operands or pattern not in name:
            continue
        is_float = any(type_.is_float for type_ in (*opcode.results, *opcode.operands))
        rounds = is_float and opcode.format not in ("VOPC", "SOPC")
        for rounding in ROUND_MODES if rounds else ROUND_MODES[:1]:
            for denorm in ("flush", "keep") if is_float else ("flush",):
                mode = {"round32": rounding, "round16_64": rounding, "denorm32": denorm, "denorm16_64": denorm}
                source = example_program(name, mode=mode)
                for data in _DATA if is_float else _DATA[1:]:
                    ratio = _measure(source, 1, 2048, data, 2)[0]
                    # A busy machine only ever adds time, so a slow case gets more tries.
                    ratio = min(ratio, _measure(source, 1, 2048, data, 8)[0]) if ratio > 400 else ratio
                    yield ratio, f"{name} ({rounding}, {denorm}, {data})"


def _run(interpreter: Interpreter, batches: list[Given]) -> None:
    for batch in batches:
        interpreter.run(batch)


def interpreter_shares() -> Iterator[tuple[str, float]]:
    """The interpreter's speed on the mixed block, as a share of the straight-line emulator's."""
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
        yield name, trips * straight / stepped


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--opcodes", nargs="?", const="", metavar="TEXT", help="those with TEXT in their name")
    pattern = parser.parse_args().opcodes
    for data in _DATA:
        ratio, bare = _measure(ir.parse(MIXED_BLOCK), MIXED_INSTRUCTIONS, 8192, data, 20)
        print(f"mixed block, {data}: {bare / ratio / 1e6:.0f} M/s, 1/{ratio:.1f} of bare add ({bare / 1e6:.0f} M/s)")
    for layout, share in interpreter_shares():
        print(f"mixed block on the interpreter, {layout}: {share:.2f} of the straight-line emulator's speed")
    if pattern is not None:
        results = sorted(opcode_slowdowns(pattern), reverse=True)
        print(f"{len(results)} cases; median 1/{results[len(results) // 2][0]:.0f}; the slowest case of each opcode:")
        slowest = {case.split()[0]: (ratio, case) for ratio, case in reversed(results)}
        for ratio, case in sorted(slowest.values(), reverse=True)[:12]:
            print(f"  1/{ratio:.0f} {case}")


if __name__ == "__main__":
    main()
