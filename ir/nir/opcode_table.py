"""NIR's ALU opcodes and their types, less those that serve only another vendor's hardware.

A row is `output <- inputs : names`, and goes on in the indented lines below it. The names after a `|` are commutative
in their first two inputs, and braces expand as in a shell.

A type is `f`, `i`, `u` or `b` (boolean), then its bits, then `xN` if it has N components. Without bits it has the
instruction's bit size, and without `xN` the instruction works on each component by itself. `@16,32` after the inputs
admits fewer bit sizes than the types would.
"""

_FLOAT = """
f <- f : f{canonicalize,neg,abs,sign,sat,sat_signed,clamp_pos,trunc,ceil,floor,fract,round_even} frexp_sig
    f{rcp,rsq,sqrt,exp2,log2} f{sin,cos}{,_normalized_2_pi}
f <- f f : f{sub,div,mod,rem,pow} s{lt,ge} | f{add,mul,min,max} s{eq,ne}
f <- f f f : flrp | ffma{,_weak} fmad
f <- f i32 : ldexp
i32 <- f : frexp_exp
f32 <- f32 : fquantize2f16
f32 <- f32 f32 : | fmul{z,_rtz}
f32 <- f32 f32 f32 : fcsel{,_gt,_ge} | f{fma,mad}z
u16 <- u16 u16 : | bfmul
u16 <- u16 u16 u16 : | bffma
fx1 <- fx3 fx4 : fdph
f <- fx3 fx4 : fdph_replicated
f32x4 <- f32x3 : cube_amd
fx1 <- f16x2 f16x2 fx1 : | f16dot2_fadd
f32x1 <- i16x2 i16x2 f32x1 : | bfdot2_fadd
i16x1 <- i16x2 i16x2 i16x1 : | bfdot2_bfadd
f32x1 <- u32x1 u32x1 f32x1 : e4m3fn_e5m2_dot4_fadd | {e4m3fn,e5m2}_dot4_fadd
"""

_INTEGER = """
i <- i : i{neg,not,sign,abs}
i <- i i : isub{,_sat} i{div,rem,mod} extract_i{8,16} | i{add,add_sat,mul,mul_high,hadd,rhadd,min,max} amul
i <- i i i : icsel_eqz | iadd3 imad
i <- i u32 : ish{l,r}
i <- i i32 i32 : ibitfield_extract
u <- u : mov bitfield_reverse udiv_aligned_4
u <- u u : usub_{sat,borrow} uabs_usub u{div,mod} {extract,insert}_u{8,16}
    | i{and,or,xor} u{add_sat,add_carry,mul_high,hadd,rhadd,min,max}
u <- u u u : bitfield_select
u <- i i : uabs_isub
u <- u u32 : ushr uro{l,r}
u <- u i32 i32 : ubitfield_extract
u <- u u i32 i32 : bitfield_insert
u <- b1 u u : bcsel
u <- b32 u u : b32csel
u32 <- u : bit_count
i32 <- u : ufind_msb
i32 <- u @32 : ufind_msb_rev
i32 <- i : find_lsb
i32 <- i32 : ifind_msb{,_rev}
u32 <- u32 : uclz
i32 <- i32 i32 : imul_32x16 | {i,u}mul24 imul24_relaxed
u32 <- u32 u32 : umul_32x16 | umul_16x16 umul24_relaxed
u32 <- i32 i32 : bfm
u32 <- u16 u16 : interleave
i64 <- i32 i32 : | imul_2x32_64
u64 <- u32 u32 : | umul_2x32_64
i32 <- i32 i32 i32 : i32csel_g{t,e} | imad24_ir3
i32 <- i32 u32 u32 : ibfe
u32 <- u32 u32 u32 : ubfe bfi shfr msad_4x8 {alignbyte,byte_perm}_amd
    | umad24{,_relaxed} udot_4x8_uadd udot_2x16_uadd{,_sat}
i32 <- u32 u32 i32 : sudot_4x8_iadd{,_sat} | sdot_{4x8,2x16}_iadd{,_sat}
i32 <- u32 u32 u32 : | udot_4x8_uadd_sat
u32x4 <- u32x1 u32x2 u32x4 : mqsad_4x8
u32x2 <- u32x1 u32x1 u32x1 : uadd64_32
u32x2 <- u32x1 u32x1 u32x1 u32x1 : umad64_32
"""

_COMPARES = """
b1 <- f : fis{normal,finite}
b32 <- f : fisfinite32
b1 <- f f : f{lt,ge}{,u} | f{eq,equ,neu,neo,ord,unord}
b32 <- f f : f{lt,ge}{,u}32 | f{eq,equ,neu,neo,ord,unord}32
b1 <- i i : i{lt,ge} | i{eq,ne}
b32 <- i i : i{lt,ge}32 | i{eq,ne}32
b1 <- u u : u{lt,ge}
b32 <- u u : u{lt,ge}32
b1 <- u u32 : bit{z,nz}
"""

_CONVERSIONS = """
f16 <- f : f2f16_{rtne,rtz,ru,rd}
f16 <- f32 : f2fmp
f16 <- i32 : i2fmp
f16 <- u32 : u2fmp
i16 <- i32 : i2imp
i16 <- f32 : f2imp
u16 <- f32 : f2ump f2bf
i32 <- f32 : f2i32_rtne
u32 <- f32 : f2u32_rtne
f32 <- u16 : bf2f
f32 <- u8 : {e4m3fn,e5m2}2f
u8 <- f32 : f2e4m3fn{,_sat,_satfn} f2e5m2{,_sat}
b1 <- b : b2b1
b32 <- b : b2b32
"""

_PACKS = """
u32x1 <- fx2 : pack_{s,u}norm_2x16
u32x1 <- f32x4 : pack_{s,u}norm_4x8
u32x1 <- f32x2 : pack_half_2x16
u32x1 <- f32x1 f32x1 : pack_half_2x16{,_rtz}_split
f32x2 <- u32x1 : unpack_{snorm,unorm,half}_2x16
f32x4 <- u32x1 : unpack_{s,u}norm_4x8
u32x1 <- u32x2 : pack_uint_2x16 pack_uvec2_to_uint
i32x1 <- i32x2 : pack_sint_2x16
u32x1 <- u32x4 : pack_uvec4_to_uint
u32x1 <- u8x4 : pack_32_4x8
u32x1 <- u16x2 : pack_32_2x16
u64x1 <- u16x4 : pack_64_4x16
u64x1 <- u32x2 : pack_64_2x32 pack_double_2x32_dxil
u8x4 <- u32x1 : unpack_32_4x8
u16x2 <- u32x1 : unpack_32_2x16
u16x4 <- u64x1 : unpack_64_4x16
u32x2 <- u64x1 : unpack_64_2x32 unpack_double_2x32_dxil
u32 <- u8 u8 u8 u8 : pack_32_4x8_split
u32 <- u16 u16 : pack_32_2x16_split
u64 <- u32 u32 : pack_64_2x32_split
u16 <- u32 : unpack_32_2x16_split_{x,y}
u32 <- u64 : unpack_64_2x32_split_{x,y}
"""

# Mesa 25.0 still has the first two rows. The others are what SPV_AMD_shader_trinary_minmax was once translated to.
OLDER_ROWS = """
f <- f : f{sin,cos}_amd
f32 <- u32 : unpack_half_2x16_split_{x,y}
f <- f f f : f{min,max,mid}3
i <- i i i @16,32 : i{min,max,mid}3
u <- u u u @16,32 : u{min,max,mid}3
"""


def _families() -> str:
    rows = []
    for bits in (16, 32, 64):
        rows += [f"f{bits} <- {source} : {source}2f{bits}" for source in "fiub"]
    for bits in (1, 8, 16, 32, 64):
        rows += [f"{to}{bits} <- {source} : {source}2{to}{bits}" for source, to in ("ii", "uu", "fi", "fu", "bi")]
    for bits in (8, 16, 32):
        rows += [f"{to}{bits} <- f : f2{to}{bits}_sat" for to in "iu"]
    for n in (2, 3, 4, 5, 8, 16):
        rows += [f"ux{n} <- {'ux1 ' * n}: vec{n}", f"fx1 <- fx{n} fx{n} : | fdot{n}"]
        rows += [f"f <- fx{n} fx{n} : | fdot{n}_replicated", *[f"fx1 <- fx{n} : fsum{n}"] * (n <= 4)]
        rows += [f"u16x1 <- u16x{n} u16x{n} : | bfdot{n}"]
        for output, stem in (("b1", "b"), ("b32", "b32")):
            rows += [f"{output}x1 <- {t}x{n} {t}x{n} : | {stem}all_{t}equal{n} {stem}any_{t}nequal{n}" for t in "fi"]
    return "\n".join(rows)


ROWS = "\n".join((_FLOAT, _INTEGER, _COMPARES, _CONVERSIONS, _PACKS, _families(), OLDER_ROWS))
