"""What is known of how the driver runs a workgroup, which decides what a fence has to wait for."""

from dataclasses import dataclass

from ir.aco.dialects import MESA_26_2
from ir.aco.memory import Scope, StorageClass
from ir.aco.program import Program
from ir.isa.target import Gfx
from ir.machine.code import MachineCode


@dataclass(frozen=True, slots=True)
class Workgroup:
    """None is what a log does not show."""

    has_several_waves: bool | None = None
    is_on_one_cu: bool | None = None
    """From GFX10 on, the driver may spread a workgroup over the two CUs of a WGP, which each have their own L0."""


def workgroup_of(program: Program, code: MachineCode, invocations: int | None, shared_size: int | None) -> Workgroup:
    """The two sizes are those in the header of the NIR. The choice of CU or WGP is `radv_should_use_wgp_mode`'s."""
    stage, is_current = program.stage, program.dialect == MESA_26_2
    if stage and stage.is_fragment:
        return Workgroup(has_several_waves=False, is_on_one_cu=True)
    fields = [x.memory for x in program.instructions() if x.memory.storage or x.memory.exec_scope]
    # Mesa 26 narrows the scopes of a barrier if the workgroup is one wave.
    is_wide = is_current and any(x.exec_scope and Scope.WORKGROUP in (x.scope, x.exec_scope) for x in fields)
    several = is_wide or any(one.instruction.opcode.startswith("s_barrier") for one in code.instructions) or None
    has_lds = shared_size or any(StorageClass.SHARED in x.storage and not x.exec_scope for x in fields)
    is_ngg = stage and stage.hardware == "NEXT_GEN_GEOMETRY_SHADER" and code.target.gfx > Gfx.GFX10
    one_cu = True if is_ngg or (is_current and has_lds) else False if shared_size == 0 else None
    return Workgroup(several or (invocations > code.wave if invocations else None), one_cu)
