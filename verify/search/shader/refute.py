"""Look for real inputs on which an output that was not proved is wrong.

The cut points above it run as `after` has them. Below those, `before` may do anything that it is permitted.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, zip_longest

import numpy as np

from emu.isa.freedom import FUSE
from emu.kernels.arrays import Array
from emu.terms.bits import all_of, lane_bit
from emu.terms.evaluate import Evaluator
from emu.terms.floats import flush
from emu.terms.term import TRUE, Term, make, postorder, rebuild, rewrite
from ir.aco.access import REDUCTIONS
from ir.isa.types import FORMATS
from verify.search.comparison import hardware
from verify.search.shader.events import Computed
from verify.search.shader.inputs import Memory, Runnable, with_assumptions_met
from verify.search.shader.possible import Possibilities
from verify.search.shader.sides import Masks
from verify.search.shader.sweep import Sweep, Unproved
from verify.settings import Settings
from verify.testing.samples import sample
from verify.testing.waves import Waves

_FUNCTIONS = ("p_", "ds_swizzle", "ds_permute", "ds_bpermute")
_MOST_CANDIDATES = 48
_MOST_SUSPECTS = 8
_BATCHES = (64, 256, 1024)
_LANE_OPERATIONS = 1 << 30
"""About how many a search may spend."""


@dataclass(frozen=True, slots=True)
class Witness:
    wave: Waves
    lane: int


class Disagreement:
    """A value of `before` and its counterpart, as they can be run."""

    def __init__(self, before: Computed, after: Computed, runnable: Runnable, wave: int) -> None:
        self.wave = wave
        old, new = runnable(before.terms), runnable(after.terms)
        self.before, self.after = (tuple(map(lane_bit, side)) if before.is_mask else tuple(side) for side in (old, new))
        (self.lanes,) = runnable([before.lanes])
        self.same = all_of(a.eq(b) for a, b in zip(self.before, self.after, strict=True))
        self.cones = [set(postorder(side)) for side in (self.before, self.after)]
        self._by_side: dict[int, tuple[list[Term], Possibilities]] = {}

    def _own_approximations(self, side: int) -> Counter[tuple[str, ...]]:
        own = self.cones[side] - self.cones[1 - side]
        return Counter(term.params[:2] for term in own if term.op == "approximate")

    @cached_property
    def _ends(self) -> tuple[int, ...]:
        return (0, -1, 1) if any(term.op == "approximate" for cone in self.cones for term in cone) else (0,)

    def _at_end(self, end: int, conditions: Sequence[Term]) -> tuple[list[Term], Possibilities]:
        """With every approximate function at one end of its range."""

        def step(term: Term, args: list[Term]) -> Term:
            if term.op == "approximate" and term.params[0] != "unspecified":
                return make(term.op, term.width, tuple(args), (*term.params[:2], end))
            return rebuild(term, args)

        if end not in self._by_side:
            roots = [all_of([self.lanes, ~self.same, *conditions]), *self.before, *self.after]
            roots = rewrite(roots, step) if end else roots
            self._by_side[end] = roots, Possibilities(roots, self.wave)
        return self._by_side[end]

    def is_certain(self, wave: Waves, lane: int, conditions: Sequence[Term] = ()) -> bool:
        """Whether they differ, and the conditions hold, whatever `before` chooses."""
        reached: list[list[int]] = [[] for _ in (*self.before, *self.after)]
        for end in self._ends:
            (differs, *values), possibilities = self._at_end(end, conditions)
            if possibilities.on(wave).of(differs, lane).values != frozenset({1}):
                return False
            for found, value in zip(reached, values, strict=True):
                found += possibilities.of(value, lane).values or (0, 1 << value.width)
        ours, theirs = self._own_approximations(0), self._own_approximations(1)
        if ours.keys() == theirs.keys() and not any(function == "unspecified" for function, _ in ours):
            return True
        # The errors of different functions are independent, so the gap must be far wider than all of them.
        count = len(self.before)
        return all(function != "unspecified" for function, _ in ours + theirs) and any(
            max(min(a) - max(b), min(b) - max(a)) > 4 * (max(a) - min(a) + max(b) - min(b))
            for a, b in zip(reached[:count], reached[count:], strict=True)
        )


class Search:
    def __init__(self, sweep: Sweep, failure: Unproved, runnable: Runnable, promises: Sequence[Term]) -> None:
        """`promises` are those of `before`'s flags."""
        self.sweep, self.failure, self.runnable, self.wave = sweep, failure, runnable, sweep.sides.wave
        promises = rewrite(runnable(dict.fromkeys(promises)), hardware)
        self.difference = difference = Disagreement(failure.before, failure.after, runnable, self.wave)
        self.memory = Memory(sweep.after, sweep.matcher.known, runnable, [difference.same, difference.lanes])
        inputs = {term for term in self.memory.inputs if term not in sweep.after.paths.choosing_lanes}
        inputs.discard(sweep.after.paths.exec(0))
        self.promises = [promise for promise in promises if not inputs.isdisjoint(postorder([promise]))]
        self.promises += [flush(x).eq(x) for x in self.memory.inputs if x in sweep.after.flushed_phis]
        if failure.before.nonzero is not None:
            self.promises += rewrite(runnable([failure.before.nonzero.ne(0)]), hardware)
        self.memory.include(self.promises)
        self._kept = Evaluator([all_of(self.promises)], self.wave)

    def _own_reads(self) -> list[set[str]]:
        """The shapes of the reads that only one side depends on."""
        (ours, theirs), cells = self.difference.cones, self.sweep.after.cells
        return [{cells[term].read.shape for term in own if term in cells} for own in (ours - theirs, theirs - ours)]

    def unmodelled(self) -> Term | None:
        """Something with no model that only one side may depend on."""
        ours, theirs = self.difference.cones
        suspects = self.memory.inputs if any(self._own_reads()) else sorted(ours ^ theirs, key=lambda term: term.digest)
        return next((term for term in suspects if term in self.runnable.opaque), None)

    def reads_differ_in_kind(self) -> bool:
        """A reduction of other values is taken to differ, but what else computes a function of them is not known."""
        ours, theirs = self._own_reads()
        cells, known = self.sweep.after.cells, self.sweep.matcher.known
        unmatched = {cells[x].read.shape for x in self.memory.inputs if x in cells and x not in known}
        functions = {shape for shape in ours | theirs | unmatched if shape.startswith(_FUNCTIONS)}
        is_vague = any(shape not in ours & theirs or shape.partition(" ")[0] not in REDUCTIONS for shape in functions)
        return is_vague or bool(ours - theirs and theirs - ours)

    def confirmed(self, wave: Waves, lane: int) -> Witness | None:
        consistent = self.memory.made_consistent(wave, lane)
        if consistent is None or not consistent[consistent.exec_term].any():
            return None
        if self.sweep.sides.masks is Masks.INSERTED and (~consistent[consistent.exec_term]).any():
            return None
        if not consistent.evaluate(self._kept)[0].all():
            return None
        return Witness(consistent, lane) if self.difference.is_certain(consistent, lane, self.memory.distinct) else None

    def run(self, settings: Settings) -> Witness | None:
        difference = self.difference
        behaviours = [rewrite(difference.before, step) for step in (hardware, _fusing)]
        roots = [*rewrite([difference.lanes], hardware), *difference.after, *behaviours[0], *behaviours[1]]
        evaluator = Evaluator(roots, self.wave)
        affordable = _LANE_OPERATIONS // (self.wave * sum(map(len, difference.cones)))
        for round_, count in enumerate(_BATCHES):
            waves, usable = self._sample(min(count, settings.waves, max(affordable, 16)), settings.seed + round_)
            lanes, *values = waves.evaluate(evaluator)
            for row, lane in islice(_suspects(lanes & usable[:, None], values), _MOST_CANDIDATES):
                if witness := self.confirmed(waves.pick([row]), lane):
                    return witness
        return None

    def _sample(self, count: int, seed: int) -> tuple[Waves, Array]:
        paths, difference = self.sweep.after.paths, self.difference
        waves = sample([difference.same, *self.memory.inputs], count, self.wave, seed)
        rng, exec_mask = np.random.default_rng([seed, 3]), waves[waves.exec_term]
        full = np.full_like(exec_mask, (1 << self.wave) - 1)
        # Exec mask insertion may know that all lanes start, which the text does not say.
        changes = {waves.exec_term: full} if self.sweep.sides.masks is Masks.INSERTED else {}
        for term in self.memory.inputs:
            if term in paths.choosing_lanes:
                kind, some = rng.integers(0, 8, (count, 1)), rng.integers(0, 1 << self.wave, (count, 1), full.dtype)
                changes[term] = np.where(kind < 4, full, np.where(kind < 7, ~full, some))
        return with_assumptions_met(self._with_suspects(waves.with_values(changes)), self.promises)

    def _with_suspects(self, waves: Waves) -> Waves:
        """In some waves, a cut point that comes of one input hands its suspect value on to that input."""
        arrays: dict[Term, Array] = {}
        for number, suspect in enumerate(self.sweep.matcher.suspects[-_MOST_SUSPECTS:]):
            for cut, value in zip(self.runnable(suspect), suspect.values(), strict=True):
                cone = postorder([cut], lambda term: term.op == "lane_bit")
                inputs = [term for term in cone if term in waves.arrays and term is not waves.exec_term]
                if len(inputs) == 1 and inputs[0].width == cut.width:
                    arrays.setdefault(inputs[0], waves[inputs[0]].copy())[number :: 4 * _MOST_SUSPECTS] = value
        return waves.with_values(arrays)


def _fusing(term: Term, args: list[Term]) -> Term:
    return TRUE if term.op == "choice" and term.width == 1 and term.params[2] == FUSE else hardware(term, args)


def _kind(values: Array) -> Array:
    """Zero, tiny, ordinary, infinite or NaN, as a float of its width."""
    form = FORMATS.get(8 * values.itemsize)
    if form is None:
        return values.astype(np.int64) % 2
    return np.searchsorted([1, form.min_normal, form.infinity, form.infinity + 1], values & form.sign - 1, "right")


def _suspects(compared: Array, values: Sequence[Array]) -> Iterator[tuple[int, int]]:
    """Lanes in which neither of two behaviours matches. Each kind of difference takes its turn, the plainest first."""
    count = len(values) // 3
    queues: defaultdict[object, list[tuple[int, int]]] = defaultdict(list)
    for piece, (after, plain, fused) in enumerate(zip(*(values[i * count :][:count] for i in range(3)), strict=True)):
        differs = compared & (after != plain) & (after != fused)
        rows, lanes = np.nonzero(differs)
        old, new = (x[rows, lanes].astype(np.uint64) for x in (plain, after))
        kinds = 5 * _kind(plain[rows, lanes]) + _kind(after[rows, lanes])
        # What fusing changes is likely to be changed by other choices too.
        is_far = np.maximum(old, new) - np.minimum(old, new) > 64
        kinds = 4 * kinds + 2 * (plain != fused)[rows, lanes] + ~is_far
        for kind in np.unique(kinds).tolist():
            _, firsts = np.unique(rows[kinds == kind], return_index=True)
            picked = np.flatnonzero(kinds == kind)[firsts[:_MOST_CANDIDATES]]
            rank = (kind // 4 == 24, kind % 4, kind // 4 != 12, kind, piece)
            queues[rank] = list(zip(rows[picked].tolist(), lanes[picked].tolist(), strict=True))
    ordered = [queues[rank] for rank in sorted(queues, key=str)]
    return filter(None, chain.from_iterable(zip_longest(*ordered)))
