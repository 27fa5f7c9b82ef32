"""What a user should know about a pair besides its verdict."""

from collections.abc import Iterator
from dataclasses import replace

from emu.isa.freedom import Freedom
from emu.isa.lift import lift
from emu.isa.machine import Machine
from emu.terms.bits import all_of
from emu.terms.term import TRUE, rewrite
from ir.aco.dialects import is_known_version
from ir.aco.program import SCC, Block, Program, Source
from ir.isa.opcodes import find_opcode
from ir.isa.target import Target
from ir.legality import problems
from verify.kernel.fragments import Pair
from verify.kernel.prover import Prover
from verify.kernel.refinement import hardware
from verify.settings import Settings

_CLAIMS = frozenset({"nuw", "is16bit", "is24bit"})
_MOST_FOR_A_CLAIM = 16
UNPROVED_CLAIM = "(nuw), (is16bit) or (is24bit) in after could not be proved"


def source_warnings(source: Source, target: Target) -> Iterator[str]:
    if source.mesa and not is_known_version(source.mesa):
        yield f"the notation and flags of Mesa {source.mesa} are taken to be those of {source.before.dialect}"
    yield from _encoding_warnings(source, target)
    for program in source.programs if not source.provenance else ():
        yield from _register_warnings(program)


def pair_warnings(pair: Pair, settings: Settings) -> Iterator[str]:
    yield from _claim_warnings(pair, settings)
    yield from _fragment_warnings(pair)


def _register_warnings(program: Program) -> Iterator[str]:
    read = [(instruction.line, temp) for instruction in program.instructions() for temp in instruction.reads()]
    if not program.is_allocated and any(temp.name and temp.register and temp.register.is_vgpr for _, temp in read):
        line = next((line for line, temp in read if not temp.register), read[0][0])
        yield f"line {line}: not every temporary has a register, so this side's registers are not checked"


def _fragment_warnings(pair: Pair) -> Iterator[str]:
    before, after = pair.source.programs
    if not any(i.opcode == "p_unit_test" for program in (before, after) for i in program.instructions()):
        results = [n for n, t in before.unread_temps().items() if not (t.register and t.register.is_special(SCC))]
        defined = {temp.name for instruction in after.instructions() for temp in instruction.writes()}
        if lost := [f"%{name}" for name in results if name not in defined]:
            yield f"not compared, as after lacks it: {', '.join(lost)}; name the outputs with p_unit_test"


def _encoding_warnings(source: Source, target: Target) -> list[str]:
    def found(program: Program) -> list[str]:
        return [
            f"line {instruction.line}: after cannot be encoded, though before can: {problem}"
            for instruction in program.instructions()
            for problem in problems(instruction, target, program.wave)
        ]

    new = found(source.after) if source.after else []
    return [] if new and found(source.before) else new


def _claim_warnings(pair: Pair, settings: Settings) -> Iterator[str]:
    """`(nuw)` and its kin are assumptions in `before`, but claims in `after`."""
    stated = rewrite([step.claim for step in pair.before.steps], hardware)
    claims = [step for step in pair.after.steps if step.claim is not TRUE and step.claim not in stated]
    if not claims or settings.method == "test":
        return
    prover = Prover(pair.wave, settings)
    for step in claims:
        goal = ~all_of(stated) | step.claim
        if not prover.prove(goal).proved_by:
            yield f"line {step.instruction.line}: {UNPROVED_CLAIM}"


def new_claims(source: Source, machine: Machine, settings: Settings) -> Iterator[str]:
    """In a long program that a person wrote, the claims of `after` that `before` does not make of the same name."""

    def claims(program: Program) -> dict[tuple[str | None, str], int]:
        written = ((x, d.temp, d.flags) for x in program.instructions() for d in x.definitions)
        read = ((x, o.temp, o.flags) for x in program.instructions() for o in x.operands if o.temp)
        return {(temp.name, flag): x.line for x, temp, flags in (*written, *read) for flag in flags & _CLAIMS}

    if source.provenance:
        return
    old, new = map(claims, source.programs)
    lines = {line for claim, line in new.items() if claim not in old}
    after = source.programs[1]
    for last in (x for x in after.instructions() if x.line in lines):
        # The arithmetic that leads to it, with any value for what is loaded or merged.
        needed, cone = {temp.name for temp in last.reads()}, [last]
        for x in reversed([x for x in after.instructions() if x.line < last.line and find_opcode(x.opcode).typed]):
            if len(cone) < _MOST_FOR_A_CLAIM and any(temp.name in needed for temp in x.writes() if temp.name):
                needed |= {temp.name for temp in x.reads()}
                cone.insert(0, x)
        part = replace(after, blocks=(Block(tuple(cone), machine.mode),))
        lifted = lift(part, replace(machine, asked={}), Freedom(), part)
        if lifted.opaque or not Prover(after.wave, settings).prove(lifted.steps[-1].claim, cheaply=True).proved_by:
            yield f"line {last.line}: {UNPROVED_CLAIM}"
