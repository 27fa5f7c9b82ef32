"""Every opcode's terms give the same result in numpy and in SMT."""

from itertools import cycle

import pytest

from emu.isa.freedom import Freedom
from emu.isa.lift import lift
from emu.isa.machine import Machine
from emu.isa.semantics import SEMANTICS
from emu.terms.bits import lane_bit
from emu.terms.term import postorder, rebuild, rewrite, variable
from ir.isa.mode import DENORM_MODES, ROUND_MODES
from ir.isa.opcodes import OPCODES
from ir.isa.target import Gfx
from tests.effort import amount
from tests.verify.kernel.smt_values import disagreements
from verify.testing.examples import example_program
from verify.testing.samples import sample

NAMES = sorted(SEMANTICS)
_BATCH = 32


def with_approximations_as_inputs(roots, waves):
    """A solver knows nothing of an approximate function, so it is told numpy's value; all around it is compared."""
    calls = [term for term in postorder(roots) if term.op == "approximate"]
    inputs = {term: variable(f"approximation{i}", term.width, True) for i, term in enumerate(calls)}
    values = dict(zip(inputs.values(), waves.evaluate(calls), strict=True))
    return rewrite(
        roots, lambda term, args: inputs[term] if term in inputs else rebuild(term, args)
    ), waves.with_values(values)


def has_ballot(roots):
    return any(term.op == "ballot" for term in postorder(roots))


@pytest.mark.parametrize("first", range(0, len(NAMES), _BATCH))
def test_numpy_and_smt_agree(first):
    for position, name in enumerate(NAMES[first : first + _BATCH], first):
        generations = sorted(OPCODES[name].generations)
        for turn, gfx in enumerate(dict.fromkeys((generations[0], generations[-1])), position):
            denorm, rounding = DENORM_MODES[turn % 4], ROUND_MODES[turn // 4 % 4]
            mode = {"denorm32": denorm, "denorm16_64": denorm, "round32": rounding, "round16_64": rounding}
            wave = 32 if gfx >= Gfx.GFX10 and turn % 3 and "shared_vgpr" not in name else 64
            source = example_program(name, gfx, wave, mode)
            machine = Machine(source.targets[0], source.before.blocks[0].mode, wave, {})
            outputs = lift(source.before, machine, Freedom(), None, True).outputs.values()
            roots = [term for output in outputs for term in output.value]
            assert roots, name
            # A whole lane mask costs the solver as much as 64 values.
            roots = [lane_bit(root) if has_ballot([root]) and root.width == wave else root for root in roots]
            count = 1 if has_ballot(roots) else amount(3, 8)
            roots, waves = with_approximations_as_inputs(roots, sample(roots, count, wave, seed=position))
            places = list(zip(range(count), cycle((0, 17, wave - 1))))
            assert not disagreements(roots, waves, places), (name, gfx, mode)
