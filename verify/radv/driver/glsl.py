"""GLSL to SPIR-V, and the other stage that a vertex or fragment shader needs to make a pipeline."""

import re
import shutil
import subprocess
import tempfile
from functools import lru_cache
from pathlib import Path

from ir.errors import InputError
from verify.radv.driver.request import Shader, Stage, Varying
from verify.radv.driver.spirv import is_spirv, read_shaders

STAGES: tuple[Stage, ...] = ("comp", "vert", "frag")
_SECONDS = 60
_ERROR = re.compile(r"^ERROR: (?:(.*?):(\d+): )?(.*)", re.MULTILINE)
_PARTNER = """#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_ARB_shader_viewport_layer_array : enable
"""


def find_glslang() -> str:
    if program := shutil.which("glslangValidator") or shutil.which("glslang"):
        return program
    raise InputError("glslangValidator is missing: install the package glslang-tools")


def stage_of(path: Path) -> Stage | None:
    """As in `blur.comp` or `blur.comp.glsl`."""
    suffix = Path(path.name.removesuffix(".glsl")).suffix
    return next((stage for stage in STAGES if suffix == f".{stage}"), None)


def read_file(path: Path) -> list[Shader]:
    """The entry points of a GLSL or SPIR-V file."""
    try:
        data = path.read_bytes()
        if is_spirv(data):
            return read_shaders(data)
        if not (stage := stage_of(path)):
            raise InputError("expected SPIR-V, or GLSL in a file that ends in .comp, .vert or .frag")
        return [compile_glsl(data, stage, path.parent)]
    except OSError as error:
        raise InputError(f"cannot read this file: {error.strerror}", str(path)) from None
    except InputError as error:
        raise error.at(str(path)) from None


def compile_glsl(text: bytes, stage: Stage, includes: Path | None = None) -> Shader:
    with tempfile.TemporaryDirectory(prefix="wavecheck-") as folder:
        command = [find_glslang(), "--stdin", "-S", stage, "--target-env", "vulkan1.2", "--quiet", "-o", "out.spv"]
        command += [f"-I{includes.resolve()}"] if includes else []
        try:
            done = subprocess.run(command, input=text, capture_output=True, timeout=_SECONDS, cwd=folder)
        except subprocess.TimeoutExpired:
            raise InputError(f"glslang did not finish in {_SECONDS} s") from None
        if done.returncode:
            raise _complaint((done.stdout + done.stderr).decode(errors="replace"), done.returncode)
        return read_shaders(Path(folder, "out.spv").read_bytes())[0]


def _complaint(output: str, status: int) -> InputError:
    if not (found := _ERROR.search(output)):
        return InputError(f"glslang failed with status {status}: {output.strip()[:200]}")
    file = found[1] if found[1] not in (None, "0", "stdin") else None
    return InputError(found[3].strip(), file, int(found[2]) if found[2] else None)


def with_partner(shader: Shader) -> tuple[Shader, ...]:
    """The stages of a pipeline. The linker drops what the other stage leaves unread, constant or unwritten."""
    if shader.stage == "vert":
        return shader, _reader(shader.outputs)
    return (_writer(shader.inputs), shader) if shader.stage == "frag" else (shader,)


def _type(slot: Varying) -> str:
    return f"{slot.kind}{slot.bits}_t" if slot.count == 1 else f"{slot.kind[0]}{slot.bits}vec{slot.count}"


def _declarations(slots: tuple[Varying, ...], direction: str) -> str:
    return "".join(
        f"layout(location = {slot.location}, component = {slot.component}) "
        f"{'flat ' * (slot.kind != 'float' or slot.bits == 64)}{direction} {_type(slot)} v{index};\n"
        for index, slot in enumerate(slots)
    )


def _scalars(slots: tuple[Varying, ...]) -> list[tuple[str, str]]:
    """The name and type of each."""
    return [
        (f"v{index}" + f"[{part}]" * (slot.count > 1), f"{slot.kind}{slot.bits}_t")
        for index, slot in enumerate(slots)
        for part in range(slot.count)
    ]


@lru_cache(maxsize=256)
def _writer(slots: tuple[Varying, ...]) -> Shader:
    body = "".join(f"{name} = {scalar}(gl_VertexIndex + {n});" for n, (name, scalar) in enumerate(_scalars(slots), 1))
    # A viewport index keeps RADV from adding some 500 instructions that cull triangles.
    body += "gl_Position = vec4(gl_VertexIndex); gl_ViewportIndex = gl_InstanceIndex;"
    return compile_glsl(f"{_PARTNER}{_declarations(slots, 'out')}void main() {{ {body} }}".encode(), "vert")


@lru_cache(maxsize=256)
def _reader(slots: tuple[Varying, ...]) -> Shader:
    body = "".join(f"sum = sum * gl_FragCoord.x + float({name});" for name, _ in _scalars(slots))
    declarations = f"{_declarations(slots, 'in')}layout(location = 0) out float sum;\n"
    return compile_glsl(f"{_PARTNER}{declarations}void main() {{ sum = 1.0; {body} }}".encode(), "frag")
