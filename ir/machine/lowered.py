"""The dump after lowering, which `ACO_DEBUG=perfinfo` prints, brought to the form of machine code."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle

from ir.aco.memory import MemoryFields, Scope
from ir.aco.parser import Parser
from ir.aco.program import NULL, Block, Definition, Instruction, Operand, Register, Temp
from ir.errors import InputError
from ir.isa.constants import Constant
from ir.isa.opcodes import UNKNOWN_PREFIX, find_opcode
from ir.isa.target import Gfx, Target
from ir.machine.alu import Place, form_of
from ir.machine.code import BRANCHES, MachineCode, MachineInstruction
from ir.machine.control import program_control
from ir.machine.errors import UnreadableError
from ir.machine.immediates import packed_counters, packed_delay
from ir.machine.listing import on_line, unknown_instruction
from ir.machine.memory import DUAL_SOURCE_TARGETS, has_sampler, printed_dmask
from ir.machine.names import variant_on
from ir.machine.operands import bare, special
from ir.text import END, Line

_CYCLES = re.compile(r"^\( ?\d+ clk\) ")
_ASSEMBLED = {
    **dict.fromkeys(("p_constaddr_getpc", "p_resumeaddr_getpc"), ("s_getpc_b64", 0)),
    **dict.fromkeys(("p_constaddr_addlo", "p_resumeaddr_addlo"), ("s_add_u32", 2)),
}
"""What the assembler makes of the last pseudo instructions, and the operands that it keeps."""
_MEMORY_SIZES: dict[str, tuple[int, int | None]] = {
    **dict.fromkeys(("s_load_dwordx3", "s_buffer_load_dwordx3"), (12, None)),
    **dict.fromkeys(("ds_bpermute_b32", "ds_swizzle_b32"), (4, 4)),
}
"""The bytes of the result and of each operand, where ACO may give them more."""
_NULL = (Operand(special(NULL)),)
_COUNTED = ("s_waitcnt", "s_waitcnt_depctr", "s_wait_loadcnt_dscnt", "s_wait_storecnt_dscnt")


def _whole(temp: Temp, size: int | None) -> Temp:
    """The dwords that hold it, or `size` bytes from the first.

    The assembler encodes only that first register, so lowering is careless with the rest: it may name a pair of VGPRs
    where an instruction writes one.
    """
    if not (register := temp.register):
        raise UnreadableError("a temporary has no register")
    offset = register.start % 4
    return bare(Register(register.is_vgpr, register.start - offset, size or -(-(offset + register.size) // 4) * 4))


def _operand(operand: Operand, size: int | None = None) -> Operand:
    source = operand.source
    if isinstance(source, Temp):
        source = _whole(source, size)
    elif isinstance(source, Constant) and source.kind == "literal":
        source = Constant(hex(int(source.text, 16)))
    return replace(operand, source=source, flags=frozenset())


def _sizes(places: Sequence[Place], count: int) -> list[int | None]:
    if len(places) != count:
        raise UnreadableError("the number of operands or definitions is wrong")
    return [place.size for place in places]


def encoded_fields(instruction: Instruction, gfx: Gfx) -> MemoryFields:
    """The memory fields of one of ACO's instructions, as its machine code has them once it is read."""
    name, fields = instruction.opcode, instruction.memory
    fields = replace(fields, storage=frozenset(), semantics=frozenset(), scope=Scope.INVOCATION, exec_scope=None)
    fields = replace(fields, disable_wqm=False, may_use_lds=False, swizzled=False)
    if name == "exp" and gfx >= Gfx.GFX11:
        return replace(fields, vm=False)
    if not name.startswith("image_"):
        return fields
    dmask = fields.dmask
    if fields.d16 and instruction.definitions:
        # Its result may end in the middle of a dword, where the machine code's does not.
        result = instruction.definitions[0].temp
        size = result.register.size if result.register else result.reg_class.size
        dwords = (Definition(special(0, size + -size % 4)),)
        dmask = printed_dmask((1 << size // 2) - 1 if dmask is None else dmask, dwords, True)
    has_unrm = gfx < Gfx.GFX12 or has_sampler(name) or name == "image_msaa_load"
    is_old = gfx < Gfx.GFX10
    return replace(
        fields, dmask=dmask, dim=None if is_old else fields.dim, da=fields.da and is_old, unrm=fields.unrm and has_unrm
    )


def _program_control(instruction: Instruction, gfx: Gfx, wave: int) -> Instruction:
    name, fields = instruction.opcode, instruction.fields
    if name == "s_sendmsg":
        return Instruction(name, (), tuple(map(_operand, instruction.operands)), fields=fields)
    bits = 0 if name in BRANCHES else instruction.number("imm")
    if bits is None and name in _COUNTED:
        text = " ".join(fields)
        spare = 0xFFFF * (name == "s_waitcnt_depctr")
        if name == "s_waitcnt" and gfx < Gfx.GFX10:
            # For a counter that it does not wait for, ACO also sets the bits that later generations add.
            spare = 0xC000 * ("vmcnt" not in text) | 0x3000 * ("lgkmcnt" not in text)
        bits = packed_counters(name, text, spare, gfx)
    elif bits is None and name == "s_delay_alu":
        bits = packed_delay(fields)
    elif bits is None and name == "s_wait_event":
        bits = 2 * bool(fields) if gfx >= Gfx.GFX12 else int(not fields)
    return program_control(name, bits or 0, gfx, wave)


def _memory(instruction: Instruction, gfx: Gfx) -> Instruction:
    name = instruction.opcode
    result, each = _MEMORY_SIZES.get(name, (None, None))
    definitions = tuple(Definition(_whole(definition.temp, result)) for definition in instruction.definitions)
    operands = tuple(_operand(operand, each) for operand in instruction.operands)
    return Instruction(name, definitions, operands, memory=encoded_fields(instruction, gfx))


def _part(instruction: Instruction, gfx: Gfx, wave: int) -> Instruction:
    base, count = _ASSEMBLED.get(instruction.opcode, (instruction.opcode, None))
    encoding, fields = find_opcode(base).format, instruction.fields
    if encoding == "MEMORY":
        return _memory(instruction, gfx)
    if not (name := variant_on(base, gfx)):
        raise UnreadableError(f"{gfx} has no {base}")
    if encoding == "SOPP":
        return _program_control(instruction, gfx, wave)
    if encoding == "SOPK":
        fields = (f"imm:{(instruction.number('imm') or 0) & 0xFFFF}",)
    if name.startswith("s_waitcnt_"):
        # Mesa 22.3 has null as a definition.
        return Instruction(name, (), tuple(map(_operand, instruction.operands)) or _NULL, fields=fields)
    form, given = form_of(name, gfx, wave), instruction.operands[:count]
    results = map(_whole, instruction.writes(), _sizes(form.results, len(instruction.definitions)))
    operands = tuple(map(_operand, given, _sizes(form.operands, len(given))))
    if name == "v_swap_b16" and instruction.opsel_hi:
        operands = (operands[0], replace(operands[1], half="hi"))
    return replace(
        instruction, opcode=name, definitions=tuple(map(Definition, results)), operands=operands, fields=fields
    )


def _assembled(instruction: Instruction, gfx: Gfx, wave: int) -> Instruction:
    try:
        first = _part(instruction, gfx, wave)
        first = replace(first, dual=_part(instruction.dual, gfx, wave)) if instruction.dual else first
    except UnreadableError:
        first = unknown_instruction(instruction.opcode.removeprefix(UNKNOWN_PREFIX))
    return on_line(first, instruction.line)


def _in_order_of_memory(blocks: Sequence[Block]) -> list[Block]:
    """The assembler puts a loop's latch above its header, into which the latch falls through."""
    latches = {block.label: block for block in blocks if "loop-latch" in block.kind}
    ordered: list[Block] = []
    moved: set[str | None] = set()
    for block in blocks:
        if "loop-header" in block.kind:
            above = [latches.pop(label) for label in block.linear_predecessors if label in latches]
            moved.update(latch.label for latch in above)
            ordered += above
        if block.label not in moved:
            ordered.append(block)
    return ordered


def read_lowered(lines: Sequence[Line], target: Target, wave: int) -> MachineCode:
    """`lines` are those of the dump, with or without its title."""
    texts = {number: _CYCLES.sub("", text).replace(" ::", " :: ").replace("  ", " ") for number, text in lines}
    parser = Parser("", {}, wave, printed=True)
    parser.feed([line for line in texts.items() if line[1] != END])
    program = parser.programs()[0]
    found: list[Instruction] = []
    places: dict[str, int] = {}
    for block in _in_order_of_memory(program.blocks):
        if block.label:
            places[block.label] = len(found)
        found += block.instructions
    # ACO prints no target for the two exports of dual-source blending, which it always emits in this order.
    nameless = [index for index, one in enumerate(found) if one.opcode == "exp" and not one.memory.target]
    # Older versions print none for the export of a primitive either.
    names = ["prim"] if program.stage and not program.stage.is_fragment else list(DUAL_SOURCE_TARGETS.values())
    for index, name in zip(nameless, cycle(names), strict=False):
        found[index] = replace(found[index], memory=replace(found[index].memory, target=name))
    labels: dict[int, tuple[str, ...]] = {}
    for label, index in places.items():
        labels[index] = (*labels.get(index, ()), label)

    def target_of(branch: Instruction) -> int:
        label = next((field[6:] for field in branch.fields if field.startswith("block:")), "")
        if label not in places:
            raise InputError(f"{branch.opcode} goes to no block of this dump", line=branch.line)
        return places[label]

    instructions = tuple(
        MachineInstruction(
            _assembled(one, target.gfx, wave),
            4 * index,
            (),
            texts[one.line],
            labels.get(index, ()),
            target_of(one) if one.opcode in BRANCHES else None,
        )
        for index, one in enumerate(found)
    )
    return MachineCode(instructions, program.constant_data, 4 * len(found), target, wave, labels.get(len(found), ()))
