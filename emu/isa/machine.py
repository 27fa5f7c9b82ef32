"""The GPU that a program runs on. Opcodes learn of it only through these questions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from ir.aco.dialects import Dialect
from ir.aco.program import Program
from ir.errors import LocatedError
from ir.isa.addressing import AddressKind
from ir.isa.mode import FloatMode
from ir.isa.questions import QUESTIONS, answer_to
from ir.isa.target import Gfx, Target

T = TypeVar("T")
Query = tuple[Callable[..., Any], Any]


class UnsupportedError(LocatedError):
    """An instruction, or something about it, is not modelled. The cause reads well after "no model of"."""


class IllegalError(UnsupportedError):
    """The program breaks a rule of the hardware or of ACO's IR, so it has no meaning. The cause says which."""


@dataclass(frozen=True, slots=True)
class Machine:
    target: Target
    mode: FloatMode
    wave: int
    answers: Mapping[str, str]
    asked: dict[Query, None] = field(default_factory=dict)
    """Every question put so far. Two machines that answer all of them alike give a program the same meaning."""
    after: Dialect | None = None
    """If it runs a pair's `after`, that program's dialect. What NIR leaves undefined is garbage there."""

    def running(self, program: Program, first: bool) -> "Machine":
        """For one side of a pair. `first` says that it is `before`."""
        return replace(self, after=None if first else program.dialect)

    def _note(self, question: Callable[..., Any], argument: object, reply: T) -> T:
        self.asked[question, argument] = None
        return reply

    def since(self, gfx: Gfx) -> bool:
        return self._note(Machine.since, gfx, self.target.gfx >= gfx)

    def flushes_inputs(self, bits: int) -> bool:
        return self._note(Machine.flushes_inputs, bits, self.mode.flushes_inputs(bits))

    def flushes_results(self, bits: int) -> bool:
        return self._note(Machine.flushes_results, bits, self.mode.flushes_results(bits))

    def rounding(self, bits: int) -> str:
        return self._note(Machine.rounding, bits, self.mode.rounding(bits))

    def fuses_mix(self, _: None = None) -> bool:
        stated = self.mode.fused_mad_mix
        return self._note(Machine.fuses_mix, None, self.target.fused_mad_mix if stated is None else stated)

    def answer(self, question: str) -> str:
        """The answer in force to an open hardware question."""
        return self._note(Machine.answer, question, answer_to(question, self.answers))

    def answer_before(self, gfx: Gfx, question: str) -> str:
        """The same for a question that is settled, in favour of its default, from that generation on."""
        default = QUESTIONS[question].default
        if question in self.answers and self.answers[question] != default:
            return default if self.since(gfx) else self.answer(question)
        # The generation makes no difference here, so it is not noted as asked.
        return default if self.target.gfx >= gfx else self.answer(question)

    def address_wraps(self, kind: AddressKind) -> bool:
        """Whether such an access sums its registers and offsets in 32 bits. A global address is a 64-bit sum."""
        return kind != "global" and self.answer(f"{kind}_address_wrap") == "wraps"

    @property
    def open_questions(self) -> list[str]:
        """Those on which a program's meaning has depended."""
        return sorted(argument for question, argument in self.asked if question is Machine.answer)
