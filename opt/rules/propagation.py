"""Copies, constants and vectors: a reader takes a value from where it came from. Lint sets the limits."""

from collections.abc import Iterator

from opt.language.declaration import Rewrite, rewrite, rule
from opt.rules.costs import adds_no_literal

_SIZES = {"v1b": 1, "v2b": 2} | {f"{bank}{n}": 4 * n for bank in "vs" for n in (1, 2, 3, 4, 8)}
_CLASSES = {(name[0], size): name for name, size in _SIZES.items()}


def _through(copy: str, held: str, source_class: str, source: str) -> Rewrite:
    return rewrite(
        f"""
        {source_class}: {source} = p_startpgm
        {held}: %t = {copy} {source}
        {held}: %r = any_use %t
        =>
        {held}: %r = any_use {source}
        """
    )


def _constants() -> Iterator[Rewrite]:
    for held in ("s1", "s2", "v1", "v2", "v2b", "v1b"):
        yield _through("p_parallelcopy", held, held, "$k")


@rule(stage="propagate", pays=adds_no_literal)
def propagate_constant() -> Iterator[Rewrite]:
    """A copy of an inline constant becomes that constant."""
    return _constants()


@rule(stage="select")
def propagate_literal() -> Iterator[Rewrite]:
    """A copy of any other constant becomes a literal, where there is room for one."""
    return _constants()


@rule(stage="propagate", pays=adds_no_literal)
def propagate_sgpr() -> Iterator[Rewrite]:
    """A VGPR that is a copy of an SGPR becomes that SGPR, within the limit of the constant bus."""
    for size in (1, 2):
        yield _through("p_parallelcopy", f"v{size}", f"s{size}", "%a")


@rule(stage="propagate", pays=adds_no_literal)
def propagate_copy() -> Iterator[Rewrite]:
    """A copy becomes its source."""
    for held in _SIZES:
        yield _through("p_parallelcopy", held, held, "%a")


@rule(stage="propagate", shared=True)
def propagate_mov() -> Iterator[Rewrite]:
    """So does a plain move."""
    for copy, held in (("v_mov_b32", "v1"), ("s_mov_b32", "s1"), ("s_mov_b64", "s2")):
        yield _through(copy, held, held, "%a")


@rule(stage="propagate")
def drop_as_uniform() -> Iterator[Rewrite]:
    """p_as_uniform of what is uniform already is a copy."""
    for n in (1, 2, 4):
        start, copy = f"s{n}: %a = p_startpgm", f"=> s{n}: %r = p_parallelcopy %a"
        yield rewrite(f"{start}; s{n}: %r = p_as_uniform %a {copy}")
        yield rewrite(f"{start}; v{n}: %t = p_parallelcopy %a; s{n}: %r = p_as_uniform %t {copy}")


def _vectors() -> Iterator[tuple[str, str, range]]:
    """The class of a vector and of its elements, and their numbers."""
    for element, size in _SIZES.items():
        for count in (2, 3, 4, 8):
            if size <= 8 and (vector := _CLASSES.get((element[0], size * count))):
                yield vector, element, range(count)


def _listed(text: str, numbers: range) -> str:
    return ", ".join(text.format(n) for n in numbers)


def _created(vector: str, element: str, numbers: range) -> str:
    start = f"{_listed(element + ': %a{}', numbers)} = p_startpgm"
    return f"{start}; {vector}: %v = p_create_vector {_listed('%a{}', numbers)}"


@rule(stage="propagate")
def split_of_create() -> Iterator[Rewrite]:
    """The parts of a vector that was just put together are copies of what went in."""
    for vector, element, numbers in _vectors():
        copies = "; ".join(f"{element}: %r{n} = p_parallelcopy %a{n}" for n in numbers)
        split = f"{_listed(element + ': %r{}', numbers)} = p_split_vector %v"
        yield rewrite(f"{_created(vector, element, numbers)}; {split} => {copies}")


@rule(stage="propagate")
def extract_of_create() -> Iterator[Rewrite]:
    """So is one part of it."""
    for vector, element, numbers in _vectors():
        for n in numbers:
            extract = f"{element}: %r = p_extract_vector %v, {n}"
            yield rewrite(f"{_created(vector, element, numbers)}; {extract} => {element}: %r = p_parallelcopy %a{n}")


@rule(stage="propagate")
def create_of_split() -> Iterator[Rewrite]:
    """A vector that is put together from all the parts of another, in order, is a copy of it."""
    for vector, element, numbers in _vectors():
        yield rewrite(
            f"""
            {vector}: %a = p_startpgm
            {_listed(element + ": %t{}", numbers)} = p_split_vector %a
            {vector}: %r = p_create_vector {_listed("%t{}", numbers)}
            =>
            {vector}: %r = p_parallelcopy %a
            """
        )
