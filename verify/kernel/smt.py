"""The primitives in SMT-LIB. `emu.kernels` holds their other form.

Every term is a bit vector, conditions too. Uninterpreted functions become variables with pairwise congruence
constraints, so that a query is plain bit vectors and floats, which solvers bit-blast well.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from emu.kernels.floating import SCALE_LIMITS
from emu.terms.term import Term, postorder
from ir.isa.types import FORMATS
from verify.kernel.definitions import DEFINITIONS

_TEMPLATES = {
    "add": "(bvadd {} {})",
    "sub": "(bvsub {} {})",
    "mul": "(bvmul {} {})",
    "udiv": "(bvudiv {} {})",
    "urem": "(bvurem {} {})",
    "and": "(bvand {} {})",
    "or": "(bvor {} {})",
    "xor": "(bvxor {} {})",
    "not": "(bvnot {})",
    "shl": "(bvshl {} {})",
    "lshr": "(bvlshr {} {})",
    "ashr": "(bvashr {} {})",
    "eq": "(ite (= {} {}) #b1 #b0)",
    "ult": "(ite (bvult {} {}) #b1 #b0)",
    "slt": "(ite (bvslt {} {}) #b1 #b0)",
    "select": "(ite (= {} #b1) {} {})",
    "concat": "(concat {} {})",
}
_MODES = {"ne": "RNE", "pi": "RTP", "ni": "RTN", "tz": "RTZ"}
_ARITHMETIC = {"fadd": "fp.add", "fmul": "fp.mul", "fma": "fp.fma"}
_FLOAT_PRIMITIVES = (*_ARITHMETIC, "ldexp", "convert", "round_integral", "from_integer")
PRIMITIVES = frozenset({*_TEMPLATES, *DEFINITIONS, *_FLOAT_PRIMITIVES, "extract", "zext", "sext", "approximate"})


@dataclass(frozen=True, slots=True)
class _Sort:
    exponent: int
    precision: int

    @staticmethod
    def of(bits: int) -> "_Sort":
        return _Sort(FORMATS[bits].exponent_bits, FORMATS[bits].fraction_bits + 1)

    def wider(self, exponent: int, precision: int = 0) -> "_Sort":
        return _Sort(self.exponent + exponent, self.precision + precision)

    def cast(self, *arguments: str) -> str:
        return f"((_ to_fp {self.exponent} {self.precision}) {' '.join(arguments)})"


_Operation = Callable[[str, _Sort], str]
"""An operation's text, given a rounding mode and the sort in which to do it."""


_Doubling = Callable[..., str]
"""The same with a third argument, `doubled`, that asks for twice the exact result."""
_NEXT_STANDARD = {16: _Sort(8, 24), 32: _Sort(11, 53), 64: _Sort(15, 113)}


def _doubled(value: str) -> str:
    return f"(fp.add RNE {value} {value})"


def _number(value: int, width: int) -> str:
    return f"(_ bv{value % (1 << width)} {width})"


def has_floats(*terms: Term) -> bool:
    return any(part.op in _FLOAT_PRIMITIVES for part in postorder(terms))


class Query:
    """Is there an assignment under which a 1-bit term without lanes is true? `observed` terms are read from it."""

    def __init__(self, condition: Term, observed: tuple[Term, ...] = (), standard_sorts: bool = False) -> None:
        """`standard_sorts` keeps to IEEE's formats, as Bitwuzla needs, at the price of repeating some operations."""
        self._standard_sorts = standard_sorts
        self._lines: list[str] = []
        self._names: dict[Term, str] = {}
        self._applications: defaultdict[tuple[object, ...], list[Term]] = defaultdict(list)
        self.has_floats = has_floats(condition, *observed)
        for part in postorder([condition], lambda term: term.op != "and"):
            # Separate equations let a solver substitute before it bit-blasts.
            if part.op != "and":
                sides = [self._name(arg) for arg in part.args] if part.op == "eq" else [self._name(part), "#b1"]
                self._lines.append(f"(assert (= {' '.join(sides)}))")
        cells = [t for t in self._names if t.op == "apply" and t.params[0].startswith("cell ")]
        wanted = [*(t for t in self._names if t.op == "input"), *cells, *(t.args[0] for t in cells), *observed]
        self.observed = {term: self._variable(term) for term in wanted}
        self.text = "\n".join(self._lines)

    def _declare(self, width: int) -> str:
        name = f"v{len(self._lines)}"
        self._lines.append(f"(declare-const {name} (_ BitVec {width}))")
        return name

    def _define(self, text: str, sort: str) -> str:
        name = f"t{len(self._lines)}"
        self._lines.append(f"(define-fun {name} () {sort} {text})")
        return name

    def _float(self, text: str, sort: _Sort) -> str:
        return self._define(text, f"(_ FloatingPoint {sort.exponent} {sort.precision})")

    def _variable(self, term: Term) -> str:
        name = self._name(term)
        if not name.startswith("v"):
            name, value = self._declare(term.width), name
            self._lines.append(f"(assert (= {name} {value}))")
        return name

    def _name(self, term: Term) -> str:
        if term not in self._names:
            self._names[term] = self._translate(term)
        return self._names[term]

    def _translate(self, term: Term) -> str:
        op, width = term.op, term.width
        if term.varying:
            raise ValueError(f"{term} still has lanes")
        if op == "const":
            return _number(term.params[0], width)
        if op == "input":
            return self._declare(width)
        if op in DEFINITIONS:
            return self._name(DEFINITIONS[op](width, *term.params, *term.args))
        args = [self._name(arg) for arg in term.args]
        if op in ("apply", "approximate"):
            return self._application(term, args)
        if op in _FLOAT_PRIMITIVES:
            text = self._float_primitive(term, args)
        elif op == "extract":
            text = f"((_ extract {term.params[0] + width - 1} {term.params[0]}) {args[0]})"
        elif op in ("zext", "sext"):
            text = f"((_ {'zero' if op == 'zext' else 'sign'}_extend {width - term.args[0].width}) {args[0]})"
        else:
            text = _TEMPLATES[op].format(*args)
        return self._define(text, f"(_ BitVec {width})")

    def _application(self, term: Term, args: list[str]) -> str:
        name = self._declare(term.width)
        earlier = self._applications[term.op, term.params, term.width, *(arg.width for arg in term.args)]
        for other in earlier:
            pairs = list(zip(term.args, other.args, strict=True))
            if not any(a is not b and a.op == b.op == "const" for a, b in pairs):
                same = " ".join(f"(= {arg} {self._names[b]})" for arg, (_, b) in zip(args, pairs, strict=True))
                self._lines.append(f"(assert (=> (and true {same}) (= {name} {self._names[other]})))")
        earlier.append(term)
        return name

    def _bits(self, text: str, sort: _Sort) -> str:
        """SMT floats have one NaN, and no way to their bits but a variable that reads back as them."""
        width = sort.exponent + sort.precision
        value, name = self._float(text, sort), self._declare(width)
        generated = _number(-1 << sort.precision - 2, width)
        self._lines.append(f"(assert (= {sort.cast(name)} {value}))")
        self._lines.append(f"(assert (=> (fp.isNaN {value}) (= {name} {generated})))")
        return name

    def _round(self, operation: _Operation, mode: str, sort: _Sort) -> str:
        if mode != "odd":
            return self._bits(operation(_MODES[mode], sort), sort)
        # An inexact result has two neighbours, of which one is odd. An exact zero takes its sign from `up`.
        down, up = (self._round(operation, direction, sort) for direction in ("ni", "pi"))
        text = f"(ite (= ((_ extract 0 0) {down}) #b1) {down} {up})"
        return self._define(text, f"(_ BitVec {sort.exponent + sort.precision})")

    def _narrow(self, value: str, mode: str, flush: bool, bits: int) -> str:
        def operation(rounding: str, sort: _Sort, doubled: bool) -> str:
            return sort.cast(rounding, _doubled(value) if doubled else value)

        return self._finish(operation, mode, flush, bits)

    def _finish(self, operation: _Doubling, mode: str, flush: bool, bits: int) -> str:
        sort, form = _Sort.of(bits), FORMATS[bits]
        plain, doubled = partial(operation, doubled=False), partial(operation, doubled=True)
        if not flush:
            return self._round(plain, mode, sort)
        if self._standard_sorts:
            # Twice a result that is nearly normal has full precision.
            result = self._round(plain, mode, sort)
            size, twice = (
                f"(bvand {x} {_number(form.sign - 1, bits)})" for x in (result, self._round(doubled, mode, sort))
            )
            smallest, next_binade = _number(form.min_normal, bits), _number(2 * form.min_normal, bits)
            is_tiny = f"(or (bvult {size} {smallest}) (and (= {size} {smallest}) (bvult {twice} {next_binade})))"
        else:
            # One more exponent bit gives tiny results their full precision. The way back is exact, short of overflow.
            wide = sort.wider(1)
            value = wide.cast(self._round(plain, mode, wide))
            result = self._round(lambda rounding, _: sort.cast(rounding, value), mode, sort)
            is_tiny = f"(fp.lt (fp.abs {value}) {wide.cast('RNE', sort.cast(_number(form.min_normal, bits)))})"
        return f"(ite {is_tiny} (bvand {result} {_number(form.sign, bits)}) {result})"

    def _float_primitive(self, term: Term, args: list[str]) -> str:
        op, bits, mode = term.op, term.width, term.params[0]
        own = _Sort.of(bits)
        if op == "from_integer":
            head = f"(_ to_fp{'' if term.params[1] else '_unsigned'} {own.exponent} {own.precision})"
            return self._bits(f"({head} {_MODES[mode]} {args[0]})", own)
        source = _Sort.of(term.args[0].width)
        if op == "round_integral":
            return self._bits(f"(fp.roundToIntegral {_MODES[mode]} {own.cast(args[0])})", own)
        if op == "convert":
            return self._narrow(source.cast(args[0]), mode, term.params[1], bits)

        def operand(name: str, sort: _Sort) -> str:
            return own.cast(name) if sort == own else sort.cast("RNE", own.cast(name))

        def operation(rounding: str, sort: _Sort, doubled: bool = False) -> str:
            a, b, *rest = (operand(name, sort) for name in args[:3])
            if doubled:
                # Doubling the smaller factor cannot overflow where the result is nearly tiny.
                a, b = (f"(ite (fp.lt (fp.abs {a}) (fp.abs {b})) {x} {y})" for x, y in ((a, b), (b, a)))
                a, rest = _doubled(a), [*map(_doubled, rest)]
            return f"({_ARITHMETIC[op]} {rounding} {' '.join((a, b, *rest))})"

        if op == "fadd":
            # A tiny sum is exact, so no rounding lifts it.
            total, form = self._round(operation, mode, own), FORMATS[bits]
            is_tiny = f"(= (bvand {total} {_number(form.infinity, bits)}) {_number(0, bits)})"
            return f"(ite {is_tiny} (bvand {total} {_number(form.sign, bits)}) {total})" if term.params[1] else total
        if op != "ldexp" and len(args) < 4:
            return self._finish(operation, mode, term.params[1], bits)
        # To scale before rounding, hold the value where it can neither overflow nor lose the bits that decide.
        wide = _NEXT_STANDARD[bits] if self._standard_sorts else own.wider(4, 2)
        value = operand(args[0], wide) if op == "ldexp" else wide.cast(self._round(operation, _sticky(mode), wide))
        scaled = self._float(f"(fp.mul RNE {value} {self._power_of_two(args[-1], bits, wide)})", wide)
        return self._narrow(scaled, mode, term.params[1], bits)

    def _power_of_two(self, exponent: str, bits: int, sort: _Sort) -> str:
        low, high = _number(-SCALE_LIMITS[bits], 32), _number(SCALE_LIMITS[bits], 32)
        limited = f"(ite (bvslt {exponent} {low}) {low} (ite (bvslt {high} {exponent}) {high} {exponent}))"
        biased = f"(bvadd {limited} {_number((1 << sort.exponent - 1) - 1, 32)})"
        return f"(fp #b0 ((_ extract {sort.exponent - 1} 0) {biased}) {_number(0, sort.precision - 1)})"


def _sticky(mode: str) -> str:
    """A first rounding that a second one, in `mode`, cannot tell from no rounding."""
    return "odd" if mode == "ne" else mode
