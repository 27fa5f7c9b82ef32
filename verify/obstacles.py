"""What is reported when a part of a pair cannot be run or proved."""

from emu.isa.machine import IllegalError, UnsupportedError
from verify.causes import Cause


def obstacle(error: UnsupportedError, only_in_proofs: bool = False) -> tuple[str, Cause]:
    """The detail and the cause of an `unsupported`."""
    place = f"line {error.line}: " * bool(error.line)
    if isinstance(error, IllegalError):
        return place + error.cause, Cause.ILLEGAL
    who, cause = ("the prover", Cause.NO_PROOF_MODEL) if only_in_proofs else ("wavecheck", Cause.NO_MODEL)
    return f"{place}{who} has no model of {error.cause}", cause
