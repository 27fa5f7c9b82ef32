"""A shader's inputs and outputs: arguments, interpolation, exports and messages."""

from dataclasses import replace

from ir.aco.memory import MemoryFields
from ir.aco.program import SPECIAL_REGISTERS, Operand, RegClass, Register, Temp, Undef
from ir.isa.dpp import Dpp
from ir.isa.target import Gfx
from ir.nir.lift.builder import S1, V1, Builder, NoModelError, intrinsic, literal, number, result_of, undefined
from ir.nir.lift.hints import name_of
from ir.nir.shader import Instr, instructions_of

_FIRST_TTMP = 108
_MOST_WORKGROUPS = 0xFFFF
"""RADV's limit in y and z."""
NO_LIMIT = (1 << 32) - 1
_TARGETS = {8: "mrtz", 9: "null", 20: "prim"} | {n: f"mrt{n}" for n in range(8)}
_TARGETS |= {12 + n: f"pos{n}" for n in range(4)} | {32 + n: f"param{n}" for n in range(32)}
_COMPRESSED, _DONE = 1, 2
_MESSAGES = {9: "sendmsg(gs_alloc_req)"}
_SCRATCH = Operand(Undef(RegClass(True, 4, linear=True)))
_INPUTS = "which registers hold the inputs that the driver may leave out"


def _fragment_input(b: Builder, x: Instr) -> list[Temp]:
    """A fragment shader gets only some of its vector arguments, in their order."""
    inputs = [temp for temp in b.hints.arguments if temp.reg_class.is_vgpr]
    loads = {number(y, "base"): result_of(y) for y in instructions_of(b.shader.body) if y.name == x.name}
    if len(loads) < len(inputs):
        copied = [b.hints.copied_arguments(loads[base]) for base in sorted(loads)]
        inputs = [temp for temp in inputs if [temp] in copied]
        b.assumed[_INPUTS] = None
    return [inputs[sorted(loads).index(number(x, "base"))]] if len(loads) == len(inputs) else []


def _note_limit(b: Builder, x: Instr, temp: Temp) -> None:
    """A bound of 0 stands for none. Should two reads differ, the wider holds."""
    if (result_of(x).bits, result_of(x).components) == (32, 1):
        b.limits[temp] = max(b.limits.get(temp, 0), number(x, "arg_upper_bound_u32_amd", 0) % (1 << 32) or NO_LIMIT)


@intrinsic("load_{scalar_arg,scalar_arg_wg_div,vector_arg}_amd")
def argument(b: Builder, x: Instr) -> None:
    result, base, is_vector = result_of(x), number(x, "base"), "vector" in x.name
    if is_vector and b.stage and b.stage.is_fragment:
        temps = _fragment_input(b, x)
    else:
        temps = b.hints.arguments[max(base, 0) :][:1]
    if [temp.reg_class for temp in temps] != [RegClass(is_vector, result.size * result.components)]:
        raise NoModelError(f"argument {base}, which could not be found among the inputs")
    _note_limit(b, x, temps[0])
    b.define(result, *map(Operand, temps))


def _trap_register(index: int) -> Temp:
    return Temp(None, S1, Register(False, 4 * (_FIRST_TTMP + index), 4))


@intrinsic("load_ttmp_register{,_wg_div}_amd")
def trap_register(b: Builder, x: Instr) -> None:
    _note_limit(b, x, register := _trap_register(number(x, "base") & 15))
    b.define(result_of(x), b.make("p_parallelcopy", S1, Operand(register)))


@intrinsic("load_workgroup_id")
def workgroup(b: Builder, x: Instr) -> None:
    """The hardware gives those of the three that the shader reads."""
    result, read = result_of(x), sorted(b.read[result_of(x).index])
    first, both = (b.hints.input_in(_trap_register(index)) for index in (9, 7))
    if first and both:
        # From GFX12 on, y shares a register with z.
        b.limits |= {} if 2 in read else {both: _MOST_WORKGROUPS}
        halves = [b.alu("extract_u16", 32, Operand(both), literal(at)) for at in (0, 1)]
        b.values[result.index] = [Operand(first), *(halves if 2 in read else (Operand(both), undefined()))]
        return
    copied = b.hints.copied_arguments(result)
    given = [temp for temp in copied if temp]
    if len(copied) != 3 or not all(copied[at] for at in read) or given != [t for t in b.hints.arguments if t in given]:
        raise NoModelError(f"{x.name}, which could not be found among the inputs")
    b.assumed[_INPUTS] = None
    b.limits |= {temp: _MOST_WORKGROUPS for temp in copied[1:] if temp}
    b.values[result.index] = [Operand(temp) if temp else undefined() for temp in copied]


@intrinsic("load_num_workgroups")
def workgroups(b: Builder, x: Instr) -> None:
    """Three dwords, in arguments or where one points."""
    result = result_of(x)
    (copied, *more), pointer = b.hints.copied_arguments(result) or [None], b.hints.pointer_to(result)
    b.assumed[_INPUTS] = None
    if copied and not more:
        b.define(result, Operand(copied))
    elif pointer:
        b.define(result, b.make("s_load_dwordx3", RegClass(False, 12), Operand(pointer), literal(0)))
    else:
        raise NoModelError(f"{x.name}, which could not be found among the inputs")


@intrinsic("load_subgroup_id")
def wave_in_workgroup(b: Builder, x: Instr) -> None:
    """It is left to ACO only for the compute shaders of GFX12."""
    if not (register := b.hints.input_in(_trap_register(8))):
        raise NoModelError(f"NIR's {x.name}")
    b.values[result_of(x).index] = [
        b.alu("ubfe", 32, Operand(register), literal(25), literal(5), name=name_of(result_of(x)))
    ]


def _in_m0(b: Builder, value: Operand) -> Operand:
    return Operand(Temp(b.in_sgprs(value).name, S1, SPECIAL_REGISTERS["m0"]))


def _primitive(b: Builder) -> Operand:
    """The last scalar argument but for the offset of scratch says where the primitive's parameters are."""
    scalars = [temp for temp in b.hints.arguments if not temp.reg_class.is_vgpr]
    if not (b.stage and b.stage.is_fragment and len(scalars) > (b.gfx < Gfx.GFX11)):
        raise NoModelError("an input that is not a fragment shader's")
    return _in_m0(b, Operand(scalars[-1 - (b.gfx < Gfx.GFX11)]))


def _attribute(x: Instr, at: int) -> tuple[int, int]:
    return divmod(4 * number(x, "base") + number(x, "component") + at, 4)


def _field(attribute: tuple[int, int]) -> str:
    return f"attr{attribute[0]}.{'xyzw'[attribute[1]]}"


def _enables_own_quads(b: Builder, x: Instr) -> bool:
    """`lds_param_load` spreads a parameter over a quad, so it will do only where all four lanes run."""
    return b.gfx >= Gfx.GFX11 and (x.line in b.in_broken_quads or b.hints.opcode(result_of(x)) == "p_interp_gfx11")


def _interpolated(b: Builder, x: Instr, at: int, name: str | None) -> Operand:
    """P0 + i * P10 + j * P20, in the two steps that the hardware has for it."""
    result, attribute, m0, is_high = result_of(x), _attribute(x, at), _primitive(b), "high_16bits" in x.words
    what, (i, j) = RegClass(True, result.size), map(b.in_vgprs, b.sources(x, 2)[0])
    if _enables_own_quads(b, x):
        return b.make("p_interp_gfx11", what, _SCRATCH, *map(literal, (*attribute, is_high)), i, j, m0, name=name)
    if b.gfx >= Gfx.GFX11:
        loaded = b.make("lds_param_load", V1, m0, memory=MemoryFields(attribute=attribute))
        stem, p = "f16_f32" if result.bits == 16 else "f32", Operand(loaded.source, half="hi" if is_high else None)
        value = b.make(
            f"v_interp_p2_{stem}_inreg", what, p, j, b.make(f"v_interp_p10_{stem}_inreg", V1, p, i, p), name=name
        )
        b.crossed_lanes()
        return value
    fields = (_field(attribute), *["high"] * is_high)
    first, second = (
        ("p1_f32", "p2_f32") if result.bits == 32 else ("p1ll_f16", f"p2{'_legacy' * (b.gfx < Gfx.GFX9)}_f16")
    )
    partial = b.make(f"v_interp_{first}", V1, i, m0, fields=fields)
    return b.make(f"v_interp_{second}", what, j, m0, partial, name=name, fields=fields)


@intrinsic("load_interpolated_input")
def interpolated(b: Builder, x: Instr) -> None:
    result = result_of(x)
    if result.bits not in (16, 32) or b.known(b.sources(x, 2, 1)[1][0]) != 0:
        raise NoModelError(f"this form of {x.name}")
    name = name_of(result) if result.components == 1 else None
    b.define(result, *(_interpolated(b, x, at, name) for at in range(result.components)))


def _of_vertex(b: Builder, x: Instr, at: int, vertex: int) -> Operand:
    attribute, m0 = _attribute(x, at), _primitive(b)
    if _enables_own_quads(b, x):
        return b.make("p_interp_gfx11", V1, _SCRATCH, *map(literal, (*attribute, 0x55 * vertex)), m0)
    if b.gfx < Gfx.GFX11:
        return b.make("v_interp_mov_f32", V1, literal((vertex + 2) % 3), m0, fields=(_field(attribute),))
    loaded = b.make("lds_param_load", V1, m0, memory=MemoryFields(attribute=attribute))
    value = b.make("v_mov_b32", V1, loaded, dpp=Dpp("quad_perm", (vertex,) * 4), bound_ctrl=True, fetch_inactive=True)
    b.crossed_lanes()
    return value


@intrinsic("load_input load_per_primitive_input load_input_vertex")
def flat(b: Builder, x: Instr) -> None:
    result, constants = result_of(x), [b.known(value) for value in b.scalars(x, 1 + x.name.endswith("vertex"))]
    vertex = constants[0] if len(constants) > 1 else 0
    if constants[-1] != 0 or vertex is None or vertex > 2 or result.bits < 16:
        raise NoModelError(f"this form of {x.name}")
    dwords = [_of_vertex(b, x, at, vertex) for at in range(result.components * (1 + (result.bits == 64)))]
    b.define(
        result, *(b.split(dword, [2, 2])["high_16bits" in x.words] if result.bits == 16 else dword for dword in dwords)
    )


def _channels(x: Instr) -> int:
    if "wrmask" in x.indices:
        return sum(1 << at for at, letter in enumerate("xyzw") if letter in x.indices["wrmask"])
    return number(x, "enabled_channels")


def _exported(b: Builder, parts: list[Operand], used: int) -> list[Operand]:
    if used >> len(parts):
        raise NoModelError("an export of more channels than it has")
    return [b.in_vgprs(parts[at]) if used >> at & 1 else undefined() for at in range(4)]


@intrinsic("export{,_row}_amd")
def export(b: Builder, x: Instr) -> None:
    """ACO marks the last export of positions or colours only as it assembles."""
    (parts,), flags, enabled = b.sources(x, 0), number(x, "flags"), _channels(x)
    target = _TARGETS.get(code := number(x, "target" if "target" in x.indices else "base"))
    if not target or b.defs[x.sources[0].index].bits != 32:
        raise NoModelError(f"an export to target {code}")
    is_compressed = bool(flags & _COMPRESSED)
    used = bool(enabled & 3) | bool(enabled & 12) << 1 if is_compressed else enabled
    fields = MemoryFields(en=None if enabled == 15 else enabled, compr=is_compressed, target=target)
    if target == "prim":
        fields = replace(fields, done=bool(flags & _DONE), target=target if b.dialect.names_primitive_exports else None)
    row = [_in_m0(b, b.sources(x, 0, 1)[1][0])] if "row" in x.name else []
    b.emit("exp", [], *_exported(b, parts, used), *row, memory=fields)


@intrinsic("export_dual_src_blend_amd")
def export_two_colours(b: Builder, x: Instr) -> None:
    channels = [part for parts in b.sources(x, 0, 0) for part in _exported(b, parts, _channels(x))]
    count = _channels(x).bit_count()
    classes = RegClass(True, 4 * count), RegClass(True, 4 * count), b.mask, b.mask, b.mask
    b.emit("p_dual_src_export_gfx11", [*map(b.temp, classes), b.scc()], *channels)


@intrinsic("sendmsg_amd")
def message(b: Builder, x: Instr) -> None:
    if not (field := _MESSAGES.get(number(x, "base"))):
        raise NoModelError(f"the message {number(x, 'base')}")
    b.emit("s_sendmsg", [], _in_m0(b, b.scalars(x, 1)[0]), fields=(field,))
