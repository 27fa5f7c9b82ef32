"""What the operands and fields of an access mean: of a memory instruction, an export, a barrier or a reduction."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ir.aco.program import Instruction
from ir.isa.opcodes import expand, find_opcode

_SIZES = {"byte": 1, "short": 2, "dword": 4} | {f"dwordx{n}": 4 * n for n in (2, 3, 4, 8, 16)}
_SIZES |= {str(bits): bits // 8 for bits in (8, 16, 32, 64, 96, 128)}
_PLAIN = re.compile(
    r"(?P<space>s|s_buffer|buffer|flat|global|scratch|ds)_(?P<verb>load|store|read|write)(?P<two>2(?:st64)?)?_"
    r"(?P<sign>[usib]?)(?P<size>byte|short|dword(?:x\d+)?|\d+)(?P<d16>_d16(?:_hi)?)?"
)
_READS = re.compile(r"_(load|read|sample|gather|get_|bvh|msaa)|^ds_(swizzle|b?permute)")
_CROSSES_LANES = re.compile(r"^ds_(swizzle|b?permute)|^lds_")
_OFFSET = re.compile(r"offset[01]?:(-?\d+|0x[0-9a-f]+)")
_IMAGES_ARE_BUFFERS = {"image": "buffer"}
ANY_STORAGE = "any"
"""The class of a write that names none."""
REDUCTIONS = frozenset(expand("p_{reduce,inclusive_scan,exclusive_scan}"))
"""All but their first operand and definition is scratch."""
_PERMUTES = frozenset(expand("p_bpermute{,_readlane,_shared_vgpr,_permlane,_gfx6,_gfx10w64,_gfx11w64}"))
LANE_FUNCTIONS = REDUCTIONS | _PERMUTES | {"p_interp_gfx11"}
"""Pseudo instructions with a result for each lane. Their linear VGPRs and other definitions are scratch."""
EXPORTS = frozenset({"exp", "p_dual_src_export_gfx11"})
"""They never run in the lanes that WQM adds, and do not print so."""
_FUNCTIONS = LANE_FUNCTIONS | {"p_constaddr"}
_OWN_CHANNELS = {"exp": "export", "s_sendmsg": "export", "p_barrier": "barrier", "p_init_scratch": "scratch"}


@dataclass(frozen=True, slots=True)
class Ordering:
    """The printed `storage:` and `semantics:`."""

    storage: frozenset[str]
    semantics: frozenset[str]

    @staticmethod
    def of(instruction: Instruction) -> "Ordering":
        storage = frozenset(_IMAGES_ARE_BUFFERS.get(word, word) for word in instruction.memory.storage)
        return Ordering(storage, instruction.memory.semantics)


@dataclass(frozen=True, slots=True)
class Access:
    shape: str
    """All that is neither an operand nor an offset. Two accesses are of one kind if this is equal."""
    has_effect: bool
    summands: tuple[int, ...] = ()
    """The operands that add up to the address, less `offsets`."""
    offsets: tuple[int, ...] = (0,)
    """One for each stretch of bytes."""
    size: int | None = None
    """The bytes in a stretch, if they are moved as they are."""
    data: tuple[int, ...] = ()
    """The operand that each stretch is stored from."""
    signed: bool = False
    half: int | None = None
    """The byte at which a d16 form finds or puts its value."""
    indexed: bool = False
    """The first summand is a pair: an index, and then the offset."""
    crosses_lanes: bool = False
    is_function: bool = False
    """It reads nothing that the program could write."""
    base: int | None = None
    """The operand that is a 64-bit pointer, to which the sum is added."""
    alignment: int = 1
    """Each part of the address is rounded down to a multiple of this."""


def is_access(instruction: Instruction) -> bool:
    name = instruction.opcode
    return name in _FUNCTIONS or name in _OWN_CHANNELS or find_opcode(name).format == "MEMORY"


def storage_of(instruction: Instruction) -> frozenset[str]:
    """The classes in which an access is ordered."""
    if instruction.opcode in _OWN_CHANNELS:
        return frozenset({_OWN_CHANNELS[instruction.opcode]})
    access = describe(instruction)
    is_lds = instruction.opcode.startswith("ds_") and not access.crosses_lanes
    return Ordering.of(instruction).storage or frozenset(["shared"] if is_lds else [ANY_STORAGE] * access.has_effect)


def channel_of(instruction: Instruction) -> str:
    """Side effects in one channel keep their order."""
    return ",".join(sorted(storage_of(instruction)))


def writes_in(instructions: Iterable[Instruction]) -> Iterator[tuple[Instruction, str, int]]:
    """Each side effect, with its channel and the bytes that it writes."""
    for instruction in filter(is_access, instructions):
        if (access := describe(instruction)).has_effect:
            yield instruction, channel_of(instruction), (access.size or 4) * len(access.offsets)


def _words(instruction: Instruction) -> tuple[str, ...]:
    return (*instruction.fields, *replace(instruction.memory, disable_wqm=False).words())


def describe(instruction: Instruction) -> Access:
    """What is not understood stays in the shape, where it must be equal."""
    name, fields = instruction.opcode, _words(instruction)
    if name in _FUNCTIONS or name in _OWN_CHANNELS:
        is_function, crosses = name in _FUNCTIONS, name in LANE_FUNCTIONS
        return Access(" ".join((name, *fields)), not is_function, crosses_lanes=crosses, is_function=is_function)
    is_read = _READS.search(name) and instruction.definitions and "lds" not in fields
    has_effect = not is_read or bool(Ordering.of(instruction).semantics & {"volatile", "atomic", "acquire"})
    crosses = bool(_CROSSES_LANES.search(name))
    # The register allocator picks the d16_hi form for a narrow value that it has put in a high half.
    is_narrow = "_d16" in name and any(t.reg_class.size % 4 for t in (*instruction.reads(), *instruction.writes()))
    half, stem = (2 * ("_d16_hi" in name), name.replace("_d16_hi", "_d16")) if is_narrow else (None, name)
    access = Access(" ".join((stem, *fields)), has_effect, half=half, crosses_lanes=crosses, is_function=crosses)
    if (summands := _summands(instruction)) is None:
        return access
    given = {f.partition(":")[0]: int(found[1], 0) for f in fields if (found := _OFFSET.fullmatch(f))}
    first, second = given.get("offset", given.get("offset0", 0)), given.get("offset1", 0)
    kept = [field for field in fields if not _OFFSET.fullmatch(field) and field != "offen"]
    indexed = {"offen", "idxen"} <= set(fields)
    access = replace(
        access, shape=" ".join((stem, *kept)), summands=summands, offsets=(first + (second << 8),), indexed=indexed
    )
    plain = _PLAIN.fullmatch(name)
    if not plain or plain["size"] not in _SIZES or {"lds", "tfe"} & set(fields):
        return access
    size, stores = _SIZES[plain["size"]], plain["verb"] in ("store", "write")
    stride = size * (64 if plain["two"] == "2st64" else 1)
    offsets = (first * stride, second * stride) if plain["two"] else access.offsets
    start = {"ds": 1, "buffer": 3}.get(plain["space"], 2)
    data = tuple(range(start, start + len(offsets))) if stores else ()
    if len(instruction.operands) < (start + len(data) if stores else 0) or stores == bool(instruction.definitions):
        return Access(" ".join((name, *fields)), True)
    # Scalar loads of dwords ignore the two low bits of each offset.
    alignment = 4 if name.startswith("s_") and size >= 4 else 1
    return replace(
        access,
        shape=" ".join((f"{plain['space']}_{plain['verb']}/{alignment}", *kept)),
        base={"s": 0, "global": 1}.get(plain["space"]),
        alignment=alignment,
        offsets=offsets,
        size=size,
        data=data,
        signed=plain["sign"] in ("s", "i"),
        half=(2 if plain["d16"].endswith("hi") else 0) if plain["d16"] else None,
    )


def _summands(instruction: Instruction) -> tuple[int, ...] | None:
    name, fields, count = instruction.opcode, _words(instruction), len(instruction.operands)
    if re.match(r"t?buffer_", name) and count >= 3:
        # The scalar offset is added after swizzling, so it cannot trade places with the others.
        is_swizzled = "swizzled" in fields or "scratch" in Ordering.of(instruction).storage
        return (1,) * ("offen" in fields) + (2,) * (not is_swizzled)
    if re.match(r"s_(buffer_)?load_", name) and count >= 2:
        return tuple(range(1, count))
    if name.startswith("scratch_") and count >= 2:
        return (0, 1)
    if name.startswith(("flat_", "global_")) and count >= 2:
        return (0,)
    has_two_addresses = re.search(r"2(st64)?_", name) and not _PLAIN.fullmatch(name)
    if (
        name.startswith("ds_")
        and count
        and not has_two_addresses
        and not re.search("swizzle|gws|ordered|append|consume|addtid", name)
    ):
        return (0,)
    return None
