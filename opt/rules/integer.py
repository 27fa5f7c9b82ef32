"""Two integer VALU instructions that one can do."""

import re
from collections.abc import Iterator
from itertools import product

from ir.isa.opcodes import find_opcode
from opt.language.declaration import Rewrite, rewrite, rule
from opt.language.guards import where

_ADDS = ("{} = v_add_u32", "{}, {}_carry = v_add_co_u32", "{}, {}_carry = v_add_co_u32_e64")
"""Each add with the name of its result left open. A carry that the replacement does not define must be unread."""
_SHIFTS = ("%t = v_lshlrev_b32 %n, %a", "%t, %scc = s_lshl_b32 %a, %n")


def adds(result: str) -> list[str]:
    return [add.replace("{}", result) for add in _ADDS]


def _added(producer: str, replacement: str) -> Iterator[Rewrite]:
    for add in adds("%r"):
        item = rewrite(f"{producer}; {add} %t, %c => %r = {replacement}")
        if frozenset.intersection(*(find_opcode(name).generations for name in re.findall(r"= (\w+)", item.text))):
            yield item


@rule
def combine_add3() -> Iterator[Rewrite]:
    """Two adds become v_add3_u32."""
    for inner in (*adds("%t"), "%t, %scc = s_add_u32", "%t, %scc = s_add_i32"):
        yield from _added(f"{inner} %a, %b", "v_add3_u32 %a, %b, %c")


def _three(logic: str) -> Iterator[Rewrite]:
    for inner in (f"%t = v_{logic}_b32", f"%t, %scc = s_{logic}_b32"):
        yield rewrite(f"{inner} %a, %b; %r = v_{logic}_b32 %t, %c => %r = v_{logic}3_b32 %a, %b, %c")


@rule
def combine_or3() -> Iterator[Rewrite]:
    """Two ors become v_or3_b32."""
    return _three("or")


@rule
def combine_xor3() -> Iterator[Rewrite]:
    """Two xors become v_xor3_b32."""
    return _three("xor")


@rule
def combine_xad() -> Iterator[Rewrite]:
    """An xor and an add become v_xad_u32."""
    for inner in ("%t = v_xor_b32", "%t, %scc = s_xor_b32"):
        yield from _added(f"{inner} %a, %b", "v_xad_u32 %a, %b, %c")


@rule
def combine_lshl_add() -> Iterator[Rewrite]:
    """A shift and an add become v_lshl_add_u32."""
    for shift in _SHIFTS:
        yield from _added(shift, "v_lshl_add_u32 %a, %n, %c")


@rule
def combine_add_lshl() -> Iterator[Rewrite]:
    """An add and a shift become v_add_lshl_u32."""
    for add in adds("%t"):
        yield rewrite(f"{add} %a, %b; %r = v_lshlrev_b32 %n, %t => %r = v_add_lshl_u32 %a, %b, %n")


@rule
def combine_lshl_or() -> Iterator[Rewrite]:
    """A shift and an or become v_lshl_or_b32."""
    for shift in _SHIFTS:
        yield rewrite(f"{shift}; %r = v_or_b32 %t, %c => %r = v_lshl_or_b32 %a, %n, %c")


@rule
def combine_and_or() -> Iterator[Rewrite]:
    """An and and an or become v_and_or_b32."""
    for inner in ("%t = v_and_b32", "%t, %scc = s_and_b32"):
        yield rewrite(f"{inner} %a, %b; %r = v_or_b32 %t, %c => %r = v_and_or_b32 %a, %b, %c")


_NOTS = ("%t = v_not_b32 %b", "%t, %scc = s_not_b32 %b")


@rule(shared=True)
def not_to_bfi() -> Iterator[Rewrite]:
    """An and or an or with an inverted operand becomes v_bfi_b32."""
    for inverted, (logic, operands) in product(_NOTS, (("and", "%b, 0, %a"), ("or", "%b, %a, -1"))):
        yield rewrite(f"{inverted}; %r = v_{logic}_b32 %a, %t => %r = v_bfi_b32 {operands}")


@rule
def merge_to_bfi() -> Iterator[Rewrite]:
    """The bits of one value under a mask, and those of another outside it, are v_bfi_b32."""
    for merge in ("v_or_b32", "v_xor_b32", "v_add_u32"):
        yield rewrite(
            f"""
            %inside = v_and_b32 %m, %a
            %outside = v_bfi_b32 %m, 0, %b
            %r = {merge} %inside, %outside
            =>
            %r = v_bfi_b32 %m, %a, %b
            """
        )


@rule
def combine_xnor() -> Iterator[Rewrite]:
    """An xor with a not before or after it becomes v_xnor_b32."""
    yield rewrite("%t = v_xor_b32 %a, %b; %r = v_not_b32 %t => %r = v_xnor_b32 %a, %b")
    for inverted in _NOTS:
        yield rewrite(f"{inverted}; %r = v_xor_b32 %a, %t => %r = v_xnor_b32 %a, %b")


@rule
def combine_bcnt() -> Iterator[Rewrite]:
    """An add to a bit count becomes its second operand."""
    return _added("%t = v_bcnt_u32_b32 %a, 0", "v_bcnt_u32_b32 %a, %c")


@rule
def combine_mad24() -> Iterator[Rewrite]:
    """A 24-bit multiply and an add become v_mad_u32_u24 or v_mad_i32_i24."""
    for suffix in ("u32_u24", "i32_i24"):
        yield from _added(f"%t = v_mul_{suffix} %a, %b", f"v_mad_{suffix} %a, %b, %c")


@rule
def shift_add_to_mad24() -> Iterator[Rewrite]:
    """Where there is no v_lshl_add_u32, a shift of a 24-bit value is a multiply for v_mad_u32_u24."""
    for shift in _SHIFTS:
        before = shift.replace("%a", "(is24bit)%a").replace("%n", "$n")
        yield rewrite(
            f"{before}; %r, %carry = v_add_co_u32 %t, %c => %r = v_mad_u32_u24 %a, $(1 << $n), %c", where("$n < 24")
        )


@rule
def combine_mad16() -> Iterator[Rewrite]:
    """A 16-bit multiply and add become v_mad_u16."""
    for suffix, opcode in (("", "v_mad_u16"), ("", "v_mad_legacy_u16"), ("_e64", "v_mad_u16")):
        before = f"%t = v_mul_lo_u16{suffix} %a, %b; %r = v_add_u16{suffix} %t, %c"
        yield rewrite(f"{before} => %r = {opcode} %a, %b, %c")


@rule
def shift_mask_to_bfe() -> Iterator[Rewrite]:
    """A right shift and a mask of low bits become v_bfe_u32."""
    yield rewrite(
        "%t = v_lshrrev_b32 %n, %a; %r = v_and_b32 $mask, %t => %r = v_bfe_u32 %a, %n, $(popcount($mask))",
        where("$mask & $mask + 1 == 0"),
        where("$mask != -1"),
    )
