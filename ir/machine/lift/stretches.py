"""The basic blocks of machine code, in the order of ACO's block numbers, which undoes the rotation of loops.

The numbers are only a guide to the order. The edges are those of the code, so any order means the same.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from ir.aco.program import Instruction, Program
from ir.isa.target import Gfx
from ir.machine.code import BRANCHES, MachineCode

_IDLE = re.compile(
    r"s_(nop|waitcnt\w*|wait_\w*cnt|delay_alu|clause|setprio|inst_prefetch|code_end|singleuse_vdst|dcache_\w+|gl1_inv)"
    r"|v_nop|buffer_(gl[01]_inv|wbinvl1\w*)|global_(inv|wb|wbinv)"
)
_TESTS_FOR_EXIT = ("s_cbranch_scc0", "s_cbranch_execz")


def is_idle(instruction: Instruction) -> bool:
    """Whether it acts only on timing, caches or the allocation of VGPRs, which waits and hazards are about."""
    if instruction.opcode == "s_sendmsg":
        return "dealloc_vgprs" in "".join(instruction.fields)
    return bool(_IDLE.fullmatch(instruction.opcode))


def is_null_export(instruction: Instruction) -> bool:
    fields = instruction.memory
    return instruction.opcode == "exp" and fields.en == 0 and fields.target in ("null", "mrt0", "mrtz")


@dataclass(slots=True, eq=False)
class Stretch:
    number: int
    """Of the block of ACO's that it starts, or is the rest of."""
    indices: range
    ways: list["Stretch"] = field(default_factory=list)
    """Where it goes on, and then where its branch goes."""


class Stretches:
    def __init__(self, code: MachineCode, before: Program, loops: Mapping[int, range]) -> None:
        self.code, self.before, self.loops = code, before, loops
        self.exits = {index for index in range(len(code.instructions)) if self._is_exit(index)}
        """The branches that are a `p_exit_early_if_not`."""
        self._at = dict(self._split())
        for index, own in self._at.items():
            for stretch, following in pairwise(own):
                stretch.ways = [following]
            own[-1].ways = self._ways(own[-1]) if index < len(code.instructions) else []
        reached, pending = set[Stretch](), self._at[0][:1]
        while pending:
            if (stretch := pending.pop()) not in reached:
                reached.add(stretch)
                pending += stretch.ways
        found = (stretch for own in self._at.values() for stretch in own if stretch in reached)
        self.order = list(self._with_preheaders(sorted(found, key=lambda x: x is not self._at[0][0] and 1 + x.number)))

    def _is_added(self, index: int) -> bool:
        """Whether lowering or the assembler made the block that starts there."""
        labels = self.code.instructions[index].labels if index < len(self.code.instructions) else ()
        return bool(labels) and int(labels[-1][2:]) >= len(self.before.blocks)

    def ending(self, index: int) -> list[Instruction] | None:
        """What a branch to an added block does before the wave ends, if it goes straight to its end."""
        target = self._past_jumps(self.code.instructions[index].target)
        if target is None or not self._is_added(target):
            return None
        done: list[Instruction] = []
        for one in self.code.instructions[target:]:
            if one.instruction.opcode == "s_endpgm":
                return done
            if one.target is not None:
                break
            done += [] if is_idle(one.instruction) else [one.instruction]
        return None

    def _is_exit(self, index: int) -> bool:
        if self.code.instructions[index].instruction.opcode not in _TESTS_FOR_EXIT:
            return False
        done = self.ending(index)
        if done is None or not (self.before.stage and self.before.stage.is_fragment):
            return done == []
        if len(done) != 1 or not is_null_export(done[0]):
            return False
        fields = done[0].memory
        return fields.done and (fields.vm if self.code.target.gfx < Gfx.GFX11 else fields.target != "null")

    def is_silent(self, index: int) -> bool:
        """Whether a branch goes straight to the end of the wave, past no export that is marked as the last."""
        done = self.ending(index)
        return done is not None and not any(x.memory.done for x in done)

    def _past_jumps(self, target: int | None) -> int | None:
        """A branch that is too long for its encoding goes by way of others."""
        for _ in range(64):
            if target is None or not self._is_added(target):
                break
            if (one := self.code.instructions[target]).instruction.opcode != "s_branch":
                break
            target = one.target
        return target

    def _split(self) -> Iterator[tuple[int, list[Stretch]]]:
        """Each label at an address has a stretch, and all but the last are empty."""
        instructions, number = self.code.instructions, 0
        starts = {0, len(instructions)}
        for index, one in enumerate(instructions):
            if index not in self.exits and self.code.successors(index) != (index + 1,):
                starts |= {index + 1, index + 1 if one.target is None else one.target}
            starts |= {index} if one.labels else set()
        for start, end in pairwise([*sorted(starts), len(instructions)]):
            labels = instructions[start].labels if start < len(instructions) else self.code.end_labels
            *empty, number = sorted(int(label[2:]) for label in labels) or [number]
            yield start, [*(Stretch(x, range(start, start)) for x in empty), Stretch(number, range(start, end))]

    def _ways(self, stretch: Stretch) -> list[Stretch]:
        last = stretch.indices[-1]
        one = self.code.instructions[last]
        is_branch = one.instruction.opcode in BRANCHES and last not in self.exits
        falls = one.instruction.opcode != "s_branch" and (is_branch or last + 1 in self.code.successors(last))
        ways = [self._at[last + 1][0]] * falls
        if is_branch and (target := self._past_jumps(one.target)) is not None:
            ways.append(self._meant(stretch, self._at[target]))
        return list(dict.fromkeys(ways))

    def _meant(self, source: Stretch, targets: list[Stretch]) -> Stretch:
        """The blocks at one address all do the same."""
        ahead = (x for x in targets if x.number > source.number)
        headers = (x for x in reversed(targets) if source.number in self.loops.get(x.number, ()))
        return next(ahead, None) or next(headers, targets[-1])

    def _with_preheaders(self, order: list[Stretch]) -> Iterator[Stretch]:
        """So that each loop has one way in."""
        seen: list[Stretch] = []
        for stretch in order:
            is_header = stretch.number in self.loops and (not seen or seen[-1].number != stretch.number)
            if is_header and (not seen or any(stretch in x.ways for x in seen)):
                preheader = Stretch(stretch.number - 1, range(0), [stretch])
                for earlier in (x for x in seen if stretch in x.ways):
                    earlier.ways = [preheader if way is stretch else way for way in earlier.ways]
                yield preheader
            seen.append(stretch)
            yield stretch
