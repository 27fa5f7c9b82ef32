"""Walk one side of a pair, once, and turn what each instruction does into values and events."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from emu.isa.lift import ENDS, MODE_WRITES, NO_EFFECT, written_mode
from emu.isa.machine import Machine, UnsupportedError
from emu.isa.pseudo import MOVES
from emu.isa.semantics import SEMANTICS
from ir.aco.access import EXPORTS
from ir.aco.flow import is_phi
from ir.aco.helper_lanes import is_fragment, needs_exact
from ir.aco.interface import Interface, is_exec, unit_test_outputs
from ir.aco.program import SCC, Instruction, Operand, Source, Temp, Undef
from ir.isa.constants import Constant
from verify.kernel.accesses import Accesses, has_effect, spill_slot
from verify.kernel.arithmetic import Arithmetic
from verify.kernel.certificate import MismatchError
from verify.kernel.control import BRANCHES, Control
from verify.kernel.copies import COPIES, Copies
from verify.kernel.events import Event, Events
from verify.kernel.helpers import LANE_CHANGES, Helpers
from verify.kernel.loops import Loop
from verify.kernel.masks import ALL, Mask
from verify.kernel.ordering import Position
from verify.kernel.state import State, offset_of
from verify.kernel.templates import IN_LDS_UNIT, Piece
from verify.kernel.values import Value

_NO_EFFECT = NO_EFFECT - {"s_wait_event"}
_HANDLED = (COPIES, _NO_EFFECT, LANE_CHANGES, ENDS, BRANCHES, MOVES, SEMANTICS, IN_LDS_UNIT)


class Walk:
    def __init__(self, source: Source, machine: Machine, is_before: bool, events: Events, loops: list[Loop]) -> None:
        self.program, peer = source.programs if is_before else source.programs[::-1]
        machine = machine.running(self.program, is_before)
        self.machine, self.is_before, self.events, self.equality = machine, is_before, events, events.equality
        self.graph, self.facts, self.guide = self.equality.graph, self.equality.facts, self.equality.guide
        self.state = State(self.graph, self.facts, self.program.is_allocated, is_before)
        self.interface = Interface(self.program, peer, is_before)
        self.span, self.is_machine_code = source.span, self.program.language == "machine code"
        instructions, self.is_logged = list(self.program.instructions()), source.provenance is not None
        spans = source.provenance.spans if source.provenance else ()
        is_masked = not is_before if "exec mask insertion" in spans else "register allocation" in spans
        self.has_masks = is_masked or self.state.allocated or any(is_exec(t) for x in instructions for t in x.writes())
        """Whether its exec is its own affair. If not, each lane follows the logical edges."""
        self.forgets_inactive = is_before and self.is_logged and not self.has_masks and peer.is_allocated
        """Register allocation keeps a value only in the lanes that may yet read it themselves."""
        spills = (any("vgpr_spill" in x.memory.storage for x in side.instructions()) for side in source.programs)
        self.spills_are_slots = list(spills) == [False, True]
        read = {temp.name for x in instructions for temp in x.reads()} | {
            t.name for _, t in self.interface.results.values()
        }
        trusts_names = self.is_logged or not self.state.allocated
        self.unread = {t.name for x in instructions for t in x.writes() if t.name and trusts_names} - read
        self.has_forgotten, self._is_fragment = False, is_fragment(self.program)
        self.defined_in: dict[str, tuple[Mask, int, int]] = {}
        """For a temporary: its lanes, the loop that it is in, and how many loops had been entered."""
        self._outputs: Counter[str] = Counter()
        self._results = {id(instruction) for instruction, _ in self.interface.results.values()}
        self.helpers, self.accesses = Helpers(self), Accesses(self)
        self.arithmetic, self.copies, self.control = Arithmetic(self), Copies(self), Control(self, loops)

    def run(self) -> None:
        graph, state = self.graph, self.state
        graph.loop = 0
        first = (
            ALL if self.program.launch == "full" else graph.bits(graph.variable(("exec", 0), graph.wave // 8, False))
        )
        if self.program.launch != "merged":
            self.facts.assume_any(first, ALL)
        state.set_exec(ALL if self.program.launch == "merged" and not self.has_masks else first)
        for name, temp in self.interface.inputs.items():
            size, is_vgpr = temp.reg_class.size, temp.reg_class.is_vgpr
            parts = [graph.variable((name, at // 4), min(4, size - at), is_vgpr) for at in range(0, size, 4)]
            self.define(self.program.start or next(self.program.instructions()), temp, parts, offset_of(temp), ALL)
        self.helpers.start()
        self.control.run()
        if self.interface.shows_survivors or self.interface.exec_is_a_result:
            *_, last = self.program.instructions()
            self.show("exec", Event(last, None, Position(), self.helpers.survivors, (), ALL, ALL))

    def step(self, instruction: Instruction) -> None:
        name, state = instruction.opcode, self.state
        if name in COPIES:
            self.copies.run(instruction)
        elif name in _NO_EFFECT or instruction is self.program.start:
            return
        elif name in LANE_CHANGES or name in ENDS:
            self.helpers.run(instruction)
        elif name == "p_unit_test" and not instruction.definitions:
            for key, operand in unit_test_outputs(instruction, self._outputs):
                self._output(instruction, key, operand)
        elif name in BRANCHES and self.control.leads_nowhere:
            self._show_branch(instruction)
        elif name in MODE_WRITES and not self.program.has_control_flow:
            self.machine = replace(self.machine, mode=written_mode(instruction, self.machine.mode))
        elif not self.arithmetic.run(instruction):
            self.accesses.run(instruction)
        if any(map(is_exec, instruction.writes())):
            state.enter(state.reach)
        for key, (definer, temp) in self.interface.results.items() if id(instruction) in self._results else ():
            if definer is instruction:
                self._output(instruction, key, Operand(temp))

    def _output(self, instruction: Instruction, key: str, operand: Operand) -> None:
        """It is compared in the lanes that are active in `before`."""
        state = self.state
        parts = self.own(operand, 4, state.lanes if self.is_before else state.reach)
        values = tuple((f"output {key}", value) for value in parts)
        # A scalar of a wave with no lanes is shown all the same.
        lanes = state.lanes if operand.is_vgpr else state.reach
        shape = (sum(value.size for value in parts), self.control.loop)
        self.show(f"output {key}", Event(instruction, shape, Position(), state.reach, values, lanes, state.reach))

    def _show_branch(self, branch: Instruction) -> None:
        """With no block to go to, whether it is taken is an output. Mesa's tests use it so."""
        taken, reach = ("whether it is taken", self.graph.flag(self.control.taken(branch))), self.state.reach
        self.show("branch", Event(branch, branch.fields, Position(), reach, (taken,), reach, reach))
        for temp in branch.writes():
            self.clobber(temp)

    def show(self, channel: str, event: Event) -> tuple[str, int]:
        return self.events.show(channel, event, self.is_before)

    def dwords(self, operand: Operand, lanes: Mask, across: bool = False, forgets: bool = True) -> list[Value]:
        """The registers of an operand. `across`: the reader looks at other lanes than its own."""
        source, state, graph = operand.source, self.state, self.graph
        if isinstance(source, Constant):
            return [graph.const(source.copied_bits(4), 4)]
        is_vgpr = source.reg_class.is_vgpr
        if isinstance(source, Undef):
            return [state.unknown(4, is_vgpr, graph.new_name()) for _ in range(0, source.reg_class.size, 4)]
        if not is_vgpr:
            return [state.read(place, state.reach, False) for place in state.places(source)]
        known = graph.both(lanes, self._defined(source, lanes, forgets)) if across and self.is_before else lanes
        found = [state.read(place, known, True) for place in state.places(source)]
        if known == lanes:
            return found
        # What register allocation does not keep may be lost between two readers.
        names = (graph.new_name() if self.forgets_inactive else (source.name, place) for place in state.places(source))
        born, rest = self.defined_in.get(source.name or "", (ALL, 0, graph.loop))[2], graph.without(lanes, known)
        return [
            graph.select([(known, value), (rest, graph.undefined(4, name, True, born))], True)
            for value, name in zip(found, names, strict=True)
        ]

    def _defined(self, temp: Temp, lanes: Mask, forgets: bool) -> Mask:
        """The lanes outside which a temporary of `before` may have any value."""
        if forgets and self.forgets_inactive and not temp.reg_class.linear:
            self.has_forgotten |= lanes != self.state.lanes
            return self.state.lanes
        lanes, loop, _ = self.defined_in.get(temp.name or "", (ALL, 0, 0))
        return ALL if loop in self.equality.closed_loops else lanes

    def own(self, operand: Operand, size: int, lanes: Mask) -> list[Value]:
        """The bytes of an operand itself. `size` is needed for a constant, whose width is not printed."""
        source = operand.source
        if isinstance(source, Constant):
            if size not in (1, 2, 4, 8):
                raise UnsupportedError(f"a constant of {size} bytes")
            return [self.graph.const(source.copied_bits(size), size)]
        dwords, start, size = (
            self.dwords(operand, lanes),
            offset_of(source) if isinstance(source, Temp) else 0,
            source.reg_class.size,
        )
        if not (start or size % 4):
            return dwords
        return [self.graph.take(dwords, start + at, min(4, size - at)) for at in range(0, size, 4)]

    def compute(
        self,
        instruction: Instruction,
        temp: Temp,
        offset: int,
        op: str,
        size: int,
        args: tuple[Value, ...],
        param: object,
        lanes: Mask,
        across: Mask | None = None,
        piece: Piece | None = None,
    ) -> Value:
        """A result. In `before` it is a site, which is matched with a value of `after` at once if it can be."""
        graph, varying = self.graph, temp.reg_class.is_vgpr or bool(piece and not piece.in_all_lanes)
        if not self.is_before:
            return graph.make(op, size, args, param, varying) if op == "opaque" else graph.apply(param, args)  # type: ignore[arg-type]
        site = graph.site(op, size, args, param, varying)
        site.instruction, site.piece, site.reach = instruction, piece, self.state.reach
        site.lanes, site.across = lanes, lanes if across is None else across
        self.equality.define(site, temp.name, offset - offset_of(temp))
        return site

    def define(self, instruction: Instruction, temp: Temp, parts: Sequence[Value], start: int, lanes: Mask) -> None:
        """Write values side by side, from a byte of the temporary's first dword."""
        state, graph, places = self.state, self.graph, self.state.places(temp)
        if temp.register and temp.register.is_special(SCC) and parts[0].op not in ("flag", "nonzero"):
            parts = [graph.flag(graph.truth(graph.resolved(parts[0])))]
        for part in parts:
            if part.size == 4 and not start % 4:
                state.write(places[start // 4], part, lanes)
            else:
                state.write_bytes(places, start, part, lanes, temp.reg_class.is_vgpr)
            start += part.size
        if temp.name and self.is_before and state.allocated and not is_phi(instruction):
            self.defined_in[temp.name] = (lanes, self.control.loop, graph.loop)
        elif self.is_machine_code:
            self.guide.note(f" register {places[0]}", parts, start - sum(x.size for x in parts), instruction)
        elif temp.name and not self.is_before:
            self.guide.note(temp.name, parts, start - sum(x.size for x in parts) - offset_of(temp), instruction)

    def clobber(self, temp: Temp, lanes: Mask | None = None, whole_dwords: bool = False) -> None:
        state, size, is_vgpr = self.state, temp.reg_class.size, temp.reg_class.is_vgpr
        places, lanes = state.places(temp), state.lanes_of(temp) if lanes is None else lanes
        if whole_dwords and state.allocated:
            # Its neighbours are lost, and not made undefined.
            for place in places:
                state.write(place, self.graph.garbage(4, is_vgpr), lanes)
        for at in range(0, size, 4):
            anything = state.unknown(min(4, size - at), is_vgpr, self.graph.new_name())
            state.write_bytes(places, offset_of(temp) + at, anything, lanes, is_vgpr)

    def lanes_of_access(self, instruction: Instruction) -> Mask:
        state = self.state
        lanes = self.graph.both(self.mask_in(instruction.masks[0]), state.reach) if instruction.masks else state.lanes
        if instruction.opcode in EXPORTS and self._is_fragment:
            # The lanes that WQM adds cover no pixel, so what they export goes nowhere.
            lanes = self.graph.both(lanes, self.helpers.launched)
        return self.graph.both(lanes, self.helpers.exact()) if needs_exact(instruction) else lanes

    def leave_access(self, instruction: Instruction) -> None:
        if instruction.masks:
            self.state.set_exec(self.mask_in(instruction.masks[1]))

    def mask_in(self, operand: Operand) -> Mask:
        value = self.graph.join(self.own(operand, self.graph.wave // 8, self.state.reach))
        if operand.is_vgpr or 8 * value.size != self.graph.wave:
            raise UnsupportedError("a lane mask of another size than the wave")
        return self.graph.bits(value)

    def is_effect(self, instruction: Instruction) -> bool:
        """Whether it has a side effect, as `step` will find."""
        name = instruction.opcode
        if any(name in names for names in _HANDLED) or name.endswith("phi") or name == "p_unit_test":
            return False
        return has_effect(instruction) and not (self.spills_are_slots and spill_slot(instruction) is not None)

    def may_see_writes(self, load: Instruction) -> bool:
        """A load that names no storage reads constants in the compiler's output. People may just have left it out."""
        return not self.is_logged and not load.opcode.startswith(("s_", "image_sample", "image_gather"))

    def mismatch(self, what: str, line: int) -> MismatchError:
        return MismatchError(what, (line, None) if self.is_before else (None, line))
