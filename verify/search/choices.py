"""The behaviours of `before` that are worth trying.

A proof never asks a solver whether some behaviour exists. It names a few, each a term over the inputs, and proves that
in every lane one of them matches. An option here is such a term for one choice.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from emu.isa.freedom import FUSE, OTHER_APPROXIMATION, SIGNED_ZERO, UNDEFINED
from emu.isa.storage import UNDEFINED_PREFIX, Byte, assemble, bytes_of
from emu.terms.bits import all_of, cases
from emu.terms.floats import fabs, fneg
from emu.terms.term import TRUE, Term, const, postorder, rewrite, variable
from ir.aco.liberties import NAN_BITS, Permit
from ir.isa.types import FORMATS
from verify.kernel.refinement import Behaviour, Claim, Comparison, behaving, hardware, permitted

Picks = Mapping[str, str]
"""An option's label for each choice, by name, that departs from the hardware."""
_Option = Callable[[list[Term]], Term]
"""From a choice's arguments to the value that it is to take."""
_MOST_OPTIONS = 4
_CONTRACT = Permit.CONTRACT.liberty


@dataclass(frozen=True, slots=True)
class Strategy:
    """In each lane, `shared` together with any one of `alternatives`.

    A lane can pick for itself only among choices that no other lane reads, so the rest must be in `shared`.
    """

    shared: Picks = field(default_factory=dict)
    alternatives: tuple[Picks, ...] = ({},)

    @property
    def kinds(self) -> set[str]:
        return {kind_of(name) for picks in (self.shared, *self.alternatives) for name in picks}


def kind_of(name: str) -> str:
    return name.partition("@")[0]


class Behaviours:
    """The choices under some comparisons, and the options for each."""

    def __init__(
        self, comparisons: Sequence[Comparison], after: Mapping[str, Term], wave: int, banned: Iterable[str] = ()
    ) -> None:
        self.comparisons = comparisons
        self._after = after
        self.claim = Claim(comparisons, wave)
        self.free_agreements = self.claim.agreements
        self.choices = {name: choice for name, choice in self.claim.choices.items() if choice.params[0] not in banned}
        self._options: dict[Term, dict[str, _Option]] = {}

    @property
    def local(self) -> frozenset[str]:
        return self.claim.local.intersection(self.choices)

    def behaviour(self, picks: Picks) -> Behaviour:
        picked = ((self.choices[name], label) for name, label in picks.items() if name in self.choices)
        options = ((choice, self.options(choice).get(label)) for choice, label in picked)
        return {choice.params[1]: option(list(choice.args)) for choice, option in options if option}

    def of(self, strategy: Strategy) -> list[Behaviour]:
        return [self.behaviour({**strategy.shared, **picks}) for picks in strategy.alternatives]

    def agreements(self, picks: Picks) -> list[Term]:
        """For each comparison, whether `before` matches when it makes these picks."""
        return behaving(self.free_agreements, self.behaviour(picks))

    def goal(self, strategy: Strategy, excused: Sequence[Term]) -> Term:
        """Whether one behaviour in the strategy matches in every comparison that is not excused."""
        return all_of(self.claim.goals(self.of(strategy), excused))

    @cached_property
    def open_agreements(self) -> list[Term]:
        """The agreements with every option behind a switch: a 1-bit input called `pick CHOICE LABEL`."""

        def resolve(choice: Term, args: list[Term]) -> Term:
            branches = [
                (variable(f"pick {choice.params[1]} {label}", 1, False), permitted(choice, args[0], option(args)))
                for label, option in self.options(choice).items()
            ]
            return cases(*branches, otherwise=args[0])

        return rewrite(
            self.free_agreements, lambda t, args: resolve(t, args) if t.op == "choice" else hardware(t, args)
        )

    @cached_property
    def fusing(self) -> dict[str, str]:
        """The picks under which everything fuses that can."""
        return {name: "yes" for name, choice in self.choices.items() if choice.params[::2] == (_CONTRACT, FUSE)}

    @cached_property
    def approximating(self) -> dict[str, str]:
        """The picks under which each approximate function of NIR is the less usual one."""
        return {name: "yes" for name in self.choices if kind_of(name) == OTHER_APPROXIMATION}

    @cached_property
    def following(self) -> dict[str, str]:
        """The picks under which every NaN and zero that reaches an output becomes that output's."""
        followers = (choice for choice in self._targets if choice.params[0] in (NAN_BITS, SIGNED_ZERO))
        return {choice.params[1]: "output0" for choice in followers}

    def options(self, choice: Term) -> dict[str, _Option]:
        if choice not in self._options:
            self._options[choice] = self._find_options(choice) if choice.params[1] in self.choices else {}
        return self._options[choice]

    def _find_options(self, choice: Term) -> dict[str, _Option]:
        kind, _, owner = choice.params
        if choice.width == 1:
            return {"yes": lambda _: TRUE}
        targets = {f"output{i}": target for i, target in enumerate(self._targets.get(choice, ()))}
        values = {name: x for name, x in self._after_values.items() if x.width == choice.width}
        if owner in values:
            targets |= {"counterpart": values[owner], "negated-counterpart": fneg(values[owner])}
        if kind == UNDEFINED:
            spare = [field for x in self._after_undefined if x.width >= choice.width for field in x.split(choice.width)]
            targets |= {f"undefined{i}": x for i, x in enumerate(spare[: 2 * _MOST_OPTIONS])}
            if choice.width in FORMATS:
                # A negation that is folded into a reader acts on the undefined lanes too.
                targets |= {f"negated-undefined{i}": fneg(x) for i, x in enumerate(spare[:_MOST_OPTIONS])}
        else:
            for i, x in enumerate(list(values.values())[-_MOST_OPTIONS:]):
                targets |= {f"value{i}": x, f"negated-value{i}": fneg(x)}
        options = {label: _constant(x) for label, x in targets.items() if choice.varying or not x.varying}
        if kind == UNDEFINED:
            guesses: dict[str, _Option] = {"computed": lambda args: args[1]} if len(choice.args) > 1 else {}
            return guesses | options | {"zero": _constant(const(0, choice.width))}
        return options | {"positive": lambda args: fabs(args[0]), "negated": lambda args: fneg(args[0])}

    @cached_property
    def _after_terms(self) -> list[Term]:
        return postorder(term for comparison in self.comparisons for term in comparison.after)

    @cached_property
    def _after_undefined(self) -> list[Term]:
        return [t for t in self._after_terms if t.op == "input" and t.params[0].startswith(UNDEFINED_PREFIX)]

    @cached_property
    def _after_values(self) -> dict[str, Term]:
        """What `after` computes on the way to these outputs, by name."""
        used = set(self._after_terms)
        return {name: value for name, value in self._after.items() if value in used}

    @cached_property
    def _targets(self) -> dict[Term, list[Term]]:
        """For each choice, the values that would make an output right if they reached it unchanged."""
        found: dict[Term, list[list[Byte | None]]] = {}
        seen = set()
        pending: list[tuple[Term, Sequence[Byte | None]]] = [
            (old, bytes_of(new)) for c in reversed(self.comparisons) for old, new in zip(c.before, c.after, strict=True)
        ]
        while pending:
            term, wanted = pending.pop()
            if (term, *wanted) not in seen:
                seen.add((term, *wanted))
                if term.op == "choice":
                    _merge(found.setdefault(term, []), wanted)
                pending += _wanted_of_arguments(term, wanted)
        return {choice: [_complete(target) for target in targets[:_MOST_OPTIONS]] for choice, targets in found.items()}


def _constant(value: Term) -> _Option:
    return lambda _: value


def _complete(target: Sequence[Byte | None]) -> Term:
    """Bytes that nothing reads are all ones, which keeps a NaN a NaN."""
    return assemble([byte or (const(-1, 8), 0) for byte in target])


def _merge(targets: list[list[Byte | None]], wanted: Sequence[Byte | None]) -> None:
    for target in targets:
        if all(old is None or new in (None, old) for old, new in zip(target, wanted, strict=True)):
            target[:] = [old or new for old, new in zip(target, wanted, strict=True)]
            return
    targets.append(list(wanted))


def _wanted_of_arguments(term: Term, wanted: Sequence[Byte | None]) -> list[tuple[Term, Sequence[Byte | None]]]:
    args = term.args
    size = args[0].width // 8 if args else 0
    match term.op:
        case "choice" | "result" | "assume" | "flush" | "fabs":
            return [(args[0], wanted)]
        case "select":
            return [(args[2], wanted), (args[1], wanted)]
        case "fneg":
            return [(args[0], bytes_of(fneg(_complete(wanted))))]
        case "not" if size:
            return [(args[0], bytes_of(~_complete(wanted)))]
        case "add" | "sub" | "xor" if size and all(wanted):
            return _solved_for_undefined(term, _complete(wanted))
        case "concat":
            return [(args[0], wanted[size:]), (args[1], wanted[:size])]
        case "zext" | "sext" if size:
            return [(args[0], wanted[:size])]
        case "extract" if term.params[0] % 8 == 0:
            return [(args[0], [*[None] * (term.params[0] // 8), *wanted, *[None] * size][:size])]
    return []


def _solved_for_undefined(term: Term, wanted: Term) -> list[tuple[Term, Sequence[Byte | None]]]:
    """Where one operand of an invertible operation is undefined, so is the result."""
    found: list[tuple[Term, Sequence[Byte | None]]] = []
    for index, arg in enumerate(term.args):
        if any(x.op == "choice" and x.params[0] == UNDEFINED for x in (arg, *arg.args)):
            (other,) = rewrite([term.args[1 - index]], hardware)
            minuend = other - wanted if index else wanted + other
            found.append((arg, bytes_of({"add": wanted - other, "xor": wanted ^ other, "sub": minuend}[term.op])))
    return found
