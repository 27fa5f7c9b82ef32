"""DPP controls: which lane each lane reads."""

from collections.abc import Callable, Container
from dataclasses import dataclass

from ir.errors import InputError
from ir.isa.target import Gfx

ANY_CONTROL = "any_dpp"
"""In a rule: every control at once. It is proved with the source of each lane left open."""


@dataclass(frozen=True, slots=True)
class _Control:
    source: Callable[[int, int], int | None]
    """(lane, argument) to source lane, or None where that is out of range."""
    arguments: Container[int] = ()
    first: Gfx = Gfx.GFX8
    last: Gfx = Gfx.GFX12


_SHIFTS = range(1, 16)
_CONTROLS = {
    "row_shl": _Control(lambda lane, n: lane + n if lane % 16 + n < 16 else None, _SHIFTS),
    "row_shr": _Control(lambda lane, n: lane - n if lane % 16 >= n else None, _SHIFTS),
    "row_ror": _Control(lambda lane, n: lane & ~15 | (lane - n) & 15, _SHIFTS),
    "wave_shl": _Control(lambda lane, _: lane + 1 if lane < 63 else None, (1,), last=Gfx.GFX9),
    "wave_rol": _Control(lambda lane, _: (lane + 1) % 64, (1,), last=Gfx.GFX9),
    "wave_shr": _Control(lambda lane, _: lane - 1 if lane > 0 else None, (1,), last=Gfx.GFX9),
    "wave_ror": _Control(lambda lane, _: (lane - 1) % 64, (1,), last=Gfx.GFX9),
    "row_mirror": _Control(lambda lane, _: lane ^ 15),
    "row_half_mirror": _Control(lambda lane, _: lane ^ 7),
    "row_bcast": _Control(
        lambda lane, n: None if lane <= n else 31 if n == 31 else (lane & ~15) - 1, (15, 31), last=Gfx.GFX9
    ),
    "row_share": _Control(lambda lane, n: lane & ~15 | n, range(16), first=Gfx.GFX10),
    "row_xmask": _Control(lambda lane, n: lane ^ n, range(16), first=Gfx.GFX10),
}
_GROUP_SIZES = {"quad_perm": 4, "dpp8": 8}
CONTROL_NAMES = (*_CONTROLS, *_GROUP_SIZES)


@dataclass(frozen=True, slots=True)
class Dpp:
    """A DPP16 or DPP8 control. `bound_ctrl` and `fi` are on the instruction, as permlane has them too."""

    control: str
    arguments: tuple[int, ...] = ()
    row_mask: int = 0xF
    bank_mask: int = 0xF

    def __post_init__(self) -> None:
        if size := _GROUP_SIZES.get(self.control):
            if len(self.arguments) != size or max(self.arguments) >= size:
                raise InputError(f"{self.control} takes {size} lane numbers below {size}")
        elif control := _CONTROLS.get(self.control):
            wanted = 1 if control.arguments else 0
            if len(self.arguments) != wanted or any(n not in control.arguments for n in self.arguments):
                raise InputError(f"{self} is not a DPP control")
        if max(self.row_mask, self.bank_mask) > 0xF:
            raise InputError("row_mask and bank_mask have four bits")
        if self.is_dpp8 and self.row_mask & self.bank_mask != 0xF:
            raise InputError("dpp8 has no row_mask or bank_mask")

    @property
    def is_dpp8(self) -> bool:
        return self.control == "dpp8"

    def exists_on(self, gfx: Gfx) -> bool:
        if control := _CONTROLS.get(self.control):
            return control.first <= gfx <= control.last
        return gfx >= (Gfx.GFX10 if self.is_dpp8 else Gfx.GFX8)

    def source(self, lane: int) -> int | None:
        """The lane that `lane` reads, or None if there is none."""
        if size := _GROUP_SIZES.get(self.control):
            return lane - lane % size + self.arguments[lane % size]
        return _CONTROLS[self.control].source(lane, self.arguments[0] if self.arguments else 0)

    def enables(self, lane: int) -> bool:
        """Whether the row and bank masks let `lane` be written."""
        return bool(self.row_mask >> (lane // 16) & self.bank_mask >> (lane // 4 % 4) & 1)

    def __str__(self) -> str:
        text = self.control
        if self.arguments:
            numbers = ",".join(map(str, self.arguments))
            text += f":[{numbers}]" if self.control in _GROUP_SIZES else f":{numbers}"
        masks = (("row_mask", self.row_mask), ("bank_mask", self.bank_mask))
        return text + "".join(f" {name}:{mask:#x}" for name, mask in masks if mask != 0xF)


def swizzle_source(pattern: int, lane: int) -> int | None:
    """The lane that `ds_swizzle_b32` reads, by its offset: in bit mode, quad mode or rotate mode. None in FFT mode."""
    if pattern < 0x8000:
        return lane & 32 | (lane & pattern | pattern >> 5) & 31 ^ pattern >> 10 & 31
    if pattern < 0xC000:
        return lane & ~3 | pattern >> 2 * (lane & 3) & 3
    kept, distance = pattern & 31, (pattern >> 5 & 31) * (-1 if pattern & 0x400 else 1)
    return lane & (32 | kept) | lane + distance & 31 & ~kept if pattern < 0xE000 else None
