"""What a saved certificate holds, and where it is kept."""

import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import msgspec

from ir.aco.printer import format_source
from ir.aco.program import Source
from ir.errors import InputError
from verify.kernel.certificate import Cut, Invariant
from verify.search.choices import Strategy

Recipe = tuple[str, int, bool, list[int], list[int]]
"""An operation, a size, whether it varies, its numbers, and the earlier recipes that it is made of."""


@dataclass(slots=True)
class SavedPlan:
    """Its keys are digests of values."""

    strategy: Strategy = field(default_factory=Strategy)
    cuts: dict[int, Cut] = field(default_factory=dict)
    copies: list[int] = field(default_factory=list)
    stand_ins: dict[int, int] = field(default_factory=dict)
    is_wide: bool = False


@dataclass(slots=True)
class Certificate:
    format: Literal[1]
    strategies: list[Strategy] | None = None
    """For a short pair, this is all: the choices for each group of outputs."""
    recipes: list[Recipe] = field(default_factory=list)
    invariants: list[Invariant] = field(default_factory=list)
    counterparts: list[list[int]] = field(default_factory=list)
    drops: list[bool] = field(default_factory=list)
    plans: dict[int, list[SavedPlan]] = field(default_factory=dict)


def file_name(source: Source, target: str) -> str:
    name = source.provenance.name if source.provenance else Path(source.file).stem
    digest = hashlib.sha256(format_source(source).encode(errors="surrogatepass")).hexdigest()[:8]
    return re.sub(r"[^\w.-]|^[.-]", "_", f"{name[:120]}.{target}.{digest}.json", flags=re.ASCII)


def load(place: str, source: Source, target: str) -> Certificate | None:
    """`place` is a file or a folder. That of an earlier text of the pair may still serve, if it has none of its own."""
    path, name = Path(place), file_name(source, target)
    if path.is_dir() and not (path := path / name).exists():
        if not (others := sorted(path.parent.glob(f"{name.rsplit('.', 2)[0]}.????????.json"))):
            return None
        path = others[0]
    try:
        return msgspec.json.decode(path.read_bytes(), type=Certificate)
    except (OSError, ValueError, RecursionError, msgspec.DecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else f"this is not a certificate: {error}"
        raise InputError(str(cause), str(path)) from None
