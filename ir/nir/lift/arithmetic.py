"""NIR's ALU instructions, one component at a time."""

from ir.aco.program import PRECISE, Operand
from ir.nir.lift.builder import Builder, NoModelError, result_of
from ir.nir.lift.hints import name_of
from ir.nir.opcodes import NIR_OPS, NirOp
from ir.nir.shader import Instr

_PRESERVED = {"sz": "Sz", "inf": "Inf", "nan": "NaN"}
_HARMLESS = frozenset({"nsw", "nuw"})
"""Promises that an integer does not wrap. To ignore one grants nothing."""


def float_flags(words: frozenset[str]) -> frozenset[str]:
    """NIR prints only the first of `no-contract`, `no-reassoc` and `no-transform`, so each may hide those after it."""
    flags: set[str] = set()
    for word in words - _HARMLESS - {"fp-fast-math", "no-transform"}:
        kind, _, members = word.partition(":")
        if kind == "preserve" and _PRESERVED.keys() >= {*members.split(",")}:
            flags.update(_PRESERVED[member] for member in members.split(","))
        elif word == "exact" or word in PRECISE:
            flags |= {word} if word == "no-reassoc" else PRECISE
        else:
            raise NoModelError(f"the flag {word[:40]}")
    return frozenset(flags)


def _sources(b: Builder, x: Instr, op: NirOp) -> list[list[Operand]]:
    result = result_of(x)
    sources = [b.parts(source) for source in x.sources]
    if [len(parts) for parts in sources] != [type_.size or result.components for type_ in op.inputs]:
        raise NoModelError(f"{x.name} with these sources")
    first = b.defs[x.sources[0].index]
    is_uniform_choice = op.inputs[0].kind == "b" and first.bits == 1 and not first.is_divergent
    if (
        is_uniform_choice
        and b.hints.opcode(result).startswith("s_")
        and (result.bits == 1 or b.hints.is_scalar(result))
    ):
        sources[0] = list(map(b.vote, sources[0]))
    return sources


def translate_alu(b: Builder, x: Instr) -> None:
    if not (op := NIR_OPS.get(x.name)):
        raise NoModelError(f"NIR's {x.name}")
    result, sources = result_of(x), _sources(b, x, op)
    widths = [b.defs[source.index].bits for source in x.sources]
    if (bit_size := op.bit_size(widths)) not in (op.bit_sizes or (0,)) or any(
        bits != (type_.bits or bit_size)
        for type_, bits in zip((op.output, *op.inputs), (result.bits, *widths), strict=True)
    ):
        raise NoModelError(f"{x.name} with these bit sizes")
    parts = [part for source in sources for part in source] if op.is_copy else _computed(b, x, op, bit_size, sources)
    if len(parts) != result.components:
        raise NoModelError(f"{x.name} with this result")
    if b.hints.is_first_lane(result):
        b.define(result, *parts)
    else:
        b.values[result.index] = parts


def _computed(b: Builder, x: Instr, op: NirOp, bit_size: int, sources: list[list[Operand]]) -> list[Operand]:
    result, opcode = result_of(x), op.opcode(bit_size)
    has_floats = any(type_.is_float for type_ in (*opcode.results, *opcode.operands))
    flags, name = float_flags(x.words) if has_floats else frozenset(), b.hints.computed_name(result) or name_of(result)
    names = [f"{name}_{at * result.size}" if at else name for at in range(result.components)]
    temps = [b.temp(b.class_of(result.bits), name) for name in names]
    if op.output.size:
        b.emit(opcode.name, temps, *(part for source in sources for part in source), flags=flags)
    for at, temp in enumerate(temps) if not op.output.size else ():
        own = (source if type_.size else [source[at]] for type_, source in zip(op.inputs, sources, strict=True))
        b.emit(opcode.name, [temp], *(part for source in own for part in source), flags=flags)
    return [Operand(temp) for temp in temps]
