"""What RADV compiles is right, so the interpreter must agree with it wherever exec, helper lanes and phis are hard."""

import pytest

from ir.isa.target import parse_target
from tests.effort import amount
from tests.emu.interpreter.lavapipe import shaders as compute
from tests.radv import build_of, compiled, read_once
from tests.shared import ROOT
from verify.radv.driver.capture import Compiler, capture
from verify.testing.differential import compare

FRAME = """#version 450
#extension GL_EXT_demote_to_helper_invocation : enable
#extension GL_KHR_shader_subgroup_ballot : enable
#extension GL_KHR_shader_subgroup_arithmetic : enable
layout(location = 0) in vec4 v;
layout(location = 1) flat in ivec4 n;
layout(location = 0) out vec4 colour;
layout(binding = 0) uniform sampler2D image;
layout(binding = 1, std430) buffer Data { uint data[]; };
void main() {
    vec4 c = v;
    uint k = data[uint(gl_FragCoord.x) + uint(v.w)];
    %s
    colour = c;
}
"""
SHADERS = {
    "discard": "if ((k & 1) == 0) discard; c += texture(image, v.xy);",
    "discard in a branch": "if ((k & 1) == 0) { data[k] = 1; if ((k & 2) == 0) discard; c *= 2; } c += dFdx(v);",
    "discard in a loop": "for (uint i = 0; i < (k & 3); i++) { if (data[i + k] == 1) discard; c += v; } data[9] = k;",
    "discard without helpers": "while (data[k] < 2) { k++; if (data[k + 7] == 1) discard; } c.x = k;",
    "demote": "if ((k & 1) == 0) demote; data[k] = 1; c = texture(image, texture(image, v.xy).xy);",
    "demote in a branch": "if ((k & 1) == 0) { data[k] = 1; if ((k & 2) == 0) demote; data[k + 1] = 2; }"
    "c = dFdy(c * c);",
    "demote in a loop": "for (uint i = 0; i < (k & 3); i++) { if (data[i + k] == 1) demote; data[i] = k; }c = dFdx(c);",
    "lanes after a demote": """
        if ((k & 1) == 0) { data[k] = 1; if (k < 4) demote; c.x = subgroupBallot(true).x; }
        c.y = subgroupAdd(k); c.z = dFdx(c.x);""",
    "is helper": "if (k == 1) demote; c.x = dFdx(helperInvocationEXT() ? 1.0 : 0.0);",
    "sample in a branch": "if ((k & 1) == 0) c = texture(image, v.xy); else data[k] = 3;",
    "store between samples": "c = texture(image, v.xy); atomicAdd(data[n.x], 1); c = texture(image, c.xy);",
    "lanes without helpers": "c.x = subgroupBroadcastFirst(k); c.y = subgroupBallot(k > 1).x;",
}


@pytest.mark.parametrize(("suite", "chip"), [(None, "navi21"), ("trixie", "navi31"), ("sid", "vega10")])
def test_compiled_shaders_agree(suite, chip):
    compiler, trials = Compiler(parse_target(chip), None, build_of(suite)), {}
    texts = {name: (FRAME % body, "frag") for name, body in SHADERS.items()}
    texts |= {name: (compute.FRAME % compute.SHADERS[name], "comp") for name in ("lds_reverse", "return_from_loops")}
    for name, (text, stage) in texts.items():
        source = capture(compiled(text.encode(), stage), compiler)[0].source(name)
        trials[name] = compare(source.before, source.after, source.targets[0], {}, waves=amount(48, 96), explains=False)
    assert {name: trial for name, trial in trials.items() if trial.verdict != "agreed"} == {}


@pytest.mark.parametrize("name", ["skin.vert", "levels.tesc", "terrain.tese", "sprites.geom", "dual_source.frag"])
@pytest.mark.parametrize("suite", [None, "trixie"])
def test_each_stage_agrees(suite, name):
    [shader] = read_once(ROOT / "examples/stages" / name)
    source = capture(shader, Compiler(parse_target("navi31"), None, build_of(suite)))[0].source(name)
    assert compare(source.before, source.after, source.targets[0], {}, waves=32, explains=False).verdict == "agreed"
