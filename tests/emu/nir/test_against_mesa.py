"""Every opcode, at every bit size and in three modes, against Mesa's constant folding. Each difference has a reason."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pytest

from ir.isa.opcodes import Opcode, find_opcode
from ir.isa.types import FORMATS
from ir.nir.opcodes import NIR_OPS
from tests.emu.nir.folding import FLUSH, RTZ, Folding
from tests.emu.nir.running import WAVE, run, sample
from tests.mesa import nir_opcodes

MODES = {
    0: "denorm32=keep",
    FLUSH: "denorm32=flush denorm16_64=flush must_flush_denorms32=1 must_flush_denorms16_64=1",
    RTZ: "denorm32=keep round32=tz round16_64=tz",
}


def as_float(bits, width):
    return bits.astype(f"u{width // 8}").view(f"f{width // 8}").astype(np.float64)


@dataclass
class Case:
    """One component of an opcode's output, on many inputs."""

    opcode: Opcode
    mode: int
    operands: list
    ours: np.ndarray
    theirs: np.ndarray
    defined: np.ndarray
    poison: np.ndarray

    @property
    def bits(self):
        return self.opcode.results[0].bits

    def input(self, index):
        return as_float(self.operands[index], self.opcode.operands[index].bits)

    def any_input(self, test):
        floats = (test(self.input(i)) for i, type_ in enumerate(self.opcode.operands) if type_.is_float)
        return np.logical_or.reduce([False & self.defined, *floats])

    @property
    def results(self):
        return as_float(self.ours, self.bits), as_float(self.theirs, self.bits)

    @property
    def differs(self):
        """Any NaN is as good as another."""
        both_nan = np.isnan(self.results).all(axis=0) if self.opcode.results[0].is_float else np.False_
        return (self.defined == self.poison) | self.defined & (self.ours != self.theirs) & ~both_nan

    @property
    def is_wild(self):
        """Sums of products of the other inputs are exact at every size."""
        return self.any_input(lambda x: ~(np.abs(x) <= 4) | (2 * x % 1 != 0))

    @property
    def only_we_leave_open(self):
        return ~self.defined & ~self.poison

    @property
    def is_next(self):
        return (self.ours + 1 == self.theirs) | (self.theirs + 1 == self.ours)

    def is_close(self, absolute=0.0):
        """f64 is folded in f32."""
        return np.isclose(*self.results, rtol=2.0 ** (-8 if self.bits == 16 else -20), atol=absolute)

    def is_small(self, x, limit=1):
        return np.abs(x) <= limit * FORMATS[self.bits].decode(FORMATS[self.bits].min_normal)

    def both_have(self, mask):
        return self.ours & self.theirs & mask == mask


def has_signalling_nan(case):
    return np.logical_or.reduce([np.isnan(as_float(x, 64)) & (x >> 51 & 1 == 0) for x in case.operands])


def has_tiny_product(case):
    product = np.abs(case.input(0).astype(np.longdouble) * case.input(1))
    return case.is_small(product) & ~case.is_small(product, 0.999)


def is_beyond_single(x):
    return (x != 0) & np.isfinite(x) & ~((np.abs(x) > 1e-37) & (np.abs(x) < 1e38))


def has_tiny_bfloat(case):
    """The instruction flushes in every mode."""
    return np.logical_or.reduce([x & 0x7F80 == 0 for x in (*case.operands, case.ours)])


def is_cancelled(case):
    """The folding rounds after each product, so it loses small terms between large ones, and may overflow."""
    return ~np.isfinite(case.results[1]) & ~np.isnan(case.results[0])


SUMS = r"flrp|fdph|fdot\d|fsum"
DOTS = r"f16dot2|bfdot2|\w*dot4_fadd"
APPROXIMATE = rf"f(rcp|rsq|sqrt|exp2|log2|sin|cos|div|mod|rem|pow)|unpack_.norm|{DOTS}"
NOT_COMPARED = {
    # The folding of these ignores the rounding mode. That of fmadz adds the addend twice.
    RTZ: rf"{APPROXIMATE}|{SUMS}|ffract|[iu]2f(32|64)|fmadz|cube",
    # The folding of the sums flushes nothing on the way. The others are instructions that ignore the mode.
    FLUSH: rf"{SUMS}|{DOTS}|cube",
}
"""In these modes, only inputs that give exact results are compared."""

# fmt: off
REASONS = [
    # What NIR's words, C or SPIR-V leave undefined, and the folding does not mark as poison.
    ("fsign", lambda c: c.only_we_leave_open & (np.isnan(c.input(0)) | c.is_small(c.input(0)))),
    ("ffma_weak", lambda c: c.only_we_leave_open),
    ("frexp_exp", lambda c: ~np.isfinite(c.input(0))),
    ("fpow", lambda c: np.signbit(c.input(0))),
    ("f2i32_rtne", lambda c: ~(np.abs(c.input(0)) < 2.0**31)),
    ("f2u32_rtne", lambda c: ~((c.input(0) >= -0.5) & (c.input(0) < 2.0**32))),
    # The folding's range check overflows.
    ("(extract|insert)_", lambda c: c.only_we_leave_open & (c.operands[1] >= 1 << 27)),
    ("bitfield_insert", lambda c: c.only_we_leave_open & (c.operands[2] + c.operands[3] >= 1 << 31)),
    # It computes a 64-bit field in 32 bits.
    ("[iu]bitfield_extract_.64", lambda c: c.defined & ~c.poison),
    ("bitfield_insert_u64", lambda c: c.defined & (c.poison | (c.ours & 0xFFFFFFFF == c.theirs))),
    # It makes a zero of every result that is not normal, an infinity or a NaN too.
    ("ldexp", lambda c: (c.results[1] == 0) & (~(np.abs(c.results[0]) < 65504) | c.is_small(c.results[0]))),
    # It widens an f16 first, which makes a denormal normal.
    ("fisnormal_f16", lambda c: np.abs(c.input(0)) < 2.0**-14),
    # The C library's fmin and fmax give a NaN for a signalling one. NIR asks for minimumNumber.
    (r"f(min|max|sat|sat_signed|clamp_pos|2u\d+_sat)_f64", has_signalling_nan),
    # It rounds twice: through f32 to f16, or towards zero after rounding to the nearest f64.
    ("f2f16_r[ud]_f64", lambda c: c.is_next),
    ("f2f16(_rtz)?_f64", lambda c: c.is_next & (np.abs(c.input(0)) > 1e38)),
    ("ffma(_weak)?_f16", lambda c: c.is_next),
    ("f(add|sub|mad)_f(16|32)", lambda c: (c.mode == RTZ) & c.is_next),
    # Its software floats give some exact zeros the wrong sign when rounding towards zero.
    ("f(add|sub|fma|mad)", lambda c: (c.mode == RTZ) & (c.results[0] == 0) & (c.results[1] == 0)),
    # It flushes after rounding to a denormal's precision, and AMD after rounding to full precision. Vulkan allows both.
    ("f(mul|fma|mad)", lambda c: (c.mode == FLUSH) & has_tiny_product(c)),
    ("ldexp", lambda c: (c.mode != 0) & c.is_small(c.results[1]) & c.is_small(c.results[0], 0.9999999999999999)),
    # It does not flush halves that it packs. ACO's do, and Mesa's rules count on it.
    ("pack_half", lambda c: (c.mode == FLUSH) & c.any_input(lambda x: np.abs(x) < 2.0**-14)),
    # It rounds f16 sums only at the end.
    (rf"({SUMS})\w*_f16", lambda c: c.is_wild),
    # NaNs of the formats that are held in integers.
    ("bfmul|bffma", lambda c: c.both_have(0x7FC0)),
    ("f2e4m3fn", lambda c: c.both_have(0x7F)),
    ("f2e5m2", lambda c: c.both_have(0x7E)),
    # cube_amd is AMD's instructions: they compare flushed values, order NaNs, and give +0 for the major axis.
    ("cube_amd", lambda c: c.any_input(np.isnan) | ~c.any_input(lambda x: ~c.is_small(x))),
    # Approximations. The f32 ones flush their results, and f64's exp2 and log2 are folded in f32.
    ("f(rcp|rsq|sqrt|exp2)|unpack_.norm", lambda c: c.is_close(2.0**-126 * (c.bits == 32))),
    ("flog2", lambda c: c.is_close(1e-6)),
    ("fexp2_f64", lambda c: is_beyond_single(c.results[0]) | (np.abs(c.input(0)) > 8) & (c.input(0) % 1 != 0)),
    ("flog2_f64", lambda c: is_beyond_single(c.input(0))),
    ("f(sin|cos)", lambda c: c.is_close(2.0 ** (-7 if c.bits == 16 else -16)) | (np.abs(c.input(0)) > 4)),
    # These are made of approximations, as Mesa lowers them, which is right only in the middle of the range.
    ("f(div|pow)", lambda c: c.is_wild | c.is_close()),
    ("f(mod|rem)", lambda c: c.is_wild | (c.input(0) % c.input(1) == 0)),
    (r"f16dot2", lambda c: c.is_wild),
    (r"\w*dot4_fadd|bfdot2_fadd", lambda c: np.isclose(*c.results, rtol=2.0**-10, atol=2.0**-10) | is_cancelled(c)),
    ("bfdot2_bfadd", lambda c: c.is_next | has_tiny_bfloat(c) | (c.ours & 0x7F80 == 0x7F80)),
]
# fmt: on


def cases(fold, opcode):
    operands = sample(opcode)
    has_floats = any(type_.is_float for type_ in (*opcode.operands, *opcode.results))
    for mode in MODES if has_floats else (0,):
        (ours, defined), (theirs, poison) = run(opcode, operands, MODES[mode]), fold(opcode, mode, operands)
        yield from (Case(opcode, mode, operands, *pair, defined, poison) for pair in zip(ours, theirs, strict=True))


@pytest.fixture(scope="module")
def fold(tmp_path_factory):
    return Folding(tmp_path_factory.mktemp("folding"))


@pytest.mark.parametrize(
    ("name", "mode", "operands", "ours", "theirs"),
    [
        ("bfdot2", 0, (0x3F80, 0x4000, 0x4040, 0x4080), 0x4130, 0xB),  # 1 * 3 + 2 * 4 is 11, not the bits 11
        ("fmadz", RTZ, (0x3F800000,) * 3, 0x40000000, 0x40400000),  # 1 * 1 + 1 is 2, not 3
        ("ldexp_f32", 0, (0x7F800000, 0), 0x7F800000, 0),  # an infinity, not 0
        ("ubitfield_extract_u64", 0, (0xAB << 32, 32, 8), 0xAB, 0),
    ],
)
def test_a_fault_of_the_folding_is_not_copied(fold, name, mode, operands, ours, theirs):
    opcode, columns = find_opcode(f"nir_{name}"), [np.full(WAVE, x, np.uint64) for x in operands]
    assert (run(opcode, columns, MODES[mode])[0][0][0], fold(opcode, mode, columns)[0][0][0]) == (ours, theirs)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_values_agree_with_constant_folding(fold):
    unexplained, unused, counts = [], set(range(len(REASONS))), Counter()
    # The folding of a bfloat dot product takes the value of each product for its bits.
    ops = [op for op in NIR_OPS.values() if op.name in nir_opcodes() and not re.fullmatch(r"bfdot\d+", op.name)]
    for case in (case for op in ops for bits in op.bit_sizes or (0,) for case in cases(fold, op.opcode(bits))):
        name, differs = case.opcode.name.removeprefix("nir_"), case.differs
        counts.update(results=differs.size, different=int(differs.sum()))
        if case.mode and re.match(NOT_COMPARED[case.mode], name):
            differs &= ~case.is_wild & bool(re.match(f"{SUMS}|ffract|cube", name))
        for index, (names, excuses) in enumerate(REASONS):
            if re.match(names, name) and (excused := differs & excuses(case)).any():
                differs &= ~excused
                unused.discard(index)
        for row in np.flatnonzero(differs)[:1]:
            inputs = " ".join(hex(column[row]) for column in case.operands[:6])
            ours = hex(case.ours[row]) if case.defined[row] else "undefined"
            theirs = "poison" if case.poison[row] else hex(case.theirs[row])
            unexplained.append(f"{name} {inputs} in mode {case.mode}: {ours}, not {theirs} ({differs.sum()} inputs)")
    print(f"{len(ops)} opcodes, {sum(len(op.bit_sizes) or 1 for op in ops)} with their bit sizes: {dict(counts)}")
    assert not unexplained, "\n".join(unexplained)
    assert [REASONS[index][0] for index in unused] == []
