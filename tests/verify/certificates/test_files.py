"""`check --save-proof` and `check --proof`."""

import json
from pathlib import Path

import pytest

from ir import format_source
from tests.commands import records, wavecheck
from tests.verify.kernel.test_judge_divergent_loops import PAIRS
from tests.verify.kernel.twins import source
from verify.search.guide import Search
from verify.search.refinement import Refinement

START = "v1: %a, v1: %b, v1: %c = p_startpgm"
LOOP = next(twins for twins in PAIRS if twins.name == "loop")


def fused(opcode):
    before = f"{START}; v1: %p = v_mul_f32 %a, %b; v1: %r = {opcode} %p, %c; p_unit_test 0, %r"
    return source(before, f"{START}; v1: %r = v_fma_f32 %a, %b, %c; p_unit_test 0, %r")


RIGHT = {"short": fused("v_add_f32"), "loop": LOOP.pair()}
WRONG = {"short": fused("v_sub_f32"), "loop": LOOP.pair(next(iter(LOOP.wrong)))}


@pytest.fixture(params=RIGHT)
def saved(request, tmp_path, monkeypatch):
    """The certificate of pair.aco. From here on, any search fails the test."""

    def refuse(*_, **__):
        pytest.fail("a proof was sought")

    monkeypatch.chdir(tmp_path)
    Path("pair.aco").write_text(format_source(RIGHT[request.param]))
    Path("wrong.aco").write_text(format_source(WRONG[request.param]))
    assert wavecheck("check pair.aco --save-proof proofs").exit_code == 0
    monkeypatch.setattr(Search, "__init__", refuse)
    monkeypatch.setattr(Refinement, "__init__", refuse)
    (path,) = Path("proofs").iterdir()
    return path


def verdict(arguments):
    (record,) = records(wavecheck(f"check --json {arguments}").stdout)
    return record["verdict"]


def test_a_saved_certificate_is_accepted_with_no_search(saved):
    assert (verdict("pair.aco --proof proofs"), verdict(f"pair.aco --proof {saved}")) == ("proved", "proved")


def test_it_does_not_serve_a_wrong_pair(saved):
    assert verdict(f"wrong.aco --proof {saved} --no-cross-check") == "unknown"


def test_a_missing_certificate(saved):
    saved.unlink()
    assert verdict("pair.aco --proof proofs") == "unknown"
    result = wavecheck(f"check pair.aco --proof {saved}")
    assert result.exit_code == 2 and "does not exist" in result.stderr


@pytest.mark.parametrize("foreign", [{"format": 1}, {"format": 1, "strategies": [{}]}, {"format": 1, "strategies": []}])
def test_the_certificate_of_another_pair(saved, foreign):
    saved.write_text(json.dumps(foreign))
    assert verdict("pair.aco --proof proofs") == "unknown"


def test_a_file_that_is_no_certificate(saved):
    whole = saved.read_bytes()
    for data in (whole[: len(whole) // 2], b"", b"\xff\x00 notes", b"[1]", b'{"format": 2}', b'{"x":' + b"[" * 200_000):
        saved.write_bytes(data)
        result = wavecheck("check pair.aco --proof proofs")
        assert result.exit_code == 2 and f"{saved}: this is not a certificate" in result.output.replace("error: ", "")


def test_only_a_pair_that_is_proved_gets_one(tmp_path):
    (tmp_path / "wrong.aco").write_text(format_source(WRONG["short"]))
    assert wavecheck(f"check {tmp_path}/wrong.aco --save-proof {tmp_path}/proofs").exit_code == 1
    assert not list((tmp_path / "proofs").iterdir())
