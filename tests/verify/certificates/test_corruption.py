"""Whatever a certificate says, the kernel rejects it or the pair is right. It never crashes."""

import copy
import random
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import cache

import msgspec
import pytest

from emu.isa.machine import UnsupportedError
from ir.limits import deep_recursion
from tests.verify.kernel import test_judge_branches, test_judge_choices, test_judge_divergent_loops, test_judge_helpers
from tests.verify.kernel.twins import SETTINGS, Twins
from verify import Settings, Verdict, check
from verify.certificates.files import Certificate
from verify.certificates.guides import Recorder
from verify.kernel.fragments import machine_for
from verify.kernel.refinement import RejectedError
from verify.routes.proofs import replayed
from verify.search.guide import Search

ROUNDS = 30
MODULES = (test_judge_branches, test_judge_choices, test_judge_divergent_loops, test_judge_helpers)
KNOWN = {twins.name: twins for module in MODULES for twins in module.PAIRS}
FAMILIES = (
    *(KNOWN[name] for name in ("loop", "result of lanes that left", "pair of two phis", "demote with no helpers")),
    Twins(
        "lemmas with choices and stand-ins",
        """
        v1: %a, v1: %b, v1: %v = p_startpgm; s1: %u = p_as_uniform %b; v1: %t = v_lshlrev_b32 2, %u
        v1: %x = v_add_u32 %t, %a; v1: %s = v_add_f32 0, %a; v1: %d = v_mov_b32 %a row_shr:1; v1: %y = v_not_b32 %d
        ds_write_b32 %v, %x; ds_write_b32 %v, %s offset0:4096; ds_write_b32 %v, %y offset0:8192
        """,
        right={
            "v_add_u32 %t, %a": "v_lshl_add_u32 %b, 2, %a",
            "v_add_f32 0": "v_mul_f32 1.0",
            "v_not_b32 %d": "v_not_b32 %a row_shr:1 bound_ctrl:1",
        },
        wrong={"another shift": {"%b, 2, %a": "%b, 3, %a"}, "another factor": {"v_mul_f32 1.0": "v_mul_f32 -1.0"}},
    ),
    Twins(
        "short",
        "v1: %a = p_startpgm; v1: %s = v_add_f32 0, %a; v1: %r = v_xor_b32 1, %s; p_unit_test 0, %r, %s",
        right={"v_add_f32 0": "v_mul_f32 1.0"},
        wrong={
            "a zero has two signs": {"v1: %r = v_xor_b32 1, %s": "v1: %z = v_add_f32 0, %a; v1: %r = v_xor_b32 1, %z"}
        },
    ),
)
WORDS = (
    ("kept", "variable", "shrinks"),
    ("made", "node", "bit", "flag", "mask", "const", "slice", "lane_bit", "left", "join", "select", "undefined"),
    ("yes", "output0", "counterpart", "negated", "positive", "zero", "computed", "value0", "undefined0"),
)


@deep_recursion()
def attempted(source):
    """What the search says of a pair, as far as it gets. With the digests of the values of each size."""
    search = Search(source, machine_for(source, source.targets[0]), SETTINGS)
    with suppress(RejectedError, UnsupportedError):
        search.prove(Recorder)
    recorder, digests = search.kernel.equality.guide, defaultdict(list)
    for value in search.kernel.graph.values:
        digests[value.size].append(recorder.names.digest(value))
    return msgspec.json.decode(msgspec.json.encode(recorder.certificate)), digests


def slots(tree):
    """Each list or dict in it, with each of its keys."""
    for key in list(tree) if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], list | dict):
            yield from slots(tree[key])


def corrupt(part, rng):
    """Changes one thing in place, and mostly keeps to the types of the format."""
    found = list(slots(part))
    parent, key = rng.choice(found)
    old, roll = parent[key], rng.random()
    alike = [tree[at] for tree, at in found if type(tree[at]) is type(old)]
    if roll < 0.15:
        del parent[key]
    elif roll < 0.3 and isinstance(parent, list):
        parent.insert(key, copy.deepcopy(rng.choice(alike)))
    elif roll < 0.55:
        parent[key] = copy.deepcopy(rng.choice(alike))
    elif isinstance(old, bool):
        parent[key] = not old
    elif isinstance(old, int):
        parent[key] = rng.choice([old + 1, old - 1, 0, 1, 2, 4, 8, -1, 1 << 40])
    elif isinstance(old, str):
        parent[key] = rng.choice(next((words for words in WORDS if old in words), WORDS[-1]))
    elif isinstance(old, list):
        old += [rng.randrange(8)] * (not old)
        rng.shuffle(old)


def invent(recipes, digests, rng, depth=2):
    """Adds a recipe for some value or mask, made of the programs' own values. Returns its index."""

    def value():
        return invent(recipes, digests, rng, depth - 1)

    def mask():
        leaves = [add("node", [bit], []) for bit in rng.sample([0, 1], 2)]
        return add("node", [], [add("lane_bit", [], [add("made", [rng.choice(digests[8])], [])]), *leaves])

    def add(op, numbers, parts):
        recipes.append([op, rng.choice([2, 4, 4, 4, 8]), rng.random() < 0.5, numbers, parts])
        return len(recipes) - 1

    match op := rng.choice(WORDS[1]) if depth and rng.random() < 0.6 else "made":
        case "const" | "slice" | "left":
            return add(op, [rng.randrange(3)], [value()] if op != "const" else [])
        case "join":
            return add(op, [], [value(), value()])
        case "select":
            return add(op, [], [value(), mask()])
        case "bit" | "flag" | "mask":
            return add(op, [], [mask()])
    return add("made", [rng.choice(rng.choice(list(digests.values())))], [])


def say_more(certificate, digests, rng):
    """Adds counterparts, cuts and stand-ins where the search gave none."""
    for given in certificate["counterparts"]:
        if rng.random() < 0.3:
            given.insert(0, invent(certificate["recipes"], digests, rng))
    for plan in (plan for each in certificate["plans"].values() for plan in each):
        for digest in (digest for each in digests.values() for digest in each if rng.random() < 0.3):
            plan["cuts"][str(digest)] = rng.randrange(3)
            plan["copies"].append(digest)
            if rng.random() < 0.3:
                plan["stand_ins"][str(digest)] = invent(certificate["recipes"], digests, rng)


def corrupted(original, digests, rng):
    while True:
        certificate = copy.deepcopy(original)
        if rng.random() < 0.4:
            say_more(certificate, digests, rng)
        for _ in range(rng.choice([0, 1, 1, 2, 4])):
            if parts := [x for x in certificate.values() if x and isinstance(x, list | dict)]:
                corrupt(rng.choice(parts), rng)
        with suppress(msgspec.ValidationError):
            if certificate != original:
                return msgspec.json.decode(msgspec.json.encode(certificate), type=Certificate)


@deep_recursion()
def is_proved(certificate, source):
    return replayed(certificate, source, machine_for(source, source.targets[0]), SETTINGS).verdict == Verdict.PROVED


@cache
def passes_tests(twins_name, why):
    twins = next(twins for twins in FAMILIES if twins.name == twins_name)
    return check(twins.pair(why), Settings(method="test", waves=256))[0].verdict == Verdict.TESTED


@pytest.mark.parametrize("twins", FAMILIES, ids=lambda twins: twins.name)
def test_a_corrupt_certificate_proves_nothing_false(twins):
    rng, outcomes = random.Random(twins.name), Counter()
    (result,) = check(twins.pair(), replace(SETTINGS, saves_proof=True))
    right = msgspec.json.decode(result.certificate[1]), attempted(twins.pair())[1]
    attempts = {why: attempted(twins.pair(why)) for why in twins.wrong}
    for _ in range(ROUNDS):
        why, certificate = rng.choice(list(twins.wrong)), corrupted(*right, rng)
        for offered, twin in ((certificate, None), (certificate, why), (corrupted(*attempts[why], rng), why)):
            outcomes[twin is None, is_accepted := is_proved(offered, twins.pair(twin))] += 1
            assert not is_accepted or passes_tests(twins.name, twin), offered
    # The test could fail: the interpreter tells a wrong twin, and the corruptions matter.
    assert not all(passes_tests(twins.name, why) for why in twins.wrong)
    assert outcomes[True, False] and not outcomes[False, True]
