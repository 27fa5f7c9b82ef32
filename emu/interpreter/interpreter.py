"""Steps waves through a whole program. The waves that stand at one block run it together."""

import math
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from emu.interpreter import lanes
from emu.interpreter.accesses import CONSTANT_DATA, MemoryInstruction, decode
from emu.interpreter.control import BRANCHES, Control, Paths
from emu.interpreter.encoding import misplaced
from emu.interpreter.environment import Environment
from emu.interpreter.interface import WaveInterface, branch_as_output
from emu.interpreter.lanes import Step
from emu.interpreter.ordering import (
    acquired,
    is_private,
    is_release,
    is_volatile,
    may_order,
    publishes,
    release_outline,
    released,
    scalar_view,
    space_of,
    unfixed,
    waits_for_others,
)
from emu.interpreter.state import Event, Hardware, State, Traced, own_bytes
from emu.interpreter.steps import Deferred, computing, demote, discard, end_wqm, exit_early, is_helper, with_masks
from emu.interpreter.templates import offset_of
from emu.interpreter.unmodelled import Unmodelled, export, last_export
from emu.interpreter.words import Word, constant, in_any_lane, whole_quads
from emu.isa.lift import ENDS, MODE_WRITES, NO_EFFECT
from emu.isa.machine import IllegalError, Machine, UnsupportedError
from emu.isa.pseudo import MOVES
from emu.isa.semantics import SEMANTICS
from emu.kernels.arrays import Array
from ir.aco.access import REDUCTIONS
from ir.aco.flow import Flow, is_phi
from ir.aco.helper_lanes import needs_exact, starts_in_wqm
from ir.aco.program import Instruction, Program
from ir.isa.opcodes import expand, find_opcode
from ir.legality.memory import placement_problems

TRIPS = 1000
"""How many times a wave may go round loops, unless a run says otherwise."""
_HARDWARE = Hardware()
_ACCESSES = (MemoryInstruction, Unmodelled)
WITHOUT_EFFECT = NO_EFFECT | {*expand("p_debug_info s_{dcache_inv,dcache_wb,gl1_inv}")}
_SKIPPED = WITHOUT_EFFECT | {*BRANCHES, "p_startpgm"}
_BUILDERS: dict[str, Callable[[Instruction, Machine], Step]] = {
    **dict.fromkeys(expand("p_bpermute{,_readlane,_shared_vgpr,_permlane,_gfx6,_gfx10w64,_gfx11w64}"), lanes.permute),
    **dict.fromkeys(("lds_param_load", "ds_param_load"), lanes.load_parameter),
    **dict.fromkeys(("p_spill", "p_reload"), lanes.spill),
    "p_as_uniform": lanes.as_uniform,
    "p_start_linear_vgpr": lanes.start_linear,
    "ds_bpermute_b32": lanes.permute,
    "ds_swizzle_b32": lanes.swizzle,
}
_STEPS: dict[str, Callable[[Instruction, State], None]] = {
    **dict.fromkeys(("p_exit_early_if", "p_exit_early_if_not"), exit_early),
    "p_discard_if": discard,
    "p_demote_to_helper": demote,
    "p_end_wqm": end_wqm,
    "p_is_helper": is_helper,
    "exp": export,
}
OWN_OPCODES = {*_BUILDERS, *_STEPS, *BRANCHES, *expand("p_{phi,linear_phi,boolean_phi,startpgm,unit_test,constaddr}")}
OWN_OPCODES |= {*REDUCTIONS, *expand("p_barrier{,_signal,_wait}")}
"""Those that the interpreter itself gives a meaning, other than loads, stores and atomics."""


@dataclass(slots=True)
class Run:
    """What some waves did."""

    state: State
    cut_off: Array
    """The waves that went round loops too often, or were left out. They count for nothing."""
    trips: int
    """The most that any other wave made."""
    visited: Array
    """(waves, nodes): which wave ran which block."""


class Interpreter:
    """A program made ready for one target. Raises UnsupportedError for what it cannot run.

    `peer` is the other side of a pair, and `first` says that this one is `before`. If `lazy`, an ALU instruction is
    made ready when it first runs, and a run raises UnsupportedError if it has a form with no model.
    """

    def __init__(
        self, program: Program, machine: Machine, peer: Program | None = None, first: bool = True, lazy: bool = False
    ) -> None:
        self._is_lazy = lazy
        self.program, self.machine, self.allocated = program, machine.running(program, first), program.is_allocated
        self.flow = Flow(program)
        self._encoded = misplaced(program, peer) if peer and not first else {}
        self.control = Control(program, self.flow, self.allocated, self._encoded)
        self.interface = WaveInterface(program, peer, first)
        self.unmodelled: list[Unmodelled] = []
        self.unphased: frozenset[str] = frozenset()
        """The spaces in which a store may pass a barrier, so that what other waves see there is not fixed."""
        self._unfixed = unfixed(self.flow)
        own = release_outline(program)
        self._counts_releases = "release" in own and own == release_outline(peer or program)
        self._adds_helpers = not self.control.has_masks and starts_in_wqm(program, peer)
        self._bodies = list(self._compile())
        self.work = 0.0
        """What its runs have cost so far, in ALU instructions on a few waves. Unlike time, it is the same every day."""
        self._sizes = [
            (3 + sum(bool(step) for _, step in body), sum(isinstance(step, _ACCESSES) for _, step in body))
            for body in self._bodies
        ]

    def _compile(self) -> Iterator[list[tuple[Instruction, Step | None]]]:
        machine, stated = self.machine, None
        for node, ways in zip(self.flow.nodes, self.flow.linear_successors, strict=True):
            body: list[tuple[Instruction, Step | None]] = []
            for block in node.blocks:
                if block.mode != stated:
                    stated, machine = block.mode, replace(machine, mode=block.mode)
                for instruction in block.instructions:
                    try:
                        if instruction.opcode in MODE_WRITES:
                            machine = _with_mode(machine, instruction)
                        elif instruction.opcode in BRANCHES and not ways:
                            body.append((instruction, partial(branch_as_output, instruction)))
                        else:
                            body.append((instruction, self._step(instruction, machine)))
                    except UnsupportedError as error:
                        raise error.at(line=instruction.line) from None
            yield body

    def _step(self, instruction: Instruction, machine: Machine) -> Step | None:
        for part in instruction.parts:
            if not (opcode := find_opcode(part.opcode, machine.target.gfx)).exists_on(machine.target):
                raise IllegalError(f"{opcode.name}, which {machine.target} lacks")
        name = instruction.opcode
        if name in _SKIPPED or is_phi(instruction):
            return None
        if name in ENDS:
            return self._end
        is_fixed = space_of(instruction) not in self._unfixed.get(id(instruction), ())
        step = self._plain_step(self._encoded.get(id(instruction), instruction), machine, is_fixed)
        if instruction.memory.done:
            step = partial(last_export, instruction, step, self.interface.discards)
        if may_order(instruction) and (acquired(instruction) or released(instruction)):
            step = partial(_synchronise, instruction, step)
        if self._counts_releases and (is_release(instruction) or publishes(instruction)):
            step = partial(_publish, instruction, step)
        if instruction.masks or (needs_exact(instruction) and self._adds_helpers):
            return partial(with_masks, instruction, step)
        return step

    def _plain_step(self, instruction: Instruction, machine: Machine, is_fixed: bool) -> Step:
        name, reason = instruction.opcode, instruction.opcode
        if name.startswith("p_exit_early"):
            return partial(exit_early, instruction, exports=self.interface.exits_export)
        if name in _STEPS:
            return partial(_STEPS[name], instruction)
        if self._is_lazy and (name in SEMANTICS or name in MOVES) and name not in _BUILDERS:
            return Deferred(instruction, machine, self.allocated)
        if name in REDUCTIONS:
            return lanes.reduction(instruction, machine, self.interface.peer.language == self.program.language)
        if name in _BUILDERS:
            return _BUILDERS[name](instruction, machine)
        if name == "p_unit_test" and not instruction.definitions:
            return partial(self.interface.unit_test, instruction)
        if name == "p_constaddr":
            return partial(_constant_address, instruction)
        if name.startswith("p_barrier"):
            return partial(_barrier, instruction)
        if find_opcode(name).format == "MEMORY":
            for problem in placement_problems(instruction, machine.target.gfx):
                raise IllegalError(problem)
            if not (is_fixed or is_private(instruction)) and (is_volatile(instruction) or not instruction.definitions):
                self.unphased |= {space_of(instruction)}
            if access := decode(instruction):
                return MemoryInstruction(instruction, access, machine, is_fixed)
            fields = instruction.memory
            if words := " ".join((*["lds"] * fields.lds, *["tfe"] * fields.tfe, *fields.other)):
                reason = f"{name} with {words}"
        else:
            try:
                return computing(instruction, machine, self.allocated)
            except UnsupportedError as error:
                reason = error.cause
                if instruction.dual:
                    raise
        self.unmodelled.append(Unmodelled(instruction, machine, reason, is_fixed))
        return self.unmodelled[-1]

    def _end(self, state: State) -> None:
        self.interface.finish(state)
        state.stop(state.running)

    def run(
        self,
        environment: Environment,
        hardware: Hardware = _HARDWARE,
        *,
        trips: int = TRIPS,
        patience: float = math.inf,
        effort: float = math.inf,
        only: Array | None = None,
        trace: bool = False,
        deadline: float = math.inf,
    ) -> Run:
        """Run the waves of an environment, or those that `only` marks. At the deadline, the rest are cut off.

        After `patience` trips, so are waves that keep the others waiting: those that loop on while most do not.
        Once the run has added `effort` to `work`, no wave goes round a loop again.
        """
        state, paths = State(self.program, self.allocated, environment, hardware), Paths()
        state.trace = [] if trace else None
        state.memory.unphased = self.unphased
        self.interface.start(state)
        if self.program.launch == "merged" and not self.control.has_masks:
            state.set_exec(~np.zeros_like(state.exec))
        if self._adds_helpers:
            state.exact, state.in_wqm = state.exec, True
            state.set_exec(whole_quads(state.exec))
        cut_off = ~state.alive if only is None else ~only
        state.alive = ~cut_off
        at, made = np.zeros((2, state.waves, 1), np.int64)
        visited = np.zeros((state.waves, len(self.flow.nodes)), np.bool_)
        most_work, access = self.work + effort, 4 + int(state.active.sum()) / 64
        with np.errstate(all="ignore"):
            while state.alive.any():
                node = int(at[state.alive].min())
                state.set_running(state.alive & (at == node))
                visited[:, node] |= state.running[:, 0]
                self.work += self._sizes[node][0] * (1 + state.waves / 64) + self._sizes[node][1] * access
                for way, waves in self._run_node(state, paths, node, deadline):
                    at[waves] = way
                    if way <= node:
                        made += waves
                        most = min(trips, patience) if 4 * np.count_nonzero(waves) <= state.waves else trips
                        is_over = waves & (made > (most if self.work < most_work else 0))
                        cut_off, state.alive = cut_off | is_over, state.alive & ~is_over
                if time.monotonic() > deadline:
                    cut_off, state.alive = cut_off | state.alive, np.zeros_like(cut_off)
        return Run(state, cut_off, int((made * ~cut_off).max()), visited)

    def _run_node(self, state: State, paths: Paths, node: int, deadline: float) -> list[tuple[int, Array]]:
        control, has_left = self.control, False
        control.enter(state, paths, node)
        for instruction, step in self._bodies[node]:
            if state.has_ended or time.monotonic() > deadline:
                return []
            active = state.active
            if step:
                step(state)
            elif instruction.opcode == "p_logical_end" and not has_left:
                control.leave_logically(state, paths, node)
                has_left = True
            if self.interface.results:
                self.interface.defined(instruction, state, active)
            if state.trace is not None:
                temps = instruction.writes()
                values = [own_bytes(state.read(temp), offset_of(temp), temp.reg_class.size) for temp in temps]
                state.trace.append(Traced(instruction, values, active, state.stored))
                state.stored = []
        if state.has_ended:
            return []
        if not self.flow.linear_successors[node]:
            self._end(state)
            return []
        if not has_left:
            control.leave_logically(state, paths, node)
        return control.leave(state, paths, node)


def _with_mode(machine: Machine, instruction: Instruction) -> Machine:
    stem, values = MODE_WRITES[instruction.opcode]
    if not re.fullmatch(r"(imm:(\d|1[0-5]))?", " ".join(instruction.fields)):
        raise UnsupportedError(f"{instruction.opcode} with an immediate other than 0 to 15")
    bits = instruction.number("imm") or 0
    return replace(
        machine, mode=machine.mode.updated({f"{stem}32": values[bits & 3], f"{stem}16_64": values[bits >> 2]})
    )


def _synchronise(instruction: Instruction, step: Step, state: State) -> None:
    step(state)
    for space in acquired(instruction) | released(instruction):
        state.memory.next_phase(space, state.running)
        if space not in state.memory.unphased and instruction.opcode.startswith("p_barrier"):
            state.memory.next_phase(scalar_view(space), state.running)


def _publish(instruction: Instruction, step: Step, state: State) -> None:
    """Another wave that sees an atomic or a message may count on every release before it. More do no harm."""
    step(state)
    if not (what := publishes(instruction)):
        state.memory.note("releases", state.running)
        return
    released_so_far = Word(
        ((1 << np.minimum(state.memory.count("releases"), 32).astype(np.uint64)) - 1).astype(np.uint32)
    )
    if state.hardware.tracks_undefined:
        released_so_far = released_so_far.loosened(~released_so_far.bits)
    is_seen = state.environment.shared & (in_any_lane(state.active) if instruction.memory.storage else state.running)
    state.emit(f"releases before {what}", Event(instruction, is_seen, is_seen, [released_so_far], 32, False, False))


def _barrier(instruction: Instruction, state: State) -> None:
    """The other waves of the workgroup count on each of these."""
    if waits_for_others(instruction) and instruction.opcode != "p_barrier_signal":
        state.emit(
            "workgroup barrier", Event(instruction, state.running, state.running, [constant(1)], 32, False, True)
        )


def _constant_address(instruction: Instruction, state: State) -> None:
    address = CONSTANT_DATA + sum(int(state.operand(operand)[0].bits[0, 0]) for operand in instruction.operands[:1])
    lanes.clobber_scratch(state, instruction)
    state.write(instruction.definitions[0].temp, [constant(address), constant(address >> 32)], None)
