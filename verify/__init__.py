"""Testing, proving, and the command line."""

from verify.checker import check
from verify.results import Counterexample, Result, Verdict
from verify.rule_proofs import RuleResult, prove
from verify.settings import Settings

__all__ = ["Counterexample", "Result", "RuleResult", "Settings", "Verdict", "check", "prove"]
