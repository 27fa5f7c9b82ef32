"""Structured control flow as blocks. The logical edges are NIR's own, and say where each lane goes.

The linear edges say only in which order a wave visits the blocks. They have the shape that ACO gives them, so that the
two sides run their loops and barriers in the same waves.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from ir.aco.program import Block, Definition, Instruction, Operand, RegClass, Temp, Undef
from ir.isa.mode import FloatMode
from ir.nir.lift.builder import Builder, NoModelError, result_of
from ir.nir.lift.hints import name_of
from ir.nir.shader import BasicBlock, Body, Def, If, Instr, Loop, instructions_of

Ending = Literal["falls", "wave jumps", "lanes jump"]
"""After the last, the wave goes on in a block that no lane enters."""
_ENDS_HELPERS = ("p_logical_end", "p_discard_if", "p_demote_to_helper")


@dataclass(slots=True, eq=False)
class _Block:
    kind: tuple[str, ...] = ()
    code: list[Instruction] = field(default_factory=list)
    linear: list["_Block"] = field(default_factory=list)
    logical: list[tuple["_Block", str]] = field(default_factory=list)
    """Each with the label of the block of NIR that ends in it."""
    phis: list[tuple[Instr, Temp]] = field(default_factory=list)


@dataclass(slots=True)
class _Loop:
    header: _Block
    exit: _Block
    has_divergent_continue: bool = False


class Control:
    def __init__(self, b: Builder, translate: Callable[[Instr], None]) -> None:
        self.b, self.translate = b, translate
        self.blocks: list[_Block] = []
        self.label, self.depth = "", 0
        self.loop: _Loop | None = None
        self.is_divergent = False
        """Whether lanes of the innermost loop, or of the shader, wait for another side of an if."""
        self.may_be_empty = False
        self.incoming: dict[tuple[int, str], Operand] = {}
        self.readers: defaultdict[str, list[Instr]] = defaultdict(list)
        """The phis that each block brings a value to."""
        for phi in (x for x in instructions_of(b.shader.body) if x.kind == "phi"):
            for source in phi.sources:
                self.readers[source.role].append(phi)

    def run(self, mode: FloatMode) -> tuple[Block, ...]:
        self._start(_Block(("top-level",), list(self.b.hints.prologue)), is_logical=True)
        self._body(self.b.shader.body)
        self.b.emit("p_logical_end", [])
        self.b.emit("s_endpgm", [])
        if self.b.hints.top_blocks_in_wqm:
            self._end_helpers()
        labels = {block: f"BB{index}" for index, block in enumerate(self.blocks)}
        return tuple(
            Block(
                (*(self._phi(x, *phi) for phi in x.phis), *x.code),
                mode,
                labels[x],
                tuple(labels[source] for source, _ in x.logical),
                tuple(labels[source] for source in x.linear),
                x.kind,
            )
            for x in self.blocks
        )

    def _end_helpers(self) -> None:
        """Helper lanes may stop anywhere below the last instruction that reads other lanes."""
        is_due, passed = self.b.last_across is None, 0
        for block in self.blocks:
            passed += "top-level" in block.kind
            for at, x in enumerate(block.code):
                if is_due and "top-level" in block.kind and passed >= self.b.hints.top_blocks_in_wqm:
                    is_next = x.opcode.startswith(("ds_", "exp", "p_dual", "p_logical_start"))
                    if is_next or x.opcode in _ENDS_HELPERS:
                        block.code.insert(at + (not is_next), Instruction("p_end_wqm", line=x.line))
                        return
                is_due |= x is self.b.last_across
        raise NoModelError("such a place for p_end_wqm")

    def _start(self, block: _Block, is_logical: bool) -> _Block:
        if self.blocks and not (block.linear and (block.logical or not is_logical)):
            raise NoModelError("a block of NIR that no lane can reach")
        self.blocks.append(block)
        self.b.code = block.code
        if is_logical:
            self.b.emit("p_logical_start", [])
        return block

    def _finish(self, condition: Operand | None = None) -> _Block:
        """The block in hand ends in a branch."""
        if self.blocks[-1].logical or len(self.blocks) == 1:
            self.b.emit("p_logical_end", [])
        self.b.emit("p_cbranch_z" if condition else "p_branch", [], *filter(None, [condition]))
        return self.blocks[-1]

    def _passage(self, source: _Block) -> _Block:
        """A block that only the wave passes through."""
        self._start(_Block(linear=[source]), is_logical=False)
        return self._finish()

    def _merge(self, *kind: str) -> _Block:
        return _Block(kind + ("top-level",) * (not self.depth))

    def _flow_into(self, target: _Block, ending: Ending, wave_target: _Block | None = None) -> None:
        if ending != "wave jumps":
            (wave_target or target).linear.append(source := self._finish())
            target.logical += [(source, self.label)] * (ending == "falls")

    def _body(self, body: Body) -> Ending:
        skip: _Block | None = None
        for position, node in enumerate(body):
            self.b.line = node.line
            if isinstance(node, If):
                self._if(node)
            elif isinstance(node, Loop):
                self._loop(node)
            else:
                skip = self._block(node, skip, is_last=position == len(body) - 1)
        self._end_skip(skip)
        jump = body[-1].jump if body and isinstance(body[-1], BasicBlock) else None
        return self._jump(jump) if jump else "falls"

    def _block(self, node: BasicBlock, skip: _Block | None, is_last: bool) -> _Block | None:
        b, rest = self.b, [x for x in node.instructions if x.kind not in ("phi", "jump")]
        if node.jump and not is_last:
            raise NoModelError("code below a jump")
        for phi in (x for x in node.instructions if x.kind == "phi"):
            result = result_of(phi)
            self.blocks[-1].phis.append((phi, temp := b.temp(self._class_of(result), name_of(result))))
            sizes = [result.size] * result.components if result.bits > 1 else [b.mask.size]
            b.values[result.index] = b.split(Operand(temp), sizes)
        for x in (*rest, *[None] * (not is_last)):
            if self.may_be_empty:
                skip = self._begin_skip(skip)
            if x:
                self.translate(x)
                self.may_be_empty |= x.name.startswith("terminate") and self.is_divergent
        for phi in self.readers[node.label]:
            self._carry(phi, node.label)
        self.label = node.label
        return skip

    def _begin_skip(self, skip: _Block | None) -> _Block:
        """NIR runs nothing when no lane is left, not even a barrier."""
        self._end_skip(skip)
        head, self.may_be_empty = self._finish(self.b.exec), False
        self._start(_Block(linear=[head], logical=[(head, self.label)]), is_logical=True)
        return head

    def _end_skip(self, head: _Block | None) -> None:
        if head:
            self._flow_into(end := _Block(), "falls")
            end.linear.append(self._passage(head))
            self._start(end, is_logical=True)
            self.may_be_empty = True

    def _class_of(self, result: Def) -> RegClass:
        if result.bits == 1:
            return self.b.mask
        size = result.size * result.components
        return RegClass(False, -(-size // 4) * 4) if self.b.hints.is_scalar(result) else RegClass(True, size)

    def _carry(self, phi: Instr, label: str) -> None:
        b, result = self.b, result_of(phi)
        source, reg_class = next(x for x in phi.sources if x.role == label), self._class_of(result)
        parts = b.parts(source)
        if (b.defs[source.index].bits, len(parts)) != (result.bits, 1 if result.bits == 1 else result.components):
            raise NoModelError("this form of phi")
        if all(isinstance(part.source, Undef) for part in parts):
            value = Operand(Undef(reg_class))
        elif len(parts) == 1 and (reg_class.is_vgpr or not parts[0].is_vgpr):
            value = parts[0]
        else:
            value = b.in_vgprs(*parts) if reg_class.is_vgpr else b.in_sgprs(*parts, name=name_of(b.defs[source.index]))
        self.incoming[result.index, label] = value

    def _phi(self, block: _Block, phi: Instr, temp: Temp) -> Instruction:
        result = result_of(phi)
        if sorted(label for _, label in block.logical) != sorted(source.role for source in phi.sources):
            raise NoModelError("a phi whose sources are not the ways into its block")
        operands = tuple(self.incoming[result.index, label] for _, label in block.logical)
        return Instruction(
            "p_phi" if result.bits > 1 else "p_boolean_phi", (Definition(temp),), operands, line=phi.line
        )

    def _jump(self, jump: Instr) -> Ending:
        if not (loop := self.loop) or jump.name not in ("break", "continue"):
            raise NoModelError(f"NIR's {jump.name}")
        self.b.line, target = jump.line, loop.exit if jump.name == "break" else loop.header
        target.logical.append((source := self._finish(), self.label))
        if not (self.is_divergent or (loop.has_divergent_continue and target is loop.exit)):
            target.linear.append(source)
            return "wave jumps"
        loop.has_divergent_continue |= target is loop.header
        target.linear.append(self._passage(source))
        self._start(_Block(linear=[source]), is_logical=False)
        self.may_be_empty = True
        return "lanes jump"

    def _side(self, body: Body, head: _Block, source: _Block) -> Ending:
        self._start(_Block(linear=[source], logical=[(head, self.label)]), is_logical=True)
        self.depth += 1
        ending = self._body(body)
        self.depth -= 1
        return ending

    def _if(self, node: If) -> None:
        b, (condition, *_), tested = self.b, self.b.parts(node.condition), self.b.defs[node.condition.index]
        if tested.bits != 1:
            raise NoModelError("an if on something other than a boolean")
        was_divergent, end, (other, *more) = self.is_divergent, self._merge(), node.otherwise
        is_bare = not more and isinstance(other, BasicBlock) and not (other.instructions or self.readers[other.label])
        head = self._finish(b.in_sgprs(condition) if tested.is_divergent else b.any_lane(condition))
        self.is_divergent |= tested.is_divergent
        ending = self._side(node.then, head, head)
        if is_bare and ending == ("lanes jump" if tested.is_divergent else "wave jumps"):
            self._flow_into(end, ending)
            end.linear.append(self._passage(head) if tested.is_divergent else head)
            end.logical.append((head, ""))
        else:
            turn = _Block() if tested.is_divergent else None
            self._flow_into(end, ending, turn)
            if turn:
                turn.linear.append(self._passage(head))
                self._start(turn, is_logical=False)
                self._finish()
            was_empty, self.may_be_empty = self.may_be_empty, False
            self._flow_into(end, self._side(node.otherwise, head, turn or head))
            end.linear += [self._passage(turn)] if turn else []
            self.may_be_empty |= was_empty
        self._start(end, is_logical=True)
        self.is_divergent = was_divergent
        self.may_be_empty &= was_divergent or bool(
            self.loop and self.loop.has_divergent_continue and self._breaks(node)
        )

    @staticmethod
    def _breaks(node: If) -> bool:
        return any(x.name == "break" for x in instructions_of([node]))

    def _loop(self, node: Loop) -> None:
        outer = self.loop, self.is_divergent
        self.loop, self.is_divergent = (loop := _Loop(_Block(("loop-header",)), self._merge("loop-exit"))), False
        self._flow_into(loop.header, "falls")
        self._start(loop.header, is_logical=True)
        self.depth += 1
        self._flow_into(loop.header, self._body(node.body))
        self.depth -= 1
        (self.loop, self.is_divergent), self.may_be_empty = outer, False
        self._start(loop.exit, is_logical=True)
