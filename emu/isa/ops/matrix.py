"""WMMA and SWMMAC. They ignore exec: every lane is read, and every lane is written."""

from collections.abc import Sequence

from emu.isa.alu import Alu
from emu.isa.ops.dot import approximate_dot, as_float, fields
from emu.isa.semantics import implements
from emu.terms import floats
from emu.terms.bits import all_of, cases, lane_id, read_lane, saturate, select, table, total
from emu.terms.term import TRUE, Term
from ir.isa.matrix import MatrixLayout, element_bits, is_matrix, matrix_layout
from ir.isa.opcodes import OPCODES

Dwords = Sequence[Term]


def _from_lanes(dwords: Dwords, line: Sequence[int], groups: Sequence[int]) -> list[Term]:
    """For each lane, the registers that hold row or column `line[lane]` in those groups."""
    wave = len(line)
    lanes = [table((16 * group + number for number in line), lane_id(wave), 8) for group in groups]
    return [read_lane(dword, lane, wave) for lane in lanes for dword in dwords]


def _factors(alu: Alu, index: int, dwords: Dwords, element: str) -> list[Term]:
    """neg_lo says that integers are signed. On floats, neg_lo and neg_hi negate the low and the high halves."""
    operand = alu.instruction.operands[index]
    low, high = (operand.neg or operand.neg_half == half for half in ("lo", "hi"))
    if element.startswith("iu"):
        return [x for dword in dwords for x in fields(dword, element_bits(element), low)]
    signs = low << 15 | high << 31
    return [as_float(x, element) for dword in dwords for x in (dword ^ signs).split(element_bits(element))]


def _addends(alu: Alu, c: Dwords, layout: MatrixLayout) -> list[Term]:
    """On C, neg_hi is abs and neg_lo is neg."""
    operand, bits = alu.instruction.operands[-1], element_bits(layout.result)
    addends = [x.resize(bits) for dword in c for x in dword.split(layout.result_stride)]
    if operand.neg or operand.neg_half == "hi":
        addends = list(map(floats.fabs, addends))
    return list(map(floats.fneg, addends)) if operand.neg or operand.neg_half == "lo" else addends


def _sum_of_products(alu: Alu, a: list[Term], b: list[Term], c: Term, layout: MatrixLayout) -> Term:
    if layout.is_integer:
        products = total(x * y for x, y in zip(a, b, strict=True))
        exact = products.resize(64, signed=True) + c.resize(64, signed=True)
        return saturate(exact, 32, signed=True) if alu.instruction.clamp else products + c
    return approximate_dot(alu, alu.opcode.name, layout.result, a, b, as_float(c, layout.result))


def _specified_if(alu: Alu, condition: Term, value: Term, inputs: Dwords) -> Term:
    """AMD does not say what comes of operands that break its rules."""
    if condition is TRUE:
        return value
    return select(condition, value, floats.approximate("unspecified", alu.opcode.name, value.width, value, *inputs))


def _lines(layout: MatrixLayout) -> tuple[list[list[int]], list[int]]:
    """The row of each element of each lane, and the column of each lane."""
    lanes = range(layout.wave)
    return [[layout.row(lane, i) for lane in lanes] for i in range(layout.result_count)], [lane % 16 for lane in lanes]


def _names(stem: str) -> str:
    return " ".join(name for name in OPCODES if is_matrix(name) and name.startswith(stem))


@implements(_names("v_wmma"), whole_wave=True, approximate=True)
def dense(alu: Alu, a: Dwords, b: Dwords, c: Dwords) -> tuple[Term, ...]:
    """Where A and B are replicated, the copies must agree."""
    layout = matrix_layout(alu.opcode.name, alu.machine.target.gfx, alu.machine.wave)
    rows, columns = _lines(layout)
    copies = range(1, layout.wave // 16) if layout.is_replicated else ()
    column, column_copies = _from_lanes(b, columns, layout.groups(1)), _from_lanes(b, columns, copies)
    b_factors = _factors(alu, 1, column, layout.b)
    b_agrees = all_of(map(Term.eq, column * len(copies), column_copies))
    results = []
    for line, addend in zip(rows, _addends(alu, c, layout), strict=True):
        row, row_copies = _from_lanes(a, line, layout.groups(0)), _from_lanes(a, line, copies)
        a_factors = _factors(alu, 0, row, layout.a)
        value = _sum_of_products(alu, a_factors, b_factors, addend, layout)
        agrees = b_agrees & all_of(map(Term.eq, row * len(copies), row_copies))
        inputs = [*a_factors, *b_factors, addend, *row_copies, *column_copies]
        results.append(_specified_if(alu, agrees, value, inputs))
    return tuple(results)


@implements(_names("v_swmmac"), whole_wave=True, approximate=True)
def sparse(alu: Alu, a: Dwords, b: Dwords, index: Dwords, c: Dwords) -> tuple[Term, ...]:
    """Each pair of elements of A meets two of four elements of B. The pair's indices must ascend."""
    layout = matrix_layout(alu.opcode.name, alu.machine.target.gfx, alu.machine.wave)
    rows, columns = _lines(layout)
    column = _factors(alu, 1, _from_lanes(b, columns, layout.groups(1)), layout.b)
    results = []
    for line, addend in zip(rows, _addends(alu, c, layout), strict=True):
        row = _factors(alu, 0, _from_lanes(a, line, layout.groups(0)), layout.a)
        dwords = _from_lanes(index, line, layout.groups(0))
        places = [place for dword in dwords for place in fields(dword, 2, False)[: len(row) // len(dwords)]]
        met = [_pick(column[i // 2 * 4 :], place) for i, place in enumerate(places)]
        value = _sum_of_products(alu, row, met, addend, layout)
        ascend = all_of(map(Term.lt, places[::2], places[1::2]))
        results.append(_specified_if(alu, ascend, value, [*row, *column, addend, *places]))
    return tuple(results)


def _pick(four: Sequence[Term], place: Term) -> Term:
    return cases(*((place.eq(i), four[i]) for i in range(3)), otherwise=four[3])
