"""What each opcode can do: its encodings, its modifiers, and what each of its operands may be."""

from enum import Enum
from functools import cache

from ir.isa.opcodes import Opcode, expand, find_opcode
from ir.isa.target import Gfx


def _names(text: str) -> frozenset[str]:
    return frozenset(expand(text))


class Slot(Enum):
    """What an operand may be. The value completes "operand 1 must be ..."."""

    SOURCE = "whatever its encoding allows"
    VGPR = "a VGPR"
    SGPR = "an SGPR"
    SCALAR = "an SGPR or a constant"
    LANE = "an SGPR or an inline constant"
    MASK = "a lane mask in SGPRs"
    LITERAL = "a constant, which is encoded as the literal"
    TIED = "in the register of the result"
    SCC = "in scc"
    EXEC = "exec"
    M0 = "in m0"


_SLOT_ROWS = {
    "SOURCE SOURCE TIED": "v_{mac,fmac}_{f16,f32,legacy_f32} v_pk_fmac_f16 v_dot2c_f32_f16 v_dot4c_i32_i8 "
    "v_dual_fmac_f32 v_dual_dot2acc_f32_{f16,bf16} s_fmac_{f16,f32} v_cvt_pkaccum_u8_f32",
    "SOURCE SOURCE LITERAL": "v_{mad,fma}{ak,mk}_{f16,f32} {v_dual,s}_fma{ak,mk}_f32",
    "VGPR": "v_readfirstlane_b32 v_permlane64_b32",
    "VGPR VGPR": "v_swap_b{16,32} v_permlane{,x}16_var_b32",
    "VGPR VGPR M0": "v_swaprel_b32",
    "VGPR LANE": "v_readlane_b32{,_e64}",
    "SCALAR LANE TIED": "v_writelane_b32{,_e64}",
    "VGPR SCALAR SCALAR": "v_permlane{,x}16_b32",
    "VGPR M0": "v_movrel{s,sd,sd_2}_b32 v_interp_p1_f32 v_interp_p1ll_f16",
    "SOURCE M0": "v_movreld_b32 s_movreld_b{32,64} s_movrelsd_2_b32",
    "SCALAR M0": "v_interp_mov_f32",
    "VGPR M0 VGPR": "v_interp_p1lv_f16 v_interp_p2_{,hi_,legacy_}f16",
    "VGPR M0 TIED": "v_interp_p2_f32",
    "SOURCE SOURCE VGPR": "v_mqsad_u32_u8",
    "SCALAR": "v_s_{rcp,rsq,sqrt,exp,log}_f{16,32}",
    "SGPR": "s_{setpc,rfe}_b64 s_setreg_b32 s_cmpk_{lt,eq,le,gt,lg,ge}_{i,u}32",
    "SGPR M0": "s_movrels_b{32,64}",
    "LITERAL": "s_setreg_imm32_b32",
    "TIED": "s_{add,mul}k_i32",
    "TIED SCC": "s_cmovk_i32",
    "SOURCE TIED": "s_bitset{0,1}_b{32,64}",
    "SOURCE TIED SCC": "s_cmov_b{32,64}",
    "SOURCE EXEC": "s_{and,or,xor,andn1,andn2,orn1,orn2,nand,nor,xnor}_saveexec_b{32,64} s_andn{1,2}_wrexec_b{32,64}",
}
_SLOTS = {
    name: tuple(Slot[word] for word in row.split()) for row, names in _SLOT_ROWS.items() for name in expand(names)
}
_SLOT_OF_KIND = {"mask": Slot.MASK, "scc": Slot.SCC}


@cache
def slots(name: str) -> tuple[Slot, ...]:
    """What each operand of the opcode of that name may be."""
    opcode = find_opcode(name)
    plain = Slot.VGPR if opcode.format == "VINTERP_INREG" else Slot.SOURCE
    return _SLOTS.get(name) or tuple(_SLOT_OF_KIND.get(type_.kind, plain) for type_ in opcode.operands)


SHIFTS_64 = _names("v_lshlrev_b64{,_e64} v_lshrrev_b64 v_ashrrev_i64")
WRITELANE = _names("v_writelane_b32{,_e64}")
READS_VCC = _names("v_div_fmas_f{32,64}")
"""Their lane mask has no field even in VOP3."""
PERMLANE16 = _names("v_permlane{,x}16{,_var}_b32")
"""They keep `fi` and `bound_ctrl` in opsel, which Mesa 22.3 prints as `hi()` on operands 0 and 1."""
MAC = _names("v_mac_f{16,32}")
FP8_DOTS = _names("v_dot4_f32_{bf8,fp8}_{bf8,fp8}")

_ONE_ENCODING = _names(
    "v_{mad,fma}{ak,mk}_{f16,f32} v_{readfirstlane,readlane,writelane,permlane64,swap,swaprel}_b32 v_swap_b16"
)
_SHORT_DOTS = _names("v_dot2c_f32_f16 v_dot4c_i32_i8")
_SCALAR_TRANSCENDENTALS = _names("v_s_{rcp,rsq,sqrt,exp,log}_f{16,32}")
_NO_SDWA = _ONE_ENCODING | _SHORT_DOTS | _names("v_fmac_{f16,f32,legacy_f32} v_mac_legacy_f32 v_pk_fmac_f16")
_NO_DPP = (
    _ONE_ENCODING | PERMLANE16 | _SCALAR_TRANSCENDENTALS | _names("v_mul_{lo,hi}_{u,i}32 v_{read,write}lane_b32_e64")
)
_VOP3P_DPP = FP8_DOTS | _names("v_dot2_f32_{f16,bf16}")

_NO_OPSEL = _SCALAR_TRANSCENDENTALS | _names(
    "v_{mad,fma,div_fixup}_legacy_f16 v_mad_legacy_{u,i}16 v_interp_p1lv_f16 v_interp_p2_{,hi_,legacy_}f16"
)
HALF_READS = {"v_ldexp_f16": 1, "v_alignbit_b32": 2, "v_alignbyte_b32": 2}
"""The operand from which opsel can pick a half, although its row in the opcode table gives it 32 bits."""

_NO_OUTPUT_MODIFIERS = FP8_DOTS | _names("v_dot2_f16_f16 v_cvt_{pk,sr}_{bf8,fp8}_f32")
_INTEGER_CLAMP = _names(
    "v_{add,sub,subrev}_{u16,u32,co_u32,co_u32_e64} v_{add,sub}_{u16_e64,i16,i32} v_{addc,subb,subbrev}_co_u32 "
    "v_mad_{,legacy_}{u,i}16 v_mad_{u32_u16,i32_i16,u32_u24,i32_i24,u64_u32,i64_i32} v_mul_{u32_u24,i32_i24} "
    "v_sad_{u8,hi_u8,u16,u32} v_msad_u8 v_{,m}qsad_pk_u16_u8 v_mqsad_u32_u8 v_{min3,max3,med3}_{u,i}16 v_dot4c_i32_i8"
)


def is_short(opcode: Opcode) -> bool:
    """Whether its native encoding is the 32-bit one, which SDWA and DPP extend."""
    return opcode.format in ("VOP1", "VOP2", "VOPC")


def is_packed(opcode: Opcode) -> bool:
    """Whether its operands have swizzles, and a neg for each half."""
    return opcode.format == "VOP3P" and not opcode.is_mix


def takes_vop3(opcode: Opcode, gfx: Gfx) -> bool:
    if opcode.name in _SHORT_DOTS:
        return gfx == Gfx.GFX9
    if is_short(opcode):
        return opcode.name not in _ONE_ENCODING and opcode.name != "v_pk_fmac_f16"
    return opcode.format == "VOP3"


def _is_extensible(opcode: Opcode, gfx: Gfx) -> bool:
    """What SDWA and DPP both need: operands to act on, and nothing wider than a dword."""
    if gfx < (Gfx.GFX10 if opcode.name.startswith("v_movrel") else Gfx.GFX8):
        return False
    return bool(opcode.operands) and all(type_.bits <= 32 for type_ in (*opcode.results, *opcode.operands))


def takes_sdwa(opcode: Opcode, gfx: Gfx) -> bool:
    if opcode.name in MAC:
        return gfx == Gfx.GFX8
    return gfx < Gfx.GFX11 and is_short(opcode) and _is_extensible(opcode, gfx) and opcode.name not in _NO_SDWA


def takes_dpp(opcode: Opcode, gfx: Gfx) -> bool:
    """Whether some encoding of the opcode has DPP on that generation."""
    if opcode.name in _NO_DPP or not _is_extensible(opcode, gfx):
        return False
    if opcode.name == "v_pk_fmac_f16":
        return gfx < Gfx.GFX11
    if opcode.format == "VOP3P":
        return gfx >= Gfx.GFX11 and (opcode.is_mix or opcode.name in _VOP3P_DPP)
    return is_short(opcode) or (opcode.format == "VOP3" and gfx >= Gfx.GFX11)


def takes_opsel(opcode: Opcode, index: int, gfx: Gfx) -> bool:
    """Whether opsel can pick the high half for an operand or, with index -1, for the result.

    The swizzles of packed instructions and the `lo()` and `hi()` of a mix are other fields, and do not count.
    """
    types = opcode.results[:1] if index < 0 else opcode.operands[index : index + 1]
    if not types or not opcode.is_valu or opcode.format == "VOP3P" or opcode.name in _NO_OPSEL:
        return False
    if gfx < (Gfx.GFX11 if is_short(opcode) else Gfx.GFX9):
        return False
    if index >= 0 and slots(opcode.name)[index] is Slot.LITERAL:
        return False
    return (types[0].bits == 16 and types[0].count == 1) or HALF_READS.get(opcode.name) == index


def takes_sign_modifiers(opcode: Opcode, index: int, gfx: Gfx) -> bool:
    """Whether abs and neg mean anything on that operand. On an `iu` operand, neg says that it is signed."""
    if opcode.name == "v_mov_b32":
        return gfx >= Gfx.GFX10
    type_ = opcode.operands[index]
    has_field = slots(opcode.name)[index] not in (Slot.TIED, Slot.LITERAL)
    return has_field and (type_.takes_sign_modifiers or type_.kind == "iu")


def takes_omod(opcode: Opcode) -> bool:
    is_one_float = any(type_.is_float and type_.count == 1 for type_ in opcode.results)
    return is_one_float and opcode.name not in _NO_OUTPUT_MODIFIERS


def takes_clamp(opcode: Opcode, gfx: Gfx) -> bool:
    """Whether the opcode has a clamp outside SDWA, where all have one."""
    if opcode.name in _NO_OUTPUT_MODIFIERS:
        return False
    if opcode.format == "VOP3P" or any(type_.is_float for type_ in opcode.results):
        return True
    # On a float compare or a conversion to an integer, the bit only changes which exceptions are reported.
    reads_float = any(type_.is_float for type_ in opcode.operands) and "class" not in opcode.name
    return gfx >= Gfx.GFX8 and (reads_float or opcode.name in _INTEGER_CLAMP)
