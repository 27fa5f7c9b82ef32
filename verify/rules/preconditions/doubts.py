"""The open hardware questions on which a precondition rests."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ir.isa.questions import QUESTIONS
from ir.isa.target import Target
from verify.kernel.fragments import Pair
from verify.results import Verdict
from verify.rules.preconditions.oracle import Oracle
from verify.rules.preconditions.regions import Region, Row, meets
from verify.rules.preconditions.space import FLAGS, Point, Space
from verify.rules.verdicts import HOLDS

_FEW_WAVES = 128


@dataclass(frozen=True, slots=True)
class Doubt:
    """A case whose verdict turns under another answer."""

    question: str
    answer: str
    target: Target
    case: Point
    """The fields and flags that the rows speak of."""
    verdict: Verdict


def find_doubts(regions: Sequence[Region], oracle: Oracle) -> tuple[Doubt, ...]:
    """Each other answer is tried in one case of each row and target. A turn to `tested` is too weak to report."""
    space = oracle.space
    tester = Oracle(
        space, replace(oracle.settings, method="test", waves=min(oracle.settings.waves, _FEW_WAVES)), oracle.deadline
    )
    found: dict[tuple[str, str, Verdict], Doubt] = {}
    for region in regions:
        rows = list(region.rows())
        shown = [axis for axis in space.axes if any(axis in row.condition for row in rows)]
        for row in (row for row in rows if row.verdict in (*HOLDS, Verdict.REFUTED)):
            point = _edge(row, region, space)
            judge, turned = (tester, Verdict.REFUTED) if row.verdict in HOLDS else (oracle, Verdict.PROVED)
            for target, question, answer in _other_answers(row, point, tester):
                key = question, answer, turned
                if key not in found and judge.verdict(target, point, {question: answer}) == turned:
                    found[key] = Doubt(question, answer, target, {axis: point[axis] for axis in shown}, turned)
    oracle.checks += tester.checks
    return tuple(found.values())


def _edge(row: Row, region: Region, space: Space) -> Point:
    """The case nearest to turning: with the most flags where the pair holds, and the fewest where it does not."""
    points = (point for point, _ in region.cases if meets(point, row.condition))
    far = "0" if row.verdict in HOLDS else "1"
    return min(points, key=lambda point: (sum(point[flag] == far for flag in FLAGS), space.distance(point)))


def _other_answers(row: Row, point: Point, tester: Oracle) -> Iterator[tuple[Target, str, str]]:
    for target in reversed(row.targets):
        if tester.is_late:
            return
        source = tester.space.pair(target, point)
        # A pair with branches is not lifted until it is checked.
        machine = tester.check(source)[1] if source.before.has_control_flow else Pair(source, target).machine
        for question in machine.open_questions:
            for answer in QUESTIONS[question].answers:
                if answer != machine.answer(question) and (
                    row.verdict in HOLDS or tester.verdict(target, point, {question: answer}) == Verdict.TESTED
                ):
                    yield target, question, answer
