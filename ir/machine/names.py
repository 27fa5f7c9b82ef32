"""LLVM's mnemonics, which follow AMD's guide to each generation, to ACO's opcodes, which keep their first names."""

import re
from collections.abc import Callable
from functools import cache

from ir.isa.opcodes import MEMORY_OPCODE, OPCODES
from ir.isa.target import Gfx

_SIZES = {"b8": "byte", "b16": "short", "u8": "ubyte", "i8": "sbyte", "u16": "ushort", "i16": "sshort", "b32": "dword"}
_SIZES |= {f"b{32 * count}": f"dwordx{count}" for count in (2, 3, 4, 8, 16)}
_SIZE = "|".join(_SIZES)
_SUFFIX = re.compile(r"(_e32|_e64)?(_dpp|_sdwa)?$")


def _sized(found: re.Match[str]) -> str:
    return f"{found[1]}{_SIZES[found[3]]}{found[2] or ''}"


def _lds(found: re.Match[str]) -> str:
    verb = {"load": "read", "store": "write", "storexchg": "wrxchg", "cmpstore": "cmpst"}[found[1]]
    return f"ds_{verb}{'2' * bool(found[2])}{'st64' * bool(found[3])}_{found[4]}"


_Row = tuple[str, str | Callable[[re.Match[str]], str]]
_RENAMED: dict[tuple[Gfx, Gfx], tuple[_Row, ...]] = {
    (Gfx.GFX8, Gfx.GFX8): (
        (r"v_(add|sub|subrev|addc|subb|subbrev)_u32", r"v_\1_co_u32"),
        (r"v_(mad|fma|div_fixup|interp_p2)_([fiu]16)", r"v_\1_legacy_\2"),
    ),
    (Gfx.GFX9, Gfx.GFX9): ((r"v_mad_(mix\w+)", r"v_fma_\1"),),
    (Gfx.GFX8, Gfx.GFX12): (
        (r"(v_cmpx?)_ne_(\w+)", r"\1_lg_\2"),
        (r"(v_cmpx?)_t_(\w+)", r"\1_tru_\2"),
    ),
    (Gfx.GFX10, Gfx.GFX12): (
        (r"([sv]_(?:add|sub|subrev))_nc_(\w+)", r"\1_\2"),
        (r"v_add_co_ci_u32", "v_addc_co_u32"),
        (r"v_sub(rev)?_co_ci_u32", r"v_subb\1_co_u32"),
    ),
    (Gfx.GFX11, Gfx.GFX12): (
        (r"(\w+)_num_(\w+)", r"\1_\2"),
        (r"s_(and|or)_not1_(\w+)", r"s_\1n2_\2"),
        (r"s_(and|or)_not0_(\w+)", r"s_\1n1_\2"),
        (r"s_ctz_(\w+)", r"s_ff1_\1"),
        (r"s_clz_i32_u(\d+)", r"s_flbit_i32_b\1"),
        (r"s_cls_(\w+)", r"s_flbit_\1"),
        (r"s_set_inst_prefetch_distance", "s_inst_prefetch"),
        (r"s_wait_alu", "s_waitcnt_depctr"),
        (r"s_(add|sub|addk)_co_([iu]32)", r"s_\1_\2"),
        (r"s_add_co_ci_u32", "s_addc_u32"),
        (r"s_sub_co_ci_u32", "s_subb_u32"),
        (r"v_ctz_i32_b32", "v_ffbl_b32"),
        (r"v_clz_i32_u32", "v_ffbh_u32"),
        (r"v_cls_i32", "v_ffbh_i32"),
        (r"v_cvt_floor_i32_f32", "v_cvt_flr_i32_f32"),
        (r"v_cvt_nearest_i32_f32", "v_cvt_rpi_i32_f32"),
        (r"v_cvt_pk_(norm|rtz)_(\w+)", r"v_cvt_pk\1_\2"),
        (r"v_(mul|fma|fmac)_dx9_zero_f32", r"v_\1_legacy_f32"),
        (r"v_dot2acc_f32_f16", "v_dot2c_f32_f16"),
        (r"v_mad_co_(\w+)", r"v_mad_\1"),
        (r"v_interp_\w+_f32", r"\g<0>_inreg"),
        (r"export", "exp"),
        (r"ds_(param|direct)_load", r"lds_\1_load"),
        (r"ds_(load|store|storexchg|cmpstore)(_2addr)?(_stride64)?_(\w+)", _lds),
        (r"ds_bvh_stack_rtn_b32", "ds_bvh_stack_push4_pop1_rtn_b32"),
        (r"ds_cond_sub_rtn_u32", "ds_cond_sub_rtn"),
        (r"(t?buffer_\w+)_(d16(?:_hi)?)_format_(\w+)", r"\1_format_\2_\3"),
        (r"(global_\w+)_addtid_b32", r"\1_dword_addtid"),
        (rf"((?:s|s_buffer|buffer|flat|global|scratch)_(?:load|store)_)()({_SIZE})", _sized),
        (r"(\w+_(?:load|store))(_d16(?:_hi)?)_([biu]8|b16)", lambda m: f"{m[1]}_{_SIZES[m[3]]}{m[2]}"),
        (r"(\w+_atomic)_(min|max|cmpswap)_(f32|flt)", r"\1_f\2"),
        (r"(\w+_atomic)_(min|max)_(?:i(32|64)|int)", r"\1_s\2_i\3"),
        (r"(\w+_atomic)_(min|max)_(?:u(32|64)|uint)", r"\1_u\2_u\3"),
        (r"(\w+_atomic)_sub_clamp_u32", r"\1_csub_u32"),
        (r"(\w+_atomic_[a-z]+)_([biu](32)?|uint)", r"\1"),
        (r"(\w+_atomic_[a-z]+)_[biu]64", r"\1_x2"),
        (r"flat_atomic_csub", "flat_atomic_csub_u32"),
    ),
}
"""Each row that matches is applied, in this order."""


@cache
def aco_name(mnemonic: str, gfx: Gfx) -> str | None:
    """None if the generation has no such opcode, as far as the opcode table knows."""
    name = _SUFFIX.sub("", mnemonic, count=1)
    for (first, last), rows in _RENAMED.items():
        for pattern, replacement in rows if first <= gfx <= last else ():
            if found := re.fullmatch(pattern, name):
                name = found.expand(replacement) if isinstance(replacement, str) else replacement(found)
    return name if MEMORY_OPCODE.fullmatch(name) else variant_on(name, gfx)


def variant_on(name: str, gfx: Gfx) -> str | None:
    """An ALU opcode that is VOP3 on some generations only has `_e64` in its name on those."""
    present = (x for x in (name, f"{name}_e64") if x in OPCODES and gfx in OPCODES[x].generations)
    return next(present, None) if name.startswith(("s_", "v_")) else None
