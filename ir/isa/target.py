"""GPU generations and chips."""

from dataclasses import dataclass
from enum import IntEnum

from ir.errors import InputError, unknown


class Gfx(IntEnum):
    GFX6 = 60
    GFX7 = 70
    GFX8 = 80
    GFX9 = 90
    GFX10 = 100
    GFX10_3 = 103
    GFX11 = 110
    GFX11_5 = 115
    GFX11_7 = 117
    GFX12 = 120

    def __str__(self) -> str:
        return self.name.lower().replace("_", ".")


@dataclass(frozen=True, slots=True)
class Target:
    """A generation or a chip. A generation has every opcode that any of its chips has."""

    name: str
    gfx: Gfx
    fused_mad_mix: bool
    has_dot_products: bool
    has_sram_ecc: bool = False
    """Whether a d16 load writes whole registers, as ACO's `dev.sram_ecc_enabled` says. No generation has it."""

    def __str__(self) -> str:
        return self.name


GENERATIONS = tuple(Target(str(gfx), gfx, gfx >= Gfx.GFX10, gfx >= Gfx.GFX9) for gfx in Gfx)

_CHIPS = {
    Gfx.GFX6: "tahiti pitcairn verde oland hainan gfx600 gfx601 gfx602",
    Gfx.GFX7: "bonaire kaveri kabini hawaii gfx700 gfx701 gfx702 gfx703 gfx704 gfx705",
    Gfx.GFX8: "tonga iceland carrizo fiji stoney polaris10 polaris11 polaris12 vegam gfx801 gfx802 gfx803 gfx810",
    Gfx.GFX9: "vega10 vega12 vega20 raven raven2 renoir mi100 mi200 gfx900 gfx902 gfx904 gfx906 gfx908 gfx909 "
    "gfx90a gfx90c gfx940 gfx942",
    Gfx.GFX10: "navi10 navi12 navi14 gfx1010 gfx1011 gfx1012 gfx1013",
    Gfx.GFX10_3: "navi21 navi22 navi23 navi24 vangogh rembrandt raphael_mendocino gfx1030 gfx1031 gfx1032 gfx1033 "
    "gfx1034 gfx1035 gfx1036",
    Gfx.GFX11: "navi31 navi32 navi33 phoenix phoenix2 gfx1100 gfx1101 gfx1102 gfx1103",
    Gfx.GFX11_5: "strix1 strix_halo krackan1 gfx1150 gfx1151 gfx1152 gfx1153 gfx1156",
    Gfx.GFX11_7: "gfx1170 gfx1171",
    Gfx.GFX12: "navi44 navi48 gfx1200 gfx1201",
}
# These follow `ac_fill_compiler_info` in Mesa's ac_gpu_info.c.
_SRAM_ECC = {"vega20", "mi100", "mi200", "gfx906", "gfx908", "gfx90a", "gfx940", "gfx942"}
_EARLY_DOTS = _SRAM_ECC | {"navi12", "navi14", "gfx1011", "gfx1012"}
_EARLY_FUSED_MIX = _EARLY_DOTS | {"vega12", "gfx904"}

_TARGETS = {target.name: target for target in GENERATIONS} | {
    chip: Target(
        chip,
        gfx,
        fused_mad_mix=gfx >= Gfx.GFX10 or chip in _EARLY_FUSED_MIX,
        has_dot_products=gfx >= Gfx.GFX10_3 or chip in _EARLY_DOTS,
        has_sram_ecc=chip in _SRAM_ECC,
    )
    for gfx, chips in _CHIPS.items()
    for chip in chips.split()
}


def parse_target(name: str) -> Target:
    """The generation or chip of that name. `GFX10_3`, as Mesa spells it, is `gfx10.3`."""
    key = name.lower()
    if key.startswith("gfx"):
        key = key.replace("_", ".")
    if key in ("gfx1210", "gfx12.1"):
        raise InputError(f"{name} comes after GFX12: ACO does not compile for it, and wavecheck has no model of it")
    if key not in _TARGETS:
        raise unknown("target", name, _TARGETS)
    return _TARGETS[key]
