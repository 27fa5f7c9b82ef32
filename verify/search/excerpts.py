"""Cut a small pair out of two long programs, around a value on which they part."""

from contextlib import suppress
from dataclasses import replace

from ir.aco.printer import format_instruction, format_source
from ir.aco.program import SCC, SPECIAL_REGISTERS, Definition, Instruction, Operand, RegClass, Source, Temp
from ir.aco.reader import Overrides, parse
from ir.errors import InputError
from ir.isa.constants import Constant
from verify.kernel.masks import ALL
from verify.kernel.templates import Piece, Read
from verify.kernel.values import Site, Value
from verify.search.matching import Matcher
from verify.search.plans import Cutter


class _NoExcerptError(Exception):
    """A value has no spelling as a few instructions."""


class _Writer:
    """Writes the instructions of one side."""

    def __init__(self, cutter: Cutter, matcher: Matcher, inputs: dict[Value, Temp]) -> None:
        self.cutter, self.matcher, self.graph, self.inputs = cutter, matcher, cutter.graph, inputs
        self.lines: list[str] = []
        self._temps: dict[tuple[Value, bool], Temp] = {}

    def _temp(self, size: int, is_vgpr: bool, stem: str = "t") -> Temp:
        return Temp(f"{stem}{len(self._temps) + len(self.lines)}", RegClass(is_vgpr or size % 4 > 0, size))

    def _add(self, opcode: str, temp: Temp, *operands: Temp | int) -> Temp:
        sources = (x if isinstance(x, Temp) else Constant(str(x) if x <= 64 else hex(x)) for x in operands)
        self.lines.append(format_instruction(Instruction(opcode, (Definition(temp),), tuple(map(Operand, sources)))))
        return temp

    def write(self, value: Value, as_scc: bool = False) -> Temp:
        if (value, as_scc) not in self._temps:
            self._temps[value, as_scc] = self._write(value, as_scc)
        return self._temps[value, as_scc]

    def _write(self, value: Value, as_scc: bool) -> Temp:
        cutter, graph = self.cutter, self.graph
        if other := cutter.copy_of(value) or cutter.stand_ins.get(graph.resolved(value)):
            return self.write(other)
        if isinstance(value, Site):
            is_open = value.same is None or (value.is_exact and value.same in cutter.opened)
            if value.piece and is_open:
                return self._instruction(value.instruction, value.piece, value.args)
            return self.write(graph.resolved(value, pins=True), as_scc)
        if value.op == "apply" and cutter.is_opened(value) and (found := self.matcher.piece_of(value)):
            return self._instruction(*found, value.args)
        if value.op == "const" and value.size == 3:
            parts = [self.write(graph.const(value.param >> 8 * i, 1)) for i in range(3)]
            return self._add("p_create_vector", self._temp(3, True), *parts)
        if value.op == "const" and value.size <= 4:
            return self._add("p_parallelcopy", self._temp(value.size, False), value.param)
        if value.op == "join":
            parts = [self.write(part) for part in value.args]
            return self._add("p_create_vector", self._temp(value.size, any(x.reg_class.is_vgpr for x in parts)), *parts)
        if value.op == "slice" and value.args[0].size <= 8 and value.param % value.size == 0:
            whole = self.write(value.args[0])
            return self._add(
                "p_extract_vector", self._temp(value.size, whole.reg_class.is_vgpr), whole, value.param // value.size
            )
        if value.op == "undefined":
            return self.write(graph.const(0, value.size))
        value = graph.resolved(value, pins=True)
        if value not in self.inputs:
            size = value.size or (4 if as_scc else graph.wave // 8)
            register = SPECIAL_REGISTERS["scc"] if as_scc else None
            self.inputs[value] = Temp(
                f"in{len(self.inputs)}", RegClass((value.varying and value.size > 0) or size % 4 > 0, size), register
            )
        return self.inputs[value]

    def _operand(self, operand: Operand, fields: list[tuple[Read, Value]]) -> Operand:
        graph, source = self.graph, operand.source
        if isinstance(source, Constant):
            return operand
        if not fields or fields[0][0].kind == "lane_bit" or fields[0][0].kind == "scc":
            is_exec = isinstance(source, Temp) and source.register and source.register.is_exec
            if not fields:
                return operand if is_exec else operand.with_source(Constant("0"))
            return operand.with_source(self.write(fields[0][1], fields[0][0].kind == "scc"))
        parts, at = [], 0
        for read, value in sorted(fields, key=lambda field: field[0].offset):
            parts += [graph.const(0, read.offset - at)] * (read.offset > at) + [value]
            at = read.offset + read.size
        whole = graph.join([*parts, *[graph.const(0, -at % 4)] * bool(at % 4)])
        if len(fields) == 1 and (value := fields[0][1]).op == "slice" and value.param == fields[0][0].offset:
            whole = value.args[0] if value.args[0].size == whole.size else whole
        return operand.with_source(self.write(whole))

    def _instruction(self, instruction: Instruction, piece: Piece, args: tuple[Value, ...]) -> Temp:
        fields = [
            (read, arg)
            for read, arg in zip(piece.reads, args, strict=True)
            if read.kind in ("operand", "lane_bit", "scc")
        ]
        operands = [
            self._operand(x, [f for f in fields if f[0].number == i]) for i, x in enumerate(instruction.operands)
        ]
        definitions = []
        for index, definition in enumerate(instruction.definitions):
            old = definition.temp
            temp = self._temp(-(-old.reg_class.size // 4) * 4, old.reg_class.is_vgpr, "tuvw"[index])
            is_scc = old.register and old.register.is_special(SCC)
            definitions.append(
                Definition(replace(temp, register=old.register if is_scc else None), definition.flags - {"kill"})
            )
        self.lines.append(format_instruction(instruction.with_values(tuple(definitions), tuple(operands))))
        temp = definitions[piece.definition].temp
        if piece.size in (0, temp.reg_class.size):
            return temp
        if piece.offset % piece.size:
            raise _NoExcerptError
        return self._add("p_extract_vector", self._temp(piece.size, True), temp, piece.offset // piece.size)


def excerpt(matcher: Matcher, before: Value, after: Value, width: int) -> tuple[Source, dict[Value, Temp]] | None:
    """`width` says how far up it reaches, from 1. With it comes the input that stands for each value."""
    source, graph = matcher.kernel.source, matcher.graph
    lanes = before.lanes if isinstance(before, Site) else ALL
    if after.op == "bit" and not after.is_open and graph.constrained(after.param, lanes) != after.param:
        after = graph.bit(graph.constrained(after.param, lanes), True)
    cutter, inputs = Cutter(graph, before, after, lanes), dict[Value, Temp]()
    *_, cones = cutter.widenings(width)
    with suppress(_NoExcerptError, InputError):
        sides = [_Writer(cutter, matcher, inputs) for _ in cones if all(cone.is_possible for cone in cones)]
        results = [writer.write(value) for writer, value in zip(sides, (before, after), strict=False)]
        if len({temp.reg_class.size for temp in results}) > 1:
            raise _NoExcerptError
        for writer, temp in zip(sides, results, strict=True):
            writer.lines.append(f"p_unit_test 0, %{temp.name}")
        start = format_instruction(Instruction("p_startpgm", tuple(map(Definition, inputs.values()))))
        lines = [
            line
            for name, writer in zip((".before", ".after"), sides, strict=False)
            for line in (name, start, *writer.lines)
        ]
        machine = matcher.kernel.before.machine
        settings = Overrides([str(machine.target)], graph.wave, machine.mode.settings(), source.answers, source.mesa)
        return parse(format_source(parse("\n".join(lines), settings)), file=source.file), inputs
    return None
