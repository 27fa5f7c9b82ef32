"""What the versions of RADV call each chip, and the ways to make one compile for it."""

import re

from ir.isa.target import Target, parse_target

_SPELLINGS = [
    names.split()
    for names in (
        "tahiti gfx600",
        "pitcairn gfx601",
        "oland gfx602",
        "kaveri gfx700",
        "hawaii gfx701 gfx702",
        "kabini gfx703",
        "bonaire gfx704",
        "carrizo gfx801",
        "tonga gfx802",
        "polaris10 gfx803",
        "stoney gfx810",
        "vega10 gfx900",
        "raven gfx902",
        "vega12 gfx904",
        "vega20 gfx906",
        "mi100 arcturus gfx908",
        "raven2 gfx909",
        "mi200 aldebaran gfx90a",
        "renoir gfx90c",
        "gfx940 gfx942",
        "navi10 gfx1010",
        "navi12 gfx1011",
        "navi14 gfx1012",
        "navi21 gfx1030",
        "navi22 gfx1031",
        "navi23 gfx1032",
        "vangogh gfx1033",
        "navi24 gfx1034",
        "rembrandt gfx1035",
        "raphael_mendocino gfx1036",
        "navi31 gfx1100",
        "navi32 gfx1101",
        "navi33 gfx1102",
        "phoenix gfx1103 gfx1103_r1",
        "phoenix2 gfx1103_r2",
        "gfx1150 strix1",
        "gfx1151 strix_halo",
        "gfx1152 krackan1",
        "navi44 gfx1200",
        "navi48 gfx1201",
    )
]
"""Mesa has renamed several chips, and aborts on a name that it does not know. The usual name is first."""
_STANDS_FOR = {
    "gfx6": ("tahiti", "pitcairn"),
    "gfx7": ("bonaire",),
    "gfx8": ("polaris10",),
    "gfx9": ("vega20",),
    "gfx10": ("navi10",),
    "gfx10.3": ("navi21",),
    "gfx11": ("navi31",),
    "gfx11.5": ("gfx1150",),
    "gfx11.7": ("gfx1170",),
    "gfx12": ("navi48",),
}
"""A generation stands for the first of its chips that the driver has. The drm-shim has no tahiti."""
CHIP_VARIABLES = ("RADV_FORCE_FAMILY", "AMDGPU_GPU_ID")


def is_generation(target: Target) -> bool:
    return target.name in _STANDS_FOR


def chips_for(target: Target) -> list[Target]:
    """Those that will do for this target, by their usual names."""
    return [parse_target(_spellings(name)[0]) for name in _STANDS_FOR.get(target.name, [target.name])]


def _spellings(chip: str) -> list[str]:
    return next((names for names in _SPELLINGS if chip in names), [chip])


def selections(chip: Target, prefers_shim: bool = False) -> list[dict[str, str]]:
    """Settings of `CHIP_VARIABLES` to try in turn.

    Mesa 26 obeys only the drm-shim's AMDGPU_GPU_ID. Older versions obey RADV_FORCE_FAMILY first, and know chips by it
    that would make their shim abort. Its device can do little but compile, so a whole program needs the shim.
    """
    names = _spellings(chip.name)
    choices = [*[("AMDGPU_GPU_ID",)] * prefers_shim, CHIP_VARIABLES, ("RADV_FORCE_FAMILY",)]
    return [dict.fromkeys(variables, name) for variables in choices for name in names]


def is_device_of(device_name: str, chip: Target) -> bool:
    """As in `AMD Radeon RX 7900 XTX (RADV NAVI31)`."""
    return bool(set(re.findall(r"\w+", device_name.lower())) & set(_spellings(chip.name)))
