"""NIR's values as operands, and shorthand for the instructions that a translation is made of.

A value is one operand for each component. A boolean is a lane mask. Anything else is computed in VGPRs, so each lane
has its own, and gets into SGPRs only by a `p_as_uniform`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any, TypeAlias, TypeVar

from ir.aco.program import SPECIAL_REGISTERS, Definition, Instruction, Operand, Program, RegClass, Register, Temp, Undef
from ir.isa.constants import Constant
from ir.isa.opcodes import expand
from ir.isa.target import Target
from ir.nir.lift.hints import Hints, name_of
from ir.nir.opcodes import nir_opcode
from ir.nir.shader import Def, If, Instr, Shader, Src, instructions_of, nodes_of

S1, V1 = RegClass(False, 4), RegClass(True, 4)
UNIFORM = "that values which NIR marks as uniform, and descriptors, are the same in all active lanes"

Meaning: TypeAlias = Callable[["Builder", Instr], None]
INTRINSICS: dict[str, Meaning] = {}
F = TypeVar("F", bound=Meaning)


class NoModelError(Exception):
    """Names what has no translation."""


def intrinsic(names: str) -> Callable[[F], F]:
    def register(function: F) -> F:
        INTRINSICS.update(dict.fromkeys(expand(names), function))
        return function

    return register


def literal(value: int) -> Operand:
    return Operand(Constant(f"{value % (1 << 32):#x}"))


def undefined(size: int = 4, is_vgpr: bool = True) -> Operand:
    return Operand(Undef(RegClass(is_vgpr, size)))


def size_of(operand: Operand) -> int:
    return 4 if isinstance(operand.source, Constant) else operand.source.reg_class.size


def number(x: Instr, index: str, default: int | None = None) -> int:
    text = x.indices.get(index, str(default))
    if not (text.removeprefix("-").isdecimal() and len(text) < 12):
        raise NoModelError(f"{x.name} with no number for {index}")
    return int(text)


def result_of(x: Instr) -> Def:
    if not x.result:
        raise NoModelError(f"{x.name} with no result")
    return x.result


ZERO, FALSE, TRUE = literal(0), Operand(Constant("0")), Operand(Constant("-1"))


class Builder:
    def __init__(self, shader: Shader, after: Program, target: Target) -> None:
        self.defs = {x.result.index: x.result for x in instructions_of(shader.body) if x.result}
        self.shader, self.hints, self.gfx = shader, Hints(after, self.defs.values()), target.gfx
        self.wave, self.stage, self.dialect = after.wave, after.stage, after.dialect
        self.constant_data = after.constant_data
        self.mask = RegClass(False, self.wave // 8)
        self.exec = Operand(Temp(None, self.mask, Register(False, SPECIAL_REGISTERS["exec"].start, self.mask.size)))
        self.code: list[Instruction] = []
        """Of the block in hand."""
        self.line = shader.line
        self.last_across: Instruction | None = None
        """The last instruction whose result may depend on helper lanes."""
        self.in_broken_quads: set[int] = set()
        """The lines that may run in only a part of a quad."""
        self.assumed: dict[str, None] = {UNIFORM: None}
        self.limits: dict[Temp, int] = {}
        """The highest value of some inputs."""
        self.values: dict[int, list[Operand]] = {}
        self.read: defaultdict[int, set[int]] = defaultdict(set)
        """The components of each value that anything reads."""
        for source in self._all_sources():
            whole = self.defs[source.index].components if source.index in self.defs else 0
            self.read[source.index].update(source.swizzle or range(whole))
        self._sgprs: dict[Operand, Operand] = {}
        """For a narrow value, an SGPR that has it in its low bytes."""
        self._constants: dict[Operand, int] = {}
        self._names = {temp.name for x in self.hints.prologue for temp in x.writes()}
        self._serials = count()

    def _all_sources(self) -> Iterable[Src]:
        yield from (source for x in instructions_of(self.shader.body) for source in x.sources)
        yield from (node.condition for node in nodes_of(self.shader.body) if isinstance(node, If))

    def temp(self, reg_class: RegClass, name: str | None = None) -> Temp:
        """The name is a hint. The search reads `12_2` as byte 2 of %12, and ignores what follows."""
        if name and name in self._names:
            name = f"{name}{'' if '_' in name else '_0'}_{next(self._serials)}"
        name = name or f"n{next(self._serials)}"
        self._names.add(name)
        return Temp(name, reg_class)

    def scc(self) -> Temp:
        return Temp(self.temp(S1).name, S1, SPECIAL_REGISTERS["scc"])

    def emit(
        self, opcode: str, results: Sequence[Temp], *operands: Operand, flags: Iterable[str] = (), **rest: Any
    ) -> None:
        definitions = tuple(Definition(temp, frozenset(flags)) for temp in results)
        self.code.append(Instruction(opcode, definitions, operands, line=self.line, **rest))

    def make(self, opcode: str, what: RegClass, *operands: Operand, name: str | None = None, **rest: Any) -> Operand:
        self.emit(opcode, [result := self.temp(what, name)], *operands, **rest)
        return Operand(result)

    def alu(self, op: str, bits: int, *operands: Operand, name: str | None = None, **rest: Any) -> Operand:
        """One of NIR's own opcodes, with one result."""
        opcode = nir_opcode(op, bits)
        return self.make(opcode.name, self.class_of(opcode.results[0].bits or 1), *operands, name=name, **rest)

    def class_of(self, bits: int) -> RegClass:
        return self.mask if bits == 1 else RegClass(True, bits // 8)

    def constant(self, value: int, bits: int) -> Operand:
        if bits == 1:
            operand = TRUE if value else FALSE
        elif bits == 64:
            operand = self.make("p_create_vector", RegClass(False, 8), literal(value), literal(value >> 32))
        else:
            operand = literal(value) if bits == 32 else self.make("p_parallelcopy", self.class_of(bits), literal(value))
        self._constants[operand] = value
        return operand

    def known(self, operand: Operand) -> int | None:
        """Its value, if NIR has it as a constant."""
        return self._constants.get(operand)

    def parts(self, source: Src) -> list[Operand]:
        if source.index not in self.values:
            raise NoModelError(f"a read of %{source.index} where it is not defined")
        whole = self.values[source.index]
        return [whole[index] for index in source.swizzle] if source.swizzle else whole

    def sources(self, x: Instr, *components: int) -> list[list[Operand]]:
        """The first sources of an intrinsic, which must have so many components. 0 admits any number."""
        found = [self.parts(source) for source in x.sources[: len(components)]]
        if len(found) < len(components) or any(n not in (0, len(v)) for n, v in zip(components, found, strict=True)):
            raise NoModelError(f"{x.name} with these sources")
        return found

    def scalars(self, x: Instr, how_many: int) -> list[Operand]:
        return [value for (value,) in self.sources(x, *[1] * how_many)]

    def vector(self, parts: Sequence[Operand], name: str | None = None) -> Operand:
        """A new temporary in VGPRs, with these side by side."""
        opcode = "p_create_vector" if len(parts) > 1 else "p_parallelcopy"
        return self.make(opcode, RegClass(True, sum(map(size_of, parts))), *parts, name=name)

    def in_vgprs(self, *parts: Operand) -> Operand:
        return parts[0] if len(parts) == 1 and parts[0].temp and parts[0].is_vgpr else self.vector(parts)

    def in_sgprs(self, *parts: Operand, name: str | None = None) -> Operand:
        """For a value that NIR says is uniform."""
        size = -(-sum(map(size_of, parts)) // 4) * 4
        if len(parts) == 1 and parts[0] in self._sgprs:
            return self._sgprs[parts[0]]
        if any(size_of(part) % 4 for part in parts) or (len(parts) == 1 and parts[0].is_vgpr):
            return self.make("p_as_uniform", RegClass(False, size), self.in_vgprs(*parts), name=name)
        if len(parts) == 1:
            return parts[0] if parts[0].temp else self.make("p_parallelcopy", RegClass(False, size), *parts)
        scalars = (self.in_sgprs(part) if part.is_vgpr else part for part in parts)
        return self.make("p_create_vector", RegClass(False, size), *scalars, name=name)

    def split(self, whole: Operand, sizes: Sequence[int]) -> list[Operand]:
        """Its first bytes, in pieces of these sizes."""
        if [size_of(whole)] == list(sizes):
            return [whole]
        sizes, wanted = [*sizes, *filter(None, [size_of(whole) - sum(sizes)])], len(sizes)
        if sizes[-1] < 0:
            raise NoModelError("a value of this size")
        is_vgpr = whole.is_vgpr or any(size % 4 for size in sizes)
        temps = [self.temp(RegClass(is_vgpr, size)) for size in sizes]
        self.emit("p_split_vector", temps, whole if whole.temp else self.in_vgprs(whole))
        if whole.temp and whole.temp.reg_class == S1:
            self._sgprs[Operand(temps[0])] = whole
        return [Operand(temp) for temp in temps[:wanted]]

    def any_lane(self, condition: Operand) -> Operand:
        """In scc, whether a boolean is true in an active lane."""
        self.emit(f"s_and_b{self.wave}", [self.temp(self.mask), scc := self.scc()], condition, self.exec)
        return Operand(scc)

    def vote(self, condition: Operand, name: str | None = None) -> Operand:
        """The same as a boolean. Of a uniform condition it is a copy."""
        return self.make(f"s_cselect_b{self.wave}", self.mask, TRUE, FALSE, self.any_lane(condition), name=name)

    def define(self, result: Def, *pieces: Operand) -> None:
        """The pieces lie side by side. A uniform result moves to SGPRs where ACO has it there."""
        if result.bits == 1:
            self.values[result.index] = list(pieces)
            return
        sizes = [result.size] * result.components
        if self.hints.is_scalar(result) and any(piece.is_vgpr for piece in pieces):
            pieces = (self.in_sgprs(self.in_vgprs(*pieces), name=name_of(result)),)
        elif list(map(size_of, pieces)) == sizes:
            self.values[result.index] = list(pieces)
            return
        is_whole = len(pieces) == 1
        join = self.in_vgprs if any(piece.is_vgpr for piece in pieces) else self.in_sgprs
        self.values[result.index] = self.split(pieces[0] if is_whole else join(*pieces), sizes)

    def define_as_undefined(self, result: Def) -> None:
        self.values[result.index] = [Operand(Undef(self.class_of(result.bits)))] * result.components

    def crossed_lanes(self) -> None:
        self.last_across = self.code[-1]
