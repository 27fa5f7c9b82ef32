"""Pairs of which one side is not ACO's IR: NIR before instruction selection, or the machine code at the end."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from ir.aco.program import Source, Span
from ir.aco.titles import DISASSEMBLY, LOWERED
from ir.errors import InputError
from ir.isa.target import Gfx
from ir.logs.header import Header
from ir.logs.listings import Listing

PASSES: dict[Span, tuple[str, ...]] = {
    "isel": ("instruction selection",),
    "asm": ("post-RA optimizer", "lowering", "ILP scheduling", "waits", "hazards", "assembler"),
}
_LAST = ("s_endpgm", "s_setpc_b64", "s_code_end")


def with_listings(source: Source, listings: Sequence[Listing], log: str, headers: Collection[Header]) -> Source:
    """`source` has one dump and one target."""
    for fault in filter(None, (listing.fault for listing in listings)):
        raise fault
    source = replace(source, log=log)
    return _with_nir(source, listings) if source.span == "isel" else _with_machine_code(source, listings, headers)


def _with_nir(source: Source, listings: Sequence[Listing]) -> Source:
    from ir.nir.lift import paired
    from ir.nir.reader import read_nir

    if source.targets[0].gfx < Gfx.GFX8:
        raise InputError(f"--span isel checks GFX8 and later, and {source.targets[0]} is older")
    if not listings:
        raise InputError("no NIR is above its first dump: the log was cut, or is of a Mesa older than 25.0")
    return paired(source, [read_nir(listing.lines, listing.line) for listing in listings])


def _with_machine_code(source: Source, listings: Sequence[Listing], headers: Collection[Header]) -> Source:
    # Only this span needs their tables.
    from ir.machine.lift import paired
    from ir.machine.reader import read_lowered, read_machine_code
    from ir.machine.waits.workgroup import workgroup_of

    (target,), wave, found = source.targets, source.before.wave, {x.title: x.lines for x in listings}
    if target.gfx < Gfx.GFX8:
        raise InputError(f"--span asm reads the machine code of GFX8 and later, and {target} is older")
    if not found.get(DISASSEMBLY):
        raise InputError("no machine code follows its last dump: the log was cut, or RADV was built without LLVM")
    code = read_machine_code(found[DISASSEMBLY], target, wave)
    is_in_parts = any(x.opcode == "p_end_with_regs" for x in source.before.instructions())
    has_end = code.instructions and code.instructions[-1].instruction.opcode in _LAST
    if len(code.constant_data) < len(source.before.constant_data) or not (is_in_parts or has_end):
        raise InputError("the machine code breaks off: the log was cut here", line=found[DISASSEMBLY][-1][0])

    lines = found.get(LOWERED)
    sizes = {(header.workgroup_size, header.shared_size) for header in headers}
    group = workgroup_of(source.before, code, *(sizes.pop() if len(sizes) == 1 else (None, None)))
    lowered = (lambda: paired(source, read_lowered(lines, target, wave), group)) if lines else None
    return paired(source, code, group, lowered)
