"""The parts that an instruction can play in a hazard. Each function gives the registers for which it does."""

import re
from collections.abc import Callable
from functools import cache
from itertools import pairwise

from ir.aco.program import EXEC, M0, VCC, Operand, Temp
from ir.isa.matrix import is_matrix
from ir.isa.opcodes import expand
from ir.machine.code import BRANCHES
from ir.machine.hazards.counts import TRANSCENDENTALS, instructions, salus
from ir.machine.hazards.facts import Facts, immediate
from ir.machine.registers import SCALARS, VGPRS, Unit, operand_registers, registers_of

ALL = SCALARS | VGPRS
_VCC, _M0, _EXEC = 3 << VCC, 1 << M0, 3 << EXEC
_NUMBERED = (1 << VCC) - 1
_SGPRS = _NUMBERED | _VCC
_EVEN = _SGPRS // 3
_MODE, _VSKIP = 1, 28
_SALU, _SMEM, _VALU, _VMEM, _LDS = Unit.SALU, Unit.SMEM, Unit.VALU, Unit.VMEM, Unit.LDS


def _names(text: str) -> frozenset[str]:
    return frozenset(expand(text))


_MASK_READERS = _names("v_{addc,subb,subbrev}_co_u32 v_cndmask_b{16,32} v_div_fmas_f{32,64}")
_LANE_SELECTORS = _names("v_{read,write}lane_b32{,_e64}")
_AWAIT_SALU = _names("s_cbranch_{vccz,vccnz,scc0,scc1}")
_IN_ANY_CLAUSE = re.compile(r"s_(delay_alu|nop|setprio|version|wait|icache_inv|trap)")
_FLOAT_ATOMIC = re.compile(r"_atomic_(fcmpswap|fmin|fmax|add_f)")


def named(pattern: str) -> Callable[[Facts], int]:
    matches = cache(lambda name: ALL if re.fullmatch(pattern, name) else 0)
    return lambda x: matches(x.name)


def waits_for(*counters: str) -> Callable[[Facts], int]:
    return lambda x: 0 if x.drained.isdisjoint(counters) else ALL


# Any instruction.


def writes(x: Facts) -> int:
    return x.writes


def hides_the_path(x: Facts) -> int:
    """What a call runs, or an instruction that could not be read, may end any hazard."""
    return ALL if x.name == "s_swappc_b64" or (x.unit is Unit.UNKNOWN and x.name[0] != "p") else 0


def vector(x: Facts) -> int:
    return 0 if x.unit in (_SALU, _SMEM, Unit.UNKNOWN) else ALL


def not_nop(x: Facts) -> int:
    return ALL if x.name != "s_nop" and instructions(x) else 0


# The scalar ALU.


def salu(x: Facts) -> int:
    return ALL if salus(x) else 0


def salu_reads(x: Facts) -> int:
    return x.reads & _SGPRS if x.unit is _SALU else 0


def salu_writes_sgpr(x: Facts) -> int:
    return x.writes & _SGPRS if x.unit is _SALU else 0


def salu_writes_m0(x: Facts) -> int:
    return x.writes & _M0 if x.unit is _SALU else 0


def salu_writes_exec(x: Facts) -> int:
    return ALL if x.unit is _SALU and x.writes & _EXEC else 0


def scalar_writes(x: Facts) -> int:
    return x.writes if x.unit is _SALU or x.unit is _SMEM else 0


def scalar_result(x: Facts) -> int:
    """Without the exec that `s_and_saveexec` and its like write too."""
    return registers_of([x.instruction.definitions[0].temp]) if scalar_writes(x) else 0


def scalar_reads_exec(x: Facts) -> int:
    return ALL if x.unit is not _VALU and x.reads & _EXEC else 0


def sets_hardware_register(x: Facts) -> int:
    """Here a bit stands for the number of a hardware register."""
    return 1 << immediate(x.instruction) % 64 if x.name.startswith("s_setreg") else 0


def uses_hardware_register(x: Facts) -> int:
    return 1 << immediate(x.instruction) % 64 if x.name.startswith(("s_setreg", "s_getreg")) else 0


def sets_vskip(x: Facts) -> int:
    if sets_hardware_register(x) != 1 << _MODE:
        return 0
    bits = immediate(x.instruction)
    return ALL if 0 <= _VSKIP - (bits >> 6) % 32 <= bits >> 11 else 0


def branch(x: Facts) -> int:
    return ALL if x.name in BRANCHES else 0


def branch_by_0x3f(x: Facts) -> int:
    return ALL if x.name in BRANCHES and x.words and x.words[0] & 0xFFFF == 0x3F else 0


def message_or_gds(x: Facts) -> int:
    return ALL if x.name in ("s_sendmsg", "s_sendmsghalt", "s_ttracedata") or x.instruction.memory.gds else 0


def deallocates(x: Facts) -> int:
    return ALL if x.instruction.fields == ("sendmsg(dealloc_vgprs)",) else 0


def lowers_priority(x: Facts) -> int:
    return ALL if x.name == "s_setprio" and not immediate(x.instruction) else 0


def raises_priority(x: Facts) -> int:
    return ALL if x.name == "s_setprio" and immediate(x.instruction) else 0


def keeps_priority(x: Facts) -> int:
    return ALL if instructions(x) and x.name != "exp" and not lowers_priority(x) else 0


# The vector ALU.


def valu(x: Facts) -> int:
    return ALL if x.unit is _VALU else 0


def valu_but_nop(x: Facts) -> int:
    return ALL if x.unit is _VALU and x.name != "v_nop" else 0


def valu_reads(x: Facts) -> int:
    return x.reads if x.unit is _VALU else 0


def valu_writes(x: Facts) -> int:
    return x.writes if x.unit is _VALU else 0


def valu_writes_vgpr(x: Facts) -> int:
    return x.writes & VGPRS if x.unit is _VALU else 0


def valu_writes_sgpr(x: Facts) -> int:
    return x.writes & _SGPRS if x.unit is _VALU else 0


def valu_writes_exec(x: Facts) -> int:
    return ALL if x.unit is _VALU and x.writes & _EXEC else 0


def valu_has_scalar_result(x: Facts) -> int:
    """Even if that is null."""
    results = x.instruction.definitions
    return ALL if x.unit is _VALU and results and not results[-1].temp.reg_class.is_vgpr else 0


def valu_uses_vgpr(x: Facts) -> int:
    return (x.reads | x.writes) & VGPRS if x.unit is _VALU else 0


def valu_reads_any_sgpr(x: Facts) -> int:
    return ALL if x.unit is _VALU and x.reads & (_SGPRS | _M0) else 0


def valu_only_writes_sgpr(x: Facts) -> int:
    return 0 if valu_reads_any_sgpr(x) else valu_writes_sgpr(x)


def valu_reads_pair(x: Facts) -> int:
    """Both SGPRs of each aligned pair of which it reads one."""
    read = x.reads & _SGPRS if x.unit is _VALU else 0
    return read and 3 * ((read | read >> 1) & _EVEN)


def valu_rewrites_pair(x: Facts) -> int:
    return valu_reads_pair(x) & x.writes


def valu_reads_two_vgprs(x: Facts) -> int:
    """As two operands."""
    if x.unit is not _VALU or (x.reads & VGPRS).bit_count() < 2:
        return 0
    return x.reads & VGPRS if len({temp for temp in x.instruction.reads() if temp.reg_class.is_vgpr}) > 1 else 0


def alu_reads(x: Facts) -> int:
    return x.reads if x.unit is _VALU or x.unit is _SALU else 0


def reads_lane_mask(x: Facts) -> int:
    return operand_registers(x.instruction.operands[-1:]) & _SGPRS if x.name in _MASK_READERS else 0


def selects_lane(x: Facts) -> int:
    return operand_registers(x.instruction.operands[1:2]) if x.name in _LANE_SELECTORS else 0


def div_fmas_reads(x: Facts) -> int:
    return _VCC if x.name.startswith("v_div_fmas") else 0


def dpp(x: Facts) -> int:
    return ALL if x.instruction.dpp else 0


def dpp_reads(x: Facts) -> int:
    """The operand that comes from other lanes."""
    return operand_registers(x.instruction.operands[:1]) if x.instruction.dpp else 0


def transcendental(x: Facts) -> int:
    return ALL if x.name in TRANSCENDENTALS else 0


def transcendental_writes(x: Facts) -> int:
    return x.writes & VGPRS if x.name in TRANSCENDENTALS else 0


def transcendental_uses(x: Facts) -> int:
    return valu_uses_vgpr(x) if x.name in TRANSCENDENTALS else 0


def matrix_writes(x: Facts) -> int:
    return x.writes if is_matrix(x.name) else 0


def matrix_reads(x: Facts) -> int:
    """A, B, and the index of a sparse A: all but the accumulator."""
    return operand_registers(x.instruction.operands[:-1]) if is_matrix(x.name) else 0


# Memory.


def smem_reads(x: Facts) -> int:
    return x.reads if x.unit is _SMEM else 0


def vmem_reads(x: Facts) -> int:
    return x.reads if x.unit is _VMEM else 0


def vmem_but_flat(x: Facts) -> int:
    return ALL if x.unit is _VMEM and not x.name.startswith("flat_") else 0


def lds(x: Facts) -> int:
    return ALL if x.unit is _LDS else 0


def load_uses(x: Facts) -> int:
    return x.reads | x.writes | _EXEC if x.unit is _VMEM and x.writes else 0


def store_uses(x: Facts) -> int:
    return x.reads | _EXEC if x.unit is _VMEM and not x.writes else 0


def lds_uses(x: Facts) -> int:
    return x.reads | x.writes | _EXEC if x.unit is _LDS else 0


def _is_sgpr(operand: Operand) -> bool:
    return isinstance(operand.source, Temp) and not operand.is_vgpr


def stores_wide_data(x: Facts) -> int:
    """More than 64 bits. An image has a 256-bit descriptor, and so is exempt, as is a buffer with an SGPR offset."""
    if x.unit is not _VMEM or x.name.startswith("image_") or not re.search("_store|_atomic", x.name):
        return 0
    operands = x.instruction.operands
    data = operand_registers(operands[-1:])
    return data if data.bit_count() > 2 and not ("buffer_" in x.name and _is_sgpr(operands[2])) else 0


def float_atomic(x: Facts) -> int:
    return ALL if x.unit is _VMEM and _FLOAT_ATOMIC.search(x.name) else 0


def buffer_with_offset_bits(x: Facts) -> int:
    return ALL if x.unit is _VMEM and "buffer_" in x.name and x.instruction.memory.offset & 6 else 0


def _nsa_words(x: Facts) -> int:
    """The words that an image instruction of GFX10 has for addresses that are not sequential."""
    if not x.name.startswith("image_"):
        return 0
    if x.words:
        return len(x.words) - 2
    parts = [operand_registers([operand]) for operand in x.instruction.operands[3:]]
    is_sequential = all(a.bit_length() == (b & -b).bit_length() - 1 for a, b in pairwise(parts))
    return 0 if is_sequential else (sum(part.bit_count() for part in parts) + 2) // 4


def nsa(x: Facts) -> int:
    return ALL if _nsa_words(x) else 0


def long_nsa(x: Facts) -> int:
    return ALL if _nsa_words(x) > 1 else 0


def nsa_in_clause(x: Facts) -> int:
    return nsa(x) if x.clause else 0


def breaks_clause(x: Facts) -> int:
    if not x.clause or Unit.UNKNOWN in (x.unit, x.clause) or _IN_ANY_CLAUSE.match(x.name):
        return 0
    return 0 if x.unit is x.clause and x.unit in (_SMEM, _VALU, _VMEM, _LDS) else ALL


def lds_direct_wait(x: Facts) -> int:
    """The VALU instructions that it lets be outstanding."""
    return 15 if x.instruction.memory.wait_vdst is None else x.instruction.memory.wait_vdst


def lds_direct_passes_valu(x: Facts) -> int:
    return x.writes if x.unit is Unit.LDS_DIRECT and lds_direct_wait(x) else 0


def lds_direct_passes_vmem(x: Facts) -> int:
    return x.writes if x.unit is Unit.LDS_DIRECT and x.instruction.memory.wait_vsrc is None else 0


# The counters of `s_waitcnt_depctr`. Some instructions wait for them unasked, as ACO's `parse_depctr_wait` lists.


def drains_va_vdst(x: Facts) -> int:
    is_implied = x.unit in (_VMEM, _LDS, Unit.EXPORT) or (x.unit is Unit.LDS_DIRECT and not lds_direct_wait(x))
    return ALL if is_implied or "va_vdst" in x.drained else 0


def drains_vm_vsrc(x: Facts) -> int:
    """Or all that `s_waitcnt` counts, which LLVM takes to serve as well."""
    is_implied = x.unit is _VALU or x.instruction.memory.wait_vsrc == 0
    return ALL if is_implied or "vm_vsrc" in x.drained or "all" in x.drained else 0


def drains_sa_sdst(x: Facts) -> int:
    is_implied = x.unit is _VMEM or x.unit is _SMEM or x.name in _AWAIT_SALU
    return ALL if is_implied or "sa_sdst" in x.drained else valu_has_scalar_result(x)


def drains_va_sdst_or_va_vcc(x: Facts) -> int:
    if x.unit is not _SALU:
        return _SGPRS if x.unit is _VMEM or x.unit is _SMEM else 0
    used = x.reads | x.writes
    is_vcc = used & _VCC or "va_vcc" in x.drained or x.name.startswith("s_cbranch_vcc")
    return (_NUMBERED if used & _NUMBERED or "va_sdst" in x.drained else 0) | (_VCC if is_vcc else 0)
