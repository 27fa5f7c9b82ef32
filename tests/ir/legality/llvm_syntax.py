"""ACO instructions, with registers, as LLVM assembly; and llvm-mc's verdict on them.

This is a translation only. It must know nothing of what is legal, so it takes nothing from `ir.legality`.
"""

import re
import subprocess
from collections.abc import Sequence

from ir.aco.printer import format_register
from ir.aco.program import SCC, Instruction, Operand, Sdwa, Selection, Temp
from ir.isa.constants import INVERSE_TWO_PI, Constant
from ir.isa.opcodes import Opcode, expand, find_opcode
from ir.isa.target import Gfx
from ir.isa.types import FORMATS, Type

LLVM_MC = "llvm-mc-19"
# A generation has every opcode that any of its chips has, so these are the chips with dot products.
CHIPS = dict(
    zip(sorted(set(Gfx) - {Gfx.GFX11_7}), expand("gfx{600,700,803,908,1012,1030,1100,1150,1200}"), strict=True)
)
"""LLVM 19 has no chip of GFX11.7."""

_RENAMES = (
    (Gfx.GFX6, Gfx.GFX7, r"v_(add|sub|subrev)_co_u32", r"v_\1_i32"),
    (Gfx.GFX6, Gfx.GFX8, r"v_(add|sub|subrev|addc|subb|subbrev)_co_u32", r"v_\1_u32"),
    (Gfx.GFX8, Gfx.GFX8, r"v_(mad|fma|div_fixup|interp_p2)_legacy_(.16)", r"v_\1_\2"),
    (Gfx.GFX10, Gfx.GFX12, r"v_(add|sub|subrev)_([ui](16|32))", r"v_\1_nc_\2"),
    (Gfx.GFX10, Gfx.GFX12, r"v_(add|sub)[bc](rev|)_co_u32", r"v_\1\2_co_ci_u32"),
    (Gfx.GFX11, Gfx.GFX12, r"(v_interp_\w+)_f32_inreg", r"\1_f32"),
    (Gfx.GFX12, Gfx.GFX12, r"(v_dual_m(in|ax))_f32", r"\1_num_f32"),
    (Gfx.GFX6, Gfx.GFX12, r"(v_cmpx?)_lg_([iu]\d+)", r"\1_ne_\2"),
    (Gfx.GFX6, Gfx.GFX12, r"(v_cmpx?)_tru_([iu]\d+)", r"\1_t_\2"),
)
_UNWRITTEN_OPERAND = {
    2: r"[sv]_(dual_|pk_)?(f?mac|dot\dc|dot2acc|writelane|cvt_pkaccum|swaprel)_\w+|v_dual_cndmask_b32",
    1: r"s_(bitset.|cmov|\w+exec|movrel\w+)_b\d+|v_movrel\w+",
    0: r"s_(add|mul|cmov)k_i32|v_swap\w+",
    3: r"v_div_fmas_\w+",
}
"""The operands that ACO lists and assembly leaves implicit."""
_OMODS = {1: "mul:2", 2: "mul:4", -1: "div:2"}


def is_implicit(opcode: Opcode, index: int) -> bool:
    if opcode.operands[index].kind == "scc" or opcode.name.startswith("v_swap"):
        return True
    return bool(re.fullmatch(_UNWRITTEN_OPERAND[index], opcode.name))


def mnemonic(opcode: Opcode, gfx: Gfx) -> str:
    name = opcode.name.removesuffix("_e64")
    for first, last, pattern, replacement in _RENAMES:
        if first <= gfx <= last and (found := re.fullmatch(pattern, name)):
            return found.expand(replacement)
    return name


def spellings(instruction: Instruction, gfx: Gfx) -> list[str]:
    """A line for each encoding that the instruction might have."""
    if instruction.dual:
        return [" :: ".join(_line(half, gfx, "") for half in instruction.parts)]
    opcode = find_opcode(instruction.opcode)
    is_short = opcode.format in ("VOP1", "VOP2", "VOPC")
    if instruction.sdwa:
        suffixes = ["_sdwa"]
    elif instruction.dpp:
        suffixes = ["_dpp", "_e64_dpp"] if is_short else ["_e64_dpp"]
    elif not is_short:
        suffixes = [""]
    else:
        # The 32-bit encoding has no modifiers: LLVM would fold a neg into a constant, and so encode another one.
        suffixes = ["_e64"] if any(o.neg or o.abs for o in instruction.operands) else ["_e32", "_e64"]
    return [_line(instruction, gfx, suffix) for suffix in suffixes]


def _line(instruction: Instruction, gfx: Gfx, suffix: str) -> str:
    opcode = find_opcode(instruction.opcode)
    results = [_register(definition.temp) for definition in instruction.definitions]
    if opcode.name.startswith("v_cmpx") or re.search(r"exec_b\d+$", opcode.name):
        results.pop()
    written = [i for i in range(len(opcode.operands)) if not is_implicit(opcode, i)]
    sources = [_operand(instruction, opcode, i) for i in written]
    if re.search("(mad|fma)mk", opcode.name):
        sources[1:] = sources[:0:-1]
    if (immediate := instruction.number("imm")) is not None:
        # ACO prints the field as signed, where LLVM wants an unsigned compare's to be unsigned.
        sources.append(str(immediate & 0xFFFF if -0x8000 <= immediate < 0 else immediate))
    operands = ", ".join([result for result in results if result != "src_scc" or opcode.is_valu] + sources)
    return " ".join([mnemonic(opcode, gfx) + suffix, operands, *_modifiers(instruction, opcode)])


def _register(temp: Temp) -> str:
    assert temp.register
    if temp.register.is_special(SCC):
        return "src_scc"
    return re.sub(r"\[(\d+)\]", r"\1", format_register(temp.register)).replace("-", ":")


def _constant(constant: Constant, type_: Type) -> str:
    if constant.text == INVERSE_TWO_PI:
        return "0.15915494309189532" if type_.bits == 64 else "0.15915494"
    if constant.kind == "literal" and type_.is_float and type_.bits == 64:
        # LLVM takes no abs or neg on a double that is written as an integer.
        return repr(FORMATS[64].decode(constant.bits(type_)))
    return constant.text


def _operand(instruction: Instruction, opcode: Opcode, index: int) -> str:
    operand = instruction.operands[index]
    source = operand.source
    assert isinstance(source, Temp | Constant)
    text = _register(source) if isinstance(source, Temp) else _constant(source, opcode.operands[index])
    if instruction.sdwa and index < 2 and instruction.sdwa.sources[index].signed:
        text = f"sext({text})"
    if operand.abs:
        text = f"abs({text})"
    return f"neg({text})" if operand.neg and not _is_packed(opcode) else text


def _is_packed(opcode: Opcode) -> bool:
    return opcode.format == "VOP3P" and not opcode.is_mix


def _bits(name: str, bits: Sequence[bool], default: bool = False) -> list[str]:
    return [f"{name}:[{','.join(str(int(bit)) for bit in bits)}]"] if any(bit != default for bit in bits) else []


def _halves(instruction: Instruction, opcode: Opcode) -> list[str]:
    operands: Sequence[Operand] = instruction.operands
    if _is_packed(opcode):
        return [
            *_bits("op_sel", [o.swizzle[0] == "y" for o in operands]),
            *_bits("op_sel_hi", [o.swizzle[1] == "y" for o in operands], default=True),
            *_bits("neg_lo", [o.neg or o.neg_half == "lo" for o in operands]),
            *_bits("neg_hi", [o.neg or o.neg_half == "hi" for o in operands]),
        ]
    high = [o.half == "hi" for o in operands]
    if opcode.is_mix:
        return _bits("op_sel", high) + _bits("op_sel_hi", [bool(o.half) for o in operands])
    if not instruction.dpp and (instruction.fetch_inactive or instruction.bound_ctrl):
        return _bits("op_sel", [instruction.fetch_inactive, instruction.bound_ctrl])
    if opcode.format == "VINTERP_INREG":
        return _bits("op_sel", [*high, instruction.opsel_hi])
    return _bits("op_sel", [*high[:3], instruction.opsel_hi])


def _selection(selection: Selection) -> str:
    if selection.size == 4:
        return "DWORD"
    return f"{'BYTE' if selection.size == 1 else 'WORD'}_{selection.offset // selection.size}"


def _sdwa(sdwa: Sdwa, opcode: Opcode) -> list[str]:
    unused = "PRESERVE" if sdwa.preserve else "SEXT" if sdwa.destination.signed else "PAD"
    words = [] if opcode.format == "VOPC" else [f"dst_sel:{_selection(sdwa.destination)} dst_unused:UNUSED_{unused}"]
    count = 1 if opcode.format == "VOP1" else 2
    return words + [f"src{i}_sel:{_selection(selection)}" for i, selection in enumerate(sdwa.sources[:count])]


def _modifiers(instruction: Instruction, opcode: Opcode) -> list[str]:
    halves, clamp = _halves(instruction, opcode), ["clamp"] * instruction.clamp
    words = clamp + halves if opcode.format == "VINTERP_INREG" else halves + clamp
    if instruction.omod:
        words.append(_OMODS[instruction.omod])
    if instruction.sdwa:
        words += _sdwa(instruction.sdwa, opcode)
    if instruction.dpp:
        words += [str(instruction.dpp), *["bound_ctrl:1"] * instruction.bound_ctrl]
        words += ["fi:1"] * instruction.fetch_inactive
    return words


def assemble(lines: Sequence[str], gfx: Gfx, wave: int) -> list[str | None]:
    """llvm-mc's error for each line, or None where it has none."""
    command = [LLVM_MC, "-triple=amdgcn", f"-mcpu={CHIPS[gfx]}", "-show-encoding"]
    if gfx >= Gfx.GFX10:
        command.append(f"-mattr=+wavefrontsize{wave}")
    run = subprocess.run(command, input="\n".join(lines) + "\n", capture_output=True, text=True, check=False)
    errors = {int(line): error for line, error in re.findall(r"^<stdin>:(\d+):\d+: error: (.*)", run.stderr, re.M)}
    # A crash, or a line that is swallowed along with a bad one, must not pass for acceptance.
    assert run.stdout.count("; encoding:") + len(errors) == len(lines), run.stderr[-2000:]
    return [errors.get(number) for number in range(1, len(lines) + 1)]
