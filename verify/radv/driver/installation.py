"""Which build of RADV to run: where its files are, and the command and environment that load it."""

import json
import os
import platform
import shlex
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from ir.errors import InputError

_DRIVER_VARIABLES = ("VK_DRIVER_FILES", "VK_ICD_FILENAMES")
_DRIVER, _SHIM = "libvulkan_radeon.so", "libamdgpu_noop_drm_shim.so"
_MULTIARCH = f"{platform.machine()}-linux-gnu"
_LIBRARY_FOLDERS = [
    f"{root}{folder}" for root in ("", "usr/", "usr/local/") for folder in (f"lib/{_MULTIARCH}", "lib64", "lib")
]
_MESON_FOLDERS = ["src/amd/vulkan", "src/amd/drm-shim"]


@dataclass(frozen=True, slots=True)
class Build:
    """A build of RADV, as the user named it. With no field set it is the installed one."""

    icd: str | None = None
    """An ICD manifest, or the driver's library."""
    mesa: str | None = None
    """A meson build folder, or a prefix."""
    launcher: tuple[str, ...] = ()
    """Words to put before the driver's process."""

    @classmethod
    def named(cls, icd: str | None = None, mesa: str | None = None, launcher: str | None = None) -> "Build":
        """From the command line. Paths are made absolute, for workers that run in another folder."""
        if icd and mesa:
            raise InputError("--icd and --mesa each name the driver: give one of them")
        if mesa and not os.path.isdir(mesa):
            raise InputError("--mesa takes the folder of a build; a version number goes with --mesa-version", mesa)
        return cls(icd and os.path.abspath(icd), mesa and os.path.abspath(mesa), launcher_words(launcher or ""))

    @property
    def place(self) -> str | None:
        """For messages."""
        return self.icd or self.mesa


def launcher_words(launcher: str, flag: str = "--launcher") -> tuple[str, ...]:
    try:
        words = shlex.split(launcher)
    except ValueError as error:
        raise InputError(f"{flag} cannot be split into words: {str(error).lower()}") from None
    if not words:
        return ()
    if not (program := shutil.which(os.path.expanduser(words[0]))):
        raise InputError(f"{flag} begins with {words[0]}, which is not a program that can be run")
    return os.path.abspath(program), *words[1:]


@dataclass(frozen=True, slots=True)
class Launch:
    """How to start a program so that it finds the driver."""

    words: tuple[str, ...]
    """What stands before the program."""
    variables: dict[str, str] = field(default_factory=dict)
    has_own_loader: bool = False


def plan_launch(build: Build, scratch: Path) -> Launch:
    """A manifest may be written in `scratch`, which must last until the driver is loaded."""
    if build.mesa:
        return _launch_from(Path(build.mesa), build.launcher, scratch)
    if build.icd:
        return Launch(build.launcher, dict.fromkeys(_DRIVER_VARIABLES, _manifest_for(build.icd, scratch)))
    if build.launcher or any(map(os.environ.get, _DRIVER_VARIABLES)):
        return Launch(build.launcher)
    # A shim belongs to one version of Mesa, so the installed one is used only with the installed driver.
    shim = _find(_SHIM, [Path("/", folder) for folder in _LIBRARY_FOLDERS])
    return Launch(build.launcher, dict.fromkeys(_DRIVER_VARIABLES, _installed_manifest()) | _preloading(shim))


def _folders(root: Path) -> list[Path]:
    return [path for folder in (*_MESON_FOLDERS, *_LIBRARY_FOLDERS, "") if (path := root / folder).is_dir()]


def holds_driver(folder: str) -> bool:
    return _find(_DRIVER, _folders(Path(folder))) is not None


def _launch_from(root: Path, launcher: tuple[str, ...], scratch: Path) -> Launch:
    folders = _folders(root)
    if not (driver := _find(_DRIVER, folders)):
        raise InputError(
            f"there is no {_DRIVER} in src/amd/vulkan or in a lib folder here: --mesa needs a meson build folder or a "
            "prefix, of a Mesa built with -Dvulkan-drivers=amd",
            str(root),
        )
    variables = dict.fromkeys(_DRIVER_VARIABLES, _manifest_for(str(driver), scratch))
    shim, loader = _find(_SHIM, folders), _find("ld-linux*.so.*", folders)
    if not loader:
        libraries = _prepended("LD_LIBRARY_PATH", driver.parent)
        return Launch(launcher, variables | libraries | _preloading(shim))
    # The folder has a C library of its own, and what needs that can be loaded by its own loader alone.
    search = os.pathsep.join(filter(None, (*map(str, folders), os.environ.get("LD_LIBRARY_PATH"))))
    own = (str(loader), "--library-path", search, *("--preload", str(shim)) * bool(shim))
    return Launch(launcher or own, variables, not launcher)


def _find(pattern: str, folders: list[Path]) -> Path | None:
    return next((path for folder in folders for path in sorted(folder.glob(pattern)) if path.is_file()), None)


def _prepended(name: str, path: Path) -> dict[str, str]:
    return {name: os.pathsep.join(filter(None, (str(path), os.environ.get(name))))}


def _preloading(shim: Path | None) -> dict[str, str]:
    """A shim that the user preloads is left to do the work."""
    return _prepended("LD_PRELOAD", shim) if shim and "drm_shim" not in os.environ.get("LD_PRELOAD", "") else {}


def _manifest_for(icd: str, scratch: Path) -> str:
    try:
        with open(icd, "rb") as file:
            is_library = file.read(4) == b"\x7fELF"
    except OSError as error:
        raise InputError(f"cannot read this driver: {error.strerror}", icd) from None
    if not is_library:
        return icd
    entry = {"library_path": icd, "api_version": "1.3.0"}
    (scratch / "icd.json").write_text(json.dumps({"file_format_version": "1.0.0", "ICD": entry}))
    return str(scratch / "icd.json")


def _installed_manifest() -> str:
    for folder in ("/etc", *(os.environ.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share").split(":")):
        for name in (f"radeon_icd.{platform.machine()}.json", "radeon_icd.json"):
            if (path := Path(folder, "vulkan", "icd.d", name)).is_file():
                return str(path)
    raise InputError("RADV is missing: install the package mesa-vulkan-drivers, or name a build of it with --mesa")


def environment(wave: int | None) -> dict[str, str]:
    """The caller's, with what a capture needs added to it."""
    variables = dict(os.environ)

    def add(name: str, flags: str) -> None:
        variables[name] = ",".join(filter(None, (variables.get(name), flags)))

    add("RADV_DEBUG", "preoptir,shaders,nocache")
    if wave:
        add("RADV_PERFTEST", "cswave32,pswave32,gewave32,rtwave32" if wave == 32 else "rtwave64")
    # Mesa's device selection layer would look for a display.
    return variables | {"NODEVICE_SELECT": "1", "MESA_SHADER_CACHE_DISABLE": "true"}
