"""The wrapper around every ALU opcode: fetch, compute, omod and clamp, place and write."""

import re
from itertools import count
from typing import Any

from emu.isa.alu import Alu
from emu.isa.machine import IllegalError, Machine, UnsupportedError
from emu.isa.operands import Fetcher, Value
from emu.isa.reassociation import reassociated
from emu.isa.routing import Route, dpp_route
from emu.isa.semantics import SEMANTICS, STAND_IN, PartialResult
from emu.isa.storage import Byte, Storage, assemble, bytes_of
from emu.terms.bits import all_of, ballot, lane_bit, select
from emu.terms.term import FALSE, TRUE, Term, const
from ir.aco.program import Instruction, Selection, Temp
from ir.isa.matrix import is_matrix
from ir.isa.opcodes import Opcode
from ir.isa.target import Gfx
from ir.isa.types import Type
from ir.legality.abilities import Slot, slots
from ir.legality.matrix import matrix_problems

_HIGH_HALF_RESULTS = re.compile(r"mixhi|p2_hi")
_KEEPS_OTHER_HALF_ON_GFX9 = re.compile(r"v_(mac|madak|madmk)_f16")
_ZERO: Byte = (const(0, 8), 0)


class Execution:
    """One ALU instruction. It reads on creation, so that both halves of a VOPD pair read before either writes."""

    def __init__(self, instruction: Instruction, opcode: Opcode, machine: Machine, storage: Storage, site: str) -> None:
        semantics = STAND_IN if opcode.format == "READER" else SEMANTICS.get(opcode.name)
        if semantics is None:
            raise UnsupportedError(opcode.name)
        if is_matrix(opcode.name):
            for problem in matrix_problems(instruction, machine.target.gfx, machine.wave):
                raise IllegalError(problem)
            opcode = opcode.on(machine.target.gfx, machine.wave)
        self.instruction, self.opcode, self.machine, self.storage = instruction, opcode, machine, storage
        self.active = storage.active
        self._check_modifiers(semantics.whole_wave or bool(semantics.lanes))
        self.route: Route | None = dpp_route(instruction, machine, storage.active)
        self.alu: Alu = (semantics.alu or Alu)(machine, storage.freedom, instruction, opcode, semantics)
        alu, drawn = self.alu, count()
        alu.exec = storage.exec
        alu.arbitrary = lambda bits: assemble(storage.arbitrary(f"{site}.open{next(drawn)}", bits // 8, True))
        fetcher = Fetcher(alu, storage, self.route, site)
        operands = [fetcher.fetch(index) for index in range(len(opcode.operands))]
        computed = semantics.function(alu, *operands)

        self.lanes = TRUE if opcode.writes_sgpr or semantics.whole_wave else storage.active
        if isinstance(computed, PartialResult):
            self.lanes = computed.lanes
            computed = computed.value
        if self.route:
            self.lanes = self.lanes & self.route.enabled & self.route.found
        results: list[Any] = list(computed) if len(opcode.results) > 1 else [computed]
        results = [self._finished(x, opcode.results[index], operands) for index, x in enumerate(results)]

        holds = all_of([*fetcher.claims, *self._no_wrap(operands)])
        executes = TRUE if opcode.is_salu else storage.active
        self.claim = TRUE if holds is TRUE else ~(executes & storage.runs) | holds
        """What its flags promise, on the lanes that execute it."""
        self.results = [self._assuming(result) for result in results]

    def _check_modifiers(self, crosses_lanes: bool) -> None:
        instruction, opcode = self.instruction, self.opcode
        result = opcode.results[0]
        is_wide = any(type_.bits > 32 for type_ in (*opcode.results, *opcode.operands))
        packs = "pkrtz" in opcode.name
        tied = [o.temp for o, slot in zip(instruction.operands, slots(opcode.name), strict=False) if slot is Slot.TIED]
        places = {t.register.number for t in (instruction.definitions[0].temp, *tied) if t and t.register}
        problems = {
            "an accumulator outside the result's register": self.storage.allocated and len(places) > 1,
            "DPP": instruction.dpp
            and (crosses_lanes or instruction.sdwa or opcode.name.startswith(("v_s_", "v_swap"))),
            "SDWA": instruction.sdwa and (crosses_lanes or is_wide or any(t.count > 1 for t in opcode.operands)),
            "omod": instruction.omod and (opcode.is_mix or opcode.format == "VINTERP_INREG"),
            "omod or clamp": "dot2" in opcode.name
            and result.takes_sign_modifiers
            and (instruction.omod or (instruction.clamp and not self.machine.since(Gfx.GFX11))),
            "opsel_hi": instruction.opsel_hi and (result.size(64) != 2 or instruction.sdwa or opcode.writes_sgpr),
            "integer clamp before GFX8": instruction.clamp
            and not any(type_.is_float for type_ in (result, *opcode.operands))
            and not self.machine.since(Gfx.GFX8),
            "clamp or omod": packs
            and (instruction.clamp or instruction.omod)
            and self.machine.answer("pkrtz_modifiers") == "reject",
        }
        for problem, found in problems.items():
            if found:
                raise UnsupportedError(f"{problem} on {opcode.name}")

    def _finished(self, result: Value, type_: Type, operands: list[Value]) -> Value:
        if not type_.is_float:
            return result
        if isinstance(result, Term):
            terms = [x for x in operands if isinstance(x, Term)]
            return self.alu.finish(reassociated(self.alu, terms, result), terms)
        halves = ([x[half] for x in operands if isinstance(x, tuple)] for half in (0, 1))
        return tuple(map(self.alu.finish, result, halves))

    def _no_wrap(self, operands: list[Any]) -> list[Term]:
        """What `(nuw)` promises. On other opcodes than these it promises nothing that is used."""
        name = self.opcode.name
        if "nuw" not in self.alu.flags:
            return []
        if name == "v_mul_u32_u24":
            return [((operands[0] & 0xFFFFFF).resize(64) * (operands[1] & 0xFFFFFF).resize(64)).lt(1 << 16)]
        if re.fullmatch(r"[sv]_add_(co_)?[ui](16|32)(_e64)?|nir_iadd_i(8|16|32|64)", name):
            return [(operands[0] + operands[1]).ge(operands[0])]
        return []

    def _assuming(self, result: Value) -> Value:
        if self.claim is TRUE:
            return result
        assume = self.storage.freedom.assume
        return assume(result, self.claim) if isinstance(result, Term) else tuple(assume(x, self.claim) for x in result)

    def write(self) -> None:
        types = self.opcode.results
        results = self.results * 2 if types[0].kind == "exec" else self.results
        for index, definition in enumerate(self.instruction.definitions):
            self._write(definition.temp, types[min(index, len(types) - 1)], results[index], index)

    def _write(self, temp: Temp, type_: Type, result: Any, index: int) -> None:
        storage = self.storage
        if type_.is_lane_mask:
            mask = bytes_of(ballot(self._mask_bit(temp, result), self.machine.wave))
            storage.write(temp, mask)
            if type_.kind == "exec":
                storage.set_exec(mask)
            return
        if type_.kind == "scc":
            result = result.resize(32)
        data = bytes_of(*result) if isinstance(result, tuple) else bytes_of(result)
        if type_.kind == "matrix" and len(data) < temp.reg_class.size:
            # Each 16-bit element has a dword to itself, and leaves the high half as it was.
            storage.write(temp, [byte for half in result for byte in (*bytes_of(half), None, None)], self.lanes)
            return
        if len(data) > 4:
            storage.write(temp, data, self.lanes)
            return
        is_high = self.instruction.opsel_hi or bool(_HIGH_HALF_RESULTS.search(self.opcode.name))
        if self.opcode.name == "v_swap_b16" and temp.reg_class.size == 4:
            # Machine code names whole VGPRs. Its second result goes to the half that its first operand is in.
            is_high = self.instruction.operands[0].half == "hi" if index else is_high
        elif self.opcode.name == "v_swap_b16" and temp.register:
            is_high = temp.register.start % 4 == 2
        offset = temp.register.start % 4 if temp.register else 2 * (is_high and temp.reg_class.size <= 2)
        storage.write(temp, self._placed(data, is_high, temp), self.lanes, offset)

    def _mask_bit(self, temp: Temp, result: Term) -> Term:
        route, missing = self.route, FALSE
        if route is None:
            return self.active & result
        if route.found is not TRUE:
            answer = self.machine.answer("dpp_unwritten_bit")
            if answer == "kept" or (answer == "zero_for_cmpx" and self.opcode.results[0].kind != "exec"):
                old = assemble(self.storage.previous(temp, temp.reg_class.size))
                missing = lane_bit(self.storage.freedom.undefined(old, varying=False))
        return self.active & route.enabled & select(route.found, result, missing)

    def _placed(self, data: list[Byte], is_high: bool, temp: Temp) -> list[Byte | None]:
        """The destination dword, with None for the bytes that are left as they were."""
        sdwa = self.instruction.sdwa
        if sdwa and sdwa.destination != Selection():
            selection = sdwa.destination
            field = data[: selection.size]
            fill = bytes_of(assemble(self.storage.for_bits(field[-1:])).ashr(7))[0] if selection.signed else _ZERO
            below, above = (None, None) if sdwa.preserve else (_ZERO, fill)
            return [*[below] * selection.offset, *field, *[above] * (4 - selection.offset - selection.size)]
        if len(data) == 4:
            return list(data)
        if self.opcode.format == "SOURCE":
            return [*data, *[None] * (4 - len(data))]
        other = self._other_half(temp)
        return [*other, *data] if is_high else [*data, *other]

    def _other_half(self, temp: Temp) -> list[Byte | None]:
        machine, opcode = self.machine, self.opcode
        if temp.reg_class.size <= 2 and not temp.register:
            return [None, None]
        if opcode.is_salu or self.instruction.sdwa:
            answer = machine.answer("salu_f16_high" if opcode.is_salu else "sdwa_dword_high")
            if answer == "arbitrary":
                return list(self.storage.arbitrary(f"{temp.name or self.instruction.line}.high", 2, not opcode.is_salu))
            kept = answer == "kept"
        elif opcode.name.startswith("v_s_") or "_legacy_" in opcode.name or not machine.since(Gfx.GFX9):
            kept = self.instruction.opsel_hi
        else:
            is_vop3 = opcode.format not in ("VOP1", "VOP2")
            kept = is_vop3 or bool(_KEEPS_OTHER_HALF_ON_GFX9.fullmatch(opcode.name)) or machine.since(Gfx.GFX10)
        return [None, None] if kept else [_ZERO, _ZERO]
