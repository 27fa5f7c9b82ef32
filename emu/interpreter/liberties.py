"""The other behaviours that a float instruction of `before` is permitted, worked out on its actual values.

Wherever a liberty would change a primitive's result, a chooser is shown the options. It picks one, or leaves the result
loose in the bits in which they differ.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple, Protocol

import numpy as np

from emu.interpreter.loose import apply, is_surely_nan, spanning
from emu.interpreter.state import Hardware, State
from emu.interpreter.templates import Template
from emu.interpreter.words import Word, all_sources, any_loose, everywhere, in_any_lane, mix
from emu.isa.alu import SEES_ZERO_SIGNS
from emu.kernels import KERNELS
from emu.kernels.arrays import Array, bits_of
from emu.kernels.floating import is_nan
from emu.terms.term import Term
from ir.aco.liberties import NAN_BITS, Permit
from ir.isa.types import FORMATS

_SIGNED_ZERO, _NON_FINITE, _DENORMAL = Permit.SIGNED_ZERO.liberty, Permit.ZERO_PRODUCT.liberty, Permit.DENORMAL.liberty
_ROUNDS = frozenset({"fadd", "fmul", "fma", "convert", "ldexp"})
_OPERATIONS = _ROUNDS | {"flush", "approximate", "result"}
_LOOKED_THROUGH = re.compile(r"^p_(?!v_)|mov|mul|med3|_(xor|and|or)_b|fma_mix|readfirstlane|_f(neg|abs|canon)")
_PICKS_OPERAND = re.compile(r"min|max|med3")
_FAR = 1 << 14


class Operation(NamedTuple):
    op: str
    width: int
    params: tuple[Any, ...]
    args: tuple[Word, ...]
    name: str = ""
    """That of the instruction's result, which ACO mostly keeps."""

    def run(self) -> Word:
        return self.args[0] if self.op == "result" else apply(self.op, self.width, self.params, *self.args)

    @property
    def sign(self) -> Any:
        """Whether it fuses a negative product. Of a - a, either product may have been fused."""
        return np.bool_(False) if self.op != "fma" else _sign(self.args[0].bits ^ self.args[1].bits) != 0

    def digest(self) -> Array:
        """Equal for two that differ only in signs and in the order of factors or summands."""
        if self.op == "approximate":
            return reduce(mix, [arg.bits for arg in self.args], mix(self.params[0], self.params[1]))
        sizes = [mix(0, arg.bits << 1) for arg in self.args]
        return mix(mix(self.op, reduce(np.add, sizes[:2])), sizes[2] if len(sizes) > 2 else 0)


class Option(NamedTuple):
    liberty: str
    value: Word
    lanes: Array
    """Where it is permitted, and differs from what the hardware gives."""
    operation: Operation | None
    """What a program would do to get it, unless that is nothing."""


class Chooser(Protocol):
    def choose(self, operation: Operation, value: Word, options: Sequence[Option], state: State) -> Word: ...


@dataclass(frozen=True, eq=False, slots=True)
class Source:
    """A float result that a later instruction may absorb."""

    flags: frozenset[str]
    value: Array
    forms: tuple[tuple[Operation, Array], ...]
    """Each way in which it may have been computed, with the lanes for which that holds."""
    factors: tuple[Word, Word, Array] | None
    scaling: tuple[Array, Array] | None
    """Of a chain of multiplies: the exponents of its powers of two, and how near it came to the ends of the range."""


class Log:
    """The float operations that a run performed, lane by lane."""

    def __init__(self, waves: int, wave: int) -> None:
        self._places = np.arange(waves * wave, dtype=np.uint64).reshape(waves, wave) * 0x9E3779B97F4A7C15
        self._keys: dict[str | None, list[Array]] = {}
        """By name; and under None, all but the results."""
        self._sorted: dict[str | None, Array] = {}

    def add(self, operation: Operation, lanes: Array) -> None:
        keys = self._places + operation.digest()
        lanes = np.broadcast_to(lanes, keys.shape)
        self._keys.setdefault(operation.name, []).append((keys + operation.sign)[lanes])
        if operation.op != "result":
            self._keys.setdefault(None, []).append(keys[lanes])

    def has(self, operation: Operation, lanes: Array, named: bool = False) -> Array:
        """Of the given lanes, those in which it did the same, and if `named` for a result of the same name."""
        name = operation.name if named else None
        if name not in self._sorted:
            self._sorted[name] = np.sort(np.concatenate([np.zeros(1, np.uint64), *self._keys.get(name, ())]))
        keys, known = self._places + operation.digest() + (operation.sign & named), self._sorted[name]
        lanes, found = np.broadcast_to(lanes, keys.shape), np.zeros(keys.shape, np.bool_)
        found[lanes] = known.take(np.searchsorted(known, keys[lanes]), mode="clip") == keys[lanes]
        return found


@dataclass
class Watched(Hardware):
    """Exact hardware, of which some results are in doubt."""

    log: Log | None = None
    """Is told of every float operation."""
    peer: Log | None = None
    """If given: an approximate function is loose within its bound, unless the other side applied it to the same."""
    lean: int = 0
    """-1 or 1 makes approximate functions give an end of their range."""
    doubted: Collection[str] = ()
    liberties: Collection[str] = ()
    chooser: Chooser | None = None
    """Only `before` has one."""

    def __post_init__(self) -> None:
        self.tracks_undefined = self.chooser is not None
        self.offered: set[str] = set()
        """The liberties that could have changed a value."""

    def doubts(self, shape: str) -> bool:
        return shape in self.doubted

    def compute(self, template: Template, inputs: Sequence[Word], state: State, name: str) -> Sequence[Word | Array]:
        is_watched = template.has_promises or (
            template.has_floats and (self.log or self.peer or self.lean or self.liberties)
        )
        if not (is_watched or any(x.loose is not None or x.sources for x in inputs)):
            return super().compute(template, inputs, state, name)
        return _Instruction(self, template, state, name).compute(inputs)


def _magnitude(x: Array) -> Any:
    return x & FORMATS[bits_of(x)].sign - 1


def _sign(x: Array) -> Any:
    return x & FORMATS[bits_of(x)].sign


def _exponent(x: Array) -> Any:
    return (_magnitude(x) >> FORMATS[bits_of(x)].fraction_bits).astype(np.int32)


def _is_power_of_two(x: Array) -> Any:
    form = FORMATS[bits_of(x)]
    return (x & form.min_normal - 1 == 0) & (_magnitude(x) != 0) & (_magnitude(x) < form.infinity)


def _with_sign_flipped(x: Word, sign: Array, loose: Array | None = None) -> Word:
    return Word(x.bits ^ sign, x.loose, x.sources).loosened(loose)


class _Instruction:
    """One execution of one instruction."""

    def __init__(self, hardware: Watched, template: Template, state: State, name: str) -> None:
        self.hardware, self.template, self.state, self.name = hardware, template, state, name
        instruction = template.instruction
        self.flags = instruction.definitions[0].flags if instruction.definitions else frozenset()
        self.lanes = state.running if template.opcode.is_salu else state.active
        results = template.opcode.results
        self.is_nir = template.opcode.format == "SOURCE"
        self.has_liberties = hardware.chooser is not None and bool(self.is_nir or (results and results[0].bits))
        self.is_fine = self.has_liberties and state.program.dialect.fine_float_flags
        self.own: list[Source] = []
        self.values: list[Any] = []

    def may(self, permit: Permit, bits: int, *others: Source) -> bool:
        flags = self.flags.union(*(other.flags for other in others))
        is_granted = self.has_liberties and permit.liberty in self.hardware.liberties
        return is_granted and permit.granted(flags, self.template.mode, bits, self.state.program.dialect)

    def compute(self, inputs: Sequence[Word]) -> Sequence[Word]:
        template, state = self.template, self.state
        values = self.values = [None if x is None else Word(x) for x in template.constants]
        for (slot, *_), word in zip(template.inputs, inputs, strict=True):
            values[slot] = word
        for slot, term, _, arguments in template.steps:
            args, known = [values[argument] for argument in arguments], len(self.own)
            value = self._step(term, args)
            inherited = () if term.op == "fadd" else all_sources(args[: 1 if term.op == "nan_from" else None])
            values[slot] = Word(value.bits, value.loose, (*self.own[known:], *inherited))
        is_looked_through = _LOOKED_THROUGH.search(template.opcode.name)
        free = self._special_operands()
        if state.broken.any() and (loose := any_loose([x for x in inputs if x.bits.shape[1] > 1])) is not None:
            # All that depends on a broken promise is excused, and not only the bits that it could change.
            free = loose & state.broken | (False if free is None else free)
        for write in template.writes if template.steps else ():
            for index, slot in enumerate(write.words):
                is_vgpr = template.instruction.definitions[write.definition].temp.reg_class.is_vgpr
                word = values[slot] if is_vgpr or free is None else self._for_wave(values[slot], free, index)
                sources = tuple(x for x in word.sources if is_looked_through or x in self.own)
                values[slot] = (word.loosened(free) if is_vgpr else word)._replace(sources=sources)
        return values

    def _for_wave(self, word: Word, free: Array, index: int) -> Word:
        """That dword of a scalar result. One of NIR's is a lane mask, in which each lane has a bit of its own."""
        if self.is_nir:
            mask = KERNELS["ballot"](self.state.wave, free & self.lanes)
            return word.loosened((mask >> 32 * index).astype(np.uint32))
        return word.loosened(in_any_lane(free & self.lanes))

    def _step(self, term: Term, args: list[Word]) -> Word:
        if term.op == "assume":
            is_promised = self.hardware.tracks_undefined
            return args[0].loosened(~args[1].bits | args[1].open_bits) if is_promised else args[0]
        if term.op == "literal":
            return args[0]
        if term.op == "operand":
            is_free = SEES_ZERO_SIGNS.search(self.template.opcode.name) and self.may(Permit.ZERO_OPERAND, term.width)
            return self._signed_zero(args[0]) if is_free else args[0]
        if term.op not in _OPERATIONS:
            return apply(term.op, term.width, term.params, *args)
        params = (*term.params, self.template.opcode.name) if term.op == "result" else term.params
        operation = Operation(term.op, term.width, params, tuple(args), self.name)
        if self.hardware.log:
            self.hardware.log.add(operation, self.lanes)
        if term.op == "approximate":
            return self._noted(operation, self._approximate(operation), [])
        value = operation.run()
        if not self.has_liberties:
            return value
        if term.op == "result":
            return self._result(operation, value)
        if term.op == "flush":
            is_free = self.may(Permit.DENORMAL, term.width) and self._mode_flushes(term.width)
            return self._chosen(operation, value, [(_DENORMAL, args[0], True, None)] * is_free)
        forms = list(self._other_forms(operation))
        options: list[tuple[str, Word, Any, Any]] = [
            (liberty, form.run(), lanes, form) for liberty, form, lanes in forms
        ]
        if operation.params[1] and self.may(Permit.DENORMAL, term.width) and self._mode_flushes(term.width):
            for _, form, lanes in [("", operation, True), *forms]:
                options.append((_DENORMAL, form._replace(params=(form.params[0], False)).run(), lanes, None))
        value = self._chosen(operation, value, [*options, *self._zero_product(operation)])
        return self._noted(operation, value, [(form, lanes) for _, form, lanes in forms])

    def _mode_flushes(self, bits: int) -> bool:
        return self.template.mode.flushes_inputs(bits) or self.template.mode.flushes_results(bits)

    def _chosen(self, operation: Operation, value: Word, options: Sequence[tuple[str, Word, Any, Any]]) -> Word:
        offered = []
        for liberty, other, lanes, form in options:
            differs = (other.bits != value.bits) & ~(is_nan(other.bits) & is_nan(value.bits))
            if other.loose is not None:
                differs = differs | (other.loose & ~value.open_bits != 0)
            if (lanes := self.lanes & lanes & differs).any():
                offered.append(Option(liberty, other, lanes, form))
                self.hardware.offered.add(liberty)
        assert self.hardware.chooser
        return self.hardware.chooser.choose(operation, value, offered, self.state) if offered else value

    def _approximate(self, operation: Operation) -> Word:
        value, (function, opcode, _), hardware = operation.run(), operation.params, self.hardware
        if opcode.startswith("v_interp"):
            # No rewrite rests on how near an interpolation comes, so it counts as any function of its operands.
            return value

        def bound(side: int, *args: Word) -> Any:
            return KERNELS["approximate"](operation.width, function, opcode, side, *[x.bits for x in args])

        if hardware.lean and function != "unspecified":
            value = value._replace(bits=bound(hardware.lean, *operation.args))
        if hardware.peer is None:
            return value
        is_own = self.lanes & ~hardware.peer.has(operation, self.lanes)
        if self.template.opcode.is_salu or self.template.opcode.writes_sgpr:
            is_own = in_any_lane(is_own)
        if value.loose is not None:
            # The error comes on top of the range that loose operands span.
            ends = value.bits & ~value.loose, value.bits | value.loose
            spreads = _magnitude(value.loose) != 0
            value = value.loosened(everywhere(spreads, value.bits.dtype) & spanning(ends[0] - 2, ends[1] + 2))
        span = spanning(bound(-1, *operation.args), value.bits) | spanning(bound(1, *operation.args), value.bits)
        return value.loosened(everywhere(is_own, value.bits.dtype) & span)

    def _signed_zero(self, value: Word) -> Word:
        sign = value.bits.dtype.type(FORMATS[bits_of(value.bits)].sign)
        may_be_zero = _magnitude(value.bits & ~value.open_bits) == 0
        flipped = Word(value.bits ^ sign, value.loose)
        nothing = Operation("zero", bits_of(value.bits), (), (value,))
        if value.loose is not None:
            is_unsure = may_be_zero & (_magnitude(value.loose) != 0)
            value, may_be_zero = value.loosened(is_unsure * sign), may_be_zero & ~is_unsure
        return self._chosen(nothing, value, [(_SIGNED_ZERO, flipped, may_be_zero, None)])

    def _result(self, operation: Operation, value: Word) -> Word:
        bits, template, form = operation.width, self.template, FORMATS[operation.width]
        if _PICKS_OPERAND.search(template.opcode.name):
            count = template.opcode.results[0].count
            operands = [self.values[slot] for slot in template.floats[operation.params[0] % count :: count]]
            if self.may(Permit.NAN_IN_MINMAX, bits) and operands:
                unordered = reduce(np.bitwise_or, [is_nan(x.bits) for x in operands])
                if template.instruction.clamp or template.instruction.omod:
                    value = value.loosened(unordered)
                options = [(_NON_FINITE, x, unordered, operation._replace(args=(x,))) for x in operands]
                value = self._chosen(operation, value, options)
            if self.may(Permit.DENORMAL, bits) and self._mode_flushes(bits):
                value = self._chosen(operation, value, [(_DENORMAL, apply("flush", bits, (), value), True, None)])
        if self.may(Permit.SIGNED_ZERO, bits):
            value = self._signed_zero(value)
        value = value.loosened(self._is_unpreserved(value))
        if NAN_BITS in self.hardware.liberties and (nans := is_surely_nan(value) & self.lanes).any():
            self.hardware.offered.add(NAN_BITS)
            value = value.loosened(nans * ~value.bits.dtype.type(form.infinity))
        return value

    def _is_unpreserved(self, value: Word) -> Array | None:
        """The lanes in which it may be a NaN or an infinity, where that leaves the result undefined."""
        bits = bits_of(value.bits)
        greatest, infinity = _magnitude(value.bits | value.open_bits), FORMATS[bits].infinity
        found = None
        if self.may(Permit.ANY_FOR_NAN, bits):
            found = greatest > infinity
        if self.may(Permit.ANY_FOR_INFINITY, bits):
            may_be = (greatest >= infinity) & (_magnitude(value.bits & ~value.open_bits) <= infinity)
            found = may_be & ~is_surely_nan(value) | (False if found is None else found)
        if found is not None and (found := found & self.lanes).any():
            self.hardware.offered.add(_NON_FINITE)
        return found

    def _special_operands(self) -> Array | None:
        found = [self._is_unpreserved(self.values[slot]) for slot in self.template.floats] if self.is_fine else []
        lanes = [x for x in found if x is not None]
        return reduce(np.bitwise_or, lanes) if lanes else None

    def _is_from(self, source: Source, value: Word) -> Any:
        """The lanes in which an operand is that result, give or take its sign and a flush that may be skipped."""
        if source.value.dtype != value.bits.dtype:
            return np.zeros((1, 1), np.bool_)
        size, found = _magnitude(source.value), _magnitude(value.bits)
        if self.may(Permit.DENORMAL, bits_of(size)) or self.may(Permit.CONTRACT, bits_of(size), source):
            return (found == size) | (found == 0) & (_exponent(size) == 0)
        return found == size

    def _other_forms(self, operation: Operation) -> Iterator[tuple[str, Operation, Array]]:
        """Contractions."""
        op, bits, params, args, _ = operation
        contract, one = Permit.CONTRACT.liberty, FORMATS[bits].one
        if op == "fadd":
            yield from self._fused(operation, args[0], args[1], True)
            yield from self._fused(operation, args[1], args[0], True)
        elif op == "fma" and len(args) == 3:
            for unit, other in (args[:2], args[1::-1]):
                if (is_unit := _magnitude(unit.bits) == one).any():
                    summand = _with_sign_flipped(other, _sign(unit.bits))
                    yield from self._fused(operation, summand, args[2], is_unit)
                    yield from self._fused(operation, args[2], summand, is_unit)
            if self.may(Permit.CONTRACT, bits):
                flushes = params[1] or (params[0] == "odd" and self.template.mode.flushes_results(bits))
                first = self.template.mode.rounding(bits) if params[0] == "odd" else params[0]
                for flush in {flushes, flushes and not self.may(Permit.DENORMAL, bits)}:
                    product = apply("fmul", bits, (first, flush), *args[:2])
                    yield contract, operation._replace(op="fadd", args=(product, args[2])), self.lanes
        elif op == "convert" and bits == 16:
            for source in args[0].sources:
                if self.may(Permit.CONTRACT, bits, source) and (lanes := self._is_from(source, args[0])).any():
                    for form, holds in source.forms:
                        exact = form._replace(params=("odd", False)).run()
                        unrounded = _with_sign_flipped(exact, _sign(source.value ^ args[0].bits))
                        yield contract, operation._replace(args=(unrounded,)), lanes & holds

    def _fused(
        self, operation: Operation, product: Word, addend: Word, where: Any
    ) -> Iterator[tuple[str, Operation, Array]]:
        bits = operation.width
        for source in product.sources:
            if source.factors and (lanes := where & source.factors[2] & self._is_from(source, product)).any():
                x, y, _ = source.factors
                sign = None if product.loose is None else _sign(product.loose)
                x = _with_sign_flipped(x, _sign(x.bits ^ y.bits ^ product.bits) * ~is_nan(product.bits), sign)
                fused = operation._replace(op="fma", args=(x, y, addend))
                if self.may(Permit.CONTRACT, bits, source):
                    yield Permit.CONTRACT.liberty, fused, lanes
                elif self.may(Permit.FUSE_POWER_OF_TWO, bits, source):
                    large = [_is_power_of_two(f.bits) & (_magnitude(f.bits) >= FORMATS[bits].one) for f in (x, y)]
                    is_zero = [_magnitude(f.bits) == 0 for f in (product, x, y)]
                    was_flushed = is_zero[0] & ~is_zero[1] & ~is_zero[2] & (not self.may(Permit.DENORMAL, bits))
                    yield Permit.FUSE_POWER_OF_TWO.liberty, fused, lanes & (large[0] | large[1]) & ~was_flushed

    def _zero_product(self, operation: Operation) -> Iterator[tuple[str, Word, Array, None]]:
        op, bits, params, args, _ = operation
        if op in ("fmul", "fma") and self.may(Permit.ZERO_PRODUCT, bits):
            a, b = args[:2]
            lanes = (_magnitude(a.bits & ~a.open_bits) == 0) | (_magnitude(b.bits & ~b.open_bits) == 0)
            if lanes.any():
                zero = apply("xor", bits, (), a, b).map(_sign)
                yield _NON_FINITE, zero if op == "fmul" else apply("fadd", bits, params, zero, args[2]), lanes, None

    def _noted(self, operation: Operation, value: Word, forms: list[tuple[Operation, Array]]) -> Word:
        """Remember a result for those that may absorb it."""
        op, bits, params, args, _ = operation
        is_reciprocal = op == "approximate" and params[0] == "rcp"
        if not self.has_liberties or not (op in ("fadd", "fmul", "fma") or is_reciprocal):
            return value
        factors, scaling = None, None
        if (
            op in ("fmul", "fma")
            and (is_product := self.lanes if op == "fmul" else _magnitude(args[2].bits) == 0).any()
        ):
            factors = (args[0], args[1], is_product)
        if (op == "fmul" or is_reciprocal) and self.may(Permit.REASSOCIATE, bits):
            shift, margin, is_chain = self._scaling(args, value)
            scaling = shift, margin
            if (is_near := self.lanes & is_chain & (shift > 0) & (margin <= shift)).any():
                self.hardware.offered.add(Permit.REASSOCIATE.liberty)
                value = value.loosened(is_near)
        own = () if is_reciprocal else ((operation, self.lanes), *forms)
        self.own.append(Source(self.flags, value.bits, own, factors, scaling))
        return value

    def _scaling(self, args: Sequence[Word], value: Word) -> tuple[Array, Array, Array]:
        """Moving a power of two through a chain of multiplies changes nothing, unless a value is near a limit."""
        form = FORMATS[bits_of(value.bits)]
        exponent, is_exact = _exponent(value.bits), np.zeros((1, 1), np.bool_)
        shift = reach = np.zeros((1, 1), np.int32)
        margin, is_chain = np.full((1, 1), _FAR, np.int32), is_exact
        for arg in args:
            is_exact = is_exact | (_magnitude(arg.bits) == 0) | (_magnitude(arg.bits) >= form.infinity)
            shift = shift + _is_power_of_two(arg.bits) * np.abs(_exponent(arg.bits) - form.bias)
            for source in arg.sources:
                if source.scaling:
                    lanes = self._is_from(source, arg)
                    reach, is_chain = np.maximum(reach, source.scaling[0] * lanes), is_chain | lanes
                    margin = np.where(lanes, np.minimum(margin, source.scaling[1]), margin)
        own = np.where(is_exact, _FAR, np.minimum(exponent - 1, 2 * form.bias - exponent))
        return shift + reach, np.minimum(margin, own), is_chain


class Undecided:
    """Makes no choice: the result is loose wherever an option differs."""

    def choose(self, operation: Operation, value: Word, options: Sequence[Option], state: State) -> Word:
        for option in options:
            differs = option.value.bits ^ value.bits | option.value.open_bits
            differs = differs | everywhere(is_nan(option.value.bits) != is_nan(value.bits), differs.dtype)
            value = value.loosened(everywhere(option.lanes, differs.dtype) & differs)
        return value
