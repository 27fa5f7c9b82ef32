from contextlib import suppress
from pathlib import Path
from random import Random

import pytest

from ir import InputError, Overrides
from ir.logs.shaders import DumpPair, find_shaders
from ir.nir.reader import read_nir
from ir.nir.shader import Def, If, Loop, Src, instructions_of
from ir.text import text_lines

LOGS = Path(__file__).parents[2] / "verify" / "logs"
HEAD = "workgroup_size: 8, 8, 1\nimpl main {\ncon block b0: // preds:\ncon 32x8 %0 = @load (base=1)\n"


def read(body):
    return read_nir(list(text_lines(f"{HEAD}{body}\nblock b9:\n}}")), 1)


def last(body):
    return list(instructions_of(read(body).body))[-1]


def test_both_versions_mark_an_exact_instruction():
    old, new = last("div 32 %1 = fadd! %0.a, %0.h"), last("div 32 %1 = fadd %0.a, %0.h // exact, preserve:inf,nan")
    assert (old.result, old.sources) == (new.result, new.sources) == (Def(1, 32, 1, True), (Src(0, (0,)), Src(0, (7,))))
    assert (old.words, new.words) == ({"exact"}, {"exact", "preserve:inf,nan"})


def test_a_constant_is_its_bits_and_not_their_other_spellings():
    assert last("con 64 %1 = load_const (0xffffffffffffffff = -nan = -1)").values == (2**64 - 1,)
    assert last("con 1 %1 = load_const (true)").values == (1,)


def test_a_value_with_no_mark_is_not_taken_to_be_uniform():
    assert last("32 %1 = undefined").result.is_divergent


def test_an_intrinsic_has_sources_and_indices():
    x = last("@store (%0, %0 (0x0)) (mask=((id & 31) | 0) ^ 1, access=coherent|restrict) // name")
    assert (len(x.sources), x.indices["mask"], x.flags("access")) == (
        2,
        "((id & 31) | 0) ^ 1",
        {"coherent", "restrict"},
    )


def test_a_texture_has_a_role_for_each_source():
    x = last("div 32x4 %1 = (float32)tg4 %0 (texture_handle), %0 (0.000000) (lod), 2 (gather_component), 2D")
    assert [source.role for source in x.sources] == ["texture_handle", "lod"]
    assert (x.name, x.indices["gather_component"], x.words) == ("tg4", "2", {"2D"})


def test_branches_nest():
    branch = "if %0  // flatten {\nblock b2:\nbreak\n} else {\nblock b3:\n}"
    _, loop, _ = read(f"div loop {{\nblock b1:\n{branch}\nblock b4:\n}}\nblock b5:").body
    assert isinstance(loop, Loop) and isinstance(inner := loop.body[1], If) and inner.then[0].jump.name == "break"


@pytest.mark.parametrize(
    "body, cause",
    [
        ("32 %1 = fadd %0.a, %7", "%7 is not defined"),
        ("32 %1 = fneg %0.i", "%0 is not defined as it is read"),
        ("32 %0 = undefined", "defined twice"),
        ("a game's own line", "cannot read this line"),
    ],
)
def test_damage_is_an_error_with_its_line(body, cause):
    with pytest.raises(InputError, match=cause) as error:
        read(body)
    assert error.value.line == 5


@pytest.mark.parametrize("name", ["tally.26.2", "decal.25.0"])
def test_damaged_nir_raises_nothing_but_an_input_error(name):
    rng, lines, read_back = Random(name), (LOGS / f"{name}.log").read_text().split("\n"), 0
    body = range(lines.index("impl main {"), lines.index("After Instruction Selection:"))
    for _ in range(40):
        changed, at = list(lines), rng.choice(body)
        words, others = changed[at].split() or [""], lines[rng.choice(body)].split() or [""]
        words[rng.randrange(len(words))] = rng.choice(others)
        changed[at] = " ".join(words) * rng.choice((0, 1, 1, 1))
        (dumps,) = find_shaders(text_lines("\n".join(changed)), ["isel"])
        assert isinstance(dumps, DumpPair)
        with suppress(InputError):
            read_back += len(dumps.read(name, Overrides(["navi31" if "decal" in name else "navi21"], span="isel")))
    assert 0 < read_back < 40
