"""Seeded environments for both sides of a pair.

A wild wave draws from special values and random bits. A tame one has small integers, thread numbers and floats with few
bits set: its loops end, and most of its arithmetic is exact, so that a fault shows through any liberty.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np

from emu.interpreter.environment import UNDEFINED, Cell, Given, Reader, garbage
from emu.interpreter.words import ALL, in_any_lane, mix
from emu.kernels.arrays import UNSIGNED, Array
from emu.terms.term import variable
from ir.aco.program import Program, Temp
from ir.isa.types import FORMATS
from verify.testing.samples import draw, exec_masks, pools_of, special_floats, special_integers
from verify.testing.usage import Kind, Usage

_POOL = 256
_STYLES = 8
_GENERATIONS = 6


@dataclass(frozen=True, slots=True)
class Hint:
    """Inputs that are worth trying. They are tried with 0 for all that they leave out, and then with seeded values."""

    values: Mapping[str, int | Sequence[int]] = field(default_factory=dict)
    """The bits of whole inputs, for all lanes or for each from lane 0. The names are those of a counterexample: `a`
    for `%a` of `before`, `v3` for a register that is read before it is written, `undef:t` for the garbage in `%t`."""
    exec: int | None = None
    cells: Mapping[Cell, int] = field(default_factory=dict)
    """Dwords of memory."""
    dwords: Mapping[Reader, int] = field(default_factory=dict)
    """What every lane finds in a dword of an input, or of a temporary that `before` loads, at whatever address.
    Seeded waves draw these values too."""

    def environment(self, wave: int, rest: "Sample | None" = None) -> Given:
        values = {}
        for name, given in self.values.items():
            lanes = [given] if isinstance(given, int) else [*given, *[0] * wave][:wave]
            for index in range(16):
                values[name, index] = np.array([[x >> 32 * index & ALL for x in lanes]], np.uint32)
        mask = (-1 if self.exec is None else self.exec) % (1 << wave)
        masks = np.full((len(rest.exec) if rest else 1, 1), mask, UNSIGNED[wave])
        cells = {cell: np.array(value & ALL) for cell, value in self.cells.items()}
        return Given(rest.exec if rest and self.exec is None else masks, values, cells, rest=rest)


def _floats(bits: int, rng: np.random.Generator) -> list[Array]:
    """One pool for each style."""
    few = [0.5, 1.0, 1.0, 1.5, 2.0, 3.0]
    signed = [*few, 0.25, 0.75, *(-x for x in few)]
    exact = [few, signed, signed, [0.125, 0.25, 0.375, 0.5, 0.75, 1.0], [*signed, 0.0, -0.0, 4.0, 5.0, -7.0]]
    pools = [[FORMATS[bits].encode(x) for x in numbers] for numbers in exact]
    pools += [[FORMATS[bits].encode(x) for x in rng.uniform(low, high, _POOL)] for low, high in ((-2, 2), (0, 1))]
    pools += [[*pools[1] * 12, *special_floats(bits)]]
    return [rng.choice(np.array(pool, np.uint64), _POOL) for pool in pools]


@cache
def _tame_pools() -> Array:
    """Indexed by kind, style and a hash."""
    rng = np.random.default_rng(0)

    def noise() -> Array:
        return rng.integers(0, 1 << 32, (_STYLES, _POOL), np.uint64)

    ranges = ((0, 2), (0, 4), (1, 5), (0, 9), (1, 20), (0, 70), (0, 300))
    integers = [rng.integers(low, high, _POOL, np.uint64) for low, high in ranges]
    integers.append(
        rng.choice(np.array([*special_integers(32), *range(9), *[4, 8, 32, 64, 256] * 4], np.uint64), _POOL)
    )
    doubles = np.stack(_floats(64, rng))
    halves = np.stack(_floats(16, rng)) | np.stack(_floats(16, rng)) << 16
    masks = np.stack([noise()[0], noise()[0] & noise()[0], noise()[0] | noise()[0], (noise()[0] & 1) * ALL] * 2)
    masks[4:6] = (1 << noise()[:2] % 32) * (noise()[:2] % 4 > 0)
    kinds = [np.stack(integers), np.stack(_floats(32, rng)), halves, doubles >> 32, doubles, noise() << 8, masks]
    return np.stack(kinds).astype(np.uint32)


class Batch:
    """Some waves. Each value is made when it is first asked for, to suit the reader, and then stays."""

    def __init__(self, program: Program, inputs: Mapping[str, Temp], usage: Usage, count: int, seed: int) -> None:
        rng, self.wave, self.usage = np.random.default_rng([seed, count]), program.wave, usage
        self.inputs, self.count, self.seed = inputs, count, seed
        self.exec = exec_masks(rng, count, program.wave)
        self.is_full = program.launch == "full"
        if self.is_full:
            self.exec = self.exec | ~self.exec
        self.seeds = np.zeros((count, _GENERATIONS), np.uint64)
        self.seeds[:, 0] = rng.integers(1, 1 << 63, count)
        is_small = not (program.stage or program.has_control_flow)
        self.traits = {
            "wild": rng.random(count) < (0.7 if is_small else 0.15),
            "untyped": np.zeros(count, np.bool_),
            "shared": rng.random(count) < 0.3,
            "uniform": rng.random(count) < 0.12,
            "integers": rng.integers(0, _STYLES, count),
            "floats": rng.integers(0, _STYLES, count),
            "unknown": rng.choice([Kind.INTEGER, Kind.F32, Kind.F32, Kind.F16, Kind.MASK], count),
            "constants": rng.choice([0, 0, 16, 64, 128], count),
        }
        self._values: dict[tuple[str, int, bool], Array] = {}
        self._has_parents = False
        self._memory: dict[int, int] = {}
        self.given: Mapping[Reader, int] = {}
        self.is_blank = False
        """Whether all that is not given is 0."""

    def help_loops_end(self) -> None:
        """A loop ends when its last lane has left, so waves get two lanes, or lanes that are all alike."""
        rows = np.arange(self.count)
        self.traits["uniform"] |= rows % 4 < (3 if self.is_full else 1)
        self.traits["untyped"] = rows % 3 == 0
        if not self.is_full:
            self.exec[rows % 4 > 1] = 3

    def inherit(self, parents: Sequence[tuple["Batch", int]]) -> None:
        """Make half of the waves variants of those: each keeps most of its parent's values."""
        self._has_parents = bool(parents)
        for row in range(0, self.count * bool(parents), 2):
            batch, old = parents[row // 2 % len(parents)]
            fresh, self.seeds[row] = self.seeds[row, 0], batch.seeds[old]
            self.seeds[row, min(int(np.count_nonzero(batch.seeds[old])), _GENERATIONS - 1)] = fresh
            self.exec[row] = batch.exec[old]
            for name, trait in self.traits.items():
                trait[row] = batch.traits[name][old]

    def _hash(self, rows: Array, place: Array) -> Array:
        digest = mix(self.seeds[rows, 0], place)
        for seeds in self.seeds.T[1:] if self._has_parents else ():
            if seeds.any():
                other = mix(seeds[rows], place)
                digest = np.where((other >> 61 == 0) & (seeds[rows] != 0), mix(other, 0), digest)
        return digest

    @cached_property
    def _wild_pools(self) -> Array:
        return pools_of(32, self.usage.float_widths, 0)

    @cached_property
    def _constants(self) -> Array:
        listed = self.usage.compared * 2 + self.usage.constants or [0]
        return np.array([x + step & ALL for x in listed for step in (-1, 0, 0, 1)], np.uint32)

    def _made(self, rows: Array, place: Array, kind: Kind) -> Array:
        """A value for each wave in `rows`, as a function of the place."""
        digest, traits = self._hash(rows, place), self.traits
        if kind is Kind.POINTER:
            return (digest >> 32).astype(np.uint32) << 8
        is_untyped = traits["untyped"][rows] & (kind is Kind.INTEGER) | (kind is Kind.UNKNOWN)
        kinds = np.where(is_untyped, traits["unknown"][rows], kind)
        styles = np.where(kinds == Kind.INTEGER, traits["integers"][rows], traits["floats"][rows])
        if kind is Kind.INTEGER:
            styles = np.where(digest >> 8 & 3 == 0, digest >> 10 & _STYLES - 2, styles).astype(np.intp)
        values = _tame_pools()[kinds, styles, digest % _POOL]
        takes_constant = (digest >> 16 & 255 < traits["constants"][rows]) & (kinds == Kind.INTEGER)
        values = np.where(takes_constant, self._constants[(digest >> 24) % len(self._constants)], values)
        pools = self._wild_pools
        pool = np.where(self.seeds[rows, 0] & 1, self.seeds[rows, 0] >> 1, digest >> 44) % len(pools)
        return np.where(traits["wild"][rows], pools[pool, (digest >> 28) % pools.shape[1]], values)

    @cached_property
    def _drawn(self) -> dict[tuple[str, int], Array]:
        """The wild values of the declared inputs, which are drawn together so that they can be related."""
        terms = {}
        for name, temp in self.inputs.items():
            size = temp.reg_class.size
            for index in range(1 if size in (2, 8) else -(-size // 4)):
                terms[name, index] = variable(
                    f"{name}.{index}", 8 * size if size in (2, 8) else 32, temp.reg_class.is_vgpr
                )
        usage = self.usage
        waves = draw(
            terms.values(), usage.float_widths, usage.constants, usage.float_constants, self.count, self.wave, self.seed
        )
        found = {place: waves[term].astype(np.uint32) for place, term in terms.items()}
        return found | {
            (name, 1): (waves[t] >> 32).astype(np.uint32) for (name, _), t in terms.items() if t.width == 64
        }

    def read(self, name: str, index: int, varying: bool) -> Array:
        if self.is_blank or (name, index) in self.given:
            return np.full((self.count, 1), self.given.get((name, index), 0), np.uint32)
        if (name, index, varying) not in self._values:
            rows, lane = np.arange(self.count)[:, None], np.arange(self.wave if varying else 1, dtype=np.uint32)[None]
            kind = Kind.POINTER if name == UNDEFINED else self.usage.kinds.get((name, index), Kind.UNKNOWN)
            place = mix(name, index)
            values = self._made(rows, mix(place, lane * ~self.traits["uniform"][rows]), kind)
            if name == UNDEFINED:
                values = values | values >> 24 | 1
            elif varying and kind in (Kind.INTEGER, Kind.UNKNOWN):
                own = self._hash(rows, place)
                numbered = (lane + self.wave * (own >> 8 & 7 == 0)) << np.array([0, 0, 2, 4], np.uint32)[own >> 2 & 3]
                is_plain = (self.traits["wild"] | self.traits["uniform"])[rows]
                values = np.where((own & 3 < 2 - (kind is Kind.UNKNOWN)) & ~is_plain, numbered, values)
            if name in self.inputs and self.traits["wild"].any():
                is_drawn = (self.traits["wild"] & ~self.traits["uniform"])[rows]
                values = np.where(is_drawn, self._drawn.get((name, index), values), values)
            self._values[name, index, varying] = values.astype(np.uint32)
        return self._values[name, index, varying]

    def load(self, rows: Array, places: Array, reader: Reader) -> Array:
        keys = mix(rows, places).tolist()
        if not all(map(self._memory.__contains__, keys)):
            if self.is_blank or reader in self.given:
                fresh = [self.given.get(reader, 0)] * len(keys)
            else:
                fresh = self._made(rows, places, self.usage.kinds.get(reader, Kind.UNKNOWN)).tolist()
            return np.fromiter(map(self._memory.setdefault, keys, fresh), np.uint32, len(keys))
        return np.fromiter(map(self._memory.__getitem__, keys), np.uint32, len(keys))


@dataclass(frozen=True)
class Sample:
    """Some waves of a batch, each any number of times."""

    batch: Batch
    rows: Array

    @cached_property
    def exec(self) -> Array:
        return self.batch.exec[self.rows]

    @cached_property
    def shared(self) -> Array:
        return self.batch.traits["shared"][self.rows, None]

    @cached_property
    def _garbage(self) -> Array:
        return self.read(UNDEFINED, 0, True)

    def read(self, name: str, index: int, varying: bool) -> Array:
        return self.batch.read(name, index, varying)[self.rows]

    def undefined(self, name: str, index: int, varying: bool) -> Array:
        return garbage(self._garbage, name, index, varying)

    def load(self, space: str, addresses: Array, phases: Array, lanes: Array, reader: Reader) -> Array:
        places = mix(mix(space, phases), addresses)
        # Where all lanes have one address, a wave loads once.
        lanes = in_any_lane(lanes) if places.shape[1] == 1 else lanes
        result = np.zeros((len(self.rows), places.shape[1]), np.uint32)
        where = np.nonzero(lanes | result.astype(np.bool_))
        result[where] = self.batch.load(self.rows[where[0]], (places + result)[where], reader)
        return result


Waves = Sample | Given


def pick(waves: Waves, rows: Array) -> Waves:
    """The environment of those waves, in that order."""
    if isinstance(waves, Sample):
        return Sample(waves.batch, waves.rows[rows])
    values = {place: x[rows] if len(x) > 1 else x for place, x in waves.values.items()}
    cells = {cell: x[rows] if x.size > 1 else x for cell, x in waves.cells.items()}
    rest = pick(waves.rest, rows) if isinstance(waves.rest, Sample | Given) else None
    return replace(waves, exec=waves.exec[rows], values=values, cells=cells, rest=rest)
