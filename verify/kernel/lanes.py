"""One lane's view of a term. A VGPR is a function of the lane, and a cross-lane read is a change of argument."""

from functools import reduce

from emu.terms.term import FALSE, TRUE, Term, const, make, rebuild, variable

_NO_LANE = const(0, 8)


class LaneView:
    """Rebuilds terms without lanes. Subclasses say what the inputs are."""

    def __init__(self, wave: int) -> None:
        self.wave = wave
        self._seen: dict[tuple[Term, Term], Term] = {}

    def input(self, term: Term, lane: Term) -> Term:
        raise NotImplementedError

    def combine(self, term: Term, args: list[Term]) -> Term:
        return rebuild(term, args)

    def at(self, term: Term, lane: Term) -> Term:
        key = (term, lane if term.varying else _NO_LANE)
        if (found := self._seen.get(key)) is None:
            found = self._seen[key] = self.visit(*key)
        return found

    def visit(self, term: Term, lane: Term) -> Term:
        args = term.args
        match term.op:
            case "const":
                return term
            case "input":
                return self.input(term, lane)
            case "lane_id":
                return lane
            case "read_lane":
                return self.at(args[0], self.at(args[1] & self.wave - 1, lane))
            case "lane_bit":
                return self.at((args[0] >> make("lane_id", 8, (), (self.wave,), True)).field(0, 1), lane)
            case "ballot":
                bit = args[0].resize(self.wave)
                bits = [self.at(bit << i, const(i, 8)) for i in range(self.wave)]
                either = variable("a", self.wave, False) | variable("b", self.wave, False)
                return reduce(lambda a, b: self.combine(either, [a, b]), bits)
            case "select" | "and" | "or":
                # What a known condition rules out is never looked at, so the choices in it do not count.
                first = self.at(args[0], lane)
                if term.op == "select" and first.op == "const":
                    return self.at(args[1 if first is TRUE else 2], lane)
                if first is (FALSE if term.op == "and" else TRUE):
                    return first
        return self.combine(term, [self.at(arg, lane) for arg in args])


class SymbolicLane(LaneView):
    """Every VGPR input is an uninterpreted function of the lane."""

    def input(self, term: Term, lane: Term) -> Term:
        return uninterpreted(f"cell {term.params[0]}", term.width, lane) if term.varying else term


def uninterpreted(name: str, width: int, *args: Term) -> Term:
    return make("apply", width, args, (name,), False)
