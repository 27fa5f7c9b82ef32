"""What needs whole quads in a fragment shader. The translation copies ACO's choices, so it must see that they serve."""

from collections.abc import Iterator

from ir.aco.helper_lanes import needs_exact
from ir.aco.program import Program
from ir.nir.lift.builder import Builder, NoModelError
from ir.nir.shader import BasicBlock, Body, If, Instr, Loop, instructions_of

_LEAVES_WQM = ("p_discard_if", "p_demote_to_helper", "p_is_helper")
_DERIVATIVES = ("ddx", "ddy")
_IMPLICIT_LEVEL = ("tex", "txb", "lod")
_WRITES = ("_store", "_atomic")


def _breaks_apart(b: Builder, body: Body, is_divergent: bool = False) -> bool:
    """Whether some lanes may leave the loop with this body before others."""
    return any(
        is_divergent and node.jump is not None and node.jump.name == "break"
        if isinstance(node, BasicBlock)
        else _breaks_apart(b, (*node.then, *node.otherwise), is_divergent or _diverges(b, node))
        for node in body
        if not isinstance(node, Loop)
    )


def _diverges(b: Builder, node: If) -> bool:
    return node.condition.index in b.defs and b.defs[node.condition.index].is_divergent


def _reads_divergent(b: Builder, x: Instr) -> bool:
    return any(y.index in b.defs and b.defs[y.index].is_divergent for y in x.sources)


def _kills_some(b: Builder, x: Instr) -> bool:
    return x.name == "terminate_if" and _reads_divergent(b, x)


def in_broken_quads(b: Builder, body: Body, is_broken: bool = False) -> Iterator[Instr]:
    """The instructions that may run in only a part of a quad."""
    for node in body:
        if isinstance(node, BasicBlock):
            for x in node.instructions:
                yield from [x] * is_broken
                is_broken |= _kills_some(b, x)
            continue
        if isinstance(node, Loop):
            last = node.body[-1] if node.body else None
            repeats = not (isinstance(last, BasicBlock) and last.jump and last.jump.name == "break")
            yield from in_broken_quads(b, node.body, is_broken or (repeats and _breaks_apart(b, node.body)))
        else:
            for side in (node.then, node.otherwise):
                yield from in_broken_quads(b, side, is_broken or _diverges(b, node))
        is_broken |= any(_kills_some(b, x) for x in instructions_of([node]))


def _needs_helpers(b: Builder, x: Instr) -> bool:
    if x.kind == "tex":
        return x.name in _IMPLICIT_LEVEL
    return x.name.startswith(_DERIVATIVES) and _reads_divergent(b, x)


def check_helper_lanes(b: Builder, after: Program) -> None:
    """ACO starts helper lanes in a shader that has to stop them only if it says where."""
    if not (b.stage and b.stage.is_fragment):
        return
    code = list(after.instructions())
    for x in code:
        if any(word in x.opcode for word in _WRITES) and needs_exact(x) and not x.memory.disable_wqm:
            raise NoModelError(f"{x.opcode} without disable_wqm (line {x.line}), which helper lanes may run")
    if not b.hints.top_blocks_in_wqm and any(x.memory.disable_wqm or x.opcode in _LEAVES_WQM for x in code):
        for y in (y for y in instructions_of(b.shader.body) if _needs_helpers(b, y)):
            b.line = y.line
            raise NoModelError(f"{y.name} with no helper lanes, as the program has no p_end_wqm")
