"""How hard to check."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Literal

from ir.api import check_fields
from ir.errors import InputError

INSTALLED = ("z3", "bitwuzla") if find_spec("bitwuzla") else ("z3",)
Progress = Callable[[int, int], None]
"""Is told how many inputs have been tried, and of how many."""


@dataclass(frozen=True, slots=True)
class Limits:
    seconds: float = 20.0
    memory: int = 4096
    """In MiB."""
    folder: str | None = None
    """Where queries are saved."""


@dataclass(frozen=True, slots=True)
class Settings:
    method: Literal["both", "test", "prove"] = "both"
    """`test` asks for no proof. `prove` tests only enough to find the liberties that the proof needs."""
    strict: bool = False
    """Grant `nan-bits` only."""
    seed: int = 0
    timeout: float = Limits().seconds
    """Seconds for each solver query."""
    waves: int = 4096
    """How many to test."""
    solvers: Sequence[str] = INSTALLED
    """Those to ask, in turn, when arithmetic has to be solved exactly."""
    memory: int = Limits().memory
    """MiB for a solver's process."""
    exhaustive: bool = False
    """Try every input where there are up to 2^32. Otherwise only where that takes a moment."""
    smt: str | None = None
    """A folder in which to save each query that goes to a solver."""
    progress: Progress | None = None
    """Is told how far a long exhaustive search has come."""
    time_limit: float | None = None
    """Seconds for one pair on one target."""
    cross_check: bool = True
    """Run each pair that is proved on the interpreter too."""
    saves_proof: bool = False
    """Give each result that is proved its certificate."""
    proof: str | None = None
    """A certificate, or a folder of them, to check in place of a search."""

    def __post_init__(self) -> None:
        if isinstance(self.smt, os.PathLike):
            object.__setattr__(self, "smt", os.fspath(self.smt))
        check_fields(self)
        # Solutions are remembered by their settings, which must have a hash.
        object.__setattr__(self, "solvers", tuple(self.solvers))
        if self.method not in ("both", "test", "prove"):
            raise InputError(f"the method is both, test or prove, not {self.method}")
        if self.seed < 0 or self.waves < 1 or not self.timeout > 0:
            raise InputError("the seed must not be negative, and the timeout and the number of waves must be positive")
        if self.time_limit is not None and not self.time_limit > 0:
            raise InputError("the time limit must be positive")
        if self.memory < 1:
            raise InputError("the memory limit must be positive")
        if self.proof and (self.saves_proof or self.method == "test"):
            raise InputError("--proof checks a certificate, so it does not go with --save-proof or --method test")
        if self.exhaustive and self.method == "test":
            raise InputError("trying every input is a proof, so --exhaustive does not go with --method test")
        if missing := set(self.solvers) - set(INSTALLED):
            raise InputError(f"{missing.pop()} is not an installed solver; there is {' and '.join(INSTALLED)}")

    @property
    def limits(self) -> Limits:
        return Limits(self.timeout, self.memory, self.smt)
