"""All that the translation of NIR may know of ACO's program: its interface, and hints.

The interface is what the driver decides and NIR does not print, such as where the inputs are. A hint is a name for the
search, or picks one of several translations that all mean the same.
"""

from collections.abc import Iterable
from itertools import takewhile

from ir.aco.memory import Scope
from ir.aco.program import Instruction, Operand, Program, RegClass, Temp
from ir.isa.constants import Constant
from ir.nir.shader import Def

_FIRST_LAYER = (Operand(Constant("0")), Operand(Constant("13")))
_WHOLE_RANGE = (Operand(Constant("-1")),)
_READS_FIRST_LANE = ("p_as_uniform", "v_readfirstlane_b32")


def name_of(result: Def) -> str:
    """ACO numbers its first temporaries as NIR does, but from 1."""
    return str(result.index + 1)


class Hints:
    def __init__(self, after: Program, values: Iterable[Def]) -> None:
        self._of_nir = set(map(name_of, values))
        self._definers = {temp.name: x for x in after.instructions() for temp in x.writes() if temp.name}
        self._opcodes = {x.opcode for x in after.instructions()}
        head = list(takewhile(lambda x: x.opcode != "p_logical_start", after.instructions()))
        self._inputs = list(after.start.writes()) if after.start else []
        self.arguments = [Temp(x.name, x.reg_class) for x in self._inputs]
        """The inputs, of which those that are one argument in registers that are not aligned are joined."""
        self.prologue = [x for x in head if x.opcode in ("p_startpgm", "p_init_scratch")]
        for x in (x for x in head if x.opcode == "p_create_vector"):
            parts = [operand.temp for operand in x.operands]
            for at in range(len(self.arguments)):
                if self.arguments[at : at + len(parts)] == parts:
                    self.arguments[at : at + len(parts)] = x.writes()
                    self.prologue.append(x)
        code = list(after.instructions())
        self.has_only_subgroup_barriers = all(
            Scope.WORKGROUP not in (x.memory.scope, x.memory.exec_scope) for x in code
        )
        self.has_only_full_barriers = all(
            len(x.memory.semantics) != 1 for x in code if x.opcode.startswith("p_barrier")
        )
        """Whether each barrier that acquires or releases does both."""
        self.has_global_buffers = any(
            x.opcode == "p_create_vector"
            and x.operands[-2:-1] == _WHOLE_RANGE
            and x.definitions[0].temp.reg_class == RegClass(False, 16)
            for x in code
        )
        """Whether a descriptor may be made of an address."""
        tops = (block for block in after.blocks if "top-level" in block.kind)
        ends = (at for at, block in enumerate(tops, 1) if any(x.opcode == "p_end_wqm" for x in block.instructions))
        self.top_blocks_in_wqm = next(ends, 0)
        """How many blocks outside any branch begin above `p_end_wqm`, or 0 if there is none."""
        self.has_views_of_layers = any(x.opcode == "v_bfe_u32" and x.operands[1:] == _FIRST_LAYER for x in code)
        """Whether the driver lets a 2D view show a layer of a 3D image."""

    def copied_arguments(self, result: Def) -> list[Temp | None]:
        """The arguments that a value is put together from, where the log does not say which they are."""
        definer = self._definers.get(name_of(result))
        is_copy = definer and definer.opcode in ("p_parallelcopy", "p_create_vector")
        return [x.temp if x.temp in self.arguments else None for x in definer.operands] if definer and is_copy else []

    def pointer_to(self, result: Def) -> Temp | None:
        """The argument from which a value is loaded."""
        found = self.definer(name_of(result))
        is_load = found and found.opcode.startswith("s_load_") and found.operands
        return next((x for x in self.arguments if found and is_load and x == found.operands[0].temp), None)

    def input_in(self, place: Temp) -> Temp | None:
        temps = (temp for temp in self._inputs if temp.register == place.register)
        return next((Temp(temp.name, temp.reg_class) for temp in temps), None)

    def has(self, opcode: str) -> bool:
        return opcode in self._opcodes

    def definer(self, name: str | None) -> Instruction | None:
        """The instruction that computes a temporary, or the one of ACO's own that it is a copy or a part of."""
        for _ in range(6):
            found = self._definers.get(name or "")
            is_copy = found and found.opcode.startswith(
                ("p_parallelcopy", "p_extract_v", "p_split_v", "p_create_v", "p_as_u")
            )
            name = next((x.name for x in found.operands if x.name), None) if found and is_copy else None
            if not name or name in self._of_nir:
                break
        return found

    def opcode(self, result: Def) -> str:
        found = self.definer(name_of(result))
        return found.opcode if found else ""

    def origin(self, result: Def) -> str | None:
        """The temporary that an intrinsic's result first comes to."""
        found = self.definer(name_of(result))
        return found.definitions[0].temp.name if found else None

    def is_copy(self, result: Def) -> bool:
        found = self._definers.get(name_of(result))
        return found is not None and found.opcode == "p_parallelcopy"

    def image_access(self, result: Def) -> Instruction | None:
        """The nearest above a value."""
        names = [name_of(result)]
        for _ in range(5):
            found = [self._definers[name] for name in names if name in self._definers]
            if access := next((x for x in found if x.opcode.startswith(("image_", "buffer_load_format"))), None):
                return access
            names = [temp.name or "" for x in found for temp in x.reads()][:64]
        return None

    def operand(self, name: str | None, index: int = 0) -> str | None:
        found = self._definers.get(name or "")
        return found.operands[index].name if found and index < len(found.operands) else None

    def is_scalar(self, result: Def) -> bool:
        """Whether a value that NIR marks as uniform is kept in SGPRs."""
        found = self._definers.get(name := name_of(result))
        temps = found.writes() if found and not result.is_divergent else ()
        return any(temp.name == name and not temp.reg_class.is_vgpr for temp in temps)

    def is_first_lane(self, result: Def) -> bool:
        """Whether it gets there from VGPRs."""
        found = self._definers.get(name_of(result))
        parts = [self._definers.get(x.name or "") for x in found.operands] if found else []
        steps = [found, *(parts if found and found.opcode == "p_create_vector" and result.bits == 64 else ())]
        return self.is_scalar(result) and any(x and x.opcode in _READS_FIRST_LANE for x in steps)

    def computed_name(self, result: Def) -> str | None:
        """The temporary that has a value before it is moved to SGPRs."""
        return self.operand(name_of(result)) if self.is_first_lane(result) else name_of(result)
