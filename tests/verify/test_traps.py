"""Pairs that a checker of long programs easily gets wrong. The first line of each gives its verdict."""

from pathlib import Path

import pytest

from ir import load
from verify import Settings, check


@pytest.mark.parametrize("path", sorted(Path(__file__).with_name("pairs_with_traps").iterdir()), ids=lambda p: p.stem)
def test_verdict(path):
    (result,) = check(load(path), Settings(waves=256, timeout=60))
    assert path.read_text().startswith(f"# {result.verdict}: ")
