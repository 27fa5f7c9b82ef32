"""WMMA and SWMMAC."""

from collections.abc import Iterator

from ir.aco.program import Instruction, Operand, RegClass, Register
from ir.isa.constants import Constant
from ir.isa.matrix import MatrixLayout, matrix_layout
from ir.isa.target import Gfx


def matrix_problems(instruction: Instruction, gfx: Gfx, wave: int) -> Iterator[str]:
    name, layout = instruction.opcode, matrix_layout(instruction.opcode, gfx, wave)
    sizes = layout.operand_dwords
    if len(instruction.operands) != len(sizes) or len(instruction.definitions) != 1:
        yield f"{name} has {len(sizes)} operands and one definition"
        return
    if instruction.definitions[0].temp.reg_class != RegClass(True, 4 * layout.result_dwords):
        yield f"{name} defines v{layout.result_dwords} on {gfx} in wave{wave}"
    for index, (operand, dwords) in enumerate(zip(instruction.operands, sizes, strict=True)):
        source = operand.source
        if isinstance(source, Constant):
            fits = index == 2 and not layout.is_sparse and source.kind != "literal"
        else:
            fits = source.reg_class.is_vgpr and source.reg_class.size == 4 * dwords
        if not fits:
            inline = " or an inline constant" * (index == 2 and not layout.is_sparse)
            yield f"operand {index} of {name} must be v{dwords}{inline} on {gfx} in wave{wave}"
        if operand.abs or operand.half or not _has_negs(operand, index, layout):
            yield f"operand {index} of {name} takes no such modifier"
    if instruction.omod or instruction.opsel_hi or (instruction.clamp and not layout.is_integer):
        yield f"{name} takes no such modifier on its result"
    yield from _overlap_problems(instruction, layout)


def _has_negs(operand: Operand, index: int, layout: MatrixLayout) -> bool:
    """Whether the encoding has the neg_lo and neg_hi that the operand asks for."""
    if not (operand.neg or operand.neg_half):
        return True
    if index >= 2:
        return not (layout.is_integer or layout.is_sparse)
    return operand.neg_half == "lo" if layout.is_integer else layout.a in ("f16", "bf16")


def _overlap_problems(instruction: Instruction, layout: MatrixLayout) -> Iterator[str]:
    """The result is written over several cycles, while the operands are still being read."""
    result = instruction.definitions[0].temp.register
    for index, operand in enumerate(instruction.operands):
        register = operand.temp.register if operand.temp else None
        is_accumulator = index == len(instruction.operands) - 1
        if not (result and register) or (is_accumulator and register == result):
            continue
        if is_accumulator and layout.is_sparse:
            yield f"operand {index} of {instruction.opcode} must be in the register of the result"
        elif _overlap(register, result):
            yield f"the result of {instruction.opcode} overlaps {'a part of ' * is_accumulator}operand {index}"


def _overlap(a: Register, b: Register) -> bool:
    return a.is_vgpr == b.is_vgpr and a.start < b.start + b.size and b.start < a.start + a.size
