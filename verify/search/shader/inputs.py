"""Real inputs for a long program: ones that meet its assumptions, and a memory that agrees with itself."""

from collections.abc import Iterable, Sequence, Set
from functools import cached_property

import numpy as np

from emu.kernels.arrays import Array
from emu.terms.bits import all_of
from emu.terms.evaluate import Evaluator
from emu.terms.term import Term, postorder, rebuild, rewrite, variable
from verify.search.comparison import hardware
from verify.search.shader.paths import LEFT, Paths
from verify.search.shader.record import Cell, Record
from verify.testing.waves import Waves

OPAQUE_PREFIX = "unmodelled:"
_MOST_ROUNDS = 16
_OWN_TO_A_LANE = ("lds_param_load", "v_interp_", "p_interp", "scratch_")
"""Reads that give lanes different values from the same operands."""


class Runnable:
    """Turns terms into ones that the emulator can run, for a run in which all lanes leave a loop together."""

    def __init__(self, paths: Paths, follows_branches: bool = False) -> None:
        self._definitions = paths.definitions | (paths.ties if follows_branches else {})
        self._done = {term: term.like(value) for term, value in paths.usual.items()}
        self.opaque: dict[Term, Term] = {}
        """What each variable for something unmodelled stands for."""

    def __call__(self, roots: Iterable[Term]) -> list[Term]:
        done, definitions = self._done, self._definitions
        roots = list(roots)
        pending = roots.copy()
        while pending:
            cone = [
                term for term in postorder(pending[-1:], lambda t: t in done or t.op == "opaque") if term not in done
            ]
            waiting = [definitions[term] for term in cone if term in definitions and definitions[term] not in done]
            pending += waiting
            if not waiting:
                pending.pop()
                for term in cone:
                    done[term] = self._converted(term)
        return [done[root] for root in roots]

    def _converted(self, term: Term) -> Term:
        if term.op == "opaque":
            free = variable(f"{OPAQUE_PREFIX}{term.digest % (1 << 64):x}", term.width, term.varying)
            self.opaque[free] = term
            return free
        if term in self._definitions or term.op in (LEFT, "result", "assume"):
            return self._done[self._definitions[term] if term in self._definitions else term.args[0]]
        return rebuild(term, [self._done[arg] for arg in term.args])


def with_assumptions_met(waves: Waves, promises: Sequence[Term]) -> tuple[Waves, Array]:
    """Makes the inputs of a broken promise smaller, as most are about size. Also returns which waves meet them all."""
    promises = list(dict.fromkeys(promises))
    for limit in (0xFFFF, 0xFF, 0xF, 0) if promises else ():
        changes: dict[Term, Array] = {}
        for promise, holds in zip(promises, waves.evaluate(promises), strict=True):
            cone = () if holds.all() else postorder([promise], lambda term: term.op == "lane_bit")
            for term in (
                t for t in cone if t.op == "input" and t.width > 8 and not t.params[0].startswith(("exec", "lanes."))
            ):
                values = changes.get(term, waves[term])
                broken = ~holds if term.varying else ~holds.all(axis=1, keepdims=True)
                changes[term] = np.where(broken, values & values.dtype.type(limit), values)
        if not changes:
            break
        waves = waves.with_values(changes)
    return waves, np.asarray(waves.evaluate([all_of(promises)])[0].all(axis=1))


class Memory:
    """The reads that some terms depend on. Their variables are free in proofs, but in a run equal reads are equal."""

    def __init__(self, after: Record, in_after: Set[Term], runnable: Runnable, roots: list[Term]) -> None:
        self._all, self._in_after, self._runnable, self._wave = after.cells, in_after, runnable, after.paths.wave
        self._seen: set[Term] = set()
        self.inputs: list[Term] = []
        self._operands: dict[Term, list[Term]] = {}
        """By a cell's variable: its read's operands, and last its address."""
        self.include(roots)

    def include(self, roots: list[Term]) -> None:
        while roots:
            cone = [term for term in postorder(roots, self._seen.__contains__) if term not in self._seen]
            self._seen.update(cone)
            self.inputs += (term for term in cone if term.op == "input")
            reads = {term: self._all[term].read for term in cone if term in self._all}
            found = {term: self._runnable(read.place.terms) for term, read in reads.items()}
            self._operands |= found
            roots = [term for terms in found.values() for term in terms]

    def _peers(self, term: Term) -> list[Term]:
        """The reads of `after` that a read of `before` may have become."""
        read = self._all[term].read
        others = ((other, self._all[other].read) for other in self._operands if other in self._in_after)
        return [
            other
            for other, counterpart in others
            if counterpart.shape == read.shape and read.position.may_become(counterpart.position)
        ]

    @cached_property
    def distinct(self) -> list[Term]:
        """That no choice takes a read which only `before` has to an address that `after` reads."""
        return [
            ~all_of(a.eq(b) for a, b in zip(operands, self._operands[peer], strict=True) if a.width == b.width)
            for term, operands in self._operands.items()
            if term not in self._in_after and any(x.op == "choice" for x in postorder(operands))
            for peer in self._peers(term)
        ]

    @cached_property
    def _plan(self) -> tuple[Evaluator, list[tuple[Cell, object, slice]]]:
        roots: list[Term] = []
        cells: list[tuple[Cell, object, slice]] = []
        for term, operands in self._operands.items():
            peers = [] if term in self._in_after else self._peers(term)
            read = self._all[peers[0] if peers else term].read
            cells.append((self._all[term], (read.shape, read.position), slice(len(roots), len(roots) + len(operands))))
            roots += operands
        return Evaluator(rewrite(roots, hardware), self._wave), cells

    def made_consistent(self, wave: Waves, lane: int) -> Waves | None:
        """One wave, changed so that equal addresses give equal bytes. The lane's own values are kept first."""
        evaluator, cells = self._plan
        lanes = [lane, *(other for other in range(wave.lanes) if other != lane)]
        for _ in range(_MOST_ROUNDS):
            values = [array[0].tolist() for array in wave.evaluate(evaluator)]
            rows = {cell.variable: wave[cell.variable][0].tolist() for cell, _, _ in cells}
            held: dict[object, int] = {}
            for at in lanes:
                for cell, space, own in cells:
                    if cell.variable.varying or at == lane:
                        owner = at if cell.read.shape.startswith(_OWN_TO_A_LANE) else None
                        _agree(held, cell, (space, owner, *(row[at] for row in values[own])), rows[cell.variable], at)
            arrays = {term: np.array([row], wave[term].dtype) for term, row in rows.items()}
            if all(np.array_equal(array, wave[term]) for term, array in arrays.items()):
                return wave
            wave = wave.with_values(arrays)
        return None


def _agree(held: dict[object, int], cell: Cell, place: tuple[object, ...], row: list[int], lane: int) -> None:
    *space, address = place
    assert isinstance(address, int)
    index, kept, limit = lane * cell.variable.varying, 0, 1 << cell.read.address.width
    for i in range(cell.variable.width // 8):
        byte = (address + cell.start + i) % limit if cell.read.is_bytewise else (address, cell.start + i)
        kept |= held.setdefault((*space, byte), row[index] >> 8 * i & 0xFF) << 8 * i
    row[index] = kept
