"""A shader is not refuted for what its log does not say."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from ir.aco.program import Source
from ir.isa.target import Target
from verify.causes import Cause
from verify.kernel.fragments import machine_for
from verify.results import Outcome
from verify.routes.trials import run_both
from verify.settings import Settings
from verify.testing.differential import hint_from
from verify.testing.usage import usage_of

_MODES_OF_RADV = {
    "denorm32": ("flush", "keep"),
    "denorm16_64": ("keep", "flush"),
    "round32": ("ne", "tz"),
    "round16_64": ("ne", "tz"),
}


def _other_readings(source: Source) -> Iterator[tuple[Source, str]]:
    """What a log may mean by what it does not say, each with how to tell."""
    before, known = source.before, source.provenance
    assert known and source.after
    if before.launch == "any" and known.name.startswith("cs-") and known.launch == "defaulted":
        full = [replace(program, launch="full") for program in source.programs]
        advice = "it differs in a wave that starts without all its lanes; if none does, add `.launch full`"
        yield replace(source, before=full[0], after=full[1]), advice
    widths = usage_of(before, source.after).float_widths if known.mode == "defaulted" else ()
    modes = {name: values for name, values in _MODES_OF_RADV.items() if any(str(bits) in name for bits in widths)}
    for values in product(*modes.values()) if modes else ():
        mode = before.blocks[0].mode.updated(dict(zip(modes, values, strict=True)))
        old, new = (replace(p, blocks=tuple(replace(b, mode=mode) for b in p.blocks)) for p in source.programs)
        if old != before:
            advice = f"it differs in the default float mode, but maybe not with {mode}; give the true one with --mode"
            yield replace(source, before=old, after=new), advice


def unless_the_log_leaves_a_way(outcome: Outcome, source: Source, target: Target, settings: Settings) -> Outcome:
    hints = [hint_from(outcome.counterexample)] if outcome.counterexample else []
    for other, advice in _other_readings(source):
        machine = machine_for(other, target)
        trial = run_both(other, machine, settings, settings.waves, hints, explains=False, only_refutes=True)
        if trial.verdict != "differs":
            return outcome.doubted(advice, Cause.MISSING_SETTING)
    return outcome
