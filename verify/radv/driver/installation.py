"""Where RADV is, what it calls each chip, and the environment in which it compiles for one."""

import json
import os
import platform
from pathlib import Path

from ir.errors import InputError
from ir.isa.target import Target

_SPELLINGS = [
    names.split()
    for names in (
        "tahiti gfx600 gfx6",
        "pitcairn gfx601",
        "oland gfx602",
        "kaveri gfx700",
        "hawaii gfx701 gfx702",
        "kabini gfx703",
        "bonaire gfx704 gfx7",
        "carrizo gfx801",
        "tonga gfx802",
        "polaris10 gfx803 gfx8",
        "stoney gfx810",
        "vega10 gfx900",
        "raven gfx902",
        "vega12 gfx904",
        "vega20 gfx906 gfx9",
        "mi100 arcturus gfx908",
        "raven2 gfx909",
        "mi200 aldebaran gfx90a",
        "renoir gfx90c",
        "navi10 gfx1010 gfx10",
        "navi12 gfx1011",
        "navi14 gfx1012",
        "navi21 gfx1030 gfx10.3",
        "navi22 gfx1031",
        "navi23 gfx1032",
        "vangogh gfx1033",
        "navi24 gfx1034",
        "rembrandt gfx1035",
        "raphael_mendocino gfx1036",
        "navi31 gfx1100 gfx11",
        "navi32 gfx1101",
        "navi33 gfx1102",
        "phoenix gfx1103 gfx1103_r1",
        "gfx1150 gfx11.5",
        "navi44 gfx1200",
        "navi48 gfx1201 gfx12",
    )
]
"""Mesa has renamed several chips, and aborts on a name that it does not know. A generation stands for one chip."""
_DRIVER_VARIABLES = ("VK_DRIVER_FILES", "VK_ICD_FILENAMES")


def spellings(target: Target) -> list[str]:
    """The chip's names, the usual one first."""
    return next((names for names in _SPELLINGS if target.name in names), [target.name])


def find_manifest(icd: str | None, scratch: Path) -> str:
    """What the Vulkan loader is to load. `icd` is a manifest, or a library for which one is written in `scratch`."""
    if icd:
        try:
            with open(icd, "rb") as file:
                is_library = file.read(4) == b"\x7fELF"
        except OSError as error:
            raise InputError(f"cannot read this driver: {error.strerror}", icd) from None
        if not is_library:
            return os.path.abspath(icd)
        entry = {"library_path": os.path.abspath(icd), "api_version": "1.3.0"}
        (scratch / "icd.json").write_text(json.dumps({"file_format_version": "1.0.0", "ICD": entry}))
        return str(scratch / "icd.json")
    if chosen := next(filter(None, map(os.environ.get, _DRIVER_VARIABLES)), None):
        return chosen
    for folder in ("/etc", *(os.environ.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share").split(":")):
        for name in (f"radeon_icd.{platform.machine()}.json", "radeon_icd.json"):
            if (path := Path(folder, "vulkan", "icd.d", name)).is_file():
                return str(path)
    raise InputError("RADV is missing: install the package mesa-vulkan-drivers, or name a build of it with --icd")


def environment(manifest: str, family: str, wave: int | None) -> dict[str, str]:
    """The caller's, with what a capture needs added to it."""
    variables = dict(os.environ)

    def add(name: str, flags: str) -> None:
        variables[name] = ",".join(filter(None, (variables.get(name), flags)))

    add("RADV_DEBUG", "preoptir,shaders,nocache")
    if wave == 32:
        add("RADV_PERFTEST", "cswave32,pswave32,gewave32")
    if "drm_shim" in variables.get("LD_PRELOAD", ""):
        variables.setdefault("AMDGPU_GPU_ID", family)
    else:
        variables["RADV_FORCE_FAMILY"] = family
    # Mesa's device selection layer would look for a display.
    quiet = {"NODEVICE_SELECT": "1", "MESA_SHADER_CACHE_DISABLE": "true"}
    return variables | quiet | dict.fromkeys(_DRIVER_VARIABLES, manifest)
