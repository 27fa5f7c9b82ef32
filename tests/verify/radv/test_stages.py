"""A shader of every stage gets a pipeline that Vulkan allows, and pairs that hold its own code."""

from pathlib import Path

import pytest

from ir.errors import InputError
from ir.isa.target import parse_target
from tests.commands import records, wavecheck
from tests.docs.manual import documented
from tests.radv import build_of, compiled, need_radv, read_once, unpacked
from tests.shared import ROOT
from verify.radv.driver.capture import Compiler, capture
from verify.radv.driver.glsl import STAGES, stage_of
from verify.radv.driver.partners import with_partners
from verify.radv.driver.process import Driver
from verify.radv.driver.request import Pipeline, Varying

FOLDER = ROOT / "examples" / "stages"
NAVI31 = parse_target("navi31")
EVERYWHERE = {
    "skin.vert": "v_rsq_f32",
    "levels.tesc": "v_max_f32",
    "terrain.tese": "image_sample",
    "sprites.geom": "v_sqrt_f32",
    "subpass.frag": "image_load",
    "dual_source.frag": "v_sqrt_f32",
    "shadow_query.comp": "image_bvh64_intersect_ray",
}
NEWER = {
    "per_primitive.frag": "v_mul_f32",
    "cull.task": "s_bcnt1",
    "fan.mesh": "load_dwordx4",
    "camera.rgen": "image_store",
    "surface.rchit": "p_call",
    "sky.rmiss": "v_sqrt_f32",
    "checks.rcall": "v_fract_f32",
    "leaves.rahit": "v_sin_f32",
    "sphere.rint": "v_sqrt_f32",
}
"""With an instruction that is there only if the shader's inputs and outputs are live. Mesa 22.3 offers none."""
SUITES = pytest.mark.parametrize(
    ("suite", "shaders"), [(None, EVERYWHERE), ("sid", EVERYWHERE | NEWER)], ids=["installed", "newest"]
)


def test_every_stage_has_a_shader():
    assert {path.name for path in FOLDER.iterdir()} == {*EVERYWHERE, *NEWER}
    assert {stage_of(path) for path in FOLDER.iterdir()} == set(STAGES)


@SUITES
def test_a_pair_holds_the_shaders_own_code(suite, shaders):
    compiler = Compiler(NAVI31, build=build_of(suite))
    for name, instruction in shaders.items():
        [pair] = capture(*read_once(FOLDER / name), compiler)
        assert any(instruction in text for _, text in pair.dumps.before.lines), name


@SUITES
def test_the_validation_layer_accepts_our_pipelines(suite, shaders, monkeypatch):
    build = build_of(suite)
    if not list(Path("/usr/share/vulkan/explicit_layer.d").glob("*khronos_validation*")):
        pytest.skip("the validation layer is missing: install the package vulkan-validationlayers")
    monkeypatch.setenv("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")
    driver = Driver(NAVI31, 32, build)

    def complaints(stages):
        return [m for m in driver.compile(Pipeline(stages, 32, None, 60)).messages if "VUID-" in m or "Validation" in m]

    try:
        for path in (*(FOLDER / name for name in shaders), ROOT / "examples" / "shaders" / "glow.frag"):
            assert complaints(with_partners(*read_once(path))) == [], path.name
        wrong_vertex = with_partners(*read_once(FOLDER / "subpass.frag"))[0]
        assert complaints((wrong_vertex, *read_once(FOLDER / "dual_source.frag"))), "the layer is not listening"
    finally:
        driver.close()


def test_the_manuals_command_checks_a_mesh_shader(monkeypatch):
    monkeypatch.chdir(ROOT)
    command = documented("examples/stages/")[0].removeprefix("wavecheck ")
    done = wavecheck(command.replace("--mesa build", "--json -j1"), "--mesa", unpacked("sid"))
    assert [record["verdict"] for record in records(done.stdout)] == ["proved"]


def test_a_stage_that_the_chip_lacks_is_named():
    with pytest.raises(InputError, match="needs VK_EXT_mesh_shader, which this driver does not offer on this chip"):
        capture(*read_once(FOLDER / "fan.mesh"), Compiler(parse_target("vega10"), build=build_of(None)))


def test_blocks_for_each_vertex_and_for_the_patch_are_told_apart():
    need_radv()
    text = b"""#version 460
    layout(vertices = 3) out;
    layout(location = 0) out Corner { vec3 normal; float weights[2]; } corners[];
    layout(location = 4) patch out Patch { uint flags; } patches[2];
    void main() { corners[gl_InvocationID].normal = vec3(1.0), patches[1].flags = 1u; }
    """
    assert compiled(text, "tesc").outputs == (
        Varying(0, 0, "float", 32, 3),
        Varying(1, 0, "float", 32, 1),
        Varying(2, 0, "float", 32, 1),
        Varying(4, 0, "uint", 32, 1, "patch"),
        Varying(5, 0, "uint", 32, 1, "patch"),
    )
