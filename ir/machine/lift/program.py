"""Machine code as a program, instruction by instruction, so that the interpreter and the kernel serve it unchanged."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from ir.aco.memory import Scope
from ir.aco.program import EXEC, VCC, Block, Instruction, Program, RegClass, Temp
from ir.isa.target import Gfx
from ir.machine.lift.build import BARE_SCC, bare, build, dwords, numbers
from ir.machine.lift.modes import Fields, fields_at_starts, read_fields, written_fields
from ir.machine.lift.pseudo import SHARES_VGPRS, SPARE, spill_moves, with_other_lane
from ir.machine.lift.stretches import Stretch, Stretches, is_idle

_TESTS = {"scc0": "z", "scc1": "nz", "vccz": "z", "vccnz": "nz", "execz": "z", "execnz": "nz"}
_END_MARKERS = 20
"""The bytes between the code and its constant data."""
_FLAT_SCRATCH = {31 << 11 | 20: 0, 31 << 11 | 21: 1}
"""The hardware registers for its halves, on GFX10. Up to GFX9 it is a pair of SGPRs."""
_FLAT_SCRATCH_SGPR = 102
_OF_TRAPS = range(108, 124)
"""Only a trap handler can write these SGPRs."""
_SHADOWS = SPARE + 4
"""From this VGPR on, each shared VGPR has a copy of what it held before its last write."""


def scratch_half(x: Instruction, gfx: Gfx) -> tuple[int, Temp] | None:
    """The half of FLAT_SCRATCH that it writes, and where that value is afterwards."""
    if x.opcode == "s_setreg_b32" and x.number("imm") in _FLAT_SCRATCH and (source := x.operands[0].temp):
        return _FLAT_SCRATCH[x.number("imm") or 0], source
    temp = x.definitions[0].temp if x.definitions and gfx < Gfx.GFX10 else None
    if temp and not temp.reg_class.is_vgpr and numbers(temp)[0] - _FLAT_SCRATCH_SGPR in (0, 1):
        return numbers(temp)[0] - _FLAT_SCRATCH_SGPR, temp
    return None


def _writes_reserved(x: Instruction, gfx: Gfx) -> bool:
    """Whether it writes an SGPR that is not there to hold a value, other than to set one half of FLAT_SCRATCH."""
    written = [number for temp in x.writes() if not temp.reg_class.is_vgpr for number in numbers(temp)]
    found = [at for at in written if at in _OF_TRAPS or (gfx < Gfx.GFX10 and _FLAT_SCRATCH_SGPR <= at < VCC)]
    return bool(found) and not (len(found) == 1 and x.opcode[0] == "s" and scratch_half(x, gfx))


class Lifter:
    def __init__(self, stretches: Stretches, printed: Program) -> None:
        self.stretches, self.code, self.before, self.printed = stretches, stretches.code, stretches.before, printed
        self.obstacles: list[tuple[int, str]] = []
        """The lines of which the program does not say what they do, and why."""
        counts: Counter[int] = Counter()
        self.labels = {}
        for stretch in stretches.order:
            counts[stretch.number] += 1
            # Each label is ACO's, with three more digits.
            self.labels[stretch] = f"BB{1000 * stretch.number + counts[stretch.number] - 1}"

    @cached_property
    def _spills(self) -> set[tuple[int, int, int | None]]:
        return spill_moves(self.before)

    @cached_property
    def _first_shared(self) -> int:
        """In wave64 on GFX10, the two halves of a wave share the VGPRs above those that were allocated."""
        instructions = list(self.printed.instructions())
        if not any(x.opcode in SHARES_VGPRS or x.opcode == "p_bpermute" for x in instructions):
            return _SHADOWS
        if self.code.wave == 32 or not Gfx.GFX10 <= self.code.target.gfx < Gfx.GFX11:
            return _SHADOWS
        return max(numbers(t).stop for x in instructions for t in x.writes() if t.reg_class.is_vgpr)

    def program(self) -> Program:
        order, loops = self.stretches.order, self.stretches.loops
        sources: defaultdict[Stretch, list[str]] = defaultdict(list)
        kinds: defaultdict[Stretch, list[str]] = defaultdict(list)
        for stretch in order:
            for way in stretch.ways:
                sources[way].append(self.labels[stretch])
        for at, header in enumerate(order):
            if header.number in loops and any(header in x.ways for x in order[at:]):
                kinds[header].append("loop-header")
                for below in [x for x in order[at:] if x.number >= loops[header.number].stop][:1]:
                    kinds[below].append("loop-exit")
        blocks, fields = [], fields_at_starts(self.stretches)
        for stretch in order:
            first, *rest = self._blocks(stretch, fields[stretch])
            own = replace(first, label=self.labels[stretch], kind=tuple(kinds[stretch]))
            blocks += [replace(own, linear_predecessors=tuple(sources[stretch])), *rest]
        return replace(
            self.before,
            blocks=tuple(blocks),
            constant_data=self.code.constant_data,
            language="machine code",
        )

    def _blocks(self, stretch: Stretch, fields: Fields) -> Iterator[Block]:
        """One for each float mode."""
        start = self.before.start
        own = [start] if start and stretch is self.stretches.order[0] else []
        for index in stretch.indices:
            x = self.code.instructions[index].instruction
            if written := written_fields(x):
                yield self._block(own, fields)
                own, fields = [], {**fields, **written}
            elif not is_idle(x):
                own += self._lifted(index, stretch)
            if any(_writes_reserved(part, self.code.target.gfx) for part in x.parts):
                self.obstacles.append((x.line, "it writes an SGPR that the hardware reserves"))
            if None in fields.values() and any(fields[name] is None for name in read_fields(x)):
                self.obstacles.append((x.line, "the float mode here depends on the path"))
        if not stretch.ways and not (own and own[-1].opcode.startswith(("s_endpgm", "p_jump_to_epilog"))):
            line = self.code.instructions[min(stretch.indices.stop, len(self.code.instructions)) - 1].instruction.line
            self.obstacles.append((line, "the code goes on in another part of the shader"))
        yield self._block(own, fields)

    def _block(self, instructions: list[Instruction], fields: Fields) -> Block:
        known = {name: value for name, value in fields.items() if value}
        return Block(tuple(instructions), self.before.blocks[0].mode.updated(known))

    def _lifted(self, index: int, stretch: Stretch) -> Iterator[Instruction]:
        one, gfx = self.code.instructions[index], self.code.target.gfx
        x, name = one.instruction, one.instruction.opcode
        if name[0] == "v" or name.startswith("ds_"):
            yield from self._with_shared_vgprs(self._spill(x) or x)
        elif name == "s_branch" or (test := name.removeprefix("s_cbranch_")) in _TESTS:
            if name != "s_branch" and (index in self.stretches.exits or len(stretch.ways) == 2):
                tested = bare(False, VCC if "vcc" in test else EXEC, self.code.wave // 32)
                opcode = "p_exit_early_if_not" if index in self.stretches.exits else f"p_cbranch_{_TESTS[test]}"
                ways = () if index in self.stretches.exits else [self.labels[way] for way in reversed(stretch.ways)]
                branch = build(x, opcode, [], BARE_SCC if "scc" in test else tested)
                yield replace(branch, fields=(",".join(ways),) * bool(ways))
        elif name.startswith("s_barrier") and index and not self.code.instructions[index - 1].words:
            # The barrier of the IR just above it stands for it.
            marker = self.code.instructions[index - 1].instruction
            is_own = marker.opcode[1:] == name[1:] and marker.line == x.line
            yield from [x] * (not is_own or marker.memory.exec_scope != Scope.WORKGROUP)
        elif name == "s_getpc_b64":
            result = x.definitions[0].temp
            yield build(x, "p_constaddr", [result], one.address + 4 - self.code.size - _END_MARKERS)
            if gfx >= Gfx.GFX12:
                yield build(x, "s_pack_ll_b32_b16", [high := dwords(result)[1]], high, 0)
        elif name == "s_setpc_b64" and len(x.operands) > 1:
            yield replace(x, opcode="p_jump_to_epilog")
        elif half := scratch_half(x, gfx):
            yield from [x] * bool(x.definitions)
            yield build(x, "p_init_scratch", [], *half)
        else:
            yield from with_other_lane(x)

    def _spill(self, x: Instruction) -> Instruction | None:
        """`p_spill` and `p_reload` are `v_writelane_b32` and `v_readlane_b32`, with each lane followed by itself."""
        is_write = x.opcode.startswith("v_writelane_b32")
        if not (is_write or x.opcode.startswith("v_readlane_b32")) or not str(x.operands[1].source).isdigit():
            return None
        result, value = x.definitions[0].temp, x.operands[0]
        vgpr, sgpr = (result, value.temp) if is_write else (value.temp, result)
        lane = int(str(x.operands[1].source)) % self.code.wave
        if not (vgpr and vgpr.reg_class.is_vgpr):
            return None
        if (numbers(vgpr)[0], lane, numbers(sgpr)[0] if sgpr else None) not in self._spills:
            return None
        home = Temp(None, RegClass(True, 4, linear=True), vgpr.register)
        return build(x, "p_spill", [], home, lane, value) if is_write else build(x, "p_reload", [result], home, lane)

    def _with_shared_vgprs(self, x: Instruction) -> list[Instruction]:
        shared = [t for t in x.writes() if t.reg_class.is_vgpr and numbers(t)[0] >= self._first_shared]
        both = [[temp, bare(True, _SHADOWS + numbers(temp)[0])] for temp in shared]
        merges = [build(x, "p_shared_vgpr", pair, *pair) for pair in both]
        return [*merges, x, *merges]
