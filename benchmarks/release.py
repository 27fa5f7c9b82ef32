"""Time release 6f2528d and this checkout on a folder of logs, one after the other, each on one core.

python benchmarks/release.py FOLDER

The folder has an `expected.tsv`, as for corpus.py. Files that have the same flags share a run, and the runs of each
version share a store that starts empty.
"""

import compileall
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from corpus import runs_of

RELEASE = "6f2528d"
ROOT = Path(__file__).parents[1]


def timed(code: Path, folder: Path, store: Path) -> tuple[float, Counter[str]]:
    """Seconds of CPU, with those of the solvers."""
    start, tally = sum(os.times()[2:4]), Counter[str]()
    for (_, flags), files in runs_of(folder).items():
        arguments = [sys.executable, "-m", "verify", "check", "--json", "-j1", f"--store={store}", *shlex.split(flags)]
        done = subprocess.run([*arguments, *files], cwd=code, capture_output=True)
        tally.update(json.loads(line).get("verdict", "error") for line in done.stdout.splitlines())
    return sum(os.times()[2:4]) - start, tally


def main() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as name:
        scratch, seconds = Path(name), []
        subprocess.run(["git", "clone", "-q", "--no-checkout", ROOT, scratch / RELEASE], check=True)
        subprocess.run(["git", "-C", scratch / RELEASE, "checkout", "-q", RELEASE], check=True)
        for label, code in (("this checkout", ROOT), (RELEASE, scratch / RELEASE)):
            compileall.compile_dir(code, quiet=1, rx=re.compile(r"[/\\]\."))
            taken, tally = timed(code, Path(sys.argv[1]).resolve(), scratch / f"{label}.db")
            seconds.append(taken)
            print(f"{label}: {taken:.0f} s; {dict(tally)}", flush=True)
        print(f"{seconds[1] / seconds[0]:.1f} times as fast")


if __name__ == "__main__":
    main()
