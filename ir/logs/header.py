"""The header of the NIR in a driver's log, which shows Mesa's version, the float mode and the size of a wave."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from ir.aco.dialects import DEFAULT_DIALECT, DIALECTS, Dialect
from ir.errors import InputError
from ir.isa.mode import FloatMode

_F32, _F16_F64 = 0b010, 0b101


def decode_controls(controls: int, dialect: Dialect = DEFAULT_DIALECT) -> FloatMode:
    """The bits come in threes, for f16, f32 and f64. This is what ACO's `setup_fp_mode` makes of them."""
    groups = dialect.controls or ()
    asked: Counter[str] = Counter()
    for index, group in enumerate(groups):
        asked[group] |= controls >> 3 * index & 7
    special, keep, flush, towards_zero = (asked[group] for group in ("special", "keep", "flush", "towards_zero"))
    if controls >> 3 * len(groups) or keep & flush or asked["nearest"] & towards_zero:
        raise InputError(f"float_controls_execution_mode {controls:#x} has no meaning in Mesa {dialect}")
    rounding = asked["nearest"] | towards_zero
    return FloatMode(
        denorm32="keep" if keep & _F32 else "flush",
        denorm16_64="flush" if flush & _F16_F64 else "keep",
        round32="tz" if towards_zero & _F32 else "ne",
        round16_64="tz" if towards_zero & _F16_F64 else "ne",
        preserve_signed_zero_inf_nan32=bool(special & _F32),
        preserve_signed_zero_inf_nan16_64=bool(special & _F16_F64),
        must_flush_denorms32=bool(flush & _F32),
        must_flush_denorms16_64=bool(flush & _F16_F64),
        care_about_round32=bool(rounding & _F32),
        care_about_round16_64=bool(rounding & _F16_F64),
    )


@dataclass(frozen=True, slots=True)
class Header:
    dialect: Dialect | None = None
    """None if it fits no known version."""
    controls: str | None = None
    """As printed. The line is left out when the value is 0, and by Mesa 22.3."""
    wave: int | None = None
    invocations: int | None = None
    """In each workgroup, if all workgroups are whole."""
    shows_workgroup: bool = False
    workgroup_size: int | None = None
    shared_size: int | None = None
    """In bytes. These two are known only of a compute shader."""
    source: str = field(default="", repr=False)
    """The hash of its SPIR-V, which no version of the compiler changes. Mesa 22.3 prints none."""

    @staticmethod
    def parse(lines: Iterable[str]) -> "Header":
        values = {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}
        marked = [dialect for dialect in DIALECTS if dialect.header_mark in values]
        dialect = DEFAULT_DIALECT if DEFAULT_DIALECT in marked else marked[-1] if marked else None
        controls = next((value for name, value in values.items() if name.startswith("float_controls")), None)
        # The bits were renumbered three weeks before source_blake3 replaced source_sha1.
        if controls is not None and "source_blake3" not in values:
            dialect = None
        widths = {values.get(f"{end}_subgroup_size") for end in ("min", "max")}
        sizes = re.fullmatch(
            r"(\d{1,5}), (\d{1,5}), (\d{1,5})", values.get("workgroup_size") or values.get("workgroup-size", "")
        )
        is_compute = values.get("shader") == "MESA_SHADER_COMPUTE"
        # RADV's own shaders are dispatched in parts of workgroups.
        is_whole = is_compute and values.get("internal") != "true"
        size = math.prod(map(int, sizes.groups())) or None if sizes else None
        shared = values.get("shared_size") or values.get("shared-size", "0")
        digest = "".join(re.findall(r"0x(\w+)", values.get("source_blake3") or values.get("source_sha1", ""))[:4])
        return Header(
            dialect,
            controls,
            32 if widths == {"32"} else 64 if widths == {"64"} else None,
            size if is_whole else None,
            sizes is not None,
            size if is_compute else None,
            int(shared) if is_compute and re.fullmatch(r"\d{1,9}", shared) else None,
            digest if re.search("[1-9a-f]", digest) else "",
        )

    def mode(self, dialect: Dialect | None) -> FloatMode | None:
        """The float mode, if the log is of that dialect. None if it does not show one."""
        if dialect is None or dialect.controls is None:
            return None
        if self.controls is None:
            return FloatMode() if self.dialect else None
        if not re.fullmatch(r"0x[0-9a-f]{1,8}", self.controls):
            raise InputError(f"cannot read float_controls_execution_mode: {self.controls[:40]}")
        return decode_controls(int(self.controls, 16), dialect)
