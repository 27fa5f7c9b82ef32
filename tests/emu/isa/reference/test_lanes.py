"""Instructions that read other lanes, under partial exec masks."""

from dataclasses import replace
from itertools import product

import pytest

from ir.isa.opcodes import expand
from tests.emu.isa.reference.float_model import MODELS as FLOAT_MODELS
from tests.emu.isa.reference.float_model import clamp, mix
from tests.emu.isa.reference.harness import Gpu, as_array, every_generation, every_mode, seeded
from tests.emu.isa.reference.ieee import F16, F32
from tests.emu.isa.reference.integer_model import MODELS as INTEGER_MODELS
from tests.emu.isa.reference.samples import float_cases, integer

PERMLANES = expand("v_permlane{,x}16{,_var}_b32")
READS = expand("v_readlane_b32{,_e64} v_readfirstlane_b32")
WRITES = expand("v_writelane_b32{,_e64}")
COUNTS = expand("v_mbcnt_lo_u32_b32 v_mbcnt_hi_u32_b32{,_e64}")
INTERPOLATIONS = expand("v_interp_{p10,p2}_{,f16_,rtz_f16_}f32_inreg")
ACROSS_HALVES = expand("v_permlane64_b32 p_permlane64_shared_vgpr p_shared_vgpr p_bpermute_wave64")
PATTERNS = {
    "p_swizzle_lanes": lambda lane: (lane & 7) ^ 13,
    "p_rotate_lanes": lambda lane: lane // 8 * 8 + (lane + 13) % 8,
}
COVERED = {*PERMLANES, *READS, *WRITES, *COUNTS, *INTERPOLATIONS, *ACROSS_HALVES, *PATTERNS}

A, B, OLD, S, T = "%a:v[0]", "%b:v[1]", "%old:v[2]", "%s:s[0]", "%t:s[1]"
R = "v1: %r:v[2]"


class Waves:
    """A few waves with registers assigned. All lanes are enabled at the end, so that inactive ones are seen too."""

    def __init__(self, gpu, rng):
        self.gpu, n = gpu, gpu.wave
        self.masks = [2**n - 1, 1 << rng.randrange(n), rng.getrandbits(n), rng.getrandbits(n) | rng.getrandbits(n)]
        self.masks.append(rng.getrandbits(n // 2) << n // 2)
        self.inputs = {
            name: [[rng.getrandbits(32) for _ in range(n)] for _ in self.masks] for name in ("a", "b", "old")
        }
        self.inputs |= {name: [rng.getrandbits(32) for _ in self.masks] for name in "st"}

    def run(self, line, *outputs, **assume):
        gpu = self.gpu
        text = f"""
            v1: {A}, v1: {B}, v1: {OLD}, s1: {S}, s1: {T} = p_startpgm
            {line}
            {gpu.mask}: {gpu.exec} = s_mov_b{gpu.wave} -1
            p_unit_test 0, {", ".join(outputs)}"""
        inputs = {name: as_array(rows, 32) for name, rows in self.inputs.items()}
        values = gpu.run(text, inputs, as_array(self.masks, gpu.wave), **assume)
        assert all(value.defined.all() for value in values), line
        return [value.bits.tolist() for value in values]

    def __iter__(self):
        """For each wave: which lanes are active, then a, b, old, s and t."""
        for mask, *inputs in zip(self.masks, *self.inputs.values(), strict=True):
            yield [mask >> lane & 1 for lane in range(self.gpu.wave)], *inputs


def fetch(data, active, source, bound_ctrl, fi):
    """The operand that a lane gets from lane `source`, or None if the lane is not written."""
    if source is not None and (fi or active[source]):
        return data[source]
    return 0 if bound_ctrl else None


def dpp16_controls(gen):
    """Each control, with the sources of the 64 lanes, built by slicing."""
    wave = list(range(64))
    rows = [wave[start : start + 16] for start in range(0, 64, 16)]

    def each_row(function):
        return [lane for row in rows for lane in function(row)]

    controls = {
        "row_mirror": each_row(reversed),
        "row_half_mirror": each_row(lambda row: row[7::-1] + row[:7:-1]),
    }
    for n in range(1, 16):
        controls[f"row_shl:{n}"] = each_row(lambda row, n=n: row[n:] + [None] * n)
        controls[f"row_shr:{n}"] = each_row(lambda row, n=n: [None] * n + row[:-n])
        controls[f"row_ror:{n}"] = each_row(lambda row, n=n: row[-n:] + row[:-n])
    for picks in product(range(4), repeat=4):
        controls[f"quad_perm:[{','.join(map(str, picks))}]"] = [quad + p for quad in range(0, 64, 4) for p in picks]
    if gen >= 10:
        controls |= {f"row_share:{n}": each_row(lambda row, n=n: [row[n]] * 16) for n in range(16)}
        return controls | {f"row_xmask:{n}": [lane ^ n for lane in wave] for n in range(16)}
    return controls | {
        "wave_shl:1": [*wave[1:], None],
        "wave_rol:1": [*wave[1:], 0],
        "wave_shr:1": [None, *wave[:-1]],
        "wave_ror:1": [63, *wave[:-1]],
        "row_bcast:15": rows[0] + [15] * 16 + [31] * 16 + [47] * 16,
        "row_bcast:31": wave[:32] + [31] * 32,
    }


def switches(gpu):
    return list(product((False, True), (False, True) if gpu.gen >= 10 else (False,)))


class Dpp16:
    def __init__(self, rng, control, sources, bound_ctrl, fi):
        self.sources, self.bound_ctrl, self.fi = sources, bound_ctrl, fi
        self.rows, self.banks = rng.choice(((15, 15), (rng.randrange(1, 16), rng.randrange(1, 16))))
        self.text = f"{control} row_mask:{self.rows:#x} bank_mask:{self.banks:#x}"
        self.text += " bound_ctrl:1" * bound_ctrl + " fi" * fi

    def operands(self, data, active):
        return [
            fetch(data, active, self.sources[lane], self.bound_ctrl, self.fi)
            if on and self.rows >> lane // 16 & 1 and self.banks >> lane % 16 // 4 & 1
            else None
            for lane, on in enumerate(active)
        ]


def or_old(new, old):
    return [y if x is None else x for x, y in zip(new, old, strict=True)]


@pytest.mark.parametrize(("gen", "wave"), [(8, 64), (9, 64), (10.3, 32), (11, 64)])
def test_every_dpp16_control(gen, wave):
    rng, gpu = seeded(gen, wave), Gpu(gen, wave)
    waves = Waves(gpu, rng)
    for control, sources in dpp16_controls(gen).items():
        for bound_ctrl, fi in rng.sample(switches(gpu), 1) if "quad" in control else switches(gpu):
            dpp = Dpp16(rng, control, sources, bound_ctrl, fi)
            (got,) = waves.run(f"{R} = v_mov_b32 {A} {dpp.text}", "%r:v[2]")
            assert got == [or_old(dpp.operands(a, active), old) for active, a, _, old, _, _ in waves], dpp.text


def _permutes_b(name, gen):
    return ("subrev" in name and "f32" not in name) or (name.startswith(("v_lsh", "v_ashr")) and gen < 11)


@pytest.mark.parametrize(
    "name",
    expand("v_{sub,subrev}_{f32,u32,co_u32} v_{lshl,lshr}rev_b32 v_ashrrev_i32 v_cmp_lt_u32 v_cmpx_lt_i32 v_mul_f32"),
)
def test_dpp_on_arithmetic(name):
    """Which operand moves, that a zero operand still takes its modifiers, and which mask bits are written."""
    rng, is_float = seeded(name), name.endswith("f32")
    model = FLOAT_MODELS[name] if is_float else INTEGER_MODELS[name]
    for gpu in [gpu for gpu in every_generation(name, rng) if gpu.gen >= 8]:
        waves, vcc = Waves(gpu, rng), f"%m:{gpu.vcc}"
        controls = dpp16_controls(gpu.gen)
        for (bound_ctrl, fi), control in product(switches(gpu), ("row_shr:3", "row_mirror")):
            dpp = Dpp16(rng, control, controls[control], bound_ctrl, fi)
            outputs = [vcc] if "cmp" in name else ["%r:v[2]", vcc] if "_co_" in name else ["%r:v[2]"]
            left, after = ", ".join(f"{gpu.mask}: {vcc}" if o == vcc else R for o in outputs), ""
            if "cmpx" in name and gpu.gen >= 10:
                left, after = f"{gpu.mask}: {gpu.exec}", f"\n{left} = s_mov_b{gpu.wave} {gpu.exec}"
            elif "cmpx" in name:
                left += f", s2: {gpu.exec}"
            got = waves.run(f"{left} = {name} {f'-|{A}|' if is_float else A}, {B} {dpp.text}{after}", *outputs)
            for index, (active, a, b, old, _, _) in enumerate(waves):
                if _permutes_b(name, gpu.gen):
                    pairs = zip(a, dpp.operands(b, active), strict=True)
                else:
                    pairs = zip(dpp.operands(a, active), b, strict=True)
                results = [
                    None if None in (x, y) else (model(gpu, x | F32.sign, y),) if is_float else model(gpu, x, y)
                    for x, y in pairs
                ]
                if outputs[0] != vcc:
                    assert got[0][index] == or_old([r and r[0] for r in results], old), (gpu, dpp.text)
                if outputs[-1] == vcc:
                    assert got[-1][index] == [sum(r[-1] << i for i, r in enumerate(results) if r)], (gpu, dpp.text)


def test_dpp_moves_the_whole_dword_before_a_half_is_chosen():
    waves = Waves(Gpu(11), seeded("half"))
    (got,) = waves.run(f"v2b: %r:v[2][0:16] = v_mov_b16 hi({A}) row_xmask:1 fi", "%0:v[2]")
    for result, (active, a, _, old, _, _) in zip(got, waves, strict=True):
        assert result == [old[i] & ~0xFFFF | a[i ^ 1] >> 16 if on else old[i] for i, on in enumerate(active)]


@pytest.mark.parametrize(
    ("reader", "source"),
    [
        ("v_mov_b32 %x:v[0] row_xmask:5 fi", lambda lane: lane ^ 5),
        ("v_mov_b32 %x:v[0] dpp8:[7,6,5,4,3,2,1,0] fi", lambda lane: lane ^ 7),
        ("v_permlanex16_b32 %x:v[0], 0, 0 fi", lambda lane: lane & 48 ^ 16),
        ("v_permlane64_b32 %x:v[0]", lambda lane: lane ^ 32),
    ],
)
@pytest.mark.parametrize("writer", ["v1: %x:v[0] = v_mov_b32 %b:v[1]", "v1: %x:v[0] = p_parallelcopy %b:v[1]"])
def test_an_inactive_source_lane_holds_what_it_held_before_the_last_write(writer, reader, source):
    waves = Waves(Gpu(11), seeded(reader))
    got, read = waves.run(
        f"{writer}\n{R} = {reader}\ns1: %y:s[2] = v_readlane_b32_e64 %x:v[0], {S}", "%r:v[2]", "%y:s[2]"
    )
    for result, scalar, (active, a, b, old, s, _) in zip(got, read, waves, strict=True):
        held = [new if on else stale for stale, new, on in zip(a, b, active, strict=True)]
        assert result == [held[source(lane)] if on else old[lane] for lane, on in enumerate(active)]
        assert scalar == [held[s % 64]]


def test_lanes_that_dpp_does_not_write_are_undefined_before_allocation():
    text = "v1: %a = p_startpgm\nv1: %r = v_mov_b32 %a row_shr:1 row_mask:0x1\np_unit_test 0, %r"
    (value,) = Gpu(10.3, 32).run(text, {"a": list(range(32))}, 0xFFFFFFEF)
    assert [lane for lane in range(32) if value.defined[0, lane] and lane != 4] == [1, 2, 3, *range(6, 16)]
    assert value.bits[0, 6:16].tolist() == list(range(5, 15))


@pytest.mark.parametrize(("gen", "wave"), [(10, 32), (10.3, 64), (12, 32), (12, 64)])
def test_dpp8(gen, wave):
    rng = seeded(gen, wave, "dpp8")
    waves = Waves(Gpu(gen, wave), rng)
    for fi in (False, True) * 10:
        picks = [rng.randrange(8) for _ in range(8)]
        (got,) = waves.run(f"{R} = v_xor_b32 {A}, {B} dpp8:[{','.join(map(str, picks))}]" + " fi" * fi, "%r:v[2]")
        for result, (active, a, b, old, _, _) in zip(got, waves, strict=True):
            new = [fetch(a, active, i // 8 * 8 + picks[i % 8], True, fi) ^ b[i] for i in range(wave)]
            assert result == [x if on else y for x, y, on in zip(new, old, active, strict=True)]


def in_both_wave_sizes(name, rng):
    gpus = every_generation(name, rng)
    return [Waves(replace(gpu, wave=n), rng) for gpu in gpus for n in (32, 64) if n == 64 or gpu.gen >= 10]


@pytest.mark.parametrize("name", PERMLANES)
def test_permlane16(name):
    for waves in in_both_wave_sizes(name, seeded(name)):
        for bound_ctrl, fi in switches(waves.gpu):
            line = (
                f"{R} = {name} {A}, {B if 'var' in name else f'{S}, {T}'}" + " fi" * fi + " bound_ctrl:1" * bound_ctrl
            )
            for result, (active, a, b, old, s, t) in zip(waves.run(line, "%r:v[2]")[0], waves, strict=True):
                new = []
                for lane, on in enumerate(active):
                    selector = b[lane] if "var" in name else (t << 32 | s) >> lane % 16 * 4
                    row = lane // 16 ^ ("x16" in name)
                    new.append(fetch(a, active, 16 * row + selector % 16, bound_ctrl, fi) if on else None)
                assert result == or_old(new, old), line


def test_permlane64():
    for waves in in_both_wave_sizes("v_permlane64_b32", seeded("permlane64")):
        (got,) = waves.run(f"{R} = v_permlane64_b32 {A}", "%r:v[2]")
        for result, (active, a, _, old, _, _) in zip(got, waves, strict=True):
            assert result == [a[i ^ 32] if on and len(a) == 64 else old[i] for i, on in enumerate(active)]


def test_permlane64_through_shared_vgprs_reads_only_active_lanes():
    text = "v1: %a = p_startpgm\nv1: %r = p_permlane64_shared_vgpr %a\np_unit_test 0, %r"
    (value,) = Gpu(10.3).run(text, {"a": list(range(100, 164))}, 0x3_0000_0005)
    assert value.bits[0, [0, 32]].tolist() == [132, 100]
    assert value.defined[0, [0, 32, 2, 33]].tolist() == [True, True, False, False]


@pytest.mark.parametrize("half", [0, 1])
def test_a_shared_vgpr_has_one_cell_for_a_lane_of_each_half(half):
    waves = Waves(Gpu(10.3), seeded("shared", half))
    waves.masks = [mask & 0xFFFFFFFF << 32 * half or 1 << 32 * half for mask in waves.masks]
    waves.inputs["b"] = waves.inputs["old"] = [row[:32] * 2 for row in waves.inputs["old"]]
    lines = f"v1: %0:v[1] = v_mov_b32 {A}\nv1: %0:v[1], v1: %0:v[2] = p_shared_vgpr %0:v[1], %0:v[2]"
    for result, copy, (active, a, _, old, _, _) in zip(*waves.run(lines, "%0:v[1]", "%0:v[2]"), waves, strict=True):
        cells = [a[lane] if active[lane] else old[lane] for lane in range(32 * half, 32 * half + 32)]
        assert result == copy == cells * 2


def test_bpermute_across_halves_reads_only_active_lanes():
    rng = seeded("bpermute")
    text = "v1: %at, v1: %a, s2: %same = p_startpgm\nv1: %r = p_bpermute_wave64 %at, %a, %same\np_unit_test 0, %r"
    for mask in (2**64 - 1, rng.getrandbits(64), rng.getrandbits(64) | rng.getrandbits(64)):
        addresses, data = ([rng.getrandbits(32) for _ in range(64)] for _ in range(2))
        same = rng.getrandbits(64)
        (value,) = Gpu(11).run(text, {"at": addresses, "a": data, "same": same}, mask)
        for lane in (lane for lane in range(64) if mask >> lane & 1):
            half = lane // 32 if same >> lane & 1 else 1 - lane // 32
            source = 32 * half + addresses[lane] // 4 % 32
            assert value.defined[0, lane] == mask >> source & 1
            assert not value.defined[0, lane] or value.bits[0, lane] == data[source]


@pytest.mark.parametrize("name", PATTERNS)
def test_a_pattern_reads_only_active_lanes(name):
    rng = seeded(name)
    for mask in (2**64 - 1, rng.getrandbits(64)):
        data = [rng.getrandbits(32) for _ in range(64)]
        (value,) = Gpu(11).run(f"v1: %a = p_startpgm\nv1: %r = {name} %a, 7, 13\np_unit_test 0, %r", {"a": data}, mask)
        for lane in (lane for lane in range(64) if mask >> lane & 1):
            assert value.defined[0, lane] == mask >> PATTERNS[name](lane) & 1
            assert not value.defined[0, lane] or value.bits[0, lane] == data[PATTERNS[name](lane)]


@pytest.mark.parametrize("name", READS)
def test_readlane(name):
    for waves in in_both_wave_sizes(name, seeded(name)):
        waves.masks[0] = 0
        (got,) = waves.run(f"s1: %r:s[2] = {name} {A}" + f", {S}" * ("first" not in name), "%r:s[2]")
        for result, (active, a, _, _, s, _) in zip(got, waves, strict=True):
            first = active.index(1) if any(active) else 0
            assert result == [a[first if "first" in name else s % len(a)]]


@pytest.mark.parametrize("name", WRITES)
def test_writelane(name):
    for waves in in_both_wave_sizes(name, seeded(name)):
        (got,) = waves.run(f"{R} = {name} {S}, {T}, {OLD}", "%r:v[2]")
        for result, (_, _, _, old, s, t) in zip(got, waves, strict=True):
            assert result == [s if lane == t % len(old) else x for lane, x in enumerate(old)]


@pytest.mark.parametrize("name", COUNTS)
def test_mbcnt(name):
    rng = seeded(name)
    for waves in in_both_wave_sizes(name, rng):
        waves.inputs["b"][0] = [integer(rng, 32) for _ in range(waves.gpu.wave)]
        (got,) = waves.run(f"{R} = {name} {A}, {B}", "%r:v[2]")
        for result, (active, a, b, old, _, _) in zip(got, waves, strict=True):
            below = [sum(x >> bit & 1 for bit in range(32) if bit + 32 * ("hi" in name) < i) for i, x in enumerate(a)]
            assert result == [(b[i] + below[i]) % 2**32 if on else old[i] for i, on in enumerate(active)]


@pytest.mark.parametrize("name", INTERPOLATIONS)
def test_vinterp(name):
    rng, first_step = seeded(name), "p10" in name
    half = F16 if "f16" in name else F32
    formats, result = ((half, F32, half), F32) if first_step else ((half, F32, F32), half)
    for gpu in every_mode(name, rng):
        high = [f is F16 and rng.getrandbits(1) for f in formats]
        neg, clamps = [rng.random() < 0.3 for _ in formats], rng.random() < 0.2
        operands = ("-" * n + (f"hi(%{x})" if h else f"%{x}") for x, h, n in zip("abc", high, neg, strict=True))
        text = f"""
            v1: %a, v1: %b, v1: %c = p_startpgm
            {"v2b" if result is F16 else "v1"}: %r = {name} {", ".join(operands)} wait_exp:3 {"clamp" * clamps}
            p_unit_test 0, %r"""
        # Each case is spread over the lanes of one quad, from which its last lane gathers it.
        rows = rng.sample(float_cases(rng, formats, result, 130), 128)
        data = [[rng.getrandbits(32) for _ in range(512)] for _ in formats]
        for quad, row in enumerate(rows):
            for k, lane in enumerate((1, 3, 0) if first_step else (2, 3, 3)):
                x, noise = row[k] ^ formats[k].sign * neg[k], rng.getrandbits(16)
                data[k][4 * quad + lane] = x if formats[k] is F32 else x << 16 | noise if high[k] else noise << 16 | x
        inputs = {x: as_array(column, 32).reshape(-1, gpu.wave) for x, column in zip("abc", data, strict=True)}
        mask = (rng.getrandbits(64) | 0x8888888888888888) % 2**gpu.wave
        got = gpu.run(text, inputs, mask)[0].bits.ravel().tolist()
        effective = replace(gpu, round32="tz", round16_64="tz") if "rtz" in name else gpu
        for lane in (lane for lane in range(512) if mask >> lane % gpu.wave & 1):
            quad = lane - lane % 4
            sources = (quad + 1, lane, quad) if first_step else (quad + 2, lane, lane)
            seen = [(data[k][sources[k]] >> 16 * high[k]) % 2**f.bits ^ f.sign * neg[k] for k, f in enumerate(formats)]
            wanted = mix(formats, result, effective, *seen)
            assert got[lane] == (clamp(result, wanted) if clamps else wanted), (gpu, text, list(map(hex, seen)))
