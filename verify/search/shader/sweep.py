"""Pair what `before` computes, as it is walked, with what `after` does.

A value that is proved equal to one of `after`'s gives way to it, and the choices that served stay fixed. So each
comparison reaches back only to the nearest such cut points. Which values are tried is guesswork that no proof rests on.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from emu.isa.storage import Bytes
from emu.terms.term import TRUE, Term, const, postorder
from ir.errors import InputError
from verify.results import Obligation, Verdict
from verify.search.shader.candidates import Candidates
from verify.search.shader.events import BackEdge, Computed, LoopPhi, Observation, Read
from verify.search.shader.local import Solution
from verify.search.shader.lowering import Gathering, lowered_edges, on_waiting_lanes
from verify.search.shader.matcher import IDENTICAL, Matcher
from verify.search.shader.record import MemoryRegion, located
from verify.search.shader.sides import Masks, Sides
from verify.search.shader.state import DOUBTFUL_PREFIX

_MOST_MISMATCHES = 4
_MOST_GUESSES = 3
_MOST_TERMS_TO_WAIT = 200


@dataclass(frozen=True, slots=True)
class Unproved:
    """An output that was not shown to be right."""

    before: Computed
    after: Computed
    verdict: Verdict | None = None
    """Set if it is no use looking for a counterexample."""
    detail: str = ""


class Sweep:
    def __init__(self, sides: Sides, matcher: Matcher, similar: Candidates) -> None:
        self.sides, self.matcher, self.after, self._similar = sides, matcher, matcher.after, similar
        self.obligations: list[Obligation] = []
        self.failures: list[Unproved] = []
        self._unpaired = {term for phis in self.after.phis.values() for _, terms in phis for term in terms}
        """The variables of loop phis that the other side has no counterpart for."""
        self._mismatches: dict[Term, tuple[Computed, Computed]] = {}
        """By its terms, each value that is not what `after` has under its name."""
        self._seen: set[Hashable] = set()
        self._guessed_phis: set[tuple[Term, ...]] = set()
        self._guessed_wrong = self._names_misled = False
        self._taken: set[tuple[Term, ...]] = set()
        self._unlike: set[Obligation] = set()
        self._definitions = {temp.name: i for i in sides.before.instructions() for temp in i.writes()}
        self._live = sides.live_names()

    def _is_live(self, name: str) -> bool:
        return self._live is None or not name or name in self._live

    def is_doubtful(self, variable: Term) -> bool:
        """Whether an input may stand for different things on the two sides, so that no difference counts."""
        is_guessed = self._guessed_wrong and any(variable in terms for terms in self._guessed_phis)
        return is_guessed or variable in self._unpaired or variable.params[0].startswith(DOUBTFUL_PREFIX)

    def mismatches_under(self, value: Computed) -> list[tuple[Computed, Computed]]:
        """The values on the way to this one that are not their counterparts, from the top."""
        cone = self.matcher.open_terms(value.terms)
        found = dict.fromkeys(self._mismatches[term] for term in cone if term in self._mismatches)
        return sorted(found, key=lambda pair: pair[0].instruction.line)

    def _note(self, solution: Solution, name: str, before: Computed, after: Computed) -> None:
        verdict, detail = solution.verdict, solution.detail
        if self.matcher.settings.method == "test":
            verdict, detail = Verdict.TESTED, "no proof was asked for"
        self.obligations.append(Obligation(name, verdict, detail, before.instruction.line, after.instruction.line))

    def _settle(self, terms: tuple[Term, ...]) -> tuple[Term, ...]:
        self.matcher.cut_at(terms)
        self._taken.add(terms)
        return terms

    def defined(self, value: Computed) -> tuple[Term, ...] | None:
        matcher = self.matcher
        cone = matcher.few_open_terms(value.terms) if self._is_live(value.name) else None
        if cone is None:
            return None
        plain = matcher.as_hardware(value.terms, cone)
        by_name = self.after.masks if value.is_mask else self.after.by_name
        counterpart = by_name.get(value.name) if value.name and self.sides.keeps_names else None
        named = [counterpart] if counterpart and counterpart.widths == value.widths else []
        if plain in self.after.values and not self._may_be_another(value, plain, cone, named):
            matcher.fix(cone)
            return self._settle(plain)
        if len({self._mismatches[term] for term in cone if term in self._mismatches}) >= _MOST_MISMATCHES:
            return None
        for candidate, is_likely in self._candidates(value, plain, named):
            solution = matcher.match(value, candidate.terms, is_guess=not is_likely)
            if solution.holds:
                if solution is not IDENTICAL:
                    self._note(solution, f"%{value.name}", value, candidate)
                return self._settle(candidate.terms)
        for other in named:
            stored = postorder(value.terms, lambda term: term.op not in ("choice", "concat"))
            self._mismatches |= dict.fromkeys(stored, (value, other))
        return None

    def _may_be_another(
        self, value: Computed, plain: tuple[Term, ...], cone: list[Term], named: list[Computed]
    ) -> bool:
        """Of two equal sums, one may have been fused and the other not."""
        if named and named[0].terms == plain:
            return False
        owner = self.after.values[plain].name
        is_spoken_for = bool(named) or plain in self._taken or (self.sides.keeps_names and owner in self._definitions)
        return is_spoken_for and self.matcher.can_fuse(cone) and len(cone) < _MOST_TERMS_TO_WAIT

    def _candidates(
        self, value: Computed, plain: tuple[Term, ...], named: list[Computed]
    ) -> Iterator[tuple[Computed, bool]]:
        """Each with whether it is likely. Once a name has misled, simulation has the first word."""
        tried = named if value.is_mask or not self._names_misled else []
        yield from ((counterpart, True) for counterpart in tried)
        self._names_misled = self._names_misled or bool(named)
        alike = [other for other in self._similar.of(value, plain, self._names_misled) if other not in tried]
        yield from ((counterpart, True) for counterpart in named if counterpart in alike)
        guesses = (other for other in alike if other not in named and other.terms not in self._taken)
        yield from ((counterpart, False) for counterpart in islice(guesses, _MOST_GUESSES))
        yield from ((counterpart, False) for counterpart in named if counterpart not in (*alike, *tried))

    def observed(self, output: Observation) -> None:
        self._seen.add(output.key)
        key, counterpart, value = output.key, self.after.outputs.get(output.key), output.value
        is_guess = isinstance(key, BackEdge) and key.phi in self._guessed_phis
        if isinstance(key, BackEdge) and (edges := lowered_edges(self.after, key, value)):
            self._seen.update(edges)
            self._require(*on_waiting_lanes(self.after, key, value, edges), is_guess)
        elif counterpart is None or counterpart.shape != output.shape or counterpart.value.widths != value.widths:
            self._differ_in_kind(output, counterpart)
        elif not output.position.may_become(counterpart.position):
            name = f"order of {value.instruction.opcode}"
            old, new = (replace(x, name=name, terms=(const(i, 8),)) for i, x in enumerate((value, counterpart.value)))
            self.failures.append(Unproved(old, new))
        else:
            self._require(value, self._on_lanes_of(value, counterpart), is_guess, output.unmodelled)

    def _on_lanes_of(self, value: Computed, counterpart: Observation) -> Computed:
        if counterpart.everywhere is None or counterpart.value.lanes is TRUE:
            return counterpart.value
        is_alike = self.matcher.as_hardware([value.lanes]) == (counterpart.value.lanes,)
        if is_alike:
            self.matcher.fix(self.matcher.open_terms([value.lanes]))
        return counterpart.value if is_alike else replace(counterpart.value, terms=counterpart.everywhere)

    def _require(self, value: Computed, counterpart: Computed, is_guess: bool, unmodelled: str | None = None) -> None:
        solution = self.matcher.match(value, counterpart.terms)
        if solution.holds:
            self._note(solution, value.name, value, counterpart)
        elif unmodelled:
            detail = f"{unmodelled} is not modelled, and the sides differ around it"
            self.failures.append(Unproved(value, counterpart, Verdict.UNSUPPORTED, detail))
        elif is_guess:
            self._guessed_wrong = True
            self.failures.append(
                Unproved(value, counterpart, Verdict.UNKNOWN, "it is not known which phi of after this is")
            )
        elif solution.verdict == Verdict.VACUOUS:
            self.failures.append(Unproved(value, counterpart, solution.verdict, solution.detail))
        else:
            self.failures += self._by_parts(value, counterpart)

    def _by_parts(self, value: Computed, counterpart: Computed) -> list[Unproved]:
        """Of a vector, only the dwords that may differ."""
        cone = self.matcher.few_open_terms(value.terms)
        plain = value.terms if cone is None else self.matcher.as_hardware(value.terms, cone)
        differing = [i for i, (old, new) in enumerate(zip(plain, counterpart.terms, strict=True)) if old is not new]
        if len(plain) == 1 or value.is_mask or not differing:
            return [Unproved(value, counterpart)]
        return [Unproved(value.part(i), counterpart.part(i)) for i in differing]

    def _differ_in_kind(self, output: Observation | None, counterpart: Observation | None) -> None:
        either = counterpart or output
        assert either
        instruction, name = either.value.instruction, either.value.name
        if instruction.opcode == "p_unit_test" and not (output and counterpart and output.shape != counterpart.shape):
            cause = f"is missing from {'.before' if counterpart else '.after'}"
            if output and counterpart:
                cause = f"has {sum(counterpart.value.widths)} bits here and {sum(output.value.widths)} in .before"
            raise InputError(f"output {name} {cause}", self.sides.source.file, instruction.line)
        # Whatever reads a loop phi that has no counterpart fails in its stead.
        if not (isinstance(either.key, BackEdge) and self._unpaired.issuperset(either.key.phi)):
            lines = [side.value.instruction.line if side else None for side in (output, counterpart)]
            detail = f"line {instruction.line}: the sides differ in {instruction.opcode}"
            if (obligation := Obligation("", Verdict.UNSUPPORTED, detail, *lines)) not in self._unlike:
                self._unlike.add(obligation)
                self.obligations.append(obligation)

    def finish(self) -> None:
        """Whatever only `after` shows is a difference too, but for the branches that come with exec masks."""
        for key, output in self.after.outputs.items():
            is_inserted = self.sides.masks is Masks.INSERTED and "branch" in output.value.instruction.opcode
            if key not in self._seen and not is_inserted:
                self._differ_in_kind(None, output)

    def read(self, read: Read, node: int) -> Bytes:
        """What `after` reads from the same place; else variables of its own."""
        if found := self._same_read(read, node) or self._equal_read(read):
            return found
        data = self.after.bytes_in(MemoryRegion(read.position), read, 0, node)
        for counterpart, _ in islice(self._similar_reads(read), 1):
            self._mismatches |= {term: (read.place, counterpart.place) for term, _ in data}
        return data

    def _same_read(self, read: Read, node: int) -> Bytes | None:
        if (cone := self.matcher.few_open_terms(read.place.terms)) is None:
            return None
        bases = [] if read.base is None else [read.base]
        operands, summands, base = (
            self.matcher.as_hardware(terms) for terms in (read.operands.terms, read.summands, bases)
        )
        settled = replace(
            read, operands=replace(read.operands, terms=operands), summands=summands, base=next(iter(base), None)
        )
        key, start = located(settled)
        regions = [region for region in self.after.regions.get(key, ()) if read.position.may_become(region.position)]
        if not regions:
            return None
        self.matcher.fix(cone)
        region = max(regions, key=lambda region: (start in region.held, region.position == read.position))
        return self.after.bytes_in(region, settled, start, node)

    def _equal_read(self, read: Read) -> Bytes | None:
        value = read.place
        for counterpart, data in islice(self._similar_reads(read), _MOST_GUESSES):
            solution = self.matcher.match(value, counterpart.place.terms)
            if solution.holds:
                self._note(solution, f"operands of {value.instruction.opcode}", value, counterpart.operands)
                self._taken.add(counterpart.place.terms)
                return data[: read.size]
        return None

    def _similar_reads(self, read: Read) -> Iterator[tuple[Read, Bytes]]:
        def unlikeness(found: tuple[Read, Bytes]) -> tuple[bool, int, bool]:
            counterpart = found[0]
            is_named = self.sides.keeps_names and counterpart.operands.name == read.operands.name
            differing = sum(a is not b for a, b in zip(counterpart.operands.terms, read.operands.terms, strict=True))
            return not is_named, differing, counterpart.place.terms in self._taken

        def fits(counterpart: Read) -> bool:
            is_wide_enough = counterpart.size >= read.size and counterpart.address.width == read.address.width
            return is_wide_enough and read.position.may_become(counterpart.position)

        return iter(sorted((found for found in self.after.reads.get(read.shape, ()) if fits(found[0])), key=unlikeness))

    def carried(self, phi: LoopPhi) -> tuple[Term, ...]:
        entry = phi.entry
        alike = [found for found in self.after.phis[phi.header] if found[0].reg_class == phi.reg_class]
        named = [found for found in alike if self.sides.keeps_names and found[0].entry.name == entry.name]
        plain = self.matcher.as_hardware(entry.terms)
        # Passes keep phis in order, so of those that start alike the first that is free is the likeliest.
        alike.sort(key=lambda found: (found[0].entry.terms != plain, self._unpaired.isdisjoint(found[1])))
        starting_alike = [counterpart for counterpart, _ in alike if counterpart.entry.terms == plain]
        if named and starting_alike and named[0][0] not in starting_alike:
            # The name misleads, unless the phi that starts alike does so under its own name too.
            rival = self._definitions.get(alike[0][0].entry.name)
            named = named if rival and rival.operands[:1] == entry.instruction.operands[:1] else []
        for counterpart, terms in (named or alike)[:1] if self._is_live(entry.name) else ():
            is_guess = not named and (self.sides.keeps_names or (len(alike) > 1 and len(starting_alike) != 1))
            if is_guess:
                self._guessed_phis.add(terms)
            self._unpaired.difference_update(terms)
            self._require(replace(entry, name=f"%{entry.name} on entry"), counterpart.entry, is_guess)
            return terms
        name, reg_class = f"{DOUBTFUL_PREFIX}phi:{entry.name}", phi.reg_class
        own = tuple(self.after.variables(name, reg_class.size, reg_class.is_vgpr, phi.header))
        self._unpaired.update(own)
        return own

    def gathered(self, leaving: Computed, header: int) -> tuple[Term, ...] | None:
        if not (self.sides.lowers_booleans and self._is_live(leaving.name)):
            return None
        if found := Gathering(self.matcher, header, leaving).find():
            mask, steps = found
            for step in steps:
                self._note(step, f"%{leaving.name}", leaving, mask)
            return self._settle(mask.terms)
        (bits,) = leaving.terms
        if self.after.paths.after_loop(bits, header) is bits:
            return None
        # No one iteration shows what the mask holds, so none refutes it.
        below = self.after.paths.flow.loops[header].stop
        return tuple(self.after.variables(f"{DOUBTFUL_PREFIX}left:{leaving.name}", bits.width // 8, False, below))
