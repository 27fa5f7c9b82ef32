"""Memory instructions, and all else that has no template.

A load is a function of its address and of its position among the side effects. An instruction with no model is a
function of all its fields and operands, of the lanes that it reads, and of the memory that it may read.
"""

import re
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import partial, reduce
from typing import TYPE_CHECKING

from emu.isa.machine import UnsupportedError
from ir.aco.access import EXPORTS, LANE_FUNCTIONS, REDUCTIONS, TAKES_DERIVATIVES, Access, describe
from ir.aco.memory import MemorySemantics, StorageClass
from ir.aco.printer import format_instruction
from ir.aco.program import Definition, Instruction, Operand, RegClass, Temp, Undef
from ir.isa.constants import Constant
from ir.isa.opcodes import find_opcode
from ir.isa.target import Gfx
from verify.kernel.events import Event
from verify.kernel.masks import Mask
from verify.kernel.ordering import Order, Position, classes_of
from verify.kernel.reductions import reduced
from verify.kernel.state import offset_of
from verify.kernel.templates import hole
from verify.kernel.values import Value

if TYPE_CHECKING:
    from verify.kernel.walk import Walk

_SUMS = {size: hole(0, 8 * size) + hole(1, 8 * size) for size in (4, 8)}
_ALIGNED = {size: hole(0, 8 * size) & ~3 for size in (4, 8)}
_UPSETS_STATE = re.compile(
    r"^s_(c?branch|set(?!prio)|swappc|call|rfe|trap|subvector|mov_fed|(round|denorm)_mode)|movrel|swaprel|^v_cmpx"
    r"|^p_(call|cbranch|reload_preserved|startpgm|unit_test|\w*phi)|^unknown_[sp]_"
)
_FUNCTIONS = LANE_FUNCTIONS | {"p_constaddr", "p_resume_shader_address"}
_CROSSES_LANES = re.compile(r"permute|swizzle|_tr\d*_")
_FLOAT_ATOMIC = re.compile(r"^ds_.*_b?f\d\d|_atomic_.*(f\d\d|_f(min|max|cmpswap))")
_IGNORES_EXEC = re.compile(r"p_barrier|s_wait_event|.*p_init_scratch|s_sendmsg .*(alloc|gs_done|tessfactor)")
_BY_POINTER = {"s_load": "scalar", "global_load": "vector", "flat_load": "vector"}
_PARAMETERS = ("lds_param_load", "lds_direct_load")
_IN_FIXED_REGISTERS = ("p_jump_to_epilog", "p_end_with_regs", "p_return")


def has_effect(instruction: Instruction) -> bool:
    """Of an instruction that has no template."""
    opcode = find_opcode(instruction.opcode)
    if opcode.format == "MEMORY":
        return describe(instruction).has_effect
    is_alu = opcode.is_valu or opcode.name.startswith("unknown_v_")
    return not (instruction.definitions and (is_alu or opcode.name in _FUNCTIONS))


def _is_d16(instruction: Instruction) -> bool:
    return "_d16" in instruction.opcode or instruction.memory.d16


def _inline_bits(operand: Operand) -> int | None:
    """Of a constant that is not the same number at every width."""
    source = operand.source
    is_typed = isinstance(source, Constant) and (source.kind == "float" or source.copied_bits(4) >> 31)
    return source.copied_bits(8) if isinstance(source, Constant) and is_typed else None


def spill_slot(instruction: Instruction) -> int | None:
    """The offset of the dword of scratch to which a VGPR is spilled, or from which it is reloaded."""
    if instruction.memory.storage != {StorageClass.VGPR_SPILL}:
        return None
    access = describe(instruction)
    return access.offsets[0] if access.size == 4 and access.offsets[0] % 4 == 0 else None


class Accesses:
    def __init__(self, walk: "Walk") -> None:
        self.walk, self.state, self.graph = walk, walk.state, walk.graph
        self.order = Order()
        self._spill_base: object = None
        self._is_spilled_to: dict[int, bool] = {}
        """For each byte of scratch that is reached by a constant address."""

    def run(self, instruction: Instruction) -> None:
        walk, name = self.walk, instruction.opcode
        if _UPSETS_STATE.search(name):
            raise UnsupportedError(name)
        is_memory = find_opcode(name).format == "MEMORY"
        access = describe(instruction) if is_memory else None
        is_scalar = (
            name.startswith(("s_", "p_")) and name not in LANE_FUNCTIONS | EXPORTS and name not in _IN_FIXED_REGISTERS
        )
        lanes = self.state.reach if is_scalar else walk.lanes_of_access(instruction)
        if access and access.size and walk.spills_are_slots and StorageClass.VGPR_SPILL in instruction.memory.storage:
            self._spill(instruction, access, lanes)
        elif has_effect(instruction):
            self._effect(instruction, access, lanes)
        elif access and access.size:
            self._load(instruction, access, lanes)
        else:
            self._function(instruction, access, lanes)
        walk.leave_access(instruction)

    def _shape(self, instruction: Instruction, access: Access | None) -> Hashable:
        if access:
            return access.name, access.fields, self.walk.machine.mode if _FLOAT_ATOMIC.search(access.name) else None
        blank = Temp("_", instruction.definitions[0].temp.reg_class) if instruction.definitions else None
        operands = [
            replace(x, source=blank, flags=frozenset()) for x in instruction.operands if blank and x.has_modifiers
        ]
        places = [x.temp and x.temp.register for x in instruction.operands if instruction.opcode in _IN_FIXED_REGISTERS]
        # What an inline constant stands for depends on the type of its operand.
        is_alu = instruction.opcode.startswith(("v_", "unknown_v_"))
        modified = [
            (x.has_modifiers, is_alu and _inline_bits(x), offset_of(x.temp) if x.temp else 0)
            for x in instruction.operands
        ]
        bare = replace(
            instruction, definitions=(Definition(blank),) if blank else (), operands=tuple(operands), masks=()
        )
        return format_instruction(bare), self.walk.machine.mode, *places, *modified

    def _operand(self, operand: Operand, access: Access | None, lanes: Mask, across: bool = False) -> list[Value]:
        """An access finds a narrow value at the foot of its register, or in a d16_hi form half way up."""
        dwords, source = self.walk.dwords(operand, lanes, across, self.walk.helpers.in_wqm), operand.temp
        if not source or not source.reg_class.size % 4:
            return dwords
        if access is None:
            return dwords if offset_of(source) else [self.graph.take(dwords, 0, source.reg_class.size)]
        return self._pieces(dwords, access.half or 0, source.reg_class.size)

    def _pieces(self, dwords: list[Value], start: int, size: int) -> list[Value]:
        if start + size > 4 * len(dwords):
            raise UnsupportedError("an access to more bytes than its operand has")
        return [self.graph.take(dwords, at, min(4, start + size - at)) for at in range(start, start + size, 4)]

    def _quads(self, lanes: Mask) -> Mask:
        """Those that a sample may read. With the two masks, it may run in lanes that exec lacks."""
        graph, state = self.graph, self.state
        running = state.exec if graph.within(lanes, state.lanes) else graph.either(state.exec, lanes)
        running = lanes if self.walk.span == "asm" else running
        return graph.both(self.walk.facts.whole_quads(running), state.reach)

    def _operands(self, instruction: Instruction, access: Access | None, lanes: Mask) -> Iterator[tuple[str, Value]]:
        """Those that are neither added up to the address nor plainly stored."""
        name = instruction.opcode
        is_image, is_export = name.startswith("image_"), name in EXPORTS
        quads = self._quads(lanes) if TAKES_DERIVATIVES.match(name) else None
        for index, operand in enumerate(instruction.operands[: 1 if name in REDUCTIONS else None]):
            is_address = is_image and index > 2
            if access and index in (*access.summands, *access.data):
                if access.fields.idxen and index == 1:
                    yield "the index", self.walk.dwords(operand, lanes)[0]
            elif isinstance(operand.source, Undef) and not (is_address or is_export):
                continue
            elif not (name in LANE_FUNCTIONS and operand.temp and operand.temp.reg_class.linear):
                across = quads is not None and is_address
                for value in self._operand(operand, access, quads if quads and across else lanes, across):
                    # Beside its address and data, a plain access to LDS has only m0.
                    place = "m0" if access and access.size and name.startswith("ds_") else f"operand {index}"
                    yield "a coordinate" if is_address else place, value

    def _addresses(self, instruction: Instruction, access: Access, lanes: Mask) -> list[Value]:
        graph, machine, parts = self.graph, self.walk.machine, []
        for index in access.summands:
            # Only these can be left out. For any other that is undefined, the hardware reads some register.
            is_optional = instruction.opcode.startswith("scratch_") or index > instruction.opcode.startswith(
                ("buffer", "tbuffer")
            )
            if not (isinstance((operand := instruction.operands[index]).source, Undef) and is_optional):
                dwords = self.walk.dwords(operand, lanes)[access.fields.idxen and index == 1 :]
                if len(dwords) not in ((1, 2) if access.kind == "global" else (1,)):
                    raise UnsupportedError(f"an address of this size in {instruction.opcode}")
                # From GFX9 on, a scalar load's immediate is signed, unlike its SGPR.
                is_signed = access.kind == "scalar" and not operand.temp and machine.since(Gfx.GFX9)
                is_negative = is_signed and dwords[0].param >> 31
                parts.append(graph.const(dwords[0].param - (1 << 32), 8) if is_negative else graph.join(dwords))
        if access.kind == "scalar" and (access.size or 4) >= 4:
            # Scalar loads of dwords ignore the two low bits of each offset.
            parts = [graph.apply(_ALIGNED[part.size], (part,)) for part in parts]
        parts = [part for part in parts if part is not graph.const(0, part.size)]
        # An address of one part rests on no answer, but must be as wide as that of a counterpart with several.
        asked = machine if len(parts) + any(access.offsets) > 1 else replace(machine, asked={})
        size = 4 if access.kind and asked.address_wraps(access.kind) and all(x.size == 4 for x in parts) else 8
        parts = [part if part.size == size else graph.apply(hole(0, 32).resize(64), (part,)) for part in parts]
        constant = sum(part.param for part in parts if part.op == "const")
        parts = [part for part in parts if part.op != "const"]
        if access.kind == "scratch" and not parts and self.walk.spills_are_slots:
            is_spill, start = spill_slot(instruction) is not None, constant + access.offsets[0]
            for at in range(start, start + (access.size or 1)) if instruction.opcode.startswith("scratch_") else ():
                if self._is_spilled_to.setdefault(at, is_spill) != is_spill:
                    raise UnsupportedError("a VGPR spill to scratch that the shader uses")
        sums = (
            [*parts, *[graph.const(constant + at, size)] * bool(constant + at or not parts)] for at in access.offsets
        )
        return [reduce(lambda a, b: graph.apply(_SUMS[size], (a, b)), each) for each in sums]

    def _located(
        self, instruction: Instruction, access: Access, lanes: Mask
    ) -> tuple[list[tuple[str, Value]], list[Value]]:
        """The operands of a load, and its addresses. A constant offset of a scalar load is added to its base."""
        graph, named = self.graph, list(self._operands(instruction, access, lanes))
        addresses = self._addresses(instruction, access, lanes)
        if access.name == "s_load" and len(named) == 2 and addresses[0].op == "const" and addresses[0].param < 1 << 31:
            base = graph.join([value for _, value in named])
            return [], [graph.apply(_SUMS[8], (base, graph.const(addresses[0].param, 8)))]
        return named, addresses

    def _position(self, instruction: Instruction) -> tuple[Position, int]:
        is_constant = not instruction.memory.storage and not self.walk.may_see_writes(instruction)
        if is_constant or MemorySemantics.REORDER in instruction.memory.semantics:
            return Position(), 0
        return self.order.position(instruction)

    def _stored(self, instruction: Instruction, access: Access, index: int, lanes: Mask) -> list[Value]:
        return self._pieces(self.walk.dwords(instruction.operands[index], lanes), access.half or 0, access.size or 0)

    def _effect(self, instruction: Instruction, access: Access | None, lanes: Mask) -> None:
        walk, graph, state = self.walk, self.graph, self.state
        operands = tuple(self._operands(instruction, access, lanes))
        stored = [self._stored(instruction, access, index, lanes) for index in access.data] if access else []
        if access and stored and walk.span == "isel" and MemorySemantics.ATOMIC not in instruction.memory.semantics:
            # A store that is not atomic promises nothing of its dwords together, so each is an event of its own.
            offsets = tuple(offset + 4 * at for offset in access.offsets for at in range(len(stored[0])))
            access = replace(access, offsets=offsets, size=stored[0][0].size)
            stored = [[dword] for dwords in stored for dword in dwords]
        addresses = self._addresses(instruction, access, lanes) if access and access.kind else []
        if not (access or instruction.opcode in EXPORTS or _IGNORES_EXEC.match(format_instruction(instruction))):
            operands += (("exec", graph.mask(state.lanes)),)
        sizes = tuple(temp.reg_class.size for temp in instruction.writes())
        shape = (self._shape(instruction, access), access and (access.size, access.signed), sizes, walk.control.loop)
        channel, stretches = ",".join(sorted(classes_of(instruction))), []
        for stretch, address in enumerate(addresses):
            stretches.append([("the address", address)])
            stretches[-1] += (("the data", x) for dwords in stored[stretch : stretch + 1] for x in dwords)
        names = []
        for values in stretches or [[]]:
            parts = tuple((f"{part} of {instruction.opcode}", value) for part, value in (*operands, *values))
            position, described = self.order.position(instruction)[0], (shape, tuple(part for part, _ in operands))
            event = Event(instruction, described, position, lanes, parts, lanes, state.reach)
            if instruction.memory.done:
                # The hardware waits for an export that is marked as the last, even if it has no lanes.
                walk.show("done", replace(event, values=(), happens=state.reach))
            names.append(walk.show(channel, event))
            self.order.passed(instruction)
        for index, temp in enumerate(instruction.writes()):
            # All that it depends on has been shown, so both sides get the same back.
            size = access.size * len(access.offsets) if access and access.size else temp.reg_class.size
            is_vgpr = temp.reg_class.is_vgpr
            results = [
                graph.variable((*names, index, at), min(4, size - at), is_vgpr, graph.loop) for at in range(0, size, 4)
            ]
            self._define(instruction, access, temp, results, lanes)

    def _load(self, instruction: Instruction, access: Access, lanes: Mask) -> None:
        temp, size = instruction.definitions[0].temp, access.size or 0
        named, addresses = self._located(instruction, access, lanes)
        (position, loop), operands = self._position(instruction), tuple(value for _, value in named)
        what = (False, "load", access.name, access.fields, tuple(part for part, _ in named))
        if self.walk.span == "asm" and (unit := _BY_POINTER.get(access.name)):
            self.walk.events.may_fault(unit, instruction, lanes, self.walk.is_before)
        results: list[Value] = []
        for address in addresses:
            for at in range(0, size, 4):
                param, offset = (what, loop, position, at), offset_of(temp) + 4 * len(results)
                value = self.walk.compute(
                    instruction, temp, offset, "opaque", min(4, size), (*operands, address), param, lanes
                )
                results.append(value)
        self._define(instruction, access, temp, results, lanes)

    def _arguments(
        self, instruction: Instruction, access: Access | None, named: list[tuple[str, Value]], lanes: Mask
    ) -> tuple[list[Value], Mask | None]:
        """Of an instruction with no model, and the lanes that it reads if they are not just its own."""
        walk, graph, state, name = self.walk, self.graph, self.state, instruction.opcode
        if TAKES_DERIVATIVES.match(name):
            quads = self._quads(lanes)
            return [x if part == "a coordinate" else self._where(x, lanes, quads) for part, x in named], quads
        args = [value for _, value in named]
        args += self._addresses(instruction, access, lanes) if access and access.kind else []
        if name in LANE_FUNCTIONS - {"p_interp_gfx11"} or name in ("ds_permute_b32", "ds_bpermute_b32"):
            return [*(self._where(x, lanes, state.reach) for x in args), graph.mask(state.exec)], state.reach
        if (access and not _CROSSES_LANES.search(name)) or name in _FUNCTIONS:
            return args, None
        # For all that is known, it reads every lane and byte, and may leave some of its result as it was.
        kept = (Operand(temp) for temp in instruction.writes() if instruction.dpp and not temp.name)
        args = [x for operand in (*instruction.operands, *kept) for x in walk.dwords(operand, state.reach, True)]
        offsets = (graph.const(offset, 4) for offset in (access.offsets if access else ()))
        return [*args, *offsets, graph.mask(state.exec)], state.reach

    def _function(self, instruction: Instruction, access: Access | None, lanes: Mask) -> None:
        walk, graph, state, name = self.walk, self.graph, self.state, instruction.opcode
        if value := self._known_result(instruction):
            self._clobber_scratch(instruction)
            temp = instruction.definitions[0].temp
            walk.define(instruction, temp, [value], offset_of(temp), state.lanes_of(temp))
            return
        named = list(self._operands(instruction, access, lanes))
        for temp in (temp for temp in instruction.writes() if _is_d16(instruction) and not temp.name):
            named += (("the half that it keeps", value) for value in walk.dwords(Operand(temp), lanes))
        args, across = self._arguments(instruction, access, named, lanes)
        is_fixed = not access or name.startswith(("ds_permute", "ds_bpermute", "lds_param_load"))
        position, loop = (Position(), 0) if is_fixed else self._position(instruction)
        results = list(instruction.writes())[: 1 if name in _FUNCTIONS else None]
        what = (across is not None, self._shape(instruction, access), *(t.reg_class.size for t in results))
        what += tuple(part for part, _ in named)
        if name in _PARAMETERS:
            lanes = graph.both(walk.facts.whole_quads(state.exec), state.reach)
        defined = []
        for index, temp in enumerate(results):
            size, own = temp.reg_class.size, lanes if temp.reg_class.is_vgpr else state.reach
            compute, parts = partial(walk.compute, instruction, temp), []
            for at in range(0, size, 4):
                param = ((*what, index, at), loop, position, 0)
                parts.append(
                    compute(offset_of(temp) + at, "opaque", min(4, size - at), tuple(args), param, own, across)
                )
            defined.append((temp, parts, own))
        if name in _FUNCTIONS:
            self._clobber_scratch(instruction)
        for temp, parts, own in defined:
            self._define(instruction, access, temp, parts, own)

    def _known_result(self, instruction: Instruction) -> Value | None:
        walk, graph, operands = self.walk, self.graph, instruction.operands
        if instruction.opcode in REDUCTIONS and walk.interface.peer.language == "machine code":
            return reduced(walk, instruction)
        if instruction.opcode != "p_constaddr" or len(operands) != 1 or operands[0].temp:
            return None
        if instruction.definitions[0].temp.reg_class != RegClass(False, 8):
            raise UnsupportedError("a p_constaddr whose result is not s2")
        # A shader and its constants lie within 4 GB, at an address of 48 bits with its sign extended.
        low, high = (graph.variable(("constant data", at), size, False) for at, size in ((0, 4), (1, 2)))
        low = graph.apply(_SUMS[4], (low, *walk.dwords(operands[0], self.state.reach)))
        return graph.join([low, graph.apply(hole(0, 16).resize(32, True), (high,))])

    def _clobber_scratch(self, instruction: Instruction) -> None:
        scratch = [temp for temp in instruction.reads() if temp.reg_class.linear]
        for temp in (*scratch, *list(instruction.writes())[1:]):
            self.walk.clobber(temp)

    def _where(self, value: Value, lanes: Mask, across: Mask) -> Value:
        """A value that is read in some lanes only, for a function that is compared in more."""
        zero = (self.graph.without(across, lanes), self.graph.const(0, value.size))
        value = value if (known := self.graph.resolved(value)).varying else known
        return self.graph.select([(lanes, value), zero], True) if value.varying else value

    def _define(
        self, instruction: Instruction, access: Access | None, temp: Temp, results: list[Value], lanes: Mask
    ) -> None:
        """A load writes whole dwords. In a d16 form it writes halves, unless the chip has SRAM ECC."""
        walk, graph, state = self.walk, self.graph, self.state
        is_d16 = _is_d16(instruction)
        start = (access.half or 0) if access else offset_of(temp)
        if access and access.size and access.size < (unit := 2 if is_d16 else 4):
            results = [graph.apply(hole(0, 8 * access.size).resize(8 * unit, access.signed), (results[0],))]
        if not (temp.register and state.allocated) and temp.reg_class.size % 4:
            start = offset_of(temp)
        lanes = lanes if temp.reg_class.is_vgpr else state.reach
        size, room = sum(x.size for x in results), 4 * len(state.places(temp))
        is_open = walk.is_before and temp.name and not temp.reg_class.size % 4
        keeps_rest = is_d16 and not (walk.machine.target.has_sram_ecc or is_open)
        if start + size > room:
            raise UnsupportedError(f"a result too small for what {instruction.opcode} returns")
        if not keeps_rest and size < room:
            walk.clobber(temp, lanes, whole_dwords=True)
        walk.define(instruction, temp, results, start, lanes)

    def _spill(self, instruction: Instruction, access: Access, lanes: Mask) -> None:
        """Scratch that only spills use is as good as more registers, if all of them add to one address."""
        others = [operand for index, operand in enumerate(instruction.operands) if index not in access.data]
        base = (access.fields, [self.walk.dwords(x, lanes) for x in others if not isinstance(x.source, Undef)])
        self._spill_base = self._spill_base or base
        if (
            (slot := spill_slot(instruction)) is None
            or base != self._spill_base
            or any(x.varying or x.born for dwords in base[1] for x in dwords)
        ):
            raise UnsupportedError("VGPR spills that are not dwords at offsets from one address")
        self._addresses(instruction, access, lanes)
        if access.data:
            self.state.write((" spill", slot), self.walk.dwords(instruction.operands[access.data[0]], lanes)[0], lanes)
        else:
            self.walk.define(
                instruction, instruction.definitions[0].temp, [self.state.read((" spill", slot), lanes, True)], 0, lanes
            )
