from ir import parse
from verify import check
from verify.radv.driver.request import FEATURES
from verify.radv.hunt.generate import Aim, generate
from verify.radv.hunt.steering import Steering, features


def test_an_ingredient_is_favoured_while_it_shows_what_is_rare():
    steering = Steering()
    for number in range(40):
        steering.record(["dull"], ["v_add_f32"])
        steering.record(["rich"], ["v_add_f32", f"opcode {number}"])
    favour = steering.next_round()
    assert favour["dull"] < 0.5 < 2 < favour["rich"]


def test_the_generator_draws_what_is_favoured():
    def share(favour):
        drawn = [generate(str(seed), set(FEATURES), Aim(True, favour))[1] for seed in range(60)]
        return sum("swaps" in ingredients for ingredients in drawn)

    assert share({"swaps": 8}) > 2 * share({}) > 4 * share({"swaps": 0.25})


def test_a_rewrite_is_a_feature():
    source = parse("""
        .target navi21
        v1: %a, v1: %b = p_startpgm
        - v1: %r = v_sub_f32 %a, %b
        + v1: %r = v_add_f32 %a, -%b
        buffer_store_dword 0, %a, 0, %r offen storage:buffer
    """)
    assert {"v_add_f32 neg", "v_sub_f32 -> v_add_f32 neg"} <= set(features(source, check(source)[0]))
