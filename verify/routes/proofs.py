"""A pair is proved from a saved certificate, with no search."""

import msgspec

from emu.isa.machine import Machine, UnsupportedError
from ir.aco.liberties import LIBERTIES
from ir.aco.program import Source
from verify.causes import Cause
from verify.certificates.files import Certificate
from verify.certificates.guides import Replay
from verify.kernel.deadline import OutOfTimeError
from verify.kernel.fragments import Pair, accept, sharing_choices
from verify.kernel.masks import TooLargeError
from verify.kernel.refinement import RejectedError
from verify.kernel.shaders import Kernel
from verify.results import Obligation, Outcome, Verdict
from verify.routes.shaders import proved
from verify.search.choices import Behaviours, Strategy
from verify.settings import Settings


def replayed(certificate: Certificate | None, source: Source, machine: Machine, settings: Settings) -> Outcome:
    try:
        if certificate is None:
            raise RejectedError("there is none for this pair and target")
        if certificate.strategies is not None:
            return _short(
                certificate.strategies, Pair(source, machine.target, settings.strict, machine=machine), settings
            )
        return proved(Kernel(source, machine, lambda graph: Replay(certificate, graph), settings).check())
    except (RejectedError, UnsupportedError, OutOfTimeError, TooLargeError) as error:
        detail = f"no certificate was accepted: {str(error) or 'a limit was reached'}"
        return Outcome([Obligation("", Verdict.UNKNOWN, detail, cause=Cause.CERTIFICATE)])


def confirmed(outcome: Outcome, source: Source, machine: Machine, settings: Settings) -> Outcome:
    """A certificate is kept only if the kernel accepts it without the search."""
    if outcome.certificate and outcome.verdict == Verdict.PROVED:
        saved = msgspec.json.decode(outcome.certificate, type=Certificate)
        if replayed(saved, source, machine, settings).verdict != Verdict.PROVED:
            outcome.certificate = None
            outcome.warnings.append("its certificate is not saved, as the kernel did not accept it a second time")
    return outcome


def _short(strategies: list[Strategy], pair: Pair, settings: Settings) -> Outcome:
    groups = sharing_choices(pair.comparisons)
    chosen = [Behaviours(g, pair.after_values, pair.wave).of(s) for g, s in zip(groups, strategies, strict=False)]
    methods = zip(groups, accept(pair, chosen, settings), strict=True)
    obligations = [Obligation(c.name, Verdict.PROVED, how, *pair.lines(c)) for group, how in methods for c in group]
    return Outcome(obligations, {kind for strategy in strategies for kind in strategy.kinds if kind in LIBERTIES})
