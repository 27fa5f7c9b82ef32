"""Statements of memory instructions and exports to instructions, with ACO's order of operands."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from ir.aco.memory import DIMENSIONS, MemoryFields
from ir.aco.program import M0, Definition, Instruction, Operand, RegClass, Register, Temp, Undef
from ir.isa.target import Gfx
from ir.machine.errors import UnreadableError
from ir.machine.operands import (
    bare,
    constant_of,
    definition_of,
    integer,
    number_of,
    register_of,
    register_operand,
    remembered,
    special,
    temp_of,
)
from ir.machine.statement import Statement, settings_of

NO_VGPR, NO_SGPR, NO_SAMPLER = (Operand(Undef(RegClass(*x))) for x in ((True, 4), (False, 4), (False, 16)))
SCOPES = ("SCOPE_CU", "SCOPE_SE", "SCOPE_DEV", "SCOPE_SYS")
DIMS = tuple(f"SQ_RSRC_IMG_{x}" for x in ("1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"))

_M0 = Operand(special(M0))
_SWITCHES = {x: x for x in ("gds", "offen", "idxen", "tfe", "da", "lwe", "r128", "a16", "d16", "compr", "done", "vm")}
_SWITCHES |= {"unorm": "unrm", "nv": "nv"}
_NUMBERS = {x: x for x in ("offset", "offset0", "offset1", "dmask", "wait_vdst")}
_NUMBERS |= {"wait_va_vdst": "wait_vdst", "wait_vm_vsrc": "wait_vsrc"}
_ELSEWHERE = ("glc", "slc", "dlc", "th", "scope", "format", "row_en")
_HINTS = {"RT": 0, "NT": 1, "HT": 2, "LU": 3, "WB": 3, "RT_WB": 3, "BYPASS": 3, "NT_RT": 4, "RT_NT": 5, "NT_HT": 6}
_HINTS |= {"NT_WB": 7, "RESERVED": 7}
_ATOMIC_HINTS = {"RETURN": 1, "RT_RETURN": 1, "NT": 2, "NT_RETURN": 3, "CASCADE_RT": 4, "CASCADE_NT": 6}
_NEAR_AND_FAR = tuple(
    f"near_{near}_temporal_far_{far}_temporal"
    for near, far in (("non", "regular"), ("regular", "non"), ("non", "high"))
)
_LOAD_HINTS = ("", "non_temporal", "high_temporal", "last_use_discard", *_NEAR_AND_FAR, "reserved")
_STORE_HINTS = (*_LOAD_HINTS[:3], "high_temporal_stay_dirty", *_NEAR_AND_FAR, "near_non_temporal_far_writeback")
_ATOMIC_BITS = ("atomic_return", "non_temporal", "accum_deferred_scope")
DUAL_SOURCE_TARGETS = {"dual_src_blend0": "mrt21", "dual_src_blend1": "mrt22"}
"""ACO numbers them from mrt0, and prints no name for them."""


def _hint(text: str) -> int:
    kind, _, name = text.removeprefix("TH_").partition("_")
    hint = (_ATOMIC_HINTS if kind == "ATOMIC" else _HINTS).get(name)
    if not 0 <= (hint := number_of(text) if hint is None else hint) < 8:
        raise UnreadableError(f"unknown hint {text}")
    return hint


def _cache(name: str, settings: Mapping[str, str]) -> tuple[str, ...]:
    """In the words and the order of ACO's printer."""
    words = [word for word in ("glc", "slc", "dlc") if word in settings]
    hint, scope = _hint(settings.get("th", "0")), settings.get("scope", SCOPES[0])
    if scope not in SCOPES:
        raise UnreadableError(f"unknown scope {scope}")
    if "_atomic" in name:
        words += [word for bit, word in enumerate(_ATOMIC_BITS) if hint >> bit & 1]
    else:
        words.append((_STORE_HINTS if re.search("_store|_inv|_wb", name) else _LOAD_HINTS)[hint])
    words.append(("", "se", "device", "memory")[SCOPES.index(scope)])
    return tuple(filter(None, words))


def _format(text: str) -> dict[str, str]:
    """LLVM leaves out a part that has its default."""
    parts = {"dfmt": "8", "nfmt": "unorm"}
    for word in filter(None, text.strip("[]").lower().split(",")):
        if unified := re.fullmatch(r"buf_fmt_([\d_]+)_([a-z]+)", word):
            parts = {"dfmt": unified[1], "nfmt": unified[2]}
        elif split := re.fullmatch(r"buf_(?:data_format_([\d_]+)|num_format_([a-z]+))", word):
            parts["dfmt" if split[1] else "nfmt"] = split[1] or split[2]
        else:
            raise UnreadableError(f"unknown format {word}")
    return parts


@remembered
def _fields(name: str, modifiers: tuple[str, ...]) -> MemoryFields:
    settings = settings_of(modifiers)
    values: dict[str, Any] = {"cache": _cache(name, settings)}
    for key, value in settings.items():
        if key in _SWITCHES:
            values[_SWITCHES[key]] = True
        elif key in _NUMBERS:
            values[_NUMBERS[key]] = number_of(value)
        elif key == "dim" and value in DIMS:
            values["dim"] = DIMENSIONS[DIMS.index(value)]
        elif attribute := re.fullmatch(r"attr(\d{1,2})\.([xyzw])", key):
            values["attribute"] = int(attribute[1]), "xyzw".index(attribute[2])
        elif key not in _ELSEWHERE:
            raise UnreadableError(f"unknown modifier {key}")
    if name.startswith("tbuffer_"):
        values |= _format(settings.get("format", ""))
    if name.startswith("ds_") and "offset" in values:
        # ACO keeps a 16-bit offset in offset0, and two bytes that have meanings of their own apart.
        offset = values.pop("offset")
        is_split = name == "ds_ordered_count" or "bvh_stack" in name
        values["offset1"], values["offset0"] = divmod(offset, 256) if is_split else (0, offset)
    return MemoryFields(**values)


def data_dwords(name: str) -> int:
    """Of what one access moves."""
    if formatted := re.search(r"format_(d16_)?(?:hi_)?(\w+)", name):
        return -(-len(formatted[2]) // (2 if formatted[1] else 1))
    if found := re.search(r"x(\d+)$", name):
        return int(found[1])
    return max(int(found[1]) // 32, 1) if (found := re.search(r"_[biuf](\d+)$", name)) else 1


def _returns(fields: MemoryFields) -> bool:
    return "glc" in fields.cache or "atomic_return" in fields.cache


def _counted(statement: Statement, count: int) -> tuple[str, ...]:
    if len(statement.arguments) != count:
        raise UnreadableError(f"{statement.opcode} does not have {len(statement.arguments)} arguments")
    return statement.arguments


def _resized(word: str, dwords: int, gfx: Gfx) -> Temp:
    first = register_of(word, gfx)
    if not first.is_vgpr or first.number + dwords > 256:
        raise UnreadableError(f"there are no {dwords} VGPRs from {word} on")
    return bare(Register(True, first.start, 4 * dwords))


@remembered
def _scalar_offset(word: str, gfx: Gfx) -> Operand:
    if word == "null":
        return Operand(integer(0))
    if not (constant := constant_of(word)):
        return register_operand(word, gfx, 4)
    return Operand(constant if constant.kind == "float" else integer(number_of(word)))


def _scalar(statement: Statement, fields: MemoryFields, gfx: Gfx) -> Instruction:
    name = statement.opcode
    if re.fullmatch(r"s_(dcache_(inv|wb)(_vol)?|gl1_inv|mem(real)?time|get_waveid_in_workgroup)", name):
        results = _counted(statement, int("_inv" not in name and "_wb" not in name))
        return Instruction(name, tuple(definition_of(word, gfx) for word in results), memory=fields)
    if not name.startswith(("s_load_", "s_buffer_load_")):
        raise UnreadableError(f"ACO does not emit {name}")
    result, base, offset = _counted(statement, 3)
    offsets = [_scalar_offset(offset, gfx)]
    if fields.offset:
        offsets = [Operand(integer(fields.offset)), *(offsets if offset != "null" else ())]
        fields = replace(fields, offset=0)
    return Instruction(name, (definition_of(result, gfx),), (register_operand(base, gfx), *offsets), memory=fields)


def _buffer(statement: Statement, fields: MemoryFields, gfx: Gfx) -> Instruction:
    name = statement.opcode
    if "inv" in name:
        _counted(statement, 0)
        return Instruction(name, memory=fields)
    data, address, resource, offset = _counted(statement, 4)
    size = 4 * (fields.offen + fields.idxen)
    operands = [register_operand(resource, gfx, 16), register_operand(address, gfx, size) if size else NO_VGPR]
    operands.append(_scalar_offset(offset, gfx))
    if fields.tfe and "_load" not in name:
        raise UnreadableError(f"ACO does not emit {name} with tfe")
    # LLVM 15 leaves out the VGPR that tfe adds.
    temp = _resized(data, data_dwords(name) + 1, gfx) if fields.tfe else temp_of(data, gfx)
    if "_load" not in name or fields.tfe:
        operands.append(Operand(temp))
    is_defining = "_load" in name or ("_atomic" in name and _returns(fields))
    return Instruction(name, (Definition(temp),) * is_defining, tuple(operands), memory=fields)


def _flat(statement: Statement, fields: MemoryFields, gfx: Gfx) -> Instruction:
    name = statement.opcode
    if name in ("global_inv", "global_wb", "global_wbinv"):
        _counted(statement, 0)
        return Instruction(name, memory=fields)
    is_defining, has_data = "_load" in name or ("_atomic" in name and _returns(fields)), "_load" not in name
    has_vgpr, has_sgpr = "addtid" not in name, not name.startswith("flat_")
    words = list(_counted(statement, is_defining + has_vgpr + has_data + has_sgpr))
    results = (definition_of(words.pop(0), gfx),) if is_defining else ()
    vgpr = words.pop(0) if has_vgpr else "off"
    sgpr = words.pop() if has_sgpr else "off"
    operands = [NO_VGPR if vgpr == "off" else register_operand(vgpr, gfx)]
    operands.append(NO_SGPR if sgpr in ("off", "null") else register_operand(sgpr, gfx))
    operands += (register_operand(word, gfx) for word in words)
    return Instruction(name, results, tuple(operands), memory=fields)


def lds_returns(name: str) -> bool:
    return bool(re.search("_rtn|_read|swizzle|permute|consume|append|ordered_count", name))


def _lds(statement: Statement, fields: MemoryFields, gfx: Gfx) -> Instruction:
    name, is_defining = statement.opcode, lds_returns(statement.opcode)
    if re.search("gws|src2", name) or len(statement.arguments) < is_defining:
        raise UnreadableError(f"ACO does not emit {name} so")
    results = [definition_of(word, gfx) for word in statement.arguments[:is_defining]]
    operands = [register_operand(word, gfx) for word in statement.arguments[is_defining:]]
    if "bvh_stack" in name:
        results.insert(0, definition_of(_counted(statement, 4)[1], gfx))
        if "push8" in name:
            first = register_of(statement.arguments[3], gfx).number
            operands[2:] = (register_operand(f"v{first + index}", gfx) for index in range(8))
    elif "_gs_reg" in name:
        # LLVM shows two VGPRs, but only the counters from offset 32 on have 64 bits.
        results = [Definition(_resized(statement.arguments[0], 1 + (fields.offset0 >= 32), gfx))]
        operands.insert(0, NO_SGPR)
    elif "addtid" in name:
        operands.insert(0, _M0)
    elif fields.gds or (gfx < Gfx.GFX9 and not re.search("swizzle|permute|nop", name)):
        operands.append(_M0)
    return Instruction(name, tuple(results), tuple(operands), memory=fields)


def _parameter(statement: Statement, fields: MemoryFields, gfx: Gfx) -> Instruction:
    (result,) = _counted(statement, 1)
    waits = fields.wait_vdst or 0, fields.wait_vsrc or int(gfx < Gfx.GFX12)
    fields = replace(fields, wait_vdst=None if waits[0] == 15 else waits[0], wait_vsrc=None if waits[1] else 0)
    return Instruction(statement.opcode, (definition_of(result, gfx, 4),), (_M0,), memory=fields)


def has_sampler(name: str) -> bool:
    return name.startswith(("image_sample", "image_gather", "image_get_lod"))


def printed_dmask(dmask: int, definitions: tuple[Definition, ...], is_d16: bool) -> int | None:
    """None where ACO prints none: for the first channels, as many as the result has."""
    count = definitions[0].temp.reg_class.size // (2 if is_d16 else 4) if definitions else 4
    return None if dmask == (1 << count) - 1 else dmask


def _image(statement: Statement, fields: MemoryFields, gfx: Gfx) -> Instruction:
    name = statement.opcode
    data, address, resource, *sampler = _counted(statement, 3 + has_sampler(name))
    addresses = [register_operand(word, gfx) for word in (address[1:-1].split(",") if address[0] == "[" else [address])]
    operands = [register_operand(resource, gfx), register_operand(sampler[0], gfx, 16) if sampler else NO_SAMPLER]
    if "bvh" in name:
        # LLVM prints none of the fields that these must have.
        fields = replace(fields, dmask=None, dim=DIMENSIONS[0], unrm=gfx < Gfx.GFX12, r128=True)
        rays = addresses[2:4] if "bvh8" in name or "dual" in name else []
        results = (*(Definition(x.temp) for x in rays if x.temp), definition_of(data, gfx))
        return Instruction(name, results, (*operands, NO_VGPR, *addresses), memory=fields)
    if fields.r128 or (fields.d16 and gfx < Gfx.GFX9) or not fields.dmask:
        raise UnreadableError(f"ACO does not emit {name} so")
    # Where LLVM has no variant with the right sizes, it prints the data with a wrong one.
    channels = 4 if name.startswith(("image_gather", "image_msaa")) else fields.dmask.bit_count()
    temp = _resized(data, (-(-channels // 2) if fields.d16 else channels) + (fields.tfe or fields.lwe), gfx)
    is_atomic, is_store = "_atomic" in name, "_store" in name
    results = (Definition(temp),) * (_returns(fields) if is_atomic else not is_store)
    operands.append(Operand(temp) if is_atomic or is_store or fields.tfe or fields.lwe else NO_VGPR)
    fields = replace(fields, dmask=printed_dmask(fields.dmask, results, fields.d16))
    return Instruction(name, results, (*operands, *addresses), memory=fields)


def _export(statement: Statement, fields: MemoryFields, gfx: Gfx) -> Instruction:
    target, *words = _counted(statement, 5)
    if not re.fullmatch(r"(mrt|pos|param)\d+|mrtz|null|prim", target := DUAL_SOURCE_TARGETS.get(target, target)):
        raise UnreadableError(f"unknown export target {target}")
    enabled = sum(1 << channel for channel, word in enumerate(words) if word != "off")
    if fields.compr:
        # Each register holds two channels, and LLVM prints it for both.
        pairs = [set(words[at : at + 2]) - {"off"} or {"off"} for at in (0, 2)]
        if max(map(len, pairs)) > 1:
            raise UnreadableError("a compressed export has two registers")
        words = [*pairs[0], *pairs[1], "off", "off"]
    operands = [NO_VGPR if word == "off" else register_operand(word, gfx, 4) for word in words]
    operands += [_M0] * ("row_en" in statement.modifiers)
    whole = 0x5 if fields.compr else 0xF
    fields = replace(fields, target=target, en=None if enabled & whole == whole else enabled)
    return Instruction("exp", (), tuple(operands), memory=fields)


_Reader = Callable[[Statement, MemoryFields, Gfx], Instruction]
_READERS: dict[str, _Reader] = {"s": _scalar, "ds": _lds, "lds": _parameter, "image": _image, "exp": _export}
_READERS |= dict.fromkeys(("buffer", "tbuffer"), _buffer) | dict.fromkeys(("flat", "global", "scratch"), _flat)


def memory_instruction(statement: Statement, gfx: Gfx) -> Instruction:
    read = _READERS[statement.opcode.partition("_")[0]]
    return read(statement, _fields(statement.opcode, statement.modifiers), gfx)
