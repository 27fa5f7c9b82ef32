"""What a branch at the end of a node shows: which way the wave goes or, before exec masks, which way each lane does."""

import re
from dataclasses import replace

from emu.isa.storage import assemble
from emu.terms.term import Term
from ir.aco.flow import Flow
from ir.aco.program import SCC, Instruction
from verify.search.shader.events import Observation
from verify.search.shader.sides import Masks
from verify.search.shader.state import FlowStorage


def _targets(branch: Instruction, flow: Flow) -> list[int | None]:
    return [flow.position.get(label) for label in re.findall(r"BB\d+", " ".join(branch.fields))]


def goes_to_successors(branch: Instruction, flow: Flow, node: int) -> bool:
    ways, named = flow.linear_successors[node], _targets(branch, flow)
    return len(ways) <= 2 and (not named or set(named) == set(ways))


def decision(branch: Instruction, tested: Term, storage: FlowStorage, flow: Flow, masks: Masks) -> Observation | None:
    """`tested` is its operand, or else exec."""
    node, ways, source = storage.node, flow.linear_successors[storage.node], next(branch.reads(), None)
    if branch.opcode == "p_branch" or len(ways) < 2:
        return None
    name = f"branch of {flow.nodes[node].label}"
    is_mask = tested.width == storage.exec.width and not (
        source and source.register and source.register.is_special(SCC)
    )
    # With no targets named, a branch that is taken goes to the later successor.
    named = _targets(branch, flow)
    skips_on_zero = (branch.opcode == "p_cbranch_z") == (not named or named[0] == ways[-1])
    if masks is not Masks.PRESENT and flow.is_divergent(node):
        if masks is Masks.INSERTED and storage.side == "after":
            # The last write to exec has the lanes that go on.
            if storage.ignored_exec is None or tested is not storage.exec:
                return None
            tested = assemble(storage.ignored_exec)
        if tested.width == storage.exec.width:
            storage.paths.tie(node, tested)
            value = storage.value(branch, name, (tested, tested.like(-skips_on_zero)), storage.active)
            return Observation((node, "lanes"), replace(value, is_mask=True))
    is_zero = (tested & storage.exec if is_mask and masks is Masks.ABSENT else tested).eq(0)
    to_later = is_zero if skips_on_zero else ~is_zero
    storage.paths.tie(node, ~to_later)
    return Observation((node, "branch"), storage.value(branch, name, (to_later.resize(8),)))
