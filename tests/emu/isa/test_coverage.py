"""How much of the instruction set is modelled."""

import re

from emu.interpreter.support import support
from ir.isa.opcodes import OPCODES
from tests.shared import read_table, shared


def test_most_of_the_opcode_table_is_modelled():
    names = [next(iter(row.values())) for row in read_table(shared("opcodes.tsv"))]
    assert sum(support(name) != "unsupported" for name in names) >= 850


def test_every_alu_opcode_in_the_corpus_is_modelled():
    texts = (re.sub("#.*", "", path.read_text("latin-1")) for path in shared("corpus").rglob("*.aco"))
    used = {name for text in texts for name in re.findall(r"\b[sv]_\w+", text)} & OPCODES.keys()
    alu = {name for name in used if OPCODES[name].format != "SOPP"}
    assert len(alu) > 100
    assert [name for name in sorted(alu) if support(name) == "unsupported"] == []
