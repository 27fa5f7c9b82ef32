"""Cases as JSON objects: a program, its target and mode, and its inputs."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from emu.emulator import Emulator, Value
from emu.values import format_hex, to_bits
from ir.errors import InputError
from ir.reader import Overrides, parse

_FIELD_TYPES: dict[str, type | tuple[type, ...]] = {
    "program": str,
    "target": str,
    "wave": int,
    "mode": dict,
    "assume": dict,
    "inputs": dict,
    "exec": (str, int),
}
Settings = tuple[tuple[str, str], ...]


@lru_cache(256)
def _emulator(program: str, targets: tuple[str, ...], wave: int | None, mode: Settings, assume: Settings) -> Emulator:
    return Emulator(parse(program, Overrides(targets, wave, dict(mode), dict(assume)), "program"))


def _settings(given: Mapping[str, Any], overrides: Mapping[str, str]) -> Settings:
    own = {key: str(int(value) if isinstance(value, bool) else value) for key, value in given.items()}
    return tuple({**own, **overrides}.items())


def run_case(case: Any, overrides: Overrides) -> dict[str, str | list[str]]:
    """The outputs of one case. Raises InputError or UnsupportedError."""
    if not isinstance(case, dict) or "program" not in case:
        raise InputError('a case is a JSON object with a "program"')
    for key, expected in _FIELD_TYPES.items():
        if key in case and not isinstance(case[key], expected):
            raise InputError(f'"{key}" cannot be {type(case[key]).__name__}')
    emulator = _emulator(
        case["program"],
        tuple(overrides.targets) or ((case["target"],) if "target" in case else ()),
        overrides.wave or case.get("wave"),
        _settings(case.get("mode", {}), overrides.mode),
        _settings(case.get("assume", {}), overrides.assume),
    )
    exec_mask = to_bits(case.get("exec", -1), emulator.wave, None)
    return {name: as_hex(value, exec_mask) for name, value in emulator.run(case.get("inputs", {}), exec_mask).items()}


def as_hex(value: Value, exec_mask: int) -> str | list[str]:
    """One wave's value: for a VGPR a list up to the last lane that is or was active, with 0 for inactive lanes."""
    bits, active = value.bits[0].tolist(), value.active[0].tolist()
    if len(bits) == 1:
        return format_hex(bits[0], value.width)
    count = max(exec_mask.bit_length(), len(active) - active[::-1].index(True) if any(active) else 0)
    return [format_hex(x * is_active, value.width) for x, is_active in zip(bits[:count], active, strict=False)]
