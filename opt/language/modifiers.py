"""Modifiers of operands and instructions: comparing them, carrying them over, and putting one on top of another."""

from dataclasses import replace

from ir.aco.program import Instruction, Operand


def same_modifiers(a: Operand, b: Operand) -> bool:
    return (a.neg, a.abs, a.half, a.swizzle, a.neg_half) == (b.neg, b.abs, b.half, b.swizzle, b.neg_half)


def on_top(outer: Operand, inner: Operand, by_guard: bool = False) -> Operand | None:
    """`inner` with the modifiers of `outer` applied after its own, if one operand can say that.

    `hi()` cannot follow other modifiers, since it comes first in the hardware. Under `~` a guard sees to that.
    `lo()` only says that a mix reads an f16, whichever half that is in.
    """
    if not outer.has_modifiers:
        return inner
    is_packed = any(operand.swizzle != "xy" or operand.neg_half for operand in (outer, inner))
    if is_packed:
        return None if outer.abs or outer.half or inner.abs or inner.half else _packed_on_top(outer, inner)
    if outer.half == "hi" and (inner.half or (inner.has_modifiers and not by_guard)):
        return None
    neg = outer.neg ^ (inner.neg and not outer.abs)
    return replace(inner, neg=neg, abs=inner.abs or outer.abs, half=inner.half or outer.half)


def _packed_on_top(outer: Operand, inner: Operand) -> Operand:
    def negates(operand: Operand, position: int) -> bool:
        return operand.neg or operand.neg_half == ("lo", "hi")[position]

    picks = ["xy".index(letter) for letter in outer.swizzle]
    low, high = (negates(outer, position) ^ negates(inner, pick) for position, pick in enumerate(picks))
    swizzle = "".join(inner.swizzle[pick] for pick in picks)
    return replace(inner, swizzle=swizzle, neg=low and high, neg_half=None if low == high else "lo" if low else "hi")


def with_output_modifiers(instruction: Instruction, model: Instruction) -> Instruction:
    return replace(instruction, omod=model.omod, clamp=model.clamp, opsel_hi=model.opsel_hi)


def with_route(instruction: Instruction, model: Instruction) -> Instruction:
    return replace(instruction, dpp=model.dpp, bound_ctrl=model.bound_ctrl, fetch_inactive=model.fetch_inactive)
