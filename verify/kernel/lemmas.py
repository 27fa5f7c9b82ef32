"""A few instructions of each side, with variables for the values above them.

A variable can take every value that its term could, so a proof of the lemma holds of the programs. Its statement
holds no name, register or line, so one proof serves every place that has the same shape.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from operator import itemgetter
from typing import Any, TypeAlias

from emu.isa.freedom import Origin, Permissive, site_of
from emu.isa.storage import Bytes, assemble, bytes_of, input_terms, map_terms, pieces
from emu.terms.bits import all_of, ballot, lane_bit, select
from emu.terms.floats import flush, nan_from
from emu.terms.term import FALSE, TRUE, Term, const, postorder, rebuild, rewrite, variable
from ir.aco.dialects import Dialect
from verify.kernel.deadline import remembered
from verify.kernel.prover import Prover
from verify.kernel.refinement import Behaviour, Claim, Comparison, hardware
from verify.kernel.templates import Piece, Stage, hole, instantiate
from verify.settings import Settings

Step: TypeAlias = tuple[str, Any, tuple[int, ...]]
"""A kind, what sets it apart from others of that kind, and the earlier steps that it reads."""


_KNOWN: dict[str, str] = {}


def known_lemmas() -> dict[str, str]:
    """By `Lemma.key`: how a lemma was proved, and what the search found for it. Workers and runs may share these."""
    return _KNOWN


class _Once(Permissive):
    """An instruction that has made its choices has none left, though its readers still have theirs."""

    is_free = True

    def flag(self, kind: str, purpose: str = "") -> Term:
        return super().flag(kind, purpose) if self.is_free else FALSE

    def undefined(self, actual: Term, *guesses: Term, varying: bool) -> Term:
        return super().undefined(actual, *guesses, varying=varying) if self.is_free else actual

    def float_result(self, value: Term, name: str | None, free_zero_sign: bool, origin: Origin | None) -> Term:
        return super().float_result(value, name, free_zero_sign and self.is_free, origin)

    def read_bits(self, stored: Term, value: Term) -> Term:
        chosen = super().read_bits(stored, value)
        if self.is_free or chosen is value:
            return chosen
        return nan_from(value, variable(f"step {chosen.params[1]}", value.width, True))


@dataclass(frozen=True)
class Lemma:
    """Its last two steps are equal."""

    steps: tuple[Step, ...]
    wave: int
    liberties: Collection[str]
    dialect: Dialect

    @cached_property
    def _built(self) -> tuple[list[Bytes | Term], Claim]:
        freedom, assumed = _Once(self.liberties, self.dialect), [TRUE]
        done: list[Any] = []
        for index, (kind, param, below) in enumerate(self.steps):
            freedom.begin(index, True)
            freedom.is_free = True
            done.append(self._step(f"step{index:03}", kind, param, [done[i] for i in below], freedom, assumed))
        freedom.begin(len(done), True)
        freedom.is_free = True
        old, new = (bytes_of(x.resize(8)) if isinstance(x, Term) else x for x in done[-2:])
        # A reader that takes a NaN in parts must not choose each by itself.
        whole = {term for term, _ in old if set(bytes_of(term)) <= set(old)}
        old = map_terms(old, lambda term: freedom.read_bits(term, term) if term in whole else term)
        compared = all_of(x for x, (kind, *_) in zip(done, self.steps, strict=True) if kind == "where")
        promised = rewrite([all_of(assumed)], hardware)[0]
        comparison = Comparison("a cut point", pieces(old), pieces(new), compared, promised)
        return done, Claim([comparison], self.wave)

    @property
    def terms(self) -> list[Term | None]:
        """Of each step, if it fits one."""
        return [x if isinstance(x, Term) else assemble(x) if len(x) in (1, 2, 4, 8) else None for x in self._built[0]]

    @property
    def claim(self) -> Claim:
        return self._built[1]

    def key(self, terms: Sequence[Term], purpose: object, settings: Settings) -> str:
        """A hash of all that the claim says and of more terms. Lemmas of two targets often have the same."""
        (claim,) = self.claim.comparisons
        roots = (*claim.before, claim.assumed, claim.compared, *claim.after, *terms)
        numbers = {term: number for number, term in enumerate(postorder(roots))}
        graph = [(t.op, t.width, t.params, t.varying, [numbers[arg] for arg in t.args]) for t in numbers]
        rest = [numbers[root] for root in roots], len(claim.before), self.wave, purpose, settings.solvers, settings.smt
        return sha256(repr((graph, rest)).encode()).hexdigest()[:32]

    def _step(self, name: str, kind: str, param: Any, args: list[Any], freedom: _Once, assumed: list[Term]) -> Any:
        match kind:
            case "variable":
                size, varying, is_flushed, is_nonzero, width = param
                if not size:
                    return variable(name, 1, varying)
                terms = input_terms(name, size, varying)
                terms = [terms[0] & (1 << width) - 1] if width else terms
                assumed += [terms[0].ne(0)] * is_nonzero
                return bytes_of(*(map(flush, terms) if is_flushed else terms))
            case "const":
                return [(const(param[1] >> 8 * i, 8), 0) for i in range(3)] if param[0] == 3 else _constant(*param)
            case "undefined":
                return bytes_of(
                    *(freedom.undefined(const(0, x.width), varying=True) for x in input_terms("", param, True))
                )
            case "slice":
                return args[0][param[0] :][: param[1]]
            case "join":
                return [byte for part in args for byte in part]
            case "choose":
                return select(args[0], args[1], args[2])
            case "case":
                return bytes_of(select(args[0], assemble(args[1]), assemble(args[2])))
            case "lane_bit":
                return lane_bit(assemble(args[0]))
            case "flag" | "mask":
                return bytes_of(args[0].resize(32) if kind == "flag" else ballot(args[0], self.wave))
            case "apply":
                term = instantiate(param, [x if isinstance(x, Term) else assemble(x) for x in args])
                return bytes_of(term) if term.width > 1 else term
            case "site":
                return self._instruction(name, param, args, freedom, assumed)
        return args[0]

    def _instruction(
        self, name: str, site: tuple[Piece, bool, bool], args: list[Any], freedom: _Once, assumed: list[Term]
    ) -> Bytes | Term:
        def given(kind: str, arg: Any) -> Bytes:
            return (
                bytes_of(arg.resize(32) if kind == "scc" else ballot(arg, self.wave)) if isinstance(arg, Term) else arg
            )

        piece, is_free, claims = site
        shape = piece.shape
        # Two results of one instruction, or a result and its sign fill, would have to agree about its choices.
        sdwa = shape.instruction.sdwa
        freedom.is_free = is_free and len(shape.instruction.definitions) == 1 and not (sdwa and sdwa.destination.signed)
        freedom.begin(int(name[4:]), shape.instruction.definitions[0].temp.reg_class.is_vgpr or not piece.in_all_lanes)
        operands = {read: given(read.kind, arg) for read, arg in zip(piece.reads, args, strict=True)}
        stage = Stage(shape, freedom, operands, name, knows_exec=any(read.kind == "exec" for read in piece.reads))
        assumed += [stage.claim] * claims
        term = stage.result(piece.definition, piece.offset, piece.size)
        return bytes_of(term) if piece.size else term


def _constant(size: int, bits: int) -> Bytes | Term:
    return bytes_of(const(bits, 8 * size)) if size else const(bits, 1)


@dataclass(frozen=True, slots=True)
class Proof:
    method: str
    liberties: frozenset[str]
    departures: dict[int, tuple[Term, tuple[int | None, ...], tuple[int, ...]]]
    """For each instruction that does not compute what the hardware does: a template for what it does compute, with
    the step that fills each hole, or None if no value does, and the size of each."""


@remembered(1 << 16)
def prove(lemma: Lemma, choices: tuple[frozenset[tuple[str, Term]], ...], settings: Settings) -> Proof | None:
    claim, behaviours = lemma.claim, [dict(each) for each in choices]
    wanted = [sorted(each.items(), key=itemgetter(0)) for each in behaviours]
    key = lemma.key(
        [term for each in wanted for _, term in each], [[name for name, _ in each] for each in wanted], settings
    )
    if not (method := _KNOWN.get(key) or claim.prove(behaviours, Prover(lemma.wave, settings)).proved_by):
        return None
    _KNOWN[key] = method
    made = [claim.choices[name] for each in behaviours for name in each if name in claim.choices]
    departs = {site_of(choice) for choice in made}
    for index, (_, _, below) in enumerate(lemma.steps):
        departs |= {index} if departs.intersection(below) else set()
    sites = [i for i in sorted(departs) if i < len(lemma.steps) and lemma.steps[i][0] == "site"]
    values = claim.values([term for term in map(lemma.terms.__getitem__, sites) if term is not None], behaviours)
    liberties = frozenset(choice.params[0] for choice in made)
    return Proof(method, liberties, dict(zip(sites, (_template(value) for value in values), strict=True)))


def _template(value: Term) -> tuple[Term, tuple[int | None, ...], tuple[int, ...]]:
    own = [term for term in postorder([value]) if term.op == "input" and term.params[0].startswith("step")]
    holes = {term: hole(index, term.width, term.varying) for index, term in enumerate(own)}
    template = rewrite([value], lambda term, args: holes[term] if term in holes else rebuild(term, args))[0]
    steps = tuple(int(term.params[0][4:]) if term.params[0][4:].isdigit() else None for term in own)
    return template, steps, tuple(term.width // 8 for term in own)


def frozen(behaviours: Sequence[Behaviour]) -> tuple[frozenset[tuple[str, Term]], ...]:
    return tuple(frozenset(each.items()) for each in behaviours)
