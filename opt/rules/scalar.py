"""Two SALU instructions that one can do."""

from collections.abc import Iterator
from itertools import product

from opt.language.declaration import Rewrite, rewrite, rule


@rule
def scalar_lshl_add() -> Iterator[Rewrite]:
    """A shift by 1 to 4 and an add become s_lshlN_add_u32, whose scc also counts the bits that are shifted out."""
    for n, add in product(range(1, 5), ("s_add_u32", "s_add_i32")):
        before = f"%t, %nonzero = s_lshl_b32 %a, {n}; %r, %carry = {add} %t, %b"
        yield rewrite(f"{before} => %r, %overflow = s_lshl{n}_add_u32 %a, %b")


@rule
def scalar_andn2() -> Iterator[Rewrite]:
    """An and or an or with an inverted operand becomes s_andn2 or s_orn2."""
    for logic, bits in product(("and", "or"), (32, 64)):
        before = f"%t, %unused = s_not_b{bits} %b; %r, %scc = s_{logic}_b{bits} %a, %t"
        yield rewrite(f"{before} => %r, %scc = s_{logic}n2_b{bits} %a, %b")


@rule
def scalar_nand() -> Iterator[Rewrite]:
    """An inverted and, or or xor becomes s_nand, s_nor or s_xnor."""
    for (logic, inverse), bits in product((("and", "nand"), ("or", "nor"), ("xor", "xnor")), (32, 64)):
        before = f"%t, %unused = s_{logic}_b{bits} %a, %b; %r, %scc = s_not_b{bits} %t"
        yield rewrite(f"{before} => %r, %scc = s_{inverse}_b{bits} %a, %b")


@rule
def scalar_absdiff() -> Iterator[Rewrite]:
    """The magnitude of a difference becomes s_absdiff_i32."""
    for sub in ("s_sub_i32", "s_sub_u32"):
        yield rewrite(f"%t, %unused = {sub} %a, %b; %r, %scc = s_abs_i32 %t => %r, %scc = s_absdiff_i32 %a, %b")


@rule
def scalar_pack() -> Iterator[Rewrite]:
    """s_pack picks the half that was extracted for it."""
    for (index, half), other, signed in product(enumerate("lh"), "lh", (0, 1)):
        extract = f"s1: %a, s1: %b = p_startpgm; s1: %t, s1: %c:scc = p_extract %a, {index}, 16, {signed}"
        yield rewrite(f"{extract}; %r = s_pack_l{other}_b32_b16 %t, %b => %r = s_pack_{half}{other}_b32_b16 %a, %b")
        yield rewrite(f"{extract}; %r = s_pack_{other}l_b32_b16 %b, %t => %r = s_pack_{other}{half}_b32_b16 %b, %a")
