"""The version of what a verdict means. It is derived from the code, so that it cannot be forgotten."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

from verify.settings import INSTALLED

_ROOT = Path(__file__).parents[2]
_DISTRIBUTIONS = {"z3": "z3-solver"}


@cache
def semantics_version() -> str:
    digest = hashlib.sha256()
    for package in ("ir", "emu", "opt", "verify"):
        for path in sorted((_ROOT / package).rglob("*.py")):
            digest.update(f"{path.relative_to(_ROOT).as_posix()}\0".encode() + path.read_bytes() + b"\0")
    for name in ("numpy", *INSTALLED):
        digest.update(f"{name} {version(_DISTRIBUTIONS.get(name, name))}\0".encode())
    return digest.hexdigest()[:16]
