"""Run a whole shader on inputs that a user gives, and list what it leaves: values, exports and stores."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from emu.interpreter.environment import UNDEFINED, Cell, Given
from emu.interpreter.interpreter import Interpreter
from emu.interpreter.liberties import Undecided, Watched
from emu.interpreter.state import State
from emu.interpreter.values import Input, Scalar, Value, exec_masks, input_bits
from emu.interpreter.words import ALL, Word, any_loose
from emu.isa.lift import NO_EFFECT
from emu.isa.machine import Machine, UnsupportedError
from emu.isa.pseudo import MOVES
from emu.kernels.arrays import UNSIGNED, Array
from ir.aco.interface import bare_results
from ir.aco.program import Instruction, Program, Source, Temp
from ir.aco.usage import value_types
from ir.errors import InputError, unknown
from ir.isa.opcodes import find_opcode
from ir.isa.target import Target
from ir.isa.types import Type

_MOST_TRIPS = 20_000
_STRAIGHT_LINE = NO_EFFECT | {*MOVES, "p_startpgm", "p_unit_test", "p_branch", "p_cbranch_z", "p_cbranch_nz"}
_SCALAR_INPUT = re.compile(r"s\d+|vcc_(lo|hi)|m0|scc")
_VECTOR_INPUT = re.compile(rf"v\d+|{UNDEFINED}(:\S+)?|attr\d+\.[xyzw]\.p[12]?0")


def needs_interpreter(program: Program) -> bool:
    """Whether it is more than straight-line arithmetic with named results."""
    names = {instruction.opcode for instruction in program.instructions()}
    has_access = any(find_opcode(x).format in ("MEMORY", "PSEUDO") or x == "s_sendmsg" for x in names - _STRAIGHT_LINE)
    return has_access or program.has_control_flow or ("p_unit_test" not in names and bool(bare_results(program)))


def is_input_name(name: str) -> bool:
    """Whether it names a register, an attribute, garbage or a dword of memory, which any shader can be given."""
    return "[" in name or bool(_SCALAR_INPUT.fullmatch(name) or _VECTOR_INPUT.fullmatch(name))


class ShaderEmulator:
    """As `Emulator`. An export's channels are outputs such as `exp mrt0.x`, and stores ones such as `buffer[0x10]`."""

    def __init__(self, source: Source, target: Target | None = None, *, after: bool = False, trace: bool = False):
        program, peer = (source.after, source.before) if after else (source.before, source.after)
        assert program
        self.file, self.trace, self.types = source.file, trace, value_types(*source.programs)
        self.machine = Machine(target or source.targets[0], program.blocks[0].mode, program.wave, source.answers)
        try:
            self.interpreter = Interpreter(program, self.machine, peer, not after)
        except UnsupportedError as error:
            raise UnsupportedError(f"not modelled: {error.cause}", source.file, error.line) from None
        for step in (step for step in self.interpreter.unmodelled if step.is_alu):
            raise UnsupportedError(f"not modelled: {step.reason}", source.file, step.instruction.line)
        self.unmodelled = sorted(
            {x.instruction.opcode for x in self.interpreter.unmodelled if x.is_memory and x.instruction.definitions}
        )
        self.inputs = self.interpreter.interface.inputs
        self.outputs: dict[str, tuple[str, Type | None]] = {}
        """Of the last run: whether each is an `output` or a `store`, and the type that it is best shown at."""
        self.steps: list[tuple[Instruction, list[tuple[str, Value]]]] = []
        """With `trace`: each instruction of the last run, with what it defined and stored."""

    def _environment(self, inputs: Mapping[str, Input], exec_mask: Scalar | Array | None, other_waves: bool) -> Given:
        values: dict[tuple[str, int], Array] = {}
        cells: dict[Cell, Array] = {}
        wave = self.machine.wave
        for name, given in inputs.items():
            name = name if name in self.inputs else name.removeprefix("%")
            temp = self.inputs.get(name)
            if not (temp or is_input_name(name)):
                raise unknown("input", name, self.inputs)
            if (name, 0) in values:
                raise InputError(f"input {name} is given twice")
            size = temp.reg_class.size if temp else 4
            is_vgpr = temp.reg_class.is_vgpr if temp else _VECTOR_INPUT.fullmatch(name)
            try:
                bits = input_bits(given, 8 * size, wave if is_vgpr else 1, self.types.get(name))
            except InputError as error:
                raise InputError(f"input {name}: {error.cause}") from None
            if "[" in name:
                cells[Cell.parse(name)] = bits.astype(np.uint32)[:, 0]
            elif size <= 4:
                values[name, 0] = bits.astype(np.uint32, copy=False)
            else:
                bits = bits.astype(np.uint64 if bits.dtype.kind == "u" else object)
                values |= {(name, i): (bits >> 32 * i & ALL).astype(np.uint32) for i in range(-(-size // 4))}
        masks = exec_masks(exec_mask, wave)
        counts = {len(array) for array in (masks, *values.values(), *cells.values())} - {1}
        if len(counts) > 1:
            raise InputError(f"the inputs differ in their numbers of waves: {sorted(counts)}")
        return Given(np.broadcast_to(masks, (max(counts, default=1), 1)), values, cells, other_waves)

    def run(
        self, inputs: Mapping[str, Input], exec_mask: Scalar | Array | None = None, *, other_waves: bool = False
    ) -> dict[str, Value]:
        environment = self._environment(inputs, exec_mask, other_waves)
        run = self.interpreter.run(environment, Watched(chooser=Undecided()), trips=_MOST_TRIPS, trace=self.trace)
        if run.cut_off.any():
            raise UnsupportedError(
                f"with these inputs, a wave goes round loops more than {_MOST_TRIPS:,} times", self.file, 1
            )
        state, values = run.state, dict[str, Value]()
        self.steps, self.outputs = [], {}
        for step in state.trace or ():
            temps = zip(step.instruction.writes(), step.values, strict=True)
            own = [(f"%{temp.name or 0}", _value(state, words, temp, step.lanes)) for temp, words in temps]
            values |= {name: value for name, value in own if name != "%0"}
            for space, addresses, word in step.stored:
                own += [(f"{space} at", _of_words(state, [Word(addresses)], 64, True, step.lanes))]
                own += [("data", _of_words(state, [word], 32, True, step.lanes))]
            self.steps.append((step.instruction, own))
        for (name, count), event in state.events.items():
            name += f" (time {count + 1})" * bool(count)
            lanes = event.lanes & event.happened if event.is_vgpr else event.happened
            values[name] = _of_words(state, event.words, event.width, event.is_vgpr, lanes)
            self.outputs[name] = ("output", self.types.get((event.temp and event.temp.name) or ""))
        stores = _stores(state)
        self.outputs |= dict.fromkeys(stores, ("store", None))
        return values | stores


def _value(state: State, words: Sequence[Word], temp: Temp, lanes: Array) -> Value:
    is_vgpr = temp.reg_class.is_vgpr
    return _of_words(state, words, 8 * temp.reg_class.size, is_vgpr, lanes if is_vgpr else state.exec[:1] >= 0)


def _of_words(state: State, words: Sequence[Word], width: int, is_vgpr: bool, lanes: Array) -> Value:
    shape, loose = (state.waves, state.wave if is_vgpr else 1), any_loose(words)
    parts = tuple(np.broadcast_to(x.bits.astype(UNSIGNED[width]) if width in (8, 16) else x.bits, shape) for x in words)
    if width == 64 and len(parts) == 2:
        parts = (parts[0] | parts[1].astype(np.uint64) << 32,)
    defined = np.broadcast_to(~state.lost if loose is None else ~(loose | state.lost), shape)
    return Value(parts, width, np.broadcast_to(lanes, shape), defined, False)


def _stores(state: State) -> dict[str, Value]:
    """Each dword that any wave stored to, by address. It is active in the waves that did."""
    stores = {}
    for space, table in state.memory.spaces.items():
        if space == "vgpr_spill":
            continue
        places, which = np.unique(np.stack([table["phase"], table["address"]], 1)[1:], axis=0, return_inverse=True)
        bits, written, loose = planes = np.zeros((3, len(places), state.waves, 1), np.uint32)
        for plane, column in zip(planes, ("bits", "written", "loose"), strict=True):
            plane[which.ravel(), table["wave"][1:], 0] = table[column][1:]
        for index, (phase, address) in enumerate(places.tolist()):
            is_stored, value = written[index] != 0, bits[index]
            if (~written[index][is_stored]).any():
                at, phases = np.full((1, 1), address, np.uint64), np.full((1, 1), phase, np.uint32)
                value = value | state.environment.load(space, at, phases, is_stored, ("", 0))[:, :1] & ~written[index]
            stores[str(Cell(space, address, phase))] = Value(
                (value,), 32, is_stored, (loose[index] == 0) & ~state.lost, False
            )
    return stores
