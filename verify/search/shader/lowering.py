"""Lowered phis in loops, where a lane that continues or breaks must find its value in what the wave carries on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from emu.terms.bits import any_of, cases, lane_bit
from emu.terms.term import Term, const, postorder
from verify.search.shader.events import BackEdge, Computed
from verify.search.shader.local import Solution
from verify.search.shader.matcher import Matcher
from verify.search.shader.record import Record

_MOST_ATTEMPTS = 32


def _back_edges(after: Record, header: int, phi: tuple[Term, ...]) -> list[BackEdge]:
    return [BackEdge(phi, header, source) for source in after.paths.flow.nodes[header].linear if source >= header]


def lowered_edges(after: Record, edge: BackEdge, value: Computed) -> list[BackEdge]:
    """The wave's back edges, if a logical phi has become a linear one in a loop whose lanes have others."""
    node, edges = after.paths.flow.nodes[edge.header], _back_edges(after, edge.header, edge.phi)
    counterpart = after.outputs.get(edges[0])
    is_lowered = counterpart and counterpart.value.instruction.opcode == "p_linear_phi" != value.instruction.opcode
    return edges if is_lowered and node.linear != node.logical else []


def on_waiting_lanes(
    after: Record, edge: BackEdge, value: Computed, edges: list[BackEdge]
) -> tuple[Computed, Computed]:
    """What lanes bring along a logical edge, and what the wave brings along whichever linear one it then takes."""
    taken = [after.paths.taken(other.source, edge.header) for other in edges]
    counterparts = [after.outputs[other].value for other in edges]
    columns = zip(*(counterpart.terms for counterpart in counterparts), strict=True)
    terms = tuple(cases(*zip(taken, column[:-1], strict=False), otherwise=column[-1]) for column in columns)
    lanes = after.paths.arrives(edge.source, edge.header) & any_of(taken)
    return replace(value, lanes=lanes), replace(counterparts[-1], terms=terms)


@dataclass(frozen=True, slots=True, eq=False)
class Carrier:
    """A mask at the head of a loop: in the first iteration, in any one, and in the next, by back edge."""

    first: Term
    now: Term
    given: tuple[Term, ...]


class Gathering:
    """Booleans that leave a loop in different iterations are gathered in a mask, which a linear phi carries round.

    By induction, it has them all in the end if a lane's bit is put in as it leaves, and is left alone from then on.
    """

    def __init__(self, matcher: Matcher, header: int, leaving: Computed) -> None:
        """`leaving` has the bits of the lanes that leave in any one iteration."""
        self._matcher, self._header, self._leaving = matcher, header, leaving
        self._paths = paths = matcher.after.paths
        self._back_edges = [source for source in paths.flow.nodes[header].linear if source >= header]

    def find(self) -> tuple[Computed, list[Solution]] | None:
        """A mask of `after` that ends with every lane's bit, and the steps of the proof."""
        return next((attempt for attempt in islice(self._attempts(), _MOST_ATTEMPTS) if attempt[1]), None)

    def _attempts(self) -> Iterator[tuple[Computed, list[Solution]]]:
        """On the masks that come out of the loop, that of the same name first. One that fails has no steps."""
        wave, flow, leaving = self._paths.wave, self._paths.flow, self._leaving
        masks = filter(None, map(self._matcher.after.masks.get, dict.fromkeys(flow.results_of(self._header))))
        carriers = self._carriers()
        # If bits are only put in as the whole wave leaves, the phi never changes.
        constants = [Carrier(x, x, (x,) * len(self._back_edges)) for x in (const(0, wave), const(-1, wave))]
        for mask in sorted(masks, key=lambda mask: mask.name != leaving.name):
            if flow.is_left_lane_by_lane(self._header):
                cone = postorder(mask.terms, lambda term: term.varying or term.width != wave)
                for carrier in (*(carriers[term] for term in cone if term in carriers), *constants):
                    yield mask, self._induction(mask.terms[0], carrier)
            else:
                step = self._matcher.match(leaving, mask.terms)
                yield mask, [step] if step.holds else []

    def _carriers(self) -> dict[Term, Carrier]:
        after, carriers = self._matcher.after, {}
        for phi, terms in after.phis[self._header]:
            if phi.entry.instruction.opcode == "p_linear_phi" and phi.entry.widths == self._leaving.widths:
                given = (after.outputs[edge].value.terms[0] for edge in _back_edges(after, self._header, terms))
                carriers[terms[0]] = Carrier(phi.entry.terms[0], terms[0], tuple(given))
        return carriers

    def _induction(self, mask: Term, carrier: Carrier) -> list[Solution]:
        """Empty if a step fails."""
        paths, header, leaving = self._paths, self._header, self._leaving
        handed_on = self._next(carrier, otherwise=mask)
        kept = self._equal(carrier.now, handed_on, ~lane_bit(paths.exec(header)))
        if not kept.holds:
            return []
        # A bit may be put in with a bare or, if lanes that are still in the loop have the 0 that they came with.
        is_as_at_first = lane_bit(carrier.now).eq(lane_bit(carrier.first))
        goes_round = any_of(paths.arrives(s, header) for s in paths.flow.nodes[header].logical if s >= header)
        stays = self._equal(carrier.first, self._next(carrier, otherwise=carrier.first), goes_round & is_as_at_first)
        lanes = leaving.lanes & is_as_at_first if stays.holds else leaving.lanes
        put_in = self._equal(leaving.terms[0], handed_on, lanes)
        return [step for step in (kept, stays, put_in) if step.holds] if put_in.holds else []

    def _next(self, carrier: Carrier, otherwise: Term) -> Term:
        """What is carried on, if the wave goes round again."""
        taken = (self._paths.taken(source, self._header) for source in self._back_edges)
        return cases(*zip(taken, carrier.given, strict=True), otherwise=otherwise)

    def _equal(self, mask: Term, other: Term, lanes: Term) -> Solution:
        value = replace(self._leaving, terms=(mask,), lanes=lanes)
        return self._matcher.match(value, (other,))
