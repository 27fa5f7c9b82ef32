"""The first line of a dump, which names the shader's stage."""

import re

from ir.aco.program import Stage

STAGE_LINE = "ACO shader stage:"
_OLD_SOFTWARE = {
    "compute": "CS",
    "fragment": "FS",
    "vertex": "VS",
    "geometry": "GS",
    "control": "TCS",
    "eval": "TES",
    "mesh": "MS",
    "task": "TS",
    "raytracing": "RT",
}
_OLD_HARDWARE = {
    "cs": "COMPUTE_SHADER",
    "fs": "PIXEL_SHADER",
    "vs": "VERTEX_SHADER",
    "ls": "LOCAL_SHADER",
    "hs": "HULL_SHADER",
    "es": "EXPORT_SHADER",
    "gs": "LEGACY_GEOMETRY_SHADER",
    "ngg": "NEXT_GEN_GEOMETRY_SHADER",
}


def is_old_stage_line(text: str) -> bool:
    """Mesa 22.3 prints `compute_cs`, not `SW (CS), HW (COMPUTE_SHADER)`."""
    return text.startswith(STAGE_LINE) and "SW (" not in text


def parse_stage(line: str) -> Stage | None:
    if found := re.match(rf"{STAGE_LINE} SW \(([A-Z+]{{0,20}})\), HW \((\w{{1,40}})\)", line):
        return Stage(tuple(filter(None, found[1].split("+"))), found[2])
    words = line.removeprefix(STAGE_LINE).strip().split("_")[:4]
    software = tuple(_OLD_SOFTWARE[word] for word in words if word in _OLD_SOFTWARE)
    return Stage(software, _OLD_HARDWARE[words[-1]]) if words[-1] in _OLD_HARDWARE else None
