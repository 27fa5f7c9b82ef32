"""Dataflow after register allocation, where an operand is what its register holds, whatever its name says."""

from collections import defaultdict
from collections.abc import Iterator

from ir.aco.program import Block, Instruction, Program, Temp
from opt.engine.dataflow import Dataflow

Dword = tuple[bool, int]


def _dwords(temp: Temp) -> list[Dword]:
    register = temp.register
    if register is None:
        return []
    return [(register.is_vgpr, n) for n in range(register.number, (register.start + register.size + 3) // 4)]


class AllocatedDataflow(Dataflow):
    """An instruction can be absorbed only while the registers of its results and operands hold what they held."""

    def __init__(self, program: Program) -> None:
        self._clock = 0
        self._written: dict[Dword, int] = {}
        """When each was last written."""
        self._ran: dict[str | None, int] = {}
        super().__init__(program)

    def _read_unnamed(self, program: Program) -> list[str | None]:
        return list(_read_under_another_name(program))

    def _may_remove(self, instruction: Instruction) -> bool:
        """Branches and other instructions read scc, vcc and m0 with no operand to show it."""
        return super()._may_remove(instruction) and all(temp.reg_class.is_vgpr for temp in instruction.writes())

    def _shows_exec(self, block: Block) -> bool:
        return True

    def visit(self, instruction: Instruction) -> None:
        super().visit(instruction)
        self._clock += 1
        for temp in instruction.writes():
            self._ran[temp.name] = self._clock
            self._written |= dict.fromkeys(_dwords(temp), self._clock)

    def producer(self, temp: Temp) -> Instruction | None:
        found = self._near.get(temp.name)
        if found is None or temp not in found.writes() or not self._may_remove(found):
            return None
        places = (dword for held in (temp, *found.reads()) for dword in _dwords(held))
        return found if all(self._written.get(dword, 0) <= self._ran[temp.name] for dword in places) else None

    def can_stay(self, instruction: Instruction) -> bool:
        """One that overwrites its own operand must go, so that the register keeps the old value."""
        written = {dword for temp in instruction.writes() for dword in _dwords(temp)}
        return written.isdisjoint(dword for temp in instruction.reads() for dword in _dwords(temp))


def _read_under_another_name(program: Program) -> Iterator[str | None]:
    """The temporaries that may be in a register when it is read as something else."""
    defined = {temp for instruction in program.instructions() for temp in instruction.writes() if temp.name}
    holders: defaultdict[Dword, set[str | None]] = defaultdict(set)
    anonymous: set[Dword] = set()
    for instruction in program.instructions():
        for temp in instruction.reads():
            for dword in _dwords(temp):
                yield from holders[dword] - {temp.name}
                holders[dword] &= {temp.name}
                if temp not in defined:
                    anonymous.add(dword)
        for temp in instruction.writes():
            # A bare register keeps what a write skips, and so do the bytes beside a sub-dword temporary.
            hides = temp.name is not None and temp.reg_class.size % 4 == 0
            for dword in _dwords(temp):
                holders[dword] = {temp.name} if hides else {temp.name, *holders[dword]}
    if program.has_control_flow:
        # Such a read may come after any write, by way of a loop or around a branch.
        yield from (temp.name for temp in defined if not anonymous.isdisjoint(_dwords(temp)))
