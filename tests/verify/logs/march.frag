#version 450
// A sample, a divergent loop, a discard and a store: each needs exec masks of its own.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;
layout(binding = 0) uniform sampler2D heights;
layout(binding = 1) buffer Counts { uint counts[]; };
void main() {
    float depth = texture(heights, uv).x;
    uint steps = 0;
    for (; depth < uv.y && steps < counts[0]; steps++)
        depth = depth * uv.x + 0.25;
    if (steps == 3)
        discard;
    counts[uint(gl_FragCoord.x)] = steps;
    colour = vec4(depth);
}
