"""Subgroup and quad operations."""

import re
from collections.abc import Callable

from ir.aco.access import REDUCTIONS
from ir.aco.memory import MemoryFields
from ir.aco.program import Operand, RegClass, Undef
from ir.isa.dpp import Dpp
from ir.isa.reductions import Reduction
from ir.isa.target import Gfx
from ir.nir.lift.arithmetic import float_flags
from ir.nir.lift.builder import (
    S1,
    TRUE,
    V1,
    ZERO,
    Builder,
    NoModelError,
    intrinsic,
    literal,
    number,
    result_of,
    size_of,
    undefined,
)
from ir.nir.lift.hints import name_of
from ir.nir.shader import Def, Instr, instructions_of

_QUAD_SWAPS = {"quad_swap_horizontal": 1, "quad_swap_vertical": 2, "quad_swap_diagonal": 3}
_DERIVATIVES = {
    "ddx_fine": ((0, 0, 2, 2), (1, 1, 3, 3)),
    "ddy_fine": ((0, 1, 0, 1), (2, 3, 2, 3)),
    "ddx_coarse": ((0,) * 4, (1,) * 4),
    "ddy_coarse": ((0,) * 4, (2,) * 4),
}
"""For each lane of a quad: the lane whose value is subtracted, and the lane that it is subtracted from."""
_NEIGHBOURS = {"ddx_fine": (1, 0, 3, 2), "ddy_fine": (2, 3, 0, 1)}
_IDEMPOTENT = ("iand", "ior", "imin", "imax", "umin", "umax")
_INVERSES = {"iadd": "isub", "ixor": "ixor"}
_SCRATCH = Operand(Undef(RegClass(True, 4, linear=True)))

Move = Callable[[Operand, str | None], Operand]
"""Takes at most a dword in a VGPR, and a name for the dword that it gives."""


def _count_below(b: Builder, mask: Operand, base: Operand, name: str | None = None) -> Operand:
    halves = b.split(mask, [4] * (b.wave // 32)) if mask.temp else [mask] * 2
    if b.wave == 32:
        return b.make("v_mbcnt_lo_u32_b32", V1, halves[0], base, name=name)
    return b.make("v_mbcnt_hi_u32_b32_e64", V1, halves[1], b.make("v_mbcnt_lo_u32_b32", V1, halves[0], base), name=name)


def _lane(b: Builder) -> Operand:
    return _count_below(b, literal(-1), ZERO)


def _ballot(b: Builder, condition: Operand, name: str | None = None) -> Operand:
    b.emit(f"s_and_b{b.wave}", [mask := b.temp(b.mask, name), b.scc()], condition, b.exec)
    return Operand(mask)


def _boolean(b: Builder, x: Instr) -> Operand:
    (value,), bits = b.scalars(x, 1), b.defs[x.sources[0].index].bits
    return value if bits == 1 else b.alu("ine", bits, value, b.constant(0, bits))


@intrinsic("mbcnt_amd")
def count_below(b: Builder, x: Instr) -> None:
    mask, base = b.scalars(x, 2)
    b.define(result_of(x), _count_below(b, mask, base, b.hints.origin(result_of(x))))


@intrinsic("is_subgroup_invocation_lt_amd")
def is_lane_below(b: Builder, x: Instr) -> None:
    """The byte at bit `base` is at most the size of the wave, so its highest bits are not looked at."""
    (counts,), base = b.scalars(x, 1), number(x, "base")
    limit = b.alu("ubfe", 32, counts, literal(base), literal(6 if b.wave == 32 and base != 8 else 7))
    b.define(result_of(x), b.alu("ult", 32, _lane(b), limit, name=name_of(result_of(x))))


@intrinsic("ballot")
def ballot(b: Builder, x: Instr) -> None:
    result = result_of(x)
    b.define(result, _ballot(b, _boolean(b, x)), *[ZERO] * max(result.size * result.components // 4 - b.wave // 32, 0))
    b.crossed_lanes()


@intrinsic("inverse_ballot")
def inverse_ballot(b: Builder, x: Instr) -> None:
    whole = b.in_sgprs(*b.sources(x, 0)[0])
    b.define(result_of(x), *b.split(whole if size_of(whole) >= b.mask.size else b.in_sgprs(whole, ZERO), [b.mask.size]))


@intrinsic("vote_{any,all} quad_vote_{any,all}")
def vote(b: Builder, x: Instr) -> None:
    value, is_all = _boolean(b, x), x.name.endswith("all")
    if b.defs[x.sources[0].index].is_divergent or not b.hints.is_copy(result_of(x)):
        value = b.alu("inot", 1, value) if is_all else value
        if x.name.startswith("quad"):
            b.emit(f"s_wqm_b{b.wave}", [quads := b.temp(b.mask), b.scc()], _ballot(b, value))
        value = Operand(quads) if x.name.startswith("quad") else b.vote(value)
        b.crossed_lanes()
        value = b.alu("inot", 1, value) if is_all else value
    b.define(result_of(x), value)


@intrinsic("elect")
def elect(b: Builder, x: Instr) -> None:
    b.define(result_of(x), b.make("p_elect", b.mask, b.exec, name=name_of(result_of(x))))
    b.crossed_lanes()


@intrinsic("{first,last}_invocation")
def outermost_lane(b: Builder, x: Instr) -> None:
    op, result = "find_lsb" if x.name.startswith("first") else "ufind_msb", result_of(x)
    b.values[result.index] = [b.alu(op, b.wave, _ballot(b, TRUE), name=name_of(result))]
    b.crossed_lanes()


def _moved(b: Builder, x: Instr, move: Move) -> None:
    """The result is the first source in another lane, whatever its size."""
    (parts,), result = b.sources(x, 0), result_of(x)
    if not b.defs[x.sources[0].index].is_divergent and not result.is_divergent and x.name != "read_first_invocation":
        b.define(result, *parts)
        return
    if result.bits == 1:
        moved = [b.alu("ine", 32, move(b.alu("bcsel", 32, part, literal(-1), ZERO), None), ZERO) for part in parts]
    else:
        size = sum(map(size_of, parts))
        dwords = b.split(b.vector(parts), [min(size - at, 4) for at in range(0, size, 4)])
        moved = [move(dword, b.hints.origin(result) if size <= 4 else None) for dword in dwords]
    b.crossed_lanes()
    b.define(result, *moved)


@intrinsic("read_first_invocation")
def read_first(b: Builder, x: Instr) -> None:
    if (result := result_of(x)).bits == 1:
        first = b.alu("find_lsb", b.wave, _ballot(b, TRUE))
        b.define(result, b.alu("bitnz", b.wave, _ballot(b, _boolean(b, x)), first, name=name_of(result)))
        b.crossed_lanes()
    else:
        _moved(b, x, lambda dword, name: b.make("v_readfirstlane_b32", S1, dword, name=name))


@intrinsic("as_uniform")
def as_uniform(b: Builder, x: Instr) -> None:
    b.define(result_of(x), *b.sources(x, 0)[0])


def _from_lane(b: Builder, index: Operand) -> Move:
    """Each lane names its own. `ds_bpermute_b32` does not reach the other half of every wave64."""
    if b.wave == 32 or not Gfx.GFX10 <= b.gfx < Gfx.GFX12:
        address = b.alu("ishl", 32, index, literal(2))
        return lambda dword, name: b.make("ds_bpermute_b32", V1, address, dword, name=name)
    opcode = "p_bpermute_permlane" if b.gfx >= Gfx.GFX11 else "p_bpermute_shared_vgpr"
    opcode = opcode if b.hints.has(opcode) else "p_bpermute_readlane"
    first, rest = [b.in_vgprs(index)], []
    if opcode != "p_bpermute_readlane":
        low, high = b.split(b.alu("uge", 32, literal(31), index), [4, 4])
        b.emit("s_not_b32", [flipped := b.temp(S1), b.scc()], high)
        first = [*[_SCRATCH] * (opcode == "p_bpermute_permlane"), b.alu("ishl", 32, index, literal(2))]
        rest = [b.in_sgprs(low, Operand(flipped))]

    def move(dword: Operand, name: str | None) -> Operand:
        b.emit(opcode, [result := b.temp(V1, name), b.temp(b.mask), b.scc()], *first, dword, *rest)
        return Operand(result)

    return move


@intrinsic("shuffle read_invocation")
def shuffle(b: Builder, x: Instr) -> None:
    _, (index,) = b.sources(x, 0, 1)
    if x.name == "shuffle" and b.defs[x.sources[1].index].is_divergent:
        _moved(b, x, _from_lane(b, index))
    else:
        _moved(b, x, lambda dword, name: b.make("v_readlane_b32_e64", S1, dword, b.in_sgprs(index), name=name))


def _in_group(b: Builder, lanes: tuple[int, ...], reads_inactive: bool = True) -> Move:
    dpp = Dpp("quad_perm" if len(lanes) == 4 else "dpp8", lanes)
    flags = {"bound_ctrl": len(lanes) == 4, "fetch_inactive": reads_inactive and b.gfx >= Gfx.GFX10}
    return lambda dword, name: b.make("v_mov_b32", V1, dword, name=name, dpp=dpp, **flags)


def _swizzle(b: Builder, pattern: int) -> Move:
    fields = MemoryFields(offset0=pattern)
    return lambda dword, name: b.make("ds_swizzle_b32", V1, dword, name=name, memory=fields)


def _by_pattern(b: Builder, opcode: str, mask: int, change: Operand) -> Move:
    """What an inactive lane gives is undefined."""

    def move(part: Operand, name: str | None) -> Operand:
        padded = b.in_vgprs(part, *(b.constant(0, 8) for _ in range(size_of(part), 4)))
        return b.make(opcode, V1, padded, literal(mask), change, name=name)

    return move


@intrinsic("quad_swap_{horizontal,vertical,diagonal} quad_broadcast")
def in_quad(b: Builder, x: Instr) -> None:
    if x.name in _QUAD_SWAPS:
        _moved(b, x, _in_group(b, tuple(lane ^ _QUAD_SWAPS[x.name] for lane in range(4))))
    elif (lane := b.known(b.sources(x, 0, 1)[1][0])) is not None:
        _moved(b, x, _in_group(b, (lane & 3,) * 4))
    else:
        raise NoModelError(f"{x.name} from a lane that is not a constant")


@intrinsic("{quad,dpp8,masked}_swizzle_amd")
def swizzle(b: Builder, x: Instr) -> None:
    """Unless it may fetch from inactive lanes, they give 0."""
    text, fetches = x.indices.get("swizzle_mask", ""), bool(number(x, "fetch_inactive", 1))
    if re.fullmatch(r"[0-3]{4}|[0-7]{8}", text):
        _moved(b, x, _in_group(b, tuple(map(int, text)), fetches))
    elif found := re.fullmatch(r"\(\(id & (\d\d?)\) \| (\d\d?)\) \^ (\d\d?)", text):
        kept, set_, flipped = (int(part) & 31 for part in found.groups())
        if fetches:
            _moved(b, x, _by_pattern(b, "p_swizzle_lanes", kept & ~set_ | 32, literal(set_ ^ flipped)))
        else:
            _moved(b, x, _swizzle(b, kept | set_ << 5 | flipped << 10))
    else:
        raise NoModelError(f"this form of {x.name}")


@intrinsic("rotate")
def rotate(b: Builder, x: Instr) -> None:
    (_, (distance,)), cluster = b.sources(x, 0, 1), min(number(x, "cluster_size") or b.wave, b.wave)
    if "bpermute" in b.hints.opcode(result_of(x)) and (cluster != 32 or b.wave == 32):
        lane = _lane(b)
        _moved(
            b,
            x,
            _from_lane(b, b.alu("bitfield_select", 32, literal(cluster - 1), b.alu("iadd", 32, lane, distance), lane)),
        )
    else:
        _moved(b, x, _by_pattern(b, "p_rotate_lanes", cluster - 1, distance))


@intrinsic("lane_permute_{,x}16_amd")
def permute_in_rows(b: Builder, x: Instr) -> None:
    """NIR defines it as this instruction."""
    opcode, (_, low, high) = f"v_permlane{'x' * ('x16' in x.name)}16_b32", b.scalars(x, 3)
    _moved(b, x, lambda dword, name: b.make(opcode, V1, dword, b.in_sgprs(low), b.in_sgprs(high), name=name))


@intrinsic("write_invocation_amd")
def write_lane(b: Builder, x: Instr) -> None:
    (rest, value, index), result = b.scalars(x, 3), result_of(x)
    is_own = b.alu("ieq", 32, _lane(b), b.alu("iand", 32, b.in_sgprs(index), literal(b.wave - 1)))
    b.define(result, b.alu("bcsel", result.bits, is_own, b.in_sgprs(value), rest, name=b.hints.origin(result)))


def _is_read_without_sign(b: Builder, result: Def) -> bool:
    readers = (x for x in instructions_of(b.shader.body) if any(source.index == result.index for source in x.sources))
    return all(x.name == "fabs" or (x.name == "fmul" and x.sources[0] == x.sources[1]) for x in readers)


@intrinsic("dd{x,y}{,_fine,_coarse}")
def derivative(b: Builder, x: Instr) -> None:
    """Where NIR leaves the choice, it is the coarse one."""
    (parts,), result = b.sources(x, 0), result_of(x)
    near, far = (_in_group(b, lanes) for lanes in _DERIVATIVES[x.name if "_" in x.name else f"{x.name}_coarse"])
    if result.bits not in (16, 32) or result.size * len(parts) > 4:
        raise NoModelError(f"this form of {x.name}")
    flags, name, padding = float_flags(x.words), name_of(result), [undefined(2)] * (result.size * len(parts) == 2)
    is_uniform = not b.defs[x.sources[0].index].is_divergent
    is_final = is_uniform
    if x.name in _NEIGHBOURS and b.hints.opcode(result) != "v_mov_b32" and _is_read_without_sign(b, result):
        near, is_final = _in_group(b, _NEIGHBOURS[x.name]), True
    others = parts if is_uniform else b.split(near(b.vector([*parts, *padding]), None), [result.size] * len(parts))
    inner = name if is_final else b.hints.operand(name)
    steps = [b.alu("fsub", result.bits, *pair, name=inner, flags=flags) for pair in zip(parts, others, strict=True)]
    b.define(result, *(steps if is_final else [far(b.vector([*steps, *padding]), name)]))
    b.crossed_lanes()


def _repeated(b: Builder, x: Instr, name: str, value: Operand) -> Operand:
    """A uniform integer is combined with itself, once for each active lane that counts."""
    result, active = result_of(x), _ballot(b, TRUE)
    if name in _IDEMPOTENT and x.name != "exclusive_scan":
        return value
    if name in _IDEMPOTENT and result.bits == 32:
        first, identity = b.in_sgprs(b.alu("find_lsb", b.wave, active)), literal(Reduction(name, 32).identity)
        return b.make("v_writelane_b32_e64", V1, identity, first, b.vector([value]), name=name_of(result))
    if name not in _INVERSES:
        raise NoModelError(f"{x.name} of a uniform value with {name}, which ACO computes in another way")
    if x.name == "reduce":
        times = b.alu("bit_count", b.wave, active)
    else:
        times = _count_below(b, active, literal(x.name == "inclusive_scan"))
    times = b.alu("iand", 32, times, literal(1)) if name == "ixor" else times
    return b.alu("imul", result.bits, value, b.alu(f"u2u{result.bits}", 32, times), name=name_of(result))


@intrinsic("reduce {in,ex}clusive_scan")
def reduce(b: Builder, x: Instr) -> None:
    (value,), result, name = b.scalars(x, 1), result_of(x), x.indices.get("reduction_op", "")
    cluster = min(number(x, "cluster_size", 0) or b.wave, b.wave)
    fields = (f"op:{name}{result.bits}", f"cluster_size:{cluster}")
    if not Reduction.parse(fields) or cluster & cluster - 1:
        raise NoModelError(f"{x.name} with the operation {name[:20]} on {result.bits} bits")
    if not (b.defs[x.sources[0].index].is_divergent or b.hints.opcode(result) in REDUCTIONS) and cluster == b.wave:
        b.values[result.index] = [_repeated(b, x, name, value)]
        b.crossed_lanes()
        return
    # To take a lane's own value back out of an inclusive scan gives the exclusive one.
    is_undone = x.name == "exclusive_scan" and name in _INVERSES and b.hints.opcode(result) != "p_exclusive_scan"
    is_scalar = x.name == "reduce" and cluster == b.wave and b.hints.is_scalar(result)
    what = RegClass(False, max(result.size, 4)) if is_scalar else RegClass(True, result.size)
    temps = [b.temp(what, None if is_undone else name_of(result)), b.temp(b.mask), b.scc()]
    b.emit(
        "p_inclusive_scan" if is_undone else f"p_{x.name}", temps, b.vector([value]), _SCRATCH, _SCRATCH, fields=fields
    )
    b.crossed_lanes()
    total = Operand(temps[0])
    b.define(result, b.alu(_INVERSES[name], result.bits, total, value, name=name_of(result)) if is_undone else total)


@intrinsic("{demote,terminate}{,_if}")
def discard(b: Builder, x: Instr) -> None:
    condition = _boolean(b, x) if x.name.endswith("_if") else TRUE
    b.emit("p_demote_to_helper" if x.name.startswith("demote") else "p_discard_if", [], _ballot(b, condition))


@intrinsic("{is,load}_helper_invocation")
def is_helper(b: Builder, x: Instr) -> None:
    b.define(result_of(x), b.make("p_is_helper", b.mask, name=name_of(result_of(x))))
