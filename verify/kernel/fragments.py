"""What must be equal: the outputs of `before` and `after`, paired."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from emu.isa.freedom import Freedom, Permissive
from emu.isa.lift import Lifted, Output, lift
from emu.isa.machine import IllegalError, Machine, UnsupportedError
from emu.terms.bits import all_of, ballot
from emu.terms.term import TRUE, Term, postorder, rewrite
from ir.aco.liberties import LIBERTIES, NAN_BITS
from ir.aco.program import Source
from ir.errors import InputError
from ir.isa.target import Target
from verify.kernel.constraints import broken_constraints
from verify.kernel.prover import Prover
from verify.kernel.refinement import Behaviour, Claim, Comparison, RejectedError, hardware
from verify.settings import Settings


def machine_for(source: Source, target: Target) -> Machine:
    if source.after is None:
        raise InputError("this is one program; a pair needs .before and .after", source.file, 1)
    return Machine(target, source.before.blocks[0].mode, source.before.wave, source.answers)


class Pair:
    """A straight-line pair's two sides, lifted for one target."""

    def __init__(
        self, source: Source, target: Target, strict: bool = False, given: Term = TRUE, machine: Machine | None = None
    ) -> None:
        """`given` is a further assumption about the inputs, for every output."""
        self.source, self.given, self.wave = source, given, source.before.wave
        self.machine = machine or machine_for(source, target)
        assert source.after
        freedom = Permissive((NAN_BITS,) if strict else LIBERTIES, source.before.dialect)
        self.before = lift(source.before, self.machine, freedom, source.after)
        self.after = lift(source.after, self.machine, Freedom(), source.before, first=False)
        sides = (self.before, self.after)
        self.unsupported = [UnsupportedError(what, line=line) for side in sides for line, what in side.unsupported]
        if not broken_constraints(source.before, target):
            self.unsupported += [
                IllegalError(what, line=line) for line, what in broken_constraints(source.after, target)
            ]
        self.has_unmodelled = any(side.opaque for side in sides)
        """If so, it has no comparisons: it is for `verify.kernel.shaders` to check."""
        if self.has_unmodelled:
            self.unsupported += [UnsupportedError(what, line=line) for side in sides for line, what in side.opaque]
        is_whole = not self.has_unmodelled and not any(program.has_control_flow for program in source.programs)
        self.comparisons = [replace(c, assumed=c.assumed & given) for c in self._comparisons()] if is_whole else []

    @cached_property
    def after_values(self) -> dict[str, Term]:
        return {
            temp.name: value[0]
            for step in self.after.steps
            for temp, value in zip(step.instruction.writes(), step.values, strict=True)
            if temp.name and len(value) == 1
        }

    def lines(self, comparison: Comparison) -> tuple[int, int]:
        """Where each side computes an output."""
        old, new = (_defining_line(side, side.outputs[comparison.name]) for side in (self.before, self.after))
        return old, new

    def _comparisons(self) -> Iterator[Comparison]:
        for name in {**self.before.outputs, **self.after.outputs}:
            old, new = self.before.outputs.get(name), self.after.outputs.get(name)
            if old is None or new is None or _width(old) != _width(new):
                self._mismatch(name, old, new)
            elif old.site < self.before.trusted_until and new.site < self.after.trusted_until:
                yield self._compare(old, new)

    def _mismatch(self, name: str, old: Output | None, new: Output | None) -> None:
        side, output = (self.after, new) if new else (self.before, old)
        assert output
        line = line_of(side, output)
        if name.startswith("branch"):
            branch = side.steps[output.site].instruction.opcode
            self.unsupported.append(UnsupportedError(f"a {branch} that only one side has", line=line))
        elif old and new:
            cause = f"output {name} has {_width(new)} bits here and {_width(old)} in .before"
            raise InputError(cause, self.source.file, line)
        else:
            raise InputError(f"output {name} is missing from {'.before' if new else '.after'}", self.source.file, line)

    def _compare(self, old: Output, new: Output) -> Comparison:
        claims = [term.args[1] for term in postorder([*old.value, old.active]) if term.op == "assume"]
        active, assumed = rewrite([old.active, all_of(claims)], hardware)
        if any(term.op == "choice" for term in postorder([old.active])):
            active = old.active
        after = new.value if new.active is active else new.everywhere
        compared = active
        if not old.is_vgpr and not new.is_vgpr:
            # A scalar varies only where p_as_uniform acts as a copy, and then speaks for the active lanes.
            varies = any(term.varying for term in (*old.value, *after))
            compared = active | ballot(active, self.wave).eq(0) if varies else TRUE
        return Comparison(old.name, old.value, after, compared, assumed)


def _width(output: Output) -> int:
    return sum(term.width for term in output.value)


def _defining_line(side: Lifted, output: Output) -> int:
    above = (step.instruction for step in reversed(side.steps[: output.site + 1]))
    return next((i.line for i in above if output.temp in list(i.writes())), line_of(side, output))


def line_of(side: Lifted, output: Output) -> int:
    return side.steps[output.site].instruction.line


def sharing_choices(comparisons: Sequence[Comparison]) -> list[list[Comparison]]:
    """Outputs that share a choice must be matched by one behaviour of `before`, and so are decided together."""
    groups: list[tuple[set[Term], list[Comparison]]] = []
    for comparison in comparisons:
        choices = {term for term in postorder([*comparison.before, comparison.compared]) if term.op == "choice"}
        linked = [group for group in groups if group[0] & choices]
        groups = [group for group in groups if not group[0] & choices]
        groups.append((choices.union(*(g[0] for g in linked)), [*(c for g in linked for c in g[1]), comparison]))
    return [members for _, members in groups]


def accept(pair: Pair, certificate: Sequence[Sequence[Behaviour]], settings: Settings) -> list[str]:
    """How each group of outputs is proved, given its behaviours. Raises RejectedError unless all are."""
    groups, methods = sharing_choices(pair.comparisons), []
    if pair.unsupported or len(groups) != len(certificate):
        raise RejectedError("the certificate is not for these outputs")
    for group, behaviours in zip(groups, certificate, strict=True):
        if not (method := Claim(group, pair.wave).prove(behaviours, Prover(pair.wave, settings)).proved_by):
            raise RejectedError(f"output {group[0].name} was not shown to be the same")
        methods.append(method)
    return methods
