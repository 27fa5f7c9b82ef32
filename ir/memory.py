"""What the operands and fields of a memory instruction mean."""

import re
from dataclasses import dataclass, replace

from ir.program import Instruction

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


@dataclass(frozen=True, slots=True)
class Ordering:
    """The printed `storage:` and `semantics:`."""

    storage: frozenset[str]
    semantics: frozenset[str]

    @staticmethod
    def of(instruction: Instruction) -> "Ordering":
        def listed(name: str) -> list[str]:
            return [
                word for f in instruction.fields if f.startswith(f"{name}:") for word in f[len(name) + 1 :].split(",")
            ]

        storage = frozenset(_IMAGES_ARE_BUFFERS.get(word, word) for word in listed("storage"))
        return Ordering(storage, frozenset(listed("semantics")))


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


def describe(instruction: Instruction) -> Access:
    """An instruction of the format MEMORY. What is not understood stays in the shape, where it must be equal."""
    name, fields = instruction.opcode, instruction.fields
    is_read = _READS.search(name) and instruction.definitions and "lds" not in fields
    has_effect = not is_read or bool(Ordering.of(instruction).semantics & {"volatile", "atomic", "acquire"})
    summands = _summands(instruction)
    if summands is None:
        return Access(" ".join((name, *fields)), has_effect, crosses_lanes=bool(_CROSSES_LANES.search(name)))
    given = {f.partition(":")[0]: int(found[1], 0) for f in fields if (found := _OFFSET.fullmatch(f))}
    first, second = given.get("offset", given.get("offset0", 0)), given.get("offset1", 0)
    kept = [field for field in fields if not _OFFSET.fullmatch(field) and field != "offen"]
    access = Access(
        " ".join((name, *kept)),
        has_effect,
        summands,
        (first + (second << 8),),
        indexed={"offen", "idxen"} <= set(fields),
        crosses_lanes=bool(_CROSSES_LANES.search(name)),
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
    return replace(
        access,
        shape=" ".join((f"{plain['space']}_{plain['verb']}", *kept)),
        offsets=offsets,
        size=size,
        data=data,
        signed=plain["sign"] in ("s", "i"),
        half=(2 if plain["d16"].endswith("hi") else 0) if plain["d16"] else None,
    )


def _summands(instruction: Instruction) -> tuple[int, ...] | None:
    name, fields, count = instruction.opcode, instruction.fields, len(instruction.operands)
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
