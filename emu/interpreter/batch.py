"""Cases as JSON objects: a program, its target and mode, and its inputs."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from emu.interpreter.emulator import Emulator
from emu.interpreter.values import Value, format_hex, to_mask
from ir.aco.reader import Overrides, parse
from ir.errors import InputError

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
    source = parse(program, Overrides(targets, wave, dict(mode), dict(assume)), "program")
    if source.after or len(source.targets) > 1:
        raise InputError("a case runs one program on one target")
    return Emulator(source)


def _settings(given: Mapping[str, Any], overrides: Mapping[str, str]) -> Settings:
    own = {key: str(int(value) if isinstance(value, bool) else value) for key, value in given.items()}
    return tuple({**own, **overrides}.items())


def run_case(case: Any, overrides: Overrides) -> dict[str, str | list[str]]:
    """The outputs of one case. Raises InputError or UnsupportedError."""
    _check_fields(case)
    emulator = _emulator(
        case["program"],
        tuple(overrides.targets) or ((case["target"],) if "target" in case else ()),
        overrides.wave or case.get("wave"),
        _settings(case.get("mode", {}), overrides.mode),
        _settings(case.get("assume", {}), overrides.assume),
    )
    inputs = case.get("inputs", {})
    for name, given in inputs.items():
        type_ = emulator.types.get(name.removeprefix("%"))
        if type_ and type_.is_float:
            _check_float_input(name, given if isinstance(given, list) else [given])
    exec_mask = to_mask(case.get("exec", -1), emulator.wave)
    return {name: as_hex(value, exec_mask) for name, value in emulator.run(inputs, exec_mask).items()}


def _check_fields(case: Any) -> None:
    """A case may carry fields of its own, but not one that looks like a slip for a field that it lacks."""
    if not isinstance(case, dict) or "program" not in case:
        raise InputError('a case is a JSON object with a "program"')
    for key, value in case.items():
        if key in _FIELD_TYPES:
            if not isinstance(value, _FIELD_TYPES[key]):
                raise InputError(f'"{key}" cannot be {type(value).__name__}')
        elif (meant := _slip_for(key)) and meant not in case:
            raise InputError(f'unknown field "{key}"; did you mean "{meant}"?')


@lru_cache(256)
def _slip_for(key: str) -> str | None:
    stem = re.sub("_(mask|size)$", "", key.lower())
    return next(iter(get_close_matches(stem, _FIELD_TYPES, n=1, cutoff=0.8)), None)


def _check_float_input(name: str, values: list[Any]) -> None:
    """Many writers of JSON print 1.0 as 1, and others would write bits that way."""
    for value in values:
        if type(value) is int and value:
            raise InputError(f'input {name}: {value} could be a float or its bits; write "{value}.0" or "{value:#x}"')


def as_hex(value: Value, exec_mask: int) -> str | list[str]:
    """One wave's value: for a VGPR a list up to the last lane that is or was active, with 0 for inactive lanes."""
    bits, active = value.bits[0].tolist(), value.active[0].tolist()
    if len(bits) == 1:
        return format_hex(bits[0], value.width)
    count = max(exec_mask.bit_length(), len(active) - active[::-1].index(True) if any(active) else 0)
    return [format_hex(x * is_active, value.width) for x, is_active in zip(bits[:count], active, strict=False)]
