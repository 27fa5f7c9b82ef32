"""ACO's `float_mode`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from ir.errors import InputError, unknown

# Both are in the order of the MODE register's encoding.
DENORM_MODES = ("flush", "keep_in", "keep_out", "keep")
ROUND_MODES = ("ne", "pi", "ni", "tz")


def field_suffix(bits: int) -> str:
    """One set of fields serves f32, the other f16 and f64."""
    return "32" if bits == 32 else "16_64"


@dataclass(frozen=True, slots=True)
class FloatMode:
    """The MODE register, and what the shader was promised. `fused_mad_mix=None` leaves it to the target."""

    denorm32: str = "flush"
    denorm16_64: str = "keep"
    round32: str = "ne"
    round16_64: str = "ne"
    preserve_signed_zero_inf_nan32: bool = False
    preserve_signed_zero_inf_nan16_64: bool = False
    must_flush_denorms32: bool = False
    must_flush_denorms16_64: bool = False
    care_about_round32: bool = False
    care_about_round16_64: bool = False
    fused_mad_mix: bool | None = None

    def denorm(self, bits: int) -> str:
        return self.denorm32 if bits == 32 else self.denorm16_64

    def rounding(self, bits: int) -> str:
        return self.round32 if bits == 32 else self.round16_64

    def flushes_inputs(self, bits: int) -> bool:
        return self.denorm(bits) in ("flush", "keep_out")

    def flushes_results(self, bits: int) -> bool:
        return self.denorm(bits) in ("flush", "keep_in")

    def preserves_special_values(self, bits: int) -> bool:
        return self.preserve_signed_zero_inf_nan32 if bits == 32 else self.preserve_signed_zero_inf_nan16_64

    def must_flush(self, bits: int) -> bool:
        return self.must_flush_denorms32 if bits == 32 else self.must_flush_denorms16_64

    def updated(self, settings: Mapping[str, str]) -> "FloatMode":
        """This mode with `KEY=VALUE` settings applied, spelt as in a `.mode` directive."""
        return replace(self, **{key: _field_value(key, text) for key, text in settings.items()})

    def settings(self, since: "FloatMode | None" = None) -> dict[str, str]:
        """The settings that turn `since` into this mode. By default: both denormal modes, and all else that is set."""
        base = since or FloatMode(denorm32="", denorm16_64="")
        values = {key: getattr(self, key) for key in _KEYS if getattr(self, key) != getattr(base, key)}
        return {key: str(int(v)) if isinstance(v, bool) else v for key, v in values.items() if v is not None}

    def __str__(self) -> str:
        return format_settings(self.settings())


_KEYS = tuple(field.name for field in fields(FloatMode))


def _field_value(key: str, text: str) -> Any:
    if key not in _KEYS:
        raise unknown("mode field", key, _KEYS)
    allowed = DENORM_MODES if key.startswith("denorm") else ROUND_MODES if key.startswith("round") else ("0", "1")
    if text not in allowed:
        raise InputError(f"{key} is one of {', '.join(allowed)}, not {text}")
    return text == "1" if text.isdigit() else text


def parse_settings(words: Iterable[str]) -> dict[str, str]:
    """Words of the form `KEY=VALUE`, as a mapping."""
    settings = {}
    for word in words:
        key, _, value = word.lower().partition("=")
        if not key or not value:
            raise InputError(f"expected KEY=VALUE, not {word}")
        settings[key] = value
    return settings


def format_settings(settings: Mapping[str, str]) -> str:
    return " ".join(f"{key}={value}" for key, value in settings.items())
