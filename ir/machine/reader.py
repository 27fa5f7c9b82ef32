"""The lines under `disasm:` to machine code.

LLVM's text says what an instruction is, since it owes nothing to ACO's assembler. The words are decoded where there is
no such text: where LLVM gave up on a valid instruction, and after that until it is in step with the code again.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from ir import limits
from ir.aco.program import Instruction
from ir.errors import InputError
from ir.isa.target import Gfx, Target
from ir.machine.code import BRANCHES, MachineCode, MachineInstruction
from ir.machine.errors import ImpossibleError, UnreadableError
from ir.machine.instructions import from_text, from_words
from ir.machine.listing import on_line, take_constant_data, unknown_instruction
from ir.machine.lowered import read_lowered
from ir.text import END, Line

__all__ = ["is_listing_line", "read_lowered", "read_machine_code"]

_WORDS = re.compile(r"[0-9a-f]{8}(?: [0-9a-f]{8}){0,7}")
_LABEL = re.compile(r"BB\d{1,9}:")
_REPEAT = re.compile(r"\(then repeated (\d{1,9}) times\)")
_HIGH_HALF_REMARK = re.compile(r"/\*Invalid register, operand has '\w+_Lo128' register class\*/")
"""LLVM 19 and its neighbours say so of a high half, whose number they print as that of a VGPR from v128 on."""
_NOT_DECODED = re.compile(r"\(invalid instruction\)| \+ |/\*|invalid_target")
"""ACO's stand-ins, such as `integer addition + clamp`, and LLVM's remarks on a field that it cannot read."""
_LONGEST = 5
"""Words in an instruction."""


class _Row(NamedTuple):
    text: str
    words: tuple[int, ...]
    instruction: Instruction | None
    """None if the words have to be decoded."""


class _Found(NamedTuple):
    position: int
    """In words."""
    line: int
    row: _Row
    instruction: Instruction
    problem: str | None = None


@lru_cache(8)
def _rows_seen(target: Target, wave: int) -> dict[str, _Row]:
    """Shaders repeat themselves, and each other."""
    return {}


def _row(line: str, target: Target, wave: int) -> _Row | None:
    text, _, digits = line.rpartition(" ; ")
    if not text or len(line) > limits.LINE or not _WORDS.fullmatch(digits):
        return None
    words = tuple([int(word, 16) for word in digits.split()])
    plain = _HIGH_HALF_REMARK.sub("", text) if "/" in text else text
    if _NOT_DECODED.search(plain):
        return _Row(text, words, None)
    try:
        return _Row(text, words, from_text(plain, words, target, wave))
    except UnreadableError:
        return _Row(text, words, unknown_instruction(text.partition(" ")[0]))


def is_listing_line(text: str) -> bool:
    """Whether a line has the form of one under `disasm:`."""
    is_data = text == "/* constant data */" or re.fullmatch(r"\[\d+\]( [0-9a-f]{8})+", text)
    return bool(
        _WORDS.fullmatch(text.partition(" ; ")[2]) or _LABEL.fullmatch(text) or _REPEAT.fullmatch(text) or is_data
    )


class _Listing:
    def __init__(self, target: Target, wave: int) -> None:
        self.target, self.wave = target, wave
        self.rows: list[tuple[int, int, _Row]] = []
        """Each with its position and line."""
        self.words: list[int] = []
        self.labels: dict[str, int] = {}
        self.constant_data = bytearray()
        self.out_of_step: set[int] = set()
        """The ends of the rows that start inside an instruction. A label there may belong a little higher."""

    def feed(self, lines: Sequence[Line]) -> None:
        seen = _rows_seen(self.target, self.wave)
        if len(seen) > 1 << 15:
            seen.clear()
        for number, text in lines:
            if row := seen.get(text) or _row(text, self.target, self.wave):
                seen[text] = row
                self.rows.append((len(self.words), number, row))
                self.words += row.words
                continue
            try:
                self._other(text)
            except InputError as error:
                raise error.at(line=number) from None

    def _other(self, text: str) -> None:
        if _LABEL.fullmatch(text):
            if text[:-1] in self.labels:
                raise InputError(f"the machine code already has a {text[:-1]}")
            self.labels[text[:-1]] = len(self.words)
        elif (repeat := _REPEAT.fullmatch(text)) and self.rows:
            if len(self.rows) + int(repeat[1]) > limits.PROGRAM_LINES:
                raise InputError(f"too long: machine code has at most {limits.PROGRAM_LINES:,} instructions")
            _, line, row = self.rows[-1]
            for _ in range(int(repeat[1])):
                self.rows.append((len(self.words), line, row))
                self.words += row.words
        elif text != END and not take_constant_data(text, self.constant_data):
            raise InputError(f"expected an instruction with its words, a label or constant data, not: {text[:80]}")

    def instructions(self) -> Iterator[_Found]:
        position, is_sure = 0, True
        for start, line, row in self.rows:
            if start == position and row.instruction:
                yield _Found(position, line, row, row.instruction)
                position, is_sure = position + len(row.words), True
                continue
            end = start + len(row.words)
            if start < position:
                self.out_of_step.add(end)
            while position < end:
                found, is_sure = self._decoded(position, line, row, start, is_sure)
                yield found
                position += len(found.row.words)

    def _decoded(self, position: int, line: int, row: _Row, start: int, is_sure: bool) -> tuple[_Found, bool]:
        """With whether an instruction is sure to start after it, given whether one is sure to start here."""
        stream, problem = tuple(self.words[position : position + _LONGEST]), None
        text = row.text if position == start else "(not disassembled)"
        try:
            instruction, length = from_words(stream, self.target, self.wave)
        except UnreadableError as error:
            # It takes both LLVM and the decoder to condemn an instruction.
            if isinstance(error, ImpossibleError) and is_sure and position == start:
                problem = str(error)
            instruction, length, is_sure = unknown_instruction("instruction"), start + len(row.words) - position, False
        return _Found(position, line, _Row(text, stream[:length], None), instruction, problem), is_sure


def _encoded_target(branch: _Found) -> int:
    return branch.position + 1 + ((branch.row.words[0] & 0xFFFF) ^ 0x8000) - 0x8000


def _label_of(branch: _Found) -> str:
    return branch.row.text.partition(" ")[2]


def _resolved(branch: _Found, found: list[_Found], starts: list[int], labels: dict[str, int]) -> _Found | int:
    """The index that a branch goes to, or what the branch becomes if there is none."""
    position = labels.get(_label_of(branch), _encoded_target(branch))
    index = bisect_left(starts, position)
    if index < len(starts) and starts[index] == position:
        return index
    # A branch beyond the end may be in a log that was cut short.
    is_wild = position < 0 or (index < len(starts) and not found[index - 1].instruction.opcode.startswith("unknown_"))
    problem = f"it jumps to byte {4 * position}, where no instruction starts" if is_wild else None
    return branch._replace(instruction=unknown_instruction(branch.instruction.opcode), problem=problem)


def read_machine_code(lines: Sequence[Line], target: Target, wave: int) -> MachineCode:
    """`lines` are those after `disasm:`. Raises InputError, with the line, for one that does not belong there."""
    first = lines[0][0] if lines else None
    if target.gfx < Gfx.GFX8:
        raise InputError(f"machine code is read from GFX8 on, since LLVM does not disassemble {target.gfx}", line=first)
    listing = _Listing(target, wave)
    listing.feed(lines)
    if not (found := list(listing.instructions())):
        raise InputError("the machine code has no instruction", line=first)
    starts = [*(one.position for one in found), len(listing.words)]
    branches = [(index, one) for index, one in enumerate(found) if one.instruction.opcode in BRANCHES]
    places = _label_places(listing, starts, [_encoded_target(branch) for _, branch in branches])
    targets: dict[int, int] = {}
    for index, branch in branches:
        if isinstance(resolved := _resolved(branch, found, starts, places), int):
            targets[index] = resolved
        else:
            found[index] = resolved
    labels: dict[int, tuple[str, ...]] = {}
    for label, position in places.items():
        labels[position] = (*labels.get(position, ()), label)
    instructions = [
        MachineInstruction(
            on_line(instruction, line), 4 * at, row.words, row.text, labels.get(at, ()), targets.get(index), problem
        )
        for index, (at, line, row, instruction, problem) in enumerate(found)
    ]
    data = bytes(listing.constant_data)
    return MachineCode(tuple(instructions), data, 4 * starts[-1], target, wave, labels.get(starts[-1], ()))


def _label_places(listing: _Listing, starts: list[int], jumped_to: list[int]) -> dict[str, int]:
    """ACO prints a label only between rows, so one inside a row that is out of step comes late."""
    places = dict(listing.labels)
    for label, position in listing.labels.items():
        index = bisect_left(starts, position)
        above = starts[max(index - 1, 0)]
        is_late = position in listing.out_of_step and above in jumped_to and above not in listing.labels.values()
        if starts[index] != position or is_late:
            places[label] = above
    return places
