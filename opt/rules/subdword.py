"""Bytes and words: extracts that the reader can make, and inserts that the producer can."""

from collections.abc import Iterator
from itertools import product

from ir.aco.program import Selection
from opt.language.declaration import Rewrite, family, rewrite, rule
from opt.rules.output_modifiers import call

_FIELDS = [Selection(offset, size) for size in (1, 2) for offset in range(0, 4, size)]
_SELECTIONS = [Selection(field.offset, field.size, signed) for field in _FIELDS for signed in (False, True)]
_HIGH, _LOW = Selection(2, 2), Selection(0, 2)
_WITH_DST_SEL = family(
    """v_{add,sub,min,max}_u32 v_{min,max,ashrrev}_i32 v_{and,or,xor,lshlrev,lshrrev}_b32 v_mul_u32_u24
    v_cvt_{u,i}32_f32"""
)


def _arguments(field: Selection) -> str:
    return f"{field.offset // field.size}, {8 * field.size}"


def _extracts(selection: Selection, sizes: tuple[int, ...] = (4,)) -> Iterator[str]:
    """The ways in which %t comes to be that part of %a, extended to one of these sizes."""
    extract = f"p_extract %a, {_arguments(selection)}, {int(selection.signed)}"
    for held, size in (("v1", 4), ("v2b", 2)):
        for source, source_size in (("v1", 4), ("v2b", 2), ("v1b", 1)):
            if size in sizes and selection.offset + selection.size <= source_size:
                yield f"{source}: %a = p_startpgm; {held}: %t = {extract}"
    yield f"s1: %a = p_startpgm; s1: %t, s1: %c:scc = {extract}"


def _halves(half: Selection) -> Iterator[str]:
    """The ways in which the low 16 bits of %t come to be that half of %a."""
    yield f"v2b: %{'x, v2b: %t' if half.offset else 't, v2b: %x'} = p_split_vector %a"
    yield f"v2b: %t = p_extract_vector %a, {half.offset // 2}"
    for signed in (False, True):
        yield from _extracts(Selection(half.offset, 2, signed), (4, 2))


@rule(stage="propagate")
def read_low_half() -> Iterator[Rewrite]:
    """A 16-bit operand reads the low half of a dword as it is."""
    for extract in _halves(_LOW):
        yield rewrite(f"{extract}; %r = any_b16 %t => %r = any_b16 %a")


@rule
def extract_to_opsel() -> Iterator[Rewrite]:
    """It reads the high half with opsel, where it has that."""
    for extract in _halves(_HIGH):
        yield rewrite(f"{extract}; %r = any_b16 %t => %r = any_b16 hi(%a)")


@rule(stage="select")
def extract_to_sdwa() -> Iterator[Rewrite]:
    """An extract becomes the SDWA selection of its reader."""
    for extract in _halves(_HIGH):
        yield rewrite(f"{extract}; %r = any_b16 %t => %r = any_b16 %a src0_sel:{_HIGH}")
    for selection, bits in product(_SELECTIONS, (32, 16)):
        for extract in _extracts(selection, (4, bits // 8)) if 8 * selection.size < bits else ():
            yield rewrite(f"{extract}; %r = any_b{bits} %t => %r = any_b{bits} %a src0_sel:{selection}")


@rule
def extract_to_ubyte() -> Iterator[Rewrite]:
    """A byte that is converted to f32 is read by v_cvt_f32_ubyteN."""
    for byte, kind in product(range(4), "ui"):
        for extract in _extracts(Selection(byte, 1)):
            yield rewrite(f"{extract}; %r = v_cvt_f32_{kind}32 %t => %r = v_cvt_f32_ubyte{byte} %a")


@rule
def extract_shifted_out() -> Iterator[Rewrite]:
    """An extract of low bits is dropped before a left shift that loses all the others."""
    for selection in _SELECTIONS:
        for extract in _extracts(selection) if selection.offset == 0 else ():
            shift = f"%r = v_lshlrev_b32 {32 - 8 * selection.size}"
            yield rewrite(f"{extract}; {shift}, %t => {shift}, %a")


@rule
def extract_of_extract() -> Iterator[Rewrite]:
    """A part of a part is one extract."""
    for word, signed, byte in product((_LOW, _HIGH), (0, 1), _SELECTIONS[:4]):
        both = Selection(word.offset + byte.offset, 1)
        yield rewrite(
            f"""
            v1: %t = p_extract %a, {_arguments(word)}, {signed}
            v1: %r = p_extract %t, {_arguments(byte)}, {int(byte.signed)}
            =>
            v1: %r = p_extract %a, {_arguments(both)}, {int(byte.signed)}
            """
        )


@rule
def insert_to_sdwa() -> Iterator[Rewrite]:
    """An insert, or an extract of low bits, becomes the dst_sel of its producer."""
    inserts = {f"p_insert %t, {_arguments(field)}": field for field in _FIELDS}
    inserts |= {f"p_extract %t, {_arguments(field)}, 0": field for field in _FIELDS if field.offset == 0}
    for opcode, (insert, field) in product(_WITH_DST_SEL, inserts.items()):
        yield rewrite(f"%t = {call(opcode)}; v1: %r = {insert} => %r = {call(opcode)} dst_sel:{field}")


@rule
def insert_to_lshl_or() -> Iterator[Rewrite]:
    """An insert into the top bits is a shift, which an or or an add can absorb."""
    for field, (reader, opcode) in product(
        (_HIGH, Selection(3, 1)), (("v_or_b32", "or_b32"), ("v_add_u32", "add_u32"))
    ):
        before = f"v1: %t = p_insert %a, {_arguments(field)}; %r = {reader} %t, %b"
        yield rewrite(f"{before} => %r = v_lshl_{opcode} %a, {8 * field.offset}, %b")
