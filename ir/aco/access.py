"""What the operands and fields of a memory instruction mean."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from ir.aco.memory import MemoryFields, MemorySemantics
from ir.aco.program import Instruction
from ir.isa.addressing import AddressKind, address_kind
from ir.isa.opcodes import expand

REDUCTIONS = frozenset(expand("p_{reduce,inclusive_scan,exclusive_scan}"))
"""All but their first operand and definition is scratch."""
PERMUTES = frozenset(expand("p_bpermute{,_readlane,_shared_vgpr,_permlane,_gfx6,_gfx10w64,_gfx11w64}"))
LANE_FUNCTIONS = REDUCTIONS | PERMUTES | {"p_interp_gfx11"}
"""Pseudo instructions with a result for each lane. Their linear VGPRs and other definitions are scratch."""
EXPORTS = frozenset({"exp", "p_dual_src_export_gfx11"})
"""They never run in the lanes that WQM adds, and do not print so."""
TAKES_DERIVATIVES = re.compile(r"image_(get_lod|(sample|gather4)(?!.*_(l|lz|d|cd)(_|$)))")

_SIZES = {"byte": 1, "short": 2, "dword": 4} | {f"dwordx{n}": 4 * n for n in (2, 3, 4, 8, 16)}
_SIZES |= {str(bits): bits // 8 for bits in (8, 16, 32, 64, 96, 128)}
_PLAIN = re.compile(
    r"(?P<space>s|s_buffer|buffer|flat|global|scratch|ds)_(?P<verb>load|store|read|write)(?P<two>2(?:st64)?)?_"
    r"(?P<sign>[usib]?)(?P<size>byte|short|dword(?:x\d+)?|\d+)(?:_d16(?:_hi)?)?"
)
_READS = re.compile(r"_(load|read|sample|gather|get_|bvh(?!_stack)|msaa)|^ds_b?permute")
_HAS_NO_SUM = re.compile(r"ds_.*(2(st64)?_|swizzle|gws|ordered|append|consume|addtid|bvh|_gs_reg)|.*addtid")
_EFFECTS = {MemorySemantics.VOLATILE, MemorySemantics.ATOMIC, MemorySemantics.ACQUIRE, MemorySemantics.RELEASE}


@dataclass(frozen=True, slots=True)
class Access:
    name: str
    fields: MemoryFields
    """With the name, all that is neither an operand nor an offset. Two accesses are of one kind if these are equal."""
    has_effect: bool
    half: int | None
    """The byte at which a d16 form finds or puts its value."""
    kind: AddressKind | None = None
    summands: tuple[int, ...] = ()
    """The operands that add up to the address, less `offsets`."""
    offsets: tuple[int, ...] = ()
    """One for each stretch of bytes."""
    size: int | None = None
    """The bytes in a stretch, if they are moved as they are."""
    data: tuple[int, ...] = ()
    """The operand that each stretch is stored from."""
    signed: bool = False


def describe(instruction: Instruction) -> Access:
    """What is not understood stays in the name and fields, where it must be equal."""
    values = (*instruction.reads(), *instruction.writes())
    is_narrow = "_d16" in instruction.opcode and any(temp.reg_class.size % 4 for temp in values)
    counts = len(instruction.operands), len(instruction.definitions)
    return _describe(instruction.opcode, instruction.memory, is_narrow, *counts)


@lru_cache(1 << 12)
def _describe(name: str, fields: MemoryFields, is_narrow: bool, operands: int, definitions: int) -> Access:
    is_read = _READS.search(name) and definitions and not (fields.lds or fields.other)
    has_effect = not is_read or bool(fields.semantics & _EFFECTS)
    # The register allocator picks the d16_hi form for a narrow value that it has put in a high half.
    half = 2 * ("_d16_hi" in name) if is_narrow else None
    fields = replace(fields, disable_wqm=False, wait_vdst=None, wait_vsrc=None)
    access = Access(name.replace("_d16_hi", "_d16") if is_narrow else name, fields, has_effect, half)
    plain, kind = _PLAIN.fullmatch(name), address_kind(name, fields.storage)
    summands = _summands(name, fields, operands) if kind and (plain or not _HAS_NO_SUM.match(name)) else None
    if summands is None or any(index >= operands for index in summands):
        return access
    first, second = fields.offset + fields.offset0, fields.offset1
    rest = replace(fields, offset=0, offset0=0, offset1=0, offen=False)
    access = replace(access, fields=rest, kind=kind, summands=summands, offsets=(first + (second << 8),))
    if not plain or plain["size"] not in _SIZES or fields.lds or fields.tfe:
        return access
    size, stores = _SIZES[plain["size"]], plain["verb"] in ("store", "write")
    stride = size * (64 if plain["two"] == "2st64" else 1)
    offsets = (first * stride, second * stride) if plain["two"] else access.offsets
    start = {"ds": 1, "buffer": 3}.get(plain["space"], 2)
    data = tuple(range(start, start + len(offsets))) if stores else ()
    # Of two stores to one offset, the hardware makes only the first.
    is_odd = stores and (operands < start + len(data) or len(set(offsets)) < len(offsets))
    if is_odd or definitions != (not stores):
        return Access(name, fields, True, None)
    return replace(
        access,
        name=f"{plain['space']}_{plain['verb']}",
        half=2 * name.endswith("_hi") if "_d16" in name else None,
        offsets=offsets,
        size=size,
        data=data,
        signed=plain["sign"] in ("s", "i"),
    )


def _summands(name: str, fields: MemoryFields, operands: int) -> tuple[int, ...] | None:
    if name.startswith(("buffer_", "tbuffer_")):
        # The scalar offset is added after swizzling, so it cannot trade places with the others.
        is_swizzled = fields.swizzled or "scratch" in fields.storage or "vgpr_spill" in fields.storage
        return (1,) * fields.offen + (2,) * (not is_swizzled)
    if name.startswith(("s_load_", "s_buffer_load_")):
        return tuple(range(1, operands))
    if name.startswith(("scratch_", "flat_", "global_")):
        return (0, 1)
    return (0,) if name.startswith("ds_") else None
