"""What must hold for any bytes. `python -m tests.any_input -max_total_time=120` lets atheris look for an exception."""

import sys
import tempfile
from pathlib import Path


def read_back(data: bytes, path: Path) -> int:
    """Bytes give programs, which print and parse to themselves, or errors that name a line. Counts the programs."""
    from ir import InputError, Overrides, Source, format_source, parse, read_sources
    from ir.legality.lint import lint

    path.write_bytes(data)
    found = list(read_sources(path, Overrides([] if b".target" in data else ["gfx9", "gfx11"])))
    assert found
    for source in found:
        if isinstance(source, InputError):
            assert source.file == str(path) and source.line and source.cause
        else:
            again = parse(format_source(source), file=source.file)
            assert again == source
            lint(source)
    return sum(isinstance(source, Source) for source in found)


def seeds() -> list[bytes]:
    from tests import logs
    from tests.ir.aco import test_forms, test_reader

    texts = [
        *test_reader.SEEDS,
        *test_forms.NOTATIONS.values(),
        *(wrap(test_forms.PAIR) for wrap in test_forms.WRAPPINGS.values()),
        logs.nir(0x400) + logs.shader(table=logs.TABLE),
        logs.shader(stage=logs.OLD_STAGE).replace("v_add_u32 %3, %2", "v_add_u32 %3, %2 row_shl:1"),
        logs.selected() + logs.spilled() + logs.allocated(),
        "(  2 clk)   v1 = v_dual_mov_b32 v2 :: v2 = v_dual_add_f32 s0, v3\nexp v0, v1: undef en:r*** null",
        "p_parallelcopy\n v1: %x = %a\n s1: (nuw)%z = 0x3f\nv1: %r = image_sample %t, %s, (%x, %y) 2d",
    ]
    return [*map(str.encode, texts), *(save(test_forms.PAIR) for save in test_forms.SAVINGS.values())]


def main() -> None:
    import atheris

    with atheris.instrument_imports(include=["ir"]):
        import ir.legality.lint  # noqa: F401

    with tempfile.TemporaryDirectory() as folder:
        (corpus := Path(folder, "corpus")).mkdir()
        for number, seed in enumerate(seeds()):
            (corpus / str(number)).write_bytes(seed)
        atheris.Setup([*sys.argv, "-timeout=10", str(corpus)], lambda data: read_back(data, Path(folder, "input")))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
