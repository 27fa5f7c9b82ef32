"""Rewrite rules, and the engine that applies them."""

from ir.liberties import Permit
from ir.target import Gfx
from opt.declaration import Rewrite, Rule, rewrite, rule
from opt.engine import Optimised, optimise
from opt.guards import Case, needs, ordered, when
from opt.rule_files import load_rules
from opt.rules import RULES

__all__ = [
    "RULES",
    "Case",
    "Gfx",
    "Optimised",
    "Permit",
    "Rewrite",
    "Rule",
    "load_rules",
    "needs",
    "optimise",
    "ordered",
    "rewrite",
    "rule",
    "when",
]
