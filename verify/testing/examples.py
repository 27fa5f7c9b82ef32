"""The smallest program that uses an opcode, for tests and benchmarks that go through all of them."""

from collections.abc import Mapping

from ir.aco.binding import natural_class
from ir.aco.program import Source
from ir.aco.reader import Overrides, parse
from ir.isa.matrix import is_matrix
from ir.isa.opcodes import OPCODES
from ir.isa.target import Gfx


def example_program(
    name: str, gfx: Gfx | None = None, wave: int = 64, mode: Mapping[str, str] | None = None, modifiers: str = ""
) -> Source:
    """Every operand is an input, and every result an output. By default on the newest generation that has it."""
    gfx = gfx or max(OPCODES[name].generations)
    opcode = OPCODES[name].on(gfx, wave)
    classes = [str(natural_class(opcode, type_, wave, result=False)) for type_ in opcode.operands]
    operands = [f"%{letter}" for letter in "abcd"[: len(classes)]]
    scalars = {
        "v_readlane": (1,),
        "v_writelane": (0, 1),
        "v_s_": (0,),
        "v_permlane16_b": (1, 2),
        "v_permlanex16_b": (1, 2),
    }
    for index in next((indices for prefix, indices in scalars.items() if name.startswith(prefix)), ()):
        classes[index] = "s1"
    inputs = ", ".join(f"{reg_class}: {operand}" for reg_class, operand in zip(classes, operands, strict=True))
    if name.startswith("v_interp") and opcode.format != "VINTERP_INREG":
        modifiers += " attr0.x"
        operands[0] = "2" if "mov" in name else operands[0]
    elif opcode.format == "SOPK":
        modifiers += " imm:-1234"
    elif opcode.format == "VOPD":
        modifiers += " :: %other = v_dual_mov_b32 0"
    results = [f"%r{i}" for i in range(len(opcode.results))]
    result_class = f"v{opcode.results[0].bits // 32}: " if is_matrix(name) else ""
    text = f"""
        {inputs}{" = " * bool(inputs)}p_startpgm
        {result_class}{", ".join(results)} = {name} {", ".join(operands)} {modifiers}
        p_unit_test 0, {", ".join(results)}
    """
    return parse(text, Overrides([str(gfx)], wave, mode or {}), name)
