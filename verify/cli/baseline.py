"""An earlier compiler's output, and which of its pairs each new one is to be compared with."""

import pickle
import tempfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_
from typing import Self

from ir.logs.sources import Unparsed
from verify.cli.checking import Checked
from verify.jobs.store import Store
from verify.reports.outcome import outcome_of

_EVERY_TARGET = ""


@dataclass(slots=True, eq=False)
class Output:
    """What is remembered of a pair, so that another build's can be compared with it."""

    identities: tuple[str, ...]
    digest: str
    statuses: dict[str, str] = field(default_factory=dict)
    """By target, once it is checked. An error holds for every target."""
    rewrites: dict[str, dict[str, int]] = field(default_factory=dict)
    run: float = 0.0
    """When the run that stored it began."""

    @classmethod
    def of(cls, pair: Unparsed) -> Self:
        return cls(pair.identities, pair.digest)

    def note(self, batch: Iterable[Checked]) -> None:
        for checked in batch:
            outcome = outcome_of(checked.found, checked.name)
            self.statuses[outcome.target] = outcome.status
            if checked.rewrites is not None:
                self.rewrites[outcome.target] = checked.rewrites

    def keep(self, store: Store, run: float) -> None:
        if self.identities and self.statuses:
            # What ended in an error is worth another try, so it must not pass for unchanged.
            digest = "" if _EVERY_TARGET in self.statuses else self.digest
            store.put(f"{self.identities} {digest}", replace(self, digest=digest, run=run))


def stored_outputs(store: Store) -> list[Output]:
    """Of each shader, what the last run that met it has left."""
    outputs, last = sorted(store.values(Output), key=lambda output: output.run), {}
    for output in outputs:
        last[output.identities[-1]] = output.run
    return [output for output in outputs if output.run == last[output.identities[-1]]]


class Baseline:
    """Pairs that have no verdict yet wait in a temporary file, compressed, and are checked only if they are needed."""

    def __init__(self, outputs: Iterable[Output] = ()) -> None:
        self.outputs: list[Output] = []
        self.unchanged: list[Output] = []
        self._by_identity: defaultdict[str, list[Output]] = defaultdict(list)
        self._by_digest: dict[str, Output] = {}
        self._met: set[Output] = set()
        self._waiting: dict[Output, tuple[int, int]] = {}
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        for output in outputs:
            self._index(output)

    def _index(self, output: Output) -> None:
        self.outputs.append(output)
        self._by_digest[output.digest] = output
        for identity in output.identities:
            self._by_identity[identity].append(output)

    def add(self, pair: Unparsed) -> None:
        output = Output.of(pair)
        if same := output.digest and self._by_digest.get(output.digest):
            for identity in output.identities:
                self._by_identity[identity] += [same] * (same not in self._by_identity[identity])
            return
        self._index(output)
        data = zlib.compress(pickle.dumps(pair), 3)
        self._waiting[output] = (self._file.tell(), self._file.write(data))

    def is_unchanged(self, new: Output) -> bool:
        if same := new.digest and self._by_digest.get(new.digest):
            self._met.add(same)
            self.unchanged.append(same)
        return bool(same)

    def counterparts(self, new: Output) -> list[Output]:
        """Several, where one module was compiled in several ways and nothing tells which of them this is."""
        found = next(filter(None, map(self._by_identity.get, new.identities)), [])
        self._met.update(found)
        return found

    def unchecked(self, outputs: Iterable[Output]) -> Iterator[tuple[Output, Unparsed]]:
        """Each is handed out once."""
        for output in outputs:
            if place := self._waiting.pop(output, None):
                self._file.seek(place[0])
                yield output, pickle.loads(zlib.decompress(self._file.read(place[1])))

    @property
    def missing(self) -> int:
        return len({output.digest for output in self.outputs} - {output.digest for output in self._met} - {""})

    def close(self) -> None:
        self._file.close()


def status_in(outputs: Sequence[Output], target: str) -> str | None:
    """None unless they all agree."""
    found: set[str | None] = set()
    for statuses in (output.statuses for output in outputs):
        found |= {statuses.get(target, statuses.get(_EVERY_TARGET))} if target else set(statuses.values())
    return found.pop() if len(found) == 1 else None


def new_rewrites(checked: Checked, outputs: Sequence[Output], target: str) -> Counter[str]:
    """How much oftener each shape occurs than in any of them. With nothing to compare, none is new."""
    earlier = [Counter(output.rewrites[target]) for output in outputs if target in output.rewrites]
    return Counter(checked.rewrites or {}) - reduce(or_, earlier) if earlier else Counter()
