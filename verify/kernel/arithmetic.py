"""Instructions that have templates. Logic on lane masks is done on the masks themselves."""

from functools import lru_cache
from typing import TYPE_CHECKING

from emu.isa.machine import IllegalError, Machine, UnsupportedError
from emu.isa.pseudo import MOVES
from emu.isa.semantics import SEMANTICS
from emu.terms.term import Term, postorder
from ir.aco.interface import is_exec
from ir.aco.program import Instruction, Operand, Temp, Undef
from ir.isa.constants import Constant
from ir.isa.opcodes import NIR_PREFIX, find_opcode
from verify.kernel.masks import ALL, NONE, Mask
from verify.kernel.moves import moved
from verify.kernel.state import offset_of
from verify.kernel.templates import FIRST_LANE, IN_LDS_UNIT, SELECT, Piece, Read, Shape, is_part_of_shape, traits
from verify.kernel.values import Value

if TYPE_CHECKING:
    from verify.kernel.walk import Walk


@lru_cache(64)
def _shapes_on(*_: object) -> dict[object, Shape | None]:
    return {}


def _temp_key(temp: Temp | Undef) -> object:
    reg_class = temp.reg_class
    is_placed = reg_class.size % 4 and isinstance(temp, Temp) and temp.register
    return reg_class.size, reg_class.is_vgpr, is_placed and is_placed.start % 4 + 1


def _operand_key(opcode: str, index: int, operand: Operand) -> object:
    source = operand.source
    what = (source if is_part_of_shape(opcode, index) else None) if isinstance(source, Constant) else _temp_key(source)
    return what, operand.neg, operand.abs, operand.half, operand.swizzle, operand.neg_half, operand.flags


@lru_cache(1 << 10)
def _tested_logic(template: Term) -> Term | None:
    """The logic of which a template asks whether it gives anything but zero."""
    test = template.args[0] if template.op == "not" else template
    is_test = test is not template and test.op == "eq" and test.args[1].value == 0
    return test.args[0] if is_test and traits(test.args[0]).is_logic else None


@lru_cache(1 << 10)
def _is_boolean(template: Term) -> bool:
    """Whether it is logic on a lane's own bits, as NIR has for booleans. It has no choices, so it needs no site."""
    return all(t.width == 1 and t.op in ("input", "and", "or", "xor", "not", "select") for t in postorder([template]))


class Arithmetic:
    def __init__(self, walk: "Walk") -> None:
        self.walk, self.state, self.graph = walk, walk.state, walk.graph
        self._machine: Machine | None = None
        self._shapes: dict[object, Shape | None] = {}

    def shape(self, x: Instruction) -> Shape | None:
        if (machine := self.walk.machine) is not self._machine:
            self._machine = machine
            self._shapes = _shapes_on(machine.target, machine.mode, machine.wave, *sorted(machine.answers.items()))
        key = (
            *(x.opcode, x.omod, x.clamp, x.opsel_hi, x.dpp, x.bound_ctrl, x.fetch_inactive, x.sdwa, x.fields),
            x.memory if x.opcode[0] == "d" else None,
            x.opcode.startswith(NIR_PREFIX) and machine.after,
            *[(_temp_key(definition.temp), definition.flags) for definition in x.definitions],
            *[_operand_key(x.opcode, index, operand) for index, operand in enumerate(x.operands)],
        )
        if key not in self._shapes:
            opcode = find_opcode(x.opcode, machine.target.gfx)
            if not opcode.exists_on(machine.target):
                raise IllegalError(f"{opcode.name}, which {machine.target} lacks")
            try:
                self._shapes[key] = Shape(x, machine)
            except UnsupportedError:
                self._shapes[key] = None
        if shape := self._shapes[key]:
            machine.asked.update(shape.machine.asked)
        return shape

    def run(self, instruction: Instruction) -> bool:
        """Whether it has a model. Both halves of a VOPD pair read before either writes."""
        name = instruction.opcode
        if name[0] != "v" and name not in SEMANTICS and name not in MOVES and name not in IN_LDS_UNIT:
            return False
        shapes = [self.shape(part) for part in instruction.parts]
        if None in shapes:
            if instruction.dual:
                raise UnsupportedError(f"{name} with {instruction.dual.opcode}")
            return False
        writes = [
            (part, piece, *self._result(part, piece))
            for part, shape in zip(instruction.parts, shapes, strict=True)
            for piece in (shape.pieces if shape else ())
            if self._is_kept(part.definitions[piece.definition].temp, piece)
        ]
        for part, piece, value, lanes in writes:
            self.walk.define(part, part.definitions[piece.definition].temp, [value], piece.offset, lanes)
        return True

    def _is_kept(self, temp: Temp, piece: Piece) -> bool:
        """A temporary without a register has no neighbours to overwrite."""
        is_own = offset_of(temp) <= piece.offset < offset_of(temp) + temp.reg_class.size
        return is_own or (temp.register is not None and (self.state.allocated or temp.name is None))

    def _result(self, instruction: Instruction, piece: Piece) -> tuple[Value, Mask]:
        """With the lanes in which it is written."""
        walk, state, graph, template = self.walk, self.state, self.graph, piece.template
        temp = instruction.definitions[piece.definition].temp
        lanes = state.reach if piece.in_all_lanes else state.lanes
        written = lanes if temp.reg_class.is_vgpr else state.reach
        if temp.name in walk.unread and not (temp.reg_class.is_vgpr or is_exec(temp)):
            return graph.garbage(piece.size or temp.reg_class.size, False), written
        known = traits(template)
        across = self._across(piece.shape, template) if known.crosses else None
        far = lanes if across is None else across
        args = tuple(
            [
                self._read(instruction, piece, x, far if remote else lanes, remote)
                for x, remote in zip(piece.reads, known.across, strict=True)
            ]
        )
        if template.op == "input" and args:
            is_unnamed = args[0] is graph.undefined(args[0].size)
            value = state.unknown(args[0].size, temp.reg_class.is_vgpr, graph.new_name()) if is_unnamed else args[0]
        elif template.op == "const":
            value = graph.apply(template, ())
        elif walk.span == "asm" and (bytes_moved := moved(graph, template, args)):
            value = bytes_moved
        elif (of_masks := self._of_masks(instruction, piece, args)) is not None:
            return of_masks, written
        elif not piece.size and not piece.in_all_lanes and args and _is_boolean(template):
            value = graph.bit(graph.logic(template, [graph.resolved(arg) for arg in args]), True)
        elif walk.span == "asm" and piece.in_all_lanes and (flag := self._of_flags(template, args)):
            return flag, written
        else:
            value = walk.compute(
                instruction, temp, piece.offset, "apply", piece.size, args, template, lanes, across, piece
            )
        if piece.size:
            return value, written
        holds = graph.truth(graph.resolved(value))
        return graph.flag(holds) if piece.in_all_lanes else graph.mask(graph.both(state.exec, holds)), written

    def _across(self, shape: Shape, template: Term) -> Mask:
        state = self.state
        if template is FIRST_LANE[self.graph.wave]:
            return state.lanes_of_first()
        if not shape.reads_inactive:
            return state.lanes
        return self.graph.both(self.walk.facts.whole_quads(state.exec) if shape.stays_in_quad else ALL, state.reach)

    def _read(self, instruction: Instruction, piece: Piece, read: Read, lanes: Mask, across: bool) -> Value:
        walk, state, graph, (kind, index, offset, size) = self.walk, self.state, self.graph, read
        if kind == "exec":
            return graph.cut(graph.mask(state.exec), offset, size)
        if kind == "arbitrary":
            return state.unknown(size, not piece.in_all_lanes)
        if kind == "old":
            temp = instruction.definitions[index].temp
            is_open = temp.name and (walk.is_before or not state.allocated)
            return state.unknown(size, True) if is_open else graph.take(walk.dwords(Operand(temp), lanes), offset, size)
        operand = instruction.operands[index]
        if isinstance(operand.source, Constant):
            value = graph.const(piece.shape.constant(index, operand.source) >> 8 * offset, size)
        else:
            # The parameters that an interpolation reads from its quad were loaded into all of it.
            is_far, forgets = (
                across or (piece.in_all_lanes and operand.is_vgpr),
                piece.shape.opcode.format != "VINTERP_INREG",
            )
            dwords = walk.dwords(operand, lanes, is_far, forgets)
            value = dwords[0] if size == 4 and not offset else graph.take(dwords, offset, size)
        if kind == "operand":
            return value
        return (
            graph.bit(graph.bits(value), True)
            if kind == "lane_bit"
            else graph.bit(graph.truth(graph.resolved(value)), False)
        )

    def _of_flags(self, template: Term, args: tuple[Value, ...]) -> Value | None:
        """The result, if it says whether a value is zero, or turns scc into 0 or 1. Lowering has many ways."""
        graph, zero = self.graph, self.graph.const(0, 4)
        args = tuple(map(graph.resolved, args))
        if any(arg.is_open for arg in args):
            return None
        if template is SELECT and args[1:] == (graph.const(1, 4), zero):
            return graph.flag(graph.truth(args[0]))
        test = template.args[0] if template.op == "not" else template
        if test.op != "eq" or test.args[0].width < 32:
            return None
        if test.args[1].value == 0:
            tested = moved(graph, test.args[0], args) or graph.apply(test.args[0], args)
        elif (
            len(args) == 2
            and all(x.op == "input" for x in test.args)
            and (zero := graph.const(0, args[0].size)) in args
        ):
            tested = args[args[0] is zero]
        else:
            return None
        holds = self.state.any(tested.param) if tested.op == "mask" else graph.truth(tested)
        return graph.flag(graph.without(ALL, holds) if test is template else holds)

    def _of_masks(self, instruction: Instruction, piece: Piece, args: tuple[Value, ...]) -> Value | None:
        """The result, if it is logic on lane masks, or its scc. Any other way to compute it would be as right."""
        graph, state, size = self.graph, self.state, self.graph.wave // 8
        if instruction.opcode[0] != "s" or any(arg.size not in (0, size) for arg in args):
            return None
        if instruction.opcode == f"s_wqm_b{graph.wave}":
            mask = self.walk.facts.whole_quads(graph.bits(args[0]))
        else:
            logic = piece.template if piece.size else _tested_logic(piece.template)
            if logic is None or logic.width != graph.wave or not traits(logic).is_logic:
                return None
            is_broadcast = logic.op == "select" and {*args[1:]} == {graph.mask(ALL), graph.mask(NONE)}
            if not (
                is_broadcast
                or any(x.op == "mask" for x in args)
                or any(map(is_exec, (*instruction.reads(), *instruction.writes())))
            ):
                return None
            self.walk.facts.combined(mask := graph.logic(logic, args), args)
        return graph.mask(mask) if piece.size else graph.make("nonzero", 4, (), (mask, state.reach, state.exec), False)
