import pytest

from ir.machine.registers import Unit, accesses, lowest_name, unit_of
from tests.ir.machine.snippets import read


def names(registers):
    return " ".join(lowest_name(1 << bit) for bit in range(512) if registers >> bit & 1)


@pytest.mark.parametrize(
    ("line", "unit", "reads", "writes"),
    [
        ("v_fmac_f32_e32 v0, s1, v2 ; 56000401", Unit.VALU, "s1 exec_lo v0 v2", "v0"),
        ("v_cmpx_eq_u32_e32 v0, v1 ; 7da40300", Unit.VALU, "exec_lo v0 v1", "exec_lo"),
        ("s_addc_u32 null, s0, 0 ; 827d8000", Unit.SALU, "s0 scc", "scc"),
        ("s_cbranch_vccz 0 ; bf860000", Unit.SALU, "vcc_lo", ""),
        ("global_load_dwordx2 v[0:1], v2, s[4:5] ; dc348000 00040002", Unit.VMEM, "s4 s5 exec_lo v2", "v0 v1"),
    ],
)
def test_implicit_registers_are_included(line, unit, reads, writes):
    code = read(line, "navi21", 32)
    instruction = code.instructions[0].instruction
    found = accesses(instruction, code.target.gfx, code.wave)
    assert (unit_of(instruction.opcode), names(found.reads), names(found.writes)) == (unit, reads, writes)
