import pytest

from emu.isa.machine import Machine
from ir.errors import InputError
from ir.isa.addressing import address_kind
from ir.isa.mode import FloatMode
from ir.isa.questions import check_answers
from ir.isa.target import parse_target

KINDS = ("buffer", "scalar", "lds", "scratch", "global")


@pytest.mark.parametrize(
    "opcode, storage, kind",
    [
        ("buffer_load_dword", {"buffer"}, "buffer"),
        ("tbuffer_load_format_x", (), "buffer"),
        ("buffer_store_dword", {"scratch"}, "scratch"),
        ("scratch_load_dword", (), "scratch"),
        ("s_buffer_load_dword", (), "scalar"),
        ("s_load_dwordx4", (), "scalar"),
        ("ds_read2_b32", {"shared"}, "lds"),
        ("flat_load_dword", (), "global"),
        ("image_sample", (), None),
        ("s_sendmsg", (), None),
    ],
)
def test_kinds(opcode, storage, kind):
    assert address_kind(opcode, storage) == kind


@pytest.mark.parametrize(
    "answers, wrapping",
    [
        ({}, {"buffer", "scalar", "lds"}),
        ({"lds_address_wrap": "never"}, {"buffer", "scalar"}),
        ({"address_wrap": "never"}, set()),
        ({"address_wrap": "wraps"}, {"buffer", "scalar", "lds", "scratch"}),
        ({"scalar_address_wrap": "wraps", "address_wrap": "never"}, {"scalar"}),
    ],
)
def test_which_addresses_wrap(answers, wrapping):
    check_answers(answers)
    machine = Machine(parse_target("gfx11"), FloatMode(), 64, answers)
    assert set(filter(machine.address_wraps, KINDS)) == wrapping
    assert machine.open_questions == sorted(f"{kind}_address_wrap" for kind in KINDS[:-1])


def test_a_wrong_answer_for_all_kinds_is_refused():
    with pytest.raises(InputError, match="address_wrap is one of wraps, never, not yes"):
        check_answers({"address_wrap": "yes"})
