"""The bit sizes at which a rule matches, and the number of components."""

import math
import re
from collections.abc import Iterator, Mapping
from itertools import product

from ir.errors import InputError
from ir.isa.types import FORMATS
from ir.nir.algebraic.notation import Constant, Expression, Node, Rule, Variable, expressions, nodes, uses, variables

Sizes = Mapping[Node, int]

_USUAL_FIRST = (32, 16, 64, 8, 1)
BITWISE = frozenset({"iand", "ior", "ixor", "inot", "bcsel", "mov"})
_MOST_CASES = 1 << 12
_OF_SOME_COMPONENTS = re.compile("is_any_comp_nan|[xyzw]_is_zero")


def _holds(bits: int, number: float) -> bool:
    try:
        return FORMATS[bits].decode(FORMATS[bits].encode(number)) == number
    except OverflowError:
        return False


def bits_of(constant: Constant, bits: int) -> int:
    """An integer is cut to size, and a float is rounded."""
    if not isinstance(constant.value, float):
        return constant.value % (1 << bits)
    try:
        return FORMATS[bits].encode(constant.value)
    except OverflowError:
        return FORMATS[bits].encode(math.copysign(math.inf, constant.value))


class _Classes:
    """Nodes that must have the same size, and what the notation says that it is."""

    def __init__(self) -> None:
        self._leaders: dict[object, object] = {}

    def of(self, item: object) -> object:
        """A number of bits, if that is settled."""
        item = item.name if isinstance(item, Variable) else item
        while item in self._leaders:
            item = self._leaders[item]
        return item

    def join(self, node: Node, other: Node | int) -> None:
        ours, theirs = self.of(node), self.of(other)
        if isinstance(ours, int) and isinstance(theirs, int) and ours != theirs:
            raise InputError(f"{node} would need both {ours} and {theirs} bits")
        if ours != theirs:
            self._leaders.update({theirs: ours} if isinstance(ours, int) else {ours: theirs})

    def add(self, node: Node) -> None:
        if stated := isinstance(node.value, bool) if isinstance(node, Constant) else node.bits:
            self.join(node, int(stated))
        if isinstance(node, Expression):
            typed = list(zip(node.sources, node.op().inputs, strict=True))
            unsized = [source for source, type_ in typed if not type_.bits]
            for source, type_ in typed:
                self.join(source, type_.bits or unsized[0])
            if len(node.result_sizes) < 2:
                self.join(node, node.result_sizes[0] if node.result_sizes else unsized[0])


def _admitted(root: Node) -> Iterator[tuple[Node, tuple[int, ...]]]:
    for node in nodes(root):
        if isinstance(node, Expression):
            yield node, node.result_sizes or _USUAL_FIRST
            op = node.op()
            yield from ((x, op.bit_sizes) for x, type_ in zip(node.sources, op.inputs, strict=True) if not type_.bits)
        elif isinstance(node, Constant) and isinstance(node.value, float):
            yield node, tuple(FORMATS)


def _matched(search: Expression) -> Iterator[tuple[Node, tuple[int, ...]]]:
    for node in nodes(search):
        if isinstance(node, Constant) and isinstance(node.value, float):
            yield node, tuple(bits for bits in FORMATS if _holds(bits, node.value))


def _classes(rule: Rule) -> _Classes:
    """As in Mesa, the replacement must follow from the sizes that were matched, and may not narrow them."""
    classes = _Classes()
    for node in (*nodes(rule.search), *(x for x in nodes(rule.replace) if isinstance(x, Variable))):
        classes.add(node)
    matched = {classes.of(node): node for node in reversed(list(nodes(rule.search)))}
    for node in nodes(rule.replace):
        classes.add(node)
    classes.join(rule.replace, rule.search)
    known: dict[object, Node] = {}
    for old, node in matched.items():
        new = classes.of(node)
        if isinstance(new, int) and not isinstance(old, int):
            raise InputError(f"the replacement needs {node} to have {new} bits; say so with @{new}")
        if not isinstance(new, int) and known.setdefault(new, node) is not node:
            raise InputError(f"the replacement needs {node} and {known[new]} to have one size; say which with @")
    for node in nodes(rule.replace):
        if not isinstance(classes.of(node), int) and classes.of(node) not in known:
            raise InputError(f"nothing says how many bits {node} has in the replacement; say so with @")
    return classes


def bit_sizes(rule: Rule) -> list[Sizes]:
    """Those at which both sides exist. Unless the rule says so, only logic is taken to have 1-bit integers."""
    classes = _classes(rule)
    everything = [*nodes(rule.search), *nodes(rule.replace)]
    allowed = {key: [key] if isinstance(key, int) else list(_USUAL_FIRST) for key in map(classes.of, everything)}
    limits = [*_admitted(rule.search), *_admitted(rule.replace), *_matched(rule.search)]
    for use in uses(rule.search, (0,)):
        is_logic = use.reader.opcode in BITWISE | {"ieq", "ine"} or use.type.kind == "b"
        is_logic &= not (isinstance(use.node, Variable) and use.node.is_constant and use.node.conditions)
        if not is_logic and not isinstance(classes.of(use.node), int):
            limits.append((use.node, _USUAL_FIRST[:-1]))
    for node, sizes in limits:
        allowed[classes.of(node)] = [bits for bits in allowed[classes.of(node)] if bits in sizes]
    if math.prod(map(len, allowed.values())) > _MOST_CASES:
        raise InputError("this rule has too many independent bit sizes; fix some with @")
    choices = (dict(zip(allowed, choice, strict=True)) for choice in product(*allowed.values()))
    return [{node: choice[classes.of(node)] for node in everything} for choice in choices]


def _lengths(node: Node) -> Iterator[int]:
    """Of the vectors that are worked on component by component to give this."""
    if isinstance(node, Expression):
        if node.component is not None or node.op().output.size:
            yield 1 if node.component is not None else node.op().output.size
        else:
            for source, type_ in zip(node.sources, node.op().inputs, strict=True):
                yield from () if type_.size else _lengths(source)


def _telling_length(rule: Rule) -> int:
    """For a pattern that matches vectors of any length: one that shows where the rule treats components apart."""
    swizzled = [len(node.swizzle) + 1 for node in variables(rule.replace) if node.swizzle]
    is_uneven = any(_OF_SOME_COMPONENTS.fullmatch(name) for node in variables(rule.search) for name in node.conditions)
    return min(max([1 + is_uneven, *swizzled]), 16)


def components(rule: Rule) -> tuple[int, ...]:
    """Those of the result. One stands for all where they are all alike."""
    count = min([*_lengths(rule.search)] or [_telling_length(rule)])
    for node in (*expressions(rule.search), *expressions(rule.replace)):
        if node.component is not None and node.component >= (node.op().output.size or 16):
            raise InputError(f"{node} is a component that {node.opcode} does not have")
    return tuple(range(count))
