"""Memory instructions: only which register file each operand is in. Their fields and offsets are not checked."""

import re
from collections.abc import Iterator
from functools import cache

from ir.program import Instruction, Undef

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


def memory_problems(instruction: Instruction) -> Iterator[str]:
    name = instruction.opcode
    files = _files(name)
    for index, (operand, file) in enumerate(zip(instruction.operands, files, strict=False)):
        if not isinstance(operand.source, Undef) and operand.is_vgpr != (file == "v"):
            yield f"operand {index} of {name} {'must' if file == 'v' else 'cannot'} be a VGPR"
    result = next(instruction.writes(), None)
    if files and result and result.reg_class.is_vgpr == name.startswith("s_"):
        yield f"{name} must define {'an SGPR' if result.reg_class.is_vgpr else 'a VGPR'}"
