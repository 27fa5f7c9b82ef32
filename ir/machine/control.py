"""Scalar instructions with an immediate: SOPP, SOPK, and the messages."""

from ir.aco.program import EXEC, M0, SCC, VCC, Instruction, Operand
from ir.isa.constants import Constant
from ir.isa.opcodes import expand, find_opcode
from ir.isa.target import Gfx
from ir.machine.alu import alu_instruction
from ir.machine.code import BRANCHES
from ir.machine.errors import UnreadableError
from ir.machine.immediates import RETURNING_MESSAGES, message_fields
from ir.machine.operands import definition_of, number_of, register_operand, special
from ir.machine.statement import Statement

NOT_READ = frozenset(
    expand("s_cbranch_{join,g_fork,i_fork} s_call_b64 s_subvector_loop_{begin,end} s_set_gpr_idx_{on,mode,idx}")
    + expand("s_rfe_restore_b64 s_version")
)
"""ACO emits none of these. Most jump in ways that `MachineCode.successors` does not follow."""

_WITHOUT_IMMEDIATE = frozenset(
    expand("s_endpgm{,_saved,_ordered_ps_done} s_{wakeup,barrier,icache_inv,ttracedata,set_gpr_idx_off,code_end}")
    + expand("s_wait_idle s_barrier_leave")
)
_MESSAGES_WITHOUT_M0 = {("sendmsg(dealloc_vgprs)",), ("sendmsg(ordered_ps_done)",)}
_CONDITIONS = {"scc": SCC, "vcc": VCC, "exe": EXEC}


def program_control(name: str, bits: int, gfx: Gfx, wave: int) -> Instruction:
    """A SOPP instruction. Where a branch goes is not in its fields."""
    if name in BRANCHES:
        number = _CONDITIONS.get(name.removeprefix("s_cbranch_")[:3])
        tested = (Operand(special(number, 4 if number == SCC else wave // 8)),) if number else ()
        return Instruction(name, (), tested)
    fields: tuple[str, ...] = () if name in _WITHOUT_IMMEDIATE and not bits else (f"imm:{bits}",)
    if name == "s_sendmsg":
        fields = message_fields(bits, gfx)
    reads_m0 = name == "s_ttracedata" or (name.startswith("s_sendmsg") and fields not in _MESSAGES_WITHOUT_M0)
    return Instruction(name, (), (Operand(special(M0)),) * reads_m0, fields=fields)


def _immediate(word: str) -> int:
    if not -(1 << 15) <= (value := number_of(word)) < 1 << 16:
        raise UnreadableError(f"{word} does not fit 16 bits")
    return value & 0xFFFF


def control_instruction(statement: Statement, gfx: Gfx, wave: int) -> Instruction:
    name, arguments = statement.opcode, statement.arguments
    is_sopp = find_opcode(name).format == "SOPP"
    if statement.modifiers or len(arguments) not in ((0, 1) if is_sopp else (2,)):
        raise UnreadableError(f"{name} does not have these arguments")
    if is_sopp:
        return program_control(name, _immediate(arguments[0]) if arguments and name not in BRANCHES else 0, gfx, wave)
    register, immediate = arguments[::-1] if name.startswith("s_setreg") else arguments
    bits = _immediate(immediate)
    if name.startswith("s_sendmsg_rtn"):
        if bits not in RETURNING_MESSAGES:
            raise UnreadableError(f"unknown message {bits}")
        # ACO holds the message as the inline constant that has the same code.
        result = definition_of(register, gfx, 8 if name.endswith("64") else 4)
        message = Operand(Constant(str(bits - 128)))
        return Instruction(name, (result,), (message,), fields=(f"sendmsg({RETURNING_MESSAGES[bits]})",))
    if name.startswith("s_waitcnt_"):
        return Instruction(name, (), (register_operand(register, gfx, 4),), fields=(f"imm:{bits}",))
    if name == "s_setreg_imm32_b32":
        register = hex(number_of(register) % (1 << 32)) if "." not in register else register
    return alu_instruction(Statement(name, (register,)), gfx, wave, (f"imm:{bits}",))
