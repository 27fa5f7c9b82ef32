"""The words of memory instructions and exports to statements."""

import re
from collections.abc import Callable

from ir.isa.opcodes import expand
from ir.isa.target import Gfx
from ir.machine.decoder import attribute, name_of, registers, source
from ir.machine.encodings import Encoded
from ir.machine.errors import ImpossibleError, UnreadableError
from ir.machine.memory import DIMS, SCOPES, data_dwords, has_sampler, lds_returns
from ir.machine.statement import Statement

_SWITCHES = expand("glc slc dlc gds offen idxen tfe lwe unorm da r128 a16 d16 compr done vm row_en")
_FIRST_GENERATIONS = {
    Gfx.GFX9: r"global_.*|scratch_.*|.*(byte|short|8|16)_d16(_hi)?|.*_hi_x|ds_.*addtid.*",
    Gfx.GFX10_3: r".*(bvh|msaa|csub|dword_addtid).*",
}
"""Of the opcodes that the earlier generation in their column of `opcode_numbers` lacks."""
_DATA_FORMATS = expand("8 16 8_8 32 16_16 10_11_11 11_11_10 10_10_10_2 2_10_10_10 8_8_8_8 32_32 16_16_16_16")
_DATA_FORMATS += ["32_32_32", "32_32_32_32"]
_NUMBER_FORMATS = ("UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "FLOAT")
_EXPORT_TARGETS = {8: "mrtz", 9: "null", 20: "prim", 21: "mrt21", 22: "mrt22"} | {
    first + index: f"{name}{index}"
    for name, first, count in (("mrt", 0, 8), ("pos", 12, 5), ("param", 32, 32))
    for index in range(count)
}
_ABSENT_TARGETS = ({21, 22}, {9, *range(32, 64)})
"""Before GFX11, and from then on."""
_COORDINATES = (1, 2, 3, 3, 2, 3, 3, 4)
_DERIVED = (1, 2, 3, 2, 1, 2, 2, 2)
"""For each dim: the coordinates, and those of them that have derivatives."""


def _name(encoded: Encoded, encoding: str, number: int, space: str = "global") -> str:
    name = name_of(encoding, number, encoded.gfx).replace("global", space)
    is_later = any(encoded.gfx < gfx and re.fullmatch(names, name) for gfx, names in _FIRST_GENERATIONS.items())
    if is_later or (space != "global" and re.search("addtid|_tr_|inv|_wb|csub|ordered|scratch_atomic", name)):
        raise UnreadableError(f"{encoded.gfx} may have no {name}")
    return name


def _modifiers(encoded: Encoded, offset: int = 0) -> list[str]:
    fields = encoded.fields
    words = [name for name in _SWITCHES if fields[name]]
    return [*words, f"th:{fields['th']}", f"scope:{SCOPES[fields['scope']]}", *[f"offset:{offset}"] * bool(offset)]


def _scalar(encoded: Encoded) -> Statement:
    fields, gfx = encoded.fields, encoded.gfx
    name = _name(encoded, "SMEM", fields["op"])
    if "_load_" not in name:
        dwords = 2 if "time" in name else int("waveid" in name)
        return Statement(name, (source(fields["data"], dwords, encoded),) if dwords else (), tuple(_modifiers(encoded)))
    offset, register = fields["offset"] if gfx < Gfx.GFX9 else encoded.signed("offset"), "null"
    if gfx >= Gfx.GFX10 or fields["soe"]:
        register = source(fields["soffset"], 1, encoded)
    if gfx < Gfx.GFX10 and not fields["imm"]:
        offset, register = 0, register if fields["soe"] else source(offset & 0x7F, 1, encoded)
    base = source(2 * fields["base"], 4 if "buffer" in name else 2, encoded)
    arguments = source(fields["data"], data_dwords(name), encoded), base, register
    return Statement(name, arguments, tuple(_modifiers(encoded, offset)))


def _lds(encoded: Encoded) -> Statement:
    fields = encoded.fields
    name = _name(encoded, "DS", fields["op"])
    dwords, is_pair = data_dwords(name), bool(re.search("(read|write|wrxchg)2", name))
    sizes = {"dst": dwords * (1 + is_pair) * lds_returns(name)}
    sizes["address"] = int(not re.search("addtid|append|consume|gs_reg|nop", name))
    sizes["data0"] = dwords * (not re.search("read|swizzle|append|consume|ordered|nop", name))
    sizes["data1"] = sizes["data0"] * (is_pair or bool(re.search("cmpst|mskor|wrap", name)))
    if "bvh_stack" in name:
        sizes |= {"data0": 1, "data1": 8 if "push8" in name else 4}
    arguments = tuple(registers("v", fields[field], size) for field, size in sizes.items() if size)
    high, low = divmod(fields["offset"], 256)
    offsets = [f"offset0:{low}", f"offset1:{high}"] if is_pair else [f"offset:{fields['offset']}"]
    return Statement(name, arguments, (*_modifiers(encoded), *offsets))


def _parameter(encoded: Encoded) -> Statement:
    fields = encoded.fields
    name = _name(encoded, "LDSDIR", fields["op"])
    modifiers = [f"{wait}:{fields[wait]}" for wait in ("wait_vdst", "wait_vm_vsrc") if encoded.has(wait)]
    modifiers += [attribute(fields["attribute"], fields["channel"])] * ("param" in name)
    return Statement(name, (f"v{fields['dst']}",), tuple(modifiers))


def _number_formats(data: str, gfx: Gfx) -> tuple[str, ...]:
    if data.startswith("32"):
        return _NUMBER_FORMATS[4:]
    if "11" in data and gfx >= Gfx.GFX11:
        return _NUMBER_FORMATS[6:]
    if data == "10_10_10_2" and gfx >= Gfx.GFX11:
        return _NUMBER_FORMATS[:2] + _NUMBER_FORMATS[4:6]
    return _NUMBER_FORMATS if "16" in data or "11" in data else _NUMBER_FORMATS[:6]


def _format(code: int, gfx: Gfx) -> str:
    """From GFX10 on, the formats that exist are counted from 1. Before, the two parts have a field each."""
    if gfx >= Gfx.GFX10:
        formats = dict(enumerate((f"{x}_{y}" for x in _DATA_FORMATS for y in _number_formats(x, gfx)), 1))
    else:
        numbers = list(zip((0, 1, 2, 3, 4, 5, 7), _NUMBER_FORMATS, strict=True))
        formats = {low | high << 4: f"{x}_{y}" for low, x in enumerate(_DATA_FORMATS, 1) for high, y in numbers}
    if code not in formats:
        raise UnreadableError(f"unknown format {code}")
    return f"format:[BUF_FMT_{formats[code]}]"


def _descriptor(encoded: Encoded, field: str, dwords: int) -> str:
    return source(encoded.fields[field] * (1 if encoded.gfx >= Gfx.GFX12 else 4) & 0x7F, dwords, encoded)


def _buffer(encoded: Encoded) -> Statement:
    fields, gfx = encoded.fields, encoded.gfx
    is_typed = encoded.encoding == "MTBUF" or (gfx >= Gfx.GFX12 and fields["op"] >> 4 == 8)
    name = _name(encoded, "MTBUF", fields["op"] & 15) if is_typed else _name(encoded, "MUBUF", fields["op"])
    if "inv" in name:
        return Statement(name, ())
    if fields["soffset"] == 255:
        raise ImpossibleError(f"the scalar offset of {name} cannot be a literal")
    if "_lds" in name or (gfx < Gfx.GFX9 and "d16" in name):
        raise UnreadableError(f"ACO does not emit {name}")
    data = registers("v", fields["data"], data_dwords(name) * (1 + ("cmpswap" in name)) + fields["tfe"])
    address = registers("v", fields["address"], count) if (count := fields["offen"] + fields["idxen"]) else "off"
    arguments = data, address, _descriptor(encoded, "resource", 4), source(fields["soffset"], 1, encoded)
    formats = [_format(fields["format"], gfx)] if is_typed else []
    return Statement(name, arguments, (*_modifiers(encoded, fields["offset"]), *formats))


def _flat(encoded: Encoded) -> Statement:
    fields, gfx = encoded.fields, encoded.gfx
    if fields["segment"] == 3:
        raise ImpossibleError("the segment 3 is reserved")
    space = ("flat", "scratch", "global")[fields["segment"]]
    name = _name(encoded, "GLOBAL", fields["op"], space)
    offset = encoded.signed("offset") if encoded.has("offset") else 0
    if re.search("_inv|_wb", name):
        return Statement(name, (), tuple(_modifiers(encoded)))
    if space == "flat" and offset < 0 and gfx < Gfx.GFX12:
        raise UnreadableError("the offset of a flat access has no sign")
    is_off = space == "flat" or (fields["saddr"] == 0x7F and gfx < Gfx.GFX11)
    sgpr = "null" if is_off else source(fields["saddr"], 1 + (space == "global"), encoded)
    if space != "scratch":
        vgprs = 2 if sgpr == "null" else 1
    elif gfx >= Gfx.GFX11:
        vgprs = fields["sve"]
    else:
        # From GFX10.3 on, 0x7f in place of null turns off the VGPR too.
        vgprs = int(sgpr == "null" and not (is_off and gfx >= Gfx.GFX10))
    is_defining = "_load" in name or ("_atomic" in name and (fields["glc"] or fields["th"] & 1))
    dwords = data_dwords(name) // (encoded.wave // 32 if "_tr_" in name else 1)
    arguments = [registers("v", fields["dst"], dwords)] * is_defining
    arguments += [registers("v", fields["address"], vgprs) if vgprs else "off"] * ("addtid" not in name)
    arguments += [registers("v", fields["data"], dwords * (1 + ("cmpswap" in name)))] * ("_load" not in name)
    return Statement(name, (*arguments, *[sgpr] * (space != "flat")), tuple(_modifiers(encoded, offset)))


def _address_dwords(name: str, dim: int, is_a16: bool) -> int:
    """Offset, bias and reference have a dword each. Derivatives, and coordinates with their level, may be packed."""
    parts = set(name.split("_"))
    if "resinfo" in parts:
        return 1
    derivatives = 2 * -(-_DERIVED[dim] // (2 if "g16" in parts else 1)) if parts & {"d", "cd"} else 0
    coordinates = _COORDINATES[dim] + bool(parts & {"l", "cl", "mip"})
    return len(parts & {"o", "b", "c"}) + derivatives + -(-coordinates // (2 if is_a16 else 1))


def _image(encoded: Encoded) -> Statement:
    fields, gfx = encoded.fields, encoded.gfx
    name = _name(encoded, "MIMG", fields["op"])
    if gfx >= Gfx.GFX12:
        firsts = list(fields["addresses"].to_bytes(4 if encoded.has("sampler") else 5, "little"))
    else:
        more = b"".join(encoded.next_word().to_bytes(4, "little") for _ in range(fields["nsa"]))
        firsts = [fields["address"], *more]
    if gfx >= Gfx.GFX10 and "bvh" not in name:
        sizes = [1] * _address_dwords(name, fields["dim"], bool(fields["a16"]))
    elif "bvh8" in name or "dual" in name:
        sizes = [2, 2, 3, 3, 1 + ("dual" in name)]
    elif "bvh" in name:
        sizes = [1 + ("64" in name), 1, 3, 3, 3][: 5 - fields["a16"]]
        sizes = sizes if gfx >= Gfx.GFX11 else [1] * sum(sizes)
    else:
        # These generations take the dim from the descriptor.
        sizes = [1]
    if len(sizes) > len(firsts):
        if len(firsts) > 1 and gfx < Gfx.GFX11:
            raise UnreadableError(f"{name} has too few addresses")
        sizes[len(firsts) - 1 :] = [sum(sizes[len(firsts) - 1 :])]
    address = ",".join(registers("v", first, size) for first, size in zip(firsts, sizes, strict=False))
    data = registers("v", fields["data"], (10 if "bvh8" in name or "dual" in name else 4) if "bvh" in name else 1)
    arguments = [data, f"[{address}]", _descriptor(encoded, "resource", 4 if fields["r128"] else 8)]
    arguments += [_descriptor(encoded, "sampler", 4)] if has_sampler(name) else []
    if "bvh" in name and (fields["dmask"], fields["dim"], fields["r128"], fields["unorm"]) != (
        15,
        0,
        1,
        gfx < Gfx.GFX12,
    ):
        raise UnreadableError(f"{name} lacks the fields that it must have")
    dims = [f"dim:{DIMS[fields['dim']]}"] * encoded.has("dim")
    return Statement(name, tuple(arguments), (*_modifiers(encoded), f"dmask:{fields['dmask']}", *dims))


def _export(encoded: Encoded) -> Statement:
    fields = encoded.fields
    numbers = fields["src"].to_bytes(4, "little")
    words = (f"v{numbers[at >> fields['compr']]}" if fields["en"] >> at & 1 else "off" for at in range(4))
    if fields["target"] not in _EXPORT_TARGETS:
        raise ImpossibleError(f"the export target {fields['target']} is reserved")
    if fields["target"] in _ABSENT_TARGETS[encoded.gfx >= Gfx.GFX11] or (
        fields["target"] in (16, 20) and encoded.gfx < Gfx.GFX10
    ):
        raise UnreadableError(f"{encoded.gfx} may have no export target {fields['target']}")
    return Statement("exp", (_EXPORT_TARGETS[fields["target"]], *words), tuple(_modifiers(encoded)))


MEMORY_DECODERS: dict[str, Callable[[Encoded], Statement]] = {
    "SMEM": _scalar,
    "DS": _lds,
    "LDSDIR": _parameter,
    "MUBUF": _buffer,
    "MTBUF": _buffer,
    "GLOBAL": _flat,
    "MIMG": _image,
    "EXP": _export,
}
