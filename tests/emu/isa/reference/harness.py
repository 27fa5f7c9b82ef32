"""Run ACO text in the emulator, and compare one opcode with a model of it."""

import random
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

import emu
import ir
from ir.isa.opcodes import OPCODES

GENERATIONS = (6, 7, 8, 9, 10, 10.3, 11, 11.5, 12)
DENORM_MODES = ("flush", "keep_in", "keep_out", "keep")
ROUND_MODES = ("ne", "pi", "ni", "tz")


def seeded(*key):
    return random.Random(repr(key))


@dataclass(frozen=True)
class Gpu:
    gen: float
    wave: int = 64
    denorm32: str = "flush"
    denorm16_64: str = "keep"
    round32: str = "ne"
    round16_64: str = "ne"
    chip: str = ""
    force_flush: bool = False
    """For the models only: omod is acting, which flushes the result whatever the mode says."""

    def rounding(self, format_):
        return self.round32 if format_.bits == 32 else self.round16_64

    def keeps_inputs(self, format_):
        return (self.denorm32 if format_.bits == 32 else self.denorm16_64) in ("keep", "keep_in")

    def keeps_results(self, format_):
        mode = self.denorm32 if format_.bits == 32 else self.denorm16_64
        return mode in ("keep", "keep_out") and not self.force_flush

    @property
    def mask(self):
        """The register class of a lane mask."""
        return f"s{self.wave // 32}"

    @property
    def exec(self):
        return "%0:exec" if self.wave == 64 else "%0:exec_lo"

    @property
    def vcc(self):
        return "vcc" if self.wave == 64 else "vcc_lo"

    def load(self, text, **assume):
        mode = {key: getattr(self, key) for key in ("denorm32", "denorm16_64", "round32", "round16_64")}
        return emu.Emulator(ir.parse(text, ir.Overrides([self.chip or f"gfx{self.gen}"], self.wave, mode, assume)))

    def run(self, text, inputs, exec_mask=None, **assume):
        """The program's outputs, in order."""
        return list(self.load(text, **assume).run(inputs, exec_mask).values())

    def lane0(self, text, inputs, **assume):
        """Each output in lane 0, or None where it is undefined."""
        return [int(v.bits[0, 0]) if v.defined[0, 0] else None for v in self.run(text, inputs, **assume)]


def generations(name):
    return [gen for gen in GENERATIONS if round(10 * gen) in OPCODES[name].generations]


def _wave(name, gen, rng):
    return 32 if name.startswith("v_dual") or (gen >= 10 and rng.random() < 0.5) else 64


def every_generation(name, rng):
    return [Gpu(gen, _wave(name, gen, rng)) for gen in generations(name)]


def every_mode(name, rng):
    """Each of the 16 modes of either width once, paired at random and dealt out over the opcode's generations."""
    modes = list(product(DENORM_MODES, ROUND_MODES))
    gpus = every_generation(name, rng)
    rng.shuffle(gpus)
    return [
        replace(gpus[i % len(gpus)], denorm32=a[0], round32=a[1], denorm16_64=b[0], round16_64=b[1])
        for i, (a, b) in enumerate(zip(rng.sample(modes, 16), rng.sample(modes, 16), strict=True))
    ]


def width(type_):
    """The bits of one lane's value."""
    return type_.bits * type_.count or 1


def as_array(numbers, bits):
    return np.array(numbers, object if bits > 64 else np.uint64 if bits > 32 else np.uint32)


def _lane_bits(masks, wave):
    return masks.astype(np.uint64) >> np.arange(wave, dtype=np.uint64) & np.uint64(1)


def _lane_masks(bits):
    return (bits.astype(np.uint64) << np.arange(bits.shape[1], dtype=np.uint64)).sum(1, np.uint64)


class Single:
    """A program of one instruction. `operands` are templates such as `-|{}|`, or constants; `suffix` is modifiers."""

    def __init__(self, name, gpu, operands=None, suffix="", **assume):
        self.opcode, self.gpu = OPCODES[name], gpu
        self.scalar = self.opcode.is_salu or name.startswith("v_s_")
        types = self.opcode.operands
        inputs = ", ".join(f"{self._class(t, 4)}: %x{i}" for i, t in enumerate(types))
        names = [f"%x{i}" + ":scc" * (t.kind == "scc") for i, t in enumerate(types)]
        reads = ", ".join(text.format(n) for text, n in zip(operands or ["{}"] * len(types), names, strict=True))
        results = [(t, f"%r{i}" + ":scc" * (t.kind == "scc")) for i, t in enumerate(self.opcode.results)]
        results = [(t, gpu.exec if t.kind == "exec" else temp) for t, temp in results]
        if name.startswith("v_cmpx") and gpu.gen < 10:
            results.insert(0, (results[0][0], "%copy"))
        self.results = [t for t, _ in results]
        self.line = f"{', '.join(f'{self._class(t, 2)}: {temp}' for t, temp in results)} = {name} {reads} {suffix}"
        lines = [f"{inputs} = p_startpgm" * bool(types), self.line + " :: v1: %y = v_dual_mov_b32 0" * ("dual" in name)]
        lines += [f"p_unit_test {i}, {temp}" for i, (_, temp) in enumerate(results)]
        self.emulator = gpu.load("\n".join(lines), **assume)

    def _class(self, type_, least):
        if type_.is_lane_mask:
            return self.gpu.mask
        size = max(width(type_) // 8, 4 if self.scalar else least)
        return "v2b" if size == 2 else f"{'s' if self.scalar else 'v'}{size // 4}"

    def __call__(self, cases):
        """One tuple of results a case. Some lanes are inactive, and 16-bit operands have noise in their other half."""
        noise = np.random.default_rng(len(cases))
        lanes = 1 if self.scalar else self.gpu.wave
        slots = np.sort(noise.choice(len(cases) * 9 // 8, len(cases), replace=False))
        shape = (slots[-1] // lanes + 1, lanes)
        order, active = noise.integers(len(cases), size=shape), np.zeros(shape, bool)
        order.flat[slots], active.flat[slots] = range(len(cases)), True
        inputs = {}
        for i, (type_, column) in enumerate(zip(self.opcode.operands, zip(*cases, strict=True), strict=True)):
            array = as_array(column, width(type_))[order]
            if width(type_) == 16:
                other = noise.integers(1 << 16, size=shape, dtype=np.uint32)
                array = array << 16 | other if "cvt_hi" in self.opcode.name else other << 16 | array
            inputs[f"x{i}"] = _lane_masks(array) if type_.is_lane_mask else array
        self.values = list(self.emulator.run(inputs, _lane_masks(active)).values())
        columns = []
        for type_, value in zip(self.results, self.values, strict=True):
            bits = _lane_bits(value.bits, lanes) if type_.is_lane_mask else value.bits
            bits = np.broadcast_to(bits, shape)
            if type_.is_lane_mask:
                assert not bits[~active].any(), f"{self.line} sets the bits of inactive lanes"
            if self.opcode.is_salu and width(type_) == 16:
                bits = bits & 0xFFFF
            else:
                assert self.scalar or type_.is_lane_mask or value.defined[active].all(), f"{self.line} is undefined"
            columns.append(bits.flat[slots].tolist())
        if len(columns) > len(self.opcode.results):
            assert columns.pop() == columns[0], f"{self.line} writes two different masks"
        return list(zip(*columns, strict=True))

    def check(self, cases, model):
        """`model(*case)` gives the result, a container of the results allowed, or a tuple with one for each."""
        wrong = []
        for case, got in zip(cases, self(cases), strict=True):
            wanted = model(*case)
            wanted = wanted if type(wanted) is tuple else (wanted,)
            if got != wanted and not all(allows(w, g) for w, g in zip(wanted, got, strict=True)):
                wrong.append(f"{show(case)} gives {show(got)}, not {show(wanted)}")
        assert not wrong, "\n".join([f"{self.line} on {self.gpu}: {len(wrong)} of {len(cases)} differ", *wrong[:4]])


def allows(wanted, got):
    return got == wanted if isinstance(wanted, int) else got in wanted


def show(value):
    if isinstance(value, tuple | frozenset):
        return (", " if isinstance(value, tuple) else " or ").join(map(show, value))
    return hex(value) if isinstance(value, int) else repr(value)


class Halves:
    """Packed results of which either may be a container."""

    def __init__(self, low, high):
        self.low, self.high = low, high

    def __contains__(self, x):
        return allows(self.low, x & 0xFFFF) and allows(self.high, x >> 16)

    def __repr__(self):
        return f"(low {show(self.low)}, high {show(self.high)})"


def pack(low, high):
    return high << 16 | low if isinstance(low, int) and isinstance(high, int) else Halves(low, high)


def signed(x, bits):
    return (x + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)
