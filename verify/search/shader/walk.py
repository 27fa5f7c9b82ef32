"""Walk one side of a pair, node by node, and tell a listener what it computes, reads and shows."""

import re
from collections.abc import Hashable, Sequence, Set
from dataclasses import replace
from itertools import takewhile
from typing import TypeAlias

from emu.isa.freedom import Freedom
from emu.isa.lift import ENDS, MODE_WRITES, Lifter
from emu.isa.machine import UnsupportedError
from emu.isa.pseudo import Mover
from emu.isa.storage import Bytes, Place, assemble, bytes_of, pieces, runs
from emu.terms.term import TRUE, Term
from ir.aco.access import is_access
from ir.aco.flow import is_phi
from ir.aco.program import Instruction, Temp
from ir.isa.constants import Constant
from ir.isa.opcodes import Opcode
from verify.search.shader.branches import decision, goes_to_successors
from verify.search.shader.effects import Effects
from verify.search.shader.events import BackEdge, Computed, Listener, LoopPhi, Observation
from verify.search.shader.paths import Paths
from verify.search.shader.phis import Phi
from verify.search.shader.sides import Masks, Sides
from verify.search.shader.state import FlowStorage, Snapshot, places

_COPIES = re.compile(r"p_(startpgm|parallelcopy|wqm|\w+_vector|start_linear_vgpr|reload|c?branch\w*)")
_DISCARDS = ("p_discard_if", "p_demote_to_helper")
Changing: TypeAlias = tuple[int, Place | Temp]
"""A loop's header, with a place or a phi."""


def computes(instruction: Instruction) -> bool:
    """Whether it makes a new value, and does not just move, join or fetch one."""
    return not (is_phi(instruction) or is_access(instruction) or _COPIES.fullmatch(instruction.opcode))


class Walk(Lifter):
    storage: FlowStorage

    def __init__(
        self, sides: Sides, first: bool, paths: Paths, freedom: Freedom, listener: Listener, changing: Set[Changing]
    ) -> None:
        """Loops are taken to change only what is in `changing`. A walk counts only if it finds no more."""
        program, peer = (sides.before, sides.after) if first else (sides.after, sides.before)
        storage = FlowStorage(paths, sides.allocated[not first], freedom, sides.forgets_inactive, first)
        super().__init__(program, sides.machine, storage, peer, first)
        self.sides, self.paths, self.listener, self.flow = sides, paths, listener, sides.flows[not first]
        self.changing = changing
        self.found_changing: set[Changing] = set()
        self.operands: list[tuple[Bytes | None, ...]] = []
        """What each step but a phi found in its temporaries."""
        self._ends: dict[int, Snapshot] = {}
        self._carried: dict[int, list[tuple[Phi, tuple[Term, ...]]]] = {}
        self._for_phis: dict[bool, dict[int, Snapshot]] = {False: {}, True: {}}
        """A logical phi (True) becomes a copy at `p_logical_end`, and a linear one a copy above the branch."""
        self._last_exec: dict[int, Term] = {}
        self._at_header: dict[int, Snapshot] = {}
        self._unmasked: dict[int, set[Place]] = {}
        """For each node, the VGPRs that it may write in other lanes than its own."""
        self._instruction = next(program.instructions())
        self._effects = Effects(self.flow, storage, listener, sides.may_see_writes)
        self._discarded: Bytes | None = None
        """The lanes that the last piece of exec code took away."""
        self._discards = 0
        self._spill_base: Sequence[object] = ()
        self._entry_exec = storage.exec
        self._final_exec: Term | None = None
        storage.ignores_exec_writes = sides.masks is Masks.INSERTED
        if program.start and (any(sides.channels) or sides.source.provenance):
            self.results, self.exec_is_a_result = (), False

    def walk(self) -> None:
        self._bind_inputs()
        self.paths.first_sites.clear()
        for index, node in enumerate(self.flow.nodes):
            self.paths.reached(index)
            self.paths.first_sites.append(self.site)
            self._enter(index)
            for block in node.blocks:
                self._run_block(block.mode, [x for x in block.instructions if not is_phi(x)])
            self._leave(index)
        self._finish()

    def _enter(self, index: int) -> None:
        storage, node = self.storage, self.flow.nodes[index]
        left = sorted({h for source in node.logical for h in self.flow.loops_left(source, index)}, reverse=True)
        if index:
            storage.enter(index, self._ends)
        waiting = self.flow.run_while_waiting(index)
        overwritten: set[Place] = set().union(*(self._unmasked.get(i, ()) for i in waiting))
        storage.overwrite(overwritten, self._ends)
        self._set_first_exec(index)
        phis = [Phi(x, index, storage, self.sides.is_boolean(x)) for x in takewhile(is_phi, node.instructions())]
        values = [self._phi_value(phi) for phi in phis]
        for header in left:
            storage.leave_loop(header, self._written_in(header), () if storage.allocated else self._defined_in(header))
        if index in self.flow.loops:
            changing = (what for header, what in self.changing if header == index and isinstance(what, tuple))
            storage.enter_loop(changing, self._written_in(index))
            self._at_header[index] = storage.snapshot()
        for phi, (terms, is_gathered) in zip(phis, values, strict=True):
            storage.freedom.begin(self.site, True)
            phi.write(bytes_of(*terms) if is_gathered else phi.finished(terms))
            if phi.by_lane and storage.allocated and phi.temp.register:
                storage.overwrite(overwritten.intersection(places(phi.temp.register)), self._ends)
            self.operands.append(())
            self._record(phi.instruction, storage.active, TRUE)
            self.site += 1

    def _set_first_exec(self, index: int) -> None:
        """Where a program keeps its own exec, that counts until `p_logical_start`, or all through if there is none."""
        storage, node, logical = self.storage, self.flow.nodes[index], self.paths.exec(index)
        has_marker = any(instruction.opcode == "p_logical_start" for instruction in node.instructions())
        is_joined = index in self.flow.loops or len({self._last_exec[source] for source in node.linear}) > 1
        if index in self.sides.full_nodes:
            self.paths.shrank_from(index, logical)
            storage.start_logical(logical.like(-1))
        elif self.sides.masks is not Masks.PRESENT or (is_joined and node.logical and not has_marker):
            storage.start_logical(logical)
        elif is_joined:
            storage.set_exec(bytes_of(self.paths.variable(f"exec.above.{node.label}", logical.width, False, index)))
        elif storage.exec is logical:
            storage.start_logical(logical)
        self._entry_exec, self._final_exec = storage.exec, None

    def _phi_value(self, phi: Phi) -> tuple[tuple[Term, ...], bool]:
        """With whether it already has what lanes took out of earlier iterations."""
        self.storage.freedom.begin(self.site, True)
        self.site += 1
        if phi.node not in self.flow.loops:
            value = phi.joined(self._for_phis[phi.is_logical])
            if (header := phi.gathers_from) is not None and (mask := self.listener.gathered(value, header)):
                return mask, True
            return self.listener.defined(value) or value.terms, False
        entry = phi.along(min(phi.sources), self._for_phis[phi.is_logical][min(phi.sources)])
        is_changing = (phi.node, phi.temp) in self.changing
        terms = self.listener.carried(LoopPhi(phi.node, phi.temp.reg_class, entry)) if is_changing else entry.terms
        self._carried.setdefault(phi.node, []).append((phi, terms))
        return terms, False

    def _defined_in(self, header: int) -> list[Temp]:
        nodes = (self.flow.nodes[index] for index in self.flow.loops[header])
        return [temp for node in nodes for instruction in node.instructions() for temp in instruction.writes()]

    def _written_in(self, header: int) -> list[Place]:
        """Whole dwords, as a narrow result may overwrite its neighbour."""
        registers = (
            t.register for t in self._defined_in(header) if t.register and (self.storage.allocated or not t.name)
        )
        dwords = {(place[0], place[1] // 4) for register in registers for place in places(register)}
        return [(bank, 4 * dword + i) for bank, dword in sorted(dwords) for i in range(4)]

    def _leave(self, index: int) -> None:
        storage, paths, node = self.storage, self.paths, self.flow.nodes[index]
        storage.freedom.begin(self.site, True)
        self.site += 1
        self._effects.totals(self.sides.channels[index], self._instruction)
        if self._final_exec is None:
            is_part = storage.exec is storage.logical_exec
            self._final_exec = storage.exec if is_part else storage.exec | self._entry_exec
        if self.flow.linear_successors[index]:
            for name, mask in (("exec", storage.exec), ("logical exec", self._final_exec)):
                if self.sides.masks is not Masks.INSERTED:
                    self._observe((index, name), Computed(self._instruction, f"{name} below {node.label}", (mask,)))
        paths.ends_with(index, self._final_exec)
        self._ends[index], self._last_exec[index] = storage.snapshot(), storage.exec
        self._for_phis[True].setdefault(index, self._for_phis[False].setdefault(index, self._ends[index]))
        for header in {*self.flow.linear_successors[index], *self.flow.logical_successors[index]}:
            if header <= index:
                self._come_round(header, index)

    def _come_round(self, header: int, source: int) -> None:
        node = self.flow.nodes[header]
        for phi, terms in self._carried.get(header, ()):
            if source in phi.sources:
                value = phi.along(source, self._for_phis[phi.is_logical][source])
                if (header, phi.temp) in self.changing:
                    self._observe(BackEdge(terms, header, source), phi.named_for_edge(value, source))
                elif value.terms != terms:
                    self.found_changing.add((header, phi.temp))
        for by_lane, sources in ((False, node.linear), (True, node.logical)):
            changed = self.storage.changed(header, self._at_header[header], by_lane) if source in sources else ()
            self.found_changing.update((header, place) for place in changed)

    def _observe(self, key: Hashable, value: Computed) -> None:
        self.listener.observed(Observation(key, value))

    def _step(self, instruction: Instruction) -> None:
        self._instruction, storage = instruction, self.storage
        read = (storage.on_active_lanes(storage.read(o.temp)) if o.temp else None for o in instruction.operands)
        self.operands.append(tuple(read))
        if storage.ignores_exec_writes and any(t.register and t.register.is_exec for t in instruction.writes()):
            # What exec code computes is taken on trust, but not that its operands have kept their registers.
            for temp in filter(storage.has_lost, instruction.reads()):
                self._distrust(instruction.line, f"%{temp.name} is no longer in its register")
        if self.sides.spill_bases and not self.first and (base := self.sides.spill_bases.get(instruction)):
            held = [list(storage.read(operand.temp)) if operand.temp else operand.source for operand in base]
            self._spill_base = self._spill_base or held
            if held != self._spill_base or any(operand.temp and operand.is_vgpr for operand in base):
                self._distrust(instruction.line, "VGPR spills from more than one base address")
        super()._step(instruction)

    def _execute(self, instruction: Instruction, opcodes: list[Opcode]) -> Term:
        storage, name = self.storage, instruction.opcode
        if name.startswith(("s_andn2_b", "s_and_saveexec")) and self.sides.masks is Masks.INSERTED:
            self._discarded = self._operands(instruction)[1][0]
        if name == "p_logical_start":
            self._start_logical(instruction)
        elif name in _DISCARDS or (name == "p_exit_early_if" and self.sides.masks is Masks.INSERTED):
            self._discard(instruction)
        elif name in ENDS and self.flow.linear_successors[storage.node]:
            self._observe((storage.node, name), Computed(instruction, name, (TRUE.resize(8),)))
        elif name == "p_logical_end":
            self._final_exec, self._for_phis[True][storage.node] = storage.exec, storage.snapshot()
        elif name in ("p_spill", "p_reload"):
            self._spill(instruction)
        elif name == "p_start_linear_vgpr" and not instruction.operands:
            storage.start_linear_vgpr(instruction.definitions[0].temp, self.site)
        elif name in MODE_WRITES and len(self.flow.nodes) > 1:
            raise UnsupportedError(f"{name} in a program with control flow")
        elif is_access(instruction):
            self._effects.run(instruction, self.machine, self._label(instruction))
        elif name == "p_end_wqm":
            self._discard(instruction)
        else:
            return super()._execute(instruction, opcodes)
        return TRUE

    def _start_logical(self, instruction: Instruction) -> None:
        """Where lanes have parted or met, the program's own exec is a cut point."""
        storage, logical = self.storage, self.paths.exec(self.storage.node)
        if self.sides.masks is Masks.PRESENT and storage.exec is not logical:
            if self.paths.has_own_exec(storage.node) and storage.logical_exec is None:
                self._observe((storage.node, "start"), Computed(instruction, "exec", (storage.exec,)))
                storage.start_logical(logical)
            self._entry_exec = storage.exec

    def _discard(self, instruction: Instruction) -> None:
        """Its condition is an output. Once exec masks are inserted, it is what the code above the exit took away."""
        storage, masks, mask = self.storage, self.sides.masks, self.storage.exec
        if instruction.opcode == "p_end_wqm":
            condition: Bytes | None = bytes_of(mask.like(0))
        elif instruction.opcode in _DISCARDS and len(instruction.operands) == 1:
            condition = Mover(instruction, storage, self._label(instruction)).operand(0, mask.width // 8)
        else:
            condition = self._discarded
        if condition is None or 8 * len(condition) != mask.width:
            raise UnsupportedError(instruction.opcode)
        value = storage.value(instruction, "lanes discarded", (assemble(storage.for_bits(condition)),), storage.active)
        shape = "" if masks is Masks.INSERTED else instruction.opcode
        if not (masks is Masks.INSERTED and instruction.opcode == "p_end_wqm"):
            self._discards += 1
            self.listener.observed(
                Observation((storage.node, "discard", self._discards), replace(value, is_mask=True), shape)
            )
        if masks is not Masks.INSERTED:
            self._effects.order.discards += 1
            if mask is storage.logical_exec:
                self.paths.shrank_from(storage.node, mask)
                storage.start_logical(mask & self.paths.survivors(storage.node, self._discards))
            else:
                storage.set_exec(bytes_of(mask & self.paths.survivors(storage.node, self._discards)))

    def _spill(self, instruction: Instruction) -> None:
        storage, operands = self.storage, instruction.operands
        is_spill = instruction.opcode == "p_spill"
        if len(operands) != 2 + is_spill or not (operands[0].temp and isinstance(operands[1].source, Constant)):
            raise UnsupportedError(f"{instruction.opcode} with no slot in a linear VGPR")
        data = Mover(instruction, storage, self._label(instruction)).operand(2, 4) if is_spill else ()
        size = len(data) or instruction.definitions[0].temp.reg_class.size
        slots = storage.slots(operands[0].temp, int(operands[1].source.text, 0), size)
        if slots is None:
            raise UnsupportedError(f"{instruction.opcode} through a register that holds no linear VGPR")
        if is_spill:
            storage.spill(slots, data)
        else:
            storage.write(instruction.definitions[0].temp, storage.reload(slots))

    def _record(self, instruction: Instruction, active: Term, claim: Term) -> None:
        storage = self.storage
        if storage.allocated:
            self._note_unmasked_writes(instruction)
        for temp in instruction.writes() if computes(instruction) or not self.first else ():
            if not (temp.register and temp.register.is_exec and storage.ignores_exec_writes):
                self._offer(instruction, temp, active, claim)
        super()._record(instruction, active, claim)

    def _note_unmasked_writes(self, instruction: Instruction) -> None:
        storage = self.storage
        is_masked = is_phi(instruction) or (storage.exec is storage.nonzero and "writelane" not in instruction.opcode)
        written = {place for temp in instruction.writes() if temp.register for place in places(temp.register)}
        linear = [temp for temp in (*instruction.reads(), *instruction.writes()) if temp.reg_class.linear]
        unmasked = self._unmasked.setdefault(storage.node, set())
        unmasked.update(place for place in written if place[0] is True and not is_masked)
        for temp in linear:
            assert temp.register
            unmasked.update(places(temp.register))
            if instruction.opcode == "p_parallelcopy" and written.isdisjoint(places(temp.register)):
                storage.retire(temp, self.site)

    def _offer(self, instruction: Instruction, temp: Temp, active: Term, claim: Term) -> None:
        """Let the listener put an equal value in the place of a definition."""
        storage, reg_class = self.storage, temp.reg_class
        is_partial = reg_class.is_vgpr and temp.name and not reg_class.linear and "writelane" not in instruction.opcode
        is_partial = is_partial and active is storage.active
        data = storage.on_active_lanes(storage.read(temp)) if is_partial else storage.read(temp)
        terms = pieces(storage.for_bits(data))
        value = storage.value(instruction, temp.name or "", terms, active if is_partial else TRUE)
        if (settled := self.listener.defined(value)) and settled != terms:
            storage.write(temp, self._like(data, bytes_of(*settled), claim), value.lanes)

    def _like(self, old: Bytes, new: Bytes, claim: Term) -> Bytes:
        """A float result stays one, so that its readers keep their liberties."""
        freedom, data = self.storage.freedom, []
        for start, size in runs(old):
            was, term = old[start][0], assemble(new[start : start + size])
            result = was.args[0] if was.op == "assume" else was
            if result.op == "result" and result.width == term.width:
                term = freedom.float_result(term, result.params[1], False, freedom.origin(result))
            data += bytes_of(freedom.assume(term, claim) if was.op == "assume" else term)
        is_plain = all(term.op not in ("result", "assume") for term, _ in data)
        return new if is_plain else data

    def _output(
        self, key: str, data: Bytes, temp: Temp | None, effect: str | None = None, all_lanes: bool = False
    ) -> None:
        super()._output(key, data, temp, effect, all_lanes)
        name, output = self.lifted.outputs.popitem()
        lanes = output.active if any(term.varying for term in output.value) or output.is_vgpr else TRUE
        value = self.storage.value(self._instruction, name, output.value, lanes)
        unmodelled = self._instruction.opcode if effect else None
        shape = f"{effect or ''} in {self.storage.node}"
        self.listener.observed(Observation(name, value, shape, everywhere=output.everywhere, unmodelled=unmodelled))

    def _opaque(self, instruction: Instruction, opcode: Opcode, reason: str) -> None:
        effects = self.effects
        if is_access(instruction) or instruction.opcode in ("p_spill", "p_reload"):
            self._distrust(instruction.line, reason)
        super()._opaque(instruction, opcode, reason)
        self._effects.order.unknown += self.effects - effects

    def _branch(self, instruction: Instruction) -> None:
        storage, node = self.storage, self.flow.nodes[self.storage.node]
        if not self.flow.linear_successors[storage.node] or instruction is not node.blocks[-1].instructions[-1]:
            super()._branch(instruction)
            return
        if not goes_to_successors(instruction, self.flow, storage.node):
            self._distrust(instruction.line, "a branch whose targets are not its block's successors")
        operands = self._operands(instruction)
        tested = assemble(storage.for_bits(operands[0][0])) if operands else storage.exec
        if output := decision(instruction, tested, storage, self.flow, self.sides.masks):
            self.listener.observed(output)
        self._for_phis[False][storage.node] = storage.snapshot()
        for temp in instruction.writes():
            storage.write(temp, storage.arbitrary(f"{self._label(instruction)}.branch", temp.reg_class.size, False))
