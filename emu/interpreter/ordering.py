"""Where other waves may read and change a wave's memory.

At each barrier, atomic and volatile access, a space enters a new phase. An access that has moved to another phase then
shows. ACO may sink an access below an acquire, or lift it above a release, so one that stands there has no fixed phase.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from ir.aco.flow import Flow
from ir.aco.memory import NO_FIELDS, MemorySemantics, Scope
from ir.aco.program import Instruction, Program

_BEHIND_CONTROL_BARRIERS = frozenset({"buffer", "image", "shared", "task_payload"})
_HARDWARE_BARRIERS = ("s_barrier", "s_barrier_wait")
"""They print no storage, and no access may pass them."""
PRIVATE_SPACES = frozenset({"scratch", "vgpr_spill"})
_Spaces = Callable[[Instruction], frozenset[str]]


def space_of(instruction: Instruction) -> str:
    """The address space of an access."""
    if storage := instruction.memory.storage:
        return str(min(storage))
    if instruction.opcode.startswith("ds_"):
        return "gds" if instruction.memory.gds else "shared"
    return "scratch" if instruction.opcode.startswith("scratch_") else "buffer"


def scalar_view(space: str) -> str:
    """The name of the phases that scalar loads see. They may pass a vector atomic, so only barriers count for them."""
    return f"scalar {space}"


def waits_for_others(instruction: Instruction) -> bool:
    return (instruction.memory.exec_scope or Scope.INVOCATION) >= Scope.WORKGROUP


def may_order(instruction: Instruction) -> bool:
    """A quick test that most instructions fail."""
    return instruction.memory is not NO_FIELDS or instruction.opcode in _HARDWARE_BARRIERS


def acquired(instruction: Instruction) -> frozenset[str]:
    fields = instruction.memory
    own = frozenset(map(str, fields.storage) if MemorySemantics.ACQUIRE in fields.semantics else ())
    waits = waits_for_others(instruction) and instruction.opcode != "p_barrier_signal"
    return own | _BEHIND_CONTROL_BARRIERS if waits or instruction.opcode in _HARDWARE_BARRIERS else own


def released(instruction: Instruction) -> frozenset[str]:
    if instruction.opcode in _HARDWARE_BARRIERS:
        return _BEHIND_CONTROL_BARRIERS
    fields = instruction.memory
    return frozenset(map(str, fields.storage) if MemorySemantics.RELEASE in fields.semantics else ())


def is_volatile(instruction: Instruction) -> bool:
    return bool(instruction.memory.semantics & {MemorySemantics.VOLATILE, MemorySemantics.ATOMIC})


def is_private(instruction: Instruction) -> bool:
    """Whether no other wave touches what it does."""
    return bool(instruction.memory.semantics & {MemorySemantics.PRIVATE, MemorySemantics.REORDER})


def is_release(instruction: Instruction) -> bool:
    return instruction.opcode.startswith("p_barrier") and bool(released(instruction))


def publishes(instruction: Instruction) -> str | None:
    """A name for an atomic or a message by which other waves learn that this one has come so far."""
    if instruction.opcode == "s_sendmsg":
        return "gs_done" if "gs_done" in "".join(instruction.fields) else None
    is_atomic = MemorySemantics.ATOMIC in instruction.memory.semantics and instruction.memory.storage
    return f"{space_of(instruction)} atomic" if is_atomic and not is_private(instruction) else None


def release_outline(program: Program) -> Counter[str]:
    """How many releases, atomics and messages it has. Their order is compared only where these agree."""
    ordered = (x for x in program.instructions() if x.memory is not NO_FIELDS or x.opcode == "s_sendmsg")
    return Counter(filter(None, ("release" if is_release(x) else publishes(x) for x in ordered)))


def barriers(flow: Flow) -> list[tuple[frozenset[str], frozenset[str]]]:
    """What each barrier acquires and releases. Phases can be compared only between programs that agree in this."""
    instructions = (x for node in flow.nodes for x in node.instructions())
    pairs = ((acquired(x), released(x)) for x in instructions if may_order(x))
    return [pair for pair in pairs if any(pair)]


def unfixed(flow: Flow) -> dict[int, frozenset[str]]:
    """For each instruction, by its `id`: the spaces in which an access in its place may pass a barrier."""
    bodies = [list(node.instructions()) for node in flow.nodes]
    found: dict[int, frozenset[str]] = {}
    if barriers(flow):
        backwards = [body[::-1] for body in bodies]
        rising = _spread(bodies, [node.linear for node in flow.nodes], released, acquired)
        for key, spaces in (*rising, *_spread(backwards, flow.linear_successors, acquired, released)):
            found[key] = found.get(key, frozenset()) | spaces
    return found


def _spread(
    bodies: Sequence[Sequence[Instruction]], sources: Sequence[Sequence[int]], opens: _Spaces, closes: _Spaces
) -> Iterator[tuple[int, frozenset[str]]]:
    """The spaces whose latest barrier, on some path to each instruction, opens them and does not close them."""
    ends: list[frozenset[str]] = [frozenset()] * len(bodies)
    found, previous = {}, None
    while ends != previous:
        previous = ends.copy()
        for index, body in enumerate(bodies):
            spaces = frozenset[str]().union(*(ends[source] for source in sources[index]))
            for instruction in body:
                found[id(instruction)] = spaces
                if may_order(instruction):
                    spaces = (spaces | opens(instruction)) - closes(instruction)
            ends[index] = spaces
    return iter(found.items())
