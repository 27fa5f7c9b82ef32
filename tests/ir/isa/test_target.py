"""Chips by name."""

import pytest

from ir.errors import InputError
from ir.isa.target import Gfx, parse_target


@pytest.mark.parametrize(
    ("name", "gfx"),
    [("gfx940", Gfx.GFX9), ("gfx1013", Gfx.GFX10), ("STRIX_HALO", Gfx.GFX11_5), ("GFX11_7", Gfx.GFX11_7)],
)
def test_a_name_gives_its_generation(name, gfx):
    assert parse_target(name).gfx == gfx


def test_chips_of_one_generation_differ():
    assert [parse_target(name).has_sram_ecc for name in ("vega10", "vega20", "gfx9")] == [False, True, False]
    assert [parse_target(name).has_dot_products for name in ("navi10", "navi14", "gfx1013")] == [False, True, False]


def test_a_chip_after_gfx12_is_not_taken_for_gfx12():
    with pytest.raises(InputError, match="comes after GFX12"):
        parse_target("gfx1210")
