#version 460
// A shader to try `wavecheck capture` on.
layout(set = 1, binding = 3) uniform sampler2D scene;
layout(push_constant) uniform Settings { float threshold; };
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 color;
void main() {
    vec4 texel = texture(scene, place);
    color = clamp((texel - threshold) * 2.0, 0.0, 1.0) * texel.a + texel;
}
