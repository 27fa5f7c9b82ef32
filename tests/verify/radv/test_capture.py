"""`wavecheck capture`, on the real driver."""

import os
import shutil
import signal
import struct
import threading
from dataclasses import replace
from pathlib import Path

import pytest

import ir
from ir.errors import InputError
from ir.isa.mode import FloatMode
from ir.isa.target import parse_target
from tests.commands import records, wavecheck
from tests.radv import need_radv
from tests.shared import ROOT
from verify.radv.driver.capture import Compiler, capture
from verify.radv.driver.glsl import compile_glsl
from verify.radv.driver.installation import environment
from verify.radv.driver.process import Crash
from verify.radv.driver.request import Descriptor, Pipeline, Varying
from verify.radv.driver.spirv import read_shaders

EXAMPLES = ROOT / "examples"
GLOW = EXAMPLES / "shaders" / "glow.frag"
NAVI21 = Compiler(parse_target("navi21"))
CONTROLLED = b"""#version 460
#extension GL_EXT_spirv_intrinsics : require
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4464], 4459, 32);
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4468], 4463, 16);
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4466], 4461, 32);
layout(local_size_x = 64) in;
layout(set = 2, binding = 7) buffer B { float x[]; };
void main() { x[gl_LocalInvocationIndex] *= 3.0; }
"""
RESOURCES = b"""#version 460
#extension GL_EXT_nonuniform_qualifier : require
layout(set = 0, binding = 1) uniform texture2D textures[];
layout(set = 0, binding = 0) uniform sampler samplers[2][3];
layout(set = 3, binding = 0) uniform U { int n; };
layout(set = 3, binding = 1) uniform samplerBuffer texels;
layout(set = 3, binding = 2, r32f) uniform image2D picture;
layout(location = 0) in mat2 turn;
layout(location = 3) in ivec3 cell;
layout(location = 1) out Block { vec2 a[2]; layout(location = 7, component = 1) flat uint b; };
layout(location = 8) flat out dvec3 wide;
void main() {
    gl_Position = textureLod(sampler2D(textures[n], samplers[1][2]), turn[0], 0.0) + texelFetch(texels, cell.x);
    a[0] = turn[1], a[1] = imageLoad(picture, cell.yz).x * turn[0], b = uint(cell.z), wide = dvec3(cell);
}
"""


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def controlled():
    need_radv()
    return compile_glsl(CONTROLLED, "comp")


def opcodes(program):
    return [instruction.opcode for instruction in program.instructions()]


def test_target_wave_and_mode_are_in_the_file(controlled):
    Path("scale.spv").write_bytes(controlled.code)
    assert wavecheck("capture scale.spv --target gfx11 --wave 32").exit_code == 0
    [source] = ir.read_sources("captured/scale.navi31.aco")
    expected = FloatMode("keep", round16_64="tz", preserve_signed_zero_inf_nan32=True, care_about_round16_64=True)
    assert (source.targets[0].name, source.before.wave, source.before.blocks[0].mode) == ("navi31", 32, expected)


def test_a_file_checks_as_its_log_does():
    need_radv()
    [pair] = capture(compile_glsl(GLOW.read_bytes(), "frag"), NAVI21)
    assert wavecheck(f"capture {GLOW} --target navi21 --out .").exit_code == 0
    saved, logged = ir.load("glow.frag.navi21.aco"), pair.source("glow.frag.navi21.aco")
    assert saved == logged and "exec mask insertion" in saved.provenance.spans
    assert "v_interp_p2_f32" in opcodes(saved.before), "the generated vertex shader left the input dead"
    assert wavecheck("check glow.frag.navi21.aco --require-proof").exit_code == 0


def test_the_layout_and_the_other_stage_come_from_the_shader():
    need_radv()
    shader = compile_glsl(RESOURCES, "vert")
    assert shader.descriptors == (
        Descriptor(0, 0, "SAMPLER", 6),
        Descriptor(0, 1, "SAMPLED_IMAGE", 1024),
        Descriptor(3, 0, "UNIFORM_BUFFER", 1),
        Descriptor(3, 1, "UNIFORM_TEXEL_BUFFER", 1),
        Descriptor(3, 2, "STORAGE_IMAGE", 1),
    )
    assert shader.inputs == (Varying(0, 0, "float", 32, 2), Varying(1, 0, "float", 32, 2), Varying(3, 0, "int", 32, 3))
    assert [(slot.location, slot.component, slot.count) for slot in shader.outputs] == [
        (1, 0, 2), (2, 0, 2), (7, 1, 1), (8, 0, 2), (9, 0, 1)
    ]  # fmt: skip
    [pair] = capture(shader, Compiler(parse_target("polaris10")))
    before = pair.source("").before
    exports = [i for i in before.instructions() if (i.memory.target or "").startswith("param")]
    assert sum(len(list(export.reads())) for export in exports) == 11, "a dword of the outputs was left unread"


def test_a_driver_that_dies_or_hangs_is_a_finding_and_is_started_again(controlled):
    hurried = capture(controlled, replace(NAVI21, seconds=1e-5))
    assert isinstance(hurried, Crash) and "did not finish" in hurried.cause and not hurried.is_from_outside
    assert len(capture(controlled, NAVI21)) == 1
    child = NAVI21.driver._child.process
    child.send_signal(signal.SIGSTOP)
    threading.Timer(0.2, child.kill).start()
    killed = capture(controlled, NAVI21)
    assert isinstance(killed, Crash) and "died (Killed)" in killed.cause and killed.is_from_outside
    assert len(capture(controlled, NAVI21)) == 1


def test_each_log_holds_its_own_pipeline_and_no_more(controlled):
    first, second = (NAVI21.driver.compile(Pipeline((controlled,), None, None, 60)).log for _ in range(2))
    assert "\0" not in second and len(second) == len(first)


def test_the_run_goes_on_after_a_crash_and_after_bad_input(controlled):
    need_radv("22.3")
    shutil.copy(EXAMPLES / "findings" / "half_clamp.comp", "a.comp")
    Path("b.comp").write_text("#version 460\nvoid main() {\n  oops;\n}\n")
    Path("c.spv").write_bytes(controlled.code[:102])
    Path("d.spv").write_bytes(controlled.code)
    result = wavecheck("capture . --target tahiti --json")
    crash, typo, cut, pair = records(result.stdout)
    assert result.exit_code == 1 and "Unsupported opcode" in crash["crash"]
    assert "needs the SPIR-V capability Float16" in crash["crash"]
    assert "After Instruction Selection:" in Path(crash["log"]).read_text()
    assert (typo["file"], typo["line"]) == ("b.comp", 3) and "undeclared" in typo["error"]
    assert "cut short" in cut["error"] and Path(pair["pair"]).exists()


def test_a_damaged_module_is_read_or_refused(controlled):
    words = list(struct.unpack(f"<{len(controlled.code) // 4}I", controlled.code))
    assert read_shaders(struct.pack(f">{len(words)}I", *words)) == [controlled]
    refused = 0
    for at in range(5, len(words)):
        for word in (0, words[at] + 1, 0xFFFFFFFF):
            try:
                read_shaders(struct.pack(f"<{len(words)}I", *words[:at], word % 2**32, *words[at + 1 :]))
            except InputError:
                refused += 1
    assert refused > 100


def test_what_is_missing_is_named(monkeypatch, tmp_path):
    for name in ("VK_DRIVER_FILES", "VK_ICD_FILENAMES"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_DATA_DIRS", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    result = wavecheck(f"capture {GLOW} --target bonaire")
    assert result.exit_code == 2 and "mesa-vulkan-drivers" in result.stderr
    assert "nowhere.json: cannot read" in wavecheck(f"capture {GLOW} --target bonaire --icd nowhere.json").stderr
    with pytest.raises(InputError, match="glslang-tools"):
        compile_glsl(b"", "comp")


def test_a_chip_that_the_driver_lacks_is_an_error():
    need_radv("22.3")
    result = wavecheck(f"capture {GLOW} --target gfx1150")
    assert result.exit_code == 2 and "does not know gfx1150" in result.stderr


def test_the_callers_set_up_is_let_through(monkeypatch):
    monkeypatch.setattr(os, "environ", {"RADV_DEBUG": "nonggc"})
    assert environment(None)["RADV_DEBUG"] == "nonggc,preoptir,shaders,nocache"
