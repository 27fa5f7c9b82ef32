"""Rewrite rules, and the engine that applies them."""

from ir.liberties import Permit
from ir.target import Gfx
from opt.declaration import Rewrite, Rule, Site, family, rewrite, rule
from opt.engine import Optimised, optimise
from opt.guards import Case, needs, ordered, when, where
from opt.one_line import parse_rule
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
    "Site",
    "family",
    "load_rules",
    "needs",
    "optimise",
    "ordered",
    "parse_rule",
    "rewrite",
    "rule",
    "when",
    "where",
]
