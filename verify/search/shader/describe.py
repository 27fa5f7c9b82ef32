"""A long program's counterexample, for people."""

from collections.abc import Iterator

from emu.interpreter.values import format_hex, format_number
from emu.terms.term import Term
from ir.aco.printer import format_instruction
from ir.aco.program import Source
from ir.aco.usage import value_types
from ir.isa.types import Type
from verify.results import Counterexample, TraceLine
from verify.search.counterexample import joined
from verify.search.shader.events import Computed
from verify.search.shader.excerpt import Key, Keys, Slice, as_pair, narrow, widen
from verify.search.shader.refute import Disagreement, Search, Witness
from verify.search.shader.walk import Walk
from verify.testing.waves import Waves


def describe(witness: Witness, search: Search, walks: tuple[Walk, Walk]) -> tuple[Counterexample, Source | None]:
    """With the pair at which the sides part, which is yet to be checked."""
    wave, lane, failure, sides = witness.wave, witness.lane, search.failure, search.sweep.sides
    keys, outputs = Keys(search.runnable), (failure.before, failure.after)
    values = [joined(keys(side), wave)[lane] for side in (search.difference.before, search.difference.after)]
    if values[0] == values[1]:
        raise AssertionError(f"the counterexample for {failure.before.name} does not replay")
    parting = _parting(witness, search)
    slices = [Slice(walk, keys, value) for walk, value in zip(walks, parting or outputs, strict=True)]
    if not parting:
        _narrow_from(outputs, slices, keys, witness)
    widen(*slices)
    width = sum(term.width for term in search.difference.before)
    traces = [
        tuple(_trace(walk, side, witness, output, format_hex(value, max(width, 8))))
        for walk, side, output, value in zip(walks, slices, outputs, values, strict=True)
    ]
    inputs, numbers = _inputs(search.memory.inputs, wave, value_types(sides.before))
    example = Counterexample(
        exec=hex(int(wave[wave.exec_term][0, 0])),
        inputs=inputs,
        numbers=numbers,
        output=failure.before.name,
        lane=lane,
        before=format_hex(values[0], max(width, 8)),
        after=format_hex(values[1], max(width, 8)),
        before_line=slices[0].instruction.line,
        after_line=slices[1].instruction.line,
        before_trace=traces[0],
        after_trace=traces[1],
        together_with=(),
        replay=(),
    )
    block = next(b for b in sides.before.blocks if any(i is slices[0].instruction for i in b.instructions))
    return example, as_pair(slices[0], slices[1], sides.source, block)


def _parting(witness: Witness, search: Search) -> tuple[Computed, Computed] | None:
    """The first value on the way to the output that is certainly not its counterpart."""
    sweep = search.sweep
    lanes = [witness.lane, *(lane for lane in range(witness.lane & ~3, (witness.lane | 3) + 1) if lane != witness.lane)]
    for before, after in sweep.mismatches_under(search.failure.before)[:8]:
        difference = Disagreement(before, after, search.runnable, search.wave)
        if any(difference.is_certain(witness.wave, lane) for lane in lanes):
            return before, after
    return None


def _narrow_from(outputs: tuple[Computed, Computed], slices: list[Slice], keys: Keys, witness: Witness) -> None:
    """From the whole output or, failing that, from one of its dwords."""

    def differs(old: Key, new: Key) -> bool:
        is_alike = [term.width for term in old] == [term.width for term in new]
        return is_alike and joined(old, witness.wave)[witness.lane] != joined(new, witness.wave)[witness.lane]

    old, new = (
        [keys(value.terms), *(keys([part]) for term in value.terms if term.width >= 32 for part in term.split(32))]
        for value in outputs
    )
    for pair in zip(old, new, strict=False):
        if narrow(slices[0], slices[1], differs, pair):
            return


def _trace(walk: Walk, side: Slice, witness: Witness, output: Computed, bits: str) -> Iterator[TraceLine]:
    types = value_types(walk.program)
    for producer in side.steps():
        instruction, shown = producer.step.instruction, []
        for temp, key in zip(instruction.writes(), producer.results, strict=True):
            value, width = joined(key, witness.wave)[witness.lane], 8 * temp.reg_class.size
            shown.append((format_hex(value, width), format_number(value, width, types.get(temp.name or ""))))
        is_root = instruction is side.instruction or not set(side.roots).isdisjoint(producer.results)
        yield TraceLine(instruction.line, format_instruction(instruction), tuple(shown), is_root)
    if all(producer.step.instruction is not output.instruction for producer in side.taken):
        text = format_instruction(output.instruction)
        yield TraceLine(output.instruction.line, text, ((bits, ""),), not side.taken)


def _inputs(
    terms: list[Term], wave: Waves, types: dict[str, Type]
) -> tuple[dict[str, str | list[str]], dict[str, list[str]]]:
    """Those that are not 0. A load's or a phi's is named for its temporary in `after`."""
    inputs: dict[str, str | list[str]] = {}
    numbers = {}
    for term in sorted(terms, key=lambda term: term.params[0]):
        values, name, width = joined([term], wave), term.params[0], max(term.width, 8)
        if any(values) and term is not wave.exec_term:
            values = values[: max(i for i, value in enumerate(values) if value) + 1 if term.varying else 1]
            listed = [format_hex(value, width) for value in values]
            inputs[name] = listed if term.varying else listed[0]
            numbers[name] = [format_number(value, width, types.get(name)) for value in values]
    return inputs, numbers
