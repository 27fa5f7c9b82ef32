"""Instructions that know which lane they are in."""

from emu.isa.alu import Alu
from emu.isa.machine import UnsupportedError
from emu.isa.semantics import PartialResult, implements
from emu.terms.bits import first_lane, join, lane_bit, lane_id, low_bits, popcount, read_lane, select
from emu.terms.term import Term


def _lane(alu: Alu) -> Term:
    return lane_id(alu.machine.wave)


@implements("v_readlane_b32{,_e64}", whole_wave=True)
def readlane(alu: Alu, a: Term, lane: Term) -> Term:
    return read_lane(a, lane, alu.machine.wave)


@implements("v_readfirstlane_b32", whole_wave=True)
def readfirstlane(alu: Alu, a: Term) -> Term:
    return readlane(alu, a, first_lane(alu.exec))


@implements("v_writelane_b32{,_e64}", whole_wave=True)
def writelane(alu: Alu, a: Term, lane: Term, rest: Term) -> Term:
    return select(_lane(alu).eq(lane.resize(8) & alu.machine.wave - 1), a, rest)


@implements("v_mbcnt_lo_u32_b32")
def count_below_low(alu: Alu, mask: Term, base: Term) -> Term:
    return base + popcount(mask & low_bits(_lane(alu), 32))


@implements("v_mbcnt_hi_u32_b32{,_e64}")
def count_below_high(alu: Alu, mask: Term, base: Term) -> Term:
    return base + popcount(mask & low_bits(_lane(alu).max(32) - 32, 32))


@implements("v_permlane{,x}16_var_b32", whole_wave=True)
def permute_in_row(alu: Alu, a: Term, selector: Term) -> PartialResult:
    wave, active = alu.machine.wave, lane_bit(alu.exec)
    row = _lane(alu) & ~15 ^ (16 if "permlanex" in alu.opcode.name else 0)
    source = row | selector.resize(8) & 15
    value = read_lane(a, source, wave)
    if alu.instruction.fetch_inactive:
        return PartialResult(value, active)
    present = read_lane(active, source, wave)
    return PartialResult(select(present, value, 0), active if alu.instruction.bound_ctrl else active & present)


@implements("v_permlane{,x}16_b32", whole_wave=True)
def permute_by_nibbles(alu: Alu, a: Term, low: Term, high: Term) -> PartialResult:
    return permute_in_row(alu, a, join([low, high]) >> ((_lane(alu) & 15) << 2))


@implements("v_permlane64_b32", whole_wave=True)
def swap_halves(alu: Alu, a: Term) -> PartialResult:
    """In wave32 it writes nothing."""
    active = lane_bit(alu.exec)
    if alu.machine.wave == 32:
        return PartialResult(a, active.like(0))
    return PartialResult(read_lane(a, _lane(alu) ^ 32, 64), active)


@implements("p_permlane64_shared_vgpr", whole_wave=True)
def swap_halves_through_shared_vgprs(alu: Alu, a: Term) -> PartialResult:
    """It becomes moves that obey exec, so a lane whose counterpart is inactive gets no value."""
    if alu.machine.wave == 32:
        raise UnsupportedError(f"{alu.opcode.name} in wave32")
    swapped = swap_halves(alu, a)
    return PartialResult(swapped.value, swapped.lanes & swap_halves(alu, swapped.lanes).value)


@implements("p_shared_vgpr", whole_wave=True)
def share_between_halves(alu: Alu, now: Term, earlier: Term) -> tuple[Term, Term]:
    """wavecheck's own. It follows each write of a shared VGPR, and gives both halves of the wave what either wrote."""
    wave, lane = alu.machine.wave, _lane(alu)
    shared = select(
        read_lane(now.ne(earlier), lane | 32, wave), *(read_lane(now, x, wave) for x in (lane | 32, lane & 31))
    )
    return shared, shared


@implements("p_bpermute_wave64", whole_wave=True)
def permute_across_halves(alu: Alu, address: Term, data: Term, is_same_half: Term) -> PartialResult:
    """wavecheck's own, for `p_bpermute_permlane` and `p_bpermute_shared_vgpr`. An inactive lane has no value."""
    wave, active = alu.machine.wave, lane_bit(alu.exec)
    source = (address >> 2).resize(8) & 31 | select(is_same_half, _lane(alu), ~_lane(alu)) & 32
    nothing = alu.freedom.undefined(data.like(0), varying=True)
    return PartialResult(select(read_lane(active, source, wave), read_lane(data, source, wave), nothing), active)


@implements("p_{swizzle,rotate}_lanes", whole_wave=True)
def read_by_pattern(alu: Alu, data: Term, mask: Term, change: Term) -> PartialResult:
    """wavecheck's own, for NIR. The bits of a lane's number that are in the mask are kept and the others cleared, and
    then some are flipped; or those bits are added to. An inactive lane has no value.
    """
    wave, active, lane, mask, change = (
        alu.machine.wave,
        lane_bit(alu.exec),
        _lane(alu),
        mask.resize(8),
        change.resize(8),
    )
    source = lane & mask ^ change if "swizzle" in alu.opcode.name else lane & ~mask | lane + change & mask
    value = read_lane(data, source, wave)
    nothing = alu.freedom.undefined(data.like(0), value, varying=True)
    return PartialResult(select(read_lane(active, source, wave), value, nothing), active)
