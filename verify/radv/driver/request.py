"""What passes between wavecheck and the process that has the driver loaded."""

from dataclasses import dataclass
from typing import Literal

Stage = Literal["vert", "frag", "comp"]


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
    """In NIR's bits."""


@dataclass(frozen=True, slots=True)
class Pipeline:
    shaders: tuple[Shader, ...]
    """A compute shader, or a vertex and a fragment shader."""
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


FEATURES = ("shaderFloat16", "shaderFloat64", "shaderInt8", "shaderInt16", "shaderInt64")


@dataclass(frozen=True, slots=True)
class Refusal:
    cause: str
