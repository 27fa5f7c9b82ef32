"""Tie operands to definitions: give every temporary its register class, and reject ill-formed programs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, product

from ir.aco.access import EXPORTS, LANE_FUNCTIONS
from ir.aco.program import (
    EXEC,
    NULL,
    SCC,
    VCC,
    Block,
    Definition,
    Instruction,
    Operand,
    Program,
    RegClass,
    Register,
    Temp,
    Undef,
)
from ir.errors import InputError
from ir.isa.constants import Constant
from ir.isa.opcodes import Opcode, find_opcode
from ir.isa.types import Type

_PSEUDO_OPERAND_COUNTS = {
    "p_startpgm": 0,
    "p_as_uniform": 1,
    "p_wqm": 1,
    "p_split_vector": 1,
    "p_extract_vector": 2,
    "p_insert": 3,
    "p_extract": 4,
}
_DEFINING = LANE_FUNCTIONS | {"p_constaddr", "p_reload", "p_start_linear_vgpr"}
_MARKERS = ("p_logical_", "p_end_", "p_discard_if", "p_demote_", "p_exit_early", "s_wait", "s_version")


_OPERANDS_WITH_MASKS = {
    r"t?buffer_\w+|image_\w+": 5,
    r"(flat|global|scratch)_\w+": 4,
    "exp": 6,
    "p_dual_src_export_gfx11": 10,
}
"""The fewest that an instruction has if it ends in the two masks. In their place it otherwise has VGPRs."""


def _ends_in_masks(instruction: Instruction) -> bool:
    operands = instruction.operands
    if len(operands) < 4 or operands[-1].is_vgpr or operands[-2].is_vgpr:
        return False
    return any(
        len(operands) >= n and re.fullmatch(name, instruction.opcode) for name, n in _OPERANDS_WITH_MASKS.items()
    )


def natural_class(opcode: Opcode, type_: Type, wave: int, *, result: bool) -> RegClass:
    """The register class that a compiler would give a result or operand of this type."""
    size = type_.size(wave)
    if opcode.is_salu or not type_.bits or (result and opcode.writes_sgpr):
        return RegClass(False, max(size, 4))
    return RegClass(True, size if result else max(size, 4))


def _typed_temps(instruction: Instruction) -> Iterator[tuple[Temp, Opcode, Type, bool]]:
    for part in instruction.parts:
        opcode = find_opcode(part.opcode)
        for definition, type_ in zip(part.definitions, opcode.results, strict=False):
            yield definition.temp, opcode, type_, True
        for operand, type_ in zip(part.operands, opcode.operands, strict=False):
            if operand.temp:
                yield operand.temp, opcode, type_, False


def shown_wave(programs: Sequence[Program]) -> int | None:
    """The wave size that the lane masks give away, if they do."""
    for program in programs:
        classes = {t.name: t.reg_class for i in program.instructions() for t in i.writes() if t.name}
        for instruction in program.instructions():
            for temp, _, type_, _ in _typed_temps(instruction):
                reg_class = classes.get(temp.name or "", temp.reg_class)
                if type_.is_lane_mask and not reg_class.is_vgpr and reg_class.size in (4, 8):
                    return 8 * reg_class.size
            for temp in (*instruction.reads(), *instruction.writes()):
                if temp.register and temp.register.is_special(EXEC) and temp.reg_class.size == 8:
                    return 64
    halves = {
        (temp.register.number, temp.reg_class.size or temp.register.size)
        for program in programs
        for instruction in program.instructions()
        for temp in (*instruction.reads(), *instruction.writes())
        if temp.register and temp.register.is_exec
    }
    return 32 if halves == {(EXEC, 4)} else None


def bind(programs: Sequence[Program], wave: int) -> list[Program]:
    """The programs with every class filled in. The sides of a pair are bound together: they share their inputs."""
    free = _free_classes(programs, wave) if any(program.start is None for program in programs) else {}
    return [_Binder(program, wave, free, programs[0]).bind() for program in programs]


def _free_classes(programs: Sequence[Program], wave: int) -> dict[str, RegClass]:
    """A fragment's inputs are as wide as their widest use, and scalar if any use needs that."""
    classes: dict[str, RegClass] = {}
    for program in programs:
        free = program.free_temps()
        for instruction in program.instructions():
            for temp, opcode, type_, _ in _typed_temps(instruction):
                if temp.name and temp.name in free:
                    wanted = natural_class(opcode, type_, wave, result=False)
                    known = classes.get(temp.name, wanted)
                    classes[temp.name] = RegClass(known.is_vgpr and wanted.is_vgpr, max(known.size, wanted.size))
    for program in programs:
        for name, temp in program.free_temps().items():
            if temp.register:
                classes[name] = RegClass(temp.register.is_vgpr, temp.register.size)
    return classes


class _Binder:
    def __init__(self, program: Program, wave: int, free: dict[str, RegClass], before: Program) -> None:
        self.before = before
        self.program = program
        self.wave = wave
        self.defined_at: dict[str, int] = {}
        inputs = {} if program.start else program.free_temps()
        self.classes = {name: free.get(name, RegClass(True, 4)) for name in inputs}
        # A loop's phis read what a later block defines.
        self.later = {t.name: t.reg_class for i in program.instructions() for t in i.writes()}
        for instruction in (i for i in program.instructions() if not all(t.reg_class.size for t in i.writes())):
            for temp, opcode, type_, is_result in _typed_temps(instruction):
                if is_result and not temp.reg_class.size:
                    natural = natural_class(opcode, type_, wave, result=True)
                    self.later[temp.name] = self._class_of_register(temp, type_) if temp.register else natural

    def bind(self) -> Program:
        return replace(self.program, blocks=tuple(map(self._block, self.program.blocks)), wave=self.wave)

    def _block(self, block: Block) -> Block:
        instructions: list[Instruction] = []
        resumes = "resume" in block.kind
        for instruction in block.instructions:
            try:
                is_start = instruction.opcode == "p_startpgm" and not (resumes and not instructions)
                if is_start and instruction is not next(self.program.instructions()):
                    raise InputError("p_startpgm must come first, and only once; a pair needs .before and .after")
                bound = self._part(instruction)
                bound = replace(bound, dual=self._part(instruction.dual)) if instruction.dual else bound
                for temp in bound.writes():
                    self._define(temp, instruction.line)
            except InputError as error:
                raise error.at(line=instruction.line) from None
            instructions.append(bound)
        return replace(block, instructions=tuple(instructions))

    def _define(self, temp: Temp, line: int) -> None:
        if temp.name in self.defined_at:
            raise InputError(f"%{temp.name} is already defined on line {self.defined_at[temp.name]}")
        if temp.name:
            self.defined_at[temp.name] = line
            self.classes[temp.name] = temp.reg_class

    def _part(self, instruction: Instruction) -> Instruction:
        opcode = find_opcode(instruction.opcode)
        _check_counts(instruction, opcode)
        operands = tuple(
            self._operand(operand, opcode, opcode.operands[i] if opcode.typed else None)
            for i, operand in enumerate(instruction.operands)
        )
        definitions = []
        for i, definition in enumerate(instruction.definitions):
            type_ = opcode.results[min(i, len(opcode.results) - 1)] if opcode.typed else None
            temp = self._result(definition.temp, opcode, type_)
            definitions.append(definition if temp is definition.temp else Definition(temp, definition.flags))
        bound = instruction.with_values(tuple(definitions), operands)
        if _ends_in_masks(bound):
            bound = self._with_masks(bound)
        if not opcode.typed:
            _check_pseudo_sizes(bound)
        if bound.opcode.startswith(("p_branch", "p_cbranch")) and any(
            temp.reg_class.is_vgpr for temp in (*bound.reads(), *bound.writes())
        ):
            raise InputError(f"the whole wave branches together, so {bound.opcode} takes no VGPR")
        return bound

    def _with_masks(self, instruction: Instruction) -> Instruction:
        masks = instruction.operands[-2:]
        if all(isinstance(mask.source, Undef) for mask in masks):
            masks = ()
        elif any(not isinstance(m.source, Constant) and m.source.reg_class.size != self.wave // 8 for m in masks):
            raise InputError(f"the last two operands are lane masks, which are s{self.wave // 32} in wave{self.wave}")
        memory = replace(instruction.memory, disable_wqm=instruction.opcode not in EXPORTS)
        return replace(instruction, operands=instruction.operands[:-2], masks=masks, memory=memory)

    def _result(self, temp: Temp, opcode: Opcode, type_: Type | None) -> Temp:
        natural = natural_class(opcode, type_, self.wave, result=True) if type_ else None
        reg_class = temp.reg_class
        if not reg_class.size:
            if not (natural or temp.register):
                raise InputError(f"%{temp.name} needs a register class, as in v1: %{temp.name}")
            reg_class = self._class_of_register(temp, type_) if temp.register else natural or reg_class
        if natural and type_:
            is_exact = not natural.is_vgpr or natural.size > 4
            fits = reg_class.size == natural.size if is_exact else reg_class.size <= 4
            if reg_class.is_vgpr != natural.is_vgpr or not fits:
                why = f" in wave{self.wave}" if type_.is_lane_mask else ""
                raise InputError(f"{opcode.name} defines {natural}{why}, not {reg_class}")
        return _with_class(temp, reg_class)

    def _operand(self, operand: Operand, opcode: Opcode, type_: Type | None) -> Operand:
        temp = operand.temp
        if temp is None:
            return operand
        if temp.name is None:
            reg_class = self._class_of_register(temp, type_)
        elif temp.name in self.classes:
            reg_class = self.classes[temp.name]
        elif opcode.name.endswith("phi") and temp.name in self.later:
            reg_class = self.later[temp.name]
        elif temp.name in self.later:
            raise InputError(f"%{temp.name} is not defined yet")
        else:
            is_theirs = any(t.name == temp.name for i in self.before.instructions() for t in i.writes())
            raise InputError(f"%{temp.name} is not defined{' in .after, only in .before' * is_theirs}")
        if type_ and type_.is_lane_mask and (reg_class.is_vgpr or reg_class.size != self.wave // 8):
            raise InputError(f"a lane mask is s{self.wave // 32} in wave{self.wave}, not {reg_class}")
        is_scc = opcode.is_salu and temp.register and temp.register.is_special(SCC)
        if type_ and type_.bits > 32 and reg_class.size < type_.size(self.wave) and not is_scc:
            raise InputError(f"{opcode.name} reads {type_.bits} bits of %{temp.name or 0}, which is {reg_class}")
        return operand.with_source(_with_class(temp, reg_class))

    def _class_of_register(self, temp: Temp, type_: Type | None) -> RegClass:
        register = temp.register
        assert register is not None
        size = register.size
        if (register.is_special(VCC) or register.is_special(EXEC)) and size == 8:
            # Mesa 22.3 prints `vcc` and `exec` whatever their width.
            size = max(type_.size(self.wave), 4) if type_ else self.wave // 8
        elif register.is_special(NULL) and type_:
            size = max(type_.size(self.wave), 4)
        return RegClass(register.is_vgpr, size)


def _with_class(temp: Temp, reg_class: RegClass) -> Temp:
    register = temp.register
    if register is None:
        return temp if temp.reg_class is reg_class else Temp(temp.name, reg_class)
    is_special = not register.is_vgpr and register.number >= VCC
    fits = reg_class.size <= (4 if register.is_special(SCC) else 8) if is_special else register.size == reg_class.size
    if register.is_vgpr != reg_class.is_vgpr or not fits:
        raise InputError(f"%{temp.name or 0} is {reg_class}, which does not match its register")
    if register.size != reg_class.size:
        return Temp(temp.name, reg_class, Register(register.is_vgpr, register.start, reg_class.size))
    return temp if temp.reg_class is reg_class else Temp(temp.name, reg_class, register)


def _check_counts(instruction: Instruction, opcode: Opcode) -> None:
    operands, definitions = len(instruction.operands), len(instruction.definitions)
    wanted = len(opcode.operands) if opcode.typed else _PSEUDO_OPERAND_COUNTS.get(opcode.name, operands)
    if operands != wanted:
        raise InputError(f"{opcode.name} takes {wanted} operand{'s' * (wanted != 1)}, not {operands}")
    if opcode.typed:
        # Before GFX10, v_cmpx writes an ordinary lane mask as well as exec.
        allowed = {len(opcode.results), 2 if opcode.name.startswith("v_cmpx") else len(opcode.results)}
    elif opcode.name in ("p_extract", "p_insert"):
        allowed = {1, 2}
    elif opcode.name in ("p_as_uniform", "p_wqm", "p_extract_vector", "p_create_vector", "p_elect"):
        allowed = {1}
    elif opcode.name in _DEFINING or opcode.name.endswith("_phi"):
        allowed = {max(definitions, 1)}
    elif opcode.format == "SOPP" or opcode.name.startswith(_MARKERS):
        # Mesa 22.3 gives some waits the null register as a definition.
        allowed = {0 if any(temp.name for temp in instruction.writes()) else definitions}
    else:
        allowed = {operands if opcode.name == "p_parallelcopy" else definitions}
    if definitions not in allowed:
        raise InputError(f"{opcode.name} has {min(allowed)} definition{'s' * (min(allowed) != 1)}, not {definitions}")
    if not opcode.is_valu and opcode.format != "UNKNOWN" and any(o.has_modifiers for o in instruction.operands):
        raise InputError(f"the operands of {opcode.name} take no modifiers")


def constant_arguments(instruction: Instruction) -> list[int]:
    """The index, width and sign that follow the first operand of `p_extract` and its kin."""
    sources = [operand.source for operand in instruction.operands[1:]]
    if not all(isinstance(source, Constant) and source.kind != "float" for source in sources):
        raise InputError(f"all operands of {instruction.opcode} but the first must be integer constants")
    return [int(str(source), 0) for source in sources]


def operand_sizes(instruction: Instruction) -> list[int]:
    """The bytes of each operand of `p_create_vector`. A constant's width is not printed, so it must be deduced."""
    options = [_possible_sizes(operand) for operand in instruction.operands]
    total = instruction.definitions[0].temp.reg_class.size
    # Most often all constants are of one width. Failing that, take the only way, or only aligned way, to add up.
    for width in (4, 2, 8, 1):
        sizes = [width if width in possible else possible[0] for possible in options]
        if sum(sizes) == total:
            return sizes
    fitting = [sizes for sizes in islice(product(*options), 4096) if sum(sizes) == total]
    fitting = [sizes for sizes in fitting if _is_aligned(sizes)] or fitting
    if len(fitting) != 1:
        raise InputError(f"the operands of p_create_vector do not add up to {total} bytes in exactly one way")
    return list(fitting[0])


def _is_aligned(sizes: Sequence[int]) -> bool:
    return all(sum(sizes[:i]) % min(size & -size, 4) == 0 for i, size in enumerate(sizes))


def _possible_sizes(operand: Operand) -> tuple[int, ...]:
    source = operand.source
    if not isinstance(source, Constant):
        return (source.reg_class.size,)
    if source.kind != "literal":
        return (4, 2, 8, 1) if source.kind == "integer" else (4, 2, 8)
    # Mesa pads 8-bit constants to two digits and 16-bit literals to four, and no others.
    digits, is_padded = len(source.text) - 2, source.text[2] == "0"
    if digits == 2:
        return (1,) if is_padded else (4, 1, 8)
    if digits == 4:
        return (2,) if is_padded else (4, 2, 8)
    return (4, 8) if digits > 4 else (4, 2, 8, 1)


def _check_pseudo_sizes(instruction: Instruction) -> None:
    sizes = [definition.temp.reg_class.size for definition in instruction.definitions]
    held = [None if isinstance(o.source, Constant) else o.source.reg_class.size for o in instruction.operands]
    match instruction.opcode:
        case "p_parallelcopy" | "p_wqm":
            if any(size != source if source else size > 8 for size, source in zip(sizes, held, strict=True)):
                raise InputError(f"each operand of {instruction.opcode} must be the size of its definition")
        case "p_create_vector":
            operand_sizes(instruction)
        case "p_split_vector":
            if sum(sizes) != held[0] if held[0] else sum(sizes) not in (2, 4, 8):
                raise InputError("the definitions of p_split_vector do not add up to its operand")
        case "p_extract_vector":
            if not 0 < (constant_arguments(instruction)[0] + 1) * sizes[0] <= (held[0] or 8):
                raise InputError("p_extract_vector reads beyond its operand")
        case "p_extract" | "p_insert":
            index, bits, *_ = constant_arguments(instruction)
            limit = max(held[0] or 4, 4) if instruction.opcode == "p_extract" else sizes[0]
            if bits not in (8, 16, 32) or not 0 < (index + 1) * bits <= 8 * limit or sizes[0] not in (1, 2, 4, 8):
                raise InputError(f"{instruction.opcode} has no field {index} of {bits} bits")
