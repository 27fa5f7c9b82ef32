"""Arithmetic that only moves bytes, as the copies of machine code do. Its result is then those very bytes."""

from functools import lru_cache
from typing import TypeAlias

from emu.terms.term import Term, const, postorder
from verify.kernel.templates import hole, instantiate
from verify.kernel.values import Graph, Value

Byte: TypeAlias = int | tuple[int, int]
"""A constant, or the number of an argument and of one of its bytes."""
_NEUTRAL = {"and": 255, "or": 0, "xor": 0}


def _logic(op: str, a: Byte, b: Byte) -> Byte | None:
    if _NEUTRAL[op] in (a, b):
        return a if b == _NEUTRAL[op] else b
    return 255 - _NEUTRAL[op] if op != "xor" and 255 - _NEUTRAL[op] in (a, b) else None


def _bytes_of(term: Term, below: list[list[Byte]]) -> list[Byte] | None:
    size, zeros = term.width // 8, list[Byte]([0] * 8)
    match term.op:
        case "const":
            return list(term.params[0].to_bytes(size, "little"))
        case "input" if term.params[0].startswith("#"):
            return [(int(term.params[0][1:]), at) for at in range(size)]
        case "extract" if term.params[0] % 8 == 0:
            return below[0][term.params[0] // 8 :][:size]
        case "concat":
            return below[1] + below[0]
        case "zext":
            return (below[0] + zeros)[:size]
        case "shl" | "lshr" if (count := term.args[1].value) in range(0, term.width, 8) and count is not None:
            return (zeros[: count // 8] + below[0] if term.op == "shl" else below[0][count // 8 :] + zeros)[:size]
        case "and" | "or" | "xor":
            found = [x for pair in zip(*below, strict=True) if (x := _logic(term.op, *pair)) is not None]
            return found if len(found) == size else None
    return None


@lru_cache(1 << 12)
def _sources(template: Term, args: tuple[tuple[int, int | None], ...]) -> tuple[Byte, ...] | None:
    """Each argument has a width, and a value if it is a constant."""
    result = instantiate(template, [hole(at, n) if x is None else const(x, n) for at, (n, x) in enumerate(args)])
    known: dict[Term, list[Byte]] = {}
    for term in postorder([result]):
        if term.width == 1 or (found := _bytes_of(term, [known[x] for x in term.args])) is None:
            return None
        known[term] = found
    return tuple(known[result])


def _swapped(template: Term, args: tuple[Value, ...]) -> Value | None:
    """Three XORs swap two registers."""
    is_xor = template.op == "xor" and len(args) == 2 and all(x.op == "input" for x in template.args)
    for mixed, known in (args, args[::-1]) if is_xor else ():
        if mixed.op == "apply" and mixed.param is template and known in mixed.args:
            return mixed.args[mixed.args[0] is known]
    return None


def moved(graph: Graph, template: Term, args: tuple[Value, ...]) -> Value | None:
    # What each reader may choose anew is chosen once by an instruction.
    if any(x.op == "mask" or not x.size or graph.has_undefined(x) for x in args):
        return None
    sources = _sources(template, tuple((8 * x.size, x.param if x.op == "const" else None) for x in args))
    if sources is None:
        return _swapped(template, args)
    return graph.join([graph.const(x, 1) if isinstance(x, int) else graph.cut(args[x[0]], x[1], 1) for x in sources])
