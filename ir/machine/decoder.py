"""Words to statements, for what LLVM does not decode or does not print in full. This file has the ALU's encodings."""

from collections.abc import Mapping

from ir.aco.program import VCC
from ir.isa.constants import INLINE_FLOATS
from ir.isa.dpp import Dpp
from ir.isa.opcodes import Opcode, find_opcode
from ir.isa.target import Gfx
from ir.legality.abilities import PERMLANE16, Slot, is_short, slots, takes_dpp, takes_opsel, takes_sdwa, takes_vop3
from ir.machine.alu import OMODS, SELECTIONS, UNUSED, Form, Place, form_of
from ir.machine.encodings import Encoded
from ir.machine.errors import ImpossibleError, UnreadableError
from ir.machine.opcode_numbers import opcode_names
from ir.machine.operands import POPS_EXITING_WAVE_ID, spelling_of
from ir.machine.statement import Statement

_DPP8, _DPP8_FI, _SDWA, _DPP16, _LITERAL, _VGPR = 233, 234, 249, 250, 255, 256
_FLOATS = [spelling_of(text) for text in INLINE_FLOATS]
_CODES = {128 + value: str(value) for value in range(65)} | {192 + value: str(-value) for value in range(1, 17)}
_CODES |= dict(enumerate(_FLOATS, 240)) | {POPS_EXITING_WAVE_ID: "src_pops_exiting_wave_id", 253: "src_scc"}
_RESERVED_CODES = range(209, 230)
_DPP_CONTROLS = {0x130: "wave_shl:1", 0x134: "wave_rol:1", 0x138: "wave_shr:1", 0x13C: "wave_ror:1"}
_DPP_CONTROLS |= {0x140: "row_mirror", 0x141: "row_half_mirror", 0x142: "row_bcast:15", 0x143: "row_bcast:31"}
_DPP_CONTROLS |= {
    base + count: f"{name}:{count}"
    for base, name, least in (
        (0x100, "row_shl", 1),
        (0x110, "row_shr", 1),
        (0x120, "row_ror", 1),
        (0x150, "row_share", 0),
        (0x160, "row_xmask", 0),
    )
    for count in range(least, 16)
}
_Fields = Mapping[str, int]


def registers(bank: str, first: int, dwords: int) -> str:
    return f"{bank}{first}" if dwords == 1 else f"{bank}[{first}:{first + dwords - 1}]"


def source(code: int, dwords: int, encoded: Encoded) -> str:
    """What a source field names. Special SGPRs are spelt with ACO's numbers."""
    gfx = encoded.gfx
    if code >= _VGPR:
        return registers("v", code - _VGPR, dwords)
    if code == _LITERAL:
        return hex(encoded.literal())
    if code in _CODES:
        return _CODES[code]
    if code in _RESERVED_CODES or (code == 125 and gfx < Gfx.GFX10):
        raise ImpossibleError(f"the operand code {code} is reserved")
    # GFX11 exchanged the codes of m0 and null.
    number = code ^ 1 if code in (124, 125) and gfx >= Gfx.GFX11 else code
    if number == 125:
        return "null"
    if code >= 128 or number % min(dwords + dwords % 2 * (dwords > 1), 4):
        raise UnreadableError(f"the operand code {code} is not read for {dwords} dwords")
    return registers("s", number, dwords)


def name_of(encoding: str, number: int, gfx: Gfx) -> str:
    if not (name := opcode_names(encoding, gfx).get(number)):
        raise ImpossibleError(f"{gfx} has no {encoding} opcode {number:#x}")
    return name


def _written(places: tuple[Place, ...]) -> list[Place]:
    return [place for place in places if place.is_written]


def _list(name: str, bits: int, count: int, width: int = 1) -> str:
    return f"{name}:[{','.join(str(bits >> width * index & (1 << width) - 1) for index in range(count))}]"


def attribute(number: int, channel: int) -> str:
    return f"attr{number}.{'xyzw'[channel]}"


def _sources(form: Form, codes: list[int], encoded: Encoded) -> list[str]:
    if Slot.LITERAL in slots(form.opcode.name):
        codes = [*codes[:2], _LITERAL]
    return [source(code, place.size // 4, encoded) for place, code in zip(_written(form.operands), codes, strict=False)]


def _scalar(encoded: Encoded) -> Statement:
    fields, gfx = encoded.fields, encoded.gfx
    name = name_of(encoded.encoding, fields["op"], gfx)
    form, immediate = form_of(name, gfx, encoded.wave), str(fields["imm"])
    results = [source(fields["dst"], place.size // 4, encoded) for place in _written(form.results)]
    if encoded.encoding == "SOPP":
        return Statement(name, (immediate,))
    if encoded.encoding == "SOPK":
        register = results[0] if results else source(_LITERAL if "imm32" in name else fields["dst"], 1, encoded)
        return Statement(name, (immediate, register) if name.startswith("s_setreg") else (register, immediate))
    if name.startswith("s_sendmsg_rtn"):
        return Statement(name, (*results, str(fields["src0"])))
    return Statement(name, (*results, *_sources(form, [fields["src0"], fields["src1"]], encoded)))


def _vector_name(encoded: Encoded) -> str:
    encoding, number, gfx = encoded.encoding, encoded.fields["op"], encoded.gfx
    if encoding == "VOP3" and number not in opcode_names(encoding, gfx):
        vop1 = 0x140 if gfx < Gfx.GFX10 else 0x180
        for short, first, count in (("VOPC", 0, 0x100), ("VOP2", 0x100, 0x40), ("VOP1", vop1, 0x80)):
            if name := opcode_names(short, gfx).get(number - first) if number < first + count else None:
                # ACO's assembler gives v_swap_b16 this form for the VGPRs from v128 on.
                if not takes_vop3(find_opcode(name), gfx) and name != "v_swap_b16":
                    raise UnreadableError(f"{name} has no VOP3 form")
                return name
    return name_of(encoding, number, gfx)


def _dpp(fields: _Fields, gfx: Gfx) -> list[str]:
    code = fields["control"]
    control = _list("quad_perm", code, 4, 2) if code < 0x100 else _DPP_CONTROLS.get(code, "")
    name, _, count = control.partition(":")
    if not control or (code >= 0x100 and not Dpp(name, (int(count),) if count else ()).exists_on(gfx)):
        # A shift by 0 has a code, which the guides call reserved and which may well work.
        error = UnreadableError if code in (0x100, 0x110, 0x120) else ImpossibleError
        raise error(f"{gfx} has no DPP control {code:#x}")
    if fields["fi"] and gfx < Gfx.GFX10:
        raise UnreadableError(f"{gfx} has no fi")
    switches = (f"{name}:1" for name in ("bound_ctrl", "fi") if fields[name])
    return [control, f"row_mask:{fields['row_mask']}", f"bank_mask:{fields['bank_mask']}", *switches]


def _sdwa(fields: _Fields, form: Form) -> list[str]:
    names = ["src0_sel", "src1_sel"][: len(_written(form.operands))] + ["dst_sel"] * (form.opcode.format != "VOPC")
    if max(fields[name] for name in names) >= len(SELECTIONS):
        raise ImpossibleError("the SDWA selection 7 is reserved")
    words = [f"{name}:{list(SELECTIONS)[fields[name]]}" for name in names]
    return words + [f"dst_unused:{(*UNUSED, 3)[fields['dst_unused']]}"] * ("dst_sel" in names)


def with_signs(words: list[str], neg: int, absolute: int, sext: int) -> list[str]:
    for bits, pattern in ((sext, "sext({})"), (absolute, "|{}|"), (neg, "neg({})")):
        words = [pattern.format(word) if bits >> index & 1 else word for index, word in enumerate(words)]
    return words


def _selects(fields: _Fields, form: Form, gfx: Gfx) -> list[str]:
    """The modifiers that pick halves."""
    opcode, bits = form.opcode, fields["op_sel"]
    if opcode.format == "VOP3P":
        names = ("op_sel", "op_sel_hi") if opcode.is_mix else ("op_sel", "op_sel_hi", "neg_lo", "neg_hi")
        return [_list(name, fields[name], len(form.operands)) for name in names]
    if opcode.name in PERMLANE16:
        allowed = 0b0011
    elif opcode.name == "v_interp_p2_f16":
        allowed = 0b1000
    else:
        allowed = sum(takes_opsel(opcode, index, gfx) << index % 4 for index in (0, 1, 2, -1))
    is_tied = Slot.TIED in slots(opcode.name)
    if bits & ~allowed or (is_tied and bits >> 2 in (1, 2)):
        raise UnreadableError(f"{opcode.name} has no such op_sel")
    return [_list("op_sel", bits, 4)] * bool(bits)


def _is_long(encoded: Encoded) -> bool:
    return encoded.encoding not in ("VOP1", "VOP2", "VOPC")


def _take_dpp(encoded: Encoded, opcode: Opcode) -> list[str]:
    """Reads the DPP word into the fields, and returns its modifiers."""
    fields, gfx, kind = encoded.fields, encoded.gfx, encoded.fields["src0"]
    if gfx < (Gfx.GFX11 if _is_long(encoded) else Gfx.GFX8 if kind == _DPP16 else Gfx.GFX10):
        raise ImpossibleError(f"{encoded.encoding} has no {'DPP16' if kind == _DPP16 else 'DPP8'} on {gfx}")
    if not takes_dpp(opcode, gfx):
        raise UnreadableError(f"{opcode.name} has no DPP")
    word = encoded.extension("DPP16" if kind == _DPP16 else "DPP8")
    fields["src0"] = _VGPR + word["src0"]
    if kind != _DPP16:
        return [_list("dpp8", word["lanes"], 8, 3), *["fi:1"] * (kind == _DPP8_FI)]
    if not _is_long(encoded):
        fields.update(neg=word["neg"], abs=word["abs"])
    return _dpp(word, gfx)


def _take_sdwa(encoded: Encoded, form: Form) -> list[str]:
    """Reads the SDWA word into the fields, and returns its modifiers."""
    fields, gfx, opcode = encoded.fields, encoded.gfx, form.opcode
    if _is_long(encoded) or gfx >= Gfx.GFX11:
        raise ImpossibleError(f"{encoded.encoding} has no SDWA on {gfx}")
    word = encoded.extension("SDWA")
    if not takes_sdwa(opcode, gfx) or (gfx < Gfx.GFX9 and (word["is_scalar"] or word["omod"])):
        raise UnreadableError(f"{opcode.name} has no such SDWA")
    fields.update(neg=word["neg"], abs=word["abs"], sext=word["sext"])
    fields["src0"] = word["src0"] + _VGPR * (not word["is_scalar"] & 1)
    fields["src1"] -= _VGPR * (word["is_scalar"] >> 1)
    if opcode.format != "VOPC" or gfx < Gfx.GFX9:
        fields.update(clamp=word["clamp"], omod=word["omod"])
    elif word["has_sdst"]:
        fields["sdst"] = word["sdst"]
    return _sdwa(word, form)


def _take_attribute(encoded: Encoded) -> list[str]:
    """Interpolation in VOP3 has the attribute in the place of the first source."""
    fields, code = encoded.fields, encoded.fields["src0"]
    fields.update(src0=fields["src1"], src1=fields["src2"], src2=0, neg=fields["neg"] >> 1, abs=fields["abs"] >> 1)
    return [attribute(code & 63, code >> 6 & 3), *["high"] * (code >> 8)]


def _widen(encoded: Encoded, form: Form) -> list[str]:
    """Brings the fields of any vector encoding to those of VOP3, and returns the modifiers that have no place there."""
    fields, opcode = encoded.fields, form.opcode
    if not _is_long(encoded):
        fields.update(src1=_VGPR + fields["src1"], src2=VCC, sdst=VCC)
    elif opcode.format == "VOPC":
        fields["sdst"] = fields["dst"]
    elif opcode.is_mix:
        fields.update(neg=fields["neg_lo"], abs=fields["neg_hi"])
    elif any(place.type_.is_lane_mask for place in form.results):
        fields.update(abs=0, op_sel=0)
    if opcode.format == "VINTERP_INREG":
        return [f"wait_exp:{fields['wait_exp']}"]
    if opcode.name.startswith("v_interp"):
        return _take_attribute(encoded)
    if fields["src0"] in (_DPP8, _DPP8_FI, _DPP16):
        return _take_dpp(encoded, opcode)
    return _take_sdwa(encoded, form) if fields["src0"] == _SDWA else []


def _vector(encoded: Encoded) -> Statement:
    fields, gfx, is_long = encoded.fields, encoded.gfx, _is_long(encoded)
    name = _vector_name(encoded)
    form = form_of(name, gfx, encoded.wave)
    if not form.opcode.exists_on(encoded.target):
        raise ImpossibleError(f"{encoded.target} has no {name}")
    modifiers = _widen(encoded, form)
    codes, count = [fields["src0"], fields["src1"], fields["src2"]], len(_written(form.operands))
    if _LITERAL in codes[:count] and (encoded.length > 1 + is_long or (is_long and gfx < Gfx.GFX10)):
        raise ImpossibleError(f"this encoding of {name} has no literal on {gfx}")
    if _LITERAL in codes[count:] or (Slot.TIED in slots(name) and (fields["neg"] | fields["abs"]) & 4):
        raise UnreadableError(f"a field of {name} that has no use is set")
    result = fields["dst"] + _VGPR * (not form.opcode.writes_sgpr)
    arguments = [
        source(fields["sdst"] if place.type_.is_lane_mask else result, place.size // 4, encoded)
        for place in _written(form.results)
    ]
    arguments += with_signs(_sources(form, codes, encoded), fields["neg"], fields["abs"], fields["sext"])
    modifiers += [*_selects(fields, form, gfx), *["clamp"] * fields["clamp"]]
    modifiers += [word for code, word in enumerate(OMODS, 1) if code == fields["omod"]]
    return Statement(name, tuple(arguments), tuple(modifiers), is_long and is_short(form.opcode))


def _interpolation(encoded: Encoded) -> Statement:
    fields = encoded.fields
    name = name_of("VINTRP", fields["op"], encoded.gfx)
    weight = str(fields["src0"]) if name == "v_interp_mov_f32" else f"v{fields['src0']}"
    return Statement(name, (f"v{fields['dst']}", weight), (attribute(fields["attribute"], fields["channel"]),))


def _dual(encoded: Encoded) -> tuple[Statement, ...]:
    fields, halves = encoded.fields, []
    if encoded.wave == 64:
        raise ImpossibleError("wave64 has no VOPD")
    # The second result is in the bank that the first is not in.
    for suffix, result in (("", fields["dst"]), ("_y", fields["dst_y"] << 1 | ~fields["dst"] & 1)):
        name = name_of("VOPD", fields[f"op{suffix}"], encoded.gfx)
        codes = [fields[f"src0{suffix}"], _VGPR + fields[f"src1{suffix}"]]
        halves.append(
            Statement(name, (f"v{result}", *_sources(form_of(name, encoded.gfx, encoded.wave), codes, encoded)))
        )
    return tuple(halves)


def alu_statements(encoded: Encoded) -> tuple[Statement, ...]:
    """One statement, or the two of VOPD."""
    if encoded.encoding == "VOPD":
        return _dual(encoded)
    if encoded.encoding == "VINTRP":
        return (_interpolation(encoded),)
    return (_scalar(encoded) if encoded.encoding.startswith("SOP") else _vector(encoded),)
