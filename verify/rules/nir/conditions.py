"""What the conditions of Mesa's `nir_search_helpers.h` say of the values that a rule matches, and of their uses."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from emu.terms import floats
from emu.terms.bits import all_of, any_of, divide, popcount
from emu.terms.floats import Rounding, fabs, is_infinite, is_nan, is_tiny, is_zero, layout
from emu.terms.term import FALSE, TRUE, Term
from ir.isa.mode import FloatMode
from ir.isa.types import FORMATS
from ir.nir.algebraic.notation import Expression, Node, Rule, Use, Variable, expressions, uses, variables
from ir.nir.algebraic.sizes import BITWISE
from verify.rules.nir.sides import Readers, Side

_Test = Callable[[Term], Term]

_PROFIT = frozenset(
    """is_used_once is_used_by_if is_not_used_by_if is_only_used_by_if is_used_by_non_fsat is_used_by_non_ldc_nv
    is_not_only_used_by_fadd is_only_used_by_iadd is_only_used_by_iand is_only_used_by_ior xz_components_unused
    is_not_const is_fmul is_not_fmul is_not_const_and_not_fsign has_multiple_uses can_add_output_modifier
    cannot_add_output_modifier""".split()  # noqa: SIM905
)
"""These say where a rule pays, and nothing of any value."""
_READERS = {
    "only_lower_8_bits_used": Readers(low_bits=8),
    "only_lower_16_bits_used": Readers(low_bits=16),
    "is_only_used_as_float": Readers(as_float=True),
    "is_only_used_by_fadd": Readers(as_float=True),
    "is_only_used_as_float_nsz": Readers(as_float=True, sees_zero_sign=False),
}


def _is_power_of_two(x: Term) -> Term:
    return x.ne(0) & (x & x - 1).eq(0)


def _half(index: int, value: int) -> _Test:
    def test(x: Term) -> Term:
        mask = (1 << x.width // 2) - 1 << index * (x.width // 2)
        return (x & mask).eq(value & mask)

    return test


def _fits_16_bits(scale: int) -> _Test:
    def test(x: Term) -> Term:
        scaled = x.resize(64) * scale
        return scaled.le(0xFFFF, signed=True) & scaled.ge(-0x8000, signed=True)

    return test


def _is_half(x: Term) -> Term:
    half = floats.convert(x, 16, Rounding()) if x.width > 16 else x
    return floats.equal(floats.widen(half, x.width), x) & (is_zero(half) | ~is_tiny(half))


_INTEGER: dict[str, _Test] = {
    "is_boolean": lambda x: x.eq(0) | x.eq(-1),
    "is_bitcount2": lambda x: popcount(x.resize(max(x.width, 8))).eq(2),
    "is_odd": lambda x: (x & 1).ne(0),
    "is_ult_32": lambda x: x.resize(64).lt(32),
    "is_ult_0xfffc07fc": lambda x: x.resize(64).lt(0xFFFC07FC),
    "is_first_5_bits_uge_2": lambda x: (x.resize(64) & 31).ge(2),
    "is_5lsb_not_zero": lambda x: (x & 31).ne(0),
    "is_not_uint_max": lambda x: x.ne(-1),
    "is_not_uint_zero": lambda x: x.ne(0),
    "is_16_bits": _fits_16_bits(1),
    "is_2x_16_bits": _fits_16_bits(2),
    "is_neg2x_16_bits": _fits_16_bits(-2),
    "is_lower_half_zero": _half(0, 0),
    "is_upper_half_zero": _half(1, 0),
    "is_lower_half_negative_one": _half(0, -1),
    "is_upper_half_negative_one": _half(1, -1),
    "is_const_bitmask": lambda x: x.ne(-1) & (x & x + 1).eq(0),
    "is_const_bfm": lambda x: x.ne(0) & x.ne(-1) & (x & x + (x & -x)).eq(0),
} | {f"is_unsigned_multiple_of_{1 << n}": partial(lambda n, x: (x & (1 << n) - 1).eq(0), n) for n in range(1, 7)}

_CLASSES: dict[str, _Test] = {
    "NaN": is_nan,
    "Inf": is_infinite,
    "negative": lambda x: x.sign & ~is_zero(x) & ~is_nan(x),
    "positive": lambda x: ~x.sign & ~is_zero(x) & ~is_nan(x),
    # Mesa's range analysis takes a denormal for a zero too, as it may be flushed.
    "zero": is_tiny,
    "-zero": lambda x: is_tiny(x) & x.sign,
    "below_one": lambda x: ~x.sign & ~is_zero(x) & x.lt(layout(x).one),
    "one": lambda x: x.eq(layout(x).one),
    "above_one": lambda x: x.gt(layout(x).one) & x.le(layout(x).infinity),
    "fraction": lambda x: ~is_nan(x) & fabs(floats.round_integral(x, "tz")).ne(fabs(x)),
}
_RANGES = {
    "lt_zero": "positive zero",
    "gt_zero": "negative zero",
    "not_positive": "positive",
    "not_negative": "negative",
    "not_negative_or_negative_zero": "negative -zero",
    "not_zero": "zero",
    "zero_to_one": "negative above_one",
    "le_pos_one": "above_one",
    "ge_pos_one": "negative zero below_one",
    "gt_0_and_lt_1": "negative zero one above_one",
}
_EXCLUDED = {
    **{f"is_{name}": classes for name, classes in _RANGES.items()},
    **{f"is_a_number_{name}": f"{classes} NaN" for name, classes in _RANGES.items()},
    "is_a_number": "NaN",
    "is_finite": "Inf NaN",
    "is_finite_not_zero": "Inf NaN zero",
    "is_integral": "fraction",
    "is_integral_not_negative": "fraction negative",
}
"""The classes of floats that each condition rules out."""


@dataclass(frozen=True, slots=True)
class _Context:
    use: Use
    mode: FloatMode


def _in_range(classes: str, x: Term) -> Term:
    return ~any_of(_CLASSES[name](x) for name in classes.split())


_Condition = Callable[[Sequence[Term], _Context], Term]
"""Of the components of a variable."""


def _each(test: Callable[[Term, _Context], Term]) -> _Condition:
    return lambda parts, context: all_of(test(x, context) for x in parts)


def _plain(test: _Test) -> _Condition:
    return _each(lambda x, _: test(x))


def _of_floats(condition: _Condition) -> _Condition:
    return lambda parts, context: condition(parts, context) if parts[0].width in FORMATS else FALSE


def _is_positive_power(x: Term, context: _Context) -> Term:
    return _is_power_of_two(x) & {"u": TRUE, "i": ~x.sign}.get(context.use.type.kind, FALSE)


def _is_negative_power(x: Term, context: _Context) -> Term:
    return _is_power_of_two(-x) & x.sign & ~(-x).sign if context.use.type.kind == "i" else FALSE


def _is_not_constant_zero(x: Term, context: _Context) -> Term:
    node = context.use.node
    if not (isinstance(node, Variable) and node.is_constant):
        return TRUE
    return ~is_zero(x) if context.use.type.kind == "f" else x.ne(0)


def _is_flushed(x: Term, context: _Context) -> Term:
    return is_zero(x) | ~is_tiny(x) if context.mode.must_flush(x.width) else TRUE


def _component_is_zero(index: int) -> _Condition:
    return lambda parts, _: is_zero(parts[index]) if index < len(parts) else TRUE


_FLOAT: dict[str, _Condition] = {
    **{name: _plain(partial(_in_range, classes)) for name, classes in _EXCLUDED.items()},
    **{f"{letter}_is_zero": _component_is_zero(index) for index, letter in enumerate("xyzw")},
    "is_nan": _plain(is_nan),
    "is_any_comp_nan": lambda parts, _: any_of(map(is_nan, parts)),
    "is_representable_as_f16": _plain(_is_half),
    "is_created_as_float": _each(_is_flushed),
}
_VALUES: dict[str, _Condition] = {
    **{name: _plain(test) for name, test in _INTEGER.items()},
    **{name: _of_floats(condition) for name, condition in _FLOAT.items()},
    "is_pos_power_of_two": _each(_is_positive_power),
    "is_neg_power_of_two": _each(_is_negative_power),
    "is_not_const_zero": _each(_is_not_constant_zero),
}


def _product_fits(a: Term, b: Term) -> Term:
    return b.eq(0) | divide(a * b, b).eq(a)


def _signed_product_fits(a: Term, b: Term) -> Term:
    x, y = a.max(-a, signed=True), b.max(-b, signed=True)
    return _product_fits(x, y) & (x * y).le((a ^ b).sign.resize(a.width) + (1 << a.width - 1) - 1)


def _shifted(a: Term, count: Term) -> tuple[Term, Term]:
    return a << (count & a.width - 1), count & a.width - 1


_NO_WRAP: dict[tuple[str, str], Callable[[Term, Term], Term]] = {
    ("no_unsigned_wrap", "iadd"): lambda a, b: (a + b).ge(a),
    ("no_unsigned_wrap", "isub"): Term.ge,
    ("no_unsigned_wrap", "imul"): _product_fits,
    ("no_unsigned_wrap", "ishl"): lambda a, b: Term.__rshift__(*_shifted(a, b)).eq(a),
    ("no_signed_wrap", "iadd"): lambda a, b: ~((a + b ^ a) & (a + b ^ b)).sign,
    ("no_signed_wrap", "isub"): lambda a, b: ~((a - b ^ a) & (a ^ b)).sign,
    ("no_signed_wrap", "imul"): _signed_product_fits,
    ("no_signed_wrap", "ishl"): lambda a, b: Term.ashr(*_shifted(a, b)).eq(a),
}


def unmodelled_conditions(rule: Rule) -> list[str]:
    """To leave them out makes the rule match more, so a proof still holds and a counterexample may not."""
    names = [name for node in variables(rule.search) for name in node.conditions if name not in _VALUES]
    read_as_float = {use.node for use in uses(rule.search, (0,)) if use.type.kind == "f"}
    for node in expressions(rule.search):
        for name in node.conditions:
            # Below the root, such a condition adds nothing to what the pattern shows of that use.
            is_about_uses = name in _READERS and (node is rule.search or node in read_as_float)
            names += [name] * (not is_about_uses and (name, node.opcode) not in _NO_WRAP)
    return [name for name in dict.fromkeys(names) if name not in _PROFIT]


def readers_of(rule: Rule) -> Readers:
    return next((_READERS[name] for name in rule.search.conditions if name in _READERS), Readers())


def _is_logic_on_integers(node: Node) -> bool:
    if not (isinstance(node, Expression) and node.opcode in BITWISE):
        return False
    return any(isinstance(x, Variable) and x.bits > 1 for x in node.sources)


def _booleans(node: Node) -> Iterator[Node]:
    """A boolean of 32 bits is 0 or all ones. So is all that logic makes it from, unless the rule asks for integers."""
    yield node
    if isinstance(node, Expression) and node.opcode in BITWISE and not _is_logic_on_integers(node):
        for source in node.sources:
            yield from _booleans(source)


def assumptions(search: Side) -> Iterator[Term]:
    """What holds wherever the rule matches."""
    for use in uses(search.root, search.components):
        for name in use.node.conditions if isinstance(use.node, Variable) else ():
            parts = [search.plain(use.node, index) for index in use.components]
            parts = [x.resize(8, use.type.kind != "u") if x.width == 1 else x for x in parts]
            if name in _VALUES and not (name == "is_boolean" and search.sizes[use.node] == 1):
                yield _VALUES[name](parts, _Context(use, search.machine.mode))
        for node in _booleans(use.node) if use.type.kind == "b" else ():
            if search.sizes[node] > 1 and (isinstance(node, Variable) or _is_logic_on_integers(node)):
                yield from (_INTEGER["is_boolean"](search.plain(node, index)) for index in use.components)
    for node, index in list(search.values):
        if isinstance(node, Expression):
            tests = (_NO_WRAP.get((name, node.opcode)) for name in node.conditions)
            yield from (test(*(search.plain(x, index) for x in node.sources)) for test in tests if test)
