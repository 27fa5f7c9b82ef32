"""Textures and images. Each operation has one opcode, whose address is NIR's sources in the hardware's order."""

from collections.abc import Sequence
from dataclasses import replace

from ir.aco.memory import MemoryFields, StorageClass
from ir.aco.program import Operand, RegClass, Undef
from ir.isa.target import Gfx
from ir.nir.lift.builder import ZERO, Builder, NoModelError, intrinsic, literal, number, result_of, size_of, undefined
from ir.nir.lift.memory import atomic_name, atomic_verb, emit_atomic
from ir.nir.lift.qualifiers import Verb, fields_of
from ir.nir.shader import Def, Instr

_DIMENSIONS = {"1D": "1d", "2D": "2d", "Rect": "2d", "External": "2d", "3D": "3d", "Cube": "cube"}
_DIMENSIONS |= {"2D-MSAA": "2dmsaa", "Subpass": "2darray", "Subpass-MSAA": "2darraymsaa"}
_LAYERED = {"1d": "1darray", "2d": "2darray", "2dmsaa": "2darraymsaa"}
_COORDINATES = {"1d": 1, "2d": 2, "3d": 3, "cube": 3, "1darray": 2, "2darray": 3, "2dmsaa": 2, "2darraymsaa": 3}
_FETCHES = ("txf", "txf_ms", "fragment_fetch_amd", "fragment_mask_fetch_amd")
_SAMPLES = {"tex": "sample", "txb": "sample", "txl": "sample", "txd": "sample", "tg4": "gather4", "lod": "get_lod"}
_ROLES = {"texture_handle", "sampler_handle", "coord", "bias", "lod", "min_lod", "comparator", "offset", "ms_index"}
_ROLES |= {"ddx", "ddy", "backend1", "backend2"}
_NO_FMASK = 0x76543210
"""Each sample has the fragment of its own number."""


def _dimension(word: str, is_array: bool) -> str:
    if word not in _DIMENSIONS:
        raise NoModelError(f"an image of the dimension {word[:20]}")
    return _LAYERED.get(_DIMENSIONS[word], _DIMENSIONS[word]) if is_array else _DIMENSIONS[word]


def _shaped(fields: MemoryFields, dimension: str, channels: Sequence[int], size: int) -> MemoryFields:
    """ACO prints no `dmask` that has one channel for each dword of a result of `size` bytes, or all four if none."""
    mask = sum(1 << channel for channel in channels)
    is_layered = "array" in dimension or dimension == "cube"
    return replace(fields, dim=dimension, da=is_layered, dmask=None if mask == (1 << -(-size // 4)) - 1 else mask)


def _dwords(b: Builder, parts: Sequence[Operand]) -> list[Operand]:
    """Halves go two to a dword."""
    if not parts:
        return []
    size = sum(map(size_of, parts))
    return b.split(b.vector([*parts, *[undefined(2)] * bool(size % 4)]), [4] * -(-size // 4))


def _read(
    b: Builder, result: Def, channels: Sequence[int], opcode: str, *operands: Operand, memory: MemoryFields
) -> Operand:
    if result.bits not in (16, 32) or result.components > 4:
        raise NoModelError("a sparse or 64-bit texel")
    name = b.hints.origin(result)
    return b.make(opcode, RegClass(True, result.size * len(channels)), *operands, name=name, memory=memory)


def _spread(b: Builder, result: Def, channels: Sequence[int], texel: Operand) -> None:
    parts = dict(zip(channels, b.split(texel, [result.size] * len(channels)), strict=True))
    b.define(result, *(parts.get(channel, undefined(result.size)) for channel in range(result.components)))


def _offsets(b: Builder, parts: Sequence[Operand]) -> Operand:
    """Six bits of each, a byte apart."""
    packed = literal(sum(((b.known(part) or 0) & 63) << 8 * at for at, part in enumerate(parts)))
    for at, part in enumerate(parts):
        if b.known(part) is None:
            packed = b.alu("ior", 32, packed, b.alu("ishl", 32, b.alu("iand", 32, part, literal(63)), literal(8 * at)))
    return packed


def _texture_dimension(b: Builder, x: Instr) -> tuple[str, bool]:
    """With whether its coordinates count texels. NIR does not print that it has layers, but has one more coordinate."""
    word = next((word for word in x.words if word in _DIMENSIONS or word == "Buf"), None)
    if word and x.name != "lod":
        count = sum(b.defs[source.index].components for source in x.sources if source.role in ("coord", "backend1"))
        plain = _dimension(word, False).replace("1d", "2d" if b.gfx == Gfx.GFX9 else "1d")
        return _LAYERED.get(plain, plain) if count > _COORDINATES[plain] else plain, word == "Rect"
    if not (found := b.hints.image_access(result_of(x))):
        raise NoModelError(f"{x.name} of a texture whose dimension the log does not show")
    b.assumed["the dimension of a texture and the unit of its coordinates, where NIR does not print them"] = None
    return found.memory.dim or "buffer", found.memory.unrm


def _fetch_from_buffer(b: Builder, x: Instr, given: dict[str, list[Operand]]) -> None:
    result = result_of(x)
    if x.name != "txf" or "coord" not in given:
        raise NoModelError(f"{x.name} of a buffer")
    channels = range(max(b.read[result.index], default=0) + 1)
    opcode = f"buffer_load_format_{'d16_' * (result.bits == 16)}{'xyzw'[: len(channels)]}"
    operands = b.in_sgprs(*given["texture_handle"]), b.in_vgprs(given["coord"][0]), ZERO
    _spread(b, result, channels, _read(b, result, channels, opcode, *operands, memory=MemoryFields(idxen=True)))


def _sample_opcode(b: Builder, x: Instr, given: dict[str, list[Operand]], is_level_zero: bool) -> str:
    suffixes = {
        "_c": "comparator" in given,
        "_d": "ddx" in given,
        "_b": "bias" in given,
        "_l": "lod" in given,
        "_lz": is_level_zero or (x.name == "tg4" and not ("lod" in given or "bias" in given)),
        "_cl": "min_lod" in given,
        "_o": "offset" in given or "backend2" in given,
        "_g16": "ddx" in given and size_of(given["ddx"][0]) == 2 and b.gfx >= Gfx.GFX10,
    }
    return f"image_{_SAMPLES[x.name]}" + "".join(suffix for suffix, holds in suffixes.items() if holds)


def translate_texture(b: Builder, x: Instr) -> None:
    result, given = result_of(x), {source.role: b.parts(source) for source in x.sources}
    is_fetch = x.name in _FETCHES
    if not (is_fetch or x.name in _SAMPLES) or not _ROLES >= given.keys() >= {"texture_handle"} or "sparse" in x.words:
        raise NoModelError(f"this form of {x.name}")
    if x.name == "tg4" and b.gfx <= Gfx.GFX8 and "int" in x.indices["dest_type"]:
        raise NoModelError("tg4 of integers before GFX9")
    if is_level_zero := "lod" in given and b.known(given["lod"][0]) == 0:
        del given["lod"]
    (dimension, counts_texels), channels = _texture_dimension(b, x), sorted(b.read[result.index]) or [0]
    if dimension == "buffer":
        _fetch_from_buffer(b, x, given)
        return
    if x.name == "fragment_mask_fetch_amd":
        dimension = dimension.removesuffix("msaa")
    picked = channels
    if x.name == "tg4":
        channels, picked = [0, 1, 2, 3], [0 if "comparator" in given else number(x, "gather_component") & 3]
    has_halves = any(size_of(part) == 2 for part in given.get("coord", ()))
    fields = MemoryFields(unrm=is_fetch or counts_texels, a16=has_halves, d16=result.bits == 16)
    fields = _shaped(
        replace(fields, disable_wqm="skip_helpers" in x.words), dimension, picked, result.size * len(channels)
    )
    offsets = [_offsets(b, given[role]) for role in ("offset", "backend2") if role in given]
    groups = [offsets, *(given.get(role, []) for role in ("bias", "comparator", "ddx", "ddy"))]
    groups.append([part for role in ("coord", "ms_index", "lod", "min_lod") for part in given.get(role, ())])
    address = [*given.get("backend1", ()), *(dword for group in groups for dword in _dwords(b, group))]
    opcode = f"image_load{'_mip' * ('lod' in given)}" if is_fetch else _sample_opcode(b, x, given, is_level_zero)
    sampler = (
        b.in_sgprs(*given["sampler_handle"]) if "sampler_handle" in given and not is_fetch else undefined(16, False)
    )
    texture = b.in_sgprs(*given["texture_handle"])
    texel = _read(b, result, channels, opcode, texture, sampler, undefined(), *address, memory=fields)
    if x.name in ("tex", "txb", "lod") and "backend1" not in given:
        b.crossed_lanes()
    if x.name == "fragment_mask_fetch_amd" and len(given["texture_handle"]) > 1:
        # An image without a mask has a null descriptor for it.
        texel = b.alu("bcsel", 32, b.alu("ine", 32, given["texture_handle"][1], ZERO), texel, literal(_NO_FMASK))
    _spread(b, result, channels, texel)


@intrinsic("strict_wqm_coord_amd")
def coordinates_for_whole_quads(b: Builder, x: Instr) -> None:
    """A copy that later branches leave alone, with `base` bytes of room below it for the rest of an address."""
    (parts,), room = b.sources(x, 0), number(x, "base")
    if room not in (0, 4, 8, 12):
        raise NoModelError(f"this form of {x.name}")
    what = RegClass(True, room + sum(map(size_of, parts)), linear=True)
    b.values[result_of(x).index] = [b.make("p_start_linear_vgpr", what, *[undefined(room)] * bool(room), *parts)]
    b.crossed_lanes()


def _image(b: Builder, x: Instr, verb: Verb, level: Operand | None) -> tuple[str, MemoryFields, list[Operand]]:
    """The dimension, the fields and the address of an access to a storage image."""
    descriptor, coordinates, (sample,) = b.sources(x, 0, 0, 1)
    named = _dimension(x.indices.get("image_dim", ""), x.indices.get("image_array") == "true")
    parts, dimension = coordinates[: _COORDINATES[named]], named
    # A descriptor has the type of the image, which a view need not have.
    if named == "cube" or (named == "3d" and b.gfx <= Gfx.GFX8):
        dimension = "2darray"
    elif b.gfx == Gfx.GFX9 and named.startswith("1d"):
        dimension, parts = named.replace("1d", "2d"), [parts[0], b.constant(0, 8 * size_of(parts[0])), *parts[1:]]
    elif b.gfx == Gfx.GFX9 and named == "2d":
        dimension = "3d"
        b.assumed["whether a 2D view may show a layer of a 3D image"] = None
        if b.hints.has_views_of_layers:
            if level or len(descriptor) < 6:
                raise NoModelError("a level of a 2D view of a 3D image")
            layer = b.alu("ubfe", 32, descriptor[5], ZERO, literal(13))
            parts = [*parts, *b.split(layer, [size_of(parts[0])])]
    parts = [*parts, *[sample] * named.endswith("msaa"), *filter(None, [level])]
    fields = replace(fields_of(b, x, verb, StorageClass.IMAGE), unrm=True, a16=size_of(parts[0]) == 2)
    return dimension, fields, _dwords(b, parts)


def _level(b: Builder, value: Operand) -> Operand | None:
    return None if b.known(value) == 0 else value


@intrinsic("bindless_image_load")
def load_image(b: Builder, x: Instr) -> None:
    (descriptor, _, _, (lod,)), result = b.sources(x, 0, 0, 1, 1), result_of(x)
    dimension, fields, address = _image(b, x, "load", level := _level(b, lod))
    channels = sorted(b.read[result.index]) or [0]
    fields = _shaped(replace(fields, d16=result.bits == 16), dimension, channels, result.size * len(channels))
    operands = b.in_sgprs(*descriptor), undefined(16, False), undefined(), *address
    _spread(
        b, result, channels, _read(b, result, channels, f"image_load{'_mip' * bool(level)}", *operands, memory=fields)
    )


def _stored_channels(b: Builder, data: Sequence[Operand]) -> list[int]:
    """A channel that is left out is stored as zero, and from GFX12 on as the first that is not."""
    channels = [at for at, part in enumerate(data) if not isinstance(part.source, Undef)]
    if b.gfx >= Gfx.GFX12:
        return [at for at in channels if at == channels[0] or data[at] != data[channels[0]]] or [0]
    return [at for at in channels if b.known(data[at]) != 0] or [0]


@intrinsic("bindless_image_store")
def store_image(b: Builder, x: Instr) -> None:
    descriptor, coordinates, _, data, (lod,) = b.sources(x, 0, 0, 1, 0, 1)
    if size_of(data[0]) not in (2, 4) or len(data) > 4:
        raise NoModelError(f"{x.name} of a 64-bit texel")
    channels, is_d16 = _stored_channels(b, data), size_of(data[0]) == 2
    if x.indices.get("image_dim") == "Buf":
        count, fields = channels[-1] + 1, replace(fields_of(b, x, "store", StorageClass.IMAGE), idxen=True)
        operands = b.in_sgprs(*descriptor), b.in_vgprs(coordinates[0]), ZERO, b.vector(data[:count])
        b.emit(f"buffer_store_format_{'d16_' * is_d16}{'xyzw'[:count]}", [], *operands, memory=fields)
        return
    dimension, fields, address = _image(b, x, "store", level := _level(b, lod))
    texel = b.vector([data[channel] for channel in channels])
    fields = _shaped(replace(fields, d16=is_d16), dimension, channels, 16)
    b.emit(
        f"image_store{'_mip' * bool(level)}",
        [],
        b.in_sgprs(*descriptor),
        undefined(16, False),
        texel,
        *address,
        memory=fields,
    )


@intrinsic("bindless_image_atomic{,_swap}")
def atomic_image(b: Builder, x: Instr) -> None:
    descriptor, coordinates, _, *data = b.sources(x, 0, 0, 1, *[1] * (1 + x.name.endswith("swap")))
    result, joined, verb = result_of(x), b.in_vgprs(*(value for (value,) in reversed(data))), atomic_verb(b, x)
    size, name = size_of(joined), atomic_name(x)
    if x.indices.get("image_dim") == "Buf":
        fields = replace(fields_of(b, x, verb, StorageClass.IMAGE), idxen=True)
        operands = b.in_sgprs(*descriptor), b.in_vgprs(coordinates[0]), ZERO, joined
        emit_atomic(b, result, f"buffer_atomic_{name}{'_x2' * (result.bits == 64)}", size, *operands, memory=fields)
        return
    dimension, fields, address = _image(b, x, verb, None)
    sources = b.in_sgprs(*descriptor), undefined(16, False), joined, *address
    opcode = f"image_atomic_{name.replace('_f32', '_flt')}"
    emit_atomic(
        b,
        result,
        opcode,
        size,
        *sources,
        memory=_shaped(fields, dimension, range(size // 4), size if b.read[result.index] else 16),
    )
