"""DPP: where a lane's operand comes from, and whether the lane is written."""

import re
from dataclasses import dataclass

from emu.isa.machine import Machine, UnsupportedError
from emu.terms.bits import lane_id, read_lane, table
from emu.terms.term import FALSE, TRUE, Term, variable
from ir.aco.program import Instruction
from ir.isa.dpp import ANY_CONTROL
from ir.isa.target import Gfx


@dataclass(frozen=True, slots=True)
class Route:
    operand: int
    source: Term
    """The lane that is read."""
    reads_inactive: bool
    reads_zero: Term
    enabled: Term
    """The row and bank masks allow a write."""
    found: Term
    """There is a source, or `bound_ctrl` stands in for one."""


def _permuted_operand(opcode: str, machine: Machine) -> int:
    """Reversed integer opcodes exchange their operands before DPP acts."""
    if re.match(r"v_subb?rev_(co_)?u", opcode):
        return 1
    if re.match(r"v_(lshl|lshr|ashr)rev", opcode):
        return int(not machine.since(Gfx.GFX11) or machine.answer("dpp_rev_shift") == "b")
    return int(opcode.startswith("v_subrev_f") and machine.answer("dpp_float_subrev") == "b")


def dpp_route(instruction: Instruction, machine: Machine, active: Term) -> Route | None:
    dpp, wave = instruction.dpp, machine.wave
    if dpp is None:
        return None
    operand = _permuted_operand(instruction.opcode, machine)
    if dpp.control == ANY_CONTROL:
        # In a rule's proof, bound_ctrl stands for every reason that all lanes are written.
        enabled, found = (TRUE if instruction.bound_ctrl else variable(f"dpp.{x}", 1, True) for x in ("on", "found"))
        return Route(operand, variable("dpp.source", 8, True), True, variable("dpp.zero", 1, True), enabled, found)

    sources = [dpp.source(lane) for lane in range(wave)]
    if dpp.control == "row_bcast":
        matters = any(source is None and dpp.enables(lane) for lane, source in enumerate(sources))
        if matters and machine.answer("row_bcast_no_source") == "own_lane":
            sources = [lane if source is None else source for lane, source in enumerate(sources)]
    if any(source is not None and source >= wave for source in sources):
        raise UnsupportedError(f"{dpp.control} in wave{wave}")
    lane = lane_id(wave)
    source = table((source or 0 for source in sources), lane, 8)
    reads_inactive = instruction.fetch_inactive and machine.since(Gfx.GFX10)
    present = table((int(source is not None) for source in sources), lane, 1)
    if not reads_inactive:
        present = present & read_lane(active, source, wave)
    enabled = table((int(dpp.enables(i)) for i in range(wave)), lane, 1)
    if instruction.bound_ctrl or dpp.is_dpp8:
        return Route(operand, source, reads_inactive, ~present, enabled, TRUE)
    return Route(operand, source, reads_inactive, FALSE, enabled, present)
