"""The program after register allocation and its machine code, as a pair."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace

from ir.aco.flow import Flow
from ir.aco.program import Source
from ir.machine.code import MachineCode
from ir.machine.lift.annotations import annotated
from ir.machine.lift.program import Lifter, scratch_half
from ir.machine.lift.pseudo import for_one_wave, spelt_out, without_last_exit
from ir.machine.lift.stretches import Stretches
from ir.machine.waits.workgroup import Workgroup


@dataclass(frozen=True, slots=True, kw_only=True)
class MachinePair(Source):
    code: MachineCode
    """With the storage and semantics of the IR's accesses, and with its barriers."""
    workgroup: Workgroup
    obstacles: tuple[tuple[int, str], ...]
    """The lines of the code for which `after` does not stand, and why."""
    silent_exits: tuple[int, ...]
    """The lines of the branches by which a fragment shader ends with no last export."""
    lowered: Callable[[], "MachinePair"] | None = field(default=None, compare=False)
    """The same pair up to the assembler, if the log has that dump."""


def paired(
    source: Source, code: MachineCode, workgroup: Workgroup, lowered: Callable[[], MachinePair] | None = None
) -> MachinePair:
    """`source` has the program after register allocation."""
    sets_scratch = any(scratch_half(x.instruction, code.target.gfx) for x in code.instructions)
    has_barrier = any(x.instruction.opcode.startswith("s_barrier") for x in code.instructions)
    is_alone = workgroup.has_several_waves is False and not has_barrier
    before = spelt_out(for_one_wave(source.before) if is_alone else source.before, code.target, sets_scratch)
    flow = Flow(before)
    numbers = [int(node.label[2:]) for node in flow.nodes] + [len(before.blocks)]
    loops = {numbers[header]: range(numbers[header], numbers[body.stop]) for header, body in flow.loops.items()}
    stretches = Stretches(code, before, loops)
    if len(stretches.exits) < sum(x.opcode.startswith("p_exit_early") for x in before.instructions()):
        stretches.before = before = replace(before, blocks=tuple(map(without_last_exit, before.blocks)))
    stretches = Stretches(annotated(stretches), before, loops)
    lifter = Lifter(stretches, source.before)
    shared = {x.name: getattr(source, x.name) for x in fields(Source)}
    shared.update(before=before, after=lifter.program())
    branches = [(at, x.instruction.line) for at, x in enumerate(stretches.code.instructions) if x.target is not None]
    is_fragment = before.stage and before.stage.is_fragment
    silent = tuple(line for at, line in branches if is_fragment and stretches.is_silent(at))
    return MachinePair(
        **shared,
        code=stretches.code,
        workgroup=workgroup,
        obstacles=tuple(lifter.obstacles),
        silent_exits=silent,
        lowered=lowered,
    )
