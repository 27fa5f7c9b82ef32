"""`--mesa` and `--launcher`: any build of Mesa compiles for the chip that was asked for, or says why it cannot."""

import json
import os
import shlex
import struct
from dataclasses import replace
from pathlib import Path

import pytest

from ir.errors import InputError
from ir.isa.target import parse_target
from tests.commands import records, wavecheck
from tests.radv import build_of, launcher, need_radv, unpacked
from tests.shared import ROOT
from verify.radv.driver.capture import Compiler, capture
from verify.radv.driver.glsl import compile_glsl, read_file
from verify.radv.driver.installation import Build, plan_launch
from verify.radv.driver.process import Crash
from verify.radv.driver.request import Pipeline
from verify.radv.driver.spirv import read_shaders

GLOW = ROOT / "examples" / "shaders" / "glow.frag"


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_newest_driver_compiles_a_shader_that_is_then_proved():
    result = wavecheck(f"check {GLOW} --target navi31,navi48,gfx11.5,gfx6 -j1 --json --launcher", launcher("sid"))
    found = records(result.stdout)
    assert [(r["target"], r["verdict"]) for r in found] == [
        (chip, "proved") for chip in ("navi31", "navi48", "gfx1150", "pitcairn")
    ]
    assert all(float(r["mesa"]) >= 26.2 for r in found)


def test_a_prefix_with_a_c_library_of_its_own_needs_no_launcher():
    [record] = records(wavecheck(f"capture {GLOW} --target gfx12 --json --mesa", unpacked("sid")).stdout)
    assert record["target"] == "navi48" and float(record["driver"].split()[1][:4]) >= 26.2
    assert "ds_param_load" in Path(record["pair"]).read_text().replace("lds_param", "ds_param")


def test_a_chip_that_only_the_shim_lacks_is_forced():
    [record] = records(wavecheck(f"capture {GLOW} --target navi48 --json --launcher", launcher("trixie")).stdout)
    assert (record["target"], record["driver"][:9]) == ("navi48", "Mesa 25.0")


def test_a_chip_that_the_shim_lacks_is_an_error():
    result = wavecheck(f"capture {GLOW} --target navi22 --launcher", launcher("sid"))
    assert result.exit_code == 2 and "does not know navi22; --target gfx10.3" in result.stderr


def test_no_other_chip_is_compiled_for():
    need_radv("22.3")
    result = wavecheck(f"capture {GLOW} --target navi31 --launcher 'env RADV_FORCE_FAMILY=navi21'")
    assert result.exit_code == 2 and "NAVI21), not for navi31" in result.stderr and not Path("captured").exists()


def test_a_launcher_that_waits_for_the_driver_passes_on_how_it_ended():
    need_radv()
    build = Build.named(launcher="""sh -c '"$@"; exit $?' sh""")
    hurried = capture(*read_file(GLOW), Compiler(parse_target("navi21"), build=build, seconds=1e-5))
    assert isinstance(hurried, Crash) and "did not finish" in hurried.cause


@pytest.mark.parametrize(
    ("driver", "shim"), [("src/amd/vulkan", "src/amd/drm-shim"), ("lib64", "lib64"), ("usr/local/lib", "usr/local/lib")]
)
def test_the_driver_and_its_shim_are_found(driver, shim, tmp_path, monkeypatch):
    monkeypatch.delenv("LD_PRELOAD", raising=False)
    files = tmp_path / "mesa" / driver / "libvulkan_radeon.so", tmp_path / "mesa" / shim / "libamdgpu_noop_drm_shim.so"
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(b"\x7fELF")
    launch = plan_launch(Build.named(mesa="mesa"), tmp_path)
    manifest = json.loads(Path(launch.variables["VK_DRIVER_FILES"]).read_text())
    assert (manifest["ICD"]["library_path"], launch.variables["LD_PRELOAD"]) == tuple(map(str, files))


def test_a_launcher_chooses_the_driver(tmp_path):
    Path("my launcher").touch(0o755)
    launch = plan_launch(Build.named(launcher="'./my launcher' run"), tmp_path)
    assert (launch.words, launch.variables) == ((os.path.abspath("my launcher"), "run"), {})


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--mesa 26.2", "goes with --mesa-version"),
        ("--mesa .", "there is no libvulkan_radeon.so"),
        ("--mesa . --icd x.json", "give one of them"),
        ("--launcher no-such-program", "not a program that can be run"),
        (f"--launcher {shlex.quote(chr(39))}", "no closing quotation"),
        ("--launcher false", "exit status 1"),
    ],
)
@pytest.mark.parametrize("command", [f"capture {GLOW}", f"check {GLOW}", "hunt"], ids=lambda words: words.split()[0])
def test_a_build_that_cannot_be_run_is_bad_input(command, flags, said):
    need_radv()
    result = wavecheck(f"{command} --target navi31 {flags}")
    assert result.exit_code == 2 and said in result.stderr


@pytest.mark.parametrize(("capability", "said"), [(5433, "CooperativeMatrixTensorAddressingNV"), (60000, "60000")])
def test_a_capability_that_the_driver_lacks_is_named(capability, said):
    compiler = Compiler(parse_target("navi31"), build=build_of("sid"))
    plain = compile_glsl(b"#version 460\nvoid main() {}", "comp")
    [needy] = read_shaders(plain.code[:20] + struct.pack("=2I", 2 << 16 | 17, capability) + plain.code[20:])
    with pytest.raises(InputError, match=f"needs the SPIR-V capability .*{said}, which this driver does not offer"):
        capture(needy, compiler)
    assert len(capture(plain, compiler)) == 1


def test_a_shape_of_matrix_that_the_driver_lacks_is_named():
    driver = Compiler(parse_target("navi31"), build=build_of("sid")).driver
    shader = replace(compile_glsl(b"#version 460\nvoid main() {}", "comp"), matrices=frozenset({(16, 16), (4, 2)}))
    [message] = driver.compile(Pipeline((shader,), None, None, 60)).messages
    assert "needs cooperative matrices of 4x2, which" in message
