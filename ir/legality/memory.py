"""Memory instructions: where their operands are, and whether their offsets fit. Other fields are not checked."""

import re
from collections.abc import Iterator
from functools import cache

from ir.aco.program import M0, Instruction, Undef
from ir.isa.constants import Constant
from ir.isa.target import Gfx
from ir.legality.operands import is_in

_FILES = {
    r"t?buffer_(load|store|atomic)\w*": "svsv",
    r"image_\w+": "ss" + "v" * 16,
    r"(flat|global|scratch)_(load|store|atomic)\w*": "vsv",
    r"ds_(read|write)\w*": "v",
    r"exp": "vvvv",
    r"s_\w+": "ssss",
}
"""In ACO's order of operands: `v` is a VGPR, `s` an SGPR or a constant. Any may be undef."""


@cache
def _files(name: str) -> str:
    return next((files for pattern, files in _FILES.items() if re.fullmatch(pattern, name)), "")


def _offset_range(name: str, gfx: Gfx) -> range | None:
    if re.match(r"t?buffer_", name):
        return range(1 << (23 if gfx >= Gfx.GFX12 else 12))
    if name.startswith("ds_"):
        return range(1 << (8 if re.search(r"2(st64)?_[br]", name) else 16))
    if name.startswith("flat_") and gfx < Gfx.GFX12:
        return range(1 << (0 if gfx < Gfx.GFX9 else 11 if Gfx.GFX10 <= gfx < Gfx.GFX11 else 12))
    if name.startswith(("global_", "scratch_", "flat_")):
        bits = 24 if gfx >= Gfx.GFX12 else 12 if Gfx.GFX10 <= gfx < Gfx.GFX11 else 13
        return range(-(1 << bits - 1), 1 << bits - 1)
    return None


def placement_problems(instruction: Instruction, gfx: Gfx) -> Iterator[str]:
    """What would make the hardware use another value than the text says."""
    name, operands = instruction.opcode, instruction.operands
    allowed = _offset_range(name, gfx)
    for field in ("offset", "offset0", "offset1"):
        if allowed and (offset := getattr(instruction.memory, field)) not in allowed:
            yield f"the {field} of {name} on {gfx} is from {allowed[0]} to {allowed[-1]}, not {offset}"
    offsets = operands[1:] if name.startswith(("s_load", "s_buffer_load")) else ()
    for given in (x.source for x in offsets if isinstance(x.source, Constant)):
        limit = {Gfx.GFX6: 1 << 10, Gfx.GFX7: 1 << 32}.get(gfx, 1 << (23 if gfx >= Gfx.GFX12 else 20))
        if limit <= (bits := given.copied_bits(4)) < (1 << 32) - limit * (gfx >= Gfx.GFX9):
            yield f"the offset of {name} on {gfx} is at most {limit - 1:#x}, not {bits:#x}"
    last = operands[-1].temp if operands else None
    if name.startswith(("ds_", "lds_")) and last and not last.reg_class.is_vgpr and not is_in(last, M0):
        yield f"the scalar operand of {name} must be in m0"
    stored = (x.temp for x in operands[2 + ("buffer" in name) :][:1] if x.temp)
    for moved in [*instruction.writes(), *stored][:1]:
        if moved.register and moved.reg_class.size < (size := _data_size(instruction)):
            yield f"{name} moves {size} bytes, and its data has {moved.reg_class.size}"
    data, result = operands[3].temp if len(operands) > 3 else None, next(instruction.writes(), None)
    places = {temp.register.start for temp in (data, result) if temp and temp.register}
    if name.startswith("buffer_atomic") and len(places) > 1:
        yield f"{name} returns its result in the register of its data"


def memory_problems(instruction: Instruction, gfx: Gfx) -> Iterator[str]:
    yield from placement_problems(instruction, gfx)
    yield from operand_problems(instruction, gfx)


def _data_size(instruction: Instruction) -> int:
    """The bytes that an image or a formatted access moves, or 0 if that is not known."""
    name, fields = instruction.opcode, instruction.memory
    if formatted := re.fullmatch(r"t?buffer_(?:load|store)_format_(?:d16_)?(xy?z?w?)", name):
        channels = len(formatted[1])
    else:
        channels = (fields.dmask or 0).bit_count() * name.startswith(("image_load", "image_sample", "image_store"))
    return channels * (2 if fields.d16 or "_d16" in name else 4)


def operand_problems(instruction: Instruction, gfx: Gfx) -> Iterator[str]:
    name, operands = instruction.opcode, instruction.operands
    files = _files(name)
    if files == "vsv" and len(operands) > 1 and (vgpr := operands[0].temp) and operands[1].temp:
        if name.startswith("scratch_") and gfx < Gfx.GFX11:
            yield f"{name} on {gfx} takes its address from a VGPR or an SGPR, not both"
        if vgpr.reg_class.size != 4:
            yield f"beside an SGPR, the VGPR of {name} is one dword"
    soffset = operands[2].source if files == "svsv" and len(operands) > 2 else None
    if isinstance(soffset, Constant) and 64 < soffset.copied_bits(4) < (1 << 32) - 16 and soffset.kind != "float":
        yield f"the scalar offset of {name} cannot be a literal"
    for index, (operand, file) in enumerate(zip(instruction.operands, files, strict=False)):
        if not isinstance(operand.source, Undef) and operand.is_vgpr != (file == "v"):
            yield f"operand {index} of {name} {'must' if file == 'v' else 'cannot'} be a VGPR"
    result = next(instruction.writes(), None)
    if files and result and result.reg_class.is_vgpr == name.startswith("s_"):
        yield f"{name} must define {'an SGPR' if result.reg_class.is_vgpr else 'a VGPR'}"
