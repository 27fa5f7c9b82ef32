"""A program must compute what its NIR does."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from ir.aco.program import PRECISE, PRESERVED, Source
from ir.isa.opcodes import find_opcode
from ir.nir.lift import NirPair
from verify.results import Obligation, Outcome, Verdict

_MOST_SHOWN = 5
_FLAGS = {flag: flag for flag in sorted(PRECISE)} | {flag: f"{flag}Preserve" for flag in PRESERVED}
_UNCHECKED = (
    "what ACO claims with (nuw), (is16bit), (is24bit) and the kinds of blocks, which the later passes rely on",
    "the registers of the arguments, the setting up of scratch, and that the float mode is the one that NIR asks for",
    "that an access is aligned as its opcode needs, and that a load of more than NIR reads cannot fault",
)


def _lost_flags(pair: NirPair) -> Iterator[str]:
    """Such a program still computes the right values, but the passes below it may take a liberty that NIR forbids."""
    before, after = pair.programs
    asked = {d.temp.name: (x.line, d.flags) for x in before.instructions() for d in x.definitions if d.flags}
    for x in after.instructions():
        types = find_opcode(x.opcode).results
        for result in x.definitions[:1] if types and types[0].is_float else ():
            line, flags = asked.get(result.temp.name, (0, frozenset()))
            if lost := [word for flag, word in _FLAGS.items() if flag in flags - result.flags]:
                yield f"line {x.line}: {x.opcode} lacks {' and '.join(lost)}, which the NIR on line {line} has"


def nir_outcome(pair: NirPair, compare: Callable[[Source], Outcome]) -> Outcome:
    if pair.obstacles:
        return Outcome([Obligation("", Verdict.UNSUPPORTED, why, line) for line, why in pair.obstacles])
    outcome = compare(pair)
    warnings = [*outcome.warnings, *islice(_lost_flags(pair), _MOST_SHOWN)]
    return replace(outcome, unchecked=(*outcome.unchecked, *pair.assumed, *_UNCHECKED), warnings=warnings)
