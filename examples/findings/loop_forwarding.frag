#version 460
// The second trip round the loop reads VGPRs that were written on either side of a write to exec.
layout(location = 0) in vec2 v;
layout(location = 1) flat in uint count;
layout(location = 0) out vec4 color;
void main() {
    float x = 3.0 - v.x, step = v.y;
    for (uint n = 0u; n < count; n++) x -= step;
    color = vec4(x);
}
