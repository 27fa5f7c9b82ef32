"""A shader in NIR, as immutable data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias


@dataclass(frozen=True, slots=True)
class Def:
    index: int
    bits: int
    components: int
    is_divergent: bool
    """False only where NIR marks it `con`."""

    @property
    def size(self) -> int:
        """Of one component, in bytes."""
        return self.bits // 8


@dataclass(frozen=True, slots=True)
class Src:
    index: int
    swizzle: tuple[int, ...] | None = None
    """None if it is read whole."""
    role: str = ""
    """In a texture instruction, what it is: `coord`, `lod`. In a phi, the block that it comes from."""


@dataclass(frozen=True, slots=True)
class Instr:
    kind: str
    """`alu`, `const`, `undef`, `phi`, `intrinsic`, `tex`, `jump`, or `other` for a call or a deref."""
    name: str
    line: int
    result: Def | None = None
    sources: tuple[Src, ...] = ()
    words: frozenset[str] = frozenset()
    """What is printed without a value: `exact`, `nuw`, `preserve:inf`, `skip_helpers`, `2D`."""
    indices: Mapping[str, str] = field(default_factory=dict)
    values: tuple[int, ...] = ()
    """Of a constant."""

    def flags(self, index: str) -> frozenset[str]:
        """The members of an index such as `access=readonly|reorderable`."""
        return frozenset(self.indices.get(index, "none").split("|")) - {"none"}


@dataclass(frozen=True, slots=True)
class BasicBlock:
    label: str
    line: int
    instructions: tuple[Instr, ...]

    @property
    def jump(self) -> Instr | None:
        return next((x for x in self.instructions[-1:] if x.kind == "jump"), None)


@dataclass(frozen=True, slots=True)
class If:
    line: int
    condition: Src
    then: "Body"
    otherwise: "Body"


@dataclass(frozen=True, slots=True)
class Loop:
    line: int
    body: "Body"


Body: TypeAlias = Sequence[BasicBlock | If | Loop]


@dataclass(frozen=True, slots=True)
class Shader:
    line: int
    header: Mapping[str, str]
    body: Body


def nodes_of(body: Body) -> Iterator[BasicBlock | If | Loop]:
    """In the order of the text."""
    pending = list(reversed(body))
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, BasicBlock):
            pending += reversed((*node.then, *node.otherwise) if isinstance(node, If) else node.body)


def instructions_of(body: Body) -> Iterator[Instr]:
    return (x for node in nodes_of(body) if isinstance(node, BasicBlock) for x in node.instructions)
