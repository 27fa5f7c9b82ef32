"""The built-in rules. Within a stage, an earlier one goes first."""

from opt.declaration import Rule
from opt.rules import dpp, lowering, mix, output_modifiers, trinary

RULES: tuple[Rule, ...] = (
    trinary.expand_trinary_constants,
    lowering.lower_float_trinary,
    trinary.expand_trinary,
    lowering.lower_fmin_fmax,
    lowering.lower_fsat,
    trinary.combine_med3,
    trinary.combine_med3_constants,
    trinary.combine_min3_max3,
    output_modifiers.fold_clamp,
    output_modifiers.fold_omod,
    output_modifiers.interp_omod,
    mix.narrow_to_mixlo,
    dpp.fold_dpp,
)
