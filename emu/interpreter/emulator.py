"""Run a program on many waves at once."""

from collections.abc import Mapping

import numpy as np

from emu.interpreter.shaders import ShaderEmulator, needs_interpreter
from emu.interpreter.values import (
    Input,
    Scalar,
    Value,
    exec_masks,
    input_bits,
)
from emu.isa.freedom import Freedom
from emu.isa.lift import Lifted, lift
from emu.isa.machine import Machine, UnsupportedError
from emu.kernels.arrays import UNSIGNED, Array
from emu.terms.evaluate import Evaluator
from emu.terms.term import Term, postorder
from ir.aco.program import Source
from ir.aco.usage import value_types
from ir.api import public
from ir.errors import InputError, unknown
from ir.isa.target import Target


class Emulator:
    """A program made ready to run on one target. Raises UnsupportedError for an instruction with no model.

    Straight-line arithmetic runs as one graph of terms, which is fastest, and anything else on the interpreter.
    With `trace`, every temporary is an output too, named as in the text: `%t`.
    """

    @public
    def __init__(self, source: Source, target: Target | None = None, *, after: bool = False, trace: bool = False):
        program, peer = (source.after, source.before) if after else (source.before, source.after)
        if program is None:
            raise InputError("this is one program, not a pair", source.file)
        self.wave = program.wave
        self.machine = Machine(target or source.targets[0], program.blocks[0].mode, self.wave, source.answers)
        self.types = value_types(*source.programs)
        self.shader: ShaderEmulator | None = None
        if needs_interpreter(program):
            self.shader = ShaderEmulator(source, target, after=after, trace=trace)
            return
        self.lifted = lift(program, self.machine, Freedom(), peer, not after)
        self._values = _named_values(self.lifted, trace)
        roots = [term for value, active, is_vgpr in self._values.values() for term in (*value, *[active] * is_vgpr)]
        self._check_support(roots, source.file)
        self.inputs: dict[str, tuple[Term, ...]] = dict(self.lifted.inputs)
        """The declared inputs, then registers that are read before any write and values that are undefined."""
        declared = {term for terms in self.inputs.values() for term in terms}
        order = postorder(roots)
        self._hidden = [t for t in order if t.op == "input" and t not in declared and t.params[0] != "exec"]
        # To see what is undefined, only what depends on a hidden input is run again.
        unsettled, settled = _split_at(self._hidden, order)
        self._evaluate = Evaluator(dict.fromkeys((*roots, *settled)), self.wave)
        self._evaluate_again = Evaluator(dict.fromkeys(t for t in roots if t in unsettled), self.wave, settled)
        self.inputs |= {term.params[0]: (term,) for term in self._hidden if term.params[0] not in self.inputs}
        self._approximate = {
            name: any(term.op == "approximate" for term in postorder(value))
            for name, (value, _, _) in self._values.items()
        }

    def _check_support(self, roots: list[Term], file: str) -> None:
        lifted = self.lifted
        problems = lifted.unsupported + [lifted.unmodelled[t.params[0]] for t in postorder(roots) if t.op == "opaque"]
        problems += [
            (step.instruction.line, f"a VGPR as an operand of {step.instruction.opcode}")
            for step in lifted.steps
            if any(
                term.varying and not temp.reg_class.is_vgpr
                for temp, value in zip(step.instruction.writes(), step.values, strict=True)
                for term in value
            )
        ]
        if problems:
            line, what = min(problems)
            raise UnsupportedError(f"not modelled: {what}", file, line)

    @public
    def run(self, inputs: Mapping[str, Input], exec_mask: Scalar | Array | None = None) -> dict[str, Value]:
        """Run one wave, or as many as the arrays among the inputs have rows. An input that is left out is 0.

        An input is a value for all lanes, a list with one for each lane, or an array of bits or of floats.
        """
        if self.shader:
            return self.shader.run(inputs, exec_mask)
        arrays: dict[Term, Array] = {}
        for name, given in inputs.items():
            name = name if name in self.inputs else name.removeprefix("%")
            if name not in self.inputs:
                raise unknown("input", name, self.inputs)
            if self.inputs[name][0] in arrays:
                raise InputError(f"input {name} is given twice")
            try:
                arrays |= self._split(name, given)
            except InputError as error:
                raise InputError(f"input {name}: {error.cause}") from None
        masks = exec_masks(exec_mask, self.wave)
        counts = {len(array) for array in (masks, *arrays.values())} - {1}
        if len(counts) > 1:
            raise InputError(f"the inputs differ in their numbers of waves: {sorted(counts)}")
        waves = max(counts, default=1)

        def evaluate(evaluator: Evaluator, filler: int, known: dict[Term, Array]) -> dict[Term, Array]:
            complete = {}
            for term in evaluator.inputs:
                if term in known and term not in self._hidden:
                    complete[term] = known[term]
                    continue
                fill = filler * (term.digest | 1) if term in self._hidden else 0
                missing = np.array(fill % (1 << term.width), UNSIGNED[term.width])
                array = arrays.get(term, masks if term.params[0] == "exec" else missing)
                complete[term] = np.broadcast_to(array, (waves, self.wave if term.varying else 1))
            return known | dict(zip(evaluator.roots, evaluator(complete, waves), strict=True))

        results = evaluate(self._evaluate, 0, {})
        fillers = (1, -1) if any(term not in arrays for term in self._hidden) else ()
        others = [evaluate(self._evaluate_again, filler, results) for filler in fillers]
        return {name: self._value(name, results, others) for name in self._values}

    def _value(self, name: str, results: dict[Term, Array], others: list[dict[Term, Array]]) -> Value:
        terms, active, is_vgpr = self._values[name]
        shape = (len(results[terms[0]]), self.wave if is_vgpr else 1)
        defined = np.broadcast_to(True, shape)
        for other in others:
            for term in terms:
                defined = defined & (other[term] == results[term])
        parts = tuple(np.broadcast_to(results[term], shape) for term in terms)
        lanes = np.broadcast_to(results[active] if is_vgpr else True, shape)
        return Value(parts, sum(term.width for term in terms), lanes, defined, self._approximate[name])

    def _split(self, name: str, given: Input) -> dict[Term, Array]:
        terms = self.inputs[name]
        width, lanes = sum(term.width for term in terms), self.wave if terms[0].varying else 1
        array = input_bits(given, width, lanes, self.types.get(name))
        if len(terms) == 1:
            return {terms[0]: array.astype(UNSIGNED[width], copy=False)}
        parts = {}
        if array.dtype.kind != "u":
            array = array.astype(object)
        elif array.itemsize < 8:
            array = array.astype(np.uint64)
        for term in terms:
            parts[term] = (array & (1 << term.width) - 1).astype(UNSIGNED[term.width])
            array = array >> term.width
        return parts


def _split_at(hidden: list[Term], order: list[Term]) -> tuple[set[Term], set[Term]]:
    """The terms that depend on a hidden input, and the others that those read, less constants."""
    unsettled = set(hidden)
    for term in order:
        if not unsettled.isdisjoint(term.args):
            unsettled.add(term)
    return unsettled, {arg for term in unsettled for arg in term.args if arg not in unsettled and arg.op != "const"}


def _named_values(lifted: Lifted, trace: bool) -> dict[str, tuple[tuple[Term, ...], Term, bool]]:
    values = {}
    for position, step in enumerate(lifted.steps if trace else ()):
        for index, (temp, value) in enumerate(zip(step.instruction.writes(), step.values, strict=True)):
            values[trace_name(temp.name, position, index)] = (value, step.active, temp.reg_class.is_vgpr)
    for name, output in lifted.outputs.items():
        if not output.effect:
            # `v1: undef` differs between lanes, though it is no temporary.
            values[name] = (output.value, output.active, output.is_vgpr or any(term.varying for term in output.value))
    return values


def trace_name(name: str | None, position: int, index: int) -> str:
    """What a traced definition is called. A bare register has only its place in the program."""
    return f"%{name or f'0@{position}.{index}'}"


@public
def run(source: Source, inputs: Mapping[str, Input], exec_mask: Scalar | Array | None = None) -> dict[str, Value]:
    """Run a program, or a pair's `before`, on its first target."""
    return Emulator(source).run(inputs, exec_mask)
