"""An access must reach as far through the caches as its IR says. No run of one wave can show that it does not."""

from collections import defaultdict
from collections.abc import Iterator

from ir.aco.program import Instruction, Program
from ir.machine.code import MachineCode
from ir.machine.violation import Violation

_SCOPES = ("se", "device", "memory")


def _reach(x: Instruction) -> set[str]:
    """A scope takes in the narrower ones. On a store or an atomic, `glc` and `dlc` do not name a scope."""
    cache = x.memory.cache
    found = {name for at, scope in enumerate(_SCOPES) if scope in cache for name in _SCOPES[: at + 1]}
    return found | {"glc", "dlc"}.intersection(cache) if "_load" in x.opcode else found


def lost_scopes(before: Program, code: MachineCode) -> Iterator[Violation]:
    """Accesses may have been reordered, so those of each opcode are counted, if both sides have as many."""
    wanted, found = defaultdict[str, list[set[str]]](list), defaultdict[str, list[int]](list)
    coherent = {x.opcode for x in before.instructions() if x.memory.cache}
    for x in (x for x in before.instructions() if x.opcode in coherent):
        wanted[x.opcode].append(_reach(x))
    for index, one in enumerate(code.instructions):
        if one.instruction.opcode in coherent:
            found[one.instruction.opcode].append(index)
    for opcode, indices in found.items():
        old, new = wanted[opcode], [_reach(code.instructions[index].instruction) for index in indices]
        for name in (*reversed(_SCOPES), "glc", "dlc") if len(old) == len(new) else ():
            if sum(name in x for x in new) < sum(name in x for x in old):
                index = next(at for at, a, b in zip(indices, old, new, strict=True) if name in a - b)
                yield Violation("cache", f"an access has lost the `{name}` that it has in the IR", (index,))
                break
