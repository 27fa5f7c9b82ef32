"""One NIR instruction, run through the wrapper as any program is."""

from functools import cache

import numpy as np

import ir
from emu import Emulator
from verify.testing.samples import pools_of, special_floats, special_integers

WAVE = 64
EXACT = "(precise)(SzInfNaNPreserve)"


def register_class(type_):
    return "s2" if type_.is_lane_mask else {8: "v1b", 16: "v2b", 32: "v1", 64: "v2"}[type_.bits]


def program(opcode, flags=EXACT):
    inputs = ", ".join(f"{register_class(type_)}: %a{i}" for i, type_ in enumerate(opcode.operands))
    results = [f"%r{i}" for i in range(len(opcode.results))]
    operands = ", ".join(f"%a{i}" for i in range(len(opcode.operands)))
    return (
        f"{inputs} = p_startpgm\n{', '.join(flags + result for result in results)} = {opcode.name} {operands}\n"
        f"p_unit_test 0, {', '.join(results)}\n"
    )


def run(opcode, operands, mode="denorm32=keep", target="gfx11"):
    """The bits of each result, and where all are defined. It runs as an `after`, where the undefined is garbage."""
    text = program(opcode)
    source = ir.parse(f".target {target}\n.wave {WAVE}\n.mesa 26.2\n.mode {mode}\n.before\n{text}.after\n{text}")
    emulator, lanes, inputs = Emulator(source, after=True), np.arange(WAVE, dtype=np.uint64), {}
    for index, (type_, column) in enumerate(zip(opcode.operands, operands, strict=True)):
        waves = column.reshape(-1, WAVE)
        inputs[f"a{index}"] = (waves << lanes).sum(axis=1, keepdims=True) if type_.is_lane_mask else waves
    values = list(emulator.run(inputs).values())
    if not opcode.results[0].is_lane_mask:
        defined = np.logical_and.reduce([value.defined for value in values]).ravel()
        return [value.bits.astype(np.uint64).ravel() for value in values], defined

    def unpacked(values):
        return [(value.bits >> lanes & 1).ravel() for value in values.values()]

    results, ones = unpacked(emulator.run(inputs)), dict.fromkeys(emulator.inputs.keys() - inputs.keys(), -1)
    return results, results[0] == unpacked(emulator.run(inputs | ones))[0]


@cache
def _pools(type_):
    if type_.is_lane_mask or type_.kind == "b":
        return np.array([[0, 1 if type_.is_lane_mask else 0xFFFFFFFF]], np.uint64), np.zeros(0, np.uint64)
    widths = frozenset({16, 32, type_.bits} if type_.is_float else ())
    pools = pools_of(type_.bits, widths, 0).astype(np.uint64)
    small = np.resize(np.arange(34, dtype=np.uint64), (1, pools.shape[1]))
    special = (special_floats if type_.is_float else special_integers)(type_.bits)
    return np.vstack([pools, small]), np.unique(np.array(special, np.uint64))


def sample(opcode, rows=6144):
    """A column for each operand: pairs of special values, values of all kinds, and small multiples of a half."""
    rng, columns = np.random.default_rng(0), []
    common = rng.integers(0, 64, rows)
    for type_ in opcode.operands:
        pools = _pools(type_)[0]
        kinds = np.where(common < 32, common, rng.integers(0, 64, rows)) % len(pools)
        columns.append(pools[kinds, rng.integers(0, pools.shape[1], rows)])
    grids = np.meshgrid(*(_pools(type_)[1] for type_ in opcode.operands[:2]))
    for column, grid in zip(columns, grids, strict=False):
        column[: grid.size] = grid.ravel()[:rows]
    # Vectors are seldom equal by chance.
    for column, earlier in zip(columns[len(columns) // 2 :], columns, strict=False):
        if len(set(opcode.operands)) == 1:
            column[-256:] = earlier[-256:]
    for type_, column in zip(opcode.operands, columns, strict=True):
        if type_.is_float:
            halves = (rng.integers(-8, 9, 512) / 2).astype(f"f{type_.bits // 8}")
            column[-768:-256] = halves.view(f"u{type_.bits // 8}")
    return columns
