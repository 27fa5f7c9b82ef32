"""Loads, stores and atomics, as plain accesses by address and data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ir.aco.memory import MemoryFields, MemorySemantics, StorageClass
from ir.aco.program import Operand, RegClass
from ir.isa.target import Gfx
from ir.nir.lift.builder import (
    S1,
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
from ir.nir.lift.qualifiers import Verb, fields_of, storage_of
from ir.nir.shader import Def, Instr

_DWORDS = {4: "dword", 8: "dwordx2", 12: "dwordx3", 16: "dwordx4", 32: "dwordx8", 64: "dwordx16"}
_ATOMICS = {"iadd": "add", "isub": "sub", "imin": "smin", "imax": "smax", "umin": "umin", "umax": "umax"}
_ATOMICS |= {"iand": "and", "ior": "or", "ixor": "xor", "xchg": "swap", "cmpxchg": "cmpswap"}
_ATOMICS |= {"inc_wrap": "inc", "dec_wrap": "dec", "fadd": "add_f32", "fmin": "fmin", "fmax": "fmax"}
_LDS_ATOMICS = {"iadd": "add_u", "isub": "sub_u", "imin": "min_i", "imax": "max_i", "umin": "min_u", "umax": "max_u"}
_LDS_ATOMICS |= {"iand": "and_b", "ior": "or_b", "ixor": "xor_b", "xchg": "wrxchg_b", "cmpxchg": "cmpst_b"}
_LDS_ATOMICS |= {"fadd": "add_f", "fmin": "min_f", "fmax": "max_f"}
_RAW_FORMATS = {Gfx.GFX11: 0x30016FAC, Gfx.GFX10: 0x31016FAC, Gfx.GFX6: 0x27FAC}
"""From each generation on, the last dword of a descriptor of plain dwords."""


@dataclass(frozen=True, slots=True)
class Address:
    space: str
    """As opcodes begin."""
    operands: tuple[Operand, ...]
    offset: int
    fields: MemoryFields
    last: tuple[Operand, ...] = ()
    """The operands that follow the data."""

    def opcode(self, verb: str, size: int) -> str:
        if self.space == "ds":
            return f"ds_read_{'u' if size < 4 else 'b'}{8 * size}" if verb == "load" else f"ds_write_b{8 * size}"
        narrow = "u" * (verb == "load") + ("byte" if size == 1 else "short")
        return f"{self.space}_{verb}_{_DWORDS.get(size, narrow)}"

    def at(self, offset: int) -> MemoryFields:
        if self.space == "ds":
            return replace(self.fields, offset0=self.offset + offset)
        return replace(self.fields, offset=self.offset + offset)


def _stretches(x: Instr, start: int, end: int, most: int) -> Iterator[tuple[int, int]]:
    """Where each access begins, and its size. One of dwords or halves is aligned to them."""
    period, phase = number(x, "align_mul", 4) or 4, number(x, "align_offset", 0)
    while start < end:
        unit = next(n for n in (4, 2, 1) if n <= end - start and not (period % n or (phase + start) % n))
        size = unit if unit < 4 else max(n for n in _DWORDS if n <= min(most, end - start))
        yield start, size
        start += size


def _load(b: Builder, x: Instr, address: Address) -> None:
    result, is_scalar = result_of(x), address.space.startswith("s_") or address.space == "s"
    total, pieces = result.size * result.components, []
    if not total:
        raise NoModelError(f"{x.name} of booleans")
    # Before GFX12, scalar loads read whole dwords.
    end = -(-total // 4) * 4 if is_scalar and (b.gfx < Gfx.GFX12 or total > 2) else total
    for start, size in _stretches(x, 0, end, 64 if is_scalar else 16):
        opcode, name = address.opcode("load", size), b.hints.origin(result)
        opcode += "_d16" * (size < 4 and b.gfx >= Gfx.GFX9 and not is_scalar)
        if is_scalar:
            offset = [literal(address.offset + start)] * bool(address.offset + start)
            operands, what, fields = (*address.operands, *offset), RegClass(False, max(size, 4)), address.fields
        else:
            operands, what, fields = (*address.operands, *address.last), RegClass(True, size), address.at(start)
        pieces.append(b.make(opcode, what, *operands, name=None if start else name, memory=fields))
    b.define(result, *pieces)


def _store(b: Builder, x: Instr, data: Sequence[Operand], address: Address) -> None:
    if not (size := b.defs[x.sources[0].index].size):
        raise NoModelError(f"{x.name} of booleans")
    letters = "xyzw" if len(data) <= 4 else "abcdefghijklmnop"
    written = [letter in x.indices.get("wrmask", letters) for letter in letters[: len(data)]]
    for first in (at for at, is_set in enumerate(written) if is_set and not (at and written[at - 1])):
        last = [*written, False].index(False, first)
        stretches = list(_stretches(x, first * size, last * size, 16))
        pieces = b.split(b.in_vgprs(*data[first:last]), [n for _, n in stretches])
        for (start, n), piece in zip(stretches, pieces, strict=True):
            b.emit(address.opcode("store", n), [], *address.operands, piece, *address.last, memory=address.at(start))


def atomic_verb(b: Builder, x: Instr) -> Verb:
    return "returning atomic" if b.read[result_of(x).index] else "atomic"


def atomic_name(x: Instr, names: dict[str, str] = _ATOMICS) -> str:
    if (name := x.indices.get("atomic_op", "")) not in names or result_of(x).bits < 32:
        raise NoModelError(f"{x.name} with the operation {name[:20]}")
    return names[name]


def emit_atomic(b: Builder, result: Def, opcode: str, size: int, *operands: Operand, memory: MemoryFields) -> None:
    """`size` bytes come back, of which the first are the old value."""
    if b.read[result.index]:
        b.define(result, b.make(opcode, RegClass(True, size), *operands, name=b.hints.origin(result), memory=memory))
    else:
        b.emit(opcode, [], *operands, memory=memory)


def _atomic(b: Builder, x: Instr, data: Sequence[Operand], address: Address) -> None:
    """A swap has the value to compare, then the one to store. The hardware takes them the other way round."""
    result, joined = result_of(x), b.in_vgprs(*reversed(data))
    opcode = f"{address.space}_atomic_{atomic_name(x)}{'_x2' * (result.bits == 64)}"
    size = size_of(joined) if address.space == "buffer" else result.size
    emit_atomic(b, result, opcode, size, *address.operands, joined, memory=address.at(0))


def _in_buffer(b: Builder, x: Instr, descriptor: Sequence[Operand], offset: Operand, fields: MemoryFields) -> Address:
    if number(x, "offset_shift", 0):
        raise NoModelError(f"{x.name} with a shifted offset")
    if "smem-amd" in x.flags("access"):
        return Address("s_buffer", (b.in_sgprs(*descriptor), b.in_sgprs(offset)), 0, fields)
    return Address("buffer", (b.in_sgprs(*descriptor), b.in_vgprs(offset), ZERO), 0, replace(fields, offen=True))


@intrinsic("load_ssbo load_ubo")
def load_from_buffer(b: Builder, x: Instr) -> None:
    descriptor, (offset,) = b.sources(x, 4, 1)
    fields = fields_of(b, x, "load", StorageClass.BUFFER if x.name == "load_ssbo" else None)
    _load(b, x, _in_buffer(b, x, descriptor, offset, fields))


@intrinsic("store_ssbo")
def store_to_buffer(b: Builder, x: Instr) -> None:
    data, descriptor, (offset,) = b.sources(x, 0, 4, 1)
    _store(b, x, data, _in_buffer(b, x, descriptor, offset, fields_of(b, x, "store", StorageClass.BUFFER)))


@intrinsic("ssbo_atomic{,_swap}")
def atomic_in_buffer(b: Builder, x: Instr) -> None:
    descriptor, (offset,), *data = b.sources(x, 4, 1, *[1] * (1 + x.name.endswith("swap")))
    fields = fields_of(b, x, atomic_verb(b, x), StorageClass.BUFFER)
    _atomic(b, x, [value for (value,) in data], _in_buffer(b, x, descriptor, offset, fields))


@intrinsic("load_constant")
def load_constant(b: Builder, x: Instr) -> None:
    """From the shader's own table, of which it may read `range` bytes from `base` on."""
    (offset,), base = b.scalars(x, 1), number(x, "base")
    b.emit("p_constaddr", [table := b.temp(RegClass(False, 8)), b.scc()], ZERO)
    size = min(base + number(x, "range"), int("0" + b.shader.header.get("constants", "")[:9].strip("-")))
    descriptor = Operand(table), literal(size), literal(next(v for gfx, v in _RAW_FORMATS.items() if b.gfx >= gfx))
    offset = b.alu("iadd", 32, offset, literal(base)) if base else offset
    _load(b, x, _in_buffer(b, x, descriptor, offset, fields_of(b, x, "load", None)))


def _structured(b: Builder, x: Instr, sources: Sequence[Sequence[Operand]], verb: Verb) -> Address:
    """A descriptor, an offset for each lane, one for the wave, and an index that is multiplied by the stride."""
    descriptor, (offset,), (scalar,), (index,) = sources
    fields, has_format = fields_of(b, x, verb, None), "uses-format-amd" in x.flags("access")
    # These accesses need an index even if it is 0.
    needs_index = b.gfx >= Gfx.GFX11 if fields.swizzled else has_format and b.gfx == Gfx.GFX9
    fields = replace(
        fields, storage=storage_of(x), idxen=needs_index or b.known(index) != 0, offen=b.known(offset) != 0
    )
    if (
        verb == "store"
        and b.shader.header.get("shader") == "MESA_SHADER_GEOMETRY"
        and x.flags("mem_modes") == {"shader_out"}
    ):
        # A geometry shader writes each output once, and reads none.
        fields = replace(fields, semantics=frozenset({MemorySemantics.REORDER}))
    parts = [index] * fields.idxen + [offset] * fields.offen
    operands = b.in_sgprs(*descriptor), b.in_vgprs(*parts) if parts else undefined(), b.in_sgprs(scalar)
    return Address("buffer", operands, number(x, "base"), fields)


@intrinsic("load_buffer_amd")
def load_structured(b: Builder, x: Instr) -> None:
    address, result, access = _structured(b, x, b.sources(x, 4, 1, 1, 1), "load"), result_of(x), x.flags("access")
    if "sparse" in access or ("uses-format-amd" in access and (result.bits not in (16, 32) or result.components > 4)):
        raise NoModelError(f"this form of {x.name}")
    if "uses-format-amd" not in access:
        _load(b, x, address)
        return
    opcode = f"buffer_load_format_{'d16_' * (result.bits == 16)}{'xyzw'[: result.components]}"
    what = RegClass(True, result.size * result.components)
    b.define(result, b.make(opcode, what, *address.operands, name=b.hints.origin(result), memory=address.at(0)))


@intrinsic("store_buffer_amd")
def store_structured(b: Builder, x: Instr) -> None:
    data, *sources = b.sources(x, 0, 4, 1, 1, 1)
    if "uses-format-amd" in x.flags("access"):
        raise NoModelError(f"{x.name} with a format")
    _store(b, x, data, _structured(b, x, sources, "store"))


def _global(b: Builder, x: Instr, pointer: Operand, offset: Operand, verb: Verb) -> Address:
    """A sum of 64 bits, in which the offset is unsigned."""
    base, has_offset = number(x, "base", 0), b.known(offset) != 0
    fields = fields_of(b, x, verb, None if x.name == "load_smem_amd" else StorageClass.BUFFER)
    if size_of(pointer) != 8:
        raise NoModelError(f"{x.name} with an address that is not of 64 bits")
    if x.name == "load_smem_amd" or "smem-amd" in x.flags("access"):
        known = b.known(offset)
        if known is not None and 0 <= known + base < 1 << 31:
            return Address("s", (b.in_sgprs(pointer), *[ZERO] * (not known + base)), known + base, fields)
        return Address("s", (b.in_sgprs(pointer), b.in_sgprs(offset)), base, fields)
    if b.gfx >= Gfx.GFX9:
        pair = (b.in_vgprs(offset), b.in_vgprs(pointer)) if has_offset else (b.in_vgprs(pointer), undefined(4, False))
        return Address("global", pair, base, fields)
    if b.hints.has_global_buffers:
        raise NoModelError("global memory that is reached through a buffer descriptor")
    pointer = b.alu("iadd", 64, pointer, b.constant(base, 64)) if base else pointer
    pointer = b.alu("iadd", 64, pointer, b.vector([offset, ZERO])) if has_offset else pointer
    return Address("flat", (b.in_vgprs(pointer), undefined(4, False)), 0, fields)


@intrinsic("load_global_amd load_smem_amd")
def load_global(b: Builder, x: Instr) -> None:
    pointer, offset = b.scalars(x, 2)
    _load(b, x, _global(b, x, pointer, offset, "load"))


@intrinsic("store_global_amd")
def store_global(b: Builder, x: Instr) -> None:
    data, (pointer,), (offset,) = b.sources(x, 0, 1, 1)
    _store(b, x, data, _global(b, x, pointer, offset, "store"))


@intrinsic("global_atomic{,_swap}_amd")
def atomic_global(b: Builder, x: Instr) -> None:
    pointer, *data, offset = b.scalars(x, 3 + ("swap" in x.name))
    _atomic(b, x, data, _global(b, x, pointer, offset, atomic_verb(b, x)))


def _shared(b: Builder, x: Instr, offset: Operand, verb: Verb) -> Address:
    # Before GFX9, m0 says how much of LDS is in range.
    limit = (b.make("p_parallelcopy", S1, literal(-1)),) if b.gfx < Gfx.GFX9 else ()
    return Address("ds", (b.in_vgprs(offset),), number(x, "base", 0), fields_of(b, x, verb, StorageClass.SHARED), limit)


def _pair(x: Instr, address: Address, size: int) -> list[Address]:
    """The two offsets count elements, or 64 elements each."""
    stride = size * (64 if number(x, "st64") else 1)
    return [replace(address, offset=stride * number(x, name)) for name in ("offset0", "offset1")]


@intrinsic("load_shared")
def load_shared(b: Builder, x: Instr) -> None:
    _load(b, x, _shared(b, x, b.scalars(x, 1)[0], "load"))


@intrinsic("store_shared")
def store_shared(b: Builder, x: Instr) -> None:
    data, (offset,) = b.sources(x, 0, 1)
    _store(b, x, data, _shared(b, x, offset, "store"))


@intrinsic("load_shared2_amd")
def load_two_shared(b: Builder, x: Instr) -> None:
    result = result_of(x)
    what, both = RegClass(True, result.size), _pair(x, _shared(b, x, b.scalars(x, 1)[0], "load"), result.size)
    b.define(result, *(b.make(y.opcode("load", result.size), what, *y.operands, *y.last, memory=y.at(0)) for y in both))


@intrinsic("store_shared2_amd")
def store_two_shared(b: Builder, x: Instr) -> None:
    data, (offset,) = b.sources(x, 2, 1)
    size = size_of(data[0])
    for value, y in zip(data, _pair(x, _shared(b, x, offset, "store"), size), strict=True):
        b.emit(y.opcode("store", size), [], *y.operands, b.in_vgprs(value), *y.last, memory=y.at(0))


@intrinsic("shared_atomic{,_swap}")
def atomic_shared(b: Builder, x: Instr) -> None:
    (offset, *data), result = b.scalars(x, 2 + x.name.endswith("swap")), result_of(x)
    address, (name, type_) = _shared(b, x, offset, atomic_verb(b, x)), atomic_name(x, _LDS_ATOMICS).split("_")
    # From GFX11 on, the value to store comes before the one to compare.
    operands = *address.operands, *map(b.in_vgprs, data[:: -1 if b.gfx >= Gfx.GFX11 else 1]), *address.last
    stem = f"{name}_rtn" if b.read[result.index] else "write" if name == "wrxchg" else name
    emit_atomic(b, result, f"ds_{stem}_{type_}{result.bits}", result.size, *operands, memory=address.at(0))


def _scratch(b: Builder, offset: Operand) -> Address:
    if b.gfx < Gfx.GFX9:
        raise NoModelError("scratch memory before GFX9")
    fields = MemoryFields(storage=frozenset({StorageClass.SCRATCH}), semantics=frozenset({MemorySemantics.PRIVATE}))
    return Address("scratch", (b.in_vgprs(offset), undefined(4, False)), 0, fields)


@intrinsic("load_scratch")
def load_scratch(b: Builder, x: Instr) -> None:
    _load(b, x, _scratch(b, *b.scalars(x, 1)))


@intrinsic("store_scratch")
def store_scratch(b: Builder, x: Instr) -> None:
    data, (offset,) = b.sources(x, 0, 1)
    _store(b, x, data, _scratch(b, offset))
