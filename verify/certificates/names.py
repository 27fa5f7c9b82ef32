"""Names for values that hold from one walk of a pair to the next, though the search makes values of its own."""

from collections import Counter, defaultdict
from itertools import count
from zlib import crc32

import msgspec

from verify.certificates.files import Recipe
from verify.kernel.masks import ALL, NONE, Mask
from verify.kernel.refinement import RejectedError
from verify.kernel.values import Graph, Site, Value

_PRIME = (1 << 61) - 1
_FORMULAS = ("bit", "flag", "mask")


class Names:
    """A digest is not unique, which does no harm: the kernel checks each value that it is given."""

    def __init__(self, graph: Graph, recipes: list[Recipe]) -> None:
        self.graph, self.recipes = graph, recipes
        self.noted: set[Value] = set()
        """The values that the kernel makes by itself."""
        self._digests: dict[Value, int] = {}
        self._signatures: dict[Mask, int] = {NONE: 0, ALL: 1}
        self._by_digest: defaultdict[int, list[Value]] = defaultdict(list)
        self._asked: Counter[tuple[int, int]] = Counter()
        self._indexed = self._restarts = 0
        self._written: dict[Value | Mask, int] = {}
        self._read: dict[int, Value] = {}

    def restart(self) -> None:
        """To guess an invariant, the search reads registers, which uses up names for garbage."""
        self._restarts += 1
        self.graph.names = count(self._restarts << 32)

    def _signature(self, mask: Mask) -> int:
        """The value of its polynomial, which does not depend on the order of the variables."""
        if mask not in self._signatures:
            variable, yes, no = self.graph.nodes[mask]
            weight = self.digest(self.graph.atoms[variable])
            self._signatures[mask] = (weight * self._signature(yes) + (1 - weight) * self._signature(no)) % _PRIME
        return self._signatures[mask]

    def digest(self, value: Value) -> int:
        if value not in self._digests:
            op, param = value.op, value.param
            own = (
                param.digest
                if op == "apply"
                else msgspec.json.encode(param, order="sorted")
                if op == "opaque"
                else param
            )
            if isinstance(value, Site):
                parts: object = [temp.name for temp in value.instruction.writes()], value.piece and value.piece.offset
            elif op == "select":
                own, parts = None, sorted(zip(map(self._signature, param), map(self.digest, value.args), strict=True))
            elif op in (*_FORMULAS, "nonzero"):
                own, parts = None, self._signature(param[0] if op == "nonzero" else param)
            else:
                parts = list(map(self.digest, value.args))
            self._digests[value] = crc32(repr((op, value.size, value.varying, own, parts)).encode())
        return self._digests[value]

    def question(self, before: Value, after: Value) -> int:
        """The kernel may ask about the same two values again, when more is settled."""
        self._asked[key := (self.digest(before), self.digest(after))] += 1
        return crc32(repr((key, self._asked[key])).encode())

    def write(self, value: Value) -> int:
        """The index of its recipe."""
        if value not in self._written:
            op, numbers, parts = value.op, [], []
            if value in self.noted or op not in ("const", "slice", "left", "join", "select", "lane_bit", *_FORMULAS):
                op, numbers = "made", [self.digest(value)]
            else:
                masks = value.param if op == "select" else [value.param] * (op in _FORMULAS)
                numbers = [value.param] * (op in ("const", "slice", "left"))
                parts = [*map(self.write, value.args), *map(self._write_mask, masks)]
            self._written[value] = len(self.recipes)
            self.recipes.append((op, value.size, value.varying, numbers, parts))
        return self._written[value]

    def _write_mask(self, mask: Mask) -> int:
        if mask not in self._written:
            variable, *ways = self.graph.nodes[mask]
            parts = [self.write(self.graph.atoms[variable]), *map(self._write_mask, ways)] if mask > ALL else []
            self._written[mask] = len(self.recipes)
            self.recipes.append(("node", 0, True, [mask] * (mask <= ALL), parts))
        return self._written[mask]

    def read(self, index: int) -> Value:
        if index not in self._read:
            if not 0 <= index < len(self.recipes) or any(part >= index for part in self.recipes[index][4]):
                raise RejectedError("the certificate refers to a value that it does not describe")
            op, size, varying, numbers, parts = self.recipes[index]
            below, known = list(map(self.read, parts)), len(self.graph.values)
            value = self._made(op, size, varying, numbers, below)
            # Only the kernel knows which masks are the same in all lanes.
            is_new = value is None or (value.serial >= known and not value.varying and value.param not in (ALL, NONE))
            if value is None or (is_new and op in ("select", "bit", "flag")):
                raise RejectedError("the certificate describes a value that these programs do not have")
            self._read[index] = value
        return self._read[index]

    def _made(self, op: str, size: int, varying: bool, numbers: list[int], parts: list[Value]) -> Value | None:
        """Only what is well formed is made."""
        graph = self.graph
        values, masks = [x for x in parts if x.size], [graph.truth(x) for x in parts if not x.size]
        match op, numbers, values, masks:
            case "made", [digest], [], []:
                for value in graph.values[self._indexed :]:
                    self._by_digest[self.digest(value)] += [value] * (not value.is_open and value.op != "nonzero")
                self._indexed = len(graph.values)
                return next(iter(self._by_digest[digest]), None)
            case "node", [0 | 1 as leaf], [], []:
                return graph.bit(leaf, False)
            case "node", [], [], [condition, yes, no]:
                return graph.bit(graph.choose(condition, yes, no), True)
            case "bit" | "flag" | "mask", [], [], [mask]:
                return graph.formula(op, mask, varying)
            case "const", [bits], [], [] if 0 < size <= 8:
                return graph.const(bits, size)
            case "slice", [offset], [whole], [] if 0 <= offset < offset + size <= whole.size:
                return graph.cut(whole, offset, size)
            case "lane_bit", [], [whole], [] if 8 * whole.size == graph.wave:
                return graph.bit(graph.bits(whole), True)
            case "left", [loop], _, _ if len(parts) == 1 and loop in graph.leaving:
                return graph.left(loop, parts[0])
            case "join", [], [_, *_], []:
                return graph.join(values)
            case "select", [], [_, *_], _ if len(values) == len(masks) and {x.size for x in values} == {size}:
                is_apart = all(graph.both(a, b) == NONE for i, a in enumerate(masks) for b in masks[:i])
                return graph.select(zip(masks, values, strict=True), varying) if is_apart and all(masks) else None
        return None
