"""Compares and selects."""

from collections.abc import Callable

from emu.nir.alu import NirAlu
from emu.nir.registry import defines, plain
from emu.terms.bits import all_of, select
from emu.terms.floats import equal, is_finite, is_nan, is_tiny, less, number
from emu.terms.term import Term

Test = Callable[[Term, Term], Term]


def at_least(a: Term, b: Term) -> Term:
    return less(b, a) | equal(b, a)


def _differ(a: Term, b: Term) -> Term:
    return less(a, b) | less(b, a)


_FLOAT: dict[str, Test] = {
    "flt": less,
    "fge": at_least,
    "feq": equal,
    "fneo": _differ,
    "ford": lambda a, b: ~(is_nan(a) | is_nan(b)),
    "fltu": lambda a, b: ~at_least(a, b),
    "fgeu": lambda a, b: ~less(a, b),
    "fequ": lambda a, b: ~_differ(a, b),
    "fneu": lambda a, b: ~equal(a, b),
    "funord": lambda a, b: is_nan(a) | is_nan(b),
}
plain({f"{name}{{,32}}": test for name, test in _FLOAT.items()})
plain(
    {
        "fisfinite{,32}": is_finite,
        "fisnormal": lambda a: is_finite(a) & ~is_tiny(a),
        "ilt{,32}": lambda a, b: a.lt(b, signed=True),
        "ige{,32}": lambda a, b: a.ge(b, signed=True),
        "ult{,32}": Term.lt,
        "uge{,32}": Term.ge,
        "icsel_eqz": lambda a, b, c: select(a.eq(0), b, c),
        "i32csel_gt": lambda a, b, c: select(a.gt(0, signed=True), b, c),
        "i32csel_ge": lambda a, b, c: select(a.ge(0, signed=True), b, c),
    }
)


def _same(a: Term, b: Term) -> Term:
    return ~(a ^ b) if a.width == 1 else a.eq(b)


plain({"ieq{,32}": _same, "ine{,32}": lambda a, b: ~_same(a, b), "b{,32}csel": select}, bitwise=True)


@defines("b{,32}{all_fequal,any_fnequal,all_iequal,any_inequal}{2,3,4,5,8,16}", bitwise=True)
def compare_vectors(alu: NirAlu, *operands: Term) -> Term:
    size, test = len(operands) // 2, equal if alu.op.inputs[0].kind == "f" else _same
    are_equal = all_of(map(test, operands[:size], operands[size:]))
    return are_equal if "all" in alu.name else ~are_equal


@defines("s{lt,ge,eq,ne}")
def set_on(alu: NirAlu, a: Term, b: Term) -> Term:
    test = _FLOAT["fneu" if alu.name == "sne" else f"f{alu.name[1:]}"]
    return select(test(a, b), number(1.0, a.width), 0)


@defines("fcsel{,_gt,_ge}")
def select_on_float(alu: NirAlu, a: Term, b: Term, c: Term) -> Term:
    zero = a.like(0)
    condition = {"fcsel": ~equal(a, zero), "fcsel_gt": less(zero, a), "fcsel_ge": at_least(a, zero)}[alu.name]
    return alu.flushed(select(condition, b, c))
