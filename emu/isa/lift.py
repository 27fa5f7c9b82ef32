"""A program's meaning: the terms for its outputs."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import emu.isa.ops  # noqa: F401  (registers every opcode's function)
from emu.isa.execute import Execution
from emu.isa.freedom import Freedom
from emu.isa.machine import Machine, UnsupportedError
from emu.isa.pseudo import MOVES, Mover
from emu.isa.storage import Bytes, Storage, assemble, bytes_of, input_terms, piece_sizes, pieces
from emu.terms.bits import all_of
from emu.terms.term import TRUE, Term, const, make, variable
from ir.aco.interface import Interface
from ir.aco.printer import format_instruction
from ir.aco.program import SCC, Definition, Instruction, Program, Temp
from ir.isa.constants import Constant
from ir.isa.mode import DENORM_MODES, ROUND_MODES, FloatMode
from ir.isa.opcodes import Opcode, expand, find_opcode

NO_EFFECT = frozenset(
    expand(
        """s_{nop,sleep,sleep_var,setprio,clause,delay_alu,singleuse_vdst,inst_prefetch,icache_inv,version,code_end}
        s_{inc,dec}perflevel s_ttracedata{,_imm} s_wakeup s_wait_{idle,event} s_waitcnt{,_depctr}
        s_waitcnt_{exp,lgkm,vm,vs}cnt s_wait_{bvh,ds,exp,km,load,sample,store}cnt s_wait_{load,store}cnt_dscnt
        v_{nop,clrexcp,pipeflush} p_logical_{start,end} p_end_linear_vgpr"""
    )
)
"""Timing, caches, tracing and markers: none changes a value."""
ENDS = frozenset(expand("s_endpgm{,_saved,_ordered_ps_done}"))
MODE_WRITES = {"s_round_mode": ("round", ROUND_MODES), "s_denorm_mode": ("denorm", DENORM_MODES)}
_UPSETS_STATE = re.compile(
    r"^s_(c?branch|set(?!prio)|swappc|call|rfe|trap|subvector|mov_fed|(round|denorm)_mode)|movrel|swaprel|^p_.*phi"
)
_CHANGES_EXEC = re.compile(r"^p_(discard|demote|end_wqm)|^v_cmpx")
_LOADS = re.compile(r"_(load|read|sample|gather)")


@dataclass(frozen=True, slots=True)
class Output:
    name: str
    value: tuple[Term, ...]
    """Right on the lanes in `active`."""
    everywhere: tuple[Term, ...]
    """Right on all lanes."""
    active: Term
    is_vgpr: bool
    temp: Temp | None
    site: int
    """The position of the instruction that makes it an output."""
    effect: str | None = None
    """If it is an operand of a side effect that is not modelled: that instruction's opcode and fields."""


@dataclass(frozen=True, slots=True)
class Step:
    """An instruction, with the values that it defined."""

    instruction: Instruction
    values: tuple[tuple[Term, ...], ...]
    active: Term
    claim: Term = TRUE


@dataclass(slots=True)
class Lifted:
    inputs: dict[str, tuple[Term, ...]] = field(default_factory=dict)
    outputs: dict[str, Output] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    unmodelled: dict[str, tuple[int, str]] = field(default_factory=dict)
    """The line and name of what an opaque term stands for, by the term's first parameter."""
    opaque: list[tuple[int, str]] = field(default_factory=list)
    """The line and name of each instruction that has no model."""
    trusted_until: float = math.inf
    """The first site at which something not modelled may change any register, the mode or the flow of control."""
    unsupported: list[tuple[int, str]] = field(default_factory=list)
    """The line and name of what makes this no program that can be run on the target."""


def lift(
    program: Program, machine: Machine, freedom: Freedom, peer: Program | None = None, first: bool = True
) -> Lifted:
    """The meaning of a program. In a pair, `peer` is the other side, and `first` says that this one is `before`."""
    return Lifter(program, machine, Storage(machine.wave, program.is_allocated, freedom), peer, first).run()


class Lifter:
    """Runs straight-line code."""

    def __init__(self, program: Program, machine: Machine, storage: Storage, peer: Program | None, first: bool) -> None:
        self.program = program
        self.machine = machine.running(program, first)
        self.storage = storage
        self.lifted = Lifted()
        self.output_counts: Counter[str] = Counter()
        self.effects = 0
        self.site = 0
        self._stated_mode: FloatMode | None = None
        self.interface = Interface(program, peer, first)

    def run(self) -> Lifted:
        if self.program.has_control_flow:
            self.lifted.unsupported.append((next(self.program.instructions()).line, "control flow between blocks"))
            return self.lifted
        self._bind_inputs()
        for block in self.program.blocks:
            self._run_block(block.mode, block.instructions)
        self._finish()
        return self.lifted

    def _run_block(self, mode: FloatMode, instructions: Iterable[Instruction]) -> None:
        if mode != self._stated_mode:
            self._stated_mode, self.machine = mode, replace(self.machine, mode=mode)
        ended = False
        for instruction in instructions:
            if ended and instruction.opcode not in NO_EFFECT | ENDS:
                self._distrust(instruction.line, "an instruction after s_endpgm")
            ended = ended or instruction.opcode in ENDS
            self._step(instruction)
            self.site += 1

    def _distrust(self, line: int, reason: str) -> None:
        self.lifted.unsupported.append((line, reason))
        self.lifted.trusted_until = min(self.lifted.trusted_until, self.site)

    def _finish(self) -> None:
        if self.interface.exec_is_a_result:
            self.site -= 1
            self._output("exec", bytes_of(self.storage.exec), None)

    def _bind_inputs(self) -> None:
        for name, temp in self.interface.inputs.items():
            self._bind_input(name, temp)

    def _bind_input(self, name: str, temp: Temp) -> None:
        if temp.register and temp.register.is_special(SCC):
            terms = [variable(name, 1, False)]
            self.storage.write(temp, bytes_of(terms[0].resize(32)))
        else:
            terms = input_terms(name, temp.reg_class.size, temp.reg_class.is_vgpr)
            self.storage.write(temp, bytes_of(*terms))
        self.lifted.inputs[name] = tuple(terms)

    def _step(self, instruction: Instruction) -> None:
        storage = self.storage
        opcodes = [find_opcode(part.opcode, self.machine.target.gfx) for part in instruction.parts]
        scalar = opcodes[0].is_salu or opcodes[0].name.startswith("v_s_")
        storage.freedom.begin(self.site, not scalar)
        active, claim = storage.active, TRUE
        try:
            for opcode in opcodes:
                if not opcode.exists_on(self.machine.target):
                    problem = f"{opcode.name}, which {self.machine.target} lacks"
                    self.lifted.unsupported.append((instruction.line, problem))
                    raise UnsupportedError(problem)
            claim = self._execute(instruction, opcodes)
        except UnsupportedError as error:
            self.lifted.opaque.append((instruction.line, str(error)))
            self._opaque(instruction, opcodes[0], str(error))
        self._record(instruction, active, claim)

    def _record(self, instruction: Instruction, active: Term, claim: Term) -> None:
        storage = self.storage
        values = tuple(pieces(storage.on_active_lanes(storage.read(temp))) for temp in instruction.writes())
        self.lifted.steps.append(Step(instruction, values, active, claim))
        for name, (definer, temp) in self.interface.results.items():
            if definer is instruction:
                self._output(name, storage.read(temp), temp)

    def _execute(self, instruction: Instruction, opcodes: list[Opcode]) -> Term:
        name, site = opcodes[0].name, self._label(instruction)
        if name in MOVES:
            Mover(instruction, self.storage, site).run()
        elif name == "p_unit_test":
            self._unit_test(instruction)
        elif name in MODE_WRITES:
            self.machine = replace(self.machine, mode=written_mode(instruction, self.machine.mode))
        elif name in ("p_branch", "p_cbranch_z", "p_cbranch_nz"):
            self._branch(instruction)
        elif name not in NO_EFFECT and name not in ENDS and name != "p_startpgm":
            parts = zip(instruction.parts, opcodes, strict=True)
            executions = [Execution(part, opcode, self.machine, self.storage, site) for part, opcode in parts]
            for execution in executions:
                execution.write()
            return executions[0].claim
        return TRUE

    def _label(self, instruction: Instruction) -> str:
        """A name for the instruction's undefined values, which its counterpart on the other side is likely to share."""
        return next((f"{temp.name}.operand" for temp in instruction.writes() if temp.name), f"line{self.site}")

    def _operands(self, instruction: Instruction) -> list[tuple[Bytes, Temp | None]]:
        mover = Mover(instruction, self.storage, self._label(instruction))
        return [(mover.operand(i, 4, all_lanes=True), o.temp) for i, o in enumerate(instruction.operands)]

    def _output(
        self, key: str, data: Bytes, temp: Temp | None, effect: str | None = None, all_lanes: bool = False
    ) -> None:
        """A key that repeats is told apart by order: `1`, `1.1`, `1.2`."""
        storage, count = self.storage, self.output_counts[key]
        self.output_counts[key] += 1
        name = f"{key}.{count}" if count else key
        everywhere = pieces(storage.for_bits(data))
        value = everywhere if all_lanes else pieces(storage.for_bits(storage.on_active_lanes(data)))
        active, is_vgpr = TRUE if all_lanes else storage.active, bool(temp and temp.reg_class.is_vgpr)
        self.lifted.outputs[name] = Output(name, value, everywhere, active, is_vgpr, temp, self.site, effect)

    def _unit_test(self, instruction: Instruction) -> None:
        operands = self._operands(instruction)
        first = instruction.operands[0].source if operands else None
        key = "_"
        if isinstance(first, Constant):
            key, operands = str(int(first.text, 0)) if first.kind != "float" else first.text, operands[1:]
        if instruction.definitions:
            raise UnsupportedError("the value of a p_unit_test")
        for data, temp in operands:
            self._output(key, data, temp)

    def _branch(self, instruction: Instruction) -> None:
        """Its output is whether it is taken. With no operand it tests exec."""
        storage, operands = self.storage, self._operands(instruction)
        tested = pieces(storage.for_bits(operands[0][0])) if operands else (storage.exec,)
        is_zero = all_of(piece.eq(0) for piece in tested)
        taken = {"p_cbranch_z": is_zero, "p_cbranch_nz": ~is_zero}.get(instruction.opcode, TRUE)
        self._output(" ".join(("branch", *instruction.fields)).replace(",", ""), bytes_of(taken.resize(8)), None)
        for temp in instruction.writes():
            storage.write(temp, storage.arbitrary(f"{self._label(instruction)}.branch", temp.reg_class.size, False))

    def _opaque(self, instruction: Instruction, opcode: Opcode, reason: str) -> None:
        """Stand in for an instruction with no model, by values that are equal only if everything about it is."""
        storage = self.storage
        shape = f"{_shape(instruction)} under {self.machine.mode}"
        operands = self._operands(instruction)
        seen = [storage.read_dwords(temp) if temp else data for data, temp in operands]
        seen = [storage.on_all_lanes(x) if o.is_vgpr else x for x, o in zip(seen, instruction.operands, strict=True)]
        inputs = (storage.exec, const(self.effects, 32), *(x for data in seen for x in pieces(storage.for_bits(data))))

        def unknown(part: str, bits: int, varying: bool) -> Term:
            self.lifted.unmodelled[shape] = (instruction.line, reason)
            return make("opaque", bits, inputs, (shape, part), varying)

        is_memory = opcode.format == "MEMORY"
        is_load = is_memory and _LOADS.search(opcode.name) and not re.search("volatile|atomic|acquire", shape)
        if _UPSETS_STATE.search(opcode.name):
            self._distrust(instruction.line, reason)
        elif not (instruction.definitions and (is_load or opcode.is_valu)):
            self.effects += 1
            for data, temp in [(bytes_of(storage.exec), None), *operands]:
                self._output(opcode.name, data, temp, f"{self.effects} {shape}", all_lanes=not is_memory)
        for index, temp in enumerate(instruction.writes()):
            size, offset, is_vgpr = temp.reg_class.size, 0, temp.reg_class.is_vgpr
            if temp.register and "d16" not in opcode.name:
                # For all that is known, it writes whole dwords.
                offset = temp.register.start % 4
                size = -(-(offset + size) // 4) * 4
            data = bytes_of(*(unknown(f"{index}.{i}", 8 * n, is_vgpr) for i, n in enumerate(piece_sizes(size))))
            if size > temp.reg_class.size:
                # It may as well keep the other bytes, so those are equal only if they were.
                old = storage.for_bits(storage.previous(temp, size, offset))
                for i in (*range(offset), *range(offset + temp.reg_class.size, size)):
                    data[i] = (assemble([data[i]]) ^ assemble([old[i]]), 0)
            storage.write(temp, data, storage.active if is_vgpr and opcode.format != "PSEUDO" else TRUE, offset)
        if _CHANGES_EXEC.search(opcode.name):
            storage.set_exec(bytes_of(unknown("exec", self.machine.wave, False)))


def written_mode(instruction: Instruction, mode: FloatMode) -> FloatMode:
    """The mode below an `s_round_mode` or `s_denorm_mode`."""
    stem, values = MODE_WRITES[instruction.opcode]
    if not re.fullmatch(r"(imm:(\d|1[0-5]))?", " ".join(instruction.fields)):
        raise UnsupportedError(f"{instruction.opcode} with an immediate other than 0 to 15")
    bits = instruction.number("imm") or 0
    return mode.updated({f"{stem}32": values[bits & 3], f"{stem}16_64": values[bits >> 2]})


def _shape(instruction: Instruction) -> str:
    """An instruction's text without its names and registers."""

    def anonymous(temp: Temp) -> Temp:
        return Temp(f"_{temp.register.start % 4 if temp.register else 0}", temp.reg_class)

    def part_shape(part: Instruction) -> str:
        operands = [replace(o, source=anonymous(o.temp), flags=frozenset()) if o.temp else o for o in part.operands]
        definitions = [Definition(anonymous(definition.temp)) for definition in part.definitions]
        return format_instruction(replace(part, definitions=tuple(definitions), operands=tuple(operands), dual=None))

    return " :: ".join(map(part_shape, instruction.parts))
