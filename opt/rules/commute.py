"""The table of operand swaps, as a rule, so that each entry is proved."""

from collections.abc import Iterator

from ir.isa.opcodes import OPCODES
from opt.language.declaration import Rewrite, rewrite, rule
from opt.language.swaps import SWAPS
from opt.rules.costs import frees_short_encoding


@rule(stage="select", pays=frees_short_encoding)
def swap_operands() -> Iterator[Rewrite]:
    """Operands change places, so that a scalar comes first. Every rule is matched in all of these orders."""
    for name, swaps in SWAPS.items():
        opcode = OPCODES[name]
        results, rest = ", ".join(("%r", "%carry")[: len(opcode.results)]), " ..." * opcode.is_valu
        for swapped, order in swaps:
            old, new = (", ".join(f"%{'abc'[i]}" for i in indices) for indices in (sorted(order), order))
            yield rewrite(f"{results} = {name} {old}{rest} => {results} = {swapped} {new}{rest}")
