"""Steer a hunt toward what it has seen little of.

A feature is an opcode with its modifiers, or a rewrite of one opcode into another. An ingredient is a choice of the
generator's: a theme, a style or an operation. It is drawn more often if the shaders that had it showed rare features.
"""

from collections import Counter
from collections.abc import Collection, Iterator

from ir.aco.program import Instruction, Source
from verify.results import Result

_RARE = 3
"""A feature is rare until so many shaders have shown it."""
_LEAST, _MOST = 0.25, 8.0
_FADING = 0.5
"""What is left of an ingredient's record after a round."""


def _feature(x: Instruction) -> str:
    marks = {"dpp": x.dpp, "sdwa": x.sdwa, "clamp": x.clamp, "omod": x.omod}
    marks |= {"neg": any(o.neg for o in x.operands), "abs": any(o.abs for o in x.operands)}
    return " ".join((x.opcode, *(name for name, is_there in marks.items() if is_there)))


def features(source: Source, result: Result) -> Iterator[str]:
    old, new = ({x.line: x for x in program.instructions()} for program in source.programs)
    yield from (_feature(part) for x in new.values() for part in x.parts)
    for one in result.obligations:
        before, after = old.get(one.before_line or 0), new.get(one.after_line or 0)
        if before and after and before.opcode != after.opcode:
            yield f"{before.opcode} -> {_feature(after)}"


class Steering:
    def __init__(self) -> None:
        self.seen: Counter[str] = Counter()
        self._uses: dict[str, float] = {}
        self._finds: dict[str, float] = {}

    def record(self, ingredients: Collection[str], shown: Collection[str]) -> None:
        self.seen.update(shown)
        rare = sum(self.seen[feature] <= _RARE for feature in shown)
        for name in ("", *ingredients):
            self._uses[name] = self._uses.get(name, 0) + 1
            self._finds[name] = self._finds.get(name, 0) + rare

    def next_round(self) -> dict[str, float]:
        """A factor for the chance of each ingredient that has been used."""
        if not self._finds.get(""):
            return {}
        mean = self._finds[""] / self._uses[""]
        # One that has had few uses is taken to be twice as good as the mean.
        rates = {name: (self._finds[name] / mean + 2) / (uses + 1) for name, uses in self._uses.items()}
        self._uses, self._finds = ({k: x * _FADING for k, x in old.items()} for old in (self._uses, self._finds))
        return {name: min(max(rate**2, _LEAST), _MOST) for name, rate in rates.items()}
