"""min3, max3 and mid3: expanded to two-operand operations, and put together again."""

from collections.abc import Iterator
from itertools import product

from ir.aco.liberties import Permit
from ir.isa.target import Gfx
from opt.language.declaration import Rewrite, rewrite, rule
from opt.language.guards import Guard, needs, ordered, when

# The three-operand opcodes' type, and the suffix of the two-operand ones. GFX10 moved 16-bit integers to VOP3.
_HARDWARE_TYPES = [(t, t) for t in ("f16", "f32", "i16", "i32", "u16", "u32")] + [
    ("i16", "i16_e64"),
    ("u16", "u16_e64"),
]
_BOTH_WAYS = (("min", "max"), ("max", "min"))


def _two_operand_opcodes() -> Iterator[tuple[str, str, str]]:
    """Each source-level type, with a min and a max for it. Floats stay source-level, to be flushed when lowered."""
    for t in ("f16", "f32", "f64"):
        yield t, f"nir_fmin_{t}", f"nir_fmax_{t}"
    for t, suffix in _HARDWARE_TYPES:
        if t[0] != "f":
            yield t, f"v_min_{suffix}", f"v_max_{suffix}"


def _expand(t: str, low: str, high: str, operands: tuple[str, ...]) -> Iterator[Rewrite]:
    a, b, c = sorted(operands, key=lambda operand: operand.startswith("$"))

    def source(name: str) -> str:
        return f"%r = nir_{t[0]}{name}_{t} {', '.join(operands)} =>"

    yield rewrite(f"{source('min3')} %t = {low} {b}, {c}; %r = {low} {a}, %t")
    yield rewrite(f"{source('max3')} %t = {high} {b}, {c}; %r = {high} {a}, %t")
    if b.startswith("$"):
        for first, second in ((b, c), (c, b)):
            between = f"%t = {high} {first}, {a}; %r = {low} {second}, %t"
            yield rewrite(f"{source('mid3')} {between}", ordered(first, second))
    if not c.startswith("$"):
        between = f"%l = {low} {b}, {c}; %u = {high} {b}, {c}; %t = {high} {a}, %l; %r = {low} %t, %u"
        yield rewrite(f"{source('mid3')} {between}")


@rule(stage="lower")
def expand_trinary_constants() -> Iterator[Rewrite]:
    """With constants among the operands, min3, max3 and mid3 become two-operand operations that take those last."""
    for t, low, high in _two_operand_opcodes():
        for operands in ("%a $b $c", "$a %b $c", "$a $b %c", "$a %b %c", "%a $b %c"):
            yield from _expand(t, low, high, tuple(operands.split()))


@rule(stage="lower")
def expand_trinary() -> Iterator[Rewrite]:
    """Any other min3, max3 or mid3 becomes two-operand operations."""
    for t, low, high in _two_operand_opcodes():
        yield from _expand(t, low, high, ("%a", "%b", "%c"))


def _nestings(t: str, same: str, opposite: str) -> list[tuple[str, str, str]]:
    """An inner operation, how it is read, and its operands as `same` would take them."""
    return [(same, "%t", "%a, %b")] + [(opposite, "-%t", "-%a, -%b")] * (t[0] == "f")


@rule
def combine_min3_max3() -> Iterator[Rewrite]:
    """Two nested minima or maxima become v_min3 or v_max3. A negated maximum is a minimum of negations."""
    for (t, suffix), (outer, other) in product(_HARDWARE_TYPES, _BOTH_WAYS):
        for inner, use, operands in _nestings(t, outer, other):
            before = f"%t = v_{inner}_{suffix} %a, %b; %r = v_{outer}_{suffix} {use}, %c"
            yield rewrite(f"{before} => %r = v_{outer}3_{t} {operands}, %c")


@rule
def combine_minmax() -> Iterator[Rewrite]:
    """The maximum of a minimum becomes v_minmax, and the minimum of a maximum v_maxmin."""
    for t, (outer, other) in product(("f16", "f32", "i32", "u32"), _BOTH_WAYS):
        for inner, use, operands in _nestings(t, other, outer):
            before = f"%t = v_{inner}_{t} %a, %b; %r = v_{outer}_{t} {use}, %c"
            yield rewrite(f"{before} => %r = v_{other}{outer}_{t} {operands}, %c")


def med3_guards(bits: int) -> list[Guard]:
    """Before GFX9, v_med3 compares flushed values but returns a raw one, which need not be the middle one."""
    return [
        when("med3 orders denormals", lambda case: case.gfx >= Gfx.GFX9 or case.denorm(bits) in ("keep", "keep_in"))
    ]


def _med3_guards(t: str) -> list[Guard]:
    return med3_guards(int(t[1:])) if t[0] == "f" else []


@rule
def combine_med3() -> Iterator[Rewrite]:
    """A value limited to the range between two others becomes v_med3."""
    for (t, suffix), (outer, inner) in product(_HARDWARE_TYPES, _BOTH_WAYS):
        # Given a NaN, med3 is a minimum, which these steps are not.
        guards = _med3_guards(t) + [needs(Permit.NAN_IN_MINMAX, "%l", "%u", "%t", "%r")] * (t[0] == "f")
        yield rewrite(
            f"""
            %l = v_{outer}_{suffix} %b, %c
            %u = v_{inner}_{suffix} %b, %c
            %t = v_{inner}_{suffix} %a, %l
            %r = v_{outer}_{suffix} %t, %u
            =>
            %r = v_med3_{t} %a, %b, %c
            """,
            *guards,
        )


@rule
def combine_med3_constants() -> Iterator[Rewrite]:
    """A value limited to the range between two constants becomes v_med3."""
    bounds = {"max": "$low", "min": "$high"}
    for (t, suffix), (outer, inner) in product(_HARDWARE_TYPES, _BOTH_WAYS):
        guards = [ordered("$low", "$high"), *_med3_guards(t)]
        if t[0] == "f" and inner == "min":
            # Taking the minimum first sends a NaN to the upper bound, and med3 sends it to the lower.
            guards.append(needs(Permit.NAN_IN_MINMAX, "%t"))
        yield rewrite(
            f"""
            %t = v_{inner}_{suffix} {bounds[inner]}, %a
            %r = v_{outer}_{suffix} {bounds[outer]}, %t
            =>
            %r = v_med3_{t} $low, $high, %a
            """,
            *guards,
        )
