"""Sets of lanes, as binary decision diagrams over facts about one symbolic lane of one symbolic wave.

Equal formulas are the same number. The newest variable is nearest the root, so that narrowing a mask by a new
condition adds one node.
"""

from collections.abc import Callable, Iterator
from typing import TypeAlias

Mask: TypeAlias = int
NONE, ALL = 0, 1
_MOST_NODES = 2_000_000


class TooLargeError(Exception):
    """The lane masks of a program are too entangled to be followed."""


class Masks:
    def __init__(self) -> None:
        self.nodes: list[tuple[int, Mask, Mask]] = [(-1, NONE, NONE), (-1, ALL, ALL)]
        """For each mask: its top variable, and the masks for where that holds and where it does not."""
        self._numbers: dict[tuple[int, Mask, Mask], Mask] = {}
        self._chosen: dict[tuple[Mask, Mask, Mask], Mask] = {}
        self._constrained: dict[tuple[Mask, Mask], Mask] = {}

    def node(self, variable: int, yes: Mask, no: Mask) -> Mask:
        if yes == no:
            return yes
        key = (variable, yes, no)
        if key not in self._numbers:
            if len(self.nodes) > _MOST_NODES:
                raise TooLargeError
            self._numbers[key] = len(self.nodes)
            self.nodes.append(key)
        return self._numbers[key]

    def _given(self, mask: Mask, variable: int) -> tuple[Mask, Mask]:
        top, yes, no = self.nodes[mask]
        return (yes, no) if top == variable else (mask, mask)

    def choose(self, condition: Mask, yes: Mask, no: Mask) -> Mask:
        if condition == ALL or yes == no:
            return yes
        if condition == NONE:
            return no
        if yes in (ALL, condition) and no in (NONE, condition):
            return condition
        key = (condition, yes, no)
        if (found := self._chosen.get(key)) is None:
            top = max(self.nodes[condition][0], self.nodes[yes][0], self.nodes[no][0])
            (c1, c0), (y1, y0), (n1, n0) = self._given(condition, top), self._given(yes, top), self._given(no, top)
            found = self._chosen[key] = self.node(top, self.choose(c1, y1, n1), self.choose(c0, y0, n0))
        return found

    def both(self, a: Mask, b: Mask) -> Mask:
        return self.choose(a, b, NONE)

    def either(self, *masks: Mask) -> Mask:
        found = NONE
        for mask in masks:
            found = self.choose(mask, ALL, found)
        return found

    def without(self, a: Mask, b: Mask) -> Mask:
        return self.choose(b, NONE, a)

    def within(self, a: Mask, b: Mask) -> bool:
        return self.choose(b, NONE, a) == NONE

    def differing(self, a: Mask, b: Mask, care: Mask) -> Mask:
        return NONE if a == b else self.both(self.choose(a, self.without(care, b), b), care)

    def constrained(self, mask: Mask, care: Mask) -> Mask:
        """A mask that equals this one within `care`, and says nothing that `care` already does."""
        if care <= ALL or mask <= ALL:
            return mask
        if (found := self._constrained.get((mask, care))) is None:
            top = max(self.nodes[mask][0], self.nodes[care][0])
            pairs = zip(self._given(mask, top), self._given(care, top), strict=True)
            parts = [self.constrained(part, within) for part, within in pairs if within != NONE]
            found = self._constrained[mask, care] = self.node(top, parts[0], parts[-1])
        return found

    def fold(self, mask: Mask, step: Callable[[int, Mask, Mask], Mask], memo: dict[Mask, Mask]) -> Mask:
        """Rebuild a mask from its leaves up."""
        if mask > ALL and mask not in memo:
            variable, yes, no = self.nodes[mask]
            memo[mask] = step(variable, self.fold(yes, step, memo), self.fold(no, step, memo))
        return memo.get(mask, mask)

    def for_some(self, mask: Mask, is_free: Callable[[int], bool], memo: dict[Mask, Mask]) -> Mask:
        """Where the mask holds for some value of the free variables."""
        return self.fold(mask, lambda v, yes, no: self.either(yes, no) if is_free(v) else self.node(v, yes, no), memo)

    def variables(self, mask: Mask) -> Iterator[int]:
        seen, pending = {NONE, ALL}, [mask]
        while pending:
            if (mask := pending.pop()) not in seen:
                seen.add(mask)
                yield self.nodes[mask][0]
                pending += self.nodes[mask][1:]
