"""The rules for the end of a wave: what may follow the release of its VGPRs, and how a fragment shader signs off."""

from collections.abc import Iterator

from ir.isa.target import Gfx
from ir.machine.code import MachineCode
from ir.machine.registers import VGPRS, accesses
from ir.machine.violation import Violation


def _paths(code: MachineCode, start: int) -> dict[int, int | None]:
    """Each instruction that may run from `start` on, nearest first, with the one before it."""
    found: dict[int, int | None] = {start: None}
    for index in (order := [start]):
        for following in (x for x in code.successors(index) if x not in found):
            found[following] = index
            order.append(following)
    return found


def _after_release(code: MachineCode, start: int) -> Iterator[Violation]:
    found = _paths(code, start)
    for index in found:
        used = accesses(code.instructions[index].instruction, code.target.gfx, code.wave)
        if (used.reads | used.writes) & VGPRS:
            path = [index]
            while (previous := found[path[-1]]) is not None:
                path.append(previous)
            yield Violation("ending", "a VGPR is used after the wave has given up its VGPRs", tuple(reversed(path)))
            return


def broken_endings(code: MachineCode, is_fragment: bool) -> Iterator[Violation]:
    reached = {index: code.instructions[index].instruction for index in _paths(code, 0)}
    has_early_mask = any(x.memory.vm and not x.memory.done for x in reached.values())
    needs_mask = is_fragment and code.target.gfx < Gfx.GFX11 and not has_early_mask
    for index, x in reached.items():
        if x.fields == ("sendmsg(dealloc_vgprs)",):
            yield from _after_release(code, index)
        elif x.opcode == "s_code_end":
            yield Violation("ending", "the wave runs into padding, which is an illegal instruction", (index,))
        elif needs_mask and x.memory.done and not x.memory.vm:
            yield Violation("export", "no export has vm, which tells the hardware which pixels are left", (index,))
