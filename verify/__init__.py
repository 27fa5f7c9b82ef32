"""Testing, proving, and the command line."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Counterexample",
    "CrashError",
    "Explanation",
    "Fuzzed",
    "Hunted",
    "Mutant",
    "Result",
    "RuleResult",
    "Settings",
    "Verdict",
    "capture",
    "check",
    "explain",
    "fuzz",
    "hunt",
    "mutate",
    "prove",
]

if TYPE_CHECKING:
    from verify.checker import check
    from verify.radv.api import CrashError, Hunted, capture, hunt
    from verify.results import Counterexample, Result, Verdict
    from verify.rules.fuzzing import Fuzzed, fuzz
    from verify.rules.mutation import Mutant, mutate
    from verify.rules.preconditions import Explanation, explain
    from verify.rules.proofs import RuleResult, prove
    from verify.settings import Settings
else:
    # The command line is part of this package, and its help must not wait for numpy.
    _MODULES = (
        "results",
        "settings",
        "checker",
        "rules.proofs",
        "rules.preconditions",
        "rules.mutation",
        "rules.fuzzing",
        "radv.api",
    )

    def __getattr__(name):
        for module in _MODULES if name in __all__ else ():
            if value := getattr(import_module(f"{__name__}.{module}"), name, None):
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return __all__
