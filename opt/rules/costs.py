"""Whether a rule is worth trying at an instruction."""

from ir.isa.opcodes import find_opcode
from ir.isa.target import Gfx
from ir.legality.abilities import is_short
from opt.language.constants import is_inline, type_at
from opt.language.declaration import Site


def _is_literal(site: Site, position: int | None) -> bool:
    if position is None or position not in site.constants:
        return False
    type_ = type_at(site.root, position)
    return type_.kind != "copy" and not is_inline(site.constants[position], type_, site.gfx)


def adds_no_literal(site: Site) -> bool:
    """A literal rules out SDWA, DPP and, before GFX10, VOP3. So it goes in last."""
    return not _is_literal(site, site.position)


def has_literal_addend(site: Site) -> bool:
    return _is_literal(site, 2)


def has_literal_factor(site: Site) -> bool:
    return _is_literal(site, 0) or _is_literal(site, 1)


def frees_short_encoding(site: Site) -> bool:
    """VOP2 and VOPC take a scalar or a literal only as their first operand."""
    root = site.root
    first, second, *_ = root.operands
    if second.is_vgpr or not first.is_vgpr or not is_short(find_opcode(root.opcode)):
        return False
    return not (root.omod or root.clamp or first.has_modifiers or second.has_modifiers)


def fma_is_fast(site: Site) -> bool:
    """Before GFX9 most chips run v_fma_f32 at a fraction of the rate of a multiply."""
    return site.gfx >= Gfx.GFX9 or not site.root.opcode.endswith("f32")
