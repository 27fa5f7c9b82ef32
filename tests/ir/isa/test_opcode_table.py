"""The opcode table against one taken from Mesa 24.3's `aco_opcodes.py`."""

import pytest

from ir.isa.opcodes import OPCODES, expand
from ir.isa.target import Gfx
from ir.isa.types import Type
from tests.shared import read_table, shared

Rows = dict[str, dict[str, str]]

NEWER_THAN_THE_LIST = set(
    expand("p_v_cvt_f16_f32_{rtpi,rtni} p_v_fma_mix{lo,hi}_f16_rtz p_v_{add,fract}_f64_rtne")
    + expand("p_v_cvt_pk_fp8_f32_ovfl v_dot8_i32_i4")
)
NOT_ON_GFX12 = set(expand("v_cmp{,x}_tru_u{32,64}"))
"""Mesa lists them there, but LLVM's assembler rejects them."""
OTHER_SIZES = {
    # Mesa gives these one dword, though they are of doubles.
    "v_maximum_f64": ("2", "2,2"),
    "v_minimum_f64": ("2", "2,2"),
    # The second operand selects a segment: it is a 32-bit integer.
    "v_trig_preop_f64": ("2", "2,1"),
}
UNCHECKED = set(
    expand("p_{const,resume}addr_{getpc,addlo} p_load_symbol s_waitcnt_{exp,lgkm,vm,vs}cnt s_ttracedata"),
)
"""Mesa's versions print their operands differently, and none is modelled as computing a value."""
FIXED_REGISTERS = {"m0": "1", "exec_lo": "1", "exec": "2"}
"""The table says how wide such an operand is; `ir.legality` says where it must be."""


@pytest.fixture(scope="module")
def rows() -> Rows:
    table = {row["name"]: row for row in read_table(shared("opcodes.tsv"))}
    assert table
    return table


def sizes(types: tuple[Type, ...]) -> str:
    special = {"mask": "lm", "exec": "2", "scc": "scc"}
    return ",".join(special.get(type_.kind) or str(-(-type_.size(64) // 4)) for type_ in types) or "-"


def test_names(rows: Rows) -> None:
    ours = {name for name, opcode in OPCODES.items() if opcode.format not in ("PSEUDO", "SOURCE")}
    assert ours == rows.keys() | NEWER_THAN_THE_LIST


def test_formats(rows: Rows) -> None:
    assert {name: OPCODES[name].format for name in rows} == {name: row["format"] for name, row in rows.items()}


def test_generations(rows: Rows) -> None:
    # Pseudo opcodes in a hardware format have no encoding, so Mesa gives them no generation.
    real = {name: set(row["generations"].split(",")) - {"-"} for name, row in rows.items() if name[0] != "p"}
    for name in NOT_ON_GFX12:
        real[name].remove(str(Gfx.GFX12))
    assert {name: set(map(str, OPCODES[name].generations - {Gfx.GFX11_7})) for name in real} == real


def test_sizes(rows: Rows) -> None:
    differing, unchecked = {}, set()
    for name, row in rows.items():
        opcode = OPCODES[name]
        listed = tuple(
            ",".join(FIXED_REGISTERS.get(size, size) for size in row[key].split(","))
            for key in ("def_sizes", "operand_sizes")
        )
        ours = (sizes(opcode.results), sizes(opcode.operands))
        if opcode.format == "VOPD":
            assert listed == ("-", "-"), "Mesa gives no sizes for the halves of a dual instruction"
        elif ours != listed and opcode.typed:
            differing[name] = ours
        elif ours != listed:
            unchecked.add(name)
    assert (differing, unchecked) == (OTHER_SIZES, UNCHECKED)
