"""An instruction as templates: the terms that the opcode's one definition builds, with holes for what it reads.

Two instructions that compute the same from the same bytes have the same template, however they are spelt, and a
template has a hole for exactly those operands, bytes and lanes that its result depends on.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import Literal, NamedTuple

from emu.isa.execute import Execution
from emu.isa.freedom import Freedom
from emu.isa.machine import IllegalError, Machine, UnsupportedError
from emu.isa.operands import constant_bytes, operand_type
from emu.isa.pseudo import MOVES, Mover
from emu.isa.semantics import SEMANTICS
from emu.isa.storage import Byte, Bytes, Storage, assemble, bytes_of, input_terms, runs
from emu.terms.bits import first_lane, lane_bit, lane_id, read_lane, select, table
from emu.terms.term import TRUE, Term, postorder, rebuild, rewrite, variable
from ir.aco.program import Definition, Instruction, Operand, RegClass, Register, Temp
from ir.isa.constants import Constant
from ir.isa.dpp import swizzle_source
from ir.isa.opcodes import find_opcode
from ir.isa.target import Gfx


def hole(index: int, width: int, varying: bool = True) -> Term:
    return variable(f"#{index}", width, varying)


def instantiate(template: Term, args: Sequence[Term]) -> Term:
    return rewrite([template], lambda t, below: args[int(t.params[0][1:])] if _is_hole(t) else rebuild(t, below))[0]


def _is_hole(term: Term) -> bool:
    return term.op == "input" and term.params[0].startswith("#")


IN_LDS_UNIT = {"ds_swizzle_b32": 0, "ds_bpermute_b32": 1}
"""They touch no memory. Each has the number of the operand that it moves between lanes."""
SELECT = select(hole(0, 1), hole(1, 32), hole(2, 32))
NONZERO = {size: hole(0, 8 * size).ne(0) for size in (1, 2, 4, 8)}
FIRST_LANE = {wave: read_lane(hole(0, 32), first_lane(hole(1, wave, False)), wave) for wave in (32, 64)}


class Traits(NamedTuple):
    across: tuple[bool, ...]
    """For each hole, whether it is read in other lanes."""
    varying: bool
    """It differs from lane to lane even if its arguments do not."""
    permutes: bool
    """It does if those that it reads in other lanes do."""
    crosses: bool
    is_logic: bool
    """It treats each bit of its arguments alike."""


@cache
def traits(template: Term) -> Traits:
    terms = postorder([template])
    holes = sorted(filter(_is_hole, terms), key=lambda term: int(term.params[0][1:]))
    remote = set(postorder(term.args[0] for term in terms if term.op in ("read_lane", "ballot")))
    varying, permutes = (
        instantiate(template, [hole(index, term.width, term in varies) for index, term in enumerate(holes)]).varying
        for varies in (set[Term](), remote)
    )
    is_logic = all(_is_hole(t) or (t.op in ("and", "or", "xor", "not", "select") and t.width > 1) for t in terms)
    return Traits(tuple(term in remote for term in holes), varying, permutes, bool(remote), is_logic)


class Read(NamedTuple):
    """What fills a hole: bytes of an operand, its bit for the lane or its truth, exec, or what a result replaces."""

    kind: Literal["operand", "lane_bit", "scc", "exec", "old", "arbitrary"]
    number: int
    """Of the operand or the definition."""
    offset: int
    size: int


@dataclass(frozen=True, slots=True, eq=False)
class Piece:
    """Bytes that an instruction writes, or if `size` is 0 a lane mask's bit or scc."""

    shape: "Shape"
    definition: int
    offset: int
    """From the start of the definition's first dword."""
    size: int
    template: Term
    reads: tuple[Read, ...]
    in_all_lanes: bool
    """Whatever exec is."""


class Stage(Storage):
    """Runs one instruction on given operands, and keeps what it writes."""

    def __init__(
        self, shape: "Shape", freedom: Freedom, given: dict[Read, Bytes], name: str = "", knows_exec: bool = True
    ) -> None:
        wave = shape.machine.wave
        super().__init__(wave, False, freedom)
        self.given, self.name = given, name
        self.inputs: dict[Term, Read] = {}
        self.written: list[tuple[Sequence[Byte | None], Term, int]] = []
        self.exec = assemble(self._bytes("exec", 0, wave // 8, False))
        self.active = lane_bit(self.exec) if knows_exec else TRUE
        self.claim = TRUE
        instruction = shape.instruction
        if instruction.opcode in MOVES:
            Mover(instruction, self, "").run()
        elif instruction.opcode in IN_LDS_UNIT:
            data = select(
                self.active, assemble(self.for_bits(self._bytes("operand", IN_LDS_UNIT[instruction.opcode], 4))), 0
            )
            moved = read_lane(data, self._source_lane(instruction, shape.machine), wave)
            self.write(instruction.definitions[0].temp, bytes_of(moved), self.active)
        else:
            execution = Execution(instruction, shape.opcode, shape.machine, self, "")
            execution.write()
            self.claim = execution.claim

    def _source_lane(self, instruction: Instruction, machine: Machine) -> Term:
        fields, wave, data = instruction.memory, machine.wave, IN_LDS_UNIT[instruction.opcode]
        offset, is_swizzle = fields.offset | fields.offset0 | fields.offset1 << 8, not data
        is_known = swizzle_source(offset, 0) is not None if is_swizzle else len(instruction.operands) > data
        if not is_known or len(instruction.operands) > data + 2 or fields.other or fields.gds:
            raise UnsupportedError(f"{instruction.opcode} with these operands and fields")
        if is_swizzle:
            return table((swizzle_source(offset, lane) or 0 for lane in range(wave)), lane_id(wave), 8)
        source = (assemble(self.for_bits(self._bytes("operand", 0, 4))) + offset >> 2).resize(8)
        is_in_halves = wave == 64 and machine.since(Gfx.GFX10) and not machine.since(Gfx.GFX12)
        return source & 31 | lane_id(wave) & 32 if is_in_halves else source & wave - 1

    def _bytes(
        self, kind: Literal["operand", "exec", "old", "arbitrary"], index: int, size: int, varying: bool = True
    ) -> Bytes:
        data: list[Byte] = []
        for term in input_terms(f"{self.name} {kind} {index}", size, varying):
            self.inputs[term] = Read(kind, index, len(data), term.width // 8)
            data += bytes_of(term)
        for read, known in self.given.items():
            if (read.kind if read.kind in ("exec", "old", "arbitrary") else "operand", read.number) == (kind, index):
                data[read.offset : read.offset + len(known)] = known
        return data

    def read_dwords(self, temp: Temp) -> Bytes:
        start = temp.register.start if temp.register else 0
        return self._bytes("operand", int(temp.name or 0), (start + temp.reg_class.size + 3) // 4 * 4)

    def read(self, temp: Temp) -> Bytes:
        return self.read_dwords(temp)[temp.register.start if temp.register else 0 :][: temp.reg_class.size]

    def on_active_lanes(self, data: Bytes) -> list[Byte]:
        return list(data)

    def previous(self, temp: Temp, size: int, offset: int = 0) -> Bytes:
        return self._bytes("old", int(temp.name or 0), size)

    def arbitrary(self, name: str, size: int, varying: bool) -> Bytes:
        return self._bytes("arbitrary", len(self.inputs), size, varying)

    def set_exec(self, data: Bytes) -> None:
        """A definition that is exec says so itself."""

    def write(self, temp: Temp, data: Sequence[Byte | None], lanes: Term = TRUE, offset: int = 0) -> None:
        self.written.append((data, lanes, (temp.register.start if temp.register else 0) - offset))

    def result(self, definition: int, offset: int, size: int) -> Term:
        """In the lanes that run. An instruction that skips some of those leaves what was there."""
        data, lanes, start = self.written[definition]
        if not size:
            whole = assemble([byte for byte in data if byte])
            bit = whole.args[0] if whole.op == "ballot" else whole.ne(0)
            return (
                TRUE if bit is self.active else bit.args[1] if bit.op == "and" and bit.args[0] is self.active else bit
            )
        new = assemble([byte for byte in data[offset - start :][:size] if byte])
        if lanes is TRUE or lanes is self.active:
            return new
        return select(
            lanes, new, assemble(self._bytes("old", definition, (offset + size + 3) // 4 * 4)[offset:][:size])
        )


class Shape:
    """An instruction without its names, registers and constants, on one machine."""

    def __init__(self, instruction: Instruction, machine: Machine) -> None:
        self.machine = replace(machine, asked={})
        self.opcode = find_opcode(instruction.opcode, machine.target.gfx).on(machine.target.gfx, machine.wave)
        if not self.opcode.exists_on(machine.target):
            raise IllegalError(f"{self.opcode.name}, which {machine.target} lacks")
        definitions = tuple(Definition(_numbered(i, d.temp), d.flags) for i, d in enumerate(instruction.definitions))
        operands = tuple(self._anonymous(i, operand) for i, operand in enumerate(instruction.operands))
        self.instruction = replace(instruction, definitions=definitions, operands=operands, dual=None, line=0)
        semantics, dpp = SEMANTICS.get(self.opcode.name), instruction.dpp
        is_whole = semantics and (semantics.whole_wave or semantics.lanes) and self.opcode.name != "p_bpermute_wave64"
        self.reads_inactive = bool(is_whole) or instruction.fetch_inactive
        self.stays_in_quad = self.opcode.format == "VINTERP_INREG" or bool(dpp and dpp.control == "quad_perm")
        stage = Stage(self, Freedom(), {})
        self.has_claim = stage.claim is not TRUE
        self.pieces = [piece for index in range(len(definitions)) for piece in self._pieces(stage, index)]
        self._constants: dict[tuple[int, Constant], int] = {}

    def _anonymous(self, index: int, operand: Operand) -> Operand:
        source = operand.source
        if not isinstance(source, Constant):
            return operand.with_source(
                _numbered(index, source if isinstance(source, Temp) else Temp("", source.reg_class))
            )
        if is_part_of_shape(self.opcode.name, index):
            return operand
        size = max(self.opcode.operands[index].size(self.machine.wave), 4) if self.opcode.typed else 4
        return replace(operand, source=Temp(str(index), RegClass(False, size)), flags=frozenset())

    def constant(self, index: int, constant: Constant) -> int:
        """The bits that a constant has in that operand."""
        if not self.opcode.typed:
            return constant.copied_bits(4)
        if (index, constant) not in self._constants:
            type_ = operand_type(self.opcode, index, self.instruction.operands[index])
            data = constant_bytes(constant, type_, self.opcode.name, self.machine)
            self._constants[index, constant] = sum(
                term.params[0] % (1 << 8 * at + 8) >> 8 * at << 8 * i for i, (term, at) in enumerate(data)
            )
        return self._constants[index, constant]

    def _pieces(self, stage: Stage, definition: int) -> list[Piece]:
        (data, lanes, start), temp = stage.written[definition], self.instruction.definitions[definition].temp
        types = self.opcode.results
        if types and not (type_ := types[min(definition, len(types) - 1)]).bits and type_.kind != "matrix":
            spans, lanes = [(0, 0)], stage.active if type_.is_lane_mask else TRUE
        else:
            own = temp.register.start if temp.register else 0
            edges = [0, *(min(max(edge - start, 0), len(data)) for edge in (own, own + temp.reg_class.size)), len(data)]
            stretches = [(a, data[a:b]) for a, b in pairwise(edges) if start + a >= 0]
            spans = [(start + a + at, size) for a, part in stretches for at, size in runs(part) if part[at]]
        templates = [self._with_holes(_narrowed(stage.result(definition, *span)), stage.inputs) for span in spans]
        return [Piece(self, definition, *span, *x, lanes is TRUE) for span, x in zip(spans, templates, strict=True)]

    def _with_holes(self, result: Term, inputs: dict[Term, Read]) -> tuple[Term, tuple[Read, ...]]:
        def field(term: Term) -> tuple[Term, int, int] | None:
            whole = term.args[0] if term.op == "extract" else term
            return (whole, term.params[0] if term.op == "extract" else 0, term.width) if whole in inputs else None

        fields = list(filter(None, map(field, postorder([result], lambda term: field(term) is not None))))
        reads: dict[Read, Term] = {}

        def filled(term: Term, args: list[Term]) -> Term:
            if (found := field(term)) is None:
                return rebuild(term, args)
            whole, offset, width = found
            around = [x[1:] for x in fields if x[0] is whole and x[1] <= offset and offset + width <= x[1] + x[2]]
            start, bits = max(
                (x for x in around if not (x[0] % 8 or x[1] % 8)), key=lambda x: x[1], default=(0, whole.width)
            )
            read = inputs[whole]._replace(offset=inputs[whole].offset + start // 8, size=bits // 8)
            return reads.setdefault(read, hole(len(reads), bits, read.kind != "exec")).field(offset - start, width)

        done: dict[Term, Term] = {}

        def condition(term: Term) -> Read | None:
            """A lane mask that is read for the lane's own bit, or scc for whether it is set."""
            read = inputs.get(term.args[0]) if term.op in ("lane_bit", "eq") else None
            if not (read and read.kind == "operand" and self.opcode.typed):
                return None
            type_ = self.opcode.operands[read.number]
            return (
                read._replace(kind="scc")
                if type_.kind == "scc"
                else read._replace(kind="lane_bit")
                if type_.is_lane_mask
                else None
            )

        for term in postorder([result], lambda term: bool(field(term) or condition(term))):
            if read := condition(term):
                bit = reads.setdefault(read, hole(len(reads), 1))
                done[term] = ~bit if read.kind == "scc" else bit
            else:
                done[term] = filled(term, [] if field(term) else [done[arg] for arg in term.args])
        return done[result], tuple(reads)


def _narrowed(result: Term) -> Term:
    """A choice between 16-bit values does not read the bytes beside them."""
    if result.op != "extract" or (whole := result.args[0]).op != "select":
        return result
    condition, *ways = whole.args
    is_plain = all(x.op in ("input", "const") for x in ways)
    return select(condition, *(x.field(result.params[0], result.width) for x in ways)) if is_plain else result


def _numbered(index: int, temp: Temp) -> Temp:
    """Only where in its dword a narrow value lies makes a difference to what an instruction does."""
    register, size = temp.register, temp.reg_class.size
    return Temp(str(index), temp.reg_class, Register(True, register.start % 4, size) if register and size % 4 else None)


def is_part_of_shape(opcode: str, index: int) -> bool:
    """Whether a constant in that operand says what the instruction does."""
    return index > 0 if opcode.startswith("p_") and opcode in MOVES else (opcode, index) == ("v_interp_mov_f32", 0)
