"""What the disassembly and the dump after lowering share: labels, constant data, and copies of one instruction."""

import re
from dataclasses import fields, replace
from operator import attrgetter

from ir.aco.program import Instruction
from ir.errors import InputError
from ir.isa.opcodes import UNKNOWN_PREFIX

_CONSTANT_DATA = re.compile(r"\[(\d{1,9})\]((?: [0-9a-f]{8})+)")
_ALL_BUT_THE_LINE = attrgetter(*(field.name for field in fields(Instruction)[:-1]))


def take_constant_data(text: str, data: bytearray) -> bool:
    """Whether the line is one of the constant data, which is then added."""
    if not (row := _CONSTANT_DATA.fullmatch(text)):
        return text == "/* constant data */"
    if int(row[1]) != len(data):
        raise InputError(f"expected the constant data at offset {len(data)}")
    data += b"".join(bytes.fromhex(word)[::-1] for word in row[2].split())
    return True


def on_line(instruction: Instruction, line: int) -> Instruction:
    """As `dataclasses.replace`, which is several times slower."""
    if instruction.dual:
        return replace(instruction, dual=on_line(instruction.dual, line), line=line)
    return Instruction(*_ALL_BUT_THE_LINE(instruction), line)  # type: ignore[call-arg]


def unknown_instruction(name: str) -> Instruction:
    return Instruction(UNKNOWN_PREFIX + re.sub(r"\W", "", name[:60], flags=re.ASCII))
