"""How long a pair takes to check, and how that grows with the length of a shader.

python benchmarks/checker.py [PATH...]
"""

import argparse
import random
import statistics
import time
from pathlib import Path

from ir import Source, load, parse
from verify import Verdict, check

# Each stretch is what ACO makes of a load, some arithmetic under a uniform branch, and a store.
_STRETCH = """
v1: %l{n} = buffer_load_dword %d, %a, 0 offset:{offset} offen storage:buffer semantics:private,reorder
s1: %c{n}:scc = s_cmp_lt_u32 %s, {limit}
p_cbranch_z %c{n}:scc
BB{then}
/* logical preds: BB{top}, / linear preds: BB{top}, / kind: uniform, */
{arithmetic}
p_branch
BB{otherwise}
/* logical preds: BB{top}, / linear preds: BB{top}, / kind: uniform, */
p_branch
BB{join}
/* logical preds: BB{then}, BB{otherwise}, / linear preds: BB{then}, BB{otherwise}, / kind: uniform, top-level, */
v1: %x{next} = p_phi %r{n}, %x{n}
buffer_store_dword %d, %a, 0, %x{next} offset:{offset} offen storage:buffer
"""
_BEFORE = """%t{n} = v_mul_f32 {literal}, %x{n}
%u{n} = v_add_f32 %t{n}, %l{n}
%v{n} = v_med3_f32 0, 1.0, %u{n}
%w{n} = v_lshlrev_b32 3, %v{n}
%r{n} = v_add_u32 %w{n}, %a"""
_AFTER = """%v{n} = v_fma_f32 {literal}, %x{n}, %l{n} clamp
%r{n} = v_lshl_add_u32 %v{n}, 3, %a"""


def shader(stretches: int) -> Source:
    def side(arithmetic: str) -> str:
        rng, parts = random.Random(0), ["BB0\ns4: %d, s1: %s, v1: %a, v1: %x0 = p_startpgm"]
        for n in range(stretches):
            blocks = {name: 3 * n + i for i, name in enumerate(("top", "then", "otherwise", "join"))}
            body = arithmetic.format(n=n, literal=hex(0x3F000001 + rng.randrange(1 << 22)))
            parts.append(_STRETCH.format(n=n, next=n + 1, offset=4 * n % 4096, limit=n, arithmetic=body, **blocks))
        return "".join(parts)

    return parse(f".target gfx10.3\n.before\n{side(_BEFORE)}.after\n{side(_AFTER)}")


def seconds_to_prove(source: Source) -> float:
    start = time.process_time()
    if check(source)[0].verdict != Verdict.PROVED:
        raise SystemExit("the generated shader was not proved")
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="folders of pairs to time")
    times = {}
    for file in (file for path in parser.parse_args().paths for file in sorted(path.rglob("*.aco"))):
        start = time.monotonic()
        check(load(file))
        times[file.name] = time.monotonic() - start
    if times:
        slowest = max(times, key=times.__getitem__)
        median = statistics.median(times.values())
        print(f"{len(times)} pairs: median {median:.3f} s, slowest {times[slowest]:.2f} s ({slowest})")
    # The solver's share is the same at any length, and would flatter the ratio.
    seconds_to_prove(shader(10))
    short, long = shader(100), shader(1000)
    first, second = seconds_to_prove(short), seconds_to_prove(long)
    sizes = [sum(1 for _ in source.before.instructions()) for source in (short, long)]
    print(
        f"{sizes[0]:,} instructions {first:.2f} s, {sizes[1]:,} instructions {second:.2f} s: {second / first:.1f} times"
    )


if __name__ == "__main__":
    main()
