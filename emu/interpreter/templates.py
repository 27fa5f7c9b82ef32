"""An ALU instruction or a move, as a list of numpy calls. The opcode's own function builds the list.

Instructions that differ only in their names and registers share one template.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

import emu.isa.ops  # noqa: F401  (registers every opcode's function)
from emu.isa.execute import Execution
from emu.isa.freedom import UNDEFINED, Freedom
from emu.isa.machine import Machine, Query, UnsupportedError
from emu.isa.pseudo import MOVES, Mover
from emu.isa.semantics import SEMANTICS
from emu.isa.storage import Byte, Bytes, Storage, assemble, bytes_of, map_terms
from emu.kernels import KERNELS
from emu.kernels.arrays import UNSIGNED, Array
from emu.kernels.floating import ANY_NAN_KERNELS
from emu.terms.evaluate import seen_bit_for_bit
from emu.terms.term import FALSE, TRUE, Term, const, make, postorder, rebuild, rewrite, variable
from ir.aco.program import SCC, VCC, Instruction, Operand, Temp, Undef
from ir.isa.constants import Constant
from ir.isa.matrix import is_matrix
from ir.isa.mode import FloatMode
from ir.isa.opcodes import NIR_PREFIX, Opcode, find_opcode

_ZERO: Byte = (const(0, 8), 0)
_KILL = frozenset({"kill"})
_UNSHAPED = ("definitions", "operands", "source", "flags", "memory", "dual", "masks", "line")
_FORM, _OPERAND_FORM = (
    attrgetter(*(x.name for x in fields(of) if x.name not in _UNSHAPED)) for of in (Instruction, Operand)
)
_MOST_TEMPLATES = 1 << 13
_TEMPLATES: dict[Hashable, dict[Hashable, "Template"]] = {}


@dataclass(frozen=True, slots=True)
class Write:
    definition: int
    """Its position among the instruction's definitions."""
    words: tuple[int, ...]
    """The slots of the dwords that hold the definition."""
    masks: tuple[int, ...]
    """The bits of each that are written."""
    lanes: int | None
    """The slot that says which lanes are written, unless all are."""


@dataclass(eq=False, slots=True)
class Template:
    """Values live in numbered slots."""

    instruction: Instruction
    opcode: Opcode
    mode: FloatMode
    asked: dict[Query, None]
    crosses_lanes: bool
    constants: list[Any] = field(default_factory=list)
    inputs: list[tuple[int, tuple[str, int, int]]] = field(default_factory=list)
    """A slot, then `operand` or `old` with a temporary's position and a dword; `exec`, `active`, `undefined` with
    whether it varies and a number; or the name of an attribute."""
    steps: list[tuple[int, Term, Callable[..., Any], list[int]]] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    floats: list[int] = field(default_factory=list)
    """The float operands, as the opcode's function gets them."""
    has_floats: bool = False
    """Whether any operand or result is a float."""
    has_promises: bool = False
    """Whether a result can be undefined, as it is where a flag does not hold."""
    claim: int | None = None

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        """The value in each slot."""
        values = self.constants.copy()
        for (slot, _), array in zip(self.inputs, inputs, strict=True):
            values[slot] = array
        for slot, _, call, sources in self.steps:
            values[slot] = call(*[values[source] for source in sources])
        return values


class _Markers(Freedom):
    """Exact hardware, with a mark on each float result and on each value that rests on a promise."""

    def __init__(self) -> None:
        self.floats: list[Term] = []
        self.results = self.undefined_values = 0

    def alias(self, derived: Term, source: Term) -> None:
        self.floats.append(derived)

    def float_result(self, value: Term, *_: Any, **__: Any) -> Term:
        self.results += 1
        return make("result", value.width, (value,), (self.results - 1,))

    def flag(self, kind: str, purpose: str = "") -> Term:
        return self.undefined(FALSE, varying=False) if kind == UNDEFINED else FALSE

    def undefined(self, actual: Term, *guesses: Term, varying: bool) -> Term:
        self.undefined_values += 1
        return make("assume", actual.width, (actual, FALSE), (self.undefined_values,))

    def assume(self, value: Term, condition: Term) -> Term:
        return make("assume", value.width, (value, condition))


class _Ports(Storage):
    """Hands out a variable for each dword that is read, and notes what is written."""

    def __init__(self, instruction: Instruction, wave: int, allocated: bool, freedom: Freedom) -> None:
        super().__init__(wave, allocated, freedom)
        self.reads, self.definitions = list(instruction.reads()), list(instruction.writes())
        self.has_floats = any(type_.is_float for type_ in find_opcode(instruction.opcode).operands)
        self.inputs: dict[Term, tuple[str, int, int]] = {self.exec: ("exec", 0, 0), self.active: ("active", 0, 0)}
        self.writes: list[tuple[int, list[Byte | None], Term]] = []

    def _input(self, kind: str, position: int, index: int, varying: bool) -> Term:
        term = variable(f"{kind} {position} {index}", 32, varying)
        self.inputs[term] = (kind, position, index)
        return term

    def _dwords(self, kind: str, position: int, temp: Temp) -> Bytes:
        count = -(-(offset_of(temp) + temp.reg_class.size) // 4)
        return bytes_of(*(self._input(kind, position, i, temp.reg_class.is_vgpr) for i in range(count)))

    def read_dwords(self, temp: Temp) -> Bytes:
        return self._dwords("operand", self.reads.index(temp), temp)

    def read(self, temp: Temp) -> Bytes:
        return self.read_dwords(temp)[offset_of(temp) :][: temp.reg_class.size]

    def previous(self, temp: Temp, size: int, offset: int = 0) -> Bytes:
        return self._dwords("old", self.definitions.index(temp), temp)[offset_of(temp) - offset :][:size]

    def arbitrary(self, name: str, size: int, varying: bool) -> Bytes:
        terms = [self._input("undefined", varying, len(self.inputs), varying) for _ in range(0, size, 4)]
        return bytes_of(*terms)[:size]

    def on_active_lanes(self, data: Bytes) -> list[Byte]:
        """Every operand passes through here. Arithmetic on constants would be folded, and its liberties with it."""
        return map_terms(data, lambda x: make("literal", x.width, (x,)) if self.has_floats and x.op == "const" else x)

    def set_exec(self, data: Bytes) -> None:
        """Only the first call does anything: an instruction that writes exec has it among its definitions."""
        if not hasattr(self, "exec"):
            super().set_exec(data)

    def write(self, temp: Temp, data: Sequence[Byte | None], lanes: Term = TRUE, offset: int = 0) -> None:
        if temp.register and temp.register.is_special(SCC):
            data = bytes_of(assemble([byte for byte in data if byte]).ne(0).resize(32))
        if not (self.allocated or temp.name is None):
            data, offset = data[offset:][: temp.reg_class.size], 0
        if not temp.reg_class.is_vgpr and any(byte and byte[0].varying for byte in data):
            raise UnsupportedError("a VGPR where a scalar is needed")
        placed = [*[None] * (offset_of(temp) - offset), *data]
        self.writes.append((self.definitions.index(temp), placed + [None] * (-len(placed) % 4), lanes))


def offset_of(temp: Temp) -> int:
    """The byte of its first dword at which a temporary starts."""
    return temp.register.start % 4 if temp.register else 0


def _shape(instruction: Instruction) -> Hashable:
    """All but its names and the numbers of its registers. Plain tuples hash much faster than instructions do."""
    names: dict[str | None, int] = {None: 0}
    numbers: dict[int, int] = {}
    # Whether the registers of a matrix instruction overlap is part of its meaning.
    keeps_numbers = is_matrix(instruction.opcode)

    def shape(source: Temp | Constant | Undef) -> Hashable:
        if not isinstance(source, Temp):
            return source
        reg_class, register = source.reg_class, source.register
        own = names.setdefault(source.name, len(names)), reg_class.is_vgpr, reg_class.size, reg_class.linear
        if not register:
            return own
        number, byte = divmod(register.start, 4)
        if (register.is_vgpr or number < VCC) and not keeps_numbers:
            number = -1 - numbers.setdefault(number, len(numbers))
        return own, register.is_vgpr, number, byte, register.size

    definitions = [(shape(x.temp), x.flags - _KILL) for x in instruction.definitions]
    operands = [(shape(x.source), _OPERAND_FORM(x), x.flags - _KILL) for x in instruction.operands]
    return _FORM(instruction), len(definitions), *definitions, *operands


def template_for(instruction: Instruction, machine: Machine, allocated: bool) -> Template:
    """For one instruction, or one half of a VOPD pair. Raises UnsupportedError if it has no model."""
    if len(_TEMPLATES) > _MOST_TEMPLATES:
        _TEMPLATES.clear()
    side = instruction.opcode.startswith(NIR_PREFIX) and machine.after
    known = _TEMPLATES.setdefault(
        (_shape(instruction), machine.target, machine.mode, machine.wave, allocated, side), {}
    )
    # Most ask no open question, and so serve under any answers.
    answers = tuple(machine.answers.items())
    if not (template := known.get(None) or known.get(answers)):
        template = _compile(replace(instruction, dual=None), replace(machine, asked={}), allocated)
        known[answers if template.asked else None] = template
    machine.asked.update(template.asked)
    return template


def _compile(instruction: Instruction, machine: Machine, allocated: bool) -> Template:
    target, mode, wave, markers = machine.target, machine.mode, machine.wave, _Markers()
    ports, opcode = _Ports(instruction, wave, allocated, markers), find_opcode(instruction.opcode, target.gfx)
    claim = TRUE
    if opcode.name in MOVES:
        Mover(instruction, ports, "").run()
    else:
        execution = Execution(instruction, opcode, machine, ports, "")
        execution.write()
        claim = execution.claim
    semantics = SEMANTICS.get(opcode.name)
    crosses_lanes = bool(instruction.dpp or (semantics and (semantics.lanes or semantics.whole_wave)))
    template = Template(instruction, opcode, mode, machine.asked, crosses_lanes)

    chunks = [[data[i : i + 4] for i in range(0, len(data), 4)] for _, data, _ in ports.writes]
    words = [[assemble([byte or _ZERO for byte in chunk]) for chunk in own] for own in chunks]
    roots = [*markers.floats, claim, *(x for own in words for x in own), *(lanes for *_, lanes in ports.writes)]
    marked = dict(zip(roots, _with_operands_marked(roots, markers.floats), strict=True))
    found = _lay_out(template, list(marked.values()), ports.inputs)
    slots = {term: found[new] for term, new in marked.items()}
    template.floats = [slots[term] for term in markers.floats]
    template.has_floats = bool(markers.floats or markers.results) or any(x.op == "approximate" for x in found)
    template.has_promises = any(term.op == "assume" for term in found)
    template.claim = None if claim is TRUE else slots[claim]
    for (definition, _, lanes), own, terms in zip(ports.writes, chunks, words, strict=True):
        masks = tuple(sum(0xFF << 8 * i for i, byte in enumerate(chunk) if byte) for chunk in own)
        where = None if lanes is TRUE else slots[lanes]
        template.writes.append(Write(definition, tuple(slots[term] for term in terms), masks, where))
    return template


def _with_operands_marked(roots: list[Term], floats: list[Term]) -> list[Term]:
    def step(term: Term, args: list[Term]) -> Term:
        new = rebuild(term, args)
        return make("operand", new.width, (new,)) if term in floats and term.op != "const" else new

    return rewrite(roots, step) if floats else roots


def _first(value: Array, *_: Array) -> Array:
    return value


def _lay_out(template: Template, roots: list[Term], inputs: dict[Term, tuple[str, int, int]]) -> dict[Term, int]:
    order = postorder(roots, inputs.__contains__)
    slots = {term: slot for slot, term in enumerate(order)}
    exact_nans = seen_bit_for_bit(roots, order)
    for slot, term in enumerate(order):
        template.constants.append(np.full((1, 1), term.value, UNSIGNED[term.width]) if term.op == "const" else None)
        if term in inputs or term.op == "input":
            template.inputs.append((slot, inputs.get(term) or (term.params[0], 0, 0)))
        elif term.op in ("literal", "operand", "result", "assume"):
            template.steps.append((slot, term, _first, [slots[arg] for arg in term.args]))
        elif term.op != "const":
            kernel = KERNELS[term.op] if term in exact_nans else ANY_NAN_KERNELS.get(term.op, KERNELS[term.op])
            call = partial(kernel, term.width, *term.params)
            template.steps.append((slot, term, call, [slots[arg] for arg in term.args]))
    return slots
