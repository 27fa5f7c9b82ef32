"""Which of `Sz`, `Inf` and `NaN` an instruction can carry, and so pass on to its replacement."""

import re
from functools import cache

from ir.aco.program import PRESERVED
from ir.nir.opcodes import NirOp

_BY_NAME = {
    r"b2f\d+|unpack_[su]norm_\w+": {"Sz"},
    r"[iu]2f(\d+|mp)": {"Sz", "Inf"},
    r"f2[iu](\d+|mp|32_rtne)": set(),
    r"f2[iu]\d+_sat|frexp_exp|pack_[su]norm_\w+": {"Inf", "NaN"},
    r"f(lt|ge|eq|ne|ord|unord)[uo]?(32)?|b(32)?(all_fequal|any_fnequal)\d+": {"Inf", "NaN"},
    r"bfmul|bffma|bfdot\d+(_bfadd)?": set(PRESERVED),
}


@cache
def possible_flags(op: NirOp) -> frozenset[str]:
    has_floats = any(type_.kind == "f" for type_ in (op.output, *op.inputs))
    usual = PRESERVED if has_floats else ()
    return frozenset(next((flags for names, flags in _BY_NAME.items() if re.fullmatch(names, op.name)), usual))
