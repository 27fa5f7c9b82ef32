"""Compares and selects."""

from collections.abc import Callable

from emu.isa.alu import Alu
from emu.isa.ops.scalar import immediate
from emu.isa.semantics import implements
from emu.terms.bits import cases, select
from emu.terms.floats import equal, is_infinite, is_nan, is_tiny, is_zero, layout, less
from emu.terms.term import FALSE, TRUE, Term, const
from ir.isa.opcodes import OPCODES, expand

_ORDERED: dict[tuple[str, str], Callable[[Term, Term], Term]] = {
    # Each test, and the name of its negation.
    ("f", "tru"): lambda a, b: FALSE,
    ("lt", "nlt"): less,
    ("eq", "neq"): equal,
    ("le", "nle"): lambda a, b: less(a, b) | equal(a, b),
    ("gt", "ngt"): lambda a, b: less(b, a),
    ("lg", "nlg"): lambda a, b: less(a, b) | less(b, a),
    ("ge", "nge"): lambda a, b: less(b, a) | equal(b, a),
    ("o", "u"): lambda a, b: ~(is_nan(a) | is_nan(b)),
}
_INTEGER: dict[str, Callable[[Term, Term, bool], Term]] = {
    "f": lambda a, b, signed: FALSE,
    "lt": Term.lt,
    "eq": lambda a, b, signed: a.eq(b),
    "le": Term.le,
    "gt": Term.gt,
    "lg": lambda a, b, signed: a.ne(b),
    "ge": Term.ge,
    "tru": lambda a, b, signed: TRUE,
}


def _existing(names: str) -> str:
    return " ".join(name for name in expand(names) if name in OPCODES)


def _float_compare(name: str, negation: str, test: Callable[[Term, Term], Term]) -> None:
    implements(_existing(f"{{v_cmp,v_cmpx,s_cmp}}_{name}_f{{16,32,64}}"))(lambda alu, a, b: test(a, b))
    implements(_existing(f"{{v_cmp,v_cmpx,s_cmp}}_{negation}_f{{16,32,64}}"))(lambda alu, a, b: ~test(a, b))


def _integer_compare(name: str, test: Callable[[Term, Term, bool], Term]) -> None:
    implements(_existing(f"{{v_cmp,v_cmpx,s_cmp}}_{name}_{{i,u}}{{16,32,64}}"))(
        lambda alu, a, b: test(a, b, alu.signed)
    )
    implements(_existing(f"s_cmpk_{name}_{{i,u}}32"))(lambda alu, a: test(a, immediate(alu, alu.signed), alu.signed))


for _names, _test in _ORDERED.items():
    _float_compare(*_names, _test)
for _name, _integer_test in _INTEGER.items():
    _integer_compare(_name, _integer_test)


@implements("v_cmp{,x}_class_f{16,32,64}", flushing="never", sees_nan_bits=True)
def in_class(alu: Alu, a: Term, classes: Term) -> Term:
    """Bits 0 and 1 are the signalling and quiet NaNs; 2 to 9 run from -inf through -0 and +0 to +inf."""
    size = cases((is_infinite(a), 3), (is_zero(a), 0), (is_tiny(a), 1), otherwise=const(2, 8))
    is_quiet = (a & layout(a).quiet).ne(0)
    index = cases((is_nan(a), is_quiet.resize(8)), (a.sign, 5 - size), otherwise=size + 6)
    return (classes >> index).field(0, 1)


@implements("v_cndmask_b{16,32} v_dual_cndmask_b32")
def cndmask(alu: Alu, a: Term, b: Term, condition: Term) -> Term:
    return select(condition, b, a)


@implements("s_{cselect,cmov}_b{32,64}")
def cselect(alu: Alu, a: Term, b: Term, scc: Term) -> Term:
    return select(scc, a, b)


@implements("s_bitcmp{0,1}_b{32,64}")
def bit_compare(alu: Alu, a: Term, position: Term) -> Term:
    return (a >> (position & a.width - 1) & 1).eq(int("bitcmp1" in alu.opcode.name))
