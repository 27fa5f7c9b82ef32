"""An opcode that is given a meaning must be given a reference too."""

from emu.isa.semantics import SEMANTICS
from tests.emu.isa.reference import (
    test_byte_floats,
    test_division,
    test_dots,
    test_floats,
    test_integers,
    test_lanes,
    test_matrices,
)


def test_every_opcode_has_a_reference():
    reads_lds = {name for name in SEMANTICS if name.startswith("v_interp") and not name.endswith("_inreg")}
    wanted = {name for name in SEMANTICS if not name.startswith("nir_")} - reads_lds
    covered = {
        name
        for m in (test_division, test_byte_floats, test_dots, test_floats, test_integers, test_lanes, test_matrices)
        for name in m.COVERED
    }
    assert covered == wanted
