"""NIR's execution modes: for each width of float, what becomes of denormals and how results are rounded."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import product

from ir.isa.mode import FloatMode, field_suffix
from ir.nir.algebraic.options import Options

Control = tuple[str, int]
"""`denorm` or `round`, and a width."""

_OPEN = "open"
"""The shader asks for neither of the others."""
_VALUES = {"denorm": ("keep", "flush", _OPEN), "round": ("ne", "tz", _OPEN)}
_WHEN_OPEN = {"denorm": "flush", "round": "ne"}
_TESTS = {
    "denorm_preserve": ("denorm", "keep"),
    "denorm_flush_to_zero": ("denorm", "flush"),
    "rounding_mode_rtne": ("round", "ne"),
    "rounding_mode_rtz": ("round", "tz"),
}


@dataclass(frozen=True, slots=True)
class ExecutionMode(FloatMode):
    """Unlike the hardware, NIR sets f16 and f64 apart. By default it keeps denormals and rounds to nearest."""

    controls: tuple[tuple[Control, str], ...] = ()

    def _value(self, kind: str, bits: int) -> str:
        value = dict(self.controls).get((kind, bits), _VALUES[kind][0])
        return _WHEN_OPEN[kind] if value == _OPEN else value

    def denorm(self, bits: int) -> str:
        return self._value("denorm", bits)

    def rounding(self, bits: int) -> str:
        return self._value("round", bits)

    def must_flush(self, bits: int) -> bool:
        return (("denorm", bits), "flush") in self.controls

    def __str__(self) -> str:
        return " ".join(f"{kind}{bits}={value}" for (kind, bits), value in self.controls)


def execution_mode(controls: Mapping[Control, str]) -> ExecutionMode:
    return ExecutionMode(care_about_round16_64=controls.get(("round", 16)) != _OPEN, controls=tuple(controls.items()))


def all_modes(controls: Collection[Control], options: Options, given: Mapping[str, str]) -> Iterator[ExecutionMode]:
    """Those that the rule's condition and the settings of `--mode` admit, the usual one first.

    Where a control is open, the replacement flushes or rounds to nearest, and the search pattern may do the same or
    otherwise. That needs no check if the mode that asks for just this has one.
    """

    def is_admitted(picked: Mapping[Control, str]) -> bool:
        def test(function: str, bits: int) -> set[bool]:
            kind, value = _TESTS[function]
            return {picked[kind, bits] == value} if (kind, bits) in picked else {False, True}

        for (kind, bits), value in picked.items():
            acts = _WHEN_OPEN[kind] if value == _OPEN else value
            promise = f"{'must_flush_denorms' if kind == 'denorm' else 'care_about_round'}{field_suffix(bits)}"
            is_promised = value == "flush" if kind == "denorm" else value != _OPEN
            if given.get(f"{kind}{field_suffix(bits)}", acts) != acts or given.get(promise) == "10"[is_promised]:
                return False
        return options.can_hold(test)

    for values in product(*(_VALUES[kind] for kind, _ in controls)):
        picked = dict(zip(controls, values, strict=True))
        stricter = (picked | {key: _WHEN_OPEN[key[0]]} for key, value in picked.items() if value == _OPEN)
        if is_admitted(picked) and not any(map(is_admitted, stricter)):
            yield execution_mode(picked)
