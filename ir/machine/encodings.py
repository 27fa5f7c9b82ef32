"""Where each encoding keeps its fields, as the chapters on microcode formats in AMD's ISA guides give it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from ir.isa.target import Gfx, Target
from ir.machine.errors import ImpossibleError, UnreadableError

_VOP3 = "dst=0:8 abs=8:3 op_sel=11:4 sdst=8:7 clamp=15 op=16:10 src0=32:9 src1=41:9 src2=50:9 omod=59:2 neg=61:3"
_VOP3P = "dst=0:8 neg_hi=8:3 op_sel=11:3 op_sel_hi=59:2+14 clamp=15 op=16:7 src0=32:9 src1=41:9 src2=50:9 neg_lo=61:3"
_VINTRP = "src0=0:8 channel=8:2 attribute=10:6 op=16:2 dst=18:8"
_SMEM = "base=0:6 data=6:7"
_DS = "offset=0:16 address=32:8 data0=40:8 data1=48:8 dst=56:8"
_BUFFER = "offset=0:12 glc=14 address=32:8 data=40:8 resource=48:5 soffset=56:8"
_OLD_BUFFER = f"{_BUFFER} offen=12 idxen=13 tfe=55"
_NEW_BUFFER = f"{_BUFFER} slc=12 dlc=13 tfe=53 offen=54 idxen=55"
_IMAGE = "dmask=8:4 address=32:8 data=40:8 resource=48:5"
_OLD_IMAGE = f"{_IMAGE} unorm=12 glc=13 tfe=16 lwe=17 slc=25 sampler=53:5 d16=63"
_FLAT = "op=18:7 address=32:8 data=40:8 saddr=48:7 dst=56:8"
_EXP = "en=0:4 target=4:6 done=11 src=32:32"
_CACHE = "scope=50:2 th=52:3"
_VIMAGE = f"dim=0:3 r128=4 d16=5 a16=6 op=14:8 dmask=22:4 data=32:8 resource=41:9 {_CACHE}"

_ROWS = f"""
SOP1 8-12 101111101 1 src0=0:8 op=8:8 dst=16:7
SOPC 8-12 101111110 1 src0=0:8 src1=8:8 op=16:7
SOPP 8-12 101111111 1 imm=0:16 op=16:7
SOPK 8-12 1011 1 imm=0:16 dst=16:7 op=23:5
SOP2 8-12 10 1 src0=0:8 src1=8:8 dst=16:7 op=23:7
VOP1 8-12 0111111 1 src0=0:9 op=9:8 dst=17:8
VOPC 8-12 0111110 1 src0=0:9 src1=9:8 op=17:8
VOP2 8-12 0 1 src0=0:9 src1=9:8 dst=17:8 op=25:6
VOP3P 9-9 110100111 2 {_VOP3P}
VOP3P 10-12 110011000 2 {_VOP3P}
VOP3 8-9 110100 2 {_VOP3}
VOP3 10-12 110101 2 {_VOP3}
VOPD 11-12 110010 2 src0=0:9 src1=9:8 op_y=17:5 op=22:4 src0_y=32:9 src1_y=41:8 dst_y=49:7 dst=56:8
VINTRP 8-9 110101 1 {_VINTRP}
VINTRP 10-10 110010 1 {_VINTRP}
VINTERP_INREG 11-12 11001101 2 dst=0:8 wait_exp=8:3 op_sel=11:4 clamp=15 op=16:7 src0=32:9 src1=41:9 src2=50:9 neg=61:3
LDSDIR 11-11 11001110 1 dst=0:8 channel=8:2 attribute=10:6 wait_vdst=16:4 op=20:2
LDSDIR 12-12 11001110 1 dst=0:8 channel=8:2 attribute=10:6 wait_vdst=16:4 op=20:2 wait_vm_vsrc=23
SMEM 8-8 110000 2 {_SMEM} glc=16 imm=17 op=18:8 offset=32:20
SMEM 9-9 110000 2 {_SMEM} soe=14 glc=16 imm=17 op=18:8 offset=32:21 soffset=57:7
SMEM 10-10 111101 2 {_SMEM} dlc=14 glc=16 op=18:8 offset=32:21 soffset=57:7
SMEM 11-11 111101 2 {_SMEM} dlc=13 glc=14 op=18:8 offset=32:21 soffset=57:7
SMEM 12-12 111101 2 {_SMEM} op=13:6 scope=21:2 th=23:2 offset=32:24 soffset=57:7
DS 8-9 110110 2 {_DS} gds=16 op=17:8
DS 10-11 110110 2 {_DS} gds=17 op=18:8
DS 12-12 110110 2 {_DS} op=18:8
MUBUF 8-9 111000 2 {_OLD_BUFFER} slc=17 op=18:7
MUBUF 10-10 111000 2 {_OLD_BUFFER} dlc=15 op=18:8 slc=54
MUBUF 11-11 111000 2 {_NEW_BUFFER} op=18:8
MTBUF 8-9 111010 2 {_OLD_BUFFER} op=15:4 format=19:7 slc=54
MTBUF 10-10 111010 2 {_OLD_BUFFER} dlc=15 op=16:3+53 format=19:7 slc=54
MTBUF 11-11 111010 2 {_NEW_BUFFER} op=15:4 format=19:7
MUBUF 12-12 110001 3 soffset=0:7 op=14:8 tfe=22 data=32:8 resource=41:9 {_CACHE} format=55:7 offen=62 idxen=63
    address=64:8 offset=72:24
MIMG 8-8 111100 2 {_OLD_IMAGE} da=14 r128=15 op=18:7
MIMG 9-9 111100 2 {_OLD_IMAGE} da=14 a16=15 op=18:7
MIMG 10-10 111100 2 {_OLD_IMAGE} nsa=1:2 dim=3:3 dlc=7 r128=15 op=18:7+0 a16=62
MIMG 11-11 111100 2 {_IMAGE} nsa=0 dim=2:3 unorm=7 slc=12 dlc=13 glc=14 r128=15 a16=16 d16=17 op=18:8 tfe=53 lwe=54
    sampler=58:5
MIMG 12-12 110100 3 {_VIMAGE} tfe=55 addresses=64:32+56:8
MIMG 12-12 111001 3 {_VIMAGE} tfe=3 unorm=13 lwe=40 sampler=55:9 addresses=64:32
GLOBAL 8-8 110111 2 op=18:7 glc=16 slc=17 address=32:8 data=40:8 dst=56:8
GLOBAL 9-9 110111 2 {_FLAT} offset=0:13 segment=14:2 glc=16 slc=17
GLOBAL 10-10 110111 2 {_FLAT} offset=0:12 dlc=12 segment=14:2 glc=16 slc=17
GLOBAL 11-11 110111 2 {_FLAT} offset=0:13 dlc=13 glc=14 slc=15 segment=16:2 sve=55
GLOBAL 12-12 111011 3 saddr=0:7 op=14:8 segment=24:2 dst=32:8 sve=49 {_CACHE} data=55:8 address=64:8 offset=72:24
EXP 8-9 110001 2 {_EXP} compr=10 vm=12
EXP 10-10 111110 2 {_EXP} compr=10 vm=12
EXP 11-12 111110 2 {_EXP} row_en=13
"""
"""A row has the encoding, its generations, the top bits of its first word, its length in words, and its fields. A field
is `name=lowest bit:width`, and goes on after `+` with its higher bits. The first row that matches holds."""

_EXTENSIONS = {
    "SDWA": "src0=0:8 dst_sel=8:3 dst_unused=11:2 sdst=8:7 has_sdst=15 clamp=13 omod=14:2 src0_sel=16:3 src1_sel=24:3 "
    "sext=19+27 neg=20+28 abs=21+29 is_scalar=23+31",
    "DPP16": "src0=0:8 control=8:9 fi=18 bound_ctrl=19 neg=20+22 abs=21+23 bank_mask=24:4 row_mask=28:4",
    "DPP8": "src0=0:8 lanes=8:24",
}
"""The word that follows where `src0` asks for it."""


class _Layout(NamedTuple):
    encoding: str
    prefix: str
    length: int
    fields: dict[str, list[tuple[int, int]]]
    """The lowest bit and the width of each piece."""


def _pieces(fields: Sequence[str]) -> dict[str, list[tuple[int, int]]]:
    return {
        name: [(int(low), int(width or 1)) for low, _, width in (piece.partition(":") for piece in text.split("+"))]
        for name, text in (field.split("=") for field in fields)
    }


@cache
def _layouts(gfx: Gfx) -> tuple[_Layout, ...]:
    layouts = []
    for row in _ROWS.replace("\n    ", " ").strip().splitlines():
        encoding, span, prefix, length, *fields = row.split()
        first, last = map(int, span.split("-"))
        if first <= gfx // 10 <= last:
            layouts.append(_Layout(encoding, prefix, int(length), _pieces(fields)))
    return tuple(layouts)


_EXTENSION_FIELDS = {name: _pieces(text.split()) for name, text in _EXTENSIONS.items()}


def _split(bits: int, fields: dict[str, list[tuple[int, int]]]) -> tuple[defaultdict[str, int], int]:
    """The value of each field, and the bits that are in none."""
    values: defaultdict[str, int] = defaultdict(int)
    stray = bits
    for name, pieces in fields.items():
        value = 0
        for low, width in reversed(pieces):
            mask = (1 << width) - 1
            value, stray = value << width | bits >> low & mask, stray & ~(mask << low)
        values[name] = value
    return values, stray


class Encoded:
    """The words of one instruction, which are taken from a stream as its fields ask for them."""

    def __init__(self, stream: Sequence[int], target: Target, wave: int) -> None:
        gfx = target.gfx
        self.target, self.gfx, self.wave, self._stream = target, gfx, wave, stream
        top = f"{stream[0]:032b}"
        layout = next((layout for layout in _layouts(gfx) if top.startswith(layout.prefix)), None)
        if layout is None:
            raise ImpossibleError(f"no encoding of {gfx} starts with the bits {top[:6]}")
        self.encoding, self.length, self._layout = layout.encoding, 0, layout
        bits = sum(self.next_word() << 32 * index for index in range(layout.length))
        self.fields, stray = _split(bits, layout.fields)
        """One that the encoding lacks is 0."""
        self.has_stray_bits = bool(stray & ~(0xFFFFFFFF >> len(layout.prefix) ^ 0xFFFFFFFF))
        self._literal: int | None = None

    def next_word(self) -> int:
        if self.length == len(self._stream):
            raise UnreadableError("the code ends inside an instruction")
        self.length += 1
        return self._stream[self.length - 1]

    def literal(self) -> int:
        if self._literal is None:
            self._literal = self.next_word()
        return self._literal

    def extension(self, name: str) -> defaultdict[str, int]:
        fields, stray = _split(self.next_word(), _EXTENSION_FIELDS[name])
        self.has_stray_bits |= bool(stray)
        return fields

    def has(self, name: str) -> bool:
        return name in self._layout.fields

    def signed(self, name: str) -> int:
        sign = 1 << self._layout.fields[name][0][1] - 1
        return (self.fields[name] ^ sign) - sign
