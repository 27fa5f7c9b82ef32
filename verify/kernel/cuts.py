"""Replace what both sides share by variables.

A variable can take every value that its term could, so what is proved of the result holds of the original. Obligations
that differ only in what they share become one and the same, and are solved once.
"""

from collections import Counter
from collections.abc import Iterator, Set
from functools import lru_cache
from itertools import permutations

from emu.terms.floats import flush, nan_from
from emu.terms.term import Term, postorder, rebuild, rewrite, variable
from verify.kernel.normalise import normalise

_WRAPPERS = frozenset({"fneg", "flush", "extract"})
_NOT_WORTH_CUTTING = _WRAPPERS | {"const", "input", "fabs", "concat", "zext", "sext", "nan_from"}
_MOST_VARIABLES_TO_PERMUTE = 3


def generalisations(goal: Term, shared: Set[Term]) -> Iterator[Term]:
    """First with the largest shared terms cut; then, as that forgets how they relate, with only the innermost."""
    cuts = {term for term in shared if term.width >= 16 and term.op not in _NOT_WORTH_CUTTING}
    yield _cut(goal, cuts, shared)
    visible = cuts.intersection(postorder([goal], cuts.__contains__))
    above: set[Term] = set()
    for term in postorder(visible):
        if any(arg in visible or arg in above for arg in term.args):
            above.add(term)
    if above & visible:
        yield _cut(goal, cuts - above, shared)


def _cut(root: Term, cuts: Set[Term], shared: Set[Term]) -> Term:
    def arguments(term: Term) -> tuple[Term, ...]:
        """Which NaN a shared term gives is of no interest, so long as it is the same on both sides."""
        return () if term in cuts else term.args[:1] if term.op == "nan_from" and term in shared else term.args

    order: dict[Term, None] = {}
    readers: Counter[Term] = Counter()

    def visit(term: Term) -> None:
        for arg in arguments(term):
            readers[arg] += 1
            if arg not in order:
                visit(arg)
        order[term] = None

    visit(root)
    new: dict[Term, Term] = {}
    free: set[Term] = set()
    for number, term in enumerate(order):
        fresh = variable(f"value{number}", term.width, term.varying)
        only_reader = term.op in _WRAPPERS and term.width >= 16 and term.args[0] in free and readers[term.args[0]] == 1
        if term in cuts or term.op == "input" or only_reader:
            new[term] = flush(fresh) if term.flushed else fresh
            free.add(term)
        elif len(arguments(term)) < len(term.args):
            new[term] = nan_from(new[term.args[0]], fresh)
        else:
            new[term] = rebuild(term, [new[arg] for arg in term.args])
    return _canonical(new[root])


@lru_cache(1 << 12)
def _canonical(root: Term) -> Term:
    """The same term whatever its variables were called, if they are few."""
    variables = [term for term in postorder([root]) if term.op == "input"]

    def renamed(numbers: tuple[int, ...]) -> Term:
        names = {x: variable(f"cut{n}", x.width, x.varying) for x, n in zip(variables, numbers, strict=True)}
        return normalise(rewrite([root], lambda term, args: names[term] if term in names else rebuild(term, args))[0])

    numbers = tuple(range(len(variables)))
    orders = permutations(numbers) if len(numbers) <= _MOST_VARIABLES_TO_PERMUTE else [numbers]
    return min(map(renamed, orders), key=lambda term: term.digest)
