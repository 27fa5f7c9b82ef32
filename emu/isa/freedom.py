"""Where a program's behaviour is left open.

`after` runs as exact hardware. `before` runs with `choice` terms wherever it has a liberty or an undefined value.
A choice's first argument is what the hardware does, and any others are values worth trying in its place.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace

from emu.terms.bits import select
from emu.terms.floats import Rounding, fabs, fneg
from emu.terms.term import FALSE, TRUE, Term, make
from ir.aco.dialects import DEFAULT_DIALECT, Dialect
from ir.aco.liberties import NAN_BITS, Permit
from ir.isa.mode import FloatMode

UNDEFINED = "undefined"
UNIFORM_COPY = "uniform-copy"
OTHER_APPROXIMATION = "approximation"
"""The kind of a flag by which NIR's approximate function is that of another instruction, which no test can tell."""
FUSE = "fuse"
"""The purpose of a flag that drops a rounding."""
ANYTHING = "anything"
"""The purpose of a flag that makes a result undefined."""
SIGNED_ZERO = Permit.SIGNED_ZERO.liberty

Recipe = Callable[[Rounding], Term]
"""An exact result, waiting to be rounded."""


@dataclass(frozen=True, slots=True)
class Origin:
    """How a float result came about, for a reader that may contract with it."""

    flags: frozenset[str]
    recipe: Recipe
    factors: tuple[Term, Term] | None = None
    """If it is a plain product."""
    holds: Term = TRUE
    """The lanes in which the reader really finds this result."""
    scale: tuple[Term, Term] | None = None
    """If it is a product with a power of two: that, and the other factor."""
    scaled_inside: Callable[[Term], Iterable[Term]] | None = None
    """If it is a product or a reciprocal: the ways to scale it by a power of two through an operand."""

    def through(self, step: Callable[[Term], Term]) -> "Origin":
        """The origin of the result after neg, abs or clamp."""
        factors, scale = (_stepped_product(product, step) for product in (self.factors, self.scale))
        return Origin(self.flags, lambda rounding: _stepped(self.recipe, step, rounding), factors, self.holds, scale)


def _stepped_product(factors: tuple[Term, Term] | None, step: Callable[[Term], Term]) -> tuple[Term, Term] | None:
    if not factors or step not in (fneg, fabs):
        return None
    return step(factors[0]), fabs(factors[1]) if step is fabs else factors[1]


def _stepped(recipe: Recipe, step: Callable[[Term], Term], rounding: Rounding) -> Term:
    """A directed rounding that comes after a change of sign goes the other way when it comes before."""
    mirrored = replace(rounding, mode={"pi": "ni", "ni": "pi"}.get(rounding.mode, rounding.mode))
    if mirrored == rounding or step not in (fneg, fabs):
        return step(recipe(rounding))
    # Rounding to odd favours no direction, and leaves the rounding that follows to decide.
    return step(recipe(replace(rounding, mode="odd")))


def site_of(choice: Term) -> int:
    """The position of the instruction whose choice it is."""
    return int(choice.params[1].partition("@")[2].partition(".")[0])


class Freedom:
    """None at all: exact hardware."""

    def begin(self, site: int, varying: bool) -> None:
        """The next instruction starts. Its choices are made per lane if `varying`."""

    def grants(self, permit: Permit, flags: frozenset[str], mode: FloatMode, bits: int) -> bool:
        return False

    def flag(self, kind: str, purpose: str = "") -> Term:
        """A yes or no, where no is what the hardware does."""
        return FALSE

    def undefined(self, actual: Term, *guesses: Term, varying: bool) -> Term:
        return actual

    def written(self, lanes: Term, new: Term, rest: Term) -> Term:
        """`new`, passed on unchanged where `lanes` holds."""
        return select(lanes, new, rest)

    def float_result(self, value: Term, name: str | None, free_zero_sign: bool, origin: Origin | None) -> Term:
        return value

    def read_bits(self, stored: Term, value: Term) -> Term:
        """`value` was fetched from `stored` by a reader to which the bits of a NaN matter."""
        return value

    def alias(self, derived: Term, source: Term) -> None:
        """`derived` is `source`, perhaps flushed."""

    def origin(self, value: Term) -> Origin | None:
        return None

    def assume(self, value: Term, condition: Term) -> Term:
        """`value`, for whose sake `condition` may be taken to hold."""
        return value


class Permissive(Freedom):
    """The permitted behaviours of `before`, under the named liberties."""

    def __init__(self, liberties: Collection[str], dialect: Dialect = DEFAULT_DIALECT) -> None:
        self.liberties, self.dialect = liberties, dialect
        self._site, self._varying = 0, True
        self._counts: Counter[str] = Counter()
        self._origins: dict[Term, Origin | None] = {}
        self._aliases: dict[Term, Term] = {}
        self._nans: dict[Term, Term] = {}
        self._writes: set[Term] = set()

    def begin(self, site: int, varying: bool) -> None:
        self._site, self._varying = site, varying
        self._counts.clear()
        self._nans.clear()

    def _name(self, kind: str) -> str:
        self._counts[kind] += 1
        return f"{kind}@{self._site}.{self._counts[kind]}"

    def _choice(self, kind: str, *values: Term, varying: bool, owner: str = "") -> Term:
        return make("choice", values[0].width, values, (kind, self._name(kind), owner), varying or values[0].varying)

    def grants(self, permit: Permit, flags: frozenset[str], mode: FloatMode, bits: int) -> bool:
        return permit.liberty in self.liberties and permit.granted(flags, mode, bits, self.dialect)

    def flag(self, kind: str, purpose: str = "") -> Term:
        return self._choice(kind, FALSE, varying=self._varying and kind != UNIFORM_COPY, owner=purpose)

    def undefined(self, actual: Term, *guesses: Term, varying: bool) -> Term:
        return self._choice(UNDEFINED, actual, *guesses, varying=varying)

    def written(self, lanes: Term, new: Term, rest: Term) -> Term:
        merged = select(lanes, new, rest)
        if merged.op == "select" and merged.args[1] is new:
            self._writes.add(merged)
        return merged

    def float_result(self, value: Term, name: str | None, free_zero_sign: bool, origin: Origin | None) -> Term:
        if free_zero_sign:
            value = self._choice(SIGNED_ZERO, value, varying=self._varying, owner=name or "")
        result = make(
            "result", value.width, (value,), (self._name("result"), name or ""), self._varying or value.varying
        )
        self._origins[result] = origin
        return result

    def read_bits(self, stored: Term, value: Term) -> Term:
        result = stored
        while result.op == "assume" or result in self._writes:
            result = result.args[result.op == "select"]
        if result.op != "result":
            return value
        if value not in self._nans:
            self._nans[value] = self._choice(NAN_BITS, value, varying=False, owner=result.params[1])
            self._aliases[self._nans[value]] = value
        return self._nans[value]

    def alias(self, derived: Term, source: Term) -> None:
        if derived is not source:
            self._aliases[derived] = source

    def origin(self, value: Term) -> Origin | None:
        if value.op in ("fneg", "fabs"):
            inner = self.origin(value.args[0])
            return inner and inner.through(fneg if value.op == "fneg" else fabs)
        if value in self._writes:
            inner = self.origin(value.args[1])
            return inner and replace(inner, holds=inner.holds & value.args[0])
        return self.origin(self._aliases[value]) if value in self._aliases else self._origins.get(value)

    def assume(self, value: Term, condition: Term) -> Term:
        return make("assume", value.width, (value, condition))
