"""Which rewrites are worth trying at an instruction."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ir.aco.program import Instruction
from opt.language.constants import fetched, register_bits, type_at
from opt.language.declaration import Rewrite, Rule
from opt.language.expressions import CONSTANT_PREFIX
from opt.language.pattern import MOVES, Pattern
from opt.language.readers import stand_ins
from opt.language.swaps import spellings


@dataclass(frozen=True, slots=True, eq=False)
class Outline:
    """An instruction, as far as it takes to rule out most patterns. Equal ones are shared, for quick lookups."""

    opcode: str
    size: int
    """Of its first result, and negative in SGPRs."""
    constants: frozenset[int]
    """The values of its constant operands."""


_interned = lru_cache(1 << 14)(Outline)
_NO_CONSTANTS: frozenset[int] = frozenset()


def outline(instruction: Instruction, constants: Mapping[int, int]) -> Outline:
    """`constants` are the registers that its constant operands find, by position."""
    values = _NO_CONSTANTS
    if constants:
        operands = instruction.operands
        values = frozenset([fetched(bits, operands[i], type_at(instruction, i)) for i, bits in constants.items()])
    held = instruction.definitions[0].temp.reg_class if instruction.definitions else None
    return _interned(instruction.opcode, (held.size if held.is_vgpr else -held.size) if held else 0, values)


class Candidate(NamedTuple):
    rank: tuple[int, int]
    position: int | None
    """The operand that a stand-in is to stand for."""
    depth: int
    """The number of instructions in the pattern."""
    reads_twice: bool
    """Whether the pattern reads one of its results more than once."""
    rule: Rule
    rewrite: Rewrite


@lru_cache(1 << 10)
def _by_opcodes(rule: Rule, wave: int) -> dict[str, dict[str | None, list[tuple[int, Rewrite]]]]:
    """A rule's rewrites, numbered, by the opcodes of the root and of the instruction above, which the root reads."""
    found: dict[str, dict[str | None, list[tuple[int, Rewrite]]]] = defaultdict(lambda: defaultdict(list))
    for number, rewrite in enumerate(rule.rewrites):
        *above, root = rewrite.opcodes(wave)
        for opcode in spellings(root):
            for producer in spellings(above[-1]) if above else [None]:
                found[opcode][producer].append((number, rewrite))
    return dict(found)


def roots(rule: Rule, wave: int) -> Collection[str]:
    return _by_opcodes(rule, wave)


@lru_cache(1 << 12)
def _wanted(pattern: Pattern) -> list[tuple[Outline, bool]]:
    """For each instruction: its outline, and whether it reads a `$k`."""
    found = []
    for instruction in pattern.before.instructions():
        registers = ((n, register_bits(instruction, n, None)) for n in range(len(instruction.operands)))
        reads_constant = any((operand.name or "").startswith(CONSTANT_PREFIX) for operand in instruction.operands)
        found.append((outline(instruction, {n: bits for n, bits in registers if bits is not None}), reads_constant))
    return found


def _fits(wanted: Outline, reads_constant: bool, found: Outline) -> bool:
    return wanted.size == found.size and wanted.constants <= found.constants and reads_constant <= bool(found.constants)


class Index:
    def __init__(self, rules: tuple[Rule, ...], wave: int) -> None:
        self._wave = wave
        self._by_root = defaultdict(list)
        for rank, rule in enumerate(rules):
            for root, by_producer in _by_opcodes(rule, wave).items():
                self._by_root[root].append((rank, rule, by_producer))
        self._along = lru_cache(1 << 15)(self._find_along)
        self._named = lru_cache(1 << 13)(self._find_named)

    def _find_named(self, root: str, producer: str | None) -> list[tuple[Candidate, list[tuple[Outline, bool]]]]:
        found = []
        for rank, rule, by_producer in self._by_root[root]:
            for number, rewrite in by_producer.get(producer, ()):
                pattern = rewrite.pattern(self._wave)
                wanted = _wanted(pattern)
                reads = [t for i in pattern.before.instructions() for t in i.reads() if t.name in pattern.defining]
                reads_twice = len(set(reads)) < len(reads)
                found.append((Candidate((rank, number), None, len(wanted), reads_twice, rule, rewrite), wanted))
        return found

    def _find_along(self, root: Outline, position: int, producer: Outline | None, is_shared: bool) -> list[Candidate]:
        """Those that go from the root to the producer of an operand or, given none, have only a root."""
        found = [
            candidate
            for candidate, wanted in self._named(root.opcode, producer.opcode if producer else None)
            if _fits(*wanted[-1], root) and (producer is None or _fits(*wanted[-2], producer))
        ]
        if producer:
            for reader in stand_ins(root.opcode, position, False) | stand_ins(root.opcode, position, True):
                entries = self._named(reader, producer.opcode)
                found += (c._replace(position=position) for c, wanted in entries if _fits(*wanted[-2], producer))
        if producer and is_shared and producer.opcode not in MOVES:
            found = [candidate for candidate in found if candidate.rule.shared or candidate.reads_twice]
        return sorted(found, key=lambda candidate: candidate.rank)

    def candidates(self, root: Outline, producers: Sequence[tuple[int, Outline, bool]]) -> list[Candidate]:
        """In the order of the rules. Each producer comes with its operand's position, and whether it is shared."""
        found = self._along(root, 0, None, False)
        is_merged = False
        for edge in producers:
            if more := self._along(root, *edge):
                found, is_merged = found + more, bool(found)
        if not is_merged:
            return found
        by_key = {(candidate.rank, candidate.position or 0): candidate for candidate in found}
        return [by_key[key] for key in sorted(by_key)]


index_of = lru_cache(1 << 5)(Index)
