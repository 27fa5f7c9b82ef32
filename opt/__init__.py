"""Rewrite rules, and the engine that applies them."""

from ir.aco.liberties import Permit
from ir.isa.target import Gfx
from opt.engine.optimiser import Optimised, optimise
from opt.language.declaration import Rewrite, Rule, Site, family, rewrite, rule
from opt.language.guards import Case, needs, ordered, when, where
from opt.language.one_line import parse_rule
from opt.rules import RULES
from opt.rules.files import load_rules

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
