"""One instruction, from its text or from its words."""

from collections.abc import Sequence
from dataclasses import replace

from ir.aco.program import Instruction
from ir.isa.opcodes import find_opcode
from ir.isa.target import Target
from ir.machine.alu import alu_instruction
from ir.machine.control import NOT_READ, control_instruction
from ir.machine.decoder import alu_statements
from ir.machine.encodings import Encoded
from ir.machine.errors import UnreadableError
from ir.machine.memory import memory_instruction
from ir.machine.memory_decoder import MEMORY_DECODERS
from ir.machine.misprints import corrected, is_plain, may_be_misprinted
from ir.machine.opcode_numbers import COLUMNS
from ir.machine.statement import Statement, parse_statement


def _instruction(statement: Statement, target: Target, wave: int) -> Instruction:
    name = statement.opcode
    encoding = find_opcode(name).format
    if encoding == "MEMORY":
        return memory_instruction(statement, target.gfx)
    if name in NOT_READ:
        raise UnreadableError(f"ACO does not emit {name}")
    if encoding in ("SOPP", "SOPK") or name.startswith("s_sendmsg_rtn"):
        return control_instruction(statement, target.gfx, wave)
    return alu_instruction(statement, target.gfx, wave)


def _joined(statements: Sequence[Statement], target: Target, wave: int) -> Instruction:
    if any(statement.opcode.startswith("v_dual_") != (len(statements) == 2) for statement in statements):
        raise UnreadableError("v_dual opcodes come in pairs, and only they do")
    first = _instruction(statements[0], target, wave)
    return replace(first, dual=_instruction(statements[1], target, wave)) if len(statements) == 2 else first


def _decoded(encoded: Encoded) -> tuple[Statement, ...]:
    decode = MEMORY_DECODERS.get(encoded.encoding)
    statements = (decode(encoded),) if decode else alu_statements(encoded)
    if encoded.has_stray_bits:
        raise UnreadableError("a bit outside all fields is set")
    return statements


def from_words(stream: Sequence[int], target: Target, wave: int) -> tuple[Instruction, int]:
    """The instruction at the start of a stream, and the number of its words."""
    if target.gfx not in COLUMNS:
        raise UnreadableError(f"the words of {target.gfx} are not decoded")
    encoded = Encoded(stream, target, wave)
    return _joined(_decoded(encoded), target, wave), encoded.length


def from_text(text: str, words: Sequence[int], target: Target, wave: int) -> Instruction:
    """The words count only for what LLVM is known to leave out."""
    statements = [parse_statement(half, words[0], target.gfx) for half in text.split(" :: ", 1)]
    if target.gfx in COLUMNS and any(may_be_misprinted(statement, words) for statement in statements):
        try:
            decoded = _decoded(Encoded(words, target, wave))
        except UnreadableError:
            if not all(is_plain(statement.opcode) for statement in statements):
                raise
            decoded = ()
        if len(decoded) == len(statements):
            statements = [corrected(*both, target.gfx, wave) for both in zip(statements, decoded, strict=True)]
    return _joined(statements, target, wave)
