"""Model-labelled pairs, each with its wrong twins, and the kernel as their only judge."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

import pytest

from emu.isa.machine import UnsupportedError
from ir import InputError
from ir.limits import deep_recursion
from tests.pairs import block, edited, pair
from verify.kernel.fragments import Pair, accept, machine_for, sharing_choices
from verify.kernel.refinement import RejectedError
from verify.search.choices import Behaviours, Strategy
from verify.search.direct import find
from verify.search.guide import Search
from verify.settings import Settings

SETTINGS = Settings(method="prove", timeout=10, waves=48)
Edits = Mapping[str, str]


def flat(text):
    return "; ".join(filter(None, (" ".join(part.split()) for part in re.split("[;\n]", text))))


def unallocated(text):
    return re.sub(r"(%[a-z]\w*):(?:[sv]\[[\d-]+\](?:\[\d+:\d+\])?|vcc(?:_lo)?)", r"\1", text)


@cache
def source(before, after, header=".target gfx10.3"):
    """`BB3 <- 1 2` begins a block with these predecessors. `BB3 <- 1 / 2` gives the logical ones, then the linear."""

    def spelt(match):
        return block(match[1], *(numbers.split() for numbers in match[2].split("/")))

    return pair(*(re.sub(r"BB(\d+) <-([\d /]*)", spelt, side) for side in (before, after)), header)


@dataclass(frozen=True)
class Twins:
    name: str
    before: str
    right: str | Edits | None = None
    """An `after`, or the edits that make it from `before`. With none, no right pair is tried."""
    wrong: Mapping[str, str | Edits] = field(default_factory=dict)
    """By why each is wrong: an `after`, or the edits that make it from the right one."""
    header: str = ".target gfx10.3"
    is_allocated_after: bool = False
    """The registers in `before` are only there for `after` to inherit."""

    def pair(self, why=None):
        before = after = flat(self.before)
        for change in (self.right or {}, self.wrong[why] if why else {}):
            after = flat(change) if isinstance(change, str) else edited(after, change)
        return source(unallocated(before) if self.is_allocated_after else before, after, self.header)


def cases(*families):
    return pytest.mark.parametrize(
        ("twins", "why"),
        [
            pytest.param(twins, why, id=f"{twins.name}: {why or 'right'}")
            for twins in families
            for why in (*[None] * (twins.right is not None), *twins.wrong)
        ],
    )


@deep_recursion()
def is_accepted(source, guide=Search, settings=SETTINGS):
    """As a whole shader. A time limit or a crash is no answer, and fails the test."""
    try:
        guide(source, machine_for(source, source.targets[0]), settings).prove()
    except (RejectedError, UnsupportedError):
        return False
    return True


def short_pair(source):
    if any(program.has_control_flow for program in source.programs):
        return None
    try:
        lifted = Pair(source, source.targets[0])
    except InputError:
        return None
    return lifted if lifted.comparisons else None


@deep_recursion()
def is_accepted_whole(lifted):
    """As one lemma. Where the search would give up, the kernel is offered the likeliest choices all the same."""
    chosen = []
    for group in sharing_choices(lifted.comparisons):
        options = Behaviours(group, lifted.after_values, lifted.wave)
        found = next(find(lifted, group, SETTINGS)).strategy
        chosen.append(options.of(found or Strategy(options.following | options.fusing)))
    try:
        accept(lifted, chosen, SETTINGS)
    except RejectedError:
        return False
    return True


def judge(twins, why):
    checked = twins.pair(why)
    assert is_accepted(checked) == (why is None)
    if lifted := short_pair(checked):
        assert is_accepted_whole(lifted) == (why is None)
