"""Random changes to the `after` of a pair. Whatever mutant the interpreter refutes, the prover must never prove."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from random import Random

from ir.aco.flow import is_phi
from ir.aco.printer import format_source
from ir.aco.program import NULL, Instruction, Operand, Source, Temp
from ir.aco.reader import parse
from ir.errors import InputError
from ir.isa.constants import INLINE_FLOATS, Constant
from ir.isa.opcodes import OPCODES, find_opcode

_CONSTANTS = ("0", "1", "-1", "2", "16", "0x8000", "0x3c00", "0x7fffff", "0x80000000", *INLINE_FLOATS)
_MASK_OPCODES = (
    "s_and_b",
    "s_andn2_b",
    "s_or_b",
    "s_xor_b",
    "s_and_saveexec_b",
    "s_or_saveexec_b",
    "s_wqm_b",
    "s_not_b",
)
_Change = Callable[[Sequence[Instruction], int, Random], Iterator[Mapping[int, Sequence[Instruction]]]]
"""Gives ways to change the instruction at a position: what takes the place of each that changes."""


def _with_operand(instruction: Instruction, index: int, new: Operand) -> Instruction:
    return replace(instruction, operands=(*instruction.operands[:index], new, *instruction.operands[index + 1 :]))


def _operand(code: Sequence[Instruction], at: int, rng: Random) -> Iterator[Mapping[int, Sequence[Instruction]]]:
    old = code[at]
    if old.operands:
        operand = old.operands[index := rng.randrange(len(old.operands))]
        wanted = operand.temp and operand.temp.reg_class
        if others := [t for x in code[:at] for t in x.writes() if t.reg_class == wanted and t != operand.source]:
            yield {at: [_with_operand(old, index, operand.with_source(rng.choice(others[-8:])))]}
        yield {at: [replace(old, operands=tuple(rng.sample(old.operands, len(old.operands))))]}
        yield {at: [_with_operand(old, index, operand.with_source(Constant(rng.choice(_CONSTANTS))))]}


def _modifier(code: Sequence[Instruction], at: int, rng: Random) -> Iterator[Mapping[int, Sequence[Instruction]]]:
    old = code[at]
    if find_opcode(old.opcode).is_valu and old.operands:
        operand = old.operands[index := rng.randrange(len(old.operands))]
        yield {at: [_with_operand(old, index, replace(operand, neg=not operand.neg))]}
        yield {at: [_with_operand(old, index, replace(operand, abs=not operand.abs))]}
        yield {at: [replace(old, clamp=not old.clamp)]}
        yield {at: [replace(old, omod=rng.randrange(-1, 3))]}
    if old.dpp:
        yield {at: [replace(old, fetch_inactive=not old.fetch_inactive)]}
    if old.opcode.startswith(("buffer_", "global_", "scratch_", "ds_")):
        name = "offset0" if old.opcode.startswith("ds_") else "offset"
        yield {at: [replace(old, memory=replace(old.memory, **{name: getattr(old.memory, name) ^ 4}))]}


def _opcode(code: Sequence[Instruction], at: int, rng: Random) -> Iterator[Mapping[int, Sequence[Instruction]]]:
    if (opcode := find_opcode(code[at].opcode)).typed:
        kind = (opcode.format, opcode.results, opcode.operands, opcode.generations)
        like = [x.name for x in OPCODES.values() if (x.format, x.results, x.operands, x.generations) == kind]
        yield {at: [replace(code[at], opcode=rng.choice(like or [opcode.name]))]}


def _register(code: Sequence[Instruction], at: int, rng: Random) -> Iterator[Mapping[int, Sequence[Instruction]]]:
    """A temporary gets the register of another, as from a wrong allocator; or only its definition does."""

    def is_movable(temp: Temp) -> bool:
        return bool(temp.name and temp.register and (temp.register.is_vgpr or temp.register.number < NULL - 19))

    for temp in filter(is_movable, code[at].writes() if code[at].opcode != "p_startpgm" else ()):
        others = [t for x in code for t in x.writes() if is_movable(t) and t.reg_class == temp.reg_class]
        new = replace(temp, register=rng.choice(others).register)

        def moved(instruction: Instruction, old: Temp = temp, new: Temp = new) -> list[Instruction]:
            definitions = tuple(replace(d, temp=new) if d.temp == old else d for d in instruction.definitions)
            operands = tuple(x.with_source(new) if x.source == old else x for x in instruction.operands)
            return [instruction.with_values(definitions, operands)]

        yield {at: moved(code[at])}
        yield from [{i: moved(x) for i, x in enumerate(code) if temp in (*x.reads(), *x.writes())}] * 2


def _exec(code: Sequence[Instruction], at: int, rng: Random) -> Iterator[Mapping[int, Sequence[Instruction]]]:
    old = code[at]
    if old.masks:
        yield {at: [replace(old, masks=(rng.choice(old.masks), rng.choice(old.masks)))]}
    if old.opcode.startswith(("p_discard", "p_demote", "p_exit_early", "p_end_wqm")):
        yield {at: []}
    if any(temp.register and temp.register.is_exec for temp in old.writes()) and not is_phi(old):
        yield {at: []}
        yield from _operand(code, at, rng)
        yield from _order(code, at, rng)
        if old.opcode.startswith(_MASK_OPCODES):
            place = _MASK_OPCODES.index(old.opcode[:-2])
            yield {at: [replace(old, opcode=_MASK_OPCODES[place ^ 1] + old.opcode[-2:])]}


def _order(code: Sequence[Instruction], at: int, rng: Random) -> Iterator[Mapping[int, Sequence[Instruction]]]:
    """It moves within its block, past the phis and short of the branch."""

    def is_fixed(instruction: Instruction) -> bool:
        return is_phi(instruction) or instruction.opcode.startswith(("p_startpgm", "p_branch", "p_cbranch", "s_endpgm"))

    other = at + rng.choice((-4, -2, -1, 1, 2, 4))
    if 0 <= other < len(code) and not any(map(is_fixed, code[min(at, other) : max(at, other) + 1])):
        yield {at: [], other: [code[at], code[other]] if other < at else [code[other], code[at]]}


def _phi(code: Sequence[Instruction], at: int, rng: Random) -> Iterator[Mapping[int, Sequence[Instruction]]]:
    if is_phi(old := code[at]):
        yield {at: [replace(old, operands=old.operands[::-1])]}
        yield {at: [replace(old, operands=(rng.choice(old.operands),) * len(old.operands))]}
        yield from _operand(code, at, rng)


CHANGES: dict[str, _Change] = {
    "operand": _operand,
    "modifier": _modifier,
    "opcode": _opcode,
    "register": _register,
    "exec": _exec,
    "order": _order,
    "phi": _phi,
}


def mutant_of(source: Source, rng: Random) -> tuple[str, Source] | None:
    """The kind of change, and the pair on one of its targets. None if what was drawn is no new program."""
    assert source.after
    code, kind = list(source.after.instructions()), rng.choice(list(CHANGES))
    positions = rng.sample(range(len(code)), len(code))
    ways = next(filter(None, (list(CHANGES[kind](code, at, rng)) for at in positions)), None)
    if not ways:
        return None
    changes, numbers = rng.choice(ways), iter(range(len(code)))
    blocks = [
        replace(
            block, instructions=tuple(new for old in block.instructions for new in changes.get(next(numbers), [old]))
        )
        for block in source.after.blocks
    ]
    after = replace(source.after, blocks=tuple(blocks))
    try:
        # Through text, so that it is a program that a user could have given.
        read = parse(
            format_source(replace(source, after=after, targets=(rng.choice(source.targets),))), file=source.file
        )
    except InputError:
        return None
    return (kind, replace(read, provenance=source.provenance)) if after != source.after else None
