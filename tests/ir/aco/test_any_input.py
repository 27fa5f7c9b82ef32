"""Any bytes give a program or a clear error, and a program prints and parses to itself."""

import re

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.ir.aco.any_input import read_back, seeds

SEEDS = seeds()
PIECES = re.compile(rb"\w+|\s+|.", re.DOTALL)
WORDS = sorted({word for seed in SEEDS if seed.isascii() for word in (*PIECES.findall(seed), *seed.splitlines(True))})


@st.composite
def edited(draw: st.DrawFn) -> bytes:
    pieces = PIECES.findall(draw(st.sampled_from(SEEDS)))
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(pieces)))
        new = st.sampled_from(WORDS) | st.binary(max_size=4) | st.text(max_size=2).map(str.encode)
        pieces[start : start + draw(st.integers(0, 3))] = draw(st.lists(new, max_size=2))
    return b"".join(pieces)


def test_any_bytes(tmp_path) -> None:
    programs = []

    @settings(max_examples=500, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
    @given(st.one_of(edited(), edited(), edited(), st.binary()))
    def check(data: bytes) -> None:
        programs.append(read_back(data, tmp_path / "input"))

    check()
    assert all(read_back(seed, tmp_path / "input") for seed in SEEDS)
    assert 25 < programs.count(0) < len(programs) - 25
