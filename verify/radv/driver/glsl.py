"""Files of shaders, and GLSL to SPIR-V."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import get_args

from ir.errors import InputError
from verify.radv.driver.request import Shader, Stage
from verify.radv.driver.spirv import is_spirv, read_shaders

STAGES: tuple[Stage, ...] = get_args(Stage)
_SECONDS = 60
_ERROR = re.compile(r"^ERROR: (?:(.*?):(\d+): )?(.*)", re.MULTILINE)


def find_glslang() -> str:
    if program := shutil.which("glslangValidator") or shutil.which("glslang"):
        return program
    raise InputError("glslangValidator is missing: install the package glslang-tools")


def stage_of(path: Path) -> Stage | None:
    """As in `blur.comp` or `blur.comp.glsl`."""
    suffix = Path(path.name.removesuffix(".glsl")).suffix
    return next((stage for stage in STAGES if suffix == f".{stage}"), None)


def is_shader(path: Path) -> bool:
    """By its name."""
    return path.suffix == ".spv" or stage_of(path) is not None


def shaders_under(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if is_shader(path) and path.is_file())


def name_of(path: Path) -> str:
    return path.name.removesuffix(".spv").removesuffix(".glsl")


def read_named(path: Path) -> list[tuple[str, Shader]]:
    """The entry points of a file, each with the name for its pairs."""
    shaders, name = read_file(path), name_of(path)
    return [(f"{name}.{shader.entry}" if len(shaders) > 1 else name, shader) for shader in shaders]


def read_file(path: Path) -> list[Shader]:
    """The entry points of a GLSL or SPIR-V file."""
    try:
        data = path.read_bytes()
        if is_spirv(data):
            return read_shaders(data)
        if not (stage := stage_of(path)):
            raise InputError("expected SPIR-V, or GLSL in a file that ends in its stage, such as .comp or .frag")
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
