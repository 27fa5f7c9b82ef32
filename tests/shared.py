"""Reference data that lies beside the repository, not in it."""

import csv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"


def shared(name: str) -> Path:
    """A file or folder of the reference data. Skips the test if it is absent."""
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"the reference data is not part of the repository, and {path} is absent")
    return path


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as table:
        return list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))


def expectations(folder: str, prefix: str | tuple[str, ...] = "") -> list:
    """The rows of a corpus folder's `expected.tsv`, as test parameters; one skipped row if it is absent."""
    path = SHARED / "corpus" / folder / "expected.tsv"
    if not path.exists():
        reason = f"the corpus is not part of the repository, and {path} is absent"
        return [pytest.param(None, marks=pytest.mark.skip(reason=reason), id=folder)]
    rows = [row for row in read_table(path) if row["file"].startswith(prefix)]
    return [pytest.param(row | {"path": str(path.parent / row["file"])}, id=row["file"]) for row in rows]
