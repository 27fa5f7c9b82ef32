"""An instruction as calls of ACO's `Builder`, and as the line that ACO prints for what they build."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ir.aco.printer import format_instruction, format_operand
from ir.aco.program import SCC, SPECIAL_REGISTERS, Instruction, Operand, Register, Selection, Temp, Undef
from ir.errors import InputError
from ir.isa.constants import INLINE_FLOATS, INLINE_INTEGERS, INVERSE_TWO_PI, Constant
from ir.isa.dpp import Dpp
from ir.isa.opcodes import Opcode, find_opcode
from ir.isa.target import Gfx
from ir.legality.forms import needs_vop3
from opt.language.constants import type_at
from verify.reports.export.plain import INPUT_NAMES

_FORMATS = ("PSEUDO", "SOP1", "SOP2", "SOPC", "SOPK", "VOP1", "VOP2", "VOPC", "VOP3", "VOP3P", "VINTERP_INREG")
_VOP3_SHAPES = {(1, 1), (1, 2), (1, 3), (2, 2)}
"""The numbers of definitions and operands for which `Builder` has a method."""
_MOST_PSEUDO = (4, 6)
_FIELDS = {"imm": "salu().imm", "wait_exp": "vinterp_inreg().wait_exp"}
_SETTERS = {
    "no-contract": "setNoContract",
    "no-reassoc": "setNoReassoc",
    "Sz": "setSZPreserve",
    "Inf": "setInfPreserve",
    "NaN": "setNaNPreserve",
    "nuw": "setNUW",
    "noCSE": "setNoCSE",
}
_CLAIMS = {"is16bit": "bld.set16bit", "is24bit": "bld.set24bit"}
_DPP_CONTROLS = {
    "quad_perm": "dpp_quad_perm({})",
    "row_shl": "dpp_row_sl({})",
    "row_shr": "dpp_row_sr({})",
    "row_ror": "dpp_row_rr({})",
    "wave_shl": "dpp_wf_sl1",
    "wave_rol": "dpp_wf_rl1",
    "wave_shr": "dpp_wf_sr1",
    "wave_ror": "dpp_wf_rr1",
    "row_mirror": "dpp_row_mirror",
    "row_half_mirror": "dpp_row_half_mirror",
    "row_bcast": "dpp_row_bcast{}",
    "row_share": "dpp_row_share({})",
    "row_xmask": "dpp_row_xmask({})",
}
_OMODS = {1: 1, 2: 2, -1: 3}
_REGISTER_NAMES = {SPECIAL_REGISTERS[name].start: name for name in ("vcc", "m0", "exec", "scc")}


@dataclass(frozen=True, slots=True)
class Speller:
    gfx: Gfx
    wave: int

    def statements(self, instruction: Instruction) -> Iterator[str]:
        """They declare a `Temp` for each result, and may assign to a variable `instr`."""
        instruction = _with_scc(instruction)
        opcode = find_opcode(instruction.opcode, self.gfx)
        strange = [field for field in instruction.fields if field.partition(":")[0] not in _FIELDS]
        if opcode.format not in _FORMATS or instruction.dual or strange or "branch" in opcode.name:
            cause = f"a test is made of ALU instructions, and there is no call for this {opcode.name}"
            raise InputError(f"{cause}; make its results inputs of the pair", line=instruction.line)
        definitions = [_definition(temp) for temp in instruction.writes()]
        operands = [self._operand(instruction, index) for index in range(len(instruction.operands))]
        if opcode.name == "p_unit_test" and len(operands) in (2, 3):
            values = operands[1:] if len(operands) == 2 else [f"Operand({text})" for text in operands[1:]]
            yield f"writeout({instruction.operands[0].source}, {', '.join(values)});"
            return
        call, *changes = self._calls(instruction, opcode, definitions, operands)
        changes += _modifiers(instruction, opcode)
        if not changes and len(definitions) <= 1:
            yield "".join(f"Temp {temp.name} = " for temp in instruction.writes() if temp.name) + f"{call};"
            return
        yield f"instr = {call};"
        yield from (f"instr->{change};" for change in changes)
        for index, temp in enumerate(instruction.writes()):
            if temp.name:
                yield f"Temp {temp.name} = instr->definitions[{index}].getTemp();"

    def printed(self, instruction: Instruction) -> str:
        operands = []
        for index, operand in enumerate(instruction.operands):
            if isinstance(operand.source, Constant):
                text = format_operand(replace(operand, source=self._printed(instruction, index), neg=False))
                operand = Operand(Constant(f"neg({text})" if operand.neg else text))
            operands.append(replace(operand, flags=operand.flags.intersection(_CLAIMS)))
        name = find_opcode(instruction.opcode, self.gfx).name
        fields = tuple(field for field in instruction.fields if field != "wait_exp:7")
        instruction = replace(_with_scc(replace(instruction, operands=tuple(operands))), opcode=name, fields=fields)
        if sdwa := instruction.sdwa:
            is_narrow = instruction.definitions[0].temp.reg_class.size < 4
            instruction = replace(instruction, sdwa=replace(sdwa, preserve=is_narrow))
        return format_instruction(instruction)

    def _calls(
        self, instruction: Instruction, opcode: Opcode, definitions: list[str], operands: list[str]
    ) -> list[str]:
        """The call, and what it leaves to be set."""
        shape, name = (len(definitions), len(operands)), f"aco_opcode::{opcode.name}"
        is_large = opcode.format == "PSEUDO" and (shape[0] > _MOST_PSEUDO[0] or shape[1] > _MOST_PSEUDO[1])
        if is_large or (opcode.format == "VOP3" and shape not in _VOP3_SHAPES and not instruction.dpp):
            return [
                f"bld.insert(create_instruction({name}, Format::{opcode.format}, {shape[1]}, {shape[0]}))",
                *(f"definitions[{index}] = {text}" for index, text in enumerate(definitions)),
                *(f"operands[{index}] = Operand({text})" for index, text in enumerate(operands)),
            ]
        dpp, method = instruction.dpp, opcode.format.lower()
        method += "_e64" * needs_vop3(instruction, opcode, self.gfx)
        method += "_sdwa" if instruction.sdwa else "" if not dpp else "_dpp8" if dpp.is_dpp8 else "_dpp"
        more = _half_masks(instruction, opcode) if opcode.format == "VOP3P" else []
        more += _dpp_arguments(dpp, instruction) if dpp else ()
        return [f"bld.{method}({', '.join([name, *definitions, *operands, *more])})"]

    def _operand(self, instruction: Instruction, index: int) -> str:
        operand = instruction.operands[index]
        source = operand.source
        if isinstance(source, Undef):
            return f"Operand({source.reg_class})"
        if isinstance(source, Constant):
            bits, width = self._constant(instruction, index)
            if source.text == INVERSE_TWO_PI:
                return f"Operand::get_const(program->gfx_level, {bits:#x}u, {width // 8})"
            return f"Operand::c{width}({bits if bits < 10 else hex(bits) + 'u'})"
        text = f"inputs[{INPUT_NAMES.index(source.name)}]" if source.name in tuple(INPUT_NAMES) else source.name or ""
        if source.register:
            place = physical(source.register)
            text = f"Operand({text}, {place})" if text else f"Operand({place}, {source.reg_class})"
        for claim in sorted(operand.flags.intersection(_CLAIMS)):
            text = f"{_CLAIMS[claim]}(Operand({text}))"
        return text

    def _constant(self, instruction: Instruction, index: int) -> tuple[int, int]:
        """Its bits, and the width that ACO gives it. A literal has at most 32, whatever reads it."""
        source, type_ = instruction.operands[index].source, type_at(instruction, index)
        assert isinstance(source, Constant)
        is_half = type_.bits == 16 and (source.kind != "float" or type_.is_float or type_.kind == "copy")
        width = (
            64
            if type_.size(self.wave) >= 8
            else 16
            if is_half
            else 8
            if type_.bits == 8 and type_.kind == "copy"
            else 32
        )
        if source.kind == "float":
            return INLINE_FLOATS[source.text][max(width, 16)], max(width, 16)
        value = int(source.text, 0)
        if source.kind == "literal" and (value >> width or (width == 64 and type_.is_float)):
            return value, 32
        return value % (1 << width), width

    def _printed(self, instruction: Instruction, index: int) -> Constant:
        """ACO prints bits that an inline constant has as that constant."""
        bits, width = self._constant(instruction, index)
        inline = {str(n): n % (1 << width) for n in INLINE_INTEGERS}
        inline |= {text: values[max(width, 16)] for text, values in INLINE_FLOATS.items()}
        is_written_out = width == 32 and str(instruction.operands[index].source) != INVERSE_TWO_PI
        found = (text for text in inline if inline[text] == bits and not (is_written_out and text == INVERSE_TWO_PI))
        literal = f"0x{bits:0{width // 4 if width < 32 else 1}x}"
        return Constant(literal if width == 8 else next(found, literal))


def physical(register: Register) -> str:
    if not register.is_vgpr and register.start in _REGISTER_NAMES:
        return _REGISTER_NAMES[register.start]
    return f"PhysReg({register.number + 256 * register.is_vgpr})" + f".advance({register.start % 4})" * bool(
        register.start % 4
    )


def _with_scc(instruction: Instruction) -> Instruction:
    """A pair may leave it unsaid that a value is in scc."""
    opcode, scc = find_opcode(instruction.opcode), Register(False, 4 * SCC, 4)
    definitions, operands = list(instruction.definitions), list(instruction.operands)
    for index, (definition, type_) in enumerate(zip(definitions, opcode.results, strict=False)):
        if type_.kind == "scc":
            definitions[index] = replace(definition, temp=replace(definition.temp, register=scc))
    for index, (operand, type_) in enumerate(zip(operands, opcode.operands, strict=False)):
        if type_.kind == "scc" and operand.temp:
            operands[index] = operand.with_source(replace(operand.temp, register=scc))
    return instruction.with_values(tuple(definitions), tuple(operands))


def _definition(temp: Temp) -> str:
    if not temp.register:
        return f"bld.def({temp.reg_class})"
    place = physical(temp.register)
    return f"bld.def({temp.reg_class}, {place})" if temp.name else f"Definition({place}, {temp.reg_class})"


def _half_masks(instruction: Instruction, opcode: Opcode) -> list[str]:
    """`opsel_lo` and `opsel_hi`. In a mix, the second says which operands are f16."""
    halves = [
        (operand.half == "hi", bool(operand.half)) if opcode.is_mix else [half == "y" for half in operand.swizzle]
        for operand in instruction.operands
    ]
    return [bin(sum(pair[which] << index for index, pair in enumerate(halves))) for which in (0, 1)]


def _dpp_arguments(dpp: Dpp, instruction: Instruction) -> list[str]:
    fetches = str(instruction.fetch_inactive).lower()
    if dpp.is_dpp8:
        return ["0" + "".join(map(str, reversed(dpp.arguments))), fetches]
    control = _DPP_CONTROLS[dpp.control].format(", ".join(map(str, dpp.arguments)))
    return [control, hex(dpp.row_mask), hex(dpp.bank_mask), str(instruction.bound_ctrl).lower(), fetches]


def _modifiers(instruction: Instruction, opcode: Opcode) -> Iterator[str]:
    is_packed = opcode.format == "VOP3P" and not opcode.is_mix
    for index, operand in enumerate(instruction.operands):
        switches = {"neg": operand.neg, "abs": operand.abs, "opsel": operand.half == "hi" and not opcode.is_mix}
        if is_packed:
            switches = {f"neg_{half}": operand.neg or operand.neg_half == half for half in ("lo", "hi")}
        yield from (f"valu().{name}[{index}] = true" for name, is_set in switches.items() if is_set)
    switches = {"opsel[3]": instruction.opsel_hi, "clamp": instruction.clamp}
    if not instruction.dpp:
        # A permlane keeps them there.
        switches |= {"opsel[0]": instruction.fetch_inactive, "opsel[1]": instruction.bound_ctrl}
    yield from (f"valu().{name} = true" for name, is_set in switches.items() if is_set)
    if instruction.omod:
        yield f"valu().omod = {_OMODS[instruction.omod]}"
    if sdwa := instruction.sdwa:
        for index, (selection, operand) in enumerate(zip(sdwa.sources, instruction.operands, strict=False)):
            yield f"sdwa().sel[{index}] = {_selection(selection, operand.temp)}"
        if opcode.format != "VOPC":
            yield f"sdwa().dst_sel = {_selection(sdwa.destination, instruction.definitions[0].temp)}"
    for name in (field.partition(":")[0] for field in instruction.fields):
        yield f"{_FIELDS[name]} = {(instruction.number(name) or 0) % (1 << 16)}"
    for index, definition in enumerate(instruction.definitions):
        yield from (
            f"definitions[{index}].{setter}(true)" for flag, setter in _SETTERS.items() if flag in definition.flags
        )


def _selection(selection: Selection, temp: Temp | None) -> str:
    """ACO counts from the start of the temporary, and prints from that of its register."""
    first = temp.register.start % 4 if temp and temp.register else 0
    return f"SubdwordSel::{replace(selection, offset=max(selection.offset - first, 0))}"
