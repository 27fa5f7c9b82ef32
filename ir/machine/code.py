"""Machine code as immutable data: instructions in the order of memory, and where each may go next."""

from dataclasses import dataclass

from ir.aco.program import Instruction
from ir.isa.opcodes import expand
from ir.isa.target import Target

BRANCHES = frozenset(
    expand("s_branch s_cbranch_{scc0,scc1,vccz,vccnz,execz,execnz} s_cbranch_cdbg{sys,user,sys_and_user,sys_or_user}")
)
_NO_FALL_THROUGH = frozenset(expand("s_branch s_endpgm{,_saved,_ordered_ps_done} s_{setpc,rfe}_b64"))


@dataclass(frozen=True, slots=True)
class MachineInstruction:
    instruction: Instruction
    """As ACO's IR would have it, with bare registers. Its opcode starts with `unknown_` if it could not be read."""
    address: int
    """In bytes from the start of the code. The dump after lowering has no words, and counts 4 for each instruction."""
    words: tuple[int, ...]
    text: str
    """As the log has it, without the words."""
    labels: tuple[str, ...] = ()
    """ACO's blocks that start here, such as `BB3`."""
    target: int | None = None
    """The index that a branch goes to. It is the number of instructions if the branch goes to the end of the code."""
    problem: str | None = None
    """Why the words are certainly no instruction of this target."""


@dataclass(frozen=True, slots=True)
class MachineCode:
    instructions: tuple[MachineInstruction, ...]
    constant_data: bytes
    size: int
    """The bytes of code."""
    target: Target
    wave: int
    end_labels: tuple[str, ...] = ()
    """The empty blocks below the last instruction. The first part of a shader that has several runs off its end."""

    def successors(self, index: int) -> tuple[int, ...]:
        """The next instruction if it may run next, and then the target of a branch. The end of the code is neither."""
        one = self.instructions[index]
        after = None if one.instruction.opcode in _NO_FALL_THROUGH else index + 1
        return tuple(at for at in (after, one.target) if at is not None and at < len(self.instructions))
