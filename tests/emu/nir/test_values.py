"""Values that NIR's words fix, worked out by hand. None depends on the target."""

import numpy as np
import pytest

from emu.isa.semantics import SEMANTICS
from emu.nir.registry import MEANINGS
from ir.isa.opcodes import find_opcode
from ir.nir.opcodes import NIR_OPS
from tests.emu.nir.running import WAVE, run, sample

# Operands and results are in hex, and `?` is undefined.
KEEPING = """
ishl_i8 81 9 = 2
ushr_u64 8000000000000000 7f = 1
urol_u16 8001 11 = 3
iadd_i1 1 1 = 0
iadd_sat_i1 1 1 = 1
ilt_i1 1 0 = 1
i2f32_i1 1 = bf800000
isub_sat_i64 8000000000000000 1 = 8000000000000000
imul_high_i64 ffffffffffffffff 2 = ffffffffffffffff
umul_high_u64 ffffffffffffffff ffffffffffffffff = fffffffffffffffe
udiv_u32 7 0 = 0
idiv_i8 80 ff = 0
irem_i16 fff9 3 = ffff
imod_i16 fff9 3 = 2
ufind_msb_u64 0 = ffffffff
ifind_msb fffffffe = 0
ubitfield_extract_u64 ab00000000 20 8 = ab
ubitfield_extract_u32 1 1f 2 = ?
ibitfield_extract_i32 1 40 0 = 0
bitfield_insert_u64 0 f 3c 4 = f000000000000000
extract_i8_i16 8000 1 = ff80
extract_u16_u32 0 2 = ?
umul24_relaxed 1000000 1 = ?
ieq32_i8 5 5 = ffffffff
unpack_32_4x8 4030201 = 1 2 3 4
pack_64_4x16 1 2 3 4 = 4000300020001
fsat_f32 7fc00000 = 0
fsign_f16 8001 = bc00
fsign_f32 7fc00000 = ?
fmin_f64 0 8000000000000000 = 8000000000000000
fmulz 80000000 7f800000 = 0
ffma_f32 3f800800 3f800800 bf801000 = 33800000
fmad_f32 3f800800 3f800800 bf801000 = 0
ffma_weak_f32 3f800800 3f800800 bf801000 = ?
fmul_rtz 3f7fffff 3fc00000 = 3fbfffff
ffract_f32 80000001 = 3f800000
ldexp_f16 3c00 10000 = 7c00
frcp_f32 400000 = 7f000000
flog2_f32 400000 = c2fe0000
f2f16_ru_f64 3ff0000000000001 = 3c01
f2f16_rtz_f32 477ff000 = 7bff
f2i32_f32 cf000000 = 80000000
f2i32_f32 4f000000 = ?
f2u8_f16 b800 = ?
f2i64_f64 c3e0000000000000 = 8000000000000000
u2f32_u64 8000008000000001 = 5f000001
fdot3_f32 3f800000 33800000 33800000 3f800000 3f800000 3f800000 = 3f800001
bfdot2 3f80 4000 4040 4080 = 4130
bfdot3 3f80 3b80 3b80 3f80 3f80 3f80 = 3f81
unpack_half_2x16 bc000001 = 33800000 bf800000
"""
FLUSHING = """
fneg_f32 1 = 80000000
fabs_f16 8001 = 0
fcanonicalize_f64 1 = 0
fmax_f32 1 0 = 0
feq_f32 1 0 = 1
mov_u32 1 = 1
bcsel_u32 1 1 0 = 1
"""
FLUSH = "denorm32=flush denorm16_64=flush must_flush_denorms32=1 must_flush_denorms16_64=1"
ROWS = [
    (row, mode) for rows, mode in ((KEEPING, "denorm32=keep"), (FLUSHING, FLUSH)) for row in rows.strip().split("\n")
]


@pytest.mark.parametrize(("row", "mode"), ROWS, ids=[row for row, _ in ROWS])
def test_value(row, mode):
    (name, *operands), wanted = (side.split() for side in row.split(" = "))
    columns = [np.full(WAVE, int(x, 16), np.uint64) for x in operands]
    results, defined = run(find_opcode(f"nir_{name}"), columns, mode, "gfx6")
    assert ([f"{x[0]:x}" for x in results] if defined[0] else ["?"]) == wanted


@pytest.mark.parametrize(
    "name", ["fadd_f32", "fmax_f32", "f2f16_f32", "f2f32_f16", "fsin_amd_f32", "ffract_f64", "frexp_sig_f32"]
)
def test_even_the_bits_of_nans_are_the_same_on_every_target(name):
    opcode = find_opcode(f"nir_{name}")
    operands = sample(opcode)
    oldest, newest = (run(opcode, operands, FLUSH, target)[0][0] for target in ("gfx6", "gfx12"))
    assert (oldest == newest).all()


def test_every_opcode_has_a_meaning_and_none_is_listed_with_the_hardware():
    assert "nir_fadd_f32" in SEMANTICS and "nir_fadd_f8" not in SEMANTICS
    assert MEANINGS.keys() == NIR_OPS.keys()
    assert not [name for name in SEMANTICS if name.startswith("nir_")]
