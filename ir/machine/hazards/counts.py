"""What is counted between two instructions of a hazard. Each function gives what one instruction adds."""

from ir.isa.opcodes import expand, find_opcode
from ir.machine.hazards.facts import Facts, immediate
from ir.machine.registers import Unit

TRANSCENDENTALS = frozenset(
    expand("v_{,s_}{rcp,rsq,sqrt,exp,log}_f{16,32} v_{sin,cos}_f{16,32} v_{rcp,rsq,sqrt}_f64 v_rcp_iflag_f32")
)


def instructions(x: Facts) -> int:
    """A barrier of the IR that stands in the code is none."""
    return x.unit is not Unit.UNKNOWN


def wait_states(x: Facts) -> int:
    return immediate(x.instruction) % 16 + 1 if x.name == "s_nop" else x.unit is not Unit.UNKNOWN


def nops(x: Facts) -> int:
    return wait_states(x) if x.name == "s_nop" else 0


def valus(x: Facts) -> int:
    return x.unit is Unit.VALU


def transcendentals(x: Facts) -> int:
    return x.name in TRANSCENDENTALS


def salus(x: Facts) -> int:
    """Not those of the SOPP format, nor the waits of SOPK."""
    return x.unit is Unit.SALU and not x.name.startswith("s_wait") and find_opcode(x.name).format != "SOPP"
