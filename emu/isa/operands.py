"""Operand fetch, for every ALU opcode: lane, selection, abs and neg, input flush."""

from collections.abc import Callable

from emu.isa.alu import Alu
from emu.isa.machine import Machine, UnsupportedError
from emu.isa.routing import Route
from emu.isa.storage import Bytes, Storage, assemble, bytes_of, map_terms
from emu.terms import floats
from emu.terms.bits import lane_bit, lane_id, read_lane, select, table
from emu.terms.term import Term, const
from ir.aco.program import Operand, Selection, Undef
from ir.isa.constants import Constant
from ir.isa.matrix import matrix_layout
from ir.isa.opcodes import Opcode
from ir.isa.target import Gfx
from ir.isa.types import Type, parse_type
from ir.legality.abilities import HALF_READS

_F16, _F32 = parse_type("f16"), parse_type("f32")
_CLAIMED_WIDTHS = {"is16bit": 16, "is24bit": 24}

Value = Term | tuple[Term, ...]


class Fetcher:
    """Reads the operands of one instruction."""

    def __init__(self, alu: Alu, storage: Storage, route: Route | None, site: str) -> None:
        self.alu = alu
        self.storage = storage
        self.route = route
        self.site = site
        self.claims: list[Term] = []
        """What `(is16bit)` and `(is24bit)` say of the operands."""

    def fetch(self, index: int) -> Value:
        alu = self.alu
        operand = alu.instruction.operands[index]
        type_ = operand_type(alu.opcode, index, operand)
        self._check_modifiers(operand, type_, index)
        stored = self._stored(operand, type_, index)
        move = self._lane_move(index)
        if not (alu.semantics.whole_wave or (move and self._reads_inactive(index))):
            stored = self.storage.on_active_lanes(stored)
        elif operand.is_vgpr:
            stored = self.storage.on_all_lanes(stored)

        def take(start: int, size: int, as_float: bool = False) -> Term:
            data = stored[start : start + size]
            # A float read of a whole float result cannot tell one NaN from another.
            is_whole = as_float and not alu.semantics.sees_nan_bits and list(data) == bytes_of(data[0][0])

            def get(term: Term) -> Term:
                value = move(term) if move else term
                return value if is_whole else alu.freedom.read_bits(term, value)

            return assemble(map_terms(data, get))

        for flag, width in _CLAIMED_WIDTHS.items():
            if flag in operand.flags and operand.temp and operand.temp.reg_class.size > width // 8:
                self.claims.append(take(0, 4).lt(1 << width))
        return self._interpret(operand, type_, index, take)

    def _interpret(self, operand: Operand, type_: Type, index: int, take: Callable[..., Term]) -> Value:
        size = type_.size(self.alu.machine.wave)
        if type_.kind == "scc":
            return take(0, 4).ne(0)
        if type_.is_lane_mask:
            return lane_bit(take(0, size))
        if size > 8 or type_.kind == "matrix":
            return tuple(take(start, 4) for start in range(0, size, 4))
        if type_.count == 2:
            halves = [take(2 * "xy".index(letter), 2, type_.is_float) for letter in operand.swizzle]
            negated = [operand.neg or operand.neg_half == half for half in ("lo", "hi")]
            return tuple(self._modified(x, type_, operand.abs, neg) for x, neg in zip(halves, negated, strict=True))
        selection = self._selection(operand, index)
        if selection.size >= size or selection == Selection():
            value = take(selection.offset, size, type_.is_float)
        else:
            extends = selection.signed and not (
                type_.is_float and self.alu.machine.answer("sdwa_float_sext") == "ignored"
            )
            value = take(selection.offset, selection.size).resize(8 * size, extends)
        value = self._modified(value, type_, operand.abs, operand.neg)
        if value.width == 16 and self.alu.opcode.is_mix:
            return floats.nan_from(floats.widen(value, 32), floats.moved_nan(value, 32))
        return value

    def _selection(self, operand: Operand, index: int) -> Selection:
        sdwa = self.alu.instruction.sdwa
        if sdwa and index < 2:
            return sdwa.sources[index]
        is_high = operand.half == "hi" or self.alu.opcode.name == "s_cvt_hi_f32_f16"
        return Selection(2, 2) if is_high else Selection()

    def _modified(self, value: Term, type_: Type, absolute: bool, negated: bool) -> Term:
        if type_.takes_sign_modifiers:
            value = floats.fabs(value) if absolute else value
            value = floats.fneg(value) if negated else value
        return self.alu.read(value) if type_.is_float else value

    def _check_modifiers(self, operand: Operand, type_: Type, index: int) -> None:
        opcode = self.alu.opcode
        if type_.kind == "matrix":
            # `ir.legality.matrix` has checked the other modifiers.
            if operand.swizzle != "xy":
                raise UnsupportedError(f"opsel in operand {index} of {opcode.name}")
            return
        negates = operand.neg or operand.neg_half
        is_accumulator = opcode.name.startswith("v_dot") and index == 2
        is_half = type_.count == 1 and (type_.bits == 16 or HALF_READS.get(opcode.name) == index)
        problems = {
            "abs or neg on an integer": (operand.abs or (negates and type_.kind != "iu"))
            and not type_.takes_sign_modifiers,
            "neg on an accumulator": negates and is_accumulator and opcode.format == "VOP3P",
            "neg on one half": operand.neg_half and type_.count == 1 and type_.kind != "iu",
            "a swizzle": operand.swizzle != "xy" and type_.count == 1 and not is_accumulator,
            "abs on a packed value": operand.abs and type_.count == 2,
            "a VGPR": operand.is_vgpr and (opcode.is_salu or opcode.name.startswith("v_s_")),
            "lo() or hi()": operand.half and (not is_half or self.alu.instruction.sdwa),
        }
        for problem, found in problems.items():
            if found:
                raise UnsupportedError(f"{problem} in operand {index} of {opcode.name}")

    def _stored(self, operand: Operand, type_: Type, index: int) -> Bytes:
        source = operand.source
        if isinstance(source, Undef):
            size = max(type_.size(self.alu.machine.wave), 4)
            return self.storage.arbitrary(f"{self.site}.{index}", size, source.reg_class.is_vgpr)
        if not isinstance(source, Constant):
            # As a source of 64 bits, scc is extended with zeros.
            is_narrow = self.alu.opcode.is_salu and (source.reg_class.size, type_.bits) == (4, 64)
            return [*self.storage.read_dwords(source), *bytes_of(const(0, 32)) * is_narrow]
        return constant_bytes(source, type_, self.alu.opcode.name, self.alu.machine)

    def _reads_inactive(self, index: int) -> bool:
        return self.route.reads_inactive if self.route and self.route.operand == index else True

    def _lane_move(self, index: int) -> Callable[[Term], Term] | None:
        wave, fixed = self.alu.machine.wave, self.alu.semantics.lanes
        if (route := self.route) and route.operand == index:
            return lambda term: select(route.reads_zero, 0, read_lane(term, route.source, wave))
        if index < len(fixed) and (lane_of := fixed[index]):
            source = table(map(lane_of, range(wave)), lane_id(wave), 8)
            return lambda term: read_lane(term, source, wave)
        return None


def operand_type(opcode: Opcode, index: int, operand: Operand) -> Type:
    return _F16 if opcode.is_mix and operand.half else opcode.operands[index]


def constant_bytes(constant: Constant, type_: Type, name: str, machine: Machine) -> Bytes:
    """The dwords that an operand of that type finds in a constant."""
    size = max(type_.size(machine.wave), 4)
    if type_.kind == "matrix":
        layout = matrix_layout(name, machine.target.gfx, machine.wave)
        return bytes_of(const(layout.constant_dword(constant), 32)) * (size // 4)
    if size > 8:
        raise UnsupportedError(f"a constant as the {type_} operand of {name}")
    return bytes_of(const(_constant_bits(constant, type_, name, machine), 8 * size))


def _constant_bits(constant: Constant, type_: Type, name: str, machine: Machine) -> int:
    bits = constant.bits(type_, machine.wave)
    if constant.kind == "literal":
        return bits
    if name == "v_pk_fmac_f16" and machine.since(Gfx.GFX11):
        return bits % (1 << 16) * 0x10001
    if constant.kind == "float" and name == "v_cvt_f32_f16" and not machine.since(Gfx.GFX8):
        return constant.bits(_F32) if machine.answer("cvt_f16_inline") == "f32" else bits
    if constant.kind == "float" and "dot2" in name and type_.count == 2 and type_.takes_sign_modifiers:
        half = constant.bits(_F32) >> 16 if type_.kind == "bf" else bits
        return {"both_halves": half * 0x10001, "f32": constant.bits(_F32)}.get(machine.answer("dot_inline"), half)
    return bits
