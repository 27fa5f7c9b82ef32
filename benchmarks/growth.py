"""How the time for a pair grows with its size, for right pairs and for pairs with one fault near the top.

python benchmarks/growth.py [FAMILY...]
"""

import sys
import time
from collections.abc import Callable, Iterable, Iterator

from ir import parse
from verify import Verdict, check

_START = "s4: %d, s1: %n, v1: %at, v1: %v0 = p_startpgm"
Step = Callable[[int], str]
"""The instructions that make `%a{i}` from `%x{i}`."""


def _block(number: int, logical: Iterable[int] = (), linear: Iterable[int] | None = None, kind: str = "") -> str:
    old, new = ("".join(f"BB{n}, " for n in preds) for preds in (logical, logical if linear is None else linear))
    return f"BB{number}\n/* logical preds: {old}/ linear preds: {new}/ kind: {kind} */"


def _store(value: str, index: int) -> str:
    return f"buffer_store_dword %d, %at, 0, {value} offset:{4 * index % 4096} offen storage:buffer"


def stores(size: int, step: Step) -> Iterator[str]:
    yield _START
    for i in range(size):
        yield f"%x{i} = v_add_f32 {0x3F801000 + (i << 12):#x}, %v{i}\n{step(i)}\n%v{i + 1} = v_mov_b32 %a{i}"
        yield _store(f"%a{i}", i)


def loads(size: int, step: Step) -> Iterator[str]:
    yield _START
    for i in range(size):
        yield f"v1: %x{i} = buffer_load_dword %d, %v{i}, 0 offen storage:buffer\n{step(i)}"
        yield f"%v{i + 1} = v_xor_b32 %at, %a{i}\n{_store(f'%a{i}', i)}"


def uniform_ifs(size: int, step: Step) -> Iterator[str]:
    yield f"{_block(0)}\n{_START}"
    for i, top in enumerate(range(0, 3 * size, 3)):
        yield f"s1: %f{i} = v_readfirstlane_b32 %v{i}\ns1: %c{i}:scc = s_bitcmp1_b32 %f{i}, {i % 8}"
        yield f"p_cbranch_z %c{i}:scc\n{_block(top + 1, [top])}\n%x{i} = v_not_b32 %v{i}\n{step(i)}\np_branch"
        yield f"{_block(top + 2, [top])}\n%b{i} = v_xor_b32 1, %v{i}\np_branch"
        yield f"{_block(top + 3, [top + 1, top + 2])}\nv1: %v{i + 1} = p_phi %a{i}, %b{i}"
    yield _store(f"%v{size}", 0)


def divergent_ifs(size: int, step: Step) -> Iterator[str]:
    yield f"{_block(0)}\n{_START}"
    for i, top in enumerate(range(0, 6 * size, 6)):
        yield f"%c{i} = v_cmp_lt_u32 %at, %v{i}\np_cbranch_z %c{i}"
        yield f"{_block(top + 1, [top])}\n%x{i} = v_not_b32 %v{i}\n{step(i)}\np_branch"
        yield f"{_block(top + 2, [], [top])}\np_branch\n{_block(top + 3, [], [top + 1, top + 2])}\np_branch"
        yield f"{_block(top + 4, [top], [top + 3])}\n%b{i} = v_xor_b32 1, %v{i}\np_branch"
        yield f"{_block(top + 5, [], [top + 3])}\np_branch\n{_block(top + 6, [top + 1, top + 4], [top + 4, top + 5])}"
        yield f"v1: %v{i + 1} = p_phi %a{i}, %b{i}"
    yield _store(f"%v{size}", 0)


def nested_loops(size: int, step: Step) -> Iterator[str]:
    """Each goes round again while its counter is below a bit of `%n`."""
    yield f"{_block(0)}\n{_START}\np_branch"
    for i in range(size):
        latch = size + 1 + 3 * (size - 1 - i)
        yield _block(i + 1, [i, latch + 1], kind="loop-header,")
        yield f"v1: %x{i} = p_phi %v{i}, %w{i}\ns1: %i{i} = p_linear_phi 0, %j{i}"
        yield f"{step(i)}\n%v{i + 1} = v_mov_b32 %a{i}\np_branch"
    for i in reversed(range(size)):
        latch = size + 1 + 3 * (size - 1 - i)
        yield f"{_block(latch, [latch - 1])}\n%w{i} = v_not_b32 {f'%w{i + 1}' if i + 1 < size else f'%v{size}'}"
        yield f"s1: %j{i}, s1: %k{i}:scc = s_add_u32 %i{i}, 1\ns1: %l{i} = s_cselect_b32 0, %n, %k{i}:scc"
        yield f"s1: %m{i}, s1: %o{i}:scc = s_sub_u32 %l{i}, {i}\ns1: %c{i}:scc = s_cmp_eq_u32 %j{i}, %m{i}"
        yield f"p_cbranch_z %c{i}:scc\n{_block(latch + 1, [latch])}\np_branch"
        yield f"{_block(latch + 2, [latch], kind='loop-exit,')}\np_branch" if i else _block(latch + 2, [latch])
    yield _store("%w0", 0)


FAMILIES = {stores: 100, loads: 100, uniform_ifs: 33, divergent_ifs: 33, nested_loops: 4}


def seconds(family: Callable[[int, Step], Iterator[str]], size: int, is_right: bool) -> float:
    before = family(size, lambda i: f"%t{i} = v_lshlrev_b32 1, %x{i}\n%a{i} = v_add_u32 %t{i}, %x{i}")
    after = family(size, lambda i: f"%a{i} = v_lshl_add_u32 %x{i}, {1 if i or is_right else 2}, %x{i}")
    text = "\n".join([".target gfx10.3", ".before", *before, ".after", *after])
    start = time.process_time()
    (result,) = check(parse(text))
    if result.verdict != (Verdict.PROVED if is_right else Verdict.REFUTED):
        raise SystemExit(f"{size} {family.__name__} are {result.verdict}: {result.obligations[0].detail}")
    return time.process_time() - start


def main() -> None:
    for family, size in FAMILIES.items():
        for is_right in (True, False) if family.__name__ in (sys.argv[1:] or [family.__name__]) else ():
            # The first run pays for the lemmas, which are the same at any size and would flatter the ratio.
            _, small, large = (seconds(family, n, is_right) for n in (size, size, 10 * size))
            name = f"{'right' if is_right else 'wrong'} {family.__name__}"
            print(
                f"{name}: {size} in {small:.2f} s, {10 * size} in {large:.2f} s, {large / small:.1f} times", flush=True
            )


if __name__ == "__main__":
    main()
