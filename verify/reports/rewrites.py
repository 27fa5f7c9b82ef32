"""The shapes of the rewrites between two programs, as in `v_add_f32(v_mul_f32(a, b), c) -> v_fma_f32(a, b, c)`.

ACO keeps the name of a value that it computes in another way, so the two definitions of a name show a rewrite. This
is for a reader, and no verdict rests on it.
"""

import re
from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from itertools import accumulate

from ir.aco.printer import format_operand
from ir.aco.program import OMODS, Instruction, Operand, Program, RegClass, Source, Temp
from ir.isa.constants import Constant

_DEPTH = 3
_ANY = RegClass(True, 4)
_ENCODINGS = {
    r"_e64$": "",
    r"^v_(pk_)?(fma|mad)(c|ak|mk)_": r"v_\1\2_",
    r"^v_mac_": "v_mad_",
    r"^s_fma[camk]+": "s_fma",
}
"""Register allocation picks these forms, which compute the same."""
_WITH_IMMEDIATE = ("s_addk_i32", "s_mulk_i32", "s_cmovk_i32")
_COPIES = ("p_parallelcopy", "p_as_uniform", "p_wqm")
_Place = tuple[str | Constant, int]
_SUBDWORD = ("p_extract", "p_insert")
_OMODS = {power: text for text, power in OMODS.items()}


def _opcode(instruction: Instruction) -> str:
    name = instruction.opcode
    for pattern, plain in _ENCODINGS.items():
        name = re.sub(pattern, plain, name)
    return name


def _is_arithmetic(instruction: Instruction) -> bool:
    name = instruction.opcode
    return name in _SUBDWORD or (name.startswith(("v_", "s_")) and "load" not in name)


def _modifiers(instruction: Instruction) -> str:
    selects = instruction.sdwa and any(part.size < 4 for part in instruction.sdwa.sources)
    marks = {"clamp": instruction.clamp, "dpp": instruction.dpp, "sdwa": selects}
    words = (_OMODS.get(instruction.omod), *(word for word, is_there in marks.items() if is_there))
    return "".join(f" {word}" for word in words if word)


class _Side:
    def __init__(self, program: Program, earlier: "_Side | None" = None) -> None:
        self.definitions: dict[str, Instruction] = {}
        self.moved: dict[str, _Place] = dict(earlier.moved) if earlier else {}
        self.vectors: dict[str, Instruction] = dict(earlier.vectors) if earlier else {}
        for part in (part for instruction in program.instructions() for part in instruction.parts):
            names = [definition.temp.name or "" for definition in part.definitions]
            if (sources := _sources(part)) is not None:
                self.moved.update((name, self.place(*source)) for name, source in zip(names, sources, strict=False))
            elif part.opcode == "p_create_vector":
                self.vectors[names[0]] = part
            elif names and names[0]:
                self.definitions[names[0]] = part

    def place(self, operand: Operand, offset: int = 0) -> _Place:
        """Where a byte of an operand was made. An undefined value, or a bare register, has the empty name."""
        if isinstance(operand.source, Constant):
            return operand.source, 0
        origin, start = self.moved.get(operand.name, (operand.name, 0)) if operand.name else ("", 0)
        offset += start
        for part in self.vectors[origin].operands if isinstance(origin, str) and origin in self.vectors else ():
            size = 4 if isinstance(part.source, Constant) else part.source.reg_class.size
            if offset < size:
                return self.place(part, offset) if part.name not in (origin, operand.name) else (origin, offset)
            offset -= size
        return origin, offset


def _sources(instruction: Instruction) -> list[tuple[Operand, int]] | None:
    """If it only moves bytes: for each definition, the operand and the offset that it comes from."""
    operands, sizes = instruction.operands, [definition.temp.reg_class.size for definition in instruction.definitions]
    if instruction.opcode in _COPIES:
        return [(operand, 0) for operand in operands]
    if instruction.opcode == "p_split_vector":
        return [(operands[0], offset) for offset in accumulate(sizes, initial=0)]
    if instruction.opcode == "p_extract_vector" and isinstance(index := operands[1].source, Constant):
        return [(operands[0], sizes[0] * int(index.text))] if index.text.isdigit() else None
    return None


class _Shapes:
    def __init__(self, before: Program, after: Program) -> None:
        self.before = _Side(before)
        self.after = _Side(after, self.before)
        self.numbers: dict[str, str] = {}
        """For each value of `before`, the first that is computed in the same way."""
        first: dict[Hashable, str] = {}
        for name, instruction in self.before.definitions.items():
            operands = tuple((self._value(x, self.before), x.neg, x.abs, x.half) for x in instruction.operands)
            key = replace(instruction, definitions=(), operands=()), operands
            self.numbers[name] = first.setdefault(key, name)

    def _value(self, operand: Operand, side: _Side) -> str | Constant:
        """A dword, by the name that it has in `before`."""
        origin, offset = side.place(operand)
        if isinstance(origin, Constant):
            return origin
        return self.numbers.get(origin, origin) + f"[{offset // 4}]" * (offset > 3)

    def _reaches(self, value: str | Constant, wanted: set[str], depth: int) -> bool:
        instruction = self.before.definitions.get(value) if isinstance(value, str) and depth else None
        if not (instruction and _is_arithmetic(instruction)):
            return False
        values = [self._value(operand, self.before) for operand in instruction.operands]
        return any(value in wanted or self._reaches(value, wanted, depth - 1) for value in values)

    def _text(self, instruction: Instruction, side: _Side, kept: set[str], letters: dict[str, str], depth: int) -> str:
        """A value that the new instruction does not read is spelt out, if it is made from one that it does."""
        words = []
        for operand in instruction.operands:
            value = self._value(operand, side)
            if isinstance(value, Constant):
                word = value.text if re.fullmatch(r"0|-?\d\.\d", value.text) else "#"
            elif value not in kept and self._reaches(value, kept, depth):
                word = self._text(self.before.definitions[value], side, kept, letters, depth - 1)
            else:
                word = letters.setdefault(value, chr(ord("a") + len(letters) % 26)) if value else "_"
            words.append(
                format_operand(replace(operand, source=Temp("?", _ANY), flags=frozenset())).replace("%?", word)
            )
        return f"{_opcode(instruction)}({', '.join(words)}){_modifiers(instruction)}"

    def of(self, name: str) -> str | None:
        old, new = self.before.definitions.get(name), self.after.definitions[name]
        if not (old and _is_arithmetic(old) and _is_arithmetic(new)) or new.opcode in _WITH_IMMEDIATE:
            return None
        kept = {value for x in new.operands if isinstance(value := self._value(x, self.after), str) and value}
        letters: dict[str, str] = {}
        left = self._text(old, self.before, kept, letters, _DEPTH)
        read = len(letters)
        right = self._text(new, self.after, kept, letters, 0)
        # Operands that only change places are no rewrite.
        is_same = sorted(re.split(r"[(), ]+", left)) == sorted(re.split(r"[(), ]+", right))
        # Nor is an operand that has another name, as it does after a phi or a merged load.
        is_renamed = len(letters) > read and _opcode(old) == _opcode(new)
        return None if is_same or is_renamed else f"{left} -> {right}"


def _inputs(program: Program) -> list[str | None]:
    return [temp.name for temp in program.start.writes()] if program.start else []


def rewrites(source: Source) -> Counter[str] | None:
    """How often each shape occurs. None where the sides do not share their names: ACO renumbers when it spills."""
    if source.span != "ir" or not source.after or _inputs(source.before) != _inputs(source.after):
        return None
    shapes = _Shapes(source.before, source.after)
    return Counter(filter(None, map(shapes.of, shapes.after.definitions)))
