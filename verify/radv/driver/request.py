"""What passes between wavecheck and the process that has the driver loaded."""

import re
from dataclasses import dataclass
from typing import Literal

Stage = Literal[
    "vert", "tesc", "tese", "geom", "frag", "comp", "task", "mesh", "rgen", "rint", "rahit", "rchit", "rmiss", "rcall"
]
"""As glslang names them."""
RAY_STAGES: tuple[Stage, ...] = ("rgen", "rint", "rahit", "rchit", "rmiss", "rcall")


@dataclass(frozen=True, slots=True, order=True)
class Descriptor:
    set: int
    binding: int
    type: str
    """The end of a `VK_DESCRIPTOR_TYPE_` name."""
    count: int


@dataclass(frozen=True, slots=True, order=True)
class Varying:
    """An input or output of a stage, or as much of one as a location holds."""

    location: int
    component: int
    kind: Literal["float", "int", "uint"]
    bits: int
    count: int
    rate: Literal["vertex", "patch", "primitive"] = "vertex"


@dataclass(frozen=True, slots=True)
class Shader:
    """An entry point of a SPIR-V module."""

    code: bytes
    entry: str
    stage: Stage
    descriptors: tuple[Descriptor, ...]
    has_push_constants: bool
    inputs: tuple[Varying, ...]
    outputs: tuple[Varying, ...]
    float_controls: int
    """In the bits of Mesa 24.3's NIR."""
    extensions: frozenset[str]
    """Of SPIR-V."""
    attachments: tuple[Varying, ...]
    """The input attachments, with their indices as locations."""
    has_dual_source: bool
    primitive: str | None
    """What a geometry shader takes or tessellation makes, as GLSL names it."""
    output_vertices: int | None
    payload: int
    """The dwords that it shares with a task shader, or with the shader that traces the ray."""
    matrices: frozenset[tuple[int, int]]
    """The rows and columns of its cooperative matrices."""


@dataclass(frozen=True, slots=True)
class Pipeline:
    shaders: tuple[Shader, ...]
    """In the order of their stages."""
    wave: int | None
    color_format: str | None
    """The end of a `VK_FORMAT_` name, for float outputs."""
    seconds: float


@dataclass(frozen=True, slots=True)
class Device:
    name: str
    version: str
    build: str
    """Changes with the driver's code, and with the variables that change what it compiles."""
    features: frozenset[str]
    """Which of `FEATURES` it has."""

    @property
    def mesa(self) -> str | None:
        """As `.mesa` spells it."""
        return found[1] if (found := re.match(r"Mesa (\d\d\.\d)\b", self.version)) else None


FEATURES = ("shaderFloat16", "shaderFloat64", "shaderInt8", "shaderInt16", "shaderInt64")


@dataclass(frozen=True, slots=True)
class Refusal:
    cause: str


NOT_OFFERED = "which this driver does not offer on this chip"


def not_offered(feature: str) -> str:
    return f"the shader needs {feature}, {NOT_OFFERED}"


@dataclass(frozen=True, slots=True)
class Message:
    """A warning or an error that comes before the answer to a pipeline, most often through VK_EXT_debug_report."""

    text: str
