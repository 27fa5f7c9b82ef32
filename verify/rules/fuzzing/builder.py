"""A program in the making: inputs, a body and outputs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from ir.aco.dialects import DEFAULT_DIALECT, Dialect
from ir.aco.program import Block, Definition, Instruction, Operand, Program, Source, Temp
from ir.isa.constants import Constant
from ir.isa.mode import FloatMode
from ir.isa.opcodes import find_opcode
from ir.isa.target import Target
from ir.legality import problems
from verify.rules.fuzzing.structure import STRUCTURE_INPUTS, Layout, Region


@dataclass(frozen=True, slots=True)
class ProgramBuilder:
    target: Target
    wave: int
    mode: FloatMode
    inputs: tuple[Temp, ...] = ()
    body: tuple[Instruction, ...] = ()
    outputs: tuple[Temp, ...] = ()
    switch: tuple[int, FloatMode] | None = None
    """The place in the body from which another mode holds."""
    structure: tuple[Region, ...] = ()
    """Only for a body with no registers, no write of exec and one mode."""
    dialect: Dialect = DEFAULT_DIALECT

    def source(self) -> Source:
        """Inputs that nothing reads are left out."""
        read = {*self.outputs, *(temp for instruction in self.body for temp in instruction.reads())}
        start = Instruction("p_startpgm", tuple(Definition(temp) for temp in self.inputs if temp in read))
        ends = (
            Instruction("p_unit_test", (), (Operand(Constant(str(number))), Operand(temp)))
            for number, temp in enumerate(self.outputs)
        )
        if self.structure:
            start = replace(start, definitions=(*start.definitions, *map(Definition, STRUCTURE_INPUTS)))
            laid_out = Layout(self.target.gfx, self.wave, self.mode).lay_out(
                start, self.body, list(ends), self.structure
            )
            return self._source(laid_out)
        whole = (start, *self.body, *ends)
        blocks = [Block(whole, self.mode)]
        if self.switch:
            place, mode = self.switch
            blocks = [Block(whole[: place + 1], self.mode), Block(whole[place + 1 :], mode)]
        return self._source(tuple(blocks))

    def _source(self, blocks: tuple[Block, ...]) -> Source:
        mesa = None if self.dialect == DEFAULT_DIALECT else str(self.dialect)
        return Source(Program(blocks, self.wave, dialect=self.dialect), None, (self.target,), file="fuzz", mesa=mesa)

    def values(self) -> list[Temp]:
        return [*self.inputs, *(temp for instruction in self.body for temp in instruction.writes() if temp.name)]

    def is_legal(self, instruction: Instruction) -> bool:
        return not illegalities([instruction], self.target, self.wave)

    def spliced(self, start: int, end: int, *new: Instruction) -> "ProgramBuilder":
        switch = self.switch
        if switch and switch[0] >= end:
            switch = (switch[0] + len(new) - (end - start), switch[1])
        return replace(self, body=(*self.body[:start], *new, *self.body[end:]), switch=switch)

    def renamed(self, temps: Mapping[Temp, Temp]) -> "ProgramBuilder":
        inputs, outputs = (tuple(temps.get(temp, temp) for temp in part) for part in (self.inputs, self.outputs))
        return replace(self, inputs=inputs, outputs=outputs, body=tuple(renamed(i, temps) for i in self.body))


def renamed(instruction: Instruction, temps: Mapping[Temp, Temp]) -> Instruction:
    return replace(
        instruction,
        definitions=tuple(replace(d, temp=temps.get(d.temp, d.temp)) for d in instruction.definitions),
        operands=tuple(replace(o, source=temps.get(o.temp, o.temp)) if o.temp else o for o in instruction.operands),
    )


def with_operand(instruction: Instruction, index: int, operand: Operand) -> Instruction:
    return replace(instruction, operands=(*instruction.operands[:index], operand, *instruction.operands[index + 1 :]))


def illegalities(instructions: Iterable[Instruction], target: Target, wave: int) -> list[str]:
    """An operation that is yet to be lowered has no encoding to break."""
    machine_code = (i for i in instructions if find_opcode(i.opcode).format != "SOURCE")
    return [f"{i.opcode}: {problem}" for i in machine_code for problem in problems(i, target, wave)]
