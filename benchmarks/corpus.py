"""Compare verdicts with those that folders of pairs and logs expect, and time them.

python benchmarks/corpus.py FOLDER...

Each folder has an `expected.tsv` with the columns `file`, `args` (flags, or -) and `expected`.
"""

import argparse
import csv
import json
import shlex
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from verify.results import Verdict

_WORST_FIRST = [Verdict.REFUTED, "error", "illegal", *Verdict, "legal"]


def runs_of(folder: Path) -> dict[tuple[str, str], dict[str, str]]:
    """For each command and its flags: the files, and what they expect."""
    runs: defaultdict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    with (folder / "expected.tsv").open(encoding="utf-8", newline="") as table:
        for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE):
            command = "lint" if row["expected"].endswith("legal") else "check"
            runs[command, row["args"].removesuffix("-")][str(folder / row["file"])] = row["expected"]
    return runs


def verdicts(folder: Path) -> Iterator[tuple[str, str, str]]:
    """Each file, what it expects and what it got. Files that have the same flags share a run."""
    for (command, flags), expected in runs_of(folder).items():
        arguments = [sys.executable, "-m", "verify", command, "--json", *shlex.split(flags), *expected]
        found = defaultdict(list)
        for record in map(json.loads, subprocess.run(arguments, capture_output=True).stdout.splitlines()):
            of_lint = "legal" if record.get("legal") else "illegal"
            found[record["file"]].append("error" if "error" in record else record.get("verdict", of_lint))
        for file, wanted in expected.items():
            yield file, wanted, min(found[file], key=_WORST_FIRST.index, default="no answer")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    for folder in parser.parse_args().folders:
        start = time.monotonic()
        rows = list(verdicts(folder))
        others = [f"  {file}: {got}, not {wanted}" for file, wanted, got in rows if got not in wanted.split("|")]
        seconds = time.monotonic() - start
        print(f"{folder}: {len(rows) - len(others)} of {len(rows)} as expected, in {seconds:.0f} s", *others, sep="\n")


if __name__ == "__main__":
    main()
