"""Guides that lie. They reach the checks that the search never trips, and so must not be believed."""

from dataclasses import dataclass

import pytest

from emu.terms.term import const, postorder
from ir import InputError, parse
from tests.pairs import edited
from tests.verify.kernel.twins import SETTINGS, flat, is_accepted, source
from verify.kernel.certificate import Cut, Invariant, Relation
from verify.kernel.fragments import Pair, accept, machine_for
from verify.kernel.masks import ALL
from verify.kernel.refinement import RejectedError
from verify.kernel.values import Site
from verify.search.guide import Search


def twin(text, edits=None, header=".target gfx10.3"):
    return source(flat(text), edited(flat(text), edits or {}), header)


def loop(above="", body="", below="", back="", inputs="s1: %n, v1: %v, v1: %a"):
    return f"""
    BB0 <-; {inputs} = p_startpgm; {above}; p_branch
    BB1 <- 0 2; s1: %i = p_linear_phi 0, %j; {body}; s1: %j, s1: %0:scc = s_add_u32 %i, 1
    s1: %c:scc = s_cmp_lt_u32 %j, %n; p_cbranch_z %c:scc BB3, BB2
    BB2 <- 1; {back}; p_branch
    BB3 <- 1; {below}
    """


@dataclass
class Blunt:
    """A plan that opens every value, and claims that its lemma holds."""

    other: object = None

    def is_wide(self):
        return False

    def stand_in(self, value):
        return self.other

    def cut(self, value):
        return Cut.OPENED

    def behaviours(self, lemma):
        """Should a choice have got into `after`, it is made to agree."""
        (claim,) = lemma.claim.comparisons
        return [{x.params[1]: claim.before[0] for x in postorder(claim.after) if x.op == "choice"}]


class Insists(Search):
    """It has a plan for whatever the search cannot show."""

    def plans(self, before, after, lanes):
        yield from super().plans(before, after, lanes)
        yield Blunt()


def proposes(make):
    class Proposes(Insists):
        def counterparts(self, value, lanes, name, offset):
            if name == "r":
                yield make(self.kernel.graph, lanes)
            yield from super().counterparts(value, lanes, name, offset)

    return Proposes


def elsewhere(graph, lanes):
    rest, some = graph.without(ALL, lanes), graph.truth(graph.garbage(0, True))
    cases = (graph.both(rest, some), graph.const(0, 4)), (graph.without(rest, some), graph.const(1, 4))
    return graph.select(cases, True)


STORED_PHI = "v1: %r = p_phi %a; ds_write_b32 %v, %r"
PROPOSALS = {
    "what is dead below the loop": lambda graph, lanes: graph.dead(4, 1),
    "what is dead below no loop": lambda graph, lanes: graph.dead(4, 7),
    "dead halves": lambda graph, lanes: graph.join([graph.dead(2, 1), graph.dead(2, 0)]),
    "an undefined value": lambda graph, lanes: graph.undefined(4),
    "a choice whose cases are all for other lanes": elsewhere,
    "a narrower value": lambda graph, lanes: graph.const(0, 2),
}


@pytest.mark.parametrize("place", ["below", "back"])
@pytest.mark.parametrize("proposal", PROPOSALS)
def test_a_counterpart_that_would_equal_anything(proposal, place):
    text, guide = loop(**{place: STORED_PHI}), proposes(PROPOSALS[proposal])
    assert not is_accepted(twin(text, {"p_phi %a": "p_phi %v"}), guide)
    assert is_accepted(twin(text), guide)


def test_a_stand_in_that_would_equal_anything():
    class StandsIn(Search):
        def plans(self, before, after, lanes):
            yield Blunt(self.kernel.graph.undefined(4))

    text = "v1: %v, v1: %a = p_startpgm; s1: %u = p_as_uniform %a; v1: %r = v_xor_b32 %u, %v; ds_write_b32 %v, %r"
    assert not is_accepted(twin(text, {"v_xor_b32 %u, %v": "v_mov_b32 %v"}), StandsIn)


def test_a_value_that_has_departed_from_the_hardware_cannot_be_opened():
    text = """
    v1: %v, v1: %a = p_startpgm; v1: %s = v_add_f32 0, %a; ds_write_b32 %v, %s
    s2: %m = v_cmp_class_f32 %s, 32; v1: %r = v_cndmask_b32 0, 1, %m; ds_write_b32 %a, %r
    """
    right = {"v_add_f32 0": "v_mul_f32 1.0"}
    assert is_accepted(twin(text, right), Insists)
    wrong = right | {"s2: %m = v_cmp_class_f32 %s": "v1: %z = v_add_f32 0, %a; s2: %m = v_cmp_class_f32 %z"}
    assert not is_accepted(twin(text, wrong), Insists)


class PutsOff(Search):
    """It matches no instruction by itself, so each choice is left to the first lemma that reads it."""

    def counterparts(self, value, lanes, name, offset):
        return iter(()) if isinstance(value, Site) else super().counterparts(value, lanes, name, offset)


SUM, PRODUCT = "v1: %s = v_add_f32 0, %a", "v1: %p = v_mul_f32 1.0, %a"


def test_a_choice_that_was_put_off_is_still_made_once():
    text = (
        f"v1: %v, v1: %a = p_startpgm; {SUM}; {PRODUCT}; v1: %x = v_not_b32 %s; ds_write_b32 %v, %x; p_unit_test 0, %s"
    )
    assert is_accepted(twin(text, {"v_not_b32 %s": "v_xor_b32 -1, %p", "0, %s": "0, %p"}), PutsOff)
    assert not is_accepted(twin(text, {"v_not_b32 %s": "v_xor_b32 -1, %p"}), PutsOff)
    assert not is_accepted(twin(text, {"v_not_b32 %s": "v_xor_b32 -1, %s", "0, %s": "0, %p"}), PutsOff)


def test_a_choice_cannot_be_put_off_into_a_loop():
    either = "s1: %k:scc = s_cmp_eq_u32 %i, 1; s2: %m = s_cselect_b64 -1, 0, %k:scc; v1: %x = v_cndmask_b32 %s, %p, %m"
    text = loop(f"{SUM}; {PRODUCT}", f"{either}; ds_write_b32 %v, %s")
    assert is_accepted(twin(text), PutsOff)
    assert not is_accepted(twin(text, {"b32 %v, %s": "b32 %v, %x"}), PutsOff)


I, J, MASK, VGPR = (1,), (2,), (4, 5), (257,)  # noqa: E741
COUNTERS = """
BB0 <-; s1: %n:s[0], v1: %v:v[0] = p_startpgm; s2: %0:s[4-5] = p_parallelcopy %0:exec
s1: %0:s[1] = s_mov_b32 0; s1: %0:s[2] = s_mov_b32 0; v1: %0:v[1] = v_mov_b32 0; p_branch
BB1 <- 0 2; s1: %0:s[1], s1: %0:scc = s_add_u32 %0:s[1], 1; s1: %0:s[2], s1: %0:scc = s_add_u32 %0:s[2], 1
v1: %0:v[1] = v_add_u32 1, %0:v[1]; s2: %m:vcc = v_cmp_lt_u32 %0:s[1], %v:v[0]
s2: %0:s[4-5], s1: %0:scc = s_and_b64 %0:s[4-5], %m:vcc
s1: %c:scc = s_cmp_lt_u32 %0:s[1], %n:s[0]; p_cbranch_z %c:scc BB3, BB2
BB2 <- 1; p_branch
BB3 <- 1; p_unit_test 0, %0:s[2]
"""


def variable(places, name, by_lane=False):
    return Relation(places, 0, 4 * len(places), by_lane, "variable", (name,))


def claims(invariant, of_before=None):
    class Claims(Search):
        def invariant(self, loop):
            return (of_before or invariant) if loop.walk.is_before else invariant

        def closed(self, loop):
            pass

    return Claims


COUNTS = variable(I, 0), variable(J, 1)
SHRINKS = Relation(MASK, 0, 8, False, "shrinks", (0,))
SAME = variable(I, 0), variable(J, 0)
STARTS_AT_1, STEPS_BY_2 = {"s[2] = s_mov_b32 0": "s[2] = s_mov_b32 1"}, {"%0:s[2], 1": "%0:s[2], 2"}


@pytest.mark.parametrize("invariant", [Invariant(COUNTS), Invariant(SAME), Invariant((*COUNTS, SHRINKS), (0,))])
def test_a_true_invariant_serves_only_the_right_pair(invariant):
    assert is_accepted(twin(COUNTERS), claims(invariant))
    assert not is_accepted(twin(COUNTERS, STARTS_AT_1), claims(invariant))
    assert not is_accepted(twin(COUNTERS, STEPS_BY_2), claims(invariant))


FALSE = {
    "a counter is kept": (COUNTERS, Invariant((COUNTS[0], Relation(J, 0, 4, False, "kept")))),
    "counters that start apart are one": (edited(COUNTERS, STARTS_AT_1), Invariant(SAME)),
    "an SGPR and some lanes of a VGPR are one": (COUNTERS, Invariant((*COUNTS, variable(VGPR, 0, True)))),
    "a mask keeps some lane": (COUNTERS, Invariant((*COUNTS, SHRINKS), (0,), has_lanes=True)),
    "no lane comes back": (
        edited(COUNTERS, {"s_and_b64 %0:s[4-5], %m:vcc": "s_mov_b64 %m:vcc", "%0:s[4-5], s1: %0:scc": "%0:s[4-5]"}),
        Invariant((*COUNTS, SHRINKS), (0,)),
    ),
    "a loop is entered with some lane": (
        edited(COUNTERS, {"p_startpgm": "p_startpgm; s2: %0:exec = p_parallelcopy %0:s[6-7]"}),
        Invariant(COUNTS, has_lanes=True),
    ),
}


@pytest.mark.parametrize("lie", FALSE)
def test_a_false_invariant_is_rejected_even_for_a_right_pair(lie):
    text, invariant = FALSE[lie]
    assert is_accepted(twin(text), claims(Invariant(COUNTS)))
    assert not is_accepted(twin(text), claims(invariant))


def test_each_place_of_after_must_start_as_its_variable():
    text = edited(COUNTERS, STARTS_AT_1 | {"s[1] = s_mov_b32 0": "s[1] = s_mov_b32 1"})
    assert is_accepted(twin(text), claims(Invariant(SAME)))
    assert not is_accepted(twin(text, {"s[1] = s_mov_b32 1": "s[1] = s_mov_b32 0"}), claims(Invariant(SAME)))


def test_a_false_invariant_of_after_alone():
    """Both sides go round in the same waves, so only the back edge of `after` can show it."""
    kept = Invariant((COUNTS[0], Relation(J, 0, 4, False, "kept")))
    still = edited(COUNTERS, {"%0:s[2], 1": "%0:s[2], 0", "BB1 <- 0 2;": "BB1 <- 0 2; p_unit_test 1, %0:s[2];"})
    still = edited(still, {"p_unit_test 0, %0:s[2]": "s_endpgm"})
    assert is_accepted(twin(still), claims(kept))
    assert not is_accepted(twin(still, {"%0:s[2], 0": "%0:s[2], 1"}), claims(kept))


ILL_FORMED = {
    "a place that the loop does not write": Relation((0,), 0, 4, False, "kept"),
    "an SGPR with a VGPR": Relation((1, 257), 0, 8, False, "kept"),
    "bytes beyond its places": Relation(I, 2, 4, False, "kept"),
    "half a mask that shrinks": Relation((4,), 0, 4, False, "shrinks", (0,)),
    "VGPRs that shrink": Relation((257, 258), 0, 8, False, "shrinks", (0,)),
    "one SGPR as both halves of a mask": Relation((4, 4), 0, 8, False, "shrinks", (0,)),
    "a mask that shrinks in some lanes only": Relation(MASK, 0, 8, True, "shrinks", (0,)),
    "a variable with no name": Relation(I, 0, 4, False, "variable"),
    "some lanes of a number": Relation(I, 0, 4, True, "kept"),
}


@pytest.mark.parametrize("what", ILL_FORMED)
def test_an_ill_formed_relation(what):
    same = twin(COUNTERS, {"s2: %m:vcc": "v1: %0:v[2] = v_mov_b32 0; s2: %m:vcc"})
    with pytest.raises(RejectedError, match="ill-formed"):
        claims(Invariant((ILL_FORMED[what],)))(same, machine_for(same, same.targets[0]), SETTINGS).prove()


def test_a_variable_has_one_size():
    same, sizes = twin(COUNTERS), Invariant((variable(MASK, 0), variable(I, 0)))
    assert not is_accepted(same, claims(sizes))


def test_a_boolean_that_a_loop_carries_is_not_uniform():
    first = "v1: %x:v[2] = v_cndmask_b32 0, 1, %0:s[4-5]; s1: %u:s[3] = v_readfirstlane_b32 %x:v[2]"
    text = edited(COUNTERS, {"BB1 <- 0 2;": f"BB1 <- 0 2; {first}; v1: %y:v[2] = v_mov_b32 %u:s[3];"})
    text = edited(text, {"s2: %m:vcc": "ds_write_b32 %v:v[0], %y:v[2]; s2: %m:vcc"})
    guide, header = claims(Invariant((*COUNTS, variable(MASK, 2, True)))), ".target gfx10.3; .launch full"
    assert is_accepted(twin(text, {}, header), guide)
    assert not is_accepted(twin(text, {"v_mov_b32 %u:s[3]": "v_mov_b32 %x:v[2]"}, header), guide)


@pytest.mark.parametrize("live", ["%a:v[1]", "%0:v[5]"])
def test_what_a_register_holds_is_not_undefined_for_being_a_phi_below_the_loop(live):
    text = f"""
    BB0 <-; s1: %n:s[0], v1: %v:v[0], v1: %a:v[1] = p_startpgm; p_branch
    BB1 <- 0 2; ds_write_b32 %v:v[0], {live}; s1: %c:scc = s_cmp_eq_u32 0, %n:s[0]; p_cbranch_z %c:scc BB3, BB2
    BB2 <- 1; p_branch
    BB3 <- 1; v1: %r{live[2:]} = p_phi %v:v[0]
    """
    assert not is_accepted(twin(text, {f"%v:v[0], {live}": "%v:v[0], %v:v[0]"}), claims(Invariant(())))


def test_a_phi_below_a_loop_is_not_undefined_in_lanes_that_left_earlier():
    text = """
    BB0 <-; v1: %x, v1: %v = p_startpgm; s2: %all = p_parallelcopy %0:exec; p_branch
    BB1 <- 0 / 0 3; s1: %u = v_readfirstlane_b32 %x; s2: %c = v_cmp_eq_u32 %u, %x
    s2: %e, s1: %0:scc, s2: %0:exec = s_and_saveexec_b64 %c, %0:exec; p_branch
    BB2 <- 1; v1: %t = v_mov_b32 %u; p_logical_end; s2: %0:exec, s1: %more:scc = s_xor_b64 %e, %0:exec
    p_cbranch_z %more:scc BB4, BB3
    BB3 <- / 2; p_branch
    BB4 <- 2; v1: %r = p_phi %t; s2: %0:exec = p_parallelcopy %all; p_logical_start; ds_write_b32 %v, %r
    """

    class Forgets(Search):
        """It knows of no lane that leaves."""

        def invariant(self, loop):
            return Invariant((variable((126, 127), 0),))

        def closed(self, loop):
            pass

    assert not is_accepted(twin(text, {"ds_write_b32 %v, %r": "v1: %w = v_mov_b32 %u; ds_write_b32 %v, %w"}), Forgets)


def short(before, after):
    both = (f"v1: %a, v1: %b = p_startpgm; {side}; p_unit_test 0, %r" for side in (before, after))
    return Pair(lifted := source(*both), lifted.targets[0])


def undefined_choices(pair):
    return [x for x in postorder(pair.comparisons[0].before) if x.op == "choice"]


BIT = "v1: %r = v_and_b32 1, %a"
UNDEFINED = {
    "lane by lane": "v1: %r = p_parallelcopy v1: undef",
    "a scalar": "s1: %u = p_parallelcopy s1: undef; v1: %r = v_mov_b32 %u",
    "in quads": "v1: %u = p_parallelcopy v1: undef; v1: %r = v_mov_b32 %u quad_perm:[0,0,0,0] bound_ctrl:1 fi",
}


@pytest.mark.parametrize("kind", UNDEFINED)
def test_lanes_pick_their_own_behaviour_only_where_no_other_lane_can_tell(kind):
    pair = short(UNDEFINED[kind], BIT)
    either = [[{x.params[1]: const(bit, 32) for x in undefined_choices(pair)} for bit in (0, 1)]]
    if kind == "lane by lane":
        assert len(accept(pair, either, SETTINGS)) == 1
    else:
        with pytest.raises(RejectedError, match="lanes cannot differ"):
            accept(pair, either, SETTINGS)


def test_a_scalar_choice_takes_only_a_scalar_of_its_width():
    pair = short(UNDEFINED["a scalar"], BIT)
    for wanted in (pair.comparisons[0].after[0], const(0, 16)):
        with pytest.raises(RejectedError, match="cannot have"):
            accept(pair, [[{x.params[1]: wanted for x in undefined_choices(pair)}]], SETTINGS)


def test_a_choice_cannot_depend_on_another():
    pair = short("v1: %r = v_sub_u32 v1: undef, v1: undef", "v1: %r = v_mov_b32 0")
    first, second = undefined_choices(pair)
    with pytest.raises(RejectedError, match="depend on another"):
        accept(pair, [[{first.params[1]: second}]], SETTINGS)


@pytest.mark.parametrize("certificate", [[], [[]], [[{}], [{}]]], ids=["no group", "no behaviour", "two groups"])
def test_each_group_of_outputs_needs_a_behaviour(certificate):
    with pytest.raises(RejectedError):
        accept(short(BIT, BIT), certificate, SETTINGS)


@pytest.mark.parametrize(
    ("after", "cause"),
    [
        ("p_unit_test 1, %a", "output 0 is missing from .after"),
        ("p_unit_test 0, %a; p_unit_test 1, %a", "output 1 is missing from .before"),
        ("p_unit_test 0, %w", "has 64 bits here and 32"),
    ],
)
def test_outputs_that_cannot_be_paired(after, cause):
    lifted = source(*(f"v1: %a, v2: %w = p_startpgm; {side}" for side in ("p_unit_test 0, %a", after)))
    with pytest.raises(InputError, match=cause):
        Pair(lifted, lifted.targets[0])


def test_one_program_is_no_pair():
    one = parse(".target gfx9\nv1: %a = p_startpgm")
    with pytest.raises(InputError, match="one program"):
        machine_for(one, one.targets[0])
