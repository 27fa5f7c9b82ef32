"""Guess which value of `after` each value of `before` is. Names help, where the compiler has kept them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import islice

from emu.isa.pseudo import MOVES
from ir.aco.flow import is_phi
from ir.aco.interface import is_exec
from ir.aco.program import Instruction, Program
from ir.isa.opcodes import find_opcode
from verify.kernel.cones import copied
from verify.kernel.copies import COPIES
from verify.kernel.masks import NONE, Mask
from verify.kernel.shaders import Kernel
from verify.kernel.templates import Piece
from verify.kernel.values import Site, Value
from verify.search.plans import Cutter
from verify.search.registers import Registers

_WINDOW = 6


@dataclass(frozen=True, slots=True)
class Computed:
    """A value of `after`, where it is first defined."""

    value: Value
    node: int
    rank: int
    """Its place in the order of `before`, as far as that can be told."""
    instruction: Instruction


def live_names(program: Program) -> set[str | None]:
    """The temporaries that an output may depend on."""
    homes = {temp.name: x for x in program.instructions() for temp in x.writes()}

    def only_defines(x: Instruction) -> bool:
        computes = find_opcode(x.opcode).typed or x.opcode in COPIES or x.opcode in MOVES or "load" in x.opcode
        return bool(x.definitions) and (computes or is_phi(x)) and all(t.name and not is_exec(t) for t in x.writes())

    shown = (x for x in program.instructions() if not only_defines(x))
    pending, live = list(shown), set[str | None]()
    while pending:
        for temp in pending.pop().reads():
            if temp.name not in live and temp.name in homes:
                live.add(temp.name)
                pending.append(homes[temp.name])
    return live


class Matcher:
    def __init__(self, kernel: Kernel, keeps_names: bool) -> None:
        self.kernel, self.graph, self.keeps_names = kernel, kernel.graph, keeps_names
        self.registers = Registers(kernel) if kernel.after.is_machine_code else None
        self.named: defaultdict[str, list[tuple[int, Value]]] = defaultdict(list)
        self.computed: dict[Value, Computed] = {}
        self.execs: defaultdict[int, set[Mask]] = defaultdict(set)
        self.is_guess = False
        """Whether the last proposal rests on no name."""
        self.mismatched: dict[Value, Value] = {}
        """Each site that is not what `after` has under its name."""
        self.explained: set[Site] = set()
        """The sites that are part of a lemma that holds."""
        self._phis: defaultdict[int, list[Value]] = defaultdict(list)
        self._in_order: defaultdict[int, list[Computed]] = defaultdict(list)
        self._joined: set[str] = set()
        self._last_rank: dict[int, int] = {}
        self.claimed: set[Value] = set()
        self._loads: defaultdict[object, list[Value]] = defaultdict(list)
        self._structures: dict[Value, int] = {}
        self._numbers: dict[object, int] = {}
        self._found: dict[int, Value] = {}
        self._dead: Set[str | None] = frozenset()
        self.misses = 0.0
        """For how many values in a row no lemma has been found."""
        self.limit = 0
        """The values that `after` has are those with a lower serial number."""

    def note(self, name: str, values: Sequence[Value], offset: int, instruction: Instruction | None) -> None:
        after, graph = self.kernel.after, self.graph
        node = after.control.node
        self.execs[node].add(after.state.exec)
        if instruction and is_phi(instruction):
            if name in self._joined and self.kernel.source.span == "isel":
                # What a back edge brings to a phi is not what the phi is.
                return
            self.named.pop(name, None)
            self._joined |= {name} if any(phi is instruction for phi in after.control.phis.of[node]) else set()
        if self.registers and instruction:
            self.registers.note(int(name.removeprefix(" register ")), values, offset, instruction)
        for value in values:
            self.named[name].append((offset, value))
            offset += value.size
            if instruction and is_phi(instruction):
                self._phis[node].append(value)
            if value.op in ("mask", "flag") and instruction and instruction.opcode[0] != "p":
                bits = graph.constrained(value.param, after.state.exec) if value.op == "mask" else value.param
                value = graph.bit(bits, True)
            if value not in self.computed and instruction:
                # The spiller numbers all temporaries afresh, in the order that they have before scheduling.
                rank = int(name) if name.isdigit() and after.is_logged else instruction.line
                self.computed[value] = Computed(value, node, rank, instruction)

    def begin(self) -> None:
        """`after` has been walked."""
        after, self.limit = self.kernel.after, len(self.graph.values)
        if not (after.is_logged or after.state.allocated or after.interface.results):
            # To match a value that nothing needs would only take choices away from its readers.
            self._dead = self.named.keys() - live_names(after.program)
        for computed in sorted(self.computed.values(), key=lambda computed: computed.rank):
            if computed.value.op in ("apply", "opaque"):
                self._in_order[computed.node].append(computed)
        for value in self.graph.values:
            if value.op == "opaque":
                self._loads[self._load_key(value)].append(value)

    @property
    def _node(self) -> int:
        return self.kernel.before.control.node

    def piece_of(self, value: Value) -> tuple[Instruction, Piece] | None:
        """The instruction of `after` that computes a value."""
        instruction = self.computed[value].instruction if value in self.computed else None
        is_alu = instruction and instruction.opcode not in COPIES and not is_phi(instruction)
        for part in instruction.parts if instruction and is_alu else ():
            shape = self.kernel.after.arithmetic.shape(part)
            for piece in (piece for piece in (shape.pieces if shape else ()) if piece.template is value.param):
                return part, piece
        return None

    def _load_key(self, load: Value) -> object:
        what, _, _, delta = load.param
        if not load.args:
            return what
        address = dict(self.kernel.equality.summands(load.args[-1]))
        constant = (address.pop(None, 0) + delta) % (1 << 8 * load.args[-1].size)
        return what, load.size, constant, frozenset(address.items()), *map(self.graph.resolved, load.args[:-1])

    def by_name(self, name: str | None, offset: int, size: int) -> Value | None:
        if name and self.kernel.source.span == "isel" and "_" in name:
            # A component of one of NIR's vectors.
            name, byte, *_ = name.split("_")
            offset += int(byte)
        parts = self.named.get(name or "") if self.keeps_names or (name or "").startswith(" ") else None
        if self.kernel.source.span != "ir" and (name or "").startswith((" lanes", " waves")):
            # The sides do not number their blocks alike.
            return None
        if not parts:
            return None
        if not size:
            value = parts[0][1]
            if self.kernel.source.span == "isel" and value.size and value.op not in ("flag", "nonzero"):
                # NIR's booleans are lane masks, however ACO computes them.
                whole = self.graph.join([part for _, part in parts])
                value = self.graph.mask(self.graph.bits(whole)) if 8 * whole.size == self.graph.wave else value
                return self.graph.bit(self.graph.bits(value), True) if value.op in ("mask", "const") else None
            return (
                value if not value.size else self.graph.bit(value.param, True) if value.op in ("mask", "flag") else None
            )
        start, parts = parts[0][0], sorted(parts, key=lambda part: part[0])
        start = parts[0][0]
        is_inside = start <= offset and offset + size <= start + sum(x.size for _, x in parts)
        values = [value for _, value in parts]
        return (
            self.graph.take(values, offset - start, size)
            if is_inside and all(x.size and x.op != "nonzero" for x in values)
            else None
        )

    def counterparts(self, value: Value, lanes: Mask, name: str | None, offset: int) -> Iterator[Value]:
        self.is_guess = False
        if self.registers and name and name.startswith(" reduction "):
            yield from self.registers.for_reduction(name.removeprefix(" reduction "), value, lanes)
            return
        if not isinstance(value, Site):
            yield from self._for_join(value, lanes, name, offset)
            return
        for other in self._for_site(value, name, offset) if name not in self._dead else ():
            yield other
            if value.same:
                break

    def settled(self, site: Site) -> None:
        if site.same is None:
            return
        self.claimed.add(site.same)
        computed = self.computed.get(site.same)
        if computed and computed.node == self.kernel.before.control.node:
            self._last_rank[computed.node] = max(computed.rank, self._last_rank.get(computed.node, 0))
        if site in self._structures:
            self._found[self._structures[site]] = site.same

    def _identical(self, site: Site, args: Sequence[Value]) -> Value | None:
        graph, resolved = self.graph, tuple([self.graph.resolved(arg) for arg in args])
        if any(arg.is_open for arg in resolved):
            return None
        if site.op == "opaque":
            return graph.table.get(("opaque", site.size, resolved, site.param, site.varying))
        found = graph.apply(site.param, resolved)
        return found if found.serial < self.limit or found.op in ("const", "bit") else None

    def _structure(self, value: Value) -> int:
        """A number that sites have in common if they compute the same from the same."""
        resolved = self.graph.resolved(value)
        if not resolved.is_open:
            return resolved.serial
        if resolved not in self._structures:
            key = (resolved.op, resolved.size, resolved.param, *map(self._structure, resolved.args))
            self._structures[resolved] = self._numbers.setdefault(key, -1 - len(self._numbers))
        return self._structures[resolved]

    def _for_site(self, site: Site, name: str | None, offset: int) -> Iterator[Value]:
        graph = self.graph
        if (named := self.by_name(name, offset, site.size)) and not named.size and site.varying:
            named = graph.bit(graph.constrained(graph.truth(named), site.lanes), True)
        structure = self._structure(site)
        if named and (site.op != "opaque" or named.op == "opaque"):
            yield named
        same = self._found.get(structure) or self._identical(site, site.args)
        # Of two equal sums, one may have been fused and the other not.
        is_doubtful = (
            same in self.claimed and not self.keeps_names and self.computed[same].node != self._node
            if same in self.computed and not self.registers
            else False
        )
        if is_doubtful:
            yield from self._next_in_order(site)
        if same:
            yield same
        if site.varying and any(not arg.varying and arg.is_open for arg in site.args):
            yield from filter(None, [self._identical(site, [copied(graph, x, site.lanes, 0) or x for x in site.args])])
        if site.op == "opaque":
            yield from (x for x in self._loads.get(self._load_key(site), ()) if site.param[2].may_become(x.param[2]))
        if site.instruction.opcode == "p_as_uniform" and (
            source := copied(graph, site, graph.both(graph.bits(site.args[1]), site.reach))
        ):
            yield from (x for x in [graph.resolved(source)] if not (x.varying or x.is_open))
        if named:
            self.mismatched[site] = named
        elif self.registers:
            yield from self.registers.for_site(site, name, offset, self.claimed)
        elif not self.keeps_names:
            yield from self._next_in_order(site)

    def _next_in_order(self, site: Site) -> Iterator[Value]:
        node = self.kernel.before.control.node
        order = self._in_order[node]
        start = bisect_right(order, self._last_rank.get(node, -1) - 1, key=lambda computed: computed.rank)
        free = (x.value for x in islice(order, start, start + 4 * _WINDOW) if x.value not in self.claimed)
        near: set[Value] | None = None
        self.is_guess = True
        for other in islice(free, _WINDOW):
            if (other.op, other.size) != (site.op, site.size) or (other.varying and not site.varying):
                continue
            if site.op == "opaque":
                yield from [other] * (other.param[0] == site.param[0] and other.param[3] == site.param[3])
                continue
            cutter = Cutter(self.graph, site, other, site.lanes)
            if near is None:
                cone = cutter.cone(site)
                if not cone.is_possible:
                    return
                near = {*cone.leaves, *(x for partial in cone.partial for x in map(self.graph.resolved, partial.args))}
                for _ in range(2):
                    near = near.union(*map(cutter.beneath, near))
            if all(self._is_near(leaf, near, cutter, 2) for leaf in cutter.beneath(other)):
                yield other

    def _is_near(self, value: Value, near: set[Value], cutter: Cutter, depth: int) -> bool:
        if value in near or (value.op in ("variable", "select", "bit") and value.op != "variable"):
            return True
        if value.op == "variable":
            return isinstance(value.param[0], int)
        is_new = value.op == "apply" and value not in self.claimed and depth > 0
        return is_new and all(self._is_near(leaf, near, cutter, depth - 1) for leaf in cutter.beneath(value))

    def _for_join(self, value: Value, lanes: Mask, name: str | None, offset: int) -> Iterator[Value]:
        """For a phi, or the condition of a branch or a discard."""
        graph, node = self.graph, self.kernel.before.control.node
        resolved = graph.resolved(value)
        if name == " discard":
            yield from self._discarded(resolved, lanes, node)
            return
        if named := self.by_name(name, offset, value.size):
            if named is not value:
                yield named
            return
        if not value.size or (resolved.serial < self.limit and resolved.op not in ("mask", "const")):
            yield from [resolved] * (value is not resolved and not resolved.is_open)
            return
        self.is_guess = True
        phis = [other for other in self._phis[node] if other.size == value.size]
        if 8 * value.size == graph.wave and resolved.op in ("mask", "const"):
            masks = [other for other in phis if other.op == "mask"]
            above = (x for at in range(node - 1, max(node - 12, -1), -1) for x in self._phis[at] if x.op == "mask")
            yield from (
                x for x in (*masks, *above) if graph.differing(graph.bits(resolved), graph.bits(x), lanes) == NONE
            )
            yield from (x for x in masks if x not in self.claimed and resolved.op == "mask" and not self.keeps_names)
        elif resolved.op == "select":
            known = {x for x in resolved.args if not x.is_open}
            yield from islice((x for x in phis if x.op == "select" and known <= {*x.args} and known), _WINDOW)

    def _discarded(self, value: Value, lanes: Mask, node: int) -> Iterator[Value]:
        """What `after` takes out of its masks there."""
        graph, nodes = self.graph, self.kernel.after.control.flow.nodes
        removing = (
            (x for x in nodes[node].instructions() if x.opcode.startswith("s_andn2")) if node < len(nodes) else ()
        )
        masks = [
            part for x in removing for _, part in self.named.get(x.operands[1].name or "", ()) if part.op == "mask"
        ]
        bits = [
            *(graph.bit(mask.param, True) for mask in dict.fromkeys(masks)),
            *(x for _, x in self.named.get(" discard", ())),
        ]
        same = [bit for bit in bits if graph.differing(graph.truth(bit), graph.truth(value), lanes) == NONE]
        self.is_guess = True
        yield from same or bits[:_WINDOW]
