"""What registers hold: a graph in which equal values are the same object, and most instructions are one node.

A varying value is a function of the lane, defined on every lane. Which lanes of a register really hold it is for
`state` to say.
"""

from collections.abc import Iterable, Sequence
from itertools import count, product
from typing import Any

from emu.terms.term import Term, const
from ir.aco.program import Instruction
from verify.kernel.masks import ALL, NONE, Mask, Masks
from verify.kernel.templates import FIRST_LANE, NONZERO, Piece, instantiate, traits


class Value:
    """Of `size` bytes, or one bit if that is 0. By `op`, with its `param`:

    const (the bits), variable (a name, and the last loop on which it may depend), slice (the offset), join,
    apply (a template), opaque (what identifies the function), select (the lanes of each argument),
    bit, flag and mask (a `Mask`, as one bit, as 0 or 1, and as a lane mask),
    lane_bit, any and quad (of a lane mask: the lane's own bit, whether any is set, and whether one in its quad is),
    left (a loop: the argument as it was in the iteration in which the lane left),
    undefined (any value that `before` likes), and dead (below a loop, in the waves that would repeat it).
    """

    __slots__ = ("args", "born", "is_open", "op", "param", "serial", "size", "varying")

    def __init__(self, op: str, size: int, args: tuple["Value", ...], param: Any, varying: bool, serial: int) -> None:
        self.op, self.size, self.args, self.param, self.varying, self.serial = op, size, args, param, varying, serial
        self.is_open: bool = op == "undefined" or any(arg.is_open for arg in args)
        """Whether a choice of `before` may lie under it."""
        self.born: int = max([arg.born for arg in args]) if args else 0
        """The last loop, in the order of the text, from one iteration of which to the next it may change."""

    def __repr__(self) -> str:
        return f"<{self.serial} {self.op}:{self.size}{[arg.serial for arg in self.args]}>"


class Site(Value):
    """A result of one instruction of `before`. Its choices are made once, when `same` is set."""

    __slots__ = ("across", "instruction", "is_exact", "lanes", "piece", "reach", "same")

    instruction: Instruction
    piece: Piece | None
    lanes: Mask
    """Those that it defines."""
    across: Mask
    """Those from which it reads, where it reads other lanes than its own."""
    reach: Mask
    same: Value | None
    is_exact: bool
    """It is what the hardware computes from its arguments, but for the bits of a NaN."""


_FORMULAS = ("bit", "flag", "mask")


class Graph(Masks):
    def __init__(self, wave: int) -> None:
        super().__init__()
        self.wave = wave
        self.values: list[Value] = []
        self.table: dict[tuple[object, ...], Value] = {}
        self.atoms: list[Value] = []
        """The bit that each variable of a mask stands for."""
        self.loop = 0
        """How many loops the side in hand has entered."""
        self.leaving: dict[int, tuple[Mask, Mask]] = {}
        """For each loop: the lanes that leave it in an iteration that is not the last, and the waves that go round."""
        self.copies: dict[tuple[Site, Mask], Site | None] = {}
        """Scalar results, as they would be in some lanes if they were computed there from the VGPRs."""
        self._variables: dict[Value, Mask] = {}
        self._traits: list[tuple[bool, int]] = [(False, 0), (False, 0)]
        """`is_open` and `born` of each mask."""
        self._orders: dict[frozenset[tuple[Value, Mask]], tuple[tuple[Value, ...], tuple[Mask, ...]]] = {}
        self._bits: dict[Value, Mask] = {}
        self.names = count()

    def node(self, variable: int, yes: Mask, no: Mask) -> Mask:
        mask = super().node(variable, yes, no)
        if mask == len(self._traits):
            atom, (a, b), (c, d) = self.atoms[variable], self._traits[yes], self._traits[no]
            self._traits.append((atom.is_open or a or c, max(atom.born, b, d)))
        return mask

    def make(self, op: str, size: int, args: tuple[Value, ...], param: object, varying: bool) -> Value:
        key = (op, size, args, param, varying)
        if (value := self.table.get(key)) is None:
            value = self.table[key] = Value(op, size, args, param, varying, len(self.values))
            self.values.append(value)
            if op in _FORMULAS:
                value.is_open, value.born = self._traits[value.param]
            elif op == "select":
                value.born = max(value.born, *[self._traits[mask][1] for mask in value.param])
            elif op in ("variable", "opaque", "dead", "undefined") and param is not None:
                value.born = max(value.born, value.param[1])
        return value

    def site(self, op: str, size: int, args: tuple[Value, ...], param: object, varying: bool) -> Site:
        site = Site(op, size, args, param, varying, len(self.values))
        site.is_open, site.same, site.is_exact = True, None, False
        self.values.append(site)
        return site

    def const(self, bits: int, size: int) -> Value:
        return self.make("const", size, (), bits % (1 << 8 * size), False)

    def variable(self, name: object, size: int, varying: bool, loop: int = 0) -> Value:
        return self.make("variable", size, (), (name, loop), varying)

    def garbage(self, size: int, varying: bool) -> Value:
        """Equal to nothing else, and perhaps another value in each iteration."""
        return self.variable(next(self.names), size, varying, self.loop)

    def new_name(self) -> int:
        return next(self.names)

    def undefined(self, size: int, name: object = None, varying: bool = False, loop: int = 0) -> Value:
        """One that has a name is chosen once. Any other is chosen by each reader."""
        return self.make("undefined", size, (), None if name is None else (name, loop), varying and name is not None)

    def dead(self, size: int, loop: int) -> Value:
        return self.make("dead", size, (), (None, loop), False)

    def apply(self, template: Term, args: tuple[Value, ...]) -> Value:
        known = traits(template)
        if template is FIRST_LANE[self.wave] and not args[0].varying and args[0].op != "undefined":
            return args[0]
        if all(arg.op == "const" for arg in args):
            folded = instantiate(template, [const(arg.param, 8 * arg.size) for arg in args]).value
            if folded is not None:
                return self.const(folded, template.width // 8) if template.width > 1 else self.bit(folded, False)
        shown = (arg for arg, across in zip(args, known.across, strict=True) if known.permutes or not across)
        varying = known.varying or any(arg.varying for arg in shown)
        return self.make("apply", template.width // 8, args, template, varying)

    def cut(self, value: Value, offset: int, size: int) -> Value:
        op = value.op
        if size == value.size:
            return value
        if op == "const":
            return self.const(value.param >> 8 * offset, size)
        if op == "dead" or (op == "undefined" and value.param is None):
            return self.make(op, size, (), value.param, False)
        if op == "slice":
            return self.cut(value.args[0], value.param + offset, size)
        if op == "join":
            return self.take(value.args, offset, size)
        if op in ("select", "left"):
            return self.remake(value, [self.cut(arg, offset, size) for arg in value.args])
        return self.make("slice", size, (value,), offset, value.varying)

    def take(self, parts: Sequence[Value], offset: int, size: int) -> Value:
        """Some bytes of values that lie side by side."""
        taken = []
        for part in parts:
            start, end = max(offset, 0), min(offset + size, part.size)
            if start < end:
                taken.append(self.cut(part, start, end - start))
            offset -= part.size
        if offset + size > 0:
            raise IndexError("more bytes than there are")
        return self.join(taken)

    def join(self, parts: Sequence[Value]) -> Value:
        if len(parts) == 1:
            return parts[0]
        merged: list[Value] = []
        for part in (x for whole in parts for x in (whole.args if whole.op == "join" else (whole,))):
            if merged and (both := self._adjacent(merged[-1], part)):
                merged[-1] = both
            else:
                merged.append(part)
        if len(merged) == 1:
            return merged[0]
        return self.make("join", sum(x.size for x in merged), tuple(merged), None, any(x.varying for x in merged))

    def _adjacent(self, low: Value, high: Value) -> Value | None:
        size = low.size + high.size
        if low.op != high.op or size not in (2, 3, 4, 8):
            return None
        if low.op == "const":
            return self.const(high.param << 8 * low.size | low.param, size)
        if low.param == high.param and (low.op == "dead" or (low.op == "undefined" and low.param is None)):
            return self.make(low.op, size, (), low.param, False)
        if low.op == "slice" and low.args == high.args and high.param == low.param + low.size:
            return self.cut(low.args[0], low.param, size)
        if low.op == "select" and low.param == high.param and not (low.varying or high.varying):
            return self.select(
                zip(low.param, map(self.join, zip(low.args, high.args, strict=True)), strict=True), False
            )
        return None

    def select(self, cases: Iterable[tuple[Mask, Value]], by_lane: bool) -> Value:
        """The value of the case that holds. No two do, and if not `by_lane` all lanes of a wave agree about which."""
        lanes: dict[Value, Mask] = {}
        for mask, value in cases:
            if mask != NONE:
                lanes[value] = self.either(mask, lanes.get(value, NONE))
        live = [value for value in lanes if value.op != "dead"] or list(lanes)
        if len(live) == 1:
            return live[0]
        if not by_lane and any(x.op == "mask" for x in live) and all(x.op != "undefined" for x in live):
            whole = self.either(*[self.both(lanes[x], self.bits(x)) for x in live])
            care = self.either(*[lanes[x] for x in live])
            return next((x for x in live if self.both(self.bits(x), care) == whole), None) or self.mask(whole)
        # Whichever order the cases first come in stands for all.
        args, masks = self._orders.setdefault(frozenset(lanes.items()), (tuple(lanes), tuple(lanes.values())))
        return self.make("select", live[0].size, args, masks, by_lane)

    def left(self, loop: int, value: Value) -> Value:
        return self.make("left", value.size, (value,), loop, True) if value.born >= loop else value

    def remake(self, value: Value, args: Sequence[Value]) -> Value:
        """The same function of other arguments."""
        match value.op:
            case "apply":
                return self.apply(value.param, tuple(args))
            case "slice":
                return self.cut(args[0], value.param, value.size)
            case "join":
                return self.join(args)
            case "select":
                return self.select(zip(value.param, args, strict=True), value.varying)
            case "left":
                return self.left(value.param, args[0])
            case "lane_bit":
                return self.bit(self.bits(args[0]), True)
        return self.make(value.op, value.size, tuple(args), value.param, value.varying)

    def below(self, value: Value) -> Sequence[Value]:
        masks = value.param if value.op == "select" else (value.param,) if value.op in _FORMULAS else ()
        return [*value.args, *(self.atoms[variable] for mask in masks for variable in self.variables(mask))]

    def resolved(self, value: Value, pins: bool = False) -> Value:
        """With each site that has made its choices replaced by its value. `pins`: the rest choose as the hardware."""
        if not value.is_open:
            return value
        if isinstance(value, Site):
            if pins and value.same is None:
                value.args = tuple([self.resolved(x, True) if self.has_undefined(x) else x for x in value.args])
                value.same, value.is_exact = self.remake(value, [self.resolved(x, True) for x in value.args]), True
            return value.same or value
        if value.op == "undefined":
            if pins and value.param is not None:
                # Whatever it has been chosen to be, or will be.
                return self.variable(value.param, value.size, value.varying, value.born)
            return self.const(0, value.size) if pins else value
        if value.op in _FORMULAS:
            mask = self.fold(
                value.param, lambda v, *x: self.choose(self.truth(self.resolved(self.atoms[v], pins)), *x), {}
            )
            return self.formula(value.op, mask, value.varying)
        return self.remake(value, [self.resolved(arg, pins) for arg in value.args])

    def has_undefined(self, value: Value) -> bool:
        """Short of the sites under it."""
        is_visible = value.is_open and not isinstance(value, Site)
        return is_visible and (value.op == "undefined" or any(map(self.has_undefined, value.args)))

    def formula(self, op: str, mask: Mask, varying: bool) -> Value:
        return self.bit(mask, varying) if op == "bit" else self.flag(mask) if op == "flag" else self.mask(mask)

    def bit(self, mask: Mask, varying: bool) -> Value:
        variable, yes, no = self.nodes[mask]
        return (
            self.atoms[variable] if (yes, no) == (ALL, NONE) else self.make("bit", 0, (), mask, varying and mask > ALL)
        )

    def flag(self, mask: Mask) -> Value:
        return self.const(mask, 4) if mask <= ALL else self.make("flag", 4, (), mask, False)

    def mask(self, mask: Mask) -> Value:
        size = self.wave // 8
        return self.const(-mask, size) if mask <= ALL else self.make("mask", size, (), mask, False)

    def truth(self, value: Value) -> Mask:
        """Where a value is not zero."""
        if value.op in ("bit", "flag"):
            return int(value.param)
        if value.op == "select" and not (value.varying or value.is_open):
            return self.either(*[self.both(m, self.truth(x)) for m, x in zip(value.param, value.args, strict=True)])
        if value.size:
            return self.truth(self.apply(NONZERO[value.size], (value,)))
        if value not in self._variables:
            self.atoms.append(value)
            self._variables[value] = self.node(len(self.atoms) - 1, ALL, NONE)
        return self._variables[value]

    def bits(self, value: Value) -> Mask:
        """The lanes in a lane mask."""
        if value.is_open:
            value = self.resolved(value, pins=value.op == "undefined" and value.param is not None)
        if value.op == "mask":
            return int(value.param)
        if value not in self._bits:
            if value.op in ("undefined", "dead") or value is self.mask(NONE) or value is self.mask(ALL):
                found = int(value is self.mask(ALL))
            elif value.op == "const" and value.size * 8 == self.wave and value.param >> self.wave - 1:
                found = self.without(ALL, self.bits(self.const(~value.param, value.size)))
            elif value.op == "select":
                found = self.either(*[self.both(m, self.bits(x)) for m, x in zip(value.param, value.args, strict=True)])
            elif value.op == "join" and (halves := self._halves(value)):
                found = self.either(*[self.both(mask, self.bits(whole)) for mask, whole in halves])
            elif value.op == "apply" and not value.is_open and traits(value.param).is_logic:
                found = self.logic(value.param, value.args)
            else:
                found = self.truth(self.make("lane_bit", 0, (value,), None, True))
            self._bits[value] = found
        return self._bits[value]

    def _halves(self, value: Value) -> list[tuple[Mask, Value]]:
        """The cases of a pair of SGPRs of which one or both were written in only some waves."""
        if value.varying or len(value.args) != 2 or all(arg.op != "select" for arg in value.args):
            return []
        low, high = (zip(x.param, x.args, strict=True) if x.op == "select" else [(ALL, x)] for x in value.args)
        return [(self.both(a, b), self.join([x, y])) for (a, x), (b, y) in product(low, high) if self.both(a, b)]

    def logic(self, template: Term, args: Sequence[Value]) -> Mask:
        """The lanes in the result of a template that treats each bit alike."""
        if template.op == "input":
            arg = args[int(template.params[0][1:])]
            return self.bits(arg) if arg.size else self.truth(arg)
        a, *rest = (self.logic(part, args) for part in template.args)
        match template.op:
            case "not":
                return self.without(ALL, a)
            case "and":
                return self.both(a, *rest)
            case "or":
                return self.either(a, *rest)
            case "xor":
                return self.differing(a, rest[0], ALL)
        return self.choose(a, *rest)
