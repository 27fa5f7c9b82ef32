"""The ranges that NIR gives a shader's arguments. Both sides get their inputs cut down to them."""

from collections.abc import Mapping
from dataclasses import replace

from ir.aco.program import Block, Definition, Instruction, Operand, Program, Temp
from ir.nir.lift.builder import literal


def _key(temp: Temp) -> Temp:
    return Temp(temp.name, temp.reg_class) if temp.name else temp


def _limited(raw: Temp, result: Temp, most: int, line: int) -> list[Instruction]:
    """A value within the range stays as it is."""
    steps = ("v_and_b32", "v_min_u32") if raw.reg_class.is_vgpr else ("s_and_b32", "s_min_u32")
    low = Temp(f"low{result.name}", raw.reg_class)
    code = []
    for opcode, bits, source, temp in zip(
        steps, ((1 << most.bit_length()) - 1, most), (raw, low), (low, result), strict=True
    ):
        temps = [temp, *[Temp(f"scc{temp.name}", raw.reg_class)] * (not raw.reg_class.is_vgpr)]
        code.append(Instruction(opcode, tuple(map(Definition, temps)), (literal(bits), Operand(source)), line=line))
    return code


def with_limits(program: Program, limits: Mapping[Temp, int]) -> Program:
    """`limits` has the highest value of some inputs of one dword."""
    new = {raw: Temp(f"in{raw.name or at}", raw.reg_class) for at, raw in enumerate(limits)}

    def renamed(operand: Operand) -> Operand:
        temp = operand.temp and new.get(_key(operand.temp))
        return operand.with_source(temp) if temp else operand

    blocks: list[Block] = []
    for block in program.blocks if limits else ():
        code = []
        is_body = bool(blocks)
        for x in block.instructions:
            code.append(x.with_values(x.definitions, tuple(map(renamed, x.operands))) if is_body else x)
            if x.opcode == "p_logical_start" and not is_body:
                is_body = True
                code += (y for raw, most in limits.items() for y in _limited(raw, new[raw], most, x.line))
        blocks.append(replace(block, instructions=tuple(code)))
    return replace(program, blocks=tuple(blocks)) if limits else program
