"""Which rewrites are worth trying at an instruction."""

from collections import defaultdict
from collections.abc import Container
from functools import cache, lru_cache
from typing import NamedTuple

from opt.declaration import Outline, Rewrite, Rule
from opt.readers import READERS, stand_ins
from opt.swaps import spellings

Surrounding = tuple[Outline | None, ...]
"""The producer of each operand, where one is in reach."""


class Candidate(NamedTuple):
    rule: Rule
    rewrite: Rewrite
    position: int | None
    """The operand that a stand-in is to stand for."""


@lru_cache(1 << 10)
def _outlines(rule: Rule, wave: int) -> dict[str, list[tuple[int, Rewrite, list[Outline]]]]:
    """A rule's rewrites, numbered, by the opcode of their root."""
    found = defaultdict(list)
    for number, rewrite in enumerate(rule.rewrites):
        outlines = rewrite.outlines(wave)
        for opcode in [outlines[0].opcode] if outlines[0].opcode in READERS else spellings(outlines[0].opcode):
            found[opcode].append((number, rewrite, outlines))
    return dict(found)


def roots(rule: Rule, wave: int) -> Container[str]:
    return _outlines(rule, wave)


def _fits(wanted: Outline, found: Outline | None) -> bool:
    if found is None or wanted.has_constant > found.has_constant:
        return False
    return wanted.opcode == found.opcode or wanted.opcode in spellings(found.opcode)


class Index:
    def __init__(self, rules: tuple[Rule, ...], wave: int) -> None:
        self._by_root: defaultdict[str, list[tuple[tuple[int, int], Rule, Rewrite, list[Outline]]]] = defaultdict(list)
        for rank, rule in enumerate(rules):
            for opcode, entries in _outlines(rule, wave).items():
                self._by_root[opcode] += (((rank, n), rule, rewrite, outlines) for n, rewrite, outlines in entries)
        self.candidates = lru_cache(1 << 14)(self._candidates)
        self._reading = cache(self._reading_uncached)

    def _reading_uncached(self, reader: str, producer: Outline) -> list[tuple[tuple[int, int], Rule, Rewrite]]:
        return [entry[:3] for entry in self._by_root[reader] if _fits(entry[3][1], producer)]

    def _candidates(self, root: Outline, producers: Surrounding) -> list[Candidate]:
        """In the order of the rules, and of the rewrites within each."""
        found = [
            (rank, Candidate(rule, rewrite, None))
            for rank, rule, rewrite, (wanted, *above) in self._by_root[root.opcode]
            if wanted.has_constant <= root.has_constant and all(any(_fits(a, p) for p in producers) for a in above)
        ]
        for position, producer in enumerate(producers):
            if producer:
                for reader in stand_ins(root.opcode, position, False) | stand_ins(root.opcode, position, True):
                    entries = self._reading(reader, producer)
                    found += ((rank, Candidate(rule, rewrite, position)) for rank, rule, rewrite in entries)
        return [candidate for _, candidate in sorted(found, key=lambda entry: entry[0])]


index_of = lru_cache(1 << 5)(Index)
