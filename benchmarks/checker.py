"""How long a pair takes to check.

python benchmarks/checker.py PATH...
"""

import argparse
import statistics
import time
from pathlib import Path

from ir import load
from verify import check


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, help="folders of pairs to time")
    times = {}
    for file in (file for path in parser.parse_args().paths for file in sorted(path.rglob("*.aco"))):
        start = time.monotonic()
        check(load(file))
        times[file.name] = time.monotonic() - start
    if times:
        slowest = max(times, key=times.__getitem__)
        median = statistics.median(times.values())
        print(f"{len(times)} pairs: median {median:.3f} s, slowest {times[slowest]:.2f} s ({slowest})")


if __name__ == "__main__":
    main()
